package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s accessService) CreateGrant(
	ctx context.Context, request *folderv1.CreateGrantRequest,
) (*folderv1.CreateGrantResponse, error) {
	create := func(tx *store.WriteTx, v *tree.View) (*folderv1.CreateGrantResponse, error) {
		folders, err := v.Resolve([]string{request.GetFolder()}, true)
		if err != nil {
			return nil, err
		}
		grant := &store.Grant{
			Tenant:  v.Caller.GetTenant(),
			ID:      folder.NewID(),
			Subject: access.SubjectText(request.GetSubject()),
			Folder:  folders[0].ID,
			Actions: int64(access.ActionsOf(request.GetActions())),
			MadeAt:  v.Now.UnixMicro(),
			MadeBy:  v.Caller.GetUser(),
		}
		if err := v.Rights.MayShare(folders[0].Ancestry, access.Actions(grant.Actions)); err != nil {
			return nil, err
		}
		there, err := v.Tx.GrantsOn([]string{grant.Folder})
		same := func(g *store.Grant) bool { return g.Subject == grant.Subject && g.Actions == grant.Actions }
		if i := slices.IndexFunc(there, same); i >= 0 {
			grant = there[i]
		} else if err == nil {
			callerOf(ctx).audit(tx, v.Now, &folderv1.AccessChange{Grant: grantMessage(grant)})
			err = store.Save(tx, grant)
		}
		if err != nil {
			return nil, err
		}
		shown, err := presentGrants(v, []*store.Grant{grant})
		if err != nil {
			return nil, err
		}
		return &folderv1.CreateGrantResponse{Grant: shown[0], Revision: v.Tx.Revision}, nil
	}
	return underLock(ctx, s.Service, store.Write{}, create)
}

func (s accessService) ListGrants(
	ctx context.Context, request *folderv1.ListGrantsRequest,
) (*folderv1.ListGrantsResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListGrantsResponse, error) {
		folderID, isID := folder.ParseID(request.GetFolder()) // An id may be a deleted folder's.
		if !isID && request.GetFolder() != "" {
			folders, err := v.Resolve([]string{request.GetFolder()}, true)
			if err != nil {
				return nil, err
			}
			folderID = folders[0].ID
		}
		id := func(g *store.Grant) string { return g.ID }
		grants, next, err := listPage(v, request, id, func(grants []*store.Grant) ([]*store.Grant, error) {
			grants = lists.Filter(grants, func(g *store.Grant) bool {
				return (request.GetSubject() == nil || g.Subject == access.SubjectText(request.GetSubject())) &&
					(request.GetFolder() == "" || g.Folder == folderID)
			})
			nearest, err := v.NearestLive(lists.Map(grants, grantFolder))
			return lists.Filter(grants, func(g *store.Grant) bool {
				return err == nil && seesGrant(v, g, nearest(g.Folder).Ancestry)
			}), err
		})
		if err != nil {
			return nil, err
		}
		shown, err := presentGrants(v, grants)
		return &folderv1.ListGrantsResponse{Grants: shown, NextPageToken: next, Revision: v.Tx.Revision}, err
	})
}

func seesGrant(v *tree.View, g *store.Grant, at folder.Ancestry) bool {
	return v.Rights.At(at).Has(access.Share) || slices.Contains(access.Subjects(v.Caller), g.Subject)
}

func (s accessService) RevokeGrant(
	ctx context.Context, request *folderv1.RevokeGrantRequest,
) (*folderv1.RevokeGrantResponse, error) {
	revoke := func(tx *store.WriteTx, v *tree.View) (*folderv1.RevokeGrantResponse, error) {
		grant, err := mustGet[store.Grant](v, "grant", request.GetId())
		if err != nil {
			return nil, err
		}
		nearest, err := v.NearestLive([]string{grant.Folder})
		if err != nil {
			return nil, err
		}
		if !seesGrant(v, grant, nearest(grant.Folder).Ancestry) {
			return nil, noRecord("grant", request.GetId())
		}
		if err := v.Rights.MayShare(nearest(grant.Folder).Ancestry, access.Actions(grant.Actions)); err != nil {
			return nil, err
		}
		callerOf(ctx).audit(tx, v.Now, &folderv1.AccessChange{Revoked: true, Grant: grantMessage(grant)})
		return &folderv1.RevokeGrantResponse{Revision: v.Tx.Revision}, store.Remove(tx, grant)
	}
	return underLock(ctx, s.Service, store.Write{}, revoke)
}

func grantFolder(g *store.Grant) string { return g.Folder }

// grantMessage shows who may do what, and where.
func grantMessage(g *store.Grant) *folderv1.Grant {
	return &folderv1.Grant{
		Id:      g.ID,
		Subject: access.SubjectMessage(g.Subject),
		Folder:  cmp.Or(g.Folder, folderpath.Top),
		Actions: access.Actions(g.Actions).List(),
	}
}

func presentGrants(v *tree.View, grants []*store.Grant) ([]*folderv1.Grant, error) {
	ids := lists.Map(grants, grantFolder)
	if err := v.Load(ids...); err != nil {
		return nil, err
	}
	if err := v.LoadAncestors(v.Folder, lists.Map(ids, v.Folder)); err != nil {
		return nil, err
	}
	return lists.Map(grants, func(g *store.Grant) *folderv1.Grant {
		f := v.Folder(g.Folder)
		m := grantMessage(g)
		m.Dormant = f == nil && g.Folder != folder.Top.ID
		m.CreatedAt = folder.Timestamp(g.MadeAt)
		m.CreatedBy = g.MadeBy
		if g.Folder == folder.Top.ID || v.Rights.Reads(f) {
			m.Path = tree.Lookup(v.Folder).Path(f)
		}
		return m
	}), nil
}
