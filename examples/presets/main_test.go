package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestPresets(t *testing.T) {
	p, err := open(filepath.Join(t.TempDir(), "presets.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer p.db.Close()
	s := testserver.Start(t, server.Config{Gateway: gateway.Config{Hooks: p.hooks(), AllowQueryToken: true}})
	readOnly := s.StartGateway(t, gateway.Config{Hooks: p.hooks(), AllowQueryToken: true, ReadOnly: true})
	admin, ann, otherAnn := s.Admin(t, "default"), s.User(t, "default", "ann"), s.User(t, "other", "ann")
	if _, err := admin.Create(t.Context(), &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Path: "/Open/Drafts"}, {Path: "/Secret/Drafts"}}}); err != nil {
		t.Fatal(err)
	}
	admin.Grant(t, "ann", "/Open", folderv1.Action_ACTION_READ)

	const save, run = `{"action":"save","name":"drafts","query":{"search":"drafts","fields":"path"}}`, `{"action":"run","name":"drafts"}`
	for _, c := range []struct{ url, token, arguments, want string }{
		{readOnly, ann.Token, save, "FORBIDDEN"},
		{s.URL, ann.Token, `{"action":"list"}`, `{"raw":[]}`},
		{s.URL, ann.Token, `{"action":"save","name":"bad","query":{"sort":"size"}}`, "INVALID_QUERY"},
		{s.URL, ann.Token, save, `{"raw":"drafts"}`},
		{s.URL, ann.Token, `{"action":"list"}`, `{"raw":["drafts"]}`},
		{s.URL, ann.Token, run, `{"raw":[{"path":"/Open/Drafts"}]}`},
		{readOnly, ann.Token, run, `{"raw":[{"path":"/Open/Drafts"}]}`},
		{s.URL, admin.Token, run, "NOT_FOUND"},
		{s.URL, otherAnn.Token, run, "NOT_FOUND"},
	} {
		if got := call(t, c.url, c.token, "presets", c.arguments); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.arguments, got, c.want)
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
