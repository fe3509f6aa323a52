package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/store"
)

const smallTree, growth = 200, 4

// shapes give the parent of each folder but the root, which is 0. In each, folder 1 is an only child.
var shapes = map[string]func(i int) int{
	"wide": func(i int) int { return min(i-1, 1) },
	"two wide": func(i int) int {
		if i < 4 {
			return min(i-1, 1)
		}
		return 2 + i%2
	},
	"deep": func(i int) int {
		if i > 1 && i%25 == 0 {
			return 1
		}
		return i - 1
	},
	"bushy": func(i int) int { return (i + 3) / 5 },
}

func id(i int) string { return fmt.Sprintf("abcdef00-0000-4000-8000-%012d", i) }

// A countedTree is a tenant's tree, an admin, a user who may read all but its root, and the tenant's work so far.
type countedTree struct {
	admin, user *testserver.Client
	work        *atomic.Int64
}

// freezeStatistics keeps PostgreSQL's statistics as they are until the test ends. They then know nothing
// of the tenants that come later.
func freezeStatistics(t *testing.T, database string) {
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	const tables = "folderd.folders, folderd.folder_texts, folderd.folder_metadata, folderd.child_counts, folderd.holds, folderd.tombstones"
	for _, sql := range []string{"BEGIN", "LOCK " + tables + " IN SHARE UPDATE EXCLUSIVE MODE"} {
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
}

// plantCounted makes a tree in a new tenant.
func plantCounted(t *testing.T, s *testserver.Server, size int, parentOf func(int) int) countedTree {
	tenant := fmt.Sprint(t.Name(), size)
	tree := countedTree{s.Admin(t, tenant), s.User(t, tenant, "ann"), store.CountWork(tenant)}
	create, holds := &pb.CreateRequest{Fields: []string{"id"}}, &pb.SetHoldsRequest{}
	for i := range size {
		f := &pb.NewFolder{Id: id(i), Name: fmt.Sprint("name ", i), Description: fmt.Sprint("text ", i%7), Metadata: map[string]string{"k": strconv.Itoa(i % 5)}}
		if i > 0 {
			f.Parent = id(parentOf(i))
		}
		create.Folders = append(create.Folders, f)
		if i%3 == 0 && i > 0 {
			holds.Holds = append(holds.Holds, &pb.FolderHold{Folder: id(i), Holder: "files", Count: 1})
		}
	}
	if _, err := tree.admin.Create(t.Context(), create); err != nil {
		t.Fatal(err)
	}
	if _, err := tree.admin.SetHolds(t.Context(), holds); err != nil {
		t.Fatal(err)
	}
	tree.admin.Grant(t, "ann", id(1), pb.Action_ACTION_READ)
	return tree
}

func (tree countedTree) workOf(t *testing.T, request proto.Message, asUser bool) int64 {
	t.Helper()
	c, before := tree.admin, tree.work.Load()
	if asUser {
		c = tree.user
	}
	var err error
	switch request := request.(type) {
	case *pb.ReadRequest:
		_, err = c.Read(t.Context(), request)
	case *pb.TreeRequest:
		_, err = c.Tree(t.Context(), request)
	case *pb.ApplyRequest:
		_, err = c.Apply(t.Context(), request)
	case *pb.UndoRequest:
		_, err = c.Undo(t.Context(), request)
	case *pb.SetHoldsRequest:
		_, err = c.SetHolds(t.Context(), request)
	case *pb.PutFilesRequest:
		_, err = c.PutFiles(t.Context(), request)
	case *pb.ListChangesRequest:
		_, err = c.ListChanges(t.Context(), request)
	case *pb.DiffRequest:
		_, err = c.Diff(t.Context(), request)
	default:
		t.Fatalf("no call takes a %T", request)
	}
	if err != nil {
		t.Fatalf("%v: %v", request, err)
	}
	return tree.work.Load() - before
}

func parse(t *testing.T, message proto.Message, format string, args ...any) proto.Message {
	t.Helper()
	if err := protojson.Unmarshal(fmt.Appendf(nil, format, args...), message); err != nil {
		t.Fatalf(format+": %v", append(args, err)...)
	}
	return message
}

func condition(field, operator string, hops int, values string) string {
	return fmt.Sprintf(`{"condition": {"field": "FIELD_%s", "operator": "OPERATOR_%s", "parent_hops": %d, %s}}`, field, operator, hops, values)
}

func children(hops int, filter string) string {
	return fmt.Sprintf(`{"children": {"parent_hops": %d, "filter": %s}}`, hops, filter)
}

// knownTraps are the calls that are easiest to make quadratic.
func knownTraps(t *testing.T) []proto.Message {
	none := condition("DESCRIPTION", "CONTAINS", 0, `"texts": ["z"]`)
	return []proto.Message{
		parse(t, &pb.ApplyRequest{}, `{"dry_run": true, "steps": [{"update": {"patch": {"name": "x"}, "query": {"filter": %s}}}]}`, condition("CHILD_COUNT", "IN", 1, `"numbers": [1]`)),
		parse(t, &pb.ApplyRequest{}, `{"dry_run": true, "steps": [{"delete": {"from": "/**", "query": {"filter": %s}}}]}`, condition("TOTAL_HOLDS", "IN", 0, `"numbers": [0]`)),
		parse(t, &pb.TreeRequest{}, `{"totals": true}`),
		parse(t, &pb.ReadRequest{}, `{"filter": %s}`, children(1, none)),
		parse(t, &pb.ReadRequest{}, `{"filter": %s}`, children(2, children(0, none))),
		parse(t, &pb.ReadRequest{}, `{"filter": %s}`, children(0, children(1, none))),
	}
}

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) hops() int { return max(0, d.IntN(4)-1) }

func (d dice) filter(depth int) string {
	number := fmt.Sprintf(`"numbers": [%d], "negate": %t`, d.IntN(3), d.IntN(4) == 0)
	switch roll := d.IntN(10); {
	case depth > 0 && roll < 2:
		return fmt.Sprintf(`{%q: {"filters": [%s, %s]}}`, d.pick("all", "any"), d.filter(depth-1), d.filter(depth-1))
	case depth > 0 && roll < 5:
		return fmt.Sprintf(`{"children": {"parent_hops": %d, "none": %t, "filter": %s}}`, d.hops(), d.IntN(3) == 0, d.filter(depth-1))
	}
	return d.pick(
		condition(d.pick("CHILD_COUNT", "HOLDS", "DEPTH", "VERSION"), d.pick("IN", "GREATER"), d.hops(), number),
		condition(d.pick("DESCENDANT_COUNT", "TOTAL_HOLDS"), d.pick("IN", "GREATER"), 0, number),
		condition(d.pick("NAME", "DESCRIPTION"), d.pick("IN", "CONTAINS", "STARTS_WITH", "WORDS"), d.hops(), `"texts": [`+d.pick(`"z"`, `"name 1"`, `"text 3"`, `"absent"`)+`]`),
		condition("METADATA", d.pick("IN", "CONTAINS"), d.hops(), `"key": "k", "texts": [`+d.pick(`"1"`, `"9"`)+`]`),
		condition("PARENT", "IN", d.hops(), fmt.Sprintf(`"texts": [%q]`, id(1+d.IntN(3)))),
		condition("ID", "UNDER", d.hops(), fmt.Sprintf(`"texts": [%q]`, id(1+d.IntN(3)))),
		condition("PATH", "GLOB", d.hops(), `"texts": [`+d.pick(`"/**/name 1*"`, `"/*/*/*"`, `"/*/*/**"`, `"/**/name 1/**"`)+`]`),
	)
}

func (d dice) read(t *testing.T) proto.Message {
	parts := []string{`"limit": ` + d.pick("100", "-1"), `"filter": ` + d.pick("{}", d.filter(2), d.filter(2), d.filter(2))}
	if d.IntN(5) == 0 {
		field := d.pick("CHILD_COUNT", "HOLDS", "DESCENDANT_COUNT", "TOTAL_HOLDS", "PARENT", "DESCRIPTION")
		return parse(t, &pb.ReadRequest{}, `{%s, "group_by": ["FIELD_%s"]}`, strings.Join(parts, ", "), field)
	}
	sort := d.pick("",
		fmt.Sprintf(`{"field": "FIELD_%s", "parent_hops": %d}`, d.pick("NAME", "NATURAL_NAME", "PATH", "CHILD_COUNT", "HOLDS", "UPDATED_AT"), d.hops()),
		d.pick(`{"field": "FIELD_DESCENDANT_COUNT"}`, `{"field": "FIELD_TOTAL_HOLDS"}`, `{"field": "FIELD_METADATA", "key": "k"}`))
	field := func() string {
		return d.pick("", "", "parent.", "parent.parent.") + d.pick("*", "path", "child_count", "holds", "descendant_count", "total_holds", "merged_ids")
	}
	return parse(t, &pb.ReadRequest{}, `{%s, "sort": [%s], "fields": [%q, %q]}`, strings.Join(parts, ", "), sort, field(), field())
}

// This drives calls over two trees of one shape, and compares the work that the database reports.
// FOLDERD_TEST_SEED chooses other calls.
func TestWorkGrowsNoFasterThanTheTree(t *testing.T) {
	testdb.NotOnCitus(t, "it reads that server's plans")
	seed, _ := strconv.Atoi(os.Getenv("FOLDERD_TEST_SEED")) // Unset is 0.
	testdb.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		s := testserver.Start(t, server.Config{Database: database})
		if datasource.IsPostgres(database) {
			plantCounted(t, s, smallTree, shapes["bushy"])
			testdb.Exec(t, database, "ANALYZE")
			freezeStatistics(t, database)
		}
		for i, shape := range []string{"wide", "two wide", "deep", "bushy"} {
			t.Run(shape, func(t *testing.T) {
				small, large := plantCounted(t, s, smallTree, shapes[shape]), plantCounted(t, s, growth*smallTree, shapes[shape])
				check := func(request proto.Message, asUser bool) {
					before, after := small.workOf(t, request, asUser), large.workOf(t, request, asUser)
					// A plan may stop early in one tree and read all of the other, so a few passes are always allowed.
					if after > 2*growth*before && after > 40*growth*smallTree {
						t.Errorf("%d times the folders took the work from %d to %d (as a user: %t): %v", growth, before, after, asUser, request)
					}
				}
				for _, request := range knownTraps(t) {
					check(request, false)
				}
				d := dice{rand.New(rand.NewPCG(uint64(seed), uint64(i)))}
				for range 15 {
					check(d.read(t), d.IntN(3) == 0)
				}
				scan := parse(t, &pb.ReadRequest{}, `{"search": "z"}`)
				if work := large.workOf(t, scan, false); work < growth*smallTree/2 {
					t.Errorf("a scan counts as only %d, so the work is not being counted", work)
				}
			})
		}
	})
}

func TestASmallWriteDoesNotReadTheTreeOnSQLite(t *testing.T) {
	const size = 2000
	tree := plantCounted(t, testserver.Start(t, server.Config{}), size, shapes["bushy"])
	for _, step := range []string{
		fmt.Sprintf(`{"create": {"folders": [{"name": "new", "parent": %q}]}}`, id(7)),
		fmt.Sprintf(`{"update": {"folders": [{"id": %q, "patch": {"name": "renamed"}}]}}`, id(size-1)),
		`{"create": {"folders": [{"path": "/name 0/name 1/new"}]}}`,
	} {
		if work := tree.workOf(t, parse(t, &pb.ApplyRequest{}, `{"steps": [%s]}`, step), false); work > size/4 {
			t.Errorf("%s took as much work as %d rows", step, work)
		}
	}
}
