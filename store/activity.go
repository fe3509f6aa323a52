package store

import "github.com/folderd/folderd/internal/folder"

// A folder's last activity is the newest time in its subtree at which a folder was written, or lost a child.
// The second kind of time is kept beside the count of children, whose row a removal or a move writes anyway.
// So no write has to touch a folder's ancestors, and the time outlives history.

// NoteDeparture records that a child has left a folder at a time, by a delete, a merge or a move.
func (tx *WriteTx) NoteDeparture(parent string, at int64) {
	if parent != folder.Top.ID {
		set(&tx.pending.departures, parent, max(at, tx.pending.departures[parent]))
		set(&tx.pending.childCounts, parent, tx.pending.childCounts[parent])
	}
}

// addToChildCounts ends the insert that adds to counts of children, and keeps the later departure.
const addToChildCounts = " ON CONFLICT (tenant, folder) DO UPDATE SET count = child_counts.count + excluded.count, " +
	"last_departure = CASE WHEN excluded.last_departure > child_counts.last_departure " +
	"THEN excluded.last_departure ELSE child_counts.last_departure END"

// activityOf is the time at which a table's folder was last written, or lost a child.
func (d *dialect) activityOf(table string) string {
	return "coalesce((SELECT n.last_departure FROM child_counts n WHERE " + d.ofTenant("n") +
		" AND n.folder = " + table + ".id AND n.last_departure > " + table + ".updated_at), " + table + ".updated_at)"
}

// EachActivity visits the time at which each folder in some subtrees was last written, or lost a child.
// The roots are included. Only an overlay has a use for now.
func (tx *Tx) EachActivity(roots []*folder.Folder, _ int64, visit func(at folder.Ancestry, time int64)) error {
	selected := "f.ancestry, " + tx.store.dialect.activityOf("f") + " AS activity"
	return tx.scanSubtrees(tx.subtrees(roots), selected, withinAncestry, func(row scanner) error {
		var ancestry string
		var time int64
		err := row.Scan(&ancestry, &time)
		if err == nil {
			visit(folder.Ancestry(ancestry), time)
		}
		return err
	})
}
