package directussync

import (
	"cmp"
	"slices"
)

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

// only narrows an update to its rename, its move, both or neither.
func (op operation) only(rename, move bool) operation {
	after := *op.Before
	if rename {
		after.Name = op.After.Name
	}
	if move {
		after.Parent = op.After.Parent
	}
	op.After = &after
	return op
}

func byID(ops []operation) map[string]operation {
	found := make(map[string]operation, len(ops))
	for _, op := range ops {
		found[op.ID] = op
	}
	return found
}

func ofKind(ops []operation, kind operationKind) []operation {
	return slices.DeleteFunc(slices.Clone(ops), func(op operation) bool { return op.kind() != kind })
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
