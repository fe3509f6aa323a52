package store

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
)

func queryInt(t *testing.T, database, sql string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	must(t, err)
	defer conn.Close(t.Context())
	must(t, conn.QueryRow(t.Context(), sql).Scan(&n))
	return n
}

func withQuery(database, query string) string {
	if strings.Contains(database, "?") {
		return database + "&" + query
	}
	return database + "?" + query
}

func addOne(tx *WriteTx) error {
	add(tx, 1, nil, "one")
	return nil
}

func TestSchemaOfANewDatabase(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, before, query, schema string
		pooled                      bool
	}{
		{name: "beside another program's table", before: "CREATE TABLE public.images (url text)", schema: "folderd"},
		{name: "with pg_trgm elsewhere", before: `CREATE SCHEMA "Extensions"; CREATE EXTENSION pg_trgm SCHEMA "Extensions"`, schema: "folderd"},
		{name: "named by the URL", query: "search_path=Tree,public", schema: "tree"},
		{name: "named by the URL's options", query: "options=-c%20search_path%3Dtree", schema: "tree"},
		{name: "named public", query: "search_path=public", schema: "public"},
		{name: "with an odd name, through a pooler", query: "search_path=%22It's%20a%5C%22%22,b%22", schema: `"It's a\"",b"`, pooled: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			database := testdb.Postgres(t)
			testdb.Exec(t, database, c.before)
			way := database
			if c.pooled {
				way = testdb.Pooler(t, database)
			}
			if c.query != "" {
				way = withQuery(way, c.query)
			}
			write(t, open(t, way), "a", addOne)
			again := open(t, way)
			must(t, again.Ping(t.Context()))
			expectNames(t, again, "a", Query{}, "one")
			if queryInt(t, database, "SELECT count(*) FROM "+c.schema+".folders") != 1 || !again.trigrams {
				t.Errorf("the folder is not in %s, or search has no index (%t)", c.schema, again.trigrams)
			}
		})
	}
}

func TestAFailedMigrationLeavesNothing(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	testdb.Exec(t, database, "CREATE TABLE public.images (url text)")
	_, err := Open(t.Context(), Config{Database: withQuery(database, "search_path=public"), Logger: slog.Default()})
	if err == nil || !strings.Contains(err.Error(), "schema of its own") {
		t.Errorf("got %v", err)
	}
	if tables := queryInt(t, database, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"); tables != 1 {
		t.Errorf("public has %d tables", tables)
	}
}

func TestTablesInPublicStayThereAndAreClosedToTheWeb(t *testing.T) {
	testdb.Unsharded(t, "the test makes a role on one server")
	t.Parallel()
	database := testdb.Postgres(t)
	testdb.Exec(t, database, `DO $$ BEGIN CREATE ROLE anon; EXCEPTION WHEN duplicate_object THEN END $$;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, PUBLIC, pg_monitor;
		CREATE TABLE public.posts (title text)`)
	write(t, open(t, withQuery(database, "search_path=public")), "a", addOne)
	const tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND "
	const openTo = tables + "has_table_privilege('%s', format('%%I.%%I', schemaname, tablename), 'SELECT, INSERT')"
	if count := queryInt(t, database, fmt.Sprintf(openTo, "anon")); count != 1 {
		t.Errorf("anon can use %d tables, want only posts; is one missing from tableNames?", count)
	}
	if count := queryInt(t, database, fmt.Sprintf(openTo, "pg_monitor")); count != len(tableNames)+1 {
		t.Errorf("another role has kept its rights on only %d tables", count)
	}
	testdb.Exec(t, database, `DROP TABLE public.people;
		CREATE TABLE public.people (tenant text, id text, name text) PARTITION BY LIST (tenant);
		CREATE TABLE public.people_rest PARTITION OF public.people DEFAULT`)
	expectNames(t, open(t, database), "a", Query{}, "one")
	if count := queryInt(t, database, fmt.Sprintf(openTo, "anon")); count != 1 {
		t.Errorf("with a partition, anon can use %d tables, want only posts", count)
	}
}

func TestAReadOnlyConnectionIsDropped(t *testing.T) {
	t.Parallel()
	s := open(t, testdb.Postgres(t))
	write(t, s, "a", addOne)
	// Two connections turn read-only, as they do when a proxy moves them to a standby.
	readOnly := statement{sql: "SET default_transaction_read_only = on"}
	must(t, s.withConnection(t.Context(), "a", false, func(tx *Tx) error {
		must(t, tx.exec(readOnly))
		return s.withConnection(t.Context(), "a", false, func(tx *Tx) error { return tx.exec(readOnly) })
	}))
	addTwo := Write{Run: func(tx *WriteTx) error { add(tx, 2, nil, "two"); return nil }}
	if err := s.Write(t.Context(), "a", addTwo); !fault.Unavailable.Is(err) || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("the first write: %v", err)
	}
	must(t, s.Write(t.Context(), "a", addTwo))
}

func TestARefusedLoginIsNamed(t *testing.T) {
	testdb.NotOnCitus(t, "it grants its role rights on one server alone")
	t.Parallel()
	// The role is made first and so dropped last, after the database that holds its tables.
	role, password, other := "folderd_"+strings.ToLower(rand.Text()), rand.Text(), testdb.Postgres(t)
	testdb.Exec(t, other, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, password))
	t.Cleanup(func() { testdb.Exec(t, other, "DROP ROLE "+role) })
	u, err := url.Parse(testdb.Postgres(t))
	must(t, err)
	testdb.Exec(t, other, "GRANT CREATE ON DATABASE "+u.Path[1:]+" TO "+role)
	u.User = url.UserPassword(role, password)
	s := open(t, u.String())

	testdb.Exec(t, other, "ALTER ROLE "+role+" NOLOGIN")
	s.engine.(*postgresEngine).connections.retire()
	if err := s.Write(t.Context(), "a", Write{Run: addOne}); !fault.Unavailable.Is(err) || !strings.Contains(err.Error(), "login") {
		t.Errorf("a write: %v", err)
	}
	_, err = Open(t.Context(), Config{Database: u.String(), Logger: slog.Default()})
	if err == nil || !strings.Contains(err.Error(), "check the user and password") || strings.Contains(err.Error(), password) {
		t.Errorf("a start: %v", err)
	}
}

// The write keeps its lock for longer than a silent one could, but sends a statement now and then.
func TestALongWriteThatMakesProgressIsLeftAlone(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	const silence = 3 * time.Second
	watcher, writer := open(t, withQuery(database, fmt.Sprint("silence_timeout=", silence.Seconds()))), open(t, database)
	waiter := make(chan error, 1)
	write(t, writer, "a", func(tx *WriteTx) error {
		// This one outlasts several of the database's limits on waiting for a lock.
		go func() { waiter <- watcher.Write(t.Context(), "a", Write{Run: addOne}) }()
		for end := time.Now().Add(silence * 3 / 2); time.Now().Before(end); time.Sleep(silence / 10) {
			if err := tx.exec(statement{sql: "SELECT 1"}); err != nil {
				return err
			}
		}
		return nil
	})
	must(t, <-waiter)
}
