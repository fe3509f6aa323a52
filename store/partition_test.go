package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// partitionByTenant replaces each empty table that has a tenant by one with the same indexes and two
// partitions: for the tenant a, and for all others.
const partitionByTenant = `SET search_path = folderd; DO $$ DECLARE name text; BEGIN
	FOR name IN SELECT table_name FROM information_schema.columns
		WHERE table_schema = 'folderd' AND column_name = 'tenant'
	LOOP
		EXECUTE format('ALTER TABLE %1$s RENAME TO whole;
			CREATE TABLE %1$s (LIKE whole INCLUDING ALL) PARTITION BY LIST (tenant);
			DROP TABLE whole CASCADE;
			CREATE TABLE of_a_%1$s PARTITION OF %1$s FOR VALUES IN (''a'');
			CREATE TABLE of_others_%1$s PARTITION OF %1$s DEFAULT', name);
	END LOOP;
	ALTER TABLE folders ADD FOREIGN KEY (tenant, parent) REFERENCES folders DEFERRABLE INITIALLY DEFERRED;
END $$`

// A row's physical address repeats from one partition to the next, so a statement must also name the tenant.
func TestCallsScanAndChangeOnlyTheirTenantsPartition(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	t.Run("migration", func(t *testing.T) { testserver.Start(t, server.Config{Database: database}) })
	testdb.Exec(t, database, partitionByTenant)
	var bystander string
	t.Run("bystander", func(t *testing.T) {
		plantCounted(t, testserver.Start(t, server.Config{Database: database}), smallTree, shapes["bushy"])
		bystander = fmt.Sprint(t.Name(), smallTree)
	})
	db := testdb.Open(t, database)
	const scans = "pg_stat_get_numscans(oid)"
	before := statisticByRelation(t, db, scans)

	t.Run("calls", func(t *testing.T) {
		workOnSiblings(t, testserver.Start(t, server.Config{Database: database}), "a", 20)
	})
	after := statisticByRelation(t, db, scans)
	if after["of_a_folders_pkey"] == 0 {
		t.Fatalf("the scans were not counted: %v", after)
	}
	for relation, count := range after {
		// A token is found by its hash, before its tenant is known.
		if strings.HasPrefix(relation, "of_others_") && !strings.Contains(relation, "tokens") && count > before[relation] {
			t.Errorf("%s was scanned %d times", relation, count-before[relation])
		}
	}
	testserver.Start(t, server.Config{Database: database}).CheckSound(t, bystander)
}
