package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

const sqliteSettings = "?_pragma=busy_timeout(20000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=foreign_keys(1)&_pragma=temp_store(MEMORY)&_pragma=journal_size_limit(67108864)&_txlock=immediate"

// The driver's allocator rounds each page up, so a full cache takes twice this much memory.
const (
	readerCacheMiB = 2
	writerCacheMiB = 16
	bulkCacheMiB   = 160 // holds the indexes that a million random ids touch all over
)

func setCache(miB int) string { return fmt.Sprintf("PRAGMA cache_size = -%d", miB<<10) }

// sqliteEngine holds on to its connections, so that each can keep its prepared statements.
type sqliteEngine struct {
	db              *sql.DB
	readers, writer chan *sqliteSession
}

func openSQLite(ctx context.Context, config Config) (engine, error) {
	db, err := sql.Open(sqlite.DriverName, "file:"+strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(config.Database)+sqliteSettings)
	if err != nil {
		return nil, err
	}
	if err := prepareSQLite(ctx, db, config.Database); err != nil {
		db.Close()
		return nil, fmt.Errorf("opening the SQLite database %q: %w", config.Database, err)
	}
	e := &sqliteEngine{db: db, readers: make(chan *sqliteSession, config.PoolSize-1), writer: make(chan *sqliteSession, 1)}
	e.writer <- &sqliteSession{home: e.writer, cacheMiB: writerCacheMiB}
	for range cap(e.readers) {
		e.readers <- &sqliteSession{home: e.readers, cacheMiB: readerCacheMiB}
	}
	return e, nil
}

// prepareSQLite migrates, one process at a time.
func prepareSQLite(ctx context.Context, db *sql.DB, path string) error {
	// SQLite would make the file readable by all, and gives its side files the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !os.IsExist(err) {
		return fmt.Errorf("%w; name a file in a directory that exists and can be written", err)
	}
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return migrate(ctx, db, goose.DialectSQLite3, "sqlite", sqliteDialect)
}

func (e *sqliteEngine) grew() {} // the statistics are fixed; see the migration

func (e *sqliteEngine) pool() *sql.DB { return e.db }

func (e *sqliteEngine) dialector() gorm.Dialector { return sqlite.New(sqlite.Config{Conn: e.db}) }

func (e *sqliteEngine) close() error {
	for _, home := range []chan *sqliteSession{e.readers, e.writer} {
		for range cap(home) {
			(<-home).release(true)
		}
	}
	return e.db.Close()
}

func (e *sqliteEngine) acquire(ctx context.Context, write bool) (session, error) {
	home := e.readers
	if write {
		home = e.writer
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case s := <-home:
		if err := s.connect(ctx, e.db); err != nil {
			s.release(true)
			return nil, err
		}
		return s, nil
	}
}

type sqliteSession struct {
	home     chan *sqliteSession
	cacheMiB int
	c        *sql.Conn // nil until first used
	prepared map[string]*sql.Stmt
}

func (s *sqliteSession) connect(ctx context.Context, db *sql.DB) (err error) {
	if s.c != nil {
		return nil
	}
	if s.c, err = db.Conn(ctx); err != nil {
		return err
	}
	s.prepared = map[string]*sql.Stmt{}
	_, err = s.c.ExecContext(ctx, setCache(s.cacheMiB))
	return err
}

func (s *sqliteSession) conn() *sql.Conn { return s.c }

func (s *sqliteSession) release(broken bool) {
	const mostPrepared = 200
	if broken || len(s.prepared) > mostPrepared {
		for _, stmt := range s.prepared {
			stmt.Close()
		}
		clear(s.prepared)
	}
	if broken && s.c != nil {
		discard(s.c)
		s.c = nil
	}
	s.home <- s
}

func (s *sqliteSession) run(ctx context.Context, statements []statement) error {
	for _, st := range statements {
		if err := s.runOne(ctx, st); err != nil {
			return err
		}
	}
	return nil
}

func (s *sqliteSession) runOne(ctx context.Context, st statement) (err error) {
	stmt := s.prepared[st.sql]
	if stmt == nil {
		if stmt, err = s.c.PrepareContext(ctx, st.sql); err != nil {
			return err
		}
		s.prepared[st.sql] = stmt
	}
	if st.scan == nil {
		_, err := stmt.ExecContext(ctx, st.args...)
		return err
	}
	rows, err := stmt.QueryContext(ctx, st.args...) //nolint:rowserrcheck // read checks it
	if err != nil {
		return err
	}
	defer rows.Close()
	return st.read(rows)
}
