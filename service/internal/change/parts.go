package change

import "github.com/folderd/folderd/service/internal/tree"

// Next takes one part of a write that is made in parts. It returns the tree that the part leaves, with
// nothing loaded.
type Next func(part *Checked) (*tree.View, error)

// Pile is Commit for a part that is only previewed. It lays the part onto the overlay that it was planned on.
func (c *Checked) Pile() error {
	pile := c.Before.Reader.(*tree.Overlay)
	for _, e := range c.Effects {
		pile.PutPlace(e.ID, e.After, e.ForwardAfter)
	}
	for _, e := range c.Effects {
		pile.Folder(e.ID) // This gives a new folder its node, before the next part counts on from there.
	}
	return nil
}
