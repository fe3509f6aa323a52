package testdb

import (
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // It registers the driver.

	"github.com/folderd/folderd/internal/datasource"
)

// Open gives a test the tables of a database that folderd has made, to look at or to damage.
func Open(t testing.TB, database string) *sql.DB {
	t.Helper()
	db, err := open(database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func open(database string) (*sql.DB, error) {
	if !datasource.IsPostgres(database) {
		return sql.Open("sqlite", database+"?_pragma=busy_timeout(30000)")
	}
	config, err := pgx.ParseConfig(database)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["search_path"] = "folderd, public"
	return stdlib.OpenDB(*config), nil
}
