package service

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
)

func (s accessService) WhoAmI(ctx context.Context, _ *folderv1.WhoAmIRequest) (*folderv1.WhoAmIResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.WhoAmIResponse, error) {
		c, reviewed := callerOf(ctx), v.Rights.ScopeOf(access.SeesPast)
		return &folderv1.WhoAmIResponse{
			Accountability: c.Accountability, Credential: c.credential, Delegate: c.delegate(),
			HiddenFields: v.Rights.Hidden.List(), Revision: v.Tx.Revision,
			Agent: c.agent, Allowance: c.allowance, Reviewer: reviewed.All || len(reviewed.Roots) > 0,
		}, nil
	})
}

func (s accessService) ReviewToken(
	ctx context.Context, request *folderv1.ReviewTokenRequest,
) (*folderv1.ReviewTokenResponse, error) {
	delegate := callerOf(ctx)
	if !delegate.delegateOnly {
		return nil, fault.Forbidden.Errorf("only a delegate, speaking for itself, may review tokens").
			WithRepair("use a token made with --delegate and no Accountability headers")
	}
	c, err := s.verify(ctx, request.GetToken())
	switch {
	case fault.Unauthenticated.Is(err):
		return &folderv1.ReviewTokenResponse{Refusal: err.Error()}, nil
	case err != nil:
		return nil, err
	case !delegate.presented.serves(c.tenant):
		return &folderv1.ReviewTokenResponse{
			Refusal: "the token belongs to a tenant that this gateway does not serve; use that tenant's gateway",
		}, nil
	case c.delegate:
		return &folderv1.ReviewTokenResponse{
			Refusal: "a delegate token has no rights of its own; use a user's token",
		}, nil
	}
	response := &folderv1.ReviewTokenResponse{Accountability: c.accountability(), Credential: c.id}
	if !c.expires.IsZero() {
		response.ExpiresAt = timestamppb.New(c.expires)
	}
	return response, nil
}

func (s accessService) CheckAccess(
	ctx context.Context, request *folderv1.CheckAccessRequest,
) (*folderv1.CheckAccessResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.CheckAccessResponse, error) {
		refs := request.GetFolders()
		folders, walks, err := v.Locate(refs)
		if err != nil {
			return nil, err
		}
		ids := lists.Map(refs, func(ref string) string {
			id, _ := folder.ParseID(ref)
			return id
		})
		survivorOf, err := v.Survivors(ids)
		if err != nil {
			return nil, err
		}
		response := &folderv1.CheckAccessResponse{Revision: v.Tx.Revision}
		for i, f := range folders {
			if survivor := survivorOf(ids[i]); survivor != nil && v.Rights.At(survivor.Ancestry) != 0 {
				f = survivor
			}
			held := &folderv1.Access{Folder: refs[i]}
			if f != nil {
				held.Id, held.Actions = f.ID, v.Rights.At(f.Ancestry).List()
			} else if walks[i] != nil && len(walks[i].Tie) > 0 {
				return nil, fault.InItem(i, len(refs), v.PathError(walks[i]))
			}
			response.Access = append(response.Access, held)
		}
		return response, nil
	})
}
