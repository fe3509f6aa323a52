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
//   - the grants that lay dormant on a restored folder, and a deleted id that comes back below other ancestors;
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
	former, err := formerAncestors(c, effects)
	if err != nil {
		return nil, err
	}
	shifts, err := grantShifts(c, effects, from, to, former)
	if err != nil || deciding == nil {
		return shifts, err
	}
	decidingAfter, err := deciding.in(c.After)
	if err != nil {
		return nil, err
	}
	for i, e := range effects {
		if crossings := deciding.crossings(c, decidingAfter, e, from[i], to[i], former); crossings != nil {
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
func grantShifts(
	c *change.Checked, effects []*change.Effect, from, to []*folder.Folder, former map[string][]string,
) (map[string][]Shift, error) {
	sources, err := sourcesOf(c, effects)
	if err != nil {
		return nil, err
	}
	shifts := map[string][]Shift{}
	allSources := slices.Concat(slices.Collect(maps.Values(sources))...)
	allFormer := slices.Concat(slices.Collect(maps.Values(former))...)
	before, after, err := loadHoldings(c, slices.Concat(from, allSources), to, allFormer)
	if before == nil {
		return shifts, err
	}
	known := map[[2]*holding][]Shift{} // Most effects of a large set shift access alike.
	for i, e := range effects {
		if to[i] == nil {
			continue
		}
		pair := [2]*holding{before.on(from[i]), after.on(to[i])}
		switch ancestors, isElsewhere := former[e.ID]; {
		case isElsewhere:
			pair[0] = before.below(ancestors)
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

// formerAncestors returns, for each deleted id that comes back in another place, the folders that were above it.
// Other systems may still keep things under that id, and authorise by it.
func formerAncestors(c *change.Checked, effects []*change.Effect) (map[string][]string, error) {
	returning := lists.Filter(effects, func(e *change.Effect) bool {
		return e.Creates() && e.After.Version > 1 && !existed(e)
	})
	ids := lists.Map(returning, change.EffectID)
	nearest, err := c.Before.NearestLive(ids)
	if err == nil {
		err = c.Before.LoadAncestors(c.Before.Folder, lists.Map(ids, nearest))
	}
	former := map[string][]string{}
	for _, e := range returning {
		if ancestors, isKnown := c.FormerAncestors[e.ID]; isKnown {
			former[e.ID] = ancestors
		} else if t := c.Before.Tombstone(e.ID); t != nil && t.Parent != e.After.Parent && !e.Returns {
			former[e.ID] = lists.Map(tree.Lookup(c.Before.Folder).Lineage(c.Before.Folder(nearest(e.ID).ID)), folder.ID)
		}
	}
	return former, err
}

// lostGrants returns, for each folder that a set deletes, the rights that only the grants on it gave. They lie
// dormant afterwards, even if another folder takes its path.
func lostGrants(c *change.Checked) (map[string][]Shift, error) {
	deleted := lists.Filter(c.Effects, func(e *change.Effect) bool { return e.Removes() && !e.Merges() })
	if deleted == nil {
		return nil, nil
	}
	folders := lists.Map(deleted, func(e *change.Effect) *folder.Folder { return e.Before })
	before, _, err := loadHoldings(c, folders, nil, nil)
	if before == nil {
		return nil, err
	}
	shifts := map[string][]Shift{}
	for _, f := range folders {
		if before.grants[f.ID] != nil {
			shifts[f.ID] = difference(before.on(f), before.on(cmp.Or(c.Before.Folder(f.Parent), folder.Top)))
		}
	}
	return shifts, nil
}

// existed reports whether an effect's id stood for a folder before it.
func existed(e *change.Effect) bool { return e.Before != nil || e.ForwardBefore != "" }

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
