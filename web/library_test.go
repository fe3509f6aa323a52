package web_test

import (
	"fmt"
	"path"
	"sync/atomic"
	"testing"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testissuer"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A library is one tenant's tree, with an admin and an agent whose every write becomes a proposal.
type library struct {
	*testserver.Server
	t            *testing.T
	tenant       string
	admin, agent *testserver.Client

	// Only a scenario's library has these. ahead is how far its server's clock is ahead, in days.
	issuer *testissuer.Issuer
	ahead  *atomic.Int64
}

// newLibrary starts a server of its own.
func newLibrary(t *testing.T, config server.Config, paths ...string) *library {
	t.Helper()
	l := libraryIn(t, testserver.Start(t, config), "default")
	if paths != nil {
		l.plant(paths...)
	}
	return l
}

func libraryIn(t *testing.T, s *testserver.Server, tenant string) *library {
	t.Helper()
	return &library{Server: s, t: t, tenant: tenant, admin: s.Admin(t, tenant), agent: s.Agent(t, tenant, "tidy-agent", 0)}
}

func (l *library) plant(paths ...string) {
	l.t.Helper()
	l.apply(l.admin, create(paths...))
}

func (l *library) hold(folder, holder string, count int64) {
	l.t.Helper()
	holds := []*folderv1.FolderHold{{Folder: folder, Holder: holder, Count: count, FollowsMerges: true}}
	_, err := l.admin.SetHolds(l.t.Context(), &folderv1.SetHoldsRequest{Holds: holds})
	check(l.t, err)
}

func (l *library) proposalAt(reviewURL string) *folderv1.GetProposalResponse {
	l.t.Helper()
	got, err := l.admin.GetProposal(l.t.Context(), &folderv1.GetProposalRequest{Proposal: path.Base(reviewURL)})
	check(l.t, err)
	return got
}

// apply runs a plan, and returns the id of its change.
func (l *library) apply(as *testserver.Client, steps ...*folderv1.Step) string {
	l.t.Helper()
	done, err := as.Apply(l.t.Context(), &folderv1.ApplyRequest{Steps: steps, Brief: new(true)})
	check(l.t, err)
	return done.GetOutcome().GetChange()
}

// propose has the agent send a plan, and returns the proposal's review_url.
func (l *library) propose(reason string, steps ...*folderv1.Step) string {
	l.t.Helper()
	_, err := l.agent.Apply(l.t.Context(), &folderv1.ApplyRequest{Steps: steps, Reason: reason})
	if client.ReasonOf(err) != folderv1.Reason_REASON_APPROVAL_REQUIRED {
		l.t.Fatalf("the plan did not become a proposal: %v", err)
	}
	return client.DetailOf(err).GetReviewUrl()
}

// reviewer returns a user who may do everything but share at and below a folder.
func (l *library) reviewer(user, folder string) *testserver.Client {
	l.admin.Grant(l.t, user, folder, folderv1.Action_ACTION_READ, folderv1.Action_ACTION_REVIEW,
		folderv1.Action_ACTION_CREATE, folderv1.Action_ACTION_UPDATE, folderv1.Action_ACTION_DELETE)
	return l.User(l.t, l.tenant, user)
}

func (l *library) grantToRole(role, folder string, actions ...folderv1.Action) {
	l.t.Helper()
	_, err := l.admin.CreateGrant(l.t.Context(), &folderv1.CreateGrantRequest{
		Subject: &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: role}}, Folder: folder, Actions: actions,
	})
	check(l.t, err)
}

// idOf returns the id of the folder at a path, or "" if there is none.
func (l *library) idOf(path string) string {
	l.t.Helper()
	found, err := l.admin.Read(l.t.Context(), &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{path}}})
	if client.ReasonOf(err) == folderv1.Reason_REASON_NOT_FOUND {
		return ""
	}
	check(l.t, err)
	return found.GetFolders()[0].GetId()
}

func (l *library) expectFolder(path string, want bool) {
	l.t.Helper()
	if got := l.idOf(path) != ""; got != want {
		l.t.Errorf("%s exists: %v, want %v", path, got, want)
	}
}

func create(paths ...string) *folderv1.Step {
	step := &folderv1.CreateStep{}
	for _, path := range paths {
		step.Folders = append(step.Folders, &folderv1.NewFolder{Path: path})
	}
	return &folderv1.Step{Kind: &folderv1.Step_Create{Create: step}}
}

func move(from, to string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Move{Move: &folderv1.RuleStep{From: from, To: to}}}
}

func merge(from, to string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Merge{Merge: &folderv1.RuleStep{From: from, To: to}}}
}

func duplicate(from, to string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Copy{Copy: &folderv1.RuleStep{From: from, To: to}}}
}

func update(from string, patch *folderv1.Patch) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Update{Update: &folderv1.UpdateStep{From: from, Patch: patch}}}
}

func remove(from string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Delete{Delete: &folderv1.DeleteStep{From: from, Recursive: true}}}
}

func numbered(format string, n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprintf(format, i+1))
	}
	return paths
}

// proposeATidyUp plants a media library, and returns the review_url of a plan with one delete among 1,300 effects.
func (l *library) proposeATidyUp() string {
	paths := []string{
		"/Archive", "/Brand/Logos", "/Brand/Fonts", "/Brand/photos FINAL", "/Marketing/Campaigns/Spring 2021", "/Marketing/Campaigns/Spring 2024",
		"/Marketing/Press kit", "/Marketing/Social", "/Templates/Client", "/clients (old)/aurora/Pitch decks", "/clients (old)/Borealis/Invoices",
	}
	clients := []string{"Aurora", "Borealis", "Cascade", "Delta Foods", "Ember", "Fjord", "Granite", "Harbour"}
	for _, name := range clients {
		paths = append(paths, "/Clients/"+name+"/Contracts")
		for _, year := range []string{"2019", "2020", "2024"} {
			paths = append(paths, "/Clients/"+name+"/"+year+"/Photos", "/Clients/"+name+"/"+year+"/Video")
		}
	}
	for i := range 1200 {
		paths = append(paths, fmt.Sprintf("/Uploads/IMG_%d-%02d-%04d", 2019+i%6, 1+i/6%12, 1000+7*i))
	}
	l.plant(paths...)
	l.hold("/Brand/Logos", "directus", 48)
	for i, name := range clients {
		l.hold("/Clients/"+name+"/2024/Photos", "directus", int64(212+97*i))
	}
	l.grantToRole("freelancers", "/Clients", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE)
	l.apply(l.reviewer("editor", "/Brand"), update("/Brand/Logos", &folderv1.Patch{Description: new("Approved logos, for print and screen."), AddTags: []string{"brand", "print"}}))
	return l.propose("Sort the uploads by month, and tidy the client folders. Uploads has 1,200 folders in one list. "+
		"This also merges the old client "+
		"folders into Clients, archives the work of 2019 and 2020, and removes one empty campaign.",
		move("/Uploads/IMG_{y}-{m}-{rest}", "/Uploads/{y}/{m}/{y}-{m}-{rest}"),
		merge("/clients (old)", "/Clients"),
		move("/Clients/{client}/{year:2019|2020}", "/Archive/{client}/"),
		move("/Brand/photos FINAL", "/Brand/Photos"),
		update("/Clients/*/Contracts", &folderv1.Patch{AddTags: []string{"legal"}}),
		remove("/Marketing/Campaigns/Spring 2021"))
}
