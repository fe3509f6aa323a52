package directussync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// leaseRenewal is how often the lease is renewed, and how much of it must be left for a write to begin.
const leaseRenewal = wire.SyncLease / 6

// errTaken says that another process has the lease.
var errTaken = errors.New("another process runs this sync")

// withLease takes the lease, and keeps renewing it while work runs. It cancels work if another process takes over.
func (s *Syncer) withLease(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.folderd.checkToken(ctx); err != nil {
		return err
	}
	_, until, err := s.lease(ctx)
	if err != nil {
		return err
	}
	s.safeUntil.Store(&until)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep(ctx, leaseRenewal) == nil {
			_, until, err := s.lease(ctx)
			if errors.Is(err, errTaken) {
				cancel(err)
			} else if err == nil && s.isSafe() { // After a gap, checkLease must first see that nothing happened in it.
				s.safeUntil.Store(&until)
			}
		}
	})
	if err = work(ctx); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	cancel(nil)
	renewing.Wait()

	parting, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	// A lease that is not released ends by itself.
	_, _ = s.folderd.LeaseSync(parting, &folderv1.LeaseSyncRequest{Runner: s.config.Runner, Release: true})
	return err
}

func (s *Syncer) isSafe() bool { return time.Now().Before(*s.safeUntil.Load()) }

// lease takes or renews the lease. It returns the state's version, and until when it is safe to begin a write.
func (s *Syncer) lease(ctx context.Context) (version string, until time.Time, err error) {
	until = time.Now().Add(wire.SyncLease - leaseRenewal)
	reply, err := s.folderd.LeaseSync(ctx, &folderv1.LeaseSyncRequest{Runner: s.config.Runner})
	if runner := reply.GetSync().GetRunner(); err == nil && runner != s.config.Runner {
		err = fmt.Errorf("%w, %q; see how far it is with: folderd sync status", errTaken, runner)
	}
	return reply.GetSync().GetStateVersion(), until, err
}

// checkLease comes before each write. A renewal can be late, as behind a long write on SQLite. The pass then goes
// on only if it can take the lease again, and no other process has touched the state.
func (p *pass) checkLease(ctx context.Context) error {
	if p.isSafe() {
		return nil
	}
	version, until, err := p.lease(ctx)
	if err != nil {
		return err
	}
	if version != p.memory.version {
		return errors.New("another process has run this sync meanwhile; the next pass goes on from there")
	}
	p.safeUntil.Store(&until)
	return nil
}
