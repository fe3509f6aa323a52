package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// An imagePage is images from history. It holds nothing that depends on the caller, so several may share it.
type imagePage struct {
	images map[int64][]store.Image // by revision
	// past has the images' folders and their ancestors, once loadPast has been called.
	past *timeline
}

func loadImages(tx *store.Tx, ranges []store.ImageRange, folder string) (*imagePage, error) {
	images, err := tx.Images(lists.Filter(ranges, func(r store.ImageRange) bool { return r.From < r.To }), folder)
	return &imagePage{images: images}, err
}

// loadPast loads what it takes to show the paths of the time, and to judge other users' changes by them.
func (page *imagePage) loadPast(tx *store.Tx) error {
	if len(page.images) == 0 {
		return nil
	}
	var ids []string
	for _, images := range page.images {
		ids = append(ids, lists.Map(images, func(image store.Image) string { return image.Folder })...)
	}
	page.past = newTimeline(slices.Min(slices.Collect(maps.Keys(page.images))) - 1)
	return page.past.load(tx, ids...)
}

// A changePresenter shows images to one caller.
type changePresenter struct {
	view *tree.View
	past *timeline
	// readable tells whether the caller may read where a folder is today, or last was.
	readable func(id string) bool
}

func newChangePresenter(v *tree.View, page *imagePage) (*changePresenter, error) {
	var ids []string
	for _, images := range page.images {
		for _, image := range images {
			ids = append(ids, image.Folder, cmp.Or(image.Before, folder.Top).Parent, cmp.Or(image.After, folder.Top).Parent, image.AfterForward)
		}
	}
	readable, err := v.ReadableIDs(ids)
	return &changePresenter{view: v, past: page.past, readable: readable}, err
}

// show returns an image as the caller may see it, or nil.
//
// An image of the caller's own change shows whole if the caller may read the folder today.
// Otherwise a side shows only if the caller reviews its place.
func (p *changePresenter) show(change *store.Change, image store.Image) *folderv1.FolderChange {
	whole := owns(p.view, change) && p.readable(image.Folder)
	before, seesBefore := p.side(image.Before, image.Revision-1, whole)
	after, seesAfter := p.side(image.After, image.Revision, whole)
	if !seesBefore && !seesAfter {
		return nil
	}
	m := &folderv1.FolderChange{Id: image.Folder, Before: before, After: after}
	if image.AfterForward != "" && p.readable(image.AfterForward) {
		m.MergedInto = image.AfterForward
	}
	return m
}

// side shows a folder as it was at a revision. One that the caller may not see is there, but empty.
func (p *changePresenter) side(f *folder.Folder, revision int64, whole bool) (m *folderv1.Folder, seen bool) {
	r := p.view.Rights
	if f == nil {
		return nil, false
	}
	if !whole && !heldIn(r, p.past.at(revision), f.ID).Has(access.SeesPast) {
		return &folderv1.Folder{Id: f.ID, Path: preview.HiddenName}, false
	}
	seesParent := p.readable(f.Parent) || heldIn(r, p.past.at(revision), f.Parent).Has(access.SeesPast)
	m = folder.ToProto(f, folder.StoredFields&^r.Hidden&^folder.FieldIf(!seesParent, folder.FieldParent))
	m.Path = pathAt(r, p.past, revision, f.ID)
	return m, true
}

// ChangeMessage shows a change without its folders.
func ChangeMessage(v *tree.View, change *store.Change) *folderv1.Change {
	d := change.Detail
	m := &folderv1.Change{
		Id: change.ID, Revision: change.Revision, Time: folder.Timestamp(change.MadeAt), Kind: folderv1.ChangeKind(change.Kind),
		Counts: countsOf(change), Undoes: d.Undoes, Proposal: d.Proposal,
	}
	switch {
	case owns(v, change):
		m.Accountability = access.WithRole(&folderv1.Accountability{
			Tenant: v.Caller.GetTenant(), User: change.MadeBy, Roles: d.Roles, Admin: d.Admin, Ip: d.IP, UserAgent: d.UserAgent, Origin: d.Origin,
		})
		m.Credential, m.Delegate, m.Via, m.Summary, m.ApprovedBy = d.Credential, d.Delegate, d.Via, d.Summary, d.ApprovedBy
	case v.Rights.SeesAuthors():
		m.Accountability, m.ApprovedBy = &folderv1.Accountability{User: change.MadeBy}, d.ApprovedBy
	}
	return m
}
