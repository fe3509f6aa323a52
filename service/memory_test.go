package service_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/internal/wire"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

func TestAnExpandedParentCountsOnceForEachChild(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		metadata := list(32, func(i int) string { return fmt.Sprintf(`"k%d": %q`, i, strings.Repeat("📷", 1024)) })
		must(t, admin.Create, `{"brief": true, "folders": [{"id": "#1", "name": "heavy", "metadata": {%s}}, %s]}`,
			metadata, repeat(1100, `{"name": "x", "parent": "#1"}`))
		contains(t, refused(t, fault.LimitExceeded, admin.Read, `{"limit": -1, "fields": ["*", "parent.*"]}`).Message,
			"128 MiB", "fewer fields")
		equal(t, "the folders with fewer fields",
			len(must(t, admin.Read, `{"limit": -1, "fields": ["*", "parent.name"]}`).GetFolders()), 1101)
	})
}

// withLimit runs a test on each engine with a limit lowered. No other test runs meanwhile.
func withLimit(t *testing.T, limit *int, bytes int, test func(t *testing.T, admin *client)) {
	usual := *limit
	*limit = bytes
	t.Cleanup(func() { *limit = usual })
	testdb.Each(t, func(t *testing.T, database string) {
		test(t, testserver.Start(t, server.Config{Database: database}).Admin(t, "default"))
	})
}

// described returns so many new folders under a parent, each with a description of 4,000 bytes of its own.
func described(count int, parent string) string {
	return list(count, func(i int) string {
		return fmt.Sprintf(`{"name": "n%d", "parent": %q, "description": "%04d%s"}`, i, parent, i,
			strings.Repeat("d", 3996))
	})
}

func TestAWriteIsNotStoredIfItsClientWouldRefuseTheReply(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t, server.Config{})
	admin := s.Admin(t, "default")
	plant(t, admin, "/long")
	for range 2 {
		must(t, admin.Create, `{"brief": true, "folders": [%s]}`, described(550, "#1"))
	}
	usual := folderv1connect.NewFolderServiceClient(
		connect.NewClient(connecthttp.NewTransport(http.DefaultClient, s.URL), dial.Bearer(admin.Token)))
	update := `{"query": {` + filterOn("DEPTH", "IN", `"numbers": [2]`) + `}, "patch": {"add_tags": [%q]} %s}`
	unchanged(t, admin, func() {
		contains(t, refused(t, fault.LimitExceeded, usual.Update, update, "a", "").Message, "brief")
		refused(t, fault.LimitExceeded, usual.Update, update, "a", `, "draft": "tidy"`)
	})
	equal(t, "updated", must(t, usual.Update, update, "a", `, "brief": true`).GetOutcome().GetCounts().GetUpdated(),
		1100)
	equal(t, "what a client without a limit gets", len(must(t, admin.Update, update, "b", "").GetFolders()), 1100)
}

func TestEveryKindOfReplyKeepsToTheLimit(t *testing.T) {
	withLimit(t, &wire.MaxReplyBytes, 1<<20, func(t *testing.T, admin *client) {
		plant(t, admin, "/long", strings.Repeat("/"+strings.Repeat("年", 255), 20))
		must(t, admin.Create, `{"brief": true, "folders": [%s, %s]}`, described(300, "#1"),
			repeat(100, `{"name": "leaf", "parent": "#2"}`))
		for _, request := range []string{
			`{"limit": -1}`,
			`{"limit": -1, "fields": ["description", "child_count"]}`,
			`{"limit": -1, "fields": ["path"]}`,
			`{"limit": -1, "fields": ["parent.path"]}`,
			`{"limit": -1, "group_by": ["FIELD_DESCRIPTION"]}`,
		} {
			refused(t, fault.LimitExceeded, admin.Read, request)
		}
		equal(t, "the folders without their long text",
			len(must(t, admin.Read, `{"limit": -1, "fields": ["name"]}`).GetFolders()), 421)
		equal(t, "a page that fits", len(must(t, admin.Read, `{"limit": 240}`).GetFolders()), 240)
		equal(t, "an export, which streams", len(exported(t, admin, "/")), 421)

		tag := `"query": {` + filterOn("PARENT", "IN", `"texts": ["#1"]`) + `}, "patch": {"add_tags": ["x"]}`
		half := `{"update": {"query": {"limit": 150, "offset": %d, ` + filterOn("PARENT", "IN", `"texts": ["#1"]`) +
			`}, "patch": {"add_tags": ["x"]}}}`
		refused(t, fault.LimitExceeded, admin.Update, `{%s}`, tag)
		refused(t, fault.LimitExceeded, admin.Apply, `{"steps": [%s, %s]}`, fmt.Sprintf(half, 0),
			fmt.Sprintf(half, 150))
		equal(t, "what was left to update",
			must(t, admin.Update, `{"brief": true, %s}`, tag).GetOutcome().GetCounts().GetUpdated(), 300)
	})
}

func TestAChangeTooLargeToUndoIsRefused(t *testing.T) {
	withLimit(t, &wire.MaxChangeBytes, 1<<20, func(t *testing.T, admin *client) {
		start := plant(t, admin, "/a", "/a/b", "/a/c")
		must(t, admin.Create, `{"folders": [%s]}`, described(150, "#2"))
		must(t, admin.Create, `{"folders": [%s]}`, described(150, "#3"))
		revision := must(t, admin.Read, `{}`).GetRevision()
		refused(t, fault.LimitExceeded, admin.Create, `{"folders": [%s]}`, described(300, "#1"))
		refused(t, fault.LimitExceeded, admin.Delete, `{"ids": ["/a"], "recursive": true}`)
		refused(t, fault.LimitExceeded, admin.Apply, plan(ruleStep("copy", "/a", "/copy")))
		refused(t, fault.LimitExceeded, admin.Update, `{"query": {%s}, "patch": {"description": %q}}`,
			filterOn("PARENT", "IN", `"texts": ["#2"]`), strings.Repeat("e", 4000))
		refused(t, fault.LimitExceeded, admin.Undo, `{"since": {"change": %q}}`, start)
		equal(t, "the revision after those", must(t, admin.Read, `{}`).GetRevision(), revision)

		deleted := must(t, admin.Delete, `{"ids": ["/a/b"], "recursive": true}`).GetOutcome().GetChange()
		wire.MaxChangeBytes /= 2 // As for a change that an earlier release accepted.
		defer func() { wire.MaxChangeBytes *= 2 }()
		equal(t, "the restored", must(t, admin.Undo, `{"change": %q}`, deleted).GetOutcome().GetCounts().GetCreated(),
			151)
	})
}

func TestAnImportPastTheLimitIsUndoneInParts(t *testing.T) {
	service.SetImportChunk(t, 120)
	service.UndoImportsInParts(t)
	withLimit(t, &wire.MaxChangeBytes, 1<<20, func(t *testing.T, admin *client) {
		plant(t, admin, "/a")
		entries := `{"entries": [{"id": "#2", "name": "b", "parent": "#1"}, {"name": "c", "parent": "#2"}, %s]}`
		imported := must(t, importer(admin), entries, described(479, "#1")).GetOutcome().GetChange()
		refused(t, fault.LimitExceeded, admin.Undo, `{"change": %q, "draft": "whole"}`, imported)

		asked := refused(t, fault.ConfirmationRequired, admin.Undo, `{"change": %q, "confirm_above": 300}`, imported)
		const confirmed = `{"change": %q, "confirm": %q, "versions": {"/a/b/c": 1}}`
		undo := must(t, admin.Undo, confirmed, imported, asked.Detail.GetConfirm()).GetOutcome()
		equal(t, "what the undo deletes", undo.GetCounts().GetDeleted(), 481)
		redo := must(t, admin.Undo, `{"change": %q, "confirm_above": 300, "fields": ["*", "child_count"]}`,
			undo.GetChange())
		equal(t, "what its undo restores", redo.GetOutcome().GetCounts().GetCreated(), 481)
		equal(t, "the folders that it shows", len(redo.GetFolders()), 100)
		equal(t, "the children of b, which a later part restores", redo.GetFolders()[0].GetChildCount(), 1)

		// The folder that keeps its parent from going is in the first part, and the parent in the last.
		must(t, admin.Create, `{"folders": [{"path": "/a/b/c/later"}]}`)
		revision := must(t, admin.Read, `{}`).GetRevision()
		redone := redo.GetOutcome().GetChange()
		refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, redone)
		equal(t, "the revision after the refusal", must(t, admin.Read, `{}`).GetRevision(), revision)
		preview := must(t, admin.Undo, `{"change": %q, "partial": true, "dry_run": true}`, redone)
		partial := must(t, admin.Undo, `{"change": %q, "partial": true}`, redone)
		for _, reply := range []*pb.UndoResponse{preview, partial} {
			equal(t, "what a partial undo deletes", reply.GetOutcome().GetCounts().GetDeleted(), 479)
			equal(t, "what it leaves out", reply.GetLeftOutCount(), 2)
			contains(t, reply.GetOutcome().GetNote(), "leaves out 2 folders")
		}
	})
}

// The budget here is so small that most calls have to give up their work and start again.
func TestCallsThatWaitForMemoryApplyOnce(t *testing.T) {
	service.SetMemoryBudget(t, 1<<10, 64<<10, 96<<10)
	testdb.Each(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database, PoolSize: 4})
		admins := []*client{s.Admin(t, "one"), s.Admin(t, "two")}
		const callers, folders = 8, 20
		atOnce(callers, func(i int) {
			t.Run(fmt.Sprint("caller ", i), func(t *testing.T) {
				admin, root := admins[i%2], fmt.Sprint("/root", i)
				must(t, admin.Create, `{"folders": [{"id": %q, "path": %q}]}`, id(i), root)
				if i < 4 { // There are slots for so many imports.
					must(t, importer(admin), `{"entries": [%s]}`, described(folders, id(i)))
				} else {
					must(t, admin.Create, `{"folders": [%s]}`, described(folders, id(i)))
				}
				must(t, admin.Apply, plan(ruleStep("copy", root, root+" copy")))
				deleted := must(t, admin.Delete, `{"ids": [%q], "recursive": true}`, root).GetOutcome().GetChange()
				must(t, admin.Undo, `{"change": %q}`, deleted)
				for _, fields := range []string{`"*"`, `"*", "path"`} {
					children := must(t, admin.Read, `{"fields": [%s], %s}`, fields,
						filterOn("PARENT", "IN", fmt.Sprintf(`"texts": [%q]`, id(i))))
					equal(t, "the children", len(children.GetFolders()), folders)
				}
			})
		})
		for _, admin := range admins {
			all := send(t, admin.Read, &pb.ReadRequest{Limit: new(int32(-1))})
			equal(t, "the folders", len(all.GetFolders()), callers/2*2*(1+folders))
			equal(t, "the changes, with the token's", all.GetRevision(), 1+callers/2*5)
		}
	})
}
