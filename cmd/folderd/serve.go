package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/folderd/folderd/server"
)

type serveCmd struct {
	databaseFlags    `group:"Storage"`
	PoolSize         uint32 `group:"Storage" default:"16" help:"Connections to the database, at most."`
	HistoryRetention span   `group:"Storage" placeholder:"TIME" help:"Forget changes older than this, such as 90d (default: keep them for ever)."`
	storedRuleFlags  `group:"Storage"`
	listenFlags      `group:"Listener"`
	NoUI             bool `group:"Listener" name:"no-ui" help:"Do not serve the review pages at /ui/."`
	mcpFlags         `group:"MCP"`
	mcpHTTPFlags     `group:"MCP"`
	OIDC             oidcFlags `group:"OIDC" embed:"" prefix:"oidc-"`
	notifyFlags      `group:"Notifications"`
	builtInSyncFlags `group:"Directus"`
	telemetryFlags   `group:"Telemetry"`
}

type notifyFlags struct {
	NotifyURL        string `placeholder:"URL" help:"Post JSON to this webhook when a proposal is made or decided."`
	NotifySecret     string `placeholder:"SECRET" help:"Sign it as Standard Webhooks does, with this secret in base64."`
	NotifySecretFile string `placeholder:"FILE" help:"Read --notify-secret from this file."`
}

func (serveCmd) Help() string {
	return `Serves Connect, gRPC and gRPC-Web, with MCP at /mcp, the review pages at /ui/, and probes at /healthz and /readyz. On a database with no token yet, it makes an admin's and an agent's if it runs in a terminal, and otherwise logs how to.

Examples:

	folderd serve
	folderd serve --directus-url http://127.0.0.1:8055 --directus-token-file directus.token
	folderd serve --listen :8080 --database-file /run/secrets/database --history-retention 90d`
}

func (cmd *serveCmd) Run(ctx context.Context, c *console) error {
	logger, flush, err := cmd.start(ctx, c, "folderd")
	if err != nil {
		return err
	}
	defer flush()
	config := server.Config{
		PoolSize:         int(cmd.PoolSize),
		HistoryRetention: time.Duration(cmd.HistoryRetention),
		RateLimit:        zeroIsOff(cmd.RateLimit),
		MaxInFlight:      int(cmd.MaxInFlight),
		OIDC:             cmd.OIDC.config(),
		Logger:           logger,
		HTTP:             cmd.http(),
		NoUI:             cmd.NoUI,
		FirstTokenAdvice: "make one with: folderd token create --user admin --admin" + cmd.asArguments(),
	}
	cmd.addTo(&config)
	if config.Database, err = cmd.database(); err != nil {
		return err
	}
	config.NotifyURL = cmd.NotifyURL
	if config.NotifySecret, err = secret(cmd.NotifySecret, cmd.NotifySecretFile, "--notify-secret-file"); err != nil {
		return err
	}
	if config.TrustedProxies, err = parseProxies(cmd.TrustedProxies); err != nil {
		return err
	}
	runSync, err := cmd.prepareSync(logger)
	if err != nil {
		return err
	}
	var stopExtensions func()
	if config.Gateway, stopExtensions, err = cmd.load(cmd.mcpHTTPFlags, logger); err != nil {
		return err
	}
	defer stopExtensions()

	var s *server.Server
	var syncing sync.WaitGroup
	syncCtx, stopSync := context.WithCancel(ctx)
	defer stopSync()
	// The first tokens are shown only once, so this waits for the listener: a busy port must not use them up.
	config.HTTP.OnListen = func(url string) {
		if err := cmd.welcome(ctx, c, s, url); err != nil && ctx.Err() == nil {
			logger.Error("making the first token", "cause", err)
		}
		syncing.Go(func() { runSync(syncCtx, s) })
	}
	if s, err = server.Open(ctx, config); err != nil {
		return err
	}
	err = s.Serve(ctx)
	stopSync()
	syncing.Wait()
	return errors.Join(err, s.Close())
}
