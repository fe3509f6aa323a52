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
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/telemetry"
)

// Config says what to open.
type Config struct {
	// Database is a SQLite file or a postgres:// URL.
	Database string
	// PoolSize bounds the connections, including the one that is kept for readiness.
	PoolSize int
	// Distribute shards the tables by tenant over the workers of a Citus cluster.
	Distribute bool
	Logger     *slog.Logger
	Metrics    prometheus.Registerer
}

// Store is an open database.
type Store struct {
	engine   engine
	dialect  *dialect
	trigrams bool // substring search has an index
	sharding sharding
	orm      *gorm.DB

	revocations Revocations

	lockWait, connectionWait prometheus.Histogram

	writes  *queue[Write]     // by tenant
	lookups *queue[statement] // by the number of a connection
	// batchConns is how many connections carry batches of lookups.
	batchConns int
	// commonTerms are search words that many folders were found to hold. It only chooses plans.
	commonTerms cache.Cache[bool]
	// batchTimeout is how long a lookup waits behind others before it takes a connection of its own.
	batchTimeout time.Duration
}

// Open opens the database and brings its schema up to date.
func Open(ctx context.Context, config Config) (*Store, error) {
	if err := datasource.Check(config.Database); err != nil {
		return nil, err
	}
	config.PoolSize = cmp.Or(config.PoolSize, 16)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Store{
		trigrams:     true,
		batchConns:   max(min(runtime.GOMAXPROCS(0), config.PoolSize)/2, 1),
		batchTimeout: 25 * time.Millisecond,
	}
	s.writes, s.lookups = newQueue(s.commitGroup), newQueue(s.runLookups)
	s.commonTerms = cache.New[bool](1000, 0)
	err := s.openEngine(ctx, config)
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
	s.connectionWait = promauto.With(config.Metrics).NewHistogram(prometheus.HistogramOpts{
		Name:    "folderd_connection_wait_seconds",
		Help:    "The time that each use of the database waited for a connection.",
		Buckets: telemetry.Buckets,
	})
	if s.revocations, err = s.openRevocations(ctx, config.Database); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if config.Metrics != nil {
		config.Metrics.MustRegister(collectors.NewDBStatsCollector(s.engine.pool(), "folderd"))
	}
	return s, nil
}

func (s *Store) openEngine(ctx context.Context, config Config) (err error) {
	if !datasource.IsPostgres(config.Database) {
		if config.Distribute {
			return errors.New("a SQLite database cannot be distributed;" +
				" give the postgres:// URL of a Citus coordinator")
		}
		s.dialect = sqliteDialect
		s.engine, err = openSQLite(ctx, config)
		return err
	}
	e, err := openPostgres(ctx, config)
	if err != nil {
		return err
	}
	s.engine = e
	s.dialect = postgresDialect
	s.trigrams = e.tables.trigrams
	s.sharding = e.tables.sharding
	return nil
}

// Close waits for the writes in progress, then closes the database.
func (s *Store) Close() error {
	s.writes.runners.Wait()
	s.lookups.runners.Wait()
	return s.engine.close()
}

// Ping fails unless the database answers, is not a standby, and has a format that this program can use.
// It does not wait for the connections that calls use.
func (s *Store) Ping(ctx context.Context) error {
	version, err := s.engine.readFormat(ctx)
	if err != nil {
		return fmt.Errorf("asking the database for its format: %w", err)
	}
	return checkFormat(version)
}
