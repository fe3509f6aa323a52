package testdb

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/folderd/folderd/internal/datasource"
)

// The values of FOLDERD_TEST_SHARDING.
const (
	onPartitions = "partitions"
	onCitus      = "citus"
)

func sharding() string { return os.Getenv("FOLDERD_TEST_SHARDING") }

// Shard splits a PostgreSQL database's tables by tenant, if FOLDERD_TEST_SHARDING asks for that. migrate must
// open the database, with or without distributing it, and close it again.
func Shard(t testing.TB, database string, migrate func(distribute bool) error) {
	t.Helper()
	if sharding() == "" || !datasource.IsPostgres(database) {
		return
	}
	if sharding() != onPartitions && sharding() != onCitus {
		t.Fatalf("FOLDERD_TEST_SHARDING must be %s or %s", onPartitions, onCitus)
	}
	if err := migrate(sharding() == onCitus); err != nil {
		t.Fatal(err)
	}
	if sharding() == onPartitions {
		Partition(t, database)
	}
}

// Unsharded skips a test under FOLDERD_TEST_SHARDING. The reason says why the test needs whole tables.
func Unsharded(t testing.TB, reason string) {
	t.Helper()
	if sharding() != "" {
		t.Skip("needs whole tables, since", reason)
	}
}

// NotOnCitus skips a test if the suite runs on Citus. The reason says why the test needs a single server.
func NotOnCitus(t testing.TB, reason string) {
	t.Helper()
	if sharding() == onCitus {
		t.Skip("needs a single server, since", reason)
	}
}

// Partition replaces each whole table that has a tenant column by one with the same rows, indexes, foreign
// keys and n_distinct. Its partition of_a_TABLE has the tenant "a", and of_others_TABLE has the rest.
func Partition(t testing.TB, database string) {
	t.Helper()
	u, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	query := u.Query()
	query.Del("search_path") // A pooler refuses this parameter, and only folderd knows the next.
	query.Del("silence_timeout")
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	// The test may have given the role a tight limit.
	if err := run(u.String(), "BEGIN; SET LOCAL statement_timeout = 0", partitionByTenant, "COMMIT"); err != nil {
		t.Fatal(err)
	}
}

const partitionByTenant = `DO $$ DECLARE name text; command text; later text[]; BEGIN
	PERFORM pg_advisory_xact_lock(hashtext('partitioning'));
	PERFORM set_config('search_path', relnamespace::regnamespace::text, true) FROM pg_class WHERE relname = 'tenants';
	FOR name IN SELECT relname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE pg_table_is_visible(c.oid) AND relkind = 'r' AND NOT relispartition AND attname = 'tenant'
	LOOP
		later := ARRAY(SELECT format('ALTER TABLE %s ADD CONSTRAINT %s %s', name, conname, pg_get_constraintdef(oid))
			FROM pg_constraint WHERE conrelid = name::regclass AND contype IN ('p', 'f') ORDER BY contype DESC)
			|| ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index
				WHERE indrelid = name::regclass AND NOT indisprimary)
			|| ARRAY(SELECT format('ALTER TABLE %s ALTER tenant SET (%s)', prefix || name, option)
				FROM pg_attribute, unnest(attoptions) option, unnest(ARRAY['', 'of_a_', 'of_others_']) prefix
				WHERE attrelid = name::regclass AND attname = 'tenant');
		EXECUTE format('ALTER TABLE %1$s RENAME TO whole;
			CREATE TABLE %1$s (LIKE whole INCLUDING ALL EXCLUDING INDEXES) PARTITION BY LIST (tenant);
			CREATE TABLE of_a_%1$s PARTITION OF %1$s FOR VALUES IN (''a'');
			CREATE TABLE of_others_%1$s PARTITION OF %1$s DEFAULT;
			INSERT INTO %1$s SELECT * FROM whole;
			DROP TABLE whole', name);
		FOREACH command IN ARRAY later LOOP
			EXECUTE command;
		END LOOP;
	END LOOP;
END $$`

// Citus is a throw-away Citus cluster on loopback.
type Citus struct {
	Coordinator *Cluster
	Workers     []*Cluster
}

// NewCitus starts a coordinator and two workers, from the PostgreSQL programs in the directory that
// FOLDERD_TEST_CITUS names. That PostgreSQL must have the extension Citus.
func NewCitus(settings ...string) (*Citus, error) {
	bin := os.Getenv("FOLDERD_TEST_CITUS")
	if bin == "" {
		return nil, errors.New("FOLDERD_TEST_CITUS does not name the directory of a PostgreSQL with Citus")
	}
	settings = append([]string{
		"shared_preload_libraries=citus",
		"citus.enable_statistics_collection=off", // which would report to Citus's makers
		"citus.node_conninfo=sslmode=disable",
		"citus.local_hostname=127.0.0.1",
		"citus.shard_count=2",
		"wal_level=logical",
		"max_worker_processes=64", // Citus runs one for each database.
	}, settings...)
	c := &Citus{}
	if err := c.start(bin, settings); err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

// citusTemplate is a database to copy, which is far quicker than to create the extension and add the workers.
const citusTemplate = "with_citus"

func (c *Citus) start(bin string, settings []string) (err error) {
	if c.Coordinator, err = initCluster(bin, "", settings); err != nil {
		return err
	}
	join := []string{fmt.Sprintf("SELECT citus_set_coordinator_host('127.0.0.1', %d)", c.Coordinator.Port)}
	for range 2 {
		worker, err := initCluster(bin, "", settings)
		if err != nil {
			return err
		}
		c.Workers = append(c.Workers, worker)
		join = append(join, fmt.Sprintf("SELECT citus_add_node('127.0.0.1', %d)", worker.Port))
	}
	for _, node := range c.nodes() {
		if err := run(node.URL, "CREATE DATABASE "+citusTemplate); err != nil {
			return err
		}
		if err := run(withDatabase(node.URL, citusTemplate), "CREATE EXTENSION citus"); err != nil {
			return err
		}
	}
	if err := run(withDatabase(c.Coordinator.URL, citusTemplate), join...); err != nil {
		return err
	}
	// A database that is in use cannot be copied, and Citus keeps a process in each.
	for _, node := range c.nodes() {
		err := run(node.URL, "ALTER DATABASE "+citusTemplate+" ALLOW_CONNECTIONS false",
			"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '"+citusTemplate+"'")
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Citus) nodes() []*Cluster {
	if c.Coordinator == nil {
		return nil
	}
	return append([]*Cluster{c.Coordinator}, c.Workers...)
}

// Database returns the URL of a new database on the coordinator, which knows the workers. It is dropped after
// the test.
func (c *Citus) Database(t testing.TB) string {
	t.Helper()
	name := newDatabaseName()
	for _, node := range c.nodes() {
		Exec(t, node.URL, "CREATE DATABASE "+name+" TEMPLATE "+citusTemplate)
	}
	t.Cleanup(func() {
		for _, node := range c.nodes() {
			// This fails on a worker with an unfinished two-phase commit. Remove deletes what is left.
			_ = run(node.URL, "DROP DATABASE "+name+" WITH (FORCE)")
		}
	})
	return withDatabase(c.Coordinator.URL, name)
}

// Remove stops the nodes and deletes their files.
func (c *Citus) Remove() {
	for _, node := range c.nodes() {
		node.Remove()
	}
}

// withDatabase returns the URL of another database on the same server.
func withDatabase(base, name string) string {
	u, err := url.Parse(base)
	if err != nil {
		panic("FOLDERD_TEST_DATABASE must be a postgres:// URL")
	}
	u.Path = "/" + name
	return u.String()
}

// run runs statements on one new connection.
func run(database string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
