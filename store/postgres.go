package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// Every query has an index to use, so with sequential scans off a plan that was cached while a table
// was tiny stays sound. The time-out frees a tenant's lock if its holder's machine vanishes. A short
// pending list batches writes to the trigram index without leaving searches much to scan.
const postgresSettings = `SET enable_seqscan = off; SET jit = off; SET idle_in_transaction_session_timeout = '60s';
	SET gin_pending_list_limit = '256kB'`

type postgresEngine struct {
	db       *sql.DB
	growth   chan struct{}
	stop     context.CancelFunc
	analyzer sync.WaitGroup
}

func openPostgres(ctx context.Context, config Config) (_ engine, trigrams bool, err error) {
	settings, err := pgx.ParseConfig(config.Database)
	if err != nil { // its text may quote the password
		return nil, false, errors.New("the database URL is not valid; write it like postgres://user:password@host:5432/name, with special characters percent-encoded")
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = 3 * time.Second
	}
	// An unnamed statement is planned for its arguments each time. A generic plan that small tenants
	// taught the server can be ruinous for a big one, so only statements marked stable are prepared.
	settings.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db := stdlib.OpenDB(*settings, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, postgresSettings)
		return err
	}))
	db.SetMaxOpenConns(config.PoolSize)
	db.SetMaxIdleConns(config.PoolSize)
	db.SetConnMaxLifetime(time.Hour)

	if trigrams, err = preparePostgres(ctx, db, config.Logger); err != nil {
		db.Close()
		return nil, false, fmt.Errorf("opening PostgreSQL: %w", err)
	}
	e := &postgresEngine{db: db, growth: make(chan struct{}, 1)}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.analyzer.Go(func() { e.analyze(ctx, config.Logger) })
	return e, trigrams, nil
}

// preparePostgres migrates and adds the search index, under a lock so that of the replicas which
// start together only the first does either.
func preparePostgres(ctx context.Context, db *sql.DB, logger *slog.Logger) (trigrams bool, err error) {
	lock, err := db.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer discard(lock) // which releases the lock
	if _, err := lock.ExecContext(ctx, `SELECT pg_advisory_lock(hashtext('folderd migrations'))`); err != nil {
		return false, err
	}
	var encoding string
	if err := lock.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return false, err
	}
	if encoding != "UTF8" {
		return false, fmt.Errorf("the database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	}
	if err := migrate(ctx, db, goose.DialectPostgres, "postgres", postgresDialect); err != nil {
		return false, err
	}
	_, err = lock.ExecContext(ctx, `DO $$ BEGIN IF to_regclass('folder_texts_body') IS NULL THEN
		CREATE EXTENSION IF NOT EXISTS pg_trgm;
		CREATE INDEX folder_texts_body ON folder_texts USING gin (body gin_trgm_ops);
		END IF; END $$`)
	if err != nil {
		logger.Warn("search will be slow without pg_trgm; run CREATE EXTENSION pg_trgm in this database and restart", "cause", err)
		return false, nil
	}
	var unicode bool
	if err := lock.QueryRowContext(ctx, `SELECT datctype NOT IN ('C', 'POSIX') FROM pg_database WHERE datname = current_database()`).Scan(&unicode); err == nil && !unicode {
		logger.Warn("search for text outside ASCII will be slow, since the database's LC_CTYPE is not a UTF-8 one")
	}
	return true, nil
}

// analyze refreshes the planner's statistics when a tenant has grown. Autovacuum is a minute late,
// and does not notice a new tenant in a big table.
func (e *postgresEngine) analyze(ctx context.Context, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.growth:
		}
		start := time.Now()
		if _, err := e.db.ExecContext(ctx, analyzeTree); err != nil && ctx.Err() == nil {
			logger.Warn("could not analyze", "cause", err)
		}
		select { // at most a fifth of the time goes to this
		case <-ctx.Done():
		case <-time.After(4 * time.Since(start)):
		}
	}
}

const analyzeTree = `ANALYZE (SKIP_LOCKED) folders, folder_texts, folder_metadata, child_counts`

func (e *postgresEngine) grew() {
	select {
	case e.growth <- struct{}{}:
	default:
	}
}

func (e *postgresEngine) pool() *sql.DB { return e.db }

func (e *postgresEngine) dialector() gorm.Dialector { return postgres.New(postgres.Config{Conn: e.db}) }

func (e *postgresEngine) close() error {
	e.stop()
	e.analyzer.Wait()
	return e.db.Close()
}

func (e *postgresEngine) acquire(ctx context.Context, _ bool) (session, error) {
	conn, err := e.db.Conn(ctx)
	return postgresSession{conn}, err
}

type postgresSession struct{ c *sql.Conn }

func (s postgresSession) conn() *sql.Conn { return s.c }

func (s postgresSession) release(broken bool) {
	if broken {
		discard(s.c)
	}
	s.c.Close()
}

// discard closes a connection in place of returning it to the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

func (s postgresSession) run(ctx context.Context, statements []statement) error {
	return s.c.Raw(func(driverConn any) error {
		conn := driverConn.(*stdlib.Conn).Conn()
		for _, st := range statements {
			if st.prepared {
				if _, err := conn.Prepare(ctx, st.sql, st.sql); err != nil { // at most once a connection
					return err
				}
			}
		}
		if len(statements) == 1 {
			rows, _ := conn.Query(ctx, statements[0].sql, statements[0].args...) // rows holds the error
			defer rows.Close()
			return statements[0].read(rows)
		}
		var batch pgx.Batch
		for _, st := range statements {
			batch.Queue(st.sql, st.args...).Query(func(rows pgx.Rows) error { return st.read(rows) })
		}
		return conn.SendBatch(ctx, &batch).Close()
	})
}
