package history

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// imageChunk is how many folders have their images read in one go.
const imageChunk = 2000

// A reversal is what an undo knows of one folder's history, beside its effect.
type reversal struct {
	// oldest is the revision of the folder's first selected image.
	oldest int64
	// passing says that the selected changes both made the folder and removed it.
	passing bool
	// placedAt is the revision of the first selected image that moved, renamed or removed the folder.
	placedAt int64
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
		// The undo of one change is never refused, since it needs no more than that change did.
		if u.request.GetChange() == "" {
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

// reverseOne replays one folder's images. Those that are not selected are later work, which stays.
func (u *undoer) reverseOne(e *change.Effect, images []store.Image) error {
	r := &reversal{}
	u.reversals[e.ID] = r
	var violations []*change.Violation
	var origin *folder.Folder
	var later []store.Image // since the last selected image, newest first
	var existedAfter, undone bool
	for _, image := range images {
		if !u.selected[image.Revision] {
			later = append(later, image)
			continue
		}
		if r.oldest == 0 {
			existedAfter = image.After != nil
		}
		step, reached := inverse(image), *e
		v := u.rebaser.Replay(step)
		if v == nil && image.After == nil {
			var err error
			if v, err = u.checkRemoval(e, image, later); err != nil {
				return err
			}
		}
		if v != nil && !undone && u.request.GetSince() != nil {
			var err error
			if undone, err = u.hasUndo(later); err != nil {
				return err
			}
		}
		if v != nil && undone {
			// An undo has taken this image back, alone or with some before it, if the folder is as one of those found it.
			*e = reached
		}
		if v != nil {
			violations = append(violations, v)
		}
		if undone && leaves(step, &reached) {
			violations = slices.DeleteFunc(violations, func(v *change.Violation) bool { return mends(step, v) })
		}
		if before := image.Before; before != nil && (step.Creates() || step.Moves() || step.Renames()) {
			origin, r.placedAt = before, image.Revision
		}
		r.oldest, r.passing, later = image.Revision, image.Before == nil && !existedAfter, nil
	}
	e.Restores = true
	e.Returns = e.After != nil && origin != nil && origin.Place() == e.After.Place()
	// A moment names no folder, and a change's id does not say how much its undo deletes.
	e.Implicit = e.Removes() || u.request.GetSince() != nil && e.After != nil
	if r.passing && e.Before == nil {
		e.After, violations = nil, nil // What happened to the folder in between does not matter.
	}
	return u.checkReach(e, violations)
}

// leaves reports whether a folder is already as a step would leave it.
func leaves(step, reached *change.Effect) bool {
	switch {
	case step.After == nil || reached.After == nil:
		return step.After == reached.After && step.ForwardAfter == reached.ForwardAfter
	case step.Before == nil:
		return folder.Differences(step.After, reached.After) == 0
	}
	wanted := folder.ChangedValues(step.After, step.Before, step.After)
	return folder.Differences(wanted, folder.ChangedValues(reached.After, step.Before, step.After)) == 0
}

// mends reports whether a step sets all that a violation is about.
func mends(step *change.Effect, v *change.Violation) bool {
	if step.Before == nil || step.After == nil {
		return true
	}
	return v.Rule == change.Changed && v.Fields&^folder.Differences(step.Before, step.After) == 0
}

// hasUndo reports whether one of the images belongs to an undo.
func (u *undoer) hasUndo(images []store.Image) (bool, error) {
	for _, image := range images {
		if _, known := u.isUndo[image.Revision]; !known {
			record, err := changeAt(u.view, image.Revision)
			if err != nil {
				return false, err
			}
			u.isUndo[image.Revision] = isUndoChange(record)
		}
		if u.isUndo[image.Revision] {
			return true, nil
		}
	}
	return false, nil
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
	last := slices.IndexFunc(removals, func(other store.Image) bool { return other.Before.CreatedAt == image.Before.CreatedAt })
	byUndo, err := u.hasUndo(removals[:1])
	if byUndo && (last < 0 || folder.Differences(removals[last].Before, image.Before) == 0) {
		return nil, nil
	}
	return &change.Violation{Effect: e, Rule: change.RemovedAgain, Others: []string{e.ID}}, err
}

// checkReach blocks an effect for its first violation, after it has checked the rights that must come before
// any word of what is in the way.
func (u *undoer) checkReach(e *change.Effect, violations []*change.Violation) error {
	rights, partial := u.view.Rights, u.request.GetPartial()
	matters := e.Before != nil && (len(violations) > 0 || e.Changes())
	if matters && rights.At(e.Before.Ancestry) == 0 {
		if !partial {
			return fault.Forbidden.Errorf("you no longer have access to the folder %s", e.ID).
				WithRepair("ask an admin to undo the change")
		}
		u.outside[e.ID] = true
	}
	if u.outside[e.ID] {
		u.rebaser.Block(&change.Violation{Effect: e, Rule: change.Forbidden})
		return nil
	}
	if matters && e.After != nil {
		if err := rights.MayUseFields(folder.Differences(e.Before, e.After)); err != nil {
			return err
		}
	}
	if len(violations) == 0 {
		return nil
	}
	u.rebaser.Block(violations[0])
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
	gone := lists.Filter(others, func(id string) bool { return v.Folder(id) == nil && u.rebaser.Effect(id) == nil })
	err = v.Tx.EachImageOf(gone, u.since, v.Tx.Revision, func(image store.Image) {
		lastChanged[image.Folder] = max(lastChanged[image.Folder], image.Revision)
	})
	for _, g := range guards {
		other, t := g.Others[0], v.Tombstone(g.Others[0])
		// A folder can come back out of a survivor that was deleted, but not out of one that was merged on.
		harmless := other == g.Effect.ForwardBefore && (t == nil || t.MergedInto == "")
		switch {
		case v.Folder(other) != nil || harmless:
		case u.rebaser.Effect(other) != nil:
			u.rebaser.BlockWith(other, g)
		case lastChanged[other] > u.reversals[g.Effect.ID].oldest:
			u.rebaser.Block(g)
		}
	}
	return err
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
