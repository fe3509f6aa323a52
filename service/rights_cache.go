package service

import (
	"strings"

	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

func (c *caller) rightsKey() string {
	return c.GetTenant() + "\n" + strings.Join(access.Subjects(c.Accountability), "\n")
}

// lastRights returns the caller's rights as they last were, or nil. They still hold if IsCurrent says so.
func (s *Service) lastRights(c *caller) *access.Rights {
	if c.GetAdmin() {
		return access.Admin
	}
	r, _ := s.rights.Get(c.rightsKey())
	return r
}

// rightsIn returns the caller's rights as they are in the transaction.
func (s *Service) rightsIn(tx *store.Tx, c *caller) (*access.Rights, error) {
	if r := s.lastRights(c); r.IsCurrent(tx.Head) && (r == access.Admin || tx.AccessCommitted()) {
		return r, nil
	}
	r, err := access.Load(tx, access.Subjects(c.Accountability))
	if err == nil && tx.AccessCommitted() {
		s.rights.Set(c.rightsKey(), r)
	}
	return r, err
}
