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
	folders, err := w.resolve(d.GetIds(), false)
	if err != nil {
		return nil, err
	}
	var edits []*edit
	named := make(map[store.Key]*edit, len(folders))
	for i, f := range folders {
		if named[f.Key] == nil {
			named[f.Key] = newEdit(i, f, nil)
			edits = append(edits, named[f.Key])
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
		fault.From(err).Message += " (this server ignores recursive: --cascade never)"
	}
	return ids, err
}

// descendants returns the deletes of all that is below the named folders and not named itself.
func (w *writer) descendants(d deleting, edits []*edit, named map[store.Key]*edit) ([]*edit, error) {
	// Even --cascade always takes along only what the caller can read.
	rootOf := func(key store.Key) (highest *edit) {
		for ancestor := range key.Upward() {
			if e := named[ancestor]; e != nil && w.reads(e.before) {
				highest = e
			}
		}
		return highest
	}
	var roots []store.Key
	for _, e := range edits {
		err := w.mayChange(e.before, nil) // before a whole subtree is loaded for nothing
		if err == nil && d.GetRecursive() {
			err = w.need(read, e.before.Key, "deleting %s recursively needs read on it", e.before)
		}
		if err != nil {
			return nil, inItem(e.item, len(d.GetIds()), err)
		}
		if rootOf(e.before.Key) == e {
			roots = append(roots, e.before.Key)
		}
	}
	folders, err := w.Descendants(roots)
	var below []*edit
	reached := map[*edit]bool{}
	for _, f := range folders {
		if named[f.Key] == nil {
			root := rootOf(f.Key)
			below, reached[root] = append(below, newEdit(root.item, f, nil)), true
		}
	}
	w.reach += int64(len(below) + len(reached))
	return below, err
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

func (b *batch) inUse(f *store.Folder, holds []store.Hold) error {
	holders := "another system"
	if b.reads(f) {
		holders = strings.Join(mapped(holds[:min(len(holds), 10)], func(h store.Hold) string { return fmt.Sprintf("%s (%d)", fault.Quote(h.Holder), h.Count) }), ", ")
	}
	return fault.InUse.Errorf("%s is held by %s; have the holder move its things elsewhere and release the folder, or keep it", b.label(f), holders)
}
