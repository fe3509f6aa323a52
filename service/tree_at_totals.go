package service

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// addTotals gives the folders their descendant counts.
//
// The timeline has the listed and the displaced folders, with all their ancestors. Any other folder
// is still where it was, below the nearest of those. So one scan of today's ancestries counts them all.
func (p *pastTree) addTotals(shown []*folderv1.Folder) error {
	totals := make(map[string]int64, len(shown))
	for _, m := range shown {
		totals[m.GetId()] = 0
	}
	isListed := func(f *folder.Folder) bool {
		_, listed := totals[f.ID]
		return listed
	}
	known, counted := map[folder.Node]string{}, map[string]int64{}
	var roots []folder.Ancestry
	for id := range p.past.placements {
		now, inside := p.past.present(id), slices.ContainsFunc(p.then.lineage(p.then(id)), isListed)
		if inside {
			counted[id] = 0
		}
		if now != nil {
			known[now.Ancestry.Node()] = id
		}
		if now != nil && inside {
			roots = append(roots, now.Ancestry)
		}
	}
	err := p.view.tx.EachAncestryBelow(outermostAncestries(roots), func(ancestry folder.Ancestry) {
		for above := range ancestry.Upward() {
			if id, found := known[above.Node()]; found {
				if _, inside := counted[id]; inside && above != ancestry {
					counted[id]++
				}
				return
			}
		}
	})
	for id, below := range counted {
		for _, f := range lists.Filter(p.then.lineage(p.then(id)), isListed) {
			if totals[f.ID] += below; f.ID != id {
				totals[f.ID]++
			}
		}
	}
	for _, m := range shown {
		m.DescendantCount = new(totals[m.GetId()])
	}
	return err
}

// outermostAncestries drops each ancestry that lies within another.
func outermostAncestries(ancestries []folder.Ancestry) (outermost []folder.Ancestry) {
	slices.Sort(ancestries)
	for _, ancestry := range ancestries {
		if len(outermost) == 0 || !outermost[len(outermost)-1].Contains(ancestry) {
			outermost = append(outermost, ancestry)
		}
	}
	return outermost
}
