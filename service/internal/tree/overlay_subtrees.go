package tree

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// A region is what lies below some folders of an overlay. It consists of entries that have arrived there,
// and of parts of the base's subtrees.
type region struct {
	roots    map[folder.Ancestry]bool
	arrivals []*entry
	// subtrees are folders of the base. They are the roots, widened by what has moved in.
	subtrees []*folder.Folder
	// parents has every folder there that has an entry among its children, and perhaps others.
	parents []string
}

// contains reports whether an ancestry of the overlay lies below one of the roots.
func (r *region) contains(a folder.Ancestry) bool {
	if a == "" {
		return false
	}
	for ancestor := range a.Parent().Upward() {
		if r.roots[ancestor] {
			return true
		}
	}
	return r.roots[folder.Top.Ancestry]
}

// regionBelow costs what has changed near the roots, however large the overlay is.
func (o *Overlay) regionBelow(roots []*folder.Folder) (*region, error) {
	if err := o.Load(lists.Map(roots, folder.ID)...); err != nil {
		return nil, err
	}
	r := &region{roots: make(map[folder.Ancestry]bool, len(roots))}
	var queue []string
	for _, root := range roots {
		r.roots[root.Ancestry] = true
		queue = append(queue, root.ID)
	}
	searched := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		parents := queue[:1]
		if was := o.original(queue[0]); was == folder.Top {
			r.subtrees, parents = append(r.subtrees, was), o.parents[""]
		} else if was != nil {
			r.subtrees, parents = append(r.subtrees, was), o.parents[was.Ancestry.Node()]
		}
		for _, parent := range parents {
			if searched[parent] {
				continue
			}
			searched[parent] = true
			r.parents = append(r.parents, parent)
			for _, e := range o.arrivalsIn(parent) {
				if r.contains(o.locate(e).Ancestry) {
					r.arrivals = append(r.arrivals, e)
					queue = append(queue, e.id)
				}
			}
		}
	}
	return r, nil
}

// original returns a loaded folder as the base has it.
func (o *Overlay) original(id string) *folder.Folder {
	if e := o.entries[id]; e != nil {
		return e.was
	}
	if id == folder.Top.ID {
		return folder.Top
	}
	return o.base.Folder(id)
}

// EachBelow implements Reader.
func (o *Overlay) EachBelow(roots []*folder.Folder, test *store.RowTest, visit func(*folder.Folder) bool) error {
	if len(o.entries) == 0 {
		return o.base.EachBelow(roots, test, visit)
	}
	r, err := o.regionBelow(roots)
	if err != nil {
		return err
	}
	for _, e := range r.arrivals {
		visit(o.locate(e))
	}
	if test != nil { // An edited folder may pass the test here, and be skipped by the base.
		for _, parent := range r.parents {
			for _, e := range o.touched[parent] {
				if e.now != nil && !e.arrived() && r.contains(o.locate(e).Ancestry) {
					visit(e.now)
				}
			}
		}
	}
	return o.base.EachBelow(r.subtrees, test, func(f *folder.Folder) bool {
		if test != nil && o.Touches(f.ID) {
			return false
		}
		f = o.staying(f)
		return f != nil && r.contains(f.Ancestry) && visit(f)
	})
}

// EachAncestryBelow implements Reader.
func (o *Overlay) EachAncestryBelow(roots []*folder.Folder, visit func(folder.Ancestry)) error {
	r, err := o.regionBelow(roots)
	if err != nil {
		return err
	}
	for _, e := range r.arrivals {
		visit(o.locate(e).Ancestry)
	}
	return o.base.EachAncestryBelow(r.subtrees, func(a folder.Ancestry) {
		if e := o.byNode[a.Node()]; e != nil && (e.now == nil || e.arrived()) {
			return
		}
		a, _ = o.relocate(a)
		if r.contains(a) {
			visit(a)
		}
	})
}

// EachCount implements Reader.
func (o *Overlay) EachCount(roots []*folder.Folder, visit func(at folder.Ancestry, children, holds int64)) error {
	r, err := o.regionBelow(roots)
	if err != nil {
		return err
	}
	visitBase := func(at folder.Ancestry, children, holds int64) {
		at, _ = o.relocate(at)
		visit(at, children, holds)
	}
	for _, e := range o.order {
		if e.was != nil && (e.now == nil || e.arrived()) {
			visitBase(e.was.Ancestry.Parent(), -1, 0)
		}
		if e.arrived() && o.locate(e).Ancestry != "" {
			visit(o.locate(e).Ancestry.Parent(), 1, 0)
		}
	}
	for _, h := range o.holds {
		visitBase(h.from, 0, -h.was)
		if at, flaw := o.resolve(h.to); flaw == NoFlaw {
			visit(at, 0, h.Count)
		}
	}
	return o.base.EachCount(r.subtrees, visitBase)
}

// EachActivity implements Reader.
func (o *Overlay) EachActivity(roots []*folder.Folder, now int64, visit func(at folder.Ancestry, time int64)) error {
	r, err := o.regionBelow(roots)
	if err != nil {
		return err
	}
	visitBase := func(at folder.Ancestry, time int64) {
		at, _ = o.relocate(at)
		visit(at, time)
	}
	for _, e := range o.order {
		if e.was != nil && (e.now == nil || e.arrived()) {
			visitBase(e.was.Ancestry.Parent(), now)
		}
		if e.now != nil {
			visit(o.locate(e).Ancestry, e.now.UpdatedAt)
		}
	}
	return o.base.EachActivity(r.subtrees, now, visitBase)
}

// DepthBound implements Reader.
func (o *Overlay) DepthBound(roots []*folder.Folder) (int, error) {
	r, err := o.regionBelow(roots)
	if err != nil {
		return 0, err
	}
	descent := 0
	for _, was := range r.subtrees {
		now, _ := o.relocate(was.Ancestry)
		descent = max(descent, now.Depth()-was.Ancestry.Depth())
	}
	bound, err := o.base.DepthBound(r.subtrees)
	bound += descent
	for _, e := range r.arrivals {
		bound = max(bound, o.locate(e).Ancestry.Depth())
	}
	return bound, err
}
