package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const (
	watchInterval     = 100 * time.Millisecond
	heartbeatInterval = 5 * time.Second
	// progressInterval is how soon a heartbeat tells of changes that lay wholly outside a stream's root.
	progressInterval = time.Second
	// maxMessageBytes keeps a streamed message well under the 4 MiB that clients accept by default.
	maxMessageBytes = 1 << 20
)

// A watcher is one Watch stream. It reads the database itself only when its rights may have changed.
type watcher struct {
	service *Service
	caller  *caller
	stream  folderv1connect.FolderServiceWatchServerStream
	// root is the id of the folder to follow, or "" for the whole tree.
	root string

	position history.FeedPosition
	// inChange says that a part of the next change has been sent, so its end must be sent too.
	inChange     bool
	sentAt       time.Time
	sentRevision int64

	// checked is the snapshot from which rights, rootLineage and lost come.
	checked     store.Head
	rights      *access.Rights
	rootLineage []string
	// lost says why the root can no longer be read. The stream ends with it once it has caught up.
	lost error
}

func (s folderService) Watch(ctx context.Context, request *folderv1.WatchRequest, stream folderv1connect.FolderServiceWatchServerStream) error {
	ctx = withoutClaim(ctx)
	w, err := inView(ctx, s.Service, func(v *tree.View) (*watcher, error) {
		w := &watcher{service: s.Service, caller: callerOf(ctx), stream: stream}
		return w, w.open(v, request)
	})
	if err != nil {
		return err
	}
	if err := w.send(&folderv1.WatchResponse{Revision: w.position.Revision}); err != nil {
		return err
	}
	for {
		caughtUp, err := w.advance(ctx)
		if err != nil {
			return err
		}
		var pause time.Duration
		if caughtUp {
			pause = watchInterval
		}
		select {
		case <-s.draining:
			return fault.Unavailable.Errorf("the server is stopping").
				WithRepair("watch again with after_revision %d", w.position.Revision)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// open finds the root and the place to start, and refuses a stream that could send nothing.
func (w *watcher) open(v *tree.View, request *folderv1.WatchRequest) error {
	root, err := v.ResolveRoot(request.GetRoot())
	if err != nil {
		return err
	}
	w.root, w.position.Revision = root.ID, v.Tx.Revision
	if err := w.checkRights(v); err != nil {
		return err
	}
	if request.AfterRevision != nil && request.GetAfterRevision() != v.Tx.Revision {
		w.position.Revision = request.GetAfterRevision()
		_, err = history.ChangesAfter(v.Tx, w.position.Revision, 1)
	}
	return err
}

// checkRights notes the caller's present rights, and whether they still cover the root.
func (w *watcher) checkRights(v *tree.View) error {
	w.checked, w.rights, w.lost = v.Tx.Head, v.Rights, nil
	if w.root == folder.Top.ID {
		if v.Rights.Top.Has(access.Read) {
			return nil
		}
		return fault.Forbidden.Errorf(`Watch needs read on "/"`).WithRepair("give a root that you may read, or ask an admin for that grant")
	}
	root, err := v.ResolveRoot(w.root)
	if fault.Refusal(err) != nil {
		w.lost = err
		return nil
	}
	if err != nil {
		return err
	}
	err = v.LoadAncestors(v.Folder, []*folder.Folder{root})
	w.rootLineage = lists.Map(tree.Lookup(v.Folder).Lineage(root), folder.ID)
	return err
}

// advance sends the next page of history, if there is one, and a heartbeat if that is due.
func (w *watcher) advance(ctx context.Context) (caughtUp bool, err error) {
	s, tenant := w.service, w.caller.GetTenant()
	if _, err := s.verify(ctx, w.caller.secret); err != nil {
		return false, err
	}
	head, err := s.latestHead(ctx, tenant)
	if err != nil {
		return false, err
	}
	page := &history.FeedPage{Next: w.position}
	if head.Revision > w.position.Revision {
		if page, err = s.feedPageAt(ctx, tenant, w.position, head.Revision, w.root != folder.Top.ID); err != nil {
			return false, err
		}
	}
	if max(head.AccessEpoch, page.AccessEpoch) > w.checked.AccessEpoch || w.root != folder.Top.ID && w.mayDisplaceRoot(page) {
		if _, err := inView(ctx, s, func(v *tree.View) (any, error) { return nil, w.checkRights(v) }); err != nil {
			return false, err
		}
	}
	for _, change := range page.Changes {
		if err := w.sendChange(change); err != nil {
			return false, err
		}
	}
	w.position = page.Next
	if w.lost != nil && w.position.Revision >= w.checked.Revision {
		return false, w.lost
	}
	quiet := time.Since(w.sentAt)
	if quiet >= heartbeatInterval || quiet >= progressInterval && w.position.Revision > w.sentRevision {
		err = w.send(&folderv1.WatchResponse{Revision: w.position.Revision})
	}
	return w.position.Revision >= head.Revision, err
}

// sendChange sends what the caller may see of a change. With a root, it skips one that has nothing there.
func (w *watcher) sendChange(change *history.FeedChange) error {
	if w.root != folder.Top.ID && slices.ContainsFunc(change.Images, w.mustWithhold) {
		return cmp.Or[error](w.lost, fault.RevisionExpired.Errorf("at revision %d the root was in a place that you may not read", change.Revision).
			WithRepair("read the root again, and watch from that reply's revision"))
	}
	folders := slices.DeleteFunc(lists.Map(change.Images, w.show), func(m *folderv1.FolderChange) bool { return m == nil })
	if w.root != folder.Top.ID && len(folders) == 0 && (!w.inChange || !change.Ends) {
		return nil
	}
	w.inChange = !change.Ends
	parts, viewer := inMessages(folders), &tree.View{Rights: w.rights, Caller: w.caller.Accountability}
	for i, part := range parts {
		message := &folderv1.WatchResponse{Change: history.ChangeMessage(viewer, change.Change), Revision: change.Revision}
		message.Change.Folders = part
		message.More = !change.Ends || i < len(parts)-1
		if message.GetMore() {
			message.Revision--
		}
		if err := w.send(message); err != nil {
			return err
		}
	}
	return nil
}

// show returns an image as the caller may see it, or nil.
func (w *watcher) show(image *history.FeedImage) *folderv1.FolderChange {
	switch {
	case w.root != folder.Top.ID:
		return w.showWithinRoot(image)
	case w.rights.Hidden != 0:
		return history.ShowImage(image.Image, folder.StoredFields&^w.rights.Hidden)
	}
	return image.Whole
}

func (w *watcher) send(message *folderv1.WatchResponse) error {
	w.sentRevision = message.GetRevision()
	if err := w.stream.Send(message); err != nil {
		return fault.Canceled.Errorf("the reader has gone").Because(err)
	}
	w.sentAt = time.Now()
	return nil
}

// inMessages splits items into lists, at least one, that each fit a message.
func inMessages[M proto.Message](items []M) (lists [][]M) {
	start, bytes := 0, 0
	for i, item := range items {
		size := proto.Size(item)
		if bytes += size; bytes > maxMessageBytes {
			lists, start, bytes = append(lists, items[start:i]), i, size
		}
	}
	return append(lists, items[start:])
}

func newFeedCache() cache.Cache[*history.FeedPage] {
	return cache.NewWeighted(64<<20, 10*time.Second, func(page *history.FeedPage) int { return page.Bytes })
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
func (s *Service) feedPageAt(ctx context.Context, tenant string, from history.FeedPosition, through int64, withLineages bool) (*history.FeedPage, error) {
	key := fmt.Sprintf("%d %d %t %s", from.Revision, from.Image, withLineages, tenant)
	return s.feedPages.Load(ctx, key, wire.CallTimeout, func(ctx context.Context) (page *history.FeedPage, err error) {
		err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
			page, err = history.LoadFeedPage(tx, from, through)
			if err != nil || !withLineages {
				return err
			}
			return page.LoadLineages(tx)
		})
		return page, err
	})
}
