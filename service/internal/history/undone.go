package history

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// An undoLog has, by revision, the undos of some changes, oldest first. It also has the undos of those undos.
type undoLog map[int64][]store.Undo

func loadUndoLog(tx *store.Tx, revisions []int64) (undoLog, error) {
	log := undoLog{}
	for len(revisions) > 0 {
		for _, revision := range revisions {
			log[revision] = nil
		}
		undos, err := tx.UndosOf(revisions)
		if err != nil {
			return nil, err
		}
		revisions = nil
		for _, undo := range undos {
			log[undo.Revision] = append(log[undo.Revision], undo)
			if _, loaded := log[undo.UndoneAt]; !loaded {
				revisions = append(revisions, undo.UndoneAt)
			}
		}
		revisions = lists.Distinct(revisions)
	}
	return log, nil
}

// standing returns, for each change that is undone today, the undo that says so best.
func (log undoLog) standing() map[int64]store.Undo {
	standing := map[int64]store.Undo{}
	// An undo comes after what it takes back, so its own fate is known by the time that it is needed.
	for _, revision := range slices.Backward(slices.Sorted(maps.Keys(log))) {
		var redoneAt int64 // when the latest of the earlier undos was itself undone
		for _, undo := range log[revision] {
			redo, redone := standing[undo.UndoneAt]
			if redone && !redo.Partly {
				redoneAt = max(redoneAt, redo.UndoneAt)
				continue
			}
			// An undo that finishes an earlier one counts on that one.
			undo.Partly = undo.Partly || redone || redoneAt > undo.UndoneAt
			standing[revision] = undo
			if !undo.Partly {
				break
			}
		}
	}
	return standing
}
