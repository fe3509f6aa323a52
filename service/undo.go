package service

import (
	"context"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s folderService) Undo(ctx context.Context, request *folderv1.UndoRequest) (*folderv1.UndoResponse, error) {
	j := &job{
		kind: folderv1.ChangeKind_CHANGE_KIND_UNDO, request: request,
		draft: request.GetDraft(), brief: request.GetBrief(), size: large,
	}
	parts, err := inView(ctx, s.Service, func(v *tree.View) ([]store.ImageRange, error) {
		return history.PartsToUndo(v, request)
	})
	if err != nil {
		return nil, err
	}
	if parts != nil && callerOf(ctx).allowance == nil { // A write in parts cannot wait for approval.
		return s.undoInParts(ctx, j, request, parts)
	}
	return write[*folderv1.UndoResponse](ctx, s.Service, j, func(v *tree.View, policy change.Policy) (*planned, error) {
		reply, err := newUndoReply(v, request)
		if err != nil {
			return nil, err
		}
		undo, err := history.PlanUndo(v, policy, request)
		if err != nil {
			return nil, err
		}
		err = reply.show(undo.Checked)
		return reply.planned(undo), err
	})
}

func (s folderService) undoInParts(
	ctx context.Context, j *job, request *folderv1.UndoRequest, parts []store.ImageRange,
) (*folderv1.UndoResponse, error) {
	p := &pipeline{Service: s.Service, caller: callerOf(ctx), job: j, blank: &folderv1.UndoResponse{}}
	plan := func(v *tree.View, policy change.Policy, next change.Next) (*planned, error) {
		reply, err := newUndoReply(v, request)
		if err != nil {
			return nil, err
		}
		undo, err := history.UndoInParts(v, policy, request, parts, func(part *change.Checked) (*tree.View, error) {
			if err := reply.show(part); err != nil {
				return nil, err
			}
			return next(part)
		})
		if err != nil {
			return nil, err
		}
		return reply.planned(undo), nil
	}
	var reply outcomeReply
	var err error
	// A preview needs no lock, not even the one that asks for confirmation.
	if request.GetDryRun() || request.GetConfirmAbove() > 0 && request.GetConfirm() == "" {
		reply, err = p.previewParts(ctx, plan)
	}
	if reply == nil && err == nil {
		reply, err = p.commitParts(withoutClaim(ctx), int(parts[0].To), plan)
	}
	if err != nil {
		return nil, err
	}
	return reply.(*folderv1.UndoResponse), nil
}

// An undoReply gathers the first of the folders that an undo leaves in the tree.
type undoReply struct {
	selection *query.Selection
	limit     int
	// chosen counts the folders to show, and folders has those of them that the caller may read.
	chosen  int
	folders []*folderv1.Folder
}

func newUndoReply(v *tree.View, request *folderv1.UndoRequest) (*undoReply, error) {
	selection, err := query.NewSelection(v.Rights, v.Now, request)
	r := &undoReply{selection: selection}
	if !request.GetBrief() {
		r.limit = query.DefaultLimit
	}
	return r, err
}

func (r *undoReply) show(c *change.Checked) error {
	var ids []string
	for _, e := range c.Effects {
		if e.After != nil && r.chosen < r.limit {
			ids = append(ids, e.ID)
			r.chosen++
		}
	}
	shown, err := query.PresentReadable(c.After, ids, r.selection)
	r.folders = append(r.folders, shown...)
	return err
}

func (r *undoReply) planned(undo *history.Undo) *planned {
	response := &folderv1.UndoResponse{
		Folders:            r.folders,
		LeftOut:            undo.LeftOut,
		LeftOutCount:       undo.LeftOutCount,
		AlreadyUndoneCount: undo.AlreadyUndone,
	}
	summary := planSummary{withheld: len(r.folders) < r.chosen}
	return &planned{Checked: undo.Checked, reply: response, planSummary: summary}
}
