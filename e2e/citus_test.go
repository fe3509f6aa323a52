//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A citusDatabase is a database on a Citus cluster that the test may break.
type citusDatabase struct {
	*testdb.Citus
	url string
}

// ownCitus skips the test without Citus, even in CI, since no package of it can be installed there.
func ownCitus(t *testing.T) citusDatabase {
	t.Helper()
	if os.Getenv("FOLDERD_TEST_CITUS") == "" {
		t.Skip("skipped for want of Citus; set FOLDERD_TEST_CITUS to the directory of a PostgreSQL that has it")
	}
	citus, err := testdb.NewCitus("citus.shard_count=4", "citus.recover_2pc_interval=1s")
	check(t, err)
	t.Cleanup(citus.Remove)
	return citusDatabase{citus, citus.Database(t)}
}

func migrate(t *testing.T, database string, flags ...string) (output string, err error) {
	t.Helper()
	out, err := command(t, nil, append([]string{"migrate", "--database", database}, flags...)...).CombinedOutput()
	return string(out), err
}

func (d citusDatabase) migrate(t *testing.T, flags ...string) {
	t.Helper()
	if output, err := migrate(t, d.url, flags...); err != nil {
		t.Fatalf("migrate: %v: %s", err, output)
	}
}

func (d citusDatabase) number(t *testing.T, query string, args ...any) (n int) {
	t.Helper()
	db := testdb.OpenTables(t, d.url)
	defer db.Close()
	check(t, db.QueryRowContext(t.Context(), query, args...).Scan(&n))
	return n
}

const shardOfTenant = "get_shard_id_for_distribution_column('tenants', $1::text)"

// portOf returns the port of the worker that has a tenant.
func (d citusDatabase) portOf(t *testing.T, tenant string) int {
	t.Helper()
	return d.number(t, "SELECT nodeport FROM citus_shards WHERE shardid = "+shardOfTenant, tenant)
}

// tenantOn returns the name of a tenant that belongs on a worker.
func (d citusDatabase) tenantOn(t *testing.T, worker *testdb.Cluster) string {
	t.Helper()
	for i := 0; ; i++ {
		if tenant := fmt.Sprint("tenant", i); d.portOf(t, tenant) == worker.Port {
			return tenant
		}
	}
}

func TestDistributingSaysWhatIsMissing(t *testing.T) {
	testdb.NotOnCitus(t, "it is about a database without Citus")
	testdb.Each(t, func(t *testing.T, database string) {
		if output, err := migrate(t, database, "--distribute"); err == nil || !strings.Contains(output, "Citus") {
			t.Errorf("migrate gave %v: %s", err, output)
		}
		if output, err := migrate(t, database); err != nil {
			t.Errorf("afterwards, migrate gave %v: %s", err, output)
		}
	})
}

func TestCitusTakesOverADatabaseAndItsLaterTables(t *testing.T) {
	d := ownCitus(t)
	// folderd's role need not be a superuser.
	testdb.Exec(t, d.url, "CREATE ROLE folderd LOGIN")
	for _, node := range append([]*testdb.Cluster{d.Coordinator}, d.Workers...) {
		name, _, _ := strings.Cut(d.url[strings.LastIndex(d.url, "/")+1:], "?")
		testdb.Exec(t, node.URL, "ALTER DATABASE "+name+" OWNER TO folderd")
	}
	d.url = strings.Replace(d.url, "postgres@", "folderd@", 1)
	token, p := adminToken(t, d.url, "default"), serve(t, d.url)
	l := startLoad(t, token, withFaults, p.url)
	l.awaitMore(50, "OK")
	p.terminate(t)
	p.awaitCleanExit(t)

	d.migrate(t, "--distribute")
	l.replace(0, serve(t, d.url).url)
	l.awaitMore(50, "OK")
	l.finish()

	testdb.Exec(t, d.url, "CREATE TABLE folderd.later (tenant text COLLATE \"C\" PRIMARY KEY)")
	d.migrate(t)
	const withTenant = `SELECT count(*) FROM information_schema.columns
		WHERE table_schema = 'folderd' AND column_name = 'tenant'`
	const besideTenants = `SELECT count(*) FROM pg_dist_partition
		WHERE colocationid = (SELECT colocationid FROM pg_dist_partition WHERE logicalrelid = 'tenants'::regclass)`
	if want, got := d.number(t, withTenant), d.number(t, besideTenants); got != want {
		t.Errorf("%d of %d tables are distributed together", got, want)
	}
	const configured = "SELECT count(*) FROM run_command_on_workers('SHOW enable_seqscan') WHERE result = 'off'"
	if got := d.number(t, configured); got != len(d.Workers) {
		t.Errorf("%d workers have folderd's settings", got)
	}
}

func TestCitusMovesAShardUnderLoad(t *testing.T) {
	d := ownCitus(t)
	d.migrate(t, "--distribute")
	tenant := d.tenantOn(t, d.Workers[0])
	l := startLoad(t, adminToken(t, d.url, tenant), withoutFaults, serve(t, d.url).url, serve(t, d.url).url)
	rounds(t, 2, func(i int) {
		l.awaitMore(50, "OK")
		from, to := d.Workers[i%2].Port, d.Workers[1-i%2].Port
		const move = "SELECT count(*) FROM citus_move_shard_placement(" + shardOfTenant +
			", '127.0.0.1', $2, '127.0.0.1', $3)"
		d.number(t, move, tenant, from, to)
		if port := d.portOf(t, tenant); port != to {
			t.Fatalf("the tenant is at port %d, not %d", port, to)
		}
	})
	l.awaitMore(50, "OK")
	l.finish()
}

func TestCitusGoesOnWithoutAWorker(t *testing.T) {
	d := ownCitus(t)
	d.migrate(t, "--distribute")
	hit, spared := d.tenantOn(t, d.Workers[0]), d.tenantOn(t, d.Workers[1])
	sparedToken, p := adminToken(t, d.url, spared), serve(t, d.url)
	hitLoad := startLoad(t, adminToken(t, d.url, hit), withFaults, p.url)
	sparedLoad := startLoad(t, sparedToken, withoutFaults, p.url)
	hitLoad.awaitMore(50, "OK")

	check(t, d.Workers[0].Crash())
	hitLoad.awaitMore(workers, "UNAVAILABLE")
	// A process that starts now has no token in its cache.
	fresh := serve(t, d.url)
	sparedLoad.replace(0, fresh.url)
	sparedLoad.awaitMore(50, "OK")
	if status := fresh.status("/readyz"); status != http.StatusOK {
		t.Errorf("without a worker, /readyz gives %d", status)
	}
	check(t, command(t, nil, "token", "list", "--url", fresh.url, "--token", sparedToken).Run())
	_, err := connectTo(t, fresh.url, sparedToken).Read(t.Context(), &folderv1.ReadRequest{Search: "rare word"})
	check(t, err)

	check(t, d.Workers[0].Start())
	hitLoad.awaitMore(50, "OK")
	hitLoad.finish()
	sparedLoad.finish()
}
