package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A call makes one request on a connection, and fails unless the reply is right.
type call func(ctx context.Context, connection int) error

type result struct {
	perSecond float64
	p50, p99  time.Duration
}

func (r result) String() string {
	return fmt.Sprintf("%.0f\t%s\t%s", r.perSecond, ms(r.p50), ms(r.p99))
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }

func (s *settings) measure(ctx context.Context, c call) (result, error) {
	if _, err := s.drive(ctx, c, s.Duration/5); err != nil {
		return result{}, err
	}
	return s.drive(ctx, c, s.Duration)
}

// drive keeps one call in flight on each connection.
func (s *settings) drive(ctx context.Context, c call, duration time.Duration) (result, error) {
	group, ctx := errgroup.WithContext(ctx)
	times := make([][]time.Duration, s.Connections)
	start := time.Now()
	for connection := range times {
		group.Go(func() error {
			for len(times[connection]) == 0 || time.Since(start) < duration {
				began := time.Now()
				if err := c(ctx, connection); err != nil {
					return err
				}
				times[connection] = append(times[connection], time.Since(began))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	took, all := time.Since(start), slices.Concat(times...)
	slices.Sort(all)
	return result{float64(len(all)) / took.Seconds(), all[len(all)/2], all[len(all)*99/100]}, nil
}

// expect fails unless a reply's value is the right one.
func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("wrong reply: %s is %v, not %v", what, got, want)
	}
	return nil
}
