package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdump"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// undo makes an undo, written as JSON, and returns its change.
func undo(t *testing.T, c *client, format string, args ...any) string {
	t.Helper()
	return must(t, c.Undo, format, args...).GetOutcome().GetChange()
}

func recordOf(t *testing.T, c *client, change string) *pb.Change {
	t.Helper()
	return must(t, c.ListChanges, `{"change": %q}`, change).GetChanges()[0]
}

func wantUndone(t *testing.T, c *client, change, by string, partly bool) {
	t.Helper()
	record := recordOf(t, c, change)
	equal(t, "undone_by and partly_undone", []any{record.GetUndoneBy(), record.GetPartlyUndone()}, []any{by, partly})
}

func secondAdmin(t *testing.T, s *testserver.Server, tenant string) *client {
	t.Helper()
	return s.Token(t, tenant, &pb.CreateTokenRequest{User: "bob", Admin: true})
}

func TestUndoSincePassesOverWhatWasUndone(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, bob := s.Admin(t, "default"), secondAdmin(t, s, "default")
		start := plant(t, admin, "/A", "/B", "/C", "/D", "/E")
		takenBack := func(by *client, step string) { undo(t, by, `{"change": %q}`, applied(t, bob, step)) }

		takenBack(admin, patching("#1", `"name": "oops"`))
		applied(t, bob, patching("#1", `"name": "junk"`))
		takenBack(admin, deleting("#2"))
		takenBack(admin, creating(`"path": "/new"`))
		takenBack(admin, ruleStep("merge", "/E", "/D"))
		// Someone goes on working on folders whose changes were undone, once by their own author.
		takenBack(admin, patching("#3", `"name": "oops"`))
		applied(t, admin, patching("#3", `"name": "oops"`))
		takenBack(bob, patching("#4", `"name": "oops"`))
		applied(t, admin, patching("#4", `"name": "Kept"`))

		reply := must(t, admin.Undo, `{"since": {"change": %q}, "user": "bob"}`, start)
		wantPaths(t, admin, "/A", "/B", "/oops", "/Kept", "/E")
		equal(t, "the counts", reply.GetOutcome().GetCounts(), &pb.Counts{Updated: 1})
		equal(t, "the folders that were undone already", reply.GetAlreadyUndoneCount(), 5)
	})
}

func TestAPartialUndoCountsUndoneWorkApart(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, bob := s.Admin(t, "default"), secondAdmin(t, s, "default")
		start := plant(t, admin, "/a", "/b")
		many := must(t, bob.Create, `{"folders": [%s]}`, repeat(30, `{"name": "x"}`)).GetOutcome().GetChange()
		first := undo(t, admin, `{"change": %q}`, many)
		free := applied(t, bob, patching("#1", `"name": "free"`))
		edited := applied(t, bob, patching("#1", `"description": "free"`))
		blocked := applied(t, bob, patching("#2", `"name": "blocked"`))
		applied(t, admin, patching("#2", `"name": "later"`))

		reply := must(t, admin.Undo, `{"since": {"change": %q}, "user": "bob", "partial": true}`, start)
		equal(t, "what is left out", column(reply.GetLeftOut(), (*pb.LeftOut).GetPath), []string{"/later"})
		equal(t, "the two counts", []int64{reply.GetLeftOutCount(), reply.GetAlreadyUndoneCount()}, []int64{1, 30})
		record := recordOf(t, admin, reply.GetOutcome().GetChange())
		equal(t, "the record", []any{record.GetUndoes(), record.GetUndoesCount(), record.GetPartial()},
			[]any{"", int64(2), true})
		wantUndone(t, admin, many, first, false)
		wantUndone(t, admin, free, record.GetId(), false)
		wantUndone(t, admin, edited, record.GetId(), false)
		wantUndone(t, admin, blocked, "", false)
	})
}

// The folder is in the tree neither before the undo nor after it, but its id goes on leading to its survivor.
func TestAPartialUndoListsAFolderThatWasMadeAndMergedAway(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for _, cause := range []pb.LeftOutCause{
			pb.LeftOutCause_LEFT_OUT_CAUSE_HOLD,
			pb.LeftOutCause_LEFT_OUT_CAUSE_LATER_WORK,
		} {
			admin, bob := s.Admin(t, cause.String()), secondAdmin(t, s, cause.String())
			plant(t, admin, "/Kept", "/Other")
			made := applied(t, bob, creating(`"id": "#3", "name": "Scans"`))
			applied(t, bob, `{"merge": {"from": "/Scans", "to": "/Kept"}}`)
			applied(t, bob, creating(`"name": "Spare"`))
			refusal, paths := fault.InUse, []string{"/Kept", "/Other"}
			if cause == pb.LeftOutCause_LEFT_OUT_CAUSE_HOLD {
				must(t, admin.SetHolds, `{"holds": [{"folder": "#3", "holder": "files", "count": 1, "follows_merges": true}]}`)
			} else {
				applied(t, admin, `{"merge": {"from": "/Kept", "to": "/Other"}}`)
				refusal, paths = fault.Conflict, []string{"/Other"}
			}

			const request = `{"since": {"change": %q}, "user": "bob", "partial": %t}`
			refused(t, refusal, admin.Undo, request, made, false)
			reply := must(t, admin.Undo, request, made, true)
			equal(t, "what is left out", column(reply.GetLeftOut(), (*pb.LeftOut).GetPath), []string{"/Scans"})
			equal(t, "the cause", reply.GetLeftOut()[0].GetCause(), cause)
			wantPaths(t, admin, paths...)
		}
	})
}

func TestAnAddedTagIsUndoneAfterAnotherWasAdded(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		must(t, admin.Create, `{"folders": [{"id": "#1", "name": "a", "tags": ["old"]}]}`)
		added := applied(t, admin, patching("#1", `"add_tags": ["red"]`))
		removed := applied(t, admin, patching("#1", `"remove_tags": ["old"]`))
		blue := applied(t, admin, patching("#1", `"add_tags": ["blue"]`))
		undo(t, admin, `{"change": %q}`, added)
		equal(t, "the tags", oneFolder(t, admin, "#1").GetTags(), []string{"blue"})
		undo(t, admin, `{"change": %q}`, removed)
		equal(t, "the tags", sorted(oneFolder(t, admin, "#1").GetTags()), []string{"blue", "old"})

		applied(t, admin, patching("#1", `"remove_tags": ["blue"]`))
		refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, blue)
	})
}

func TestHistoryMarksWhatIsUndone(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		made := plant(t, admin, "/a", "/b")
		first := undo(t, admin, `{"change": %q}`, made)
		wantUndone(t, admin, made, first, false)
		contains(t, refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, made).Message, "undone already")

		redo := undo(t, admin, `{"change": %q}`, first)
		wantUndone(t, admin, made, "", false)
		wantUndone(t, admin, first, redo, false)
		again := undo(t, admin, `{"change": %q}`, redo)
		wantUndone(t, admin, made, first, false)
		undo(t, admin, `{"change": %q}`, again)

		child := applied(t, admin, creating(`"path": "/b/child"`))
		part := undo(t, admin, `{"change": %q, "partial": true}`, made)
		wantUndone(t, admin, made, part, true)
		undo(t, admin, `{"change": %q}`, child)
		rest := undo(t, admin, `{"change": %q}`, made)
		wantUndone(t, admin, made, rest, false)
		wantPaths(t, admin)
		undo(t, admin, `{"change": %q}`, part)
		wantUndone(t, admin, made, rest, true)
	})
}

func TestAnUndoIsMarkedThroughADraftAndAnApproval(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 100)
		plant(t, admin, "/a", "/b", "/c", "/d")
		whole := applied(t, agent, patching("#1", `"name": "A"`))
		both := applied(t, agent, patching("#2", `"name": "B"`)+","+patching("#3", `"name": "C"`))
		declined := applied(t, agent, patching("#4", `"name": "D"`))
		must(t, agent.Undo, `{"since": {"change": %q}, "user": "bot", "draft": "tidy"}`, whole)
		must(t, agent.Apply, "%s", inDraft(creating(`"path": "/e"`)))
		proposal := must(t, agent.SubmitDraft, `{"draft": "tidy", "reason": "sorry"}`).GetProposal().GetId()
		wantUndone(t, admin, whole, "", false)

		const part = `"leave_out": ["#3", "#4"]`
		confirm := must(t, admin.GetProposal, `{"proposal": %q, %s}`, proposal, part).GetConfirm()
		approved := must(t, admin.Approve, `{"proposal": %q, "confirm": %q, %s}`, proposal, confirm,
			part).GetOutcome().GetChange()
		wantUndone(t, admin, whole, approved, false)
		wantUndone(t, admin, both, approved, true)
		wantUndone(t, admin, declined, "", false)
		equal(t, "partial", recordOf(t, admin, approved).GetPartial(), true)
	})
}

func TestAnUpgradedDatabaseKnowsWhatWasUndone(t *testing.T) {
	onDumps(t, func(t *testing.T, s *testserver.Server, dump *testdump.Dump) {
		admin := s.Client(dump.Tokens["admin"])
		last := must(t, admin.ListChanges, `{"kind": "CHANGE_KIND_UNDO"}`).GetChanges()[0]
		wantUndone(t, admin, last.GetUndoes(), last.GetId(), false)
	})
}

func TestHistoryKnowsADeletedFolderByItsPath(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		made := plant(t, admin, "/top", "/top/a", "/top/a/b", "/old", "/new")
		deleted := applied(t, admin, deleting("#1"))
		merged := applied(t, admin, ruleStep("merge", "/old", "/new"))
		changes := func(request string) []string {
			return column(must(t, admin.ListChanges, "%s", request).GetChanges(), (*pb.Change).GetId)
		}
		for _, request := range []string{`{"folder": "/top"}`, `{"folder": "/TOP/a/b"}`, `{"under": "/top/a"}`} {
			equal(t, request, changes(request), []string{deleted, made})
		}
		equal(t, "a merged folder's", changes(`{"folder": "/old"}`), []string{merged, made})
		equal(t, "a diff", len(diffPaths(t, admin, &pb.DiffRequest{Change: deleted, Under: "/top/a"})), 2)
		refused(t, fault.NotFound, admin.ListChanges, `{"folder": "/top/b"}`)

		again := applied(t, admin, creating(`"path": "/top/a"`))
		equal(t, "the folder that has the path now", changes(`{"folder": "/top/a"}`), []string{again})
		equal(t, "one below its namesake", changes(`{"folder": "/top/a/b"}`), []string{deleted, made})
		last := applied(t, admin, deleting("/top/a"))
		equal(t, "the one that was deleted last", changes(`{"folder": "/top/a"}`), []string{last, again})
	})
}

func TestAFoldersHistoryHasTheMoveThatCarriedIt(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		made := plant(t, admin, "/a", "/a/b", "/a/b/c", "/x", "/y")
		carried := applied(t, admin, patching("#1", `"parent": "/x"`))
		applied(t, admin, patching("#1", `"description": "no move"`))
		left := applied(t, admin, patching("#3", `"parent": "/"`))
		applied(t, admin, patching("#1", `"parent": "/y"`))

		changes := must(t, admin.ListChanges, `{"folder": "/c"}`).GetChanges()
		equal(t, "the changes", column(changes, (*pb.Change).GetId), []string{left, carried, made})
		equal(t, "the folder that was moved", changes[1].GetFolders()[0].GetAfter().GetPath(), "/x/a")
	})
}
