package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/cmd/folderd/internal/directussync"
	"github.com/folderd/folderd/server"
)

type syncCmd struct {
	Status        syncStatusCmd        `cmd:"" help:"Say how far the Directus sync is, and what holds it up."`
	AcceptDeletes syncAcceptDeletesCmd `cmd:"" help:"Let the sync make the many deletes for which it has stopped."`
	Reset         syncResetCmd         `cmd:"" help:"Make the next pass a first pass, which deletes nothing."`
	Directus      syncDirectusCmd      `cmd:"" help:"Run the sync apart from the server."`
}

func (syncCmd) Help() string { return syncStatusCmd{}.Help() }

// directusFlags say which Directus to sync with.
type directusFlags struct {
	DirectusURL       string `placeholder:"URL" help:"The base address of a Directus to keep in step with the tree."`
	DirectusToken     string `placeholder:"TOKEN" help:"The static token of one of its admins."`
	DirectusTokenFile string `placeholder:"FILE" help:"Read --directus-token from this file, before each pass."`
	State             string `placeholder:"FILE" help:"The state file of an earlier release's sync, to take over once."`
}

func (f directusFlags) syncConfig() (directussync.Config, error) {
	token := func() (string, error) { return secret(f.DirectusToken, f.DirectusTokenFile, "--directus-token-file") }
	config := directussync.Config{
		DirectusURL:   f.DirectusURL,
		DirectusToken: rotating(token, f.DirectusTokenFile),
		StateFile:     f.State,
	}
	switch {
	case f.DirectusURL == "":
		return config, errors.New("give --directus-url, with the base address of Directus")
	case f.DirectusToken == "" && f.DirectusTokenFile == "":
		return config, errors.New("give --directus-token or --directus-token-file, " +
			"with the static token of a Directus admin")
	}
	return config, config.Check()
}

// rotating returns a source of a token that reads its file anew each time. A pipe can be read only once.
func rotating(read func() (string, error), file string) func() (string, error) {
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		return read
	}
	return sync.OnceValues(read)
}

// builtInSyncFlags are those with which a server runs the sync itself.
type builtInSyncFlags struct {
	directusFlags
	DirectusTenant string `default:"default" placeholder:"NAME" help:"The tenant whose tree is synced."`
	DirectusEvery  span   `default:"10s" placeholder:"TIME" help:"How often to look for editors' changes."`
}

// prepareSync checks the flags. It returns a function that runs their sync, if any, until its context ends.
func (f builtInSyncFlags) prepareSync(logger *slog.Logger) (func(context.Context, *server.Server), error) {
	if f.DirectusURL == "" && f.DirectusToken == "" && f.DirectusTokenFile == "" {
		return func(context.Context, *server.Server) {}, nil
	}
	if f.DirectusEvery == 0 {
		return nil, errors.New("--directus-every must be more than 0, such as 10s")
	}
	config, err := f.syncConfig()
	config.Print = func(line string) { logger.Info("Directus sync", "report", line) }
	failed := func(err error) { logger.Error("the Directus sync is stuck, and keeps trying", "cause", err) }
	return func(ctx context.Context, s *server.Server) {
		config.Folderd = client.From(s.SyncClient(f.DirectusTenant))
		directussync.New(config).Run(ctx, time.Duration(f.DirectusEvery), failed)
	}, err
}

type syncDirectusCmd struct {
	directusFlags
	Every         span `placeholder:"TIME" help:"Keep running, and look for editors' changes this often, such as 10s."`
	DryRun        bool `help:"Show what one pass would do, but store nothing."`
	AcceptDeletes bool `help:"Go on even if a pass would delete more than 100 folders in folderd."`
	target        `group:"Connection"`
	ruleFlags     `group:"Rules, with --database"`
}

func (syncDirectusCmd) Help() string {
	return `"folderd serve --directus-url URL" runs the same sync inside the server. Both tokens must be admins'.

Example:

	folderd sync directus --directus-url http://127.0.0.1:8055 --directus-token-file directus.token --dry-run`
}

func (cmd *syncDirectusCmd) Validate() error {
	if cmd.DryRun && cmd.Every > 0 {
		return errors.New("--dry-run shows one pass; leave out --every")
	}
	return nil
}

func (cmd *syncDirectusCmd) Run(ctx context.Context, c *console) error {
	config, err := cmd.syncConfig()
	if err != nil {
		return err
	}
	missing := create
	if cmd.DryRun {
		missing = pretend
	}
	service, err := cmd.connect(ctx, c, missing, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()

	status := &passStatus{}
	config.Folderd, config.DryRun, config.AcceptDeletes = service.Client, cmd.DryRun, cmd.AcceptDeletes
	config.Print, config.Progress = func(line string) { c.printf("%s", line) }, status.set
	syncer := directussync.New(config)
	stop := status.show(ctx, c)
	defer stop()

	if cmd.Every > 0 {
		pause := time.Duration(cmd.Every)
		syncer.Run(ctx, pause, func(err error) {
			c.fail(err)
			c.notef("The sync tries again every %v.", pause)
		})
		return nil
	}
	err = syncer.Pass(ctx)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; the next pass completes this one")
	}
	return err
}

// statusInterval is how long a pass runs before it shows progress, and how often it does so.
const statusInterval = 3 * time.Second

// passStatus shows what a long pass is doing. It prints whole lines, because a sync mostly writes to a log.
type passStatus struct {
	mu      sync.Mutex
	text    string
	started time.Time
}

func (s *passStatus) set(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.text == "" {
		s.started = time.Now()
	}
	s.text = text
}

// show prints the status until the returned function is called.
func (s *passStatus) show(ctx context.Context, c *console) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(statusInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				s.print(c)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *passStatus) print(c *console) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if elapsed := time.Since(s.started); s.text != "" && elapsed >= statusInterval {
		c.notef("%s (%v so far)", s.text, elapsed.Round(time.Second))
	}
}
