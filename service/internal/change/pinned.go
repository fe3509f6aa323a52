package change

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
)

// Pin returns the set as a value that can be stored, and rebased later. It notes the paths of the old and
// the new places, and the same-named siblings that the new places have.
func (c *Checked) Pin() (*Set, error) {
	set := c.Set
	set.Ancestors = map[string]Position{}
	set.Twins = map[string]bool{}
	maps.Copy(set.Twins, c.Twins)
	forwarded := lists.Filter(c.Effects, func(e *Effect) bool { return e.ForwardBefore != "" })
	survivorOf, err := c.Before.Survivors(lists.Map(forwarded, EffectID))
	if err != nil {
		return nil, err
	}
	var parents []string
	set.StoodFor = map[string]string{}
	for _, e := range forwarded {
		if survivor := survivorOf(e.ID); survivor != nil {
			set.StoodFor[e.ID] = survivor.ID
			parents = append(parents, survivor.ID)
		}
	}
	var places []folder.Place
	for _, e := range c.Effects {
		before, after := cmp.Or(e.Before, folder.Top), cmp.Or(e.After, folder.Top)
		parents = append(parents, before.Parent, after.Parent, e.ForwardAfter)
		if e.TakesPlace() {
			places = append(places, e.After.Place())
		}
	}
	parents = lists.Filter(lists.Distinct(parents), func(id string) bool { return !c.createsID(id) })
	if err := c.Before.Load(parents...); err != nil {
		return nil, err
	}
	folders := lists.Map(parents, c.Before.Folder)
	if err := c.Before.LoadAncestors(c.Before.Folder, folders); err != nil {
		return nil, err
	}
	for _, f := range folders {
		for ; f != nil && set.Ancestors[f.ID] == (Position{}); f = c.Before.Folder(f.Parent) {
			set.Ancestors[f.ID] = PositionOf(f)
		}
	}
	siblings, err := c.After.FoldersAt(places)
	for place, folders := range siblings {
		for _, f := range folders {
			if was := c.Before.Folder(f.ID); was != nil && was.Place() == place {
				set.Twins[f.ID] = true
			}
		}
	}
	return &set, err
}

func (c *Checked) createsID(id string) bool {
	return c.overlay.Touches(id) && c.Before.Folder(id) == nil
}

// Trees returns the two states of the tree that a pinned set lies between, as far as the set knows them.
// Their folders have no ancestries.
func (s *Set) Trees() (before, after tree.Lookup) {
	p := newPinnedSet(s)
	return p.before, p.after
}

// A pinnedSet knows what the effects of a stored set count on. Its rules are stricter than the tree's, since
// a person has seen the whole: no part may put a folder where the whole would not.
type pinnedSet struct {
	*Set
	byID map[string]*Effect
	// unchanged has the ancestors that have no effect.
	unchanged map[string]*folder.Folder
	// samePath remembers, for each side, whether a folder's path is still the pinned one.
	samePath [2]map[string]bool

	// The remaining maps are made when the first effect is left out.

	// contents has, for each folder, the folders that are in it or merged into it afterwards.
	contents map[string][]string
	// receipts counts the effects that still put something into each new folder.
	receipts map[string]int
	// partners has the effects that form one unit with each, through a merge.
	partners map[string][]string
	// spoiled has the folders whose contents have been left out already.
	spoiled map[string]bool
}

func newPinnedSet(set *Set) *pinnedSet {
	p := &pinnedSet{Set: set, byID: make(map[string]*Effect, len(set.Effects)), unchanged: map[string]*folder.Folder{}}
	p.samePath = [2]map[string]bool{{folder.Top.ID: true}, {folder.Top.ID: true}}
	for _, e := range set.Effects {
		p.byID[e.ID] = e
	}
	for id, position := range set.Ancestors {
		p.unchanged[id] = &folder.Folder{ID: id, Parent: position.Parent, Name: position.Name}
	}
	return p
}

func (p *pinnedSet) before(id string) *folder.Folder {
	if e := p.byID[id]; e != nil {
		return e.Before
	}
	return p.unchanged[id]
}

func (p *pinnedSet) after(id string) *folder.Folder {
	if e := p.byID[id]; e != nil {
		return e.After
	}
	return p.unchanged[id]
}

// destination returns the folder that an effect puts its own into, or merges it into.
func destination(e *Effect) (id string, has bool) {
	if e.Places() {
		return e.After.Parent, true
	}
	return e.ForwardAfter, e.ForwardAfter != ""
}

// keepsPaths reports whether an effect's old and new parent still have the paths that they had.
func (p *pinnedSet) keepsPaths(e *Effect, today tree.Lookup) bool {
	if e.Before != nil {
		now := today(e.ID)
		if now != nil && now.Parent != e.Before.Parent || !p.hasSamePath(0, e.Before.Parent, today) {
			return false
		}
	}
	id, has := destination(e)
	return !has || p.hasSamePath(1, id, today)
}

// hasSamePath compares a folder's path on side 0, before, or side 1, after, with what it would be today.
func (p *pinnedSet) hasSamePath(side int, id string, today tree.Lookup) bool {
	if same, known := p.samePath[side][id]; known {
		return same
	}
	p.samePath[side][id] = false // This also ends the walk in a damaged tree that has a cycle.
	then, now, e := p.before(id), today(id), p.byID[id]
	var same bool
	switch {
	case side == 1 && e != nil && e.After != nil:
		sameName := e.Creates() || e.Renames() || now != nil && now.Name == then.Name
		sameParent := e.Places() || now != nil && now.Parent == then.Parent
		same = sameName && sameParent && p.hasSamePath(side, e.After.Parent, today)
	case then == nil: // An undo may bring back a forward to a folder that is gone.
		same = true
	default:
		same = now != nil && PositionOf(now) == PositionOf(then) && p.hasSamePath(side, then.Parent, today)
	}
	p.samePath[side][id] = same
	return same
}

func (p *pinnedSet) index() {
	p.contents, p.partners = map[string][]string{}, map[string][]string{}
	p.receipts, p.spoiled = map[string]int{}, map[string]bool{}
	for id, f := range p.unchanged {
		if p.byID[id] == nil {
			p.contents[f.Parent] = append(p.contents[f.Parent], id)
		}
	}
	unite := func(a, b string) {
		p.partners[a] = append(p.partners[a], b)
		p.partners[b] = append(p.partners[b], a)
	}
	for _, e := range p.Effects {
		into, arrives := destination(e)
		if arrives {
			p.receipts[into]++
		} else if e.After != nil {
			into = e.After.Parent
		}
		if arrives || e.After != nil {
			p.contents[into] = append(p.contents[into], e.ID)
		}
		if parent := p.byID[cmp.Or(e.Before, folder.Top).Parent]; parent != nil && parent.Merges() {
			if e.Merges() || into == parent.ForwardAfter && !e.Files() {
				unite(e.ID, parent.ID)
			}
		}
		for _, id := range e.Sources {
			if source := p.byID[id]; source != nil && source.Merges() {
				unite(e.ID, id)
			}
		}
	}
}

// dependents returns the effects that must be left out along with one.
func (p *pinnedSet) dependents(id string) []string {
	if p.contents == nil {
		p.index()
	}
	e := p.byID[id]
	ids := slices.Concat(p.partners[id], p.takenFrom(e))
	if e.Places() || e.Renames() {
		ids = p.appendArrivals(ids, id)
	}
	if into, arrives := destination(e); arrives {
		p.receipts[into]--
		if parent := p.byID[into]; parent != nil && p.receipts[into] == 0 && onlyReceives(parent, e) {
			ids = append(ids, into)
		}
	}
	return ids
}

// takenFrom returns the effects that move or remove a folder out of which e takes its own. Without e, they
// would take that folder along. The undo of a merge takes an id, and its files, out of the survivor.
func (p *pinnedSet) takenFrom(e *Effect) (ids []string) {
	from := p.StoodFor[e.ID]
	if e.Moves() || e.Removes() || e.Files() {
		from = e.Before.Parent
	}
	if from == "" {
		return nil
	}
	into, _ := destination(e)
	stillInside := lists.Map(tree.Lookup(p.after).Lineage(p.after(into)), folder.ID)
	for _, f := range tree.Lookup(p.before).Lineage(p.before(from)) {
		above := p.byID[f.ID]
		if above != nil && (above.Removes() || above.Moves() && !slices.Contains(stillInside, f.ID)) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// appendArrivals appends the effects that put something at or below a folder, whose path will not be the
// one that was planned.
func (p *pinnedSet) appendArrivals(ids []string, id string) []string {
	if p.spoiled[id] {
		return ids
	}
	p.spoiled[id] = true
	for _, inner := range p.contents[id] {
		if e := p.byID[inner]; e != nil && (e.Places() || e.After == nil) {
			ids = append(ids, inner)
		}
		ids = p.appendArrivals(ids, inner)
	}
	return ids
}

// onlyReceives reports whether a folder was made only to receive what has been left out, such as last.
func onlyReceives(parent, last *Effect) bool {
	if !parent.Creates() || parent.Restores || parent.Sources != nil || folder.ContentFields(parent.After) != 0 {
		return false
	}
	return parent.Ancestor || !last.Creates() || last.Ancestor
}
