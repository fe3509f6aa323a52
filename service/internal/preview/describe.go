package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// Options say how much Describe works out.
type Options struct {
	// Access adds the access shifts, which only admins and reviewers see.
	Access bool
	// ToSeal adds the merged ids, which only Seal needs.
	ToSeal bool
	// Review says that a person will decide by the list, so that it must have every warning.
	Review bool
	// FixedIDs says that the new folders will have the ids that they have in the set.
	FixedIDs bool
	// Limit, unless 0, is how many effects the list may have before it takes no more but moves.
	Limit int
}

// Describe adds a checked set to the list, with all that a person needs to judge it.
func (l *List) Describe(c *change.Checked, options Options) error {
	effects := c.Effects
	for _, e := range effects {
		l.Counts.Add(e)
	}
	if options.Limit > 0 && len(l.Effects) >= options.Limit {
		effects = lists.Filter(effects, (*change.Effect).Moves) // A move may shift access, which an admin must see.
	}
	if err := loadLineages(c, effects); err != nil {
		return err
	}
	d := &description{list: l, set: c, isReview: options.Review, entries: make(map[string]*Entry, len(effects))}
	for _, entry := range l.Add(effects, c.Before.Folder, c.After.Folder) {
		d.entries[entry.ID] = entry
	}
	d.effects = lists.Filter(effects, func(e *change.Effect) bool { return d.entries[e.ID] != nil })
	for _, e := range d.effects {
		d.entries[e.ID].Generated = e.Generated && !options.FixedIDs
	}
	if options.Access {
		if err := d.addAccess(); err != nil {
			return err
		}
	}
	d.addMerges()
	additions := []func() error{d.addSources, d.addStoodFor, d.addCarried, d.addFiles, d.addNames, d.addPassedHolds}
	for _, add := range additions {
		if err := add(); err != nil {
			return err
		}
	}
	if options.ToSeal {
		if err := d.addMergedIDs(); err != nil {
			return err
		}
	}
	return c.Before.Tx.Hold(len(effects) * change.EffectOverhead)
}

// loadLineages loads the ancestors that the effects' folders had, and those that they or their survivors have.
func loadLineages(c *change.Checked, effects []*change.Effect) error {
	var before, after []*folder.Folder
	for _, e := range effects {
		before = append(before, e.Before)
		after = append(after, cmp.Or(e.After, c.After.Folder(e.ForwardAfter)))
	}
	if err := c.Before.LoadAncestors(c.Before.Folder, before); err != nil {
		return err
	}
	return c.After.LoadAncestors(c.After.Folder, after)
}

// A description fills in the entries of one set.
type description struct {
	list     *List
	set      *change.Checked
	effects  []*change.Effect
	entries  map[string]*Entry
	isReview bool
	// movers has the entries of the moved folders, once addCarried has run.
	movers map[folder.Node]*Entry
}

func (d *description) addAccess() error {
	shifts, err := AccessShifts(d.set)
	if err != nil {
		return err
	}
	losses, err := lostGrants(d.set)
	for id, entry := range d.entries {
		entry.Access = slices.Concat(shifts[id], losses[id])
	}
	return err
}

// addPassedHolds notes each hold with a reason that a merge, or its undo, puts on another folder.
func (d *description) addPassedHolds() error {
	if !slices.ContainsFunc(d.effects, func(e *change.Effect) bool { return e.ForwardBefore != e.ForwardAfter }) {
		return nil
	}
	holds, err := d.set.Before.Tx.NotedHolds()
	if err != nil {
		return err
	}
	homeOf, err := d.set.After.Homes(lists.Map(holds, func(h store.Hold) string { return h.Folder }))
	if err != nil {
		return err
	}
	var notes []string
	for _, h := range holds {
		if home := homeOf(h.Folder); home != nil && home.ID != h.Home && h.Note != "" && d.set.After.Rights.Reads(home) {
			notes = append(notes, fmt.Sprintf("The hold of %s for %s passes to the folder %s.",
				fault.Quote(h.Holder), fault.Quote(h.Note), fault.Quote(home.Name)))
		}
	}
	slices.Sort(notes)
	d.list.Notes = lists.Distinct(append(d.list.Notes, notes...))
	return nil
}

func (d *description) addSources() error {
	sources, err := sourcesOf(d.set, d.effects)
	if err != nil {
		return err
	}
	for id, folders := range sources {
		for _, f := range folders {
			d.entries[id].Sources = append(d.entries[id].Sources, f.ID)
			if f != folder.Top {
				addLineage(d.list.Before, d.set.Before.Folder, f)
			}
		}
	}
	return nil
}

// addStoodFor notes the survivor from which each undone merge takes an id, and with it the files.
func (d *description) addStoodFor() error {
	forwarded := lists.Filter(d.effects, func(e *change.Effect) bool { return e.ForwardBefore != "" })
	ids, before := lists.Map(forwarded, change.EffectID), d.set.Before
	survivorOf, err := before.Survivors(ids)
	if err == nil {
		err = before.LoadAncestors(before.Folder, lists.Map(ids, survivorOf))
	}
	if err != nil {
		return err
	}
	for _, id := range ids {
		if survivor := survivorOf(id); survivor != nil {
			d.entries[id].StoodFor = survivor.ID
			addLineage(d.list.Before, before.Folder, survivor)
		}
	}
	return nil
}

// sourcesOf returns, for each effect that has any, the folders before the set whose readers could read the
// content that it takes over, with their ancestors loaded. A deleted source goes by the nearest folder above
// it. A folder that is merged away is no source here, since it has an effect of its own.
func sourcesOf(c *change.Checked, effects []*change.Effect) (map[string][]*folder.Folder, error) {
	var ids []string
	for _, e := range effects {
		ids = append(ids, e.Sources...)
	}
	nearest, err := c.Before.NearestLive(ids)
	if err != nil {
		return nil, err
	}
	sources := map[string][]*folder.Folder{}
	for _, e := range effects {
		for _, id := range lists.Distinct(e.Sources) {
			t := c.After.Tombstone(id)
			mergedAway := t != nil && t.MergedInto == e.ID && nearest(id).ID == id
			if e.After != nil && !mergedAway {
				sources[e.ID] = append(sources[e.ID], nearest(id))
			}
		}
	}
	return sources, c.Before.LoadAncestors(c.Before.Folder, lists.Map(ids, nearest))
}

// addMerges notes the content that each merge drops.
func (d *description) addMerges() {
	for _, e := range lists.Filter(d.effects, (*change.Effect).Merges) {
		lost := folder.Lost(e.Before, cmp.Or(d.set.After.Folder(e.ForwardAfter), folder.Empty))
		if folder.ContentFields(lost) != 0 {
			d.entries[e.ID].Dropped = lost
		}
	}
}

// moverOf returns the entry of the nearest moved folder at or above a place. Where there is none, it returns
// an entry that is in no list.
func (d *description) moverOf(a folder.Ancestry) *Entry {
	for ancestor := range a.Upward() {
		if entry := d.movers[ancestor.Node()]; entry != nil {
			return entry
		}
	}
	return &Entry{}
}

// addCarried counts, for each moved folder, the folders below it that have no effect of their own. Each counts
// for the nearest moved folder above it.
func (d *description) addCarried() error {
	var moved []*folder.Folder
	d.movers = map[folder.Node]*Entry{}
	for _, e := range lists.Filter(d.effects, (*change.Effect).Moves) {
		moved = append(moved, e.After)
		d.movers[e.After.Ancestry.Node()] = d.entries[e.ID]
	}
	parents, err := d.set.After.WithChildren(moved)
	if err != nil || parents == nil {
		return err
	}
	changed := map[folder.Node]bool{}
	for _, e := range d.set.Effects {
		if e.After != nil {
			changed[e.After.Ancestry.Node()] = true
		}
	}
	err = d.set.After.EachAncestryBelow(parents, func(a folder.Ancestry) {
		mover := d.moverOf(a)
		if !changed[a.Node()] {
			mover.Carried++
		}
		if mover.grantsAnything() && !a.Node().IsProvisional() {
			mover.Exposed = append(mover.Exposed, a.Node())
		}
	})
	for _, mover := range d.movers {
		slices.Sort(mover.Exposed)
	}
	return err
}

// addMergedIDs notes the ids that forward to what each effect deletes or exposes. Other systems authorise by id,
// so a merge into such a folder after the review would add to what the approval does.
func (d *description) addMergedIDs() error {
	entryOf := map[string]*Entry{}
	var moved []*folder.Folder
	for _, e := range d.effects {
		entry := d.entries[e.ID]
		switch exposes := entry.grantsAnything(); {
		case exposes && e.Moves():
			entryOf[e.ID] = entry
			moved = append(moved, e.After)
		case e.Removes() && (exposes || !e.Merges()):
			entryOf[e.ID] = entry
		}
	}
	parents, err := d.set.After.WithChildren(moved)
	if err == nil && parents != nil {
		err = d.set.After.EachBelow(parents, nil, func(f *folder.Folder) (keep bool) {
			if mover := d.moverOf(f.Ancestry); mover.grantsAnything() {
				entryOf[f.ID] = mover
			}
			return false
		})
	}
	if err != nil {
		return err
	}
	forwards, err := d.set.Before.ForwardingTo(slices.Collect(maps.Keys(entryOf)))
	for _, t := range forwards {
		entry := entryOf[t.MergedInto]
		entry.MergedIDs = append(entry.MergedIDs, t.ID)
		entryOf[t.ID] = entry
	}
	for _, entry := range d.entries {
		slices.Sort(entry.MergedIDs)
	}
	return err
}

func (d *description) addNames() error {
	twins, err := SameNamed(d.set)
	if err != nil {
		return err
	}
	for _, e := range twins {
		if entry := d.entries[e.ID]; entry != nil {
			entry.SameNamed = true
		}
	}
	d.list.Notes = AddNotes(d.list.Notes, d.set, twins)
	lookAlikes, err := lookAlikes(d.set.After, d.effects, d.isReview)
	for _, e := range d.effects {
		d.entries[e.ID].LooksLike = lookAlikes[e.ID]
	}
	return err
}
