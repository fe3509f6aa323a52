package service_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	pb "github.com/folderd/folderd/proto/folder/v1"
)

// A model is a tree kept the plainest way: each folder by id, with a pointer to its parent.
type model map[string]node

type node struct{ name, parent, description, tags string }

func nodeOf(f *pb.Folder) node {
	return node{f.GetName(), f.GetParent(), f.GetDescription(), strings.Join(f.GetTags(), ",")}
}

func modelOf(folders []*pb.Folder) model {
	m := model{}
	for _, f := range folders {
		m[f.GetId()] = nodeOf(f)
	}
	return m
}

func (m model) ids(keep func(id string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(id string) bool { return keep != nil && !keep(id) })
}

// lineage lists a folder and its ancestors, upward. On a cycle it is longer than the tree.
func (m model) lineage(id string) (ids []string) {
	for ; id != "" && len(ids) <= len(m); id = m[id].parent {
		ids = append(ids, id)
	}
	return ids
}

func (m model) children(parent string) []string {
	return m.ids(func(id string) bool { return m[id].parent == parent })
}

func (m model) below(root string) []string {
	return m.ids(func(id string) bool { return slices.Contains(m.lineage(id)[1:], root) })
}

func (m model) path(id string) (path string) {
	for _, id := range m.lineage(id) {
		path = "/" + strings.NewReplacer(`\`, `\\`, `/`, `\/`).Replace(m[id].name) + path
	}
	return path
}

func (m model) countsTo(after model) *pb.Counts {
	counts := &pb.Counts{}
	for id, is := range after {
		switch was, existed := m[id]; {
		case !existed:
			counts.Created++
		case was.parent != is.parent:
			counts.Moved++
		case was != is:
			counts.Updated++
		}
	}
	counts.Deleted = int64(len(m)-len(after)) + counts.GetCreated()
	return counts
}

// check compares the server's tree with the model, along with all that it derives from ancestry.
func (m model) check(t testing.TB, admin *client) {
	t.Helper()
	folders := everything(t, admin).GetFolders()
	equal(t, "the tree", modelOf(folders), m)
	for _, f := range folders {
		equal(t, "path, depth and child_count",
			fmt.Sprint(f.GetPath(), f.GetDepth(), f.GetChildCount()),
			fmt.Sprint(m.path(f.GetId()), len(m.lineage(f.GetId())), len(m.children(f.GetId()))))
	}
	parents := m.ids(func(id string) bool { return len(m.children(id)) > 0 })
	for _, root := range parents[:min(len(parents), 2)] {
		under := must(t, admin.Read,
			`{"limit": -1, "filter": {"condition": {"field": "FIELD_ID", "operator": "OPERATOR_UNDER", "texts": [%q]}}}`, root)
		equal(t, "the folders under "+root, idsOf(under.GetFolders()), m.below(root))
	}
}

// dice makes the random choices of one seeded run.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) id() string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", d.Uint32(), d.Uint64()>>16)
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

var names = []string{
	"a", "A", "b", "Logos", "logos", "x/y", `back\slash`, " spaced ", "\u00c9t\u00e9", "e\u0301te\u0301", "100%", "a_b",
	"年度报告",
}

// ref names a folder by its id or, where that is clear, now and then by its path.
func (d dice) ref(m model, id string) string {
	if id == "" {
		return "/"
	}
	for _, step := range m.lineage(id) {
		if len(m.ids(func(other string) bool {
			return m[other].parent == m[step].parent && m[other].name == m[step].name
		})) != 1 {
			return id
		}
	}
	return pick(d, id, strings.ToUpper(id), m.path(id))
}

// step makes up a write. It returns the tree that this leaves, or the reason to refuse it.
func (d dice) step(m model) (*pb.Step, model, fault.Reason) {
	after, step, reason := maps.Clone(m), &pb.Step{}, allowed
	switch roll := d.IntN(10); {
	case len(m) < 8 || roll < 3 && len(m) < 30:
		step.Kind = &pb.Step_Create{Create: d.create(after)}
	case roll < 7:
		step.Kind = &pb.Step_Update{Update: d.updateEach(m, after)}
	case roll < 8:
		step.Kind = &pb.Step_Update{Update: d.updateByQuery(m, after)}
	default:
		step.Kind = &pb.Step_Delete{Delete: d.delete(m, after)}
	}
	for id, f := range after {
		if _, there := after[f.parent]; !there && f.parent != "" {
			if reason = fault.InvalidForeignKey; step.GetDelete() != nil {
				reason = fault.NotEmpty
			}
		} else if len(after.lineage(id)) > len(after) {
			reason = fault.Cycle
		}
	}
	if reason != allowed {
		after = m
	}
	return step, after, reason
}

func (d dice) create(after model) *pb.CreateStep {
	step := &pb.CreateStep{}
	for range 1 + d.IntN(4) {
		f := &pb.NewFolder{
			Id: d.id(), Name: pick(d, names...), Parent: pick(d, append(after.ids(nil), "")...),
			Description: pick(d, "", "", "Draft", "old logos"),
			Tags:        pick(d, nil, nil, []string{"red"}, []string{"Red", "big one"}),
		}
		if d.oneIn(40) {
			f.Parent = d.id()
		}
		after[f.GetId()] = node{f.GetName(), f.GetParent(), f.GetDescription(), strings.Join(f.GetTags(), ",")}
		step.Folders = slices.Insert(step.GetFolders(), d.IntN(len(step.GetFolders())+1), f)
	}
	return step
}

// patch makes up a patch, and applies it to the folders.
func (d dice) patch(m, after model, ids ...string) *pb.Patch {
	p, parent := &pb.Patch{}, pick(d, append(m.ids(nil), "")...)
	if !d.oneIn(3) {
		p.Parent = new(d.ref(m, parent))
	}
	if d.oneIn(4) {
		p.Description = new(pick(d, "", "Draft", "final"))
	}
	if d.oneIn(4) {
		p.Tags = &pb.Tags{Values: pick(d, nil, []string{"red"}, []string{"blue", "red"})}
	}
	if p.Parent == nil || d.oneIn(4) {
		p.Name = new(pick(d, names...))
	}
	for _, id := range ids {
		f := after[id]
		if p.Parent != nil {
			f.parent = parent
		}
		if p.Name != nil {
			f.name = p.GetName()
		}
		if p.Description != nil {
			f.description = p.GetDescription()
		}
		if p.Tags != nil {
			f.tags = strings.Join(p.GetTags().GetValues(), ",")
		}
		after[id] = f
	}
	return p
}

func (d dice) updateEach(m, after model) *pb.UpdateStep {
	step := &pb.UpdateStep{}
	for range 1 + d.IntN(5) {
		id := pick(d, m.ids(nil)...)
		step.Folders = append(step.Folders, &pb.FolderPatch{Id: d.ref(m, id), Patch: d.patch(m, after, id)})
	}
	return step
}

func (d dice) updateByQuery(m, after model) *pb.UpdateStep {
	name := pick(d, names...)
	condition := &pb.Condition{Field: pb.Field_FIELD_NAME, Operator: pb.Operator_OPERATOR_IN, Texts: []string{name}}
	return &pb.UpdateStep{
		Query: &pb.Query{Filter: &pb.Filter{Kind: &pb.Filter_Condition{Condition: condition}}},
		Patch: d.patch(m, after, m.ids(func(id string) bool { return m[id].name == name })...),
	}
}

func (d dice) delete(m, after model) *pb.DeleteStep {
	step := &pb.DeleteStep{Recursive: d.oneIn(2)}
	for range 1 + d.IntN(2) {
		id := pick(d, m.ids(nil)...)
		step.Ids = append(step.Ids, d.ref(m, id))
		if delete(after, id); step.GetRecursive() {
			for _, id := range m.below(id) {
				delete(after, id)
			}
		}
	}
	return step
}

// perform sends a step through the RPC of its own kind.
func perform(t testing.TB, c *client, step *pb.Step) (*pb.Outcome, error) {
	if s := step.GetCreate(); s != nil {
		reply, err := c.Create(t.Context(), &pb.CreateRequest{Folders: s.GetFolders()})
		return reply.GetOutcome(), err
	}
	if s := step.GetUpdate(); s != nil {
		reply, err := c.Update(t.Context(),
			&pb.UpdateRequest{Folders: s.GetFolders(), Patch: s.GetPatch(), Query: s.GetQuery()})
		return reply.GetOutcome(), err
	}
	reply, err := c.Delete(t.Context(),
		&pb.DeleteRequest{Ids: step.GetDelete().GetIds(), Recursive: step.GetDelete().GetRecursive()})
	return reply.GetOutcome(), err
}
