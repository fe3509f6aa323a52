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
	"one parent, home and survivor for all": plantAllAlike,
	"tenants of one folder": func(t *testing.T, s *testserver.Server) {
		for i := range 40 {
			create := &pb.CreateRequest{Folders: []*pb.NewFolder{{Name: "only"}}}
			if _, err := s.Admin(t, fmt.Sprint(i)).Create(t.Context(), create); err != nil {
				t.Fatal(err)
			}
		}
	},
}

// plantAllAlike makes each column that is no key look as if a lookup by it found the whole table.
func plantAllAlike(t *testing.T, s *testserver.Server) {
	tree := countedTree{admin: s.Admin(t, "alike"), work: new(atomic.Int64)}
	create := &pb.CreateStep{Folders: []*pb.NewFolder{{Id: id(0), Name: "All"}}}
	holds, files := &pb.SetHoldsRequest{}, &pb.PutFilesRequest{Holder: "drive"}
	for i := 1; i <= siblings; i++ {
		create.Folders = append(create.Folders,
			&pb.NewFolder{Id: id(i), Parent: id(0), Name: fmt.Sprint("gone ", i)},
			&pb.NewFolder{Parent: id(0), Name: fmt.Sprint("kept ", i)})
		holds.Holds = append(holds.Holds, &pb.FolderHold{Folder: id(i), Holder: "files", Count: 1, FollowsMerges: true})
		files.Files = append(files.Files, &pb.FileReport{Id: fmt.Sprint(i), Name: "file", Folder: id(0)})
	}
	for _, call := range []proto.Message{
		&pb.ApplyRequest{Steps: []*pb.Step{{Kind: &pb.Step_Create{Create: create}}}},
		holds,
		files,
		parse(t, &pb.ApplyRequest{}, `{"steps": [{"merge": {"from": "/All/gone*", "to": "/All"}}]}`),
	} {
		tree.workOf(t, call, false)
	}
}

// entriesAndPagesRead includes an index's pages, since entries that a scan passes over are not counted.
const entriesAndPagesRead = `pg_stat_get_tuples_returned(oid) +
	CASE relkind WHEN 'i' THEN pg_stat_get_blocks_fetched(oid) / 4 ELSE 0 END`

// This counts what PostgreSQL really read, so it covers cached plans, writes and the checks of foreign keys.
func TestNoStatementIsQuadraticOnMisleadingStatistics(t *testing.T) {
	testdb.NotOnCitus(t, "it reads that server's statistics")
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
			readsByRelation := statisticByRelation(t, testdb.Open(t, database), entriesAndPagesRead)
			if readsByRelation["folders_pkey"]+readsByRelation["of_others_folders_pkey"] < siblings {
				t.Fatalf("the reads were not counted: %v", readsByRelation)
			}
			for index, reads := range readsByRelation {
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
	entries, holds, files := &pb.ImportRequest{}, &pb.SetHoldsRequest{}, &pb.PutFilesRequest{Holder: "drive"}
	for i := range n {
		path := "/Uploads/" + longName(i)
		metadata := &pb.ImportMetadata{Values: map[string]string{"k": "same"}}
		entries.Entries = append(entries.Entries, &pb.ImportEntry{Id: id(i), Path: path, Metadata: metadata})
		holds.Holds = append(holds.Holds, &pb.FolderHold{Folder: path, Holder: "files", Count: 1, FollowsMerges: true})
		files.Files = append(files.Files, &pb.FileReport{Id: fmt.Sprint(i), Name: "file", Folder: id(i)})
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
		files,
		step(`{"optional": true, "delete": {"from": "/Uploads/*/*"}}`),
		parse(t, &pb.ReadRequest{}, `{"limit": -1, "filter": {"children": {"none": true, "filter": {"condition":
			{"field": "FIELD_NAME", "operator": "OPERATOR_IN", "texts": ["x"]}}}}}`),
		step(`{"optional": true, "file": {"from": "/Uploads/*/none", "to": "/"}}`),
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

// statisticByRelation evaluates an expression over pg_class for each table and index. It first waits for the
// other backends to end, since they report their work only then.
func statisticByRelation(t *testing.T, db *sql.DB, expression string) (values map[string]int) {
	for others := 1; others > 0; time.Sleep(10 * time.Millisecond) {
		err := db.QueryRow(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND backend_type = 'client backend'
			AND state <> 'idle in transaction' AND pid <> pg_backend_pid()`).Scan(&others)
		if err != nil {
			t.Fatal(err)
		}
	}
	var text []byte
	err := db.QueryRow("SELECT json_object_agg(relname, " + expression + ") FROM pg_class" +
		" WHERE relnamespace = 'folderd'::regnamespace").Scan(&text)
	if err == nil {
		err = json.Unmarshal(text, &values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// With true statistics, PostgreSQL expects a subtree to be a large part of its tenant.
func TestASmallMoveDoesNotReadItsWholeTenant(t *testing.T) {
	testdb.NotOnCitus(t, "it reads that server's statistics")
	t.Parallel()
	const size = 10 * smallTree
	database := testdb.Postgres(t)
	var token string
	t.Run("tree", func(t *testing.T) {
		token = plantCounted(t, testserver.Start(t, server.Config{Database: database}), size, shapes["bushy"]).admin.Token
	})
	testdb.Exec(t, database, "ANALYZE")
	db := testdb.Open(t, database)
	const rowsRead = "pg_stat_get_tuples_returned(oid)"
	before := statisticByRelation(t, db, rowsRead)
	t.Run("move", func(t *testing.T) {
		admin := testserver.Start(t, server.Config{Database: database}).Client(token)
		move := &pb.UpdateRequest{Keys: &pb.Keys{Values: []string{id(300)}}, Patch: &pb.Patch{Parent: new(id(0))}}
		if _, err := admin.Update(t.Context(), move); err != nil {
			t.Fatal(err)
		}
	})
	for relation, rows := range statisticByRelation(t, db, rowsRead) {
		if read := rows - before[relation]; read > size/2 {
			t.Errorf("%d rows of %s were read", read, relation)
		}
	}
}
