package service

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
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
	service  *Service
	caller   *caller
	stream   folderv1connect.FolderServiceWatchServerStream
	follower *history.Follower

	sentAt       time.Time
	sentRevision int64
}

func (s folderService) Watch(
	ctx context.Context, request *folderv1.WatchRequest, stream folderv1connect.FolderServiceWatchServerStream,
) error {
	ctx = withoutClaim(ctx)
	follower, err := inView(ctx, s.Service, func(v *tree.View) (*history.Follower, error) {
		return history.Follow(v, request)
	})
	if err != nil {
		return err
	}
	w := &watcher{service: s.Service, caller: callerOf(ctx), stream: stream, follower: follower}
	if err := w.sendHeartbeat(); err != nil {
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
				WithRepair("watch again with after_revision %d", follower.Position.Revision)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// advance sends the next page of history, if there is one, and a heartbeat if that is due.
func (w *watcher) advance(ctx context.Context) (caughtUp bool, err error) {
	s := w.service
	f := w.follower
	tenant := w.caller.GetTenant()
	if _, err := s.verify(ctx, w.caller.secret); err != nil {
		return false, err
	}
	head, err := s.latestHead(ctx, tenant)
	if err != nil {
		return false, err
	}
	page := &history.FeedPage{Next: f.Position}
	if head.Revision > f.Position.Revision {
		if page, err = s.feedPageAt(ctx, tenant, f.Position, head.Revision, f.HasRoot()); err != nil {
			return false, err
		}
	}
	if f.MustRecheck(head, page) {
		if _, err := inView(ctx, s, func(v *tree.View) (any, error) { return nil, f.Recheck(v) }); err != nil {
			return false, err
		}
	}
	if err := f.Pass(page, w.sendChange); err != nil {
		return false, err
	}
	quiet := time.Since(w.sentAt)
	if quiet >= heartbeatInterval || quiet >= progressInterval && f.Position.Revision > w.sentRevision {
		err = w.sendHeartbeat()
	}
	return f.Position.Revision >= head.Revision, err
}

// sendChange sends a change, or a part of one, in as many messages as it takes.
func (w *watcher) sendChange(change *folderv1.Change, more bool) error {
	parts := inMessages(change.GetFolders())
	change.Folders = nil
	for i, part := range parts {
		message := &folderv1.WatchResponse{Change: proto.CloneOf(change), Revision: change.GetRevision()}
		message.Change.Folders = part
		message.More = more || i < len(parts)-1
		if message.GetMore() {
			message.Revision--
		}
		if err := w.send(message); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) sendHeartbeat() error {
	return w.send(&folderv1.WatchResponse{Revision: w.follower.Position.Revision})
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
			lists = append(lists, items[start:i])
			start, bytes = i, size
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
func (s *Service) feedPageAt(
	ctx context.Context, tenant string, from history.FeedPosition, through int64, withLineages bool,
) (*history.FeedPage, error) {
	key := fmt.Sprintf("%d %d %t %s", from.Revision, from.Image, withLineages, tenant)
	return s.feedPages.Load(ctx, key, wire.CallTimeout, func(ctx context.Context) (page *history.FeedPage, err error) {
		err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
			page, err = history.LoadFeedPage(tx, from, through, withLineages)
			return err
		})
		return page, err
	})
}
