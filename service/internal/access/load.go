package access

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// Load reads the rights that some subjects hold together.
func Load(tx *store.Tx, subjects []string) (*Rights, error) {
	r := &Rights{grants: map[string]Actions{}, epoch: tx.AccessEpoch}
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
	for _, grant := range grants {
		if grant.Folder == folder.Top.ID {
			r.Top |= Actions(grant.Actions)
		} else {
			r.grants[grant.Folder] |= Actions(grant.Actions)
		}
	}
	return r.In(tx)
}

// IsCurrent reports whether rights that Load gave still hold. Nil ones do not.
func (r *Rights) IsCurrent(head store.Head) bool {
	return r == Admin || r != nil && r.epoch == head.AccessEpoch
}

// Folders is the part of a state of the tree that placing grants needs.
type Folders interface {
	Load(ids ...string) error
	Folder(id string) *folder.Folder
}

// In returns the same grants, placed in another state of the tree.
func (r *Rights) In(tree Folders) (*Rights, error) {
	if r == Admin {
		return r, nil
	}
	ids := slices.Sorted(maps.Keys(r.grants))
	if err := tree.Load(ids...); err != nil {
		return nil, err
	}
	placed := &Rights{
		Top:     r.Top,
		Hidden:  r.Hidden,
		ByID:    make(map[string]Actions, len(ids)),
		grants:  r.grants,
		byNode:  make(map[folder.Node]Actions, len(ids)),
		beneath: map[folder.Node]Actions{},
		epoch:   r.epoch,
	}
	for _, id := range ids {
		if f := tree.Folder(id); f != nil && f.Ancestry != "" {
			placed.place(f)
		}
	}
	placed.Scope = placed.ScopeOf(Read)
	return placed, nil
}

func (r *Rights) place(f *folder.Folder) {
	granted := r.grants[f.ID]
	r.folders = append(r.folders, f)
	r.byNode[f.Ancestry.Node()], r.ByID[f.ID] = granted, granted
	for ancestor := range f.Ancestry.Parent().Upward() {
		if r.beneath[ancestor.Node()].Has(granted) { // So have all ancestors above it.
			break
		}
		r.beneath[ancestor.Node()] |= granted
	}
}

// ScopeOf returns the part of the tree in which all of some actions are held.
func (r *Rights) ScopeOf(wanted Actions) store.Scope {
	scope := store.Subtrees(lists.Filter(r.folders, func(f *folder.Folder) bool {
		return r.At(f.Ancestry).Has(wanted) && !r.At(f.Ancestry.Parent()).Has(wanted)
	}))
	scope.All = r.Top.Has(wanted)
	return scope
}

// Awake returns the rights without the dormant grants, which In would otherwise wake in a tree that has
// their folders.
func (r *Rights) Awake() *Rights {
	if r == Admin {
		return r
	}
	awake := *r
	awake.grants = r.ByID
	return &awake
}
