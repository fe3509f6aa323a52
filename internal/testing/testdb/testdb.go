// Package testdb gives each test an empty database of its own, on either engine.
//
// PostgreSQL comes from FOLDERD_TEST_DATABASE, else from a container if Docker answers, else from
// installed binaries. With none of these a test skips, or fails if CI is set.
//
// FOLDERD_TEST_SHARDING runs the tests on tables that are split by tenant, and leaves SQLite out. It is
// "partitions", or "citus" for a cluster that NewCitus starts.
package testdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
	"github.com/testcontainers/testcontainers-go/wait"
)

var stop = func() {}

// Main runs a package's tests, then stops the PostgreSQL that they started. Call it from TestMain.
func Main(m *testing.M) {
	defer func() { stop() }()
	defer dropReusable()
	m.Run()
}

// Each runs the test on both engines.
func Each(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	if sharding() == "" {
		t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	}
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// EachInParallel is Each for a test that runs beside others. sqlite and postgres give its databases.
func EachInParallel(t *testing.T, sqlite, postgres func(testing.TB) string, test func(t *testing.T, database string)) {
	t.Helper()
	t.Parallel()
	runOn := func(engine string, database func(testing.TB) string) {
		t.Run(engine, func(t *testing.T) {
			t.Parallel() // This comes first, so that no database waits for the test's turn.
			test(t, database(t))
		})
	}
	if sharding() == "" {
		runOn("sqlite", sqlite)
	}
	runOn("postgres", postgres)
}

// EachInSoak is for a slow test whose subject is not the database. It runs on SQLite, and in a soak on both engines.
func EachInSoak(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	if os.Getenv("FOLDERD_TEST_SOAK") != "" {
		Each(t, test)
		return
	}
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
}

// SQLite returns the path of a database file that does not exist yet.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "folderd.db") }

// Postgres returns the URL of a new database, which is dropped after the test.
func Postgres(t testing.TB) string {
	t.Helper()
	if sharding() == onCitus {
		citus, err := sharedCitus()
		if err != nil {
			t.Fatal(err)
		}
		return citus.Database(t)
	}
	base := sharedURL(t)
	name := newDatabaseName()
	Exec(t, base, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, base, "DROP DATABASE "+name+" WITH (FORCE)") })
	return withDatabase(base, name)
}

func sharedURL(t testing.TB) string {
	t.Helper()
	base, err := shared()
	if err != nil {
		Missing(t, "PostgreSQL; set FOLDERD_TEST_DATABASE, start Docker or install it: %v", err)
	}
	return base
}

func newDatabaseName() string { return "folderd_test_" + strings.ToLower(rand.Text()) }

// Missing ends a test for want of a program: a skip, or in CI a failure.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs "+format, args...)
	}
	t.Skipf("skipped for want of "+format, args...)
}

// Exec runs SQL on a PostgreSQL database. It finds folderd's tables by their bare names.
func Exec(t testing.TB, database, sql string) {
	t.Helper()
	if err := run(database, "SET search_path = public, folderd", sql); err != nil {
		t.Fatal(err)
	}
}

// maxConnections is enough for the tests of one package that run side by side.
const maxConnections = "max_connections=300"

// shared returns the URL of the PostgreSQL that a package's tests share, and says which one it is.
var shared = sync.OnceValues(func() (string, error) {
	if base := os.Getenv("FOLDERD_TEST_DATABASE"); base != "" {
		report("using the PostgreSQL of FOLDERD_TEST_DATABASE")
		return base, nil
	}
	base, dockerErr := startContainer()
	if dockerErr == nil {
		report("using a container of %s", image)
		return base, nil
	}
	cluster, err := NewCluster("fsync=off", maxConnections)
	if err != nil {
		err = errors.Join(dockerErr, err)
		report("skipping the PostgreSQL tests: %v", err)
		return "", err
	}
	report("using the PostgreSQL installed in %s, since no container could be used: %v", cluster.bin, dockerErr)
	stop = cluster.Remove
	return cluster.URL, nil
})

// sharedCitus returns the Citus cluster that a package's tests share.
var sharedCitus = sync.OnceValues(func() (*Citus, error) {
	citus, err := NewCitus("fsync=off", maxConnections)
	if err == nil {
		stop = citus.Remove
	}
	return citus, err
})

const image = "postgres:17-alpine"

// startContainer starts PostgreSQL in Docker and returns its URL. It removes a container that
// started but cannot be reached.
func startContainer() (base string, err error) {
	ctx := context.Background()
	container, err := postgres.Run(ctx, image,
		testcontainers.WithCmdArgs("-c", maxConnections),
		// The image starts the server twice, and only the second start is for clients.
		testcontainers.WithWaitStrategy(
			wait.ForLog("database system is ready to accept connections").WithOccurrence(2),
			wait.ForListeningPort("5432/tcp").WithStartupTimeout(10*time.Second),
		))
	if err == nil {
		base, err = container.ConnectionString(ctx, "sslmode=disable")
	}
	if err == nil {
		err = ping(base)
	}
	if err != nil {
		return "", errors.Join(err, testcontainers.TerminateContainer(container)) // which accepts nil
	}
	stop = func() { _ = testcontainers.TerminateContainer(container) }
	return base, nil
}

// ping fails unless a login succeeds within a few seconds.
func ping(database string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func report(format string, args ...any) { fmt.Fprintf(os.Stderr, "testdb: "+format+"\n", args...) }
