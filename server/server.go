// Package server runs folderd: the service with its MCP gateway, or the gateway alone.
//
// A program embeds it to add tools and hooks of its own; see examples/hello-world.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/oidc"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service"
	"github.com/folderd/folderd/web"
)

// Server is the service and its built-in gateway, over an open database.
type Server struct {
	config  Config
	service *service.Service
	rpc     *connect.Server
	gateway *gateway.Gateway
	issuer  *oidc.Verifier
	metrics *prometheus.Registry
}

// Run opens the database and serves until ctx ends.
func Run(ctx context.Context, config Config) error {
	s, err := Open(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(s.Serve(ctx), s.Close())
}

// Open opens the database, and migrates it if need be. It listens nowhere yet.
func Open(ctx context.Context, config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	origins, err := parseOrigins(config.HTTP.AllowOrigins)
	if err != nil {
		return nil, err
	}
	config.HTTP.AllowOrigins = origins
	config.Gateway.TrustedOrigins = origins
	s := &Server{config: config, metrics: newRegistry()}

	s.issuer, err = oidc.New(oidc.Config(config.OIDC), config.Logger)
	if err != nil {
		return nil, err
	}
	scopes, err := oidc.ParseScopes(config.OIDC.Scopes)
	if err != nil {
		return nil, err
	}
	rules := service.Rules{
		UniqueNames:   config.UniqueNames,
		NoUniqueNames: config.NoUniqueNames,
		Cascade:       config.Cascade,
		Local:         config.LocalRules,
	}
	s.service, err = service.Open(ctx, service.Config{
		Database:           cmp.Or(config.Database, "folderd.db"),
		PoolSize:           config.PoolSize,
		Distribute:         config.Distribute,
		Rules:              rules,
		HistoryRetention:   config.HistoryRetention,
		OIDC:               s.issuer,
		RateLimit:          config.RateLimit,
		MaxInFlight:        config.MaxInFlight,
		TrustedProxies:     config.TrustedProxies,
		DelegatesReadOnly:  config.Gateway.ReadOnly,
		DelegatesNoDeletes: config.Gateway.NoDeletes,
		DelegatesAllowance: config.Gateway.Allowance,
		PublicURL:          config.Gateway.PublicURL,
		NotifyURL:          config.NotifyURL,
		NotifySecret:       config.NotifySecret,
		Clock:              config.Clock,
		Logger:             config.Logger,
		Metrics:            s.metrics,
	})
	if err != nil {
		return nil, err
	}
	s.rpc = s.service.Server()

	mcp := config.Gateway
	mcp.Issuer = config.OIDC.Issuer
	mcp.Scopes = scopes
	mcp.Metrics = s.metrics
	mcp.Logger = config.Logger
	mcp.RateLimit = config.RateLimit
	mcp.MaxInFlight = config.MaxInFlight
	mcp.TrustedProxies = config.TrustedProxies
	s.gateway, err = gateway.New(connectinprocess.New(s.rpc), s.service.DelegateToken(), mcp)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the database.
func (s *Server) Close() error { return s.service.Close() }

// Operator returns an in-process client that is an admin of the tenant, and may also make a
// delegate token for all tenants. Pass it to client.From.
func (s *Server) Operator(tenant string) *connect.Client {
	return s.Client(s.service.OperatorToken(tenant))
}

// SyncClient returns an in-process client for a tenant's Directus sync. It is the admin "directus-sync".
func (s *Server) SyncClient(tenant string) *connect.Client {
	return s.Client(s.service.SyncToken(tenant))
}

// Client returns an in-process client that sends the token.
func (s *Server) Client(token string) *connect.Client {
	return connect.NewClient(connectinprocess.New(s.rpc), dial.Bearer(token))
}

// HasTokens reports whether a token was ever made, in any tenant.
func (s *Server) HasTokens(ctx context.Context) (bool, error) { return s.service.HasTokens(ctx) }

// ServeStdio serves MCP to one client, as the given user, until in or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, as *folderv1.Accountability, in io.Reader, out io.Writer) error {
	return s.gateway.ServeStdio(ctx, as, in, out)
}

// Serve serves RPC, MCP, the review pages and health until ctx ends. Then it fails readiness, ends Watch
// streams and waits for the calls in flight. It may be called once.
func (s *Server) Serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mountRPC(mux, s.rpc)
	mountGateway(mux, s.gateway)
	var routes http.Handler = mux
	if !s.config.NoUI {
		routes = withBaseURL(mux)
		err := web.Mount(mux, connectinprocess.New(s.rpc), web.Config{
			PublicURL:      s.config.Gateway.PublicURL,
			TrustedProxies: s.config.TrustedProxies,
			Clock:          s.config.Clock,
			Logger:         s.config.Logger,
			Issuer:         s.issuer,
		})
		if err != nil {
			return err
		}
	}

	var maintenance sync.WaitGroup
	defer maintenance.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	maintenance.Go(func() { s.service.Maintain(ctx) })
	maintenance.Go(func() { s.service.RecordRevocations(ctx) })
	l := &listener{
		HTTP: s.config.HTTP, mux: mux, routes: routes, logger: s.config.Logger, metrics: s.metrics,
		services: serviceNames(), ready: s.service.Ping, drain: s.service.Drain,
	}
	l.OnListen = func(url string) {
		if !s.config.NoUI && !isEveryInterface(url) {
			s.service.SetListenURL(url)
		}
		maintenance.Go(func() { s.service.Notify(ctx) })
		if s.config.HTTP.OnListen != nil {
			s.config.HTTP.OnListen(url) // first, because it may make a token
		}
		s.adviseFirstToken(ctx)
	}
	return l.serve(ctx)
}

func isEveryInterface(url string) bool {
	return strings.Contains(url, "://[::]:") || strings.Contains(url, "://0.0.0.0:")
}

// withBaseURL tells the service by which address each client has reached it. A server that listens on
// every interface, as in a container, knows no other address for its pages.
func withBaseURL(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := wire.Request{BaseURL: weburl.Base(r, nil)}
		next.ServeHTTP(w, r.WithContext(wire.WithRequest(r.Context(), request)))
	})
}

const defaultTokenAdvice = "make one with: folderd token create --user admin --admin --database DATABASE, " +
	"or in Go with CreateToken on client.From(server.Operator(tenant))"

// adviseFirstToken tells the owner of a new database how to let anyone in.
func (s *Server) adviseFirstToken(ctx context.Context) {
	has, err := s.HasTokens(ctx)
	if err == nil && !has { // readiness reports a database that does not answer
		s.config.Logger.Warn("there is no token yet; " + cmp.Or(s.config.FirstTokenAdvice, defaultTokenAdvice))
	}
}
