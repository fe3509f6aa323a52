// Package preview shows effects as people and agents read them: with paths, with what they carry along,
// and with whose access they change. A dry run, a draft, a proposal and a diff all take this form.
package preview

import (
	"cmp"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// A List is effects, with as much of the tree before and after as it takes to show them. It needs no
// transaction, and its JSON form is stored with a proposal. One that is shared must not be changed.
type List struct {
	Effects []*Entry `json:"effects"`
	// Before and After have the effects' folders and all their ancestors, by id.
	Before map[string]change.Position `json:"before"`
	After  map[string]change.Position `json:"after"`
	// Counts covers every effect, even where an import's preview lists only the first.
	Counts change.Tally   `json:"counts"`
	Steps  []change.Tally `json:"steps,omitempty"`
	Notes  []string       `json:"notes,omitempty"`
	// Identity differs between lists, so that a page token cannot be used on another.
	Identity string `json:"identity,omitempty"`
}

// An Entry is one effect in a List.
type Entry struct {
	ID   string              `json:"id"`
	Kind folderv1.EffectKind `json:"kind"`
	Step int32               `json:"step,omitempty"`
	// Generated says that the real run will give the folder another id.
	Generated  bool          `json:"generated,omitempty"`
	Restored   bool          `json:"restored,omitempty"`
	MergedInto string        `json:"into,omitempty"`
	Fields     folder.Fields `json:"fields,omitempty"`
	// Old and New hold only the content that changes, and Dropped what a merge does not pass on.
	Old     *folder.Folder `json:"old,omitempty"`
	New     *folder.Folder `json:"new,omitempty"`
	Dropped *folder.Folder `json:"dropped,omitempty"`
	// Sources are the places, in the tree before, from which the folder takes content.
	Sources   []string `json:"sources,omitempty"`
	Carried   int64    `json:"carried,omitempty"`
	Files     int64    `json:"files,omitempty"`
	SameNamed bool     `json:"same,omitempty"`
	LooksLike string   `json:"looks_like,omitempty"`
	Access    []Shift  `json:"access,omitempty"`
	// StoodFor is the folder, in the tree before, that the id forwards to until the effect.
	StoodFor string `json:"stood_for,omitempty"`
	// Exposed has, in order, the stored folders that a move carries to where someone gains access.
	Exposed []folder.Node `json:"exposed,omitempty"`
	// ExposedFiles has, in order, the keys of the listed files that the effect takes to such a place.
	ExposedFiles []string `json:"exposed_files,omitempty"`
	// MergedIDs has, in order, the ids that forward to a folder which the effect deletes, or takes to such a place.
	MergedIDs []string `json:"merged_ids,omitempty"`
	// Unread says that the author could not read the folder as it was before.
	Unread bool `json:"unread,omitempty"`
	// File is set for a filing.
	File *folder.File `json:"file,omitempty"`
	// Cause and Why are set in a list of effects that are left out.
	Cause folderv1.LeftOutCause `json:"cause,omitempty"`
	Why   string                `json:"why,omitempty"`
}

// hasOldPlace reports whether the folder is in the tree before the effect, and hasNewPlace whether it is afterwards.
func (e *Entry) hasOldPlace() bool {
	return e.File != nil || e.Kind < folderv1.EffectKind_EFFECT_KIND_CREATED
}

func (e *Entry) hasNewPlace() bool {
	return e.File != nil ||
		e.Kind > folderv1.EffectKind_EFFECT_KIND_MERGED && e.Kind <= folderv1.EffectKind_EFFECT_KIND_CREATED
}

// NewList returns a list without effects.
func NewList() *List {
	return &List{Before: map[string]change.Position{}, After: map[string]change.Position{}}
}

// Add lists effects, and returns their entries. The two trees must have the effects' ancestors
// loaded, and the tree after must also have the survivors of merges and their ancestors.
func (l *List) Add(effects []*change.Effect, before, after tree.Lookup) []*Entry {
	first := len(l.Effects)
	for _, e := range effects {
		entry := &Entry{ID: e.ID, Kind: e.Kind(), Step: e.Step, MergedInto: e.ForwardAfter, Unread: e.Unread}
		if entry.Kind == folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED {
			continue
		}
		if e.Files() {
			entry.File, entry.Files = e.After.File, 1
		}
		if e.After != nil {
			was := cmp.Or(e.Before, folder.Empty)
			different := folder.Differences(was, e.After)
			entry.Fields = folder.FieldIf(e.Before != nil, different)
			entry.Restored = e.Creates() && e.Restores
			if different&^folder.PlaceFields != 0 {
				entry.Old = folder.ChangedValues(was, was, e.After)
				entry.New = folder.ChangedValues(e.After, was, e.After)
			}
		}
		addLineage(l.Before, before, e.Before)
		addLineage(l.After, after, cmp.Or(e.After, after(e.ForwardAfter)))
		l.Effects = append(l.Effects, entry)
	}
	return l.Effects[first:]
}

func addLineage(folders map[string]change.Position, t tree.Lookup, f *folder.Folder) {
	for ; f != nil; f = t(f.Parent) {
		if _, known := folders[f.ID]; known {
			return
		}
		folders[f.ID] = change.PositionOf(f)
	}
}

// LineageIn returns the ids of a folder and its ancestors, upward.
func LineageIn(folders map[string]change.Position, id string) (ids []string) {
	for f, known := folders[id]; known && len(ids) < folder.MaxDepth; f, known = folders[id] {
		ids = append(ids, id)
		id = f.Parent
	}
	return ids
}

// Footprint is about how much memory the list takes. A nil list takes none.
func (l *List) Footprint() int {
	if l == nil {
		return 0
	}
	const perEntry, perPosition, perKey = 250, 100, 64
	bytes := 0
	for _, e := range l.Effects {
		bytes += len(e.Exposed)*(16+folder.NodeWidth) + (len(e.ExposedFiles)+len(e.MergedIDs))*perKey
		bytes += perEntry + e.Old.Footprint() + e.New.Footprint() + e.Dropped.Footprint() + 32*len(e.Access)
	}
	for _, side := range []map[string]change.Position{l.Before, l.After} {
		for _, position := range side {
			bytes += perPosition + len(position.Name)
		}
	}
	return bytes
}

// LeftOut lists the effects of a pinned set that have violations, with the paths that they were planned with.
func LeftOut(set *change.Set, violations []*change.Violation) *List {
	byID := make(map[string]*change.Violation, len(violations))
	for _, v := range violations {
		byID[v.Effect.ID] = v
	}
	l := NewList()
	before, after := set.Trees()
	for _, e := range set.Effects {
		if v := byID[e.ID]; v != nil {
			for _, entry := range l.Add([]*change.Effect{e}, before, after) {
				entry.Sources, entry.Cause, entry.Why = e.Sources, v.Cause(), v.Why()
				l.Counts[entry.Kind]++
			}
		}
	}
	return l
}
