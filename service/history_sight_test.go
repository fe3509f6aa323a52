package service_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdump"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// replay watches from a revision until the stream has sent another, or ends. It returns the changes.
func replay(t *testing.T, c *client, root string, after, through int64) (changes []*pb.Change, err error) {
	t.Helper()
	stream, err := c.Watch(t.Context(), &pb.WatchRequest{Root: root, AfterRevision: &after})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for {
		message, err := stream.Receive()
		if message.GetChange() != nil {
			changes = append(changes, message.GetChange())
		}
		if err != nil || message.GetRevision() >= through {
			return changes, err
		}
	}
}

func headOf(t *testing.T, admin *client) int64 {
	t.Helper()
	return must(t, admin.Read, `{"limit": 1}`).GetRevision()
}

// keepsSecret fails if an answer or a refusal has the word "secret".
func keepsSecret(t *testing.T) func(proto.Message, error) {
	return func(reply proto.Message, err error) {
		t.Helper()
		if answer := protojson.Format(reply) + fmt.Sprint(err); strings.Contains(answer, "secret") {
			t.Errorf("the caller learnt a secret from %s", answer)
		}
	}
}

func TestWatchShowsNothingFromBeforeItsReaderCouldRead(t *testing.T) {
	const hide = `{"subject": {"user": "ann"}, "field": "FIELD_DESCRIPTION"}`
	// Each case calls scrub while ann cannot read all of /P, and then lets her.
	cases := map[string]func(t *testing.T, admin *client, scrub func()) (root string){
		"a grant": func(t *testing.T, admin *client, scrub func()) string {
			scrub()
			admin.Grant(t, "ann", "/P", read)
			return id(1)
		},
		"a grant on the top": func(t *testing.T, admin *client, scrub func()) string {
			scrub()
			admin.Grant(t, "ann", "/", read)
			return ""
		},
		"a grant to a role": func(t *testing.T, admin *client, scrub func()) string {
			scrub()
			must(t, admin.CreateGrant, `{"subject": {"role": "staff"}, "folder": "/", "actions": ["ACTION_READ"]}`)
			return id(1)
		},
		"a grant made again": func(t *testing.T, admin *client, scrub func()) string {
			must(t, admin.RevokeGrant, `{"id": %q}`, admin.Grant(t, "ann", "/P", read).GetId())
			scrub()
			admin.Grant(t, "ann", "/P", read)
			return id(1)
		},
		"a move into a grant": func(t *testing.T, admin *client, scrub func()) string {
			admin.Grant(t, "ann", "/Open", read)
			scrub()
			applied(t, admin, patching("#1", `"parent": "/Open"`))
			return id(1)
		},
		"a field shown again": func(t *testing.T, admin *client, scrub func()) string {
			admin.Grant(t, "ann", "/", read)
			hidden := must(t, admin.CreateHiddenField, hide).GetHiddenField()
			scrub()
			must(t, admin.RevokeHiddenField, `{"id": %q}`, hidden.GetId())
			return ""
		},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for name, open := range cases {
			t.Run(name, func(t *testing.T) {
				admin, ann := s.Admin(t, name), s.User(t, name, "ann", "staff")
				plant(t, admin, "/P", "/Open")
				start := headOf(t, admin)
				root := open(t, admin, func() {
					applied(t, admin, creating(`"path": "/P/Layoffs", "description": "secret"`))
					applied(t, admin, deleting("/P/Layoffs"))
				})
				opened := headOf(t, admin)
				applied(t, admin, patching("#1", `"description": "public"`))

				for _, after := range []int64{0, start} {
					changes, err := replay(t, ann, root, after, opened+1)
					keepsSecret(t)(&pb.ListChangesResponse{Changes: changes}, err)
					wantReason(t, err, fault.RevisionExpired)
				}
				changes, err := replay(t, ann, root, opened, opened+1)
				wantReason(t, err, allowed)
				equal(t, "what came since", changes[0].GetFolders()[0].GetAfter().GetDescription(), "public")

				admin.Grant(t, "ann", "/", read, reviewAction)
				changes, err = replay(t, ann, root, 0, opened+1)
				wantReason(t, err, allowed)
				contains(t, fmt.Sprint(changes), "secret")
			})
		}
	})
}

func TestWatchResumesAcrossAReplacedGrant(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/P", "/P/a")
		old := admin.Grant(t, "ann", "/P", read)
		start := headOf(t, admin)
		applied(t, admin, patching("#2", `"name": "b"`))
		admin.Grant(t, "ann", "/", read, update)
		must(t, admin.RevokeGrant, `{"id": %q}`, old.GetId())
		applied(t, admin, patching("#2", `"name": "c"`))
		changes, err := replay(t, ann, "/P", start, headOf(t, admin))
		wantReason(t, err, allowed)
		equal(t, "the changes", len(changes), 2)
	})
}

func TestAnUpgradedDatabaseKnowsWhenItsGrantsWereMade(t *testing.T) {
	onDumps(t, func(t *testing.T, s *testserver.Server, dump *testdump.Dump) {
		admin, editor := s.Client(dump.Tokens["admin"]), s.Client(dump.Tokens["editor"])
		grant := must(t, editor.ListGrants, `{}`).GetGrants()[0]
		var granted int64
		for _, change := range must(t, admin.ListChanges, `{"kind": "CHANGE_KIND_ACCESS"}`).GetChanges() {
			if strings.Contains(change.GetSummary(), grant.GetId()) {
				granted = change.GetRevision()
			}
		}
		applied(t, admin, creating(`"name": "new", "parent": "`+grant.GetFolder()+`"`))
		_, err := replay(t, editor, grant.GetFolder(), 0, headOf(t, admin))
		wantReason(t, err, fault.RevisionExpired)
		_, err = replay(t, editor, grant.GetFolder(), granted, headOf(t, admin))
		wantReason(t, err, allowed)
	})
}

func TestAnAuthorWhoIsGivenReadLaterSeesNoEarlierState(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/P", "/P/secret plan", "/P/notes", "/P/secret box", "/P/secret box/item", "/P/other")
		applied(t, admin, patching("#3", `"description": "secret text"`))
		admin.Grant(t, "ann", "/P", create, update, remove)
		start := headOf(t, admin)
		blind := []string{
			must(t, ann.Delete, `{"ids": ["#2"]}`).GetOutcome().GetChange(),
			applied(t, ann, patching("#3", `"description": ""`)),
			applied(t, ann, patching("#5", `"parent": "#1"`)),
		}
		applied(t, admin, deleting("#4"))
		undo(t, ann, `{"change": %q}`, applied(t, ann, patching("#6", `"name": "undone without read"`)))
		refused(t, fault.Forbidden, ann.Undo, `{"change": %q, "draft": "to read later"}`, blind[1])
		admin.Grant(t, "ann", "/P", read)

		check, ctx := keepsSecret(t), t.Context()
		check(ann.ListChanges(ctx, &pb.ListChangesRequest{}))
		check(ann.ListChanges(ctx, &pb.ListChangesRequest{Under: id(1)}))
		check(ann.ListChanges(ctx, &pb.ListChangesRequest{Folder: id(2)}))
		refused(t, fault.NotFound, ann.ListChanges, `{"folder": "/P/secret plan"}`)
		for _, change := range blind {
			check(ann.Diff(ctx, &pb.DiffRequest{Change: change}))
			check(ann.Undo(ctx, &pb.UndoRequest{Change: change, DryRun: true}))
			check(ann.Undo(ctx, &pb.UndoRequest{Change: change, Partial: true}))
			refused(t, fault.Forbidden, ann.Undo, `{"change": %q}`, change)
		}
		check(ann.Undo(ctx, &pb.UndoRequest{Since: revisionMoment(start), Partial: true}))
		check(everything(t, ann), nil)

		seen := applied(t, ann, patching("#6", `"name": "seen"`))
		equal(t, "a later change", recordOf(t, ann, seen).GetFolders()[0].GetBefore().GetPath(), "/P/other")
		equal(t, "its diff", diffPaths(t, ann, &pb.DiffRequest{Change: seen})[id(6)], [2]string{"/P/other", "/P/seen"})
		undo(t, ann, `{"change": %q}`, seen)
		admin.Grant(t, "ann", "/P", reviewAction)
		undo(t, ann, `{"change": %q}`, blind[0])
	})
}

func TestAFieldThatIsShownAgainKeepsItsPast(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		must(t, admin.Create,
			`{"folders": [{"id": "#1", "name": "a", "description": "secret"}, {"id": "#2", "name": "b"}]}`)
		admin.Grant(t, "ann", "/", read, create, update, remove)
		hidden := must(t, admin.CreateHiddenField,
			`{"subject": {"user": "ann"}, "field": "FIELD_DESCRIPTION"}`).GetHiddenField()
		described, plain := applied(t, ann, deleting("#1")), applied(t, ann, deleting("#2"))
		must(t, admin.RevokeHiddenField, `{"id": %q}`, hidden.GetId())

		check := keepsSecret(t)
		check(ann.ListChanges(t.Context(), &pb.ListChangesRequest{}))
		check(ann.Diff(t.Context(), &pb.DiffRequest{Change: described}))
		refused(t, fault.Forbidden, ann.Undo, `{"change": %q}`, described)
		undo(t, ann, `{"change": %q}`, plain)
	})
}

func TestReadAboveAReviewedFolderShowsNoEarlierName(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, rita := s.Admin(t, "default"), s.User(t, "default", "rita")
		made := plant(t, admin, "/secret", "/secret/Pub")
		then := revisionMoment(headOf(t, admin))
		applied(t, admin, patching("#1", `"name": "P"`))
		admin.Grant(t, "rita", "/", read)
		admin.Grant(t, "rita", "/P/Pub", reviewAction)

		check := keepsSecret(t)
		check(must(t, rita.ListChanges, `{}`), nil)
		check(must(t, rita.Diff, `{"change": %q}`, made), nil)
		check(send(t, rita.Tree, &pb.TreeRequest{At: then}), nil)
		refused(t, fault.NotFound, rita.Tree, `{"root": "/secret/Pub", "at": {"revision": %d}}`, then.GetRevision())
	})
}

func TestCountsCoverOnlyWhatTheCallerMaySee(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, rita := s.Admin(t, "default"), s.User(t, "default", "rita")
		plant(t, admin, "/Pub", "/Pub/gone", "/Pub/merged", "/Private", "/Other")
		must(t, admin.Create, `{"folders": [%s]}`, repeat(450, `{"name": "x", "parent": "#4"}`))
		admin.Grant(t, "rita", "/Pub", read, reviewAction)
		start := headOf(t, admin)
		change := applied(t, admin, deleting("#2")+","+deleting("#4")+","+ruleStep("merge", "#3", "#5"))

		want := &pb.Counts{Deleted: 2}
		for _, request := range []string{`{}`, `{"folder_limit": 0}`, `{"under": "/Pub"}`, `{"folder": "#2"}`} {
			equal(t, request, must(t, rita.ListChanges, "%s", request).GetChanges()[0].GetCounts(), want)
		}
		equal(t, "an admin's", recordOf(t, admin, change).GetCounts(), &pb.Counts{Deleted: 453, Merged: 1})
		parts, err := replay(t, rita, "/Pub", start, start+1)
		wantReason(t, err, allowed)
		equal(t, "the counts of the first part", parts[0].GetCounts(), &pb.Counts{Deleted: 1})
		equal(t, "the counts of the last part", parts[len(parts)-1].GetCounts(), want)

		for _, which := range []string{fmt.Sprintf(`"change": %q`, change), fmt.Sprintf(`"since": {"revision": %d}`, start)} {
			tried := must(t, rita.Undo, `{%s, "partial": true, "dry_run": true}`, which)
			equal(t, "what her undo counts as left out", tried.GetLeftOutCount(), int64(len(tried.GetLeftOut())))
			equal(t, "whether some is out of her reach", tried.GetOutOfReach(), true)
		}
	})
}
