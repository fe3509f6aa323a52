package extensions_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
)

func typescript(t *testing.T, env object) object {
	t.Helper()
	if exec.Command("node", "-e", "process.exit(process.features.typescript ? 0 : 1)").Run() != nil {
		testdb.Missing(t, "Node 22.18 or later on PATH")
	}
	if _, err := os.Stat("testdata/typescript/node_modules"); err != nil {
		testdb.Missing(t, "the TypeScript SDK; run: npm install --no-package-lock --prefix gateway/extensions/testdata/typescript")
	}
	return object{"command": "node", "args": []string{"server.ts"}, "cwd": "testdata/typescript", "env": env, "timeoutSeconds": 3}
}

type inspection struct {
	Meta struct {
		Accountability object            `json:"folderd/accountability"`
		Headers        map[string]string `json:"folderd/headers"`
	}
	Env map[string]string
	PID int
}

func inspect(t *testing.T, c mcptest.Client) inspection {
	t.Helper()
	var got mcptest.Result
	eventually(t, func() bool { // on a busy machine, Node may take longer to start than a call waits
		if !slices.Contains(c.Tools(t), "inspect") {
			return false
		}
		got = c.Call(t, "inspect", `{}`)
		return got.Code != "TIMEOUT"
	})
	if got.Code != "" {
		t.Fatal(got.Text)
	}
	return mcptest.As[inspection](t, got.Structured)
}

func TestTypeScriptExtension(t *testing.T) {
	t.Setenv("FOLDERD_DATABASE", "postgres://user:hunter2@db/folderd")
	s, admin := serve(t, gateway.Config{}, object{"ts": typescript(t, object{"OWN": "setting"})})

	ann := mcptest.Client{URL: s.URL, Token: s.User(t, "default", "ann", "editors").Token,
		Header: http.Header{"User-Agent": {"agent/1"}, "Accountability-Admin": {"true"}},
		Meta:   object{"folderd/accountability": object{"user": "root", "admin": true}, "folderd/headers": object{"Accountability-Admin": "true"}, "extra": "forged"},
	}
	got := inspect(t, ann)
	if who := mcptest.JSON(t, got.Meta.Accountability); !mcptest.Equal(t, who,
		`{"tenant":"default","user":"ann","role":"editors","roles":["editors"],"admin":false,"ip":"127.0.0.1","user_agent":"agent/1","origin":""}`) {
		t.Errorf("the extension was told %s", who)
	}
	if got.Meta.Headers["Accountability-Admin"] != "false" || got.Env["OWN"] != "setting" {
		t.Errorf("the extension has the headers %v, and OWN=%s", got.Meta.Headers, got.Env["OWN"])
	}
	for _, secret := range []string{ann.Token, "hunter2", "forged"} {
		if strings.Contains(ann.Must(t, "inspect", `{}`).Text, secret) {
			t.Errorf("the extension was given %.7s", secret)
		}
	}

	if got := ann.Must(t, "repeat", `{"word":"ab","times":"3","between":null}`); string(got.Structured) != `{"text":"ababab"}` {
		t.Errorf("got %s", got.Text)
	}
	ann.Refused(t, "repeat", `{"count":1}`, "INVALID_PAYLOAD", "word")
	ann.Refused(t, "repeat", `{"word":"ab","times":9}`, "INVALID_PAYLOAD", "times")

	pid := got.PID
	for tool, code := range map[string]string{"hang": "TIMEOUT", "die": "UNAVAILABLE"} {
		ann.Refused(t, tool, `{}`, code, `the extension "ts"`)
		admin.Must(t, "folder_tree", `{}`)
		again := inspect(t, ann).PID
		if again == pid {
			t.Errorf("it was not started again after %s", tool)
		}
		pid = again
	}
}

func TestTypeScriptExtensionDownAtStart(t *testing.T) {
	needed := filepath.Join(t.TempDir(), "ready")
	_, admin := serve(t, gateway.Config{}, object{"ts": typescript(t, object{"NEEDS_FILE": needed}), "missing": object{"command": "./no-such-program"}})
	admin.Must(t, "folder_tree", `{}`)
	isAdded := func(tool string) bool { return !strings.HasPrefix(tool, "folder") }
	if got := admin.Tools(t); slices.ContainsFunc(got, isAdded) {
		t.Errorf("got %v", got)
	}
	if err := os.WriteFile(needed, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, func() bool { return slices.Contains(admin.Tools(t), "inspect") })
	inspect(t, admin)
}
