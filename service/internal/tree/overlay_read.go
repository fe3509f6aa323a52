package tree

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// untouched returns those of the ids that the base answers for.
func (o *Overlay) untouched(ids []string) []string {
	if len(o.entries) == 0 {
		return ids
	}
	return lists.Filter(ids, func(id string) bool { return o.entries[id] == nil })
}

// isNew reports whether the base is known to have no folder with an id, and so nothing below it.
func (o *Overlay) isNew(id string) bool {
	e := o.entries[id]
	return e != nil && e.was == nil
}

func (o *Overlay) inBase(ids []string) []string {
	return lists.Filter(ids, func(id string) bool { return !o.isNew(id) })
}

// Load implements Reader.
func (o *Overlay) Load(ids ...string) error { return o.base.Load(o.untouched(ids)...) }

// Folder implements Reader.
func (o *Overlay) Folder(id string) *folder.Folder {
	if e := o.entries[id]; e != nil {
		return o.locate(e)
	}
	if f := o.base.Folder(id); f != nil {
		return o.Carried(f)
	}
	return nil
}

// LoadTombstones implements Reader.
func (o *Overlay) LoadTombstones(ids ...string) error {
	return o.base.LoadTombstones(o.untouched(ids)...)
}

// Tombstone implements Reader.
func (o *Overlay) Tombstone(id string) *store.Tombstone {
	if e := o.entries[id]; e != nil {
		return e.tombstone
	}
	return o.base.Tombstone(id)
}

// MergedInto implements Reader.
func (o *Overlay) MergedInto(ids []string) ([]*store.Tombstone, error) {
	found, err := o.base.MergedInto(ids)
	found = slices.DeleteFunc(found, func(t *store.Tombstone) bool { return o.Touches(t.ID) })
	for _, id := range ids {
		for _, e := range lists.Distinct(o.forwards[id]) {
			if e.tombstone != nil && e.tombstone.MergedInto == id {
				found = append(found, e.tombstone)
			}
		}
	}
	slices.SortFunc(found, func(a, b *store.Tombstone) int { return strings.Compare(a.ID, b.ID) })
	return found, err
}

// arrivalsIn returns the entries that have a parent here, and not in the base.
func (o *Overlay) arrivalsIn(parent string) []*entry {
	return lists.Filter(lists.Distinct(o.arrivals[parent]), func(e *entry) bool {
		return e.arrived() && e.now.Parent == parent
	})
}

// staying returns a folder of the base as it is here, or nil if it has left its parent.
func (o *Overlay) staying(f *folder.Folder) *folder.Folder {
	e := o.entries[f.ID]
	switch {
	case e == nil:
		return o.Carried(f)
	case e.arrived():
		return nil
	}
	return o.locate(e)
}

// Children implements Reader.
func (o *Overlay) Children(parents []string) ([]*folder.Folder, error) {
	stored, err := o.base.Children(o.inBase(parents))
	if err != nil || len(o.entries) == 0 {
		return stored, err
	}
	var children []*folder.Folder
	for _, f := range stored {
		f = o.staying(f)
		if f != nil {
			children = append(children, f)
		}
	}
	for _, parent := range parents {
		for _, e := range o.arrivalsIn(parent) {
			children = append(children, o.locate(e))
		}
	}
	slices.SortFunc(children, folder.ByID)
	return children, nil
}

// ChildCounts implements Reader.
func (o *Overlay) ChildCounts(ids []string) (map[string]int64, error) {
	stored, err := o.base.ChildCounts(o.inBase(ids))
	counts := map[string]int64{}
	for _, id := range ids {
		if count := stored[id] + o.childDeltas[id]; count != 0 {
			counts[id] = count
		}
	}
	return counts, err
}

// EachChildName implements Reader.
func (o *Overlay) EachChildName(parent string, limit int64, visit func(name string, at folder.Ancestry)) error {
	for _, e := range o.arrivalsIn(parent) {
		visit(e.now.Name, o.locate(e).Ancestry)
	}
	return o.base.EachChildName(parent, limit, func(name string, at folder.Ancestry) {
		if e := o.byNode[at.Node()]; e == nil {
			at, _ = o.relocate(at)
			visit(name, at)
		} else if e.now != nil && !e.arrived() {
			visit(e.now.Name, o.locate(e).Ancestry)
		}
	})
}

func (o *Overlay) placesInBase(places []folder.Place) []folder.Place {
	return lists.Filter(places, func(place folder.Place) bool { return !o.isNew(place.Parent) })
}

// arrivalsAt returns the entries that have a place here, and not in the base.
func (o *Overlay) arrivalsAt(place folder.Place) []*entry {
	listed := o.places[place]
	if len(listed) > 1 {
		listed = lists.Distinct(listed)
	}
	return lists.Filter(listed, func(e *entry) bool {
		return e.now != nil && !e.keepsPlace() && e.now.Place() == place
	})
}

// FoldersAt implements Reader.
func (o *Overlay) FoldersAt(places []folder.Place) (map[folder.Place][]*folder.Folder, error) {
	stored, err := o.base.FoldersAt(o.placesInBase(places))
	if err != nil || len(o.entries) == 0 {
		return stored, err
	}
	found := make(map[folder.Place][]*folder.Folder, len(places))
	for _, place := range places {
		if _, done := found[place]; done {
			continue
		}
		var folders []*folder.Folder
		for _, f := range stored[place] {
			if e := o.entries[f.ID]; e == nil || e.keepsPlace() {
				folders = append(folders, o.staying(f))
			}
		}
		for _, e := range o.arrivalsAt(place) {
			folders = append(folders, o.locate(e))
		}
		slices.SortFunc(folders, folder.ByID)
		found[place] = folders
	}
	return found, nil
}

// Occupancy implements Reader.
func (o *Overlay) Occupancy(places []folder.Place) (map[folder.Place]int, error) {
	// The base may stop counting, so its count is of no use where a folder has left.
	var counted, listed []folder.Place
	for _, place := range o.placesInBase(places) {
		if o.departed[place] > 0 {
			listed = append(listed, place)
		} else {
			counted = append(counted, place)
		}
	}
	stored, err := o.base.Occupancy(counted)
	if err != nil {
		return nil, err
	}
	folders, err := o.base.FoldersAt(listed)
	counts := make(map[folder.Place]int, len(places))
	for _, place := range places {
		if _, done := counts[place]; !done {
			counts[place] = stored[place] + len(folders[place]) - o.departed[place] + len(o.arrivalsAt(place))
		}
	}
	return counts, err
}
