package service_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

const reviewAction = pb.Action_ACTION_REVIEW

const approval = `{"proposal": %q, "confirm": %q}`

// proposed makes a call that has to become a proposal, and returns the proposal's id.
func proposed(t testing.TB, c *client, method, format string, args ...any) string {
	t.Helper()
	_, err := invoke(t.Context(), t, c, method, expand(format, args...))
	return wantReason(t, err, fault.ApprovalRequired).Detail.GetProposal()
}

func shown(t testing.TB, c *client, proposal string) *pb.GetProposalResponse {
	t.Helper()
	return must(t, c.GetProposal, `{"proposal": %q}`, proposal)
}

// approve approves a proposal as it is shown now.
func approve(t testing.TB, reviewer *client, proposal string) *pb.ApproveResponse {
	t.Helper()
	return send(t, reviewer.Approve,
		&pb.ApproveRequest{Proposal: proposal, Confirm: shown(t, reviewer, proposal).GetConfirm()})
}

func effectPaths(preview *pb.Preview) []string {
	return sorted(column(preview.GetEffects(), func(e *pb.Effect) string { return e.GetBefore() + ">" + e.GetAfter() }))
}

func TestEveryKindOfWriteCanBeProposedAndApproved(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		plant(t, admin, "/A", "/A/x", "/B")
		var change string
		for _, c := range []struct {
			method, request string
			effects, tree   string
		}{
			{"Create", `{"folders": [{"path": "/C/new", "description": "d"}]}`, ">/C >/C/new", "/A /A/x /B /C /C/new"},
			{"Update", `{"folders": [{"id": "#1", "patch": {"parent": "#3"}}]}`, "/A>/B/A", "/B /B/A /B/A/x /C /C/new"},
			{"Apply", `{"steps": [{"create": {"folders": [{"path": "/D"}]}}, {"update": {"folders": [{"id": "#2", "patch": {"parent": "/D", "description": "e"}}]}}]}`,
				"/B/A/x>/D/x >/D", "/B /B/A /C /C/new /D /D/x"},
			{"Delete", `{"ids": ["/C"], "recursive": true, "confirm_above": 1}`, "/C/new> /C>", "/B /B/A /D /D/x"},
			{"Undo", `{"change": "$change"}`, ">/C >/C/new", "/B /B/A /C /C/new /D /D/x"},
		} {
			var failure refusal
			unchanged(t, admin, func() {
				_, err := invoke(t.Context(), t, agent, c.method, strings.ReplaceAll(c.request, "$change", change))
				failure = wantReason(t, err, fault.ApprovalRequired)
			})
			proposal := failure.Detail.GetProposal()
			equal(t, "the address", failure.Detail.GetReviewUrl(), s.URL+"/ui/proposals/"+proposal)
			contains(t, failure.Message, "stop", failure.Detail.GetReviewUrl(), "allowance of 0")
			equal(t, "the value that would let the agent go on",
				failure.Detail.GetConfirm()+shown(t, agent, proposal).GetConfirm(), "")
			equal(t, "the author's preview", effectPaths(failure.Detail.GetPreview()), strings.Fields(c.effects))
			equal(t, "the reviewer's preview", effectPaths(shown(t, admin, proposal).GetPreview()),
				strings.Fields(c.effects))

			change = approve(t, admin, proposal).GetOutcome().GetChange()
			wantPaths(t, admin, strings.Fields(c.tree)...)
			made := must(t, agent.ListChanges, `{"change": %q}`, change).GetChanges()[0]
			equal(t, "what history says", fmt.Sprintln(made.GetAccountability().GetUser(), made.GetCredential(),
				made.GetApprovedBy(), made.GetProposal(), made.GetVia()),
				fmt.Sprintln("bot", agent.TokenID, "admin", proposal, "rpc:"+c.method))
			result := shown(t, agent, proposal).GetProposal()
			equal(t, "what the author is told",
				fmt.Sprintln(result.GetState(), result.GetChange(), result.GetDecidedBy()),
				fmt.Sprintln(pb.ProposalState_PROPOSAL_STATE_APPROVED, change, "admin"))
		}
	})
}

func TestReviewURLIsThePublicOne(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t, server.Config{Gateway: gateway.Config{PublicURL: "https://folders.example.com/mcp"}})
	agent := s.Agent(t, "default", "bot", 0)
	proposal := proposed(t, agent, "Create", `{"folders": [{"name": "a"}]}`)
	equal(t, "the address", shown(t, agent, proposal).GetProposal().GetReviewUrl(),
		"https://folders.example.com/ui/proposals/"+proposal)
}

func TestSendingAProposalAgain(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin, agent := replicas[0].Admin(t, "default"), replicas[0].Agent(t, "default", "bot", 0)
		const request = `{"folders": [{"name": "once"}], "request_id": %q, "brief": %t}`
		ids := make([]string, 10)
		atOnce(len(ids), func(i int) {
			_, err := replicas[i%2].Client(agent.Token).Create(t.Context(),
				parse[*pb.CreateRequest](t, request, []string{"", "a", "b"}[i%3], false))
			ids[i] = fault.From(err).Detail.GetProposal()
		})
		listed := must(t, admin.ListProposals, `{}`).GetProposals()
		equal(t, "the proposals", len(listed), 1)
		for _, id := range ids {
			equal(t, "the proposal", id, listed[0].GetId())
		}
		refused(t, fault.RequestIDReused, agent.Create, `{"folders": [{"name": "other"}], "request_id": "a"}`)
		// Even with room in an allowance, it must not run beside its proposal.
		equal(t, "the proposal for a token with room",
			proposed(t, replicas[1].Agent(t, "default", "bot", 5), "Create", request, "c", false), ids[0])

		change := approve(t, admin, ids[0]).GetOutcome().GetChange()
		for _, requestID := range []string{"a", "b", "c"} {
			reply := must(t, agent.Create, request, requestID, false)
			equal(t, "the result", fmt.Sprintln(reply.GetOutcome().GetChange(), reply.GetOutcome().GetReplayed(),
				reply.GetFolders()[0].GetName()), fmt.Sprintln(change, true, "once"))
		}
		wantPaths(t, admin, "/once")

		approve(t, admin, proposed(t, agent, "Create", request, "brief", true))
		equal(t, "the folders of a brief reply", len(must(t, agent.Create, request, "brief", true).GetFolders()), 0)

		rejected := proposed(t, agent, "Create", request, "third", false)
		must(t, admin.Reject, `{"proposal": %q, "comment": "two are enough"}`, rejected)
		contains(t, refused(t, fault.Forbidden, agent.Create, request, "third", false).Message, "two are enough",
			rejected)
		equal(t, "the comment", shown(t, agent, rejected).GetProposal().GetComment(), "two are enough")
		refused(t, fault.Conflict, admin.Approve, `{"proposal": %q, "confirm": "x"}`, rejected)
		refused(t, fault.Conflict, admin.Reject, `{"proposal": %q}`, ids[0])
		wantPaths(t, admin, "/once", "/once")
	})
}

func TestAnyoneCanAskForApproval(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		const plan = `{"steps": [{"create": {"folders": [{"path": "/A"}]}}], "propose": true, %s}`
		must(t, admin.Apply, plan, `"dry_run": true`)
		equal(t, "the proposals after a dry run", len(must(t, admin.ListProposals, `{}`).GetProposals()), 0)
		proposal := proposed(t, admin, "Apply", plan, `"reason": ""`)
		equal(t, "the proposal", proposed(t, admin, "Apply", plan, `"reason": "to tidy up"`), proposal)
		equal(t, "the reason", shown(t, admin, proposal).GetProposal().GetReason(), "to tidy up")
		approve(t, admin, proposal)
		contains(t, must(t, admin.Apply, plan, `"reason": "again"`).GetOutcome().GetNote(), "nothing to approve")
	})
}

func TestAnApprovalSentTwentyTimesAppliesOnce(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin := replicas[0].Admin(t, "default")
		proposal := proposed(t, replicas[0].Agent(t, "default", "bot", 0), "Create", `{"folders": [{"name": "once"}]}`)
		request := &pb.ApproveRequest{Proposal: proposal, Confirm: shown(t, admin, proposal).GetConfirm()}
		var ran atomic.Int64
		changes := make([]string, 20)
		atOnce(len(changes), func(i int) {
			reply, err := replicas[i%2].Client(admin.Token).Approve(t.Context(), request)
			if err != nil {
				t.Error(err)
			} else if !reply.GetOutcome().GetReplayed() {
				ran.Add(1)
			}
			changes[i] = reply.GetOutcome().GetChange()
		})
		equal(t, "the approvals that ran", ran.Load(), 1)
		for _, change := range changes {
			equal(t, "the change", change, shown(t, admin, proposal).GetProposal().GetChange())
		}
		wantPaths(t, admin, "/once")
	})
}

func TestAnApprovalNeedsTheEffectsThatWereShown(t *testing.T) {
	const plan = `{"steps": [
		{"update": {"folders": [{"id": "#1", "patch": {"parent": "#4"}}]}},
		{"update": {"folders": [{"id": "#5", "patch": {"description": "new"}}]}},
		{"delete": {"ids": ["#6"], "recursive": true}}]}`
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for _, c := range []struct {
			name, method, request string
			want                  fault.Reason
			dropped               string
		}{
			{"an unrelated folder", "Create", `{"folders": [{"path": "/Other"}]}`, allowed, ""},
			{"a carried folder's description", "Update", `{"folders": [{"id": "#2", "patch": {"description": "d"}}]}`,
				allowed, ""},
			{"one more to carry", "Create", `{"folders": [{"path": "/A/x/deep"}]}`, allowed, ""},
			{"one more to delete", "Create", `{"folders": [{"path": "/Old/late"}]}`, fault.Conflict, "/Old>"},
			{"one less to delete", "Delete", `{"ids": ["#7"]}`, fault.Conflict, "/Old/o> /Old>"},
			{"one to delete has changed", "Update", `{"folders": [{"id": "#7", "patch": {"description": "d"}}]}`,
				fault.Conflict, "/Old/o> /Old>"},
			{"someone would gain access", "CreateGrant",
				`{"subject": {"user": "eve"}, "folder": "#4", "actions": ["ACTION_READ"]}`, fault.Conflict, ""},
			{"the destination is renamed", "Update", `{"folders": [{"id": "#4", "patch": {"name": "Public"}}]}`,
				fault.Conflict, "/A>/To/A"},
			{"the name has gained a twin", "Create", `{"folders": [{"path": "/To/a "}]}`, fault.Conflict, "/A>/To/A"},
			{"another value would be lost", "Update", `{"folders": [{"id": "#5", "patch": {"description": "mine"}}]}`,
				fault.Conflict, "/Note>/Note"},
		} {
			t.Run(c.name, func(t *testing.T) {
				admin := s.Admin(t, c.name)
				plant(t, admin, "/A", "/A/x", "/A/y", "/To", "/Note", "/Old", "/Old/o")
				proposal := proposed(t, s.Agent(t, c.name, "bot", 0), "Apply", plan)
				first := shown(t, admin, proposal).GetConfirm()
				_, err := invoke(t.Context(), t, admin, c.method, c.request)
				wantReason(t, err, allowed)
				if c.want == allowed {
					must(t, admin.Approve, approval, proposal, first)
					return
				}
				unchanged(t, admin, func() { refused(t, fault.Conflict, admin.Approve, approval, proposal, first) })
				now := shown(t, admin, proposal)
				equal(t, "stale", now.GetProposal().GetStale(), c.dropped != "")
				equal(t, "the dropped effects", effectPaths(now.GetDropped()), strings.Fields(c.dropped))
				equal(t, "the counts", approve(t, admin, proposal).GetOutcome().GetCounts(),
					now.GetPreview().GetCounts())
			})
		}
	})
}

func TestAnApprovalRunsWithItsAuthorsRights(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, lee := s.Admin(t, "default"), s.User(t, "default", "lee")
		agent := s.Token(t, "default",
			&pb.CreateTokenRequest{User: "bot", Roles: []string{"bots"}, Agent: true, Allowance: new(int64(0))})
		plant(t, admin, "/Team", "/Team/x")
		admin.Grant(t, "lee", "/Team", read, reviewAction)
		const grant = `{"subject": {"role": "bots"}, "folder": "#1", "actions": ["ACTION_READ", "ACTION_DELETE"]}`
		granted := must(t, admin.CreateGrant, grant).GetGrant().GetId()
		proposal := proposed(t, agent, "Delete", `{"ids": ["#2"]}`)
		confirm := shown(t, lee, proposal).GetConfirm()
		isBlockedBy := func(cause pb.LeftOutCause) {
			unchanged(t, admin, func() { refused(t, fault.Conflict, lee.Approve, approval, proposal, confirm) })
			now := shown(t, lee, proposal)
			equal(t, "the confirm for nothing", now.GetConfirm(), "")
			equal(t, "the cause", column(now.GetDropped().GetEffects(), (*pb.Effect).GetCause),
				[]pb.LeftOutCause{cause})
		}

		must(t, admin.RevokeGrant, `{"id": %q}`, granted)
		isBlockedBy(pb.LeftOutCause_LEFT_OUT_CAUSE_RIGHTS)
		seen := shown(t, agent, proposal)
		equal(t, "what an author without rights sees",
			len(seen.GetPreview().GetEffects())+len(seen.GetDropped().GetEffects()), 0)
		must(t, admin.CreateGrant, grant)

		must(t, admin.SetHolds, `{"holds": [{"folder": "#2", "holder": "files", "count": 1}]}`)
		isBlockedBy(pb.LeftOutCause_LEFT_OUT_CAUSE_HOLD)
		must(t, admin.SetHolds, `{"holds": [{"folder": "#2", "holder": "files", "count": 0}]}`)

		// The reviewer needs no right to delete.
		equal(t, "the obstacle afterwards", approve(t, lee, proposal).GetProposal().GetObstacle(), "")
		wantPaths(t, admin, "/Team")
	})
}

func TestAnApprovalKeepsToTheServersRestrictions(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database})
		admin := s.Admin(t, "default")
		plant(t, admin, "/A")
		proposal := proposed(t, s.Agent(t, "default", "bot", 0), "Delete", `{"ids": ["#1"]}`)
		confirm := shown(t, admin, proposal).GetConfirm()
		for obstacle, mcp := range map[string]gateway.Config{"none of its effects": {NoDeletes: true}, "--read-only": {ReadOnly: true}} {
			strict := testserver.Start(t, server.Config{Database: database, Gateway: mcp}).Client(admin.Token)
			unchanged(t, admin, func() { refused(t, fault.Conflict, strict.Approve, approval, proposal, confirm) })
			contains(t, shown(t, strict, proposal).GetProposal().GetObstacle(), obstacle)
		}
	})
}

func TestDecidingNeedsReviewAtEveryPlace(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent, lee := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0), s.User(t, "default", "lee")
		plant(t, admin, "/Mine", "/Mine/a", "/Mine/b", "/Secret", "/Secret/s")
		admin.Grant(t, "lee", "/Mine", read, reviewAction)
		admin.Grant(t, "lee", "/Secret", reviewAction) // which is nothing without read
		admin.Grant(t, "eve", "/Mine/b", read)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "lee"}, "field": "FIELD_TAGS"}`)
		const patch = `{"folders": [{"id": %q, "patch": {%s}}]}`
		for name, proposal := range map[string]string{
			"a move out":              proposed(t, agent, "Update", patch, "#2", `"parent": "#4"`),
			"a move in":               proposed(t, agent, "Update", patch, "#5", `"parent": "#1"`),
			"a move of the whole":     proposed(t, agent, "Update", patch, "#1", `"parent": "#4"`),
			"a hidden field":          proposed(t, agent, "Update", patch, "#2", `"add_tags": ["t"]`),
			"one folder of two":       proposed(t, agent, "Delete", `{"ids": ["#2", "#5"]}`),
			"a new folder at the top": proposed(t, agent, "Create", `{"folders": [{"name": "new"}]}`),
		} {
			t.Run(name, func(t *testing.T) {
				refused(t, fault.NotFound, lee.GetProposal, `{"proposal": %q}`, proposal)
				refused(t, fault.Forbidden, lee.Reject, `{"proposal": %q}`, proposal)
				refused(t, fault.Forbidden, lee.Approve, `{"proposal": %q, "confirm": %q}`, proposal,
					shown(t, admin, proposal).GetConfirm())
			})
		}

		inside := proposed(t, agent, "Update", patch, "#2", `"parent": "#3"`)
		equal(t, "the reviewer's list", column(must(t, lee.ListProposals, `{}`).GetProposals(), (*pb.Proposal).GetId),
			[]string{inside})
		equal(t, "who gains access", shown(t, lee, inside).GetPreview().GetAccessGroups()[0].GetSubject().GetUser(),
			"eve")

		delegate := s.Token(t, "default", &pb.CreateTokenRequest{User: "gateway", Delegate: true})
		asAdmin := []string{
			"Accountability-Tenant", "default", "Accountability-User", "admin", "Accountability-Admin", "true",
		}
		_, err := delegate.Approve(withHeaders(t, asAdmin...),
			&pb.ApproveRequest{Proposal: inside, Confirm: shown(t, lee, inside).GetConfirm()})
		wantReason(t, err, fault.Forbidden)
		_, err = delegate.Reject(withHeaders(t, asAdmin...), &pb.RejectRequest{Proposal: inside})
		wantReason(t, err, fault.Forbidden)
		approve(t, lee, inside)

		equal(t, "a reviewer", must(t, lee.WhoAmI, `{}`).GetReviewer(), true)
		admin.Grant(t, "eve", "/Secret", reviewAction)
		equal(t, "one who has read and review in different places",
			must(t, s.User(t, "default", "eve").WhoAmI, `{}`).GetReviewer(), false)
	})
}

func TestProposalsAreListedPendingFirstAndLimited(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		const request = `{"folders": [{"name": "%d"}]}`
		var pending, closed []string // newest first
		for i := range 107 {
			proposal := proposed(t, agent, "Create", request, i)
			if i%15 == 0 && i < 100 {
				must(t, admin.Reject, `{"proposal": %q}`, proposal)
				closed = append([]string{proposal}, closed...)
			} else {
				pending = append([]string{proposal}, pending...)
			}
		}
		refused(t, fault.LimitExceeded, agent.Create, request, -1)
		equal(t, "a pending one, at the limit", proposed(t, agent, "Create", request, 106), pending[0])

		all := func(state pb.ProposalState, limit uint32) (ids []string) {
			for request := (&pb.ListProposalsRequest{State: state, Limit: limit}); ; {
				page := send(t, admin.ListProposals, request)
				ids = append(ids, column(page.GetProposals(), (*pb.Proposal).GetId)...)
				if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
					return ids
				}
			}
		}
		for _, limit := range []uint32{0, 3, 50, 1000} {
			equal(t, "all", all(0, limit), append(pending[:100:100], closed...))
			equal(t, "the pending", all(pb.ProposalState_PROPOSAL_STATE_PENDING, limit), pending)
			equal(t, "the rejected", all(pb.ProposalState_PROPOSAL_STATE_REJECTED, limit), closed)
			equal(t, "the approved", all(pb.ProposalState_PROPOSAL_STATE_APPROVED, limit), nil)
		}
		refused(t, fault.InvalidQuery, admin.ListProposals, `{"page_token": "e30"}`)
		equal(t, "another agent's list",
			len(must(t, s.Agent(t, "default", "other", 0).ListProposals, `{}`).GetProposals()), 0)
		equal(t, "another tenant's list", len(must(t, s.Admin(t, "other").ListProposals, `{}`).GetProposals()), 0)
	})
}

func TestRevokingATokenLapsesItsProposals(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin, agent := replicas[0].Admin(t, "default"), replicas[1].Agent(t, "default", "bot", 0)
		const request = `{"folders": [{"name": %q}]}`
		lapsing, staying := proposed(t, agent, "Create", request, "a"),
			proposed(t, replicas[1].Agent(t, "default", "bot", 0), "Create", request, "b")
		confirm := shown(t, admin, lapsing).GetConfirm()
		must(t, admin.RevokeToken, `{"id": %q}`, agent.TokenID)
		refused(t, fault.Unauthenticated, agent.Create, request, "c") // though its replica still has the token cached

		equal(t, "the state", shown(t, admin, lapsing).GetProposal().GetState(), pb.ProposalState_PROPOSAL_STATE_LAPSED)
		contains(t, refused(t, fault.Conflict, admin.Approve, `{"proposal": %q, "confirm": %q}`, lapsing,
			confirm).Message, "lapsed")
		approve(t, admin, staying)
		wantPaths(t, admin, "/b")
	})
}

func TestAReviewNamesEveryLookAlike(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		const cyrillic = "\u0410cme"
		plant(t, admin, "/"+cyrillic)
		others := list(150, func(i int) string { return fmt.Sprintf(`{"name": "other %d"}`, i) })
		proposal := proposed(t, s.Agent(t, "default", "bot", 0), "Create", `{"folders": [%s, {"name": "Acme"}]}`, others)
		effects := shown(t, admin, proposal).GetPreview().GetEffects()
		equal(t, "the look-alikes", strings.Join(column(effects, (*pb.Effect).GetLooksLike), ""), cyrillic)
	})
}
