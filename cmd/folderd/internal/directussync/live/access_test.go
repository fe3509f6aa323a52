package live

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A site has random permissions by folder, and an agent whose allowance never runs out.
type site struct {
	*dt.Pair
	agent  *testserver.Client
	random *rand.Rand
	// policies has the names of the policies, each of which is also its user's token.
	policies []string
	named    []string
}

func (s *site) pick(ids []string) string { return ids[s.random.IntN(len(ids))] }

// randomFilter returns a filter by one folder's id. Unless readable is set, it is one that no hold can follow.
func (s *site) randomFilter(readable bool) dt.Object {
	folder := dt.ID(s.pick([]string{"/a", "/b", "/c", "/a/a", "/b/b"}))
	s.named = append(s.named, folder)
	tests := []dt.Object{{"_eq": folder}, {"_in": []string{folder}}, {"id": dt.Object{"_eq": folder}}}
	if !readable {
		tests = []dt.Object{{"_nin": []string{folder}}, {"_neq": folder},
			{"id": dt.Object{"_eq": folder}, "name": dt.Object{"_in": []string{"a", "b"}}}}
	}
	test := tests[s.random.IntN(len(tests))]
	for range s.random.IntN(3) {
		test = dt.Object{"parent": test}
	}
	return dt.Object{"folder": test}
}

func (s *site) addPolicy(name string, filter dt.Object) {
	permission := dt.Object{"collection": "directus_files", "action": "read", "fields": []string{"*"},
		"permissions": filter}
	policy := dt.Object{"name": name, "permissions": []dt.Object{permission}}
	s.Editor.Call(http.MethodPost, "/users?fields=id",
		dt.Object{"token": name, "policies": []dt.Object{{"policy": policy}}}, nil)
	s.policies = append(s.policies, name)
}

// readable asks Directus which files each policy can read.
func (s *site) readable() map[string][]string {
	files := map[string][]string{}
	for _, policy := range s.policies {
		user := s.Editor
		user.Token = policy
		files[policy] = slices.Sorted(maps.Keys(user.Files()))
	}
	return files
}

// write makes a random write as the agent, and has it approved if need be. It returns what the review said of
// access, and reports whether the write was made.
func (s *site) write(changes *[]string) (shown string, made bool) {
	ctx, folders := s.T.Context(), slices.Sorted(maps.Keys(s.Folders()))
	one, other, file := s.pick(folders), s.pick(folders), s.pick(slices.Sorted(maps.Keys(s.Files())))
	steps := []*folderv1.Step{
		dt.Move(one, other), dt.Move(one, other), dt.Move(one, ""), dt.Merge(one, other), dt.Merge(one, other),
		dt.Rename(one, s.pick([]string{"a", "z"})), dt.Delete(one), dt.File(other, file), dt.File(other, file),
		dt.File("/", file),
	}
	var reply interface{ GetOutcome() *folderv1.Outcome }
	var err error
	if choice := s.random.IntN(len(steps) + 1); choice < len(steps) || len(*changes) == 0 {
		reply, err = s.agent.Apply(ctx, &folderv1.ApplyRequest{Steps: steps[choice%len(steps):][:1]})
	} else {
		reply, err = s.agent.Undo(ctx, &folderv1.UndoRequest{Change: (*changes)[len(*changes)-1]})
	}
	if fault.ApprovalRequired.Is(err) {
		id := fault.From(err).Detail.GetProposal()
		var review *folderv1.GetProposalResponse
		if review, err = s.Agent.GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: id}); err != nil {
			s.T.Fatal(err)
		}
		for _, group := range review.GetPreview().GetAccessGroups() {
			shown += group.GetHold().GetNote() + "\n"
		}
		reply, err = s.Agent.Approve(ctx, &folderv1.ApproveRequest{Proposal: id, Confirm: review.GetConfirm()})
	}
	if fault.Internal.Is(err) { // A random write may well break a rule, which is no fault.
		s.T.Fatal(err)
	}
	if change := reply.GetOutcome().GetChange(); change != "" {
		*changes = append(*changes, change)
		return shown, true
	}
	return "", false
}

func noAccessChangesUnseen(t *testing.T, folderd *testserver.Server, p *dt.Pair, seed uint64) (seen, unattended int) {
	s := &site{Pair: p, agent: folderd.Agent(t, p.Tenant, "assistant", 1000), random: rand.New(rand.NewPCG(seed, 0))}
	paths := []string{"/a", "/a/a", "/a/a/a", "/a/b", "/b", "/b/a", "/b/b", "/b/b/c", "/c", "/c/a", "/d", "/d/a",
		"/e", "/f"}
	p.Seed(paths...)
	for i, path := range append(paths[:12:12], "/", "/") {
		p.Editor.UploadAs(dt.ID(fmt.Sprint(i)), dt.ID(path))
	}
	s.addPolicy(fmt.Sprint("first-", seed), s.randomFilter(true))
	s.addPolicy(fmt.Sprint("second-", seed),
		dt.Object{"_or": []dt.Object{s.randomFilter(true), s.randomFilter(seed%2 == 0)}})
	p.Sync()

	var changes []string
	for before := s.readable(); len(changes) < 12; {
		shown, made := s.write(&changes)
		if !made {
			continue
		}
		if shown == "" {
			unattended++
		}
		printed, after := p.Pass(), s.readable()
		for _, policy := range s.policies {
			if slices.Equal(before[policy], after[policy]) {
				continue
			}
			if seen++; !strings.Contains(shown, policy) {
				t.Errorf("%s could read %v, and can now read %v, but the review said %q\n%s", policy, before[policy],
					after[policy], shown, printed)
			}
		}
		before = after
	}
	p.CheckInStep()
	folders := p.Editor.Folders()
	for _, id := range s.named {
		if folders[id].ID == "" {
			t.Errorf("a permission names the folder %s, which is gone", id)
		}
	}
	return seen, unattended
}

func namedFoldersStay(t *testing.T, p *dt.Pair) {
	p.Seed("/field", "/row", "/single", "/bookmark", "/flow", "/operation", "/panel", "/setting", "/preset", "/free")
	post := func(path string, body dt.Object) { p.Editor.Call(http.MethodPost, path, body, nil) }
	for collection, isSingleton := range map[string]bool{"teams": false, "home": true} {
		post("/collections", dt.Object{"collection": collection, "schema": dt.Object{},
			"meta": dt.Object{"singleton": isSingleton}, "fields": []dt.Object{
				{"field": "id", "type": "integer",
					"schema": dt.Object{"is_primary_key": true, "has_auto_increment": true}},
				{"field": "place", "type": "uuid"},
				{"field": "logo", "type": "uuid",
					"meta": dt.Object{"interface": "file-image", "options": dt.Object{"folder": dt.ID("/field")}}},
			}})
		post("/relations", dt.Object{"collection": collection, "field": "place",
			"related_collection": "directus_folders", "schema": dt.Object{"on_delete": "SET NULL"}})
	}
	in := func(path string) dt.Object { return dt.Object{"folder": dt.Object{"_eq": dt.ID(path)}} }
	post("/items/teams", dt.Object{"place": dt.ID("/row")})
	p.Editor.Call(http.MethodPatch, "/items/home", dt.Object{"place": dt.ID("/single")}, nil)
	post("/presets", dt.Object{"bookmark": "Logos", "collection": "directus_files", "filter": in("/bookmark")})
	post("/flows", dt.Object{"id": dt.ID("flow"), "name": "Tidy", "trigger": "manual", "options": in("/flow")})
	post("/operations", dt.Object{"flow": dt.ID("flow"), "key": "step", "type": "log", "position_x": 1,
		"position_y": 1, "options": in("/operation")})
	post("/panels", dt.Object{"dashboard": dt.Object{"name": "Files"}, "name": "Count", "type": "metric",
		"position_x": 1, "position_y": 1, "width": 1, "height": 1, "options": in("/panel")})
	post("/policies", dt.Object{"name": "Uploaders", "permissions": []dt.Object{
		{"collection": "directus_files", "action": "create", "presets": dt.Object{"folder": dt.ID("/preset")}},
	}})
	p.Editor.SetDefaultFolder(dt.ID("/setting"))
	p.Sync()
	for path, note := range map[string]string{
		"/field": "teams.logo", "/row": "teams.place", "/single": "home.place", "/bookmark": "Logos", "/flow": "Tidy",
		"/operation": "step", "/panel": "Count", "/setting": "default upload folder", "/preset": "Uploaders",
	} {
		for _, step := range []*folderv1.Step{dt.Delete(path), dt.Merge(path, "/free")} {
			_, err := p.Agent.Apply(t.Context(), &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}})
			if !fault.InUse.Is(err) || !strings.Contains(err.Error(), note) {
				t.Errorf("%v gave %v, want a refusal that says %q", step, err, note)
			}
		}
	}
	p.Apply(dt.Delete("/free"))
	p.Sync(`deleted "/free"`)
}

func aFlowRefusesOneFile(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/B", "/C")
	locked, free := p.Editor.Upload(dt.ID("/A")), p.Editor.Upload(dt.ID("/A"))
	p.Sync()
	flow := dt.ID("guard")
	p.Editor.Call(http.MethodPost, "/flows",
		dt.Object{"id": flow, "name": "Guard", "trigger": "event", "status": "active",
			"options": dt.Object{"type": "filter", "scope": []string{"items.update"},
				"collections": []string{"directus_files"}}}, nil)
	p.Editor.Call(http.MethodPost, "/operations", []dt.Object{
		{"id": dt.ID("refuse"), "flow": flow, "key": "refuse", "type": "throw-error", "position_x": 2, "position_y": 1,
			"options": dt.Object{"code": "LOCKED", "status": "400", "message": "This file is locked"}},
		{"id": dt.ID("keys"), "flow": flow, "key": "pass", "type": "transform", "position_x": 3, "position_y": 1,
			"options": dt.Object{"json": "{}"}},
		{"id": dt.ID("test"), "flow": flow, "key": "test", "type": "condition", "position_x": 1, "position_y": 1,
			"resolve": dt.ID("refuse"), "reject": dt.ID("keys"),
			"options": dt.Object{"filter": dt.Object{"$trigger": dt.Object{"keys": dt.Object{"_contains": locked}}}}},
	}, nil)
	p.Editor.Call(http.MethodPatch, "/flows/"+flow, dt.Object{"operation": dt.ID("test")}, nil)

	merge, rename := p.Apply(dt.Merge("/A", "/B")), p.Apply(dt.Rename("/C", "D"))
	p.Pass("This file is locked")
	p.CheckFiles(map[string]string{locked: dt.ID("/A"), free: dt.ID("/B")})
	p.CheckDelivery(merge, folderv1.DeliveryState_DELIVERY_STATE_STUCK, locked, `in "/A"`, "This file is locked")
	p.CheckDelivery(rename, folderv1.DeliveryState_DELIVERY_STATE_REACHED)
	p.Editor.Call(http.MethodPatch, "/flows/"+flow, dt.Object{"status": "inactive"}, nil)
	p.Sync()
	p.CheckDelivery(merge, folderv1.DeliveryState_DELIVERY_STATE_REACHED)
}

// The delete by id stands for the second half of Directus's sparing delete.
func filesRaceTheDelete(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/B")
	moved, uploaded := p.Editor.Upload(dt.ID("/A")), dt.ID("upload")
	p.Sync()
	change := p.Apply(dt.Delete("/B"))
	p.Before("DELETE /folders", func() {
		p.Editor.MoveFile(moved, dt.ID("/B"))
		p.Editor.UploadAs(uploaded, dt.ID("/B"))
		p.Editor.Delete(dt.ID("/B"))
	})
	p.Sync("so it is put back")
	p.CheckFiles(map[string]string{moved: dt.ID("/B"), uploaded: ""})
	p.CheckDelivery(change, folderv1.DeliveryState_DELIVERY_STATE_REACHED, uploaded)
}
