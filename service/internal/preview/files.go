package preview

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// addFiles counts the files that each merge passes on, that each undo of one takes back, and that each move
// carries. A file that has a filing of its own counts only there, unless a move carries it as well.
func (d *description) addFiles() error {
	var merged, unmerged, moved []*folder.Folder
	for _, e := range d.effects {
		switch {
		case e.Merges():
			merged = append(merged, e.Before)
		case e.Unmerges():
			unmerged = append(unmerged, e.After)
		case e.Moves():
			moved = append(moved, e.After)
		}
	}
	if merged == nil && unmerged == nil && moved == nil {
		return nil
	}
	if hasHolds, err := d.set.Before.Tx.HasHolds(); err != nil || !hasHolds {
		return err
	}
	oldHome := func(e *change.Effect) string { return e.Before.Parent }
	if err := d.addOwnFiles(d.set.Before, merged, oldHome); err != nil {
		return err
	}
	newHome := func(e *change.Effect) string { return e.After.Parent }
	if err := d.addOwnFiles(d.set.After, unmerged, newHome); err != nil {
		return err
	}
	return d.addCarriedFiles(moved)
}

// addOwnFiles counts the files in some folders on one side of the set. homeOf gives a filing's folder on that side.
func (d *description) addOwnFiles(v *tree.View, folders []*folder.Folder, homeOf func(*change.Effect) string) error {
	holds, err := v.Holds(lists.Map(folders, folder.ID))
	if err != nil {
		return err
	}
	for id, held := range holds {
		d.entries[id].Files = tree.CountFiles(held)
	}
	for _, e := range d.effects {
		if e.Files() && holds[homeOf(e)] != nil {
			d.entries[homeOf(e)].Files--
		}
	}
	return expose(v, folders, func(home *folder.Folder) *Entry { return d.entries[home.ID] })
}

func (d *description) addCarriedFiles(moved []*folder.Folder) error {
	if moved == nil {
		return nil
	}
	after := d.set.After
	if err := after.EachNotedHold(func(at folder.Ancestry, count int64) { d.moverOf(at).Files -= count }); err != nil {
		return err
	}
	err := after.EachCount(moved, func(at folder.Ancestry, _, holds int64) {
		if holds != 0 {
			d.moverOf(at).Files += holds
		}
	})
	exposing := lists.Filter(moved, func(f *folder.Folder) bool { return d.entries[f.ID].fileCountExposed() > 0 })
	if err != nil || exposing == nil {
		return err
	}
	below, err := after.Descendants(exposing)
	if err != nil {
		return err
	}
	return expose(after, append(below, exposing...), func(home *folder.Folder) *Entry {
		return d.moverOf(home.Ancestry)
	})
}

// expose adds the listed files in some folders to what the entries that take them along expose. Their number
// alone would let an author swap one for another after the review.
func expose(v *tree.View, homes []*folder.Folder, entryOf func(home *folder.Folder) *Entry) error {
	homes = lists.Filter(homes, func(home *folder.Folder) bool { return entryOf(home).fileCountExposed() > 0 })
	grown := map[*Entry]bool{}
	err := v.EachFileIn(homes, func(f *store.File, home *folder.Folder) bool {
		entry := entryOf(home)
		entry.ExposedFiles = append(entry.ExposedFiles, f.Key)
		grown[entry] = true
		return false
	})
	for entry := range grown {
		slices.Sort(entry.ExposedFiles)
		entry.ExposedFiles = slices.Compact(entry.ExposedFiles)
	}
	return err
}
