package directussync

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A plan is the outcome of a decision.
type plan struct {
	// local and remote are the operations for each side, in an order in which every prefix leaves a sound tree.
	local, remote []operation
	// wantLocal and wantRemote are the trees after those operations.
	wantLocal, wantRemote tree
	// merges has the survivor of each folder that is to be merged in Directus.
	merges map[string]string
	// reports has what folderd must be told of files, and forgets the files that it must forget.
	reports []*folderv1.FileReport
	forgets []string
	// holds has the holds that the sync should have in folderd, by their keys.
	holds map[string]hold
	// binding is the state's from this round on.
	binding map[string]uint32
	// takenBack has the folders and files whose changes are dropped, and whyTakenBack a note for people.
	takenBack    []string
	whyTakenBack string

	conflicts, skipped []string
}

// An operation changes one folder on one side. Before is nil for a create, and After for a delete.
type operation struct {
	ID     string  `json:"id"`
	Before *folder `json:"before,omitempty"`
	After  *folder `json:"after,omitempty"`
	// Unmerges says that it creates a folder whose id forwards to another.
	Unmerges bool `json:"unmerges,omitempty"`
	depth    int
}

type operationKind int

const (
	creating operationKind = iota
	updating
	deleting
)

func (op operation) kind() operationKind {
	switch {
	case op.Before == nil:
		return creating
	case op.After == nil:
		return deleting
	}
	return updating
}

func (op operation) renames() bool { return op.kind() == updating && op.Before.Name != op.After.Name }

func (op operation) moves() bool { return op.kind() == updating && op.Before.Parent != op.After.Parent }

func ofKind(ops []operation, kind operationKind) []operation {
	return slices.DeleteFunc(slices.Clone(ops), func(op operation) bool { return op.kind() != kind })
}

func (d *decision) plan() *plan {
	p := &plan{
		local:      operations(d.local.tree, d.wantLocal),
		remote:     operations(d.remote.tree, d.wantRemote),
		wantLocal:  d.wantLocal,
		wantRemote: d.wantRemote,
		merges:     map[string]string{},
		holds:      d.wantedHolds(),
		takenBack:  d.takenBack,
		conflicts:  d.conflicts,
		skipped:    d.skipped,
	}
	if len(d.takenBack) > 0 {
		p.whyTakenBack = fmt.Sprintf("The sync took back the change to %s, since no review showed how it alters "+
			"access in Directus, where %s. Make it again if it is still wanted.",
			counted(len(d.takenBack), "folder or file", "folders and files"), d.unseen)
	}
	p.binding = d.binding(p.holds, p.local)
	p.reports, p.forgets = d.fileNews()
	for i, op := range p.local {
		p.local[i].Unmerges = d.local.forwards[op.ID] != ""
	}
	for _, op := range ofKind(p.remote, deleting) {
		if survivor := d.forwards[op.ID]; survivor != "" {
			p.merges[op.ID] = survivor
		}
	}
	return p
}

// operations turns one tree into another. Creates and then updates go from the top down, so that a
// folder always moves below ancestors that are in place, and no cycle appears on the way. Deletes
// come last, children first.
func operations(have, want tree) []operation {
	var ops []operation
	for id, after := range want {
		switch before, exists := have[id]; {
		case !exists:
			ops = append(ops, operation{ID: id, After: new(after), depth: len(want.ancestry(id))})
		case before != after:
			ops = append(ops, operation{ID: id, Before: new(before), After: new(after), depth: len(want.ancestry(id))})
		}
	}
	for id, before := range have {
		if !want.has(id) {
			ops = append(ops, operation{ID: id, Before: new(before), depth: -len(have.ancestry(id))})
		}
	}
	slices.SortFunc(ops, func(a, b operation) int {
		return cmp.Or(cmp.Compare(a.kind(), b.kind()), cmp.Compare(a.depth, b.depth), cmp.Compare(a.ID, b.ID))
	})
	return ops
}

// wantedHolds holds each folder that Directus names, as far as folderd has it.
func (d *decision) wantedHolds() map[string]hold {
	holds := map[string]hold{}
	add := func(h hold) {
		if other, taken := holds[h.key()]; !taken || h.Decides && (!other.Decides || h.Levels > other.Levels) {
			holds[h.key()] = h
		}
	}
	misplaced := d.wantLocal.where(func(id string, f folder) bool {
		return d.wantRemote.has(id) && d.wantRemote[id].Parent != f.Parent
	})
	for _, h := range d.remote.references {
		inFolderd := d.local.tree.has(h.Folder) && d.wantLocal.has(h.Folder)
		if inFolderd || h.Folder == folderpath.Top {
			add(h)
		}
		// Where folderd lacks the folder, or has skipped a move, it cannot tell what is in the reach of a permission.
		if h.Decides && d.remote.tree.has(h.Folder) && (!d.local.tree.has(h.Folder) || len(misplaced) > 0) {
			add(h.onTop())
		}
	}
	return holds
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

// fileNews compares Directus's files with what folderd was last told.
func (d *decision) fileNews() (reports []*folderv1.FileReport, forgets []string) {
	for id, f := range d.remote.files {
		last, known := d.reported[id]
		inFolderd := !d.local.tree.lacks(f.folder) || d.forwards[f.folder] != ""
		leavesDeleted := d.isOnItsWay(id) && d.state.folders.has(f.folder)
		switch {
		case !inFolderd && !leavesDeleted:
			// folderd would take the report for one of a deleted folder, and want the file moved back. It is
			// told of the file anew once it has the folder.
			if known {
				forgets = append(forgets, id)
			}
		case d.unfiled[id]: // Only forgetting a file ends the wish for it.
			forgets, reports = append(forgets, id), append(reports, f.report(id, 0))
		case !known || f != last || d.movedFor(id) != 0:
			reports = append(reports, f.report(id, d.movedFor(id)))
		}
	}
	for id := range d.reported {
		if _, exists := d.remote.files[id]; !exists {
			forgets = append(forgets, id)
		}
	}
	return reports, forgets
}
