package extensions_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// Load adds the tools of the listed servers to hooks, which then go into gateway.Config.
func ExampleLoad() {
	// Any MCP server will do, in any language.
	other := mcp.NewServer(&mcp.Implementation{Name: "greeter"}, nil)
	other.AddTool(&mcp.Tool{Name: "greet", InputSchema: map[string]any{"type": "object"}},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			caller, _ := request.Params.Meta["folderd/accountability"].(map[string]any)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("Hello, ", caller["user"])}}}, nil
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return other }, nil))
	defer web.Close()

	dir, err := os.MkdirTemp("", "extensions")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "extensions.json")
	if err := os.WriteFile(file, fmt.Appendf(nil, `{"mcpServers": {"other": {"url": %q}}}`, web.URL), 0o600); err != nil {
		log.Panic(err)
	}

	var hooks gateway.Hooks
	running, err := extensions.Load(file, &hooks, nil)
	if err != nil {
		log.Panic(err)
	}
	defer running.Close()

	ctx := context.Background()
	s, err := server.Open(ctx, server.Config{Database: filepath.Join(dir, "folderd.db"), Gateway: gateway.Config{Hooks: &hooks}})
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	// An agent now finds the tool beside folderd's own.
	agentEnd, serverEnd := net.Pipe()
	go func() {
		_ = s.ServeStdio(ctx, &folderv1.Accountability{Tenant: "default", User: "ana"}, serverEnd, serverEnd) // It ends with the pipe.
	}()
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, &mcp.IOTransport{Reader: agentEnd, Writer: agentEnd}, nil)
	if err != nil {
		log.Panic(err)
	}
	defer agent.Close()
	result, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: "greet"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	// Output: Hello, ana
}
