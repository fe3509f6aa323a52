package store

import (
	"cmp"
	"slices"
)

// An Undo says that the change with the revision UndoneAt took back the one with Revision, or a part of it.
type Undo struct {
	Revision, UndoneAt int64
	Partly             bool
}

// AddUndos notes what the change that Record will make next takes back. undone tells, for each revision,
// whether a part of that change still stands.
func (tx *WriteTx) AddUndos(undone map[int64]bool) error {
	if len(undone) == 0 {
		return nil
	}
	var undos []Undo
	for revision, partly := range undone {
		undos = append(undos, Undo{Revision: revision, UndoneAt: tx.Revision + 1, Partly: partly})
	}
	tx.writes++
	return tx.exec(inChunks(undos, func(undos []Undo) statement {
		return tx.builder().insert("undos", "",
			numbers("revision", undos, func(u Undo) int64 { return u.Revision }),
			numbers("undone_at", undos, func(u Undo) int64 { return u.UndoneAt }),
			numbers("partly", undos, func(u Undo) int64 {
				if u.Partly {
					return 1
				}
				return 0
			}),
		)
	})...)
}

// UndosOf returns the undos of the changes with these revisions, oldest first.
func (tx *Tx) UndosOf(revisions []int64) (undos []Undo, err error) {
	err = tx.query(inChunks(revisions, func(revisions []int64) statement {
		b := tx.builder()
		v := b.table(column{name: "revision", numbers: revisions})
		query := b.lookupJoin(v, "f.revision, f.undone_at, f.partly = 1 AS partly", "undos", "f.revision = v.revision")
		return b.prepared(query, func(row scanner) error {
			var u Undo
			err := row.Scan(&u.Revision, &u.UndoneAt, &u.Partly)
			undos = append(undos, u)
			return err
		})
	})...)
	slices.SortFunc(undos, func(a, b Undo) int { return cmp.Compare(a.UndoneAt, b.UndoneAt) })
	return undos, err
}
