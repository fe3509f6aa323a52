package preview

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A holding is what each subject holds on a folder.
type holding struct{ bySubject map[string]access.Actions }

// holdings sums the grants along the lineages of one state of the tree.
type holdings struct {
	tree   tree.Lookup
	grants map[string][]*store.Grant
	known  map[string]*holding
}

// loadHoldings prepares the sums for some folders before a set, and some after it. It also loads the grants on
// some other ids. It returns nil if there is no grant on any of these, nor above them.
func loadHoldings(c *change.Checked, from, to []*folder.Folder, others []string) (before, after *holdings, err error) {
	ids := append(lists.Distinct(others), folder.Top.ID)
	for view, folders := range map[*tree.View][]*folder.Folder{c.Before: from, c.After: to} {
		if err := view.LoadAncestors(view.Folder, folders); err != nil {
			return nil, nil, err
		}
		ancestors := map[string]change.Position{}
		for _, f := range folders {
			if f != nil {
				ids = append(ids, f.ID)
				addLineage(ancestors, view.Folder, view.Folder(f.Parent))
			}
		}
		ids = slices.AppendSeq(ids, maps.Keys(ancestors))
	}
	grants, err := c.Before.Tx.GrantsOn(ids)
	if len(grants) == 0 {
		return nil, nil, err
	}
	before = &holdings{tree: c.Before.Folder, grants: map[string][]*store.Grant{}, known: map[string]*holding{}}
	after = &holdings{tree: c.After.Folder, grants: map[string][]*store.Grant{}, known: map[string]*holding{}}
	for _, grant := range grants {
		before.grants[grant.Folder] = append(before.grants[grant.Folder], grant)
		if !slices.ContainsFunc(c.DroppedGrants, func(dropped *store.Grant) bool { return dropped.ID == grant.ID }) {
			after.grants[grant.Folder] = append(after.grants[grant.Folder], grant)
		}
	}
	return before, after, nil
}

// nothingHeld is the holding on a folder that does not exist.
var nothingHeld = &holding{}

// on returns the holding on a folder, or on the top. A folder without grants shares its parent's.
func (h *holdings) on(f *folder.Folder) *holding {
	if f == nil {
		return nothingHeld
	}
	if held := h.known[f.ID]; held != nil {
		return held
	}
	held := nothingHeld
	h.known[f.ID] = held // This ends the walk in a damaged tree that has a cycle.
	if f.ID != folder.Top.ID {
		held = h.on(cmp.Or(h.tree(f.Parent), folder.Top))
	}
	h.known[f.ID] = held.with(h.grants[f.ID])
	return h.known[f.ID]
}

// below returns what a folder inherits from some ancestors, wherever those are now.
func (h *holdings) below(ancestors []string) *holding {
	held := h.on(folder.Top)
	for _, id := range ancestors {
		held = held.with(h.grants[id])
	}
	return held
}

// with returns the holding with some more grants. Without any, it returns the same one.
func (h *holding) with(grants []*store.Grant) *holding {
	if grants == nil {
		return h
	}
	sum := &holding{bySubject: map[string]access.Actions{}}
	maps.Copy(sum.bySubject, h.bySubject)
	for _, grant := range grants {
		sum.bySubject[grant.Subject] |= access.Actions(grant.Actions)
	}
	return sum
}

// difference returns the shifts from one holding to another, by subject.
func difference(before, after *holding) (shifts []Shift) {
	subjects := slices.AppendSeq(slices.Collect(maps.Keys(before.bySubject)), maps.Keys(after.bySubject))
	slices.Sort(subjects)
	for _, subject := range slices.Compact(subjects) {
		if had, has := before.bySubject[subject], after.bySubject[subject]; had != has {
			shifts = append(shifts, Shift{Subject: subject, Gained: has &^ had, Lost: had &^ has})
		}
	}
	return shifts
}
