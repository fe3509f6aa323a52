package service

import (
	"context"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/holder"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A holder's reports take the tenant's lock, so that none can cross with a delete of its folder.

func (s folderService) SetHolds(
	ctx context.Context, request *folderv1.SetHoldsRequest,
) (*folderv1.SetHoldsResponse, error) {
	return report(ctx, s.Service, request.GetReplace(), holder.SetHolds, request)
}

func (s fileService) PutFiles(
	ctx context.Context, request *folderv1.PutFilesRequest,
) (*folderv1.PutFilesResponse, error) {
	return report(ctx, s.Service, len(request.GetFiles()) > largeRequest, holder.PutFiles, request)
}

func (s fileService) RemoveFiles(
	ctx context.Context, request *folderv1.RemoveFilesRequest,
) (*folderv1.RemoveFilesResponse, error) {
	return report(ctx, s.Service, len(request.GetIds()) > largeRequest, holder.RemoveFiles, request)
}

func report[Request, Reply any](
	ctx context.Context, s *Service, isSlow bool,
	apply func(*store.WriteTx, *tree.View, Request) (Reply, error), request Request,
) (Reply, error) {
	return underLock(ctx, s, store.Write{Alone: isSlow}, func(tx *store.WriteTx, v *tree.View) (Reply, error) {
		return apply(tx, v, request)
	})
}

func (s fileService) ListFiles(
	ctx context.Context, request *folderv1.ListFilesRequest,
) (*folderv1.ListFilesResponse, error) {
	list := func(v *tree.View, note string) (*folderv1.ListFilesResponse, error) {
		response, err := query.ListFiles(v, request)
		if err == nil {
			response.Note = joinNotes(note, response.GetNote())
		}
		return response, err
	}
	return inDraft(ctx, s.Service, request, list)
}
