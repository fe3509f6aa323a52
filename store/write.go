package store

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
)

// Write is one all-or-nothing piece of work under a tenant's lock.
//
// A tenant's waiting writes share a transaction, which spreads the cost of the lock and the commit.
// If one of them fails after it has written something, the transaction is rolled back. That write is
// dropped from the group, and the others are batched again.
type Write struct {
	// Run does the work. It may be called more than once, and still be running after its caller gave up.
	Run func(*WriteTx) error
	// Prefetch is what Run will ask for.
	Prefetch Prefetch
	// Alone keeps a write that may be slow out of shared transactions.
	Alone bool
}

// Write runs w and waits for its commit. A tenant uses one connection however many of its writes
// wait, so its backlog takes nothing from other tenants.
func (s *Store) Write(ctx context.Context, tenant string, w Write) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// A write that is still waiting for the lock gives up just before its deadline. That way the reason
	// reaches the caller before the caller's own timer reports a plain time-out.
	const waiting, started, abandoned = 0, 1, 2
	var state atomic.Int32
	var left time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
		timer := time.AfterFunc(left-min(left/10, time.Second), func() {
			if state.CompareAndSwap(waiting, abandoned) {
				cancel()
			}
		})
		defer timer.Stop()
	}
	run := w.Run
	w.Run = func(tx *WriteTx) error {
		state.CompareAndSwap(waiting, started)
		if state.Load() == abandoned {
			return errLockWait(left)
		}
		return run(tx)
	}

	err := s.writes.do(tenant, &queued[Write]{work: w, ctx: ctx, alone: w.Alone}, nil)
	if fault.Timeout.Is(err) { // The timer was late.
		state.CompareAndSwap(waiting, abandoned)
	}
	if state.Load() == abandoned {
		return errLockWait(left)
	}
	return err
}

func errLockWait(limit time.Duration) error {
	return fault.Timeout.Errorf("the write ran out of its %g s while it waited for the lock, "+
		"which another write holds, so it changed nothing",
		math.Ceil(limit.Seconds())).
		WithRepair("send it again as it is, with the same request_id")
}

// commitGroup commits a tenant's writes in order, in as few transactions as their failures allow, and
// sends each its result.
func (s *Store) commitGroup(tenant string, group []*queued[Write]) {
	for {
		a := s.attempt(tenant, group)
		switch {
		case a.err == nil:
			for i, q := range group {
				q.done <- a.refusals[i]
			}
			return
		case a.lockBusy: // The database ends each wait after a while, but the callers have time left.
		case len(group) == 1 || a.culprit == unknownCulprit && !a.repeatable:
			for _, q := range group {
				q.done <- a.err
			}
			return
		case a.culprit == 0:
			group[0].done <- a.err
			group = group[1:]
		default:
			// The culprit may have failed because of a write before it, which has been rolled back. So those
			// are committed first, and it fails for good only at the head of a group.
			split := a.culprit
			if split == unknownCulprit {
				split = len(group) / 2
			}
			s.commitGroup(tenant, group[:split])
			group = group[split:]
		}
	}
}

// An attempt is how one transaction for a group of writes ended.
type attempt struct {
	// err is why the transaction was not committed.
	err error
	// refusals has the errors of the writes that failed without leaving a trace, and so spoiled nothing.
	refusals []error
	// culprit is the index of the write that spoiled the transaction, or unknownCulprit.
	culprit int
	// lockBusy says that the database gave up waiting for the tenant's lock.
	lockBusy bool
	// repeatable says that the database refused the transaction, so it is known to have stored nothing.
	repeatable bool
}

const unknownCulprit = -1

// attempt runs the writes in one transaction.
func (s *Store) attempt(tenant string, group []*queued[Write]) attempt {
	ctx, abort := whileAnyWaits(group)
	defer abort()
	a := attempt{refusals: make([]error, len(group)), culprit: unknownCulprit}
	a.err = s.withSession(ctx, borrower{tenant, true}, func(tx *Tx) error {
		err := a.run(&WriteTx{RecordTx{tx}}, group, abort)
		a.repeatable = !fault.Unavailable.Is(err) && ctx.Err() == nil // A panic leaves this false.
		return err
	})
	return a
}

func (a *attempt) run(tx *WriteTx, group []*queued[Write], abort func()) error {
	var prefetch Prefetch
	for _, q := range group {
		prefetch.add(q.work.Prefetch)
	}
	tx.spans = recording(group...)
	if err := tx.lock(prefetch); err != nil {
		a.lockBusy = isLockTimeout(err)
		return err
	}
	for i, q := range group {
		tx.store.lockWait.Observe(time.Since(q.since).Seconds())
		tx.spans = recording(q)
		writes := tx.writes
		err := tx.runOne(q, abort)
		if err != nil && (tx.writes != writes || isStorage(err) || len(group) == 1) {
			a.culprit = i
			return err
		}
		a.refusals[i] = err
	}
	tx.spans = recording(group...)
	return tx.commit()
}

// runOne runs one write of a group. If its caller gives up meanwhile, it aborts the transaction, so
// that a slow statement does not go on for the sake of the others.
func (tx *WriteTx) runOne(q *queued[Write], abort func()) (err error) {
	if err := q.ctx.Err(); err != nil {
		return fault.From(err)
	}
	stop := context.AfterFunc(q.ctx, abort)
	defer func() {
		if !stop() {
			err = storageError{fault.From(q.ctx.Err())}
		}
		if value := recover(); value != nil {
			err = storageError{panicError(value)}
		}
	}()
	tx.claim = limit.ClaimOf(q.ctx)
	return q.work.Run(tx)
}
