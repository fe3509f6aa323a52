package preview

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// decidingHolds has the holds that decide access in another system, by the folder that they lie on.
type decidingHolds map[string][]*store.Hold

// loadDecidingHolds returns nil if there are none.
func loadDecidingHolds(tx *store.Tx) (deciding decidingHolds, err error) {
	noted, err := tx.NotedHolds()
	for i, h := range noted {
		if h.Reach == 0 {
			continue
		}
		if deciding == nil {
			deciding = decidingHolds{}
		}
		deciding[h.Home] = append(deciding[h.Home], &noted[i])
	}
	return deciding, err
}

// in returns the same holds by the folders that they lie on after a set, in which a hold may follow a merge.
func (d decidingHolds) in(after *tree.View) (decidingHolds, error) {
	all := slices.Concat(slices.Collect(maps.Values(d))...)
	homeOf, err := after.Homes(lists.Map(all, func(h *store.Hold) string { return h.Folder }))
	if err != nil {
		return nil, err
	}
	moved := decidingHolds{}
	for _, h := range all {
		if home := homeOf(h.Folder); home != nil {
			moved[home.ID] = append(moved[home.ID], h)
		}
	}
	return moved, nil
}

// depths returns how far a folder, whose ancestors are loaded, lies below each hold that reaches it.
func (d decidingHolds) depths(t tree.Lookup, f *folder.Folder) map[*store.Hold]int64 {
	var depths map[*store.Hold]int64
	for depth := int64(0); f != nil && f != folder.Top && depth < folder.MaxDepth; depth, f = depth+1, t(f.Parent) {
		for _, h := range d[f.ID] {
			if depth >= h.Reach {
				continue
			}
			if depths == nil {
				depths = map[*store.Hold]int64{}
			}
			depths[h] = depth
		}
	}
	return depths
}

// unknownDepth differs from every depth.
const unknownDepth = -1

// formerDepths returns the holds that may have reached a deleted folder. Its depth below them is not known, since
// the list of its ancestors, which starts at the top, may lack deleted ones.
func (d decidingHolds) formerDepths(ancestors []string) map[*store.Hold]int64 {
	depths := map[*store.Hold]int64{}
	for i, id := range ancestors {
		for _, h := range d[id] {
			if int64(len(ancestors)-i) < h.Reach {
				depths[h] = unknownDepth
			}
		}
	}
	return depths
}

// crossings returns a shift for each hold whose reach an effect touches. from is the folder that had the
// effect's files before, and to the one that has them afterwards. Either is nil if there is none. former has the
// ancestors of the deleted ids that come back in another place.
func (d decidingHolds) crossings(
	c *change.Checked, afterwards decidingHolds, e *change.Effect, from, to *folder.Folder,
	former map[string][]string,
) (shifts []Shift) {
	ancestors, isElsewhere := former[e.ID]
	if from == nil && !isElsewhere || to == nil {
		return nil
	}
	add := func(h *store.Hold, crossing folderv1.Crossing) {
		shifts = append(shifts, Shift{Holder: h.Holder, Note: h.Note, Crossing: crossing})
	}
	if e.Places() || e.Renames() || e.ForwardBefore != e.ForwardAfter {
		for _, h := range d[folder.Top.ID] {
			add(h, folderv1.Crossing_CROSSING_UNKNOWN)
		}
	}
	if e.ForwardBefore != e.ForwardAfter && from.ID != to.ID {
		for _, h := range d[from.ID] {
			if slices.Contains(afterwards[to.ID], h) { // The hold itself goes along, and reaches all that is there.
				add(h, folderv1.Crossing_CROSSING_UNKNOWN)
			}
		}
	}
	before, after := d.depths(c.Before.Folder, from), afterwards.depths(c.After.Folder, to)
	switch {
	case isElsewhere:
		before = d.formerDepths(ancestors)
	case e.Before != nil && e.After != nil && !e.Places(): // It is at most carried along by another effect.
		before, after = nil, nil
	}
	for h, was := range before {
		if now, stays := after[h]; !stays {
			add(h, folderv1.Crossing_CROSSING_LEAVES)
		} else if now != was {
			add(h, folderv1.Crossing_CROSSING_CHANGES_DEPTH)
		}
	}
	for h := range after {
		if _, was := before[h]; !was {
			add(h, folderv1.Crossing_CROSSING_ENTERS)
		}
	}
	slices.SortFunc(shifts, func(a, b Shift) int {
		return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.Note, b.Note), cmp.Compare(a.Crossing, b.Crossing))
	})
	return slices.Compact(shifts)
}
