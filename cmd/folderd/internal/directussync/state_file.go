package directussync

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A stateFile is the state as releases kept it before it moved into folderd's database.
type stateFile struct {
	Format        int
	Tenant        string
	Revision      int64
	Project       string `json:"directus_project"`
	Folders       tree
	PendingLocal  []operation `json:"pending_in_folderd"`
	PendingRemote []operation `json:"pending_in_directus"`
	// Merges says what was moved out of each merged folder, by that folder's id.
	Merges map[string]struct {
		Files      []string
		WasDefault bool `json:"was_default_folder"`
		// In has the folder to which they were moved, or two while they were being moved on.
		In []string
	}
}

// These keys in a state's site say that an earlier release moved the default upload folder for a merge.
const (
	siteDefaultFrom = "default-from"
	siteDefaultTo   = "default-to"
)

// takeOver starts the state, from the state file if there is one. revision is folderd's.
func (p *pass) takeOver(ctx context.Context, revision int64) error {
	old, err := p.readStateFile(revision)
	if err != nil {
		return err
	}
	p.state.site[siteProject] = old.Project
	maps.Copy(p.state.folders, old.Folders)
	p.state.pendingLocal, p.state.pendingRemote = byID(old.PendingLocal), byID(old.PendingRemote)
	if p.config.DryRun {
		return nil
	}
	// Earlier releases counted files under this holder.
	if _, err := p.folderd.SetHolds(ctx, &folderv1.SetHoldsRequest{Holder: holder, Replace: true}); err != nil {
		return err
	}
	// folderd hears of a merge's files in the folder that they came from, and then of the sync's own move.
	var reports []*folderv1.FileReport
	in := map[string][]string{}
	for origin, merge := range old.Merges {
		for _, id := range merge.Files {
			reports, in[id] = append(reports, &folderv1.FileReport{Id: id, Folder: origin}), merge.In
		}
		if merge.WasDefault && len(merge.In) > 0 {
			p.state.site[siteDefaultFrom], p.state.site[siteDefaultTo] = origin, merge.In[len(merge.In)-1]
		}
	}
	if _, err := p.putFiles(ctx, reports); err != nil {
		return err
	}
	clear(p.memory.reported)
	wishes, _, err := p.folderd.wishes(ctx, &folderv1.ListFilesRequest{})
	if err != nil {
		return err
	}
	for id, w := range wishes {
		if in[id] != nil {
			p.state.moves[id] = fileMove{To: in[id], Version: w.version}
		}
	}
	if err := p.save(ctx); err != nil || old.Format == 0 {
		return err
	}
	p.report.notice("The state in " + p.config.StateFile +
		" is now in folderd's database. The file is no longer read.")
	return nil
}

// readStateFile returns an empty state if there is no file.
func (p *pass) readStateFile(revision int64) (old stateFile, err error) {
	content, err := os.ReadFile(p.config.StateFile)
	switch {
	case p.config.StateFile == "", errors.Is(err, fs.ErrNotExist), err == nil && len(content) == 0:
		return old, nil
	case err != nil:
		return old, fmt.Errorf("--state: %w", err)
	}
	var problem string
	switch tenant := p.folderd.tenant; {
	case json.Unmarshal(content, &old) != nil, old.Format != 1, old.Folders == nil:
		problem = "is not a state file of this sync, or is damaged"
	case old.Tenant != "" && old.Tenant != tenant:
		problem = fmt.Sprintf("belongs to the tenant %q, not %q", old.Tenant, tenant)
	case old.Revision > revision:
		problem = fmt.Sprintf("has seen revision %d, but folderd is at %d, "+
			"so its database is another one or was restored",
			old.Revision, revision)
	default:
		return old, nil
	}
	return old, fmt.Errorf("%s %s; leave out --state to start with a first pass, which deletes nothing",
		p.config.StateFile, problem)
}

// restoreDefaultFolder moves the default upload folder back when an earlier release's merge of it is undone.
func (p *pass) restoreDefaultFolder(ctx context.Context) error {
	from, to := p.state.site[siteDefaultFrom], p.state.site[siteDefaultTo]
	home := cmp.Or(p.local.forwards[from], from)
	if from == "" || p.remote.defaultFolder == to && (home == to || !p.remote.tree.has(home)) {
		return nil
	}
	if p.remote.defaultFolder == to {
		err := p.directus.call(ctx, http.MethodPatch, "/settings?fields=storage_default_folder",
			object{"storage_default_folder": home}, nil)
		if err != nil {
			return err
		}
		p.report.notice("In Directus: made " + p.remote.tree.path(home) + " the default upload folder")
		p.again, p.state.site[siteDefaultTo] = true, home
		return nil
	}
	delete(p.state.site, siteDefaultFrom) // An editor has chosen another.
	delete(p.state.site, siteDefaultTo)
	return nil
}
