package tree

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// A changedHold counts for another folder than in the base, or has another count.
type changedHold struct {
	store.Hold
	// from is the ancestry of its home in the base, and was its count there.
	from folder.Ancestry
	was  int64
	to   reference
}

// ChangeHold gives a hold, as Holds returned it, another loaded home and another count. A hold that is new
// has a count of 0 so far.
func (o *Overlay) ChangeHold(hold store.Hold, home string, count int64) {
	h := o.holds[hold.Key()]
	if h == nil {
		h = &changedHold{Hold: hold, was: hold.Count}
		if hold.Count > 0 {
			h.from = o.original(hold.Home).Ancestry
		}
		o.holds[hold.Key()] = h
	}
	h.Home = home
	h.to = o.refer(home)
	h.Count = count
	o.holdsInto[home] = append(o.holdsInto[home], h)
}

// ChangedHolds returns the holds that were changed. Those that are gone have a count of 0.
func (o *Overlay) ChangedHolds() (holds []store.Hold) {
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
		holds := lists.Filter(stored[id], func(h store.Hold) bool { return o.holds[h.Key()] == nil })
		for _, h := range lists.Distinct(o.holdsInto[id]) {
			if h.Home == id && h.Count > 0 {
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
