// Package access works out what a caller may do, from the grants that it holds.
package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// Rights is what one caller may do in its tenant. Grants are tied to nodes, which moves keep, so At stays
// right while a write rearranges the tree.
type Rights struct {
	// Top is what is granted on the whole tree, and ByID what is granted on each folder that is in it.
	Top    Actions
	ByID   map[string]Actions
	Hidden folder.Fields
	// Scope is what may be read.
	Scope store.Scope

	// grants is ByID together with the dormant grants, and byNode is ByID by the folders' nodes.
	grants map[string]Actions
	byNode map[folder.Node]Actions
	// beneath has, for each ancestor of a granted folder, what is granted below it.
	beneath map[folder.Node]Actions
	folders []*folder.Folder
	epoch   int64
}

// Admin is the rights of every admin.
var Admin = &Rights{Top: Everything, Scope: store.Scope{All: true}}

// At returns the actions held on the folder with an ancestry, or on the top.
func (r *Rights) At(at folder.Ancestry) Actions {
	held := r.Top
	if len(r.byNode) > 0 {
		for ancestor := range at.Upward() {
			held |= r.byNode[ancestor.Node()]
		}
	}
	return held
}

// Along returns the actions held at the end of a lineage of ids, for a tree that has no ancestries.
func (r *Rights) Along(lineage []string) Actions {
	held := r.Top
	for _, id := range lineage {
		held |= r.ByID[id]
	}
	return held
}

// HasGrantOn reports whether a grant lies on an id, even a dormant one.
func (r *Rights) HasGrantOn(id string) bool { return r.grants[id] != 0 }

// HasGrantWithin reports whether a grant lies on a folder or below it.
func (r *Rights) HasGrantWithin(f *folder.Folder) bool {
	return r.byNode[f.Ancestry.Node()]|r.beneath[f.Ancestry.Node()] != 0
}

// Reads reports whether there is such a folder, and the caller may read it.
func (r *Rights) Reads(f *folder.Folder) bool { return f != nil && r.At(f.Ancestry).Has(Read) }

// OnPath reports whether a path may lead through the folder: whether the caller holds one of the
// actions on it or on something below it.
func (r *Rights) OnPath(f *folder.Folder, anyOf Actions) bool {
	return (r.At(f.Ancestry)|r.beneath[f.Ancestry.Node()])&anyOf != 0
}

// Anywhere returns the actions held on at least one folder.
func (r *Rights) Anywhere() Actions {
	held := r.Top
	for _, granted := range r.byNode {
		held |= granted
	}
	return held
}

// MayChange checks the rights that an edit needs where the folder is now.
func (r *Rights) MayChange(before, after *folder.Folder) error {
	switch {
	case before == nil:
		return nil
	case after == nil:
		return r.Need(Delete, before.Ancestry.Parent(), "deleting %s needs delete on its parent", before)
	case after.Parent != before.Parent:
		return r.Need(Update, before.Ancestry.Parent(), "moving %s needs update on its present parent", before)
	}
	return r.Need(Update, before.Ancestry, "changing %s needs update on it", before)
}

// MayPlace checks the rights that an edit needs where the folder is going.
func (r *Rights) MayPlace(before, after *folder.Folder) error {
	switch {
	case after == nil || before != nil && after.Parent == before.Parent:
		return nil
	case before == nil:
		return r.MayCreateIn(after.Ancestry.Parent())
	}
	if err := r.Need(Create, after.Ancestry.Parent(), "moving %s needs create on its new parent", before); err != nil {
		return err
	}
	return r.MayNotGain(before, r.At(after.Ancestry))
}

// MayNotGain refuses to move a folder to where the mover would hold more on it than now.
func (r *Rights) MayNotGain(before *folder.Folder, held Actions) error {
	if gained := held &^ r.At(before.Ancestry); gained != 0 {
		return fault.Forbidden.Errorf("moving %s there would give you %s on it, which you do not have now",
			r.Label(before), gained).
			WithRepair("ask an admin to move it")
	}
	return nil
}

// MayCreateIn checks the right to create a folder under a parent.
func (r *Rights) MayCreateIn(parent folder.Ancestry) error {
	return r.Need(Create, parent, "creating a folder there needs create on its parent", nil)
}

// Need refuses unless the actions are held at a place. The explanation has a %s for the folder, if any.
func (r *Rights) Need(wanted Actions, at folder.Ancestry, explanation string, f *folder.Folder) error {
	if r.At(at).Has(wanted) {
		return nil
	}
	if f != nil {
		explanation = strings.Replace(explanation, "%s", r.Label(f), 1)
	}
	return fault.Forbidden.Errorf("%s", explanation).WithRepair("ask an admin for that grant")
}

// Label names a folder in a message, as far as the caller may see it.
func (r *Rights) Label(f *folder.Folder) string {
	switch {
	case f.File != nil && r.Reads(f):
		return "the file " + fault.Quote(f.Name)
	case f.File != nil:
		return "a file"
	case r.Reads(f):
		return fault.Quote(f.Name) + " (" + f.ID + ")"
	}
	return "the folder " + f.ID
}

// MayUseFields refuses a field that is hidden from the caller.
func (r *Rights) MayUseFields(named folder.Fields) error {
	if hidden := (named & r.Hidden).List(); len(hidden) > 0 {
		return fault.Forbidden.Errorf("the field %s is hidden from you", folder.FieldText(hidden[0])).
			WithRepair("leave it out, or ask an admin to show it")
	}
	return nil
}

// Show shows readable folders, as far as their own rows go.
func (r *Rights) Show(folders []*folder.Folder, selected folder.Fields) []*folderv1.Folder {
	return lists.Map(folders, func(f *folder.Folder) *folderv1.Folder {
		return folder.ToProto(f, selected&^folder.FieldIf(!r.At(f.Ancestry.Parent()).Has(Read), folder.FieldParent))
	})
}

// ReadsAlong reports whether today's grants give read at the end of a lineage of ids. A dormant grant
// counts, so that its holder still learns of the delete that made it so.
func (r *Rights) ReadsAlong(lineage []string) bool {
	return r.Top.Has(Read) || slices.ContainsFunc(lineage, func(id string) bool { return r.grants[id].Has(Read) })
}

// FieldsAlong returns the fields that show of a readable folder with this lineage.
func (r *Rights) FieldsAlong(lineage []string) folder.Fields {
	readsParent := r.ReadsAlong(lineage[:len(lineage)-1])
	return folder.StoredFields &^ r.Hidden &^ folder.FieldIf(!readsParent, folder.FieldParent)
}

// MayMerge checks the rights for merging a folder into the one with an ancestry.
func (r *Rights) MayMerge(f *folder.Folder, survivor folder.Ancestry) error {
	return cmp.Or(
		r.Need(Read, f.Ancestry, "merging %s needs read on it", f),
		r.Need(Update, f.Ancestry.Parent(), "merging %s needs update on its parent", f),
		r.Need(Read|Update|Create, survivor, "merging %s needs read, update and create on the folder that survives", f),
		r.MayNotGain(f, r.At(survivor)|r.byNode[f.Ancestry.Node()]),
	)
}

// MayShare checks that the caller could grant the actions at a place.
func (r *Rights) MayShare(at folder.Ancestry, granted Actions) error {
	if lacking := (granted | Share) &^ r.At(at); lacking != 0 {
		return fault.Forbidden.Errorf("you can share only where you hold share, and only actions that you hold").
			WithRepair("you lack %s there, so ask an admin", lacking)
	}
	return nil
}

// MayReview refuses a caller that reviews nothing. what names the thing that needs it.
func (r *Rights) MayReview(what string) error {
	if r.Anywhere().Has(SeesPast) {
		return nil
	}
	return fault.Forbidden.Errorf("%s needs review, together with read", what).WithRepair("ask an admin for that grant")
}

// KnowsName reports whether the caller can learn from today's tree that a folder has a name.
func (r *Rights) KnowsName(today *folder.Folder, name string) bool {
	return today != nil && today.Name == name && r.OnPath(today, Read)
}

// SeesAuthors reports whether the caller may know who made other users' changes.
func (r *Rights) SeesAuthors() bool {
	return !r.Hidden.Intersects(folder.FieldCreatedBy | folder.FieldUpdatedBy)
}
