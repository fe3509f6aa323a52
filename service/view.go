package service

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/store"
)

// A view is a transaction as one caller sees it.
type view struct {
	tx     *store.Tx
	rights *rights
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

// refusal returns err if it is the service's own verdict on a request, and otherwise nil.
func refusal(err error) *fault.Error {
	failure, _ := err.(*fault.Error) //nolint:errorlint // a wrapped one is a failure of the store
	return failure
}

// inItem says which item of a list failed.
func inItem(index, of int, err error) error {
	if failure := refusal(err); failure != nil && index != noItem {
		failure.Detail.Index = new(int32(index))
		if of > 1 {
			failure.Problem = fmt.Sprintf("item %d (counting from 0): %s", index, failure.Problem)
		}
	}
	return err
}

func timestamp(micros int64) *timestamppb.Timestamp {
	if micros == 0 {
		return nil
	}
	return timestamppb.New(time.UnixMicro(micros))
}

func idOf(f *store.Folder) string { return f.ID }

func plural(n int64, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
