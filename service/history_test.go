package service_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

// revisions follows a listing's page tokens to the end.
func revisions(t *testing.T, c *client, request *pb.ListChangesRequest) (all []int64) {
	t.Helper()
	for {
		page := send(t, c.ListChanges, request)
		all = append(all, column(page.GetChanges(), (*pb.Change).GetRevision)...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return all
		}
	}
}

func TestListChanges(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, bob := s.Admin(t, "default"), s.Token(t, "default", &pb.CreateTokenRequest{User: "bob", Admin: true})
		plant(t, admin, "/a", "/a/b", "/c")
		must(t, bob.Update, `{"folders": [{"id": "#2", "patch": {"name": "B"}}]}`)
		must(t, admin.Update, `{"folders": [{"id": "#3", "patch": {"name": "C"}}]}`)
		must(t, bob.Delete, `{"ids": ["/a"], "recursive": true}`)

		changes := must(t, admin.ListChanges, `{}`).GetChanges()
		fifth := changes[1].GetTime().AsTime().Format(time.RFC3339Nano)
		for request, want := range map[string][]int64{
			`{"limit": 2}`:                                {6, 5, 4, 3, 2, 1},
			`{"limit": 1, "user": "bob"}`:                 {6, 4},
			`{"kind": "CHANGE_KIND_UPDATE"}`:              {5, 4},
			`{"limit": 2, "folder": "#2"}`:                {6, 4, 3},
			`{"folder": "/C"}`:                            {5, 3},
			`{"folder": "#9"}`:                            {},
			`{"since": "` + fifth + `"}`:                  {6, 5},
			`{"until": "` + fifth + `"}`:                  {4, 3, 2, 1},
			`{"until_moment": {"time": "` + fifth + `"}}`: {4, 3, 2, 1},
			`{"until_moment": {"revision": 2}}`:           {2, 1},
			`{"until_moment": {"from_now": "-864000s"}}`:  nil,
		} {
			equal(t, request, revisions(t, admin, parse[*pb.ListChangesRequest](t, request)), want)
		}
		equal(t, "a time to come",
			revisions(t, admin, &pb.ListChangesRequest{Since: timestamppb.New(time.Now().Add(time.Hour))}), nil)

		renamed := changes[2]
		image := renamed.GetFolders()[0]
		equal(t, "the record", fmt.Sprint(renamed.GetVia(), renamed.GetCredential(), image.GetBefore().GetName(),
			image.GetAfter().GetName()), "rpc:Update"+bob.TokenID+"bB")
		equal(t, "a recursive delete", column(changes[0].GetFolders(), (*pb.FolderChange).GetId),
			[]string{id(1), id(2)})
	})
}

func TestFoldersOfAChangeArePaged(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		made := must(t, admin.Create, `{"folders": [%s]}`, repeat(25, `{"name": "x"}`))
		var listed []string
		for request := (&pb.ListChangesRequest{Change: made.GetOutcome().GetChange()}); ; {
			change := send(t, admin.ListChanges, request).GetChanges()[0]
			equal(t, "the page's size", len(change.GetFolders()), min(10, 25-len(listed)))
			listed = append(listed, column(change.GetFolders(), (*pb.FolderChange).GetId)...)
			if request.FoldersToken = change.GetNextFoldersToken(); request.GetFoldersToken() == "" {
				break
			}
		}
		equal(t, "the folders", listed, idsOf(made.GetFolders()))
	})
}

// A page has room for 10,000 folders, and of each change a folder's history takes only one.
func TestFolderHistoryIsWholeAmongBigChanges(t *testing.T) {
	t.Parallel()
	admin := testserver.Start(t, server.Config{}).Admin(t, "default")
	plant(t, admin, "/a")
	others := list(9999, func(i int) string { return fmt.Sprintf(`{"name": "%d"}`, i) })
	must(t, importer(admin), `{"options": {"update": true}, "entries": [{"id": "#1", "name": "b"}, %s]}`, others)
	changes := must(t, admin.ListChanges, `{"folder": "#1", "folder_limit": 10000}`).GetChanges()
	if len(changes) != 2 || slices.ContainsFunc(changes, func(c *pb.Change) bool { return len(c.GetFolders()) != 1 }) {
		t.Errorf("want two changes, each with the folder, got %v", changes)
	}
}

func TestDeletedFolderFollowsItsAncestors(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/team", "/team/a", "/team/a/b", "/team/a/b/c", "/secret")
		admin.Grant(t, "ann", "/team", read, remove, share)
		dormant := admin.Grant(t, "bob", "/team/a/b/c", read)
		applied(t, ann, deleting("#3"))
		seen := func() []int {
			return []int{
				len(must(t, ann.ListChanges, `{"folder": "#4"}`).GetChanges()),
				len(must(t, ann.ListGrants, `{"folder": "#4"}`).GetGrants()),
			}
		}

		must(t, admin.Undo, `{"change": %q}`, applied(t, admin, deleting("#1")))
		equal(t, "its changes and grants once its ancestors are restored", seen(), []int{1, 1})
		applied(t, admin, patching("#2", `"parent": "/secret"`))
		equal(t, "once they have moved away", seen(), []int{0, 0})
		refused(t, fault.NotFound, ann.RevokeGrant, `{"id": %q}`, dormant.GetId())
	})
}

func TestRelativeTimesFollowTheServicesClock(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		admin := testserver.Start(t, server.Config{Database: database, Clock: now.read}).Admin(t, "default")
		now.advance(1000 * time.Hour)
		plant(t, admin, "/old")
		now.advance(2 * time.Hour)
		recent := applied(t, admin, creating(`"id": "#2", "path": "/recent"`))

		const hourAgo = `{"from_now": "-3600s"}`
		changes := must(t, admin.ListChanges, `{"since_moment": %s}`, hourAgo).GetChanges()
		equal(t, "the changes of the last hour", column(changes, (*pb.Change).GetId), []string{recent})
		equal(t, "the tree an hour ago", len(must(t, admin.Tree, `{"at": %s}`, hourAgo).GetNodes()), 1)
		young := must(t, admin.Read, `{%s}`, filterOn("CREATED_AT", "GREATER", `"from_now": ["-3600s"]`)).GetFolders()
		equal(t, "the folders of the last hour", idsOf(young), []string{id(2)})
	})
}

// The budget here is so small that most listings have to give up their work and start again.
func TestListChangesIsWholeAfterAWaitForMemory(t *testing.T) {
	service.SetMemoryBudget(t, 1<<10, 64<<10, 96<<10)
	testdb.Each(t, func(t *testing.T, database string) {
		admin := testserver.Start(t, server.Config{Database: database, PoolSize: 4}).Admin(t, "default")
		plant(t, admin, "/a")
		for range 3 {
			must(t, admin.Create, `{"folders": [%s]}`, described(10, "#1"))
		}
		want := must(t, admin.ListChanges, `{"under": "/a"}`)
		atOnce(8, func(i int) {
			t.Run(fmt.Sprint("caller ", i), func(t *testing.T) {
				for range 3 {
					got := must(t, admin.ListChanges, `{"under": "/a"}`)
					equal(t, "the changes", len(got.GetChanges()), 4)
					equal(t, "the listing", got, want)
				}
			})
		})
	})
}
