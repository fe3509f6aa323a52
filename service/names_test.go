package service_test

import (
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAPathMatchesLooselyLast(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "Editor’s Picks|9.41\u202fAM|it’s|IT'S")
		plantBelow := func(path string) string {
			return must(t, admin.Create, `{"folders": [{"path": %q}]}`, path+"/2026").GetFolders()[0].GetParent()
		}
		equal(t, "the parents", column([]string{"/Editor's Picks", "/9.41 am", "/it's", "/IT’S"}, plantBelow),
			[]string{id(1), id(2), id(4), id(3)})
	})
}

func TestNamesThatAreRefused(t *testing.T) {
	onServers(t, server.Config{UniqueNames: true}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/Team ", "/Other")
		unchanged(t, admin, func() {
			refused(t, fault.InvalidPayload, admin.Create, `{"folders": [{"path": "/A/B/../C"}]}`)
			refused(t, fault.InvalidPayload, admin.Create, `{"folders": [{"path": "/A/."}]}`)
			refused(t, fault.InvalidPayload, admin.Create, `{"folders": [{"name": "\u200b"}]}`)
			refused(t, fault.InvalidPayload, admin.Update,
				`{"folders": [{"id": "#2", "patch": {"name": "\u3164 \u200d"}}]}`)
			refused(t, fault.RecordNotUnique, admin.Create, `{"folders": [{"name": "Team"}]}`)
			refused(t, fault.RecordNotUnique, admin.Update,
				`{"folders": [{"id": "#2", "patch": {"name": "te\u00adam"}}]}`)
			contains(t, refused(t, fault.InvalidPayload, admin.Create,
				`{"folders": [{"name": "x", "parent": "null"}]}`).Message, `the top is "/"`)
		})
	})
}

func TestNotesOnNames(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/P", "/P/Büro", "/P/Downloads", "/Downloads", "/P/x")
		admin.Grant(t, "ann", "/P", create)
		const sameName, likePath = "sibling of the same name", "stored as one name"
		for _, c := range []struct {
			caller     *client
			step, note string
		}{
			{admin, `{"create": {"folders": [{"name": "new", "parent": "#1"}]}}`, ""},
			{admin, `{"create": {"folders": [{"name": "Bu\u0308ro", "parent": "#1"}]}}`, sameName},
			{admin, `{"create": {"folders": [{"name": "two", "parent": "#1"}, {"name": "Two", "parent": "#1"}]}}`,
				sameName},
			{admin, `{"create": {"folders": [{"id": "#9", "name": "n"}, {"name": "a", "parent": "#9"}, {"name": "a", "parent": "#9"}]}}`, sameName},
			{admin, `{"update": {"folders": [{"id": "#4", "patch": {"parent": "#1"}}]}}`, sameName},
			{admin, `{"update": {"folders": [{"id": "#5", "patch": {"name": "NEW"}}]}}`, sameName},
			{admin, `{"update": {"folders": [{"id": "#5", "patch": {"name": "/Work/x"}}]}}`, likePath},
			{admin, `{"update": {"folders": [{"id": "#5", "patch": {"name": "Sales / EMEA"}}]}}`, ""},
			{admin, `{"update": {"folders": [{"id": "#5", "patch": {"name": "Birch A/S"}}]}}`, likePath},
			{admin, `{"copy": {"from": "/P/{c:Birch.*}", "to": "/Archive/{c}/2026"}}`, ""},
			{admin, `{"copy": {"from": "#5", "to": "/Archive/a\\/b"}}`, likePath},
			{ann, `{"create": {"folders": [{"name": "Büro", "parent": "#1"}]}}`, ""},
		} {
			note := must(t, c.caller.Apply, plan(c.step)).GetOutcome().GetNote()
			for _, kind := range []string{sameName, likePath} {
				equal(t, c.step+": "+note, strings.Contains(note, kind), kind == c.note)
			}
		}
	})
}

func TestMetadataIsPatchedByKey(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		longest := strings.Repeat("📷", 1024)
		must(t, admin.Create,
			`{"folders": [{"id": "#1", "name": "T", "description": "d", "metadata": {"colour": "red", "rank": "1", "none": ""}}]}`)
		must(t, admin.Update, `{"folders": [{"id": "#1", "patch": {"metadata": {"rank": "", "a.b": %q}}}]}`, longest)
		want := map[string]string{"colour": "red", "a.b": longest}
		equal(t, "the metadata", oneFolder(t, admin, "#1").GetMetadata(), want)
		unchanged(t, admin, func() {
			refused(t, fault.ValueTooLong, admin.Update,
				`{"folders": [{"id": "#1", "patch": {"metadata": {"k": %q}}}]}`, longest+"x")
			refused(t, fault.InvalidPayload, admin.Update,
				`{"folders": [{"id": "#1", "patch": {"metadata": {" ": "v"}}}]}`)
			refused(t, fault.InvalidPayload, admin.Update, `{"folders": [{"id": "#1", "patch": {"metadata": {%s}}}]}`,
				list(31, func(i int) string { return `"` + id(i) + `": "v"` }))
		})

		admin.Grant(t, "ann", "/", read, create, update)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_METADATA"}`)
		equal(t, "hidden metadata", oneFolder(t, ann, "#1").GetMetadata(), nil)
		refused(t, fault.Forbidden, ann.Update, `{"folders": [{"id": "#1", "patch": {"metadata": {"rank": ""}}}]}`)
		must(t, admin.Apply, plan(ruleStep("copy", "/T", "/Whole")))
		must(t, ann.Apply, plan(ruleStep("copy", "/T", "/Part")))
		content := func(path string) *pb.Folder {
			f := oneFolder(t, admin, path, "description", "metadata")
			f.Id = ""
			return f
		}
		equal(t, "an admin's copy", content("/Whole"), &pb.Folder{Description: "d", Metadata: want})
		equal(t, "a copy without hidden fields", content("/Part"), &pb.Folder{Description: "d"})
	})
}
