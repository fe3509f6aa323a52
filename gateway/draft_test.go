package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// approve approves a proposal without some of its effects, and calls meanwhile between reading and approving.
func (w *world) approve(t *testing.T, request *folderv1.ApproveRequest, meanwhile func()) {
	t.Helper()
	shown, err := w.rpc.GetProposal(t.Context(), &folderv1.GetProposalRequest{Proposal: request.GetProposal(), LeaveOut: request.GetLeaveOut()})
	if err != nil {
		t.Fatal(err)
	}
	meanwhile()
	request.Confirm = shown.GetConfirm()
	if _, err := w.rpc.Approve(t.Context(), request); err != nil {
		t.Fatal(err)
	}
}

func TestAnAgentDraftsAndAPersonApprovesAPart(t *testing.T) {
	t.Parallel()
	everyWay(t, gateway.Config{AllowQueryToken: true, ConfirmAbove: 1}, func(t *testing.T, w *world) {
		t.Parallel()
		w.create(t, "/In/acme-2023", "/In/acme-2024", "/In/bolt-2024/x", "/In/junk")
		wantStart := w.unchanged(t)
		progressed := make(chan struct{}, 100)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progressed <- struct{}{} },
		}).Connect(t.Context(), &mcp.StreamableClientTransport{
			Endpoint: w.URL + "/mcp?access_token=" + w.server.Agent(t, "default", "bot", 0).Token,
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		call := func(tool, arguments string) string {
			params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), Meta: mcp.Meta{"progressToken": "p"}}
			result, err := session.CallTool(t.Context(), params)
			if err != nil || result.IsError {
				t.Errorf("%s %s: %v %s", tool, arguments, err, mcptest.JSON(t, result))
				return "{}"
			}
			return result.Content[0].(*mcp.TextContent).Text
		}

		call("folder_plan", `{"draft":"tidy","steps":[{"action":"move","from":"/In/{c}-{y}","to":"/Clients/{c}/{y}"}]}`)
		call("folders", `{"draft":"tidy","action":"create","data":{"path":"/Clients/acme/Tax"}}`)
		call("folders", `{"draft":"tidy","action":"update","keys":["/Clients/acme"],"data":{"name":"Acme"}}`)
		mentions(t, call("folders", `{"draft":"tidy","action":"delete","keys":["/In/junk"]}`),
			`"draft":{"name":"tidy","counts":{"created":4,"updated":0,"moved":3,"deleted":1}}`)
		mentions(t, call("folders", `{"draft":"tidy","action":"read","query":{"filter":{"children":{"_some":{"name":"Tax"}}},"fields":"path"}}`),
			`[{"path":"/Clients/Acme"}]`)
		mentions(t, call("folder_tree", `{"draft":"tidy","root":"/Clients"}`), `\"Acme\" (3)`, `\"x\"`)
		mentions(t, call("folder_draft", `{"action":"drop","draft":"tidy","leave_out":"/In/junk"}`), `"left_out":[{"before":"/In/junk"`)
		mentions(t, call("folder_draft", `{"action":"show","draft":"tidy"}`), `{"before":"/In/acme-2023","after":"/Clients/Acme/2023"}`)
		mentions(t, call("folder_draft", `{"action":"list"}`), `"draft":"tidy","state":"draft"`)
		submitted := mcptest.As[mcptest.Result](t, []byte(call("folder_draft", `{"action":"submit","draft":"tidy","reason":"By client."}`)))
		if submitted.ReviewURL != w.server.URL+"/ui/proposals/"+submitted.Proposal {
			t.Fatalf("the submission is %+v", submitted)
		}
		wantStart()

		for len(progressed) > 0 {
			<-progressed
		}
		decided := make(chan string, 1)
		go func() { decided <- call("folder_draft", `{"action":"wait","draft":"tidy"}`) }()
		select {
		case <-progressed:
		case early := <-decided:
			t.Fatalf("the wait ended without progress: %s", early)
		}
		var others string
		w.approve(t, &folderv1.ApproveRequest{Proposal: submitted.Proposal, LeaveOut: []string{"/In/bolt-2024"}, Comment: "Not Bolt."}, func() {
			others = w.Must(t, "folders", `{"action":"create","data":[{"path":"/In/acme-2025"},{"path":"/In/acme-2024/new"}]}`).Change
		})
		decision := <-decided
		mentions(t, decision, `"state":"approved"`, `"comment":"Not Bolt."`, `"left_out_count":2`,
			`"after":"/Clients/bolt/2024"`, `{"after":"/Clients/bolt","why":"`)
		w.Expect(t, "folders", `{"action":"read","query":{"filter":{"child_count":0},"fields":"path","sort":"path"}}`, `[
			{"path":"/Clients/Acme/2023"},{"path":"/Clients/Acme/2024/new"},{"path":"/Clients/Acme/Tax"},
			{"path":"/In/acme-2025"},{"path":"/In/bolt-2024/x"},{"path":"/In/junk"}]`)

		undo := fmt.Sprintf(`"change":%q`, mcptest.As[mcptest.Result](t, []byte(decision)).Change)
		call("folder_undo", `{"draft":"back",`+undo+`}`)
		mentions(t, call("folder_tree", `{"draft":"back"}`), "acme-2023")
		call("folder_draft", `{"action":"discard","draft":"back"}`)
		for _, arguments := range []string{undo, fmt.Sprintf(`"change":%q`, others)} {
			confirm := w.Must(t, "folder_undo", `{"dry_run":true,`+arguments+`}`).Confirm
			w.Must(t, "folder_undo", fmt.Sprintf(`{"confirm":%q,%s}`, confirm, arguments))
		}
		wantStart()
	})
}

func TestEveryListOfADraftCanBePagedToItsEnd(t *testing.T) {
	w := start(t, server.Config{})
	const each, readers = 45, 13
	w.create(t, "/Public")
	for i := range each {
		w.create(t, fmt.Sprint("/In/a", i), fmt.Sprint("/In/b", i))
	}
	for i := range readers {
		w.rpc.Grant(t, fmt.Sprint("u", i), "/Public", canRead)
	}
	w.Must(t, "folder_plan", `{"draft":"d","steps":[{"action":"move","from":"/In/*","to":"/Public/"}]}`)
	first := w.Must(t, "folder_draft", `{"action":"show","draft":"d"}`).Text
	mentions(t, first, `"others":89,"user":"u0","gained":["read"]`, `"more_access":3,"access_cursor":"access:10"`)
	rest := w.Must(t, "folder_draft", `{"action":"show","draft":"d","cursor":"access:10"}`).Text
	if n := strings.Count(first+rest, `"gained"`); n != readers || strings.Contains(rest, "cursor") {
		t.Errorf("%d users gain access, and the last page is %s", n, rest)
	}

	proposal := w.Must(t, "folder_draft", `{"action":"submit","draft":"d"}`).Proposal
	w.approve(t, &folderv1.ApproveRequest{Proposal: proposal, LeaveOut: []string{"/In/b*"}}, func() {})
	for action, want := range map[string]int{"show": 2 * each, "wait": each} {
		var paths []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := w.Must(t, "folder_draft", fmt.Sprintf(`{"action":%q,"draft":"d","cursor":%q}`, action, cursor))
			paths = append(paths, regexp.MustCompile(`"before":"[^"]+"`).FindAllString(page.Text, -1)...)
			cursor = page.NextCursor
		}
		slices.Sort(paths)
		if listed := len(paths); listed != want || len(slices.Compact(paths)) != want {
			t.Errorf("%s lists %d effects, want %d different ones", action, listed, want)
		}
	}
}

func TestAPreviewSaysWhatIsDroppedCopiedAndAlike(t *testing.T) {
	w := start(t, server.Config{})
	w.Must(t, "folders", `{"action":"create","data":[{"path":"/A","description":"Legal hold"},{"path":"/B","description":"b"},{"path":"/Acme"}]}`)
	const plan = `{"steps":[{"action":"merge","from":"/A","to":"/B"},{"action":"copy","from":"/Acme","to":"/\u0410cme"}],%s}`
	agent := mcptest.Client{URL: w.URL, Token: w.server.Agent(t, "default", "bot", 0).Token}
	dry := agent.Must(t, "folder_plan", fmt.Sprintf(plan, `"dry_run":true`))
	mentions(t, string(dry.Preview), `"copied":1`, `"dropping_content":1`, `"look_alike":1`,
		`"drops":{"description":"Legal hold"}`, `"copied_from":"/Acme"`, `"looks_like":"Acme"`)

	confirmed := fmt.Sprintf(plan, fmt.Sprintf(`"confirm":%q`, dry.Confirm))
	held := agent.Refused(t, "folder_plan", confirmed, "APPROVAL_REQUIRED", "")
	if done := w.Must(t, "folder_plan", confirmed); held.Preview != nil || done.Preview != nil {
		t.Errorf("a reply repeats the preview after confirm:\n%s\n%s", held.Text, done.Text)
	}
}

func TestFolderDraftRefusesWhatItWouldIgnore(t *testing.T) {
	w := start(t, server.Config{})
	w.Must(t, "folders", `{"action":"create","draft":"d","data":{"path":"/A"}}`)
	w.Refused(t, "folder_draft", `{"action":"submit","draft":"d","leave_out":["/A"]}`, "INVALID_PAYLOAD", "action drop")
	w.Refused(t, "folder_draft", `{"action":"drop","draft":"d"}`, "INVALID_PAYLOAD", "`leave_out` is missing")
	w.Refused(t, "folder_draft", `{"action":"show"}`, "INVALID_PAYLOAD", "`draft` is missing")
	w.Refused(t, "folder_tree", `{"draft":"typo"}`, "NOT_FOUND", "no draft")

	readOnly := mcptest.Client{URL: w.server.StartGateway(t, gateway.Config{ReadOnly: true}), Token: w.Token}
	readOnly.Must(t, "folder_draft", `{"action":"show","draft":"d"}`)
	readOnly.Refused(t, "folder_draft", `{"action":"submit","draft":"d"}`, "FORBIDDEN", "read-only")
}

func TestAJobIsOfferedOnlyWithTheToolsThatItNames(t *testing.T) {
	for _, hidden := range []string{"", "folder_draft"} {
		hooks := &gateway.Hooks{}
		hooks.OnList(func(_ context.Context, _ *gateway.Caller, tools []gateway.Tool) ([]gateway.Tool, error) {
			return slices.DeleteFunc(tools, func(tool gateway.Tool) bool { return tool.Name == hidden }), nil
		})
		w := start(t, server.Config{Gateway: gateway.Config{Hooks: hooks}})
		tools, listed := w.Tools(t), string(w.Request(t, "prompts/list", row{}))
		for _, job := range []string{"tidy_subtree", "file_loose_files"} {
			text, err := os.ReadFile("prompts/jobs/" + job + ".md")
			if err != nil {
				t.Fatal(err)
			}
			named := regexp.MustCompile(`folder_\w+`).FindAllString(string(text), -1)
			possible := !slices.ContainsFunc(named, func(name string) bool { return !slices.Contains(tools, name) })
			got := w.Send(t, "prompts/get", row{"name": job, "arguments": row{"root": "/Sales"}}).Body
			if strings.Contains(listed, job) != possible || strings.Contains(got, `\"/Sales\", and have me`) != possible {
				t.Errorf("with the tools %v, the prompts are %s, and %s is %s", tools, listed, job, got)
			}
		}
	}
}
