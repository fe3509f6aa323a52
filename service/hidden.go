package service

import (
	"context"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s accessService) CreateHiddenField(
	ctx context.Context, request *folderv1.CreateHiddenFieldRequest,
) (*folderv1.CreateHiddenFieldResponse, error) {
	if err := callerOf(ctx).mustBeAdmin("hidden fields"); err != nil {
		return nil, err
	}
	hide := func(tx *store.WriteTx, v *tree.View) (*folderv1.CreateHiddenFieldResponse, error) {
		hidden := &store.HiddenField{
			Tenant: v.Caller.GetTenant(), ID: folder.NewID(),
			Subject: access.SubjectText(request.GetSubject()), Field: int64(request.GetField()),
		}
		there, err := store.ForSubjects[store.HiddenField](v.Tx, hidden.Subject)
		same := func(h *store.HiddenField) bool { return h.Field == hidden.Field }
		if i := slices.IndexFunc(there, same); i >= 0 {
			hidden = there[i]
		} else if err == nil {
			callerOf(ctx).audit(tx, v.Now, &folderv1.AccessChange{HiddenField: hiddenMessage(hidden)})
			err = store.Save(tx, hidden)
		}
		return &folderv1.CreateHiddenFieldResponse{HiddenField: hiddenMessage(hidden), Revision: v.Tx.Revision}, err
	}
	return underLock(ctx, s.Service, store.Write{}, hide)
}

func (s accessService) ListHiddenFields(
	ctx context.Context, request *folderv1.ListHiddenFieldsRequest,
) (*folderv1.ListHiddenFieldsResponse, error) {
	if err := callerOf(ctx).mustBeAdmin("hidden fields"); err != nil {
		return nil, err
	}
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListHiddenFieldsResponse, error) {
		hidden, next, err := listPage(v, request, func(h *store.HiddenField) string { return h.ID }, nil)
		return &folderv1.ListHiddenFieldsResponse{
			HiddenFields: lists.Map(hidden, hiddenMessage), NextPageToken: next, Revision: v.Tx.Revision,
		}, err
	})
}

func (s accessService) RevokeHiddenField(
	ctx context.Context, request *folderv1.RevokeHiddenFieldRequest,
) (*folderv1.RevokeHiddenFieldResponse, error) {
	if err := callerOf(ctx).mustBeAdmin("hidden fields"); err != nil {
		return nil, err
	}
	show := func(tx *store.WriteTx, v *tree.View) (*folderv1.RevokeHiddenFieldResponse, error) {
		hidden, err := mustGet[store.HiddenField](v, "hidden field", request.GetId())
		if err != nil {
			return nil, err
		}
		callerOf(ctx).audit(tx, v.Now, &folderv1.AccessChange{Revoked: true, HiddenField: hiddenMessage(hidden)})
		return &folderv1.RevokeHiddenFieldResponse{Revision: v.Tx.Revision}, store.Remove(tx, hidden)
	}
	return underLock(ctx, s.Service, store.Write{}, show)
}

func hiddenMessage(h *store.HiddenField) *folderv1.HiddenField {
	return &folderv1.HiddenField{Id: h.ID, Subject: access.SubjectMessage(h.Subject), Field: folderv1.Field(h.Field)}
}
