package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/folderd/folderd/internal/fault"
)

// A queue runs work in groups, one group at a time for each key. Work never waits for company: a
// group is whatever came while the one before it ran.
type queue[T any] struct {
	// run sends a result to the done of each in the group.
	run func(key string, group []*queued[T])

	mu      sync.Mutex
	waiting map[string][]*queued[T] // a key has an entry while its runner runs
	runners sync.WaitGroup
}

type queued[T any] struct {
	work  T
	ctx   context.Context
	alone bool // it must be a group by itself
	since time.Time
	done  chan error
}

func newQueue[T any](run func(string, []*queued[T])) *queue[T] {
	return &queue[T]{run: run, waiting: map[string][]*queued[T]{}}
}

const largestGroup = 64

var errNotStarted = errors.New("the work did not get its turn in time")

// do queues work and waits for its result. Work that has not started by the deadline, if there is
// one, never does.
func (q *queue[T]) do(key string, item *queued[T], deadline <-chan time.Time) error {
	item.since, item.done = time.Now(), make(chan error, 1)
	q.mu.Lock()
	waiting, running := q.waiting[key]
	q.waiting[key] = append(waiting, item)
	if !running {
		q.runners.Go(func() {
			for group := q.nextGroup(key); group != nil; group = q.nextGroup(key) {
				q.run(key, group)
			}
		})
	}
	q.mu.Unlock()

	for {
		select {
		case err := <-item.done:
			return err
		case <-item.ctx.Done():
			q.withdraw(key, item)
			return fault.From(item.ctx.Err())
		case <-deadline:
			if q.withdraw(key, item) {
				return errNotStarted
			}
		}
	}
}

// withdraw reports whether the work was still waiting.
func (q *queue[T]) withdraw(key string, item *queued[T]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting[key], item)
	if i >= 0 {
		q.waiting[key] = slices.Delete(q.waiting[key], i, i+1)
	}
	return i >= 0
}

// nextGroup takes the work that can run together. With none left, it ends the key's turn.
func (q *queue[T]) nextGroup(key string) []*queued[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := q.waiting[key]
	if len(waiting) == 0 {
		delete(q.waiting, key)
		return nil
	}
	n := 1
	for !waiting[0].alone && n < min(len(waiting), largestGroup) && !waiting[n].alone {
		n++
	}
	group := slices.Clone(waiting[:n])
	q.waiting[key] = slices.Delete(waiting, 0, n)
	return group
}

// whileAnyWaits returns a context that ends once every caller in the group has given up.
func whileAnyWaits[T any](group []*queued[T]) (context.Context, context.CancelFunc) {
	if len(group) == 1 {
		return context.WithCancel(group[0].ctx)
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

func recording[T any](group ...*queued[T]) []trace.Span {
	var spans []trace.Span
	for _, q := range group {
		if span := trace.SpanFromContext(q.ctx); span.IsRecording() {
			spans = append(spans, span)
		}
	}
	return spans
}
