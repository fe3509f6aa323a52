package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/folderd/folderd/internal/fault"
)

// mapDriverError turns a driver's error into one for the caller, with the driver's text only as its cause.
func mapDriverError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fault.From(ctx.Err())
	}
	// An error that is not the database's own verdict is trouble on the way to it.
	full, away := false, true
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		full = e.Code == "53100"
		// Connection trouble, lack of resources, shutdown, a standby, or an idle transaction cut off.
		away = strings.HasPrefix(e.Code, "08") || strings.HasPrefix(e.Code, "53") || strings.HasPrefix(e.Code, "57") ||
			e.Code == "25006" || e.Code == "25P03"
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		primary := e.Code() & 0xff
		full = primary == sqlite3.SQLITE_FULL || e.Code() == sqlite3.SQLITE_IOERR_WRITE || e.Code() == sqlite3.SQLITE_IOERR_SHMSIZE
		away = primary == sqlite3.SQLITE_BUSY || primary == sqlite3.SQLITE_IOERR
	}
	switch {
	case full:
		return fault.StorageFull.Errorf("the database's disk is full, so nothing was changed").
			WithRepair("have the operator free some space, then retry").Because(err)
	case away:
		return fault.Unavailable.Errorf("the database is unavailable").
			WithRepair("retry shortly, and a write with the same request_id, since it may have been stored").Because(err)
	}
	return fault.From(err)
}
