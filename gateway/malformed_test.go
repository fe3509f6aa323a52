package gateway_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}` + "\n"

func toolCall(id, tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// overStdio pipes lines into a gateway after the handshake, and returns the other lines that come out.
func overStdio(t *testing.T, w *world, config gateway.Config, in io.Reader) string {
	t.Helper()
	var out strings.Builder
	if err := newGateway(t, w.URL, w.Token, config).ServeStdio(t.Context(), nil, io.MultiReader(strings.NewReader(initialize), in), &out); err != nil {
		t.Error(err)
	}
	var lines []string
	for line := range strings.Lines(out.String()) {
		if !strings.Contains(line, `"id":0,`) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

func TestAmbiguousJSONIsRefusedOnEveryRoute(t *testing.T) {
	w := startSmall(t, "")
	defer w.unchanged(t)()
	for arguments, want := range map[string]string{
		`{"action":"update","data":{"name":"x"},"query":{"filter":{"path":{"_under":"/A"},"path":{"_neq":"/A/B"}}}}`: "is repeated",
		`{"action":"delete","keys":["/Z"],"dry_run":true,"dry_run":false}`:                                           "is repeated",
		`{"action":"delete","keys":["/Z"],"dry_run":true,"dry_ru\u006e":false}`:                                      "is repeated",
		`{"action":"create","data":"[{\"name\":\"a\",\"name\":\"b\"}]"}`:                                             "is repeated",
		`"{\"action\":\"read\",\"action\":\"create\",\"data\":{\"name\":\"a\"}}"`:                                    "is repeated",
		`{"action":"create","data":{"name":"a` + "\xff" + `"}}`:                                                      "not valid UTF-8",
		`{"action":"create","data":{"name":"a\ud83d"}}`:                                                              "half of a surrogate pair",
		`{"action":"create","data":{"name":"\ude00\ud83d"}}`:                                                         "half of a surrogate pair",
		`{"action":"create","data":"{\"name\":\"\\ud83d \"}"}`:                                                       "half of a surrogate pair",
	} {
		for route, got := range map[string]string{
			"direct": w.Do(t, http.MethodPost, "/mcp", toolCall(`1`, "folders", arguments)).Body,
			"SDK":    w.Do(t, http.MethodPost, "/mcp", toolCall(`"a b"`, "folders", arguments)).Body,
			"stdio":  overStdio(t, w, gateway.Config{}, strings.NewReader(toolCall(`1`, "folders", arguments))),
		} {
			if !strings.Contains(got, "INVALID_PAYLOAD") || !strings.Contains(got, want) {
				t.Errorf("%s, %s: got %s", route, arguments, got)
			}
		}
	}
	twice := toolCall(`1`, "folders", `{"action":"read"},"arguments":{"action":"delete","keys":["/Z"]}`)
	for _, got := range []string{
		w.Do(t, http.MethodPost, "/mcp", twice).Body, w.Do(t, http.MethodPost, "/mcp", "["+twice+"]").Body, overStdio(t, w, gateway.Config{}, strings.NewReader(twice)),
	} {
		if !strings.Contains(got, "is repeated") {
			t.Errorf("a repeated key of the envelope gave %s", got)
		}
	}
	w.Expect(t, "folders", `{"action":"create","dry_run":true,"data":{"name":"\ud83d\ude00 \\ud83d \ufffd"},"query":{"fields":"name"}}`, `[{"name":"😀 \\ud83d \ufffd"}]`)
}

func TestEncodedBodies(t *testing.T) {
	w := start(t, server.Config{})
	compress := func(text string) string {
		var out bytes.Buffer
		z := gzip.NewWriter(&out)
		_, _ = io.WriteString(z, text) // a buffer takes everything
		_ = z.Close()
		return out.String()
	}
	for _, c := range []struct {
		encoding, body string
		status         int
		want           string
	}{
		{"gzip", compress(ping), http.StatusOK, `"result"`},
		{"", "\uFEFF" + ping, http.StatusOK, `"result"`},
		{"gzip", compress(ping + strings.Repeat(" ", 5<<20)), http.StatusRequestEntityTooLarge, "4 MiB"},
		{"gzip", ping, http.StatusBadRequest, "not gzip"},
		{"", compress(ping), http.StatusBadRequest, "not valid JSON"},
		{"", "", http.StatusBadRequest, "not valid JSON"},
		{"br", ping, http.StatusUnsupportedMediaType, "use gzip"},
	} {
		w.Header = http.Header{"Content-Encoding": {c.encoding}}
		if got := w.Do(t, http.MethodPost, "/mcp", c.body); got.Status != c.status || !strings.Contains(got.Body, c.want) || strings.Contains(got.Body, "\x8b") {
			t.Errorf("%s %.20q: got %d %q", c.encoding, c.body, got.Status, got.Body)
		}
	}
}

func TestStdioOutlivesMalformedLines(t *testing.T) {
	w := start(t, server.Config{})
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":5,`:  `"code":-32700`,
		"\xff\xfe{\x00":             `"code":-32700`,
		strings.Repeat("x", 17<<20): "too long",
		`{"id":5,"method":"ping"}`:  `"id":5`,
		`[]`:                        `"code":-32600`,
		`7`:                         `"id":null`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                               `"code":-32600`,
		"\r\n\uFEFF" + ping + "\r":                                                `"id":1,"result"`,
		`[` + ping + `,7,{"jsonrpc":"2.0","method":"notifications/initialized"}]`: `{"jsonrpc":"2.0","id":1,"result":{}}]`,
	} {
		got := overStdio(t, w, gateway.Config{}, strings.NewReader(line+"\n"+toolCall(`2`, "folder_tree", `{}`)))
		if !strings.Contains(got, want) || !strings.Contains(got, "There are no folders") || strings.Count(got, "\n") != 2 {
			t.Errorf("%.50q: got %s", line, got)
		}
	}
}

func TestStdioDoesNotAnswerACancelledCall(t *testing.T) {
	w := start(t, server.Config{})
	in, requests := io.Pipe()
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{Name: "wait", Prompt: "p"}, func(ctx context.Context, _ *gateway.Call, _ struct{}) (bool, error) {
		_, _ = io.WriteString(requests, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"w"}}`+"\n"+ping)
		_ = requests.Close()
		<-ctx.Done()
		return false, ctx.Err()
	}))
	got := overStdio(t, w, gateway.Config{Hooks: &hooks}, io.MultiReader(strings.NewReader(toolCall(`"w"`, "wait", `{}`)+"\n"), in))
	if !mcptest.Equal(t, got, `{"jsonrpc":"2.0","id":1,"result":{}}`) {
		t.Errorf("got %s", got)
	}
}

func TestTraceparentInMeta(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{Name: "trace", Prompt: "p"}, func(ctx context.Context, call *gateway.Call, _ struct{}) (string, error) {
		return call.Headers(ctx).Get("Traceparent"), nil
	}))
	w := withHooks(t, &hooks)
	const arguments = `{},"_meta":{"traceparent":"00-` + trace + `-b7ad6b7169203331-01"}`
	for _, got := range []string{
		w.Do(t, http.MethodPost, "/mcp", toolCall(`1`, "trace", arguments)).Body,
		w.Do(t, http.MethodPost, "/mcp", toolCall(`"a b"`, "trace", arguments)).Body,
		overStdio(t, w, gateway.Config{Hooks: &hooks}, strings.NewReader(toolCall(`1`, "trace", arguments))),
	} {
		if !strings.Contains(got, trace) {
			t.Errorf("got %s", got)
		}
	}
}

func TestNothingWasChangedIsTrue(t *testing.T) {
	create := func(ctx context.Context, c *gateway.Caller) error {
		_, err := c.Folders().Create(ctx, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "Log"}}})
		return err
	}
	listen := func(do func(context.Context, *gateway.Call) error) func(*gateway.Hooks) {
		return func(h *gateway.Hooks) {
			h.OnTool("folders", func(ctx context.Context, call *gateway.Call) (*gateway.Result, error) { return nil, do(ctx, call) })
		}
	}
	invoke := func(steps string) func(*gateway.Hooks) {
		return listen(func(ctx context.Context, call *gateway.Call) error {
			_, err := call.Invoke(ctx, "folder_plan", row{"steps": steps})
			return err
		})
	}
	for name, c := range map[string]struct {
		add   func(*gateway.Hooks)
		wrote bool
	}{
		"a listener reads": {listen(func(ctx context.Context, call *gateway.Call) error {
			_, err := call.Folders().Read(ctx, &folderv1.ReadRequest{})
			return err
		}), false},
		"a listener writes":           {listen(func(ctx context.Context, call *gateway.Call) error { return create(ctx, call.Caller) }), true},
		"an invoked write is stored":  {invoke(`[{"action":"create","data":{"name":"Log"}}]`), true},
		"an invoked write is refused": {invoke(`[{"action":"delete","keys":["/Missing"]}]`), false},
		"a list filter writes": {func(h *gateway.Hooks) {
			h.OnList(func(ctx context.Context, c *gateway.Caller, tools []gateway.Tool) ([]gateway.Tool, error) {
				return tools, create(ctx, c)
			})
		}, true},
	} {
		var hooks gateway.Hooks
		c.add(&hooks)
		got := withHooks(t, &hooks).Refused(t, "folders", `{"action":"delete","keys":["/Missing"]}`, "NOT_FOUND", "")
		if strings.Contains(got.Error, "Nothing was changed") == c.wrote || strings.Contains(got.Error, "A hook may have") != c.wrote {
			t.Errorf("%s: %s", name, got.Error)
		}
	}
}
