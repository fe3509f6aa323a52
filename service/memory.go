package service

import (
	"context"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/limit"
)

// newMemoryBudget returns the budget that a process's large calls share. One tenant's reads and its
// writes are two groups, and together they leave room for others. Tests make it smaller.
var newMemoryBudget = func() *limit.Budget { return limit.NewBudget(2<<20, 256<<20, 640<<20) }

const (
	// cachedEffectBytes bounds each cache of listed effects. A list of 100,000 moves takes about 50 MiB.
	cachedEffectBytes = 128 << 20
	// plansPerUser is how many of one user's calls may plan or preview at once.
	plansPerUser = 2
)

// claimFor returns an empty claim on the memory budget, for one call.
func (s *Service) claimFor(tenant string, spec connect.Spec) *limit.Claim {
	if spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
		return s.memory.Claim("reads " + tenant)
	}
	return s.memory.Claim("writes " + tenant)
}

// withoutClaim is for work that bounds its own memory, and cannot start again.
func withoutClaim(ctx context.Context) context.Context { return limit.WithClaim(ctx, nil) }
