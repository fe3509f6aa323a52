package preview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A Shift is what one user or role gains and loses on a folder through an effect. Or else, it is how the effect
// touches the reach of a hold that decides access in another system.
type Shift struct {
	Subject string         `json:"subject,omitempty"`
	Gained  access.Actions `json:"gained,omitempty"`
	Lost    access.Actions `json:"lost,omitempty"`

	Holder   string            `json:"holder,omitempty"`
	Note     string            `json:"note,omitempty"`
	Crossing folderv1.Crossing `json:"crossing,omitempty"`
}

// grantsAnything takes every crossing for a gain, since a holder's rule may be one that keeps people out.
func (e *Entry) grantsAnything() bool {
	return slices.ContainsFunc(e.Access, func(shift Shift) bool { return shift.Gained != 0 || shift.Holder != "" })
}

// AccessShifts works out, by today's grants and holds, whose access each effect of a set changes. It covers:
//
//   - a move, a filing, and an id that comes to stand for another folder, as in a merge or its undo;
//   - the grants that lay dormant on a restored folder;
//   - those who can read a copy, but not its source;
//   - what crosses the reach of a hold that decides access.
//
// What a move carries along shifts by no more than the moved folder does.
func AccessShifts(c *change.Checked) (map[string][]Shift, error) {
	mayShift := func(e *change.Effect) bool {
		mayHaveGrants := e.Creates() && e.After.Version > 1
		return e.Moves() || e.Files() || e.ForwardAfter != "" || mayHaveGrants || e.Sources != nil
	}
	effects := lists.Filter(c.Effects, func(e *change.Effect) bool { return mayShift(e) || e.Renames() })
	if effects == nil {
		return nil, nil
	}
	deciding, err := loadDecidingHolds(c.Before.Tx)
	if err != nil {
		return nil, err
	}
	if deciding[folder.Top.ID] == nil { // No other hold cares about names.
		effects = lists.Filter(effects, mayShift)
	}
	if effects == nil {
		return nil, nil
	}
	from, to, err := placesOf(c, effects)
	if err != nil {
		return nil, err
	}
	shifts, err := grantShifts(c, effects, from, to)
	if err != nil || deciding == nil {
		return shifts, err
	}
	for i, e := range effects {
		if crossings := deciding.crossings(c, e, from[i], to[i]); crossings != nil {
			shifts[e.ID] = slices.Concat(shifts[e.ID], crossings)
		}
	}
	return shifts, nil
}

// placesOf returns the folder that each effect's id stood for before the set, and the one that it stands for
// afterwards, or nil if there is none. For a file, these are its folders.
func placesOf(c *change.Checked, effects []*change.Effect) (from, to []*folder.Folder, err error) {
	before, after := make([]string, len(effects)), make([]string, len(effects))
	var known []string
	for i, e := range effects {
		before[i], after[i] = e.ID, e.ID
		if e.Files() {
			before[i], after[i] = e.Before.Parent, e.After.Parent
		}
		if existed(e) {
			known = append(known, before[i])
		}
	}
	stoodFor, err := c.Before.Homes(known)
	if err != nil {
		return nil, nil, err
	}
	standsFor, err := c.After.Homes(after)
	return lists.Map(before, stoodFor), lists.Map(after, standsFor), err
}

// grantShifts returns the shifts that come from grants. It loads the ancestors of from and to.
func grantShifts(c *change.Checked, effects []*change.Effect, from, to []*folder.Folder) (map[string][]Shift, error) {
	sources, err := sourcesOf(c, effects)
	if err != nil {
		return nil, err
	}
	shifts := map[string][]Shift{}
	allSources := slices.Concat(slices.Collect(maps.Values(sources))...)
	before, after, err := loadHoldings(c, slices.Concat(from, allSources), to)
	if before == nil {
		return shifts, err
	}
	known := map[[2]*holding][]Shift{} // Most effects of a large set shift access alike.
	for i, e := range effects {
		if to[i] == nil {
			continue
		}
		pair := [2]*holding{before.on(from[i]), after.on(to[i])}
		switch {
		case e.Creates() && from[i] == nil: // What a new folder inherits is no shift.
			pair[0] = after.on(cmp.Or(c.After.Folder(e.After.Parent), folder.Top))
		case e.Before != nil && e.After != nil && !e.Places():
			pair[0] = pair[1]
		}
		if _, done := known[pair]; !done {
			known[pair] = difference(pair[0], pair[1])
		}
		own := known[pair]
		for _, source := range sources[e.ID] {
			own = withNewReaders(own, before.on(source), pair[1])
		}
		if own != nil {
			shifts[e.ID] = own
		}
	}
	return shifts, nil
}

// existed reports whether an effect's id stood for a folder before it.
func existed(e *change.Effect) bool { return e.Before != nil || e.ForwardBefore != "" }

// A holding is what each subject holds on a folder.
type holding struct{ bySubject map[string]access.Actions }

// holdings sums the grants along the lineages of one state of the tree.
type holdings struct {
	tree   tree.Lookup
	grants map[string][]*store.Grant
	known  map[string]*holding
}

// loadHoldings prepares the sums for some folders before a set, and some after it. It returns nil if no grant
// lies on any of their lineages.
func loadHoldings(c *change.Checked, from, to []*folder.Folder) (before, after *holdings, err error) {
	ids := []string{folder.Top.ID}
	for view, folders := range map[*tree.View][]*folder.Folder{c.Before: from, c.After: to} {
		if err := view.LoadAncestors(view.Folder, folders); err != nil {
			return nil, nil, err
		}
		ancestors := map[string]change.Position{}
		for _, f := range folders {
			if f != nil {
				ids = append(ids, f.ID)
				addLineage(ancestors, view.Folder, view.Folder(f.Parent))
			}
		}
		ids = slices.AppendSeq(ids, maps.Keys(ancestors))
	}
	grants, err := c.Before.Tx.GrantsOn(ids)
	if len(grants) == 0 {
		return nil, nil, err
	}
	before = &holdings{tree: c.Before.Folder, grants: map[string][]*store.Grant{}, known: map[string]*holding{}}
	after = &holdings{tree: c.After.Folder, grants: map[string][]*store.Grant{}, known: map[string]*holding{}}
	for _, grant := range grants {
		before.grants[grant.Folder] = append(before.grants[grant.Folder], grant)
		if !slices.ContainsFunc(c.DroppedGrants, func(dropped *store.Grant) bool { return dropped.ID == grant.ID }) {
			after.grants[grant.Folder] = append(after.grants[grant.Folder], grant)
		}
	}
	return before, after, nil
}

// nothingHeld is the holding on a folder that does not exist.
var nothingHeld = &holding{}

// on returns the holding on a folder, or on the top. A folder without grants shares its parent's.
func (h *holdings) on(f *folder.Folder) *holding {
	if f == nil {
		return nothingHeld
	}
	if held := h.known[f.ID]; held != nil {
		return held
	}
	held := nothingHeld
	h.known[f.ID] = held // This ends the walk in a damaged tree that has a cycle.
	if f.ID != folder.Top.ID {
		held = h.on(cmp.Or(h.tree(f.Parent), folder.Top))
	}
	if grants := h.grants[f.ID]; grants != nil {
		inherited := held
		held = &holding{bySubject: map[string]access.Actions{}}
		maps.Copy(held.bySubject, inherited.bySubject)
		for _, grant := range grants {
			held.bySubject[grant.Subject] |= access.Actions(grant.Actions)
		}
	}
	h.known[f.ID] = held
	return held
}

// difference returns the shifts from one holding to another, by subject.
func difference(before, after *holding) (shifts []Shift) {
	subjects := slices.AppendSeq(slices.Collect(maps.Keys(before.bySubject)), maps.Keys(after.bySubject))
	slices.Sort(subjects)
	for _, subject := range slices.Compact(subjects) {
		if had, has := before.bySubject[subject], after.bySubject[subject]; had != has {
			shifts = append(shifts, Shift{Subject: subject, Gained: has &^ had, Lost: had &^ has})
		}
	}
	return shifts
}

// withNewReaders adds a gain of read for each subject that can read a folder, but not its source.
func withNewReaders(shifts []Shift, source, target *holding) []Shift {
	for _, shift := range difference(source, target) {
		if !shift.Gained.Has(access.Read) {
			continue
		}
		shifts = slices.Clone(shifts)
		i, found := slices.BinarySearchFunc(shifts, shift.Subject, func(s Shift, subject string) int {
			return strings.Compare(s.Subject, subject)
		})
		if !found {
			shifts = slices.Insert(shifts, i, Shift{Subject: shift.Subject})
		}
		shifts[i].Gained |= access.Read
	}
	return shifts
}
