package cache

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestSetGetAndClear(t *testing.T) {
	c := New[*int](10, 0)
	c.Set("nil", nil)
	if value, found := c.Get("nil"); !found || value != nil {
		t.Errorf("a nil value came back as %v, %t", value, found)
	}
	first := c.SetIfAbsent("a", new(1))
	if second := c.SetIfAbsent("a", new(2)); *first != 1 || second != first {
		t.Errorf("SetIfAbsent gave %d, and then %d", *first, *second)
	}
	c.Clear()
	if _, found := c.Get("a"); found {
		t.Error("Clear kept a value")
	}
}

func TestUseDoesNotExtendAValuesAge(t *testing.T) {
	c := New[int](10, 20*time.Millisecond)
	c.Set("a", 1)
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, found := c.Get("a"); !found {
			return
		}
	}
	t.Error("the value never expired")
}

func TestCachesKeepToTheirBounds(t *testing.T) {
	for name, c := range map[string]Cache[int]{
		"by count":  New[int](10, 0),
		"by weight": NewWeighted(1000, time.Hour, func(bytes int) int { return bytes }),
	} {
		for i := range 100 {
			c.Set(strconv.Itoa(i), 100)
		}
		library := c.entries.(otterEntries)
		library.CleanUp() // Eviction otherwise runs in the background.
		if size := library.EstimatedSize(); size == 0 || size > 10 {
			t.Errorf("%s: it holds %d values, and has room for 10", name, size)
		}
	}
}

func TestALoadIsSharedAndOutlivesTheCallerWhoStartedIt(t *testing.T) {
	c := New[string](10, 0)
	var loads atomic.Int32
	started, finish := make(chan struct{}, 10), make(chan struct{})
	load := func(ctx context.Context) (string, error) {
		loads.Add(1)
		started <- struct{}{}
		<-finish
		return "value", ctx.Err()
	}
	var callers sync.WaitGroup
	call := func(ctx context.Context) {
		callers.Go(func() {
			if value, err := c.Load(ctx, "a", time.Hour, load); value != "value" || err != nil {
				t.Errorf("got %q, %v", value, err)
			}
		})
	}
	ctx, giveUp := context.WithCancel(t.Context())
	call(ctx)
	<-started
	for range 5 {
		call(t.Context())
	}
	giveUp()
	close(finish)
	callers.Wait()
	if loads.Load() != 1 {
		t.Errorf("there were %d loads", loads.Load())
	}
}

func TestAFailedLoadIsNotKept(t *testing.T) {
	c := New[int](10, 0)
	_, err := c.Load(t.Context(), "a", time.Millisecond, func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a load past its timeout gave %v", err)
	}
	if value, err := c.Load(t.Context(), "a", time.Hour, func(context.Context) (int, error) { return 7, nil }); value != 7 || err != nil {
		t.Errorf("the next load gave %d, %v", value, err)
	}
}
