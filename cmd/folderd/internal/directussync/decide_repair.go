package directussync

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Choosing folder by folder can leave a cycle, a folder without its parent, or a file without its
// folder. The repairs in this file take changes back until neither tree has such a fault.

// repairRemote settles the clashes between the two sides' changes, in favour of Directus.
func (d *decision) repairRemote() {
	// Each repair can expose another. All of them move toward what Directus has, so this ends.
	for again := true; again; again = d.takeBackUnseen() {
		d.keepFoldersInUse()
		d.keepDestinations()
		for repaired := true; repaired; {
			repaired = d.placeOrphans() || d.breakCycles()
		}
	}
}

// isLeaving reports whether Directus has a folder and is to lose it.
func (d *decision) isLeaving(id string) bool { return d.remote.tree.has(id) && !d.wantRemote.has(id) }

// keepFoldersInUse keeps each folder that Directus names, and each deleted one in which a file is to stay.
func (d *decision) keepFoldersInUse() {
	for _, reference := range d.remote.references {
		if d.isLeaving(reference.Folder) {
			d.bringBack(reference.Folder, "is in use ("+reference.Note+")")
		}
	}
	withFiles := map[string]bool{}
	for id, f := range d.remote.files {
		if d.isLeaving(f.folder) && d.forwards[f.folder] == "" && !d.isOnItsWay(id) {
			withFiles[f.folder] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(withFiles)) {
		d.bringBack(id, "has files")
	}
}

// keepDestinations keeps a folder that an editor deleted, if a merge or a filing has yet to move things into it.
func (d *decision) keepDestinations() {
	keep := func(id, why string) {
		if d.wantRemote.lacks(id) && d.local.tree.has(id) {
			d.wantLocal[id], d.wantRemote[id] = d.local.tree[id], d.local.tree[id]
			d.conflictf("%s was deleted in Directus, but %s in folderd, so it comes back", d.local.tree.path(id), why)
		}
	}
	for _, id := range d.differing {
		if d.isLeaving(id) {
			keep(d.forwards[id], d.remote.tree.path(id)+" was merged into it")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.local.wishes)) {
		if f, exists := d.remote.files[id]; exists && f.folder == d.reported[id].folder {
			keep(d.local.wishes[id].folder, "files were put into it")
		}
	}
}

// placeOrphans gives a parent to each folder whose parent is going, and reports whether there were any.
func (d *decision) placeOrphans() bool {
	orphans := d.wantRemote.where(func(id string, f folder) bool {
		// A list that is read in pages can lack a parent that was made meanwhile. That is no clash.
		unread := f.Parent == d.remote.tree[id].Parent && !d.remote.tree.has(f.Parent)
		return d.wantRemote.lacks(f.Parent) && !unread
	})
	for _, id := range orphans {
		parent := d.wantRemote[id].Parent
		switch {
		case d.wantRemote.has(parent): // It came back for a sibling.
		case d.forwards[parent] != "":
			d.setParent(id, d.forwards[parent])
			d.conflictf("%s is in a folder that was merged in folderd, so it moves into %s",
				d.remote.tree.path(id), d.local.tree.path(d.forwards[parent]))
		case d.remote.tree.has(parent):
			d.bringBack(parent, "has a folder in it")
		case d.remote.tree.has(id):
			d.setParent(id, d.remote.tree[id].Parent)
			d.conflictf("%s in folderd is in a folder that was deleted in Directus, so it goes back to %s",
				d.local.tree.path(id), d.remote.tree.path(id))
		default:
			d.setParent(id, d.local.tree.nearestAncestor(id, d.wantRemote.has))
			d.conflictf("%s in folderd is in a folder that was deleted in Directus, so it moves up to %s",
				d.local.tree.path(id), d.wantRemote.path(id))
		}
	}
	return len(orphans) > 0
}

// breakCycles takes one move out of each cycle that the pass would make, and reports whether there were any.
func (d *decision) breakCycles() (broken bool) {
	for _, cycle := range d.wantRemote.cycles() {
		for _, id := range cycle {
			remote, exists := d.remote.tree[id]
			if !exists {
				continue
			}
			parent := remote.Parent
			if d.forwards[parent] != "" {
				parent = d.remote.tree.nearestAncestor(id, func(id string) bool { return d.forwards[id] == "" })
			}
			current := d.wantRemote[id].Parent
			if current == remote.Parent || current == parent {
				continue
			}
			d.setParent(id, parent)
			d.conflictf("%s in folderd would make a cycle with the moves in Directus, which has it at %s; "+
				"Directus wins",
				d.wherever(id), d.remote.tree.path(id))
			broken = true
			break
		}
	}
	return broken
}

func (d *decision) setParent(id, parent string) {
	d.wantLocal.setParent(id, parent)
	d.wantRemote.setParent(id, parent)
}

// wherever returns a folder's path in folderd, or in Directus if folderd does not have it.
func (d *decision) wherever(id string) string {
	if d.local.tree.has(id) {
		return d.local.tree.path(id)
	}
	return d.remote.tree.path(id)
}

// repairLocal leaves out what folderd cannot take. It changes nothing in Directus.
func (d *decision) repairLocal() {
	differs := func(id string, f folder) bool { return !d.local.tree.has(id) || f != d.local.tree[id] }
	for _, id := range d.wantLocal.where(differs) {
		local, exists := d.local.tree[id]
		want := d.wantLocal[id]
		switch {
		case d.refused[id] != "":
			d.skipPlacement(id, "was refused by folderd: "+d.refused[id])
			if exists {
				d.wantLocal[id] = local
			}
		case isUsableName(want.Name) || exists && want.Name == local.Name:
		case exists:
			d.wantLocal[id] = folder{Name: local.Name, Parent: want.Parent}
			d.skipf("%s in Directus (%s) %s", d.remote.tree.path(id), id, unusableName)
		default:
			d.skipPlacement(id, unusableName)
		}
	}
	for _, id := range d.local.tree.where(func(id string, _ folder) bool { return !d.wantLocal.has(id) }) {
		if holder := d.local.otherHolder[id]; holder != "" {
			d.skipDelete(id, "is held by "+holder)
		} else if d.refused[id] != "" {
			d.skipDelete(id, "cannot be deleted: "+d.refused[id])
		}
	}
	// Each skip moves toward what folderd has, which is a sound tree, so this ends.
	for skipped := true; skipped; {
		skipped = d.skipCycles() || d.skipOrphans()
	}
}

const unusableName = "has a name that is blank or holds a control character; rename it there"

// isUsableName spots the usual names that folderd would refuse, which saves a refused call for each
// of them in every pass. The service has the whole rule.
func isUsableName(name string) bool {
	return strings.TrimSpace(name) != "" && !strings.ContainsFunc(name, unicode.IsControl)
}

func (d *decision) skipCycles() bool {
	cycles := d.wantLocal.cycles()
	for _, id := range slices.Concat(cycles...) {
		if !d.local.tree.has(id) || d.wantLocal[id].Parent != d.local.tree[id].Parent {
			d.skipPlacement(id, "is part of a cycle; move it to the top there")
		}
	}
	return len(cycles) > 0
}

func (d *decision) skipOrphans() bool {
	orphans := d.wantLocal.where(func(_ string, f folder) bool { return d.wantLocal.lacks(f.Parent) })
	for _, id := range orphans {
		switch parent := d.wantLocal[id].Parent; {
		case d.wantLocal.has(parent): // It was kept for a sibling.
		case d.local.tree.has(parent):
			d.skipDelete(parent, "has a folder in it that was skipped")
		default:
			d.skipPlacement(id, "is in a folder that was skipped")
		}
	}
	return len(orphans) > 0
}

// skipPlacement leaves a folder where folderd has it, or out of folderd if it is new.
func (d *decision) skipPlacement(id, why string) {
	if local, exists := d.local.tree[id]; exists {
		d.wantLocal.setParent(id, local.Parent)
	} else {
		delete(d.wantLocal, id)
	}
	d.skipf("%s in Directus (%s) %s", d.wantRemote.path(id), id, why)
}

func (d *decision) skipDelete(id, why string) {
	d.wantLocal[id] = d.local.tree[id]
	d.skipf("%s was deleted in Directus, but stays in folderd, since it %s", d.local.tree.path(id), why)
}
