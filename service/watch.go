package service

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/store"
)

const (
	watchInterval     = 100 * time.Millisecond
	heartbeatInterval = 5 * time.Second
	// watchBatch is how many images a stream holds at once. All else stays in the database until the
	// reader is ready, so a slow one costs no memory and no writer waits for it.
	watchBatch = 1000
	// maxMessageBytes keeps a streamed message well under the 4 MiB that clients accept by default.
	maxMessageBytes = 1 << 20
)

// A feed is a place in a tenant's history.
type feed struct {
	revision int64 // the last change that was read whole
	position int64 // the next image of the change after it
}

func (s folderService) Watch(ctx context.Context, request *folderv1.WatchRequest, stream folderv1connect.FolderServiceWatchServerStream) error {
	c, f := callerOf(ctx), &feed{revision: request.GetAfterRevision()}
	var lastSent time.Time
	for first := true; ; first = false {
		if _, err := s.verify(ctx, c.secret); err != nil {
			return err
		}
		head, err := s.latestRevision(ctx, c.GetTenant())
		if err != nil {
			return err
		}
		var messages []*folderv1.WatchResponse
		start := f.revision
		if first || head > f.revision {
			messages, err = inView(ctx, s.Service, func(v *view) ([]*folderv1.WatchResponse, error) {
				if first && request.AfterRevision == nil {
					start, f.revision = v.tx.Revision, v.tx.Revision
				}
				return f.next(v)
			})
			if err != nil {
				return err
			}
		}
		pause := watchInterval
		if len(messages) > 0 {
			pause = 0
		}
		if first || len(messages) == 0 && time.Since(lastSent) >= heartbeatInterval {
			messages = append([]*folderv1.WatchResponse{{Revision: start}}, messages...)
		}
		for _, message := range messages {
			if err := stream.Send(message); err != nil {
				return fault.Canceled.Errorf("the reader has gone").Because(err)
			}
			lastSent = time.Now()
		}
		select {
		case <-s.draining:
			return fault.Unavailable.Errorf("the server is stopping").
				WithRepair("watch again with after_revision %d", f.revision)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// latestRevision polls the database, once for all of a tenant's streams. That is how a stream on any
// replica learns of a change.
func (s *Service) latestRevision(ctx context.Context, tenant string) (int64, error) {
	return s.revisions.Load(ctx, tenant, wire.CallTimeout, func(ctx context.Context) (revision int64, err error) {
		err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
			revision = tx.Revision
			return nil
		})
		return revision, err
	})
}

// next reads on from the feed's place, and moves it.
func (f *feed) next(v *view) ([]*folderv1.WatchResponse, error) {
	if err := v.rights.need(read, top.Ancestry, `Watch needs read on "/"`, nil); err != nil {
		return nil, err
	}
	if f.revision == v.tx.Revision {
		return nil, nil
	}
	changes, err := v.tx.Changes(store.ChangeQuery{After: f.revision, OldestFirst: true, Limit: 200})
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 || changes[0].Revision != f.revision+1 {
		return nil, fault.RevisionExpired.Errorf("history does not go on from revision %d, and now stands at %d", f.revision, v.tx.Revision).
			WithRepair("read the tree again, and watch from that reply's revision")
	}
	var ranges []store.ImageRange
	for room, from := int64(watchBatch), f.position; room > 0 && len(ranges) < len(changes); from = 0 {
		change := changes[len(ranges)]
		count := min(change.Size()-from, room)
		ranges, room = append(ranges, store.ImageRange{Revision: change.Revision, From: from, To: from + count}), room-count
	}
	shown, err := v.presentChanges(changes[:len(ranges)], ranges, "")
	if err != nil {
		return nil, err
	}
	var messages []*folderv1.WatchResponse
	for i, change := range shown {
		parts := inMessages(change.GetFolders())
		change.Folders = nil
		for _, folders := range parts {
			part := proto.CloneOf(change)
			part.Folders = folders
			messages = append(messages, &folderv1.WatchResponse{Change: part, More: true, Revision: f.revision})
		}
		if f.position = ranges[i].To; f.position == changes[i].Size() {
			last := messages[len(messages)-1]
			f.revision, f.position = change.GetRevision(), 0
			last.More, last.Revision = false, f.revision
		}
	}
	return messages, nil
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
