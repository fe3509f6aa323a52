//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdump"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// The database's address leads to a standby for a while, and then to the primary again.
func TestFailoverByWayOfAStandby(t *testing.T) {
	t.Parallel()
	primary := ownCluster(t, "", "fsync=off")
	token := adminToken(t, primary.URL, "default")
	standby, err := primary.NewStandby("fsync=off")
	check(t, err)
	t.Cleanup(standby.Remove)
	link := startRelay(t, primary.URL)
	p := serve(t, link.url)
	c := connectTo(t, p.url, token)
	mustCreate(t, c, "before")

	link.leadTo(t, standby.URL)
	testdb.Exec(t, primary.URL, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'folderd'")
	for range 3 {
		if _, err := c.Read(t.Context(), &folderv1.ReadRequest{}); codeOf(err) != "UNAVAILABLE" {
			t.Errorf("a read that could be stale: %v", err)
		}
		if status := p.status("/readyz"); status != http.StatusServiceUnavailable {
			t.Errorf("on a standby /readyz gives %d", status)
		}
	}
	if !strings.Contains(p.log(), "read only") {
		t.Errorf("the log does not name the cause: %s", p.log())
	}
	link.leadTo(t, primary.URL)
	_, err = create(t.Context(), c, "back on the primary")
	check(t, err)

	t.Run("a URL with both hosts follows a promotion", func(t *testing.T) {
		first, _ := url.Parse(standby.URL)
		second, _ := url.Parse(primary.URL)
		c := connectTo(t, serve(t, strings.Replace(primary.URL, second.Host, first.Host+","+second.Host, 1)).url, token)
		_, err := create(t.Context(), c, "past the standby")
		check(t, err)
		copied := testdb.Open(t, standby.URL)
		await(t, "the standby to catch up", func() bool { return count(t, copied, "SELECT count(*) FROM folderd.folders") == 3 })
		check(t, primary.Crash())
		check(t, standby.Promote())
		mustCreate(t, c, "on the new primary")
		if stored, _ := audit(t, c); len(stored) != 4 {
			t.Errorf("%d folders are stored, want 4", len(stored))
		}
	})
}

func TestTransactionPooler(t *testing.T) {
	database := testdb.Postgres(t)
	pooled := testdb.Pooler(t, database, "default_pool_size = 3")
	var replicas []string
	for _, p := range []*process{launch(t, nil, "serve", "--database", pooled), launch(t, nil, "serve", "--database", pooled)} {
		replicas = append(replicas, p.listen(t).url)
	}
	token := adminToken(t, pooled, "default")
	l := startLoad(t, token, withoutFaults, replicas...)
	rounds(t, 2, func(int) { l.awaitMore(100, "OK") })
	l.finish()

	c := connectTo(t, replicas[0], adminToken(t, pooled, "other"))
	check(t, importFolders(t, c, 300, func(i int) *folderv1.ImportEntry { return &folderv1.ImportEntry{Path: fmt.Sprintf("/big/n%03d", i)} }))
	if found, err := c.Read(t.Context(), &folderv1.ReadRequest{Search: "n123"}); err != nil || len(found.GetFolders()) != 1 {
		t.Errorf("a search: %v, %v", found, err)
	}

	const leftovers = `SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session'
			AND lower(name) NOT IN ('application_name', 'client_encoding', 'datestyle', 'timezone', 'standard_conforming_strings'))
		+ (SELECT count(*) FROM pg_prepared_statements)
		+ (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())`
	neighbour := testdb.Open(t, withParameter(t, pooled, "default_query_exec_mode", "exec"))
	for range 6 { // the pooler takes its connections in turn
		if n := count(t, neighbour, leftovers); n != 0 {
			t.Errorf("another client of the pooler finds %d settings, statements or locks of folderd's", n)
		}
	}
}

// The first release takes the migration lock for its session, and makes its tables in public.
func TestMigrationLockIsSharedWithTheFirstRelease(t *testing.T) {
	onEachWay(t, func(t *testing.T, database, way string) {
		token := testdump.Load(t, database, 1).Tokens["admin"]
		db := testdb.Open(t, database)
		holder, err := db.Conn(t.Context())
		check(t, err)
		defer holder.Close()
		_, err = holder.ExecContext(t.Context(), "SELECT pg_advisory_lock(hashtext('folderd migrations'))")
		check(t, err)
		p := launch(t, nil, "serve", "--database", way)
		await(t, "the replica to say why it waits", func() bool { return strings.Contains(p.log(), "waiting for the migration lock") })
		if format := count(t, db, "SELECT max(version_id) FROM public.folderd_format"); format != 1 || listening.MatchString(p.log()) {
			t.Errorf("the replica did not wait, and the format is %d", format)
		}

		_, err = holder.ExecContext(t.Context(), "SELECT pg_advisory_unlock_all()")
		check(t, err)
		_, err = create(t.Context(), connectTo(t, p.listen(t).url, token), "upgraded")
		check(t, err)
		if count(t, db, "SELECT count(*) FROM public.folders WHERE name = 'upgraded'") != 1 || count(t, db, "SELECT count(*) FROM pg_namespace WHERE nspname = 'folderd'") != 0 {
			t.Error("the tables did not stay in public")
		}
	})
}
