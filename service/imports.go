package service

import (
	"context"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/limit"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/importer"
	"github.com/folderd/folderd/service/internal/tree"
)

func (s folderService) Import(
	ctx context.Context, stream folderv1connect.FolderServiceImportServerStream,
) (*folderv1.ImportResponse, error) {
	// A caller who may create nothing is refused before it sends a million entries.
	_, err := inView(ctx, s.Service, func(v *tree.View) (any, error) {
		if !v.Rights.Anywhere().Has(access.Create) {
			return nil, v.Rights.MayCreateIn(folder.Top.Ancestry)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	file, err := importer.Receive(stream)
	if err != nil {
		return nil, err
	}
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_IMPORT, request: file.Options, entries: file.Digest, brief: true}
	p := &pipeline{Service: s.Service, caller: callerOf(ctx), job: j, blank: &folderv1.ImportResponse{}}
	if file.Options.GetDryRun() {
		limit.ClaimOf(ctx).MoveTo("plans " + p.caller.userKey())
	}
	// An import uses up its entries, so it must run only once. It therefore waits for all its memory beforehand.
	if err := limit.ClaimOf(ctx).Wait(ctx, file.Footprint()); err != nil {
		return nil, err
	}
	plan := func(v *tree.View, policy change.Policy, next change.Next) (*planned, error) {
		reply, err := importer.Run(v, policy, file, next)
		return &planned{reply: reply}, err
	}
	var reply outcomeReply
	if file.Options.GetDryRun() {
		reply, err = p.previewParts(withoutClaim(ctx), plan)
	} else {
		reply, err = p.commitParts(withoutClaim(ctx), file.Len(), plan)
	}
	if err != nil {
		return nil, err
	}
	return reply.(*folderv1.ImportResponse), nil
}
