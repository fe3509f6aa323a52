package service_test

import (
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestPathsResolve(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		must(t, admin.Create, `{"folders": [
			{"id": "#1", "name": "Marketing"}, {"id": "#2", "name": "a/b", "parent": "#1"}, {"id": "#3", "name": "c\\d", "parent": "#2"},
			{"id": "#4", "name": "Logos"}, {"id": "#5", "name": "logos"}, {"id": "#6", "name": " \u00c9t\u00e9 "},
			{"id": "#7", "name": "twin"}, {"id": "#8", "name": "twin"}, {"id": "#9", "name": "Straße"}]}`)
		find := func(path string) (*pb.ReadResponse, error) {
			return admin.Read(t.Context(), &pb.ReadRequest{Keys: &pb.Keys{Values: []string{path}}})
		}
		for path, want := range map[string]int{
			"/Marketing": 1, "/Marketing/": 1, "/ MARKETING /": 1, `/Marketing/a\/b`: 2, `/marketing/A\/B/c\\d`: 3,
			"/Logos": 4, "/logos": 5, "/e\u0301te\u0301": 6, "/STRAẞE": 9,
		} {
			found, err := find(path)
			wantReason(t, err, allowed)
			equal(t, path, idsOf(found.GetFolders()), []string{id(want)})
		}
		for path, want := range map[string][]string{"/LOGOS": {id(4), id(5)}, "/twin": {id(7), id(8)}, "/twin/below": {id(7), id(8)}} {
			_, err := find(path)
			equal(t, path, wantReason(t, err, fault.AmbiguousPath).Detail.GetCandidates(), want)
		}
		_, err := find("/Markteing/2026")
		contains(t, wantReason(t, err, fault.NotFound).Message, `"/Markteing"`, `are "Marketing", `)
		_, err = find("/Marketing/a/b")
		contains(t, wantReason(t, err, fault.NotFound).Message, `"a/b"`)
		refused(t, fault.AmbiguousPath, admin.Create, `{"folders": [{"path": "/twin/new"}]}`)
	})
}

func TestCreateByPath(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		const request = `{"fields": ["path", "description"], "folders": [
			{"path": "/Campaigns/2026/Q1"}, {"path": "/campaigns/2026/Q2"},
			{"path": "/Campaigns", "id": "#1", "description": "all of them"}, {"path": "/Campaigns/2026/Q1"}]}`
		made := must(t, admin.Create, request)
		equal(t, "the reply", column(made.GetFolders(), (*pb.Folder).GetPath),
			[]string{"/Campaigns/2026/Q1", "/Campaigns/2026/Q2", "/Campaigns", "/Campaigns/2026/Q1"})
		equal(t, "an ancestor that is also an item", made.GetFolders()[2],
			&pb.Folder{Id: id(1), Path: "/Campaigns", Description: "all of them"})
		equal(t, "created", made.GetOutcome().GetCounts().GetCreated(), 4)
		unchanged(t, admin, func() {
			equal(t, "a second time", idsOf(must(t, admin.Create, request).GetFolders()), idsOf(made.GetFolders()))
		})

		made = must(t, admin.Create,
			`{"folders": [{"name": "c", "parent": "/a/b"}, {"name": "b", "parent": "/a"}, {"name": "a", "id": %q}]}`,
			strings.ToUpper(id(2)))
		equal(t, "an id in upper case", made.GetFolders()[2].GetId(), id(2))
		wantPaths(t, admin, "/Campaigns", "/Campaigns/2026", "/Campaigns/2026/Q1", "/Campaigns/2026/Q2", "/a", "/a/b",
			"/a/b/c")
	})
}

func TestItemsOfOneCreateShareTheirPaths(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		const request = `{"fields": ["description"], "dry_run": %t, "folders": [
			{"name": "Q2", "parent": "/c/2026"}, {"path": "/c/2026/Q1"}, {"path": "/g"}, {"path": "/g", "description": "second"}]}`
		contains(t, must(t, admin.Create, request, true).GetOutcome().GetNote(), "other ids")
		made := must(t, admin.Create, request, false)
		equal(t, "the description and note",
			[]string{made.GetFolders()[2].GetDescription(), made.GetOutcome().GetNote()}, []string{"second", ""})
		wantPaths(t, admin, "/c", "/c/2026", "/c/2026/Q1", "/c/2026/Q2", "/g")
		unchanged(t, admin, func() {
			contains(t, must(t, admin.Create, `{"folders": [{"path": "/g", "tags": ["t"]}]}`).GetOutcome().GetNote(),
				"with an update")
		})
	})
}
