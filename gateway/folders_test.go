package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// startSmall has /A (tagged), /A/B (described), /A/B/C (held), /A/null and /Z.
func startSmall(t *testing.T, database string) *world {
	w := start(t, server.Config{Database: database})
	w.Must(t, "folders", `{"action":"create","data":[{"path":"/A","tags":["Red","blue"]},{"path":"/A/B","description":"Q&A <notes>"},
		{"path":"/A/B/C"},{"path":"/A/null"},{"path":"/Z","type":"files"}]}`)
	if _, err := w.rpc.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/A/B/C", Holder: "files", Count: 42}}}); err != nil {
		t.Fatal(err)
	}
	return w
}

func names(t *testing.T, r mcptest.Result) string {
	t.Helper()
	var all []string
	for _, folder := range mcptest.As[[]struct{ Name string }](t, r.Data) {
		all = append(all, folder.Name)
	}
	return strings.Join(all, " ")
}

func TestFilters(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		w := startSmall(t, database)
		const all = "A B C null Z"
		for filter, want := range map[string]string{
			`{"id":{"_under":"/A"}}`:                                              "B C null",
			`{"path":{"_in":["/A/B","/Z"]}}`:                                      "B Z",
			`{"path":{"_neq":"/A"}}`:                                              "B C null Z",
			`{"parent":"/A"}`:                                                     "B null",
			`{"parent":{"_eq":"/"}}`:                                              "A Z",
			`{"parent":{"_nnull":true,"name":{"_neq":"A"}}}`:                      "C",
			`{"parent":{"_nnull":"false"}}`:                                       "A Z",
			`{"parent":{"_nin":["/A",null]}}`:                                     "",
			`{"parent":{"children":{"_some":{"name":"null"}}}}`:                   "B null",
			`{"path":{"_under":"/A/B"}}`:                                          "C",
			`{"tags":{"_ncontains":"Red"}}`:                                       "B C null Z",
			`{"child_count":0,"holds":0}`:                                         "null Z",
			`{"version":{"_nin":[2]},"holds":{"_neq":0},"depth":{"_nnull":true}}`: "C",
			`{"created_at":{"_nin":["2001-01-01"],"_nnull":true}}`:                all,
			`{"name":"null"}`:                                                     "null",
			`{"name":{"_in":"A,Z"}}`:                                              "A Z",
			`{"name":{"_and":[{"_neq":"A"},{"_neq":"B"}]}}`:                       "C null Z",
			`{"name":{"_niends_with":"LL"}}`:                                      "A B C Z",
			`{"tags":{"_contains":"Red"}}`:                                        "A",
			`{"tags":{"_icontains":"red"}}`:                                       "A",
			`{"tags":{"_empty":false}}`:                                           "A",
			`{"description":{"_icontains":"q&a"}}`:                                "B",
			`{"description":null}`:                                                "A C null Z",
			`{"depth":{"_between":[2,3]}}`:                                        "B C null",
			`{"depth":{"_nbetween":"2, 3"}}`:                                      "A Z",
			`{"child_count":{"_gte":"2"}}`:                                        "A",
			`{"holds":{"_gt":41.0}}`:                                              "C",
			`{"holds":{"_empty":true},"children":{"_none":{}}}`:                   "null Z",
			`{"children":{"_nnull":true}}`:                                        "A B",
			`{"children":{"name":"C"}}`:                                           "B",
			`{"created_at":{"_gt":"$NOW(-7 days)"}}`:                              all,
			`{"created_at":{"_gt":"$NOW(+1 hour)"}}`:                              "",
			`{"updated_at":{"_between":["2001-01-01","$NOW(1 year)"]}}`:           all,
			`{"updated_at":{"_nbetween":["$NOW(-1 day)","2999-01-01"]}}`:          "",
			`{"created_by":"$CURRENT_USER"}`:                                      all,
			`{"path":{"_glob":"/a/**"}}`:                                          "B C null",
			`{"path":{"_nglob":"/A/*"}}`:                                          "A C Z",
			`{"description":{"_words":"NÓTES q&a"}}`:                              "B",
			`{"total_holds":{"_gt":0}}`:                                           "A B C",
			`{"descendant_count":3}`:                                              "A",
			`{"type":"files"}`:                                                    all,
			`{"type":{"_neq":"files"}}`:                                           "",
		} {
			got := w.Call(t, "folders", `{"action":"read","query":{"sort":"name","filter":`+filter+`}}`)
			if got.Code != "" || names(t, got) != want {
				t.Errorf("%s: got %s, want %q", filter, got.Text, want)
			}
		}
	})
}

func TestShapes(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		w := startSmall(t, database)
		for query, want := range map[string]string{
			`"fields":"path,depth,child_count,holds,version,created_by"`: `{"path":"/A/B/C","depth":3,"child_count":0,"holds":[{"holder":"files","count":42}],"version":1,"created_by":"admin"}`,
			`"fields":"description,tags,type"`:                           `{"description":null,"tags":[],"type":"files"}`,
			`"fields":"*"`:                                               `{"id":"*","name":"C","parent":"*"}`,
			`"fields":"*.*"`:                                             `{"id":"*","name":"C","parent":{"id":"*","name":"B","parent":"*","description":"Q&A <notes>"}}`,
			`"fields":"*.name"`:                                          `{"id":"*","name":"C","parent":{"name":"B"}}`,
			`"fields":"parent.parent.*"`:                                 `{"parent":{"parent":{"id":"*","name":"A","parent":null,"tags":["Red","blue"]}}}`,
			`"fields":"parent.path,parent.parent.child_count"`:           `{"parent":{"path":"/A/B","parent":{"child_count":2}}}`,

			`"fields":"parent,up.name","alias":{"up":"parent"},"deep":{"up":{"_filter":{"name":"X"}}}`:         `{"parent":"*","up":null}`,
			`"fields":"parent.name,parent.parent.name","deep":{"parent":{"parent":{"_filter":{"name":"X"}}}}`:  `{"parent":{"name":"B","parent":null}}`,
			`"fields":"parent.label","deep":{"parent":{"_alias":{"label":"name"},"_search":"b","_limit":"1"}}`: `{"parent":{"label":"B"}}`,
			`"aggregate":{"max":"depth,holds","count":"id"},"groupBy":"child_count"`:                           `{"child_count":0,"count":{"id":"1"},"max":{"depth":3,"holds":42}}`,
		} {
			got := w.Must(t, "folders", `{"action":"read","keys":["/A/B/C"],"query":{`+query+`}}`)
			if !mcptest.Equal(t, uuidPattern.ReplaceAllString(string(got.Data), "*"), "["+want+"]") {
				t.Errorf("%s:\n got %s\nwant %s", query, got.Data, want)
			}
		}

		var pages []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := w.Must(t, "folders", `{"action":"read","query":{"sort":"-name","limit":2,"cursor":"`+cursor+`"}}`)
			pages, cursor = append(pages, names(t, page)), page.NextCursor
		}
		if want := []string{"Z null", "C B", "A"}; !slices.Equal(pages, want) {
			t.Errorf("pages %q, want %q", pages, want)
		}
	})
}

func TestUnusedFieldsChangeNothing(t *testing.T) {
	w := startSmall(t, "")
	const filler = `"recursive":false,"dry_run":null,"confirm":"","request_id":"","versions":[]`
	const shown = `"query":{"fields":["path","description","tags"],"filter":{},"search":"","sort":[],"limit":null,"page":0,"aggregate":{"count":[]},"groupBy":[],"deep":null}`
	w.Expect(t, "folders", `{"action":"read","keys":["/Z"],"data":[{"name":"","parent":null,"tags":[]}],`+shown+`,`+filler+`}`, `[{"path":"/Z","description":null,"tags":[]}]`)

	got := w.Expect(t, "folders", `{"action":"update","keys":["/A/B"],"data":{"id":"","name":"B2","parent":null,"description":"","tags":[],"clear":[]},`+shown+`,`+filler+`}`,
		`[{"path":"/A/B2","description":"Q&A <notes>","tags":[]}]`)
	if !strings.Contains(got.Note, `"parent": "/"`) {
		t.Errorf("the note %q does not say how to move to the top", got.Note)
	}
	w.Expect(t, "folders", `{"action":"update","data":[{"id":"/A","clear":["tags"]},{"id":"/A/B2","parent":"/","clear":["description"]}],"query":{"fields":"tags,description,depth"}}`,
		`[{"depth":1,"description":null,"tags":[]},{"depth":1,"description":null,"tags":[]}]`)

	defer w.unchanged(t)()
	w.Expect(t, "folders", `{"action":"update","keys":[],"data":{"name":"X"}}`, `[]`)
	w.Expect(t, "folders", `{"action":"delete","keys":[],"data":[],"query":{"fields":[],"filter":{}},`+filler+`}`, `[]`)
}

func TestVersionsAndRequestIDs(t *testing.T) {
	w := startSmall(t, "")
	same := w.unchanged(t)
	for _, arguments := range []string{
		`{"action":"update","data":{"id":"/Z","name":"Y","version":2}}`,
		`{"action":"update","keys":["/Z"],"data":{"name":"Y","version":2}}`,
		`{"action":"update","query":{"search":"Z"},"data":{"name":"Y"},"versions":[{"key":"/Z","version":2}]}`,
		`{"action":"delete","keys":["/Z"],"versions":[{"key":"/Z","version":2}]}`,
	} {
		w.Refused(t, "folders", arguments, "CONFLICT", "version")
		w.Refused(t, "folder_plan", `{"steps":[`+arguments+`]}`, "CONFLICT", "version")
	}
	same()

	const once = `{"action":"update","data":{"description":"d","version":1},"keys":["/Z"],"request_id":"r",
		"query":{"fields":"version,name,depth","filter":{"name":{"_neq":"a","_nin":["b"]},"depth":1,"created_at":{"_gt":"$NOW(-1 day)"}}}}`
	first := w.Expect(t, "folders", once, `[{"version":2,"name":"Z","depth":1}]`)
	for range 5 {
		if again := w.Expect(t, "folders", once, string(first.Data)); again.Change != first.Change || !strings.Contains(again.Note, "nothing was applied again") {
			t.Errorf("the retry gave %s after %s", again.Text, first.Text)
		}
	}
}

func TestRefusalsNameTheRepair(t *testing.T) {
	w := startSmall(t, "")
	defer w.unchanged(t)()
	query := func(q string) string { return `{"action":"read","query":` + q + `}` }
	filter := func(f string) string { return query(`{"filter":` + f + `}`) }
	const payload, badQuery, limit = "INVALID_PAYLOAD", "INVALID_QUERY", "LIMIT_EXCEEDED"
	for _, c := range [][3]string{
		{`{"action":"move"}`, payload, `use one of ["create","read","update","delete"]`},
		{`[]`, payload, "send an object"},
		{`{"action":"delete","keys":"/Z"}`, payload, "`keys` must be an array, so send [\"/Z\"]"},
		{`{"action":"create","data":[{"name":"a"},{"title":"b"}]}`, payload, "`data[1]` has no field \"title\"; use `name`"},
		{`{"action":"create","name":"a"}`, payload, "put it inside `data`"},
		{`{"action":"create","data":{"name":"a","type":"items"}}`, payload, `["files"]`},
		{`{"action":"create","data":{"name":"a","clear":["tags"]}}`, payload, "leave it out"},
		{`{"action":"create","data":"{\"name\":"}`, payload, "broken JSON"},
		{`{"action":"create","data":{"name":"a"},"query":{"groupBy":"name"}}`, payload, "use a read"},
		{`{"action":"read","filter":{}}`, payload, "put it inside `query`"},
		{`{"action":"read","recursive":true}`, payload, "_under"},
		{`{"action":"read","data":{"name":"a"}}`, payload, "a read takes no `data`"},
		{`{"action":"update","keys":["/A/B"],"data":{"parent":null}}`, payload, `"/" is the top`},
		{`{"action":"update","keys":["/Z"],"data":{"path":"/Y"}}`, payload, "`parent` and `name`"},
		{`{"action":"update","keys":["/Z"],"data":[{"name":"a"},{"name":"b"}]}`, payload, "one patch"},
		{`{"action":"update","keys":["/Z","/A"],"data":{"id":"/Z","name":"a"}}`, payload, "leave out `data.id`"},
		{`{"action":"update","keys":["/A"],"data":{"tags":["a"],"clear":["tags"]}}`, payload, "keep one"},
		{`{"action":"update","data":{"name":"a"},"query":{"limit":1}}`, payload, "give each item"},
		{`{"action":"update","data":{"name":"a","version":1},"query":{"search":"Z"}}`, payload, "`versions`"},
		{`{"action":"update","data":{"name":"a"},"query":{"filter":{"_or":[]}}}`, badQuery, ""},
		{`{"action":"update","data":{"name":"a"},"query":{"filter":{"type":"files"}}}`, badQuery, ""},
		{`{"action":"delete","keys":["/A"]}`, "NOT_EMPTY", "recursive"},
		{`{"action":"delete","keys":["/A"],"recursive":true}`, "IN_USE", "files"},
		{`{"action":"delete","keys":["/Z"],"query":{"search":"x"}}`, payload, "a delete takes no `query`"},
		{`{"action":"create","data":[` + strings.Repeat(`{},`, 10_000) + `{}]}`, limit, "`data` has 10001 items, and the limit is 10000"},
		{filter(`"[` + strings.Repeat(`{},`, 200_000) + `{}]"`), limit, "200000 objects"},
		{filter(`{"tags":{"_contains":["t"]}}`), "INVALID_QUERY", "send one tag"},
		{filter(`{"tags":{"_in":["t"]}}`), "INVALID_QUERY", "use one of: null, contains"},
		{filter(`{"path":{"_starts_with":"/A"}}`), "INVALID_QUERY", "use _under"},
		{`{"action":"update","keys":[],"data":{"id":"/A","name":"B"}}`, payload, "leave out `keys`"},
		{query(`{"limit":1.5}`), payload, "send an integer"},
		{query(`{"limit":99999999999999999999}`), payload, "out of range"},
		{query(`{"limit":4294967297}`), limit, "next_cursor"},
		{query(`{"page":9223372036854775807}`), badQuery, "pages from 1"},
		{query(`{"fields":"title"}`), badQuery, "use name"},
		{query(`{"fields":"name.first"}`), badQuery, "only parent"},
		{query(`{"fields":"` + strings.Repeat("parent.", 11) + `name"}`), limit, "10 parents"},
		{query(`{"fields":"*.*.*.*.*.*.*.*.*.*","alias":{` + manyAliases + `}}`), limit, "fewer aliases"},
		{query(`{"fields":"parent.name,up.name","alias":{"up":"parent"},"deep":{"up":{"_filter":{"name":"A"}}}}`), badQuery, "two reads"},
		{query(`{"fields":"parent.name","deep":{"parent":{"_where":{}}}}`), payload, "_filter"},
		{query(`{"aggregate":{"min":"*"}}`), badQuery, "name a field"},
		{filter(`{"parent.name":"A"}`), badQuery, "nest them"},
		{filter(`{"parent":{"_empty":true}}`), badQuery, "_null"},
		{filter(`{"name":{"_eq":["A"]}}`), badQuery, "_in"},
		{filter(`{"name":{"_gt":"A"}}`), badQuery, ""},
		{filter(`{"name":{"_null":"perhaps"}}`), badQuery, "true or false"},
		{filter(`{"depth":{"_gt":1.5}}`), badQuery, "a whole number"},
		{filter(`{"created_at":{"_gt":"$NOW(-999999 years)"}}`), badQuery, "$NOW(-7 days)"},
		{filter(`{"path":"A"}`), badQuery, `starts with "/"`},
		{filter(`{"children":5}`), badQuery, "_some or _none"},
		{filter(strings.Repeat(`{"_or":[`, 33) + `{}` + strings.Repeat(`]}`, 33)), limit, "32"},
		{filter(`{"_or":[` + strings.Repeat(`{"name":"A"},`, 1000) + `{}]}`), limit, "1000"},
	} {
		if got := w.Refused(t, "folders", c[0], c[1], c[2]); got.RequestID == "" {
			t.Errorf("%s has no request id", got.Text)
		} else if strings.HasSuffix(got.Error, "Nothing was changed.") == strings.Contains(c[0], `"action":"read"`) {
			t.Errorf("%s: a write, and only a write, says that nothing was changed", got.Text)
		}
	}
}

var manyAliases = func() string {
	var pairs []string
	for _, letter := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		pairs = append(pairs, `"`+string(letter)+`":"parent"`)
	}
	return strings.Join(pairs, ",")
}()
