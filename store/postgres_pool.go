package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A postgresPool is the connections for calls.
//
// They all lead to one server, so what is wrong with one is likely wrong with the others. When one
// proves dead or read-only they are all retired, and no caller has to find that out again.
type postgresPool struct {
	db     *sql.DB
	config *postgresConfig
	// generation grows at each retirement. A connection from an earlier one is not used again.
	generation atomic.Int64
	// open has the *connectionState of each open connection as a key.
	open sync.Map
}

type connectionState struct {
	socket     net.Conn
	opened     time.Time
	generation int64
	pooled     bool  // it goes through a pooler
	backend    int64 // the process id, which a pooler makes up
	lastTaken  time.Time
	// plannedAfter is how many large writes had ended when it last forgot its plans.
	plannedAfter int64
}

// newPostgresPool makes a pool that runs the statement from settings on each direct connection.
func newPostgresPool(config *postgresConfig, size int, settings func() string) *postgresPool {
	p := &postgresPool{config: config}
	conn := config.conn.Copy()
	keepsConnection := conn.OnPgError
	conn.OnPgError = func(c *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != pgReadOnly && keepsConnection(c, err)
	}
	p.db = stdlib.OpenDB(*conn,
		stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			return p.admit(ctx, conn, settings())
		}),
		// The driver's own ping would wait for as long as the caller does.
		stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }),
		stdlib.OptionResetSession(p.checkBeforeReuse),
	)
	p.db.SetMaxOpenConns(size)
	p.db.SetMaxIdleConns(size)
	p.db.SetConnMaxLifetime(time.Hour)
	p.db.SetConnMaxIdleTime(config.silence) // which is well before the server would drop it
	return p
}

// admit configures a new connection, and keeps its state until it closes.
func (p *postgresPool) admit(ctx context.Context, conn *pgx.Conn, settings string) (err error) {
	state := &connectionState{
		socket: conn.PgConn().Conn(), backend: int64(conn.PgConn().PID()),
		opened: time.Now(), lastTaken: time.Now(), generation: p.generation.Load(),
	}
	if state.pooled, err = p.config.configure(ctx, conn, settings); err != nil {
		return err
	}
	conn.PgConn().CustomData()[stateKey] = state
	p.open.Store(state, nil)
	closed := conn.PgConn().CleanupDone()
	go func() {
		<-closed
		p.open.Delete(state)
	}()
	return nil
}

const stateKey = "folderd"

func stateOf(conn *pgx.Conn) *connectionState {
	return conn.PgConn().CustomData()[stateKey].(*connectionState)
}

// checkBeforeReuse refuses a connection that is retired, or that has been idle and does not answer.
// The caller then gets another.
func (p *postgresPool) checkBeforeReuse(ctx context.Context, conn *pgx.Conn) error {
	state := stateOf(conn)
	if state.generation != p.generation.Load() {
		return driver.ErrBadConn
	}
	if _, open := p.open.Load(state); !open { // It has been cut.
		return driver.ErrBadConn
	}
	if time.Since(state.lastTaken) > time.Second {
		brief, cancel := context.WithTimeout(ctx, p.config.connectTimeout)
		defer cancel()
		if conn.Ping(brief) != nil {
			if ctx.Err() == nil {
				p.retire()
			}
			return driver.ErrBadConn
		}
	}
	state.lastTaken = time.Now()
	return nil
}

// take returns a connection, and whether it goes through a pooler.
func (p *postgresPool) take(ctx context.Context) (conn *sql.Conn, pooled bool, err error) {
	if conn, err = p.db.Conn(ctx); err != nil {
		return nil, false, err
	}
	err = withDriver(conn, func(conn *pgx.Conn) error {
		pooled = stateOf(conn).pooled
		return nil
	})
	return conn, pooled, err
}

// retire keeps the connections that are open now from being used again. Calls that have one go on.
func (p *postgresPool) retire() { p.generation.Add(1) }

// cut closes the connections that are known to be dead, which fails the calls that wait on them.
func (p *postgresPool) cut(dead func(*connectionState) bool) {
	for key := range p.open.Range {
		if state := key.(*connectionState); dead(state) {
			p.open.Delete(state)
			go state.socket.Close() // Closing TLS first tries to write, which may take a while.
		}
	}
}

func withDriver(conn *sql.Conn, fn func(*pgx.Conn) error) error {
	return conn.Raw(func(driverConn any) error { return fn(driverConn.(*stdlib.Conn).Conn()) })
}

// discard closes a connection in place of returning it to the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
