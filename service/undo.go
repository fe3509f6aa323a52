package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

func (s folderService) Undo(ctx context.Context, request *folderv1.UndoRequest) (*folderv1.UndoResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_UNDO, request: request, slow: true}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.UndoResponse, error) {
		shown, err := w.runAndPresent(request, func() ([]string, error) { return w.undo(request) })
		return &folderv1.UndoResponse{Folders: shown}, err
	})
}

// undo applies a change's inverse, and returns the first of the folders that remain.
func (w *writer) undo(request *folderv1.UndoRequest) ([]string, error) {
	images, err := w.imagesToUndo(strings.ToLower(request.GetChange()))
	if err != nil {
		return nil, err
	}
	if err := w.checkVersions(request.GetVersions()); err != nil {
		return nil, err
	}
	if err := w.tx.Load(mapped(images, func(image store.Image) string { return image.Folder })...); err != nil {
		return nil, err
	}
	edits := make([]*edit, len(images))
	var remaining []string
	for i, image := range images {
		if edits[i], err = w.inverse(image); err != nil {
			return nil, err
		}
		edits[i].forwardAfter, edits[i].implicit = image.BeforeForward, image.Before == nil
		if image.Before != nil && len(remaining) < defaultLimit {
			remaining = append(remaining, image.Folder)
		}
	}
	err = w.apply(edits, 0)
	for _, reason := range []fault.Reason{fault.NotEmpty, fault.InvalidForeignKey, fault.Cycle, fault.TooDeep, fault.RecordNotUnique} {
		if reason.Is(err) {
			return nil, blocked("%s", fault.From(err).Problem)
		}
	}
	return remaining, err
}

func blocked(format string, args ...any) error {
	return fault.Conflict.Errorf("later work is in the way of this undo: %s", fmt.Sprintf(format, args...)).
		WithRepair("undo the later changes first, newest to oldest, or make the change by hand")
}

func (w *writer) imagesToUndo(id string) ([]store.Image, error) {
	changes, err := w.tx.Changes(store.ChangeQuery{ID: id, MadeBy: w.view.historyOwner(), Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return nil, fault.NotFound.Errorf("there is no change %s of yours, or history no longer has it", id).
			WithRepair("take an id from history")
	}
	change := changes[0]
	if change.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_ACCESS) {
		return nil, fault.InvalidPayload.Errorf("the change %s was to a token, grant or hidden field, which has no undo", id).
			WithRepair("make or revoke it again instead")
	}
	w.undoing, w.change.Detail.Undoes = change, id
	images, err := w.tx.Images([]store.ImageRange{{Revision: change.Revision, To: change.Size()}}, "")
	return images[change.Revision], err
}

// inverse returns the edit that takes back what a change did to one folder. It compares and restores
// only the fields that the change set.
func (w *writer) inverse(image store.Image) (*edit, error) {
	now := w.tx.Folder(image.Folder)
	switch {
	case now != nil && w.view.rights.actionsAt(now.Ancestry) == 0:
		return nil, fault.Forbidden.Errorf("you no longer have access to the folder %s", image.Folder).
			WithRepair("ask an admin to undo the change")
	case image.Before == nil && image.After == nil && now == nil:
		return &edit{effect: effect{id: image.Folder}, item: noItem}, nil
	case image.After == nil && now == nil:
		return newEdit(noItem, nil, image.Before), nil
	case image.After == nil:
		return nil, blocked("%s exists again", w.view.rights.label(now))
	case now == nil:
		return nil, blocked("the folder %s has been deleted", image.Folder)
	}
	e, set := newEdit(noItem, now, nil), differences(now, image.After)
	if image.Before != nil {
		e.after, set = draft(now), differences(image.Before, image.After)
		copyFields(e.after, image.Before, set)
		if err := w.view.rights.mayUseFields(set); err != nil {
			return nil, err
		}
	}
	if changed := differences(now, image.After) & set; changed != 0 {
		if err := w.view.rights.mayChange(e.before, e.after); err != nil {
			return nil, err
		}
		if changed &^= w.view.rights.hidden; changed == 0 || !w.view.rights.reads(now) {
			return nil, blocked("%s has changed since", w.view.rights.label(now))
		}
		return nil, blocked("%s has another %s now", w.view.rights.label(now), changed)
	}
	return e, nil
}
