package service_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// A draftReader sends each read into a draft, and keeps the replies.
type draftReader struct {
	folderv1connect.FolderServiceClient
	draft string
	// repeats has a function for each read, which sends it again without the draft and compares the replies.
	repeats []func(t *testing.T)
}

// readDraft returns a client whose Read, Tree and Export see a draft.
func readDraft(c *client, draft string) (*client, *draftReader) {
	r, wrapped := &draftReader{FolderServiceClient: c.FolderServiceClient, draft: draft}, *c
	wrapped.FolderServiceClient = r
	return &wrapped, r
}

func (r *draftReader) Read(ctx context.Context, request *pb.ReadRequest) (*pb.ReadResponse, error) {
	plain, drafted := proto.CloneOf(request), proto.CloneOf(request)
	drafted.Draft = r.draft
	reply, err := r.FolderServiceClient.Read(ctx, drafted)
	r.repeats = append(r.repeats, func(t *testing.T) {
		again, againErr := r.FolderServiceClient.Read(ctx, plain)
		if equal(t, "the error of "+plain.String(), fmt.Sprint(err), fmt.Sprint(againErr)); err == nil {
			again.Revision = reply.GetRevision()
			equal(t, plain.String(), reply, again)
		}
	})
	return reply, err
}

func (r *draftReader) Tree(ctx context.Context, request *pb.TreeRequest) (*pb.TreeResponse, error) {
	drafted := proto.CloneOf(request)
	drafted.Draft = r.draft
	reply, err := r.FolderServiceClient.Tree(ctx, drafted)
	r.repeats = append(r.repeats, func(t *testing.T) {
		again, againErr := r.FolderServiceClient.Tree(ctx, request)
		if equal(t, "the error of "+request.String(), fmt.Sprint(err), fmt.Sprint(againErr)); err == nil {
			again.Revision = reply.GetRevision()
			equal(t, request.String(), reply, again)
		}
	})
	return reply, err
}

func (r *draftReader) Export(
	ctx context.Context,
	request *pb.ExportRequest,
) (folderv1connect.FolderServiceExportClientStream, error) {
	return r.FolderServiceClient.Export(ctx, &pb.ExportRequest{Root: request.GetRoot(), Draft: r.draft})
}

func TestAReadInADraftGivesWhatItGivesAfterTheCommit(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		// The clock stands still once a tree has grown, so that a draft and its commit have the same times.
		var frozen atomic.Bool
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: func() time.Time {
			if !frozen.Load() {
				now.advance(time.Millisecond)
			}
			return now.read()
		}})
		for seed := range seeds(t, 3) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				frozen.Store(false)
				d := newDice(seed)
				w := &world{dice: d, admin: grow(t, s, t.Name(), d)}
				frozen.Store(true)
				checkDraftReads(t, s, w, seed%3)
				s.CheckSound(t, t.Name())
			})
		}
	})
}

// checkDraftReads fills a draft, reads it in random ways, and then repeats those reads after its approval.
// Its author is an admin, a user with a few grants, or such a user from whom a field is hidden.
func checkDraftReads(t *testing.T, s *testserver.Server, w *world, restrictions int) {
	m := w.scene(t, "").tree
	for _, id := range m.ids(func(string) bool { return w.oneIn(2) }) {
		must(t, w.admin.SetHolds, `{"holds": [{"folder": %q, "holder": "files", "count": %d, "follows_merges": true}]}`,
			id, w.IntN(3))
	}
	for range 6 {
		_, _ = w.try(t, w.admin, w.write(w.scene(t, "").tree, `"brief": true`))
	}
	w.replenish(t)
	m = w.scene(t, "").tree
	author, hidden := s.Token(t, t.Name(),
		&pb.CreateTokenRequest{User: "author", Admin: restrictions == 0}), pb.Field_FIELD_UNSPECIFIED
	largest := slices.SortedStableFunc(
		slices.Values(m.ids(nil)),
		func(a, b string) int { return len(m.below(b)) - len(m.below(a)) },
	)
	for _, i := range w.Perm(8)[:4] {
		w.admin.Grant(t, "author", largest[i], read, create, update, remove)
	}
	if restrictions == 2 {
		hidden = pb.Field_FIELD_DESCRIPTION
		must(t, w.admin.CreateHiddenField, `{"subject": {"user": "author"}, "field": %q}`, hidden)
	}
	must(t, author.Create, `{"draft": "tidy", "folders": [{"id": "#1", "name": "first", "parent": %q}]}`,
		w.sceneOf(t, author, "").tree.ids(nil)[0])
	for range 14 {
		if m := w.sceneOf(t, author, "tidy").tree; len(m) > 0 && len(m) < 50 {
			_, _ = w.try(t, author, w.write(m, `"draft": "tidy"`))
		}
	}
	if restrictions == 0 {
		checkQueriesInAPlan(t, w, author)
	}
	submitted, err := author.SubmitDraft(t.Context(), &pb.SubmitDraftRequest{Draft: "tidy"})
	wantReason(t, err, allowed)
	proposal := submitted.GetProposal().GetId()

	asAdmin, adminReads := readDraft(w.admin, proposal)
	asAuthor, authorReads := readDraft(author, "tidy")
	source := everything(t, asAdmin).GetFolders()
	if len(source) == 0 || len(source) > 95 {
		return
	}
	readAtRandom(t, asAdmin, adminReads, asker{dice: w.dice, source: source})
	readAtRandom(t, asAuthor, authorReads, asker{dice: w.dice, source: source, hidden: hidden})
	approve(t, w.admin, proposal)
	for _, repeat := range slices.Concat(adminReads.repeats, authorReads.repeats) {
		repeat(t)
	}
}

func readAtRandom(t *testing.T, c *client, r *draftReader, a asker) {
	rows := everything(t, c).GetFolders()
	checkQueries(t, c, rows, a, 12)
	must(
		t,
		c.Read,
		`{"limit": -1, "fields": ["merged_ids", "descendant_count", "total_holds",
			"parent.path", "parent.parent.child_count"]}`,
	)
	roots := []string{"/"}
	for range 4 {
		f := pick(a.dice, a.source...)
		roots = append(roots, pick(a.dice, f.GetId(), f.GetPath()))
	}
	for _, root := range roots { // The caller may not read some of these, which must give the same error.
		_, _ = c.Read(t.Context(), &pb.ReadRequest{Keys: &pb.Keys{Values: []string{root}}})
		_, _ = c.Read(
			t.Context(),
			parse[*pb.ReadRequest](t, `{"limit": 4, %s}`, filterOn("PARENT", "IN", fmt.Sprintf(`"texts": [%q]`, root))),
		)
		outline := &pb.TreeRequest{
			Root:   root,
			Depth:  pick[uint32](a.dice, 0, 1, 3),
			Limit:  pick[uint32](a.dice, 0, 2, 7),
			Totals: a.oneIn(2),
		}
		if _, err := c.Tree(t.Context(), outline); err != nil {
			continue
		}
		folders := exported(t, c, root)
		r.repeats = append(r.repeats, func(t *testing.T) {
			again := exported(t, &client{FolderServiceClient: r.FolderServiceClient}, root)
			equal(t, "the export of "+root, &pb.ReadResponse{Folders: folders}, &pb.ReadResponse{Folders: again})
		})
	}
}

// checkQueriesInAPlan lays a plan's overlay on the draft's. What a query in a last step selects there must
// be what it selects once the other steps are in the draft.
func checkQueriesInAPlan(t *testing.T, w *world, author *client) {
	asAuthor, _ := readDraft(author, "tidy")
	before := everything(t, asAuthor).GetFolders()
	m, request := modelOf(
		before,
	), &pb.ApplyRequest{
		Draft:  "tidy",
		Brief:  new(false),
		Fields: []string{"*", "path", "depth", "child_count", "holds"},
	}
	if len(m) == 0 {
		return
	}
	for range 6 {
		step, after, reason := w.dice.step(maps.Clone(m))
		if reason == allowed && step.GetDelete() == nil { // The model knows nothing of holds.
			request.Steps, m = append(request.Steps, step), after
		}
	}
	if len(request.GetSteps()) == 0 {
		return
	}
	a := asker{dice: w.dice, source: table(before).withTotals()}
	selected := map[*pb.ReadRequest][]string{}
	for range 15 {
		q, dryRun := a.selection(), proto.CloneOf(request)
		q.Sort = []*pb.Sort{a.sort()}
		q.Keys = nil
		last := &pb.UpdateStep{
			Query: &pb.Query{Filter: q.GetFilter(), Search: q.GetSearch(), Sort: q.GetSort()},
			Patch: &pb.Patch{AddTags: []string{"x"}},
		}
		dryRun.DryRun, dryRun.Steps = true, append(dryRun.Steps, &pb.Step{Kind: &pb.Step_Update{Update: last}})
		reply, err := author.Apply(t.Context(), dryRun)
		if err != nil && strings.Contains(err.Error(), "selects every folder") {
			continue
		}
		wantReason(t, err, allowed)
		selected[q] = idsOf(reply.GetResults()[len(request.GetSteps())].GetFolders())
	}
	send(t, author.Apply, request)
	rows := table(everything(t, asAuthor).GetFolders()).withTotals()
	for q, ids := range selected {
		equal(t, "what a step selects with "+q.String(), ids, idsOf(rows.read(q)))
	}
}
