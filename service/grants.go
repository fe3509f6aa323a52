package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

func (s accessService) CreateGrant(ctx context.Context, request *folderv1.CreateGrantRequest) (*folderv1.CreateGrantResponse, error) {
	return underLock(ctx, s.Service, store.Write{}, func(v *view) (*folderv1.CreateGrantResponse, error) {
		folders, err := v.resolve([]string{request.GetFolder()}, true)
		if err != nil {
			return nil, err
		}
		grant := &store.Grant{
			Tenant: v.caller.GetTenant(), ID: folder.NewID(), Subject: access.SubjectText(request.GetSubject()), Folder: folders[0].ID,
			Actions: int64(access.ActionsOf(request.GetActions())), MadeAt: v.now.UnixMicro(), MadeBy: v.caller.GetUser(),
		}
		if err := v.rights.MayShare(folders[0].Ancestry, access.Actions(grant.Actions)); err != nil {
			return nil, err
		}
		there, err := v.tx.GrantsOn([]string{grant.Folder})
		if i := slices.IndexFunc(there, func(g *store.Grant) bool { return g.Subject == grant.Subject && g.Actions == grant.Actions }); i >= 0 {
			grant = there[i]
		} else if err == nil {
			v.audit("made %s", describeGrant(grant))
			err = store.Save(v.tx, grant)
		}
		if err != nil {
			return nil, err
		}
		shown, err := v.presentGrants([]*store.Grant{grant})
		if err != nil {
			return nil, err
		}
		return &folderv1.CreateGrantResponse{Grant: shown[0], Revision: v.tx.Revision}, nil
	})
}

func (s accessService) ListGrants(ctx context.Context, request *folderv1.ListGrantsRequest) (*folderv1.ListGrantsResponse, error) {
	return inView(ctx, s.Service, func(v *view) (*folderv1.ListGrantsResponse, error) {
		folder, isID := folder.ParseID(request.GetFolder()) // an id may be a deleted folder's
		if !isID && request.GetFolder() != "" {
			folders, err := v.resolve([]string{request.GetFolder()}, true)
			if err != nil {
				return nil, err
			}
			folder = folders[0].ID
		}
		grants, next, err := listPage(v, request, func(g *store.Grant) string { return g.ID }, func(grants []*store.Grant) ([]*store.Grant, error) {
			grants = lists.Filter(grants, func(g *store.Grant) bool {
				return (request.GetSubject() == nil || g.Subject == access.SubjectText(request.GetSubject())) && (request.GetFolder() == "" || g.Folder == folder)
			})
			ancestryOf, err := v.nearestLiveAncestry(lists.Map(grants, grantFolder))
			return lists.Filter(grants, func(g *store.Grant) bool { return err == nil && v.seesGrant(g, ancestryOf(g.Folder)) }), err
		})
		if err != nil {
			return nil, err
		}
		shown, err := v.presentGrants(grants)
		return &folderv1.ListGrantsResponse{Grants: shown, NextPageToken: next, Revision: v.tx.Revision}, err
	})
}

func (v *view) seesGrant(g *store.Grant, key folder.Ancestry) bool {
	return v.rights.At(key).Has(access.Share) || slices.Contains(v.caller.subjects(), g.Subject)
}

func (s accessService) RevokeGrant(ctx context.Context, request *folderv1.RevokeGrantRequest) (*folderv1.RevokeGrantResponse, error) {
	return underLock(ctx, s.Service, store.Write{}, func(v *view) (*folderv1.RevokeGrantResponse, error) {
		grant, err := mustGet[store.Grant](v, "grant", request.GetId())
		if err != nil {
			return nil, err
		}
		ancestryOf, err := v.nearestLiveAncestry([]string{grant.Folder})
		if err != nil {
			return nil, err
		}
		if !v.seesGrant(grant, ancestryOf(grant.Folder)) {
			return nil, noRecord("grant", request.GetId())
		}
		if err := v.rights.MayShare(ancestryOf(grant.Folder), access.Actions(grant.Actions)); err != nil {
			return nil, err
		}
		v.audit("revoked %s", describeGrant(grant))
		return &folderv1.RevokeGrantResponse{Revision: v.tx.Revision}, store.Remove(v.tx, grant)
	})
}

func grantFolder(g *store.Grant) string { return g.Folder }

func describeGrant(g *store.Grant) string {
	return "grant " + g.ID + " of " + access.Actions(g.Actions).String() + " on " + cmp.Or(g.Folder, folderpath.Top) + " to " + fault.Quote(g.Subject)
}

func (v *view) presentGrants(grants []*store.Grant) ([]*folderv1.Grant, error) {
	ids := lists.Map(grants, grantFolder)
	if err := v.tx.Load(ids...); err != nil {
		return nil, err
	}
	if err := v.loadAncestors(v.tx.Folder, lists.Map(ids, v.tx.Folder)); err != nil {
		return nil, err
	}
	return lists.Map(grants, func(g *store.Grant) *folderv1.Grant {
		f := v.tx.Folder(g.Folder)
		m := &folderv1.Grant{
			Id: g.ID, Subject: access.SubjectMessage(g.Subject), Folder: cmp.Or(g.Folder, folderpath.Top), Actions: access.Actions(g.Actions).List(),
			Dormant: f == nil && g.Folder != folder.Top.ID, CreatedAt: folder.Timestamp(g.MadeAt), CreatedBy: g.MadeBy,
		}
		if g.Folder == folder.Top.ID || v.rights.Reads(f) {
			m.Path = tree(v.tx.Folder).path(f)
		}
		return m
	}), nil
}
