package store

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

// Write is one all-or-nothing piece of work under a tenant's lock.
//
// A tenant's waiting writes share a transaction, which spreads the cost of the lock and the commit.
// If one of them fails after it has written something, the transaction is dropped and each runs
// again in one of its own.
type Write struct {
	// Run does the work. It may be called twice, and still be running after its caller gave up.
	Run func(*Tx) error
	// Prefetch is what Run will ask for.
	Prefetch Prefetch
	// Alone keeps a write that may be slow out of shared transactions.
	Alone bool
	// Discard rolls the work back even if it succeeds. It implies Alone.
	Discard bool
}

// Write runs w and waits for its commit. A tenant uses one connection however many of its writes
// wait, so its backlog takes nothing from other tenants.
func (s *Store) Write(ctx context.Context, tenant string, w Write) error {
	return s.writes.do(tenant, &queued[Write]{work: w, ctx: ctx, alone: w.Alone || w.Discard}, nil)
}

func (s *Store) commitGroup(tenant string, group []*queued[Write]) {
	ctx, cancel := whileAnyWaits(group)
	defer cancel()
	refusals := make([]error, len(group))
	err := s.withConnection(ctx, tenant, true, func(tx *Tx) error { return tx.runGroup(group, refusals) })

	// Without an answer from the database the commit may have happened, so nothing may run again.
	again := err != nil && len(group) > 1 && !fault.Unavailable.Is(err) && ctx.Err() == nil
	for i, q := range group {
		switch {
		case again:
			s.commitGroup(tenant, []*queued[Write]{q})
		case err != nil:
			q.done <- err
		default:
			q.done <- refusals[i]
		}
	}
}

// runGroup runs each write and commits. A write that fails without leaving a trace is noted in
// refusals, and the others go on.
func (tx *Tx) runGroup(group []*queued[Write], refusals []error) error {
	var prefetch Prefetch
	for _, q := range group {
		prefetch.add(q.work.Prefetch)
	}
	tx.spans = recording(group...)
	if err := tx.lock(prefetch); err != nil {
		return err
	}
	for i, q := range group {
		tx.store.lockWait.Observe(time.Since(q.since).Seconds())
		tx.spans = recording(q)
		writes := tx.writes
		err := tx.runOne(q)
		if err != nil && (tx.writes != writes || isStorage(err) || len(group) == 1) {
			return err
		}
		refusals[i] = err
	}
	if group[0].work.Discard {
		return nil
	}
	tx.spans = recording(group...)
	return tx.commit()
}

func (tx *Tx) runOne(q *queued[Write]) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = storageError{fault.From(fmt.Errorf("panic: %v\n%s", r, debug.Stack()))}
		}
	}()
	if err := q.ctx.Err(); err != nil {
		return fault.From(err)
	}
	return q.work.Run(tx)
}
