package service

import (
	"context"
	"fmt"
	"time"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const (
	// A feedPage has at most so many changes and images. All else stays in the database until a reader
	// is ready, so no writer waits for a slow one.
	maxPageChanges = 200
	maxPageImages  = 200
)

// A feedPosition is a place in a tenant's history.
type feedPosition struct {
	revision int64 // the last change that was read whole
	image    int64 // the next image of the change after it
}

// A feedPage is a stretch of history. It holds nothing that depends on the caller, so the streams of a
// tenant share it, and must not modify it.
type feedPage struct {
	// accessEpoch is that of the snapshot from which the page was read.
	accessEpoch int64
	changes     []*feedChange
	next        feedPosition
	bytes       int
}

// A feedChange is a change with some or all of its images.
type feedChange struct {
	*store.Change
	images []*feedImage
	// ends says that the change has no later images.
	ends bool
}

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

func newFeedCache() cache.Cache[*feedPage] {
	return cache.NewWeighted(64<<20, 10*time.Second, func(page *feedPage) int { return page.bytes })
}

// latestHead polls the database, once for all of a tenant's streams. That is how a stream on any
// replica learns of a change.
func (s *Service) latestHead(ctx context.Context, tenant string) (store.Head, error) {
	return s.heads.Load(ctx, tenant, wire.CallTimeout, func(ctx context.Context) (head store.Head, err error) {
		err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
			head = tx.Head
			return nil
		})
		return head, err
	})
}

// feedPageAt returns the page that starts at a position, and reads it once for all streams that are there.
//
// A new page goes no further than the revision through, which must come from latestHead. Pages then
// start at the few revisions that a poll has seen, so the number of reads does not grow with the streams.
func (s *Service) feedPageAt(ctx context.Context, tenant string, from feedPosition, through int64, withLineages bool) (*feedPage, error) {
	key := fmt.Sprintf("%d %d %t %s", from.revision, from.image, withLineages, tenant)
	return s.feedPages.Load(ctx, key, wire.CallTimeout, func(ctx context.Context) (page *feedPage, err error) {
		err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
			page, err = loadFeedPage(tx, from, through)
			if err != nil || !withLineages {
				return err
			}
			return page.loadLineages(tx)
		})
		return page, err
	})
}

// changesAfter returns the changes that follow a revision, or refuses if history does not go on from there.
func changesAfter(tx *store.Tx, revision int64, limit int) ([]*store.Change, error) {
	changes, err := tx.Changes(store.ChangeQuery{After: revision, OldestFirst: true, Limit: limit})
	if err == nil && (len(changes) == 0 || changes[0].Revision != revision+1) {
		err = fault.RevisionExpired.Errorf("history does not go on from revision %d, and now stands at %d", revision, tx.Revision).
			WithRepair("read the tree again, and watch from that reply's revision")
	}
	return changes, err
}

func loadFeedPage(tx *store.Tx, from feedPosition, through int64) (*feedPage, error) {
	changes, err := changesAfter(tx, from.revision, int(min(through-from.revision, maxPageChanges)))
	if err != nil {
		return nil, err
	}
	page := &feedPage{accessEpoch: tx.AccessEpoch, next: from}
	var ranges []store.ImageRange
	room := int64(maxPageImages)
	for _, change := range changes {
		left := change.Size() - page.next.image
		if left > room && ranges != nil { // A large change starts a page, so that all streams split it alike.
			break
		}
		count := min(left, room)
		ranges = append(ranges, store.ImageRange{Revision: change.Revision, From: page.next.image, To: page.next.image + count})
		page.changes = append(page.changes, &feedChange{Change: change, ends: count == left})
		if count < left {
			page.next.image += count
			break
		}
		page.next, room = feedPosition{revision: change.Revision}, room-count
	}
	loaded, err := loadImages(tx, ranges, "")
	if err != nil {
		return nil, err
	}
	const overhead = 2 << 10 // what a change or an image takes beside its text
	for _, change := range page.changes {
		page.bytes += overhead
		for _, image := range loaded.images[change.Revision] {
			if image.Before != nil || image.After != nil { // Otherwise only a forward has changed.
				change.images = append(change.images, &feedImage{Image: image, whole: showImage(image, folder.StoredFields)})
				page.bytes += overhead + image.Before.Bytes() + image.After.Bytes()
			}
		}
	}
	return page, nil
}

func showImage(image store.Image, selected folder.Fields) *folderv1.FolderChange {
	m := &folderv1.FolderChange{Id: image.Folder, MergedInto: image.AfterForward}
	if image.Before != nil {
		m.Before = folder.ToProto(image.Before, selected)
	}
	if image.After != nil {
		m.After = folder.ToProto(image.After, selected)
	}
	return m
}

// loadLineages notes where each image's folder stood at the time.
func (page *feedPage) loadLineages(tx *store.Tx) error {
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
	lineage := func(t tree, id string) []string { return lists.Map(t.lineage(t(id)), folder.ID) }
	for _, change := range page.changes {
		before, after := past.at(change.Revision-1), past.at(change.Revision)
		for _, image := range change.images {
			image.lineageBefore, image.lineageAfter = lineage(before, image.Folder), lineage(after, image.Folder)
			image.survivorAfter = lineage(after, image.AfterForward)
			if image.After != nil {
				image.newParentBefore = lineage(before, image.After.Parent)
			}
		}
	}
	return nil
}
