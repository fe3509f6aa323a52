package limit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/folderd/folderd/internal/fault"
)

// A Budget shares memory between the calls that need much of it.
//
// A call says what it holds as it goes. When the budget has no more, the call cannot wait where it is,
// since it has a connection and perhaps a lock that others need in order to finish. So it gives up all
// that it holds, waits for room, and starts again.
type Budget struct {
	// free is what a call may hold without asking, and share what the calls of one group may hold together.
	free, share, total int

	mu      sync.Mutex
	used    int
	byGroup map[string]int
	// oversize is the one call that may hold more than a share. Only its share counts.
	oversize *Claim
	waiting  []*request // oldest first
}

type request struct {
	claim   *Claim
	bytes   int
	granted chan struct{}
}

// NewBudget returns a budget of total bytes. One group of calls gets at most share of them, and a call
// that holds no more than free is not counted.
func NewBudget(free, share, total int) *Budget {
	return &Budget{free: free, share: share, total: total, byGroup: map[string]int{}}
}

// A Claim is one call's part of a Budget. A nil Claim counts nothing.
type Claim struct {
	budget *Budget
	group  string

	mu sync.Mutex
	// held is what the call has said that it holds.
	held   int
	closed bool
	// granted is what the budget has set aside. Changing it takes both locks, or the budget's while the call waits.
	granted int
}

// Claim returns an empty claim, which must be closed.
func (b *Budget) Claim(group string) *Claim { return &Claim{budget: b, group: group} }

type claimKey struct{}

// WithClaim returns a context whose work counts toward a claim, which may be nil.
func WithClaim(ctx context.Context, c *Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, c)
}

// ClaimOf returns the context's claim, or nil.
func ClaimOf(ctx context.Context) *Claim {
	c, _ := ctx.Value(claimKey{}).(*Claim)
	return c
}

var errNoRoom = errors.New("the memory budget has no room")

// Hold counts more bytes. If there is no room for them it fails at once, and Run starts the work again.
func (c *Claim) Hold(bytes int) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.budget
	c.held += bytes
	if c.held <= max(c.granted, b.free) || c.granted > b.share {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	jumpsQueue := c.granted == 0 && slices.ContainsFunc(b.waiting, func(r *request) bool {
		return r.claim.group == c.group
	})
	if c.closed || jumpsQueue || !b.grant(c, max(c.held, min(c.held+b.free, b.share))) {
		return errNoRoom
	}
	return nil
}

// Run runs work, and again after a wait each time that it fails for want of room. Work that fails must
// leave nothing behind.
func (c *Claim) Run(ctx context.Context, work func() error) error {
	for {
		err := work()
		if c == nil || !errors.Is(err, errNoRoom) {
			return err
		}
		c.mu.Lock()
		held := c.held
		c.mu.Unlock()
		// Asking for half a share, then for all, and then for more means that work runs at most four times.
		wanted := c.budget.share / 2
		if held > wanted {
			wanted = max(held, c.budget.share)
		}
		if err := c.Wait(ctx, wanted); err != nil {
			return err
		}
	}
}

// Wait gives up what the claim holds, and waits until it can have so many bytes.
func (c *Claim) Wait(ctx context.Context, bytes int) error {
	b, r := c.budget, &request{c, bytes, make(chan struct{})}
	if bytes <= b.free {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = 0
	b.mu.Lock()
	b.waiting = append(b.waiting, r)
	b.release(c)
	b.mu.Unlock()
	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(other *request) bool { return other == r })
	b.release(c)
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fault.Timeout.Errorf("the call ran out of time while it waited for memory " +
		"that other large calls hold, so it changed nothing").
		WithRepair("send it again, or work in smaller pages")
}

// Close gives back all that the claim holds.
func (c *Claim) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.granted > 0 {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		c.budget.release(c)
	}
}

// grant raises a claim to so many bytes, if there is room. The caller holds mu.
func (b *Budget) grant(c *Claim, bytes int) bool {
	more := min(bytes, b.share) - c.granted
	if b.used+more > b.total || b.byGroup[c.group]+more > b.share || bytes > b.share && b.oversize != nil {
		return false
	}
	if bytes > b.share {
		b.oversize = c
	}
	b.used += more
	b.byGroup[c.group] += more
	c.granted = bytes
	return true
}

// release empties a claim, and serves those who wait, each group's in order. The caller holds mu.
func (b *Budget) release(c *Claim) {
	counted := min(c.granted, b.share)
	c.granted = 0
	b.used -= counted
	b.byGroup[c.group] -= counted
	if b.byGroup[c.group] == 0 {
		delete(b.byGroup, c.group)
	}
	if b.oversize == c {
		b.oversize = nil
	}
	blocked := map[string]bool{}
	b.waiting = slices.DeleteFunc(b.waiting, func(r *request) bool {
		if blocked[r.claim.group] || !b.grant(r.claim, r.bytes) {
			blocked[r.claim.group] = true
			return false
		}
		close(r.granted)
		return true
	})
}

// MoveTo gives up what the claim holds, and makes it count toward another group.
func (c *Claim) MoveTo(group string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.release(c)
	c.held, c.group = 0, group
}

// Forget says that the call has dropped all that it held. It keeps its grant, for the work that follows.
func (c *Claim) Forget() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held = 0
	}
}
