package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// createOverStdio starts stdio, has it create folders in one call, and returns the text of the result.
func createOverStdio(t *testing.T, folders int, flags ...string) string {
	t.Helper()
	cmd, log := binary(t, append([]string{"stdio"}, flags...)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	defer session.Close()
	data := strings.Repeat(`{"name": "New"},`, folders-1) + `{"name": "New"}`
	arguments := json.RawMessage(fmt.Sprintf(`{"action": "create", "brief": true, "data": [%s]}`, data))
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "folders", Arguments: arguments})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func TestStdioIsAnAgent(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	person := db.token("--user", "ana", "--admin")
	small := db.token("--user", "small", "--admin", "--agent", "--allowance", "2")
	large := db.token("--user", "large", "--admin", "--agent", "--allowance", "500")
	delegate := db.token("--user", "gateway", "--delegate")
	url, _, _ := db.start("serve")
	onDatabase := func(flags ...string) []string { return append(flags, db.suffix...) }

	const applied, waits = `"change"`, "APPROVAL_REQUIRED"
	for _, test := range []struct {
		folders int
		flags   []string
		want    string
	}{
		{101, onDatabase(), waits},
		{100, onDatabase(), applied},
		{101, onDatabase("--allowance", "none"), applied},
		{101, onDatabase("--allowance", "101", "--user", "bo", "--admin"), applied},
		{101, []string{"--url", url, "--token", person}, waits},
		{101, []string{"--url", url, "--token", delegate, "--user", "cy", "--admin"}, waits},
		{101, []string{"--url", url, "--token", large}, applied},
		{3, []string{"--url", url, "--token", small, "--allowance", "none"}, waits},
		{3, []string{"--url", url, "--token", small, "--allowance", "50"}, waits},
	} {
		if got := createOverStdio(t, test.folders, test.flags...); !strings.Contains(got, test.want) {
			t.Errorf("%d folders with %q: want %s, got %.300s", test.folders, test.flags, test.want, got)
		}
	}
	contains(t, db.fails("stdio", "--allowance=-1"), "or none")
}

func TestStdioNamesTheCommandThatApproves(t *testing.T) {
	t.Chdir(t.TempDir())
	refusal := createOverStdio(t, 3, "--database", "tree.db", "--tenant", "acme", "--allowance", "2")
	command := regexp.MustCompile("`folderd (proposal approve .*?)`").FindStringSubmatch(refusal)
	if command == nil {
		t.Fatalf("there is no command in %s", refusal)
	}
	t.Chdir(t.TempDir()) // A person's terminal is not where the client started folderd.
	contains(t, shell{T: t}.ok(strings.Fields(command[1])...), "Approved", "3")
}
