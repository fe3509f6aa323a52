package store

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
)

// Move is a change of a folder's ancestry.
type Move struct{ From, To folder.Ancestry }

// MoveDescendants gives the descendants of moved folders their new ancestries. The moved folders
// themselves are left to Put, which must follow before any folder is asked for.
func (tx *Tx) MoveDescendants(moves []Move) error {
	byLength := map[int][]Move{}
	for _, move := range moves {
		byLength[len(move.From)] = append(byLength[len(move.From)], move)
	}
	statements := inChunks(moves, tx.advanceEpochForGrantsBelow)
	// The deepest go first, so that a subtree has left another before that one moves.
	for _, length := range slices.Backward(slices.Sorted(maps.Keys(byLength))) {
		statements = append(statements, inChunks(byLength[length], func(moves []Move) statement {
			b := tx.builder()
			v := b.table(
				texts("ancestry", moves, func(m Move) string { return string(m.From) }),
				texts("target", moves, func(m Move) string { return string(m.To) }),
			)
			return b.updateFolders(v, belowAncestry, []string{"ancestry"}, []string{"v.target || substr(f.ancestry, length(v.ancestry) + 1)"})
		})...)
	}
	tx.displacedAny = true
	tx.writes++
	if tx.cache.newParents == nil {
		tx.cache.newParents = newParents{}
	}
	return tx.flushAndExec(statements...)
}

// newParents has, for each folder that a transaction has moved, the ancestry that its new parent had at
// that time. With it, the folders in the cache need not be loaded again after each move of a plan.
type newParents map[folder.Node]folder.Ancestry

// current brings an ancestry up to date. Each step up in it still holds, unless that folder has moved.
func (p newParents) current(a folder.Ancestry) folder.Ancestry {
	if len(p) == 0 {
		return a
	}
	for at := range a.Upward() {
		if parent, moved := p[at.Node()]; moved {
			return p.current(parent) + a[len(at.Parent()):]
		}
	}
	return a
}
