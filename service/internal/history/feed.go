package history

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const (
	// A feedPage has at most so many changes and images. All else stays in the database until a reader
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
	// AccessEpoch is that of the snapshot from which the page was read.
	AccessEpoch int64
	Changes     []*FeedChange
	Next        FeedPosition
	Bytes       int
}

// A FeedChange is a change with some or all of its images.
type FeedChange struct {
	*store.Change
	Images []*FeedImage
	// Ends says that the change has no later images.
	Ends bool
}

type FeedImage struct {
	store.Image
	// Whole is the image as it shows to a caller from whom nothing is hidden.
	Whole *folderv1.FolderChange
	// These are the ids from the top down to a folder, or nil where there is none. They are set only
	// for the streams that have a root.
	LineageBefore, LineageAfter []string
	NewParentBefore             []string // of the folder's new parent, before the change
	SurvivorAfter               []string
}

// ChangesAfter returns the changes that follow a revision, or refuses if history does not go on from there.
func ChangesAfter(tx *store.Tx, revision int64, limit int) ([]*store.Change, error) {
	changes, err := tx.Changes(store.ChangeQuery{After: revision, OldestFirst: true, Limit: limit})
	if err == nil && (len(changes) == 0 || changes[0].Revision != revision+1) {
		err = fault.RevisionExpired.Errorf("history does not go on from revision %d, and now stands at %d", revision, tx.Revision).
			WithRepair("read the tree again, and watch from that reply's revision")
	}
	return changes, err
}

func LoadFeedPage(tx *store.Tx, from FeedPosition, through int64) (*FeedPage, error) {
	changes, err := ChangesAfter(tx, from.Revision, int(min(through-from.Revision, maxPageChanges)))
	if err != nil {
		return nil, err
	}
	page := &FeedPage{AccessEpoch: tx.AccessEpoch, Next: from}
	var ranges []store.ImageRange
	room := int64(maxPageImages)
	for _, change := range changes {
		left := change.Size() - page.Next.Image
		if left > room && ranges != nil { // A large change starts a page, so that all streams split it alike.
			break
		}
		count := min(left, room)
		ranges = append(ranges, store.ImageRange{Revision: change.Revision, From: page.Next.Image, To: page.Next.Image + count})
		page.Changes = append(page.Changes, &FeedChange{Change: change, Ends: count == left})
		if count < left {
			page.Next.Image += count
			break
		}
		page.Next, room = FeedPosition{Revision: change.Revision}, room-count
	}
	loaded, err := loadImages(tx, ranges, "")
	if err != nil {
		return nil, err
	}
	const overhead = 2 << 10 // what a change or an image takes beside its text
	for _, change := range page.Changes {
		page.Bytes += overhead
		for _, image := range loaded.images[change.Revision] {
			if image.Before != nil || image.After != nil { // Otherwise only a forward has changed.
				change.Images = append(change.Images, &FeedImage{Image: image, Whole: ShowImage(image, folder.StoredFields)})
				page.Bytes += overhead + image.Before.Bytes() + image.After.Bytes()
			}
		}
	}
	return page, nil
}

func ShowImage(image store.Image, selected folder.Fields) *folderv1.FolderChange {
	m := &folderv1.FolderChange{Id: image.Folder, MergedInto: image.AfterForward}
	if image.Before != nil {
		m.Before = folder.ToProto(image.Before, selected)
	}
	if image.After != nil {
		m.After = folder.ToProto(image.After, selected)
	}
	return m
}

// LoadLineages notes where each image's folder stood at the time.
func (page *FeedPage) LoadLineages(tx *store.Tx) error {
	var ids []string
	for _, change := range page.Changes {
		for _, image := range change.Images {
			ids = append(ids, image.Folder, image.AfterForward)
		}
	}
	past := newTimeline(page.Changes[0].Revision - 1)
	if err := past.load(tx, ids...); err != nil {
		return err
	}
	lineage := func(t tree.Lookup, id string) []string { return lists.Map(t.Lineage(t(id)), folder.ID) }
	for _, change := range page.Changes {
		before, after := past.at(change.Revision-1), past.at(change.Revision)
		for _, image := range change.Images {
			image.LineageBefore, image.LineageAfter = lineage(before, image.Folder), lineage(after, image.Folder)
			image.SurvivorAfter = lineage(after, image.AfterForward)
			if image.After != nil {
				image.NewParentBefore = lineage(before, image.After.Parent)
			}
		}
	}
	return nil
}
