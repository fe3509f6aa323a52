package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestRandomWritesAgreeWithModel(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d, admin, m := newDice(seed), s.Admin(t, t.Name()), model{}
				for range 70 {
					step, after, reason := d.step(m)
					outcome, err := perform(t, admin, step)
					if wantReason(t, err, reason); err == nil {
						equal(t, "counts", outcome.GetCounts(), m.countsTo(after))
					}
					m = after
					m.check(t, admin)
				}
				s.CheckSound(t, t.Name())
			})
		}
	})
}

func TestMovesOfOneCallTakeEffectTogether(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/a/b", "/a/b/c", "/a/b/c/d", "/a/b/c/d/e", "/a/x")
		must(t, admin.Update, `{"folders": [
			{"id": "/a", "patch": {"parent": "/a/b/c/d/e"}},
			{"id": "/a/b/c", "patch": {"parent": "/"}},
			{"id": "/a/b/c/d", "patch": {"name": "D"}}]}`)
		wantPaths(t, admin, "/c", "/c/D", "/c/D/e", "/c/D/e/a", "/c/D/e/a/b", "/c/D/e/a/x")
		modelOf(everything(t, admin).GetFolders()).check(t, admin)
	})
}

func TestOppositeMovesMakeNoCycle(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admins := [2]*client{replicas[0].Admin(t, "default"), replicas[1].Admin(t, "default")}
		plant(t, admins[0], "/a", "/b")
		for range 25 {
			var errs [2]error
			atOnce(2, func(i int) {
				_, errs[i] = admins[i].Update(t.Context(), &pb.UpdateRequest{Keys: &pb.Keys{Values: []string{id(1 +
					i)}}, Patch: &pb.Patch{Parent: new(id(2 - i))}})
			})
			if reasonOf(errs[0])+reasonOf(errs[1]) != fault.Cycle {
				t.Fatalf("want one success and one CYCLE, got %v", errs)
			}
			must(t, admins[0].Update, `{"keys": {"values": ["#1", "#2"]}, "patch": {"parent": "/"}}`)
		}
	})
}

func TestConcurrentCreatesOfOnePathMakeOneFolder(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admins := [2]*client{replicas[0].Admin(t, "default"), replicas[1].Admin(t, "default")}
		var want []string
		for round := range 5 {
			top := fmt.Sprint("/", round)
			want = append(want, top, top+"/Q1")
			var replies [20]*pb.CreateResponse
			var errs [20]error
			atOnce(20, func(i int) {
				replies[i], errs[i] = admins[i%2].Create(t.Context(),
					&pb.CreateRequest{Folders: []*pb.NewFolder{{Path: top + "/Q1"}}})
			})
			for i, reply := range replies {
				wantReason(t, errs[i], allowed)
				equal(t, "the folder", idsOf(reply.GetFolders()), idsOf(replies[0].GetFolders()))
			}
		}
		wantPaths(t, admins[0], want...)
	})
}

// Writes that wait together share a transaction, which one's failure must not show in.
func TestRefusedWriteSparesThoseBesideIt(t *testing.T) {
	onServers(t, server.Config{UniqueNames: true}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/taken")
		want := []string{"/taken"}
		var errs [30]error
		atOnce(len(errs), func(i int) {
			second := []*pb.NewFolder{{Path: "/taken"}, {Name: "taken"}, {Name: "orphan", Parent: id(9)}}[i%3]
			_, errs[i] = admin.Create(t.Context(),
				&pb.CreateRequest{Folders: []*pb.NewFolder{{Name: fmt.Sprint(i)}, second}})
		})
		for i, err := range errs {
			if wantReason(t, err, []fault.Reason{allowed, fault.RecordNotUnique, fault.InvalidForeignKey}[i%3]); err == nil {
				want = append(want, fmt.Sprint("/", i))
			}
		}
		wantPaths(t, admin, want...)
		equal(t, "the revision", everything(t, admin).GetRevision(), 12)
	})
}

func TestDepthLimit(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		at := func(depth int) string { return strings.Repeat("/d", depth) }
		plant(t, admin, at(100), "/tall", "/tall/b", "/tall/b/c")
		unchanged(t, admin, func() {
			refused(t, fault.TooDeep, admin.Create, `{"folders": [{"name": "x", "parent": "#1"}]}`)
			refused(t, fault.TooDeep, admin.Create, `{"folders": [{"path": %q}]}`, at(101))
			refused(t, fault.TooDeep, admin.Update, `{"folders": [{"id": "#4", "patch": {"parent": "#1"}}]}`)
			refused(t, fault.TooDeep, admin.Update, `{"folders": [{"id": "/tall", "patch": {"parent": %q}}]}`, at(98))
			refused(t, fault.TooDeep, admin.Update, `{"folders": [{"id": "/d", "patch": {"parent": "/tall"}}]}`)
			// The subtree fits once its lowest folder leaves in the same call.
			must(t, admin.Update,
				`{"dry_run": true, "folders": [{"id": "/tall", "patch": {"parent": %q}}, {"id": "#4", "patch": {"parent": "/"}}]}`, at(98))
		})
		must(t, admin.Update, `{"folders": [{"id": "/tall", "patch": {"parent": %q}}]}`, at(97))
		equal(t, "depth",
			must(t, admin.Read, `{"keys": {"values": ["#4"]}, "fields": ["depth"]}`).GetFolders()[0].GetDepth(), 100)
		equal(t, "the export", len(exported(t, admin, "")), 103)
	})
}

func TestCascade(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		for cascade, reasons := range map[string]map[bool]fault.Reason{
			"request": {false: fault.NotEmpty, true: allowed},
			"never":   {false: fault.NotEmpty, true: fault.NotEmpty},
			"always":  {false: allowed, true: allowed},
		} {
			s := testserver.Start(t, server.Config{Database: database, Cascade: cascade})
			for recursive, reason := range reasons {
				admin := s.Admin(t, fmt.Sprint(cascade, recursive))
				plant(t, admin, "/a", "/a/b", "/a/c")
				if failure := refused(t, reason, admin.Delete, `{"ids": ["/a"], "recursive": %t}`, recursive); reason != allowed {
					contains(t, failure.Message, "2 children")
					must(t, admin.Delete, `{"ids": ["/a", "/a/b", "/a/c"]}`)
				}
				wantPaths(t, admin)
			}
		}
	})
}

func TestUniqueNames(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		lax := testserver.Start(t, server.Config{Database: database}).Admin(t, "default")
		plant(t, lax, "/Été", "/b", "/b/été", "/twin")
		must(t, lax.Create, `{"folders": [{"id": "#5", "name": "twin"}]}`)

		admin := testserver.Start(t, server.Config{Database: database, UniqueNames: true}).Client(lax.Token)
		unchanged(t, admin, func() {
			refused(t, fault.RecordNotUnique, admin.Create, `{"folders": [{"name": "E\u0301TE\u0301"}]}`)
			refused(t, fault.RecordNotUnique, admin.Update, `{"folders": [{"id": "#2", "patch": {"name": "été"}}]}`)
			refused(t, fault.RecordNotUnique, admin.Update, `{"folders": [{"id": "#3", "patch": {"parent": "/"}}]}`)
			failure := refused(t, fault.RecordNotUnique, admin.Create,
				`{"folders": [{"id": "#8", "name": "new"}, {"id": "#7", "name": "NEW"}, {"name": "z"}]}`)
			equal(t, "the duplicate's index", failure.Detail.GetIndex(), 1)
		})
		must(t, admin.Update, `{"folders": [{"id": "#5", "patch": {"description": "an old duplicate may be edited"}}]}`)
		must(t, admin.Update,
			`{"folders": [{"id": "#1", "patch": {"name": "b"}}, {"id": "#2", "patch": {"name": "Été"}}]}`)
		wantPaths(t, admin, "/b", "/Été", "/Été/été", "/twin", "/twin")
	})
}

func TestVersions(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/a/b", "/c")
		versions := func() []int64 { return column(everything(t, admin).GetFolders(), (*pb.Folder).GetVersion) }

		must(t, admin.Update, `{"folders": [{"id": "#1", "version": 1, "patch": {"parent": "/c"}}]}`)
		equal(t, "after a move", versions(), []int64{2, 1, 1})
		unchanged(t, admin, func() {
			same := must(t, admin.Update, `{"folders": [{"id": "#1", "patch": {"name": "a"}}]}`)
			equal(t, "the change of a write that changes nothing", same.GetOutcome().GetChange(), "")
			must(t, admin.Apply, `{"steps": [
				{"update": {"folders": [{"id": "#1", "patch": {"name": "z"}}]}},
				{"update": {"folders": [{"id": "#1", "patch": {"name": "a"}}]}}]}`)
		})
		must(t, admin.Apply, `{"steps": [
			{"update": {"folders": [{"id": "#1", "version": 2, "patch": {"name": "y"}}]}},
			{"update": {"folders": [{"id": "#1", "version": 2, "patch": {"name": "z"}}]}}]}`)
		equal(t, "after a plan", versions(), []int64{3, 1, 1})

		deleted := must(t, admin.Delete, `{"ids": ["#2"], "versions": {"#2": 1}}`)
		must(t, admin.Undo, `{"change": %q}`, deleted.GetOutcome().GetChange())
		equal(t, "after an undo", versions(), []int64{3, 2, 1})
	})
}

func TestDeletedIDComesBackOnlyByUndoOrAdmin(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		admin.Grant(t, "ann", "/", read, create, update, remove)
		plant(t, ann, "/a", "/b", "/b/c")
		refused(t, fault.RecordNotUnique, ann.Apply,
			`{"steps": [{"delete": {"ids": ["#1"]}}, {"create": {"folders": [{"id": "#1", "name": "mine"}]}}]}`)
		deleted := must(t, ann.Delete, `{"ids": ["#2"], "recursive": true}`)
		refused(t, fault.RecordNotUnique, ann.Create, `{"folders": [{"id": "#3", "name": "mine"}]}`)
		refused(t, fault.RecordNotUnique, ann.Create, `{"folders": [{"id": %q, "path": "/x/mine"}]}`,
			strings.ToUpper(id(3)))
		refused(t, fault.InvalidPayload, importer(ann), `{"entries": [{"id": "#3", "name": "mine"}]}`)

		must(t, ann.Undo, `{"change": %q}`, deleted.GetOutcome().GetChange())
		must(t, ann.Delete, `{"ids": ["#3"]}`)
		must(t, admin.Create, `{"folders": [{"id": "#3", "name": "again"}]}`)
		wantPaths(t, admin, "/a", "/b", "/again")
	})
}

func TestTextIsStoredExactly(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, d := s.Admin(t, "default"), newDice(1)
		var swelling []rune // notes that take three times the bytes once they are normalised
		for range 255 {
			swelling = append(swelling, 0x1D160+d.Int32N(5))
		}
		request := &pb.CreateRequest{}
		for _, name := range []string{`'; DROP TABLE folders; --`, `"{a,b}"`, "NULL", "null", "007", "1e3", `\u0041`, "$1 ?", " e\u0301 ", "<&>\u2028", string(swelling)} {
			request.Folders = append(request.Folders, &pb.NewFolder{
				Name: name, Description: name + "\n\t\x01", Tags: []string{fmt.Sprintf("%.64s", name), "b"},
			})
		}
		change := send(t, admin.Create, request).GetOutcome().GetChange()
		undone := must(t, admin.Undo, `{"change": %q}`, change).GetOutcome().GetChange()
		must(t, admin.Undo, `{"change": %q}`, undone)
		for _, want := range request.GetFolders() {
			found := send(t, admin.Read, &pb.ReadRequest{Search: want.GetName()}).GetFolders()
			if !slices.Contains(column(found, nodeOf), node{want.GetName(), "", want.GetDescription(), strings.Join(want.GetTags(), ",")}) {
				t.Errorf("a search for %q found %v", want.GetName(), found)
			}
		}
	})
}
