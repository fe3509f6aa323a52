package service

import (
	"context"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// updating is an UpdateRequest or an UpdateStep.
type updating interface {
	GetFolders() []*folderv1.FolderPatch
	GetPatch() *folderv1.Patch
	GetKeys() *folderv1.Keys
	GetQuery() *folderv1.Query
	GetVersions() map[string]int64
}

func (s folderService) Update(ctx context.Context, request *folderv1.UpdateRequest) (*folderv1.UpdateResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_UPDATE, request: request}
	j.expectUpdate(request)
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.UpdateResponse, error) {
		shown, err := w.runAndPresent(request, func() ([]string, error) { return w.update(request) })
		return &folderv1.UpdateResponse{Folders: shown}, err
	})
}

func (j *job) expectUpdate(u updating) {
	j.refs = append(j.refs, u.GetKeys().GetValues()...)
	j.slow = j.slow || u.GetQuery() != nil || u.GetPatch().GetParent() != ""
	for _, f := range u.GetFolders() {
		j.refs = append(j.refs, f.GetId())
		j.slow = j.slow || f.GetPatch().GetParent() != ""
	}
}

// update patches the selected folders, and returns their ids.
func (w *writer) update(u updating) ([]string, error) {
	if err := w.checkVersions(u.GetVersions()); err != nil {
		return nil, err
	}
	if u.GetPatch() == nil {
		return w.updateEach(u.GetFolders())
	}
	patches, err := w.readPatches([]*folderv1.Patch{u.GetPatch()})
	if err != nil {
		return nil, err
	}
	folders, err := w.view.resolve(u.GetKeys().GetValues(), false)
	if err == nil && u.GetQuery() != nil {
		folders, err = w.selectByQuery(u, folders)
	}
	if err != nil {
		return nil, err
	}
	return w.patch(folders, func(i int) (patch, int) {
		if u.GetQuery() != nil {
			return patches[0], noItem
		}
		return patches[0], i
	})
}

func (w *writer) updateEach(items []*folderv1.FolderPatch) ([]string, error) {
	patches, err := w.readPatches(mapped(items, (*folderv1.FolderPatch).GetPatch))
	if err != nil {
		return nil, err
	}
	folders, err := w.view.resolve(mapped(items, (*folderv1.FolderPatch).GetId), false)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if item.Version != nil {
			if err := w.checkVersion(folders[i], item.GetVersion()); err != nil {
				return nil, inItem(i, len(items), err)
			}
		}
	}
	return w.patch(folders, func(i int) (patch, int) { return patches[i], i })
}

// A patch is values for some of a folder's fields.
type patch struct {
	values store.Folder
	fields fields
}

// readPatches checks patches, and turns the parents in them into ids.
func (w *writer) readPatches(given []*folderv1.Patch) ([]patch, error) {
	patches, parents := make([]patch, len(given)), make([]string, len(given))
	for i, p := range given {
		patches[i] = patch{
			values: store.Folder{Name: p.GetName(), Description: p.GetDescription(), Tags: p.GetTags().GetValues()},
			fields: fieldIf(p.Name != nil, fieldName) | fieldIf(p.Parent != nil, fieldParent) |
				fieldIf(p.Description != nil, fieldDescription) | fieldIf(p.Tags != nil, fieldTags),
		}
		err := w.view.rights.mayUseFields(patches[i].fields)
		if patches[i].fields == 0 {
			err = fault.InvalidPayload.Errorf("the patch changes nothing").
				WithRepair("give a name, parent, description or tags")
		}
		if err != nil {
			return nil, inItem(i, len(given), err)
		}
		if parents[i] = folderpath.Top; p.Parent != nil {
			parents[i] = p.GetParent()
		}
	}
	folders, walks, err := w.view.locate(parents)
	for i, f := range folders {
		switch {
		case f != nil:
			patches[i].values.Parent = f.ID
		case walks[i] != nil:
			return nil, inItem(i, len(given), w.view.pathError(walks[i]))
		default:
			return nil, inItem(i, len(given), noParent(parents[i]))
		}
	}
	return patches, err
}

// patch applies to each folder the patch that patchFor gives, along with the item to blame. Patches
// to the same folder add up.
func (w *writer) patch(folders []*store.Folder, patchFor func(i int) (patch, int)) ([]string, error) {
	var edits []*edit
	byID := make(map[string]*edit, len(folders))
	for i, f := range folders {
		p, item := patchFor(i)
		if byID[f.ID] == nil {
			byID[f.ID] = newEdit(item, f, draft(f))
			edits = append(edits, byID[f.ID])
		}
		copyFields(byID[f.ID].after, &p.values, p.fields)
	}
	return mapped(edits, func(e *edit) string { return e.id }), w.apply(edits, len(folders))
}

func (w *writer) selectByQuery(u updating, named []*store.Folder) ([]*store.Folder, error) {
	given := u.GetQuery()
	q, err := newQuery(w.view.rights, given.GetFilter(), given.GetSearch(), given.GetSort())
	if err != nil {
		return nil, err
	}
	if err := checkSortsFolders(given.GetSort()); err != nil {
		return nil, err
	}
	if u.GetKeys() != nil {
		q.IDs = mapped(named, idOf)
	} else if q.unbounded {
		return nil, fault.InvalidQuery.Errorf("the query selects every folder").
			WithRepair("add a filter or search that narrows it, or give keys")
	}
	if err := w.view.bind(q); err != nil {
		return nil, err
	}
	all := given.Limit == nil || given.GetLimit() < 0
	if q.Limit, q.Offset = int64(given.GetLimit()), given.GetOffset(); all {
		q.Limit = wire.MaxPage
	}
	page, err := w.tx.Find(&q.Query)
	if all && page.Next != nil {
		return nil, tooManyRows()
	}
	if u.GetKeys() == nil {
		w.implicitCount += int64(len(page.Folders))
	}
	return page.Folders, err
}

// checkVersions refuses unless each folder had the given version before this write.
func (w *writer) checkVersions(versions map[string]int64) error {
	refs := slices.Sorted(maps.Keys(versions))
	folders, err := w.view.resolve(refs, false)
	for i, f := range folders {
		if err := w.checkVersion(f, versions[refs[i]]); err != nil {
			return err
		}
	}
	return err
}

func (w *writer) checkVersion(f *store.Folder, expected int64) error {
	version := f.Version
	if e := w.touched[f.ID]; e != nil && e.before != nil {
		version = e.before.Version
	}
	switch {
	case version == expected:
		return nil
	case w.view.rights.reads(f):
		return fault.Conflict.Errorf("%s is at version %d, not %d", w.view.rights.label(f), version, expected).
			WithRepair("read it again, and retry if the change still makes sense")
	}
	return fault.Conflict.Errorf("%s is not at version %d", w.view.rights.label(f), expected).
		WithRepair("retry without a version if the change still makes sense")
}
