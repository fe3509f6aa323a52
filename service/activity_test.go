package service_test

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdump"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// activityOf lists each folder's path and last activity, oldest first, as a draft or the tree has them. It
// also checks that sorting and filtering agree with what is shown.
func activityOf(t *testing.T, c *client, draft string) (lines []string) {
	t.Helper()
	const read = `{"draft": %q, "limit": -1, "fields": ["path", "last_activity"], "sort": [{"field": "FIELD_LAST_ACTIVITY"}]%s}`
	folders := must(t, c.Read, read, draft, "").GetFolders()
	timeOf := func(f *pb.Folder) int64 { return f.GetLastActivity().AsTime().UnixMicro() }
	equal(t, "the folders are in order", slices.IsSorted(column(folders, timeOf)), true)
	if len(folders) > 0 {
		newest := folders[len(folders)-1]
		idle := must(t, c.Read, read, draft, fmt.Sprintf(
			`, "filter": {"condition": {"field": "FIELD_LAST_ACTIVITY", "operator": "OPERATOR_LESS", "times": [%q]}}`,
			newest.GetLastActivity().AsTime().Format(time.RFC3339Nano)))
		equal(t, "the number of idle folders", len(idle.GetFolders()),
			slices.Index(column(folders, timeOf), timeOf(newest)))
	}
	for _, f := range folders {
		lines = append(lines, f.GetLastActivity().AsTime().Format("15:04 ")+f.GetPath())
	}
	return sorted(lines)
}

// minuteClock stands still at 10:00, and at so many minutes after that.
func minuteClock() (*atomic.Int64, server.Config) {
	var minutes atomic.Int64
	start := time.Now().UTC().Truncate(24 * time.Hour).Add(10 * time.Hour)
	return &minutes, server.Config{Clock: func() time.Time {
		return start.Add(time.Duration(minutes.Load()) * time.Minute)
	}}
}

func TestLastActivityCountsEditsArrivalsAndRemovals(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		minutes, config := minuteClock()
		config.Database = database
		admin := testserver.Start(t, config).Admin(t, "default")
		plant(t, admin, "/idle/a", "/edit/a/b", "/lose/a/b", "/from/a/b/c", "/to/a")
		for _, step := range []string{
			`{"update": {"from": "/edit/a/b", "patch": {"description": "new"}}}`,
			`{"delete": {"from": "/lose/a/b"}}`,
			ruleStep("move", "/from/a/b", "/to/a/"),
		} {
			minutes.Add(1)
			must(t, admin.Apply, plan(step))
		}
		equal(t, "the activity", activityOf(t, admin, ""), []string{
			"10:00 /idle", "10:00 /idle/a", "10:00 /to/a/b/c", "10:01 /edit", "10:01 /edit/a", "10:01 /edit/a/b",
			"10:02 /lose", "10:02 /lose/a", "10:03 /from", "10:03 /from/a", "10:03 /to", "10:03 /to/a", "10:03 /to/a/b",
		})
	})
}

func TestLastActivityIsTheSameInADraftAsAfterTheCommit(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		minutes, config := minuteClock()
		config.Database = database
		s := testserver.Start(t, config)
		for seed := range seeds(t, 2) {
			d, admin := newDice(seed), s.Admin(t, fmt.Sprint("seed ", seed))
			tree := newLibrary(t, admin, d).tree
			for step := 0; step < 10 && len(tree) > 0 && len(tree) < 100; step++ {
				minutes.Add(1)
				request := parse[*pb.ApplyRequest](t, plan(d.rule(tree).step()))
				request.Draft = fmt.Sprint("draft ", step)
				if reply, _ := admin.Apply(t.Context(), request); reply.GetOutcome().GetDraft() == nil {
					continue
				}
				inDraft := activityOf(t, admin, request.GetDraft())
				request.Draft = ""
				send(t, admin.Apply, request)
				equal(t, "the activity after "+request.String(), activityOf(t, admin, ""), inDraft)
				tree = modelOf(everything(t, admin).GetFolders())
			}
		}
	})
}

func TestAnUpgradeTakesLastActivityFromHistory(t *testing.T) {
	onDumps(t, func(t *testing.T, s *testserver.Server, dump *testdump.Dump) {
		admin := s.Client(dump.Tokens["admin"])
		departures := map[string]int64{}
		for _, change := range must(t, admin.ListChanges, `{"limit": 100, "folder_limit": 100}`).GetChanges() {
			for _, f := range change.GetFolders() {
				if parent := f.GetBefore().GetParent(); parent != f.GetAfter().GetParent() {
					departures[parent] = cmp.Or(departures[parent], change.GetTime().AsTime().UnixMicro())
				}
			}
		}
		rows := table(must(t, admin.Read, `{"limit": -1, "fields": ["*", "last_activity"]}`).GetFolders())
		want, lostAChildLast := map[string]int64{}, 0
		for _, f := range rows {
			updated := f.GetUpdatedAt().AsTime().UnixMicro()
			if departures[f.GetId()] > updated {
				lostAChildLast++
			}
			for above := f; above != nil; above = rows.get(above.GetParent()) {
				want[above.GetId()] = max(want[above.GetId()], updated, departures[f.GetId()])
			}
		}
		equal(t, "some folder lost a child after its last edit", lostAChildLast > 0, true)
		for _, f := range rows {
			equal(t, "the last activity of "+f.GetName(), f.GetLastActivity().AsTime().UnixMicro(), want[f.GetId()])
		}
	})
}
