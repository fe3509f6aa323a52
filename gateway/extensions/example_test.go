package extensions_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
)

// Load adds the tools of the listed servers to hooks, which then go into gateway.Config.
func ExampleLoad() {
	// Any MCP server will do. This one takes a name that folderd has, to show that its tools arrive.
	other := mcp.NewServer(&mcp.Implementation{Name: "other"}, nil)
	other.AddTool(&mcp.Tool{Name: "folder_tree", InputSchema: map[string]any{"type": "object"}}, nil)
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

	_, err = gateway.New(nil, "", gateway.Config{Hooks: &hooks})
	fmt.Println(err)
	// Output: two tools are called "folder_tree"; rename one
}
