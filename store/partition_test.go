package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/store"
)

// makeEveryCall adds to workOnSiblings the calls whose statements do not grow with the tree.
func makeEveryCall(t *testing.T, s *testserver.Server, tenant string) {
	workOnSiblings(t, s, tenant, 20)
	admin, agent := s.Admin(t, tenant), s.Agent(t, tenant, "bot", 0)
	succeeds := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	succeeds(admin.Read(t.Context(), &pb.ReadRequest{Search: "000003"}))
	_, err := agent.Create(t.Context(), &pb.CreateRequest{Folders: []*pb.NewFolder{{Name: "proposed"}}})
	if !strings.Contains(fmt.Sprint(err), "as the proposal") {
		t.Fatalf("a write past the allowance gave %v", err)
	}
	succeeds(admin.ListProposals(t.Context(), &pb.ListProposalsRequest{}))
	succeeds(admin.RevokeToken(t.Context(), &pb.RevokeTokenRequest{Id: agent.TokenID}))
	succeeds(admin.ListTokens(t.Context(), &pb.ListTokensRequest{}))
}

// This counts what PostgreSQL really scanned, so it covers every statement, and the checks of foreign keys.
func TestCallsScanAndChangeOnlyTheirTenantsPartition(t *testing.T) {
	testdb.Unsharded(t, "it makes its own partitions")
	t.Parallel()
	database := testdb.Postgres(t)
	t.Run("bystander", func(t *testing.T) {
		plantCounted(t, testserver.Start(t, server.Config{Database: database}), smallTree, shapes["bushy"])
	})
	bystander := fmt.Sprint(t.Name(), "/bystander", smallTree)
	testdb.Partition(t, database)
	db := testdb.Open(t, database)
	// A fetch by a row's address counts as no scan, but it reads a page of the table.
	const scans = "pg_stat_get_numscans(oid) + CASE relkind WHEN 'r' THEN pg_stat_get_blocks_fetched(oid) ELSE 0 END"
	before := statisticByRelation(t, db, scans)

	t.Run("calls", func(t *testing.T) {
		s, err := server.Open(t.Context(), server.Config{Database: database})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		makeEveryCall(t, testserver.InProcess(s), "a")
	})
	after := statisticByRelation(t, db, scans)
	if after["of_a_folders_pkey"] == 0 {
		t.Fatalf("the scans were not counted: %v", after)
	}
	for relation, count := range after {
		if strings.HasPrefix(relation, "of_others_") && count > before[relation] {
			t.Errorf("%s was read %d times", relation, count-before[relation])
		}
	}
	testserver.Start(t, server.Config{Database: database}).CheckSound(t, bystander)
}

// Citus picks a shard while it plans, so unlike a partition it cannot go by a subquery or a join.
func TestEachTableOfAStatementIsTestedAgainstThePlainTenant(t *testing.T) {
	testdb.Unsharded(t, "it reads the plans of a single server")
	t.Parallel()
	database := testdb.Postgres(t)
	t.Run("migration", func(t *testing.T) { testserver.Start(t, server.Config{Database: database}) })
	testdb.Partition(t, database)
	const tenant = "plainly"
	checked := store.CheckRouting(tenant, func(table, sql string) {
		t.Errorf("the table %s lacks a test of the tenant in %s", table, sql)
	})
	makeEveryCall(t, testserver.Start(t, server.Config{Database: database}), tenant)
	if checked.Load() < 100 {
		t.Errorf("only %d scans were checked", checked.Load())
	}
}
