package store_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// localCalls make every kind of write within a few new folders, and then look back and undo them.
func localCalls(t *testing.T, since int64) []proto.Message {
	step := func(step string) proto.Message { return parse(t, &pb.ApplyRequest{}, `{"steps": [%s]}`, step) }
	return []proto.Message{
		step(`{"create": {"folders": [{"path": "/w/a/x/1", "metadata": {"k": "1"}}, {"path": "/w/a/y/1"}, {"path": "/w/b/x/2"}, {"path": "/w/c/d/e"}]}}`),
		parse(t, &pb.SetHoldsRequest{}, `{"holds": [{"folder": "/w/a/x", "holder": "other", "count": 1, "follows_merges": true}]}`),
		step(`{"update": {"from": "/w/a/x/1", "patch": {"name": "one", "add_tags": ["t"], "metadata": {"k": "2"}}}}`),
		step(`{"move": {"from": "/w/c/d", "to": "/w/a/y/1/"}}`),
		step(`{"move": {"from": "/w/a/{name}", "to": "/w/moved/{name}"}}`),
		step(`{"copy": {"from": "/w/moved", "to": "/w/copied"}}`),
		step(`{"merge": {"from": "/w/moved", "to": "/w/b"}}`),
		step(`{"delete": {"from": "/w/copied", "recursive": true}}`),
		parse(t, &pb.ApplyRequest{}, `{"propose": true, "dry_run": true, "steps": [{"move": {"from": "/w/b", "to": "/w/a/"}}]}`),
		parse(t, &pb.ReadRequest{}, `{"keys": {"values": ["/w/b"]}, "fields": ["*", "path", "child_count", "descendant_count", "total_holds", "merged_ids"]}`),
		parse(t, &pb.TreeRequest{}, `{"root": "/w", "totals": true}`),
		parse(t, &pb.TreeRequest{}, `{"root": "/w", "at": {"revision": %d}}`, since+2),
		parse(t, &pb.ListChangesRequest{}, `{"under": "/w", "since_moment": {"revision": %d}}`, since),
		parse(t, &pb.DiffRequest{}, `{"since": {"revision": %d}}`, since),
		parse(t, &pb.UndoRequest{}, `{"since": {"revision": %d}}`, since+1),
	}
}

// PostgreSQL is right to scan tables as small as these, so this needs SQLite's fixed plans.
func TestWorkOnAFewFoldersDoesNotDependOnTheRest(t *testing.T) {
	testdb.NotOnCitus(t, "it reads that server's plans")
	s := testserver.Start(t, server.Config{Database: testdb.SQLite(t)})
	workIn := func(size int) (calls []proto.Message, work []int64) {
		tree := plantCounted(t, s, size, shapes["bushy"])
		now, err := tree.admin.Read(t.Context(), &pb.ReadRequest{})
		if err != nil {
			t.Fatal(err)
		}
		calls = localCalls(t, now.GetRevision())
		for _, call := range calls {
			work = append(work, tree.workOf(t, call, false))
		}
		return calls, work
	}
	_, before := workIn(smallTree)
	calls, after := workIn(15 * smallTree)
	for i, call := range calls {
		if after[i] > before[i]*5/4 {
			t.Errorf("other folders took the work from %d to %d: %v", before[i], after[i], call)
		}
	}
}
