package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestMetadataGoesWhereverAFieldDoes(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		want := func(what string, f *pb.Folder, metadata string) {
			t.Helper()
			equal(t, what, fmt.Sprint(f.GetMetadata()), "map["+metadata+"]")
		}
		withID := func(value string) []string {
			return idsOf(must(t, admin.Read, `{%s}`,
				filterOn("METADATA", "IN", `"key": "id", "texts": ["`+value+`"]`)).GetFolders())
		}
		made := must(t, admin.Create,
			`{"folders": [{"id": "#1", "name": "a", "metadata": {"id": "1", "colour": "red"}}]}`)
		want("a create's reply", made.GetFolders()[0], "colour:red id:1")

		const patch = `"keys": {"values": ["#1"]}, "patch": {"metadata": {"id": "2"}}`
		effect := must(t, admin.Update, `{"dry_run": true, %s}`, patch).GetOutcome().GetPreview().GetEffects()[0]
		want("a preview's old values", effect.GetOldValues(), "id:1")
		want("a preview's new values", effect.GetNewValues(), "id:2")
		change := must(t, admin.Update, `{%s}`, patch).GetOutcome().GetChange()
		for what, change := range map[string]*pb.Change{
			"history": must(t, admin.ListChanges, `{"limit": 1, "folder_limit": 1}`).GetChanges()[0],
			"Watch":   nextChange(t, watch(t, admin, made.GetRevision())),
		} {
			want(what+", before", change.GetFolders()[0].GetBefore(), "colour:red id:1")
			want(what+", after", change.GetFolders()[0].GetAfter(), "colour:red id:2")
		}

		applied(t, admin, patching("#1", `"metadata": {"colour": "blue"}`))
		must(t, admin.Undo, `{"change": %q}`, change)
		want("an undo of one key", oneFolder(t, admin, "#1"), "colour:blue id:1")
		equal(t, "the index after an undo", [][]string{withID("1"), withID("2")}, [][]string{{id(1)}, nil})
		deleted := applied(t, admin, deleting("#1"))
		equal(t, "the index after a delete", withID("1"), nil)
		must(t, admin.Undo, `{"change": %q}`, deleted)
		must(t, admin.Apply, plan(ruleStep("copy", "/a", "/copy")))
		want("a copy", oneFolder(t, admin, "/copy"), "colour:blue id:1")
		equal(t, "the index after a restore and a copy", len(withID("1")), 2)
		want("an export", exported(t, admin, "/a")[0], "colour:blue id:1")
	})
}

func TestHiddenMetadataShowsNowhere(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		admin.Grant(t, "ann", "/", read, create, update, remove, pb.Action_ACTION_REVIEW)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_METADATA"}`)
		made := must(t, admin.Create,
			`{"folders": [{"id": "#1", "name": "a", "metadata": {"k": "secret"}}, {"id": "#2", "name": "b", "parent": "#1"}]}`)
		applied(t, admin, patching("#1", `"metadata": {"k": "secret too"}`))

		for _, call := range [][2]string{
			{"Read", `{"fields": ["*", "parent.*"]}`},
			{"Export", `{}`},
			{"ListChanges", `{"folder_limit": 10}`},
			{"Diff", fmt.Sprintf(`{"since": {"revision": %d}}`, made.GetRevision())},
			{"Update", `{"keys": {"values": ["#1"]}, "patch": {"description": "d"}}`},
			{"Delete", `{"dry_run": true, "ids": ["#1"], "recursive": true}`},
			{"Apply", `{"brief": false, "steps": [` + ruleStep("copy", "/a", "/copy") + `]}`},
		} {
			reply, err := invoke(t.Context(), t, ann, call[0], call[1])
			wantReason(t, err, allowed)
			equal(t, call[0]+" shows it", strings.Contains(fmt.Sprint(reply), "secret"), false)
		}
		for _, root := range []string{"/", "/a"} {
			equal(t, "Watch shows it",
				strings.Contains(nextChange(t, watchRoot(t, ann, root, made.GetRevision())).String(), "secret"), false)
		}
		equal(t, "the copy's", oneFolder(t, admin, "/copy").GetMetadata(), nil)
		refused(t, fault.Forbidden, ann.Apply, `{"steps": [%s]}`, patching("#1", `"metadata": {"k": "mine"}`))
		refused(t, fault.Forbidden, ann.Read, `{"sort": [{"field": "FIELD_METADATA", "key": "k"}]}`)
	})
}
