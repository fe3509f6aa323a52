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
