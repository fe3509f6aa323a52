package tree

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/store"
)

// An Overlay is a Reader that lays changes over another, and stores nothing.
//
// It has an entry for each folder that differs. A folder that is only carried along has none: its ancestry
// is worked out from the nearest moved ancestor whenever it is read.
type Overlay struct {
	base Reader

	entries map[string]*entry
	order   []*entry
	// byNode has the entries of the base's folders, and movers those of them that have another parent.
	byNode, movers map[folder.Node]*entry
	// generation grows with each move, which makes the ancestries that were worked out earlier stale.
	generation int
	// nodes counts the provisional nodes in use, here and in the base.
	nodes int64
	// puts counts the folders that were given a parent, and locating has the entries whose ancestries are
	// being worked out.
	puts     int
	locating []*entry

	// These indexes are only ever added to, so whoever reads one checks that an entry still belongs there.
	arrivals map[string][]*entry       // by new parent
	places   map[folder.Place][]*entry // by new place
	forwards map[string][]*entry       // by survivor
	// touched has the entries of the base's folders, by their parent there.
	touched map[string][]*entry
	// parents has, for each node of the base, the folders at or below it that are keys of arrivals or touched.
	parents map[folder.Node][]string

	// childDeltas is what to add to the base's count of each parent's children.
	childDeltas map[string]int64
	// departed counts the base's folders that have left each place.
	departed map[folder.Place]int

	holds     map[store.HoldKey]*changedHold
	holdsInto map[string][]*changedHold
	// files has, by key, the files that are wanted elsewhere than in the base.
	files     map[string]*store.File
	filesInto map[string][]*store.File
}

// An entry is one id as the overlay has it.
type entry struct {
	id string
	// was is the folder in the base, and now the folder here. Either is nil where it does not exist.
	was, now  *folder.Folder
	tombstone *store.Tombstone
	node      folder.Node
	parent    reference
	// placed is the value of puts when it got its parent.
	placed int

	// generation is that of the overlay when now's ancestry and flaw were worked out.
	generation int
	locating   bool
	flaw       Flaw
}

// A reference is a folder's id, with its ancestry in the base if it has one.
type reference struct {
	id       string
	ancestry folder.Ancestry
}

// A Flaw says why a folder of an overlay has no place in the tree. Its ancestry is then empty.
type Flaw int

// The flaws. Of a cycle, only the folder that was placed last is InsideItself. The others, and any folder
// below a flawed one, are Beneath. A folder that is just past the depth limit still has an ancestry.
const (
	NoFlaw Flaw = iota
	ParentMissing
	InsideItself
	FarTooDeep
	Beneath
)

// NewOverlay returns an overlay without changes.
func NewOverlay(base Reader) *Overlay {
	o := &Overlay{
		base:        base,
		generation:  1,
		entries:     map[string]*entry{},
		byNode:      map[folder.Node]*entry{},
		movers:      map[folder.Node]*entry{},
		arrivals:    map[string][]*entry{},
		places:      map[folder.Place][]*entry{},
		forwards:    map[string][]*entry{},
		touched:     map[string][]*entry{},
		parents:     map[folder.Node][]string{},
		childDeltas: map[string]int64{},
		departed:    map[folder.Place]int{},
		holds:       map[store.HoldKey]*changedHold{},
		holdsInto:   map[string][]*changedHold{},
		files:       map[string]*store.File{},
		filesInto:   map[string][]*store.File{},
	}
	if lower, isOverlay := base.(*Overlay); isOverlay {
		o.nodes = lower.nodes
	}
	return o
}

// Base returns the Reader that the overlay lies on.
func (o *Overlay) Base() Reader { return o.base }

// Settle works out every ancestry. Reads then change nothing in the overlay, until the next Put.
func (o *Overlay) Settle() {
	for _, e := range o.order {
		o.locate(e)
	}
}

// On returns a settled overlay on another base, which must have the same tree as its own. The two share
// their changes, so neither may get more. They may be read at the same time.
func (o *Overlay) On(base Reader) *Overlay {
	other := *o
	other.base = base
	return &other
}

// Touches reports whether the overlay has its own state of an id.
func (o *Overlay) Touches(id string) bool { return o.entries[id] != nil }

// Touched returns how many ids the overlay has a state of, and those of them that are in the tree.
func (o *Overlay) Touched() (count int, folders []*folder.Folder) {
	for _, e := range o.order {
		if e.now != nil {
			folders = append(folders, o.locate(e))
		}
	}
	return len(o.order), folders
}

// Recounted returns the folders whose number of children differs from that in the base.
func (o *Overlay) Recounted() (ids []string) {
	for id, delta := range o.childDeltas {
		if delta != 0 && id != folder.Top.ID {
			ids = append(ids, id)
		}
	}
	return ids
}

// Put gives an id a folder, or takes it out of the tree and perhaps forwards it to another.
//
// The overlay takes f over, and sets its ancestry. The id, its tombstone and f's parent must have been
// loaded, unless the id is new to the tenant. Put accepts any state: Flaw tells what is wrong with it.
func (o *Overlay) Put(id string, f *folder.Folder, forward string) {
	e := o.entries[id]
	if e == nil {
		e = &entry{id: id, was: o.base.Folder(id)}
		e.now = e.was
		if e.was != nil {
			e.node = e.was.Ancestry.Node()
			o.byNode[e.node] = e
			o.noteParent(reference{id: e.was.Parent, ancestry: e.was.Ancestry.Parent()})
			o.touched[e.was.Parent] = append(o.touched[e.was.Parent], e)
		}
		o.entries[id] = e
		o.order = append(o.order, e)
	}
	old := e.now
	o.count(e, -1)
	e.now = f
	e.generation = 0
	e.tombstone = nil
	o.count(e, 1)

	if f == nil {
		delete(o.movers, e.node)
		e.tombstone = o.tombstoneOf(e, forward)
		if forward != "" {
			o.forwards[forward] = append(o.forwards[forward], e)
		}
		return
	}
	f.Ancestry = ""
	if old == nil || old.Parent != f.Parent {
		o.place(e)
	}
	if old == nil || old.Parent != f.Parent || old.Name != f.Name {
		place := f.Place()
		o.places[place] = append(o.places[place], e)
	}
}

// PutPlace is Put for a folder whose content no one will read again. The overlay keeps none of it, and leaves f alone.
func (o *Overlay) PutPlace(id string, f *folder.Folder, forward string) {
	withoutContent := func(f *folder.Folder) *folder.Folder {
		if f != nil {
			f = folder.Clone(f)
			folder.CopyFields(f, folder.Empty, ^folder.PlaceFields)
		}
		return f
	}
	o.Put(id, withoutContent(f), forward)
	o.entries[id].was = withoutContent(o.entries[id].was)
}

// count adds an entry's present state to the counts, or with a sign of -1 takes it away.
func (o *Overlay) count(e *entry, sign int) {
	if e.now != nil {
		o.childDeltas[e.now.Parent] += int64(sign)
	}
	if e.was != nil && !e.keepsPlace() {
		o.departed[e.was.Place()] += sign
	}
}

// keepsPlace reports whether a folder of the base still has its parent and, loosely, its name.
func (e *entry) keepsPlace() bool {
	if e.was == nil || e.now == nil || e.was.Parent != e.now.Parent {
		return false
	}
	return e.was.Name == e.now.Name || e.was.Place() == e.now.Place()
}

// arrived reports whether the folder has a parent that it does not have in the base.
func (e *entry) arrived() bool { return e.now != nil && (e.was == nil || e.was.Parent != e.now.Parent) }

// place notes that an entry has got its parent.
func (o *Overlay) place(e *entry) {
	if e.node != "" {
		o.generation++
	}
	delete(o.movers, e.node)
	if !e.arrived() {
		return
	}
	if e.was != nil {
		o.movers[e.node] = e
	}
	parent := e.now.Parent
	o.puts++
	e.parent, e.placed = o.refer(parent), o.puts
	o.noteParent(e.parent)
	o.arrivals[parent] = append(o.arrivals[parent], e)
}

// noteParent lets the subtrees that have a folder find it, before it first gets an entry among its children.
func (o *Overlay) noteParent(parent reference) {
	if o.arrivals[parent.id] != nil || o.touched[parent.id] != nil {
		return
	}
	o.parents[""] = append(o.parents[""], parent.id)
	for ancestor := range parent.ancestry.Upward() {
		o.parents[ancestor.Node()] = append(o.parents[ancestor.Node()], parent.id)
	}
}

func (o *Overlay) refer(id string) reference {
	if f := o.base.Folder(id); f != nil {
		return reference{id: id, ancestry: f.Ancestry}
	}
	return reference{id: id}
}

// tombstoneOf returns what remains of an entry that is out of the tree, or nil if nothing does.
func (o *Overlay) tombstoneOf(e *entry, forward string) *store.Tombstone {
	t := &store.Tombstone{ID: e.id, Parent: forward, Version: 1, MergedInto: forward}
	switch old := o.base.Tombstone(e.id); {
	case e.was != nil:
		t.Parent, t.Version = e.was.Parent, e.was.Version
	case old != nil:
		t.Parent, t.Version = old.Parent, old.Version
	case forward == "": // The overlay made it, so no one else has seen its id.
		return nil
	}
	return t
}

// Flaw returns why a folder that was put has no place in the tree, if it has none.
func (o *Overlay) Flaw(id string) Flaw {
	e := o.entries[id]
	o.locate(e)
	return e.flaw
}

// locate returns an entry's folder with its present ancestry.
func (o *Overlay) locate(e *entry) *folder.Folder {
	if e.now == nil || e.generation == o.generation {
		return e.now
	}
	if e.locating {
		cycle := o.locating[slices.Index(o.locating, e):]
		slices.MaxFunc(cycle, func(a, b *entry) int { return a.placed - b.placed }).flaw = InsideItself
		return nil
	}
	e.locating, e.flaw = true, NoFlaw
	o.locating = append(o.locating, e)
	ancestry, flaw := o.ancestryOf(e)
	o.locating = o.locating[:len(o.locating)-1]
	if e.generation != 0 && ancestry != e.now.Ancestry { // Someone may hold the folder as it was.
		e.now = folder.Clone(e.now)
	}
	e.now.Ancestry, e.flaw = ancestry, cmp.Or(e.flaw, flaw)
	e.locating, e.generation = false, o.generation
	return e.now
}

func (o *Overlay) ancestryOf(e *entry) (folder.Ancestry, Flaw) {
	var parent folder.Ancestry
	var flaw Flaw
	if e.arrived() {
		parent, flaw = o.resolve(e.parent)
	} else {
		parent, flaw = o.relocate(e.was.Ancestry.Parent())
	}
	switch {
	case flaw != NoFlaw:
		return "", flaw
	case parent.Depth() >= 2*folder.MaxDepth: // Without a bound, a long chain would take quadratic memory.
		return "", FarTooDeep
	case e.node == "":
		e.node = folder.ProvisionalNode(o.nodes)
		o.nodes++
	}
	return parent.Child(e.node), NoFlaw
}

// resolve returns the present ancestry of a parent, or else the flaw that its children have.
func (o *Overlay) resolve(r reference) (folder.Ancestry, Flaw) {
	e := o.entries[r.id]
	switch {
	case r.id == folder.Top.ID:
		return "", NoFlaw
	case e == nil && r.ancestry != "":
		return o.relocate(r.ancestry)
	case e == nil || e.now == nil:
		return "", ParentMissing
	}
	if f := o.locate(e); f != nil && f.Ancestry != "" {
		return f.Ancestry, NoFlaw
	}
	return "", Beneath
}

// relocate returns what an ancestry of the base has become.
func (o *Overlay) relocate(a folder.Ancestry) (folder.Ancestry, Flaw) {
	if len(o.movers) == 0 {
		return a, NoFlaw
	}
	for ancestor := range a.Upward() {
		mover := o.movers[ancestor.Node()]
		if mover == nil {
			continue
		}
		if f := o.locate(mover); f != nil && f.Ancestry != "" {
			return f.Ancestry + a[len(ancestor):], NoFlaw
		}
		return "", Beneath
	}
	return a, NoFlaw
}

// Carried returns a folder of the base, which the overlay does not touch, with its ancestry here.
func (o *Overlay) Carried(f *folder.Folder) *folder.Folder {
	if ancestry, _ := o.relocate(f.Ancestry); ancestry != f.Ancestry {
		f = folder.Clone(f)
		f.Ancestry = ancestry
	}
	return f
}
