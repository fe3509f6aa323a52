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

// seeds yields the seeds for a test of random writes: usually the first few numbers. The engines share them out.
// PostgreSQL, which is the slower, takes the first, and SQLite takes the others.
//
// With FOLDERD_TEST_SOAK set to a duration, each engine takes all of them, and then fresh seeds for that long.
// FOLDERD_TEST_SEED repeats one of those.
func seeds(t *testing.T, few int) iter.Seq[int] {
	soak, _ := time.ParseDuration(os.Getenv("FOLDERD_TEST_SOAK")) // unset is 0
	return func(yield func(int) bool) {
		if seed, err := strconv.Atoi(os.Getenv("FOLDERD_TEST_SEED")); err == nil {
			yield(seed)
			return
		}
		for seed := range few {
			isOtherEngines := soak == 0 && few > 1 && strings.Contains(t.Name(), otherEngine(seed))
			if !isOtherEngines && !yield(seed) {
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

// otherEngine returns the part of a test's name that stands for the engine which usually leaves a seed out.
func otherEngine(seed int) string {
	if seed == 0 {
		return "/sqlite"
	}
	return "/postgres"
}
