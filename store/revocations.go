package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/folderd/folderd/internal/datasource"
)

// A Revocation ends a token without the tenant's lock. It is kept until a write has recorded it.
type Revocation struct {
	Tenant string `gorm:"primaryKey"`
	Token  string `gorm:"primaryKey"`
	MadeAt int64
	// MadeBy and Detail are for its record in history.
	MadeBy string
	Detail ChangeDetail `gorm:"serializer:json"`
}

// Revocations keeps revocations where no write can delay them.
type Revocations interface {
	// Add stores a revocation durably, unless its token has one.
	Add(ctx context.Context, r *Revocation) error
	// Of returns the revocation of a token, or nil.
	Of(ctx context.Context, token *Token) (*Revocation, error)
	// List returns the revocations of a tenant, or with "" of every tenant.
	List(ctx context.Context, tenant string) ([]*Revocation, error)
	// Remove forgets a revocation that has been recorded.
	Remove(ctx context.Context, r *Revocation) error
}

// Revocations returns the revocations that are not yet recorded.
func (s *Store) Revocations() Revocations { return s.revocations }

func (s *Store) openRevocations(ctx context.Context, database string) (Revocations, error) {
	table := revocationTable{store: s}
	if datasource.IsPostgres(database) || database == datasource.Memory {
		return table, nil
	}
	prefix, err := datasource.RevocationPrefix(database)
	if err != nil {
		return nil, err
	}
	files := revocationFiles{prefix: prefix}
	// A backup has the revocations that were waiting in the table.
	restored, err := table.List(ctx, "")
	for _, r := range restored {
		if err := files.Add(ctx, r); err != nil {
			return nil, err
		}
		if err := table.Remove(ctx, r); err != nil {
			return nil, err
		}
	}
	return files, err
}

// revocationTable is for PostgreSQL, where a write locks only its own rows. A database in memory uses it
// too: that has no place for files, and all of its calls wait for a write anyway.
type revocationTable struct{ store *Store }

func (t revocationTable) run(ctx context.Context, operation func(*gorm.DB) *gorm.DB) error {
	return t.store.withConnection(ctx, "", false, func(tx *Tx) error { return tx.ormAllTenants(operation) })
}

func (t revocationTable) Add(ctx context.Context, r *Revocation) error {
	return t.run(ctx, func(db *gorm.DB) *gorm.DB { return db.Clauses(clause.OnConflict{DoNothing: true}).Create(r) })
}

func (t revocationTable) Of(ctx context.Context, token *Token) (*Revocation, error) {
	var found []*Revocation
	err := t.run(ctx, func(db *gorm.DB) *gorm.DB {
		return db.Where("tenant = ? AND token = ?", token.Tenant, token.ID).Find(&found)
	})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func (t revocationTable) List(ctx context.Context, tenant string) (all []*Revocation, err error) {
	err = t.run(ctx, func(db *gorm.DB) *gorm.DB { return db.Where(&Revocation{Tenant: tenant}).Find(&all) })
	return all, err
}

func (t revocationTable) Remove(ctx context.Context, r *Revocation) error {
	return t.run(ctx, func(db *gorm.DB) *gorm.DB { return db.Delete(r) })
}

// revocationFiles is for SQLite, where a write in any process locks the whole database. Each revocation is
// a file beside the database, whose path is this prefix and the token's id.
type revocationFiles struct{ prefix string }

func (f revocationFiles) Add(_ context.Context, r *Revocation) error {
	file, err := os.CreateTemp(filepath.Dir(f.prefix), ".folderd-revoking-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// The server may run as another user than the command that writes this, which holds no secret.
	err = errors.Join(file.Chmod(0o644), json.NewEncoder(file).Encode(r), file.Sync(), file.Close())
	if _, missing := os.Stat(f.prefix + r.Token); err != nil || missing == nil {
		return err
	}
	if err := os.Rename(file.Name(), f.prefix+r.Token); err != nil {
		return err
	}
	if directory, err := os.Open(filepath.Dir(f.prefix)); err == nil {
		_ = directory.Sync() // Windows cannot sync a directory.
		directory.Close()
	}
	return nil
}

func (f revocationFiles) Of(_ context.Context, token *Token) (*Revocation, error) {
	return f.read(token.ID)
}

func (f revocationFiles) read(token string) (r *Revocation, err error) {
	content, err := os.ReadFile(f.prefix + token)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

func (f revocationFiles) List(_ context.Context, tenant string) (all []*Revocation, _ error) {
	entries, err := os.ReadDir(filepath.Dir(f.prefix))
	for _, entry := range entries {
		if token, ours := strings.CutPrefix(entry.Name(), filepath.Base(f.prefix)); ours {
			r, readErr := f.read(token)
			err = errors.Join(err, readErr)
			if r != nil && (tenant == "" || r.Tenant == tenant) {
				all = append(all, r)
			}
		}
	}
	return all, err
}

func (f revocationFiles) Remove(_ context.Context, r *Revocation) error {
	if err := os.Remove(f.prefix + r.Token); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
