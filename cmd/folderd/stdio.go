package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

type stdioCmd struct {
	User            string   `placeholder:"USER" help:"Act as this user, with that user's grants."`
	Role            []string `placeholder:"ROLE" help:"A role of that user; may be repeated."`
	Admin           bool     `help:"Act as an admin of the tenant."`
	mcpFlags        `group:"MCP"`
	target          `group:"Connection"`
	storedRuleFlags `group:"Rules, with --database"`
	telemetryFlags  `group:"Telemetry"`
}

// localUser is whom history names when stdio is not told.
const localUser = "local"

func (stdioCmd) Help() string {
	return `The client is an agent: past 100 changed folders in an hour, or --allowance, a write waits for a person to approve it.

On a database, with neither --user nor --role, the agent is the admin "local": whoever can open the database could make an admin token anyway. With --url it is the token's owner, or --user if the token is a delegate.

Examples:

	folderd stdio --database /data/folderd.db
	folderd stdio --database /data/folderd.db --user ana --no-deletes
	folderd stdio --url https://folderd.example.com --token-file ana.token`
}

func (cmd *stdioCmd) Run(ctx context.Context, c *console) error {
	logger, flush, err := cmd.start(ctx, c, "folderd")
	if err != nil {
		return err
	}
	defer flush()
	mcp, stopExtensions, err := cmd.load(mcpHTTPFlags{}, logger)
	if err != nil {
		return err
	}
	defer stopExtensions()
	if c.inIsTerminal {
		c.notef("Waiting for MCP messages on standard input. This command is for an MCP client to start; " +
			"Ctrl-C ends it.")
	}
	if cmd.URL != "" {
		err = cmd.overURL(ctx, c, mcp)
	} else {
		err = cmd.overDatabase(ctx, c, mcp)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (cmd *stdioCmd) overDatabase(ctx context.Context, c *console, mcp gateway.Config) error {
	mcp.ProposalFlags = strings.TrimSpace(cmd.asArguments())
	if cmd.Tenant != "" {
		mcp.ProposalFlags += " --tenant " + phrase.ShellWord(cmd.Tenant)
	}
	config := server.Config{RateLimit: -1, Gateway: mcp, Logger: mcp.Logger}
	cmd.addTo(&config)
	s, closeAll, err := cmd.open(ctx, c, create, config)
	if err != nil {
		return err
	}
	defer closeAll()
	as := cmd.accountability(defaultTenant)
	as.Admin = cmd.Admin || (cmd.User == "" && len(cmd.Role) == 0)
	mcp.Logger.Info("serving MCP on stdio", "tenant", as.GetTenant(), "user", as.GetUser(), "admin", as.GetAdmin())
	return s.ServeStdio(ctx, as, c.in, c.out)
}

func (cmd *stdioCmd) overURL(ctx context.Context, c *console, mcp gateway.Config) error {
	token, err := cmd.token()
	if err != nil {
		return err
	}
	service, err := cmd.client(token)
	if err != nil {
		return err
	}
	// A desktop client shows why a server did not start, but buries why each of its calls fails.
	me, err := service.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	var as *folderv1.Accountability
	switch tenant, delegate := me.GetAccountability().GetTenant(), me.GetDelegate() != ""; {
	case delegate && cmd.User == "":
		return errors.New("a delegate token has no rights of its own; say for whom it speaks with --user")
	case delegate:
		as = cmd.accountability(cmp.Or(tenant, defaultTenant))
	case cmd.User != "" || len(cmd.Role) > 0 || cmd.Admin || cmp.Or(cmd.Tenant, tenant) != tenant:
		return errors.New("only a delegate token can speak for someone else; " +
			"leave out --user, --role, --admin and --tenant to act as the token's owner")
	}
	transport, err := dial.Transport(cmd.URL, cmd.TLSCA)
	if err != nil {
		return err
	}
	mcp.ProposalFlags = "--url " + phrase.ShellWord(cmd.URL) + " --token THEIR_OWN_TOKEN"
	mcp.RateLimit = -1 // The service has its own limit.
	g, err := gateway.New(transport, token, mcp)
	if err != nil {
		return err
	}
	return g.ServeStdio(ctx, as, c.in, c.out)
}

func (cmd *stdioCmd) accountability(tenant string) *folderv1.Accountability {
	as := &folderv1.Accountability{
		Tenant: cmp.Or(cmd.Tenant, tenant),
		User:   cmp.Or(cmd.User, localUser),
		Roles:  cmd.Role,
		Admin:  cmd.Admin,
	}
	if len(cmd.Role) > 0 {
		as.Role = cmd.Role[0]
	}
	return as
}
