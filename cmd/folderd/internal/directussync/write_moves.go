package directussync

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A move takes a folder or a file from one folder to another in Directus.
type move struct {
	id string
	route
	// version is that of a file's wish.
	version int64
}

// A route is what several moves must share to go in one request.
type route struct {
	isFile   bool
	from, to string
}

// plannedMoves returns the moves of the plan's folders, of the pending files, and of the files in merged folders.
func (w *remoteWriter) plannedMoves(ctx context.Context) ([]move, error) {
	wishes, err := w.standingWishes(ctx)
	if err != nil {
		return nil, err
	}
	var moves []move
	for _, op := range w.plan.remoteOps {
		if op.moves() {
			moves = append(moves, move{id: op.ID, route: route{from: op.Before.Parent, to: op.After.Parent}})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(wishes)) {
		f, exists := w.remote.files[id]
		if to := wishes[id].folder; exists && f.folder != to && !w.plan.wantRemote.lacks(to) {
			r := route{isFile: true, from: f.folder, to: to}
			moves = append(moves, move{id: id, route: r, version: wishes[id].version})
		}
	}
	return moves, nil
}

// standingWishes returns the wishes for the files that are to move, now that folderd has heard of editors' moves.
func (w *remoteWriter) standingWishes(ctx context.Context) (map[string]wish, error) {
	standing := map[string]wish{}
	if len(w.local.wishes) > 0 {
		pending, _, err := w.folderd.wishes(ctx, &folderv1.ListFilesRequest{Pending: true})
		if err != nil {
			return nil, err
		}
		for id, now := range pending {
			if before, wasPending := w.local.wishes[id]; wasPending && before != now {
				return nil, fmt.Errorf("%w: a file was filed again", errStale)
			} else if wasPending {
				standing[id] = now
			}
		}
	}
	// A file in a merged folder is not pending, since folderd takes that folder for its survivor.
	survivors := map[string]bool{}
	for _, f := range w.remote.files {
		if survivor := w.plan.merges[f.folder]; survivor != "" {
			survivors[survivor] = true
		}
	}
	for _, survivor := range slices.Sorted(maps.Keys(survivors)) {
		wishes, _, err := w.folderd.wishes(ctx, &folderv1.ListFilesRequest{From: survivor})
		if fault.NotFound.Is(err) {
			return nil, fmt.Errorf("%w: the survivor of a merge has left folderd", errStale)
		} else if err != nil {
			return nil, err
		}
		for id, now := range wishes {
			if w.plan.merges[w.remote.files[id].folder] == now.folder && now.folder == survivor {
				standing[id] = now
			}
		}
	}
	return standing, nil
}

// moveAll makes the moves in waves. Nothing moves until its destination is in place, which also rules out cycles.
// A folder waits for what is to leave it, so that no file passes through a place in which others could read it.
// Only where moves wait for each other in a ring does a folder go first.
func (w *remoteWriter) moveAll(ctx context.Context, open []move) error {
	for len(open) > 0 {
		free, blocked := w.split(open, w.stuck, true)
		if len(blocked) == 0 {
			if free, open = w.split(open, open, true); len(free) == 0 {
				free, open = w.split(open, open, false)
			}
			if len(free) > 0 {
				if err := w.moveWave(ctx, free); err != nil {
					return err
				}
				continue
			}
			blocked = open // They lead into a cycle that editors have made.
		}
		for _, m := range blocked {
			w.blockMove(m, "it waits for another folder or file")
		}
		open = free
	}
	return nil
}

// split sorts moves by whether they must wait for one of the others. With leaversFirst, a folder waits for the
// moves that take something out of it.
func (w *remoteWriter) split(moves, others []move, leaversFirst bool) (free, waiting []move) {
	moving, beingLeft := map[string]bool{}, map[string]bool{}
	for _, alike := range group(others, func(m move) route { return m.route }) {
		for _, m := range alike {
			moving[m.id] = !m.isFile
		}
		destination := w.plan.wantRemote.ancestry(alike[0].to)
		for _, id := range w.current.ancestry(alike[0].from) {
			beingLeft[id] = beingLeft[id] || leaversFirst && !slices.Contains(destination, id)
		}
	}
	isAway := func(id string) bool { return moving[id] || !w.current.has(id) }
	for _, m := range moves {
		if !m.isFile && beingLeft[m.id] || slices.ContainsFunc(w.plan.wantRemote.ancestry(m.to), isAway) {
			waiting = append(waiting, m)
		} else {
			free = append(free, m)
		}
	}
	return free, waiting
}

func (w *remoteWriter) moveWave(ctx context.Context, moves []move) error {
	for _, alike := range group(moves, func(m move) route { return m.route }) {
		ids := make([]string, len(alike))
		for i, m := range alike {
			ids[i] = m.id
		}
		write := w.moveFolders
		if alike[0].isFile {
			write = w.moveFiles
		}
		if err := w.send(ctx, ids, func(ids []string) error { return write(ctx, ids, alike[0].route) }); err != nil {
			return err
		}
		for _, m := range alike {
			if why := w.refusedRemote[m.id]; why != "" {
				w.blockMove(m, why)
			}
		}
	}
	return nil
}

func (w *remoteWriter) moveFolders(ctx context.Context, ids []string, r route) error {
	moved, err := w.directus.moveFolders(ctx, ids, r.from, r.to)
	for _, id := range moved {
		w.current.setParent(id, r.to)
		w.done(w.state.pendingRemote[id])
	}
	return allChanged(ids, moved, err)
}

func (w *remoteWriter) moveFiles(ctx context.Context, ids []string, r route) error {
	moved, err := w.directus.moveFiles(ctx, ids, r.from, r.to)
	if err != nil {
		return err
	}
	var reports []*folderv1.FileReport
	for _, id := range moved {
		f := w.remote.files[id]
		f.folder = r.to
		w.remote.files[id] = f
		w.arrived[r.to]++
		reports = append(reports, f.report(id, w.state.moves[id].Version))
	}
	if _, err := w.putFiles(ctx, reports); err != nil {
		return err
	}
	for _, id := range ids {
		delete(w.state.moves, id)
	}
	if len(moved) < len(ids) { // A file is not where it was thought to be, perhaps without a stamp to show that.
		w.memory.files.byID = nil
	}
	return allChanged(ids, moved, nil)
}

func (w *remoteWriter) blockMove(m move, why string) {
	w.stuck = append(w.stuck, m)
	verb := "moved to " + w.plan.wantRemote.path(m.to)
	if !m.isFile {
		w.block(m.id, verb, why)
		return
	}
	delete(w.state.moves, m.id)
	w.obstacles = append(w.obstacles, obstacle{
		id:      m.id,
		folders: []string{m.from, m.to},
		text: fmt.Sprintf("the file %q (%s) in %s cannot be %s: %s",
			w.remote.files[m.id].name, m.id, w.remote.tree.path(m.from), verb, why),
	})
}
