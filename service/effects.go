package service

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const (
	maxPreviewed = 20
	maxShifts    = 100
)

func (e *effect) moved() bool {
	return e.before != nil && e.after != nil && e.before.Parent != e.after.Parent
}

func (e *effect) changed() bool {
	if e.before == nil || e.after == nil {
		return e.before != e.after
	}
	return differences(e.before, e.after) != 0
}

// flushEffects turns the effects so far into counts, digest, and preview or history, and forgets them. Those
// folders must not be edited again.
func (w *writer) flushEffects() error {
	effects := filtered(w.effects, (*effect).changed)
	previewing := w.job.request.GetDryRun() || w.needsConfirmation()
	if previewing {
		if err := w.previewEffects(effects); err != nil {
			return err
		}
		if err := w.previewAccess(filtered(effects, (*effect).moved)); err != nil {
			return err
		}
	}
	for _, e := range effects {
		if !previewing {
			w.tx.AddImage(store.Image{Position: w.change.Size(), Folder: e.id, Before: e.before, After: e.after})
		}
		switch counts := &w.change.Detail; {
		case e.before == nil:
			counts.Created++
		case e.after == nil:
			counts.Deleted++
			if !previewing {
				w.tx.AddTombstone(e.before)
			}
		case e.moved():
			counts.Moved++
		default:
			counts.Updated++
		}
		if previewing || w.job.request.GetConfirm() != "" {
			w.addToDigest(e)
		}
		if w.view.rights != adminRights && !w.cannotUndo {
			w.cannotUndo = w.view.rights.mayChange(e.after, e.before) != nil || w.view.rights.mayPlace(e.after, e.before) != nil ||
				e.moved() && w.view.rights.mayNotGain(e.after, w.rightsBefore.actionsAt(e.before.Ancestry)) != nil
		}
	}
	w.effects = nil
	clear(w.touched)
	return nil
}

func (w *writer) addToDigest(e *effect) {
	stable := func(id string) string {
		if n := w.generated[id]; n > 0 {
			return strconv.Itoa(n)
		}
		return id
	}
	// A field that the write leaves alone may change without making confirm stale.
	shown := fieldDescription | fieldTags
	if e.after == nil {
		shown = 0
	} else if e.before != nil {
		shown &= differences(e.before, e.after)
	}
	for _, f := range []*store.Folder{e.before, e.after} {
		if f != nil {
			m := toProto(f, shown)
			fmt.Fprintf(w.digest, "%s %s %q %q %q", stable(f.ID), stable(f.Parent), f.Name, m.GetDescription(), m.GetTags())
			for ancestor := range f.Ancestry.Upward() { // a parent that has moved is another place, with other grants
				if ancestor.Node() <= w.lastNode {
					fmt.Fprint(w.digest, ancestor.Node())
				}
			}
		}
		fmt.Fprintln(w.digest)
	}
}

// loadBothTrees loads the ancestors that the effects' folders had, and those that they have.
func (w *writer) loadBothTrees(effects []*effect) error {
	if err := w.view.loadAncestors(w.original, mapped(effects, func(e *effect) *store.Folder { return e.before })); err != nil {
		return err
	}
	return w.view.loadAncestors(w.tx.Folder, mapped(effects, func(e *effect) *store.Folder { return e.after }))
}

func (w *writer) previewEffects(effects []*effect) error {
	effects = filtered(effects, func(e *effect) bool {
		return (e.before == nil || w.rightsBefore.reads(e.before)) && (e.after == nil || w.view.rights.reads(e.after))
	})
	effects = effects[:min(len(effects), maxPreviewed-len(w.preview.GetEffects()))]
	if err := w.tx.Load(mapped(effects, func(e *effect) string { return e.id })...); err != nil {
		return err
	}
	// A later step may have carried a folder out of the caller's sight.
	effects = filtered(effects, func(e *effect) bool { return e.after == nil || w.view.rights.reads(w.tx.Folder(e.id)) })
	if err := w.loadBothTrees(effects); err != nil {
		return err
	}
	for _, e := range effects {
		shown := &folderv1.Effect{}
		if w.generated[e.id] == 0 {
			shown.Id = e.id
		}
		if e.before != nil {
			shown.Before = tree(w.original).path(e.before)
		}
		if e.after != nil {
			shown.After = tree(w.tx.Folder).path(e.after)
		}
		if e.before != nil && e.after != nil {
			shown.Fields = differences(e.before, e.after).list()
		}
		w.preview.Effects = append(w.preview.Effects, shown)
	}
	return nil
}

// previewAccess tells an admin whose access the moves would change.
func (w *writer) previewAccess(moves []*effect) error {
	if !w.view.caller.GetAdmin() || moves == nil {
		return nil
	}
	if err := w.loadBothTrees(moves); err != nil {
		return err
	}
	lineage := func(t tree, f *store.Folder) []string { return append(mapped(t.lineage(f), idOf), top.ID) }
	var ids []string
	for _, e := range moves {
		ids = append(append(ids, lineage(w.original, e.before)...), lineage(w.tx.Folder, e.after)...)
	}
	grants, err := w.tx.GrantsOn(distinct(ids))
	if err != nil {
		return err
	}
	byFolder := map[string][]*store.Grant{}
	for _, grant := range grants {
		byFolder[grant.Folder] = append(byFolder[grant.Folder], grant)
	}
	for _, e := range moves {
		held := map[string][2]actions{} // before and after, by subject
		for side, ids := range [][]string{lineage(w.original, e.before), lineage(w.tx.Folder, e.after)} {
			for _, id := range ids {
				for _, grant := range byFolder[id] {
					sides := held[grant.Subject]
					sides[side] |= actions(grant.Actions)
					held[grant.Subject] = sides
				}
			}
		}
		for _, subject := range slices.Sorted(maps.Keys(held)) {
			if before, after := held[subject][0], held[subject][1]; before != after && len(w.preview.GetAccess()) < maxShifts {
				w.preview.Access = append(w.preview.Access, &folderv1.AccessShift{
					Folder: e.id, Subject: subjectMessage(subject), Gained: (after &^ before).list(), Lost: (before &^ after).list(),
				})
			}
		}
	}
	return nil
}
