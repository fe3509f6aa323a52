//go:build linux

package e2e

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// formatTable names the table of formats in a new database.
func formatTable(database string) string {
	if strings.HasPrefix(database, "postgres") {
		return "folderd.folderd_format"
	}
	return "folderd_format"
}

func count(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	check(t, db.QueryRow(query).Scan(&n))
	return n
}

// holdLock takes a tenant's lock on PostgreSQL, as a long write on another replica does.
func holdLock(t *testing.T, db *sql.DB, tenant string) (release func()) {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = tx.Exec("SELECT FROM folderd.tenants WHERE tenant = $1 FOR UPDATE", tenant)
	check(t, err)
	return func() { check(t, tx.Commit()) }
}

const lockWaiters = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

func TestReplicasMigrateOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		var replicas []*process
		for range 8 {
			replicas = append(replicas, launch(t, nil, "serve", "--database", database))
		}
		for _, p := range replicas {
			if status := p.listen(t).status("/readyz"); status != http.StatusOK || strings.Contains(p.log(), "without pg_trgm") {
				t.Errorf("a replica started badly; /readyz gives %d", status)
			}
		}
		if twice := count(t, testdb.Open(t, database), "SELECT count(*) - count(DISTINCT version_id) FROM "+formatTable(database)); twice != 0 {
			t.Errorf("%d migrations ran twice", twice)
		}
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		old := serve(t, database)
		_, err := testdb.Open(t, database).Exec("INSERT INTO " + formatTable(database) + " (version_id, is_applied) VALUES (9999, true)")
		check(t, err)
		const why = "format 9999, from a newer folderd"
		if status := old.status("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(old.log(), why) {
			t.Errorf("a running replica's /readyz gives %d", status)
		}
		late := launch(t, nil, "serve", "--database", database)
		await(t, "a new replica to refuse", func() bool { return !late.running() })
		if late.cmd.ProcessState.Success() || !strings.Contains(late.log(), why) {
			t.Errorf("a new replica ended with %v", late.cmd.ProcessState)
		}
	})
}

func TestTerminate(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	db, token := testdb.Open(t, database), adminToken(t, database, "default")
	p := serve(t, database, "--drain-delay", "2s")
	c := connectTo(t, p.url, token)
	watch, err := c.Watch(t.Context(), &folderv1.WatchRequest{})
	check(t, err)
	defer watch.Close()
	last, err := watch.Receive()
	check(t, err)

	release, inFlight := holdLock(t, db, "default"), make(chan error)
	go func() {
		_, err := create(t.Context(), c, "in flight")
		inFlight <- err
	}()
	await(t, "the write to start", func() bool { return count(t, db, lockWaiters) == 1 })

	p.terminate(t)
	await(t, "readiness to fail", func() bool { return p.status("/readyz") == http.StatusServiceUnavailable })
	for err == nil {
		_, err = watch.Receive()
	}
	if codeOf(err) != "UNAVAILABLE" || !strings.Contains(err.Error(), fmt.Sprint("after_revision ", last.GetRevision())) {
		t.Errorf("Watch ended with: %v", err)
	}
	await(t, "the listener to close", func() bool { return p.status("/healthz") == 0 })
	release()
	check(t, <-inFlight)
	p.awaitCleanExit(t)

	resumed, err := connectTo(t, serve(t, database).url, token).Watch(t.Context(), &folderv1.WatchRequest{AfterRevision: new(last.GetRevision())})
	check(t, err)
	defer resumed.Close()
	for last.GetChange() == nil {
		last, err = resumed.Receive()
		check(t, err)
	}
	if name := last.GetChange().GetFolders()[0].GetAfter().GetName(); name != "in flight" {
		t.Errorf("the resumed Watch began with %q", name)
	}
}

func TestRollingRestart(t *testing.T) {
	database := testdb.Postgres(t)
	token := adminToken(t, database, "default")
	startReplica := func() *process { return serve(t, database, "--drain-delay", "100ms") }
	replicas := []*process{startReplica(), startReplica(), startReplica()}
	l := startLoad(t, token, withFaults, replicas[0].url, replicas[1].url, replicas[2].url)
	rounds(t, len(replicas), func(round int) {
		i := round % len(replicas)
		l.awaitMore(50, "OK")
		replicas[i].terminate(t)
		replicas[i].awaitCleanExit(t)
		replicas[i] = startReplica()
		l.replace(i, replicas[i].url)
	})
	l.finish()
}

func TestWithoutTrigrams(t *testing.T) {
	// The role is made first and so dropped last, after the database that holds its tables.
	role, password := "folderd_"+strings.ToLower(rand.Text()), rand.Text()
	other := testdb.Postgres(t)
	testdb.Exec(t, other, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, password))
	t.Cleanup(func() { testdb.Exec(t, other, "DROP ROLE "+role) })
	database := testdb.Postgres(t)
	testdb.Exec(t, database, "GRANT CREATE ON SCHEMA public TO "+role)
	limited, err := url.Parse(database)
	check(t, err)
	limited.User = url.UserPassword(role, password)

	token := adminToken(t, limited.String(), "default")
	search := func(wantWarning bool) {
		t.Helper()
		p := serve(t, limited.String())
		if warned := strings.Contains(p.log(), "CREATE EXTENSION pg_trgm"); warned != wantWarning {
			t.Errorf("warned: %t, want %t", warned, wantWarning)
		}
		c := connectTo(t, p.url, token)
		for _, name := range []string{"Invoices", "Receipts"} {
			_, err := create(t.Context(), c, name)
			check(t, err)
		}
		found, err := c.Read(t.Context(), &folderv1.ReadRequest{Search: "VOICE"})
		if check(t, err); len(found.GetFolders()) != 1 || found.GetFolders()[0].GetName() != "Invoices" {
			t.Errorf("the search found %v", found)
		}
	}
	search(true)
	testdb.Exec(t, database, "CREATE EXTENSION pg_trgm") // the repair that the warning names
	search(false)
}
