// Package gateway offers the folder service to AI agents over MCP.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/netip"

	"connectrpc.com/connect/v2"
	"github.com/prometheus/client_golang/prometheus"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Config configures a gateway. Its zero value works.
type Config struct {
	Hooks                                *Hooks
	ReadOnly, NoDeletes, AllowQueryToken bool
	ConfirmAbove                         int
	Instructions                         string
	PublicURL                            string
	Issuer                               string
	RateLimit, MaxInFlight               int
	TrustedProxies                       []netip.Prefix
	Logger                               *slog.Logger
	Metrics                              prometheus.Registerer
}

// Hooks adds tools and listeners to a gateway.
type Hooks struct{}

// Gateway serves MCP.
type Gateway struct{}

// New makes a gateway.
func New(service connect.Transport, token string, config Config) (*Gateway, error) {
	return &Gateway{}, nil
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusNotImplemented)
}

// ServeStdio serves one client.
func (g *Gateway) ServeStdio(ctx context.Context, as *folderv1.Accountability, in io.Reader, out io.Writer) error {
	return errors.ErrUnsupported
}
