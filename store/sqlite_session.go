package store

import (
	"context"
	"database/sql"
	"errors"
	"reflect"

	sqlite3 "modernc.org/sqlite/lib"
)

// A sqliteSession is a connection with its prepared statements. It connects when it is first used.
type sqliteSession struct {
	settings string
	c        *sql.Conn
	handle   uintptr // the connection as SQLite's C API knows it
	prepared map[string]*sql.Stmt

	// These are set for each borrower.
	giveBack     func()
	stopWatching func() (interrupted bool)
}

func newSQLiteSessions(n int, settings string) chan *sqliteSession {
	home := make(chan *sqliteSession, n)
	for range n {
		home <- &sqliteSession{settings: settings, prepared: map[string]*sql.Stmt{}}
	}
	return home
}

func (s *sqliteSession) connect(ctx context.Context, db *sql.DB) (err error) {
	if s.c != nil {
		return nil
	}
	if s.c, err = db.Conn(ctx); err != nil {
		return err
	}
	// The driver offers no way to interrupt a connection, so its handle is read from a private field.
	err = s.c.Raw(func(driverConn any) error {
		field := reflect.ValueOf(driverConn).Elem().FieldByName("db")
		if field.Kind() != reflect.Uintptr {
			return errors.New("this version of modernc.org/sqlite keeps a connection's handle in another place")
		}
		s.handle = uintptr(field.Uint())
		return nil
	})
	if err != nil {
		return err
	}
	_, err = s.c.ExecContext(ctx, s.settings)
	return err
}

// interruptWhenDone stops whatever the connection is running once ctx ends. The driver does so only
// up to a query's first row, and the search for the next row can take minutes.
func (s *sqliteSession) interruptWhenDone(ctx context.Context) {
	handle, sent := s.handle, make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		sqlite3.Xsqlite3_interrupt(nil, handle) // It only sets a flag, and any thread may call it.
		close(sent)
	})
	s.stopWatching = func() bool {
		if stop() {
			return false
		}
		<-sent // The handle must stay valid until then.
		return true
	}
}

func (s *sqliteSession) release(broken bool) {
	const mostPrepared = 200
	interrupted := s.stopWatching()
	if broken || interrupted {
		s.disconnect()
	} else if len(s.prepared) > mostPrepared {
		s.forgetStatements()
	}
	s.giveBack()
}

func (s *sqliteSession) forgetStatements() {
	for _, stmt := range s.prepared {
		stmt.Close()
	}
	clear(s.prepared)
}

// disconnect closes the connection, which rolls back its transaction.
func (s *sqliteSession) disconnect() {
	s.forgetStatements()
	if s.c != nil {
		discard(s.c)
		s.c = nil
	}
}

func (s *sqliteSession) conn() *sql.Conn { return s.c }

func (s *sqliteSession) needsTransaction() bool { return false }

func (s *sqliteSession) lost() bool { return false }

func (s *sqliteSession) begin(_ context.Context, sql string) ([]statement, error) {
	return []statement{{sql: sql}}, nil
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
