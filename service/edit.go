package service

import (
	"cmp"
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// An edit creates, changes, merges or deletes one folder. Its after is a draft that apply completes.
type edit struct {
	effect
	// item is the place in the request's list that asked for it, or noItem.
	item int
	// keepsName says that the name comes from a stored folder, so the rules for new names do not apply.
	keepsName bool

	placing     bool // its new ancestry is being worked out
	hasAncestry bool
}

func newEdit(item int, before, after *folder.Folder) *edit {
	return &edit{effect: effect{id: cmp.Or(before, after).ID, before: before, after: after}, item: item}
}

func editID(e *edit) string { return e.id }

// A batch is edits that take effect at once, each to a different folder. Only the tree that they
// leave has to be sound, so their order does not matter.
type batch struct {
	tx     *store.Tx
	view   *view
	writer *writer

	edits  []*edit
	items  int // the length of the request's list
	byID   map[string]*edit
	moving map[folder.Node]*edit
	// rehomed are the holds that count for another folder once the batch is stored.
	rehomed []store.Hold
}

// apply is the one way in which folders change. It authorises the edits, checks the rules of the
// tree, and writes. items is the length of the request's list.
func (w *writer) apply(edits []*edit, items int) error {
	if err := w.tx.Hold(len(edits) * editOverhead); err != nil {
		return err
	}
	b := &batch{tx: w.tx, view: w.view, writer: w, edits: edits, items: items}
	for _, phase := range []func() error{
		b.index,
		b.load,
		b.checkEach,
		b.checkPlaces,
		b.checkMerges,
		b.checkEmpty,
		b.checkHolds,
		b.store,
		// The last checks ask the tree that the edits leave. If one fails, the write is rolled back.
		b.checkDepthBelow,
		b.checkUniqueNames,
		b.refreshRights,
	} {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

// index checks what every later phase takes for granted. A failure here is a bug in the code that
// made the edits, and storing them could corrupt the tree.
func (b *batch) index() error {
	b.byID, b.moving = make(map[string]*edit, len(b.edits)), map[folder.Node]*edit{}
	for _, e := range b.edits {
		current := b.tx.Folder(e.id)
		switch {
		case b.byID[e.id] != nil:
			return fmt.Errorf("invariant: the folder %s has two edits in one batch", e.id)
		case current != nil && (e.before == nil || e.before.Ancestry != current.Ancestry || folder.Differences(e.before, current) != 0):
			return fmt.Errorf("invariant: the edit of %s does not start from the folder as it is", e.id)
		case e.after != nil && (e.after == e.before || e.after.ID != e.id || e.forwardAfter != ""):
			return fmt.Errorf("invariant: the edit of %s has no draft of its own", e.id)
		}
		b.byID[e.id] = e
		if e.moved() {
			b.moving[e.before.Ancestry.Node()] = e
		}
	}
	return nil
}

// load fetches the new parents and the survivors, and the tombstones of the ids that come back.
func (b *batch) load() error {
	var folders, returning []string
	for _, e := range b.edits {
		if e.placed() && b.byID[e.after.Parent] == nil {
			folders = append(folders, e.after.Parent)
		}
		if e.forwardAfter != "" {
			folders = append(folders, e.forwardAfter)
		}
		if e.before == nil && (e.after == nil || e.after.Version > 0) {
			returning = append(returning, e.id)
		}
	}
	if err := b.tx.Load(folders...); err != nil {
		return err
	}
	if err := b.tx.LoadTombstones(returning...); err != nil {
		return err
	}
	for _, id := range returning {
		if t := b.tx.Tombstone(id); t != nil {
			b.byID[id].forwardBefore = t.MergedInto
		}
	}
	return nil
}

func (b *batch) withItemIndex(e *edit, err error) error { return fault.InItem(e.item, b.items, err) }

func (b *batch) describe(e *edit) string {
	if e.before == nil {
		return "the new folder"
	}
	return b.view.rights.Label(e.before)
}

// store writes the edits, the new ancestries of all that moved folders carry along, and the holds.
func (b *batch) store() error {
	moved := lists.Filter(b.edits, (*edit).moved)
	children, err := b.tx.ChildCounts(lists.Map(moved, editID))
	if err != nil {
		return err
	}
	var moves []store.Move
	for _, e := range moved {
		if children[e.id] > 0 {
			moves = append(moves, store.Move{From: e.before.Ancestry, To: e.after.Ancestry})
		}
	}
	if moves != nil {
		if err := b.tx.MoveDescendants(moves); err != nil {
			return err
		}
	}
	for _, e := range b.edits {
		if e.changed() {
			b.writer.put(e)
		}
	}
	if b.rehomed == nil {
		return nil
	}
	return b.tx.SetHolds(b.rehomed)
}

// put writes one edit, and adds it to the folder's effect.
func (w *writer) put(e *edit) {
	total := w.touched[e.id]
	if total == nil {
		total = &effect{id: e.id, before: e.before, forwardBefore: e.forwardBefore, step: w.step}
		w.touched[e.id], w.effects = total, append(w.effects, total)
	}
	total.after, total.forwardAfter, total.implicit = e.after, e.forwardAfter, total.implicit || e.implicit
	w.stepCounts.add(&e.effect)

	if e.after != nil {
		w.stamp(e, total)
	}
	if e.before != nil || e.after != nil {
		w.tx.Put(e.before, e.after)
	}
	w.putTombstone(e, total)
}

// stamp sets a draft's version, and who changed it when. A version grows once in a write, however
// many steps edit the folder, and goes on from where it was if the id was ever deleted.
func (w *writer) stamp(e *edit, total *effect) {
	f, was := e.after, total.before
	f.UpdatedAt, f.UpdatedBy = w.view.now.UnixMicro(), w.view.caller.GetUser()
	switch {
	case was != nil && !total.changed():
		f.Version, f.CreatedAt, f.CreatedBy, f.UpdatedAt, f.UpdatedBy = was.Version, was.CreatedAt, was.CreatedBy, was.UpdatedAt, was.UpdatedBy
	case was != nil:
		f.Version, f.CreatedAt, f.CreatedBy = was.Version+1, was.CreatedAt, was.CreatedBy
	case e.before == nil:
		if f.Version == 0 { // It is new, as opposed to restored.
			f.CreatedAt, f.CreatedBy = f.UpdatedAt, f.UpdatedBy
		}
		if t := w.tx.Tombstone(e.id); t != nil {
			f.Version = max(f.Version, t.Version)
		}
		f.Version++
	}
}

// putTombstone gives a folder that leaves the tree its tombstone, and takes it from one that returns.
func (w *writer) putTombstone(e *edit, total *effect) {
	old := w.tx.Tombstone(e.id)
	switch {
	case e.after != nil:
		if old != nil {
			w.tx.PutTombstone(e.id, nil)
		}
	case e.before == nil: // Only its forward changes.
		t := *cmp.Or(old, &store.Tombstone{ID: e.id, Version: 1})
		t.MergedInto = e.forwardAfter
		w.tx.PutTombstone(e.id, &t)
	case total.before == nil && e.before.Version == 1 && e.forwardAfter == "":
		// This write made it, so no one else has seen its id.
	default:
		last := cmp.Or(total.before, e.before)
		w.tx.PutTombstone(e.id, &store.Tombstone{ID: e.id, Parent: last.Parent, Version: last.Version, MergedInto: e.forwardAfter})
	}
}
