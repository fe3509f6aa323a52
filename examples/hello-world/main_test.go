package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// The example is built as a module of its own, so it can use only what folderd exports.
func TestEmbeddedFromAnotherModule(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, file := range []string{"main.go", "../../go.mod", "../../go.sum"} {
		content, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	const module = "github.com/folderd/folderd"
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/hello", "-require", module + "@v0.0.0", "-replace", module + "=" + root},
		{"build", "-o", "hello", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}

	database := testdb.SQLite(t)
	token := testserver.Start(t, server.Config{Database: database}).User(t, "default", "ann").Token
	program := exec.CommandContext(t.Context(), filepath.Join(dir, "hello"))
	program.Env = []string{"FOLDERD_DATABASE=" + database, "FOLDERD_LISTEN=127.0.0.1:0"}
	logs, err := program.StderrPipe()
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = program.Wait() })
	var url string
	for lines := bufio.NewScanner(logs); url == "" && lines.Scan(); {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}

	request, err := http.NewRequest(http.MethodPost, url+"/mcp", strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hello_world","arguments":{"name":"world"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), `"structuredContent":{"data":"Hello, world, from ann!"}`) {
		t.Errorf("got %s", body)
	}
}
