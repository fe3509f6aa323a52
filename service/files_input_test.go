package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAFilesNameAndIDAreAnyText(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		request := &pb.PutFilesRequest{Holder: "drive"}
		var want []string
		for i, name := range append([]string{"nul\x00", "'; --", strings.Repeat("😀", 1024)}, awkwardFileNames...) {
			request.Files = append(request.Files, &pb.FileReport{Id: fmt.Sprint("'/\n", i), Name: name})
			want = append(want, strings.ReplaceAll(name, "\x00", "\uFFFD"))
		}
		send(t, admin.PutFiles, request)
		namesIn := func(from string) []string {
			return sorted(column(must(t, admin.ListFiles, `{"from": %q}`, from).GetFiles(), (*pb.File).GetName))
		}
		equal(t, "the names that * matches", namesIn("/*"), sorted(want))
		equal(t, "the names that ** matches", namesIn("/**"), sorted(want))
		refused(t, fault.AmbiguousPath, admin.Apply, "%s", plan(fileStep("/*", "/Filed"))) // It may mean the file called *.
		refused(t, fault.InvalidPayload, admin.Apply, "%s", plan(fileStep("/{name}", "/By name/{name}")))

		proposal := proposed(t, agent, "Apply", "%s", plan(fileStep("/{any}", "/Filed")))
		outline := must(t, admin.GetProposal, `{"proposal": %q, "preview": {"outline": true}}`, proposal).GetPreview()
		equal(t, "the counts", outline.GetCounts(), &pb.Counts{Created: 1, Filed: int64(len(want))})
		change := approve(t, admin, proposal).GetOutcome().GetChange()
		equal(t, "the names after a filing", namesIn("/Filed"), sorted(want))
		must(t, admin.ListChanges, `{}`)
		must(t, admin.Undo, `{"change": %q}`, change)
		equal(t, "the names after its undo", namesIn("/"), sorted(want))
		s.CheckSound(t, "default")
	})
}

func TestABadReportIsRefusedWhole(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/A")
		putFiles(t, admin, id(1), "kept")
		const move = `{"id": "kept", "name": "kept"}`
		for _, c := range []struct{ report, field string }{
			{`{"name": "no id"}`, "files[1].id"},
			{`{"id": "a\u0000"}`, "files[1].id"},
			{`{"id": "a", "name": "` + strings.Repeat("n", 1025) + `"}`, "files[1].name"},
			{`{"id": "a", "folder": "/A"}`, "files[1].folder"},
			{`{"id": "a", "size": -1}`, "files[1].size"},
			{`{"id": "a", "moved_for": -1}`, "files[1].moved_for"},
			{repeat(10_000, `{"id": "a"}`), "10000"},
		} {
			_, err := admin.PutFiles(t.Context(),
				parse[*pb.PutFilesRequest](t, `{"holder": "drive", "files": [%s, %s]}`, move, c.report))
			contains(t, strings.ReplaceAll(fmt.Sprint(err), ",", ""), c.field)
		}
		contains(t, refused(t, fault.InvalidPayload, admin.PutFiles, `{"files": [%s]}`, move).Message, "holder")
		for _, field := range []string{"created_at", "seen_at"} {
			request := parse[*pb.PutFilesRequest](t,
				`{"holder": "drive", "files": [{"id": "kept", %q: "2020-01-01T00:00:00Z"}]}`, field)
			if at := request.GetFiles()[0].GetCreatedAt(); at != nil {
				at.Seconds *= 1000 // Milliseconds by mistake.
			} else {
				request.GetFiles()[0].GetSeenAt().Seconds *= 1000
			}
			_, err := admin.PutFiles(t.Context(), request)
			contains(t, wantReason(t, err, fault.InvalidPayload).Message, field)
		}
		equal(t, "the files", filePaths(t, admin, `{}`), "/A/kept")

		reply := must(t, admin.PutFiles, `{"holder": "drive", "files": [{"id": "kept", "folder": "#9"}, 
			{"id": "new", "name": "new", "seen_at": "0001-01-01T00:00:00Z"}]}`)
		equal(t, "missing", reply.GetMissingFolder(), []string{"kept"})
		equal(t, "the files after a missing folder", filePaths(t, admin, `{}`), "/A/kept /new")
	})
}

func TestFilesAndGroupsArePaged(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		var names, extensions []string
		for i := range 23 {
			names = append(names, fmt.Sprintf("scan %d.%c", i, 'a'+i))
			extensions = append(extensions, string(rune('a'+i)))
		}
		putFiles(t, admin, "", names...)
		putFiles(t, s.Admin(t, "other"), "", "foreign")
		all := func(request string) (keys []string) {
			for page := parse[*pb.ListFilesRequest](t, request); ; {
				reply := send(t, admin.ListFiles, page)
				keys = append(keys, column(reply.GetFiles(), (*pb.File).GetName)...)
				keys = append(keys, column(reply.GetGroups(), (*pb.FileGroup).GetKey)...)
				if page.PageToken = reply.GetNextPageToken(); page.GetPageToken() == "" {
					return keys
				}
			}
		}
		equal(t, "in natural order", all(`{"from": "/", "limit": 2}`), names)
		equal(t, "without from", sorted(all(`{"limit": 2}`)), sorted(names))
		equal(t, "groups", all(`{"group_by": "FILE_GROUPING_EXTENSION", "limit": 2}`), extensions)
		refused(t, fault.InvalidQuery, admin.ListFiles, `{"page_token": "damaged"}`)
	})
}

func TestFilesOutsideAGrantCannotBeReached(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/HR", "/Own", "/Own/Sub", "/Shelf")
		admin.Grant(t, "ann", "/Own", read, create, update, remove)
		admin.Grant(t, "ann", "/Shelf", read)
		putFiles(t, admin, id(1), "secret")
		putFiles(t, admin, "", "loose")
		putFiles(t, admin, id(2), "own")
		putFiles(t, admin, id(4), "book")
		before := filePaths(t, admin, `{}`)

		const byKey = `{"steps": [{"file": {"keys": [%q], "to": %q}}]}`
		unknown := refused(t, fault.NotFound, ann.Apply, byKey, "unknown", "/Own").Message
		for _, file := range []string{"secret", "loose"} {
			equal(t, "the refusal", refused(t, fault.NotFound, ann.Apply, byKey, file, "/Own").Message,
				strings.Replace(unknown, "unknown", file, 1))
		}
		refused(t, fault.NotFound, ann.Apply, "%s", plan(fileStep("/**/secret", "/Own")))
		refused(t, fault.Forbidden, ann.Apply, byKey, "book", "/Own")
		refused(t, fault.Forbidden, ann.Apply, byKey, "own", "/Shelf")
		refused(t, fault.NotFound, ann.ListFiles, `{"from": "/HR/secret"}`)
		equal(t, "a report on a hidden file", putFiles(t, ann, id(2), "secret").GetMissingFolder(), []string{"secret"})
		equal(t, "removed", must(t, ann.RemoveFiles, `{"holder": "drive", "ids": ["secret", "loose"]}`).GetRemoved(),
			int64(0))
		equal(t, "the files", filePaths(t, admin, `{}`), before)

		must(t, ann.Apply, byKey, "own", "/Own/Sub")
		equal(t, "what ann sees", filePaths(t, ann, `{"from": "/**"}`), "/Own/Sub/own! /Shelf/book")
	})
}

func TestFoldersRefuseTheFieldsOfFiles(t *testing.T) {
	admin := testserver.Start(t, server.Config{}).Admin(t, "default")
	for _, name := range []string{"type", "size", "holder"} {
		field := `"FIELD_` + strings.ToUpper(name) + `"`
		for _, request := range []string{
			`{"filter": {"condition": {"field": %s, "operator": "OPERATOR_NULL"}}}`,
			`{"filter": {"children": {"filter": {"condition": {"field": %s, "operator": "OPERATOR_NULL"}}}}}`,
			`{"sort": [{"field": %s}]}`,
			`{"group_by": [%s]}`,
			`{"aggregates": [{"function": "FUNCTION_MAX", "field": %s}]}`,
		} {
			contains(t, refused(t, fault.InvalidQuery, admin.Read, request, field).Message,
				"only files have the field "+name)
		}
		contains(t, refused(t, fault.InvalidQuery, admin.Read, `{"fields": [%q]}`, name).Message, name)
		refused(t, fault.InvalidPayload, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": %s}`, field)
	}
}

func TestARepairMendsWhatIsDerivedFromFiles(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database})
		admin := s.Admin(t, "default")
		plant(t, admin, "/A")
		putFiles(t, admin, id(1), "a", "b")
		before, db := everything(t, admin).GetFolders()[0], testdb.OpenTables(t, database)
		for damage, problem := range map[string]string{
			`UPDATE holds SET count = 7`:   "wrong count of the files",
			`DELETE FROM holds`:            "wrong count of the files",
			`UPDATE files SET pending = 1`: "wrongly marked",
		} {
			_, err := db.Exec(damage)
			wantReason(t, err, allowed)
			report, err := s.Check(t.Context(), "default")
			wantReason(t, err, allowed)
			contains(t, strings.Join(report.Problems, "\n"), problem)
			_, err = s.Repair(t.Context(), "default")
			wantReason(t, err, allowed)
			s.CheckSound(t, "default")
			equal(t, "the folder after "+damage, everything(t, admin).GetFolders()[0], before)
			equal(t, "what is pending", filePaths(t, admin, `{"pending": true}`), "")
		}
	})
}
