package service_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestTwoLinesThatMatchOneFolder(t *testing.T) {
	const move = `"id": "#3", "path": "/Public/A"`
	var filler []string
	for i := range 4000 {
		filler = append(filler, fmt.Sprintf(`"path": "/Public/%d"`, i))
	}
	cases := []struct {
		name    string
		entries []string
		// The problem is on one line, and names the other.
		line, other int64
	}{
		{"a move and the old path", []string{move, `"path": "/Private/A", "description": "a fresh one"`}, 2, 1},
		{"the old path and a move", []string{`"path": "/Private/A", "description": "a fresh one"`, move}, 1, 2},
		{"a move in an earlier level", []string{`"id": "#3", "name": "A"`, `"path": "/Private/A/new"`}, 2, 1},
		{"a move in a later level", []string{`"id": "#3", "path": "/Public/x/y/A"`, `"name": "A", "parent": "#2"`}, 2,
			1},
		{"a move in an earlier chunk", slices.Concat([]string{move}, filler, []string{`"path": "/Private/A"`}), 4002,
			1},
		{"a rename", []string{`"id": "#3", "name": "B", "parent": "#2"`, `"path": "/Private/A"`}, 2, 1},
		{"two descriptions", []string{
			`"name": "A", "parent": "#2", "description": "x"`, `"path": "/Private/A", "description": "y"`,
		}, 2, 1},
		{"two descriptions of a new folder", []string{
			`"id": "#9", "name": "N", "parent": "#2", "description": "x"`, `"path": "/Private/N", "description": "y"`,
		}, 2, 1},
		{"a place that is settled without an id",
			[]string{`"name": "N", "parent": "#2"`, `"id": "#9", "path": "/Private/N"`}, 2, 1},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/Public", "/Private", "/Private/A", "/Private/A/secret")
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				unchanged(t, admin, func() {
					failure := refused(t, fault.InvalidPayload, importer(admin), file(`"update": true`, c.entries...))
					equal(t, failure.Message, lines(failure.Detail.GetProblems()), []int64{c.line})
					contains(t, failure.Detail.GetProblems()[0].GetMessage(), fmt.Sprintf("line %d ", c.other))
				})
			})
		}
		// A path leads to the place that another line fills, and lines that agree are one folder.
		reply := must(t, importer(admin), file(`"update": true`, `"path": "/Public/A/new"`,
			`"id": "#3", "name": "A", "parent": "#1"`, `"path": "/Public/A", "description": "x"`))
		equal(t, "counts", reply.GetOutcome().GetCounts(), &pb.Counts{Created: 1, Moved: 1})
		wantPaths(t, admin, "/Public", "/Private", "/Public/A", "/Public/A/secret", "/Public/A/new")
	})
}

func TestImportMovesBelowAFolderThatALaterLevelTakesAway(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/a/b", "/a/b/c")
		must(t, importer(admin), file(`"update": true`, `"id": "#1", "name": "a", "parent": "#3"`,
			`"id": "#9", "name": "top"`, `"id": "#2", "name": "b", "parent": "#9"`))
		wantPaths(t, admin, "/top", "/top/b", "/top/b/c", "/top/b/c/a")
	})
}

// metadataByPath lists each folder with its metadata.
func metadataByPath(t *testing.T, c *client) []string {
	t.Helper()
	return sorted(column(exported(t, c, ""), func(f *pb.Folder) string {
		return fmt.Sprint(f.GetPath(), " ", f.GetMetadata())
	}))
}

func TestImportWithIDsThatAreNotUUIDs(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		entries := []string{
			`"id": "4", "name": "Rack", "parent": "3"`, `"id": "2", "name": "Servers", "parent": "1.0"`,
			`"id": "3", "name": "Servers", "parent": "1"`, `"id": "1", "name": "IT", "parent": "0"`,
		}
		reply := must(t, importer(admin), file("", entries...))
		equal(t, "top_count and depth", fmt.Sprint(reply.GetTopCount(), reply.GetDepth()), "1 3")
		equal(t, "the tree", metadataByPath(t, admin), []string{
			"/IT map[source_id:1]", "/IT/Servers map[source_id:2]", "/IT/Servers map[source_id:3]",
			"/IT/Servers/Rack map[source_id:4]",
		})
		unchanged(t, admin, func() {
			slices.Reverse(entries)
			equal(t, "unchanged", must(t, importer(admin), file("", entries...)).GetUnchanged(), 4)
			equal(t, "numbered anew", must(t, importer(admin), file("", `"id": "70", "name": "IT"`)).GetUnchanged(), 1)
		})
		must(t, importer(admin), file(`"update": true`, `"id": "1", "name": "Sales"`))
		wantPaths(t, admin, "/IT", "/IT/Servers", "/IT/Servers", "/IT/Servers/Rack", "/Sales")

		failure := refused(t, fault.InvalidPayload, importer(admin), file("", `"id": "1", "name": "a", "parent": "9"`,
			`"id": "2", "name": "b", "parent": "a"`, `"id": "1", "name": "c"`))
		equal(t, failure.Message, lines(failure.Detail.GetProblems()), []int64{1, 2, 3})
	})
}

func TestImportWithParentsByName(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		entries := []string{
			`"name": "Misc", "parent": "Lamps"`, `"name": "Lamps", "parent": "Shop"`, `"name": "Shop"`,
			`"name": "Misc", "parent": "Shop"`,
		}
		must(t, importer(admin), file("", entries...))
		wantPaths(t, admin, "/Shop", "/Shop/Lamps", "/Shop/Lamps/Misc", "/Shop/Misc")
		unchanged(t, admin, func() {
			must(t, importer(admin), file("", entries...))
			failure := refused(t, fault.InvalidPayload, importer(admin),
				file("", append(entries, `"name": "x", "parent": "Misc"`)...))
			contains(t, failure.Message, "line 5", "line 1 or the one on line 4")
		})
	})
}

func TestImportMetadata(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		admin.Grant(t, "ann", "/", read, create, update)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_METADATA"}`)
		with := func(metadata string) string {
			return file(`"update": true`, `"path": "/a", "metadata": {`+metadata+`}`)
		}
		for _, step := range [][2]string{
			{`"values": {"icon": "star", "rank": "1", "none": ""}`, "/a map[icon:star rank:1]"},
			{`"values": {"colour": "red", "rank": ""}`, "/a map[colour:red icon:star]"},
			{`"values": {"rank": "2"}, "whole": true`, "/a map[rank:2]"},
		} {
			must(t, importer(admin), with(step[0]))
			equal(t, step[0], metadataByPath(t, admin), step[1:])
		}
		unchanged(t, admin, func() {
			contains(t, refused(t, fault.InvalidPayload, importer(admin),
				file("", `"path": "/a", "metadata": {"whole": true}`)).Message, "another metadata")
			contains(t, refused(t, fault.InvalidPayload, importer(admin), with(`"values": {" ": "x"}`)).Message,
				"line 1", "metadata key")

			equal(t, "what is hidden", metadataByPath(t, ann), []string{"/a map[]"})
			must(t, importer(ann), with(`"whole": true`))
			refused(t, fault.Forbidden, importer(ann), with(`"values": {"rank": "2"}`))
			refused(t, fault.Forbidden, importer(ann), file("", `"id": "7", "name": "a"`))
		})
	})
}

func TestRulesForNamesInAnImport(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		entries := []string{`"path": "/a/../b"`, `"name": "\u200b"`, `"id": "#9", "path": "/c/."`}
		failure := refused(t, fault.InvalidPayload, importer(admin), file("", entries...))
		equal(t, failure.Message, lines(failure.Detail.GetProblems()), []int64{1, 2, 3})
		must(t, importer(admin), file(`"repair": true`, entries...))
		wantPaths(t, admin, "/a", "/a/Untitled", "/a/Untitled/b", "/Untitled", "/c", "/c/Untitled")

		// An export may have such names, and a path then leads through them.
		admin = s.Admin(t, "exported")
		must(t, importer(admin), file("", `"id": "#1", "name": ".."`, `"id": "#2", "name": "\u200b", "parent": "#1"`))
		must(t, importer(admin), file("", `"path": "/../\u200b/x"`))
		wantPaths(t, admin, "/..", "/../\u200b", "/../\u200b/x")

		for entry, note := range map[string]string{`"path": "/A"`: "", `"path": "/a"`: "has a sibling of the same name", `"name": "/x/y"`: "is stored as one name"} {
			got := must(t, importer(s.Admin(t, "notes")),
				file(`"dry_run": true`, `"path": "/A"`, entry)).GetOutcome().GetNote()
			equal(t, entry+" has a note", got != "", note != "")
			contains(t, got, note)
		}
	})
}
