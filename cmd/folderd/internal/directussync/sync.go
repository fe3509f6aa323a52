// Package directussync keeps a tree in folderd and the folders of a Directus the same, and keeps
// every file in a folder while it does so.
//
// A pass reads both sides, decides, writes, and reads again until nothing is left to do. The decision
// is a pure function (decide.go, repair.go, plan.go), and pass.go carries it out. Throughout the
// package, "local" means folderd and "remote" means Directus.
package directussync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/folderd/folderd/client"
)

// Config says what to sync, and where to report.
type Config struct {
	// Folderd must call as an admin.
	Folderd *client.Client
	// DirectusURL is the base address of Directus, and DirectusToken an admin's static token.
	DirectusURL, DirectusToken string
	// StatePath is the file in which a pass leaves what the next one needs. It is made if it is missing.
	StatePath string
	// DryRun reports what a pass would do, and writes nothing, not even the state.
	DryRun bool
	// AcceptDeletes lets a pass delete more than 100 folders in folderd.
	AcceptDeletes bool
	// Print, if set, is given each line of a pass's report.
	Print func(line string)
	// Progress, if set, is told what the pass is busy with. It is given "" when the pass ends.
	Progress func(status string)
}

// A Syncer makes passes, one at a time.
type Syncer struct {
	config   Config
	folderd  folderd
	directus *directus
}

// New checks the configuration. It makes no calls.
func New(config Config) (*Syncer, error) {
	remote, err := newDirectus(config.DirectusURL, config.DirectusToken)
	if err != nil {
		return nil, err
	}
	if config.Print == nil {
		config.Print = func(string) {}
	}
	if config.Progress == nil {
		config.Progress = func(string) {}
	}
	return &Syncer{config: config, folderd: folderd{config.Folderd}, directus: remote}, nil
}

// Pass brings each side's changes to the other. If it fails or is killed, the next pass completes it.
// It waits for any other pass that is using the state file.
func (s *Syncer) Pass(ctx context.Context) error {
	return s.pass(ctx, newReport(s.config, nil))
}

// Every makes a pass after each pause until ctx ends. It tells failed about a pass that fails, and goes
// on. It returns an error only if a person must act, as when a token is not an admin's.
// After the first pass it reports only what is news, so that a quiet sync leaves a quiet log.
func (s *Syncer) Every(ctx context.Context, pause time.Duration, failed func(error)) error {
	var previous *report
	for {
		current := newReport(s.config, previous)
		err := s.pass(ctx, current)
		previous = current
		if _, mustStop := errors.AsType[stopError](err); mustStop {
			return err
		}
		if err != nil && ctx.Err() == nil {
			failed(err)
			previous = nil // The next pass that succeeds says so.
		}
		if sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func (s *Syncer) pass(ctx context.Context, r *report) error {
	defer s.config.Progress("")
	if !s.config.DryRun {
		s.config.Progress("Waiting for another pass that uses this state file")
		lock := flock.New(s.config.StatePath + ".lock")
		if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return stopf("--state: %w; its directory must exist and be writable", err)
		}
		defer lock.Close()
	}
	p := &pass{Syncer: s, report: r, file: stateFile{path: s.config.StatePath}, refused: map[string]string{}}
	err := p.run(ctx)
	r.finish(err == nil)
	return err
}

// errStale says that a side changed after it was read, so the pass must read it again.
var errStale = errors.New("the folders changed during the pass")

// A stopError is a failure that trying again cannot mend.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }

func stopf(format string, args ...any) error { return stopError{fmt.Errorf(format, args...)} }
