package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestGuard(t *testing.T) {
	s := testserver.Start(t, server.Config{Gateway: gateway.Config{Hooks: protect("/Company/Legal"), AllowQueryToken: true}})
	admin, ann, bob := s.Admin(t, "default"), s.User(t, "default", "ann"), s.User(t, "default", "bob")
	made, err := admin.Create(t.Context(), &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Path: "/Company/Legal/2025"}, {Path: "/Company/Legality"}}})
	if err != nil {
		t.Fatal(err)
	}
	id := made.GetFolders()[0].GetId()
	admin.Grant(t, "ann", "/", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_DELETE)
	admin.Grant(t, "bob", "/", folderv1.Action_ACTION_DELETE)

	for _, c := range []struct{ token, tool, arguments, want string }{
		{ann.Token, "folders", `{"action":"delete","keys":["/Company/Legal/2025"]}`, "is protected"},
		{ann.Token, "folders", `{"action":"delete","keys":["/company/LEGAL/2025"]}`, "is protected"},
		{ann.Token, "folders", `{"action":"delete","keys":"[\"` + id + `\"]"}`, "is protected"},
		{ann.Token, "folders", `{"action":"delete","keys":["/Company"],"recursive":true}`, "is protected"},
		{ann.Token, "folder_plan", `{"steps":[{"action":"delete","keys":["` + id + `"]}]}`, "there is no tool"},
		{bob.Token, "folders", `{"action":"delete","keys":["` + id + `"]}`, "that you may read"},
		{ann.Token, "folders", `{"action":"delete","keys":["/Company/Legality"]}`, `"change"`},
		{ann.Token, "folders", `{"action":"read","keys":["` + id + `"]}`, `"name":"2025"`},
	} {
		if got := call(t, s.URL, c.token, c.tool, c.arguments); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.arguments, got, c.want)
		}
	}
}

// call makes one tool call as a real MCP client, and returns the text of its result or protocol error.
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
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}
