package directussync

import (
	"cmp"
	"maps"
	"slices"
)

// A plan is the outcome of a decision.
type plan struct {
	// local and remote are the operations for each side, in an order in which every prefix leaves a sound tree.
	local, remote []operation
	// wantLocal and wantRemote are the trees after those operations.
	wantLocal, wantRemote tree
	// holds are for folders that folderd has, and newHolds for those that the plan creates there.
	holds, newHolds []hold
	// rehomes move the files of earlier merges that were undone or merged on.
	rehomes []transfer
	// merges move all of a merged folder's files to its survivor.
	merges             []transfer
	conflicts, skipped []string
}

func (p *plan) isEmpty() bool {
	return len(p.local)+len(p.remote)+len(p.holds)+len(p.rehomes) == 0
}

// An operation changes one folder on one side. Before is nil for a create, and After for a delete.
type operation struct {
	ID     string  `json:"id"`
	Before *folder `json:"before,omitempty"`
	After  *folder `json:"after,omitempty"`
	depth  int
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

// A hold is the count to set under one folder's id.
type hold struct {
	id    string
	count int64
}

// A transfer sends the files that came from one folder to another.
type transfer struct{ origin, to string }

func (d *decision) plan() *plan {
	p := &plan{
		local: operations(d.local.tree, d.wantLocal), remote: operations(d.remote.tree, d.wantRemote),
		wantLocal: d.wantLocal, wantRemote: d.wantRemote, conflicts: d.conflicts, skipped: d.skipped,
	}
	p.holds, p.newHolds = d.changedHolds()
	for _, origin := range slices.Sorted(maps.Keys(d.state.Merges)) {
		home := d.home(origin)
		if d.wantRemote.has(home) && !slices.Equal(d.state.Merges[origin].In, []string{home}) {
			p.rehomes = append(p.rehomes, transfer{origin, home})
		}
	}
	for _, id := range d.leaving() {
		if survivor := d.local.forwards[id]; survivor != "" {
			p.merges = append(p.merges, transfer{id, survivor})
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

// home returns the folder in which the files of this id belong: its survivor, or else itself.
func (d *decision) home(id string) string { return cmp.Or(d.local.forwards[id], id) }

// contentsByOrigin counts each folder's files, and the default upload folder as one more. What a merge
// has moved counts for the folder that it came from, so that the holds are right as soon as the merge
// is undone. That share is an estimate if editors have moved those files since; the sums are exact.
func (d *decision) contentsByOrigin() map[string]int64 {
	counts := make(map[string]int64, len(d.remote.files))
	maps.Copy(counts, d.remote.files)
	defaultFolder := d.remote.defaultFolder
	for _, origin := range slices.Sorted(maps.Keys(d.state.Merges)) {
		merge := d.state.Merges[origin]
		if !d.local.tree.has(d.home(origin)) {
			continue
		}
		left := int64(len(merge.Files))
		for _, in := range merge.In {
			share := min(left, counts[in])
			counts[in] -= share
			counts[origin] += share
			left -= share
		}
		if merge.WasDefault && slices.Contains(merge.In, d.remote.defaultFolder) {
			defaultFolder = origin
		}
	}
	if defaultFolder != "" {
		counts[defaultFolder]++
	}
	return counts
}

// changedHolds returns the holds to set. folderd shows only the sum for a survivor and its merged
// ids, so where that sum is wrong all of its parts are set.
func (d *decision) changedHolds() (existing, created []hold) {
	counts := d.contentsByOrigin()
	sums := make(map[string]int64, len(counts))
	for id, count := range counts {
		sums[d.home(id)] += count
	}
	isWrong := func(id string, _ folder) bool { return sums[id] != d.local.holds[id] }
	for _, id := range d.local.tree.where(isWrong) {
		existing = append(existing, hold{id, counts[id]})
	}
	for _, id := range slices.Sorted(maps.Keys(d.local.forwards)) {
		if isWrong(d.home(id), folder{}) {
			existing = append(existing, hold{id, counts[id]})
		}
	}
	for _, id := range d.wantLocal.where(func(id string, _ folder) bool { return counts[id] > 0 && !d.local.tree.has(id) }) {
		created = append(created, hold{id, counts[id]})
	}
	return existing, created
}
