package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// A chronicle has the tree as reads gave it at each revision. History must give the same later.
type chronicle struct {
	trees   []model                // by revision
	outline map[int64][]pastAnswer // what Tree answered at some revisions
	changes []string
}

type pastAnswer struct {
	request *pb.TreeRequest
	reply   *pb.TreeResponse
}

func (c *chronicle) now() model { return c.trees[len(c.trees)-1] }

func (c *chronicle) head() int64 { return int64(len(c.trees) - 1) }

// record notes the tree after a write. The revisions that it skips changed no folder.
func (c *chronicle) record(t *testing.T, admin *client, change string) {
	t.Helper()
	if c.trees == nil {
		c.trees, c.outline = []model{{}}, map[int64][]pastAnswer{}
	}
	read := must(t, admin.Read, `{"limit": -1}`)
	for c.head() < read.GetRevision()-1 {
		c.trees = append(c.trees, c.now())
	}
	if c.head() < read.GetRevision() {
		c.trees = append(c.trees, modelOf(read.GetFolders()))
	}
	if change != "" {
		c.changes = append(c.changes, change)
	}
}

// recordOutlines notes a whole outline, and a cut one from some folder.
func (c *chronicle) recordOutlines(t *testing.T, d dice, admin *client) {
	t.Helper()
	root := pick(d, append(c.now().ids(nil), "")...)
	for _, request := range []*pb.TreeRequest{{Totals: true}, {Root: d.ref(c.now(), root), Limit: 1 + d.Uint32N(8), Depth: d.Uint32N(3), Totals: true}} {
		reply := send(t, admin.Tree, request)
		for _, node := range reply.GetNodes() {
			node.Folder.TotalHolds, node.Folder.Holds = nil, nil
		}
		c.outline[c.head()] = append(c.outline[c.head()], pastAnswer{request, reply})
	}
}

// writeAtRandom makes one write, which may be refused. Only this release has merges.
func (c *chronicle) writeAtRandom(t *testing.T, d dice, author *client, merges bool) (change string) {
	t.Helper()
	m := c.now()
	var outcome *pb.Outcome
	var err error
	switch roll := d.IntN(8); {
	case roll == 0 && len(c.changes) > 0:
		var reply *pb.UndoResponse
		reply, err = author.Undo(t.Context(), &pb.UndoRequest{Change: pick(d, c.changes[max(0, len(c.changes)-4):]...)})
		outcome = reply.GetOutcome()
	case roll == 1 && merges && len(m) > 4:
		var reply *pb.ApplyResponse
		reply, err = author.Apply(t.Context(),
			parse[*pb.ApplyRequest](t, mergeInto(pick(d, m.ids(nil)...), pick(d, m.ids(nil)...))))
		outcome = reply.GetOutcome()
	default:
		step, _, _ := d.step(m)
		outcome, err = perform(t, author, step)
	}
	if reasonOf(err) == fault.Internal {
		t.Fatal(err)
	}
	return outcome.GetChange()
}

func revisionMoment(revision int64) *pb.Moment {
	return &pb.Moment{Kind: &pb.Moment_Revision{Revision: revision}}
}

// pathOrNone is a folder's path, or "" if it is not in the tree.
func (m model) pathOrNone(id string) string {
	if _, there := m[id]; !there {
		return ""
	}
	return m.path(id)
}

func (m model) holdsWithin(root, id string) bool {
	_, there := m[id]
	return there && slices.Contains(m.lineage(id), root)
}

// changesTo gives the old and new path of each folder that differs in another tree.
func (m model) changesTo(after model, keep func(id string) bool) map[string][2]string {
	paths := map[string][2]string{}
	for _, id := range append(m.ids(nil), after.ids(nil)...) {
		if m[id] != after[id] && (keep == nil || keep(id)) {
			paths[id] = [2]string{m.pathOrNone(id), after.pathOrNone(id)}
		}
	}
	return paths
}

func diffPaths(t *testing.T, c *client, request *pb.DiffRequest) map[string][2]string {
	t.Helper()
	paths := map[string][2]string{}
	for request.Preview = (&pb.EffectQuery{Limit: 15}); ; {
		page := send(t, c.Diff, request).GetPreview()
		for _, e := range page.GetEffects() {
			paths[e.GetId()] = [2]string{e.GetBefore(), e.GetAfter()}
		}
		if request.Preview.PageToken = page.GetNextPageToken(); page.GetNextPageToken() == "" {
			counts := page.GetCounts()
			equal(t, "the counts of a diff",
				counts.GetCreated()+counts.GetUpdated()+counts.GetMoved()+counts.GetDeleted(), int64(len(paths)))
			return paths
		}
	}
}

// listedPaths gives the old and new paths in each change that a request lists, by revision.
func listedPaths(t *testing.T, c *client, request *pb.ListChangesRequest) map[int64]map[string][2]string {
	t.Helper()
	all := map[int64]map[string][2]string{}
	for request.Limit, request.FolderLimit = 7, new(uint32(1000)); ; {
		page := send(t, c.ListChanges, request)
		for _, change := range page.GetChanges() {
			for _, f := range change.GetFolders() {
				if all[change.GetRevision()] == nil {
					all[change.GetRevision()] = map[string][2]string{}
				}
				all[change.GetRevision()][f.GetId()] = [2]string{f.GetBefore().GetPath(), f.GetAfter().GetPath()}
			}
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return all
		}
	}
}

func (c *chronicle) changesSince(since int64, keep func(id string) bool) map[int64]map[string][2]string {
	all := map[int64]map[string][2]string{}
	for revision := since + 1; revision <= c.head(); revision++ {
		if paths := c.trees[revision-1].changesTo(c.trees[revision], keep); len(paths) > 0 {
			all[revision] = paths
		}
	}
	return all
}

// verify compares every view of history with the chronicle.
func (c *chronicle) verify(t *testing.T, d dice, admin *client) {
	t.Helper()
	for revision, want := range c.trees {
		got := map[string]string{}
		for _, node := range send(t, admin.Tree, &pb.TreeRequest{At: revisionMoment(int64(revision))}).GetNodes() {
			got[node.GetFolder().GetId()] = node.GetFolder().GetParent() + node.GetFolder().GetName()
		}
		for id, f := range want {
			equal(t, fmt.Sprint("the place of ", id, " at revision ", revision), got[id], f.parent+f.name)
		}
		equal(t, "the size of the tree", len(got), len(want))
		for _, answer := range c.outline[int64(revision)] {
			answer.request.At = revisionMoment(int64(revision))
			equal(t, fmt.Sprint(answer.request), send(t, admin.Tree, answer.request), answer.reply)
		}
	}
	c.verifyMarks(t, admin)
	equal(t, "the paths in each change", listedPaths(t, admin, &pb.ListChangesRequest{}), c.changesSince(0, nil))
	for range 10 {
		since := d.Int64N(c.head())
		until := since + d.Int64N(c.head()-since+1)
		before, after := c.trees[since], c.trees[until]
		request := &pb.DiffRequest{Since: revisionMoment(since), Until: revisionMoment(until)}
		equal(t, fmt.Sprint(request), diffPaths(t, admin, request), before.changesTo(after, nil))

		root := pick(d, append(after.ids(nil), d.id())...)
		request.Under = root
		equal(t, fmt.Sprint(request), diffPaths(t, admin, request),
			before.changesTo(after, func(id string) bool {
				return before.holdsWithin(root, id) || after.holdsWithin(root, id)
			}))
		equal(t, fmt.Sprint("the changes under ", root, " since ", since),
			listedPaths(t, admin, &pb.ListChangesRequest{Under: root, SinceMoment: revisionMoment(since)}),
			c.changesSince(since, func(id string) bool {
				return slices.ContainsFunc(c.trees[since:], func(m model) bool { return m.holdsWithin(root, id) })
			}))
	}
}

// verifyMarks checks that a change is marked as undone exactly if an undo of it is in force.
func (c *chronicle) verifyMarks(t *testing.T, admin *client) {
	t.Helper()
	changes := must(t, admin.ListChanges, `{"limit": 1000, "folder_limit": 0}`).GetChanges()
	byID := map[string]*pb.Change{}
	for _, change := range changes {
		byID[change.GetId()] = change
	}
	for _, change := range changes {
		if undone := byID[change.GetUndoes()]; undone != nil && change.GetUndoneBy() == "" && undone.GetUndoneBy() == "" {
			t.Fatalf("%v has no mark of %v", undone, change)
		}
		undo := byID[change.GetUndoneBy()]
		if undo == nil {
			continue
		}
		inForce := undo.GetUndoneBy() == "" || undo.GetPartlyUndone()
		if !inForce || undo.GetRevision() <= change.GetRevision() || cmp.Or(undo.GetUndoes(), change.GetId()) != change.GetId() {
			t.Fatalf("%v is not undone by %v", change, undo)
		}
	}
}

// putBack undoes all since some revisions, each time with what the undos before it did.
func (c *chronicle) putBack(t *testing.T, d dice, admin *client) {
	t.Helper()
	for range 4 {
		since := d.Int64N(c.head())
		undone := send(t, admin.Undo, &pb.UndoRequest{Since: revisionMoment(since), Partial: d.oneIn(2)})
		equal(t, "what is left out", undone.GetLeftOut(), nil)
		c.record(t, admin, undone.GetOutcome().GetChange())
		c.trees[since].check(t, admin)
	}
}

func TestRandomHistories(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed)
			admin := s.Admin(t, tenant)
			c.record(t, admin, "")
			for range 30 {
				c.record(t, admin, c.writeAtRandom(t, d, admin, true))
				c.recordOutlines(t, d, admin)
			}
			c.verifyMarks(t, admin)
			c.putBack(t, d, admin)
			c.verify(t, d, admin)
			s.CheckSound(t, tenant)
		}
	})
}

// Two users write at random, and one's work is undone as far as the other's and some holds allow.
func TestRandomPartialUndos(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		leftOut, restored := int64(0), int64(0)
		for _, unique := range []bool{false, true} {
			s := testserver.Start(t, server.Config{Database: database, UniqueNames: unique})
			for seed := range allSeeds(t, 2) {
				d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed, unique)
				admin, bob := s.Admin(t, tenant), s.Token(t, tenant, &pb.CreateTokenRequest{User: "bob", Admin: true})
				c.record(t, admin, "")
				for range 8 {
					for range 5 {
						c.record(t, admin, c.writeAtRandom(t, d, pick(d, admin, bob), true))
					}
					if len(c.now()) > 0 && d.oneIn(2) {
						must(t, admin.SetHolds,
							`{"holds": [{"folder": %q, "holder": "files", "count": 1, "follows_merges": true}]}`,
							pick(d, c.now().ids(nil)...))
					}
					reply := c.undoPartly(t, admin,
						&pb.UndoRequest{Since: revisionMoment(d.Int64N(c.head())), User: pick(d, "bob", "admin", "")})
					leftOut += reply.GetLeftOutCount()
					restored += int64(len(reply.GetFolders()))
				}
				s.CheckSound(t, tenant)
			}
		}
		if leftOut < 20 || restored < 20 {
			t.Errorf("the undos left out %d folders and restored %d, which shows too little", leftOut, restored)
		}
	})
}

// undoPartly checks that a partial undo leaves something out exactly if the whole one is refused.
func (c *chronicle) undoPartly(t *testing.T, admin *client, request *pb.UndoRequest) *pb.UndoResponse {
	t.Helper()
	request.DryRun = true
	_, err := admin.Undo(t.Context(), request)
	if err != nil && !fault.Conflict.Is(err) && !fault.InUse.Is(err) {
		t.Fatalf("%v: %v", request, err)
	}
	before := c.now()
	request.DryRun, request.Partial = false, true
	reply := send(t, admin.Undo, request)
	equal(t, fmt.Sprint("whether something is left out, after ", err), reply.GetLeftOutCount() > 0, err != nil)
	c.record(t, admin, reply.GetOutcome().GetChange())
	c.now().check(t, admin)
	for _, left := range reply.GetLeftOut() {
		equal(t, "a folder that is left out", c.now()[left.GetId()], before[left.GetId()])
		equal(t, "its path", left.GetPath(), cmp.Or(before.pathOrNone(left.GetId()), left.GetPath()))
	}
	return reply
}

// One user writes at random, and another undoes some of that. The undo of all the first one's work then leads back.
func TestRandomWorkThatIsPartlyUndoneGoesBack(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 3) {
			d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed)
			admin, bob := s.Admin(t, tenant), secondAdmin(t, s, tenant)
			plant(t, admin, "/a", "/a/b", "/a/c", "/d", "/d/e")
			c.record(t, admin, "")
			start := c.head()
			for range 20 {
				before := c.head()
				change := c.writeAtRandom(t, d, bob, true)
				if change != "" && d.oneIn(2) {
					request := pick(d, &pb.UndoRequest{Change: change}, &pb.UndoRequest{Since: revisionMoment(before)})
					send(t, admin.Undo, request)
				}
				c.record(t, admin, "")
			}
			send(t, admin.Undo, &pb.UndoRequest{Since: revisionMoment(start), User: "bob"})
			c.trees[start].check(t, admin)
			c.verifyMarks(t, admin)
		}
	})
}

// Tags are added one by one, and those changes are undone in any order.
func TestRandomTagsAreUndoneInAnyOrder(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		d, admin := newDice(0), s.Admin(t, "default")
		plant(t, admin, "/a")
		addedBy := map[string]string{}
		for n := range 24 {
			if tag := fmt.Sprint("tag", n); len(addedBy) < 2 || d.oneIn(2) {
				addedBy[tag] = applied(t, admin, patching("#1", `"add_tags": ["`+tag+`"]`))
			} else {
				tag = pick(d, slices.Sorted(maps.Keys(addedBy))...)
				undone(t, admin, addedBy[tag])
				delete(addedBy, tag)
			}
			equal(t, "the tags", sorted(oneFolder(t, admin, "#1").GetTags()), slices.Sorted(maps.Keys(addedBy)))
		}
	})
}

var marks = regexp.MustCompile(`mark\d+`)

// Every name and description is a mark that is used once. A reviewer may learn only those that a
// folder had while it was below the reviewed one, and the names of that folder's ancestors today.
func TestAReviewerLearnsNothingFromOutside(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed)
			admin, rita := s.Admin(t, tenant), s.User(t, tenant, "rita")
			c.record(t, admin, "")
			c.record(t, admin, plant(t, admin, "/mark1", "/mark1/mark2", "/mark1/mark2/mark3", "/mark1/mark2/mark4",
				"/mark5", "/mark5/mark6"))
			admin.Grant(t, "rita", id(2), read, create, update, remove, reviewAction)
			known := map[string]bool{}
			noteInside := func() {
				m := c.now()
				for _, inside := range m.ids(func(other string) bool { return m.holdsWithin(id(2), other) }) {
					known[m[inside].name], known[m[inside].description] = true, true
				}
			}
			noteInside()
			// Some seeds write little inside the grant, so the writes go on until there is enough to learn.
			for n := 10; n < 90 || len(known) <= 10; n += 2 {
				c.record(t, admin, c.writeMarks(t, d, admin, n))
				noteInside()
			}
			for _, ancestor := range c.now().lineage(id(2)) {
				known[c.now()[ancestor].name] = true
			}
			learnt := c.askEverything(t, rita)
			if len(learnt) < 10 {
				t.Errorf("the reviewer learnt only %v", learnt)
			}
			for mark, answer := range learnt {
				if !known[mark] {
					t.Fatalf("the reviewer learnt %s from %s", mark, answer)
				}
			}
			got := slices.Sorted(maps.Keys(listedPaths(t, rita, &pb.ListChangesRequest{})))
			var want []int64
			for revision := int64(1); revision <= c.head(); revision++ {
				before, after := c.trees[revision-1], c.trees[revision]
				if len(before.changesTo(after, func(f string) bool {
					return before.holdsWithin(id(2), f) || after.holdsWithin(id(2), f)
				})) > 0 {
					want = append(want, revision)
				}
			}
			equal(t, "the changes that the reviewer sees", got, want)
		}
	})
}

// A user writes throughout, and is given and denied read at random. It may learn only the marks that it could
// have read at some time.
func TestAReaderLearnsNothingFromWhenItCouldNotRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed)
			admin, ann := s.Admin(t, tenant), s.User(t, tenant, "ann")
			c.record(t, admin,
				plant(t, admin, "/mark1", "/mark1/mark2", "/mark1/mark2/mark3", "/mark5", "/mark5/mark6"))
			admin.Grant(t, "ann", "/", create, update, remove)
			known := map[string]bool{}
			look := func() {
				for _, mark := range marks.FindAllString(protojson.Format(everything(t, ann)), -1) {
					known[mark] = true
				}
			}
			var grant *pb.Grant
			for n := 10; n < 58; n += 2 {
				if n%16 == 0 && grant == nil {
					grant = admin.Grant(t, "ann", pick(d, "/", id(2)), read)
				} else if n%16 == 0 {
					must(t, admin.RevokeGrant, `{"id": %q}`, grant.GetId())
					grant = nil
				}
				look()
				c.record(t, admin, c.writeMarks(t, d, pick(d, admin, ann, ann), n))
				look()
			}
			admin.Grant(t, "ann", "/", read)
			c.record(t, admin, "")
			look()

			learnt := c.askEverything(t, ann)
			for after := int64(0); after < c.head(); after += 5 {
				changes, err := replay(t, ann, "", after, c.head())
				for _, mark := range marks.FindAllString(fmt.Sprint(changes, err), -1) {
					learnt[mark] = fmt.Sprint("a stream from revision ", after)
				}
			}
			if len(learnt) < 3 {
				t.Errorf("the reader learnt only %v", learnt)
			}
			for mark, answer := range learnt {
				if !known[mark] {
					t.Fatalf("the reader learnt %s from %s", mark, answer)
				}
			}
		}
	})
}

// writeMarks makes a random write that uses the marks n and n+1, and keeps the reviewed folder.
func (c *chronicle) writeMarks(t *testing.T, d dice, author *client, n int) string {
	t.Helper()
	m := c.now()
	one, other := pick(d, m.ids(nil)...), pick(d, m.ids(nil)...)
	steps := []string{
		creating(fmt.Sprintf(`"name": "mark%d", "description": "mark%d", "parent": %q`, n, n+1, one)),
		creating(fmt.Sprintf(`"name": "mark%d", "parent": %q`, n, pick(d, append(m.below(id(2)), id(2))...))),
		patching(one, fmt.Sprintf(`"name": "mark%d"`, n)),
		patching(one, fmt.Sprintf(`"description": "mark%d"`, n)),
		patching(one, fmt.Sprintf(`"parent": %q`, other)),
		patching(one, fmt.Sprintf(`"parent": %q, "name": "mark%d", "description": "mark%d"`, other, n, n+1)),
	}
	if !m.holdsWithin(one, id(2)) && len(m.below(one)) < 3 {
		steps = append(steps, deleting(one), ruleStep("merge", one, other))
	}
	reply, err := author.Apply(t.Context(), parse[*pb.ApplyRequest](t, plan(pick(d, steps...))))
	if err != nil && !fault.Cycle.Is(err) && !fault.Forbidden.Is(err) && !fault.NotFound.Is(err) {
		t.Fatal(err)
	}
	return reply.GetOutcome().GetChange()
}

// askEverything returns each mark in any answer or refusal that history gives a caller, with that answer.
func (c *chronicle) askEverything(t *testing.T, caller *client) map[string]string {
	t.Helper()
	learnt := map[string]string{}
	hear := func(reply proto.Message, err error) {
		answer := protojson.Format(reply) + fmt.Sprint(err)
		if reasonOf(err) == fault.Internal {
			t.Fatal(err)
		}
		for _, mark := range marks.FindAllString(answer, -1) {
			learnt[mark] = answer
		}
	}
	ctx := t.Context()
	hear(caller.ListChanges(ctx, &pb.ListChangesRequest{}))
	hear(caller.ListChanges(ctx, &pb.ListChangesRequest{Under: id(2)}))
	for revision := int64(0); revision <= c.head(); revision += 2 {
		hear(caller.Tree(ctx, &pb.TreeRequest{At: revisionMoment(revision)}))
		hear(caller.Diff(ctx, &pb.DiffRequest{
			Since: revisionMoment(revision), Preview: &pb.EffectQuery{Limit: 1000, Outline: revision%4 == 0},
		}))
		hear(caller.Undo(ctx, &pb.UndoRequest{Since: revisionMoment(revision), Partial: true, DryRun: true}))
	}
	for _, change := range c.changes {
		hear(caller.Diff(ctx, &pb.DiffRequest{Change: change}))
		hear(caller.Undo(ctx, &pb.UndoRequest{Change: change, DryRun: true}))
	}
	for _, folder := range c.now().ids(nil) {
		hear(caller.ListChanges(ctx, &pb.ListChangesRequest{Folder: folder}))
	}
	return learnt
}
