package history

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const (
	// A FeedPage has at most so many changes and images. All else stays in the database until a reader
	// is ready, so no writer waits for a slow one.
	maxPageChanges = 200
	maxPageImages  = 200
)

// A FeedPosition is a place in a tenant's history.
type FeedPosition struct {
	Revision int64 // the last change that was read whole
	Image    int64 // the next image of the change after it
}

// A FeedPage is a stretch of history. It holds nothing that depends on the caller, so the streams of a
// tenant share it, and must not modify it.
type FeedPage struct {
	// accessEpoch is that of the snapshot from which the page was read.
	accessEpoch int64
	changes     []*feedChange
	Next        FeedPosition
	Bytes       int
}

// A feedChange is a change with some or all of its images.
type feedChange struct {
	*store.Change
	images []*feedImage
	// ends says that the change has no later images.
	ends bool
}

// A feedImage is an image, with what any stream needs to show it.
type feedImage struct {
	store.Image
	// whole is the image as it shows to a caller from whom nothing is hidden.
	whole *folderv1.FolderChange
	// These are the ids from the top down to a folder, or nil where there is none. They are set only
	// for the streams that have a root.
	lineageBefore, lineageAfter []string
	newParentBefore             []string // of the folder's new parent, before the change
	survivorAfter               []string
}

// changesAfter returns the changes that follow a revision, or refuses if history does not go on from there.
func changesAfter(tx *store.Tx, revision int64, limit int) ([]*store.Change, error) {
	changes, err := tx.Changes(store.ChangeQuery{After: revision, OldestFirst: true, Limit: limit})
	if err == nil && (len(changes) == 0 || changes[0].Revision != revision+1) {
		err = fault.RevisionExpired.
			Errorf("history does not go on from revision %d, and now stands at %d", revision, tx.Revision).
			WithRepair("read the tree again, and watch from that reply's revision")
	}
	return changes, err
}

// LoadFeedPage reads the page that starts at a position, and goes no further than a revision. Streams with
// a root need lineages.
func LoadFeedPage(tx *store.Tx, from FeedPosition, through int64, withLineages bool) (*FeedPage, error) {
	changes, err := changesAfter(tx, from.Revision, int(min(through-from.Revision, maxPageChanges)))
	if err != nil {
		return nil, err
	}
	page := &FeedPage{accessEpoch: tx.AccessEpoch, Next: from}
	var ranges []store.ImageRange
	room := int64(maxPageImages)
	for _, change := range changes {
		left := change.Size() - page.Next.Image
		if left > room && ranges != nil { // A large change starts a page, so that all streams split it alike.
			break
		}
		count := min(left, room)
		first := page.Next.Image
		ranges = append(ranges, store.ImageRange{Revision: change.Revision, From: first, To: first + count})
		page.changes = append(page.changes, &feedChange{Change: change, ends: count == left})
		if count < left {
			page.Next.Image += count
			break
		}
		page.Next = FeedPosition{Revision: change.Revision}
		room -= count
	}
	images, err := tx.Images(ranges)
	if err != nil {
		return nil, err
	}
	const overhead = 2 << 10 // what a change or an image takes beside its text
	for _, change := range page.changes {
		page.Bytes += overhead
		for _, image := range images[change.Revision] {
			if image.Before != nil || image.After != nil { // Otherwise only a forward has changed.
				whole := showImage(image, folder.StoredFields)
				change.images = append(change.images, &feedImage{Image: image, whole: whole})
				page.Bytes += overhead + image.Before.Bytes() + image.After.Bytes()
			}
		}
	}
	if withLineages {
		err = page.loadLineages(tx)
	}
	return page, err
}

func showImage(image store.Image, selected folder.Fields) *folderv1.FolderChange {
	m := newFolderChange(image)
	m.MergedInto = image.AfterForward
	if image.Before != nil {
		m.Before = folder.ToProto(image.Before, selected)
	}
	if image.After != nil {
		m.After = folder.ToProto(image.After, selected)
	}
	return m
}

// loadLineages notes where each image's folder stood at the time.
func (page *FeedPage) loadLineages(tx *store.Tx) error {
	var ids []string
	for _, change := range page.changes {
		for _, image := range change.images {
			ids = append(ids, image.Folder, image.AfterForward)
		}
	}
	past := newTimeline(page.changes[0].Revision - 1)
	if err := past.load(tx, ids...); err != nil {
		return err
	}
	for _, change := range page.changes {
		before, after := change.Revision-1, change.Revision
		for _, image := range change.images {
			image.lineageBefore = past.lineageOf(before, image.Before)
			image.lineageAfter = past.lineageOf(after, image.After)
			image.survivorAfter = past.lineage(after, image.AfterForward)
			if image.After != nil {
				image.newParentBefore = past.lineage(before, image.After.Parent)
			}
		}
	}
	return nil
}
