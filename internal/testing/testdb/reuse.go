package testdb

import (
	"sync"
	"testing"
)

// reusable has the databases that ReusedPostgres has made, and that no test is using.
var reusable struct {
	sync.Mutex
	names []string
}

// ReusedPostgres is Postgres for a test that leaves the schema and the database's settings alone. The database
// may have folderd's tables already, as empty as a migration leaves them. That costs a fraction of a new one.
func ReusedPostgres(t testing.TB) string {
	t.Helper()
	if sharding() == onCitus {
		return Postgres(t)
	}
	base := sharedURL(t)
	name := takeReusable()
	if name == "" {
		name = newDatabaseName()
		Exec(t, base, "CREATE DATABASE "+name)
	}
	database := withDatabase(base, name)
	t.Cleanup(func() {
		if t.Failed() || run(database, emptyTables) != nil {
			Exec(t, base, "DROP DATABASE "+name+" WITH (FORCE)")
			return
		}
		reusable.Lock()
		defer reusable.Unlock()
		reusable.names = append(reusable.names, name)
	})
	return database
}

// takeReusable returns "" if no database is free.
func takeReusable() (name string) {
	reusable.Lock()
	defer reusable.Unlock()
	if last := len(reusable.names) - 1; last >= 0 {
		name, reusable.names = reusable.names[last], reusable.names[:last]
	}
	return name
}

// emptyTables fails if folderd has never opened the database, or if a test has changed the rules that it stores.
const emptyTables = `DO $$ DECLARE name text; BEGIN
	ASSERT EXISTS (SELECT FROM folderd.tree_policy WHERE NOT unique_names AND cascade_deletes = 'request');
	FOR name IN SELECT relname FROM pg_class WHERE relnamespace = 'folderd'::regnamespace AND relkind = 'r'
		AND relname NOT IN ('folderd_format', 'tree_policy')
	LOOP
		EXECUTE format('DELETE FROM folderd.%I', name);
	END LOOP;
END $$`

// dropReusable leaves nothing behind on a server that outlasts the tests.
func dropReusable() {
	for name := takeReusable(); name != ""; name = takeReusable() {
		base, _ := shared() // It gave a URL when the database was made.
		if err := run(base, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			report("could not drop the database %s: %v", name, err)
		}
	}
}
