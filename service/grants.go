package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// mayShare checks that the caller could grant the actions at key.
func (r *rights) mayShare(key store.Ancestry, granted actions) error {
	if lacking := (granted | share) &^ r.actionsAt(key); lacking != 0 {
		return fault.Forbidden.Errorf("you can share only where you hold share, and only actions that you hold").
			WithRepair("you lack %s there, so ask an admin", lacking)
	}
	return nil
}

func (s accessService) CreateGrant(ctx context.Context, request *folderv1.CreateGrantRequest) (*folderv1.CreateGrantResponse, error) {
	return underLock(ctx, s.Service, store.Write{}, func(v *view) (*folderv1.CreateGrantResponse, error) {
		folders, err := v.resolve([]string{request.GetFolder()}, true)
		if err != nil {
			return nil, err
		}
		grant := &store.Grant{
			Tenant: v.caller.GetTenant(), ID: newID(), Subject: subjectText(request.GetSubject()), Folder: folders[0].ID,
			Actions: int64(actionsOf(request.GetActions())), MadeAt: v.now.UnixMicro(), MadeBy: v.caller.GetUser(),
		}
		if err := v.rights.mayShare(folders[0].Ancestry, actions(grant.Actions)); err != nil {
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
		folder, isID := parseID(request.GetFolder()) // an id may be a deleted folder's
		if !isID && request.GetFolder() != "" {
			folders, err := v.resolve([]string{request.GetFolder()}, true)
			if err != nil {
				return nil, err
			}
			folder = folders[0].ID
		}
		grants, next, err := listPage(v, request, func(g *store.Grant) string { return g.ID }, func(grants []*store.Grant) ([]*store.Grant, error) {
			grants = filtered(grants, func(g *store.Grant) bool {
				return (request.GetSubject() == nil || g.Subject == subjectText(request.GetSubject())) && (request.GetFolder() == "" || g.Folder == folder)
			})
			ancestryOf, err := v.nearestLiveAncestry(mapped(grants, grantFolder))
			return filtered(grants, func(g *store.Grant) bool { return err == nil && v.seesGrant(g, ancestryOf(g.Folder)) }), err
		})
		if err != nil {
			return nil, err
		}
		shown, err := v.presentGrants(grants)
		return &folderv1.ListGrantsResponse{Grants: shown, NextPageToken: next, Revision: v.tx.Revision}, err
	})
}

func (v *view) seesGrant(g *store.Grant, key store.Ancestry) bool {
	return v.rights.actionsAt(key).has(share) || slices.Contains(v.caller.subjects(), g.Subject)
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
		if err := v.rights.mayShare(ancestryOf(grant.Folder), actions(grant.Actions)); err != nil {
			return nil, err
		}
		v.audit("revoked %s", describeGrant(grant))
		return &folderv1.RevokeGrantResponse{Revision: v.tx.Revision}, store.Remove(v.tx, grant)
	})
}

func grantFolder(g *store.Grant) string { return g.Folder }

func describeGrant(g *store.Grant) string {
	return "grant " + g.ID + " of " + actions(g.Actions).String() + " on " + cmp.Or(g.Folder, folderpath.Top) + " to " + fault.Quote(g.Subject)
}

func (v *view) presentGrants(grants []*store.Grant) ([]*folderv1.Grant, error) {
	ids := mapped(grants, grantFolder)
	if err := v.tx.Load(ids...); err != nil {
		return nil, err
	}
	if err := v.loadAncestors(v.tx.Folder, mapped(ids, v.tx.Folder)); err != nil {
		return nil, err
	}
	return mapped(grants, func(g *store.Grant) *folderv1.Grant {
		f := v.tx.Folder(g.Folder)
		m := &folderv1.Grant{
			Id: g.ID, Subject: subjectMessage(g.Subject), Folder: cmp.Or(g.Folder, folderpath.Top), Actions: actions(g.Actions).list(),
			Dormant: f == nil && g.Folder != top.ID, CreatedAt: timestamp(g.MadeAt), CreatedBy: g.MadeBy,
		}
		if g.Folder == top.ID || v.rights.reads(f) {
			m.Path = tree(v.tx.Folder).path(f)
		}
		return m
	}), nil
}
