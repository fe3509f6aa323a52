// Package change has a change to the tree as a value: a Set of net effects.
//
// An Editor makes a Set from batches of edits, and checks each batch against the tree's invariants. Rebase
// fits a Set to a tree that has changed since. Both give a Checked set, which is the only thing that Commit
// stores. Nothing else here writes.
package change

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// An Effect is one folder before and after a change. Either is nil where the folder does not exist.
// A filing is the effect that gives a file another folder. It has both sides, in the form that tree.Leaf gives.
type Effect struct {
	ID     string         `json:"id"`
	Before *folder.Folder `json:"before,omitempty"`
	After  *folder.Folder `json:"after,omitempty"`
	// On a side where the folder does not exist, its id may forward to the folder that it was merged into.
	ForwardBefore string `json:"forward_before,omitempty"`
	ForwardAfter  string `json:"forward_after,omitempty"`
	// Sources are the other folders whose content it shows: the original of a copy, and what a survivor
	// absorbs. A folder that is restored to another place than its last is its own source.
	Sources []string `json:"sources,omitempty"`

	// Step is the first step of a plan that changed the folder.
	Step int32 `json:"-"`
	// Item is the place in the request's list that asked for the effect, or fault.NoItem.
	Item int32 `json:"-"`
	// Implicit says that a query, a pattern or recursion found the folder, and the request does not name it.
	Implicit bool `json:"-"`
	// Generated says that the server chose the id of a new folder.
	Generated bool `json:"generated,omitempty"`
	// Ancestor says that a new folder is made only because it lies on the way to another.
	Ancestor bool `json:"ancestor,omitempty"`
	// KeepsName says that the rules for new names do not apply, as when the name comes from a stored folder.
	KeepsName bool `json:"keeps_name,omitempty"`
	// Unread says that the author could not read the folder as it was before.
	Unread bool `json:"unread,omitempty"`
	// Restores says that the effect brings back an earlier state, and Returns that this includes its place.
	Restores bool `json:"restores,omitempty"`
	Returns  bool `json:"returns,omitempty"`
	// Undoes has the revisions of the changes to the folder that the effect takes back.
	Undoes []int64 `json:"undoes,omitempty"`
}

// NewEffect returns the effect that an item of a request asks for.
func NewEffect(item int, before, after *folder.Folder) *Effect {
	return &Effect{ID: cmp.Or(before, after).ID, Before: before, After: after, Item: int32(item)}
}

// NewFiling returns the effect that puts a file, as tree.Leaf gives it, into a folder.
func NewFiling(leaf *folder.Folder, into string) *Effect {
	return NewEffect(fault.NoItem, leaf, wantedIn(leaf, into))
}

// wantedIn returns a file's leaf with another wish. Only a checked one has its true parent and ancestry.
func wantedIn(leaf *folder.Folder, id string) *folder.Folder {
	filed := folder.Clone(leaf)
	filed.Parent = id
	filed.File = &folder.File{Holder: leaf.File.Holder, ID: leaf.File.ID, Wanted: id}
	return filed
}

// EffectID returns an effect's id, for use as a function value.
func EffectID(e *Effect) string { return e.ID }

// Creates reports whether the folder is new or restored.
func (e *Effect) Creates() bool { return e.Before == nil && e.After != nil }

// Files reports whether the effect is a filing.
func (e *Effect) Files() bool { return folder.IsFileKey(e.ID) && e.Before != nil }

// Moves reports whether the folder gets another parent. A filing is no move.
func (e *Effect) Moves() bool {
	return e.Before != nil && e.After != nil && e.Before.Parent != e.After.Parent && !e.Files()
}

// Renames reports whether the folder gets another name.
func (e *Effect) Renames() bool {
	return e.Before != nil && e.After != nil && e.Before.Name != e.After.Name
}

// Places reports whether the folder or file ends up under a parent that it did not have.
func (e *Effect) Places() bool { return e.Creates() || e.Moves() || e.Files() }

// Removes reports whether the folder leaves the tree, by a delete or a merge.
func (e *Effect) Removes() bool { return e.Before != nil && e.After == nil }

// Merges reports whether the folder leaves the tree, and its id forwards to another.
func (e *Effect) Merges() bool { return e.Removes() && e.ForwardAfter != "" }

// Unmerges reports whether a folder that was merged into another comes back.
func (e *Effect) Unmerges() bool { return e.Creates() && e.ForwardBefore != "" }

// TakesPlace reports whether the folder gets a parent, or a name that compares differently.
func (e *Effect) TakesPlace() bool {
	return e.Creates() || e.Moves() || e.Renames() && e.Before.Place() != e.After.Place()
}

func (e *Effect) vacatesPlace() bool { return e.Before != nil && (e.Removes() || e.TakesPlace()) }

// Changes reports whether the two sides differ.
func (e *Effect) Changes() bool {
	if e.Files() {
		return e.Before.File.Wanted != e.After.File.Wanted
	}
	if e.Before == nil || e.After == nil {
		return e.Before != e.After || e.ForwardBefore != e.ForwardAfter
	}
	return folder.Differences(e.Before, e.After) != 0
}

// Kind is unspecified for an effect that only takes a forward away.
func (e *Effect) Kind() folderv1.EffectKind {
	switch {
	case e.Files():
		return folderv1.EffectKind_EFFECT_KIND_FILED
	case e.Merges():
		return folderv1.EffectKind_EFFECT_KIND_MERGED
	case e.Removes():
		return folderv1.EffectKind_EFFECT_KIND_DELETED
	case e.ForwardAfter != "":
		return folderv1.EffectKind_EFFECT_KIND_FORWARDED
	case e.After == nil:
		return folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED
	case e.Creates():
		return folderv1.EffectKind_EFFECT_KIND_CREATED
	case e.Moves():
		return folderv1.EffectKind_EFFECT_KIND_MOVED
	case e.Renames():
		return folderv1.EffectKind_EFFECT_KIND_RENAMED
	}
	return folderv1.EffectKind_EFFECT_KIND_EDITED
}

// EffectOverhead is about how much memory the structures around one effect take.
const EffectOverhead = 600

// Footprint is about how much memory an effect takes, in its write or in the undo of that. Both hold
// the folder once, and the old and new values of what differs.
func (e *Effect) Footprint() int {
	bytes := EffectOverhead + max(e.Before.Footprint(), e.After.Footprint())
	if e.Before != nil && e.After != nil && folder.Differences(e.Before, e.After)&^folder.PlaceFields != 0 {
		oldValues := folder.ChangedValues(e.Before, e.Before, e.After)
		newValues := folder.ChangedValues(e.After, e.Before, e.After)
		bytes += min(oldValues.Footprint(), newValues.Footprint())
	}
	return bytes
}

// CheckFootprint refuses a change that takes too much memory to be undone.
func CheckFootprint(bytes int) error {
	if bytes <= wire.MaxChangeBytes {
		return nil
	}
	return fault.LimitExceeded.
		Errorf("the folders of this change take more than %d MiB, which is the limit for one change",
			wire.MaxChangeBytes>>20).
		WithRepair("do it in parts, a subtree at a time")
}

// A Set is the net effects of a change, at most one for each folder. Its JSON form is how a draft or a
// proposal is stored, and has no ancestries.
type Set struct {
	Effects []*Effect `json:"effects"`
	// Notes are what the author should know about the change, in whole sentences.
	Notes []string `json:"notes,omitempty"`
	// Twins are the folders beside which an effect may put another of the same name.
	Twins map[string]bool `json:"twins,omitempty"`
	// Undoes is the id of the change that this one reverses, if it reverses exactly one.
	Undoes string `json:"undoes,omitempty"`
	// Undone has the revision of each change that this one takes back, and tells whether a part of that stands.
	Undone map[int64]bool `json:"undone,omitempty"`
	// Partial says that something which was to be taken back has been left out.
	Partial bool `json:"partial,omitempty"`
	// FormerAncestors has the ids that were above a restored folder when it was deleted, if others are now.
	FormerAncestors map[string][]string `json:"former_ancestors,omitempty"`
	// Ancestors has the name and parent that each ancestor of an old or a new place had when the set was
	// pinned. It is nil for a set that is not.
	Ancestors map[string]Position `json:"ancestors"`
	// StoodFor has, in a pinned set, the folder that each effect's id forwarded to, if it did.
	StoodFor map[string]string `json:"stood_for,omitempty"`
}

// A Position is a folder's parent and its exact name.
type Position struct {
	Parent string `json:"p,omitempty"`
	Name   string `json:"n"`
}

// PositionOf returns where a folder is.
func PositionOf(f *folder.Folder) Position { return Position{Parent: f.Parent, Name: f.Name} }

// Note adds a sentence to the notes, unless they have it.
func (s *Set) Note(sentence string) {
	if !slices.Contains(s.Notes, sentence) {
		s.Notes = append(s.Notes, sentence)
	}
}

// A Tally counts effects by their kind.
type Tally [folderv1.EffectKind_EFFECT_KIND_FILED + 1]int64

// Add counts an effect.
func (t *Tally) Add(e *Effect) { t[e.Kind()]++ }

// Changed is the number of folders and files that change. An id that only forwards is none.
func (t *Tally) Changed() int64 {
	counts := t.Counts()
	return counts.GetCreated() + counts.GetUpdated() + counts.GetMoved() + counts.GetDeleted() + counts.GetFiled()
}

// Counts returns the tally as a reply has it.
func (t *Tally) Counts() *folderv1.Counts {
	return &folderv1.Counts{
		Created: t[folderv1.EffectKind_EFFECT_KIND_CREATED],
		Updated: t[folderv1.EffectKind_EFFECT_KIND_RENAMED] + t[folderv1.EffectKind_EFFECT_KIND_EDITED],
		Moved:   t[folderv1.EffectKind_EFFECT_KIND_MOVED],
		Deleted: t[folderv1.EffectKind_EFFECT_KIND_DELETED] + t[folderv1.EffectKind_EFFECT_KIND_MERGED],
		Merged:  t[folderv1.EffectKind_EFFECT_KIND_MERGED],
		Filed:   t[folderv1.EffectKind_EFFECT_KIND_FILED],
	}
}

// StoreIn sets the counts in the record of a change.
func (t *Tally) StoreIn(d *store.ChangeDetail) {
	counts := t.Counts()
	d.Created = counts.GetCreated()
	d.Updated = counts.GetUpdated()
	d.Moved = counts.GetMoved()
	d.Deleted = counts.GetDeleted()
	d.Merged = counts.GetMerged()
	d.Filed = counts.GetFiled()
	d.Forwards = t[folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED] + t[folderv1.EffectKind_EFFECT_KIND_FORWARDED]
}

// CountsOf returns the counts in the record of a change.
func CountsOf(d store.ChangeDetail) *folderv1.Counts {
	return &folderv1.Counts{
		Created: d.Created,
		Updated: d.Updated,
		Moved:   d.Moved,
		Deleted: d.Deleted,
		Merged:  d.Merged,
		Filed:   d.Filed,
	}
}
