package change

import (
	"fmt"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
)

// countFilings works out which holds the batch's filings change.
func (b *batch) countFilings() (err error) {
	if b.filings == nil {
		return nil
	}
	if b.originalFile, err = b.editor.base.FoldersAndLeaves(lists.Map(b.filings, EffectID)); err != nil {
		return err
	}
	b.added = tree.FileCounts{}
	for _, e := range b.filings {
		file := b.view.File(e.ID)
		if file == nil || file.Wanted != e.Before.File.Wanted {
			return fmt.Errorf("invariant: the filing of %s does not start from the file as it is", e.ID)
		}
		b.added.Add(file.Holder, file.Wanted, -1)
		b.added.Add(file.Holder, e.After.File.Wanted, 1)
	}
	b.holds, _, err = b.view.ListedHolds(b.added)
	return err
}

// checkFilings checks that each file has a folder to go to, and the rights of a move. It then puts it there.
func (b *batch) checkFilings() error {
	homeOf, err := b.view.Homes(lists.Map(b.filings, func(e *Effect) string { return e.After.File.Wanted }))
	if err != nil {
		return err
	}
	for _, e := range b.filings {
		wanted := e.After.File.Wanted
		home := homeOf(wanted)
		// Only an undo may give a file back an id that has been merged away.
		if home == nil || home.ID != wanted && !e.Restores ||
			home != folder.Top && b.view.Rights.At(home.Ancestry) == 0 {
			b.violate(e, NoParent, func() error { return tree.NoParent(wanted) }, wanted)
			b.broken = true
			continue
		}
		b.editor.overlay.PutFile(e.ID, wanted)
		filed := *e
		filed.After = tree.Leaf(b.view.File(e.ID), home)
		b.require(e, Forbidden, b.had.MayChange(e.Before, filed.After))
		b.require(e, Forbidden, b.had.MayPlace(e.Before, filed.After))
		// A grant on a folder that this batch restores is not yet among the rights that the author had.
		b.require(e, Forbidden, b.had.MayNotGain(e.Before, b.view.Rights.At(home.Ancestry)))
		b.editor.netEffect(e, b.originalFile).extend(&filed, b.editor.byID)
	}
	return nil
}
