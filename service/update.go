package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/pattern"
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
		shown, err := w.runAndPresent(request, func() ([]string, error) { return w.update(request, "") })
		return &folderv1.UpdateResponse{Folders: shown}, err
	})
}

func (j *job) expectUpdate(u updating) {
	j.slow = j.slow || u.GetQuery() != nil
	for _, key := range u.GetKeys().GetValues() {
		j.expectPatch(key, u.GetPatch())
	}
	for _, f := range u.GetFolders() {
		j.expectPatch(f.GetId(), f.GetPatch())
	}
}

func (j *job) expectPatch(ref string, p *folderv1.Patch) {
	j.expect(ref)
	if p.GetParent() != "" {
		j.slow = true // A move may carry any number of folders along.
		j.prefetch.Folders = appendIDs(j.prefetch.Folders, []string{p.GetParent()})
		j.expectChildCounts(ref)
	} else if id, ok := folder.ParseID(ref); ok && p.GetName() != "" {
		j.prefetch.Names = append(j.prefetch.Names, store.NewName{Renamed: id, Name: strings.ReplaceAll(p.GetName(), "\x00", "")})
	}
}

// update patches the selected folders, and returns their ids.
func (w *writer) update(u updating, from string) ([]string, error) {
	if err := w.checkVersions(u.GetVersions()); err != nil {
		return nil, err
	}
	if u.GetPatch() == nil {
		return w.updateEach(u.GetFolders())
	}
	if err := checkNoCaptures(u.GetPatch(), from); err != nil {
		return nil, err
	}
	patches, err := w.readPatches([]*folderv1.Patch{u.GetPatch()})
	if err != nil {
		return nil, err
	}
	selected, err := w.selectTargets(u.GetKeys(), from, u.GetQuery())
	if err != nil {
		return nil, err
	}
	return w.patch(selected, func(int) *folderv1.Patch { return patches[0] })
}

// checkNoCaptures refuses a patch that mentions a capture of its step's from. Only a to is filled in,
// so every match would get the text "{x}" itself.
func checkNoCaptures(patch *folderv1.Patch, from string) error {
	if !folderpath.Is(from) {
		return nil
	}
	p, err := pattern.Parse(from)
	if err != nil {
		return err
	}
	texts := slices.Concat([]string{patch.GetName(), patch.GetParent(), patch.GetDescription()},
		patch.GetTags().GetValues(), patch.GetAddTags(), patch.GetRemoveTags(), slices.Collect(maps.Values(patch.GetMetadata())))
	for _, name := range p.Captures {
		capture := "{" + name + "}"
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, capture) }) {
			return fault.InvalidPayload.Errorf("an update does not fill in the capture %s", capture).
				WithRepair("to rename or move by pattern, use the action move with %[1]s in to; to store the text %[1]s itself, give the capture another name", capture)
		}
	}
	return nil
}

func (w *writer) updateEach(items []*folderv1.FolderPatch) ([]string, error) {
	patches, err := w.readPatches(lists.Map(items, (*folderv1.FolderPatch).GetPatch))
	if err != nil {
		return nil, err
	}
	folders, err := w.view.resolve(lists.Map(items, (*folderv1.FolderPatch).GetId), false)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if item.Version != nil {
			if err := w.checkVersion(folders[i], item.GetVersion()); err != nil {
				return nil, fault.InItem(i, len(items), err)
			}
		}
	}
	return w.patch(&targets{folders: folders, listed: true}, func(i int) *folderv1.Patch { return patches[i] })
}

// readPatches checks patches, and returns them with each parent as an id, or "" for the top.
func (w *writer) readPatches(given []*folderv1.Patch) ([]*folderv1.Patch, error) {
	parents := make([]string, len(given))
	for i, p := range given {
		named := folder.ApplyPatch(&folder.Folder{}, p)
		if named == 0 {
			err := fault.InvalidPayload.Errorf("the patch changes nothing").WithRepair("give a name, parent, description, tags, add_tags, remove_tags or metadata")
			return nil, fault.InItem(i, len(given), err)
		}
		if err := w.view.rights.MayUseFields(named); err != nil {
			return nil, fault.InItem(i, len(given), err)
		}
		parents[i] = cmp.Or(p.GetParent(), folderpath.Top)
	}
	folders, walks, err := w.view.locate(parents)
	patches := slices.Clone(given)
	for i, f := range folders {
		switch {
		case f == nil && walks[i] != nil:
			return nil, fault.InItem(i, len(given), w.view.pathError(walks[i]))
		case f == nil:
			return nil, fault.InItem(i, len(given), w.view.namingSurvivor(parents[i], noParent(parents[i])))
		case given[i].Parent != nil:
			patches[i] = proto.CloneOf(given[i])
			patches[i].Parent = &f.ID
		}
	}
	return patches, err
}

// patch applies to each selected folder the patch that patchFor gives. Patches to one folder add up.
func (w *writer) patch(selected *targets, patchFor func(i int) *folderv1.Patch) ([]string, error) {
	var edits []*edit
	byID := make(map[string]*edit, len(selected.folders))
	for i, f := range selected.folders {
		if byID[f.ID] == nil {
			byID[f.ID] = selected.newEdit(i, folder.Clone(f))
			edits = append(edits, byID[f.ID])
		}
		folder.ApplyPatch(byID[f.ID].after, patchFor(i))
	}
	return lists.Map(edits, editID), w.applyTo(selected, edits)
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

func (w *writer) checkVersion(f *folder.Folder, expected int64) error {
	version := f.Version
	if e := w.touched[f.ID]; e != nil && e.before != nil {
		version = e.before.Version
	}
	switch {
	case version == expected:
		return nil
	case w.view.rights.Reads(f):
		return fault.Conflict.Errorf("%s is at version %d, not %d", w.view.rights.Label(f), version, expected).
			WithRepair("read it again, and retry if the change still makes sense")
	}
	return fault.Conflict.Errorf("%s is not at version %d", w.view.rights.Label(f), expected).
		WithRepair("retry without a version if the change still makes sense")
}
