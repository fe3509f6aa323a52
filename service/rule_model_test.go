package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// ruleNames are few, and several match each other loosely, so that rules often collide.
var ruleNames = []string{"a", "A", "b", "b ", "c", "it's", "It’s"}

func loosely(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "’", "'")
}

// A library is a model tree, along with where merged ids lead and what is held under each id.
type library struct {
	tree     model
	forwards map[string]string
	holds    map[string]int64
}

// survivor returns the live folder that an id leads to, or "" if it leads to none.
func (l library) survivor(id string) string {
	for ; id != ""; id = l.forwards[id] {
		if _, live := l.tree[id]; live {
			break
		}
	}
	return id
}

// heldBelow sums the holds that count for a folder or for one below it.
func (l library) heldBelow(folder string) (total int64) {
	for id, count := range l.holds {
		if slices.Contains(l.tree.lineage(l.survivor(id)), folder) {
			total += count
		}
	}
	return total
}

// check compares the server's tree, forwards and holds with the library's.
func (l library) check(t *testing.T, admin *client) {
	t.Helper()
	l.tree.check(t, admin)
	merged, held := map[string][]string{}, map[string]int64{}
	for _, id := range slices.Sorted(maps.Keys(l.forwards)) {
		merged[l.survivor(id)] = append(merged[l.survivor(id)], id)
	}
	for id, count := range l.holds {
		held[l.survivor(id)] += count
	}
	equal(t, "the holds that lead to no folder", held[""], 0)
	for _, f := range must(t, admin.Read, `{"limit": -1, "fields": ["holds", "merged_ids", "total_holds", "descendant_count"]}`).GetFolders() {
		var count int64
		for _, hold := range f.GetHolds() {
			count += hold.GetCount()
		}
		equal(t, "merged_ids, holds, total_holds and descendant_count",
			fmt.Sprint(sorted(f.GetMergedIds()), count, f.GetTotalHolds(), f.GetDescendantCount()),
			fmt.Sprint(merged[f.GetId()], held[f.GetId()], l.heldBelow(f.GetId()), len(l.tree.below(f.GetId()))))
	}
}

// A modelRule is a step, and what the model expects of it.
type modelRule struct {
	action, from, to string
	matches          []string
	// into makes a copy give the children of from to its matches.
	into string
	// except is a folder to leave alone, and unmatched says that from matched nothing even without it.
	except            string
	unmatched         bool
	optional, similar bool
	// destination gives a match's new place: an existing folder, and the names from there down.
	destination func(match string) (ancestor string, names []string)
}

func (r modelRule) step() string {
	body := fmt.Sprintf(`"to": %q, "into": %q, "similar": %t`, r.to, r.into, r.similar)
	switch r.action {
	case "update":
		body = `"patch": {"add_tags": ["seen"], "remove_tags": ["red"]}`
	case "delete":
		body = `"recursive": true`
	}
	return fmt.Sprintf(`{%q: {"from": %q, %s}, "optional": %t, "except": %q}`,
		r.action, r.from, body, r.optional, strings.Fields(r.except))
}

// rule returns a random step, with some of the options that narrow or widen it.
func (d dice) rule(m model) modelRule {
	r := d.plainRule(m)
	r.unmatched, r.optional = len(r.matches) == 0, d.oneIn(3)
	r.similar = r.action == "merge" && r.to == "" && d.oneIn(2)
	switch {
	case r.action == "copy" && d.oneIn(2):
		r.from, r.into, r.to = pick(d, m.ids(nil)...), r.from, ""
	case r.action == "merge" && d.oneIn(6):
		top := pick(d, m.ids(func(id string) bool { return m[id].parent == "" })...)
		dissolve := func(string) (string, []string) { return "", nil }
		return modelRule{action: "merge", from: top, to: "/", matches: []string{top}, destination: dissolve}
	case r.action != "copy" && d.oneIn(3):
		r.except = pick(d, m.ids(nil)...)
		r.matches = slices.DeleteFunc(r.matches, func(id string) bool {
			return slices.Contains(m.lineage(id), r.except)
		})
	}
	return r
}

func (d dice) plainRule(m model) modelRule {
	r := modelRule{action: pick(d, "move", "move", "merge", "merge", "merge", "copy", "copy", "update", "delete")}
	name, other, folder := pick(d, ruleNames...), pick(d, ruleNames...), pick(d, m.ids(nil)...)
	isNamed := func(id string) bool { return loosely(m[id].name) == loosely(name) }
	switch d.IntN(4) {
	case 0:
		r.from, r.matches = folder, []string{folder}
	case 1:
		r.from, r.matches = "/{p:**}/"+name, m.ids(isNamed)
	case 2:
		r.from, r.matches = "/**/"+name+"/*", m.ids(func(id string) bool { return isNamed(m[id].parent) })
	default:
		r.from = "/" + name + "/**"
		r.matches = m.ids(func(id string) bool {
			lineage := m.lineage(id)
			return len(lineage) > 1 && isNamed(lineage[len(lineage)-1])
		})
	}
	switch parent := pick(d, m.ids(nil)...); {
	case r.action == "merge" && d.oneIn(4):
		r.destination = func(id string) (string, []string) { return m[id].parent, []string{m[id].name} }
	case strings.Contains(r.from, "{p") && r.action != "copy" && d.oneIn(2):
		r.to = "/{p}/" + other
		r.destination = func(id string) (string, []string) { return m[id].parent, []string{other} }
	case d.oneIn(3):
		made := "new " + d.id()[:8]
		r.to = "/" + made + "/inner/"
		r.destination = func(id string) (string, []string) { return "", []string{made, "inner", m[id].name} }
	default:
		r.to = parent + "/"
		r.destination = func(id string) (string, []string) { return parent, []string{m[id].name} }
	}
	return r
}

// loosePath is a folder's path in the form in which merges compare names.
func (m model) loosePath(id string) (path string) {
	for _, id := range m.lineage(id) {
		path = "/" + loosely(m[id].name) + path
	}
	return path
}

// pathAfter works out where a move or merge leaves a folder. It is "cycle" if that is inside itself.
func (r modelRule) pathAfter(m model, id string) (path string) {
	for range len(m) + 1 {
		if id == "" {
			return path
		}
		ancestor, names := m[id].parent, []string{m[id].name}
		if slices.Contains(r.matches, id) {
			ancestor, names = r.destination(id)
		}
		for _, name := range slices.Backward(names) {
			path = "/" + loosely(name) + path
		}
		id = ancestor
	}
	return "cycle"
}

// refusals lists the reasons for which the rule may be refused, and says whether it has to be.
func (r modelRule) refusals(l library) (reasons []fault.Reason, certain bool) {
	m := l.tree
	anyMatch := func(test func(id string) bool) bool { return slices.ContainsFunc(r.matches, test) }
	carriesException := anyMatch(func(id string) bool { return slices.Contains(m.lineage(r.except), id) })
	if r.except != "" && (carriesException || r.action == "merge") {
		reasons = append(reasons, fault.InvalidPayload)
	}
	switch {
	case r.unmatched && !r.optional:
		return []fault.Reason{fault.NotFound}, true
	case r.action == "delete" && carriesException:
		return reasons, true
	case r.to == "/":
		return []fault.Reason{fault.InUse}, false
	case r.action == "update":
		return nil, false
	case r.action == "delete":
		if anyMatch(func(id string) bool { return l.heldBelow(id) > 0 }) {
			return []fault.Reason{fault.InUse}, true
		}
		return nil, false
	case r.action == "copy":
		return []fault.Reason{fault.Cycle, fault.AmbiguousPath}, false
	}
	if strings.Contains(r.to, "{p") {
		reasons = append(reasons, fault.AmbiguousPath) // The parent's path may go through same-named siblings.
	}
	if anyMatch(func(id string) bool { return r.pathAfter(m, id) == "cycle" }) {
		reasons, certain = append(reasons, fault.Cycle), r.action == "move"
	}
	if r.action == "merge" {
		return append(reasons, fault.Cycle), false // A survivor may be inside a folder that it would take in.
	}
	place := func(id string) (place string, moves bool) {
		ancestor, names := m[id].parent, []string{m[id].name}
		if slices.Contains(r.matches, id) {
			ancestor, names = r.destination(id)
		}
		return fmt.Sprint(ancestor, column(names, loosely)),
			ancestor != m[id].parent || !slices.Equal(names, []string{m[id].name})
	}
	for _, id := range r.matches {
		wanted, moves := place(id)
		if moves && len(m.ids(func(other string) bool { taken, _ := place(other); return taken == wanted })) > 1 {
			return append(reasons, fault.RecordNotUnique), true
		}
	}
	return reasons, certain
}

// checkResult compares the library that a rule left with the one before it.
func (r modelRule) checkResult(t *testing.T, before, after library) {
	t.Helper()
	m := before.tree
	want := maps.Clone(m)
	for _, id := range m.ids(func(id string) bool {
		return r.except != "" && slices.Contains(m.lineage(id), r.except)
	}) {
		equal(t, "a folder in except", after.tree[id], m[id])
		equal(t, "the ancestors of a folder in except", after.tree.lineage(id), m.lineage(id))
	}
	switch r.action {
	case "move", "merge":
		for id, f := range m {
			survivor := after.survivor(id)
			if r.to == "/" && id == r.from {
				equal(t, "what a dissolved folder's id leads to", survivor, "")
				continue
			}
			equal(t, "the new path of "+m.path(id), after.tree.loosePath(survivor), r.pathAfter(m, id))
			equal(t, "a move keeps every folder", survivor == id || r.action == "merge", true)
			equal(t, "the survivor has a description", f.description == "" || after.tree[survivor].description != "",
				true)
			contains(t, after.tree[survivor].tags, strings.Split(f.tags, ",")...)
		}
		return
	case "copy":
		paths := column(after.tree.ids(nil), after.tree.loosePath)
		for _, match := range r.matches {
			ancestor, names := r.destination(match)
			source, root := match, m.loosePath(ancestor)+"/"+strings.Join(column(names, loosely), "/")
			if r.into != "" {
				source, root = r.from, m.loosePath(match)
			}
			for _, id := range append(m.below(source), source) {
				copied := root + strings.TrimPrefix(m.loosePath(id), m.loosePath(source))
				equal(t, "the copy "+copied+" exists", slices.Contains(paths, copied), true)
			}
		}
		maps.Copy(want, after.tree)
		maps.Copy(want, m) // What was there stays as it was.
	case "update":
		for _, id := range r.matches {
			f := want[id]
			tags := slices.DeleteFunc(strings.Split(f.tags, ","), func(tag string) bool {
				return tag == "" || tag == "red"
			})
			if !slices.Contains(tags, "seen") {
				tags = append(tags, "seen")
			}
			f.tags = strings.Join(tags, ",")
			want[id] = f
		}
	case "delete":
		maps.DeleteFunc(want, func(id string, _ node) bool {
			return slices.ContainsFunc(m.lineage(id), func(above string) bool {
				return slices.Contains(r.matches, above)
			})
		})
	}
	equal(t, "the tree", after.tree, want)
}

// run previews a rule and then applies it. It returns the library that this leaves, and the change.
func (l library) run(t *testing.T, admin *client, r modelRule) (library, string) {
	t.Helper()
	request := parse[*pb.ApplyRequest](t, `{"dry_run": true, "preview": {"limit": 1000}, "steps": [%s]}`, r.step())
	dry, dryErr := admin.Apply(t.Context(), request)
	request.DryRun, request.Confirm = false, dry.GetOutcome().GetConfirm()
	done, err := admin.Apply(t.Context(), request)
	equal(t, "the verdict of the real run", fmt.Sprint(err), fmt.Sprint(dryErr))
	if reasons, certain := r.refusals(l); err == nil && certain || err != nil && !slices.Contains(reasons, reasonOf(err)) {
		t.Fatalf("got %v, want one of %v", err, reasons)
	}
	if err != nil {
		return l, ""
	}

	after := library{modelOf(everything(t, admin).GetFolders()), maps.Clone(l.forwards), l.holds}
	preview := dry.GetOutcome().GetPreview()
	var created, wantCreated []string
	for _, e := range preview.GetEffects() {
		switch e.GetKind() {
		case pb.EffectKind_EFFECT_KIND_MERGED:
			after.forwards[e.GetId()] = e.GetMergedInto()
		case pb.EffectKind_EFFECT_KIND_CREATED:
			created = append(created, e.GetAfter())
		default:
			equal(t, "the path that the preview showed", e.GetAfter(), after.pathIfLive(e.GetId()))
		}
	}
	for _, id := range after.tree.ids(func(id string) bool { return l.pathIfLive(id) == "" }) {
		wantCreated = append(wantCreated, after.tree.path(id))
	}
	equal(t, "the new folders that the preview showed", sorted(created), sorted(wantCreated))
	counts := l.tree.countsTo(after.tree)
	counts.Merged = int64(len(after.forwards) - len(l.forwards))
	equal(t, "the counts of the dry run", cmp.Or(preview.GetCounts(), &pb.Counts{}), counts)
	equal(t, "the counts of the real run", done.GetOutcome().GetCounts(), counts)
	r.checkResult(t, l, after)
	return after, done.GetOutcome().GetChange()
}

func (l library) pathIfLive(id string) string {
	if _, live := l.tree[id]; !live {
		return ""
	}
	return l.tree.path(id)
}

func newLibrary(t *testing.T, admin *client, d dice) library {
	l := library{model{}, map[string]string{}, map[string]int64{}}
	request := &pb.CreateRequest{}
	for range 24 {
		f := &pb.NewFolder{
			Id: d.id(), Name: pick(d, ruleNames...), Parent: pick(d, append(l.tree.ids(nil), "", "", "")...),
			Description: pick(d, "", "", "Draft"), Tags: pick(d, nil, nil, []string{"red"}, []string{"blue"}),
		}
		l.tree[f.GetId()] = node{f.GetName(), f.GetParent(), f.GetDescription(), strings.Join(f.GetTags(), ",")}
		request.Folders = append(request.Folders, f)
	}
	send(t, admin.Create, request)
	return l
}

func TestRandomRulesAgreeWithTheModelAndUndoExactly(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		applied := map[string]int{}
		for seed := range allSeeds(t, 6) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d, admin := newDice(seed), s.Admin(t, t.Name())
				l := newLibrary(t, admin, d)
				holdable := l.tree.ids(func(string) bool { return d.oneIn(3) })
				var changes []string
				var earlier []library
				for step := 0; step < 12 && len(l.tree) > 0 && len(l.tree) < 100; step++ {
					if id, count := pick(d, append(holdable, "")...), d.Int64N(5); l.survivor(id) != "" {
						must(t, admin.SetHolds,
							`{"holds": [{"folder": %q, "holder": "files", "count": %d, "follows_merges": true}]}`, id,
							count)
						l.holds[id] = count
					}
					r := d.rule(l.tree)
					t.Log(r.step())
					after, change := l.run(t, admin, r)
					if change != "" {
						changes, earlier = append(changes, change), append(earlier, l)
						applied[r.action]++
					}
					l = after
					l.check(t, admin)
					s.CheckSound(t, t.Name())
				}
				for i, change := range slices.Backward(changes) {
					must(t, admin.Undo, `{"change": %q}`, change)
					earlier[i].check(t, admin)
				}
				s.CheckSound(t, t.Name())
			})
		}
		if len(applied) < 5 && os.Getenv("FOLDERD_TEST_SEED") == "" {
			t.Errorf("some kind of step never changed the tree: %v", applied)
		}
	})
}
