package directussync

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// findStrays looks for files that lost their folder to the last round's deletes.
//
// Directus runs the sparing delete as a read followed by a delete, and a file that arrives between the two ends
// up at the top. If it was moved there, its revision names the folder, and it is put back. An upload leaves no
// such trace, and a guess could publish the file, so the change gets a note.
func (p *pass) findStrays(ctx context.Context) error {
	deleted := tree{}
	for id, op := range p.state.pendingRemote {
		if op.kind() == deleting && !p.remote.tree.has(id) {
			deleted[id] = *op.Before
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	var unexplained []string
	meantFor := map[string]string{}
	for id, f := range p.remote.files {
		last, known := p.memory.reported[id]
		if f.folder != "" || known && last.folder == "" {
			continue
		}
		folder, wasMoved, err := p.directus.lastMove(ctx, id)
		switch {
		case err != nil:
			return err
		case deleted.has(folder):
			meantFor[id] = folder
		case !wasMoved && (!known || p.remote.tree.has(last.folder)):
			unexplained = append(unexplained, id)
		}
	}
	if err := p.noteStrays(ctx, unexplained, deleted); err != nil || len(meantFor) == 0 {
		return err
	}
	for id, folder := range meantFor {
		if err := p.putBack(ctx, id, folder, deleted); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: files were put back", errStale)
}

// lastMove returns the folder that a file's revisions last name, and reports whether they name any.
func (d *directus) lastMove(ctx context.Context, id string) (folder string, wasMoved bool, err error) {
	query := matching(allOf(equals("collection", "directus_files"), equals("item", id)))
	query.Set("fields", "delta")
	query.Set("sort", "-id")
	var revisions []struct{ Delta object }
	err = d.get(ctx, "/revisions", query, &revisions)
	for _, revision := range revisions {
		if _, wasMoved := revision.Delta["folder"]; wasMoved {
			return canonical(text(revision.Delta, "folder")), true, nil
		}
	}
	return "", false, err
}

// putBack moves a stray file to the survivor of its folder, or else makes that folder again.
func (p *pass) putBack(ctx context.Context, id, folder string, deleted tree) error {
	if err := p.checkLease(ctx); err != nil {
		return err
	}
	if survivor := p.local.forwards[folder]; p.remote.tree.has(survivor) {
		folder = survivor
	}
	for _, lost := range slices.Backward(deleted.ancestry(folder)) {
		if p.remote.tree.has(lost) { // It was made for another file.
			continue
		}
		if parent := deleted[lost].Parent; !deleted.has(parent) && p.remote.tree.lacks(parent) {
			deleted.setParent(lost, "")
		}
		if err := p.directus.createFolders(ctx, []string{lost}, deleted); err != nil {
			return err
		}
		p.state.folders[lost], p.remote.tree[lost] = deleted[lost], deleted[lost]
	}
	if _, err := p.directus.moveFiles(ctx, []string{id}, "", folder); err != nil {
		return err
	}
	p.report.conflict(fmt.Sprintf("the file %q was moved into a folder as that was being deleted, so it is put back",
		p.remote.files[id].name))
	return nil
}

// noteStrays names the files on the changes that deleted the folders.
func (p *pass) noteStrays(ctx context.Context, files []string, deleted tree) error {
	if len(files) == 0 {
		return nil
	}
	var deletes []obstacle
	for id := range deleted {
		deletes = append(deletes, obstacle{id: id})
	}
	byFolder, err := p.revisionsOf(ctx, deletes)
	if err != nil {
		return err
	}
	slices.Sort(files)
	var names []string
	for _, id := range files[:min(len(files), 5)] {
		names = append(names, fmt.Sprintf("%.100q (%s)", p.remote.files[id].name, id))
	}
	note := fmt.Sprintf("While folders were being removed in Directus, %s arrived without a folder, and may have "+
		"been meant for one of them: %s.", counted(len(files), "file"), strings.Join(names, ", "))
	if slices.ContainsFunc(p.progress.GetRemarks(), func(r *folderv1.SyncRemark) bool { return r.GetText() == note }) {
		return nil
	}
	p.report.notice(note)

	revisions := slices.Concat(slices.Collect(maps.Values(byFolder))...)
	slices.Sort(revisions)
	revisions = slices.Compact(revisions)
	for _, revision := range revisions[max(0, len(revisions)-maxNotes):] {
		p.progress.Remarks = append(p.progress.Remarks, &folderv1.SyncRemark{Revision: revision, Text: note})
	}
	// Once the files are reported, nothing shows that they were strays.
	return p.store(ctx, &folderv1.SaveSyncStateRequest{Progress: p.progress})
}
