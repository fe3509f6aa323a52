package store

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A monitor looks out for machines that stop answering without closing their connections.
//
// It has one connection of its own, on which it asks a quick question every few seconds. If the database
// does not answer, it gives up on the pool's connections. If another replica has left a write hanging,
// it ends that backend. Readiness checks use the same connection, so they never wait for calls.
type monitor struct {
	config   *postgresConfig
	pool     *postgresPool
	logger   *slog.Logger
	requests chan func(context.Context)

	// Only the goroutine of run uses these.
	conn     *pgx.Conn
	pooler   net.Addr        // where the last connection went, if that was a pooler
	suspects []stalledWriter // from the last look
}

func newMonitor(config *postgresConfig, pool *postgresPool, logger *slog.Logger) *monitor {
	return &monitor{config: config, pool: pool, logger: logger, requests: make(chan func(context.Context))}
}

// run works until ctx ends.
func (m *monitor) run(ctx context.Context) {
	defer m.disconnect()
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-m.requests:
			request(ctx)
		case <-due.C:
			err := m.ask(ctx, func(ctx context.Context) error {
				return errors.Join(m.endStalledWriters(ctx), m.cutOrphans(ctx))
			})
			// Calls and readiness report trouble with the connection.
			if _, disconnected := errors.AsType[connectionError](err); err != nil && !disconnected {
				m.logger.Warn("could not free the locks of lost replicas; will try again", "cause", err)
			}
			due.Reset(m.config.checkInterval())
		}
	}
}

// readFormat returns the format of the tables in the schema. It fails unless the server takes writes.
func (m *monitor) readFormat(ctx context.Context, schema string) (int64, error) {
	var version int64
	done := make(chan error, 1)
	question := func(ctx context.Context) error {
		return m.conn.QueryRow(ctx, selectFormat+schema+"."+versionTable).Scan(&version)
	}
	// The request outlives a caller that gives up, so that the monitor learns whether it gets an answer.
	request := func(ctx context.Context) {
		wasConnected := m.conn != nil
		err := m.ask(ctx, question)
		if wasConnected && m.conn == nil { // Only a fresh connection shows how the database is now.
			err = m.ask(ctx, question)
		}
		done <- err
	}
	select {
	case m.requests <- request:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	select {
	case err := <-done:
		return version, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// ask runs a question on the monitor's connection, and takes the pool to be in the same state as that.
func (m *monitor) ask(lifetime context.Context, question func(context.Context) error) error {
	start := time.Now()
	ctx, cancel := context.WithTimeout(lifetime, m.config.answerTimeout())
	defer cancel()
	if err := m.connect(ctx); err != nil {
		if m.pooler != nil && !m.poolerAnswers(lifetime) {
			m.cutOpenedBefore(start)
		}
		return connectionError{err}
	}
	// Retiring harms no call, so it comes much sooner than cutting.
	overdue := time.AfterFunc(m.config.connectTimeout, m.pool.retire)
	defer overdue.Stop()

	err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, m.conn.PgConn())
	if err == nil {
		err = question(ctx)
		if !m.conn.IsClosed() {
			return err
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && (m.pooler == nil || !m.poolerAnswers(lifetime)) {
		m.cutOpenedBefore(start)
	}
	m.pool.retire()
	m.disconnect()
	return connectionError{err}
}

func (m *monitor) cutOpenedBefore(start time.Time) {
	m.logger.Warn("PostgreSQL does not answer, so its connections are being closed")
	m.pool.cut(func(c *connectionState) bool { return c.opened.Before(start) })
	m.pooler = nil
}

// poolerAnswers tells a pooler that is busy from one that is lost, since a question waits in either case.
// It asks whether the pooler offers TLS, which needs none of its connections to the server.
func (m *monitor) poolerAnswers(ctx context.Context) bool {
	socket, err := m.config.dial(ctx, m.pooler.Network(), m.pooler.String())
	if err != nil {
		// A pooler that is shutting down refuses new connections, and lets the others finish.
		return ctx.Err() != nil || errors.Is(err, syscall.ECONNREFUSED)
	}
	defer socket.Close()
	request, err := new(pgproto3.SSLRequest).Encode(nil)
	if err == nil {
		_, err = socket.Write(request)
	}
	if err == nil {
		_, err = socket.Read(make([]byte, 1))
	}
	return err == nil
}

func (m *monitor) connect(ctx context.Context) error {
	if m.conn != nil {
		return nil
	}
	conn, err := pgx.ConnectConfig(ctx, m.config.conn)
	if err != nil {
		return err
	}
	pooled, err := m.config.configure(ctx, conn, forSession(m.config.sessionSettings()))
	if err != nil {
		return err
	}
	m.conn, m.pooler = conn, nil
	if pooled {
		m.pooler = conn.PgConn().Conn().RemoteAddr()
	}
	return nil
}

func (m *monitor) disconnect() {
	if m.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		m.conn.Close(ctx)
		m.conn = nil
	}
}

// cutOrphans closes the pool's direct connections whose backend has ended. News of that may never arrive,
// if only that one connection has fallen silent, and an import would then hold up its tenant for an hour.
func (m *monitor) cutOrphans(ctx context.Context) error {
	start := time.Now()
	var backends []int64
	const selectBackends = "SELECT array_agg(pid) FROM pg_stat_activity WHERE datname = current_database()"
	if err := m.conn.QueryRow(ctx, selectBackends).Scan(&backends); err != nil {
		return err
	}
	m.pool.cut(func(c *connectionState) bool {
		return !c.pooled && c.opened.Before(start) && !slices.Contains(backends, c.backend)
	})
	return nil
}

// A stalledWriter is a backend in one of folderd's write transactions that is waiting for its client.
type stalledWriter struct {
	PID int32
	// Since is when its last statement began or ended, in microseconds. Any progress changes it.
	Since  int64
	Client string
}

const (
	stateChange = "(extract(epoch FROM state_change) * 1000000)::bigint"

	// Citus reports the wait for a worker as one for the client, so there a running statement gets far longer.
	patience = `CASE WHEN state = 'active' AND wait_event = 'ClientRead'
		AND EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN 60 ELSE 1 END`

	selectStalledWriters = `SELECT pid, ` + stateChange + `, coalesce(host(client_addr), 'local')
		FROM pg_stat_activity a
		WHERE datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start IS NOT NULL
		AND state_change < clock_timestamp() - make_interval(secs => $1) * ` + patience + `
		AND EXISTS (SELECT FROM pg_locks l WHERE l.pid = a.pid
			AND locktype = 'advisory' AND classid = ` + writerMark + ` AND objsubid = 2)`

	endWriter = `SELECT coalesce(bool_or(pg_terminate_backend(pid)), false) FROM pg_stat_activity
		WHERE pid = $1 AND ` + stateChange + ` = $2`
)

// endStalledWriters ends the backends of lost replicas, which rolls back their writes and frees their locks.
//
// PostgreSQL's own time-outs do not cover a backend that waits for the rest of a message, or for its
// client to read. A backend must be found waiting twice, since one that has just finished a long
// statement also waits for a moment.
func (m *monitor) endStalledWriters(ctx context.Context) error {
	rows, _ := m.conn.Query(ctx, selectStalledWriters, m.config.silence.Seconds()) // rows holds the error
	stalled, err := pgx.CollectRows(rows, pgx.RowToStructByPos[stalledWriter])
	if err != nil {
		return err
	}
	suspects := m.suspects
	m.suspects = stalled
	for _, w := range stalled {
		if !slices.Contains(suspects, w) {
			continue
		}
		var ended bool
		err = errors.Join(err, m.conn.QueryRow(ctx, endWriter, w.PID, w.Since).Scan(&ended))
		if ended {
			m.logger.Warn("ended a PostgreSQL backend whose replica fell silent in the middle of a write,"+
				" to free its lock",
				"pid", w.PID, "client", w.Client, "silent_since", time.UnixMicro(w.Since).UTC())
		}
	}
	return err
}
