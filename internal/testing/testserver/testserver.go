// Package testserver runs a real folderd on loopback for the length of a test.
package testserver

import (
	"cmp"
	"context"
	"log/slog"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// Server is a running server.
type Server struct {
	*server.Server
	// URL is its base URL; MCP is at URL + "/mcp".
	URL       string
	transport connect.Transport
}

// Start starts a server. Unless config says otherwise it has a new SQLite database and no rate
// limit, and logs only errors, to the test's output.
func Start(t testing.TB, config server.Config) *Server {
	t.Helper()
	if config.Database == "" {
		config.Database = testdb.SQLite(t)
	}
	config.RateLimit = cmp.Or(config.RateLimit, -1)
	config.Logger = cmp.Or(config.Logger, errorLog(t))

	testdb.Shard(t, config.Database, func(distribute bool) error {
		migration := server.Config{Database: config.Database, Distribute: distribute, Logger: errorLog(t)}
		migrated, err := server.Open(t.Context(), migration)
		if err != nil {
			return err
		}
		return migrated.Close()
	})

	s := &Server{}
	s.URL = background(t, &config.HTTP, func(ctx context.Context) (err error) {
		if s.Server, err = server.Open(ctx, config); err != nil {
			return err
		}
		defer s.Close()
		return s.Serve(ctx)
	})
	var err error
	if s.transport, err = dial.Transport(s.URL, config.HTTP.CertFile); err != nil {
		t.Fatal(err)
	}
	return s
}

// InProcess makes clients for a server that does not serve, and so does no upkeep in the background.
func InProcess(s *server.Server) *Server { return &Server{Server: s} }

// StartGateway starts a separate gateway for all tenants in front of s, and returns its base URL.
func (s *Server) StartGateway(t testing.TB, mcp gateway.Config) string {
	t.Helper()
	mcp.RateLimit = cmp.Or(mcp.RateLimit, -1)
	mcp.Logger = cmp.Or(mcp.Logger, errorLog(t))
	delegate := s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true, AllTenants: true})
	config := server.GatewayConfig{URL: s.URL, Token: delegate.Token, Gateway: mcp}
	return background(t, &config.HTTP, func(ctx context.Context) error { return server.RunGateway(ctx, config) })
}

func errorLog(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
}

// background runs serve on a free port until the test ends, and returns its URL.
func background(t testing.TB, http *server.HTTP, serve func(context.Context) error) string {
	t.Helper()
	listening, ended := make(chan string, 1), make(chan error, 1)
	http.Listen, http.OnListen = "127.0.0.1:0", func(url string) { listening <- url }
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- serve(ctx) }()
	select {
	case err := <-ended:
		cancel()
		t.Fatal(err)
		return ""
	case url := <-listening:
		t.Cleanup(func() {
			cancel()
			if err := <-ended; err != nil {
				t.Error(err)
			}
		})
		return url
	}
}

// Client calls a server over HTTP with one token.
type Client struct {
	folderv1connect.FolderServiceClient
	folderv1connect.FileServiceClient
	folderv1connect.AccessServiceClient
	folderv1connect.ReviewServiceClient
	folderv1connect.SyncServiceClient
	// Token is the secret, and TokenID what RevokeToken takes.
	Token, TokenID string
}

// Client returns a client that sends the token.
func (s *Server) Client(token string) *Client {
	client := s.Server.Client(token)
	if s.transport != nil {
		client = connect.NewClient(s.transport, dial.Bearer(token))
	}
	return &Client{
		FolderServiceClient: folderv1connect.NewFolderServiceClient(client),
		FileServiceClient:   folderv1connect.NewFileServiceClient(client),
		AccessServiceClient: folderv1connect.NewAccessServiceClient(client),
		ReviewServiceClient: folderv1connect.NewReviewServiceClient(client),
		SyncServiceClient:   folderv1connect.NewSyncServiceClient(client),
		Token:               token,
	}
}

// Token makes a token as the operator, which is one change in the tenant's history.
func (s *Server) Token(t testing.TB, tenant string, request *folderv1.CreateTokenRequest) *Client {
	t.Helper()
	made, err := folderv1connect.NewAccessServiceClient(s.Operator(tenant)).CreateToken(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	client := s.Client(made.GetSecret())
	client.TokenID = made.GetToken().GetId()
	return client
}

// Admin returns a client for the user "admin", an admin of the tenant.
func (s *Server) Admin(t testing.TB, tenant string) *Client {
	t.Helper()
	return s.Token(t, tenant, &folderv1.CreateTokenRequest{User: "admin", Admin: true})
}

// User returns a client for a user who has no rights yet.
func (s *Server) User(t testing.TB, tenant, user string, roles ...string) *Client {
	t.Helper()
	return s.Token(t, tenant, &folderv1.CreateTokenRequest{User: user, Roles: roles})
}

// Agent returns a client with an agent token. Its user is an admin, so only what binds an agent holds it back.
func (s *Server) Agent(t testing.TB, tenant, user string, allowance int64) *Client {
	t.Helper()
	return s.Token(t, tenant, &folderv1.CreateTokenRequest{User: user, Admin: true, Agent: true, Allowance: &allowance})
}

// Grant gives a user actions on a folder.
func (c *Client) Grant(t testing.TB, user, folder string, actions ...folderv1.Action) *folderv1.Grant {
	t.Helper()
	subject := &folderv1.Subject{Kind: &folderv1.Subject_User{User: user}}
	made, err := c.CreateGrant(t.Context(), &folderv1.CreateGrantRequest{
		Subject: subject, Folder: folder, Actions: actions,
	})
	if err != nil {
		t.Fatal(err)
	}
	return made.GetGrant()
}
