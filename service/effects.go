package service

import (
	"fmt"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// An effect is a folder before and after a whole write. Either is nil where it does not exist.
type effect struct {
	id            string
	before, after *folder.Folder
	// On a side where the folder does not exist, its id may forward to the folder it was merged into.
	forwardBefore, forwardAfter string
	// step is the first step of a plan that changed it.
	step int32
	// implicit says that a query, a pattern or recursion found it, and the request does not name it.
	implicit bool
}

func (e *effect) moved() bool {
	return e.before != nil && e.after != nil && e.before.Parent != e.after.Parent
}

// placed reports whether the folder ends up under a parent that it did not have.
func (e *effect) placed() bool { return e.before == nil && e.after != nil || e.moved() }

// leaves reports whether the folder leaves the tree, by a delete or a merge.
func (e *effect) leaves() bool { return e.before != nil && e.after == nil }

func (e *effect) merged() bool { return e.leaves() && e.forwardAfter != "" }

func (e *effect) changed() bool {
	if e.before == nil || e.after == nil {
		return e.before != e.after || e.forwardBefore != e.forwardAfter
	}
	return folder.Differences(e.before, e.after) != 0
}

// kind is unspecified for an effect that changes only a forward, as when a plan makes a folder and
// then merges it away.
func (e *effect) kind() folderv1.EffectKind {
	switch {
	case e.merged():
		return folderv1.EffectKind_EFFECT_KIND_MERGED
	case e.leaves():
		return folderv1.EffectKind_EFFECT_KIND_DELETED
	case e.after == nil:
		return folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED
	case e.before == nil:
		return folderv1.EffectKind_EFFECT_KIND_CREATED
	case e.moved():
		return folderv1.EffectKind_EFFECT_KIND_MOVED
	case e.before.Name != e.after.Name:
		return folderv1.EffectKind_EFFECT_KIND_RENAMED
	}
	return folderv1.EffectKind_EFFECT_KIND_EDITED
}

// A tally counts effects by their kind.
type tally [folderv1.EffectKind_EFFECT_KIND_CREATED + 1]int64

func (t *tally) add(e *effect) { t[e.kind()]++ }

// folders is the number of folders that change.
func (t *tally) folders() (sum int64) {
	for _, count := range t[1:] {
		sum += count
	}
	return sum
}

func (t *tally) toProto() *folderv1.Counts {
	return &folderv1.Counts{
		Created: t[folderv1.EffectKind_EFFECT_KIND_CREATED],
		Updated: t[folderv1.EffectKind_EFFECT_KIND_RENAMED] + t[folderv1.EffectKind_EFFECT_KIND_EDITED],
		Moved:   t[folderv1.EffectKind_EFFECT_KIND_MOVED],
		Deleted: t[folderv1.EffectKind_EFFECT_KIND_DELETED] + t[folderv1.EffectKind_EFFECT_KIND_MERGED],
		Merged:  t[folderv1.EffectKind_EFFECT_KIND_MERGED],
	}
}

func (t *tally) storeIn(d *store.ChangeDetail) {
	c := t.toProto()
	d.Created, d.Updated, d.Moved, d.Deleted, d.Merged = c.GetCreated(), c.GetUpdated(), c.GetMoved(), c.GetDeleted(), c.GetMerged()
	d.Forwards = t[folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED]
}

func countsOf(change *store.Change) *folderv1.Counts {
	d := change.Detail
	return &folderv1.Counts{Created: d.Created, Updated: d.Updated, Moved: d.Moved, Deleted: d.Deleted, Merged: d.Merged}
}

// flushEffects turns the net effects so far into counts, notes, the digest, and a preview or history,
// and then forgets them. Those folders must not be edited again.
func (w *writer) flushEffects() error {
	effects := lists.Filter(w.effects, (*effect).changed)
	position := w.change.Size()
	for _, e := range effects {
		w.counts.add(e)
		w.footprint += e.footprint()
		if e.implicit {
			w.implicitCount++
		}
		w.cannotUndo = w.cannotUndo || !w.mayReverse(e)
	}
	w.counts.storeIn(&w.change.Detail)

	if err := w.checkChangeBytes(w.footprint); err != nil {
		return err
	}
	if err := w.weigh(effects); err != nil {
		return err
	}
	reviewed := w.needsApproval() || w.view.caller.approval != nil
	listing := w.onlyPreviews() || reviewed
	sameNamed, err := w.noteNames(effects, listing)
	if err != nil {
		return err
	}
	if listing || w.job.request.GetConfirm() != "" {
		for _, e := range effects {
			w.addToDigest(e)
		}
	}
	if listing {
		if err := w.listEffects(effects, sameNamed, reviewed || w.view.caller.GetAdmin()); err != nil {
			return err
		}
	}
	if !w.onlyPreviews() {
		for i, e := range effects {
			w.tx.AddImage(store.Image{
				Position: position + int64(i), Folder: e.id,
				Before: e.before, After: e.after, BeforeForward: e.forwardBefore, AfterForward: e.forwardAfter,
			})
		}
	}
	w.effects = nil
	clear(w.touched)
	return nil
}

// mayReverse reports whether the caller would be allowed to undo an effect.
func (w *writer) mayReverse(e *effect) bool {
	r := w.view.rights
	switch {
	case e.before == nil && e.after != nil && w.view.caller.noDeletes:
		return false
	case r == access.Admin:
		return true
	case e.before != nil && e.after != nil && folder.Differences(e.before, e.after).Intersects(r.Hidden):
		return false
	case e.moved() && r.MayNotGain(e.after, w.rightsBefore.At(e.before.Ancestry)) != nil:
		return false
	}
	return r.MayChange(e.after, e.before) == nil && r.MayPlace(e.after, e.before) == nil
}

// addToDigest adds an effect to the hash that confirm stands for.
func (w *writer) addToDigest(e *effect) {
	// The ids that the server chooses differ from run to run, but their order does not.
	stable := func(id string) string {
		if n := w.generated[id]; n > 0 {
			return strconv.Itoa(n)
		}
		return id
	}
	for _, f := range []*folder.Folder{e.before, e.after} {
		if f != nil {
			fmt.Fprintf(w.digest, "%s %s %q", stable(f.ID), stable(f.Parent), f.Name)
			w.addContentToDigest(e, f)
			// A parent that has moved is another place, with other grants.
			for ancestor := range f.Ancestry.Upward() {
				if ancestor.Node() <= w.lastNode {
					fmt.Fprint(w.digest, ancestor.Node())
				}
			}
		}
		fmt.Fprintln(w.digest)
	}
	fmt.Fprintln(w.digest, stable(e.forwardBefore), stable(e.forwardAfter))
}

// addContentToDigest adds only the content that the effect sets. The rest may change without making
// confirm stale.
func (w *writer) addContentToDigest(e *effect, side *folder.Folder) {
	if e.after == nil {
		return
	}
	if e.before != nil {
		side = folder.ChangedValues(side, e.before, e.after)
	}
	fmt.Fprintf(w.digest, " %q %q %q", side.Description, side.Tags, side.Metadata)
}
