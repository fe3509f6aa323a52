package service_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
)

// An actionSet has a bit for each action.
type actionSet uint

func actionSetOf(actions ...pb.Action) (set actionSet) {
	for _, action := range actions {
		set |= 1 << action
	}
	return set
}

// A scene is one state of a tenant, from which it is plain who may do what with each id.
type scene struct {
	library
	grants []*pb.Grant
}

// ids returns every id that stands for a folder.
func (s scene) ids() []string {
	return append(s.tree.ids(nil), slices.Sorted(maps.Keys(s.forwards))...)
}

// access sums a user's grants on the folder that an id stands for.
func (s scene) access(user, id string) (held actionSet) {
	lineage := s.tree.lineage(s.survivor(id))
	for _, grant := range s.grants {
		if grant.GetSubject().GetUser() == user && slices.Contains(lineage, grant.GetFolder()) {
			held |= actionSetOf(grant.GetActions()...)
		}
	}
	return held
}

func (s scene) reads(user, id string) bool { return s.access(user, id)&actionSetOf(read) != 0 }

// keepers returns the folders that have a secret as their description.
func (s scene) keepers(secret string) []string {
	return s.tree.ids(func(id string) bool { return s.tree[id].description == secret })
}

func (s scene) knows(user, secret string) bool {
	return slices.ContainsFunc(s.keepers(secret), func(id string) bool { return s.reads(user, id) })
}

// A world is a tenant in which random writes, grants and holds happen. Each folder that it plants has a
// description of its own, a secret, which only copies and merges spread.
type world struct {
	dice
	admin   *client
	grants  []*pb.Grant
	changes []string
	planted int
}

// worldUsers get random grants. The agent "helper" and the reviewer "rita" get theirs on whole branches.
var worldUsers = []string{"ana", "bob", "helper", "rita"}

func newWorld(t *testing.T, s *testserver.Server, seed int) *world {
	w := &world{dice: newDice(seed), admin: s.Admin(t, t.Name())}
	w.replenish(t)
	for range 6 {
		w.grant(t, w.scene(t, ""))
	}
	return w
}

// replenish keeps the tree large enough, and gives the helper and the reviewer most of its branches.
func (w *world) replenish(t *testing.T) {
	m, request := w.scene(t, "").tree, &pb.CreateRequest{}
	for len(m) < 20 {
		w.planted++
		f := &pb.NewFolder{
			Id:     w.id(),
			Name:   pick(w.dice, ruleNames...),
			Parent: pick(w.dice, append(m.ids(nil), "", "")...),
		}
		if !w.oneIn(3) {
			f.Description = fmt.Sprint("secret ", w.planted)
		}
		m[f.GetId()] = node{name: f.GetName(), parent: f.GetParent()}
		request.Folders = append(request.Folders, f)
	}
	if len(request.GetFolders()) == 0 {
		return
	}
	send(t, w.admin.Create, request)
	for _, f := range request.GetFolders() {
		if f.GetParent() == "" && !w.oneIn(4) {
			w.grants = append(w.grants, w.admin.Grant(t, "helper", f.GetId(), read, create, update, remove))
		}
		if f.GetParent() == "" && !w.oneIn(3) {
			w.grants = append(w.grants, w.admin.Grant(t, "rita", f.GetId(), read, reviewAction))
		}
	}
}

// scene reads the tree as it is, or as a draft or proposal would leave it.
func (w *world) scene(t *testing.T, proposal string) scene { return w.sceneOf(t, w.admin, proposal) }

func (w *world) sceneOf(t *testing.T, c *client, draft string, leaveOut ...string) scene {
	t.Helper()
	request := parse[*pb.ReadRequest](t, `{"limit": -1, "fields": ["*", "merged_ids", "holds"]}`)
	request.Draft, request.LeaveOut = draft, leaveOut
	folders := send(t, c.Read, request).GetFolders()
	s := scene{library{modelOf(folders), map[string]string{}, map[string]int64{}}, slices.Clone(w.grants)}
	for _, f := range folders {
		for _, id := range f.GetMergedIds() {
			s.forwards[id] = f.GetId()
		}
		s.holds[f.GetId()] = valueOf(f, pb.Field_FIELD_HOLDS).(int64)
	}
	return s
}

// grant gives a user a grant on a folder where it has none.
func (w *world) grant(t *testing.T, s scene) {
	user, folder := pick(w.dice, "ana", "bob"), pick(w.dice, s.tree.ids(nil)...)
	isThere := func(g *pb.Grant) bool { return g.GetFolder() == folder && g.GetSubject().GetUser() == user }
	if !slices.ContainsFunc(w.grants, isThere) {
		actions := pick(w.dice, []pb.Action{read}, []pb.Action{read}, []pb.Action{read, update}, []pb.Action{create})
		w.grants = append(w.grants, w.admin.Grant(t, user, folder, actions...))
	}
}

// step makes up one step of any kind on some of a tree's folders.
func (w *world) step(m model) string {
	one, other := pick(w.dice, m.ids(nil)...), pick(w.dice, m.ids(nil)...)
	inner := pick(w.dice, append(m.below(one), one)...)
	switch w.IntN(13) {
	case 0, 1:
		return w.rule(m).step()
	case 2:
		step, _, _ := w.dice.step(m)
		return protojson.Format(step)
	case 3:
		return ruleStep("merge", one, other)
	case 4, 9:
		return ruleStep("copy", one, other+"/")
	case 5:
		return patching(one, fmt.Sprintf(`"name": %q`, pick(w.dice, ruleNames...)))
	case 6:
		return pick(w.dice, deleting(inner), patching(one, `"description": "changed"`))
	case 7: // A new folder takes one in, and is then merged, moved or deleted.
		made := w.id()
		steps := []string{
			creating(fmt.Sprintf(`"id": %q, "name": "new", "parent": %q`, made, m[one].parent)),
			pick(w.dice, ruleStep("merge", one, made), ruleStep("copy", one, made+"/")),
			pick(
				w.dice,
				ruleStep("merge", made, other),
				patching(made, fmt.Sprintf(`"parent": %q`, other)),
				deleting(made),
			),
		}
		return strings.Join(steps, ",")
	case 8, 10: // Something is taken out of a folder, which then goes elsewhere.
		away := pick(w.dice, m.ids(nil)...)
		last := pick(w.dice, patching(one, fmt.Sprintf(`"parent": %q`, other)), ruleStep("merge", one, other))
		return patching(inner, fmt.Sprintf(`"parent": %q`, away)) + "," + last
	}
	return patching(one, fmt.Sprintf(`"parent": %q`, other))
}

// write makes up a plan or an undo. more has further members of the request.
func (w *world) write(m model, more string) attempt {
	if len(w.changes) > 0 && w.oneIn(4) {
		change := pick(w.dice, w.changes[max(0, len(w.changes)-4):]...)
		which := fmt.Sprintf(pick(w.dice, `"change": %q`, `"change": %q`, `"since": {"change": %q}`), change)
		return attempt{"Undo", fmt.Sprintf(`{%s, "partial": true, %s}`, which, more)}
	}
	steps := list(1+w.IntN(2), func(int) string { return w.step(m) })
	return attempt{"Apply", fmt.Sprintf(`{"steps": [%s], %s}`, steps, more)}
}

// try sends a write, which may be refused but must not fail in the server.
func (w *world) try(t *testing.T, c *client, a attempt) (*pb.Outcome, error) {
	t.Helper()
	reply, err := invoke(t.Context(), t, c, a.name, a.request)
	t.Log(a.name, strings.Join(strings.Fields(a.request), " "), err)
	if fault.Internal.Is(err) {
		t.Fatal(err)
	}
	outcome := reply.(interface{ GetOutcome() *pb.Outcome }).GetOutcome()
	if outcome.GetChange() != "" {
		w.changes = append(w.changes, outcome.GetChange())
	}
	return outcome, err
}

// disturb makes one write, grant, revocation or hold as the admin. It prefers some folders, and what is around them.
func (w *world) disturb(t *testing.T, admin *client, near ...string) {
	t.Helper()
	s := w.scene(t, "")
	if len(s.tree) == 0 {
		return
	}
	near = slices.DeleteFunc(slices.Clone(near), func(id string) bool { return s.pathIfLive(id) == "" })
	folder := pick(w.dice, append(near, pick(w.dice, s.tree.ids(nil)...))...)
	switch roll := w.IntN(10); {
	case roll == 0:
		w.grant(t, scene{library: library{tree: model{folder: node{}}}})
	case roll == 1 && len(w.grants) > 0:
		i := w.IntN(len(w.grants))
		must(t, admin.RevokeGrant, `{"id": %q}`, w.grants[i].GetId())
		w.grants = slices.Delete(w.grants, i, i+1)
	case roll == 2:
		const hold = `{"holds": [{"folder": %q, "holder": "files", "count": %d, "follows_merges": %t}]}`
		must(t, admin.SetHolds, hold, folder, w.IntN(4), !w.oneIn(4))
	case roll < 7:
		name, parent := pick(w.dice, ruleNames...), pick(w.dice, s.tree.ids(nil)...)
		step := pick(w.dice,
			creating(fmt.Sprintf(`"id": %q, "name": %q, "parent": %q`, w.id(), name, folder)),
			creating(fmt.Sprintf(`"id": %q, "name": %q, "parent": %q`, w.id(), name, folder)),
			patching(folder, fmt.Sprintf(`"name": %q`, name)),
			patching(folder, fmt.Sprintf(`"parent": %q`, parent)),
			patching(folder, `"description": "edited meanwhile"`))
		_, _ = w.try(t, admin, attempt{"Apply", plan(step)})
	default:
		_, _ = w.try(t, admin, w.write(s.tree, `"brief": true`))
	}
}
