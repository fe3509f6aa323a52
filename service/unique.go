package service

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// checkUniqueNames refuses, under --unique-names, to give a folder a name or a parent where a
// sibling's name matches its own loosely. An undo has a milder rule, which nameRivals has applied by then.
func (b *batch) checkUniqueNames() error {
	if !b.writer.policy.UniqueNames || b.writer.undoing != nil {
		return nil
	}
	named := lists.Filter(b.edits, (*edit).takesPlace)
	siblings, err := b.tx.FoldersAt(lists.Map(named, func(e *edit) folder.Place { return e.after.Place() }))
	if err != nil {
		return err
	}
	turn := make(map[string]int, len(named)) // 0 for a folder that had its name before
	for i, e := range named {
		turn[e.id] = i + 1
	}
	for _, e := range named {
		alike := siblings[e.after.Place()]
		i := slices.IndexFunc(alike, func(other *folder.Folder) bool { return turn[other.ID] < turn[e.id] })
		if i < 0 {
			continue
		}
		sibling := "a folder that you may not read"
		if b.view.rights.Reads(alike[i]) {
			sibling = b.view.rights.Label(alike[i])
		}
		err := fault.RecordNotUnique.Errorf("%s would have the name of its sibling, %s, and this server keeps names unique whatever their case or spacing", b.describe(e), sibling).
			WithRepair("use that folder, or another name")
		if err := b.writer.reportProblem(e, b.items, err); err != nil {
			return err
		}
	}
	return nil
}
