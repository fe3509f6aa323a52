package service

import (
	"context"
	"errors"
	"strings"

	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s *Service) newView(tx *store.Tx, c *caller) (*tree.View, error) {
	r, err := s.rightsIn(tx, c)
	return tree.NewView(tx, r, c.Accountability, s.now()), err
}

// inView builds a reply from one snapshot. build runs again if it has to wait for memory.
func inView[R any](ctx context.Context, s *Service, build func(*tree.View) (R, error)) (reply R, err error) {
	c := callerOf(ctx)
	err = limit.ClaimOf(ctx).Run(ctx, func() error {
		return s.store.View(ctx, c.GetTenant(), func(tx *store.Tx) error {
			return runInView(s, tx, c, build, &reply)
		})
	})
	return reply, err
}

// inLargeView is inView for work that may be as large as the tree, such as planning. Each user has a few
// turns at that, and a share of memory apart from the tenant's, so that no one's previews stall another's calls.
func inLargeView[R any](ctx context.Context, s *Service, build func(*tree.View) (R, error)) (reply R, err error) {
	user := callerOf(ctx).userKey()
	limit.ClaimOf(ctx).MoveTo("plans " + user)
	err = s.turns.Run(ctx, user, func() error {
		reply, err = inView(ctx, s, build)
		return err
	})
	return reply, err
}

// underLock builds a reply under the tenant's lock, and returns it once that work is committed.
func underLock[R any](
	ctx context.Context, s *Service, w store.Write, build func(*store.WriteTx, *tree.View) (R, error),
) (R, error) {
	c := callerOf(ctx)
	var reply, none R
	w.Run = func(tx *store.WriteTx) error {
		return runInView(s, tx.Tx, c, func(v *tree.View) (R, error) { return build(tx, v) }, &reply)
	}
	err := limit.ClaimOf(ctx).Run(ctx, func() error { return s.store.Write(ctx, c.GetTenant(), w) })
	if err != nil {
		return none, err // reply may still be being built
	}
	return reply, nil
}

// withRecords builds a reply in a transaction that may store drafts and proposals, and takes no lock on the tenant.
func withRecords[R any](
	ctx context.Context, s *Service, build func(store.RecordTx, *tree.View) (R, error),
) (reply R, err error) {
	c := callerOf(ctx)
	err = s.store.WriteRecords(withoutClaim(ctx), c.GetTenant(), c.GetUser(), func(tx store.RecordTx) error {
		return runInView(s, tx.Tx, c, func(v *tree.View) (R, error) { return build(tx, v) }, &reply)
	})
	return reply, err
}

// runInView sets the reply only on success, so that a call which waits to start again keeps nothing.
func runInView[R any](s *Service, tx *store.Tx, c *caller, build func(*tree.View) (R, error), reply *R) error {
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

// untilUnraced runs work again for as long as another call gets in between its reading and its saving.
func untilUnraced[R any](ctx context.Context, work func() (R, error)) (R, error) {
	for {
		reply, err := work()
		if !errors.Is(err, review.ErrRaced) {
			return reply, err
		}
		limit.ClaimOf(ctx).Forget()
	}
}

// joinNotes joins two texts of whole sentences, of which either may be empty.
func joinNotes(first, second string) string { return strings.TrimSpace(first + " " + second) }
