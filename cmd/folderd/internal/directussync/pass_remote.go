package directussync

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// writeRemote carries out the plan in Directus. Files move once their new folders exist, and before
// their old ones are deleted.
func (p *pass) writeRemote(ctx context.Context) error {
	w := &remoteWriter{pass: p}
	for _, stage := range []func(context.Context) error{w.create, w.update, w.rehome, w.merge, w.delete} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A remoteWriter makes one round's writes to Directus.
type remoteWriter struct {
	*pass
	foldersDone, filesDone int
}

func (w *remoteWriter) done(op operation) {
	w.state.record(op)
	w.reportRemote(op)
	w.foldersDone++
	w.showProgress()
}

func (w *remoteWriter) showProgress() {
	w.config.Progress(fmt.Sprintf("Writing to Directus: %d of %d folders, and %d files moved", w.foldersDone, len(w.plan.remote), w.filesDone))
}

func (w *remoteWriter) create(ctx context.Context) error {
	w.showProgress()
	for batch := range slices.Chunk(ofKind(w.plan.remote, creating), w.batchSize) {
		if err := w.directus.createFolders(ctx, batch); err != nil {
			return err
		}
		for _, op := range batch {
			w.done(op)
		}
	}
	return nil
}

// batches groups the operations that have the same key, in the order in which the keys first appear.
func batches[Key comparable](ops []operation, size int, key func(operation) Key) [][]operation {
	var groups [][]operation
	open := map[Key]int{}
	for _, op := range ops {
		i, ok := open[key(op)]
		if !ok || len(groups[i]) == size {
			i = len(groups)
			open[key(op)], groups = i, append(groups, nil)
		}
		groups[i] = append(groups[i], op)
	}
	return groups
}

func operationIDs(ops []operation) []string {
	ids := make([]string, len(ops))
	for i, op := range ops {
		ids[i] = op.ID
	}
	return ids
}

// A fieldChange is what several updates must share to go in one request.
type fieldChange struct {
	depth    int
	from, to string
}

// update renames, and then moves. It stops at a folder that an editor has changed since it was read,
// because the moves that follow count on the ones before.
func (w *remoteWriter) update(ctx context.Context) error {
	updates := ofKind(w.plan.remote, updating)

	renames := slices.DeleteFunc(slices.Clone(updates), func(op operation) bool { return !op.renames() })
	for _, batch := range batches(renames, w.batchSize, func(op operation) fieldChange { return fieldChange{0, op.Before.Name, op.After.Name} }) {
		renamed, err := w.directus.renameFolders(ctx, operationIDs(batch), batch[0].Before.Name, batch[0].After.Name)
		if err != nil {
			return err
		}
		err = eachChanged(batch, renamed, func(op operation) {
			if op.moves() {
				w.state.record(op.only(true, false))
			} else {
				w.done(op)
			}
		})
		if err != nil {
			return err
		}
	}

	moves := slices.DeleteFunc(updates, func(op operation) bool { return !op.moves() })
	for _, batch := range batches(moves, w.batchSize, func(op operation) fieldChange { return fieldChange{op.depth, op.Before.Parent, op.After.Parent} }) {
		moved, err := w.directus.moveFolders(ctx, operationIDs(batch), batch[0].Before.Parent, batch[0].After.Parent)
		if err != nil {
			return err
		}
		if err := eachChanged(batch, moved, w.done); err != nil {
			return err
		}
	}
	return nil
}

// eachChanged calls do for the operations that Directus carried out, and gives errStale if there are others.
func eachChanged(batch []operation, changed []string, do func(operation)) (err error) {
	for _, op := range batch {
		if slices.Contains(changed, op.ID) {
			do(op)
		} else {
			err = fmt.Errorf("%w: Directus did not change the folder %s", errStale, op.ID)
		}
	}
	return err
}

// rehome moves the files of earlier merges to where they belong now. A file that an editor has
// moved out of the survivor stays where the editor put it.
func (w *remoteWriter) rehome(ctx context.Context) error {
	for _, t := range w.plan.rehomes {
		w.state.Merges[t.origin].alsoIn(t.to)
	}
	if err := w.file.save(w.state); err != nil {
		return err
	}
	for _, t := range w.plan.rehomes {
		moved := w.state.Merges[t.origin]
		from := slices.DeleteFunc(slices.Clone(moved.In), func(id string) bool { return id == t.to })
		if err := w.moveContents(ctx, t, from, moved.Files, moved.WasDefault); err != nil {
			return err
		}
		moved.In = []string{t.to}
		if t.to == t.origin {
			delete(w.state.Merges, t.origin)
		}
	}
	return nil
}

func (m *movedFiles) alsoIn(id string) {
	if !slices.Contains(m.In, id) {
		m.In = append(m.In, id)
	}
}

// merge empties each merged folder into its survivor. It saves the files' ids first, so that an undo
// can move them back even if this pass is killed.
func (w *remoteWriter) merge(ctx context.Context) error {
	if len(w.plan.merges) == 0 {
		return nil
	}
	// A rehome may have moved the default upload folder since the round read it.
	current, err := w.directus.settings(ctx)
	if err != nil {
		return err
	}
	found := map[string]movedFiles{}
	for _, t := range w.plan.merges {
		contents := movedFiles{WasDefault: canonical(current.DefaultFolder) == t.origin, In: []string{t.to}}
		if w.remote.files[t.origin] > 0 {
			if contents.Files, err = w.directus.ids(ctx, "/files", equals("folder", t.origin)); err != nil {
				return err
			}
		}
		if len(contents.Files) > 0 || contents.WasDefault {
			found[t.origin] = contents
		}
	}
	w.state.noteMerges(found)
	if err := w.file.save(w.state); err != nil {
		return err
	}
	for _, t := range w.plan.merges {
		if err := w.moveContents(ctx, t, []string{t.origin}, found[t.origin].Files, found[t.origin].WasDefault); err != nil {
			return err
		}
	}
	return nil
}

// noteMerges adds what is about to be moved out of merged folders. A file belongs to the last merge that moved it.
func (s *state) noteMerges(found map[string]movedFiles) {
	taken, defaultTaken := map[string]bool{}, false
	for _, contents := range found {
		defaultTaken = defaultTaken || contents.WasDefault
		for _, file := range contents.Files {
			taken[file] = true
		}
	}
	for _, m := range s.Merges {
		m.Files = slices.DeleteFunc(m.Files, func(file string) bool { return taken[file] })
		m.WasDefault = m.WasDefault && !defaultTaken
	}
	maps.DeleteFunc(s.Merges, func(_ string, m *movedFiles) bool { return len(m.Files) == 0 && !m.WasDefault })
	for origin, contents := range found {
		if s.Merges[origin] == nil {
			s.Merges[origin] = &movedFiles{}
		}
		m := s.Merges[origin]
		m.Files, m.WasDefault = append(m.Files, contents.Files...), m.WasDefault || contents.WasDefault
		m.alsoIn(contents.In[0])
	}
}

// moveContents moves those of the files that are in one of the old folders, and perhaps the default upload folder.
func (w *remoteWriter) moveContents(ctx context.Context, t transfer, from, files []string, defaultFolder bool) (err error) {
	before := w.filesDone
	for _, source := range from {
		for batch := range slices.Chunk(files, w.batchSize) {
			moved, err := w.directus.moveFiles(ctx, batch, source, t.to)
			if err != nil {
				return err
			}
			w.filesDone += len(moved)
			w.showProgress()
		}
	}
	if defaultFolder {
		defaultFolder, err = w.directus.moveDefaultFolder(ctx, from, t.to)
	}
	w.reportContents(t, w.filesDone-before, defaultFolder)
	return err
}

// delete goes up a level at a time, because Directus spares a folder that still has a child.
// The next round decides anew about any folder that was spared.
func (w *remoteWriter) delete(ctx context.Context) error {
	for _, batch := range batches(ofKind(w.plan.remote, deleting), w.batchSize, func(op operation) int { return op.depth }) {
		spared, err := w.directus.deleteEmptyFolders(ctx, operationIDs(batch))
		if err != nil {
			return err
		}
		for _, op := range batch {
			if !slices.Contains(spared, op.ID) {
				w.done(op)
			}
		}
	}
	return nil
}
