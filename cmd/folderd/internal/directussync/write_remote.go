package directussync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// writeRemote carries out the plan in Directus, and returns what could not be done.
func (p *pass) writeRemote(ctx context.Context) ([]obstacle, error) {
	w := &remoteWriter{pass: p, current: p.remote.tree, arrived: map[string]int{}}
	moves, err := w.plannedMoves(ctx)
	if err != nil || len(moves)+len(p.plan.remoteOps) == 0 {
		return nil, errors.Join(err, p.restoreDefaultFolder(ctx))
	}
	w.current, p.state.pendingRemote = maps.Clone(p.remote.tree), byID(p.plan.remoteOps)
	for _, m := range moves {
		if m.isFile {
			p.state.moves[m.id] = fileMove{To: []string{m.to}, Version: m.version}
		}
	}
	if err := p.save(ctx); err != nil {
		return nil, err
	}
	defer func() { p.report.filesMoved(w.arrived, p.plan.wantRemote) }()
	moveAll := func(ctx context.Context) error { return w.moveAll(ctx, moves) }
	for _, stage := range []func(context.Context) error{w.create, w.rename, moveAll, p.restoreDefaultFolder, w.delete} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return w.obstacles, nil
}

// A remoteWriter makes one round's writes to Directus.
type remoteWriter struct {
	*pass
	// current is Directus's tree, as the writes so far have left it.
	current tree
	// stuck has the moves that cannot be made, and obstacles all that cannot be done.
	stuck     []move
	obstacles []obstacle
	// arrived counts the files that were moved to each folder.
	arrived map[string]int
	// written counts the folders and files that were changed, and retries the rejections of known obstacles.
	written, retries int
}

// done records an operation, or its last part.
func (w *remoteWriter) done(op operation) {
	w.state.record(op)
	w.reportRemote(op)
}

func byDepth(op operation) int { return op.depth }

// sendOperations is send for operations. It notes each that Directus refuses as an obstacle.
func (w *remoteWriter) sendOperations(
	ctx context.Context, verb string, ops []operation, write func([]string) error,
) error {
	ids := make([]string, len(ops))
	for i, op := range ops {
		ids[i] = op.ID
	}
	err := w.send(ctx, ids, write)
	for _, id := range ids {
		if why := w.refusedRemote[id]; why != "" {
			w.block(id, verb, why)
		}
	}
	return err
}

// block notes that something cannot be done to a folder.
func (w *remoteWriter) block(id, verb, why string) {
	path := w.plan.wantRemote.path(id)
	if w.remote.tree.has(id) {
		path = w.remote.tree.path(id)
	}
	problem := fmt.Sprintf("the folder %s cannot be %s: %s", path, verb, why)
	w.obstacles = append(w.obstacles, obstacle{id: id, text: problem})
}

func (w *remoteWriter) create(ctx context.Context) error {
	for _, level := range group(ofKind(w.plan.remoteOps, creating), byDepth) {
		var ready []operation
		for _, op := range level {
			if w.current.lacks(op.After.Parent) {
				w.block(op.ID, "created", "it waits for its parent")
			} else {
				ready = append(ready, op)
			}
		}
		err := w.sendOperations(ctx, "created", ready, func(ids []string) error {
			if err := w.directus.createFolders(ctx, ids, w.plan.wantRemote); err != nil {
				return err
			}
			for _, id := range ids {
				w.current[id] = w.plan.wantRemote[id]
				w.done(w.state.pendingRemote[id])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *remoteWriter) rename(ctx context.Context) error {
	renames := slices.DeleteFunc(slices.Clone(w.plan.remoteOps), func(op operation) bool { return !op.renames() })
	byNames := func(op operation) [2]string { return [2]string{op.Before.Name, op.After.Name} }
	for _, alike := range group(renames, byNames) {
		err := w.sendOperations(ctx, "renamed", alike, func(ids []string) error {
			renamed, err := w.directus.renameFolders(ctx, ids, alike[0].Before.Name, alike[0].After.Name)
			for _, id := range renamed {
				if op := w.state.pendingRemote[id]; op.moves() {
					w.state.record(op.only(true, false))
				} else {
					w.done(op)
				}
			}
			return allChanged(ids, renamed, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// allChanged gives errStale if an editor has changed one of the folders or files since it was read, because the
// writes that follow count on the ones before.
func allChanged(asked, changed []string, err error) error {
	if err == nil && len(changed) < len(asked) {
		return fmt.Errorf("%w: an editor was quicker than the sync", errStale)
	}
	return err
}

// delete goes up a level at a time, because Directus spares a folder that still has a child.
// The next round decides anew about any folder that was spared.
func (w *remoteWriter) delete(ctx context.Context) error {
	deletes := ofKind(w.plan.remoteOps, deleting)
	if len(deletes) == 0 {
		return nil
	}
	// The round may have been long, and nothing in Directus keeps a folder that its configuration names.
	references, err := w.directus.references(ctx)
	if err != nil {
		return err
	}
	for _, h := range references {
		if w.remote.tree.has(h.Folder) && !w.plan.wantRemote.has(h.Folder) {
			return fmt.Errorf("%w: Directus has come to name a folder that was to be deleted", errStale)
		}
	}
	occupied := map[string]bool{}
	for _, m := range w.stuck {
		occupied[m.from] = true
	}
	for _, level := range group(deletes, byDepth) {
		var ready []operation
		for _, op := range level {
			if occupied[op.ID] {
				w.block(op.ID, "removed", "it waits for what is in it")
			} else {
				ready = append(ready, op)
			}
		}
		err := w.sendOperations(ctx, "removed", ready, func(ids []string) error {
			spared, err := w.directus.deleteEmptyFolders(ctx, ids)
			w.incomplete = w.incomplete || len(spared) > 0
			for _, id := range ids {
				if err == nil && !slices.Contains(spared, id) {
					w.done(w.state.pendingRemote[id])
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, op := range level {
			if occupied[op.ID] || w.refusedRemote[op.ID] != "" {
				occupied[op.Before.Parent] = true
			}
		}
	}
	return nil
}
