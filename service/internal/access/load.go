package access

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

func (r *Rights) IsCurrent(head store.Head) bool {
	return r == Admin || r != nil && r.epoch == head.AccessEpoch
}

func Load(tx *store.Tx, subjects []string) (*Rights, error) {
	r := &Rights{Grants: map[string]Actions{}, epoch: tx.AccessEpoch}
	hidden, err := store.ForSubjects[store.HiddenField](tx, subjects...)
	if err != nil {
		return nil, err
	}
	for _, h := range hidden {
		r.Hidden |= 1 << h.Field
	}
	grants, err := store.ForSubjects[store.Grant](tx, subjects...)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, grant := range grants {
		if grant.Folder == folder.Top.ID {
			r.Top |= Actions(grant.Actions)
		} else {
			r.Grants[grant.Folder] |= Actions(grant.Actions)
			ids = append(ids, grant.Folder)
		}
	}
	if err := tx.Load(ids...); err != nil {
		return nil, err
	}
	return r.PlacedAt(lists.Filter(lists.Map(lists.Distinct(ids), tx.Folder), func(f *folder.Folder) bool { return f != nil })), nil
}

// PlacedAt returns the same grants, for a tree in which these are the granted folders that exist.
func (r *Rights) PlacedAt(folders []*folder.Folder) *Rights {
	placed := &Rights{
		Top: r.Top, Grants: r.Grants, Hidden: r.Hidden, epoch: r.epoch, Folders: folders,
		Granted: make(map[folder.Node]Actions, len(folders)), ByID: make(map[string]Actions, len(folders)), Beneath: map[folder.Node]Actions{},
	}
	for _, f := range folders {
		granted := r.Grants[f.ID]
		placed.Granted[f.Ancestry.Node()], placed.ByID[f.ID] = granted, granted
		for ancestor := range f.Ancestry.Parent().Upward() {
			if placed.Beneath[ancestor.Node()].Has(granted) { // So have all ancestors above it.
				break
			}
			placed.Beneath[ancestor.Node()] |= granted
		}
	}
	placed.Scope = store.Subtrees(slices.DeleteFunc(slices.Clone(folders), func(f *folder.Folder) bool {
		return !placed.ByID[f.ID].Has(Read) || placed.At(f.Ancestry.Parent()).Has(Read)
	}))
	placed.Scope.All = r.Top.Has(Read)
	return placed
}
