package change

import (
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// commitFiles stores the wishes of a set, and marks the files that it makes pending or settles. The set's
// folders and forwards must have been put.
func commitFiles(tx *store.WriteTx, c *Checked) error {
	var filed []*store.File
	var forwarded []string
	for _, e := range c.Effects {
		if e.Files() {
			filed = append(filed, new(*c.overlay.File(e.ID)))
		} else if e.ForwardBefore != e.ForwardAfter {
			forwarded = append(forwarded, e.ID)
		}
	}
	if filed == nil && forwarded == nil {
		return nil
	}
	stored := &tree.View{Reader: tx, Tx: tx.Tx}
	homeOf, err := stored.HomesOf(filed)
	if err != nil {
		return err
	}
	for _, f := range filed {
		f.Pending = homeOf.Pending(f)
	}
	if err := tx.PutWishes(filed); err != nil {
		return err
	}
	return markPending(tx, stored, forwarded)
}

// markPending looks again at the files for which some ids, which now forward elsewhere, may make a difference.
func markPending(tx *store.WriteTx, v *tree.View, forwarded []string) error {
	chains, err := v.ForwardingTo(forwarded)
	if err != nil {
		return err
	}
	for _, t := range chains {
		forwarded = append(forwarded, t.ID)
	}
	files, err := tx.UnsettledFiles(forwarded)
	if err != nil {
		return err
	}
	homeOf, err := v.HomesOf(files)
	if err != nil {
		return err
	}
	flipped := lists.Filter(files, func(f *store.File) bool { return f.Pending != homeOf.Pending(f) })
	for i, f := range flipped {
		flipped[i] = new(*f)
		flipped[i].Pending = !f.Pending
	}
	return tx.PutWishes(flipped)
}
