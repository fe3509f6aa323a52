package service_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// An outlineWalk follows every token of an outline, and collects the effects that it meets.
type outlineWalk struct {
	t       *testing.T
	page    func(*pb.EffectQuery) *pb.Preview
	limit   uint32
	effects []string
}

func effectLine(e *pb.Effect) string {
	return fmt.Sprint(e.GetKind(), " ", e.GetId(), " ", e.GetBefore(), " ", e.GetAfter())
}

func (w *outlineWalk) branch(b *pb.Branch) {
	first := len(w.effects)
	if b.GetEffect() != nil {
		w.effects = append(w.effects, effectLine(b.GetEffect()))
	}
	for part := b; ; {
		for _, inner := range part.GetBranches() {
			if inner.GetKind() != b.GetKind() || !strings.HasPrefix(inner.GetPath(), b.GetPath()) {
				w.t.Errorf("%v is inside %v", inner, b.GetPath())
			}
			w.branch(inner)
		}
		equal(w.t, "the effects met and unlisted in "+b.GetPath(), int64(len(w.effects)-first)+part.GetUnlisted(),
			b.GetCount())
		if part.GetNextPageToken() == "" {
			return
		}
		part = w.page(&pb.EffectQuery{
			Outline: true, Limit: w.limit, PageToken: part.GetNextPageToken(),
		}).GetBranches()[0]
		equal(w.t, "the path that a token leads to", part.GetPath(), b.GetPath())
	}
}

func TestAnOutlineLeadsToEachEffectOnce(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t, server.Config{})
	for seed := range seeds(t, 3) {
		random, admin := rand.New(rand.NewPCG(uint64(seed), 0)), s.Admin(t, fmt.Sprint("tenant ", seed))
		// Few names make many same-named siblings, and the first two folders are wide.
		folders := func(from, to int) (made []*pb.NewFolder) {
			for i := from; i < to; i++ {
				f := &pb.NewFolder{Id: id(i), Name: fmt.Sprint("n/", random.IntN(3+random.IntN(2)*60))}
				if i > 2 {
					f.Parent = id([]int{random.IntN(2), random.IntN(i)}[random.IntN(2)])
				}
				made = append(made, f)
			}
			return made
		}
		since := send(t, admin.Create, &pb.CreateRequest{Folders: folders(0, 150)}).GetRevision()
		send(t, admin.Create, &pb.CreateRequest{Folders: folders(150, 250)})
		patches := &pb.UpdateRequest{}
		for i := 4; i < 150; i++ {
			patch := []*pb.Patch{
				{Name: new("renamed")}, {Parent: new(id(random.IntN(3)))}, {AddTags: []string{"tag"}},
			}[random.IntN(3)]
			patches.Folders = append(patches.Folders, &pb.FolderPatch{Id: id(i), Patch: patch})
		}
		send(t, admin.Update, patches)
		last := send(t, admin.Delete, &pb.DeleteRequest{Ids: []string{id(1)}, Recursive: true}).GetRevision()

		page := func(query *pb.EffectQuery) *pb.Preview {
			diff := send(t, admin.Diff, &pb.DiffRequest{Since: revisionMoment(since), Preview: query})
			equal(t, "the revision", diff.GetRevision(), last)
			return diff.GetPreview()
		}
		want := sorted(column(page(&pb.EffectQuery{Limit: 1000}).GetEffects(), effectLine))
		for _, limit := range []uint32{1, 30, 1000} {
			w := &outlineWalk{t: t, page: page, limit: limit}
			for _, b := range page(&pb.EffectQuery{Outline: true, Limit: limit}).GetBranches() {
				w.branch(b)
			}
			equal(t, fmt.Sprint("the effects with the limit ", limit), sorted(w.effects), want)
		}
	}
}

func TestAnOutlineKeepsExceptionsInSight(t *testing.T) {
	t.Parallel()
	admin := testserver.Start(t, server.Config{}).Admin(t, "default")
	paths := []string{"/Legal/Contracts/2020", "/Sorted/Z"}
	for i := range 60 {
		paths = append(paths, fmt.Sprint("/Uploads/IMG ", i))
	}
	plant(t, admin, paths...)
	const plan = `{"dry_run": true, "preview": {"outline": true, "limit": 5 %s}, "steps": [
		{"move": {"from": "/Uploads/IMG {n}", "to": "/Sorted/{n}"}},
		{"move": {"from": "/Legal/Contracts", "to": "/Sorted/"}},
		{"update": {"from": "/Sorted/7", "patch": {"description": "Seven"}}}]}`
	moves := must(t, admin.Apply, plan, "").GetOutcome().GetPreview().GetBranches()[0]
	equal(t, "the origins", column(moves.GetOrigins(), func(o *pb.Origin) string {
		return fmt.Sprint(o.GetPath(), " ", o.GetCount())
	}), []string{"/Uploads 60", "/Legal 1"})
	equal(t, "the order", column(moves.GetBranches(), (*pb.Branch).GetPath),
		[]string{"/Sorted/Contracts", "/Sorted/0", "/Sorted/1", "/Sorted/2", "/Sorted/3"})
	equal(t, "renamed, edited and unlisted", []int64{moves.GetRenamed(), moves.GetEdited(), moves.GetUnlisted()},
		[]int64{60, 1, 56})
	equal(t, "the fields", moves.GetFields(), []pb.Field{pb.Field_FIELD_DESCRIPTION})
	refused(t, fault.InvalidQuery, admin.Apply, plan, `, "page_token": "eyJvIjowLCJlIjo5OTl9"`) // {"o":0,"e":999}
}
