// Command folderd serves a tree of virtual folders over RPC and MCP, and manages it from a terminal.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/folderd/folderd/internal/tune"
)

type commands struct {
	Serve       serveCmd       `cmd:"" group:"Run" help:"Serve RPC and MCP over a database."`
	Gateway     gatewayCmd     `cmd:"" group:"Run" help:"Serve MCP alone, in front of a service."`
	Stdio       stdioCmd       `cmd:"" group:"Run" help:"Serve MCP to a desktop client on standard input and output."`
	Import      importCmd      `cmd:"" group:"Folders" help:"Bring a tree in from a file."`
	Export      exportCmd      `cmd:"" group:"Folders" help:"Write the tree out as JSON, CSV or paths."`
	Apply       applyCmd       `cmd:"" group:"Folders" help:"Run a plan of changes from a JSON file."`
	Tree        treeCmd        `cmd:"" group:"Folders" help:"Show an outline of the tree."`
	Survey      surveyCmd      `cmd:"" group:"Folders" help:"Say what is untidy in the tree, and how to mend it."`
	History     historyCmd     `cmd:"" group:"Folders" help:"Show who changed what."`
	Undo        undoCmd        `cmd:"" group:"Folders" help:"Reverse a change, or all changes since a moment."`
	Draft       draftCmd       `cmd:"" group:"Folders" help:"Work on a change over several steps, and submit it for approval."`
	Proposal    proposalCmd    `cmd:"" group:"Folders" help:"Read, approve and reject the writes that wait for a person."`
	Sync        syncCmd        `cmd:"" group:"Folders" help:"Keep the tree in step with another system."`
	Token       tokenCmd       `cmd:"" group:"Access" help:"Make, list and revoke bearer tokens."`
	Grant       grantCmd       `cmd:"" group:"Access" help:"Say who may do what in which folders."`
	Hide        hideCmd        `cmd:"" group:"Access" help:"Hide fields from users and roles."`
	Migrate     migrateCmd     `cmd:"" group:"Operate" help:"Create the database's tables, or bring them up to date."`
	Check       checkCmd       `cmd:"" group:"Operate" help:"Look for damage in a database, and repair it."`
	Backup      backupCmd      `cmd:"" group:"Operate" help:"Copy a SQLite database, also while it is in use."`
	Healthcheck healthcheckCmd `cmd:"" group:"Operate" help:"Ask a server whether it is ready."`
	Version     versionCmd     `cmd:"" group:"Operate" help:"Print the version."`
}

const description = `A tree of virtual folders, for programs over RPC and for AI agents over MCP.

Each flag is also an environment variable: --pool-size is FOLDERD_POOL_SIZE.`

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// With the handler gone, a second signal kills the process.
	context.AfterFunc(ctx, stop)
	tune.Collector()
	os.Exit(run(ctx, os.Args[1:], systemConsole()))
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, c *console) int {
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args = append([]string{"version"}, args[1:]...)
	}
	dropEmptyVariables()
	helped := false
	parsed, err := kong.Must(&commands{},
		kong.Name("folderd"),
		kong.Description(description),
		kong.DefaultEnvars("FOLDERD"),
		kong.Writers(c.out, c.err),
		kong.Exit(func(int) { helped = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.ValueFormatter(func(v *kong.Value) string { return v.Help }),
		kong.BindFor(ctx),
		kong.Bind(c),
	).Parse(args)
	if helped {
		return 0
	}
	if err == nil {
		err = resolveExclusiveFlags(parsed)
	}
	if err != nil {
		c.fail(fmt.Errorf("%w (add --help for usage)", err))
		return exitUsage
	}
	if err := runSelected(ctx, parsed, c); err != nil {
		c.fail(err)
		return exitFailure
	}
	return 0
}

// A connectedCmd needs a tree that exists, and has nothing to do before it connects. Any other command has a Run
// method, which kong calls.
type connectedCmd interface {
	connect(context.Context, *console, ifMissing, ruleFlags) (*connection, error)
	runOn(context.Context, *console, *connection) error
}

func runSelected(ctx context.Context, parsed *kong.Context, c *console) error {
	cmd, ok := parsed.Selected().Target.Addr().Interface().(connectedCmd)
	if !ok {
		return parsed.Run()
	}
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	return cmd.runOn(ctx, c, service)
}

// dropEmptyVariables makes an empty setting mean the default, as Compose files and templates expect.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "FOLDERD_") {
			os.Unsetenv(name)
		}
	}
}
