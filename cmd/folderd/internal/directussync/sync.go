// Package directussync keeps a tree in folderd and the folders and files of a Directus the same.
//
// A pass (pass.go) is a few rounds. Each round reads both sides (folderd.go, directus*.go), and compares them with
// the state of their last agreement (state*.go). A pure function turns that into a plan (decide*.go). The round
// carries the plan out, first in folderd and then in Directus (write*.go), and tells people how far it has got
// (progress.go, report.go). The pass ends with a round that has nothing left to check.
//
// Throughout the package, "local" means folderd and "remote" means Directus.
package directussync

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/wire"
)

// Config says what to sync, and where to report.
type Config struct {
	// Folderd must call as an admin.
	Folderd *client.Client
	// DirectusURL is the base address of Directus.
	DirectusURL string
	// DirectusToken returns an admin's static token. Each pass asks again, so the token can be rotated.
	DirectusToken func() (string, error)
	// Runner names this process in the lease. It defaults to the host's name and a random suffix.
	Runner string
	// StateFile, if set, is an earlier release's state file. It is read while folderd has no state.
	StateFile string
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
	folderd  *folderd
	directus *directus
	// memory is what the last pass left, or nil.
	memory *memory
	// safeUntil is a moment up to which no other process can have taken the lease.
	safeUntil atomic.Pointer[time.Time]
}

// Check refuses an address or a token of the wrong form. It makes no calls.
func (c Config) Check() error {
	u, err := url.Parse(c.DirectusURL)
	isBase := err == nil && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
	if !isBase || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("--directus-url must look like http://127.0.0.1:8055 or https://cms.example.com, " +
			"with no token in it")
	}
	return new(directus).useToken(c.DirectusToken)
}

// New returns a syncer for a configuration that has been checked.
func New(config Config) *Syncer {
	if config.Runner == "" {
		host, _ := os.Hostname() // The suffix is enough to tell runners apart.
		config.Runner = fmt.Sprintf("%.200s-%.8s", host, rand.Text())
	}
	if config.Print == nil {
		config.Print = func(string) {}
	}
	if config.Progress == nil {
		config.Progress = func(string) {}
	}
	return &Syncer{
		config:   config,
		folderd:  &folderd{Client: config.Folderd},
		directus: newDirectus(config.DirectusURL),
	}
}

// Pass brings each side's changes to the other. If it fails or is killed, the next pass completes it.
// If another process has the lease, Pass waits for as long as a killed one would keep it.
func (s *Syncer) Pass(ctx context.Context) error {
	defer s.config.Progress("")
	pass := func(ctx context.Context) error { return newPass(s, newReport(s.config, nil)).run(ctx) }
	if s.config.DryRun {
		return pass(ctx)
	}
	for start := time.Now(); ; {
		err := s.withLease(ctx, pass)
		if !errors.Is(err, errTaken) || time.Since(start) > wire.SyncLease {
			return err
		}
		s.config.Progress("Waiting for another process that runs this sync")
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// Run makes a pass after each change in folderd, and after each pause without one, until ctx ends. While
// another process has the lease, it stands by. It tells failed of each failure that differs from the last,
// and goes on. After the first pass it reports only what is news, so that a quiet sync leaves a quiet log.
func (s *Syncer) Run(ctx context.Context, pause time.Duration, failed func(error)) {
	var lastFailure string
	tell := func(err error) {
		failure := fmt.Sprint(err)
		if err != nil && ctx.Err() == nil && failure != lastFailure {
			failed(err)
		}
		lastFailure = failure
	}
	for {
		err := s.withLease(ctx, func(ctx context.Context) error { return s.passes(ctx, pause, tell) })
		if !errors.Is(err, errTaken) {
			tell(err)
		}
		if sleep(ctx, min(pause, leaseRenewal)) != nil {
			return
		}
	}
}

// passes makes passes until ctx ends, and gives the outcome of each to tell.
func (s *Syncer) passes(ctx context.Context, pause time.Duration, tell func(error)) error {
	var previous *report
	for ctx.Err() == nil {
		start, p := time.Now(), newPass(s, newReport(s.config, previous))
		err := p.run(ctx)
		if ctx.Err() != nil {
			break
		}
		s.config.Progress("")
		tell(err)
		// A deadline would end the watch as a timeout, which the server logs as an error.
		rest, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(pause, cancel)
		if err == nil {
			previous = p.report
			// However busy the tree is, the sync rests for as long as it has worked.
			_ = sleep(rest, time.Since(start))
			s.folderd.waitForChange(rest, p.local.revision)
		} else {
			previous = nil // The next pass that succeeds says so.
			<-rest.Done()
		}
		timer.Stop()
		cancel()
	}
	return ctx.Err()
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
