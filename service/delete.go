package service

import (
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/store"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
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
