package service_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// file writes an import's JSON. Each entry is given without its braces, and gets its line.
func file(options string, entries ...string) string {
	return `{"options": {` + options + `}, "entries": [` + list(len(entries), func(i int) string {
		return fmt.Sprintf(`{"line": %d, %s}`, i+1, entries[i])
	}) + `]}`
}

func lines(remarks []*pb.Remark) []int64 { return column(remarks, (*pb.Remark).GetLine) }

func TestExportComesBackThroughImportInAnyOrder(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		d := newDice(3)
		source := grow(t, s, "source", d)
		m, folders := modelOf(everything(t, source).GetFolders()), exported(t, source, "")
		for i, f := range folders {
			equal(t, "the path", f.GetPath(), m.path(f.GetId()))
			equal(t, "depth first",
				f.GetParent() == "" || slices.Contains(m.lineage(folders[i-1].GetId()), f.GetParent()), true)
		}
		root := folders[slices.IndexFunc(folders, func(f *pb.Folder) bool { return f.GetParent() != "" })].GetParent()
		equal(t, "a subtree", sorted(idsOf(exported(t, source, root))), sorted(append(m.below(root), root)))

		d.Shuffle(len(folders), func(i, j int) { folders[i], folders[j] = folders[j], folders[i] })
		messages := column(folders, func(f *pb.Folder) *pb.ImportRequest {
			return &pb.ImportRequest{Entries: []*pb.ImportEntry{{
				Id: f.GetId(), Name: f.GetName(), Parent: f.GetParent(), Description: new(f.GetDescription()),
				Tags: &pb.ImportTags{Values: f.GetTags()},
			}}}
		})
		admin := s.Admin(t, "target")
		equal(t, "an empty export", exported(t, admin, ""), nil)
		_, err := upload(t.Context(), admin, messages...)
		wantReason(t, err, allowed)
		m.check(t, admin)
		unchanged(t, admin, func() {
			again, err := upload(t.Context(), admin, messages...)
			wantReason(t, err, allowed)
			equal(t, "unchanged", again.GetUnchanged(), int64(len(m)))
		})
	})
}

func TestImport(t *testing.T) {
	cases := []struct {
		name, options string
		entries       []string
		want          []string
		mends         []int64
	}{
		{name: "paths", entries: []string{
			`"path": "/x/y/z"`, `"path": "/x", "id": "#7"`, `"path": "/a/b/new"`, `"path": "/x/Y"`, `"path": "/x/y/z"`,
		},
			want: []string{"/a", "/a/b", "/a/b/new", "/x", "/x/y", "/x/Y", "/x/y/z"}},
		{name: "below an existing folder",
			entries: []string{`"id": "#7", "name": "x", "parent": "#2"`, `"name": "y", "parent": "#7"`},
			want:    []string{"/a", "/a/b", "/a/b/x", "/a/b/x/y"}},
		{name: "under a new path", options: `"under": "/a/in"`,
			entries: []string{`"path": "/a"`, `"id": "#7", "name": "x"`},
			want:    []string{"/a", "/a/b", "/a/in", "/a/in/a", "/a/in/x"}},
		{name: "under an id", options: `"under": "#1"`, entries: []string{`"path": "/b/c"`},
			want: []string{"/a", "/a/b", "/a/b/c"}},
		{name: "update", options: `"update": true`,
			entries: []string{`"id": "#1", "name": "A", "parent": "#2"`, `"id": "#2", "name": "b"`},
			want:    []string{"/b", "/b/A"}},
		{name: "repair", options: `"repair": true`, mends: []int64{1, 3, 4, 5},
			entries: []string{
				`"id": "#5", "name": "x", "parent": "#6"`, `"id": "#6", "name": "y", "parent": "#5"`,
				`"id": "#7", "name": "orphan", "parent": "#99"`, `"id": "#8", "name": " "`, `"name": "t\tab"`,
			},
			want: []string{"/a", "/a/b", "/x", "/x/y", "/orphan", "/Untitled", "/t ab"}},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				admin := s.Admin(t, c.name)
				plant(t, admin, "/a", "/a/b")
				request := parse[*pb.ImportRequest](t, file(c.options, c.entries...))
				var dry *pb.Outcome
				request.Options.DryRun = true
				unchanged(t, admin, func() { dry = send(t, importer(admin), request).GetOutcome() })

				request.Options.DryRun, request.Options.Confirm = false, dry.GetConfirm()
				reply := send(t, importer(admin), request)
				equal(t, "counts", reply.GetOutcome().GetCounts(), dry.GetCounts())
				equal(t, "mends", lines(reply.GetMends()), c.mends)
				wantPaths(t, admin, c.want...)

				unchanged(t, admin, func() {
					refused(t, fault.Conflict, importer(admin),
						file(strings.TrimPrefix(c.options+`, "confirm": "`+dry.GetConfirm()+`"`, ","), c.entries...))
					must(t, importer(admin), file(c.options, c.entries...))
				})
				must(t, admin.Undo, `{"change": %q}`, reply.GetOutcome().GetChange())
				wantPaths(t, admin, "/a", "/a/b")
			})
		}
	})
}

func TestImportListsEachProblemWithItsLine(t *testing.T) {
	chain := func(n int) (entries []string) {
		for i := range n {
			entries = append(entries, fmt.Sprintf(`"id": "#%d", "name": "d", "parent": "#%d"`, i+100, i+99))
		}
		return append([]string{`"id": "#99", "name": "top"`}, entries...)
	}
	cases := []struct {
		name    string
		entries []string
		lines   []int64
	}{
		{"of the file", []string{
			`"name": "fine"`, `"name": ""`, `"id": "abcdef00-0000-4000-8000-00000000007", "name": "x"`,
			`"name": "orphan", "parent": "#9"`, `"id": "#5", "name": "loop", "parent": "#5"`,
			`"path": "/x//y"`, `"name": "y", "tags": {"values": [""]}`, `"id": "#6", "name": "one"`,
			`"id": "#6", "name": "other"`, `"path": "/p", "name": "p"`,
		}, []int64{2, 3, 4, 5, 6, 7, 9, 10}},
		{"differences from the tree", []string{`"id": "#1", "name": "renamed"`, `"path": "/a/b", "description": "new"`},
			[]int64{1, 2}},
		{"duplicate names", []string{
			`"path": "/x"`, `"path": "/X"`, `"path": "/A"`, `"path": "/x/y"`, `"path": "/x/Y"`,
		}, []int64{2, 3, 5}},
		{"deleted ids", []string{`"id": "#3", "name": "x"`, `"name": "fine"`, `"id": "#4", "name": "y"`},
			[]int64{1, 3}},
		{"too deep", chain(5000), []int64{101}},
		{"too deep in the tree", append(chain(99)[1:], `"id": "#99", "name": "top", "parent": "#1"`), []int64{99}},
	}
	onServers(t, server.Config{UniqueNames: true}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/a", "/a/b", "/gone", "/gone/too")
		applied(t, admin, deleting("/gone"))
		admin.Grant(t, "ann", "/", read, create, update)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				unchanged(t, admin, func() {
					failure := refused(t, fault.InvalidPayload, importer(ann), file("", c.entries...))
					equal(t, failure.Message, lines(failure.Detail.GetProblems()), c.lines)
				})
			})
		}
	})
}

func TestImportRequestID(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		first := must(t, importer(admin), file(`"request_id": "r"`, `"path": "/a"`))
		applied(t, admin, patching("/a", `"name": "b"`))
		equal(t, "a retry", must(t, importer(admin),
			file(`"request_id": "r"`, `"path": "/a"`)).GetOutcome().GetChange(), first.GetOutcome().GetChange())
		refused(t, fault.RequestIDReused, importer(admin), file(`"request_id": "r"`, `"path": "/c"`))
		wantPaths(t, admin, "/b")
	})
}

// The service works through an import 4,000 entries at a time.
func TestBigImportIsOneChange(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, request := s.Admin(t, "default"), &pb.ImportRequest{}
		for i := range 4010 {
			request.Entries = append(request.Entries, &pb.ImportEntry{Path: fmt.Sprint("/top/", i)})
		}
		request.Entries = append(request.Entries, &pb.ImportEntry{Path: "/top/4009/last"})
		unchanged(t, admin, func() {
			// Only the tree shows that this entry is too deep, and by then all the others are written.
			_, err := upload(t.Context(), admin,
				parse[*pb.ImportRequest](t, file(`"under": "/in"`, `"path": "`+strings.Repeat("/d", 100)+`"`)), request)
			contains(t, wantReason(t, err, fault.InvalidPayload).Message, "line 1", "100 levels")
		})
		reply := send(t, importer(admin), request)
		equal(t, "created", reply.GetOutcome().GetCounts().GetCreated(), 4012)
		equal(t, "the revision", reply.GetRevision(), 2)
		equal(t, "unchanged the second time", send(t, importer(admin), request).GetUnchanged(), 4012)
		equal(t, "exported", len(exported(t, admin, "/top")), 4012)
		must(t, admin.Undo, `{"change": %q}`, reply.GetOutcome().GetChange())
		wantPaths(t, admin)
	})
}

func TestAbandonedImportStoresNothing(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		calls := make(logged, 100)
		s := testserver.Start(t, server.Config{Database: database, Logger: calls.logger()})
		admin := s.Admin(t, "default")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		stream, err := admin.Import(ctx)
		wantReason(t, err, allowed)
		// More than the sockets hold, so the server is reading by the time that this is sent.
		big := parse[*pb.ImportRequest](t, file("",
			slices.Repeat([]string{`"path": "/a", "description": "` + strings.Repeat("x", 4000) + `"`}, 500)...))
		big.Options = nil
		for range 8 {
			wantReason(t, stream.Send(big), allowed)
		}
		cancel()
		for line := ""; !strings.Contains(line, "name=Import"); {
			line = <-calls
		}
		wantPaths(t, admin)
	})
}

func TestImportNeedsRights(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/a", "/a/mine", "/secret")
		admin.Grant(t, "ann", "/a/mine", read, create, update)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_TAGS"}`)
		for entry, reason := range map[string]fault.Reason{
			`"path": "/new"`:        fault.Forbidden,
			`"path": "/a/new"`:      fault.Forbidden,
			`"path": "/secret/new"`: fault.Forbidden,
			`"path": "/a/mine/new", "tags": {"values": ["t"]}`: fault.Forbidden,
			`"name": "new", "parent": "#3"`:                    fault.InvalidPayload,
			`"id": "#3", "name": "taken", "parent": "#2"`:      fault.InvalidPayload,
		} {
			t.Run(entry, func(t *testing.T) {
				unchanged(t, admin, func() {
					message := refused(t, reason, importer(ann),
						file(`"update": true`, `"path": "/a/mine/fine"`, entry)).Message
					if contains(t, message, "line 2"); strings.Contains(message, "secret") || strings.Contains(message, id(1)) {
						t.Errorf("the message tells of a hidden folder: %s", message)
					}
				})
			})
		}
		must(t, importer(ann),
			file("", `"path": "/a/mine/by path"`, `"id": "#2", "name": "mine"`, `"name": "by id", "parent": "#2"`))
		wantPaths(t, ann, "/a/mine", "/a/mine/by path", "/a/mine/by id")
	})
}
