package store

import (
	"cmp"
	"slices"
)

// Hold is one holder's count on a folder.
type Hold struct {
	Folder, Holder string
	Count          int64
}

// Holds returns the holds on each of the folders, by holder.
func (tx *Tx) Holds(ids []string) (map[string][]Hold, error) {
	var all []Hold
	err := tx.exec(inChunks(ids, func(ids []string) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(column{name: "id", texts: ids}), "f.folder::text, f.holder, f.count", "holds", "f.folder = v.id::uuid"),
			func(row scanner) error {
				var h Hold
				err := row.Scan(&h.Folder, &h.Holder, &h.Count)
				all = append(all, h)
				return err
			})
	})...)
	slices.SortFunc(all, func(a, b Hold) int { return cmp.Compare(a.Holder, b.Holder) })
	holds := map[string][]Hold{}
	for _, h := range all {
		holds[h.Folder] = append(holds[h.Folder], h)
	}
	return holds, err
}

// SetHolds stores the holds, of which no two share folder and holder. A count of 0 removes one.
func (tx *Tx) SetHolds(holds []Hold) error {
	folders := texts("folder", holds, func(h Hold) string { return h.Folder })
	set, release := tx.builder(), tx.builder()
	tx.writes++
	return tx.exec(
		set.prepared("INSERT INTO holds (tenant, folder, holder, count) SELECT $1, folder::uuid, holder, count FROM "+set.table(
			folders,
			texts("holder", holds, func(h Hold) string { return h.Holder }),
			numbers("count", holds, func(h Hold) int64 { return h.Count }),
		)+replacing("tenant, folder, holder", "count"), nil),
		release.unprepared("DELETE FROM holds WHERE tenant = $1 AND count = 0 AND "+in(release, "folder", "uuid", folders.texts), nil),
	)
}
