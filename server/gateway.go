package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/weburl"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// RunGateway serves MCP alone until ctx ends. It is ready while the service accepts its token.
func RunGateway(ctx context.Context, config GatewayConfig) error {
	if config.Token == "" {
		return errors.New("the gateway needs a delegate token; " +
			"make one with: folderd token create --delegate --user gateway")
	}
	transport, err := dial.Transport(config.URL, config.CAFile)
	if err != nil {
		return err
	}
	if config.HTTP.AllowOrigins, err = parseOrigins(config.HTTP.AllowOrigins); err != nil {
		return err
	}
	config.Gateway.TrustedOrigins = config.HTTP.AllowOrigins
	metrics := newRegistry()
	config.Gateway.Metrics = metrics
	config.Gateway.Logger = cmp.Or(config.Gateway.Logger, slog.Default())
	g, err := gateway.New(transport, config.Token, config.Gateway)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mountGateway(mux, g)

	access := folderv1connect.NewAccessServiceClient(connect.NewClient(transport, dial.Bearer(config.Token)))
	ready := func(ctx context.Context) error {
		me, err := access.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
		if err == nil && me.GetDelegate() == "" {
			return errors.New("the gateway's token is not a delegate token; " +
				"make one with: folderd token create --delegate --user gateway")
		}
		return err
	}
	l := &listener{
		HTTP: config.HTTP, mux: mux, routes: mux, logger: config.Gateway.Logger,
		metrics: metrics, ready: ready, drain: func() {},
	}
	return l.serve(ctx)
}

func mountGateway(mux *http.ServeMux, g *gateway.Gateway) {
	mux.Handle(weburl.MCPPath, g)
	mux.Handle(weburl.ResourceMetadataPath, g)
	mux.Handle(weburl.ResourceMetadataPath+"/", g)
}
