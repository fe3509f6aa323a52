package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// deleting is a DeleteRequest or a DeleteStep.
type deleting interface {
	GetIds() []string
	GetRecursive() bool
	GetVersions() map[string]int64
}

func (s folderService) Delete(ctx context.Context, request *folderv1.DeleteRequest) (*folderv1.DeleteResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_DELETE, request: request, refs: request.GetIds(), slow: s.recursive(request)}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.DeleteResponse, error) {
		ids, err := w.delete(request)
		return &folderv1.DeleteResponse{Ids: ids}, err
	})
}

func (s *Service) recursive(d deleting) bool {
	return s.config.Cascade == cascadeAlways || s.config.Cascade == cascadeRequest && d.GetRecursive()
}

// delete deletes folders, and returns the ids of those that were named.
func (w *writer) delete(d deleting) ([]string, error) {
	if err := w.checkVersions(d.GetVersions()); err != nil {
		return nil, err
	}
	folders, err := w.view.resolve(d.GetIds(), false)
	if err != nil {
		return nil, err
	}
	var edits []*edit
	named := make(map[store.Ancestry]*edit, len(folders))
	for i, f := range folders {
		if named[f.Ancestry] == nil {
			named[f.Ancestry] = newEdit(i, f, nil)
			edits = append(edits, named[f.Ancestry])
		}
	}
	ids := mapped(edits, func(e *edit) string { return e.id })
	if w.service.recursive(d) {
		below, err := w.descendants(d, edits, named)
		if err != nil {
			return nil, err
		}
		edits = append(edits, below...)
	}
	err = w.apply(edits, len(folders))
	if d.GetRecursive() && w.service.config.Cascade == cascadeNever && fault.NotEmpty.Is(err) {
		fault.From(err).Repair += " (this server ignores recursive: --cascade never)"
	}
	return ids, err
}

// descendants returns the deletes of all that is below the named folders and not named itself.
func (w *writer) descendants(d deleting, edits []*edit, named map[store.Ancestry]*edit) ([]*edit, error) {
	// Even --cascade always takes along only what the caller can read.
	rootOf := func(key store.Ancestry) (highest *edit) {
		for ancestor := range key.Upward() {
			if e := named[ancestor]; e != nil && w.view.rights.reads(e.before) {
				highest = e
			}
		}
		return highest
	}
	var roots []store.Ancestry
	for _, e := range edits {
		err := w.view.rights.mayChange(e.before, nil) // before a whole subtree is loaded for nothing
		if err == nil && d.GetRecursive() {
			err = w.view.rights.need(read, e.before.Ancestry, "deleting %s recursively needs read on it", e.before)
		}
		if err != nil {
			return nil, inItem(e.item, len(d.GetIds()), err)
		}
		if rootOf(e.before.Ancestry) == e {
			roots = append(roots, e.before.Ancestry)
		}
	}
	folders, err := w.tx.Descendants(roots)
	var below []*edit
	reached := map[*edit]bool{}
	for _, f := range folders {
		if named[f.Ancestry] == nil {
			root := rootOf(f.Ancestry)
			below, reached[root] = append(below, newEdit(root.item, f, nil)), true
		}
	}
	w.implicitCount += int64(len(below) + len(reached))
	return below, err
}

// checkDeletes refuses to delete a folder that keeps a child or is held.
func (b *batch) checkDeletes() error {
	deletes := filtered(b.edits, func(e *edit) bool { return e.after == nil })
	if deletes == nil {
		return nil
	}
	ids := mapped(deletes, func(e *edit) string { return e.id })
	left, err := b.tx.ChildCounts(ids)
	if err != nil {
		return err
	}
	for _, e := range b.edits {
		if e.after == nil || e.moved() {
			left[e.before.Parent]--
		}
	}
	holds, err := b.tx.Holds(ids)
	if err != nil {
		return err
	}
	for _, e := range deletes {
		if left[e.id] > 0 {
			return b.withItemIndex(e, b.notEmpty(e.before, left[e.id]))
		}
		if holds[e.id] != nil {
			return b.withItemIndex(e, b.inUse(e.before, holds[e.id]))
		}
	}
	return nil
}

func (b *batch) notEmpty(f *store.Folder, children int64) error {
	repair := "move or delete them first"
	if b.writer.service.config.Cascade != cascadeNever {
		repair += ", or set recursive to delete them too"
	}
	if !b.view.rights.reads(f) {
		return fault.NotEmpty.Errorf("%s has children", b.view.rights.label(f)).WithRepair("%s", repair)
	}
	return fault.NotEmpty.Errorf("%s has %d %s that this call does not delete", b.view.rights.label(f), children, plural(children, "child", "children")).
		WithRepair("%s", repair)
}

func (b *batch) inUse(f *store.Folder, holds []store.Hold) error {
	holders := "another system"
	if b.view.rights.reads(f) {
		holders = strings.Join(mapped(holds[:min(len(holds), 10)], func(h store.Hold) string { return fmt.Sprintf("%s (%d)", fault.Quote(h.Holder), h.Count) }), ", ")
	}
	return fault.InUse.Errorf("%s is held by %s", b.view.rights.label(f), holders).
		WithRepair("have the holder move its things elsewhere and release the folder, or keep it")
}
