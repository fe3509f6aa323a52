package fsck

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/store"
)

// checkChanges verifies that the changes run up to the tenant's revision without a gap, each with all its images.
func (c *checker) checkChanges() error {
	last, err := history.EarliestRevision(c.view)
	if err != nil {
		return err
	}
	for {
		changes, err := c.tx.Changes(store.ChangeQuery{After: last, OldestFirst: true, Limit: 1000})
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			break
		}
		images, err := c.tx.ImageCounts(last, changes[len(changes)-1].Revision)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if change.Revision != last+1 {
				c.problem("history lacks the changes between revisions %d and %d", last, change.Revision)
			}
			if images[change.Revision] != change.Size() {
				c.problem("the change %s counts %d folders, but history has %d",
					change.ID, change.Size(), images[change.Revision])
			}
			last = change.Revision
		}
		c.report.Changes += int64(len(changes))
	}
	if last != c.tx.Revision {
		c.problem("history ends at revision %d, but the tenant stands at %d", last, c.tx.Revision)
	}
	return nil
}

// checkReplay goes back from each folder through its images. Each must leave the folder as the next
// one found it, and where history is whole the first must make it.
func (c *checker) checkReplay() error {
	earliest, err := history.EarliestRevision(c.view)
	if err != nil {
		return err
	}
	whole := earliest == 0
	// A holder's own moves are not history, so a file's images need not follow from one another.
	replayFolders := func(ids []string) error {
		return c.replay(slices.DeleteFunc(slices.Clone(ids), folder.IsFileKey), whole)
	}
	if err := c.tx.EachIDBatch(store.ImagedIDs, replayFolders); err != nil || !whole {
		return err
	}
	return c.tx.EachIDBatch(store.FolderIDs, func(ids []string) error {
		unknown, err := c.tx.WithoutImages(ids)
		for _, id := range unknown {
			c.folderProblem(id, "is in the tree, but no change in history made it")
		}
		return err
	})
}

// replayed holds the state that a folder has reached while its history is followed backwards.
type replayed struct {
	folder  *folder.Folder
	forward string
	// revision is that of the image which gave the state, or 0 for the present.
	revision int64
	broken   bool
}

func (c *checker) replay(ids []string, whole bool) error {
	if err := c.tx.Load(ids...); err != nil {
		return err
	}
	if err := c.tx.LoadTombstones(ids...); err != nil {
		return err
	}
	states := make(map[string]*replayed, len(ids))
	for _, id := range ids {
		states[id] = &replayed{folder: c.tx.Folder(id)}
		switch t := c.tx.Tombstone(id); {
		case c.tx.Folder(id) != nil:
		case t != nil:
			states[id].forward = t.MergedInto
		default:
			c.folderProblem(id, "has left the tree, but is not marked as deleted")
		}
	}
	err := c.tx.ReplayBackward(ids, func(image store.Image, damaged bool) {
		state := states[image.Folder]
		switch {
		case state.broken:
			return
		case damaged:
			c.folderProblem(image.Folder,
				fmt.Sprintf("has a record in history, at revision %d, that cannot be read", image.Revision))
		case state.follows(image):
			*state = replayed{folder: image.Before, forward: image.BeforeForward, revision: image.Revision}
			return
		case state.revision == 0:
			c.folderProblem(image.Folder,
				fmt.Sprintf("is not as its last change, at revision %d, left it", image.Revision))
		default:
			c.folderProblem(image.Folder, fmt.Sprintf("changed between revisions %d and %d without a record in history",
				image.Revision, state.revision))
		}
		state.broken = true
	})
	for _, id := range ids {
		if state := states[id]; whole && !state.broken && state.folder != nil {
			c.folderProblem(id,
				fmt.Sprintf("was there before revision %d, but no change in history made it", state.revision))
		}
	}
	return err
}

// follows reports whether the state is what an image left.
func (s *replayed) follows(image store.Image) bool {
	if s.folder == nil || image.After == nil {
		return s.folder == image.After && s.forward == image.AfterForward
	}
	return folder.Differences(s.folder, image.After) == 0 && s.folder.Version == image.After.Version
}
