// Package store keeps folders, history and access in SQLite or PostgreSQL. It holds no rules.
//
// It is not for other programs: only package service may use it, and its API may change in any
// release.
//
// Plain records go through GORM. The tree's own statements are SQL, because they work on whole sets
// of rows and are sent several to a round trip. Where the engines' SQL differs, a dialect has both.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"runtime"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/folderd/folderd/internal/telemetry"
)

// Config says what to open.
type Config struct {
	// Database is a SQLite file or a postgres:// URL.
	Database string
	PoolSize int
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Store is an open database.
type Store struct {
	engine   engine
	dialect  *dialect
	trigrams bool // substring search has an index
	orm      *gorm.DB
	lockWait prometheus.Histogram

	writes     *queue[Write]     // by tenant
	lookups    *queue[statement] // by lane
	batchConns int
}

// An engine opens and hands out the connections of SQLite or PostgreSQL.
type engine interface {
	// acquire takes a connection. SQLite has only one that may write.
	acquire(ctx context.Context, write bool) (session, error)
	// grew tells the engine that a tenant has about doubled.
	grew()
	pool() *sql.DB
	dialector() gorm.Dialector
	close() error
}

// A session is one connection, held by one goroutine.
type session interface {
	// run runs the statements in order, in one round trip if it can, up to the first error.
	run(ctx context.Context, statements []statement) error
	conn() *sql.Conn
	// release gives the connection back, or drops it if its state is unknown.
	release(broken bool)
}

// Open opens the database and brings its schema up to date.
func Open(ctx context.Context, config Config) (*Store, error) {
	config.PoolSize = max(cmp.Or(config.PoolSize, 16), 2)
	s := &Store{trigrams: true, batchConns: max(min(runtime.GOMAXPROCS(0), config.PoolSize)/2, 1)}
	s.writes, s.lookups = newQueue(s.commitGroup), newQueue(s.runLookups)
	var err error
	switch scheme, _, isURL := strings.Cut(config.Database, "://"); {
	case scheme == "postgres" || scheme == "postgresql":
		s.dialect = postgresDialect
		s.engine, s.trigrams, err = openPostgres(ctx, config)
	case isURL || strings.Contains(config.Database, "password="):
		err = errors.New("the database must be the path of a SQLite file or a postgres:// URL")
	default:
		s.dialect = sqliteDialect
		s.engine, err = openSQLite(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	s.orm, err = gorm.Open(s.engine.dialector(), &gorm.Config{SkipDefaultTransaction: true, Logger: logger.Discard})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.lockWait = promauto.With(config.Metrics).NewHistogram(prometheus.HistogramOpts{
		Name:    "folderd_lock_wait_seconds",
		Help:    "The time that each write waited for its tenant's lock.",
		Buckets: telemetry.Buckets,
	})
	if config.Metrics != nil {
		config.Metrics.MustRegister(collectors.NewDBStatsCollector(s.engine.pool(), "folderd"))
	}
	return s, nil
}

// Close waits for the writes in progress, then closes the database.
func (s *Store) Close() error {
	s.writes.runners.Wait()
	s.lookups.runners.Wait()
	return s.engine.close()
}

// Ping fails unless the database answers and has a format that this program can use.
func (s *Store) Ping(ctx context.Context) error {
	return s.withConnection(ctx, "", false, func(tx *Tx) error {
		var version int64
		if err := tx.exec(statement{sql: "SELECT max(version_id) FROM " + versionTable, scan: into(&version)}); err != nil {
			return err
		}
		return checkFormat(version)
	})
}
