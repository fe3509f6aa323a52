package store_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// siblings is enough that a statement which reads all siblings for each of them stands out.
const siblings = 1000

// longName makes an index of names taller than the others even in a small table. PostgreSQL prefers the
// lowest index among those from which it expects one row. Every other name also has a loose form.
func longName(i int) string {
	return fmt.Sprintf("IMG_%s%s-%06d", strings.Repeat("long ", 48), []string{"-", "–"}[i%2], i)
}

// misleadingPasts fill a database before its statistics are taken.
var misleadingPasts = map[string]func(*testing.T, *testserver.Server){
	"never analyzed":    nil,
	"analyzed as empty": func(*testing.T, *testserver.Server) {},
	"another tenant's only children": func(t *testing.T, s *testserver.Server) {
		plantCounted(t, s, smallTree, shapes["deep"])
	},
	"tenants of one folder": func(t *testing.T, s *testserver.Server) {
		for i := range 40 {
			create := &pb.CreateRequest{Folders: []*pb.NewFolder{{Name: "only"}}}
			if _, err := s.Admin(t, fmt.Sprint(i)).Create(t.Context(), create); err != nil {
				t.Fatal(err)
			}
		}
	},
}

// This counts what PostgreSQL really read, so it covers cached plans, writes and the checks of foreign keys.
func TestNoStatementIsQuadraticOnMisleadingStatistics(t *testing.T) {
	for name, past := range misleadingPasts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := testdb.Postgres(t)
			t.Run("calls", func(t *testing.T) {
				s := testserver.Start(t, server.Config{Database: database, UniqueNames: true, PoolSize: 3})
				if past != nil {
					past(t, s)
					testdb.Exec(t, database, "ANALYZE")
				}
				freezeStatistics(t, database)
				for i := range 3 { // PostgreSQL keeps the plan of a statement that has run five times.
					workOnSiblings(t, s, fmt.Sprint("small ", i), 4)
				}
				workOnSiblings(t, s, "large", siblings)
			})
			for index, reads := range readsByIndex(t, testdb.Open(t, database)) {
				if reads > 200*siblings {
					t.Errorf("%s was read %d times for each folder", index, reads/siblings)
				}
			}
		})
	}
}

// workOnSiblings makes every kind of call on n siblings, in a new tenant.
func workOnSiblings(t *testing.T, s *testserver.Server, tenant string, n int) {
	tree := countedTree{admin: s.Admin(t, tenant), work: new(atomic.Int64)}
	entries, holds := &pb.ImportRequest{}, &pb.SetHoldsRequest{}
	for i := range n {
		path := "/Uploads/" + longName(i)
		metadata := &pb.ImportMetadata{Values: map[string]string{"k": "same"}}
		entries.Entries = append(entries.Entries, &pb.ImportEntry{Path: path, Metadata: metadata})
		holds.Holds = append(holds.Holds, &pb.FolderHold{Folder: path, Holder: "files", Count: 1, FollowsMerges: true})
	}
	stream, err := tree.admin.Import(t.Context())
	if err == nil {
		err = stream.Send(entries)
	}
	if err == nil {
		_, err = stream.CloseAndReceive()
	}
	if err != nil {
		t.Fatal(err)
	}
	tree.admin.Grant(t, "ann", "/Uploads", pb.Action_ACTION_READ)
	step := func(step string) proto.Message {
		return parse(t, &pb.ApplyRequest{}, `{"brief": true, "steps": [%s]}`, step)
	}
	for _, call := range []proto.Message{
		holds,
		step(`{"copy": {"from": "/Uploads/{name}", "to": "/{name}"}}`),
		step(`{"update": {"from": "/IMG*", "patch": {"metadata": {"k": "other"}}}}`),
		step(`{"merge": {"from": "/Uploads/{name}", "to": "/{name}"}}`),
		step(`{"move": {"from": "/IMG{rest}", "to": "/Uploads/Photo{rest}"}}`),
		step(`{"move": {"from": "/Uploads", "to": "/Moved/"}}`),
		parse(t, &pb.ReadRequest{}, `{"limit": -1, "fields": ["path", "child_count", "total_holds", "merged_ids"]}`),
		parse(t, &pb.TreeRequest{}, `{"totals": true}`),
		parse(t, &pb.TreeRequest{}, `{"at": {"revision": 3}}`),
		parse(t, &pb.ListChangesRequest{}, `{"under": "/Moved"}`),
		parse(t, &pb.DiffRequest{}, `{"since": {"revision": 3}}`),
		parse(t, &pb.UndoRequest{}, `{"brief": true, "since": {"revision": 3}}`),
	} {
		tree.workOf(t, call, false)
	}
	s.CheckSound(t, tenant)
}

// readsByIndex returns how many entries and pages were read in each index, and how many rows in scans of each
// table. A backend reports these when it ends.
func readsByIndex(t *testing.T, db *sql.DB) map[string]int {
	for others := 1; others > 0; time.Sleep(10 * time.Millisecond) {
		err := db.QueryRow(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'folderd'`).Scan(&others)
		if err != nil {
			t.Fatal(err)
		}
	}
	var text []byte
	var reads map[string]int
	err := db.QueryRow(`SELECT json_object_agg(relname, pg_stat_get_tuples_returned(oid) +
			CASE relkind WHEN 'i' THEN pg_stat_get_blocks_fetched(oid) / 4 ELSE 0 END)
		FROM pg_class WHERE relnamespace = 'folderd'::regnamespace`).Scan(&text)
	if err == nil {
		err = json.Unmarshal(text, &reads)
	}
	if err != nil || reads["folders_pkey"] < siblings {
		t.Fatalf("the reads were not counted: %v, %v", reads, err)
	}
	return reads
}
