package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
)

// Token is a bearer token. Its times are 0 where they do not apply.
type Token struct {
	Tenant                      string `gorm:"primaryKey"`
	ID                          string `gorm:"primaryKey"`
	Hash, Holder                string
	Roles                       []string `gorm:"serializer:json"`
	Admin, Delegate, AllTenants bool
	MadeAt                      int64
	ExpiresAt, RevokedAt        int64
	// Agent marks a model's token. Only such a token has an Allowance.
	Agent     bool
	Allowance int64
}

// Grant gives a subject actions on a folder, or with an empty Folder on the top.
type Grant struct {
	Tenant          string `gorm:"primaryKey"`
	ID              string `gorm:"primaryKey"`
	Subject, Folder string
	Actions         int64
	MadeAt          int64
	MadeBy          string
}

// HiddenField hides a field from a subject.
type HiddenField struct {
	Tenant  string `gorm:"primaryKey"`
	ID      string `gorm:"primaryKey"`
	Subject string
	Field   int64
}

// Record is one of the plain records of access.
type Record interface{ Token | Grant | HiddenField }

// Save inserts or replaces a record.
func Save[R Record](tx *WriteTx, record *R) error {
	if err := tx.beginSpan(record); err != nil {
		return err
	}
	return tx.upsert(record)
}

// Remove deletes a record.
func Remove[R Record](tx *WriteTx, record *R) error {
	tx.writes++
	if err := tx.endSpan(record); err != nil {
		return err
	}
	return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Delete(record) })
}

// Get returns the record with an id, or nil.
func Get[R Record](tx *Tx, id string) (*R, error) { return first[R](tx, "id = ?", id) }

// List returns, by id, up to limit records that come after an id, or from the start if that is empty.
func List[R Record](tx *Tx, after string, limit int) (records []*R, err error) {
	err = tx.orm(func(db *gorm.DB) *gorm.DB {
		if after != "" {
			db = db.Where("id > ?", after)
		}
		return db.Order("id").Limit(limit).Find(&records)
	})
	return records, err
}

// ForSubjects returns the records of any of the subjects.
func ForSubjects[R Grant | HiddenField | AccessSpan](tx *Tx, subjects ...string) (records []*R, err error) {
	err = tx.orm(func(db *gorm.DB) *gorm.DB { return db.Where("subject IN ?", subjects).Order("id").Find(&records) })
	return records, err
}

func first[R any](tx *Tx, where string, args ...any) (*R, error) {
	var records []*R
	err := tx.orm(func(db *gorm.DB) *gorm.DB { return db.Where(where, args...).Limit(1).Find(&records) })
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}

// DropGrants deletes grants.
func (tx *WriteTx) DropGrants(grants []*Grant) error {
	for _, grant := range grants {
		if err := Remove(tx, grant); err != nil {
			return err
		}
	}
	return nil
}

// GrantsOn returns the grants on the folders.
func (tx *Tx) GrantsOn(ids []string) (grants []*Grant, err error) {
	const mostIDs = 1000
	if len(ids) == 0 {
		return nil, nil
	}
	if len(ids) <= mostIDs {
		err = tx.orm(func(db *gorm.DB) *gorm.DB { return db.Where("folder IN ?", ids).Find(&grants) })
		return grants, err
	}
	// A tenant has far fewer grants than a large change has folders.
	if err := tx.orm(func(db *gorm.DB) *gorm.DB { return db.Find(&grants) }); err != nil || len(grants) == 0 {
		return nil, err
	}
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	return slices.DeleteFunc(grants, func(g *Grant) bool { return !wanted[g.Folder] }), nil
}

// tokenTimeout is less than a gateway waits for a token's review, so that it hears which part is silent.
const tokenTimeout = 4 * time.Second

// A tokenHash says which token has a hash.
type tokenHash struct{ Hash, TokenTenant, TokenID string }

// AddToken stores a new token.
func (tx *WriteTx) AddToken(token *Token) error {
	if err := Save(tx, token); err != nil {
		return err
	}
	hash := &tokenHash{Hash: token.Hash, TokenTenant: token.Tenant, TokenID: token.ID}
	return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB { return db.Create(hash) })
}

// TokenByHash finds a token in any tenant, or returns nil.
func (s *Store) TokenByHash(ctx context.Context, hash string) (*Token, error) {
	return withTokenTimeout(ctx, func(ctx context.Context) (*Token, error) {
		found, err := firstOfAnyTenant[tokenHash](ctx, s, "hash = ?", hash)
		if found == nil {
			return nil, err
		}
		return s.currentToken(ctx, found.TokenTenant, found.TokenID)
	})
}

// TokenByID finds a token, or returns nil. It does not wait behind the tenant's calls for a connection.
func (s *Store) TokenByID(ctx context.Context, tenant, id string) (*Token, error) {
	return withTokenTimeout(ctx, func(ctx context.Context) (*Token, error) { return s.currentToken(ctx, tenant, id) })
}

// StrictestAgentToken returns, of a user's agent tokens that have been valid since a time, the one with the lowest
// allowance, or nil.
func (s *Store) StrictestAgentToken(ctx context.Context, tenant, user string, since int64) (*Token, error) {
	var tokens []*Token
	err := s.withConnection(ctx, tenant, false, func(tx *Tx) error {
		return tx.orm(func(db *gorm.DB) *gorm.DB {
			const valid = "(revoked_at = 0 OR revoked_at > ?) AND (expires_at = 0 OR expires_at > ?)"
			return db.Where("holder = ? AND agent", user).Where(valid, since, since).
				Order("allowance").Limit(1).Find(&tokens)
		})
	})
	if len(tokens) == 0 {
		return nil, err
	}
	return tokens[0], err
}

func withTokenTimeout(ctx context.Context, find func(context.Context) (*Token, error)) (*Token, error) {
	limited, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := find(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, errUnavailable(fmt.Errorf("the search for a token got no answer in %v", tokenTimeout))
	}
	return token, err
}

// currentToken returns a token whose RevokedAt also tells of a revocation that is not yet recorded.
func (s *Store) currentToken(ctx context.Context, tenant, id string) (*Token, error) {
	token, err := firstOfAnyTenant[Token](ctx, s, "tenant = ? AND id = ?", tenant, id)
	if token == nil || token.RevokedAt != 0 {
		return token, err
	}
	revocation, err := s.revocations.Of(ctx, token)
	if revocation != nil {
		token.RevokedAt = revocation.MadeAt
	}
	return token, err
}

// Revision returns a tenant's revision. It does not wait behind the tenant's calls for a connection.
func (s *Store) Revision(ctx context.Context, tenant string) (revision int64, err error) {
	err = s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.exec(statement{
			sql: "SELECT revision FROM tenants WHERE tenant = $1", args: []any{tenant}, scan: into(&revision),
		})
	})
	return revision, err
}

// HasTokens reports whether any tenant has a token.
func (s *Store) HasTokens(ctx context.Context) (bool, error) {
	found, err := firstOfAnyTenant[tokenHash](ctx, s, always)
	return found != nil, err
}

// firstOfAnyTenant returns a record that passes a test, or nil. It takes no tenant's share of the connections.
func firstOfAnyTenant[R any](ctx context.Context, s *Store, where string, args ...any) (*R, error) {
	var records []*R
	err := s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB { return db.Where(where, args...).Limit(1).Find(&records) })
	})
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}
