package store

import "github.com/folderd/folderd/internal/folder"

// A folder's last activity is the newest time in its subtree at which a folder was written, or had an event:
// it lost a child, or a holder's file came or went. The time of an event is kept beside the count of children, whose row
// a removal or a move writes anyway. So no write has to touch a folder's ancestors, and the time outlives history.

// NoteActivity records the time of an event in a folder.
func (tx *WriteTx) NoteActivity(id string, at int64) {
	if id != folder.Top.ID {
		set(&tx.pending.events, id, max(at, tx.pending.events[id]))
		set(&tx.pending.childCounts, id, tx.pending.childCounts[id])
	}
}

// addToChildCounts ends the insert that adds to counts of children, and keeps the later event.
const addToChildCounts = " ON CONFLICT (tenant, folder) DO UPDATE SET count = child_counts.count + excluded.count, " +
	"last_event = CASE WHEN excluded.last_event > child_counts.last_event " +
	"THEN excluded.last_event ELSE child_counts.last_event END"

// activityOf is the time at which a table's folder was last written, or had an event.
func (d *dialect) activityOf(table string) string {
	return "coalesce((SELECT n.last_event FROM child_counts n WHERE " + d.ofTenant("n") +
		" AND n.folder = " + table + ".id AND n.last_event > " + table + ".updated_at), " + table + ".updated_at)"
}

// EachActivity visits the time at which each folder in some subtrees was last written, or had an event.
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
