package service_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// subtree returns a root and all below it, as a user sees them who may read nothing else.
func (m model) subtree(root string) model {
	part := model{}
	for _, id := range m.below(root) {
		part[id] = m[id]
	}
	top := m[root]
	top.parent = ""
	part[root] = top
	return part
}

// A subtreeMirror keeps a copy of one subtree, by the steps in docs/rpc.md.
type subtreeMirror struct {
	mirror
	user *client
	root string
	// waiting are the replies of reads that are ahead of the stream.
	waiting []*pb.ReadResponse
}

func (m *subtreeMirror) apply(t *testing.T, change *pb.Change) {
	m.reach(change.GetRevision() - 1)
	for _, f := range change.GetFolders() {
		_, known := m.tree[f.GetId()]
		if f.GetAfter() == nil {
			delete(m.tree, f.GetId())
			continue
		}
		m.tree[f.GetId()] = nodeOf(f.GetAfter())
		if f.GetReadAgain() || f.GetBefore() != nil && !known {
			m.waiting = append(m.waiting, must(t, m.user.Read, `{"limit": -1, %s}`,
				filterOn("ID", "UNDER", fmt.Sprintf(`"texts": [%q]`, f.GetId()))))
		}
	}
	m.reach(change.GetRevision())
}

// reach stores the replies that the stream has caught up with, and drops what no longer leads to the root.
func (m *subtreeMirror) reach(revision int64) {
	m.revision = revision
	for len(m.waiting) > 0 && m.waiting[0].GetRevision() <= revision {
		maps.Copy(m.tree, modelOf(m.waiting[0].GetFolders()))
		m.waiting = m.waiting[1:]
	}
	m.tree = m.tree.subtree(m.root)
}

// nextChange returns the next change, which must fit one message.
func nextChange(t *testing.T, stream folderv1connect.FolderServiceWatchClientStream) *pb.Change {
	t.Helper()
	for {
		message, err := stream.Receive()
		wantReason(t, err, allowed)
		if message.GetChange() != nil {
			equal(t, "more", message.GetMore(), false)
			return message.GetChange()
		}
	}
}

func watchRoot(t *testing.T, c *client, root string, after int64) folderv1connect.FolderServiceWatchClientStream {
	t.Helper()
	stream := must(t, c.Watch, `{"root": %q, "after_revision": %d}`, root, after)
	t.Cleanup(func() { stream.Close() })
	return stream
}

// stir makes one random write that leaves the root in the tree: a plan, a merge, or the undo of the last change.
func stir(t *testing.T, admin *client, d dice, tree model, root string) {
	var err error
	switch others := tree.ids(func(id string) bool { return !slices.Contains(tree.lineage(root), id) }); {
	case d.oneIn(8):
		_, err = admin.Undo(t.Context(),
			&pb.UndoRequest{Change: must(t, admin.ListChanges, `{"limit": 1}`).GetChanges()[0].GetId()})
	case d.oneIn(8) && len(others) > 0:
		_, err = admin.Apply(t.Context(),
			parse[*pb.ApplyRequest](t, mergeInto(pick(d, others...), pick(d, append(tree.below(root), root)...))))
	default:
		request := &pb.ApplyRequest{}
		for range 1 + d.IntN(3) {
			step, after, reason := d.step(tree)
			if _, kept := after[root]; kept && reason == allowed {
				tree, request.Steps = after, append(request.Steps, step)
			}
		}
		_, err = admin.Apply(t.Context(), request)
	}
	if reason := reasonOf(err); reason == fault.Internal || reason == fault.Unavailable {
		t.Fatal(err)
	}
}

func TestWatchOnARootKeepsAnExactMirror(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		for seed := range seeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { checkSubtreeMirror(t, replicas, newDice(seed)) })
		}
	})
}

func checkSubtreeMirror(t *testing.T, replicas [2]*testserver.Server, d dice) {
	admin, ann, root := replicas[0].Admin(t, t.Name()), replicas[1].User(t, t.Name(), "ann"), id(1)
	plant(t, admin, "/in", "/in/a", "/in/a/b", "/in/c", "/in/c/d", "/out", "/out/e", "/out/e/f", "/out/e/f/g",
		"/out/e/f/g/h")
	admin.Grant(t, "ann", root, read)

	trees := map[int64]model{} // the whole tree at each revision
	var latest int64
	record := func() {
		all := must(t, admin.Read, `{"limit": -1}`)
		latest, trees[all.GetRevision()] = all.GetRevision(), modelOf(all.GetFolders())
	}
	record()
	first := must(t, ann.Read, `{"limit": -1}`)
	m := &subtreeMirror{mirror: mirror{modelOf(first.GetFolders()), first.GetRevision()}, user: ann, root: root}
	const rounds = 8
	for round := range rounds {
		for range 10 {
			stir(t, admin, d, trees[latest], root)
			record()
		}
		// The stream is sure to get this change, so the loop below never waits for a heartbeat.
		applied(t, admin, patching(root, fmt.Sprintf(`"description": "round %d"`, round)))
		record()

		stopAt := latest
		if round < rounds-1 { // Staying behind makes reads run ahead of the stream.
			stopAt -= int64(d.IntN(6))
		}
		stream := watchRoot(t, ann, root, m.revision)
		for m.revision < stopAt {
			change := nextChange(t, stream)
			before, after := trees[change.GetRevision()-1].subtree(root), trees[change.GetRevision()].subtree(root)
			for _, f := range change.GetFolders() {
				_, was := before[f.GetId()]
				_, is := after[f.GetId()]
				equal(t, "the folder was or is within the root", was || is, true)
				equal(t, "all that shows of it", []node{nodeOf(f.GetBefore()), nodeOf(f.GetAfter())},
					[]node{before[f.GetId()], after[f.GetId()]})
			}
			m.apply(t, change)
			if len(m.waiting) == 0 {
				equal(t, "the mirror", m.tree, after)
			}
		}
		stream.Close()
	}
	equal(t, "the mirror at the end", m.tree, trees[latest].subtree(root))
}

func TestWatchOnARootShowsWhatCrossesItsEdge(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/in", "/in/a", "/in/b", "/in/c", "/out", "/out/secret", "/out/secret/below")
		admin.Grant(t, "ann", "/in", read)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_DESCRIPTION"}`)
		stream := watchRoot(t, ann, "/in", everything(t, admin).GetRevision())
		wantNext := func(folder int, want string) {
			t.Helper()
			folders := nextChange(t, stream).GetFolders()
			f := folders[slices.IndexFunc(folders, func(f *pb.FolderChange) bool { return f.GetId() == id(folder) })]
			equal(t, "the change", fmt.Sprintf("%s>%s%s again=%t into=%s",
				f.GetBefore().GetName(), f.GetAfter().GetName(), f.GetAfter().GetDescription(), f.GetReadAgain(),
				f.GetMergedInto()), expand(want))
		}
		applied(t, admin, patching("#5", `"name": "outside"`))
		applied(t, admin, patching("#6", `"name": "open", "parent": "#1", "description": "hidden"`))
		wantNext(6, ">open again=true into=")
		applied(t, admin, patching("#6", `"name": "secret", "parent": "#5"`))
		wantNext(6, "open> again=false into=")
		must(t, admin.Apply, mergeInto(id(2), id(3)))
		wantNext(2, "a> again=false into=#3")
		must(t, admin.Apply, mergeInto(id(4), id(5)))
		wantNext(4, "c> again=false into=")
		must(t, admin.Delete, `{"ids": ["#1"], "recursive": true}`)
		wantNext(1, "in> again=false into=")
		wantEnd(t, stream, fault.NotFound)

		wantEnd(t, watchRoot(t, ann, id(5), 0), fault.NotFound)
		wantEnd(t, watchRoot(t, ann, "/", 0), fault.Forbidden)
	})
}

// wantEnd expects a stream to end for a reason, without another change.
func wantEnd(t *testing.T, stream folderv1connect.FolderServiceWatchClientStream, reason fault.Reason) {
	t.Helper()
	message, err := stream.Receive()
	for heartbeats := 0; err == nil && heartbeats < 3; heartbeats++ {
		equal(t, "the change", message.GetChange(), nil)
		message, err = stream.Receive()
	}
	wantReason(t, err, reason)
}

func TestWatchOnARootEndsWhereItCannotBeRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/granted", "/granted/carrier", "/granted/carrier/root", "/out")
		grant := admin.Grant(t, "ann", "/granted", read)
		open := func() (folderv1connect.FolderServiceWatchClientStream, int64) {
			stream := must(t, ann.Watch, `{"root": "#3"}`)
			t.Cleanup(func() { stream.Close() })
			heartbeat, err := stream.Receive()
			wantReason(t, err, allowed)
			return stream, heartbeat.GetRevision()
		}
		stream, start := open()
		applied(t, admin, patching("#2", `"parent": "#4"`))
		wantEnd(t, stream, fault.NotFound)

		must(t, admin.Create, `{"folders": [{"name": "made while away", "parent": "#3"}]}`)
		applied(t, admin, patching("#2", `"parent": "#1"`))
		wantEnd(t, watchRoot(t, ann, id(3), start), fault.RevisionExpired)

		stream, _ = open()
		must(t, admin.RevokeGrant, `{"id": %q}`, grant.GetId())
		must(t, admin.Create, `{"folders": [{"name": "made too late", "parent": "#3"}]}`)
		wantEnd(t, stream, fault.NotFound)
	})
}
