package service

import (
	"context"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

// Maintain removes expired history, drafts, proposals and request ids until ctx ends.
func (s *Service) Maintain(ctx context.Context) {
	pause := time.Minute
	if retention := s.config.HistoryRetention; retention > 0 {
		pause = min(pause, max(retention/4, 10*time.Millisecond))
	}
	s.repeat(ctx, pause, "remove expired history", s.prune)
}

// RecordRevocations adds to history, until ctx ends, the revocations that found their tenant locked.
func (s *Service) RecordRevocations(ctx context.Context) {
	s.repeat(ctx, recordingInterval, "add a token's revocation to history", func(ctx context.Context) error {
		return s.recordRevocations(ctx, "")
	})
}

// repeat does some work after each pause, until ctx ends. what completes the warning "could not".
func (s *Service) repeat(ctx context.Context, pause time.Duration, what string, work func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		s.warnOfFailure(ctx, what, work(ctx))
	}
}

// warnOfFailure logs an error of work in the background. It leaves a database that is out of reach to readiness.
func (s *Service) warnOfFailure(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && !fault.Unavailable.Is(err) {
		s.config.Logger.Warn("could not "+what+"; will try again", "cause", err)
	}
}

func (s *Service) prune(ctx context.Context) error {
	now, retention := s.now(), s.config.HistoryRetention
	if err := s.store.PruneExpired(ctx, now.UnixMicro()); err != nil {
		return err
	}
	if err := s.store.PruneNotifications(ctx, now.UnixMicro()); err != nil {
		return err
	}
	err := s.store.PruneRequests(ctx, now.Add(-requestIDLifetime).UnixMicro())
	if err != nil || retention == 0 {
		return err
	}
	if err := s.store.PruneChanges(ctx, now.Add(-retention).UnixMicro()); err != nil {
		return err
	}
	// A proposal outlives the request ids that lead to it.
	return s.store.PruneProposals(ctx, now.Add(-max(retention, requestIDLifetime)).UnixMicro())
}
