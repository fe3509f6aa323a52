package server_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestReviewURLLeadsToThePages(t *testing.T) {
	config := server.Config{Database: testdb.SQLite(t), Logger: slog.New(slog.DiscardHandler), NoUI: true}
	withoutPages := testserver.Start(t, config)
	agent := withoutPages.Agent(t, "default", "agent", 0).Token
	delegate := withoutPages.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token
	config.NoUI = false
	url, _ := run(t, &config.HTTP, func(ctx context.Context) error {
		config.HTTP.Listen = ":0" // as in a container
		return server.Run(ctx, config)
	})
	url = "http://localhost" + url[strings.LastIndex(url, ":"):]

	create := toolCall(`{"action": "create", "data": {"name": "A"}}`)
	wantIn(t, send(t, url+"/mcp", agent, create).body, url+"/ui/proposals/")
	wantIn(t, send(t, url+"/folder.v1.FolderService/Create", agent, `{"folders": [{"name": "A"}]}`).body, url+"/ui/proposals/")
	// No browser knows the service by the name that a separate gateway uses.
	for _, noPages := range []string{runGateway(t, server.GatewayConfig{URL: url, Token: delegate}), withoutPages.URL} {
		reply := send(t, noPages+"/mcp", agent, create).body
		if wantIn(t, reply, "folderd proposal show"); strings.Contains(reply, "/ui/") {
			t.Errorf("got an address in %s", reply)
		}
	}
}
