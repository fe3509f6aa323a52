package service_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// where writes a filter of one condition. rest is more of its JSON fields.
func where(field, operator, rest string) string {
	if rest != "" {
		rest = ", " + rest
	}
	return fmt.Sprintf(`{"condition": {"field": "FIELD_%s", "operator": "OPERATOR_%s"%s}}`, field, operator, rest)
}

func nested(levels int, open, innermost, shut string) string {
	return strings.Repeat(open, levels) + innermost + strings.Repeat(shut, levels)
}

func TestRefusals(t *testing.T) {
	long := func(n int) string { return strings.Repeat("é", n) }
	isA := where("NAME", "IN", `"texts": ["a"]`)
	cases := []struct {
		name, method, request string
		reason                fault.Reason
		says                  string
	}{
		{"no name", "Create", `{"folders": [{}]}`, fault.InvalidPayload, "name"},
		{"blank name", "Create", `{"folders": [{"name": "ok"}, {"name": " \u00a0"}]}`, fault.InvalidPayload, "item 1"},
		{"control character", "Create", `{"folders": [{"name": "a\nb"}]}`, fault.InvalidPayload, `"a\nb"`},
		{"NUL in a name", "Create", `{"folders": [{"name": "a\u0000"}]}`, fault.InvalidPayload, "control"},
		{"NUL in a name below a path", "Create", `{"folders": [{"name": "a\u0000", "parent": "/a"}]}`,
			fault.InvalidPayload, "control"},
		{"NUL in a description", "Create", `{"folders": [{"name": "x", "description": "\u0000"}]}`,
			fault.InvalidPayload, "NUL"},
		{"long name", "Create", `{"folders": [{"name": "` + long(256) + `"}]}`, fault.ValueTooLong, "255"},
		{"long name in a path", "Create", `{"folders": [{"path": "/new/` + long(256) + `"}]}`, fault.ValueTooLong,
			"255"},
		{"long description", "Create", `{"folders": [{"name": "x", "description": "` + long(4097) + `"}]}`,
			fault.ValueTooLong, "4096"},
		{"long tag", "Create", `{"folders": [{"name": "x", "tags": ["` + long(65) + `"]}]}`, fault.ValueTooLong, "64"},
		{"many tags", "Create", `{"folders": [{"name": "x", "tags": [` + repeat(65, `"t"`) + `]}]}`,
			fault.InvalidPayload, "64"},
		{"blank tag", "Create", `{"folders": [{"name": "x", "tags": [""]}]}`, fault.InvalidPayload, "tag"},
		{"bad id", "Create", `{"folders": [{"name": "x", "id": "7"}]}`, fault.InvalidPayload, "UUID"},
		{"taken id", "Create", `{"folders": [{"name": "x", "id": "#1"}]}`, fault.RecordNotUnique, "#1"},
		{"id twice", "Create", `{"folders": [{"name": "x", "id": "#9"}, {"name": "y", "id": "#9"}]}`,
			fault.RecordNotUnique, "twice"},
		{"path with another id", "Create", `{"folders": [{"path": "/a", "id": "#9"}]}`, fault.RecordNotUnique,
			"another id"},
		{"missing parent", "Create", `{"folders": [{"name": "ok"}, {"name": "x", "parent": "#9"}]}`,
			fault.InvalidForeignKey, "#9"},
		{"parent by name", "Create", `{"folders": [{"name": "x", "parent": "a"}]}`, fault.InvalidPayload, `"/"`},
		{"missing parent path", "Create", `{"folders": [{"name": "x", "parent": "/nowhere"}]}`, fault.NotFound,
			"/nowhere"},
		{"own parent", "Create", `{"folders": [{"name": "x", "id": "#9", "parent": "#9"}]}`, fault.Cycle,
			"inside itself"},
		{"cycle in a batch", "Create",
			`{"folders": [{"name": "x", "id": "#8", "parent": "#9"}, {"name": "y", "id": "#9", "parent": "#8"}]}`,
			fault.Cycle, "inside itself"},
		{"path and name", "Create", `{"folders": [{"path": "/x", "name": "x"}]}`, fault.InvalidPayload, "path"},
		{"the top as a path", "Create", `{"folders": [{"path": "/"}]}`, fault.InvalidPayload, "top"},
		{"relative path", "Create", `{"folders": [{"path": "x/y"}]}`, fault.InvalidPayload, `"/"`},
		{"empty segment", "Create", `{"folders": [{"path": "/x//y"}]}`, fault.InvalidPayload, "two slashes"},
		{"lone backslash", "Create", `{"folders": [{"path": "/x\\y"}]}`, fault.InvalidPayload, "backslash"},
		{"unknown field in the reply", "Create", `{"folders": [{"name": "x"}], "fields": ["title"]}`,
			fault.InvalidQuery, "title"},
		{"missing path in the reply's filter", "Create",
			`{"folders": [{"path": "/a/x"}], "fields": ["parent.name"], "parent_filters": [` +
				where("ID", "IN", `"texts": ["/z"]`) + `]}`, fault.NotFound, "/z"},
		{"many items", "Create", `{"folders": [` + repeat(10001, `{"name": "x"}`) + `]}`, fault.LimitExceeded, "10000"},
		{"big request", "Create", `{"folders": [` + repeat(600, `{"name": "x", "description": "`+long(4000)+`"}`) +
			`]}`, fault.LimitExceeded, "4 MiB"},

		{"missing folder", "Update", `{"keys": {"values": ["#1", "#9"]}, "patch": {"name": "x"}}`, fault.NotFound,
			"#9"},
		{"empty patch", "Update", `{"keys": {"values": ["#1"]}, "patch": {}}`, fault.InvalidPayload, "nothing"},
		{"no selector", "Update", `{"patch": {"name": "x"}}`, fault.InvalidPayload, "keys"},
		{"name emptied", "Update", `{"keys": {"values": ["#1"]}, "patch": {"name": ""}}`, fault.InvalidPayload,
			"blank"},
		{"the top renamed", "Update", `{"keys": {"values": ["/"]}, "patch": {"name": "x"}}`, fault.InvalidPayload,
			"top"},
		{"move into itself", "Update", `{"keys": {"values": ["#1"]}, "patch": {"parent": "#1"}}`, fault.Cycle, `"a"`},
		{"move below itself", "Update", `{"keys": {"values": ["#4", "#1"]}, "patch": {"parent": "#3"}}`, fault.Cycle,
			"item 1"},
		{"move to nowhere", "Update", `{"keys": {"values": ["#1"]}, "patch": {"parent": "#9"}}`,
			fault.InvalidForeignKey, "#9"},
		{"stale version", "Update", `{"folders": [{"id": "#1", "version": 2, "patch": {"name": "x"}}]}`, fault.Conflict,
			"version 1"},
		{"stale version by path", "Update",
			`{"keys": {"values": ["#1"]}, "patch": {"name": "x"}, "versions": {"/a": 2}}`, fault.Conflict, "version 1"},

		{"not empty", "Delete", `{"ids": ["#4", "#1"]}`, fault.NotEmpty, "1 child "},
		{"grandchild left", "Delete", `{"ids": ["#1", "#2"]}`, fault.NotEmpty, "recursive"},
		{"the top deleted", "Delete", `{"ids": ["/"], "recursive": true}`, fault.InvalidPayload, "top"},
		{"delete of nothing", "Delete", `{"ids": ["#4", "#9"]}`, fault.NotFound, "#9"},
		{"stale delete", "Delete", `{"ids": ["#4"], "versions": {"#4": 7}}`, fault.Conflict, "not 7"},

		{"step of no kind", "Apply", `{"steps": [{}]}`, fault.InvalidPayload, "steps[0]"},
		{"parent deleted a step before", "Apply",
			`{"steps": [{"delete": {"ids": ["#4"]}}, {"create": {"folders": [{"name": "x", "parent": "#4"}]}}]}`,
			fault.InvalidForeignKey, "step 1"},
		{"many items in all", "Apply", `{"steps": [` + repeat(2, `{"delete": {"ids": [`+repeat(5001, `"/a"`)+`]}}`) +
			`]}`, fault.LimitExceeded, "10000"},
		{"unknown change", "Undo", `{"change": "#9"}`, fault.NotFound, "history"},
		{"hold on nothing", "SetHolds",
			`{"holds": [{"folder": "#1", "holder": "files", "count": 1}, {"folder": "#9", "holder": "files", "count": 1}]}`, fault.NotFound, "#9"},
		{"damaged history cursor", "ListChanges", `{"page_token": "x"}`, fault.InvalidQuery, "cursor"},
		{"missing root", "Tree", `{"root": "/z"}`, fault.NotFound, "/z"},

		{"key that is a name", "Read", `{"keys": {"values": ["a"]}}`, fault.InvalidPayload, "UUID"},
		{"operator of another type", "Read", `{"filter": ` + where("NAME", "LESS", `"texts": ["a"]`) + `}`,
			fault.InvalidQuery, "contains"},
		{"value of another type", "Read", `{"filter": ` + where("DEPTH", "IN", `"texts": ["1"]`) + `}`,
			fault.InvalidQuery, "numbers"},
		{"too few values", "Read", `{"filter": ` + where("DEPTH", "BETWEEN", `"numbers": [1]`) + `}`,
			fault.InvalidQuery, "give it 2"},
		{"sort by tags", "Read", `{"sort": [{"field": "FIELD_TAGS"}]}`, fault.InvalidQuery, "single value"},
		{"sort by an aggregate", "Read", `{"sort": [{"function": "FUNCTION_COUNT"}]}`, fault.InvalidQuery, "groups"},
		{"damaged cursor", "Read", `{"page_token": "e30x"}`, fault.InvalidQuery, "cursor"},
		{"big page", "Read", `{"limit": 100001}`, fault.InvalidQuery, "100000"},
		{"many hops in a field", "Read", `{"fields": ["` + strings.Repeat("parent.", 11) + `name"]}`,
			fault.InvalidQuery, "10"},
		{"many hops in a filter", "Read", `{"filter": ` + where("NAME", "NULL", `"parent_hops": 11`) + `}`,
			fault.InvalidQuery, "10"},
		{"deep filter", "Read", `{"filter": ` + nested(32, `{"all": {"filters": [`, isA, `]}}`) + `}`,
			fault.InvalidQuery, "32"},
		{"many levels of children", "Read", `{"filter": ` + nested(11, `{"children": {"filter": `, isA, `}}`) + `}`,
			fault.InvalidQuery, "10"},
		{"many tests of children", "Read",
			`{"filter": {"any": {"filters": [` + repeat(101, `{"children": {}}`) + `]}}}`, fault.InvalidQuery, "100"},
		{"wide filter", "Read", `{"filter": {"any": {"filters": [` + isA + `, {"any": {"filters": [` +
			repeat(1000, isA) + `]}}]}}}`, fault.InvalidQuery, "1000"},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/a/b", "/a/b/c", "/d")
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				unchanged(t, admin, func() {
					_, err := invoke(t.Context(), t, admin, c.method, c.request)
					contains(t, wantReason(t, err, c.reason).Message, c.says)
				})
			})
		}
	})
}

func TestRequestsAtTheLimitsWork(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, isB := s.Admin(t, "default"), where("NAME", "IN", `"texts": ["b"]`)
		plant(t, admin, "/a", "/a/b")
		for _, request := range []string{
			`{"filter": ` + nested(31, `{"all": {"filters": [`+isB+`,`, isB, `]}}`) + `}`,
			`{"filter": {"any": {"filters": [` + repeat(1000, isB) + `]}}}`,
			`{"filter": ` + nested(9, `{"children": {"none": true, "filter": `, isB, `}}`) + `}`,
			`{"keys": {"values": [` + list(10000, func(i int) string { return `"` + id(i+2) + `"` }) + `]}}`,
			`{"search": "B", "fields": ["` + strings.Repeat("parent.", 10) + `name"], "sort": [` +
				repeat(8, `{"field": "FIELD_NAME", "parent_hops": 10}`) + `]}`,
		} {
			equal(t, fmt.Sprintf("%.80s", request), idsOf(must(t, admin.Read, request).GetFolders()), []string{id(2)})
		}
		tag := `"` + strings.Repeat("é", 64) + `"`
		must(t, admin.Create, `{"folders": [{"name": %q, "description": %q, "tags": [%s]}]}`, strings.Repeat("é", 255),
			strings.Repeat("é", 4096), repeat(64, tag))
	})
}

func TestUpdateThatSelectsEverythingIsRefused(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/b")
		isA, notInNothing := where("NAME", "IN", `"texts": ["a"]`), where("ID", "IN", `"negate": true`)
		queries := []string{`{}`, `{"search": "  "}`, `{"limit": 5}`}
		for _, filter := range []string{
			`{}`,
			notInNothing,
			`{"all": {"filters": [{}, ` + notInNothing + `]}}`,
			`{"any": {"filters": [` + isA + `, {}]}}`,
			`{"children": {"none": true, "filter": ` + where("ID", "IN", "") + `}}`,
			where("ID", "NULL", `"negate": true`),
			where("ID", "UNDER", `"texts": ["/"]`),
			where("ID", "IN", `"negate": true, "texts": ["/"]`),
			where("NAME", "IN", `"negate": true, "texts": [""]`),
			where("NAME", "CONTAINS", `"texts": [""]`),
			where("DESCRIPTION", "STARTS_WITH", `"texts": [""]`),
		} {
			queries = append(queries, `{"filter": `+filter+`}`)
		}
		for _, query := range queries {
			t.Run(query, func(t *testing.T) {
				unchanged(t, admin, func() {
					refused(t, fault.InvalidQuery, admin.Update, `{"patch": {"name": "x"}, "query": %s}`, query)
				})
			})
		}
		unchanged(t, admin, func() { must(t, admin.Update, `{"patch": {"name": "x"}, "keys": {}, "query": {}}`) })
		must(t, admin.Update, `{"patch": {"name": "x"}, "keys": {"values": ["#1", "#2"]}, "query": {"filter": %s}}`,
			isA)
		wantPaths(t, admin, "/x", "/b")
	})
}

func TestUnknownJSONFieldIsRefused(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/folder.v1.FolderService/Create",
			strings.NewReader(`{"folders": [{"name": "a"}], "dryrun": true}`))
		request.Header = http.Header{"Authorization": {"Bearer " + admin.Token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		equal(t, "status", response.StatusCode, http.StatusBadRequest)
		contains(t, string(body), "dryrun", "CreateRequest has", "dryRun")
		wantPaths(t, admin)
	})
}
