package service_test

import (
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"
)

// seeds yields the seeds for a test of random writes: usually the first few numbers.
//
// With FOLDERD_TEST_SOAK set to a duration, it yields fresh seeds for that long. FOLDERD_TEST_SEED
// repeats one of those.
func seeds(t *testing.T, few int) iter.Seq[int] {
	soak, _ := time.ParseDuration(os.Getenv("FOLDERD_TEST_SOAK")) // unset is 0
	return func(yield func(int) bool) {
		if seed, err := strconv.Atoi(os.Getenv("FOLDERD_TEST_SEED")); err == nil {
			yield(seed)
			return
		}
		for seed := range few {
			if !yield(seed) {
				return
			}
		}
		for end := time.Now().Add(soak); time.Now().Before(end) && !t.Failed(); {
			if !yield(rand.IntN(1 << 31)) {
				return
			}
		}
	}
}
