package store

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
)

func sleep(tx *Tx, d time.Duration) error {
	return tx.exec(statement{sql: fmt.Sprintf("SELECT pg_sleep(%g)", d.Seconds())})
}

// Three writes take all of the pooler's connections, for longer than the monitor waits for an answer.
func TestABusyPoolerIsNoOutage(t *testing.T) {
	t.Parallel()
	pooled := testdb.Pooler(t, testdb.Postgres(t), "default_pool_size = 3")
	s := open(t, withQuery(pooled, "silence_timeout=3&connect_timeout=1"))
	var started, ended sync.WaitGroup
	for _, tenant := range []string{"a", "b", "c"} {
		started.Add(1)
		ended.Go(func() {
			start := sync.OnceFunc(started.Done)
			defer start()
			err := s.Write(t.Context(), tenant, Write{Run: func(tx *WriteTx) error {
				start()
				add(tx, 1, nil, "one")
				return sleep(tx.Tx, 3500*time.Millisecond)
			}})
			if err != nil {
				t.Errorf("a slow write: %v", err)
			}
		})
	}
	started.Wait()
	if err := s.Write(t.Context(), "d", Write{Run: addOne}); err != nil {
		t.Errorf("a write that had to wait for the pooler: %v", err)
	}
	ended.Wait()
	must(t, s.Ping(t.Context()))
}

// onEachLimit runs a test for each time limit that an operator can put on a role. limit sets it for the
// connections to come.
func onEachLimit(t *testing.T, test func(t *testing.T, database, setting string, limit func())) {
	t.Parallel()
	for _, setting := range []string{"statement_timeout", "transaction_timeout"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			database := testdb.Postgres(t)
			if queryInt(t, database, "SELECT count(*) FROM pg_settings WHERE name = '"+setting+"'") == 0 {
				t.Skip("this version of PostgreSQL has no ", setting)
			}
			u, err := url.Parse(database)
			must(t, err)
			test(t, database, setting, func() {
				const format = "ALTER ROLE CURRENT_USER IN DATABASE %s SET %s = %d"
				testdb.Exec(t, database, fmt.Sprintf(format, u.Path[1:], setting, roleLimit.Milliseconds()))
			})
		})
	}
}

const roleLimit = time.Second

func TestAMigrationOutlastsARolesLimit(t *testing.T) {
	onEachLimit(t, func(t *testing.T, database, _ string, limit func()) {
		testdb.Exec(t, database, `
			CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.5); END';
			CREATE EVENT TRIGGER dawdle ON ddl_command_end WHEN TAG IN ('CREATE SCHEMA') EXECUTE FUNCTION dawdle()`)
		limit()
		open(t, database)
	})
}

func TestARolesLimitIsNamed(t *testing.T) {
	onEachLimit(t, func(t *testing.T, database, setting string, limit func()) {
		limit()
		s := open(t, database)
		slow := func(tx *Tx) error { return sleep(tx, 30*roleLimit) }
		for _, err := range []error{s.View(t.Context(), "a", slow), s.Write(t.Context(), "a", Write{Run: func(tx *WriteTx) error { return slow(tx.Tx) }})} {
			if !fault.Timeout.Is(err) || !strings.Contains(err.Error(), setting) {
				t.Errorf("got %v, want a time-out that names %s", err, setting)
			}
		}
	})
}

func TestWaitingForTheLockDoesNotCountTowardARolesLimit(t *testing.T) {
	onEachLimit(t, func(t *testing.T, database, _ string, limit func()) {
		holder, waiter := open(t, database), make(chan error, 1)
		write(t, holder, "a", addOne)
		write(t, holder, "a", func(tx *WriteTx) error {
			limit()
			limited := open(t, database)
			go func() { waiter <- limited.Write(t.Context(), "a", Write{Run: func(*WriteTx) error { return nil }}) }()
			return sleep(tx.Tx, 2*roleLimit)
		})
		must(t, <-waiter)
	})
}
