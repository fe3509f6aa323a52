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
func (tx *WriteTx) MoveDescendants(moves []Move) error {
	if len(moves) == 0 {
		return nil
	}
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
			const moved = "v.target || substr(f.ancestry, length(v.ancestry) + 1)"
			return b.updateFolders(v, belowAncestry, []string{"ancestry"}, []string{moved})
		})...)
	}
	tx.displacedAny = true
	tx.writes++
	err := tx.query(statements...)
	tx.cache.folders, tx.cache.places = nil, nil // Their ancestries may be stale.
	return err
}
