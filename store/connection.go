package store

import (
	"context"
	"database/sql"
	"time"

	"go.opentelemetry.io/otel/trace"
	"gorm.io/gorm"

	"github.com/folderd/folderd/internal/limit"
)

// An engine opens and hands out the connections of SQLite or PostgreSQL.
type engine interface {
	// acquire takes a connection, and waits while the borrower has its share of them. SQLite has only
	// one connection that may write.
	acquire(ctx context.Context, b borrower) (session, error)
	// readFormat returns the database's format. It has a connection of its own, so calls never delay it.
	readFormat(ctx context.Context) (int64, error)
	// grew tells the engine that a tenant has about doubled.
	grew()
	pool() *sql.DB
	dialector() gorm.Dialector
	close() error
}

// A session is one connection, held by one goroutine.
type session interface {
	// begin starts a transaction with the given BEGIN statement. It may leave that to the statements
	// that it returns, which the caller then sends ahead of its own to save a round trip.
	begin(ctx context.Context, sql string) ([]statement, error)
	// run runs the statements in order, in one round trip if it can, up to the first error.
	run(ctx context.Context, statements []statement) error
	// needsTransaction reports whether even a single statement must be in a transaction.
	needsTransaction() bool
	// lost reports whether the connection has broken.
	lost() bool
	conn() *sql.Conn
	// release gives the connection back, or drops it if its state is unknown.
	release(broken bool)
}

// withConnection runs fn with a connection, for statements that do not need to share a transaction.
// A write runs again if the database gave up waiting for a lock.
func (s *Store) withConnection(ctx context.Context, tenant string, write bool, fn func(*Tx) error) error {
	run := func(tx *Tx) error {
		if !tx.session.needsTransaction() {
			return fn(tx)
		}
		if err := tx.begin(s.dialect.beginWrite); err != nil {
			return err
		}
		if err := fn(tx); err != nil {
			return err
		}
		return tx.commit()
	}
	for {
		if err := s.withSession(ctx, borrower{tenant, write}, run); !write || !isLockTimeout(err) {
			return err
		}
	}
}

// withSession runs fn with a connection, and rolls back any transaction that it leaves open. It turns
// a panic into an error, since it also runs on goroutines that belong to no call.
func (s *Store) withSession(ctx context.Context, b borrower, fn func(*Tx) error) (err error) {
	start := time.Now()
	session, err := s.engine.acquire(ctx, b)
	s.connectionWait.Observe(time.Since(start).Seconds())
	if err != nil {
		return mapDriverError(ctx, err)
	}
	tx := &Tx{ctx: ctx, store: s, session: session, tenant: b.tenant, claim: limit.ClaimOf(ctx)}
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		tx.spans = []trace.Span{span}
	}
	defer func() {
		broken := ctx.Err() != nil // An interrupted statement leaves a connection in doubt.
		if value := recover(); value != nil {
			err, broken = panicError(value), true
		}
		if tx.open && !broken {
			broken = tx.exec(statement{sql: "ROLLBACK", prepared: true}) != nil
		}
		session.release(broken)
	}()
	return fn(tx)
}

// begin starts a transaction, and runs its first statements.
func (tx *Tx) begin(sql string, first ...statement) error {
	tx.open = true
	opening, err := tx.session.begin(tx.ctx, sql)
	if err != nil {
		return tx.failed(err)
	}
	// A transaction with no first statements is there only for a pooler, and needs neither snapshot nor lock.
	if tx.store.sharding == distributed && len(first) > 0 {
		opening = append(opening, tx.builder().prepared(pinShard, nil))
	}
	return tx.exec(append(opening, first...)...)
}
