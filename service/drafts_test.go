package service_test

import (
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// inDraft returns a request for a plan that goes into the draft "tidy".
func inDraft(steps ...string) string {
	return `{"draft": "tidy", "steps": [` + strings.Join(steps, ",") + `]}`
}

func pathsIn(t testing.TB, c *client, draft string) []string {
	t.Helper()
	return sorted(column(must(t, c.Read, `{"draft": %q, "fields": ["path"], "limit": -1}`, draft).GetFolders(),
		(*pb.Folder).GetPath))
}

func TestADraftIsBuiltReadCorrectedAndApprovedInPart(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin := replicas[0].Admin(t, "default")
		agent := replicas[0].Agent(t, "default", "bot", 0)
		elsewhere := replicas[1].Client(agent.Token)
		plant(t, admin, "/In", "/In/acme-2023", "/In/acme-2024", "/In/bolt-2024", "/In/bolt-2024/x", "/In/junk")
		start := shape(t, admin)

		unchanged(t, admin, func() {
			must(t, agent.Apply, "%s", inDraft(ruleStep("move", "/In/{client}-{year}", "/Clients/{client}/{year}")))
			must(t, elsewhere.Update,
				`{"draft": "tidy", "folders": [{"id": "/Clients/acme", "patch": {"name": "Acme"}}]}`)
			last := must(t, agent.Delete, `{"draft": "tidy", "ids": ["/In/junk"]}`).GetOutcome()
			equal(t, "the draft's counts", last.GetDraft().GetCounts(), &pb.Counts{Created: 3, Moved: 3, Deleted: 1})
		})
		planned := "/Clients /Clients/Acme /Clients/Acme/2023 /Clients/Acme/2024 /Clients/bolt /Clients/bolt/2024 /Clients/bolt/2024/x /In"
		equal(t, "the paths in the draft", pathsIn(t, elsewhere, "tidy"), strings.Fields(planned))
		equal(t, "the outline in the draft",
			len(must(t, agent.Tree, `{"draft": "tidy", "root": "/Clients"}`).GetNodes()), 7)
		dropped := must(t, agent.DropEffects, `{"draft": "tidy", "leave_out": ["/In/junk"]}`).GetDropped()
		equal(t, "what was dropped", effectPaths(dropped), []string{"/In/junk>"})

		proposal := must(t, elsewhere.SubmitDraft, `{"draft": "tidy", "reason": "by client"}`).GetProposal().GetId()
		equal(t, "the paths in the proposal", pathsIn(t, admin, proposal), strings.Fields(planned+" /In/junk"))
		decided := make(chan *pb.WaitForDecisionResponse)
		go func() {
			reply, _ := elsewhere.WaitForDecision(t.Context(), &pb.WaitForDecisionRequest{Draft: "tidy"})
			decided <- reply
		}()

		part := must(t, admin.GetProposal, `{"proposal": %q, "leave_out": ["/In/bolt*"]}`, proposal)
		refused(t, fault.InvalidPayload, admin.Read, `{"leave_out": ["/In/bolt*"]}`)
		refused(t, fault.NotFound, admin.Read, `{"draft": %q, "leave_out": ["/Elsewhere"]}`, proposal)
		late := must(t, admin.Create,
			`{"folders": [{"path": "/In/acme-2025"}, {"path": "/In/acme-2024/new"}]}`).GetOutcome().GetChange()
		const approve = `{"proposal": %q, "confirm": %q, "leave_out": ["/In/bolt*"], "comment": "not Bolt"}`
		change := must(t, admin.Approve, approve, proposal, part.GetConfirm()).GetOutcome().GetChange()
		wantPaths(t, admin, "/Clients", "/Clients/Acme", "/Clients/Acme/2023", "/Clients/Acme/2024",
			"/Clients/Acme/2024/new",
			"/In", "/In/acme-2025", "/In/bolt-2024", "/In/bolt-2024/x", "/In/junk")

		decision := <-decided
		equal(t, "the comment", decision.GetProposal().GetComment(), "not Bolt")
		causes := column(decision.GetDropped().GetEffects(), func(e *pb.Effect) string {
			return e.GetAfter() + " " + e.GetCause().String()
		})
		equal(t, "what was left out", causes,
			[]string{"/Clients/bolt/2024 LEFT_OUT_CAUSE_CHOSEN", "/Clients/bolt LEFT_OUT_CAUSE_DEPENDENT"})

		must(t, admin.Undo, `{"change": %q}`, change)
		must(t, admin.Undo, `{"change": %q}`, late)
		equal(t, "the tree after the undo", shape(t, admin).GetFolders(), start.GetFolders())
		replicas[0].CheckSound(t, "default")
	})
}

func TestChangingAProposalWithdrawsIt(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		first := proposed(t, agent, "Create", `{"folders": [{"path": "/A"}]}`)
		confirm := shown(t, admin, first).GetConfirm()
		contains(t, must(t, agent.Create, `{"draft": %q, "folders": [{"path": "/A/b"}]}`, first).GetOutcome().GetNote(),
			"withdraws")
		refused(t, fault.Conflict, admin.Approve, approval, first, confirm)

		second := must(t, agent.SubmitDraft, `{"draft": %q}`, first).GetProposal().GetId()
		withdrawn := shown(t, admin, first).GetProposal()
		equal(t, "the first proposal", withdrawn.GetState().String()+" "+withdrawn.GetReplacedBy(),
			"PROPOSAL_STATE_WITHDRAWN "+second)
		approve(t, admin, second)
		equal(t, "where its id leads", must(t, agent.WaitForDecision, `{"draft": %q}`, first).GetProposal().GetId(),
			second)
		wantPaths(t, admin, "/A", "/A/b")
	})
}

func TestALaterGrantDoesNotOpenWhatAnAuthorCouldNotRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, author := s.Admin(t, "default"), s.User(t, "default", "author")
		plant(t, admin, "/P", "/P/Plans")
		const describe = `{%s "folders": [{"id": "#2", "patch": {"description": %q}}]}`
		must(t, admin.Update, describe, "", "layoffs")
		admin.Grant(t, "author", "/P", update)
		must(t, author.Update, describe, `"draft": "sent",`, "one")
		must(t, author.Update, describe, `"draft": "kept",`, "two")
		proposal := must(t, author.SubmitDraft, `{"draft": "sent"}`).GetProposal().GetId()
		must(t, admin.Reject, `{"proposal": %q}`, proposal)
		must(t, admin.Update, describe, "", "")
		admin.Grant(t, "author", "/P", read)

		contains(t, shown(t, admin, proposal).String(), "layoffs")
		seen := shown(t, author, proposal).String() + must(t, author.GetDraft, `{"draft": "kept"}`).String()
		equal(t, "whether the author sees the old description", strings.Contains(seen, "layoffs"), false)
	})
}

func TestAReviewersDryRunShowsWhoseAccessChanges(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/T", "/T/Open", "/T/Pay")
		admin.Grant(t, "guest", "/T/Open", read)
		admin.Grant(t, "editor", "/T", read, create, update)
		admin.Grant(t, "reviewer", "/T", read, create, update, reviewAction)
		for user, shifts := range map[string]int64{"editor": 0, "reviewer": 1} {
			reply := must(t, s.User(t, "default", user).Apply, `{"dry_run": true, "steps": [%s]}`,
				ruleStep("move", "/T/Pay", "/T/Open/"))
			equal(t, "the shifts shown to the "+user, reply.GetOutcome().GetPreview().GetAccessCount(), shifts)
		}
	})
}
