package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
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

	position feedPosition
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
	w, err := inView(ctx, s.Service, func(v *view) (*watcher, error) {
		w := &watcher{service: s.Service, caller: v.caller, stream: stream}
		return w, w.open(v, request)
	})
	if err != nil {
		return err
	}
	if err := w.send(&folderv1.WatchResponse{Revision: w.position.revision}); err != nil {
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
				WithRepair("watch again with after_revision %d", w.position.revision)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// open finds the root and the place to start, and refuses a stream that could send nothing.
func (w *watcher) open(v *view, request *folderv1.WatchRequest) error {
	root, err := v.resolveRoot(request.GetRoot())
	if err != nil {
		return err
	}
	w.root, w.position.revision = root.ID, v.tx.Revision
	if err := w.checkRights(v); err != nil {
		return err
	}
	if request.AfterRevision != nil && request.GetAfterRevision() != v.tx.Revision {
		w.position.revision = request.GetAfterRevision()
		_, err = changesAfter(v.tx, w.position.revision, 1)
	}
	return err
}

// checkRights notes the caller's present rights, and whether they still cover the root.
func (w *watcher) checkRights(v *view) error {
	w.checked, w.rights, w.lost = v.tx.Head, v.rights, nil
	if w.root == folder.Top.ID {
		if v.rights.Top.Has(access.Read) {
			return nil
		}
		return fault.Forbidden.Errorf(`Watch needs read on "/"`).WithRepair("give a root that you may read, or ask an admin for that grant")
	}
	root, err := v.resolveRoot(w.root)
	if fault.Refusal(err) != nil {
		w.lost = err
		return nil
	}
	if err != nil {
		return err
	}
	err = v.loadAncestors(v.tx.Folder, []*folder.Folder{root})
	w.rootLineage = lists.Map(tree(v.tx.Folder).lineage(root), folder.ID)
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
	page := &feedPage{next: w.position}
	if head.Revision > w.position.revision {
		if page, err = s.feedPageAt(ctx, tenant, w.position, head.Revision, w.root != folder.Top.ID); err != nil {
			return false, err
		}
	}
	if max(head.AccessEpoch, page.accessEpoch) > w.checked.AccessEpoch || w.root != folder.Top.ID && w.mayDisplaceRoot(page) {
		if _, err := inView(ctx, s, func(v *view) (any, error) { return nil, w.checkRights(v) }); err != nil {
			return false, err
		}
	}
	for _, change := range page.changes {
		if err := w.sendChange(change); err != nil {
			return false, err
		}
	}
	w.position = page.next
	if w.lost != nil && w.position.revision >= w.checked.Revision {
		return false, w.lost
	}
	quiet := time.Since(w.sentAt)
	if quiet >= heartbeatInterval || quiet >= progressInterval && w.position.revision > w.sentRevision {
		err = w.send(&folderv1.WatchResponse{Revision: w.position.revision})
	}
	return w.position.revision >= head.Revision, err
}

// sendChange sends what the caller may see of a change. With a root, it skips one that has nothing there.
func (w *watcher) sendChange(change *feedChange) error {
	if w.root != folder.Top.ID && slices.ContainsFunc(change.images, w.mustWithhold) {
		return cmp.Or[error](w.lost, fault.RevisionExpired.Errorf("at revision %d the root was in a place that you may not read", change.Revision).
			WithRepair("read the root again, and watch from that reply's revision"))
	}
	folders := slices.DeleteFunc(lists.Map(change.images, w.show), func(m *folderv1.FolderChange) bool { return m == nil })
	if w.root != folder.Top.ID && len(folders) == 0 && (!w.inChange || !change.ends) {
		return nil
	}
	w.inChange = !change.ends
	parts, viewer := inMessages(folders), &view{rights: w.rights, caller: w.caller}
	for i, part := range parts {
		message := &folderv1.WatchResponse{Change: viewer.changeMessage(change.Change), Revision: change.Revision}
		message.Change.Folders = part
		message.More = !change.ends || i < len(parts)-1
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
func (w *watcher) show(image *feedImage) *folderv1.FolderChange {
	switch {
	case w.root != folder.Top.ID:
		return w.showWithinRoot(image)
	case w.rights.Hidden != 0:
		return showImage(image.Image, folder.StoredFields&^w.rights.Hidden)
	}
	return image.whole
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
