// Package limit turns calls away at once when a caller is too fast or the process is full, and makes
// large calls wait for memory.
package limit

import (
	"cmp"
	"sync"

	"golang.org/x/time/rate"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
)

// What a setting of 0 stands for.
const (
	defaultRate     = 1000
	defaultInFlight = 1024
)

// Rate limits the calls of each caller.
type Rate struct {
	perSecond int
	buckets   cache.Cache[*rate.Limiter]
}

// NewRate allows perSecond calls a second, and as many in a burst. A negative number allows all.
func NewRate(perSecond int) *Rate {
	return &Rate{perSecond: cmp.Or(perSecond, defaultRate), buckets: cache.New[*rate.Limiter](100_000, 0)}
}

// Allow counts one call, or refuses it.
func (r *Rate) Allow(tenant, user string) error {
	if r.perSecond < 0 {
		return nil
	}
	key := tenant + "\x00" + user
	bucket, found := r.buckets.Get(key)
	if !found {
		bucket = r.buckets.SetIfAbsent(key, rate.NewLimiter(rate.Limit(r.perSecond), r.perSecond))
	}
	if !bucket.Allow() {
		return fault.RateLimited.Errorf("you are past the rate limit of %d calls a second", r.perSecond).
			WithRepair("wait a moment, or put many items in one call")
	}
	return nil
}

// Slots bounds the work in flight. One tenant gets at most half, so that its backlog cannot shut
// the others out.
type Slots struct {
	what     string
	most     int
	mu       sync.Mutex
	total    int
	byTenant map[string]int
}

// NewSlots allows most at once of what, a plural such as "calls".
func NewSlots(what string, most int) *Slots {
	return &Slots{what: what, most: cmp.Or(most, defaultInFlight), byTenant: map[string]int{}}
}

// Take takes a slot, which Release must return, or refuses.
func (s *Slots) Take(tenant string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	share := (s.most + 1) / 2
	if s.total >= s.most || s.byTenant[tenant] >= share {
		return fault.Unavailable.Errorf("too many %s are in flight (the limit is %d, and %d for one tenant)",
			s.what, s.most, share).
			WithRepair("retry shortly")
	}
	s.total++
	s.byTenant[tenant]++
	return nil
}

// Release returns a slot.
func (s *Slots) Release(tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	if s.byTenant[tenant]--; s.byTenant[tenant] == 0 {
		delete(s.byTenant, tenant)
	}
}
