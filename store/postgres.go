package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// postgresEngine is a pool of connections for calls, a monitor with one more, and the upkeep of the
// planner's statistics.
type postgresEngine struct {
	config      *postgresConfig
	tables      postgresTables
	connections *postgresPool
	shares      *shares
	monitor     *monitor
	// The statements that apply the settings to a connection, and to one transaction.
	setForSession, setForTransaction string

	// largeWrites counts the writes of many rows that have ended.
	largeWrites atomic.Int64

	growth     chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup
}

func openPostgres(ctx context.Context, config Config) (*postgresEngine, error) {
	parsed, err := parsePostgresURL(config.Database)
	if err != nil {
		return nil, err
	}
	parsed.distribute = config.Distribute
	size := max(config.PoolSize-1, 2)
	e := &postgresEngine{config: parsed, shares: newShares(size), growth: make(chan struct{}, 1)}
	e.connections = newPostgresPool(parsed, size, func() string { return e.setForSession })
	e.monitor = newMonitor(parsed, e.connections, config.Logger)

	// The monitor starts first, since a lost replica may hold a lock that the migration needs.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	e.stop = stop
	e.background.Go(func() { e.monitor.run(lifetime) })
	if e.tables, err = preparePostgres(ctx, parsed, config.Logger); err != nil {
		_ = e.close() // The first error is the one that helps.
		return nil, fmt.Errorf("opening PostgreSQL: %w", err)
	}
	work := parsed.workSettings(e.tables.schema)
	e.setForSession, e.setForTransaction = forSession(append(parsed.sessionSettings(), work...)), forTransaction(work)
	e.background.Go(func() { e.analyzeOnGrowth(lifetime, config.Logger) })
	return e, nil
}

func (e *postgresEngine) acquire(ctx context.Context, b borrower) (session, error) {
	if err := e.shares.take(ctx, b); err != nil {
		return nil, err
	}
	conn, pooled, err := e.connections.take(ctx)
	if err != nil {
		e.shares.giveBack(b)
		return nil, connectionError{err}
	}
	return &postgresSession{engine: e, borrower: b, c: conn, pooled: pooled}, nil
}

func (e *postgresEngine) readFormat(ctx context.Context) (int64, error) {
	return e.monitor.readFormat(ctx, e.tables.schema)
}

func (e *postgresEngine) grew() {
	select {
	case e.growth <- struct{}{}:
	default:
	}
}

// analyzeOnGrowth refreshes the planner's statistics when a tenant has grown. Autovacuum is a minute
// late, and does not notice a new tenant in a big table.
func (e *postgresEngine) analyzeOnGrowth(ctx context.Context, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.growth:
		}
		start := time.Now()
		if err := e.analyze(ctx); err != nil && ctx.Err() == nil {
			logger.Warn("could not analyze", "cause", err)
		}
		select { // At most a fifth of the time goes to this.
		case <-ctx.Done():
		case <-time.After(4 * time.Since(start)):
		}
	}
}

const analyzeTree = `ANALYZE (SKIP_LOCKED) folders, folder_texts, folder_metadata, child_counts`

func (e *postgresEngine) analyze(ctx context.Context) error {
	s, err := e.acquire(ctx, borrower{write: true})
	if err != nil {
		return err
	}
	// Statements that are sent as one text share a transaction.
	_, err = s.conn().ExecContext(ctx, e.setForTransaction+"; "+analyzeTree)
	s.release(err != nil)
	return err
}

func (e *postgresEngine) pool() *sql.DB { return e.connections.db }

func (e *postgresEngine) dialector() gorm.Dialector {
	return postgres.New(postgres.Config{Conn: e.pool()})
}

func (e *postgresEngine) close() error {
	e.stop()
	e.background.Wait()
	return e.pool().Close()
}
