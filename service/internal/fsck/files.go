package fsck

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// fileBatch is how many files are in memory at a time.
const fileBatch = 5000

// checkFiles verifies that each file has a folder and is pending when it should be, and that the holds count
// the files.
func (c *checker) checkFiles() error {
	uncounted := tree.FileCounts{}
	for after := ""; ; {
		files, err := c.tx.FilesAfter(after, false, fileBatch)
		if err != nil {
			return err
		}
		if files == nil {
			return c.checkFileCounts(uncounted)
		}
		if err := c.checkFileBatch(files, uncounted); err != nil {
			return err
		}
		after = files[len(files)-1].Key
	}
}

func (c *checker) checkFileBatch(files []*store.File, uncounted tree.FileCounts) error {
	homeOf, err := c.view.HomesOf(files)
	if err != nil {
		return err
	}
	var mended []*store.File
	for _, f := range files {
		problem := func(text string) {
			c.problem("the file %s of %s %s", fault.Quote(f.ID), fault.Quote(f.Holder), text)
		}
		uncounted.Add(f.Holder, f.Wanted, 1)
		switch {
		case f.Key != folder.FileKey(f.Holder, f.ID):
			problem("is stored under the wrong key")
		case homeOf(f.Wanted) == nil:
			problem("is wanted in a folder that is not in the tree, so its holder must remove it and report it again")
		case f.Pending != homeOf.Pending(f):
			problem("is wrongly marked as pending or as settled")
			f.Pending = !f.Pending
			mended = append(mended, f)
		}
	}
	if c.mender != nil {
		if err := c.mender.PutWishes(mended); err != nil {
			return err
		}
	}
	return c.tx.Flush()
}

// checkFileCounts takes the listed holds away from the counts of the files, which should leave nothing.
func (c *checker) checkFileCounts(uncounted tree.FileCounts) error {
	err := c.tx.EachIDBatch(store.HoldHomes, func(homes []string) error {
		byHome, err := c.tx.Holds(homes)
		for _, holds := range byHome {
			for _, h := range holds {
				if h.Listed {
					uncounted[h.Key()] -= h.Count
				}
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	wrong, _, err := c.view.ListedHolds(uncounted)
	for i, h := range wrong {
		c.folderProblem(h.Folder, "has a wrong count of the files of "+fault.Quote(h.Holder))
		wrong[i].Count += uncounted[h.Key()]
	}
	if err != nil || c.mender == nil {
		return err
	}
	return c.mender.SetHolds(wrong)
}
