package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// onTenants runs each scenario in a tenant of its own, with its admin and a user, ann, who has no rights yet.
func onTenants(t *testing.T, scenarios map[string]func(t *testing.T, s *testserver.Server, admin, ann *client)) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				scenario(t, s, s.Admin(t, t.Name()), s.User(t, t.Name(), "ann", "staff"))
			})
		}
	})
}

// Each of these is a fault that another product has had.
func TestKnownPermissionFaults(t *testing.T) {
	onTenants(t, map[string]func(*testing.T, *testserver.Server, *client, *client){
		"a move raises the mover's rights": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/theirs", "/theirs/prize", "/mine", "/mine/inner")
			admin.Grant(t, "ann", "/theirs", read, update)
			admin.Grant(t, "ann", "/mine", read, create, update)
			admin.Grant(t, "ann", "/mine/inner", share)
			unchanged(t, admin, func() {
				contains(t, refused(t, fault.Forbidden, ann.Update,
					`{"folders": [{"id": "#2", "patch": {"parent": "/mine"}}]}`).Message, "give you create")
				refused(t, fault.Forbidden, ann.Apply, `{"steps": [%s, %s]}`, creating(`"path": "/mine/x"`),
					patching("/mine/x", `"parent": "/mine/inner"`))
				refused(t, fault.Forbidden, importer(ann),
					file(`"update": true`, `"id": "#2", "name": "prize", "parent": "#3"`))
			})
		},
		"a move checks only its source": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/mine", "/mine/x", "/theirs", "/hidden")
			admin.Grant(t, "ann", "/mine", read, create, update)
			admin.Grant(t, "ann", "/theirs", read)
			unchanged(t, admin, func() {
				for parent, reason := range map[string]fault.Reason{"#3": fault.Forbidden, "/": fault.Forbidden, "#4": fault.InvalidForeignKey} {
					refused(t, reason, ann.Update, `{"folders": [{"id": "#2", "patch": {"parent": %q}}]}`, parent)
				}
			})
		},
		"a granted folder is out of reach under a hidden parent": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/hidden", "/hidden/mine", "/hidden/theirs")
			admin.Grant(t, "ann", "/hidden/mine", read, create)
			must(t, ann.Create, `{"folders": [{"path": "/hidden/mine/new"}]}`)
			wantPaths(t, ann, "/hidden/mine", "/hidden/mine/new")
			equal(t, "the outline's start", must(t, ann.Tree, `{}`).GetNodes()[0].GetFolder().GetPath(), "/hidden/mine")
			equal(t, "the top", idsOf(must(t, ann.Read, `{"filter": %s}`, where("PARENT", "NULL", "")).GetFolders()),
				[]string{id(2)})
			refused(t, fault.NotFound, ann.Tree, `{"root": "/hidden"}`)
			refused(t, fault.NotFound, ann.Create, `{"folders": [{"path": "/hidden"}]}`)
			for _, path := range []string{"/hidden/theirs", "/hidden/missing"} {
				refused(t, fault.Forbidden, ann.Create, `{"folders": [{"path": %q}]}`, path)
			}
		},
		"one tenant sees another's folders": func(t *testing.T, s *testserver.Server, admin, _ *client) {
			plant(t, admin, "/ours", "/ours/secret")
			admin.Grant(t, "ann", "/", read)
			must(t, admin.SetHolds, `{"holds": [{"folder": "#1", "holder": "files", "count": 1}]}`)
			other := s.Admin(t, "other")
			unchanged(t, admin, func() {
				plant(t, other, "/theirs") // with the id of /ours
				wantPaths(t, s.User(t, "other", "ann"))
				equal(t, "a search", must(t, other.Read, `{"search": "secret"}`).GetFolders(), nil)
				equal(t, "children", must(t, other.Read, `{"filter": {"children": {}}}`).GetFolders(), nil)
				equal(t, "history", must(t, other.ListChanges, `{"folder": "#2"}`).GetChanges(), nil)
				refused(t, fault.InvalidForeignKey, other.Create, `{"folders": [{"name": "x", "parent": "#2"}]}`)
				must(t, other.Delete, `{"ids": ["#1"]}`)
			})
		},
		"a denied delete has moved the children": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/mine", "/mine/a", "/mine/a/child")
			admin.Grant(t, "ann", "/mine", read, create, update)
			admin.Grant(t, "ann", "/mine/a", remove)
			unchanged(t, admin, func() {
				refused(t, fault.Forbidden, ann.Delete, `{"ids": ["#2"], "recursive": true}`)
				refused(t, fault.Forbidden, ann.Apply, `{"steps": [%s, %s]}`, patching("#3", `"parent": "/mine"`),
					deleting("#2"))
			})
		},
		"a batch is refused past 100 items": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/mine", "/mine/new")
			admin.Grant(t, "ann", "/mine", read, create, update, remove)
			ids := idsOf(must(t, ann.Create, `{"folders": [%s]}`,
				repeat(250, `{"name": "x", "parent": "#1"}`)).GetFolders())
			equal(t, "moved", len(send(t, ann.Update, &pb.UpdateRequest{
				Keys: &pb.Keys{Values: ids}, Patch: &pb.Patch{Parent: new(id(2))},
			}).GetFolders()), 250)
			equal(t, "read", len(send(t, ann.Read, &pb.ReadRequest{Keys: &pb.Keys{Values: ids}}).GetFolders()), 250)
			equal(t, "deleted", len(send(t, ann.Delete, &pb.DeleteRequest{Ids: ids}).GetIds()), 250)
		},
	})
}

func TestGrants(t *testing.T) {
	const grant = `{"subject": {"user": "bob"}, "folder": %q, "actions": [%s]}`
	onTenants(t, map[string]func(*testing.T, *testserver.Server, *client, *client){
		"hidden looks like missing": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/real")
			for _, request := range []string{`{"ids": ["#1"]}`, `{"ids": ["/real"]}`} {
				hidden := refused(t, fault.NotFound, ann.Delete, request).Message
				missing := refused(t, fault.NotFound, ann.Delete,
					strings.NewReplacer("#1", "#2", "real", "fake").Replace(request)).Message
				equal(t, "the message", strings.NewReplacer(id(1), id(2), "real", "fake").Replace(hidden), missing)
			}
		},
		"write without read": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/drop", "/drop/a", "/drop/a/b")
			admin.Grant(t, "ann", "/drop", create, update, remove)
			made := must(t, ann.Create, `{"folders": [{"path": "/drop/new"}]}`)
			equal(t, "folders and withheld", fmt.Sprint(made.GetFolders(), made.GetOutcome().GetWithheld()), "[] true")
			equal(t, "what a query reaches", must(t, ann.Update,
				`{"query": {"search": "a"}, "patch": {"name": "x"}}`).GetOutcome().GetCounts(), &pb.Counts{})
			refused(t, fault.Forbidden, ann.Delete, `{"ids": ["#2"], "recursive": true}`)
			contains(t, refused(t, fault.NotEmpty, ann.Delete, `{"ids": ["#2"]}`).Message, "has children")
		},
		"sharing": func(t *testing.T, s *testserver.Server, admin, ann *client) {
			plant(t, admin, "/a", "/a/b", "/c")
			own, bob := admin.Grant(t, "ann", "/a", read, update, share), s.User(t, t.Name(), "bob")
			admin.Grant(t, "ann", "/c", read)
			wider, elsewhere := admin.Grant(t, "carl", "/a/b", remove), admin.Grant(t, "carl", "/c", read)
			refused(t, fault.Forbidden, ann.CreateGrant, grant, "/a/b", `"ACTION_READ", "ACTION_DELETE"`)
			refused(t, fault.Forbidden, ann.CreateGrant, grant, "/c", `"ACTION_READ"`)
			refused(t, fault.Forbidden, ann.CreateGrant, grant, "/", `"ACTION_READ"`)
			refused(t, fault.Forbidden, ann.RevokeGrant, `{"id": %q}`, wider.GetId())
			refused(t, fault.NotFound, ann.RevokeGrant, `{"id": %q}`, elsewhere.GetId())

			given := ann.Grant(t, "bob", "/a/b", read)
			equal(t, "an equal grant", ann.Grant(t, "bob", id(2), read), given)
			wantPaths(t, bob, "/a/b")
			page := must(t, ann.ListGrants, `{"limit": 3}`)
			equal(t, "the first listed", page.GetGrants()[0], own)
			equal(t, "the next page", column(must(t, ann.ListGrants, `{"page_token": %q}`,
				page.GetNextPageToken()).GetGrants(), (*pb.Grant).GetId), []string{given.GetId()})
			must(t, ann.RevokeGrant, `{"id": %q}`, given.GetId())
			wantPaths(t, bob)
			contains(t, must(t, admin.ListChanges, `{"user": "ann"}`).GetChanges()[0].GetSummary(), "revoked",
				given.GetId())
		},
		"dormant": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/a", "/a/b")
			admin.Grant(t, "ann", "/a/b", read)
			dormant := func() []bool {
				return column(must(t, admin.ListGrants, `{"folder": "#2"}`).GetGrants(), (*pb.Grant).GetDormant)
			}
			deleted := applied(t, admin, deleting("/a"))
			wantPaths(t, ann)
			equal(t, "after the delete", dormant(), []bool{true})
			must(t, admin.Undo, `{"change": %q}`, deleted)
			wantPaths(t, ann, "/a/b")
			equal(t, "after the undo", dormant(), []bool{false})

			applied(t, admin, deleting("/a"))
			must(t, admin.RevokeGrant, `{"id": %q}`, must(t, admin.ListGrants, `{}`).GetGrants()[0].GetId())
			for _, anew := range []func(){
				func() {
					applied(t, admin, deleting("#2"))
					applied(t, admin, creating(`"id": "#2", "name": "new"`))
				},
				func() { applied(t, admin, deleting("#2")+","+creating(`"id": "#2", "name": "newer"`)) },
				func() {
					applied(t, admin, deleting("#2"))
					must(t, importer(admin), file("", `"id": "#2", "name": "new"`))
				},
			} {
				must(t, admin.Create, `{"folders": [{"id": "#2", "path": "/new"}]}`)
				admin.Grant(t, "ann", id(2), read)
				wantPaths(t, ann, "/new")
				anew()
				wantPaths(t, ann)
				equal(t, "once the id is another folder's", dormant(), nil)
				applied(t, admin, deleting("#2"))
			}
		},
		"a preview shows a delete that takes the caller's own grant": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/a", "/a/b", "/a/b/c")
			admin.Grant(t, "ann", "/a", remove)
			admin.Grant(t, "ann", "/a/b", read)
			preview := must(t, ann.Delete,
				`{"ids": ["#2"], "recursive": true, "dry_run": true}`).GetOutcome().GetPreview()
			equal(t, "the effects", column(preview.GetEffects(), (*pb.Effect).GetBefore), []string{"/a/b", "/a/b/c"})
		},
		"a dry run tells an admin who gains and loses": func(t *testing.T, _ *testserver.Server, admin, ann *client) {
			plant(t, admin, "/a", "/a/x", "/b")
			admin.Grant(t, "ann", "/", read, create, update)
			admin.Grant(t, "bob", "/a", read, update)
			admin.Grant(t, "bob", "/b", read, remove)
			const move = `{"dry_run": true, "folders": [{"id": "#2", "patch": {"parent": "/b"}}]}`
			equal(t, "for an admin",
				&pb.Preview{Access: must(t, admin.Update, move).GetOutcome().GetPreview().GetAccess()},
				parse[*pb.Preview](t,
					`{"access": [{"folder": "#2", "subject": {"user": "bob"}, "gained": ["ACTION_DELETE"], "lost": ["ACTION_UPDATE"]}]}`))
			equal(t, "for others", must(t, ann.Update, move).GetOutcome().GetPreview().GetAccess(), nil)
		},
	})
}

func TestRevokedGrantEndsAtOnceOnEveryReplica(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin, ann := replicas[0].Admin(t, "default"), replicas[1].User(t, "default", "ann")
		plant(t, admin, "/a", "/a/b", "/c")
		grant := admin.Grant(t, "ann", "/a", read)
		// A read of plain fields takes the short way, with the rights that the replica remembers.
		plain := func() []string { return idsOf(must(t, ann.Read, `{}`).GetFolders()) }
		equal(t, "at first", plain(), []string{id(1), id(2)})
		applied(t, admin, patching("#1", `"parent": "/c"`))
		equal(t, "after a move", plain(), []string{id(1), id(2)})
		must(t, admin.RevokeGrant, `{"id": %q}`, grant.GetId())
		equal(t, "after the revocation", plain(), nil)
	})
}

func TestHiddenField(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann", "staff")
		admin.Grant(t, "ann", "/", read, create, update)
		plant(t, admin, "/a", "/a/b")
		edited := applied(t, ann, patching("#1", `"description": "salaries"`))
		hidden := must(t, admin.CreateHiddenField,
			`{"subject": {"role": "staff"}, "field": "FIELD_DESCRIPTION"}`).GetHiddenField()
		equal(t, "WhoAmI", must(t, ann.WhoAmI, `{}`).GetHiddenFields(), []pb.Field{pb.Field_FIELD_DESCRIPTION})

		test := where("DESCRIPTION", "NULL", "")
		for _, call := range [][2]string{
			{"Read", `{"fields": ["description"]}`},
			{"Read", `{"fields": ["parent.description"]}`},
			{"Read", `{"filter": {"children": {"filter": ` + test + `}}}`},
			{"Read", `{"fields": ["parent.name"], "parent_filters": [` + test + `]}`},
			{"Read", `{"sort": [{"field": "FIELD_DESCRIPTION"}]}`},
			{"Read", `{"group_by": ["FIELD_DESCRIPTION"]}`},
			{"Read", `{"aggregates": [{"function": "FUNCTION_MAX", "field": "FIELD_DESCRIPTION"}]}`},
			{"Create", `{"folders": [{"name": "x", "description": "d"}]}`},
			{"Update", `{"keys": {"values": ["#1"]}, "patch": {"description": ""}}`},
			{"Update", `{"query": {"filter": ` + test + `}, "patch": {"name": "x"}}`},
			{"Undo", `{"change": "` + edited + `"}`},
		} {
			_, err := invoke(t.Context(), t, ann, call[0], call[1])
			contains(t, wantReason(t, err, fault.Forbidden).Message, "description")
		}

		renamed, stream := must(t, ann.Update, `{"keys": {"values": ["#1"]}, "patch": {"name": "x"}}`), watch(t, ann, 0)
		replies := []any{
			renamed, must(t, ann.Read, `{"fields": ["*", "parent.*"]}`), must(t, ann.ListChanges, `{}`),
			exported(t, ann, ""),
		}
		for range renamed.GetRevision() + 1 {
			message, err := stream.Receive()
			wantReason(t, err, allowed)
			replies = append(replies, message)
		}
		seen := fmt.Sprint(replies...)
		equal(t, "it shows in "+seen, strings.Contains(seen, "salaries") || strings.Contains(seen, admin.TokenID),
			false)
		equal(t, "a search", must(t, ann.Read, `{"search": "salaries"}`).GetFolders(), nil)

		must(t, admin.RevokeHiddenField, `{"id": %q}`, hidden.GetId())
		equal(t, "a search once it shows", idsOf(must(t, ann.Read, `{"search": "salaries"}`).GetFolders()),
			[]string{id(1)})
	})
}
