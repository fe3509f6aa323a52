package gateway_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/server"
)

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestHTTPRequests(t *testing.T) {
	w := start(t, server.Config{Gateway: gateway.Config{PublicURL: "https://folders.example.com/"}})
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Accept", "application/json", http.StatusOK},
		{"Accept", "text/html, */*;q=0.8", http.StatusOK},
		{"Accept", "text/event-stream", http.StatusNotAcceptable},
		{"Origin", w.URL, http.StatusOK},
		{"Origin", "https://elsewhere.example", http.StatusForbidden},
		{"Host", "localhost:1", http.StatusOK},
		{"Host", "folders.example.com", http.StatusOK},
		{"Host", "elsewhere.example", http.StatusForbidden},
		{"Authorization", "bearer " + w.Token, http.StatusOK},
		{"Authorization", "Basic " + w.Token, http.StatusUnauthorized},
	} {
		w.Header = http.Header{c.header: {c.value}}
		if got := w.Do(t, http.MethodPost, "/mcp", ping); got.Status != c.want || got.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%s %.30s: got %d %s, want %d", c.header, c.value, got.Status, got.Body, c.want)
		}
	}
	w.Header = nil
	if got := w.Do(t, http.MethodGet, "/mcp", ""); got.Status != http.StatusMethodNotAllowed {
		t.Errorf("GET: %d", got.Status)
	}
	w.Header = http.Header{"Expect": {"100-continue"}}
	if got := w.Do(t, http.MethodPost, "/mcp", ping+strings.Repeat(" ", 4<<20)); got.Status != http.StatusRequestEntityTooLarge || !strings.Contains(got.Body, "4 MiB") {
		t.Errorf("a big request: %d %s", got.Status, got.Body)
	}
}

func TestQueryToken(t *testing.T) {
	for allowed, want := range map[bool]int{false: http.StatusUnauthorized, true: http.StatusOK} {
		w := start(t, server.Config{Gateway: gateway.Config{AllowQueryToken: allowed}})
		got := mcptest.Client{URL: w.URL}.Do(t, http.MethodPost, "/mcp?access_token="+w.Token, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		if got.Status != want || strings.Contains(w.log.String()+got.Body, w.Token) {
			t.Errorf("allowed %v: got %d, or the token was written out", allowed, got.Status)
		}
	}
}

func TestProtectedResourceMetadata(t *testing.T) {
	w := start(t, server.Config{})
	const path = "/.well-known/oauth-protected-resource/mcp"
	bare := mcptest.Client{URL: w.URL}
	if got := bare.Do(t, http.MethodPost, "/mcp", ping).Header.Get("WWW-Authenticate"); got != `Bearer realm="folderd"` || bare.Do(t, http.MethodGet, path, "").Status != http.StatusNotFound {
		t.Errorf("without an issuer there is metadata, or the challenge is %s", got)
	}
	for _, public := range []string{"", "https://folders.example.com"} {
		c := mcptest.Client{URL: w.server.StartGateway(t, gateway.Config{Issuer: "https://id.example.com", PublicURL: public}), Token: "wrong"}
		if public == "" {
			public = c.URL
		}
		if got := c.Do(t, http.MethodPost, "/mcp", ping).Header.Get("WWW-Authenticate"); got != `Bearer realm="folderd", error="invalid_token", resource_metadata="`+public+path+`"` {
			t.Errorf("the challenge is %s", got)
		}
		if got := c.Do(t, http.MethodGet, path, "").Body; !mcptest.Equal(t, got,
			`{"resource":"`+public+`/mcp","resource_name":"folderd","authorization_servers":["https://id.example.com"],"bearer_methods_supported":["header"]}`) {
			t.Errorf("the metadata is %s", got)
		}
	}
}

func TestSDKClientsOfBothEras(t *testing.T) {
	w := start(t, server.Config{Gateway: gateway.Config{AllowQueryToken: true}})
	for _, version := range []string{"2025-03-26", "2025-11-25", "2026-07-28"} {
		useSession(t, &mcp.StreamableClientTransport{Endpoint: w.URL + "/mcp?access_token=" + w.Token}, version)
	}
	w.Expect(t, "folders", allPaths, `[{"path":"/2025-03-26"},{"path":"/2025-11-25"},{"path":"/2026-07-28"}]`)

	w.Header = http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Name": {"folder_tree"}}
	meta := row{mcp.MetaKeyProtocolVersion: "2026-07-28", mcp.MetaKeyClientCapabilities: row{}}
	for _, method := range []string{"tools/call", "prompts/get"} {
		w.Header.Set("Mcp-Method", method)
		if got := string(w.Request(t, method, row{"name": "folder_tree", "_meta": meta})); !strings.Contains(got, `"resultType":"complete"`) {
			t.Errorf("%s gave %s", method, got)
		}
	}
}

// useSession lists the tools, and makes a folder that is named after the revision.
func useSession(t *testing.T, transport mcp.Transport, version string) {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Errorf("asked for %s, got %s", version, got)
	}
	if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != builtInTools(t) {
		t.Fatal(listed, err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "folders", Arguments: row{"action": "create", "data": []row{{"name": version}}}})
	if err != nil || result.IsError {
		t.Fatal(mcptest.JSON(t, result), err)
	}
}

func TestRateLimitIsPerCaller(t *testing.T) {
	w := start(t, server.Config{})
	w.URL = w.server.StartGateway(t, gateway.Config{RateLimit: 1})
	limited := false
	for i := 0; i < 50 && !limited; i++ {
		limited = w.Call(t, "folder_tree", `{}`).Code == "RATE_LIMITED"
	}
	if !limited {
		t.Error("50 calls passed a limit of 1 a second")
	}
	w.user(t, "ann", "").Must(t, "folder_tree", `{}`)
}

func TestExcessCallsAreShed(t *testing.T) {
	w := start(t, server.Config{})
	var hooks gateway.Hooks
	// The first call makes the second, and so is still in flight.
	hooks.Add(gateway.Define(gateway.Tool{Name: "busy", Prompt: "p"}, func(context.Context, *gateway.Call, struct{}) (string, error) {
		return w.Call(t, "folder_tree", `{}`).Code, nil
	}))
	w.URL = w.server.StartGateway(t, gateway.Config{MaxInFlight: 1, Hooks: &hooks})
	w.Expect(t, "busy", `{}`, `"UNAVAILABLE"`)
	w.Must(t, "folder_tree", `{}`)
}

func TestMetricsNameOnlyKnownTools(t *testing.T) {
	w := start(t, server.Config{})
	metrics := prometheus.NewRegistry()
	w.URL = serveGateway(t, w.URL, w.delegate(t), gateway.Config{Metrics: metrics})
	w.Must(t, "folder_tree", `{}`)
	w.Lacks(t, "made_up")
	families, err := metrics.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, metric := range families[0].GetMetric() {
		got = append(got, metric.GetLabel()[0].GetValue()+" "+metric.GetLabel()[1].GetValue())
	}
	if want := []string{"NOT_FOUND (unknown)", "OK folder_tree"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
