package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgresTables describes folderd's tables in one database.
type postgresTables struct {
	schema   string // quoted
	trigrams bool   // substring search has an index
	sharding sharding
}

// preparePostgres finds or makes the schema, migrates it, adds the search index, and distributes the tables
// if that is asked for or was done before.
//
// It is one transaction under a lock, so that of the replicas which start together only the first does the work.
func preparePostgres(ctx context.Context, config *postgresConfig, logger *slog.Logger) (postgresTables, error) {
	db := stdlib.OpenDB(*config.conn)
	defer db.Close()
	var tables postgresTables
	var err error
	// PostgreSQL may pick the migration to end a deadlock with a call on an older replica.
	for range 5 {
		tables, err = prepareOnce(ctx, db, config, logger)
		if postgresCode(err) != pgDeadlock {
			break
		}
	}
	return tables, adviseOnStart(err)
}

func prepareOnce(ctx context.Context, db *sql.DB, config *postgresConfig, logger *slog.Logger) (postgresTables, error) {
	var tables postgresTables
	tx, err := lockForMigration(ctx, db, config, logger)
	if err != nil {
		return tables, err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.

	var encoding string
	if err := tx.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return tables, err
	}
	if encoding != "UTF8" {
		return tables, fmt.Errorf("the database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	}
	schema, from, err := enterSchema(ctx, tx, config.searchPath, logger)
	if err != nil {
		return tables, err
	}
	tables.schema = schema
	if tables.sharding, err = readSharding(ctx, tx); err != nil {
		return tables, err
	}
	if config.distribute {
		tables.sharding = distributed
	}
	if tables.sharding == distributed {
		if err := enterCitus(ctx, tx); err != nil {
			return tables, err
		}
	}
	if 0 < from && from < format {
		// Every transaction of a running replica starts with this table, so this waits for those to end.
		if _, err := tx.ExecContext(ctx, "LOCK tenants"); err != nil {
			return tables, err
		}
	}
	if err := migrate(ctx, tx, from, "postgres", postgresDialect); err != nil {
		return tables, err
	}
	if err := closeToTheWeb(ctx, tx); err != nil {
		return tables, err
	}
	if tables.trigrams, err = addSearchIndex(ctx, tx, logger); err != nil {
		return tables, err
	}
	if tables.sharding == distributed {
		if err := distribute(ctx, tx); err != nil {
			return tables, err
		}
	}
	return tables, tx.Commit()
}

// adviseOnStart adds the repair to the errors that an operator meets when setting a database up.
func adviseOnStart(err error) error {
	switch code := postgresCode(err); {
	case strings.HasPrefix(code, "28"):
		return fmt.Errorf("%w; check the user and password in the database URL", err)
	case code == pgNoSuchDatabase:
		return fmt.Errorf("%w; create the database, or check its name in the URL", err)
	case code == "42P07":
		return fmt.Errorf("%w; nothing was changed, and folderd needs a schema of its own,"+
			" which search_path in the URL can name", err)
	case code == "42501":
		return fmt.Errorf("%w; grant the role CREATE on the database,"+
			" or make it the owner of folderd's schema and tables", err)
	case errors.Is(err, pgconn.ErrReadOnlyConnection):
		return fmt.Errorf("%w; folderd needs the primary, so name that in the URL, or list all hosts there", err)
	}
	return err
}

// migrationLock is the key of the advisory lock. The first release takes the same key for its whole
// session, which excludes a transaction's lock on it.
const migrationLock = "hashtext('folderd migrations')"

// lockForMigration begins a transaction that holds the migration lock. It asks again and again rather
// than wait in the database, where it would keep one of a pooler's connections from the holder.
func lockForMigration(ctx context.Context, db *sql.DB, config *postgresConfig, logger *slog.Logger) (*sql.Tx, error) {
	nextReport := time.Now().Add(time.Second)
	for {
		tx, err := tryMigrationLock(ctx, db, config)
		if tx != nil || err != nil {
			return tx, err
		}
		if time.Now().After(nextReport) {
			reportMigrationLock(ctx, db, logger)
			nextReport = time.Now().Add(30 * time.Second)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// tryMigrationLock returns no transaction if the lock is taken.
func tryMigrationLock(ctx context.Context, db *sql.DB, config *postgresConfig) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	_, err = tx.ExecContext(ctx, config.markWriter()+"; "+forTransaction(migrationSettings))
	var locked bool
	if err == nil {
		err = tx.QueryRowContext(ctx, "SELECT pg_try_advisory_xact_lock("+migrationLock+")").Scan(&locked)
	}
	if !locked {
		_ = tx.Rollback() // If the connection is gone, the next try says so.
		return nil, err
	}
	return tx, nil
}

// reportMigrationLock logs who holds the lock.
func reportMigrationLock(ctx context.Context, db *sql.DB, logger *slog.Logger) {
	var pid int64
	err := db.QueryRowContext(ctx, `SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE datname = current_database() AND locktype = 'advisory' AND granted AND objsubid = 1
		AND objid = `+migrationLock+`::oid`).Scan(&pid)
	if err == nil { // Otherwise it has just been released.
		logger.Warn("waiting for the migration lock;"+
			" if no other folderd is starting, end its holder with pg_terminate_backend",
			"pid", pid)
	}
}

// createSearchIndex installs pg_trgm unless the database has it, and then finds it in whichever schema it is.
const createSearchIndex = `DO $$ BEGIN IF to_regclass('folder_texts_body') IS NULL THEN
	CREATE EXTENSION IF NOT EXISTS pg_trgm;
	EXECUTE format('CREATE INDEX folder_texts_body ON folder_texts USING gin (body %s.gin_trgm_ops)',
		(SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm'));
	END IF; END $$`

// addSearchIndex reports whether substring search has its index. Search also works without one.
func addSearchIndex(ctx context.Context, tx *sql.Tx, logger *slog.Logger) (bool, error) {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT search_index; "+createSearchIndex); err != nil {
		if _, lost := tx.ExecContext(ctx, "ROLLBACK TO search_index"); lost != nil {
			return false, err
		}
		logger.Warn("search will be slow without pg_trgm; run CREATE EXTENSION pg_trgm in this database,"+
			" in a schema that folderd's role may use, and restart", "cause", err)
		return false, nil
	}
	var asciiOnly bool
	err := tx.QueryRowContext(ctx, `SELECT datctype IN ('C', 'POSIX') FROM pg_database
		WHERE datname = current_database()`).Scan(&asciiOnly)
	if asciiOnly {
		logger.Warn("search for text outside ASCII will be slow, since the database's LC_CTYPE is not a UTF-8 one")
	}
	return true, err
}
