package main

import (
	"context"
	"errors"

	"github.com/folderd/folderd/internal/oidc"
	"github.com/folderd/folderd/server"
)

type gatewayCmd struct {
	serviceFlags   `group:"Service"`
	listenFlags    `group:"Listener"`
	mcpFlags       `group:"MCP"`
	mcpHTTPFlags   `group:"MCP"`
	OIDCIssuer     string `group:"MCP" name:"oidc-issuer" placeholder:"URL" help:"Tell clients to sign in at this issuer, which the service must accept."`
	OIDCScopes     string `group:"MCP" name:"oidc-scopes" placeholder:"SCOPES" help:"Tell clients to ask the issuer for these scopes, between commas or spaces."`
	telemetryFlags `group:"Telemetry"`
}

func (gatewayCmd) Help() string {
	return `The gateway has no database. It checks each caller's token with the service, then speaks for that caller with its own delegate token.

Example:

	folderd token create --user gateway --delegate --output gateway.token
	folderd gateway --listen 127.0.0.1:8081 --url http://127.0.0.1:8080 --token-file gateway.token`
}

func (cmd *gatewayCmd) Run(ctx context.Context, c *console) error {
	if cmd.URL == "" {
		return errors.New("the gateway needs the service's address, such as --url http://127.0.0.1:8080")
	}
	token, err := cmd.token()
	if err != nil {
		return err
	}
	proxies, err := parseProxies(cmd.TrustedProxies)
	if err != nil {
		return err
	}
	scopes, err := oidc.ParseScopes(cmd.OIDCScopes)
	if err != nil {
		return err
	}
	if len(scopes) > 0 && cmd.OIDCIssuer == "" {
		return errors.New("--oidc-scopes needs an issuer at which to ask for them; add --oidc-issuer")
	}
	logger, flush, err := cmd.start(ctx, c, "folderd-gateway")
	if err != nil {
		return err
	}
	defer flush()
	mcp, stopExtensions, err := cmd.load(cmd.mcpHTTPFlags, logger)
	if err != nil {
		return err
	}
	defer stopExtensions()
	mcp.Issuer = cmd.OIDCIssuer
	mcp.Scopes = scopes
	mcp.TrustedProxies = proxies
	mcp.RateLimit = zeroIsOff(cmd.RateLimit)
	mcp.MaxInFlight = int(cmd.MaxInFlight)
	gatewayConfig := server.GatewayConfig{
		URL:     cmd.URL,
		Token:   token,
		CAFile:  cmd.TLSCA,
		Gateway: mcp,
		HTTP:    cmd.http(),
	}
	return server.RunGateway(ctx, gatewayConfig)
}
