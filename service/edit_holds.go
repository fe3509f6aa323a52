package service

import (
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// checkHolds works out for which folder each affected hold counts afterwards. It refuses the batch
// if a hold would lose its folder, or be forwarded without follows_merges.
func (b *batch) checkHolds() error {
	blocking, err := b.blockingHolds()
	if blocking == nil {
		return err
	}
	return b.inUse(blocking)
}

// blockingHolds returns the holds that are in the way, and notes those that only get another home.
func (b *batch) blockingHolds() (blocking []store.Hold, err error) {
	holds, err := b.affectedHolds()
	if len(holds) == 0 {
		return nil, err
	}
	homeOf, err := b.survivorsAfter(lists.Map(holds, func(h store.Hold) string { return h.Folder }))
	if err != nil {
		return nil, err
	}
	for _, h := range holds {
		switch home := homeOf(h.Folder); {
		case home == nil || home.ID != h.Folder && !h.FollowsMerges:
			blocking = append(blocking, h)
		case home.ID != h.Home:
			h.Home = home.ID
			b.rehomed = append(b.rehomed, h)
		}
	}
	return blocking, nil
}

// affectedHolds returns the holds that count for a folder which leaves the tree, or for one to which
// an id no longer forwards as it did. They are in the order of the edits.
func (b *batch) affectedHolds() ([]store.Hold, error) {
	var homes, formerTargets []string
	for _, e := range b.edits {
		if e.leaves() {
			homes = append(homes, e.id)
		} else if e.forwardBefore != "" && e.changed() {
			formerTargets = append(formerTargets, e.forwardBefore)
		}
	}
	survivorOf, err := b.view.survivors(formerTargets)
	if err != nil {
		return nil, err
	}
	for _, id := range formerTargets {
		if survivor := survivorOf(id); survivor != nil {
			homes = append(homes, survivor.ID)
		}
	}
	homes = lists.Distinct(homes)
	byHome, err := b.tx.Holds(homes)
	var holds []store.Hold
	for _, id := range homes {
		holds = append(holds, byHome[id]...)
	}
	return holds, err
}

// inUse describes the first held folder, and counts the others that the caller may read.
func (b *batch) inUse(blocking []store.Hold) error {
	e := b.byID[blocking[0].Home]
	if e == nil || e.before == nil { // The folder stays, but an id that it is held under stops forwarding to it.
		e = newEdit(fault.NoItem, b.tx.Folder(blocking[0].Home), nil)
	}
	label, err := b.view.pathLabel(e.before)
	if err != nil {
		return err
	}
	holders := "another system"
	if b.view.rights.Reads(e.before) {
		var names []string
		for _, h := range holdsByHolder(lists.Filter(blocking, func(h store.Hold) bool { return h.Home == e.id })) {
			names = append(names, fmt.Sprintf("%s (%d)", fault.Quote(h.GetHolder()), h.GetCount()))
		}
		holders = strings.Join(names[:min(len(names), 10)], ", ")
	}
	failure := fault.InUse.Errorf("%s is held by %s", label, holders)

	folders, things := map[string]bool{}, int64(0)
	for _, h := range blocking {
		if held := b.byID[h.Home]; held != nil && b.view.rights.Reads(held.before) {
			folders[h.Home], things = true, things+h.Count
		}
	}
	if len(folders) > 1 {
		failure.Problem += fmt.Sprintf(", and in all %d of the folders to remove are held, with a total of %d", len(folders), things)
	}
	if e.merged() {
		return b.withItemIndex(e, failure.WithRepair("move the folder in place of merging it, or have the holder set follows_merges on its holds"))
	}
	return b.withItemIndex(e, failure.WithRepair("have the holder move its things elsewhere and release the folder, or keep it"))
}
