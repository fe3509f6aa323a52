package store

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// reads is what a transaction has looked at, beside the ids and places in its cache.
type reads struct {
	// parents had their children listed, and survivors the ids that forward to them.
	parents, survivors []string
	subtrees           []folder.Ancestry
	// places had their folders counted.
	places []folder.Place
	// reports says that it has read holds or files.
	reports bool
	// everything says that a query may depend on any folder, or on any later change.
	everything bool
}

// A Footprint is all that the work in one snapshot has depended on.
type Footprint struct {
	reads
	head   Head
	policy Policy
	cache  txCache
}

// Footprint returns what the transaction has read so far. It stays valid after the transaction ends.
func (tx *Tx) Footprint() *Footprint {
	return &Footprint{reads: tx.reads, head: tx.Head, policy: tx.policy, cache: tx.cache}
}

// mostImagesSince bounds the history that StillHolds looks through. Past it, doing the work again is no slower.
const mostImagesSince = 5000

// StillHolds reports whether all that a snapshot has read is still as it was, so that the same work would
// give the same result here. It may say no where that is only likely.
func (tx *WriteTx) StillHolds(f *Footprint) (bool, error) {
	switch {
	case f.head.AccessEpoch != tx.AccessEpoch || f.policy != tx.policy || f.reports && f.head.Reports != tx.Reports:
		return false, nil
	case f.head.Revision == tx.Revision:
		return true, nil
	case f.everything || f.head.Revision > tx.Revision:
		return false, nil
	}
	images, whole, err := tx.imagesSince(f.head.Revision)
	if err != nil || !whole {
		return false, err
	}
	var related []string
	for _, image := range images {
		before, after := cmp.Or(image.Before, folder.Top), cmp.Or(image.After, folder.Top)
		related = append(related, image.Folder, before.Parent, after.Parent)
	}
	if err := tx.Load(related...); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(images, f.disturbedBy(tx.Folder)), nil
}

// imagesSince returns the images after a revision, and whether those are all and few.
func (tx *Tx) imagesSince(revision int64) (images []Image, whole bool, err error) {
	changes, err := tx.Changes(ChangeQuery{After: revision, Limit: mostImagesSince})
	var ranges []ImageRange
	var size int64
	for _, change := range changes {
		ranges = append(ranges, WholeChange(change.Revision))
		size += change.Size()
	}
	if err != nil || int64(len(changes)) != tx.Revision-revision || size > mostImagesSince {
		return nil, false, err
	}
	byRevision, err := tx.Images(ranges)
	return slices.Concat(slices.Collect(maps.Values(byRevision))...), true, err
}

// disturbedBy returns a test of whether an image changes something in the footprint. today has the
// image's folder and its parents, as they are now.
func (f *Footprint) disturbedBy(today func(id string) *folder.Folder) func(Image) bool {
	listed := lists.Set(f.parents)
	survivors := lists.Set(f.survivors)
	scanned := lists.Set(f.subtrees)
	inside := func(parent string) bool {
		_, counted := f.cache.childCounts[parent]
		if listed[parent] || counted || scanned[folder.Top.Ancestry] {
			return true
		}
		// A parent that has since moved or gone has an image of its own.
		for ancestor := range cmp.Or(today(parent), folder.Top).Ancestry.Upward() {
			if scanned[ancestor] {
				return true
			}
		}
		return false
	}
	ancestors, places := sync.OnceValue(f.ancestors), lists.Set(f.places)
	return func(image Image) bool {
		_, loaded := f.cache.folders[image.Folder]
		_, buried := f.cache.tombstones[image.Folder]
		if loaded || buried || survivors[image.BeforeForward] || survivors[image.AfterForward] {
			return true
		}
		for _, side := range []*folder.Folder{image.Before, image.After} {
			if side == nil {
				continue
			}
			if _, looked := f.cache.places[side.Place()]; looked || places[side.Place()] || inside(side.Parent) {
				return true
			}
		}
		if image.Before == nil || image.After != nil && image.After.Parent == image.Before.Parent {
			return false
		}
		// It has moved or gone, which matters if it was above a folder that was loaded. One that is gone
		// has lost its children first, and each of those has an image too.
		now := today(image.Folder)
		return now != nil && ancestors()[now.Ancestry.Node()]
	}
}

// ancestors returns the nodes of all folders above those that were loaded.
func (f *Footprint) ancestors() map[folder.Node]bool {
	nodes := map[folder.Node]bool{}
	for _, loaded := range f.cache.folders {
		if loaded == nil {
			continue
		}
		for ancestor := range loaded.Ancestry.Parent().Upward() {
			if nodes[ancestor.Node()] {
				break
			}
			nodes[ancestor.Node()] = true
		}
	}
	return nodes
}
