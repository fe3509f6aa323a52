package service

import (
	"context"
	"time"

	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A view is a transaction as one caller sees it.
type view struct {
	tx     *store.Tx
	rights *access.Rights
	caller *caller
	now    time.Time // one moment for the whole transaction
	reply  replyMeter
}

func (s *Service) newView(tx *store.Tx, c *caller) (*view, error) {
	r, err := s.rightsIn(tx, c)
	return &view{tx: tx, rights: r, caller: c, now: s.now(), reply: replyMeter{hold: tx.Hold}}, err
}

// inView builds a reply from one snapshot. build runs again if it has to wait for memory.
func inView[R any](ctx context.Context, s *Service, build func(*view) (R, error)) (reply R, err error) {
	c := callerOf(ctx)
	err = limit.ClaimOf(ctx).Run(ctx, func() error {
		return s.store.View(ctx, c.GetTenant(), func(tx *store.Tx) error {
			return runInView(s, tx, c, build, &reply)
		})
	})
	return reply, err
}

// underLock builds a reply under the tenant's lock, and returns it once that work is committed.
func underLock[R any](ctx context.Context, s *Service, w store.Write, build func(*view) (R, error)) (R, error) {
	c := callerOf(ctx)
	var reply, none R
	w.Run = func(tx *store.Tx) error { return runInView(s, tx, c, build, &reply) }
	err := limit.ClaimOf(ctx).Run(ctx, func() error { return s.store.Write(ctx, c.GetTenant(), w) })
	if err != nil {
		return none, err // reply may still be being built
	}
	return reply, nil
}

// runInView sets the reply only on success, so that a call which waits to start again keeps nothing.
func runInView[R any](s *Service, tx *store.Tx, c *caller, build func(*view) (R, error), reply *R) error {
	v, err := s.newView(tx, c)
	if err != nil {
		return err
	}
	built, err := build(v)
	if err == nil {
		*reply = built
	}
	return err
}
