package store

import (
	"cmp"
	"slices"
)

// Hold is one holder's count on a folder.
type Hold struct {
	// Folder is the id that the holder gave.
	Folder, Holder string
	Count          int64
	FollowsMerges  bool
	// Home is the folder in the tree for which the hold counts: Folder, or the one that it forwards to.
	Home string
}

const holdColumns = "CAST(f.folder AS text), f.holder, f.count, f.follows_merges, CAST(f.home AS text)"

func collectHolds(holds *[]Hold) func(scanner) error {
	return func(row scanner) error {
		var h Hold
		var follows int64
		err := row.Scan(&h.Folder, &h.Holder, &h.Count, &follows, &h.Home)
		h.FollowsMerges = follows != 0
		*holds = append(*holds, h)
		return err
	}
}

// Holds returns the holds that count for each of the folders, by holder.
func (tx *Tx) Holds(ids []string) (map[string][]Hold, error) {
	tx.reads.holds = tx.reads.holds || len(ids) > 0
	var all []Hold
	err := tx.exec(inChunks(ids, func(ids []string) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(idColumn(ids)), holdColumns, "holds", "f.home = v.id"), collectHolds(&all))
	})...)
	slices.SortFunc(all, CompareHolds)
	holds := map[string][]Hold{}
	for _, h := range all {
		holds[h.Home] = append(holds[h.Home], h)
	}
	return holds, err
}

// HoldsOf returns all of one holder's holds.
func (tx *Tx) HoldsOf(holder string) (holds []Hold, err error) {
	b := tx.builder()
	err = tx.exec(b.unprepared("SELECT "+holdColumns+" FROM holds f WHERE f.tenant = $1 AND f.holder = "+b.arg(holder), collectHolds(&holds)))
	return holds, err
}

// HasHolds reports whether the tenant has any hold.
func (tx *Tx) HasHolds() (bool, error) {
	tx.reads.holds = true
	var one int64
	err := tx.exec(tx.builder().prepared("SELECT 1 FROM holds WHERE tenant = $1 LIMIT 1", into(&one)))
	return one == 1, err
}

// SetHolds stores the holds, of which no two share folder and holder. A count of 0 removes one.
func (tx *WriteTx) SetHolds(holds []Hold) error {
	if len(holds) == 0 {
		return nil
	}
	var statements []statement
	for holds := range slices.Chunk(holds, chunkRows) {
		folders, release := uuids("folder", holds, func(h Hold) string { return h.Folder }), tx.builder()
		statements = append(statements,
			tx.builder().insert("holds", replacing("folder, holder", "count", "follows_merges", "home"),
				folders,
				texts("holder", holds, func(h Hold) string { return h.Holder }),
				numbers("count", holds, func(h Hold) int64 { return h.Count }),
				numbers("follows_merges", holds, func(h Hold) int64 {
					if h.FollowsMerges {
						return 1
					}
					return 0
				}),
				uuids("home", holds, func(h Hold) string { return cmp.Or(h.Home, h.Folder) }),
			),
			release.unprepared("DELETE FROM holds WHERE tenant = $1 AND count = 0 AND "+in(release, "folder", "uuid", folders.texts), nil))
	}
	tx.Reports++
	tx.writes++
	return tx.exec(statements...)
}

// CompareHolds orders holds by holder, and then by the id that was given.
func CompareHolds(a, b Hold) int {
	return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.Folder, b.Folder))
}
