package limit

import (
	"context"
	"sync"
)

// Turns lets a few calls of each user run at once, and makes the others wait.
type Turns struct {
	most   int
	mu     sync.Mutex
	byUser map[string]*turns
}

type turns struct {
	running chan struct{}
	// callers counts those that run or wait.
	callers int
}

// NewTurns allows each user so many calls at once.
func NewTurns(most int) *Turns { return &Turns{most: most, byUser: map[string]*turns{}} }

// Run runs work once it is the user's turn.
func (t *Turns) Run(ctx context.Context, user string, work func() error) error {
	own := t.count(user, 1)
	defer t.count(user, -1)
	select {
	case own.running <- struct{}{}:
		defer func() { <-own.running }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Turns) count(user string, more int) *turns {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byUser[user]
	if own == nil {
		own = &turns{running: make(chan struct{}, t.most)}
		t.byUser[user] = own
	}
	if own.callers += more; own.callers == 0 {
		delete(t.byUser, user)
	}
	return own
}
