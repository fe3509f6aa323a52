package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// mayCall sends a browser's preflight request, and reports whether the answer lets the origin go on.
func mayCall(t *testing.T, origin, url string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodOptions, url, nil)
	check(t, err)
	request.Header.Set("Origin", origin)
	request.Header.Set("Access-Control-Request-Method", http.MethodPost)
	request.Header.Set("Access-Control-Request-Headers", "authorization,content-type")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if response.Header.Get("Access-Control-Allow-Credentials") != "" {
		t.Errorf("%s lets %s send cookies", url, origin)
	}
	return response.Header.Get("Access-Control-Allow-Origin") != ""
}

func TestAllowedOrigins(t *testing.T) {
	const app, other = "https://app.example.com", "https://app.example.com.other.example"
	listener := server.HTTP{AllowOrigins: []string{" HTTPS://App.example.com:443/", "http://localhost:5173"}}
	s := testserver.Start(t, server.Config{HTTP: listener})
	token, delegate := s.Admin(t, "default").Token, s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token
	gateway := runGateway(t, server.GatewayConfig{URL: s.URL, Token: delegate, HTTP: listener})

	for _, url := range []string{s.URL + folderv1connect.FolderServiceReadProcedure, s.URL + "/mcp", gateway + "/mcp"} {
		if !mayCall(t, app, url) || mayCall(t, other, url) || mayCall(t, "null", url) {
			t.Errorf("%s lets in the wrong origins", url)
		}
	}
	for _, url := range []string{s.URL + "/mcp", gateway + "/mcp"} {
		for origin, want := range map[string]int{app: http.StatusOK, other: http.StatusForbidden} {
			if got := send(t, url, token, toolCall(`{"action":"read"}`), "Origin", origin); got.status != want {
				t.Errorf("%s from %s: %d %s", url, origin, got.status, got.body)
			}
		}
	}
	if mayCall(t, app, s.URL+"/ui/") || mayCall(t, app, s.URL+"/readyz") {
		t.Error("a route other than RPC and MCP is open to another origin")
	}
	if closed := testserver.Start(t, server.Config{}); mayCall(t, app, closed.URL+"/mcp") {
		t.Error("a server without AllowOrigins is open to another origin")
	}
}

func TestBadOrigins(t *testing.T) {
	for _, origin := range []string{"*", "", "null", "app.example.com", "localhost:5173", "https://*.example.com", "https://example.com/app", "https://a@example.com", "https://bücher.example"} {
		_, err := server.Open(t.Context(), server.Config{Database: testdb.SQLite(t), HTTP: server.HTTP{AllowOrigins: []string{origin}}})
		if err == nil || !strings.Contains(err.Error(), "is not an origin") {
			t.Errorf("%q: got %v", origin, err)
		}
	}
}
