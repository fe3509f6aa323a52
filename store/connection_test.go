package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
)

// patiently bounds a wait that only a failing test uses up.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for ctx := patiently(t); !done(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

// endless gives one row at once, and then looks for a second one for hours. It calls leave a moment
// after the first row, when SQLite is inside that search.
func endless(leave func()) statement {
	return statement{
		sql: "WITH RECURSIVE n (i) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT i + 1 FROM n WHERE i < 1e12) SELECT i FROM n WHERE i = 1",
		scan: func(scanner) error {
			time.AfterFunc(50*time.Millisecond, leave)
			return nil
		},
	}
}

func TestSQLiteStopsBetweenRowsWhenItsCallerLeaves(t *testing.T) {
	stay := member{t.Context(), func(tx *WriteTx) error { add(tx, 1, nil, "kept"); return nil }}
	for name, call := range map[string]func(context.Context, *Store, func(*Tx) error) error{
		"a read": func(ctx context.Context, s *Store, slow func(*Tx) error) error { return s.View(ctx, "a", slow) },
		"a write alone": func(ctx context.Context, s *Store, slow func(*Tx) error) error {
			return s.Write(ctx, "a", Write{Run: func(tx *WriteTx) error { return slow(tx.Tx) }, Alone: true})
		},
		"a write in a group": func(ctx context.Context, s *Store, slow func(*Tx) error) error {
			errs := inOneGroup(t, s, stay, member{ctx, func(tx *WriteTx) error { return slow(tx.Tx) }})
			if errs[0] != nil {
				t.Errorf("the other write of the group: %v", errs[0])
			}
			return errs[1]
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, testdb.SQLite(t))
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			stopped := make(chan error, 2)
			go func() {
				stopped <- call(ctx, s, func(tx *Tx) error {
					err := tx.exec(endless(leave))
					stopped <- err
					return err
				})
			}()
			for range 2 { // the statement, and the call
				select {
				case err := <-stopped:
					if !fault.Canceled.Is(err) {
						t.Errorf("got %v", err)
					}
				case <-time.After(time.Minute):
					panic("the query was not interrupted") // Closing the store would wait for it.
				}
			}
			must(t, s.Write(patiently(t), "b", Write{Run: stay.run}))
		})
	}
}

func TestPostgresStopsWhenItsCallerLeaves(t *testing.T) {
	database := testdb.Postgres(t)
	for name, way := range map[string]string{"direct": database, "pooled": testdb.Pooler(t, database)} {
		t.Run(name, func(t *testing.T) {
			s := open(t, way)
			running := func() bool {
				return queryInt(t, database, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'") > 0
			}
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			go s.View(ctx, "a", func(tx *Tx) error { return tx.exec(statement{sql: "SELECT pg_sleep(600)"}) }) //nolint:errcheck // It is canceled.
			await(t, "the query to start", running)
			leave()
			await(t, "the query to stop", func() bool { return !running() })
		})
	}
}

// occupy starts reads that each keep a connection until the test ends.
func occupy(t *testing.T, s *Store, tenant string, reads int) {
	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	for range reads {
		all.Go(func() {
			_ = s.View(t.Context(), tenant, func(*Tx) error { <-t.Context().Done(); return nil })
		})
	}
}

func sharesOf(s *Store) *shares {
	if e, ok := s.engine.(*sqliteEngine); ok {
		return e.readerShares
	}
	return s.engine.(*postgresEngine).shares
}

func (s *shares) count() (held, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.held {
		held += n
	}
	return held, len(s.waiting)
}

func TestSlowReadsLeaveConnectionsForOthers(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		started := 0
		flood := func(tenant string, reads int) {
			occupy(t, s, tenant, reads)
			started += reads
			await(t, "the reads to start", func() bool { held, waiting := sharesOf(s).count(); return held+waiting == started })
		}
		flood("first", 20)
		flood("second", 20)
		for _, tenant := range []string{"first", "calm"} {
			must(t, s.Write(patiently(t), tenant, Write{Run: func(tx *WriteTx) error { add(tx, 1, nil, "one"); return nil }}))
		}
		must(t, s.View(patiently(t), "calm", func(tx *Tx) error { return tx.Load(idOf(1)) }))
		_, err := s.TokenByHash(patiently(t), "hash")
		must(t, err)

		for n := range 16 { // Enough tenants do fill the pool, and the database is still ready.
			flood(fmt.Sprint("tenant ", n), 1)
		}
		must(t, s.Ping(patiently(t)))
	})
}

func TestSharesSurviveCallersThatLeave(t *testing.T) {
	const connections = 4
	s := newShares(connections)
	var all sync.WaitGroup
	for n := range 200 {
		all.Go(func() {
			b := borrower{tenant: fmt.Sprint(n % 3)}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if n%2 == 0 {
				go cancel()
			}
			if s.take(ctx, b) == nil {
				runtime.Gosched()
				s.giveBack(b)
			}
		})
	}
	all.Wait()
	if s.free != connections || len(s.held) > 0 || len(s.waiting) > 0 {
		t.Errorf("%d are free, %v held, and %d requests wait", s.free, s.held, len(s.waiting))
	}
}

func TestADamagedRowIsAnInternalError(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error {
			f := add(tx, 1, nil, "one")
			tx.AddImage(Image{Folder: f.ID, After: f})
			tx.Record(&Change{ID: idOf(9)})
			return tx.query(statement{sql: `UPDATE images SET after_image = '{"id":'`}, statement{sql: `UPDATE changes SET detail = '{"via":'`})
		})
		var number int64
		notANumber := statement{sql: "SELECT name FROM folders", scan: into(&number)}
		for name, read := range map[string]func(*Tx) error{
			"an image":            func(tx *Tx) error { _, err := tx.Images([]ImageRange{{1, 0, 9}}); return err },
			"a change":            func(tx *Tx) error { _, err := tx.Changes(ChangeQuery{Limit: 9}); return err },
			"a column":            func(tx *Tx) error { return tx.exec(notANumber) },
			"a column in a batch": func(tx *Tx) error { return tx.exec(notANumber, statement{sql: "SELECT 1"}) },
		} {
			if err := s.View(t.Context(), "a", read); !fault.Internal.Is(err) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

// An observedEngine hands out sessions that call after at the end of each round trip.
type observedEngine struct {
	engine
	after func([]statement)
}

type observedSession struct {
	session
	after func([]statement)
}

func (e observedEngine) acquire(ctx context.Context, b borrower) (session, error) {
	s, err := e.engine.acquire(ctx, b)
	return observedSession{s, e.after}, err
}

func (s observedSession) run(ctx context.Context, statements []statement) error {
	defer s.after(statements)
	return s.session.run(ctx, statements)
}

// The panic comes after the database has committed, so running a write again would apply it twice.
func TestAPanicInACommitIsRecoveredAndNotRepeated(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		sound := s.engine
		s.engine = observedEngine{sound, func(sent []statement) {
			if sent[len(sent)-1].sql == "COMMIT" {
				panic("boom")
			}
		}}
		runs := 0
		counted := member{t.Context(), func(*WriteTx) error { runs++; return nil }}
		for _, err := range inOneGroup(t, s, counted, counted) {
			if !fault.Internal.Is(err) || !strings.Contains(errors.Unwrap(err).Error(), "boom") {
				t.Errorf("got %v", err)
			}
		}
		if runs != 2 {
			t.Errorf("two writes ran %d times", runs)
		}
		s.writes.runners.Wait()
		s.engine = sound
		write(t, s, "a", func(*WriteTx) error { return nil })
	})
}

func TestAPanicWhileScanningIsRecovered(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		bad := statement{sql: "SELECT 1", scan: func(scanner) error { panic("boom") }}
		for range 20 { // which would use up the pool if connections leaked
			if err := s.View(patiently(t), "a", func(tx *Tx) error { return tx.exec(bad, bad) }); !fault.Internal.Is(err) {
				t.Fatalf("got %v", err)
			}
		}
	})
}

func TestADatabaseInMemoryOutlivesItsConnections(t *testing.T) {
	t.Chdir(t.TempDir())
	s, other := open(t, datasource.Memory), open(t, datasource.Memory)
	write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "one"); return nil })
	_ = s.Write(t.Context(), "a", Write{Run: func(*WriteTx) error { panic("which drops the connection") }})
	expectNames(t, s, "a", Query{}, "one")
	expectNames(t, other, "a", Query{})
	if files, _ := filepath.Glob("*"); files != nil {
		t.Errorf("it made the files %q", files)
	}
}

func TestSQLiteTakesAnyFileName(t *testing.T) {
	t.Chdir(t.TempDir())
	const name = "100% é #1 &mode=ro.db"
	write(t, open(t, name), "a", func(tx *WriteTx) error { add(tx, 1, nil, "one"); return nil })
	if info, err := os.Stat(name); err != nil || info.Size() == 0 {
		t.Errorf("the data went elsewhere: %v", err)
	}
	if _, err := Open(t.Context(), Config{Database: ".", Logger: slog.Default()}); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("a directory: %v", err)
	}
}
