package change

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// findHolds notes the holds that count for a folder which leaves the tree, or for one to which an id no
// longer forwards as it did. They are in the order of the edits.
func (b *batch) findHolds() error {
	var homes, formerTargets []string
	for _, e := range b.edits {
		if e.Removes() {
			homes = append(homes, e.ID)
		} else if e.ForwardBefore != "" && e.Changes() {
			formerTargets = append(formerTargets, e.ForwardBefore)
		}
	}
	survivorOf, err := b.view.Survivors(formerTargets)
	if err != nil {
		return err
	}
	for _, id := range formerTargets {
		if survivor := survivorOf(id); survivor != nil {
			homes = append(homes, survivor.ID)
		}
	}
	if homes == nil {
		return nil
	}
	homes = lists.Distinct(homes)
	byHome, err := b.view.Holds(homes)
	for _, id := range homes {
		for _, h := range byHome[id] {
			if b.added[h.Key()] == 0 { // The others are there already.
				b.holds = append(b.holds, h)
			}
		}
	}
	return err
}

// checkHolds works out for which folder each of those holds counts now. It refuses an edit through which a
// hold would lose its folder, or be forwarded without follows_merges.
func (b *batch) checkHolds() error {
	homeOf, err := b.view.Survivors(lists.Map(b.holds, func(h store.Hold) string { return h.Folder }))
	if err != nil {
		return err
	}
	var blocking []store.Hold
	for _, h := range b.holds {
		home, count := homeOf(h.Folder), h.Count+b.added[h.Key()]
		switch {
		case count == 0:
			b.editor.overlay.ChangeHold(h, h.Home, 0)
		case home == nil || home.ID != h.Folder && !h.FollowsMerges:
			h.Count = count
			blocking = append(blocking, h)
		case home.ID != h.Home || count != h.Count:
			b.editor.overlay.ChangeHold(h, home.ID, count)
		}
	}
	for _, h := range blocking {
		e := b.editAtFault(h)
		b.violate(e, Held, func() error { return b.inUse(e, h.Home, blocking) }).Holder = h.Holder
	}
	return nil
}

// editAtFault follows the forwards from the id that is held. It returns the last edit on that way, or for
// a hold that does not follow merges the first.
func (b *batch) editAtFault(h store.Hold) (culprit *Effect) {
	seen := map[string]bool{}
	for id := h.Folder; id != "" && !seen[id]; {
		seen[id] = true
		culprit = cmp.Or(b.byID[id], culprit)
		t := b.view.Tombstone(id)
		if t == nil || culprit != nil && !h.FollowsMerges {
			break
		}
		id = t.MergedInto
	}
	return cmp.Or(culprit, b.edits[0])
}

// inUse describes one held folder, and counts the others that the caller may read.
func (b *batch) inUse(e *Effect, home string, blocking []store.Hold) error {
	held := b.before(home)
	label, err := b.pathLabel(held)
	if err != nil {
		return err
	}
	holders := "another system"
	if b.had.Reads(held) {
		var names []string
		own := lists.Filter(blocking, func(h store.Hold) bool { return h.Home == home })
		for _, h := range tree.HoldsByHolder(own) {
			why := strconv.FormatInt(h.GetCount(), 10)
			if h.GetNote() != "" {
				why = fault.Quote(h.GetNote())
			}
			names = append(names, fault.Quote(h.GetHolder())+" ("+why+")")
		}
		holders = strings.Join(names[:min(len(names), 10)], ", ")
	}
	failure := fault.InUse.Errorf("%s is held by %s", label, holders)
	folders, things := map[string]bool{}, int64(0)
	for _, h := range blocking {
		if other := b.byID[h.Home]; other != nil && b.had.Reads(other.Before) {
			folders[h.Home] = true
			things += h.Count
		}
	}
	if len(folders) > 1 {
		failure.Problem += fmt.Sprintf(", and in all %d of the folders to remove are held, with a total of %d",
			len(folders), things)
	}
	switch {
	case b.had.Reads(held) && !slices.ContainsFunc(blocking, func(h store.Hold) bool { return !h.Listed }):
		return failure.WithRepair("file its files elsewhere first, or merge the folder into another")
	case e.Merges():
		return failure.WithRepair("move the folder in place of merging it, " +
			"or have the holder set follows_merges on its holds")
	}
	return failure.WithRepair("have the holder move its things elsewhere and release the folder, or keep it")
}
