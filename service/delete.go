package service

import (
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
)

// deleting is a DeleteRequest or a DeleteStep.
type deleting interface {
	GetIds() []string
	GetRecursive() bool
	GetVersions() map[string]int64
}

func (s folderService) Delete(ctx context.Context, request *folderv1.DeleteRequest) (*folderv1.DeleteResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_DELETE, request: request, slow: request.GetRecursive() || s.alwaysCascades.Load()}
	j.expect(request.GetIds()...)
	j.expectChildCounts(request.GetIds()...)
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.DeleteResponse, error) {
		ids, err := w.delete(request, "", nil)
		if w.job.brief() {
			ids = nil
		}
		return &folderv1.DeleteResponse{Ids: ids}, err
	})
}

func (w *writer) recursive(d deleting) bool {
	return w.policy.Cascade == cascadeAlways || w.policy.Cascade == cascadeRequest && d.GetRecursive()
}

// delete deletes folders, and returns the ids of those that were selected, without their descendants.
func (w *writer) delete(d deleting, from string, query *folderv1.Query) ([]string, error) {
	if err := w.checkVersions(d.GetVersions()); err != nil {
		return nil, err
	}
	var keys *folderv1.Keys
	if len(d.GetIds()) > 0 || from == "" && query == nil {
		keys = &folderv1.Keys{Values: d.GetIds()}
	}
	selected, err := w.selectTargets(keys, from, query)
	if err != nil {
		return nil, err
	}
	var edits []*edit
	named := make(map[folder.Ancestry]*edit, len(selected.folders))
	for i, f := range selected.folders {
		if named[f.Ancestry] == nil {
			named[f.Ancestry] = selected.newEdit(i, nil)
			edits = append(edits, named[f.Ancestry])
		}
	}
	ids := lists.Map(edits, editID)
	if w.recursive(d) {
		below, err := w.descendants(d, edits, named)
		if err != nil {
			return nil, err
		}
		edits = append(edits, below...)
	}
	err = w.applyTo(selected, edits)
	if d.GetRecursive() && w.policy.Cascade == cascadeNever && fault.NotEmpty.Is(err) {
		fault.From(err).Repair += " (this database ignores recursive: --cascade never)"
	}
	return ids, err
}

// descendants returns the deletes of all that is below the named folders and not named itself.
func (w *writer) descendants(d deleting, edits []*edit, named map[folder.Ancestry]*edit) ([]*edit, error) {
	// Even --cascade always takes along only what the caller can read.
	rootOf := func(key folder.Ancestry) (highest *edit) {
		for ancestor := range key.Upward() {
			if e := named[ancestor]; e != nil && w.view.rights.Reads(e.before) {
				highest = e
			}
		}
		return highest
	}
	var roots []folder.Ancestry
	for _, e := range edits {
		err := w.view.rights.MayChange(e.before, nil) // before a whole subtree is loaded for nothing
		if err == nil && d.GetRecursive() {
			err = w.view.rights.Need(access.Read, e.before.Ancestry, "deleting %s recursively needs read on it", e.before)
		}
		if err != nil {
			return nil, fault.InItem(e.item, len(d.GetIds()), err)
		}
		if rootOf(e.before.Ancestry) == e {
			roots = append(roots, e.before.Ancestry)
		}
	}
	folders, err := w.tx.Descendants(roots)
	var below []*edit
	for _, f := range folders {
		if named[f.Ancestry] == nil {
			root := rootOf(f.Ancestry)
			e := newEdit(root.item, f, nil)
			root.implicit, e.implicit, below = true, true, append(below, e)
		}
	}
	return below, err
}
