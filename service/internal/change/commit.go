package change

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/store"
)

// Commit stores a set, and adds its images to the change that tx will record next. position is how many
// images that change has so far. The tree must be as it was when the set was checked.
func Commit(tx *store.WriteTx, c *Checked, position int64) error {
	numbered := numberNodes(tx, c.Effects)
	moves := make([]store.Move, len(c.carrying))
	for i, move := range c.carrying {
		moves[i] = store.Move{From: move.From, To: numbered(move.To)}
	}
	if err := tx.MoveDescendants(moves); err != nil {
		return err
	}
	for i, e := range c.Effects {
		if e.Files() {
			tx.AddImage(store.Image{Position: position + int64(i), Folder: e.ID, Before: e.Before, After: e.After})
			continue
		}
		after := e.After
		if after != nil && numbered(after.Ancestry) != after.Ancestry {
			after = folder.Clone(after)
			after.Ancestry = numbered(after.Ancestry)
		}
		if e.Before != nil || after != nil {
			tx.Put(e.Before, after)
		}
		returns := e.Creates() && after.Version > 1
		if after == nil || returns {
			tx.PutTombstone(e.ID, c.overlay.Tombstone(e.ID))
		}
		if e.Removes() || e.Moves() {
			tx.NoteActivity(e.Before.Parent, c.After.Now.UnixMicro())
		}
		if returns || e.Removes() || e.Moves() {
			tx.Displaced(e.ID)
		}
		tx.AddImage(store.Image{
			Position:      position + int64(i),
			Folder:        e.ID,
			Before:        e.Before,
			After:         after,
			BeforeForward: e.ForwardBefore,
			AfterForward:  e.ForwardAfter,
		})
	}
	if err := tx.DropGrants(c.DroppedGrants); err != nil {
		return err
	}
	if err := commitFiles(tx, c); err != nil {
		return err
	}
	return tx.SetHolds(c.overlay.ChangedHolds())
}

// numberNodes gives each new folder a node of the tenant's, in the order of the provisional ones. It returns
// the function that puts those nodes into an ancestry.
func numberNodes(tx *store.WriteTx, effects []*Effect) func(folder.Ancestry) folder.Ancestry {
	var provisional []folder.Node
	for _, e := range effects {
		if e.Creates() {
			provisional = append(provisional, e.After.Ancestry.Node())
		}
	}
	slices.Sort(provisional)
	nodes := make(map[folder.Node]folder.Node, len(provisional))
	for _, node := range provisional {
		nodes[node] = tx.NewNode()
	}
	return func(a folder.Ancestry) folder.Ancestry {
		var numbered []byte
		for ancestor := range a.Upward() {
			if node := ancestor.Node(); node.IsProvisional() {
				if numbered == nil {
					numbered = []byte(a)
				}
				copy(numbered[len(ancestor.Parent()):], nodes[node])
			}
		}
		if numbered == nil {
			return a
		}
		return folder.Ancestry(numbered)
	}
}
