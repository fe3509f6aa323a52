package service

import (
	"context"

	"github.com/folderd/folderd/service/internal/fsck"
	"github.com/folderd/folderd/store"
)

// A CheckReport says what is wrong with one tenant's data.
type CheckReport = fsck.Report

// Tenants returns the tenants that have data.
func (s *Service) Tenants(ctx context.Context) ([]string, error) { return s.store.Tenants(ctx) }

// Check verifies a tenant's data in one snapshot, and takes no lock.
func (s *Service) Check(ctx context.Context, tenant string) (report CheckReport, err error) {
	err = s.store.View(ctx, tenant, func(tx *store.Tx) error {
		report, err = fsck.Check(tx, s.now())
		return err
	})
	return report, err
}

// Repair sets right what can be derived again, under the tenant's lock. It describes the folders that it moved.
func (s *Service) Repair(ctx context.Context, tenant string) ([]string, error) {
	var moves []string
	err := s.store.Write(ctx, tenant, store.Write{Alone: true, Run: func(tx *store.WriteTx) (err error) {
		moves, err = fsck.Repair(tx, s.now())
		return err
	}})
	if err != nil {
		return nil, err
	}
	return moves, nil
}
