package gateway_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/server"
)

// The gateway leaves a call whose id has a space to the SDK, and may answer its twin by itself.
func TestDirectCallsAreAnsweredAsTheSDKWould(t *testing.T) {
	w := start(t, server.Config{})
	w.Must(t, "folders", `{"action":"create","data":{"name":"<A & B>"}}`)
	const (
		read      = `"name":"folders","arguments":{"action":"read"}`
		revision  = `"io.modelcontextprotocol/protocolVersion":"2026-07-28"`
		abilities = `"io.modelcontextprotocol/clientCapabilities":{"roots":{},"sampling":{}}`
	)
	params := []string{
		read, `"name":"folder_tree"`, `"name":"folders","arguments":null`, `"name":"folders","arguments":[]`, `"name":"none"`, `"name":1`, `"Name":"folders"`,
		read + `,"_meta":{"progressToken":1}`, read + `,"_meta":[]`, read + `,"_meta":null`,
		read + `,"_meta":{` + revision + `,` + abilities + `}`,
		read + `,"_meta":{` + revision + `}`,
		read + `,"_meta":{` + revision + `,` + abilities + `,"io.modelcontextprotocol/clientInfo":1}`,
		`"name":"folder_tree","_meta":{` + revision + `,` + abilities + `}`,
	}
	for _, headers := range [][3]string{
		{}, {"2025-03-26"}, {"2025-06-18"}, {"2025-11-25"}, {"2020-01-01"}, {"2099-01-01", "tools/call", "folders"},
		{"2026-07-28", "tools/call", "folders"}, {"2026-07-28", "tools/list", "folders"}, {"2026-07-28"},
	} {
		c := w.Client
		c.Header = http.Header{"X-Request-Id": {"same"}, "Mcp-Protocol-Version": {headers[0]}, "Mcp-Method": {headers[1]}, "Mcp-Name": {headers[2]}}
		for _, p := range params {
			call := func(id string) mcptest.Response {
				response := c.Do(t, http.MethodPost, "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{%s}}`, id, p))
				response.Body = strings.Replace(response.Body, `"id":"`+id+`"`, `"id":1`, 1)
				return response
			}
			got, want := call("a-b"), call("a b")
			if got.Status != want.Status || got.Header.Get("Content-Type") != want.Header.Get("Content-Type") ||
				got.Body != want.Body && !mcptest.Equal(t, got.Body, want.Body) {
				t.Errorf("%q with {%s}:\n got %d %s\nwant %d %s", headers, p, got.Status, got.Body, want.Status, want.Body)
			}
		}
	}
}

// The direct path is there to spare a call the SDK's session, which shows in what a call allocates.
func TestDirectCallsSkipTheSDK(t *testing.T) {
	w := start(t, server.Config{})
	allocated := func(id string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 20 {
			w.Do(t, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":"`+id+`","method":"tools/call","params":{"name":"folders","arguments":{"action":"read"}}}`)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	allocated("warm-up")
	if direct, sdk := allocated("a-b"), allocated("a b"); 3*direct > 2*sdk {
		t.Errorf("direct calls allocated %d bytes, and the SDK's %d", direct, sdk)
	}
}
