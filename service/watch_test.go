package service_test

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

// A mirror is a client's copy of the tree, at a revision.
type mirror struct {
	tree     model
	revision int64
}

// follow applies the stream's next change, and returns how many messages it came in.
func (m *mirror) follow(t *testing.T, stream folderv1connect.FolderServiceWatchClientStream) (parts int) {
	t.Helper()
	for {
		message, err := stream.Receive()
		if wantReason(t, err, allowed); message.GetChange() == nil {
			equal(t, "a heartbeat's revision", message.GetRevision(), m.revision)
			continue
		}
		equal(t, "the next revision", message.GetChange().GetRevision(), m.revision+1)
		equal(t, "a message fits a client's default limit", proto.Size(message) < 4<<20, true)
		for _, f := range message.GetChange().GetFolders() {
			equal(t, "the image before", nodeOf(f.GetBefore()), m.tree[f.GetId()])
			if m.tree[f.GetId()] = nodeOf(f.GetAfter()); f.GetAfter() == nil {
				delete(m.tree, f.GetId())
			}
		}
		if parts++; !message.GetMore() {
			m.revision++
		}
		if equal(t, "where to resume", message.GetRevision(), m.revision); !message.GetMore() {
			return parts
		}
	}
}

// scribble makes random writes, and undoes some. Other writers make many of them fail.
func scribble(t *testing.T, admin *client, d dice) {
	for range 25 {
		tree, err := admin.Read(t.Context(), &pb.ReadRequest{})
		if err == nil {
			var outcome *pb.Outcome
			step, _, _ := d.step(modelOf(tree.GetFolders()))
			if outcome, err = perform(t, admin, step); outcome.GetChange() != "" && d.oneIn(4) {
				_, err = admin.Undo(t.Context(), &pb.UndoRequest{Change: outcome.GetChange()})
			}
		}
		if reason := reasonOf(err); reason == fault.Internal || reason == fault.Unavailable {
			t.Error(err)
		}
	}
}

func TestWatchKeepsAnExactMirror(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admins := []*client{replicas[0].Admin(t, "default"), replicas[1].Admin(t, "default")}
		plant(t, admins[0], "/a", "/a/b")
		var writers sync.WaitGroup
		defer writers.Wait()
		writers.Go(func() {
			atOnce(4, func(i int) { scribble(t, admins[i%2], newDice(i)) })
			if _, err := admins[0].Create(t.Context(), &pb.CreateRequest{Folders: []*pb.NewFolder{{Id: id(99), Name: "the end"}}}); err != nil {
				t.Error(err)
			}
		})

		d, first := newDice(9), everything(t, admins[1])
		m := &mirror{modelOf(first.GetFolders()), first.GetRevision()}
		ended := func() bool { return m.tree[id(99)] != node{} }
		for !ended() {
			stream := watch(t, pick(d, admins...), m.revision)
			for n := 1 + d.IntN(10); n > 0 && !ended(); n-- {
				m.follow(t, stream)
			}
			stream.Close()
		}
		m.tree.check(t, admins[0])
	})
}

func TestWatchSendsBigChangesInParts(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a")
		m := &mirror{model{id(1): {name: "a"}}, 2}
		stream := must(t, admin.Watch, `{}`)
		defer stream.Close()
		heartbeat, err := stream.Receive()
		wantReason(t, err, allowed)
		equal(t, "the first message", heartbeat, &pb.WatchResponse{Revision: 2})

		must(t, admin.Create, `{"fields": ["id"], "folders": [%s]}`, repeat(1100, `{"name": "x", "parent": "#1"}`))
		must(t, admin.Delete, `{"ids": ["/a"], "recursive": true}`)
		for _, size := range []int{1101, 0} {
			equal(t, "several parts", m.follow(t, stream) > 1, true)
			equal(t, "the mirror's size", len(m.tree), size)
		}
	})
}

func TestStreamsShareTheirReads(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		metrics := prometheus.NewRegistry()
		s, err := service.Open(t.Context(),
			service.Config{Database: database, RateLimit: -1, Metrics: metrics, Logger: slog.New(slog.DiscardHandler)})
		wantReason(t, err, allowed)
		t.Cleanup(func() { s.Close() })
		admin := &client{FolderServiceClient: folderv1connect.NewFolderServiceClient(
			connect.NewClient(connectinprocess.New(s.Server()), dial.Bearer(s.OperatorToken("default"))))}
		databaseUses := func() (count uint64) {
			families, err := metrics.Gather()
			wantReason(t, err, allowed)
			for _, family := range families {
				if family.GetName() == "folderd_connection_wait_seconds" {
					count = family.GetMetric()[0].GetHistogram().GetSampleCount()
				}
			}
			return count
		}

		plant(t, admin, "/a")
		streams := make([]folderv1connect.FolderServiceWatchClientStream, 200)
		for i := range streams {
			streams[i] = watchRoot(t, admin, []string{"/", "/a"}[i%2], 1)
			_, err := streams[i].Receive()
			wantReason(t, err, allowed)
		}
		before := databaseUses()
		must(t, admin.Create, `{"folders": [{"id": "#2", "path": "/a/b"}]}`)
		for _, stream := range streams {
			equal(t, "the new folder", nextChange(t, stream).GetFolders()[0].GetId(), id(2))
		}
		if uses := databaseUses() - before; uses == 0 || uses >= 100 {
			t.Errorf("one change to %d streams used the database %d times", len(streams), uses)
		}
	})
}

func TestSlowWatchReaderCostsTheServerNothing(t *testing.T) {
	// With two connections, streams that kept one while they waited would stop all else.
	onServers(t, server.Config{PoolSize: 2, HistoryRetention: 40 * time.Millisecond}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		// In process there is no socket to fill, so a reader that pauses stops its stream at once.
		reader := &client{FolderServiceClient: folderv1connect.NewFolderServiceClient(s.Server.Client(admin.Token))}
		streams := column([]int64{1, 1, 1}, func(after int64) folderv1connect.FolderServiceWatchClientStream {
			stream := watch(t, reader, after)
			_, err := stream.Receive()
			wantReason(t, err, allowed)
			return stream
		})
		for range 30 {
			must(t, admin.Create, `{"folders": [{"name": "x"}]}`)
		}
		untilHistoryIsEmpty(t, admin)
		must(t, admin.Create, `{"folders": [{"id": "#1", "name": "kept nowhere"}]}`)
		untilHistoryIsEmpty(t, admin)

		for _, stream := range streams {
			message, err := stream.Receive()
			for ; err == nil; message, err = stream.Receive() {
				equal(t, "the server held on to the last change for its reader", message.GetRevision() > 31, false)
			}
			wantReason(t, err, fault.RevisionExpired)
		}
	})
}

func untilHistoryIsEmpty(t *testing.T, admin *client) {
	for len(must(t, admin.ListChanges, `{}`).GetChanges()) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestWatchPastRetention(t *testing.T) {
	onServers(t, server.Config{HistoryRetention: 40 * time.Millisecond}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		change := plant(t, admin, "/a")
		untilHistoryIsEmpty(t, admin)
		for after, reason := range map[int64]fault.Reason{0: fault.RevisionExpired, 1: fault.RevisionExpired, 2: allowed, 3: fault.RevisionExpired} {
			_, err := watch(t, admin, after).Receive()
			wantReason(t, err, reason)
		}
		refused(t, fault.NotFound, admin.Undo, `{"change": %q}`, change)
		wantPaths(t, admin, "/a")
	})
}

func TestWatchEndsWithItsRights(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		// endsWith opens a stream, takes something away, and expects nothing but heartbeats and the reason.
		endsWith := func(reason fault.Reason, c *client, takeAway func()) {
			t.Helper()
			stream := watch(t, c, everything(t, admin).GetRevision())
			_, err := stream.Receive()
			wantReason(t, err, allowed)
			takeAway()
			for heartbeats := 0; err == nil && heartbeats < 3; heartbeats++ {
				_, err = stream.Receive()
			}
			wantReason(t, err, reason)
		}
		grant := admin.Grant(t, "ann", "/", read)
		revoked := s.User(t, "default", "ann")
		endsWith(fault.Unauthenticated, revoked, func() { must(t, admin.RevokeToken, `{"id": %q}`, revoked.TokenID) })
		endsWith(fault.Unauthenticated, s.Token(t, "default", &pb.CreateTokenRequest{
			User: "ann", ExpiresAt: timestamppb.New(time.Now().Add(2 * time.Second)),
		}), func() {})
		endsWith(fault.Forbidden, s.User(t, "default", "ann"), func() {
			must(t, admin.RevokeGrant, `{"id": %q}`, grant.GetId())
		})
	})
}
