package directussync

import (
	"cmp"
	"slices"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// planFileNews compares Directus's files with what folderd was last told.
func (d *decision) planFileNews() {
	for id, f := range d.remote.files {
		last, known := d.reported[id]
		inFolderd := !d.local.tree.lacks(f.folder) || d.forwards[f.folder] != ""
		leavesDeleted := d.isOnItsWay(id) && d.state.folders.has(f.folder)
		switch {
		case !inFolderd && !leavesDeleted:
			// folderd would take the report for one of a deleted folder, and want the file moved back. It is
			// told of the file anew once it has the folder.
			if known {
				d.forgets = append(d.forgets, id)
			}
		case d.unfiled[id]: // Only forgetting a file ends the wish for it.
			d.forgets = append(d.forgets, id)
			d.reports = append(d.reports, f.report(id, 0))
		case !known || f != last || d.movedFor(id) != 0:
			d.reports = append(d.reports, f.report(id, d.movedFor(id)))
		}
	}
	// folderd stores a batch much faster if the files in it lie in neighbouring folders.
	slices.SortFunc(d.reports, func(a, b *folderv1.FileReport) int { return cmp.Compare(a.GetFolder(), b.GetFolder()) })
	for id := range d.reported {
		if _, exists := d.remote.files[id]; !exists {
			d.forgets = append(d.forgets, id)
		}
	}
}

// movedFor returns the version of the wish for which the sync has put a file where it is, or 0.
func (d *decision) movedFor(id string) int64 {
	if move := d.state.moves[id]; slices.Contains(move.To, d.remote.files[id].folder) {
		return move.Version
	}
	return 0
}

// isOnItsWay reports whether a file is pending, or may be once the sync has reported its own move.
func (d *decision) isOnItsWay(id string) bool {
	_, pending := d.local.wishes[id]
	return (pending || d.movedFor(id) != 0) && !d.unfiled[id]
}
