package tree

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

type holdKey struct{ folder, holder string }

// A movedHold counts for another folder than in the base.
type movedHold struct {
	store.Hold
	// from is the ancestry of its home in the base.
	from folder.Ancestry
	to   reference
}

// Rehome makes a hold, as Holds returned it, count for another loaded folder.
func (o *Overlay) Rehome(hold store.Hold, home string) {
	key := holdKey{hold.Folder, hold.Holder}
	h := o.holds[key]
	if h == nil {
		h = &movedHold{Hold: hold, from: o.original(hold.Home).Ancestry}
		o.holds[key] = h
	}
	h.Home, h.to = home, o.refer(home)
	o.holdsInto[home] = append(o.holdsInto[home], h)
}

// Rehomed returns the holds that were given another home.
func (o *Overlay) Rehomed() (holds []store.Hold) {
	for _, h := range o.holds {
		holds = append(holds, h.Hold)
	}
	slices.SortFunc(holds, store.CompareHolds)
	return holds
}

// Holds implements Reader.
func (o *Overlay) Holds(ids []string) (map[string][]store.Hold, error) {
	stored, err := o.base.Holds(o.inBase(ids))
	if err != nil || len(o.holds) == 0 {
		return stored, err
	}
	found := map[string][]store.Hold{}
	for _, id := range ids {
		holds := lists.Filter(stored[id], func(h store.Hold) bool { return o.holds[holdKey{h.Folder, h.Holder}] == nil })
		for _, h := range lists.Distinct(o.holdsInto[id]) {
			if h.Home == id {
				holds = append(holds, h.Hold)
			}
		}
		if holds != nil {
			slices.SortFunc(holds, store.CompareHolds)
			found[id] = holds
		}
	}
	return found, nil
}
