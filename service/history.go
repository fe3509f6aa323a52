package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// historyOwner returns the user to whose changes the caller is limited, or "" for an admin.
func (v *view) historyOwner() string {
	if v.caller.GetAdmin() {
		return ""
	}
	return v.caller.GetUser()
}

func (s folderService) ListChanges(ctx context.Context, request *folderv1.ListChangesRequest) (*folderv1.ListChangesResponse, error) {
	q := store.ChangeQuery{ID: strings.ToLower(request.GetChange()), MadeBy: request.GetUser(), Kind: int64(request.GetKind())}
	if request.GetSince() != nil {
		q.Since = new(request.GetSince().AsTime().UnixMicro())
	}
	if request.GetUntil() != nil {
		q.Until = new(request.GetUntil().AsTime().UnixMicro())
	}
	var from int64
	if request.GetPageToken() != "" && (!decodeToken(request.GetPageToken(), &q.Before) || q.Before < 1) ||
		request.GetFoldersToken() != "" && (!decodeToken(request.GetFoldersToken(), &from) || from < 0 || q.ID == "") {
		return nil, fault.InvalidQuery.Errorf("the cursor is damaged, or a folders_token came without its change").
			WithRepair("pass it as it came, or start again without it")
	}
	limit, perChange := int(cmp.Or(request.GetLimit(), defaultLimit)), int64(10)
	if request.FolderLimit != nil {
		perChange = int64(request.GetFolderLimit())
	}
	if request.GetFolder() != "" { // or a few big changes would use up the page's room
		perChange = min(perChange, 1)
	}
	q.Limit = limit + 1

	return inView(ctx, s.Service, func(v *view) (*folderv1.ListChangesResponse, error) {
		response := &folderv1.ListChangesResponse{Revision: v.tx.Revision}
		possible, err := v.narrowHistory(&q, request.GetFolder())
		if !possible {
			return response, err
		}
		changes, err := v.tx.Changes(q)
		if err != nil {
			return nil, err
		}
		if len(changes) > limit {
			changes = changes[:limit]
			response.NextPageToken = encodeToken(changes[limit-1].Revision)
		}
		room := int64(wire.MaxItems)
		ranges := mapped(changes, func(change *store.Change) store.ImageRange {
			count := max(0, min(perChange, change.Size()-from, room))
			room -= count
			return store.ImageRange{Revision: change.Revision, From: from, To: from + count}
		})
		if response.Changes, err = v.presentChanges(changes, ranges, q.Folder); err != nil {
			return nil, err
		}
		for i, change := range changes {
			if q.Folder == "" && ranges[i].To < change.Size() {
				response.Changes[i].NextFoldersToken = encodeToken(ranges[i].To)
			}
		}
		return response, nil
	})
}

// narrowHistory limits a query to a folder and to what the caller may list. It reports whether
// anything can still match.
func (v *view) narrowHistory(q *store.ChangeQuery, folder string) (bool, error) {
	if owner := v.historyOwner(); owner != "" {
		if q.MadeBy != "" && q.MadeBy != owner {
			return false, nil
		}
		q.MadeBy = owner
	}
	if folder == "" {
		return true, nil
	}
	var isID bool
	if q.Folder, isID = parseID(folder); !isID {
		folders, err := v.resolve([]string{folder}, true)
		if err != nil || folders[0] == top {
			return err == nil, err
		}
		q.Folder = folders[0].ID
	}
	readable, err := v.readableIDs([]string{q.Folder})
	return err == nil && readable(q.Folder), err
}

// presentChanges shows changes, each with the readable folders in its range of images.
func (v *view) presentChanges(changes []*store.Change, ranges []store.ImageRange, folder string) ([]*folderv1.Change, error) {
	images, err := v.tx.Images(filtered(ranges, func(r store.ImageRange) bool { return r.From < r.To }), folder)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, list := range images {
		for _, image := range list {
			ids = append(ids, image.Folder, cmp.Or(image.Before, top).Parent, cmp.Or(image.After, top).Parent)
		}
	}
	readable, err := v.readableIDs(ids)
	if err != nil {
		return nil, err
	}
	side := func(f *store.Folder) *folderv1.Folder {
		if f == nil {
			return nil
		}
		return toProto(f, storedFields&^v.rights.hidden&^fieldIf(!readable(f.Parent), fieldParent))
	}
	return mapped(changes, func(change *store.Change) *folderv1.Change {
		m := v.changeMessage(change)
		for _, image := range images[change.Revision] {
			if readable(image.Folder) {
				m.Folders = append(m.Folders, &folderv1.FolderChange{Id: image.Folder, Before: side(image.Before), After: side(image.After)})
			}
		}
		return m
	}), nil
}

func (v *view) changeMessage(change *store.Change) *folderv1.Change {
	d := change.Detail
	m := &folderv1.Change{
		Id: change.ID, Revision: change.Revision, Time: timestamp(change.MadeAt), Kind: folderv1.ChangeKind(change.Kind),
		Counts: countsOf(change), Undoes: d.Undoes, Proposal: d.Proposal,
	}
	switch owner := v.historyOwner(); {
	case owner == "" || owner == change.MadeBy:
		m.Accountability = withRole(&folderv1.Accountability{
			Tenant: v.caller.GetTenant(), User: change.MadeBy, Roles: d.Roles, Admin: d.Admin, Ip: d.IP, UserAgent: d.UserAgent, Origin: d.Origin,
		})
		m.Credential, m.Delegate, m.Via, m.Summary = d.Credential, d.Delegate, d.Via, d.Summary
		m.ApprovedBy = d.ApprovedBy
	case !v.rights.hidden.intersects(fieldCreatedBy | fieldUpdatedBy):
		m.Accountability, m.ApprovedBy = &folderv1.Accountability{User: change.MadeBy}, d.ApprovedBy
	}
	return m
}
