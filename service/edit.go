package service

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/store"
)

// An edit creates, changes or deletes one folder. Its after is a draft that apply completes.
type edit struct {
	effect
	// item is the place in the request's list that asked for it, or noItem.
	item   int
	keying bool // its new key is being worked out
	keyed  bool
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
	*writer
	edits  []*edit
	items  int
	byID   map[string]*edit
	moving map[store.Node]*edit
}

// apply authorises the edits, checks the rules of the tree, and writes. items is the length of the
// request's list.
func (w *writer) apply(edits []*edit, items int) error {
	b := &batch{writer: w, edits: edits, items: items, byID: make(map[string]*edit, len(edits)), moving: map[store.Node]*edit{}}
	for _, e := range edits {
		b.byID[e.id] = e
		if e.moved() {
			b.moving[e.before.Key.Node()] = e
		}
	}
	var parents []string
	for _, e := range edits {
		if e.placed() && b.byID[e.after.Parent] == nil {
			parents = append(parents, e.after.Parent)
		}
	}
	if err := w.Load(parents...); err != nil {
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

func (b *batch) blame(e *edit, err error) error { return inItem(e.item, b.items, err) }

// checkEach checks each edit by itself, and gives each draft its key.
func (b *batch) checkEach() error {
	for _, e := range b.edits {
		err := b.mayChange(e.before, e.after)
		switch {
		case err != nil:
		case e.after != nil:
			err = checkContent(e.after)
		case b.caller.noDeletes:
			err = fault.Forbidden.Errorf("this way in does not allow deletes (--no-deletes); move the folder aside instead, or ask the operator")
		}
		if err != nil {
			return b.blame(e, err)
		}
	}
	for _, e := range b.edits {
		if e.after == nil {
			continue
		}
		if err := b.setKey(e); err != nil {
			return err
		}
		if err := b.mayPlace(e.before, e.after); err != nil {
			return b.blame(e, err)
		}
	}
	return nil
}

// setKey works out where the edit's folder ends up, which is what finds cycles.
func (b *batch) setKey(e *edit) (err error) {
	switch {
	case e.keyed:
		return nil
	case !e.placed():
		e.after.Key, err = b.carried(e.before.Key)
		e.keyed = true
		return err
	case e.keying:
		return b.blame(e, fault.Cycle.Errorf("%s would be inside itself; choose a parent that is not the folder or below it", b.describe(e)))
	}
	e.keying = true
	parent, err := b.parentKey(e)
	if err != nil {
		return err
	}
	if parent.Depth() >= maxDepth {
		return b.blame(e, tooDeep(b.describe(e)))
	}
	if e.before == nil {
		e.after.Key = parent.Child(b.NewNode())
	} else {
		e.after.Key = parent.Child(e.before.Key.Node())
	}
	e.keyed = true
	return nil
}

func (b *batch) describe(e *edit) string {
	if e.before == nil {
		return "the new folder"
	}
	return b.label(e.before)
}

func tooDeep(what string) error {
	return fault.TooDeep.Errorf("%s would be more than %d levels deep; choose a parent nearer the top", what, maxDepth)
}

func (b *batch) parentKey(e *edit) (store.Key, error) {
	id := e.after.Parent
	if id == top.ID {
		return top.Key, nil
	}
	if parent := b.byID[id]; parent != nil && parent.after != nil {
		err := b.setKey(parent)
		return parent.after.Key, err
	} else if f := b.Folder(id); parent == nil && f != nil && b.at(f.Key) != 0 {
		return b.carried(f.Key)
	}
	return "", b.blame(e, noParent(id))
}

func noParent(id string) error {
	return fault.InvalidForeignKey.Errorf("the parent %s does not exist, or you have no access to it; create it first, or name another", id)
}

// carried returns the key of a folder that is not moved itself, once its ancestors are.
func (b *batch) carried(key store.Key) (store.Key, error) {
	for ancestor := range key.Parent().Upward() {
		if mover := b.moving[ancestor.Node()]; mover != nil {
			err := b.setKey(mover)
			return mover.after.Key + key[len(ancestor):], err
		}
	}
	return key, nil
}

// checkDeletes refuses to delete a folder that keeps a child or is held.
func (b *batch) checkDeletes() error {
	deletes := filtered(b.edits, func(e *edit) bool { return e.after == nil })
	if deletes == nil {
		return nil
	}
	ids := mapped(deletes, func(e *edit) string { return e.id })
	left, err := b.ChildCounts(ids)
	if err != nil {
		return err
	}
	for _, e := range b.edits {
		if e.after == nil || e.moved() {
			left[e.before.Parent]--
		}
	}
	holds, err := b.Holds(ids)
	if err != nil {
		return err
	}
	for _, e := range deletes {
		if left[e.id] > 0 {
			return b.blame(e, b.notEmpty(e.before, left[e.id]))
		}
		if holds[e.id] != nil {
			return b.blame(e, b.inUse(e.before, holds[e.id]))
		}
	}
	return nil
}

func (b *batch) notEmpty(f *store.Folder, children int64) error {
	repair := "move or delete them first"
	if b.service.config.Cascade != cascadeNever {
		repair += ", or set recursive to delete them too"
	}
	if !b.reads(f) {
		return fault.NotEmpty.Errorf("%s has children; %s", b.label(f), repair)
	}
	return fault.NotEmpty.Errorf("%s has %d %s that this call does not delete; %s", b.label(f), children, plural(children, "child", "children"), repair)
}

func plural(n int64, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func (b *batch) inUse(f *store.Folder, holds []store.Hold) error {
	holders := "another system"
	if b.reads(f) {
		holders = strings.Join(mapped(holds[:min(len(holds), 10)], func(h store.Hold) string { return fmt.Sprintf("%s (%d)", fault.Quote(h.Holder), h.Count) }), ", ")
	}
	return fault.InUse.Errorf("%s is held by %s; have the holder move its things elsewhere and release the folder, or keep it", b.label(f), holders)
}

// store writes the edits, and the new keys of all that moved folders carry along.
func (b *batch) store() error {
	moved := filtered(b.edits, (*edit).moved)
	children, err := b.ChildCounts(mapped(moved, func(e *edit) string { return e.id }))
	if err != nil {
		return err
	}
	var moves []store.Move
	var sinking []store.Key
	for _, e := range filtered(moved, func(e *edit) bool { return children[e.id] > 0 }) {
		moves = append(moves, store.Move{From: e.before.Key, To: e.after.Key})
		if e.after.Key.Depth() > e.before.Key.Depth() {
			sinking = append(sinking, e.after.Key)
		}
	}
	if moves != nil {
		if err := b.MoveDescendants(moves); err != nil {
			return err
		}
	}
	for _, e := range b.edits {
		if e.changed() {
			b.put(e)
		}
	}
	if sinking == nil {
		return nil
	}
	key, err := b.FirstDeeperThan(sinking, maxDepth)
	if key == "" {
		return err
	}
	e := b.moving[key.Node()]
	return b.blame(e, tooDeep("a folder below "+b.describe(e)))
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
		f.UpdatedAt, f.UpdatedBy = w.now.UnixMicro(), w.caller.GetUser()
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
	w.Put(e.before, e.after)
}

// checkUniqueNames refuses, under --unique-names, a name that an edit has brought beside its like.
func (b *batch) checkUniqueNames() error {
	if !b.service.config.UniqueNames {
		return nil
	}
	named := filtered(b.edits, func(e *edit) bool {
		return e.after != nil && (e.placed() || store.Fold(e.before.Name) != store.Fold(e.after.Name))
	})
	siblings, err := b.At(mapped(named, func(e *edit) store.Place { return e.after.Place() }))
	if err != nil {
		return err
	}
	for i := len(named) - 1; i >= 0; i-- { // of two new ones, the later is the duplicate
		e := named[i]
		for _, other := range siblings[e.after.Place()] {
			if other.ID != e.id && store.Fold(other.Name) == store.Fold(e.after.Name) {
				return b.blame(e, fault.RecordNotUnique.Errorf("%s would have the name of its sibling, %s, and this server keeps names unique whatever their case; use that folder, or another name",
					b.describe(e), b.sibling(other)))
			}
		}
	}
	return nil
}

func (b *batch) sibling(f *store.Folder) string {
	if b.reads(f) {
		return b.label(f)
	}
	return "a folder that you may not read"
}

// refreshRights keeps rights true when folders that carry grants may have moved, gone or come back.
func (b *batch) refreshRights() (err error) {
	var anyone, own bool
	for _, e := range b.edits {
		restored := e.before == nil && e.after.Version > 1
		if restored || e.after == nil || e.moved() {
			anyone = true
			own = own || restored || b.granted[e.before.Key.Node()]|b.beneath[e.before.Key.Node()] != 0
		}
	}
	if anyone {
		b.AccessChanged()
	}
	if own {
		b.rights, err = b.service.rightsIn(b.Tx, b.caller)
	}
	return err
}
