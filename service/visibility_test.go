package service_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// A member is a caller who is no admin, and what the model says that it may do.
type member struct {
	*client
	grants map[string][]pb.Action // its own and its role's, by folder; "" is the top
	hidden pb.Field
	// changes are those that it made, and touched the folders of each that it could read at the time.
	changes []string
	touched map[string][]string
	// past is the tree in which it made them.
	past model
}

func (u *member) actions(m model, folder string) (held []pb.Action) {
	for _, id := range append(m.lineage(folder), "") {
		held = append(held, u.grants[id]...)
	}
	slices.Sort(held)
	return slices.Compact(held)
}

func (u *member) may(m model, action pb.Action, folder string) bool {
	return slices.Contains(u.actions(m, folder), action)
}

// sees returns the readable folders, without their hidden field and unreadable parents.
func (u *member) sees(all table) table {
	m := modelOf(all)
	return column(all.keep(func(f *pb.Folder) bool { return u.may(m, read, f.GetId()) }), func(f *pb.Folder) *pb.Folder {
		if f = proto.CloneOf(f); !u.may(m, read, f.GetParent()) {
			f.Parent = ""
		}
		if u.hidden != pb.Field_FIELD_UNSPECIFIED {
			f.ProtoReflect().Clear(f.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(fieldName(u.hidden))))
		}
		return f
	})
}

func fieldName(field pb.Field) string {
	return strings.ToLower(strings.TrimPrefix(field.String(), "FIELD_"))
}

// checkSecrets fails if a reply or error has the name of a folder that is, in all the trees, neither
// readable nor above one that is.
func (u *member) checkSecrets(t *testing.T, reply any, err error, trees ...model) {
	t.Helper()
	text := fmt.Sprint(reply, err)
	if err != nil {
		text += fault.From(err).Detail.String()
	}
	known := map[string]bool{}
	for _, m := range trees {
		for _, id := range slices.Concat(column(m.ids(func(id string) bool { return u.may(m, read, id) }), m.lineage)...) {
			known[id] = true
		}
	}
	for id, f := range trees[0] {
		if _, mark, _ := strings.Cut(f.name, "~"); !known[id] && strings.Contains(text, "~"+mark) {
			t.Fatalf("%q shows in %s", f.name, text)
		}
	}
}

// newMembers makes users who each edit some folders, and then keep only random grants.
func newMembers(t *testing.T, s *testserver.Server, admin *client, d dice, m model) (members []*member) {
	grant := func(subject string, to ...*member) {
		folder, actions := pick(d, m.ids(nil)...), []pb.Action{pb.Action(1 + d.IntN(5))}
		for range 2 {
			if folder = pick(d, folder, m[folder].parent); d.oneIn(2) {
				actions = append(actions, read, pick(d, create, update, remove))
			}
		}
		send(t, admin.CreateGrant,
			&pb.CreateGrantRequest{Subject: parse[*pb.Subject](t, subject), Folder: d.ref(m, folder), Actions: actions})
		for _, u := range to {
			u.grants[folder] = append(u.grants[folder], actions...)
		}
	}
	for i := range 4 {
		user := fmt.Sprint("user", i)
		u := &member{
			client: s.User(t, t.Name(), user, fmt.Sprint("role", i/2)), grants: map[string][]pb.Action{},
			touched: map[string][]string{}, past: m,
		}
		for n := range 2 {
			// Each makes one change with read and one without, of which a later grant must show nothing.
			passing := admin.Grant(t, user, "/", []pb.Action{update, read}[:1+n]...)
			ids := m.ids(func(string) bool { return d.oneIn(3) })
			patch := &pb.Patch{Description: new(fmt.Sprint("draft ", i, n))}
			change := send(t, u.Update,
				&pb.UpdateRequest{Keys: &pb.Keys{Values: ids}, Patch: patch}).GetOutcome().GetChange()
			u.changes = slices.Insert(u.changes, 0, change)
			if n > 0 {
				u.touched[change] = ids
			}
			must(t, admin.RevokeGrant, `{"id": %q}`, passing.GetId())
		}
		for range i + d.IntN(2) {
			grant(`{"user": "`+user+`"}`, u)
		}
		if u.hidden = pick(d, pb.Field_FIELD_UNSPECIFIED, pb.Field_FIELD_DESCRIPTION, pb.Field_FIELD_TAGS, pb.Field_FIELD_CREATED_BY); u.hidden != 0 {
			must(t, admin.CreateHiddenField, `{"subject": {"user": %q}, "field": %d}`, user, u.hidden)
		}
		members = append(members, u)
	}
	grant(`{"role": "role1"}`, members[2:]...)
	grant(`{"user": "role0"}`)
	return members
}

// markNames adds a number to each name, so that it can be told from all others, and returns the tree.
func markNames(t *testing.T, admin *client) model {
	marked := &pb.UpdateRequest{}
	for i, f := range everything(t, admin).GetFolders() {
		marked.Folders = append(marked.Folders,
			&pb.FolderPatch{Id: f.GetId(), Patch: &pb.Patch{Name: new(fmt.Sprint(f.GetName(), "~", i, "~"))}})
	}
	return modelOf(send(t, admin.Update, marked).GetFolders())
}

func TestEveryCallerSeesWhatTheModelSays(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 3) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d := newDice(seed)
				admin := grow(t, s, t.Name(), d)
				m := markNames(t, admin)
				members := newMembers(t, s, admin, d, m)
				for range 2 {
					all := table(everything(t, admin).GetFolders())
					for _, u := range members {
						u.checkReads(t, d, all)
						u.checkHistory(t, all)
						u.checkWrites(t, d, all)
					}
					for range 8 { // grants go along with their folders
						move := patching(pick(d, m.ids(nil)...), `"parent": "`+pick(d, append(m.ids(nil), "/")...)+`"`)
						if _, err := invoke(t.Context(), t, admin, "Apply", `{"steps": [`+move+`]}`); !fault.Cycle.Is(err) {
							wantReason(t, err, allowed)
						}
					}
				}
			})
		}
	})
}

func (u *member) checkReads(t *testing.T, d dice, all table) {
	t.Helper()
	m, rows := modelOf(all), u.sees(all)
	equal(t, "the readable folders", &pb.ReadResponse{Folders: everything(t, u.client).GetFolders()},
		&pb.ReadResponse{Folders: rows})
	equal(t, "the export", modelOf(exported(t, u.client, "")), modelOf(rows))
	checkQueries(t, u.client, rows, asker{d, all, u.hidden}, 8)
	checkTree(t, u.client, rows, &pb.TreeRequest{})
	checkTree(t, u.client, rows, &pb.TreeRequest{Depth: 2, Limit: 4})

	for _, f := range must(t, u.Read, `{"fields": ["parent.parent.*"]}`).GetFolders() {
		equal(t, "the expanded parent", f.GetParentFolder().GetId(), rows.up(rows.get(f.GetId()), 1).GetId())
		equal(t, "the expanded grandparent", nodeOf(f.GetParentFolder().GetParentFolder()),
			nodeOf(rows.up(rows.get(f.GetId()), 2)))
	}

	folders := append(m.ids(nil), "")
	for i, access := range send(t, u.CheckAccess, &pb.CheckAccessRequest{Folders: column(folders, func(id string) string { return d.ref(m, id) })}).GetAccess() {
		want := &pb.Access{Folder: access.GetFolder(), Actions: u.actions(m, folders[i])}
		if want.GetActions() != nil {
			want.Id = folders[i]
		}
		equal(t, "access", access, want)
	}

	grants, err := u.ListGrants(t.Context(), &pb.ListGrantsRequest{})
	u.checkSecrets(t, grants, err, m)
	for _, id := range append(idsOf(rows[:min(len(rows), 3)]), "") { // a path that is not there draws hints
		reply, err := u.Tree(t.Context(), &pb.TreeRequest{Root: m.path(m[id].parent) + "/logos"})
		wantReason(t, err, fault.NotFound)
		u.checkSecrets(t, reply, err, m)
	}
}

func (u *member) checkHistory(t *testing.T, all table) {
	t.Helper()
	rows := u.sees(all)
	history := must(t, u.ListChanges, `{"folder_limit": 100}`)
	u.checkSecrets(t, history, nil, modelOf(all), u.past) // A change has the paths that its author read then.
	equal(t, "the changes", column(history.GetChanges(), (*pb.Change).GetId), u.changes)
	for _, change := range history.GetChanges() {
		want := rows.keep(func(f *pb.Folder) bool { return slices.Contains(u.touched[change.GetId()], f.GetId()) })
		equal(t, "a change's folders", column(change.GetFolders(), (*pb.FolderChange).GetId), idsOf(want))
		diff := diffPaths(t, u.client, &pb.DiffRequest{Change: change.GetId()})
		if u.touched[change.GetId()] == nil {
			equal(t, "the diff of a change that was made without read", diff, nil)
		}
		for _, f := range change.GetFolders() {
			equal(t, "the hidden field", valueOf(f.GetAfter(), u.hidden), nil)
			equal(t, "the parent is readable",
				f.GetAfter().GetParent() == "" || rows.get(f.GetAfter().GetParent()) != nil, true)
		}
	}
}

// checkWrites makes random dry runs, and compares their verdicts with the rules.
func (u *member) checkWrites(t *testing.T, d dice, all table) {
	t.Helper()
	m := modelOf(all)
	choose := func() string {
		own := m.ids(func(id string) bool { return u.actions(m, id) != nil })
		return pick(d, append(own, pick(d, m.ids(nil)...))...)
	}
	for range 20 {
		folder, target := choose(), choose()
		parent, known := m[folder].parent, u.actions(m, folder) != nil
		// A rule is a condition, and the reason to refuse without it.
		type rule struct {
			holds  bool
			reason fault.Reason
		}
		var step string
		var rules []rule
		after := maps.Clone(m)
		switch d.IntN(5) {
		case 0:
			step = creating(`"name": "new", "parent": "` + folder + `"`)
			rules = []rule{{known, fault.InvalidForeignKey}, {u.may(m, create, folder), fault.Forbidden}}
		case 1:
			step = patching(folder, `"name": "new"`)
			rules = []rule{{known, fault.NotFound}, {u.may(m, update, folder), fault.Forbidden}}
		case 2:
			step = deleting(folder)
			held := slices.ContainsFunc(append(m.below(folder), folder), func(id string) bool {
				return all.get(id).GetHolds() != nil
			})
			rules = []rule{
				{known, fault.NotFound}, {u.may(m, remove, parent) && u.may(m, read, folder), fault.Forbidden},
				{!held, fault.InUse},
			}
		default:
			step = patching(folder, `"parent": "`+target+`"`)
			after[folder] = node{parent: target}
			gains := slices.ContainsFunc(u.actions(m, target), func(action pb.Action) bool {
				return !u.may(m, action, folder)
			})
			edited := parent
			if target == parent { // It does not move, so this is an edit of the folder itself.
				edited = folder
			}
			rules = []rule{
				{u.actions(m, target) != nil, fault.InvalidForeignKey}, {known, fault.NotFound},
				{u.may(m, update, edited), fault.Forbidden}, {!slices.Contains(m.lineage(target), folder), fault.Cycle},
				{target == parent || u.may(m, create, target) && !gains, fault.Forbidden},
			}
		}
		want := allowed
		if i := slices.IndexFunc(rules, func(r rule) bool { return !r.holds }); i >= 0 {
			want, after = rules[i].reason, m
		}
		reply, err := invoke(t.Context(), t, u.client, "Apply",
			`{"dry_run": true, "fields": ["*", "path", "parent.path"], "steps": [`+step+`]}`)
		equal(t, fmt.Sprint(step, err), pb.Reason(reasonOf(err)), pb.Reason(want))
		u.checkSecrets(t, reply, err, m, after)
	}
}
