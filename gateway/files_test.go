package gateway_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// upload makes /Uploads with two files, and puts two more at the top.
func (w *world) upload(t *testing.T) {
	t.Helper()
	request := &folderv1.PutFilesRequest{}
	err := protojson.Unmarshal(fmt.Appendf(nil, `{"holder": "drive", "files": [
		{"id": "a", "name": "acme_2023-a.pdf", "folder": %[1]q}, {"id": "b", "name": "bolt_2024-b.pdf", "folder": %[1]q},
		{"id": "null", "name": "x\n\"/\u001b"},
		{"id": "p", "name": "p.png", "type": "image/png", "size": 7, "created_at": "2021-05-01T00:00:00Z"}
	]}`, w.create(t, "/Uploads")[0]), request)
	if err == nil {
		_, err = w.rpc.PutFiles(t.Context(), request)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilesAreListedGroupedAndFiled(t *testing.T) {
	bothWays(t, testdb.SQLite, gateway.Config{}, func(t *testing.T, w *world) {
		w.upload(t)
		w.Expect(t, "folder_files", `{"from":"/"}`, `{"total":2,"folders":[{"path":"/","holder":"drive","files":[
			{"id":"p","name":"p.png","type":"image/png","size":7,"created_at":"2021-05-01T00:00:00Z"},
			{"id":"null","name":"x\n\"/\u001b"}]}]}`)
		w.Expect(t, "folder_files", `{"from":"/Uploads","group_by":"shape"}`,
			`{"total":2,"groups":[{"key":"A_#-A.pdf","count":2,"example":"acme_2023-a.pdf"}]}`)
		for filter, total := range map[string]int{
			`{}`: 4, `{"id":"null"}`: 1, `{"id":{"_in":["a","b"]}}`: 2, `{"size":{"_gt":5}}`: 1, `{"type":{"_null":true}}`: 3,
			`{"_or":[{"name":{"_icontains":"ACME"}},{"created_at":{"_lt":"$NOW"}}]}`: 2, `{"holder":{"_neq":"drive"}}`: 0,
		} {
			w.Expect(t, "folder_files", `{"limit":0,"filter":`+filter+`}`, fmt.Sprintf(`{"total":%d}`, total))
		}
		next := w.Must(t, "folder_files", `{"limit":3}`).NextCursor
		mentions(t, w.Must(t, "folder_files", fmt.Sprintf(`{"cursor":%q}`, next)).Text, `"files":[{"id":"null"`)

		const steps = `"steps":[
			{"action":"file","from":"/Uploads/{client}_{year}-*","to":"/Clients/{client|title}/{year}/"},
			{"action":"file","from":"/*","query":{"filter":{"type":{"_starts_with":"image/"}}},"to":"/Photos/{created_at|year}/"},
			{"action":"file","keys":["null"],"holder":"drive","to":"/Uploads"}]`
		mentions(t, w.Must(t, "folder_plan", `{"dry_run":true,`+steps+`}`).Text,
			`"filed":4`, `"after":"/Photos/2021/p.png"`, `"file":{"holder":"drive","id":"p"}`)
		w.Must(t, "folder_plan", `{"draft":"d",`+steps+`}`)
		w.Expect(t, "folder_files", `{"draft":"d","from":"/Clients/**","limit":0}`, `{"total":2}`)
		w.Expect(t, "folder_files", `{"pending":true,"limit":0}`, `{"total":0}`)
		mentions(t, w.Must(t, "folder_draft", `{"action":"drop","draft":"d","leave_out":["/Photos/2021/*"]}`).Text, `"filed":3`)

		change := w.Must(t, "folder_plan", `{`+steps+`}`).Change
		w.Expect(t, "folder_files", `{"pending":true,"limit":0}`, `{"total":4}`)
		mentions(t, w.Must(t, "folder_history", fmt.Sprintf(`{"change":%q}`, change)).Text,
			`"filed":4`, `"file":{"holder":"drive","id":"p"},"before":{"parent":null,"path":"/p.png"}`)
		mentions(t, w.Must(t, "folder_history", fmt.Sprintf(`{"net":true,"since":%q}`, change)).Text,
			`"filed":4`, `"after":"/Photos/2021/p.png"`)
		mentions(t, w.Must(t, "folder_undo", fmt.Sprintf(`{"change":%q}`, change)).Text, `"filed":4`)
	})
}

func TestMistakesAboutFilesAreNamed(t *testing.T) {
	w := start(t, server.Config{})
	w.upload(t)
	for _, c := range []struct{ tool, arguments, code, text string }{
		{"folder_files", `{"filter":{"parent":"/Uploads"}}`, "INVALID_QUERY", "created_at, holder, id, name, size, type"},
		{"folder_files", `{"limit":10001}`, "INVALID_QUERY", "next_cursor"},
		{"folder_plan", `{"steps":{"action":"file","to":"/A"}}`, "INVALID_PAYLOAD", "which files"},
		{"folder_plan", `{"steps":{"action":"file","from":"/*"}}`, "INVALID_PAYLOAD", "`to` is missing"},
		{"folder_plan", `{"steps":{"action":"file","from":"/*","to":"/A","query":{"search":"p"}}}`, "INVALID_PAYLOAD", "query.search"},
		{"folder_plan", `{"steps":{"action":"file","from":"/*","to":"/A","query":{"limit":1}}}`, "INVALID_PAYLOAD", "query.limit"},
		{"folder_plan", `{"steps":{"action":"move","from":"/*","to":"/A/","holder":"drive"}}`, "INVALID_PAYLOAD", "holder"},
		{"folders", `{"action":"read","query":{"filter":{"size":{"_gt":1}}}}`, "INVALID_QUERY", "folder_files"},
		{"folders", `{"action":"read","query":{"fields":["holder"]}}`, "INVALID_QUERY", "folder_files"},
		{"folders", `{"action":"read","query":{"sort":["type"]}}`, "INVALID_QUERY", "folder_files"},
		{"folders", `{"action":"read","query":{"groupBy":["holder"]}}`, "INVALID_QUERY", "folder_files"},
	} {
		w.Refused(t, c.tool, c.arguments, c.code, c.text)
	}
}

func TestAPreviewShowsTheHoldsThatDecideAccess(t *testing.T) {
	w := start(t, server.Config{})
	w.upload(t)
	hold := &folderv1.FolderHold{Folder: "/Uploads", Holder: "cms", Count: 1, Note: "Public", DecidesAccess: new(uint32(0))}
	if _, err := w.rpc.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{hold}}); err != nil {
		t.Fatal(err)
	}
	agent := mcptest.Client{URL: w.URL, Token: w.server.Agent(t, "default", "bot", 100).Token}
	const plan = `"steps":{"action":"file","keys":["p"],"to":"/Uploads"}`
	mentions(t, w.Must(t, "folder_plan", `{"dry_run":true,`+plan+`}`).Text,
		`"hold":{"holder":"cms","note":"Public","crossing":"enters"}`)
	agent.Refused(t, "folder_plan", `{`+plan+`}`, "APPROVAL_REQUIRED", "")
}
