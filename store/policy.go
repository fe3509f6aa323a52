package store

import "context"

// The values of Policy.Cascade.
const (
	CascadeRequest = "request"
	CascadeNever   = "never"
	CascadeAlways  = "always"
)

// Policy is the settings of the tree that bind every process on the database, in every tenant.
type Policy struct {
	UniqueNames bool
	Cascade     string
}

// Policy returns the stored policy. A snapshot or a write has read it as it began, so there it costs no
// round trip.
func (tx *Tx) Policy() (Policy, error) {
	if tx.policy == (Policy{}) {
		if err := tx.exec(tx.loadPolicy()); err != nil {
			return Policy{}, err
		}
	}
	return tx.policy, nil
}

func (tx *Tx) loadPolicy() statement {
	return statement{
		sql:      "SELECT unique_names, cascade_deletes FROM tree_policy WHERE id = 1",
		prepared: true,
		scan:     into(&tx.policy.UniqueNames, &tx.policy.Cascade),
	}
}

// Policy returns the stored policy, and waits for no write.
func (s *Store) Policy(ctx context.Context) (policy Policy, err error) {
	err = s.withConnection(ctx, "", false, func(tx *Tx) error {
		policy, err = tx.Policy()
		return err
	})
	return policy, err
}

// SetPolicy stores the settings that are not nil, and keeps the others.
func (s *Store) SetPolicy(ctx context.Context, uniqueNames *bool, cascade *string) error {
	return s.withConnection(ctx, "", true, func(tx *Tx) error {
		return tx.exec(statement{
			sql: "UPDATE tree_policy SET unique_names = coalesce($1, unique_names)," +
				" cascade_deletes = coalesce($2, cascade_deletes) WHERE id = 1",
			args: []any{uniqueNames, cascade},
		})
	})
}
