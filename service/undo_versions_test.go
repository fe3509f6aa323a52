package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func firstFoldersVersion(t *testing.T, c *client) int64 {
	t.Helper()
	return oneFolder(t, c, "#1", "version").GetVersion()
}

func undone(t *testing.T, c *client, change string) string {
	t.Helper()
	return must(t, c.Undo, `{"change": %q}`, change).GetOutcome().GetChange()
}

func TestAnOlderDeleteCannotBringBackStaleContent(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a")
		first := applied(t, admin, deleting("#1"))
		undone(t, admin, first)
		applied(t, admin, patching("#1", `"name": "b"`))
		equal(t, "the version after the rename", firstFoldersVersion(t, admin), 3)
		second := applied(t, admin, deleting("#1"))

		unchanged(t, admin, func() {
			contains(t, refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, first).Message, `"/b"`, second)
		})
		undone(t, admin, second)
		wantPaths(t, admin, "/b")
		equal(t, "the version once it is back", firstFoldersVersion(t, admin), 4)
		refused(t, fault.Conflict, admin.Update,
			`{"folders": [{"id": "#1", "patch": {"name": "stale"}}], "versions": {"#1": 3}}`)
	})
}

func TestAVersionGrowsHoweverAnIDComesBack(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		made := plant(t, admin, "/a", "/b")
		last := firstFoldersVersion(t, admin)
		grew := func(how string) {
			t.Helper()
			version := firstFoldersVersion(t, admin)
			if version <= last {
				t.Fatalf("after %s the version is %d, and it has been %d", how, version, last)
			}
			last = version
		}
		undone(t, admin, undone(t, admin, made))
		grew("the undo of the undo of its create")
		applied(t, admin, deleting("#1"))
		applied(t, admin, creating(`"id": "#1", "name": "a"`))
		grew("a create with its id")
		applied(t, admin, deleting("#1"))
		must(t, importer(admin), `{"entries": [{"id": "#1", "name": "a"}]}`)
		grew("an import of its id")
		must(t, admin.Apply, `{"steps": [%s, %s]}`, deleting("#1"), creating(`"id": "#1", "name": "other"`))
		grew("a delete and a create in one plan")
		undone(t, admin, applied(t, admin, ruleStep("merge", "#1", "#2")))
		grew("the undo of its merge")
		renamed := applied(t, admin, patching("#1", `"name": "c"`))
		grew("a rename")
		applied(t, admin, deleting("#1"))
		must(t, admin.Undo, `{"since": {"change": %q}}`, renamed)
		grew("an undo since before the rename")
		s.CheckSound(t, "default")
	})
}

func TestUndoBringsBackSameNamedSiblingsOneByOne(t *testing.T) {
	removals := map[string]func(n string) string{
		"deleted": deleting,
		"renamed": func(n string) string { return patching(n, `"name": "was `+n+`"`) },
		"merged":  func(n string) string { return ruleStep("merge", n, "#3") },
	}
	onDatabases(t, func(t *testing.T, database string) {
		lax := testserver.Start(t, server.Config{Database: database})
		strict := testserver.Start(t, server.Config{Database: database, UniqueNames: true, LocalRules: true})
		for how, remove := range removals {
			before := lax.Admin(t, how)
			must(t, before.Create,
				`{"folders": [{"id": "#1", "name": "Reports"}, {"id": "#2", "name": "Reports"}, {"id": "#3", "name": "Reports"}]}`)
			admin := strict.Client(before.Token)
			first, second := applied(t, admin, remove("#1")), applied(t, admin, remove("#2"))
			undone(t, admin, second)
			undone(t, admin, first)
			wantPaths(t, admin, "/Reports", "/Reports", "/Reports")
			must(t, admin.Undo, `{"since": {"change": %q}}`, applied(t, admin, remove("#1")))
			wantPaths(t, admin, "/Reports", "/Reports", "/Reports")
		}
	})
}

func TestACreateThatCannotBeUndoneSaysSo(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		restricted, err := admin.Create(withHeaders(t, "Folderd-Restrict", "no-deletes"),
			parse[*pb.CreateRequest](t, creates(1, "a")))
		wantReason(t, err, allowed)
		contains(t, restricted.GetOutcome().GetNote(), "cannot undo")
		equal(t, "the note of a create that can be undone",
			must(t, admin.Create, creates(1, "b")).GetOutcome().GetNote(), "")
	})
}
