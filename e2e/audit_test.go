//go:build linux

package e2e

import (
	"errors"
	"io"
	"maps"
	"testing"

	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type tree = map[string]*folderv1.Folder

// finish stops the load, and checks that history holds exactly the writes that were acknowledged.
// Every request was sent until it got a verdict, so any other change was applied twice, or applied
// and refused.
func (l *load) finish() {
	t := l.t
	t.Helper()
	l.stop()
	t.Logf("attempts: %v", l.results)
	_, history := audit(t, l.replicas[0])
	for id, counts := range l.counts {
		if history[id] == nil {
			t.Fatalf("the acknowledged change %s is lost", id)
		}
		if !proto.Equal(history[id], counts) {
			t.Fatalf("the change %s did {%v}, and its reply said {%v}", id, history[id], counts)
		}
	}
	if len(history) != len(l.counts) {
		t.Fatalf("history has %d changes, and %d were acknowledged", len(history), len(l.counts))
	}
}

// audit checks that a tenant's folders form a tree, and that its history replays to that tree.
func audit(t *testing.T, c client) (stored tree, history map[string]*folderv1.Counts) {
	t.Helper()
	stored, revision := readAll(t, c)
	for id, f := range stored {
		depth := int32(1)
		for at := f; at.GetParent() != ""; depth++ {
			if at = stored[at.GetParent()]; at == nil {
				t.Fatalf("%s is an orphan, or below one", id)
			}
			if depth > 100 {
				t.Fatalf("%s is in a cycle, or too deep", id)
			}
		}
		if f.GetDepth() != depth {
			t.Fatalf("%s has the depth %d by its ancestry key, and %d by its parents", id, f.GetDepth(), depth)
		}
		f.Depth = nil
	}
	replayed, history := replay(t, c, revision)
	if !maps.EqualFunc(stored, replayed, func(a, b *folderv1.Folder) bool { return proto.Equal(a, b) }) {
		t.Fatalf("history replays to %d folders that differ from the %d stored", len(replayed), len(stored))
	}
	return stored, history
}

func readAll(t *testing.T, c client) (folders tree, revision int64) {
	t.Helper()
	folders = tree{}
	request := &folderv1.ReadRequest{Fields: []string{"*", "depth"}, Limit: new(int32(5000))}
	for {
		page, err := c.Read(t.Context(), request)
		check(t, err)
		for _, f := range page.GetFolders() {
			folders[f.GetId()] = f
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return folders, page.GetRevision()
		}
	}
}

// replay builds a tree from history alone. Each change must start from what the ones before left.
func replay(t *testing.T, c client, until int64) (tree, map[string]*folderv1.Counts) {
	t.Helper()
	stream, err := c.Watch(t.Context(), &folderv1.WatchRequest{AfterRevision: new(int64(0))})
	check(t, err)
	defer stream.Close()
	folders, history := tree{}, map[string]*folderv1.Counts{}
	for done := int64(0); done < until; {
		message, err := stream.Receive()
		check(t, err)
		change := message.GetChange()
		if change == nil {
			continue
		}
		if change.GetRevision() != done+1 {
			t.Fatalf("revision %d follows %d", change.GetRevision(), done)
		}
		for _, f := range change.GetFolders() {
			if !proto.Equal(f.GetBefore(), folders[f.GetId()]) {
				t.Fatalf("revision %d starts from {%v}, but the folder was {%v}", change.GetRevision(), f.GetBefore(), folders[f.GetId()])
			}
			if folders[f.GetId()] = f.GetAfter(); f.GetAfter() == nil {
				delete(folders, f.GetId())
			}
		}
		if change.GetKind() != folderv1.ChangeKind_CHANGE_KIND_ACCESS {
			history[change.GetId()] = change.GetCounts()
		}
		done = message.GetRevision()
	}
	return folders, history
}

// importFolders imports n entries as one change.
func importFolders(t *testing.T, c client, n int, entry func(i int) *folderv1.ImportEntry) error {
	t.Helper()
	stream, err := c.Import(t.Context())
	check(t, err)
	for sent := 0; sent < n; {
		request := &folderv1.ImportRequest{}
		for ; sent < n && len(request.GetEntries()) < 500; sent++ {
			request.Entries = append(request.Entries, entry(sent))
		}
		if err := stream.Send(request); errors.Is(err, io.EOF) { // the server has answered
			break
		} else if err != nil {
			return err
		}
	}
	_, err = stream.CloseAndReceive()
	return err
}
