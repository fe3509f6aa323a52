package service_test

import (
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// allSeeds yields the seeds for a test of random writes: usually the first few numbers.
//
// With FOLDERD_TEST_SOAK set to a duration, it yields fresh seeds for that long. FOLDERD_TEST_SEED
// repeats one of those.
func allSeeds(t *testing.T, few int) iter.Seq[int] { return seedsBetween(t, 0, few) }

// seeds is allSeeds, but outside the soak the engines share the numbers out. PostgreSQL, which is the slower,
// takes the first, and SQLite the others. A test that counts what its seeds have covered needs allSeeds.
func seeds(t *testing.T, few int) iter.Seq[int] {
	switch isShared := few > 1 && os.Getenv("FOLDERD_TEST_SOAK") == ""; {
	case isShared && strings.Contains(t.Name(), "/postgres"):
		return seedsBetween(t, 0, 1)
	case isShared && strings.Contains(t.Name(), "/sqlite"):
		return seedsBetween(t, 1, few)
	}
	return allSeeds(t, few)
}

func seedsBetween(t *testing.T, first, end int) iter.Seq[int] {
	soak, _ := time.ParseDuration(os.Getenv("FOLDERD_TEST_SOAK")) // unset is 0
	return func(yield func(int) bool) {
		if seed, err := strconv.Atoi(os.Getenv("FOLDERD_TEST_SEED")); err == nil {
			yield(seed)
			return
		}
		for seed := first; seed < end; seed++ {
			if !yield(seed) {
				return
			}
		}
		fresh := -1
		defer func() { // A fatal failure runs this too.
			if t.Failed() && fresh >= 0 {
				t.Logf("repeat this with FOLDERD_TEST_SEED=%d", fresh)
			}
		}()
		for until := time.Now().Add(soak); time.Now().Before(until) && !t.Failed(); {
			if fresh = rand.IntN(1 << 31); !yield(fresh) {
				return
			}
		}
	}
}
