package directussync

import (
	"fmt"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folderpath"
)

// folderd asks for a review of what crosses the reach of a permission, but it learns of permissions and of editors'
// moves only from a pass. This file keeps a change that was made in between from altering who can see a file.

// depth returns how far a folder lies below the one that a permission names, or -1 if it is out of reach.
func (h hold) depth(t tree, id string) int {
	for depth := 0; depth <= int(h.Levels) && t.has(id); depth++ {
		if id == h.Folder {
			return depth
		}
		id = t[id].Parent
	}
	return -1
}

// A shift is a change to a folder or a file in Directus that can alter who sees files.
type shift struct {
	id   string
	kind shiftKind
	// from is the folder that has the files now, and to the one that is to have them.
	from, to string
	// own says that the change comes from folderd. An editor's move counts only for where folderd's moves carry it.
	own bool
}

type shiftKind int

const (
	ofFolder shiftKind = iota
	ofMerge
	ofFile
)

// shifts returns what the pass is about to do to the places of files, as the decision stands.
func (d *decision) shifts() (shifts []shift) {
	for _, id := range d.differing {
		remote, inDirectus := d.remote.tree[id]
		want, stays := d.wantRemote[id]
		switch {
		case inDirectus && stays && (want != remote || d.local.tree.has(id)):
			shifts = append(shifts, shift{id: id, kind: ofFolder, from: id, to: id, own: want != remote})
		case inDirectus && !stays && d.forwards[id] != "":
			shifts = append(shifts, shift{id: id, kind: ofMerge, from: id, to: d.forwards[id], own: true})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.local.wishes)) {
		f, exists := d.remote.files[id]
		wishStands := f.folder == d.reported[id].folder || d.movedFor(id) != 0
		if to := d.local.wishes[id].folder; exists && wishStands && f.folder != to && !d.unfiled[id] {
			shifts = append(shifts, shift{id: id, kind: ofFile, from: f.folder, to: to, own: true})
		}
	}
	return shifts
}

func (d *decision) crosses(s shift, permission hold) bool {
	if permission.Folder == folderpath.Top {
		return s.own
	}
	return permission.depth(d.remote.tree, s.from) != permission.depth(d.wantRemote, s.to)
}

// wasShown reports whether folderd knew of a crossing when the change was made, so that an agent needed approval.
func (d *decision) wasShown(s shift, permission hold) bool {
	if _, bindsEverywhere := d.state.binding[permission.onTop().key()]; bindsEverywhere {
		return true
	}
	levels, binds := d.state.binding[permission.key()]
	return binds && levels >= permission.Levels &&
		permission.depth(d.state.folders, s.from) == permission.depth(d.remote.tree, s.from) &&
		permission.depth(d.local.tree, s.to) == permission.depth(d.wantRemote, s.to)
}

// takeBackUnseen takes back what would alter who sees a file in a way that folderd could not have shown, and
// reports whether there was any. The other crossings then go too, since they may count on it: a folder that
// becomes public must not keep a file which was to leave it first.
func (d *decision) takeBackUnseen() (takenBack bool) {
	permissions := slices.DeleteFunc(slices.Clone(d.remote.references), func(h hold) bool { return !h.Decides })
	if len(permissions) == 0 {
		return false
	}
	var crossing []shift
	for _, s := range d.shifts() {
		crosses := false
		for _, permission := range permissions {
			if !d.crosses(s, permission) {
				continue
			}
			crosses = true
			if d.unseen == "" && !d.wasShown(s, permission) {
				d.unseen = permission.Note
			}
		}
		if crosses && s.own {
			crossing = append(crossing, s)
		}
	}
	if d.unseen == "" || len(crossing) == 0 {
		return false
	}
	for _, s := range crossing {
		d.takeBack(s)
	}
	d.whyTakenBack = fmt.Sprintf("The sync took back the change to %s, since no review showed how it alters "+
		"access in Directus, where %s. Make it again if it is still wanted.",
		counted(len(d.takenBack), "folder or file", "folders and files"), d.unseen)
	return true
}

func (d *decision) takeBack(s shift) {
	const why = "is needed to keep who can see files"
	d.takenBack = append(d.takenBack, s.id)
	switch s.kind {
	case ofFile:
		d.unfiled[s.id] = true
	case ofMerge:
		if !d.wantRemote.has(s.id) { // It may have come back for a child.
			d.bringBack(s.id, why)
		}
	case ofFolder:
		remote := d.remote.tree[s.id]
		d.wantLocal[s.id], d.wantRemote[s.id] = remote, remote
		if d.isLeaving(remote.Parent) {
			d.bringBack(remote.Parent, why)
		}
	}
}

// planBinding picks those of the wanted holds that bind every change which the next round can find: folderd had them
// before this round read it, and the round leaves the same folders in their reach.
func (d *decision) planBinding() {
	d.binding = map[string]uint32{}
	for key, h := range d.holds {
		changesReach := func(op operation) bool {
			return op.moves() && h.depth(d.local.tree, op.ID) != h.depth(d.wantLocal, op.ID)
		}
		had := d.state.holds[key]
		if h.Decides && had.Decides && len(d.takenBack) == 0 && !slices.ContainsFunc(d.localOps, changesReach) {
			d.binding[key] = min(h.Levels, had.Levels)
		}
	}
}
