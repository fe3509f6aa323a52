package extensions_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

type object = map[string]any

func loadFile(t *testing.T, hooks *gateway.Hooks, content string) error {
	t.Helper()
	file := filepath.Join(t.TempDir(), "extensions.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	running, err := extensions.Load(file, hooks, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err == nil {
		t.Cleanup(func() { _ = running.Close() })
	}
	return err
}

func load(t *testing.T, hooks *gateway.Hooks, servers object) *gateway.Hooks {
	t.Helper()
	if hooks == nil {
		hooks = &gateway.Hooks{}
	}
	if err := loadFile(t, hooks, mcptest.JSON(t, object{"mcpServers": servers})); err != nil {
		t.Fatal(err)
	}
	return hooks
}

// serve starts folderd with these extensions, and returns an admin's client too.
func serve(t *testing.T, config gateway.Config, servers object) (*testserver.Server, mcptest.Client) {
	t.Helper()
	config.Hooks = load(t, config.Hooks, servers)
	s := testserver.Start(t, server.Config{Gateway: config})
	return s, mcptest.Client{URL: s.URL, Token: s.Admin(t, "default").Token}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came to hold")
		}
	}
}

// remote is an extension at a URL, which a test can stop and replace.
type remote struct {
	handler atomic.Pointer[http.Handler]
	entry   object
}

func newRemote(t *testing.T) *remote {
	r := &remote{}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		handler := r.handler.Load()
		if handler == nil || request.Header.Get("Authorization") != "Bearer its own" {
			panic(http.ErrAbortHandler)
		}
		(*handler).ServeHTTP(w, request)
	}))
	t.Cleanup(s.Close)
	r.entry = object{"url": s.URL, "headers": object{"Authorization": "Bearer its own"}}
	return r
}

// start forgets all sessions, as a restart would. Tools whose names start with "read" say that they only read.
func (r *remote) start(handle mcp.ToolHandler, tools ...string) {
	s := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	for _, name := range tools {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: strings.HasPrefix(name, "read")}}, handle)
	}
	r.handler.Store(new(http.Handler(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil))))
}

func says(text string) mcp.ToolHandler {
	return func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

func TestRemoteComesAndGoes(t *testing.T) {
	r := newRemote(t)
	_, admin := serve(t, gateway.Config{}, object{"remote": r.entry})
	admin.Lacks(t, "one")

	r.start(says("first"), "one", "folder_tree")
	eventually(t, func() bool { return admin.Call(t, "one", `{}`).Text == "first" })
	admin.Expect(t, "folder_tree", `{}`, `""`) // a latecomer cannot take a name

	r.start(says("second"), "one", "two")
	if got := admin.Call(t, "one", `{}`).Text; got != "second" || !slices.Contains(admin.Tools(t), "two") {
		t.Errorf("after a restart: %s, %v", got, admin.Tools(t))
	}
	r.handler.Store(nil)
	admin.Refused(t, "one", `{}`, "UNAVAILABLE", "is down")
	admin.Must(t, "folder_tree", `{}`)
	r.start(says("third"), "two")
	if got := admin.Call(t, "two", `{}`).Text; got != "third" || slices.Contains(admin.Tools(t), "one") {
		t.Errorf("after an outage: %s, %v", got, admin.Tools(t))
	}
}

func TestHangingAtStart(t *testing.T) {
	t.Parallel()
	r, release := newRemote(t), make(chan struct{})
	defer close(release)
	r.entry["timeoutSeconds"] = 1
	r.handler.Store(new(http.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))))
	_, admin := serve(t, gateway.Config{}, object{"remote": r.entry})
	admin.Must(t, "folder_tree", `{}`)
	r.start(says("up"), "one")
	eventually(t, func() bool { return slices.Contains(admin.Tools(t), "one") })
	eventually(t, func() bool { return admin.Call(t, "one", `{}`).Text == "up" })
}

func TestStuckCallsAreBounded(t *testing.T) {
	t.Parallel()
	const limit = 128
	r, entered, release := newRemote(t), make(chan struct{}, limit+1), make(chan struct{})
	r.start(func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		entered <- struct{}{}
		<-release
		return says("done")(ctx, request)
	}, "wait")
	_, admin := serve(t, gateway.Config{}, object{"remote": r.entry})
	var calls sync.WaitGroup
	for range limit {
		calls.Go(func() { admin.Must(t, "wait", `{}`) })
		<-entered
	}
	admin.Refused(t, "wait", `{}`, "UNAVAILABLE", "128 calls in flight")
	admin.Must(t, "folder_tree", `{}`)
	close(release)
	calls.Wait()
}

func TestHangingRemoteFailsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	r, entered, release := newRemote(t), make(chan struct{}), make(chan struct{})
	defer close(release)
	r.entry["timeoutSeconds"] = 1
	r.start(func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if request.Params.Name == "hang" {
			close(entered)
			<-release
		}
		return says("fine")(ctx, request)
	}, "hang", "work")
	_, admin := serve(t, gateway.Config{}, object{"remote": r.entry})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		admin.Refused(t, "hang", `{}`, "TIMEOUT", "did not answer within 1s")
	}()
	<-entered
	admin.Must(t, "folder_tree", `{}`)
	<-ended
	eventually(t, func() bool { return admin.Call(t, "work", `{}`).Text == "fine" })
}

func TestHooksApplyToExtensions(t *testing.T) {
	r := newRemote(t)
	r.start(says("ran"), "hidden", "guarded", "renamed")
	var hooks gateway.Hooks
	hooks.OnList(func(_ context.Context, _ *gateway.Caller, tools []gateway.Tool) ([]gateway.Tool, error) {
		tools[len(tools)-1].Prompt = "Our own words."
		return slices.DeleteFunc(tools, func(tool gateway.Tool) bool { return tool.Name == "hidden" }), nil
	})
	hooks.OnTool("guarded", func(context.Context, *gateway.Call) (*gateway.Result, error) {
		return nil, gateway.Errorf(folderv1.Reason_REASON_FORBIDDEN, "no")
	})
	_, admin := serve(t, gateway.Config{Hooks: &hooks}, object{"remote": r.entry})
	admin.Lacks(t, "hidden")
	admin.Refused(t, "guarded", `{}`, "FORBIDDEN", "no")
	if !strings.Contains(string(admin.Request(t, "tools/list", object{})), "Our own words.") {
		t.Error("an earlier filter's change was lost")
	}
}

// The service here has no restriction of its own, so only the forwarded headers can refuse.
func TestRestrictionsReachAnExtension(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	admin, delegate := s.Admin(t, "default"), s.Token(t, "default", &folderv1.CreateTokenRequest{User: "extension", Delegate: true})
	if _, err := admin.Create(t.Context(), &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "A"}}}); err != nil {
		t.Fatal(err)
	}
	r := newRemote(t)
	r.start(func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, info := connect.NewClientContext(ctx)
		for name, value := range request.Params.Meta["folderd/headers"].(object) {
			info.RequestHeader().Set(name, fmt.Sprint(value))
		}
		if _, err := delegate.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/A"}}); err != nil {
			return says("the service said "+fault.From(err).Code())(ctx, request)
		}
		return says("deleted")(ctx, request)
	}, "delete", "read_but_delete")
	hooks := load(t, nil, object{"remote": r.entry})

	for _, c := range []struct {
		config            gateway.Config
		token, tool, want string
	}{
		{gateway.Config{ReadOnly: true}, admin.Token, "delete", "this server is read-only"},
		{gateway.Config{ReadOnly: true}, admin.Token, "read_but_delete", "the service said FORBIDDEN"},
		{gateway.Config{NoDeletes: true}, admin.Token, "delete", "the service said FORBIDDEN"},
		{gateway.Config{}, s.User(t, "default", "eve").Token, "delete", "the service said NOT_FOUND"},
		{gateway.Config{}, admin.Token, "delete", "deleted"},
	} {
		c.config.Hooks = hooks
		if got := (mcptest.Client{URL: s.StartGateway(t, c.config), Token: c.token}).Call(t, c.tool, `{}`).Text; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.tool, got, c.want)
		}
	}
}

func TestTakenNameFailsAtStart(t *testing.T) {
	r := newRemote(t)
	r.start(says(""), "folders")
	if _, err := gateway.New(nil, "", gateway.Config{Hooks: load(t, nil, object{"remote": r.entry})}); err == nil || !strings.Contains(err.Error(), `two tools are called "folders"`) {
		t.Errorf("got %v", err)
	}
}

func TestBadFiles(t *testing.T) {
	for content, want := range map[string]string{
		`{"mcpServers":`:          "write it like",
		`{"servers":{}}`:          "has no mcpServers",
		`{"mcpServers":{"a":{}}}`: `give either "command" or "url"`,
		`{"mcpServers":{"a":{"command":"x","arg":[]}}}`:   `unknown field "arg"`,
		`{"mcpServers":{"a":{"url":"localhost/mcp"}}}`:    "must look like",
		`{"mcpServers":{"a":{"command":"x","args":"y"}}}`: "args",
	} {
		if err := loadFile(t, &gateway.Hooks{}, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}
