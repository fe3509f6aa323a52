package limit

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

func TestABudgetKeepsItsBoundsAndEveryCallFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const free, share, total = 2, 100, 250
		b := NewBudget(free, share, total)
		var mu sync.Mutex
		holding, restarts := map[int]int{}, 0
		note := func(call, bytes int) {
			mu.Lock()
			defer mu.Unlock()
			holding[call] = bytes
			var groups [4]int
			sum, oversize := 0, 0
			for call, bytes := range holding {
				if bytes > free {
					groups[call%4] += min(bytes, share)
					sum += min(bytes, share)
				}
				if bytes > share {
					oversize++
				}
			}
			if sum > total || oversize > 1 || max(groups[0], groups[1], groups[2], groups[3]) > share {
				t.Errorf("the groups hold %v, and %d calls are oversize", groups, oversize)
			}
		}
		var calls sync.WaitGroup
		for call := range 80 {
			calls.Go(func() {
				claim, size, runs := b.Claim(strconv.Itoa(call%4)), rand.New(rand.NewPCG(uint64(call), 0)).IntN(150), 0
				defer claim.Close()
				err := claim.Run(t.Context(), func() error {
					defer note(call, 0)
					runs++
					for held := 1; held <= size; held++ {
						if err := claim.Hold(1); err != nil {
							return err
						}
						note(call, held)
						time.Sleep(time.Millisecond)
					}
					return nil
				})
				if err != nil || runs > 4 {
					t.Errorf("a call of %d ended with %v after %d runs", size, err, runs)
				}
				mu.Lock()
				defer mu.Unlock()
				restarts += runs - 1
			})
		}
		calls.Wait()
		if restarts == 0 || b.used != 0 || len(b.byGroup) != 0 || b.oversize != nil {
			t.Errorf("after %d restarts, %d bytes are in use by %v", restarts, b.used, b.byGroup)
		}
	})
}

func TestAFullGroupHoldsUpOnlyItsOwnLargeCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(2, 100, 250)
		run := func(group string, bytes int) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			claim := b.Claim(group)
			defer claim.Close()
			return claim.Run(ctx, func() error { return claim.Hold(bytes) })
		}
		large := b.Claim("a")
		if err := large.Hold(1000); err != nil {
			t.Fatal(err)
		}
		if small, other := run("a", 2), run("b", 100); small != nil || other != nil {
			t.Errorf("a small call gave %v, and another group's %v", small, other)
		}
		if own, oversize := run("a", 3), run("b", 101); !fault.Timeout.Is(own) || !fault.Timeout.Is(oversize) {
			t.Errorf("the group's own call gave %v, and a second oversize one %v", own, oversize)
		}
		time.AfterFunc(time.Second, large.Close)
		if err := run("a", 1000); err != nil {
			t.Errorf("once there was room: %v", err)
		}
		if large.Hold(1000) == nil || b.used != 0 {
			t.Errorf("a closed claim took room, and %d bytes are in use", b.used)
		}
	})
}
