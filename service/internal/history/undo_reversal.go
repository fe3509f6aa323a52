package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// imageChunk is how many folders have their images read in one go.
const imageChunk = 2000

// A reversal is what an undo knows of one folder's history, beside its effect.
type reversal struct {
	// oldest is the revision of the folder's first image to take back. It is 0 if all are undone already.
	oldest int64
	// passing says that the selected changes both made the folder and removed it.
	passing bool
	// placedAt is the revision of the first selected image that moved, renamed or removed the folder.
	placedAt int64
	// obstacle is the first violation that later work has brought about, if any.
	obstacle *change.Violation
	// unseen says that the effect would show the caller a past state that it may not see.
	unseen bool
}

// reverse replays the selected images of each of the folders, inverted and newest first.
func (u *undoer) reverse(ids []string) error {
	footprint := 0
	for chunk := range slices.Chunk(ids, imageChunk) {
		effects, err := u.rebaser.Start(chunk)
		if err != nil {
			return err
		}
		images := make(map[string][]store.Image, len(chunk))
		err = u.view.Tx.EachImageOf(chunk, u.since, u.view.Tx.Revision, func(image store.Image) {
			images[image.Folder] = append(images[image.Folder], image)
		})
		if err != nil {
			return err
		}
		for _, e := range effects {
			if err := u.reverseOne(e, images[e.ID]); err != nil {
				return err
			}
			footprint += e.Footprint()
		}
		if err := u.checkSight(effects, images); err != nil {
			return err
		}
		for _, e := range effects {
			if err := u.checkReach(e); err != nil {
				return err
			}
		}
		if !u.bounded {
			if err := change.CheckFootprint(footprint); err != nil {
				return err
			}
		}
	}
	return nil
}

func inverse(image store.Image) *change.Effect {
	return &change.Effect{
		ID:            image.Folder,
		Before:        image.After,
		After:         image.Before,
		ForwardBefore: image.AfterForward,
		ForwardAfter:  image.BeforeForward,
		Restores:      true,
	}
}

// alreadyUndone returns the revisions of those of a folder's images that need no replay. They are the ones
// that an undo has taken back, and that undo's own if it is selected too. The images come newest first.
func (u *undoer) alreadyUndone(images []store.Image) map[int64]bool {
	if !slices.ContainsFunc(images, func(image store.Image) bool { return !u.selected[image.Revision] }) {
		return nil // With no other work in between, a replay of all images leads back exactly.
	}
	undone := map[int64]bool{}
	// stays has the later images that are in force, and that this undo need not replay.
	stays := map[int64]bool{}
	for _, image := range images {
		revision := image.Revision
		if slices.ContainsFunc(u.log[revision], func(undo store.Undo) bool { return stays[undo.UndoneAt] }) {
			undone[revision] = true
		} else if !u.selected[revision] || u.needless[revision] {
			stays[revision] = true
			undone[revision] = u.selected[revision]
		}
	}
	return undone
}

// reverseOne replays one folder's images. Those that are not selected are later work, which stays.
func (u *undoer) reverseOne(e *change.Effect, images []store.Image) error {
	r := &reversal{}
	u.reversals[e.ID] = r
	undone := u.alreadyUndone(images)
	var origin *folder.Folder
	var later []store.Image // since the last replayed image, newest first
	var existedAfter bool
	for _, image := range images {
		if !u.selected[image.Revision] {
			later = append(later, image)
			continue
		}
		if undone[image.Revision] {
			continue
		}
		if r.oldest == 0 {
			existedAfter = image.After != nil
		}
		step := inverse(image)
		violation := u.rebaser.Replay(step)
		if violation == nil && image.After == nil {
			var err error
			if violation, err = u.checkRemoval(e, image, later); err != nil {
				return err
			}
		}
		r.obstacle = cmp.Or(r.obstacle, violation)
		if step.Creates() || step.Moves() || step.Renames() {
			origin, r.placedAt = image.Before, image.Revision
		}
		r.oldest = image.Revision
		r.passing = image.Before == nil && !existedAfter
		later = nil
		e.Undoes = append(e.Undoes, image.Revision)
		u.rebaser.Undone[image.Revision] = false
	}
	e.Restores = true
	e.Returns = e.After != nil && origin != nil && origin.Place() == e.After.Place()
	// A moment names no folder, and a change's id does not say how much its undo deletes.
	e.Implicit = e.Removes() || u.request.GetSince() != nil && e.After != nil
	if r.passing && e.Before == nil {
		// What happened to the folder in between does not matter.
		e.After = nil
		e.Undoes = nil
		r.obstacle = nil
	}
	return nil
}

// checkSight finds the effects that would bring back what the caller may not see, to where it may read. So an
// author who had no read, and has been given it since, cannot use an undo to look into the past.
func (u *undoer) checkSight(effects []*change.Effect, images map[string][]store.Image) error {
	v, s := u.view, u.sight
	if s.reviews(nil) {
		return nil
	}
	restoring := lists.Filter(effects, func(e *change.Effect) bool { return e.After != nil && e.Changes() })
	if err := u.past.load(v.Tx, lists.Map(restoring, change.EffectID)...); err != nil {
		return err
	}
	readable, err := v.ReadableIDs(lists.Map(restoring, func(e *change.Effect) string { return e.After.Parent }))
	if err != nil {
		return err
	}
	for _, e := range restoring {
		// A draft is read later, with the rights of that day.
		shown := u.request.GetDraft() != "" || v.Rights.Reads(e.Before) || readable(e.After.Parent)
		for _, image := range images[e.ID] {
			if image.Before == nil || !slices.Contains(e.Undoes, image.Revision) {
				continue
			}
			restored := folder.StoredFields
			if image.After != nil {
				restored = folder.Differences(image.Before, image.After)
			}
			lineage := u.past.lineage(image.Revision-1, e.ID)
			if (shown || v.Rights.ReadsAlong(lineage)) &&
				s.withholds(image.Before, restored, lineage, image.Revision-1) {
				u.reversals[e.ID].unseen = true
			}
		}
	}
	return nil
}

// checkRemoval blocks the reversal of a delete or merge that is not the folder's last, or else the folder
// would come back with stale content. It accepts a later removal of the same content by an undo, which is
// how a delete comes about again when changes are undone one by one, from newest to oldest.
func (u *undoer) checkRemoval(e *change.Effect, image store.Image, later []store.Image) (*change.Violation, error) {
	removals := lists.Filter(later, func(image store.Image) bool { return image.Before != nil && image.After == nil })
	if removals == nil || image.Before == nil {
		return nil, nil
	}
	// Another folder may have had the id in between, and its content does not count.
	last := slices.IndexFunc(removals, func(other store.Image) bool {
		return other.Before.CreatedAt == image.Before.CreatedAt
	})
	record, err := changeAt(u.view, removals[0].Revision)
	if err != nil {
		return nil, err
	}
	if isUndoChange(record) && (last < 0 || folder.Differences(removals[last].Before, image.Before) == 0) {
		return nil, nil
	}
	return &change.Violation{Effect: e, Rule: change.RemovedAgain, Others: []string{e.ID}}, nil
}

// checkReach blocks an effect for its obstacle, after it has checked the rights that must come before
// any word of what is in the way.
func (u *undoer) checkReach(e *change.Effect) error {
	r := u.reversals[e.ID]
	rights := u.view.Rights
	partial := u.request.GetPartial()
	if r.oldest == 0 {
		return nil
	}
	matters := e.Before != nil && (r.obstacle != nil || e.Changes())
	if matters && rights.At(e.Before.Ancestry) == 0 {
		if !partial {
			return fault.Forbidden.Errorf("you no longer have access to the folder %s", e.ID).
				WithRepair("ask an admin to undo the change")
		}
		u.outside[e.ID] = true
	}
	if r.unseen && !partial {
		return fault.Forbidden.Errorf("the undo would restore a state of the folder %s that you could not read", e.ID).
			WithRepair("ask an admin or a reviewer to undo the change, or set partial to undo the rest")
	}
	if u.outside[e.ID] || r.unseen {
		u.outside[e.ID] = true
		u.rebaser.Block(&change.Violation{Effect: e, Rule: change.Forbidden})
		return nil
	}
	if matters && e.After != nil {
		if err := rights.MayUseFields(folder.Differences(e.Before, e.After)); err != nil {
			return err
		}
	}
	if r.obstacle == nil {
		return nil
	}
	u.rebaser.Block(r.obstacle)
	if matters && e.Changes() && !partial {
		return rights.MayChange(e.Before, e.After)
	}
	return nil
}

// guardForwards blocks each effect that later merges are in the way of. That is the case if the folder was
// merged into one that has left the tree since, or if it would be deleted and has taken in another since.
func (u *undoer) guardForwards() error {
	v, effects := u.view, lists.Filter(u.rebaser.Effects, (*change.Effect).Changes)
	var guards []*change.Violation
	var deleted []string
	guard := func(e *change.Effect, rule change.Rule, other string) {
		if other != "" {
			guards = append(guards, &change.Violation{Effect: e, Rule: rule, Others: []string{other}})
		}
	}
	for _, e := range effects {
		guard(e, change.NoSurvivor, e.ForwardBefore)
		guard(e, change.NoSurvivor, e.ForwardAfter)
		if e.Removes() && !e.Merges() {
			deleted = append(deleted, e.ID)
		}
	}
	tombstones, err := v.MergedInto(deleted)
	if err != nil {
		return err
	}
	for _, t := range tombstones {
		guard(u.rebaser.Effect(t.MergedInto), change.TookIn, t.ID)
	}
	others := lists.Distinct(lists.Map(guards, func(g *change.Violation) string { return g.Others[0] }))
	if _, err := v.Survivors(others); err != nil {
		return err
	}
	lastChanged := map[string]int64{}
	replayed := func(id string) bool { return u.reversals[id] != nil && u.reversals[id].oldest != 0 }
	gone := lists.Filter(others, func(id string) bool { return v.Folder(id) == nil && !replayed(id) })
	err = v.Tx.EachImageOf(gone, u.since, v.Tx.Revision, func(image store.Image) {
		lastChanged[image.Folder] = max(lastChanged[image.Folder], image.Revision)
	})
	for _, g := range guards {
		other, t := g.Others[0], v.Tombstone(g.Others[0])
		// A folder can come back out of a survivor that was deleted, but not out of one that was merged on.
		harmless := other == g.Effect.ForwardBefore && (t == nil || t.MergedInto == "")
		switch {
		case v.Folder(other) != nil || harmless:
		case replayed(other):
			u.rebaser.BlockWith(other, g)
		case lastChanged[other] > u.reversals[g.Effect.ID].oldest:
			u.rebaser.Block(g)
		}
	}
	return err
}

// formerAncestors finds the deleted folders that come back below other ancestors than they had, because one of
// those has moved since. Who can see such a folder may differ from who could.
func (u *undoer) formerAncestors(c *change.Checked) (map[string][]string, error) {
	restored := lists.Filter(c.Effects, func(e *change.Effect) bool {
		if !e.Creates() || e.Unmerges() || e.After.Parent == folder.Top.ID {
			return false
		}
		// A parent that comes back from the same moment answers for its children.
		parent := u.reversals[e.After.Parent]
		return parent == nil || parent.placedAt != u.reversals[e.ID].placedAt || c.Before.Folder(e.After.Parent) != nil
	})
	sides := lists.Map(restored, func(e *change.Effect) *folder.Folder { return e.After })
	if err := u.past.load(u.view.Tx, lists.Map(sides, func(f *folder.Folder) string { return f.Parent })...); err != nil {
		return nil, err
	}
	if err := c.After.LoadAncestors(c.After.Folder, sides); err != nil {
		return nil, err
	}
	former := map[string][]string{}
	for _, f := range sides {
		then := u.past.lineage(u.reversals[f.ID].placedAt-1, f.Parent)
		now := lists.Map(tree.Lookup(c.After.Folder).Lineage(c.After.Folder(f.Parent)), folder.ID)
		if !slices.Equal(then, now) {
			former[f.ID] = then
		}
	}
	return former, nil
}

// findTwins lets the undo bring back siblings of one name that stood together before, even where names are
// kept unique. Only a sibling that came later is in its way.
func (u *undoer) findTwins() error {
	leftAt := map[folder.Place]map[int64]bool{}
	for _, e := range u.rebaser.Effects {
		if e.Returns && e.TakesPlace() {
			place := e.After.Place()
			if leftAt[place] == nil {
				leftAt[place] = map[int64]bool{}
			}
			leftAt[place][u.reversals[e.ID].placedAt] = true
		}
	}
	found, err := u.view.FoldersAt(slices.Collect(maps.Keys(leftAt)))
	if err != nil {
		return err
	}
	siblings := slices.Concat(slices.Collect(maps.Values(found))...)
	if err := u.past.load(u.view.Tx, lists.Map(siblings, folder.ID)...); err != nil {
		return err
	}
	u.rebaser.Twins = map[string]bool{}
	for _, f := range siblings {
		stoodThere := func(revision int64) bool {
			then := u.past.at(revision)(f.ID)
			return then != nil && then.Place() == f.Place()
		}
		always := true
		for revision := range leftAt[f.Place()] {
			always = always && stoodThere(revision-1)
		}
		u.rebaser.Twins[f.ID] = always || stoodThere(u.since)
	}
	return nil
}
