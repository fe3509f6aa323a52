package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/internal/wire"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func mergeInto(from, to string) string { return plan(ruleStep("merge", from, to)) }

func oneFolder(t testing.TB, c *client, ref string, fields ...string) *pb.Folder {
	t.Helper()
	return send(t, c.Read,
		&pb.ReadRequest{Keys: &pb.Keys{Values: []string{expand(ref)}}, Fields: fields}).GetFolders()[0]
}

func TestASurvivorTakesWhatItLacks(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		must(t, admin.Create, `{"folders": [
			{"id": "#1", "name": "a", "tags": ["x"], "metadata": {"k": "1"}},
			{"id": "#2", "name": "A", "description": "second", "tags": ["y", "x"], "metadata": {"k": "2", "l": "2"}},
			{"id": "#3", "name": "a ", "description": "third", "tags": ["z"], "metadata": {"l": "3", "m": "3"}},
			{"id": "#4", "name": "full", "tags": [%s]}]}`, list(64, func(i int) string { return fmt.Sprintf(`"%d"`, i) }))
		equal(t, "the counts", must(t, admin.Apply, mergeInto("/*", "")).GetOutcome().GetCounts(),
			&pb.Counts{Updated: 1, Deleted: 2, Merged: 2})
		equal(t, "the survivor", oneFolder(t, admin, "/a", "description", "tags", "metadata", "merged_ids"),
			parse[*pb.Folder](t,
				`{"id": "#1", "description": "second", "tags": ["x", "y", "z"], "metadata": {"k": "1", "l": "2", "m": "3"}, "merged_ids": ["#2", "#3"]}`))
		unchanged(t, admin, func() {
			contains(t, refused(t, fault.InvalidPayload, admin.Apply, mergeInto("/full", "/a")).Message, "67 tags")
		})
	})
}

func TestForwardsAndHolds(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/A", "/B", "/C")
		hold := func(folder string, count int, follows bool) string {
			return fmt.Sprintf(`{"holds": [{"folder": %q, "holder": "files", "count": %d, "follows_merges": %v}]}`,
				folder, count, follows)
		}
		wantHeld := func(folder string, count int64) {
			t.Helper()
			equal(t, "the holds on "+folder,
				column(oneFolder(t, admin, folder, "holds").GetHolds(), (*pb.Hold).GetCount), []int64{count})
		}
		must(t, admin.SetHolds, hold("#1", 3, false))
		contains(t, refused(t, fault.InUse, admin.Apply, mergeInto("/A", "/B")).Message, "follows_merges")
		must(t, admin.SetHolds, hold("#1", 3, true))
		must(t, admin.SetHolds, hold("#2", 4, true))
		first := must(t, admin.Apply, mergeInto("/A", "/B")).GetOutcome().GetChange()
		second := must(t, admin.Apply, mergeInto("/B", "/C")).GetOutcome().GetChange()
		wantHeld("/C", 7)
		refused(t, fault.InUse, admin.Delete, `{"ids": ["/C"]}`)

		equal(t, "the folder that is checked", must(t, admin.CheckAccess, `{"folders": ["#1"]}`).GetAccess()[0].GetId(),
			id(3))
		equal(t, "a read of the old id", must(t, admin.Read, `{"keys": {"values": ["#1"]}}`).GetFolders(), nil)
		for _, failure := range []refusal{
			refused(t, fault.NotFound, admin.Delete, `{"ids": ["#1"]}`),
			refused(t, fault.InvalidForeignKey, admin.Create, `{"folders": [{"name": "x", "parent": "#1"}]}`),
			refused(t, fault.RecordNotUnique, admin.Create, `{"folders": [{"name": "x", "id": "#1"}]}`),
			refused(t, fault.NotFound, admin.SetHolds, hold("#1", 5, false)),
		} {
			contains(t, failure.Message, `"/C"`)
			equal(t, "merged_into", failure.Detail.GetMergedInto(), id(3))
		}
		must(t, admin.SetHolds, hold("#1", 5, true))
		wantHeld("/C", 9)

		must(t, admin.Undo, `{"change": %q}`, second)
		wantHeld("/B", 9)
		undone := must(t, admin.Undo, `{"change": %q}`, first).GetOutcome().GetChange()
		wantHeld("/A", 5)
		wantHeld("/B", 4)
		must(t, admin.SetHolds, hold("#1", 5, false))
		refused(t, fault.InUse, admin.Undo, `{"change": %q}`, undone)

		// A forward lies dormant while its survivor is deleted.
		must(t, admin.SetHolds, `{"replace": true, "holder": "files"}`)
		must(t, admin.Undo, `{"change": %q}`, undone)
		deleted := must(t, admin.Delete, `{"ids": ["/B"]}`).GetOutcome().GetChange()
		equal(t, "the actions on a dormant forward",
			must(t, admin.CheckAccess, `{"folders": ["#1"]}`).GetAccess()[0].GetActions(), nil)
		must(t, admin.SetHolds, hold("#1", 0, false))
		refused(t, fault.NotFound, admin.SetHolds, hold("#1", 1, true))
		must(t, admin.Undo, `{"change": %q}`, deleted)
		equal(t, "the forwards", oneFolder(t, admin, "/B", "merged_ids").GetMergedIds(), []string{id(1)})
	})
}

func TestSetHoldsReplacesAndSkips(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/A", "/B")
		admin.Grant(t, "ann", "/A", read, update)
		must(t, admin.SetHolds,
			`{"holds": [{"folder": "#2", "holder": "files", "count": 1}, {"folder": "#2", "holder": "docs", "count": 2}]}`)
		const request = `{"replace": true, "skip_missing": true, "holds": [
			{"folder": "#1", "holder": "files", "count": 3}, {"folder": "#9", "holder": "files", "count": 1}, {"folder": "/None", "holder": "files", "count": 1}]}`
		unchanged(t, admin, func() {
			refused(t, fault.Forbidden, ann.SetHolds, request)
			refused(t, fault.InvalidPayload, admin.SetHolds, `{"replace": true}`)
		})
		equal(t, "the skipped", must(t, admin.SetHolds, request).GetSkipped(), []string{id(9), "/None"})
		equal(t, "the holds on A", oneFolder(t, admin, "#1", "holds"),
			parse[*pb.Folder](t, `{"id": "#1", "holds": [{"holder": "files", "count": 3}]}`))
		equal(t, "the holds on B", oneFolder(t, admin, "#2", "holds"),
			parse[*pb.Folder](t, `{"id": "#2", "holds": [{"holder": "docs", "count": 2}]}`))
	})
}

func TestAMergeNeedsEveryRight(t *testing.T) {
	type grants map[string][]pb.Action
	source, target := []pb.Action{read, create, update, remove}, []pb.Action{read, create, update}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for name, c := range map[string]struct {
			grants grants
			want   fault.Reason
		}{
			"all that it needs": {grants{"/P": source, "/Q/B": target}, allowed},
			"no delete":         {grants{"/P": target, "/Q/B": target}, fault.Forbidden},
			"no update on the parent": {
				grants{"/P": {read, remove}, "/P/A": target, "/Q/B": target}, fault.Forbidden,
			},
			"no read on the folder":     {grants{"/P": {create, update, remove}, "/Q/B": target}, fault.Forbidden},
			"no update on the survivor": {grants{"/P": source, "/Q/B": {read, create}}, fault.Forbidden},
			"no create on the survivor": {grants{"/P": source, "/Q/B": {read, update}}, fault.Forbidden},
			"no read on the survivor":   {grants{"/P": source, "/Q/B": {create, update}}, fault.NotFound},
			"access gained":             {grants{"/P": source, "/Q/B": {read, create, update, share}}, fault.Forbidden},
		} {
			t.Run(name, func(t *testing.T) {
				admin, ann := s.Admin(t, t.Name()), s.User(t, t.Name(), "ann")
				plant(t, admin, "/P/A", "/Q/B")
				for folder, actions := range c.grants {
					admin.Grant(t, "ann", folder, actions...)
				}
				refused(t, c.want, ann.Apply, mergeInto("#1", "#2"))
			})
		}
	})
}

func TestAMergeShiftsAccessAndKeepsItsSurvivorSecret(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/Open/A", "/Secret")
		admin.Grant(t, "ann", "/Open", read, remove)
		preview := must(t, admin.Apply, `{"dry_run": true, "steps": [%s]}`,
			ruleStep("merge", "#1", "#2")).GetOutcome().GetPreview()
		equal(t, "the shift", preview.GetAccess()[0], parse[*pb.AccessShift](t,
			`{"folder": "#1", "subject": {"user": "ann"}, "lost": ["ACTION_READ", "ACTION_DELETE"]}`))
		must(t, admin.Apply, mergeInto("#1", "#2"))
		failure := refused(t, fault.NotFound, ann.Delete, `{"ids": ["#1"]}`)
		if strings.Contains(failure.Message, "merged") || failure.Detail.GetMergedInto() != "" {
			t.Errorf("the refusal tells of the survivor: %s", failure.Message)
		}
		admin.Grant(t, "bob", "/Secret", read)
		equal(t, "the ids from where bob may not read",
			oneFolder(t, s.User(t, "default", "bob"), "#2", "merged_ids").GetMergedIds(), nil)
	})
}

func TestAToolMustConfirmAMergeOfDifferentNames(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/C/Acme", "/C/Borealis", "/D/x/Same", "/D/y/same")
		asTool := func(request string) error {
			_, err := admin.Apply(withHeaders(t, wire.Tool, "folder_plan"), parse[*pb.ApplyRequest](t, request))
			return err
		}
		wantReason(t, asTool(mergeInto("/D/*/Same", "/One")), allowed)
		failure := wantReason(t, asTool(mergeInto("/C/*", "/Archive")), fault.ConfirmationRequired)
		contains(t, failure.Message, `"Acme" and "Borealis"`)
		wantReason(t, asTool(fmt.Sprintf(`{"confirm": %q, "steps": [%s]}`, failure.Detail.GetConfirm(),
			ruleStep("merge", "/C/*", "/Archive"))), allowed)
	})
}
