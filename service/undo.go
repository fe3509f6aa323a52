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
		reply.choose(undo.Checked)
		return reply.finish(undo, undo.After)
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
		undo, err := history.UndoInParts(v, policy, request, parts, func(part *change.Checked) (_ *tree.View, err error) {
			if !request.GetDryRun() { // The parts of a preview keep no content to show.
				reply.choose(part)
			}
			v, err = next(part)
			return v, err
		})
		if err != nil {
			return nil, err
		}
		return reply.finish(undo, v)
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
	chosen    []string
}

func newUndoReply(v *tree.View, request *folderv1.UndoRequest) (*undoReply, error) {
	selection, err := query.NewSelection(v.Rights, v.Now, request)
	r := &undoReply{selection: selection}
	if !request.GetBrief() {
		r.limit = query.DefaultLimit
	}
	return r, err
}

func (r *undoReply) choose(c *change.Checked) {
	for _, e := range c.Effects {
		if e.After != nil && len(r.chosen) < r.limit {
			r.chosen = append(r.chosen, e.ID)
		}
	}
}

// finish shows the chosen folders in the tree that the whole undo leaves.
func (r *undoReply) finish(undo *history.Undo, after *tree.View) (*planned, error) {
	folders, err := query.PresentReadable(after, r.chosen, r.selection)
	response := &folderv1.UndoResponse{
		Folders:            folders,
		LeftOut:            undo.LeftOut,
		LeftOutCount:       undo.LeftOutCount,
		OutOfReach:         undo.OutOfReach,
		AlreadyUndoneCount: undo.AlreadyUndone,
	}
	summary := planSummary{withheld: len(folders) < len(r.chosen)}
	return &planned{Checked: undo.Checked, reply: response, planSummary: summary}, err
}
