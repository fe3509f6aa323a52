package service

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// imageChunk is how many folders have their images read in one go.
const imageChunk = 2000

// A reversal is the edit that takes back what the selected changes did to one folder.
//
// It starts as an edit that changes nothing, and goes back through the folder's images, newest first.
// Each image is compared and restored only in the fields, and the metadata keys, that it set.
type reversal struct {
	edit
	obstacle *obstacle

	// oldest and newest are the revisions of the folder's first and last selected image.
	oldest, newest int64
	// existedBefore and existedAfter say whether the folder was there at either end of those images.
	existedBefore, existedAfter bool
	// origin is where the folder stood before the first selected image that moved, renamed or removed
	// it, and placedAt is that image's revision.
	origin   struct{ parent, name string }
	placedAt int64

	// removals are the images that removed the folder, among those passed over since the last selected
	// one, newest first. repeatedBy has the revisions of later removals that did no more than a selected one.
	removals   []store.Image
	repeatedBy []int64
}

func (r *reversal) active() bool { return r.obstacle == nil && r.changed() }

// leftOut reports whether there is such a reversal, and it is blocked.
func (r *reversal) leftOut() bool { return r != nil && r.obstacle != nil }

// block keeps the first obstacle that is found.
func (r *reversal) block(o *obstacle) {
	if r.obstacle == nil {
		r.obstacle = o
	}
}

// reverse works out the reversal of each of the folders.
func (u *undo) reverse(ids []string) error {
	ids = lists.Distinct(ids)
	u.byID = make(map[string]*reversal, len(ids))
	footprint := 0
	for ids := range slices.Chunk(ids, imageChunk) {
		reversals, err := u.startReversals(ids)
		if err != nil {
			return err
		}
		err = u.tx.EachImageOf(ids, u.since, u.tx.Revision, func(image store.Image) {
			if r := u.byID[image.Folder]; u.selected[image.Revision] {
				r.takeBack(image)
			} else if image.Before != nil && image.After == nil {
				r.removals = append(r.removals, image)
			}
		})
		if err != nil {
			return err
		}
		if err := u.checkRepeatedRemovals(reversals); err != nil {
			return err
		}
		for _, r := range reversals {
			if err := u.finishReversal(r); err != nil {
				return err
			}
			footprint += r.footprint()
		}
		if err := u.writer.checkChangeBytes(footprint); err != nil {
			return err
		}
		u.reversals = append(u.reversals, reversals...)
	}
	return nil
}

func (u *undo) startReversals(ids []string) ([]*reversal, error) {
	if err := u.tx.Load(ids...); err != nil {
		return nil, err
	}
	if err := u.tx.LoadTombstones(lists.Filter(ids, func(id string) bool { return u.tx.Folder(id) == nil })...); err != nil {
		return nil, err
	}
	return lists.Map(ids, func(id string) *reversal {
		now := u.tx.Folder(id)
		r := &reversal{edit: edit{effect: effect{id: id, before: now, after: now}, item: fault.NoItem}}
		if t := u.tx.Tombstone(id); t != nil {
			r.forwardBefore, r.forwardAfter = t.MergedInto, t.MergedInto
		}
		u.byID[id] = r
		return r
	}), nil
}

// takeBack applies the inverse of an image to the state that the reversal has reached.
func (r *reversal) takeBack(image store.Image) {
	before, after := image.Before, image.After
	switch {
	case after == nil && r.after != nil:
		r.block(existsAgain(r))
	case after != nil && r.after == nil:
		r.block(isGone(r))
	case after == nil:
		r.checkRemoval(image)
		r.after = before
	case before == nil:
		r.checkValues(image, r.after, after)
		r.after = nil
	default:
		r.checkValues(image, folder.ChangedValues(r.after, before, after), folder.ChangedValues(after, before, after))
		r.after = folder.Clone(r.after)
		folder.CopyChanged(r.after, before, before, after)
	}
	if r.newest == 0 {
		r.newest, r.existedAfter = image.Revision, after != nil
	}
	if before != nil && (after == nil || before.Parent != after.Parent || before.Name != after.Name) {
		r.origin.parent, r.origin.name, r.placedAt = before.Parent, before.Name, image.Revision
	}
	r.oldest, r.existedBefore, r.forwardAfter, r.removals = image.Revision, before != nil, image.BeforeForward, nil
}

// checkValues blocks the reversal unless the folder has the values that an image left.
func (r *reversal) checkValues(image store.Image, have, left *folder.Folder) {
	if changed := folder.Differences(have, left); changed != 0 {
		r.block(hasOtherValues(r, changed, image))
	}
}

// checkRemoval blocks the reversal of a delete or merge that is not the folder's last. Otherwise the
// folder would come back with stale content.
func (r *reversal) checkRemoval(image store.Image) {
	// Another folder may have had the id in between, and its content does not count.
	last := slices.IndexFunc(r.removals, func(later store.Image) bool {
		return image.Before != nil && later.Before.CreatedAt == image.Before.CreatedAt
	})
	switch {
	case r.forwardAfter != image.AfterForward:
		r.block(removedAgain(r))
	case r.removals == nil || image.Before == nil:
	case last >= 0 && folder.Differences(r.removals[last].Before, image.Before) != 0:
		r.block(removedAgain(r))
	default:
		r.repeatedBy = append(r.repeatedBy, r.removals[0].Revision)
	}
}

// checkRepeatedRemovals accepts a later removal only if it is an undo. That is how the same delete
// comes about again when changes are undone one by one, from newest to oldest.
func (u *undo) checkRepeatedRemovals(reversals []*reversal) error {
	isUndo := map[int64]bool{}
	for _, r := range reversals {
		for _, revision := range r.repeatedBy {
			if _, known := isUndo[revision]; !known {
				change, err := u.view.changeAt(revision)
				if err != nil {
					return err
				}
				isUndo[revision] = isUndoChange(change)
			}
			if !isUndo[revision] {
				r.block(removedAgain(r))
			}
		}
	}
	return nil
}

// finishReversal turns the state that a reversal has reached into a draft, and checks the rights that
// must come before any word of what is in the way.
func (u *undo) finishReversal(r *reversal) error {
	rights, now := u.view.rights, r.before
	r.removals, r.repeatedBy = nil, nil
	if now == nil && !r.existedBefore && !r.existedAfter {
		// The changes made it and removed it, so what happened to it in between does not matter.
		r.after, r.obstacle = nil, nil
	}
	if now != nil && r.after != nil {
		restored := r.after
		r.after = folder.Clone(now)
		folder.CopyFields(r.after, restored, folder.Differences(now, restored))
	}
	switch {
	case u.outside[r.id]:
		r.obstacle = outsideReview
		return nil
	case now == nil || r.obstacle == nil && !r.changed():
		return nil
	case rights.At(now.Ancestry) == 0 && u.partial:
		r.obstacle = outsideReview
		return nil
	case rights.At(now.Ancestry) == 0:
		return fault.Forbidden.Errorf("you no longer have access to the folder %s", r.id).WithRepair("ask an admin to undo the change")
	}
	if r.after != nil {
		if err := rights.MayUseFields(folder.Differences(now, r.after)); err != nil {
			return err
		}
		if folder.CheckMetadata(r.after.Metadata) != nil {
			r.block(tooManyKeys(r))
		}
	}
	if r.obstacle != nil && r.changed() && !u.partial {
		return rights.MayChange(now, r.after)
	}
	return nil
}
