package service_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// checkTree compares an outline with a breadth-first walk of the rows.
func checkTree(t *testing.T, c *client, rows table, request *pb.TreeRequest) {
	t.Helper()
	childrenOf := func(parent string) table {
		return rows.keep(func(f *pb.Folder) bool { return f.GetParent() == parent }).read(&pb.ReadRequest{Sort: []*pb.Sort{{Field: pb.Field_FIELD_NATURAL_NAME}}})
	}
	level, levels := childrenOf(""), cmp.Or(request.GetDepth(), 100)
	if request.GetRoot() != "" {
		level, levels = table{rows.get(request.GetRoot())}, levels+1
	}
	want := &pb.TreeResponse{StartCount: int64(len(level))}
	var all table
	reachable := 0
	for depth := uint32(1); len(level) > 0; depth++ {
		if all = append(all, level...); depth <= levels {
			reachable = len(all)
		}
		level = slices.Concat(column(idsOf(level), childrenOf)...)
	}
	listed := all[:min(reachable, int(cmp.Or(request.GetLimit(), 500)))]
	want.Truncated = len(listed) < len(all)
	for i, f := range listed {
		shown := &pb.Folder{
			Id: f.GetId(), Name: f.GetName(), Parent: f.GetParent(), Depth: f.Depth, ChildCount: f.ChildCount,
			Holds: f.GetHolds(),
		}
		if int64(i) < want.GetStartCount() {
			shown.Path = f.GetPath()
		}
		cut := slices.ContainsFunc(childrenOf(f.GetId()), func(child *pb.Folder) bool {
			return listed.get(child.GetId()) == nil
		})
		want.Nodes = append(want.Nodes, &pb.Node{Folder: shown, Cut: cut})
	}
	got := send(t, c.Tree, request)
	want.Revision = got.GetRevision()
	equal(t, request.String(), got, want)
}

func TestTreeAgreesWithModel(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		checkTree(t, s.Admin(t, "empty"), nil, &pb.TreeRequest{})
		d := newDice(1)
		admin := grow(t, s, "default", d)
		rows := everything(t, admin).GetFolders()
		for range 60 {
			checkTree(t, admin, rows,
				&pb.TreeRequest{Root: pick(d, "", pick(d, rows...).GetId()), Depth: d.Uint32N(4), Limit: d.Uint32N(20)})
		}
	})
}
