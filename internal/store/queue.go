package store

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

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
	// Prefetch lists ids that Run will ask for, to be loaded with the lock.
	Prefetch []string
	// Alone keeps a write that may be slow out of shared transactions.
	Alone bool
	// Discard rolls the work back even if it succeeds. It implies Alone.
	Discard bool
}

type queued struct {
	Write
	ctx   context.Context
	since time.Time
	done  chan error
}

const largestGroup = 64

// Write runs w and waits for its commit. A tenant uses one connection however many of its writes
// wait, so its backlog takes nothing from other tenants.
func (s *Store) Write(ctx context.Context, tenant string, w Write) error {
	w.Alone = w.Alone || w.Discard
	q := &queued{Write: w, ctx: ctx, since: time.Now(), done: make(chan error, 1)}
	s.mu.Lock()
	waiting, running := s.queues[tenant]
	s.queues[tenant] = append(waiting, q)
	if !running {
		s.writers.Go(func() {
			for group := s.nextGroup(tenant); group != nil; group = s.nextGroup(tenant) {
				s.commitGroup(tenant, group)
			}
		})
	}
	s.mu.Unlock()

	select {
	case err := <-q.done:
		return err
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		if waiting, running := s.queues[tenant]; running {
			s.queues[tenant] = slices.DeleteFunc(waiting, func(other *queued) bool { return other == q })
		}
		return fault.From(ctx.Err())
	}
}

// nextGroup takes the writes that can share a transaction. With none left, it ends the queue.
func (s *Store) nextGroup(tenant string) []*queued {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.queues[tenant]
	if len(waiting) == 0 {
		delete(s.queues, tenant)
		return nil
	}
	n := 1
	for !waiting[0].Alone && n < min(len(waiting), largestGroup) && !waiting[n].Alone {
		n++
	}
	group := slices.Clone(waiting[:n])
	s.queues[tenant] = slices.Delete(waiting, 0, n)
	return group
}

func (s *Store) commitGroup(tenant string, group []*queued) {
	ctx, cancel := whileAnyWaits(group)
	defer cancel()
	refusals := make([]error, len(group))
	err := s.connected(ctx, tenant, true, func(tx *Tx) error { return tx.runGroup(group, refusals) })

	// Without an answer from the database the commit may have happened, so nothing may run again.
	again := err != nil && len(group) > 1 && !fault.Unavailable.Is(err) && ctx.Err() == nil
	for i, q := range group {
		switch {
		case again:
			s.commitGroup(tenant, []*queued{q})
		case err != nil:
			q.done <- err
		default:
			q.done <- refusals[i]
		}
	}
}

// runGroup runs each write and commits. A write that fails without leaving a trace is noted in
// refusals, and the others go on.
func (tx *Tx) runGroup(group []*queued, refusals []error) error {
	var prefetch []string
	for _, q := range group {
		prefetch = append(prefetch, q.Prefetch...)
	}
	tx.spans = recording(group...)
	if err := tx.lock(prefetch); err != nil {
		return err
	}
	for i, q := range group {
		tx.store.lockWait.Observe(time.Since(q.since).Seconds())
		tx.spans = recording(q)
		writes := tx.writes
		err := q.run(tx)
		if err != nil && (tx.writes != writes || isStorage(err) || len(group) == 1) {
			return err
		}
		refusals[i] = err
	}
	if group[0].Discard {
		return nil
	}
	tx.spans = recording(group...)
	return tx.commit()
}

func (q *queued) run(tx *Tx) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = storageError{fault.From(fmt.Errorf("panic: %v\n%s", r, debug.Stack()))}
		}
	}()
	if err := q.ctx.Err(); err != nil {
		return fault.From(err)
	}
	return q.Run(tx)
}

// whileAnyWaits returns a context that ends once every caller in the group has given up.
func whileAnyWaits(group []*queued) (context.Context, context.CancelFunc) {
	if len(group) == 1 {
		return group[0].ctx, func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	stops := make([]func() bool, len(group))
	for i, q := range group {
		stops[i] = context.AfterFunc(q.ctx, func() {
			if gone.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

func recording(group ...*queued) []trace.Span {
	var spans []trace.Span
	for _, q := range group {
		if span := trace.SpanFromContext(q.ctx); span.IsRecording() {
			spans = append(spans, span)
		}
	}
	return spans
}
