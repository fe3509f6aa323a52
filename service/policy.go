package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// Rules are what a process was told about the tree's policy. server.Config describes them.
type Rules struct {
	UniqueNames, NoUniqueNames bool
	Cascade                    string
	// Local applies the rules to this process alone. Otherwise Open stores them, and they bind every process.
	Local bool
}

func (r Rules) check() error {
	switch r.Cascade {
	case "", store.CascadeRequest, store.CascadeNever, store.CascadeAlways:
	default:
		return fmt.Errorf("cascade is %q; make it request, never or always", r.Cascade)
	}
	if r.UniqueNames && r.NoUniqueNames {
		return errors.New("unique names are turned both on and off; choose one")
	}
	return nil
}

// storeRules stores the rules that the process was given. It writes only if they differ from the stored
// ones, so that a replica's start does not wait for SQLite's writer.
func (s *Service) storeRules(ctx context.Context) error {
	rules := s.config.Rules
	stored, err := s.store.Policy(ctx)
	if err != nil || rules.Local {
		return err
	}
	var uniqueNames *bool
	if stored.UniqueNames && rules.NoUniqueNames || !stored.UniqueNames && rules.UniqueNames {
		uniqueNames = &rules.UniqueNames
		s.config.Logger.Warn("changing a rule for every process on this database", "unique_names", rules.UniqueNames)
	}
	var cascade *string
	if rules.Cascade != "" && rules.Cascade != stored.Cascade {
		cascade = &rules.Cascade
		s.config.Logger.Warn("changing a rule for every process on this database", "cascade", rules.Cascade)
	}
	if uniqueNames == nil && cascade == nil {
		return nil
	}
	return s.store.SetPolicy(ctx, uniqueNames, cascade)
}

// policy returns the rules that bind a caller in a transaction. It reads them from the database, so that a change by
// another process holds at once. Local rules cannot lift what the database forbids.
func (s *Service) policy(tx *store.Tx, c *caller) (change.Policy, error) {
	policy, err := tx.Policy()
	if rules := s.config.Rules; rules.Local {
		policy.UniqueNames = policy.UniqueNames || rules.UniqueNames
		if rules.Cascade != "" && policy.Cascade != store.CascadeNever {
			policy.Cascade = rules.Cascade
		}
	}
	s.alwaysCascades.Store(policy.Cascade == store.CascadeAlways)
	return change.Policy{Policy: policy, NoDeletes: c.noDeletes, Agent: c.agent}, err
}
