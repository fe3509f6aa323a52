package tree

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// Totals are the sums over a folder's subtree.
type Totals struct {
	// Descendants leaves the folder itself out, and Holds includes its own.
	Descendants, Holds int64
	// Noted is the part of Holds that counts no files.
	Noted int64
}

// Totals returns the totals of each of the folders, by its ancestry. It reads their subtrees once,
// however the folders nest.
func (v *View) Totals(folders []*folder.Folder) (map[folder.Ancestry]*Totals, error) {
	totals := make(map[folder.Ancestry]*Totals, len(folders))
	for _, f := range folders {
		totals[f.Ancestry] = &Totals{}
	}
	held := false
	err := v.EachCount(folders, func(at folder.Ancestry, children, holds int64) {
		held = held || holds != 0
		for ancestor := range at.Upward() {
			if sum := totals[ancestor]; sum != nil {
				sum.Descendants += children
				sum.Holds += holds
			}
		}
	})
	if err != nil || !held {
		return totals, err
	}
	return totals, v.EachNotedHold(func(at folder.Ancestry, count int64) {
		for ancestor := range at.Upward() {
			if sum := totals[ancestor]; sum != nil {
				sum.Noted += count
			}
		}
	})
}

// EachNotedHold visits the place and the count of each hold in the tree that counts no files.
func (v *View) EachNotedHold(visit func(at folder.Ancestry, count int64)) error {
	noted, err := v.Tx.NotedHolds()
	if err != nil {
		return err
	}
	homeOf, err := v.Survivors(lists.Map(noted, func(h store.Hold) string { return h.Folder }))
	if err != nil {
		return err
	}
	for _, h := range noted {
		if home := homeOf(h.Folder); home != nil {
			visit(home.Ancestry, h.Count)
		}
	}
	return nil
}

// LastActivity returns, for each of the folders by its ancestry, the time in microseconds of the newest edit,
// arrival or removal at or below it.
func (v *View) LastActivity(folders []*folder.Folder) (map[folder.Ancestry]int64, error) {
	newest := make(map[folder.Ancestry]int64, len(folders))
	for _, f := range folders {
		newest[f.Ancestry] = f.UpdatedAt
	}
	err := v.EachActivity(folders, v.Now.UnixMicro(), func(at folder.Ancestry, time int64) {
		for ancestor := range at.Upward() {
			if known, isWanted := newest[ancestor]; isWanted && time > known {
				newest[ancestor] = time
			}
		}
	})
	return newest, err
}

// Descendants returns every folder below the roots, parents first.
func (v *View) Descendants(roots []*folder.Folder) (folders []*folder.Folder, err error) {
	err = v.EachBelow(roots, nil, func(f *folder.Folder) bool {
		folders = append(folders, f)
		return true
	})
	slices.SortFunc(folders, folder.ParentsFirst)
	return folders, err
}

// WithChildren returns those of the folders that have a child.
func (v *View) WithChildren(folders []*folder.Folder) ([]*folder.Folder, error) {
	counts, err := v.ChildCounts(lists.Map(folders, folder.ID))
	return lists.Filter(folders, func(f *folder.Folder) bool { return counts[f.ID] > 0 }), err
}
