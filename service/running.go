package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
)

// revocationPoll is how often a process asks whether the token of a running call has been revoked.
const revocationPoll = time.Second

type tokenKey struct{ tenant, id string }

// runningCalls ends the calls of a token that is revoked, in this process or any other.
type runningCalls struct {
	isRevoked func(tokenKey) bool

	mu sync.Mutex
	// byToken has an entry for each token that is being polled.
	byToken map[tokenKey]map[*runningCall]bool
}

type runningCall struct{ end func() }

// add has end called if the token is revoked before remove is called. end must not block.
func (r *runningCalls) add(token tokenKey, end func()) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byToken[token] == nil {
		r.byToken[token] = map[*runningCall]bool{}
		time.AfterFunc(revocationPoll, func() { r.poll(token) })
	}
	call := &runningCall{end: end}
	r.byToken[token][call] = true
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.byToken[token], call)
	}
}

// poll looks a token up once for all of its calls, and goes on for as long as it has any.
func (r *runningCalls) poll(token tokenKey) {
	r.mu.Lock()
	idle := len(r.byToken[token]) == 0
	if idle {
		delete(r.byToken, token)
	}
	r.mu.Unlock()
	if idle {
		return
	}
	if r.isRevoked(token) {
		r.end(token)
	}
	time.AfterFunc(revocationPoll, func() { r.poll(token) })
}

func (r *runningCalls) end(token tokenKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for call := range r.byToken[token] {
		call.end()
	}
	clear(r.byToken[token])
}

// isRevoked answers false while the database is out of reach, since no call can do harm then.
func (s *Service) isRevoked(key tokenKey) bool {
	token, err := s.store.TokenByID(context.Background(), key.tenant, key.id)
	if err != nil || token == nil || token.RevokedAt == 0 {
		return false
	}
	s.forgetCredentials()
	return true
}

// untilRevoked runs a call, and ends it if its token or that of its delegate is revoked meanwhile.
func (s *Service) untilRevoked(ctx context.Context, c *caller, call func(context.Context) error) error {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	var revoked atomic.Bool
	end := func() {
		revoked.Store(true)
		cancel()
		if stop := wire.RequestOf(ctx).StopStream; stop != nil {
			stop()
		}
	}
	if id, isToken := folder.ParseID(c.presented.id); isToken {
		defer s.running.add(tokenKey{c.presented.tenant, id}, end)()
	}
	if id, isToken := folder.ParseID(c.credential); isToken && c.credential != c.presented.id {
		defer s.running.add(tokenKey{c.GetTenant(), id}, end)()
	}
	err := call(running)
	if err != nil && revoked.Load() {
		return tokenRevoked()
	}
	return err
}
