package fsck

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// fitsParent reports whether a folder's ancestry is its parent's and one node more. If that holds for
// every folder, there is no cycle.
func (c *checker) fitsParent(link store.Link) bool {
	return !link.Orphaned && c.tx.HasNode(link.Ancestry) && link.Ancestry.Parent() == link.ParentAncestry
}

func (c *checker) eachLinkBatch(visit func([]store.Link) error) error {
	return c.tx.EachIDBatch(store.FolderIDs, func(ids []string) error {
		links, err := c.tx.Links(ids)
		if err != nil {
			return err
		}
		return visit(links)
	})
}

// checkLinks verifies each folder's ancestry against its parent.
func (c *checker) checkLinks() error {
	err := c.eachLinkBatch(func(links []store.Link) error {
		c.report.Folders += int64(len(links))
		for _, link := range links {
			if c.fitsParent(link) && link.Ancestry.Depth() != folder.MaxDepth+1 {
				continue
			}
			cycle, _, err := c.climb(link.ID)
			switch {
			case err != nil:
				return err
			case link.Orphaned:
				c.folderProblem(link.ID, "has a parent that does not exist")
			case slices.Contains(cycle, link.ID):
				c.folderProblem(link.ID, "is inside itself")
			case c.fitsParent(link):
				c.folderProblem(link.ID, fmt.Sprintf("is more than %d levels deep", folder.MaxDepth))
			default:
				c.folderProblem(link.ID, "has an ancestry that does not follow from its parent, "+
					"so grants, moves and deletes take it to be elsewhere")
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	shared, err := c.tx.SharedNodes()
	for _, id := range shared {
		c.folderProblem(id, "has the same number in its ancestry as another folder")
	}
	return err
}

// climb follows parents up from a folder. It returns the cycle that it ends in, if any, and otherwise
// whether it reaches the top.
func (c *checker) climb(id string) (cycle []string, reachesTop bool, err error) {
	var way []string
	for seen := map[string]bool{}; id != folder.Top.ID; id = c.tx.Folder(id).Parent {
		if seen[id] {
			return way[slices.Index(way, id):], false, nil
		}
		if err := c.tx.Load(id); err != nil || c.tx.Folder(id) == nil {
			return nil, false, err
		}
		seen[id] = true
		way = append(way, id)
	}
	return nil, true, nil
}

// repairLinks gives every folder a way to the top, and then the ancestry that follows from it.
func (c *checker) repairLinks() error {
	if err := c.eachLinkBatch(c.reconnect); err != nil {
		return err
	}
	// Each pass sets at least one more level right, until one finds nothing to do.
	for changed := true; changed; {
		shared, err := c.tx.SharedNodes()
		if err != nil {
			return err
		}
		changed = false
		err = c.eachLinkBatch(func(links []store.Link) error {
			links = lists.Filter(links, func(link store.Link) bool {
				return !c.fitsParent(link) || slices.Contains(shared, link.ID)
			})
			for i, link := range links {
				if c.tx.HasNode(link.Ancestry) && !slices.Contains(shared, link.ID) {
					links[i].Ancestry = link.ParentAncestry.Child(link.Ancestry.Node())
				} else {
					links[i].Ancestry = link.ParentAncestry.Child(c.mender.NewNode())
				}
				changed = true
			}
			return c.mender.SetAncestries(links)
		})
		if err == nil && !changed {
			changed, err = c.liftTooDeep()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reconnect moves each orphan to the top, and takes back the newest move in each cycle.
func (c *checker) reconnect(links []store.Link) error {
	for _, link := range lists.Filter(links, func(link store.Link) bool { return !c.fitsParent(link) }) {
		cycle, _, err := c.climb(link.ID)
		switch {
		case err != nil:
		case link.Orphaned:
			c.move(link.ID, folder.Top, "had no parent")
		case cycle != nil:
			err = c.breakCycle(cycle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// breakCycle puts the folder that was last moved back where it came from. If history does not tell, or
// that place is lost too, the folder goes to the top.
func (c *checker) breakCycle(cycle []string) error {
	last := store.Image{Folder: slices.Min(cycle), Before: folder.Top}
	err := c.tx.ReplayBackward(cycle, func(image store.Image, damaged bool) {
		moved := !damaged && image.Before != nil && image.After != nil && image.Before.Parent != image.After.Parent
		if moved && image.Revision > last.Revision {
			last = image
		}
	})
	if err != nil {
		return err
	}
	_, reachesTop, err := c.climb(last.Before.Parent)
	parent := folder.Top
	if reachesTop && last.Before.Parent != folder.Top.ID {
		parent = c.tx.Folder(last.Before.Parent)
	}
	c.move(last.Folder, parent, "was inside itself")
	return err
}

// liftTooDeep moves each folder that is just past the depth limit to the top, and reports whether there was one.
func (c *checker) liftTooDeep() (lifted bool, err error) {
	err = c.eachLinkBatch(func(links []store.Link) error {
		for _, link := range links {
			if link.Ancestry.Depth() != folder.MaxDepth+1 {
				continue
			}
			if err := c.tx.Load(link.ID); err != nil {
				return err
			}
			c.move(link.ID, folder.Top, "was too deep")
			lifted = true
		}
		return nil
	})
	return lifted, err
}

// move gives a loaded folder another parent, as a change in history. It cannot go through change.Editor, which
// counts on the ancestries being right. Those are left to repairLinks.
func (c *checker) move(id string, parent *folder.Folder, because string) {
	before := c.tx.Folder(id)
	after := folder.Clone(before)
	after.Parent = parent.ID
	after.Version = before.Version + 1
	after.UpdatedAt = c.view.Now.UnixMicro()
	after.UpdatedBy = "operator"
	c.mender.Put(before, after)
	c.mender.AddImage(store.Image{Folder: id, Before: before, After: after})
	c.mender.Record(&store.Change{
		ID:     folder.NewID(),
		Kind:   int64(folderv1.ChangeKind_CHANGE_KIND_UPDATE),
		MadeAt: after.UpdatedAt,
		MadeBy: after.UpdatedBy,
		Detail: store.ChangeDetail{Moved: 1, Admin: true, Credential: "operator", Via: "check"},
	})
	place := "to the top"
	if parent != folder.Top {
		place = "into " + fault.Quote(parent.Name) + " (" + parent.ID + ")"
	}
	c.moves = append(c.moves, fmt.Sprintf("the folder %s (%s) %s, and was moved %s",
		fault.Quote(before.Name), id, because, place))
}
