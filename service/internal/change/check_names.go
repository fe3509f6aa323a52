package change

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// checkNames refuses to give a folder a name or a parent where a sibling's name matches its own loosely.
//
// Under --unique-names that holds for every sibling, except that folders which stood together before may
// do so again. Otherwise it holds only in a pinned set, for a sibling that has come since it was pinned.
func (b *batch) checkNames() error {
	unique := b.editor.Policy.UniqueNames
	if !unique && !b.editor.refusesNewTwins {
		return nil
	}
	arriving := map[folder.Place][]*Effect{}
	var places []folder.Place
	for _, e := range lists.Filter(b.edits, (*Effect).TakesPlace) {
		place := e.After.Place()
		if arriving[place] == nil {
			places = append(places, place)
		}
		arriving[place] = append(arriving[place], e)
	}
	siblings, err := b.view.FoldersAt(places)
	for _, place := range places {
		// stayer is any folder that was there already, and stranger one that is not a known twin.
		var stayer, stranger *folder.Folder
		for _, f := range siblings[place] {
			if e := b.byID[f.ID]; e != nil && e.TakesPlace() {
				continue
			}
			stayer = cmp.Or(stayer, f)
			if !b.editor.Twins[f.ID] && (unique || b.view.Rights.Reads(f)) {
				stranger = cmp.Or(stranger, f)
			}
		}
		b.checkArrivals(arriving[place], stayer, stranger)
	}
	return err
}

func (b *batch) checkArrivals(arrivals []*Effect, stayer, stranger *folder.Folder) {
	unique := b.editor.Policy.UniqueNames
	// Those that return to the place have the first claim on it.
	first := arrivals[max(0, slices.IndexFunc(arrivals, func(e *Effect) bool { return e.Returns }))]
	for _, e := range arrivals {
		rival := stranger
		if unique && !e.Returns {
			rival = stayer
			if rival == nil && e != first {
				rival = b.view.Folder(first.ID)
			}
		}
		if rival != nil {
			b.violate(e, NameTaken, func() error { return b.nameTaken(e, rival) }, rival.ID, e.ID)
		}
	}
}

func (b *batch) nameTaken(e *Effect, sibling *folder.Folder) error {
	label := "a folder that you may not read"
	if b.view.Rights.Reads(sibling) {
		label = b.view.Rights.Label(sibling)
	}
	const problem = "%s would have the name of its sibling, %s, " +
		"and this server keeps names unique whatever their case or spacing"
	return fault.RecordNotUnique.Errorf(problem, b.describe(e), label).WithRepair("use that folder, or another name")
}
