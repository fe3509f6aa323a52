package plan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
)

// update patches the selected folders, and returns their ids.
func (w *Planner) update(u *folderv1.UpdateStep) ([]string, error) {
	if err := CheckVersions(w.view, w.editor.Original, u.GetVersions()); err != nil {
		return nil, err
	}
	if u.GetPatch() == nil {
		return w.updateEach(u.GetFolders())
	}
	if err := checkNoCaptures(u.GetPatch(), u.GetFrom()); err != nil {
		return nil, err
	}
	patches, err := w.readPatches([]*folderv1.Patch{u.GetPatch()})
	if err != nil {
		return nil, err
	}
	selected, err := w.selectTargets(u.GetKeys(), u.GetFrom(), u.GetQuery())
	if err != nil {
		return nil, err
	}
	return w.patch(selected, func(int) *folderv1.Patch { return patches[0] })
}

var builtInMention = regexp.MustCompile(`\{(#|created_at) *[}|]`)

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
		patch.GetTags().GetValues(), patch.GetAddTags(), patch.GetRemoveTags(),
		slices.Collect(maps.Values(patch.GetMetadata())))
	for _, name := range p.Captures {
		mention := regexp.MustCompile(`\{` + regexp.QuoteMeta(name) + ` *[}|:]`)
		if slices.ContainsFunc(texts, mention.MatchString) {
			return fault.InvalidPayload.Errorf("an update does not fill in the capture {%s}", name).
				WithRepair("to rename or move by pattern, use the action move with {%[1]s} in to; "+
					"to store the text {%[1]s} itself, give the capture another name", name)
		}
	}
	if builtInMention.MatchString(patch.GetName()) {
		return fault.InvalidPayload.Errorf("an update does not fill in {#} or {created_at}").
			WithRepair("use the action move with it in to; to store that text as a name, select the folders with keys")
	}
	return nil
}

func (w *Planner) updateEach(items []*folderv1.FolderPatch) ([]string, error) {
	patches, err := w.readPatches(lists.Map(items, (*folderv1.FolderPatch).GetPatch))
	if err != nil {
		return nil, err
	}
	folders, err := w.view.Resolve(lists.Map(items, (*folderv1.FolderPatch).GetId), false)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if item.Version != nil {
			if err := checkVersion(w.view.Rights, folders[i], w.editor.Original(folders[i].ID),
				item.GetVersion()); err != nil {
				return nil, fault.InItem(i, len(items), err)
			}
		}
	}
	return w.patch(&targets{folders: folders, listed: true}, func(i int) *folderv1.Patch { return patches[i] })
}

// readPatches checks patches, and returns them with each parent as an id, or "" for the top.
func (w *Planner) readPatches(given []*folderv1.Patch) ([]*folderv1.Patch, error) {
	parents := make([]string, len(given))
	for i, p := range given {
		named := folder.ApplyPatch(&folder.Folder{}, p)
		if named == 0 {
			err := fault.InvalidPayload.Errorf("the patch changes nothing").
				WithRepair("give a name, parent, description, tags, add_tags, remove_tags or metadata")
			return nil, fault.InItem(i, len(given), err)
		}
		if err := w.view.Rights.MayUseFields(named); err != nil {
			return nil, fault.InItem(i, len(given), err)
		}
		parents[i] = cmp.Or(p.GetParent(), folderpath.Top)
	}
	folders, walks, err := w.view.Locate(parents)
	patches := slices.Clone(given)
	for i, f := range folders {
		switch {
		case f == nil && walks[i] != nil:
			return nil, fault.InItem(i, len(given), w.view.PathError(walks[i]))
		case f == nil:
			return nil, fault.InItem(i, len(given), w.view.NamingSurvivor(parents[i], tree.NoParent(parents[i])))
		case given[i].Parent != nil:
			patches[i] = proto.CloneOf(given[i])
			patches[i].Parent = &f.ID
		}
	}
	return patches, err
}

// patch applies to each selected folder the patch that patchFor gives. Patches to one folder add up.
func (w *Planner) patch(selected *targets, patchFor func(i int) *folderv1.Patch) ([]string, error) {
	var edits []*change.Effect
	byID := make(map[string]*change.Effect, len(selected.folders))
	for i, f := range selected.folders {
		if byID[f.ID] == nil {
			byID[f.ID] = selected.newEdit(i, folder.Clone(f))
			edits = append(edits, byID[f.ID])
		}
		folder.ApplyPatch(byID[f.ID].After, patchFor(i))
	}
	return lists.Map(edits, change.EffectID), w.applyTo(selected, edits)
}
