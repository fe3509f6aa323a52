package service_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestNoRuleRevealsOrReachesWhatTheCallerMayNotRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		stored := 0
		for seed := range allSeeds(t, 3) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d, admin := newDice(seed), s.Admin(t, t.Name())
				newLibrary(t, admin, d)
				m := markNames(t, admin)
				for i := range 3 {
					user := fmt.Sprint("user", i)
					u := &member{client: s.User(t, t.Name(), user), grants: map[string][]pb.Action{}}
					for range 4 {
						folder := pick(d, m.ids(func(id string) bool { return len(m.below(id)) > 1 })...)
						actions := slices.DeleteFunc([]pb.Action{read, create, update, remove}, func(pb.Action) bool {
							return d.oneIn(6)
						})
						actions = append(actions, pick(d, update, update, share))
						admin.Grant(t, user, folder, actions...)
						u.grants[folder] = append(u.grants[folder], actions...)
					}
					for range 15 {
						stored += u.checkRule(t, d, admin, m)
					}
				}
			})
		}
		if stored == 0 {
			t.Error("every rule was refused")
		}
	})
}

// checkRule sends a random rule, checks what it showed and did, and has an admin undo it. It returns 1
// if the rule changed the tree.
func (u *member) checkRule(t *testing.T, d dice, admin *client, m model) int {
	t.Helper()
	choose := func() string {
		return pick(d,
			append(m.ids(func(id string) bool { return u.actions(m, id) != nil }), pick(d, m.ids(nil)...))...)
	}
	name := pick(d, ruleNames...)
	r := modelRule{
		action: pick(d, "move", "merge", "merge", "merge", "copy", "update", "delete"),
		from:   pick(d, "/**/"+name+"~*", "/**/"+name+"~*/*", "/*/*/"+name+"~*", "/**/missing/*", choose()),
		to:     pick(d, choose(), choose()+"/", "/"),
	}
	step := r.step()
	dry, dryErr := invoke(t.Context(), t, u.client, "Apply",
		`{"dry_run": true, "preview": {"limit": 1000}, "steps": [`+step+`]}`)
	reply, err := u.Apply(t.Context(),
		parse[*pb.ApplyRequest](t, `{"brief": false, "fields": ["*", "path"], "steps": [%s]}`, step))
	equal(t, "the verdict of "+step, pb.Reason(reasonOf(err)), pb.Reason(reasonOf(dryErr)))
	equal(t, fmt.Sprint(step, " fails in the server: ", err), fault.Internal.Is(err), false)
	change, after := reply.GetOutcome().GetChange(), m
	if change != "" {
		after = modelOf(everything(t, admin).GetFolders())
	}
	// A folder takes its grants along, and the names above it then show in its path.
	u.checkSecrets(t, dry, dryErr, m, after)
	u.checkSecrets(t, reply, err, m, after)
	if change == "" {
		return 0
	}

	ids := m.ids(nil)
	for i, access := range send(t, admin.CheckAccess, &pb.CheckAccessRequest{Folders: ids}).GetAccess() {
		id, survivor := ids[i], access.GetId()
		// As with keys, an id in from needs only the rights of the edit.
		if after[id] != m[id] && id != r.from && !u.may(m, read, id) {
			t.Fatalf("%s changed %s, which the caller may not read", step, m.path(id))
		}
		for _, action := range u.actions(after, survivor) {
			if survivor != "" && !u.may(m, action, id) {
				t.Fatalf("%s gained the caller %v on %s", step, action, m.path(id))
			}
		}
	}
	for _, id := range after.ids(func(id string) bool { return m[id] == node{} }) {
		u.checkSecrets(t, after[id], nil, m) // A copy holds nothing from out of reach.
	}
	must(t, admin.Undo, `{"change": %q}`, change)
	equal(t, "the tree after the undo", modelOf(everything(t, admin).GetFolders()), m)
	return 1
}
