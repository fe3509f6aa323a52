package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// postgresConfig is what a postgres:// URL says, with folderd's defaults.
type postgresConfig struct {
	conn *pgx.ConnConfig
	// searchPath is the URL's search_path, if it has one.
	searchPath string
	// connectTimeout is how long a host has to accept a login.
	connectTimeout time.Duration
	// silence is how long a replica may keep the database waiting before it counts as lost. The other
	// time limits for lost machines follow from it.
	silence time.Duration
	// distribute is Config.Distribute.
	distribute bool
}

func parsePostgresURL(url string) (*postgresConfig, error) {
	conn, err := pgx.ParseConfig(url)
	if err != nil { // Its text may quote the password.
		return nil, errors.New("the database URL is not valid; write it like postgres://user:password@host:5432/name," +
			" with special characters percent-encoded")
	}
	// What is left in the parameters goes to the server at login, and a pooler refuses most of them.
	take := func(name string) string {
		defer delete(conn.RuntimeParams, name)
		return conn.RuntimeParams[name]
	}
	c := &postgresConfig{conn: conn, searchPath: take("search_path")}
	seconds, err := strconv.Atoi(cmp.Or(take("silence_timeout"), "60"))
	if err != nil || seconds < 1 || seconds > 86400 {
		return nil, errors.New("silence_timeout in the database URL is not valid; give whole seconds, from 1 to 86400")
	}
	c.silence = time.Duration(seconds) * time.Second

	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "folderd")
	// The driver would apply the time-out to the check for a standby too, so dial and validate apply it.
	c.connectTimeout, conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 3*time.Second), 0
	conn.DialFunc, conn.ValidateConnect = c.dial, c.validate
	// An unnamed statement is planned for its arguments each time. A generic plan that small tenants
	// taught the server can be ruinous for a big one, so only the statements marked for it are prepared.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return c, nil
}

// dial returns a socket whose deadline bounds the login.
func (c *postgresConfig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Deadline: time.Now().Add(c.connectTimeout)}
	socket, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return socket, socket.SetDeadline(dialer.Deadline)
}

// validate refuses a standby, which would refuse writes and give stale reads. Of several hosts, it picks
// the primary. It waits for the only host as long as the caller does, since that may be a busy pooler.
func (c *postgresConfig) validate(ctx context.Context, conn *pgconn.PgConn) error {
	if err := conn.Conn().SetDeadline(time.Time{}); err != nil {
		return err
	}
	isOtherHost := func(f *pgconn.FallbackConfig) bool { return f.Host != c.conn.Host || f.Port != c.conn.Port }
	if slices.ContainsFunc(c.conn.Fallbacks, isOtherHost) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.connectTimeout)
		defer cancel()
	}
	return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
}

// checkInterval is how often the monitor looks at the database.
func (c *postgresConfig) checkInterval() time.Duration { return c.silence / 12 }

// answerTimeout is how long the database may be silent before the calls that wait for it are failed.
func (c *postgresConfig) answerTimeout() time.Duration {
	return max(c.silence/3, c.connectTimeout)
}

// A setting is one of PostgreSQL's run-time parameters.
type setting struct{ name, value string }

func milliseconds(d time.Duration) string { return fmt.Sprint(d.Milliseconds(), "ms") }

// workSettings are those that folderd's statements need, whether or not there is a pooler.
func (c *postgresConfig) workSettings(schema string) []setting {
	return append([]setting{
		{"search_path", schema},
		// This frees most locks of a lost replica even if no other replica is there to do it.
		{"idle_in_transaction_session_timeout", milliseconds(c.silence * 5 / 4)},
	}, tableSettings...)
}

// tableSettings are the work settings for the server that has the rows, which on Citus is a worker.
var tableSettings = []setting{
	// Every query has an index to use, so a plan that was cached while a table was tiny stays sound.
	{"enable_seqscan", "off"},
	{"jit", "off"},
	// A short pending list batches writes to the trigram index without leaving searches much to scan.
	{"gin_pending_list_limit", "256kB"},
}

// sessionSettings make the server drop the connections of a lost replica. Behind a pooler the
// server's connections are the pooler's, and these are left out.
func (c *postgresConfig) sessionSettings() []setting {
	return []setting{
		{"idle_session_timeout", milliseconds(3 * c.silence)},
		// These end a connection that was lost in the middle of a read.
		{"tcp_keepalives_idle", milliseconds(c.silence)},
		{"tcp_keepalives_interval", milliseconds(max(c.silence/4, time.Second))},
		{"tcp_keepalives_count", "8"},
		{"tcp_user_timeout", milliseconds(3 * c.silence)},
	}
}

// markWriter returns the statement that starts each transaction which takes a lock.
//
// It takes the advisory lock by which a monitor tells folderd's writers from other sessions. That lock
// is shared, so it makes no one wait. It also bounds each wait for a lock. Otherwise the backend of a lost
// replica could get the lock long after the loss, and keep it for another full time-out.
//
// The bound is also well within the role's own limits, since folderd tries again only after a lock_timeout.
func (c *postgresConfig) markWriter() string {
	quarterOf := func(limit string) string {
		return "nullif(extract(epoch FROM current_setting('" + limit + "', true)::interval), 0) * 1000 / 4"
	}
	bounds := fmt.Sprintf("%d, %s, %s",
		(c.silence / 3).Milliseconds(), quarterOf("statement_timeout"), quarterOf("transaction_timeout"))
	return "SELECT pg_advisory_xact_lock_shared(" + writerMark + ", 0)," +
		" set_config('lock_timeout', ceil(least(" + bounds + "))::text, true)"
}

// migrationSettings let a migration wait for tables and run for as long as it must, whatever limits the role has.
var migrationSettings = []setting{
	{"lock_timeout", "0"},
	{"statement_timeout", "0"},
	{"transaction_timeout", "0"},
	{"idle_in_transaction_session_timeout", "0"},
	{"jit", "off"},
}

// writerMark is the first key of the writers' advisory lock: "fold" in ASCII.
const writerMark = "1718578276"

func forSession(settings []setting) string { return setConfig(settings, false) }

func forTransaction(settings []setting) string { return setConfig(settings, true) }

// setConfig returns a statement that applies the settings which the server's version has.
func setConfig(settings []setting, local bool) string {
	rows := make([]string, len(settings))
	for i, s := range settings {
		rows[i] = "('" + s.name + "', E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(s.value) + "')"
	}
	return fmt.Sprintf("SELECT set_config(name, value, %t) FROM (VALUES %s) s (name, value)"+
		" WHERE current_setting(name, true) IS NOT NULL",
		local, strings.Join(rows, ", "))
}

// configure applies settings to a new connection, unless it goes through a pooler.
//
// A pooler may give each transaction another backend, and that backend to other programs afterwards,
// so nothing may be left on it. A pooler shows by the process id that it makes up at login.
func (c *postgresConfig) configure(ctx context.Context, conn *pgx.Conn, settings string) (pooled bool, err error) {
	var backend int64
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&backend)
	pooled = backend != int64(conn.PgConn().PID())
	if err == nil && !pooled {
		_, err = conn.Exec(ctx, settings)
	}
	if err != nil {
		conn.Close(ctx)
	}
	return pooled, err
}
