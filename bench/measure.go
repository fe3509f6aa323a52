package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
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

// measure gives the calls turns, so that a machine whose speed drifts treats them alike. Each turn
// follows one a fifth as long, which is not counted.
func (s *settings) measure(ctx context.Context, calls ...call) ([]result, error) {
	turn := s.Duration / time.Duration(s.Turns)
	times, took := make([][]time.Duration, len(calls)), make([]time.Duration, len(calls))
	for range s.Turns {
		for i, c := range calls {
			if _, err := s.drive(ctx, c, turn/5); err != nil {
				return nil, err
			}
			start := time.Now()
			more, err := s.drive(ctx, c, turn)
			if err != nil {
				return nil, err
			}
			times[i], took[i] = append(times[i], more...), took[i]+time.Since(start)
		}
	}
	results := make([]result, len(calls))
	for i, all := range times {
		slices.Sort(all)
		results[i] = result{float64(len(all)) / took[i].Seconds(), all[len(all)/2], all[len(all)*99/100]}
	}
	return results, nil
}

// drive keeps one call in flight on each connection, and returns how long each call took.
func (s *settings) drive(ctx context.Context, c call, duration time.Duration) ([]time.Duration, error) {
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
	err := group.Wait()
	return slices.Concat(times...), err
}

// longestWait does some work, and meanwhile makes a small write ten times a second. It returns the longest time
// that one of those took, which is about how long the work held the tenant's lock.
func longestWait(ctx context.Context, smallWrite call, work func() error) (longest time.Duration, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return longest, err
		case <-time.After(100 * time.Millisecond):
		}
		start := time.Now()
		err := smallWrite(ctx, 0)
		for status.Code(err) == codes.DeadlineExceeded { // The lock is held for longer than a write may wait.
			err = smallWrite(ctx, 0)
		}
		if err != nil {
			return 0, cmp.Or(<-done, err)
		}
		longest = max(longest, time.Since(start))
	}
}

// expect fails unless a reply's value is the right one.
func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("wrong reply: %s is %v, not %v", what, got, want)
	}
	return nil
}
