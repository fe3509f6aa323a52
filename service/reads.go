package service

import (
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/survey"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s folderService) Read(ctx context.Context, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	c := callerOf(ctx)
	if rights := s.lastRights(c); rights != nil && request.GetDraft() == "" && request.LeaveOut == nil {
		var response *folderv1.ReadResponse
		err := limit.ClaimOf(ctx).Run(ctx, func() (err error) {
			response, err = query.ReadWithoutTx(ctx, s.store, c.GetTenant(), rights, s.now(), request)
			return err
		})
		if response != nil || err != nil {
			return response, err
		}
	}
	if request.GetDraft() != "" {
		draft := store.DraftName{User: c.GetUser(), Name: request.GetDraft()}
		ctx = store.ExpectDraftRead(ctx, store.DraftRead{DraftName: draft, Path: query.OnlyPath(request)})
	}
	return inDraft(ctx, s.Service, request, func(v *tree.View, note string) (*folderv1.ReadResponse, error) {
		response, err := query.Read(v, request)
		if err == nil {
			response.Note = joinNotes(note, response.GetNote())
		}
		return response, err
	})
}

// A draftRequest is a read that may name a draft.
type draftRequest interface{ GetDraft() string }

// inDraft is inView for the tree as a draft would leave it, if one is named. build gets a note for the reader.
func inDraft[R any](
	ctx context.Context, s *Service, request draftRequest, build func(v *tree.View, note string) (R, error),
) (none R, err error) {
	var leaveOut []string
	if part, isPart := request.(interface{ GetLeaveOut() []string }); isPart {
		leaveOut = part.GetLeaveOut()
	}
	if request.GetDraft() == "" && len(leaveOut) > 0 {
		return none, fault.InvalidPayload.Errorf("leave_out takes effects out of a draft, and none is named").
			WithRepair("give draft too, or no leave_out")
	}
	if request.GetDraft() == "" {
		return inView(ctx, s, func(v *tree.View) (R, error) { return build(v, "") })
	}
	return inLargeView(ctx, s, func(v *tree.View) (R, error) {
		v, note, err := s.desk.ViewOf(s.atDesk(ctx, v), request.GetDraft(), leaveOut)
		if err != nil {
			return none, err
		}
		return build(v, note)
	})
}

func (s folderService) Tree(ctx context.Context, request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	if request.GetAt() != nil && request.GetDraft() != "" {
		return nil, fault.InvalidPayload.Errorf("a draft lies on today's tree, so it has no past").
			WithRepair("give either at or draft")
	}
	return inDraft(ctx, s.Service, request, func(v *tree.View, note string) (*folderv1.TreeResponse, error) {
		if request.GetAt() != nil {
			return history.TreeAt(v, request)
		}
		root, err := v.ResolveRoot(request.GetRoot())
		if err != nil {
			return nil, err
		}
		response, err := query.Outline(v, root, request)
		if err == nil {
			response.Note = note
		}
		return response, err
	})
}

func (s folderService) Survey(ctx context.Context, request *folderv1.SurveyRequest) (*folderv1.SurveyResponse, error) {
	build := func(v *tree.View, note string) (*folderv1.SurveyResponse, error) {
		response, err := survey.Run(v, request)
		if err == nil {
			response.Note = note
		}
		return response, err
	}
	if request.GetDraft() != "" {
		return inDraft(ctx, s.Service, request, build)
	}
	return inLargeView(ctx, s.Service, func(v *tree.View) (*folderv1.SurveyResponse, error) { return build(v, "") })
}

func (s folderService) Export(
	ctx context.Context, request *folderv1.ExportRequest, stream folderv1connect.FolderServiceExportServerStream,
) error {
	if request.GetDraft() == "" { // It then has one page in memory at a time. A draft's is read before any is sent.
		ctx = withoutClaim(ctx)
	}
	sent := false
	_, err := inDraft(ctx, s.Service, request, func(v *tree.View, note string) (any, error) {
		if sent {
			return nil, fault.Unavailable.Errorf("the export ran out of memory after it had begun").
				WithRepair("export it again")
		}
		root, err := v.ResolveRoot(request.GetRoot())
		if err != nil {
			return nil, err
		}
		return nil, query.Export(v, root, func(page []*folderv1.Folder, total int64) error {
			sent = true
			for _, part := range inMessages(page) {
				reply := &folderv1.ExportResponse{Folders: part, Total: total, Note: note, Revision: v.Tx.Revision}
				reply.HiddenFields = v.Rights.Hidden.List()
				if err := stream.Send(reply); err != nil {
					return fault.Canceled.Errorf("the reader has gone").Because(err)
				}
			}
			return nil
		})
	})
	return err
}

func (s folderService) ListChanges(
	ctx context.Context, request *folderv1.ListChangesRequest,
) (*folderv1.ListChangesResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListChangesResponse, error) {
		response, err := history.ListChanges(v, request)
		if err != nil {
			return nil, err
		}
		return response, addDeliveries(v, response.GetChanges())
	})
}

func (s folderService) Diff(ctx context.Context, request *folderv1.DiffRequest) (*folderv1.DiffResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.DiffResponse, error) {
		return history.Diff(v, s.diffs, request)
	})
}
