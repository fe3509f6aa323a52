package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/server"
)

func TestTagsAndMetadata(t *testing.T) {
	w := startSmall(t, "")
	w.Expect(t, "folders", `{"action":"create","data":{"name":"M","add_tags":["a"],"metadata":{"colour":"red","rank":2,"a.b":true,"none":null}},"query":{"fields":"tags,metadata"}}`,
		`[{"tags":["a"],"metadata":{"colour":"red","rank":"2","a.b":"true"}}]`)
	const patch = `"action":"update","keys":["/M"],"data":{"add_tags":["b"],"remove_tags":["a"],"metadata":{"colour":null,"rank":"3"}}`
	if got := w.Must(t, "folders", `{`+patch+`,"dry_run":true}`); !strings.Contains(got.Text, `"old":{"tags":["a"],"metadata":{"colour":"red","rank":"2"}},"new":{"tags":["b"],"metadata":{"rank":"3"}}`) {
		t.Errorf("the preview is %s", got.Preview)
	}
	w.Expect(t, "folders", `{`+patch+`,"query":{"fields":"tags,metadata.a.b,metadata.colour"}}`, `[{"tags":["b"],"metadata":{"a.b":"true","colour":null}}]`)
	for _, fields := range []string{"*", "metadata.rank,metadata", "metadata,metadata.rank", "metadata.*"} {
		if got := w.Must(t, "folders", `{"action":"read","keys":["/M"],"query":{"fields":"`+fields+`"}}`); !strings.Contains(got.Text, `"metadata":{"a.b":"true","rank":"3"}`) {
			t.Errorf("%s gave %s", fields, got.Text)
		}
	}
	if got := w.Must(t, "folder_history", `{"limit":1}`); !strings.Contains(got.Text, `"colour":"red"`) {
		t.Errorf("history has %s", got.Text)
	}
	w.Refused(t, "folders", `{"action":"create","data":{"name":"N","metadata":{"k":[1]}}}`, "INVALID_PAYLOAD", "send text")
}

func TestSortsAndMetadataFilters(t *testing.T) {
	w := start(t, server.Config{})
	w.Must(t, "folders", `{"action":"create","data":[{"name":"Ch10","metadata":{"rank":"a"}},{"name":"Ch2","metadata":{"rank":"b"}},{"name":"Vidéos"},{"path":"/Ch10/Zeal"}]}`)
	for query, want := range map[string]string{
		`"sort":"natural_name"`: "Ch2 Ch10 Vidéos Zeal",
		`"sort":"path"`:         "Ch10 Zeal Ch2 Vidéos",
		`"sort":"-metadata.rank","filter":{"metadata.rank":{"_nnull":true}}`: "Ch2 Ch10",
		`"filter":{"metadata":{"rank":"b"}}`:                                 "Ch2",
		`"filter":{"parent":{"metadata.rank":{"_in":["a"]}}}`:                "Zeal",
	} {
		if got := w.Must(t, "folders", `{"action":"read","query":{`+query+`}}`); names(t, got) != want {
			t.Errorf("%s: got %s, want %s", query, got.Text, want)
		}
	}
	if got := w.Expect(t, "folders", `{"action":"read","query":{"search":"videos"}}`, `[]`); !strings.Contains(got.Note, "words") {
		t.Errorf("a search that found nothing gave %s", got.Text)
	}
}

func TestFillerAndNotes(t *testing.T) {
	w := startSmall(t, "")
	const nilUUID = "00000000-0000-0000-0000-000000000000"
	for range 2 {
		if got := w.Must(t, "folders", `{"action":"create","data":{"name":"N","id":"`+nilUUID+`","parent":"`+nilUUID+`"}}`); strings.Contains(got.Text, nilUUID) {
			t.Errorf("got %s", got.Text)
		}
	}
	w.Expect(t, "folders", `{"action":"update","keys":["/A/B"],"data":{"id":"`+nilUUID+`","parent":"`+nilUUID+`","name":"B2"},"query":{"fields":"path"}}`, `[{"path":"/A/B2"}]`)

	defer w.unchanged(t)()
	w.Refused(t, "folders", `{"action":"update","keys":["/A/B2"],"data":{"parent":"null"}}`, "INVALID_PAYLOAD", `the top is "/"`)
	w.Refused(t, "folders", `{"action":"create","data":{"name":"x","parent":"null"}}`, "INVALID_PAYLOAD", `the top is "/"`)
	for arguments, tool := range map[string]string{
		`{"action":"read","keys":[],"query":{"search":"Z"}}`:                       "folders",
		`{"action":"update","keys":[],"data":{"name":"x"},"query":{"search":"Z"}}`: "folders",
		`{"steps":[{"action":"delete","keys":[],"query":{"search":"Z"}}]}`:         "folder_plan",
	} {
		if got := w.Must(t, tool, arguments); !strings.Contains(got.Note, "leave `keys` out") {
			t.Errorf("%s gave %s", arguments, got.Text)
		}
	}
}

func TestStepsNameTheirRepair(t *testing.T) {
	w := startSmall(t, "")
	defer w.unchanged(t)()
	for step, want := range map[string]string{
		`{"action":"move","keys":["/Z"],"to":"/A/"}`:                       "use `from`",
		`{"action":"copy","to":"/A/"}`:                                     "`from` is missing",
		`{"action":"merge","from":"/Z","data":{"name":"x"}}`:               "takes no `data`",
		`{"action":"update","from":"/Z","to":"/A/"}`:                       "use the action move",
		`{"action":"update","from":"/Z","data":{"id":"/A","name":"x"}}`:    "both say which",
		`{"action":"delete","from":"/Z","keys":["/A/null"]}`:               "both say which",
		`{"action":"delete","query":{"limit":1}}`:                          "`keys` is missing",
		`{"action":"create","from":"/Z","data":{"name":"x"}}`:              "takes no `from`",
		`{"action":"move","source":"/Z","to":"/A/"}`:                       "use `from`",
		`{"action":"delete","from":"/Z","query":{"cursor":"c","limit":1}}`: "send `cursor` beside",
	} {
		w.Refused(t, "folder_plan", `{"steps":[`+step+`]}`, "INVALID_PAYLOAD", want)
	}
}

// Each of these is a slip that a model makes when it goes by the prompts alone.
func TestSlipsWithPatternsAreRedirected(t *testing.T) {
	w := startSmall(t, "")
	w.create(t, "/Z/B")
	defer w.unchanged(t)()
	plan := func(step string) string { return `{"steps":[` + step + `]}` }
	for _, c := range [][4]string{
		{"folders", `{"action":"move","from":"/Z","to":"/A/"}`, "INVALID_PAYLOAD", "rules belong in folder_plan"},
		{"folders", `{"action":"delete","from":"/Z/*"}`, "INVALID_PAYLOAD", "rules belong in folder_plan"},
		{"folders", `{"action":"read","keys":["/*/B"]}`, "NOT_FOUND", "_glob"},
		{"folder_tree", `{"root":"/A*"}`, "NOT_FOUND", "not a pattern"},
		{"folder_plan", plan(`{"action":"delete","keys":["/Z/*"]}`), "NOT_FOUND", "use from"},
		{"folder_plan", plan(`{"action":"move","from":"/Z/*","to":"/A/"}`), "RECORD_NOT_UNIQUE", "to keep the folders apart"},
		{"folder_plan", plan(`{"action":"move","from":"/Z/(.*)x","to":"/A/$1"}`), "NOT_FOUND", "{x:REGEX}"},
		{"folder_plan", plan(`{"action":"copy","from":"/Z","to":"/{A,B}/Z"}`), "INVALID_PAYLOAD", "a step for each"},
		{"folder_plan", plan(`{"action":"copy","from":"/Z","to":"/*/Z"}`), "INVALID_PAYLOAD", "their pattern as into"},
	} {
		w.Refused(t, c[0], c[1], c[2], c[3])
	}
}

// The cases are from other products' bug reports.
func TestNamesAsPeopleTypeThem(t *testing.T) {
	w := start(t, server.Config{})
	w.create(t, "/Editor’s Picks", "/Shot at 9.41\u202fAM", "/Work/Downloads", "/Downloads")
	w.Expect(t, "folders", `{"action":"create","data":{"path":"/Editor's Picks/2026"},"query":{"fields":"path"}}`, `[{"path":"/Editor’s Picks/2026"}]`)
	w.Expect(t, "folders", `{"action":"read","keys":["/Shot at 9.41 AM"],"query":{"fields":"name"}}`, `[{"name":"Shot at 9.41\u202fAM"}]`)
	for patch, want := range map[string]string{`{"parent":"/Work"}`: "Downloads", `{"name":"/Work/x"}`: "one name"} {
		if got := w.Must(t, "folders", `{"action":"update","keys":["/Downloads"],"dry_run":true,"data":`+patch+`}`); !strings.Contains(got.Note, want) {
			t.Errorf("%s gave %s", patch, got.Text)
		}
	}
	w.Refused(t, "folders", `{"action":"create","data":{"path":"/A/B/../C"}}`, "INVALID_PAYLOAD", `".."`)
	w.Refused(t, "folders", `{"action":"create","data":{"name":"\u200b"}}`, "INVALID_PAYLOAD", "blank")

	unique := start(t, server.Config{UniqueNames: true})
	unique.Must(t, "folders", createNamed("Team "))
	unique.Refused(t, "folders", createNamed("Team"), "RECORD_NOT_UNIQUE", "")
}

func TestMergingDifferentNamesNeedsConfirm(t *testing.T) {
	w := start(t, server.Config{})
	ids := w.create(t, "/Old/a", "/Old/b", "/New")
	const steps = `"steps":[{"action":"merge","from":"/Old/*","to":"/New"}]`
	asked := w.Refused(t, "folder_plan", `{`+steps+`}`, "CONFIRMATION_REQUIRED", "")
	if !strings.Contains(asked.Text, `{"before":"/Old/a","merged_into":"/New"}`) {
		t.Errorf("got %s", asked.Text)
	}
	w.Expect(t, "folder_plan", `{"steps":[{"action":"merge","from":"/Old/*","to":"/New","query":{"fields":"path"}}],"brief":false,"confirm":"`+asked.Confirm+`"}`, `[[{"path":"/New"}]]`)
	if got := w.Refused(t, "folders", `{"action":"delete","keys":["`+ids[0]+`"]}`, "NOT_FOUND", ""); !strings.Contains(got.Text, `"merged_into":"`+ids[2]) {
		t.Errorf("got %s", got.Text)
	}
}

func TestRepliesStartWithWhatMatters(t *testing.T) {
	w := start(t, server.Config{})
	const want = `{"change":"*","counts":{"created":2,"updated":0,"moved":0,"deleted":0},"raw":null}`
	made := w.Must(t, "folders", `{"action":"create","data":{"path":"/A/B"},"brief":true}`)
	if got := uuidPattern.ReplaceAllString(made.Text, "*"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	deleted := w.Must(t, "folders", `{"action":"delete","keys":["/A/B"]}`)
	undone := w.Must(t, "folder_undo", `{"change":"`+deleted.Change+`"}`)
	if got := uuidPattern.ReplaceAllString(undone.Text, "*"); !strings.HasPrefix(got,
		`{"change":"*","counts":{"created":1,"updated":0,"moved":0,"deleted":0},"note":"Restored 1 folder, edited 0, moved 0 and deleted 0.","raw":[{`) {
		t.Errorf("got %s", got)
	}
}

func TestCursorPagesThroughAPreview(t *testing.T) {
	w := start(t, server.Config{})
	var want []string
	for i := range 120 {
		want = append(want, fmt.Sprintf("/A rather long name for a parent/and for its child, number %03d", i))
	}
	w.create(t, want...)
	defer w.unchanged(t)()
	for _, brief := range []string{"true", "false"} {
		call := `{"action":"update","query":{"search":"child"},"data":{"add_tags":["x"]},"brief":` + brief
		page := w.Refused(t, "folders", call+`}`, "CONFIRMATION_REQUIRED", "")
		w.Refused(t, "folders", call+`,"cursor":"`+page.NextCursor+`","confirm":"`+page.Confirm+`"}`, "INVALID_PAYLOAD", "only one")
		if brief == "true" && page.Size >= 2000 {
			t.Errorf("a brief preview has %d bytes", page.Size)
		}
		var got []string
		for {
			for _, effect := range mcptest.As[struct{ Effects []struct{ Before string } }](t, page.Preview).Effects {
				got = append(got, effect.Before)
			}
			if page.NextCursor == "" {
				break
			}
			page = w.Must(t, "folders", call+`,"cursor":"`+page.NextCursor+`"}`)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("with brief %s, the pages have %d effects that are not the %d folders", brief, len(got), len(want))
		}
	}
}
