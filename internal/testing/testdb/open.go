package testdb

import (
	"database/sql"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // These register the drivers.
	_ "modernc.org/sqlite"

	"github.com/folderd/folderd/internal/datasource"
)

// Open connects a test to a database, beside any folderd that uses it.
func Open(t testing.TB, database string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if !datasource.IsPostgres(database) {
		driver, database = "sqlite", datasource.SQLiteURI(database)+"?_pragma=busy_timeout(20000)"
	}
	db, err := sql.Open(driver, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// OpenTables is Open for statements that give folderd's tables by their bare names.
func OpenTables(t testing.TB, database string) *sql.DB {
	t.Helper()
	switch {
	case !datasource.IsPostgres(database):
	case strings.Contains(database, "?"):
		database += "&search_path=folderd,public"
	default:
		database += "?search_path=folderd,public"
	}
	return Open(t, database)
}

// HoldLock takes the lock of a tenant that exists, as a long write in another process does. It keeps the
// lock until release is called, or the test ends.
func HoldLock(t testing.TB, database, tenant string) (release func()) {
	t.Helper()
	tx, err := OpenTables(t, database).BeginTx(t.Context(), nil)
	if err == nil {
		_, err = tx.Exec("UPDATE tenants SET revision = revision WHERE tenant = $1", tenant)
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := tx.Rollback(); err != nil {
			t.Error(err)
		}
	}
}
