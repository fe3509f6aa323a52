package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/folderd/folderd/internal/fault"
)

// The SQLSTATE codes that are handled by name.
const (
	pgReadOnly           = "25006"
	pgTransactionTimeout = "25P04"
	pgNoSuchDatabase     = "3D000"
	pgDeadlock           = "40P01"
	pgDiskFull           = "53100"
	pgLockNotAvailable   = "55P03"
	pgQueryCanceled      = "57014"
)

// A connectionError says that a connection broke, or could not be made.
type connectionError struct{ error }

func (e connectionError) Unwrap() error { return e.error }

// mapDriverError turns a driver's error into one for the caller, with the driver's text only as its cause.
//
// It says to retry only where the database is out of reach or has asked for that. Anything else, such
// as a row that cannot be decoded, would fail again, and is an internal error.
func mapDriverError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fault.From(ctx.Err())
	}
	_, disconnected := errors.AsType[connectionError](err)
	pg, lite := postgresCode(err), sqliteCode(err)
	switch {
	case pg == pgDiskFull, lite == sqlite3.SQLITE_FULL,
		lite == sqlite3.SQLITE_IOERR_WRITE, lite == sqlite3.SQLITE_IOERR_SHMSIZE:
		return fault.StorageFull.Errorf("the database's disk is full, so nothing was changed").
			WithRepair("have the operator free some space, then retry").Because(err)
	case strings.HasPrefix(pg, "28"), pg == pgNoSuchDatabase:
		return fault.Unavailable.Errorf("the database refuses folderd's login").
			WithRepair("have the operator check the user, password and name in the database's URL, then retry").Because(err)
	case pg == pgReadOnly, errors.Is(err, pgconn.ErrReadOnlyConnection):
		return fault.Unavailable.Errorf("the database is read-only, as a standby is during a failover").
			WithRepair(retryRepair).Because(err)
	case pg == pgQueryCanceled:
		return errDatabaseLimit("the database's statement_timeout, or an operator,", err)
	case pg == pgTransactionTimeout:
		return errDatabaseLimit("the database's transaction_timeout", err)
	case primaryCode(lite) == sqlite3.SQLITE_READONLY:
		return fault.Internal.Errorf("the database's file cannot be written").
			WithRepair("have the operator give it and its directory to uid %d", os.Geteuid()).Because(err)
	// These classes are trouble with a connection, a lack of resources, and a shutdown.
	case strings.HasPrefix(pg, "08"), strings.HasPrefix(pg, "53"), strings.HasPrefix(pg, "57"), pg == pgDeadlock,
		disconnected, isLockTimeout(err), primaryCode(lite) == sqlite3.SQLITE_IOERR:
		return errUnavailable(err)
	}
	return fault.From(err)
}

const retryRepair = "retry shortly, and a write with the same request_id, since it may have been stored"

func errUnavailable(cause error) error {
	return fault.Unavailable.Errorf("the database is unavailable").WithRepair(retryRepair).Because(cause)
}

func errDatabaseLimit(limit string, cause error) error {
	return fault.Timeout.Errorf("%s stopped the call, so it changed nothing", limit).
		WithRepair("ask for less at once, or have the operator raise that limit for folderd's role").Because(cause)
}

// isLockTimeout reports whether the database gave up waiting for a lock that another process holds.
func isLockTimeout(err error) bool {
	return postgresCode(err) == pgLockNotAvailable || primaryCode(sqliteCode(err)) == sqlite3.SQLITE_BUSY
}

// postgresCode returns the SQLSTATE of an error that PostgreSQL sent, or else "".
func postgresCode(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// sqliteCode returns the extended result code of an error from SQLite, or else 0.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return 0
}

func primaryCode(extended int) int { return extended & 0xff }

// panicError makes an internal error of a recovered value. Call it from the deferred function, so
// that the log gets the stack of the panic.
func panicError(value any) error {
	return fault.From(fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
}
