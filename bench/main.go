// Command bench measures folderd, checking every reply. docs/performance.md says how to run it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

// settings are the flags that every benchmark shares.
type settings struct {
	Postgres    string        `placeholder:"URL" help:"A PostgreSQL server on which to make and drop a scratch database. Without it, SQLite."`
	Binary      string        `placeholder:"FILE" help:"The folderd to measure. Without it, one built from this checkout."`
	Folders     int           `default:"100000" help:"The size of the tree."`
	Connections int           `default:"16"`
	Duration    time.Duration `default:"5s" help:"How long to measure each kind of call."`
	Turns       uint          `default:"5" help:"Into how many turns to split that time. Calls that are compared take turns."`
	Only        string        `help:"Measure only the calls whose name holds this text."`
}

func (s *settings) Validate() error {
	if s.Folders < 10_000 || s.Connections < 1 || s.Turns < 1 {
		return errors.New("use at least 10000 folders, 1 connection and 1 turn")
	}
	return nil
}

func main() {
	var cli struct {
		settings
		Compare    compareCmd    `cmd:"" default:"withargs" help:"Drive the folders tool, and a peer's beside it."`
		Scale      scaleCmd      `cmd:"" help:"Compare a tree with one ten times its size."`
		Rules      rulesCmd      `cmd:"" help:"Time rules that change many folders, and their undos, beside an import."`
		Imports    importsCmd    `cmd:"" help:"Time the undo of the whole tree's import, beside that import."`
		Files      filesCmd      `cmd:"" help:"Time reporting, filing and listing files, beside the same work on folders."`
		Drafts     draftsCmd     `cmd:"" help:"Time an approval beside a direct write, and a read in a draft beside a plain one."`
		Steps      stepsCmd      `cmd:"" help:"Time many moves as the steps of a plan, beside the same in one update."`
		Upgrade    upgradeCmd    `cmd:"" help:"Time the migration of a database that an older release has filled."`
		Pages      pagesCmd      `cmd:"" help:"Time the review pages over a large tree and large proposals."`
		Grants     grantsCmd     `cmd:"" help:"Time a user who has thousands of grants."`
		Neighbours neighboursCmd `cmd:"" help:"Time one tenant's calls beside another's slow reads."`
		Watchers   watchersCmd   `cmd:"" help:"Time writes and reads beside many Watch streams."`
		Memory     memoryCmd     `cmd:"" help:"Make the largest reads and writes under a memory cap."`
		Reads      readsCmd      `cmd:"" help:"Compare reads that should cost alike, and time calls on awkward shapes."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	debug.SetGCPercent(800) // the client shares its cores with the server
	command := kong.Parse(&cli, kong.BindFor(ctx))
	fmt.Printf("%d cores, %s, %d connections, %v a call\n",
		runtime.NumCPU(), runtime.Version(), cli.Connections, cli.Duration)
	command.FatalIfErrorf(command.Run(&cli.settings))
}
