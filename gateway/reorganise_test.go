package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/server"
)

func TestOutline(t *testing.T) {
	w := startSmall(t, "")
	w.Must(t, "folders", `{"action":"create","data":[{"name":"x\" (9) ...\u2028y","parent":"/Z"},
		{"id":"00000000-0000-4000-8000-000000000001","name":"Z2"},{"id":"00000000-0000-4000-8000-000000000002","name":"Z2"}]}`)
	const twins = `"Z2" id=00000000-0000-4000-8000-000000000001|"Z2" id=00000000-0000-4000-8000-000000000002`
	for arguments, want := range map[string]string{
		`{}`:                      `"A" (2)|  "B" (1)|    "C" [holds 42 "files"]|  "null"|"Z" (1)|  "x\" (9) ...\u2028y"|` + twins,
		`{"depth":1}`:             `"A" (2) ...|"Z" (1) ...|` + twins,
		`{"limit":"1"}`:           `"A" (2) ...|... 3 more`,
		`{"root":"/A","limit":2}`: `"A" (2)|  "B" (1) ...|  ... 1 more`,
		`{"root":"/a/b"}`:         `"/A/B" (1)|  "C" [holds 42 "files"]`,
	} {
		w.Expect(t, "folder_tree", arguments, mcptest.JSON(t, strings.ReplaceAll(want, "|", "\n")))
	}
	w.user(t, "ann", "/A/B", canRead).Expect(t, "folder_tree", `{"depth":1}`, `"\"/A/B\" (1) ..."`)
	w.user(t, "eve", "").Expect(t, "folder_tree", `{}`, `""`)
}

func TestOutlineFitsWhateverTheNames(t *testing.T) {
	w := start(t, server.Config{})
	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprintf("/%d%s", i, strings.Repeat("<\"\u2028😀", 60)))
	}
	w.create(t, paths...)
	if got := w.Send(t, "tools/call", row{"name": "folder_tree"}).Body; len(got) > 16_000 || !strings.Contains(got, " more") {
		t.Errorf("%d bytes: %.200s", len(got), got)
	}
	if all := w.Must(t, "folder_tree", `{"limit":100}`); all.Note != "" || strings.Count(mcptest.As[string](t, all.Data), "\n") != 99 {
		t.Errorf("an explicit limit was cut: %s", all.Note)
	}
}

func TestPlanPreviewHistoryAndUndo(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		w := startSmall(t, database)
		same := w.unchanged(t)
		const steps = `"steps":[
			{"action":"create","data":{"path":"/New"},"query":{"fields":"depth"}},
			{"action":"update","keys":["/A/B"],"data":{"parent":"/New"},"query":{"fields":"path,parent.name"}},
			{"action":"delete","keys":["/A"],"recursive":true}]`
		dry := w.Must(t, "folder_plan", `{`+steps+`,"dry_run":true}`)
		for _, want := range []string{`"counts":{"created":1,"updated":0,"moved":1,"deleted":2}`, `"before":"/A/B","after":"/New/B"`} {
			if !strings.Contains(string(dry.Preview), want) || dry.Change != "" {
				t.Errorf("the dry run %s lacks %s", dry.Text, want)
			}
		}
		for second, code := range map[string]string{
			`{"action":"delete","keys":["/A"]}`:                "NOT_EMPTY",       // from the service
			`{"action":"update","data":{"name":"x"}}`:          "INVALID_PAYLOAD", // from the translation
			`{"action":"create","data":{"title":"x"}}`:         "INVALID_PAYLOAD", // from the schema
			`{"action":"read"}`:                                "INVALID_PAYLOAD",
			`{"action":"delete","keys":["/Z"],"dry_run":true}`: "INVALID_PAYLOAD",
		} {
			if got := w.Refused(t, "folder_plan", `{"steps":[{"action":"create","data":{"name":"x"}},`+second+`]}`, code, ""); got.Step == nil || *got.Step != 1 {
				t.Errorf("%s does not name step 1", got.Text)
			}
		}
		same()

		w.create(t, "/A/Late")
		w.Refused(t, "folder_plan", `{`+steps+`,"confirm":"`+dry.Confirm+`"}`, "CONFLICT", "")
		w.Must(t, "folders", `{"action":"delete","keys":["/A/Late"]}`)
		done := w.Must(t, "folder_plan", `{`+steps+`,"confirm":"`+dry.Confirm+`"}`)
		if got := uuidPattern.ReplaceAllString(string(done.Data), "*"); got != `[[{"depth":1}],[{"path":"/New/B","parent":{"name":"New"}}],["*"]]` {
			t.Errorf("got %s", got)
		}

		type entry struct {
			Change, Action, Via string
			Folders             []struct{ Before, After *struct{ Name string } }
		}
		newest := w.Must(t, "folder_history", `{"limit":1}`)
		if e := mcptest.As[[]entry](t, newest.Data)[0]; e.Change != done.Change || e.Action != "plan" || e.Via != "mcp:folder_plan" || len(e.Folders) != 4 {
			t.Errorf("got %s", newest.Text)
		}
		older := w.Must(t, "folder_history", `{"limit":1,"cursor":"`+newest.NextCursor+`"}`)
		if f := mcptest.As[[]entry](t, older.Data)[0].Folders[0]; f.Before.Name != "Late" || f.After != nil {
			t.Errorf("got %s", older.Text)
		}
		w.Expect(t, "folder_history", `{"action":"delete","user":"admin"}`, string(older.Data))
		page := w.Must(t, "folder_history", `{"change":"`+done.Change+`","limit":3}`)
		if rest := w.Must(t, "folder_history", `{"change":"`+done.Change+`","cursor":"`+page.NextCursor+`"}`); len(mcptest.As[[]entry](t, rest.Data)[0].Folders) != 1 {
			t.Errorf("after %s came %s", page.Text, rest.Text)
		}

		later := w.Must(t, "folders", `{"action":"create","data":{"path":"/New/Later"}}`)
		w.Refused(t, "folder_undo", `{"change":"`+done.Change+`"}`, "CONFLICT", "")
		w.Must(t, "folder_undo", `{"change":"`+later.Change+`"}`)
		if got := w.Must(t, "folder_undo", `{"change":"`+done.Change+`"}`); got.Note != "Restored 2 folders, edited 0, moved 1 and deleted 1." {
			t.Errorf("got %s", got.Text)
		}
		same()
	})
}

func TestConfirmAbove(t *testing.T) {
	for above, want := range map[int]string{2: "CONFIRMATION_REQUIRED", 3: "", -1: ""} {
		w := start(t, server.Config{Gateway: gateway.Config{ConfirmAbove: above}})
		w.create(t, "/a1", "/a2", "/a3")
		if got := w.Call(t, "folders", `{"action":"update","data":{"tags":["x"]},"query":{"search":"a"}}`); got.Code != want {
			t.Errorf("above %d: got %s", above, got.Text)
		}
	}
}

func TestAmbiguousPathListsCandidates(t *testing.T) {
	w := start(t, server.Config{})
	w.Must(t, "folders", `{"action":"create","data":[{"name":"Twin"},{"name":"Twin"},{"name":"One"}]}`)
	if got := w.Refused(t, "folders", `{"action":"delete","keys":["/One","/Twin"]}`, "AMBIGUOUS_PATH", ""); len(got.Candidates) != 2 || got.Index == nil || *got.Index != 1 {
		t.Errorf("got %s", got.Text)
	}
}
