package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/folderd/folderd/internal/datasource"
)

const sqliteSettings = "_pragma=busy_timeout(20000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=foreign_keys(1)&_pragma=temp_store(MEMORY)&_pragma=journal_size_limit(67108864)&_txlock=immediate"

// shortLockWait is for the writer, which tries again for as long as its callers wait. Nothing can interrupt
// a wait for another process, so a long one would outlast a caller who has given up.
const shortLockWait = "PRAGMA busy_timeout = 250"

// The driver's allocator rounds each page up, so a full cache takes twice this much memory.
const (
	readerCacheMiB = 2
	writerCacheMiB = 16
	bulkCacheMiB   = 160 // holds the indexes that a million random ids touch all over
)

func setCache(miB int) string { return fmt.Sprintf("PRAGMA cache_size = -%d", miB<<10) }

// sqliteEngine holds on to its connections, so that each can keep its prepared statements.
type sqliteEngine struct {
	db *sql.DB
	// The sessions that are not in use wait in these. The last is for readFormat alone.
	readers, writer, prober chan *sqliteSession
	readerShares            *shares
	// anchor keeps a database in memory alive while sessions drop their connections. A file needs none.
	anchor *sql.Conn
}

func openSQLite(ctx context.Context, config Config) (engine, error) {
	readers := max(config.PoolSize-2, 2)
	e := &sqliteEngine{
		readers: newSQLiteSessions(readers, setCache(readerCacheMiB)), readerShares: newShares(readers),
		writer: newSQLiteSessions(1, setCache(writerCacheMiB)+"; "+shortLockWait),
		prober: newSQLiteSessions(1, setCache(readerCacheMiB)),
	}
	open := e.openFile
	if config.Database == datasource.Memory {
		open = e.openMemory
	}
	if err := open(ctx, config.Database); err != nil {
		_ = e.close() // The first error is the one that helps.
		return nil, fmt.Errorf("opening the SQLite database %q: %w", config.Database, err)
	}
	return e, nil
}

// openFile creates the file if need be, and migrates it, one process at a time.
func (e *sqliteEngine) openFile(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("that is a directory; name a file in it, such as folderd.db")
	}
	// SQLite would make the file readable by all, and gives its side files the same mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return datasource.ExplainWrite(path, err)
	}
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return err
		}
		return datasource.ExplainWrite(lock.Path(), err)
	}
	defer lock.Close()

	if e.db, err = sql.Open(sqlite.DriverName, datasource.SQLiteURI(path)+"?"+sqliteSettings); err != nil {
		return err
	}
	err = e.migrate(ctx)
	if code := primaryCode(sqliteCode(err)); code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_CANTOPEN {
		return datasource.ExplainWrite(path, fs.ErrPermission)
	}
	return err
}

// openMemory makes a database that this engine's connections share, and that needs no directory.
// SQLite limits such a database to 1 GiB. Without spilling, work that is rolled back does not count.
func (e *sqliteEngine) openMemory(ctx context.Context, _ string) (err error) {
	e.db, err = sql.Open(sqlite.DriverName, "file:/"+rand.Text()+"?vfs=memdb&_pragma=cache_spill(0)&"+sqliteSettings)
	if err != nil {
		return err
	}
	if e.anchor, err = e.db.Conn(ctx); err != nil {
		return err
	}
	return e.migrate(ctx)
}

// migrate takes the writer's lock only if there is work, since another process may hold it for long.
func (e *sqliteEngine) migrate(ctx context.Context) error {
	var tables, from int64
	err := e.db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = $1", versionTable).Scan(&tables)
	if err == nil && tables > 0 {
		err = e.db.QueryRowContext(ctx, selectFormat+versionTable).Scan(&from)
	}
	if err != nil {
		return err
	}
	if from >= format {
		return checkFormat(from)
	}
	tx, err := e.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
	if err := migrate(ctx, tx, from, "sqlite", sqliteDialect); err != nil {
		return err
	}
	return tx.Commit()
}

func (e *sqliteEngine) grew() {} // the statistics are fixed; see the migration

func (e *sqliteEngine) pool() *sql.DB { return e.db }

func (e *sqliteEngine) dialector() gorm.Dialector { return sqlite.New(sqlite.Config{Conn: e.db}) }

// close waits for the sessions that are in use.
func (e *sqliteEngine) close() error {
	if e.db == nil {
		return nil
	}
	for _, home := range []chan *sqliteSession{e.readers, e.prober, e.writer} {
		for range cap(home) {
			s := <-home
			s.disconnect()
			defer func() { home <- s }() // A late caller then gets an error, and does not wait.
		}
	}
	if e.anchor != nil {
		e.anchor.Close()
	}
	return e.db.Close()
}

func (e *sqliteEngine) acquire(ctx context.Context, b borrower) (session, error) {
	if b.write {
		return e.borrow(ctx, e.writer, func() {})
	}
	if err := e.readerShares.take(ctx, b); err != nil {
		return nil, err
	}
	return e.borrow(ctx, e.readers, func() { e.readerShares.giveBack(b) })
}

// borrow takes a session from its home. It calls returned once that is back, or if it fails.
func (e *sqliteEngine) borrow(ctx context.Context, home chan *sqliteSession, returned func()) (session, error) {
	select {
	case <-ctx.Done():
		returned()
		return nil, ctx.Err()
	case s := <-home:
		s.giveBack = func() {
			home <- s
			returned()
		}
		if err := s.connect(ctx, e.db); err != nil {
			s.disconnect()
			s.giveBack()
			return nil, err
		}
		s.interruptWhenDone(ctx)
		return s, nil
	}
}

func (e *sqliteEngine) readFormat(ctx context.Context) (version int64, err error) {
	s, err := e.borrow(ctx, e.prober, func() {})
	if err != nil {
		return 0, err
	}
	err = s.run(ctx, []statement{{sql: selectFormat + versionTable, scan: into(&version)}})
	s.release(err != nil)
	return version, err
}
