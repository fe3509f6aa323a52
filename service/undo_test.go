package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// applied runs one step, written as JSON, and returns its change.
func applied(t *testing.T, c *client, step string) string {
	t.Helper()
	return must(t, c.Apply, `{"steps": [%s]}`, step).GetOutcome().GetChange()
}

func patching(folder, patch string) string {
	return `{"update": {"folders": [{"id": "` + folder + `", "patch": {` + patch + `}}]}}`
}

func creating(folder string) string { return `{"create": {"folders": [{` + folder + `}]}}` }

func deleting(folder string) string {
	return `{"delete": {"ids": ["` + folder + `"], "recursive": true}}`
}

func TestLaterWorkBlocksUndo(t *testing.T) {
	cases := []struct{ name, first, later, says string }{
		{"new child", creating(`"path": "/new"`), creating(`"path": "/new/child"`), `"/new"`},
		{"created, then edited", creating(`"path": "/new"`), patching("/new", `"description": "mine"`), "description"},
		{"created, then deleted", creating(`"path": "/new", "id": "#9"`), deleting("/new"), "#9"},
		{"renamed again", patching("#1", `"name": "x"`), patching("#1", `"name": "y"`), `"y"`},
		{"old parent gone", patching("#2", `"parent": "/"`), deleting("#1"), "#1"},
		{"parent of the deleted gone", deleting("#2"), deleting("#1"), "#1"},
		{"cycle", patching("#2", `"parent": "/"`), patching("#1", `"parent": "#2"`), "inside itself"},
		{"id used again", deleting("#2"), creating(`"id": "#2", "name": "again"`), `"again"`},
		{"name taken", deleting("#2"), creating(`"path": "/a/B"`), `"B"`},
	}
	onServers(t, server.Config{UniqueNames: true}, func(t *testing.T, s *testserver.Server) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				admin := s.Admin(t, c.name)
				plant(t, admin, "/a", "/a/b")
				first, later := applied(t, admin, c.first), applied(t, admin, c.later)
				unchanged(t, admin, func() {
					contains(t, refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, first).Message, c.says)
				})
				must(t, admin.Undo, `{"change": %q}`, later)
				must(t, admin.Undo, `{"change": %q}`, first)
				wantPaths(t, admin, "/a", "/a/b")
			})
		}
	})
}

func TestUndoRestoresOnlyWhatTheChangeSet(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/b")
		renamed := applied(t, admin, patching("#1", `"name": "x"`))
		applied(t, admin, patching("#1", `"parent": "/b", "description": "kept"`))
		refused(t, fault.Conflict, admin.Undo, `{"change": %q, "versions": {"#1": 2}}`, renamed)
		undone := must(t, admin.Undo, `{"change": %q, "versions": {"#1": 3}, "fields": ["path", "description"]}`,
			renamed)
		equal(t, "the folder", undone.GetFolders()[0], &pb.Folder{Id: id(1), Path: "/b/a", Description: "kept"})
		equal(t, "undoes", must(t, admin.ListChanges, `{}`).GetChanges()[0].GetUndoes(), renamed)
		refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, renamed)

		token := must(t, admin.ListChanges, `{"kind": "CHANGE_KIND_ACCESS"}`).GetChanges()[0]
		refused(t, fault.InvalidPayload, admin.Undo, `{"change": %q}`, token.GetId())
	})
}

func TestUndoNeedsTheRightsOfTheInverse(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/a")
		grant := admin.Grant(t, "ann", "/a", read, create, update)
		refused(t, fault.NotFound, ann.Undo, `{"change": %q}`,
			applied(t, admin, patching("#1", `"description": "the admin's"`)))

		made := must(t, ann.Create, `{"folders": [{"path": "/a/b"}]}`).GetOutcome()
		contains(t, made.GetNote(), "undo")
		refused(t, fault.Forbidden, ann.Undo, `{"change": %q}`, made.GetChange())

		renamed := must(t, ann.Update, `{"folders": [{"id": "/a/b", "patch": {"name": "c"}}]}`).GetOutcome()
		equal(t, "the note of a change that can be undone", renamed.GetNote(), "")
		undone := must(t, ann.Undo, `{"change": %q}`, renamed.GetChange()).GetOutcome()
		must(t, admin.RevokeGrant, `{"id": %q}`, grant.GetId())
		refused(t, fault.Forbidden, ann.Undo, `{"change": %q}`, undone.GetChange())
		must(t, admin.Undo, `{"change": %q}`, made.GetChange())
	})
}

func TestUndoGainsNothingByWakingAGrant(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/b", "/b/mine", "/b/mine/box", "/b/payroll")
		admin.Grant(t, "ann", "/b", create, update, remove)
		admin.Grant(t, "ann", "/b/mine", read)
		emptied := must(t, ann.Apply, `{"steps": [%s, {"delete": {"ids": ["#2"]}}]}`,
			patching("#3", `"parent": "#1"`)).GetOutcome()
		contains(t, emptied.GetNote(), "undo")
		applied(t, ann, patching("#4", `"parent": "#3"`))
		unchanged(t, admin, func() {
			contains(t, refused(t, fault.Forbidden, ann.Undo, `{"change": %q}`, emptied.GetChange()).Message,
				"would give you read")
		})
	})
}

func TestUndoBringsBackOldDuplicates(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		lax := testserver.Start(t, server.Config{Database: database}).Admin(t, "default")
		plant(t, lax, "/old", "/old/Logos")
		must(t, lax.Create, `{"folders": [{"id": "#3", "name": "logos", "parent": "#1"}]}`)
		admin := testserver.Start(t, server.Config{Database: database, UniqueNames: true}).Client(lax.Token)
		for _, step := range []string{deleting("#1"), deleting("#3"), patching("#3", `"name": "other"`)} {
			must(t, admin.Undo, `{"change": %q}`, applied(t, admin, step))
			wantPaths(t, admin, "/old", "/old/Logos", "/old/logos")
		}
	})
}
