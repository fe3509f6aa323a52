package history

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A Follower decides what one Watch stream shows of the pages of a feed.
type Follower struct {
	// Position is how far the stream has come.
	Position FeedPosition

	caller *folderv1.Accountability
	// root is the id of the folder to follow, or "" for the whole tree.
	root string
	// shown counts what has been shown of the change at the position, while more of that is to come.
	shown change.Tally

	// checked is the snapshot from which sight, rootLineage and lost come.
	checked     store.Head
	sight       *sight
	rootLineage []string
	// lost says why the root can no longer be read. The stream ends with it once it has caught up.
	lost error
}

// Follow finds the root and the place to start, and refuses a stream that could send nothing.
func Follow(v *tree.View, request *folderv1.WatchRequest) (*Follower, error) {
	root, err := v.ResolveRoot(request.GetRoot())
	if err != nil {
		return nil, err
	}
	f := &Follower{Position: FeedPosition{Revision: v.Tx.Revision}, caller: v.Caller, root: root.ID}
	if err := f.Recheck(v); err != nil {
		return nil, err
	}
	if request.AfterRevision != nil && request.GetAfterRevision() != v.Tx.Revision {
		f.Position.Revision = request.GetAfterRevision()
		_, err = changesAfter(v.Tx, f.Position.Revision, 1)
	}
	return f, err
}

// HasRoot reports whether the stream follows one folder, and so needs pages with lineages.
func (f *Follower) HasRoot() bool { return f.root != folder.Top.ID }

// MustRecheck reports whether the caller's rights on the root may have changed since they were last checked:
// access has changed, or the page moves or deletes the root or a folder above it.
func (f *Follower) MustRecheck(head store.Head, page *FeedPage) bool {
	if max(head.AccessEpoch, page.accessEpoch) > f.checked.AccessEpoch {
		return true
	}
	for _, c := range page.changes {
		for _, image := range c.images {
			displaced := image.Before != nil && (image.After == nil || image.After.Parent != image.Before.Parent)
			if displaced && c.Revision > f.checked.Revision && slices.Contains(f.rootLineage, image.Folder) {
				return true
			}
		}
	}
	return false
}

// Recheck notes the caller's present rights, and whether they still cover the root.
func (f *Follower) Recheck(v *tree.View) (err error) {
	f.checked, f.lost = v.Tx.Head, nil
	if f.sight, err = loadSight(v); err != nil {
		return err
	}
	if !f.HasRoot() {
		if v.Rights.Top.Has(access.Read) {
			return nil
		}
		return fault.Forbidden.Errorf(`Watch needs read on "/"`).
			WithRepair("give a root that you may read, or ask an admin for that grant")
	}
	root, err := v.ResolveRoot(f.root)
	if fault.Refusal(err) != nil {
		f.lost = err
		return nil
	}
	if err != nil {
		return err
	}
	err = v.LoadAncestors(v.Folder, []*folder.Folder{root})
	f.rootLineage = lists.Map(tree.Lookup(v.Folder).Lineage(root), folder.ID)
	return err
}

// Pass calls send with what the caller may see of each change in the page, and moves on to the page's end.
// more says that a later page has more of that change. With a root, it skips a change that has nothing there.
func (f *Follower) Pass(page *FeedPage, send func(m *folderv1.Change, more bool) error) error {
	for _, c := range page.changes {
		if slices.ContainsFunc(c.images, f.mustWithhold) {
			const problem = "the change at revision %d has a folder or a field that you could not read at the time"
			return cmp.Or[error](f.lost, fault.RevisionExpired.Errorf(problem, c.Revision).
				WithRepair("read the tree or the root again, and watch from that reply's revision"))
		}
		if m := f.showChange(c); m != nil {
			if err := send(m, !c.ends); err != nil {
				return err
			}
		}
	}
	f.Position = page.Next
	if f.Position.Revision >= f.checked.Revision {
		return f.lost
	}
	return nil
}

// mustWithhold reports whether an image within the root has something from before the caller could read it.
// The stream cannot go past such an image, or the caller's copy would silently lack it.
func (f *Follower) mustWithhold(image *feedImage) bool {
	withheld := func(state *folder.Folder, lineage []string, revision int64) bool {
		if state == nil || !f.covers(lineage) {
			return false
		}
		root := lineage[:slices.Index(lineage, f.root)+1]
		return !f.sight.rights.ReadsAlong(root) || f.sight.withholds(state, folder.StoredFields, root, revision)
	}
	return withheld(image.Before, image.lineageBefore, image.Revision-1) ||
		withheld(image.After, image.lineageAfter, image.Revision)
}

// covers reports whether a folder with this lineage is the stream's root, or below it.
func (f *Follower) covers(lineage []string) bool {
	return !f.HasRoot() || slices.Contains(lineage, f.root)
}

// showChange returns the part of a change that a page has, or nil if there is nothing to send.
func (f *Follower) showChange(c *feedChange) *folderv1.Change {
	m := changeMessage(f.caller, f.sight.rights, c.Change)
	if !f.HasRoot() {
		for _, image := range c.images {
			shown := image.whole
			if hidden := f.sight.rights.Hidden; hidden != 0 {
				shown = showImage(image.Image, folder.StoredFields&^hidden)
			}
			m.Folders = append(m.Folders, shown)
		}
		return m
	}
	for _, image := range c.images {
		if shown := f.showWithinRoot(image); shown != nil {
			m.Folders = append(m.Folders, shown)
			f.shown.Add(effectShown(image, shown))
		}
	}
	m.Counts = f.shown.Counts()
	mustEnd := c.ends && f.shown.Changed() > 0
	if c.ends {
		f.shown = change.Tally{}
	}
	if len(m.GetFolders()) == 0 && !mustEnd {
		return nil
	}
	return m
}

// effectShown returns an image as far as a message shows it.
func effectShown(image *feedImage, shown *folderv1.FolderChange) *change.Effect {
	if shown.GetFile() != nil {
		return &change.Effect{ID: image.Folder, Before: image.Before, After: image.After}
	}
	e := &change.Effect{ForwardAfter: shown.GetMergedInto()}
	if shown.GetBefore() != nil {
		e.Before = image.Before
	}
	if shown.GetAfter() != nil {
		e.After = image.After
	}
	return e
}

// showWithinRoot returns the sides of an image that lie within the root, or nil if neither does. So a
// folder that moves out looks deleted, and one that moves in looks new.
func (f *Follower) showWithinRoot(image *feedImage) *folderv1.FolderChange {
	was, is := f.covers(image.lineageBefore), f.covers(image.lineageAfter)
	if !was && !is {
		return nil
	}
	r := f.sight.rights
	if was && is && r.Hidden == 0 && image.Folder != f.root {
		return image.whole
	}
	m := newFolderChange(image.Image)
	if was {
		m.Before = folder.ToProto(image.Before, r.FieldsAlong(image.lineageBefore))
	}
	if is {
		m.After = folder.ToProto(image.After, r.FieldsAlong(image.lineageAfter))
	}
	if image.survivorAfter != nil && r.ReadsAlong(image.survivorAfter) {
		m.MergedInto = image.AfterForward
	}
	// If the new parent comes in too, reading that one again covers this one.
	parentComesIn := image.Folder != f.root && image.newParentBefore != nil && !f.covers(image.newParentBefore)
	m.ReadAgain = image.Before != nil && !was && !parentComesIn && m.GetFile() == nil
	return m
}
