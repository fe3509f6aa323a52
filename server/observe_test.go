package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

func TestMetrics(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		logger, log := newLog(t)
		s := testserver.Start(t, server.Config{Database: database, Logger: logger, HTTP: server.HTTP{MetricsListen: "127.0.0.1:0"}})
		token := s.Admin(t, "default").Token
		send(t, s.URL+"/mcp", token, toolCall(`{"action":"create","data":{"name":"a"}}`))
		send(t, s.URL+"/mcp", token, toolCall(`{"action":"delete","keys":["/missing"]}`))
		send(t, s.URL+"/mcp", token, strings.Replace(toolCall(`{}`), "folders", "made_up", 1))

		metrics := send(t, regexp.MustCompile(`http://\S+/metrics`).FindString(log()), "", "").body
		wantIn(t, metrics,
			`folderd_rpc_duration_seconds_count{code="OK",rpc="Create"} 1`,
			`folderd_rpc_duration_seconds_count{code="NOT_FOUND",rpc="Delete"} 1`,
			`folderd_tool_duration_seconds_count{code="OK",tool="folders"} 1`,
			`folderd_tool_duration_seconds_count{code="NOT_FOUND",tool="folders"} 1`,
			"folderd_lock_wait_seconds_count 3", // the token, the create and the delete
			`go_sql_open_connections{db_name="folderd"}`, `go_sql_wait_duration_seconds_total{db_name="folderd"}`, "go_goroutines")
		if strings.Contains(metrics, "made_up") {
			t.Error("a client chose a label")
		}
		if public := send(t, s.URL+"/metrics", token, ""); public.status != http.StatusNotFound {
			t.Errorf("/metrics on the main port gives %d", public.status)
		}
	})
}

func TestRequestID(t *testing.T) {
	serviceLogger, serviceLog := newLog(t)
	gatewayLogger, gatewayLog := newLog(t)
	s := testserver.Start(t, server.Config{Logger: serviceLogger})
	token := s.Admin(t, "default").Token
	config := server.GatewayConfig{URL: s.URL, Token: s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token}
	config.Gateway.Logger = gatewayLogger
	mcp, rpc := runGateway(t, config)+"/mcp", s.URL+folderv1connect.FolderServiceDeleteProcedure

	for sent, kept := range map[string]bool{"from-the-client": true, "": false, `not "plain" text`: false} {
		for url, body := range map[string]string{rpc: `{"ids":["/missing"]}`, mcp: toolCall(`{"action":"delete","keys":["/missing"]}`)} {
			got := send(t, url, token, body, "X-Request-Id", sent)
			id := got.header.Get("X-Request-Id")
			if id == "" || (id == sent) != kept {
				t.Fatalf("sent %q to %s, and got %q", sent, url, id)
			}
			wantIn(t, got.body, "NOT_FOUND", id)
			line := "tenant=default user=admin request_id=" + id
			if wantIn(t, serviceLog(), line); url == mcp {
				wantIn(t, gatewayLog(), line)
			}
		}
	}
	if logs := serviceLog() + gatewayLog(); strings.Contains(logs, token) || strings.Contains(logs, config.Token) {
		t.Error("a token was logged")
	}
}

// An alert on the level ERROR should mean that the server is at fault.
func TestRefusalsAreNotErrors(t *testing.T) {
	logger, log := newLog(t)
	s := testserver.Start(t, server.Config{Logger: logger})
	token := s.Admin(t, "default").Token
	for body, code := range map[string]string{"{": "INVALID_PAYLOAD", strings.Repeat(" ", 4<<20+1): "LIMIT_EXCEEDED"} {
		wantIn(t, send(t, s.URL+folderv1connect.FolderServiceReadProcedure, token, body).body, code)
		wantIn(t, log(), "level=INFO msg=rpc name=Read code="+code)
	}
}
