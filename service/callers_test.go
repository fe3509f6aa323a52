package service_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// The kinds of caller, in the order of a row's answers. The reader's grant is on "/", and the others' on /Team.
// The agent holds every action there, and the reviewer holds read and review.
var callerKinds = []string{
	"none", "expired", "revoked", "foreign admin", "reader", "write-only", "editor", "sharer", "admin", "bare delegate",
	"agent", "admin agent", "reviewer",
}

var readerKinds = []string{"reader", "editor", "sharer", "admin", "agent", "admin agent", "reviewer"}

var answers = map[string]fault.Reason{
	"ok": allowed, "U": fault.Unauthenticated, "F": fault.Forbidden, "N": fault.NotFound, "K": fault.InvalidForeignKey,
	"P": fault.InvalidPayload,
}

// A row is a call, and the answer that each kind of caller gets. #1 is /Team and #2 is /Team/Zebra.
// $folder and the like stand for something made anew after each call that succeeds.
type row struct{ name, answers, request string }

var rpcRows = []row{
	{"Create", "            U U U K  F  ok ok F  ok F  ok ok F", `{"folders": [{"name": "new", "parent": "#2"}], "fields": ["path"]}`},
	{"Read", "              U U U ok ok ok ok ok ok F  ok ok ok", `{"keys": {"values": ["#2"]}}`},
	{"Update", "            U U U N  F  ok ok F  ok F  ok ok F", `{"folders": [{"id": "#2", "patch": {"description": "d"}}]}`},
	{"Delete", "            U U U N  F  ok ok F  ok F  ok ok F", `{"ids": ["$folder"]}`},
	{"Apply", "             U U U K  F  ok ok F  ok F  ok ok F", `{"steps": [` + patching("$folder", `"parent": "#1"`) + `]}`},
	{"Tree", "              U U U N  ok F  ok ok ok F  ok ok ok", `{"root": "#2"}`},
	{"Survey", "            U U U N  ok F  ok ok ok F  ok ok ok", `{"root": "#2"}`},
	{"ListChanges", "       U U U ok ok ok ok ok ok F  ok ok ok", `{}`},
	{"Diff", "              U U U ok F  F  F  F  ok F  ok ok ok", `{"since": {"revision": 0}}`},
	{"Undo", "              U U U N  N  N  ok N  ok F  ok ok F", `{"change": "$change"}`},
	{"Watch", "             U U U ok ok F  F  F  ok F  F  ok F", `{}`},
	{"SetHolds", "          U U U N  F  ok ok F  ok F  F  F  F", `{"holds": [{"folder": "$folder", "holder": "files", "count": 1}]}`},
	{"PutFiles", "          U U U ok F  ok ok F  ok F  F  F  F", `{"holder": "drive", "files": [{"id": "a", "folder": "#2"}]}`},
	{"RemoveFiles", "       U U U ok F  ok ok F  ok F  F  F  F", `{"holder": "drive", "ids": ["$file"]}`},
	{"ListFiles", "         U U U ok ok ok ok ok ok F  ok ok ok", `{"from": "/**/$file*"}`},
	{"Import", "            U U U P  F  ok ok F  ok F  ok ok F", `{"entries": [{"name": "imported", "parent": "#2"}]}`},
	{"Export", "            U U U N  ok F  ok ok ok F  ok ok ok", `{"root": "#2"}`},
	{"WhoAmI", "            U U U ok ok ok ok ok ok ok ok ok ok", `{}`},
	{"ReviewToken", "       U U U F  F  F  F  F  F  ok F  F  F", `{"token": "fld_x"}`},
	{"CheckAccess", "       U U U ok ok ok ok ok ok F  ok ok ok", `{"folders": ["#2"]}`},
	{"CreateToken", "       U U U ok F  F  F  F  ok F  F  F  F", `{"user": "new"}`},
	{"ListTokens", "        U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"RevokeToken", "       U U U N  F  F  F  F  ok F  F  F  F", `{"id": "$token"}`},
	{"CreateGrant", "       U U U N  F  F  F  ok ok F  F  F  F", `{"subject": {"user": "new"}, "folder": "#2", "actions": ["ACTION_READ"]}`},
	{"ListGrants", "        U U U ok ok ok ok ok ok F  ok ok ok", `{}`},
	{"RevokeGrant", "       U U U N  N  N  N  ok ok F  F  F  N", `{"id": "$grant"}`},
	{"CreateHiddenField", " U U U ok F  F  F  F  ok F  F  F  F", `{"subject": {"user": "new"}, "field": "FIELD_TAGS"}`},
	{"ListHiddenFields", "  U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"RevokeHiddenField", " U U U N  F  F  F  F  ok F  F  F  F", `{"id": "$hidden"}`},
	{"GetNames", "          U U U ok ok ok ok ok ok F  ok ok ok", `{"users": ["oidc:ann"]}`},
	{"ListProposals", "     U U U ok ok ok ok ok ok F  ok ok ok", `{}`},
	{"GetProposal", "       U U U N  N  N  ok N  ok F  N  N  ok", `{"proposal": "$proposal"}`},
	{"Approve", "           U U U N  F  F  F  F  ok F  F  F  ok", `{$approval}`},
	{"Reject", "            U U U N  F  F  F  F  ok F  F  F  ok", `{"proposal": "$proposal"}`},
	{"ListDrafts", "        U U U ok ok ok ok ok ok F  ok ok ok", `{}`},
	{"GetDraft", "          U U U N  N  N  ok N  N  F  N  N  N", `{"draft": "$draft"}`},
	{"DropEffects", "       U U U N  N  N  ok N  N  F  N  N  N", `{"draft": "$draft", "leave_out": ["#2"]}`},
	{"SubmitDraft", "       U U U N  N  N  ok N  N  F  N  N  N", `{"draft": "$draft"}`},
	{"DiscardDraft", "      U U U N  N  N  ok N  N  F  N  N  N", `{"draft": "$proposal"}`},
	{"WaitForDecision", "   U U U N  N  N  ok N  N  F  N  N  N", `{"draft": "$rejected"}`},
	{"GetSync", "           U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"AcceptSyncDeletes", " U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"ResetSync", "         U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"LeaseSync", "         U U U ok F  F  F  F  ok F  F  F  F", `{"runner": "r"}`},
	{"ReadSyncState", "     U U U ok F  F  F  F  ok F  F  F  F", `{}`},
	{"SaveSyncState", "     U U U ok F  F  F  F  ok F  F  F  F", `{"runner": "r", "new_version": "v"}`},
}

var toolRows = []row{
	{"folders", "        U U U K  F  ok ok F  ok U  ok ok F", `{"action": "create", "data": {"name": "new", "parent": "#2"}}`},
	{"folders", "        U U U ok ok ok ok ok ok U  ok ok ok", `{"action": "read", "keys": ["#2"]}`},
	{"folders", "        U U U N  F  ok ok F  ok U  ok ok F", `{"action": "update", "keys": ["#2"], "data": {"description": "e"}}`},
	{"folders", "        U U U N  F  ok ok F  ok U  ok ok F", `{"action": "delete", "keys": ["$folder"]}`},
	{"folder_survey", "  U U U N  ok F  ok ok ok U  ok ok ok", `{"root": "#2"}`},
	{"folder_tree", "    U U U N  ok F  ok ok ok U  ok ok ok", `{"root": "#2"}`},
	{"folder_files", "   U U U ok ok ok ok ok ok U  ok ok ok", `{"from": "/**/$file*"}`},
	{"folder_files", "   U U U ok ok ok ok ok ok U  ok ok ok", `{"filter": {"id": "$file"}, "group_by": "folder"}`},
	{"folder_plan", "    U U U N  F  N  ok F  ok U  ok ok F", `{"steps": [{"action": "file", "keys": ["$file"], "to": "$folder"}]}`},
	{"folder_plan", "    U U U K  F  ok ok F  ok U  ok ok F", `{"steps": [{"action": "update", "keys": ["$folder"], "data": {"parent": "#2", "name": "renamed"}}]}`},
	{"folder_draft", "   U U U ok ok ok ok ok ok U  ok ok ok", `{"action": "list"}`},
	{"folder_draft", "   U U U N  N  N  ok N  N  U  N  N  N", `{"action": "show", "draft": "$draft"}`},
	{"folder_draft", "   U U U N  N  N  ok N  N  U  N  N  N", `{"action": "drop", "draft": "$draft", "leave_out": ["#2"]}`},
	{"folder_draft", "   U U U N  N  N  ok N  N  U  N  N  N", `{"action": "submit", "draft": "$draft"}`},
	{"folder_draft", "   U U U N  N  N  ok N  N  U  N  N  N", `{"action": "discard", "draft": "$proposal"}`},
	{"folder_draft", "   U U U N  N  N  ok N  N  U  N  N  N", `{"action": "wait", "draft": "$rejected"}`},
	{"folder_history", " U U U ok ok ok ok ok ok U  ok ok ok", `{}`},
	{"folder_undo", "    U U U N  N  N  ok N  ok U  ok ok F", `{"change": "$change"}`},
}

type team struct {
	*testserver.Server
	callers map[string]*client
}

func newTeam(t *testing.T, s *testserver.Server) team {
	admin := s.Admin(t, "default")
	plant(t, admin, "/Team", "/Team/Zebra")
	admin.Grant(t, "reader", "/", read)
	admin.Grant(t, "write-only", "/Team", create, update, remove)
	admin.Grant(t, "editor", "/Team", read, create, update, remove)
	admin.Grant(t, "sharer", "/Team", read, share)
	admin.Grant(t, "agent", "/Team", read, create, update, remove, share, reviewAction)
	admin.Grant(t, "reviewer", "/Team", read, reviewAction)
	expiry := time.Now().Add(time.Second)
	callers := map[string]*client{
		"expired": s.Token(t, "default",
			&pb.CreateTokenRequest{User: "admin", Admin: true, ExpiresAt: timestamppb.New(expiry)}),
		"none": s.Client(""), "revoked": s.Admin(t, "default"), "foreign admin": s.Admin(t, "other"), "admin": admin,
		"bare delegate": s.Token(t, "default", &pb.CreateTokenRequest{User: "editor", Delegate: true}),
		"agent":         s.Token(t, "default", &pb.CreateTokenRequest{User: "agent", Agent: true}),
		"admin agent":   s.Agent(t, "default", "admin agent", 100),
	}
	for _, user := range []string{"reader", "write-only", "editor", "sharer", "reviewer"} {
		callers[user] = s.User(t, "default", user)
	}
	must(t, callers["revoked"].WhoAmI, `{}`)
	must(t, admin.RevokeToken, `{"id": %q}`, callers["revoked"].TokenID)
	time.Sleep(time.Until(expiry))
	return team{s, callers}
}

func (tm team) prepare(t *testing.T, request string) string {
	admin := tm.callers["admin"]
	made := func() *pb.CreateResponse {
		return must(t, tm.callers["editor"].Create, `{"folders": [{"name": "Zebra's child", "parent": "#2"}]}`)
	}
	proposed := func() string {
		step := fmt.Sprintf(`{"create": {"folders": [{"name": "Zebra's %s", "parent": "#2"}]}}`, rand.Text())
		return refused(t, fault.ApprovalRequired, tm.callers["editor"].Apply, `{"propose": true, "steps": [%s]}`,
			step).Detail.GetProposal()
	}
	for mark, makeOne := range map[string]func() string{
		"$folder":   func() string { return made().GetFolders()[0].GetId() },
		"$change":   func() string { return made().GetOutcome().GetChange() },
		"$proposal": proposed,
		"$file": func() string {
			must(t, admin.RemoveFiles, `{"holder": "drive", "ids": ["b"]}`)
			must(t, admin.PutFiles, `{"holder": "drive", "files": [{"id": "b", "name": "b of Zebra", "folder": "#2"}]}`)
			return "b"
		},
		"$rejected": func() string {
			return must(t, admin.Reject, `{"proposal": %q}`, proposed()).GetProposal().GetId()
		},
		"$draft": func() string {
			const create = `{"draft": "new", "folders": [{"name": "Zebra's draft", "parent": "#2"}]}`
			return must(t, tm.callers["editor"].Create, create).GetOutcome().GetDraft().GetName()
		},
		"$approval": func() string {
			proposal := proposed()
			return fmt.Sprintf(`"proposal": %q, "confirm": %q`, proposal, shown(t, admin, proposal).GetConfirm())
		},
		"$token": func() string { return tm.User(t, "default", "other").TokenID },
		"$grant": func() string { return admin.Grant(t, "other", id(2), read).GetId() },
		"$hidden": func() string {
			return must(t, admin.CreateHiddenField,
				`{"subject": {"user": "other"}, "field": "FIELD_TAGS"}`).GetHiddenField().GetId()
		},
	} {
		if strings.Contains(request, mark) {
			request = strings.ReplaceAll(request, mark, makeOne())
		}
	}
	return request
}

// check makes each row's call as each kind of caller. call returns the reply or error as text.
func (tm team) check(
	t *testing.T, rows []row, call func(t *testing.T, c *client, name, request string) (string, fault.Reason),
) {
	for _, r := range rows {
		want := strings.Fields(r.answers)
		equal(t, r.name+"'s answers", len(want), len(callerKinds))
		// What a call leaves as it was serves the next caller too.
		var request string
		var before *pb.ReadResponse
		for i, kind := range callerKinds {
			t.Run(r.name+"/"+kind, func(t *testing.T) {
				if request == "" {
					request = tm.prepare(t, r.request)
				}
				mayWrite := want[i] == "ok" && kind != "foreign admin"
				if before == nil && !mayWrite {
					before = everything(t, tm.callers["admin"])
				}
				reply, reason := call(t, tm.callers[kind], r.name, request)
				equal(t, reply, pb.Reason(reason), pb.Reason(answers[want[i]]))
				if !slices.Contains(readerKinds, kind) && (strings.Contains(reply, "Zebra") || strings.Contains(reply, "Team")) {
					t.Errorf("the reply names a folder: %s", reply)
				}
				if mayWrite {
					request, before = "", nil
				} else {
					equal(t, "the tree after a call that stores nothing", everything(t, tm.callers["admin"]), before)
				}
			})
		}
	}
}

func wantRows(t *testing.T, rows []row, names []string) {
	t.Helper()
	has, want := map[string]bool{}, map[string]bool{}
	for _, r := range rows {
		has[r.name] = true
	}
	for _, name := range names {
		want[name] = true
	}
	equal(t, "the calls that have a row", has, want)
}

func TestEveryCallByEveryKindOfCaller(t *testing.T) {
	var rpcs []string
	protoregistry.GlobalFiles.RangeFilesByPackage("folder.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				rpcs = append(rpcs, string(methods.Get(j).Name()))
			}
		}
		return true
	})
	wantRows(t, rpcRows, rpcs)

	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		tm := newTeam(t, s)
		tm.check(t, rpcRows, func(t *testing.T, c *client, name, request string) (string, fault.Reason) {
			reply, err := invoke(t.Context(), t, c, name, request)
			return fmt.Sprint(reply, err), reasonOf(err)
		})

		sessions := map[*client]*mcp.ClientSession{}
		for _, c := range tm.callers {
			sessions[c] = connectMCP(t, s.URL, c.Token)
		}
		listed, err := sessions[tm.callers["admin"]].ListTools(t.Context(), nil)
		wantReason(t, err, allowed)
		wantRows(t, toolRows, column(listed.Tools, func(tool *mcp.Tool) string { return tool.Name }))
		tm.check(t, toolRows, func(t *testing.T, c *client, name, arguments string) (string, fault.Reason) {
			return callInSession(t, sessions[c], name, arguments)
		})
	})
}

// bearer adds a token to requests, and notes whether the server turned one away.
type bearer struct {
	token    string
	rejected atomic.Bool
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		b.rejected.Store(true)
	}
	return response, err
}

// connectMCP returns nil if the server answers 401.
func connectMCP(t *testing.T, url, token string) *mcp.ClientSession {
	t.Helper()
	b := &bearer{token: token}
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: b}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if b.rejected.Load() {
		return nil
	}
	wantReason(t, err, allowed)
	t.Cleanup(func() { session.Close() })
	return session
}

func callTool(t *testing.T, url, token, name, arguments string) (string, fault.Reason) {
	t.Helper()
	return callInSession(t, connectMCP(t, url, token), name, arguments)
}

func callInSession(t *testing.T, session *mcp.ClientSession, name, arguments string) (string, fault.Reason) {
	t.Helper()
	if session == nil {
		return "", fault.Unauthenticated
	}
	result, err := session.CallTool(t.Context(),
		&mcp.CallToolParams{Name: name, Arguments: json.RawMessage(expand(arguments))})
	wantReason(t, err, allowed)
	text := result.Content[0].(*mcp.TextContent).Text
	if !result.IsError {
		return fmt.Sprint(text, result.StructuredContent), allowed
	}
	var failures []struct{ Code string }
	wantReason(t, json.Unmarshal([]byte(text), &failures), allowed)
	return text, fault.Reason(cmp.Or(pb.Reason_value["REASON_"+failures[0].Code], int32(fault.Internal)))
}
