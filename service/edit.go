package service

import (
	"cmp"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/store"
)

// An edit creates, changes or deletes one folder. Its after is a draft that apply completes.
type edit struct {
	effect
	// item is the place in the request's list that asked for it, or noItem.
	item        int
	placing     bool // its new key is being worked out
	hasAncestry bool
}

const noItem = -1

func newEdit(item int, before, after *store.Folder) *edit {
	return &edit{effect: effect{id: cmp.Or(before, after).ID, before: before, after: after}, item: item}
}

// draft returns a copy of a folder that may be modified.
func draft(f *store.Folder) *store.Folder { return new(*f) }

// A batch is edits that take effect at once, each to a different folder. Only the tree that they
// leave has to be sound, so their order does not matter.
type batch struct {
	tx     *store.Tx
	view   *view
	writer *writer
	edits  []*edit
	items  int
	byID   map[string]*edit
	moving map[store.Node]*edit
}

// apply authorises the edits, checks the rules of the tree, and writes. items is the length of the
// request's list.
func (w *writer) apply(edits []*edit, items int) error {
	b := &batch{tx: w.tx, view: w.view, writer: w, edits: edits, items: items, byID: make(map[string]*edit, len(edits)), moving: map[store.Node]*edit{}}
	for _, e := range edits {
		b.byID[e.id] = e
		if e.moved() {
			b.moving[e.before.Ancestry.Node()] = e
		}
	}
	var parents []string
	for _, e := range edits {
		if e.placed() && b.byID[e.after.Parent] == nil {
			parents = append(parents, e.after.Parent)
		}
	}
	if err := w.tx.Load(parents...); err != nil {
		return err
	}
	for _, phase := range []func() error{b.checkEach, b.checkDeletes, b.store, b.checkUniqueNames} {
		if err := phase(); err != nil {
			return err
		}
	}
	return b.refreshRights()
}

// placed reports whether the edit puts a folder under a parent that it did not have.
func (e *edit) placed() bool { return e.before == nil || e.moved() }

func (b *batch) withItemIndex(e *edit, err error) error { return inItem(e.item, b.items, err) }

func (b *batch) describe(e *edit) string {
	if e.before == nil {
		return "the new folder"
	}
	return b.view.rights.label(e.before)
}

// checkEach checks each edit by itself, and gives each draft its key.
func (b *batch) checkEach() error {
	for _, e := range b.edits {
		err := b.view.rights.mayChange(e.before, e.after)
		switch {
		case err != nil:
		case e.after != nil:
			err = checkContent(e.after)
		case b.view.caller.noDeletes:
			err = fault.Forbidden.Errorf("this way in does not allow deletes (--no-deletes)").
				WithRepair("move the folder aside instead, or ask the operator")
		}
		if err != nil {
			return b.withItemIndex(e, err)
		}
	}
	for _, e := range b.edits {
		if e.after == nil {
			continue
		}
		if err := b.setAncestry(e); err != nil {
			return err
		}
		if err := b.view.rights.mayPlace(e.before, e.after); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

// store writes the edits, and the new keys of all that moved folders carry along.
func (b *batch) store() error {
	moved := filtered(b.edits, (*edit).moved)
	children, err := b.tx.ChildCounts(mapped(moved, func(e *edit) string { return e.id }))
	if err != nil {
		return err
	}
	var moves []store.Move
	var movedDeeper []store.Ancestry
	for _, e := range filtered(moved, func(e *edit) bool { return children[e.id] > 0 }) {
		moves = append(moves, store.Move{From: e.before.Ancestry, To: e.after.Ancestry})
		if e.after.Ancestry.Depth() > e.before.Ancestry.Depth() {
			movedDeeper = append(movedDeeper, e.after.Ancestry)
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
	if movedDeeper == nil {
		return nil
	}
	key, err := b.tx.FirstDeeperThan(movedDeeper, maxDepth)
	if key == "" {
		return err
	}
	e := b.moving[key.Node()]
	return b.withItemIndex(e, tooDeep("a folder below "+b.describe(e)))
}

// put stamps and writes one edit. A folder's version grows once in a write, however many steps edit it.
func (w *writer) put(e *edit) {
	total := w.touched[e.id]
	if total == nil {
		total = &effect{id: e.id, before: e.before}
		w.touched[e.id], w.effects = total, append(w.effects, total)
	}
	total.after = e.after
	if f, was := e.after, total.before; f != nil {
		f.UpdatedAt, f.UpdatedBy = w.view.now.UnixMicro(), w.view.caller.GetUser()
		switch {
		case was != nil && !total.changed():
			f.Version, f.CreatedAt, f.CreatedBy, f.UpdatedAt, f.UpdatedBy = was.Version, was.CreatedAt, was.CreatedBy, was.UpdatedAt, was.UpdatedBy
		case was != nil:
			f.Version, f.CreatedAt, f.CreatedBy = was.Version+1, was.CreatedAt, was.CreatedBy
		case f.Version == 0:
			f.Version, f.CreatedAt, f.CreatedBy = 1, f.UpdatedAt, f.UpdatedBy
		case e.before == nil: // restored
			f.Version++
		}
	}
	w.tx.Put(e.before, e.after)
}

// refreshRights keeps rights true when folders that carry grants may have moved, gone or come back.
func (b *batch) refreshRights() (err error) {
	var anyone, own bool
	for _, e := range b.edits {
		restored := e.before == nil && e.after.Version > 1
		if restored || e.after == nil || e.moved() {
			anyone = true
			own = own || restored || b.view.rights.granted[e.before.Ancestry.Node()]|b.view.rights.beneath[e.before.Ancestry.Node()] != 0
		}
	}
	if anyone {
		b.tx.AccessChanged()
	}
	if !own {
		return nil
	}
	had := b.view.rights
	if b.view.rights, err = b.writer.service.rightsIn(b.tx, b.view.caller); err != nil {
		return err
	}
	// A grant on a restored folder was still dormant when the moves into it were checked.
	for _, e := range filtered(b.edits, (*edit).moved) {
		if err := had.mayNotGain(e.before, b.view.rights.actionsAt(e.after.Ancestry)); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}
