package directussync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Directus has no lock that a client can take, so an editor's write can cross one of the sync's. The functions in
// this file look at what the last round wrote, and mend what came of that.

// mendRaces gives errStale if it has written to Directus.
func (p *pass) mendRaces(ctx context.Context) error {
	deleted := tree{}
	for id, op := range p.state.pendingRemote {
		if op.kind() == deleting && !p.remote.tree.has(id) {
			deleted[id] = *op.Before
		}
	}
	if err := p.mendCycles(ctx, deleted); err != nil {
		return err
	}
	return p.mendStrays(ctx, deleted)
}

// mend makes a write that repairs a folder or file, at most once in a pass. It reports whether Directus took it.
func (p *pass) mend(ctx context.Context, id string, write func() error) (bool, error) {
	if p.mended[id] {
		return false, nil
	}
	p.mended[id] = true
	if err := p.checkLease(ctx); err != nil {
		return false, err
	}
	err := write()
	if _, isRejection := errors.AsType[*rejection](err); isRejection {
		return false, nil
	}
	return err == nil, err
}

// mendCycles takes back a move of the sync's that has closed a cycle with an editor's. To the next round that
// looks like any other move in Directus, which wins.
func (p *pass) mendCycles(ctx context.Context, deleted tree) error {
	if len(p.state.pendingRemote) == 0 {
		return nil
	}
	for _, id := range slices.Concat(p.remote.tree.cycles()...) {
		op, isPending := p.state.pendingRemote[id]
		if !isPending || !op.moves() || p.remote.tree[id].Parent != op.After.Parent {
			continue
		}
		home := op.Before.Parent
		for range deleted.ancestry(home) {
			home = deleted[home].Parent
		}
		if p.remote.tree.lacks(home) || slices.Contains(p.remote.tree.ancestry(home), id) {
			home = ""
		}
		mended, err := p.mend(ctx, id, func() error {
			_, err := p.directus.moveFolders(ctx, []string{id}, op.After.Parent, home)
			return err
		})
		if err != nil {
			return err
		}
		if mended {
			p.report.conflict(fmt.Sprintf("the move of the folder %q made a cycle with an editor's; Directus wins",
				op.After.Name))
			return fmt.Errorf("%w: a move was taken back", errStale)
		}
	}
	return nil
}

// mendStrays looks for files that lost their folder to the last round's deletes.
//
// Directus runs the sparing delete as a read followed by a delete, and a file that arrives between the two ends
// up at the top. If it was moved there, its revision names the folder, and it is put back. An upload leaves no
// such trace, and a guess could publish the file, so the change gets a note.
func (p *pass) mendStrays(ctx context.Context, deleted tree) error {
	if len(deleted) == 0 {
		return nil
	}
	var unexplained []string
	var stale error
	for id, f := range p.remote.files {
		last, known := p.memory.reported[id]
		if f.folder != "" || known && last.folder == "" {
			continue
		}
		folder, wasMoved, err := p.directus.lastMove(ctx, id)
		mended := false
		if err == nil && deleted.has(folder) {
			mended, err = p.mend(ctx, id, func() error { return p.putBack(ctx, id, folder, deleted) })
		}
		switch {
		case err != nil:
			return err
		case mended:
			stale = fmt.Errorf("%w: files were put back", errStale)
		case deleted.has(folder), !wasMoved && (!known || p.remote.tree.has(last.folder)):
			unexplained = append(unexplained, id)
		}
	}
	return cmp.Or(p.noteStrays(ctx, unexplained, deleted), stale)
}

// putBack moves a stray file to the survivor of its folder, or else makes that folder again.
func (p *pass) putBack(ctx context.Context, id, folder string, deleted tree) error {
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
	slices.Sort(files)
	var names []string
	for _, id := range files[:min(len(files), maxListed)] {
		names = append(names, fmt.Sprintf("%.100q (%s)", p.remote.files[id].name, id))
	}
	note := fmt.Sprintf("While folders were being removed in Directus, %s arrived without a folder, and may have "+
		"been meant for one of them: %.3500s.", counted(len(files), "file", "files"), strings.Join(names, ", "))
	p.report.sayOnce(note, &p.report.conflicts)
	return p.note(ctx, slices.Collect(maps.Keys(deleted)), note)
}
