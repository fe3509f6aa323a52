// Package fsck finds and mends damage in a tenant's stored data.
package fsck

import (
	"fmt"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// maxFindings is how many problems a report describes.
const maxFindings = 100

// A Report says what is wrong with one tenant's data.
type Report struct {
	Folders, Changes int64
	// Problems describes the first of the problems, and ProblemCount counts them all.
	Problems     []string
	ProblemCount int64
}

// Check verifies all that is derived from a tenant's folders, and that its history leads to them. It reads
// a batch at a time.
func Check(tx *store.Tx, now time.Time) (Report, error) {
	c := &checker{tx: tx, view: tree.NewView(tx, access.Admin, nil, now)}
	checks := []func() error{
		c.checkLinks, c.checkDerived, c.checkTombstones, c.checkHolds, c.checkFiles, c.checkChanges, c.checkReplay,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return Report{}, err
		}
	}
	return c.report, nil
}

// Repair sets right what can be derived again. It moves a folder only if that has no way to the top or is
// too deep, and records the move in history. It describes those moves.
func Repair(tx *store.WriteTx, now time.Time) (moves []string, err error) {
	c := &checker{tx: tx.Tx, view: tree.NewView(tx.Tx, access.Admin, nil, now), mender: tx}
	for _, mend := range []func() error{c.repairLinks, c.checkDerived, c.checkTombstones, c.checkHolds, c.checkFiles} {
		if err := mend(); err != nil {
			return nil, err
		}
	}
	tx.AccessChanged() // A grant reaches as far as the ancestries say.
	return c.moves, nil
}

// A checker looks through one tenant.
type checker struct {
	tx   *store.Tx
	view *tree.View
	// mender is the same transaction, if the checker is to mend what it finds.
	mender *store.WriteTx
	report Report
	moves  []string
}

func (c *checker) problem(format string, args ...any) {
	c.report.ProblemCount++
	if len(c.report.Problems) < maxFindings {
		c.report.Problems = append(c.report.Problems, fmt.Sprintf(format, args...))
	}
}

// folderProblem names the folder too, if it has been loaded.
func (c *checker) folderProblem(id, problem string) {
	if f := c.tx.Folder(id); f != nil {
		id = fault.Quote(f.Name) + " (" + id + ")"
	}
	c.problem("the folder %s %s", id, problem)
}

func (c *checker) checkDerived() error {
	if c.mender != nil {
		return c.mender.RepairDerived(c.folderProblem)
	}
	return c.tx.CheckDerived(c.folderProblem)
}

// checkTombstones verifies that no folder in the tree has a tombstone, and that every forward leads somewhere.
func (c *checker) checkTombstones() error {
	return c.tx.EachIDBatch(store.TombstoneIDs, func(ids []string) error {
		if err := c.tx.LoadTombstones(ids...); err != nil {
			return err
		}
		if _, err := c.view.Survivors(ids); err != nil {
			return err
		}
		for _, id := range ids {
			t := c.tx.Tombstone(id)
			var mended *store.Tombstone
			switch target := t.MergedInto; {
			case c.tx.Folder(id) != nil:
				c.folderProblem(id, "is in the tree, but is also marked as deleted")
			case target != "" && c.tx.Folder(target) == nil && c.tx.Tombstone(target) == nil:
				c.folderProblem(id, "forwards to "+target+", which has never existed")
				mended = &store.Tombstone{ID: id, Parent: t.Parent, Version: t.Version}
			case c.forwardsToItself(id):
				c.folderProblem(id, "forwards to itself")
				mended = &store.Tombstone{ID: id, Parent: t.Parent, Version: t.Version}
			default:
				continue
			}
			if err := c.mendTombstone(id, mended); err != nil {
				return err
			}
		}
		return nil
	})
}

// mendTombstone replaces a tombstone. A mended one keeps the forward that history gave it, if that is another.
func (c *checker) mendTombstone(id string, mended *store.Tombstone) error {
	if c.mender == nil {
		return nil
	}
	wrong, newest := c.tx.Tombstone(id).MergedInto, true
	err := c.tx.ReplayBackward([]string{id}, func(image store.Image, _ bool) {
		if mended != nil && newest && image.AfterForward != wrong {
			mended.MergedInto = image.AfterForward
		}
		newest = false
	})
	c.mender.PutTombstone(id, mended)
	return err
}

func (c *checker) forwardsToItself(start string) bool {
	seen := map[string]bool{}
	for id := start; !seen[id]; {
		t := c.tx.Tombstone(id)
		if t == nil || c.tx.Folder(id) != nil {
			return false
		}
		seen[id], id = true, t.MergedInto
		if id == start {
			return true
		}
	}
	return false
}

// checkHolds verifies that each hold counts for the folder that its id stands for.
func (c *checker) checkHolds() error {
	return c.tx.EachIDBatch(store.HoldHomes, func(homes []string) error {
		byHome, err := c.tx.Holds(homes)
		if err != nil {
			return err
		}
		var holds, rehomed []store.Hold
		for _, home := range homes {
			holds = append(holds, byHome[home]...)
		}
		homeOf, err := c.view.Survivors(lists.Map(holds, func(h store.Hold) string { return h.Folder }))
		if err != nil {
			return err
		}
		for _, h := range holds {
			switch home := homeOf(h.Folder); {
			case home == nil:
				c.folderProblem(h.Folder,
					"is not in the tree, but is held by "+fault.Quote(h.Holder)+", who can release it")
			case home.ID != h.Home:
				c.folderProblem(h.Folder, "has a hold of "+fault.Quote(h.Holder)+" that counts for the wrong folder")
				h.Home = home.ID
				rehomed = append(rehomed, h)
			}
		}
		if c.mender == nil || rehomed == nil {
			return nil
		}
		return c.mender.SetHolds(rehomed)
	})
}
