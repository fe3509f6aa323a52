package store

import (
	"context"
	"slices"
	"sync"
)

// A borrower is a tenant's reads, or its writes. They count apart, so that slow reads do not hold up
// the tenant's own writes. Work for all tenants, such as finding a token, has the empty tenant.
type borrower struct {
	tenant string
	write  bool
}

// shares divides a pool's connections between borrowers.
//
// A borrower gets another connection only while it holds fewer than are free. So one borrower can take
// half of the pool, a second one half of the rest, and several busy ones leave room for a newcomer.
type shares struct {
	mu      sync.Mutex
	free    int
	held    map[borrower]int
	waiting []*shareRequest // oldest first
}

type shareRequest struct {
	borrower borrower
	granted  chan struct{}
}

func newShares(connections int) *shares {
	return &shares{free: connections, held: map[borrower]int{}}
}

// take waits until the borrower may have a connection, which it must give back.
func (s *shares) take(ctx context.Context, b borrower) error {
	s.mu.Lock()
	if s.grant(b) {
		s.mu.Unlock()
		return nil
	}
	request := &shareRequest{b, make(chan struct{})}
	s.waiting = append(s.waiting, request)
	s.mu.Unlock()

	select {
	case <-request.granted:
		return nil
	case <-ctx.Done():
	}
	if !s.withdraw(request) {
		s.giveBack(b)
	}
	return ctx.Err()
}

// withdraw reports whether the request was still waiting.
func (s *shares) withdraw(request *shareRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.waiting, request)
	if i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	return i >= 0
}

func (s *shares) giveBack(b borrower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	s.held[b]--
	if s.held[b] == 0 {
		delete(s.held, b)
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(request *shareRequest) bool {
		granted := s.grant(request.borrower)
		if granted {
			close(request.granted)
		}
		return granted
	})
}

// grant counts a connection against the borrower, if its share allows one more. The caller holds mu.
func (s *shares) grant(b borrower) bool {
	if s.held[b] >= s.free {
		return false
	}
	s.free--
	s.held[b]++
	return true
}
