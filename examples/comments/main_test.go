package main

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// The gateway starts the test binary itself as the extension.
func TestMain(m *testing.M) {
	if os.Getenv("COMMENTS_DATABASE") != "" {
		main()
		return
	}
	m.Run()
}

func TestComments(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	admin, ann, bob, eve := s.Admin(t, "default"), s.User(t, "default", "ann"), s.User(t, "default", "bob"), s.User(t, "default", "eve")
	stranger := s.Admin(t, "other")
	plans := &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Id: "00000000-0000-4000-8000-000000000001", Name: "Plans"}}}
	for _, client := range []*testserver.Client{admin, stranger} {
		if _, err := client.Create(t.Context(), plans); err != nil {
			t.Fatal(err)
		}
	}
	admin.Grant(t, "ann", "/Plans", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE)
	admin.Grant(t, "bob", "/Plans", folderv1.Action_ACTION_READ)

	file := filepath.Join(t.TempDir(), "extensions.json")
	content, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{"comments": map[string]any{"command": os.Args[0], "env": map[string]string{
		"COMMENTS_DATABASE": filepath.Join(t.TempDir(), "comments.db"),
		"FOLDERD_URL":       s.URL,
		"FOLDERD_TOKEN":     s.Token(t, "default", &folderv1.CreateTokenRequest{User: "comments", Delegate: true, AllTenants: true}).Token,
	}}}})
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	var hooks gateway.Hooks
	running, err := extensions.Load(file, &hooks, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	url := s.StartGateway(t, gateway.Config{Hooks: &hooks, AllowQueryToken: true})

	const list, add = `{"folder":"/Plans"}`, `{"folder":"/Plans","text":"Looks done."}`
	for _, c := range []struct{ token, tool, arguments, want string }{
		{ann.Token, "comments_add", add, `"author":"ann"`},
		{bob.Token, "comments_add", add, `"code":"FORBIDDEN"`},
		{bob.Token, "comments_list", list, `{"comments":[{"author":"ann","text":"Looks done."}]}`},
		{eve.Token, "comments_list", list, `"code":"NOT_FOUND"`},
		{stranger.Token, "comments_list", list, `{"comments":[]}`},
	} {
		if got := call(t, url, c.token, c.tool, c.arguments); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %s, want %s", c.tool, c.arguments, got, c.want)
		}
	}
}

// call makes one tool call as a real MCP client, and returns the text of its result.
func call(t *testing.T, url, token, tool, arguments string) string {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp?access_token=" + token}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}
