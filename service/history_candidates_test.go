package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// The folders that match come after the first 5,000 of the change, where the search turns to the subtree.
func TestHistoryOfASmallSubtreeInALargeChange(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		request := &pb.CreateRequest{Brief: new(true)}
		for i := range 5500 {
			request.Folders = append(request.Folders, &pb.NewFolder{Name: fmt.Sprint("Filler ", i)})
		}
		for _, path := range []string{"/Team/Stays", "/Team/Leaves/Carried", "/Team/Deleted/Inside", "/Other/Arrives/Carried", "/Other/Visits", "/Other/Never"} {
			request.Folders = append(request.Folders, &pb.NewFolder{Path: path})
		}
		large := send(t, admin.Create, request).GetOutcome().GetChange()
		for _, move := range [][2]string{{"/Team/Leaves", "/Other"}, {"/Other/Arrives", "/Team"}, {"/Other/Visits", "/Team"}, {"/Team/Visits", "/"}} {
			must(t, admin.Update, `{"keys": {"values": [%q]}, "patch": {"parent": %q}}`, move[0], move[1])
		}
		must(t, admin.Delete, `{"ids": ["/Team/Deleted"], "recursive": true}`)
		admin.Grant(t, "reviewer", "/Team", read, pb.Action_ACTION_REVIEW)

		listed := func(c *client, under string) (paths []string) {
			request := &pb.ListChangesRequest{Change: large, Under: under, FolderLimit: new(uint32(4))}
			for {
				change := send(t, c.ListChanges, request).GetChanges()[0]
				paths = append(paths, column(change.GetFolders(), func(f *pb.FolderChange) string {
					return f.GetAfter().GetPath()
				})...)
				if request.FoldersToken = change.GetNextFoldersToken(); request.GetFoldersToken() == "" {
					return sorted(paths)
				}
			}
		}
		madeThere := []string{
			"/Team", "/Team/Deleted", "/Team/Deleted/Inside", "/Team/Leaves", "/Team/Leaves/Carried", "/Team/Stays",
		}
		equal(t, "what a reviewer sees", listed(s.User(t, "default", "reviewer"), ""), madeThere)
		equal(t, "what it counts", recordOf(t, s.User(t, "default", "reviewer"), large).GetCounts(),
			&pb.Counts{Created: 6})
		equal(t, "what was ever under it", listed(admin, "/Team"),
			append([]string{"/Other/Arrives", "/Other/Arrives/Carried", "/Other/Visits"}, madeThere...))
	})
}
