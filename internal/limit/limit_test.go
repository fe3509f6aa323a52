package limit_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
)

func TestRate(t *testing.T) {
	allowed := func(r *limit.Rate, tenant, user string) (n int) {
		for range 5000 {
			if err := r.Allow(tenant, user); err == nil {
				n++
			} else if !fault.RateLimited.Is(err) {
				t.Fatal(err)
			}
		}
		return n
	}
	r := limit.NewRate(3)
	for _, caller := range [][2]string{{"a", "bc"}, {"ab", "c"}, {"a", "c"}} {
		if n := allowed(r, caller[0], caller[1]); n < 3 || n > 100 {
			t.Errorf("%v was allowed %d calls", caller, n)
		}
	}
	if n := allowed(limit.NewRate(-1), "a", "b"); n != 5000 {
		t.Errorf("with no limit, %d calls were allowed", n)
	}
}

func TestSlots(t *testing.T) {
	s := limit.NewSlots("calls", 4)
	take := func(tenant string, want bool) {
		t.Helper()
		if err := s.Take(tenant); (err == nil) != want || err != nil && !fault.Unavailable.Is(err) {
			t.Fatalf("Take(%q) = %v", tenant, err)
		}
	}
	take("a", true)
	take("a", true)
	take("a", false) // past its half
	take("b", true)
	take("c", true)
	take("d", false) // full
	s.Release("a")
	take("a", true)
	take("b", false)
}
