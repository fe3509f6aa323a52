package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/folderd/folderd/cmd/folderd/internal/directussync"
)

type syncCmd struct {
	Directus syncDirectusCmd `cmd:"" help:"Keep the tree and the folders of a Directus the same, both ways."`
}

func (syncCmd) Help() string {
	return `Example:

	folderd sync directus --directus-url http://127.0.0.1:8055 --directus-token-file directus.token --state sync.json`
}

type syncDirectusCmd struct {
	DirectusURL       string `required:"" placeholder:"URL" help:"The base address of Directus."`
	DirectusToken     string `placeholder:"TOKEN" help:"The static token of one of its admins."`
	DirectusTokenFile string `placeholder:"FILE" help:"Read --directus-token from this file."`
	State             string `required:"" placeholder:"FILE" help:"Where a pass leaves what the next one needs. The first pass makes it."`
	Every             span   `placeholder:"TIME" help:"Keep running, with this pause (such as 10s) between passes."`
	DryRun            bool   `help:"Show what one pass would do, but store nothing."`
	AcceptDeletes     bool   `help:"Go on even if a pass would delete more than 100 folders in folderd."`
	target            `group:"Connection"`
	ruleFlags         `group:"Rules, with --database"`
}

func (syncDirectusCmd) Help() string {
	return `A pass brings each side's changes to the other, under the same ids. Where both changed one thing, Directus wins. Folders with files are held, and no file loses its folder. Both tokens must be admins'.

Example:

	folderd sync directus --directus-url http://127.0.0.1:8055 --directus-token-file directus.token --state sync.json --every 10s`
}

func (cmd *syncDirectusCmd) Validate() error {
	if cmd.DryRun && cmd.Every > 0 {
		return errors.New("--dry-run shows one pass; leave out --every")
	}
	return nil
}

func (cmd *syncDirectusCmd) Run(ctx context.Context, c *console) error {
	token, err := secret(cmd.DirectusToken, cmd.DirectusTokenFile, "--directus-token-file")
	if err != nil {
		return err
	}
	if token == "" {
		return errors.New("give --directus-token or --directus-token-file, with the static token of a Directus admin")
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
	syncer, err := directussync.New(directussync.Config{
		Folderd: service.Client, DirectusURL: cmd.DirectusURL, DirectusToken: token, StatePath: cmd.State,
		DryRun: cmd.DryRun, AcceptDeletes: cmd.AcceptDeletes,
		Print: func(line string) { c.printf("%s", line) }, Progress: status.set,
	})
	if err != nil {
		return err
	}
	stop := status.show(ctx, c)
	defer stop()

	if cmd.Every > 0 {
		pause := time.Duration(cmd.Every)
		return syncer.Every(ctx, pause, func(err error) {
			c.fail(err)
			c.notef("The sync tries again in %v.", pause)
		})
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
