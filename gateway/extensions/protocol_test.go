package extensions_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
)

// TestMain lets the test binary be an extension's command.
func TestMain(m *testing.M) {
	if os.Getenv("BE_AN_EXTENSION") == "" {
		os.Exit(m.Run())
	}
	if err := awkwardServer().Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		os.Exit(1)
	}
}

var awkwardSchemas = map[string]string{
	"literals": `{"type":"object","additionalProperties":false,"properties":{"v":{"anyOf":[{"const":"a"},{"const":"b"}]},"n":{"type":"integer"}}}`,
	"union":    `{"type":"object","properties":{"v":{"anyOf":[{"type":"integer"},{"type":"string"},{"type":"null"}]}},"required":["v"]}`,
	"open":     `{"type":"object","properties":{"known":{"type":"string","pattern":"^(?!x)"}}}`,
	"all_of":   `{"type":"object","allOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{"type":"integer"}},"required":["b"]}]}`,
	"one_of":   `{"type":"object","oneOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"type":"integer"}},"required":["b"]}]}`,
}

// awkwardServer has a tool for each of awkwardSchemas that returns its arguments, and a few others.
func awkwardServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "awkward"}, nil)
	add := func(name, schema string, handle mcp.ToolHandler) {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, handle)
	}
	for name, schema := range awkwardSchemas {
		add(name, schema, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "echo"}}, StructuredContent: r.Params.Arguments}, nil
		})
	}
	const anything = `{"type":"object"}`
	add("fail", anything, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		refusal := &jsonrpc.Error{Message: "the quota is used up"}
		if err := json.Unmarshal(r.Params.Arguments, refusal); err != nil {
			return nil, err
		}
		return nil, refusal
	})
	add("identify", anything, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return says(fmt.Sprint(os.Getpid(), " ", r.Params.Meta["folderd/headers"].(object)["Folderd-Allowance"]))(ctx, r)
	})
	add("change", anything, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		add("late", anything, says("here"))
		s.RemoveTools("open")
		return says("changed")(ctx, r)
	})
	return s
}

func TestAwkwardExtensions(t *testing.T) {
	atURL := func(options *mcp.StreamableHTTPOptions) object {
		r, s := newRemote(t), awkwardServer()
		r.handler.Store(new(http.Handler(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, options))))
		return r.entry
	}
	for name, entry := range map[string]object{
		"command": {"command": os.Args[0], "env": object{"BE_AN_EXTENSION": "1"}},
		"events":  atURL(nil),
		"json":    atURL(&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}),
	} {
		t.Run(name, func(t *testing.T) {
			_, admin := serve(t, gateway.Config{Allowance: new(7)}, object{"awkward": entry})
			eventually(t, func() bool { return slices.Contains(admin.Tools(t), "identify") })
			identity := admin.Must(t, "identify", `{}`).Text
			if !strings.HasSuffix(identity, " 7") {
				t.Errorf("the allowance did not reach the extension: %s", identity)
			}
			checkArguments(t, admin)

			for _, code := range []int{-32000, -32001, -32050, -32603, 7} {
				admin.Refused(t, "fail", fmt.Sprintf(`{"code":%d}`, code), map[bool]string{true: "INTERNAL", false: "INVALID_PAYLOAD"}[code == -32603], "")
			}
			admin.Refused(t, "fail", `{"code":-32000}`, "INVALID_PAYLOAD", "the quota is used up")
			if again := admin.Must(t, "identify", `{}`).Text; again != identity {
				t.Errorf("an error restarted the extension: %s, then %s", identity, again)
			}

			admin.Must(t, "change", `{}`)
			eventually(t, func() bool {
				tools := admin.Tools(t)
				return slices.Contains(tools, "late") && !slices.Contains(tools, "open")
			})
			admin.Must(t, "late", `{}`)
		})
	}
}

func checkArguments(t *testing.T, admin mcptest.Client) {
	t.Helper()
	for _, c := range [][3]string{
		{"literals", `{"v":"b"}`},
		{"literals", `{"n":"3","v":null}`, `{"n":3}`},
		{"union", `{"v":"7"}`},
		{"union", `{"v":null}`},
		{"union", `{"v":1234567890123456789}`},
		{"open", `{"known":"","other":[1]}`, `{"other":[1]}`},
		{"all_of", `{"a":"x","b":1}`},
		{"one_of", `{"b":1}`},
	} {
		want := c[2]
		if want == "" {
			want = c[1]
		}
		if got := admin.Call(t, c[0], c[1]); string(got.Structured) != want {
			t.Errorf("%s %s: got %s %s, want %s", c[0], c[1], got.Text, got.Structured, want)
		}
	}
	admin.Refused(t, "literals", `{"v":"c"}`, "INVALID_PAYLOAD", "do not fit")
	admin.Refused(t, "literals", `{"typo":1}`, "INVALID_PAYLOAD", "typo")
	admin.Refused(t, "open", `{"a":1,"a":2}`, "INVALID_PAYLOAD", "repeated")
}
