package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// maxSilence is several heartbeats long. A stream that is quiet for longer has lost its connection.
const maxSilence = 30 * time.Second

// Watch yields each change once, whole and in order, until ctx ends or the loop is left. It also
// yields heartbeats, which have a revision but no change. The first message is a heartbeat.
//
// When the connection breaks or the server restarts, Watch goes on from the last revision that it
// yielded, and tries for as long as ctx lasts. Before its first message, it gives up as any call does.
// It ends with an error if the service refuses it. After REVISION_EXPIRED, read the tree again and
// watch from that reply's revision.
//
// A root that is given as a path is looked up once, so renaming it does not disturb the watch.
//
// A large change is held in memory until its last part has come. To handle the parts as they
// come, call the Watch method of the embedded FolderServiceClient.
func (c *Client) Watch(ctx context.Context, request *folderv1.WatchRequest) iter.Seq2[*folderv1.WatchResponse, error] {
	return func(yield func(*folderv1.WatchResponse, error) bool) {
		if err := c.watch(ctx, request, func(m *folderv1.WatchResponse) bool { return yield(m, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// watch opens one stream after another. It returns nil once deliver returns false.
func (c *Client) watch(
	ctx context.Context, first *folderv1.WatchRequest, deliver func(*folderv1.WatchResponse) bool,
) (err error) {
	request := &folderv1.WatchRequest{}
	proto.Merge(request, first)
	if request.Root, err = c.rootID(ctx, request.GetRoot()); err != nil {
		return err
	}
	pauses := newPauses()
	started := false
	for attempt := 0; ; attempt++ {
		err := c.watchOneStream(ctx, request, func(message *folderv1.WatchResponse) bool {
			request.AfterRevision = new(message.GetRevision())
			started = true
			pauses.Reset()
			return deliver(message)
		})
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return contextError(ctx)
		case !isTransient(err), !started && attempt >= c.retries:
			return err
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// rootID turns a path into the id of the folder that is there.
func (c *Client) rootID(ctx context.Context, root string) (string, error) {
	if !strings.HasPrefix(root, "/") || root == "/" {
		return root, nil
	}
	request := &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{root}}, Fields: []string{"id"}}
	reply, err := c.Read(ctx, request)
	if len(reply.GetFolders()) == 0 {
		return root, err
	}
	return reply.GetFolders()[0].GetId(), nil
}

// watchOneStream delivers whole messages until the stream fails, or until deliver returns false.
func (c *Client) watchOneStream(
	ctx context.Context, request *folderv1.WatchRequest, deliver func(*folderv1.WatchResponse) bool,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(maxSilence, cancel)
	defer watchdog.Stop()
	stream, err := c.FolderServiceClient.Watch(ctx, proto.CloneOf(request))
	if err != nil {
		return err
	}
	defer stream.Close()

	var folders []*folderv1.FolderChange // of the change whose parts are coming in
	for {
		watchdog.Reset(maxSilence)
		message, err := stream.Receive()
		watchdog.Stop() // the time that the caller takes over a change is not silence
		if errors.Is(err, io.EOF) {
			return connect.NewError(connect.CodeUnavailable, "the stream has ended")
		}
		if err != nil {
			return err
		}
		if change := message.GetChange(); change != nil {
			folders = append(folders, change.GetFolders()...)
			if message.GetMore() {
				continue
			}
			change.Folders = folders
			folders = nil
		}
		if !deliver(message) {
			return nil
		}
	}
}

// isTransient reports whether another stream may succeed where this one failed.
func isTransient(err error) bool {
	switch failure := fault.From(err); fault.Reason(failure.Detail.GetReason()) {
	case fault.Unavailable, fault.RateLimited, fault.Timeout, fault.Canceled:
		return true
	case fault.Internal:
		// Connect says "internal" of a stream that a proxy has ended early. The service's own errors have a request id.
		return failure.Detail.GetRequestId() == "" && connect.CodeOf(err) == connect.CodeInternal
	default:
		return false
	}
}
