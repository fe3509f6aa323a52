package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

const week = 7 * 24 * time.Hour

func TestAPersonsNoLastsAWeek(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		o := newOffice(t, testserver.Start(t, server.Config{Database: database, Clock: now.read}))
		rejected := o.propose(t, ruleStep("move", "#3", "/HR/Payroll/"))
		must(t, o.admin.Reject, `{"proposal": %q, "comment": "Ann stays"}`, rejected)
		halved := o.propose(t, patching("#4", `"name": "Bob"`), patching("#7", `"name": "Old"`))
		confirm := must(t, o.admin.GetProposal, `{"proposal": %q, "leave_out": ["#4"]}`, halved).GetConfirm()
		must(t, o.admin.Approve, `{"proposal": %q, "confirm": %q, "leave_out": ["#4"]}`, halved, confirm)

		now.advance(week - time.Minute)
		other := o.Agent(t, t.Name(), "other", 100)
		for folder, decision := range map[string]string{"#3": rejected, "#4": halved} {
			for _, step := range []string{
				patching(folder, `"parent": "#5"`),
				patching(folder, `"name": "x"`),
				ruleStep("merge", folder, "#5"),
				deleting(folder),
			} {
				contains(t, shown(t, o.admin, proposed(t, other, "Apply", "%s", plan(step))).GetProposal().GetBecause(),
					decision)
			}
			applied(t, other, patching(folder, `"description": "an edit is no displacement"`))
		}
		proposed(t, other, "Apply", "%s", plan(ruleStep("move", "/HR/Staff", "/HR/Payroll/")))
		applied(t, other, patching("#7", `"name": "Approved"`))
		now.advance(2 * time.Minute)
		applied(t, other, patching("#3", `"name": "Ann"`)+","+patching("#4", `"name": "Robert"`))
	})
}

func TestAProposalNamesTheDecisionOnAFolderThatItCarries(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		o := newOffice(t, s)
		rejected := o.propose(t, ruleStep("move", "#3", "/HR/Payroll/"))
		must(t, o.admin.Reject, `{"proposal": %q}`, rejected)
		move := ruleStep("move", "/HR/Staff", "/HR/Payroll/")
		edits := []string{move, patching("#3", `"description": "x"`), patching("#4", `"description": "x"`)}
		must(t, o.agent.Apply, "%s", inDraft(move))
		for way, proposal := range map[string]string{
			"with an edit of each carried folder": proposed(t, o.agent, "Apply", "%s", plan(edits...)),
			"past the allowance":                  proposed(t, o.Agent(t, t.Name(), "other", 1), "Apply", "%s", plan(move)),
			"from a draft":                        must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId(),
		} {
			equal(t, "the decision "+way, shown(t, o.admin, proposal).GetProposal().GetDeclinedIn(), rejected)
		}
	})
}

func TestAMergeDoesNotPassOnAFileThatAPersonKeptInPlace(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		o := newOffice(t, s)
		must(t, o.admin.PutFiles, `{"holder": "drive", "files": [{"id": "1", "name": "pay.pdf", "folder": "#5"}]}`)
		rejected := o.propose(t, fileStep("/HR/Payroll/pay.pdf", "/HR/Staff/"))
		must(t, o.admin.Reject, `{"proposal": %q}`, rejected)
		merge := proposed(t, o.agent, "Apply", "%s", plan(ruleStep("merge", "/HR/Payroll", "/HR/Staff")))
		equal(t, "the decision that it names", shown(t, o.admin, merge).GetProposal().GetDeclinedIn(), rejected)

		filed := applied(t, o.admin, fileStep("/HR/Payroll/pay.pdf", "/HR/"))
		must(t, o.admin.PutFiles, `{"holder": "drive", "files": [{"id": "1", "name": "pay.pdf", "folder": "#7"}]}`)
		contains(t, refused(t, fault.Conflict, o.admin.Undo, `{"change": %q}`, filed).Message, "since; set partial")
		contains(t, must(t, o.admin.Undo, `{"change": %q, "partial": true}`, filed).GetOutcome().GetNote(),
			"leaves out 1 file;")
	})
}

func TestAPlanThatIsSentAgainNamesItsDecision(t *testing.T) {
	rule := ruleStep("move", "/HR/Staff/*", "/HR/People/")
	inOffices(t, map[string]func(*testing.T, office){
		"rejected": func(t *testing.T, o office) {
			proposal := o.propose(t, rule)
			must(t, o.rita.Reject, `{"proposal": %q, "comment": "not now"}`, proposal)
			contains(t, refused(t, fault.ApprovalRequired, o.agent.Apply, "%s", plan(rule)).Message, proposal, "rita",
				"rejected", "not now")
		},
		"approved": func(t *testing.T, o office) {
			proposal := o.propose(t, rule)
			approve(t, o.rita, proposal)
			contains(t, refused(t, fault.NotFound, o.agent.Apply, "%s", plan(rule)).Message, proposal, "approved")
		},
		"approved, and still possible": func(t *testing.T, o office) {
			proposal := o.propose(t, creating(`"name": "new"`))
			approve(t, o.admin, proposal)
			contains(t, must(t, o.agent.Apply, "%s", plan(creating(`"name": "new"`))).GetOutcome().GetNote(), proposal,
				"approved")
		},
	})
}

func TestDraftsAreFewAndLapse(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: now.read})
		agent := s.Agent(t, "default", "bot", 0)
		const write = `{"draft": "d%d", "folders": [{"name": "x"}]}`
		reasons := make([]fault.Reason, 24)
		atOnce(len(reasons), func(i int) {
			_, err := invoke(t.Context(), t, agent, "Create", fmt.Sprintf(write, i))
			reasons[i] = reasonOf(err)
		})
		kept, extra := slices.Index(reasons, allowed), slices.Index(reasons, fault.LimitExceeded)
		equal(t, "the drafts", len(must(t, agent.ListDrafts, `{}`).GetDrafts()), 20)
		must(t, s.Agent(t, "default", "other", 0).Create, write, extra)

		now.advance(week - time.Minute)
		must(t, agent.Create, write, kept)
		refused(t, fault.LimitExceeded, agent.Create, write, extra)
		now.advance(2 * time.Minute)
		equal(t, "the drafts after a week", column(must(t, agent.ListDrafts, `{}`).GetDrafts(), (*pb.Draft).GetName),
			[]string{fmt.Sprint("d", kept)})
		lapsed := slices.Index(reasons[kept+1:], allowed) + kept + 1
		refused(t, fault.NotFound, agent.Read, `{"draft": "d%d"}`, lapsed)
		equal(t, "a new draft of that name",
			must(t, agent.Create, write, lapsed).GetOutcome().GetDraft().GetCounts().GetCreated(), 1)
	})
}

func TestADraftHasALimitedNumberOfEffects(t *testing.T) {
	equal(t, "the limit", *service.MaxDraftEffects, 100_000)
	withLimit(t, service.MaxDraftEffects, 10, func(t *testing.T, admin *client) {
		const write = `{"draft": "tidy", "folders": [%s]}`
		must(t, admin.Create, write, repeat(9, `{"name": "x"}`))
		contains(t, refused(t, fault.LimitExceeded, admin.Create, write, repeat(2, `{"name": "x"}`)).Message,
			"11 effects")
		must(t, admin.Create, write, `{"name": "last"}`)
		must(t, admin.Update, `{"draft": "tidy", "folders": [{"id": "/last", "patch": {"name": "renamed"}}]}`)
		equal(t, "the folders in the draft", len(pathsIn(t, admin, "tidy")), 10)
	})
}

func TestADraftOutlivesItsServer(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		var token, proposal, confirm string
		t.Run("before", func(t *testing.T) {
			o := newOffice(t, testserver.Start(t, server.Config{Database: database}))
			must(t, o.admin.Apply, "%s", inDraft(ruleStep("merge", "/HR/Staff", "/Archive"), deleting("/HR")))
			token, proposal = o.admin.Token, o.propose(t, ruleStep("move", "/Archive", "/Public/"))
			confirm = shown(t, o.admin, proposal).GetConfirm()
		})
		admin := testserver.Start(t, server.Config{Database: database}).Client(token)
		equal(t, "the paths in the draft", pathsIn(t, admin, "tidy"),
			strings.Fields("/Archive /Archive/ann /Archive/bob /Public"))
		must(t, admin.Approve, approval, proposal, confirm)
	})
}

func TestADraftHidesWhatItsReaderMayNoLongerRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/Team", "/Team/Merger", "/Team/Plans", "/Board")
		applied(t, admin, patching("#2", `"description": "with Acme"`))
		admin.Grant(t, "ann", "/Team", read, create, update, remove)
		drafts := map[string]string{
			"copy":  ruleStep("copy", "#2", "/Team/Plans/"),
			"move":  ruleStep("move", "#2", "/Team/Plans/"),
			"merge": ruleStep("merge", "#2", "#3"),
		}
		for name, step := range drafts {
			for _, state := range []string{" open", " pending", " withdrawn"} {
				must(t, ann.Apply, `{"draft": %q, "steps": [%s]}`, name+state, step)
			}
			must(t, ann.SubmitDraft, `{"draft": %q}`, name+" pending")
			must(t, ann.SubmitDraft, `{"draft": %q}`, name+" withdrawn")
			must(t, ann.DiscardDraft, `{"draft": %q}`, name+" withdrawn")
		}
		applied(t, admin, ruleStep("move", "#2", "/Board/"))
		for name := range drafts {
			for _, state := range []string{" open", " pending", " withdrawn"} {
				for _, method := range []string{"Read", "Tree", "Export", "GetDraft"} {
					reply, err := invoke(t.Context(), t, ann, method, fmt.Sprintf(`{"draft": %q}`, name+state))
					if text := fmt.Sprint(
						reply,
						err,
					); strings.Contains(text, "Merger") ||
						strings.Contains(text, "Acme") {
						t.Errorf("%s of the draft %q shows %s", method, name+state, text)
					}
				}
			}
		}
	})
}

func TestRacesOnADraft(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admin, agent := replicas[0].Admin(t, "default"), replicas[0].Agent(t, "default", "bot", 0)
		agents := []*client{agent, replicas[1].Client(agent.Token)}
		race := func(n int, call func(i int) (*client, attempt)) []fault.Reason {
			reasons := make([]fault.Reason, n)
			atOnce(n, func(i int) {
				c, a := call(i)
				_, err := invoke(t.Context(), t, c, a.name, a.request)
				reasons[i] = reasonOf(err)
			})
			return reasons
		}

		reasons := race(12, func(i int) (*client, attempt) {
			return agents[i%2], attempt{
				"Create",
				fmt.Sprintf(`{"draft": "tidy", "request_id": "r%d", "folders": [{"name": "n%[1]d"}]}`, i/3),
			}
		})
		equal(t, "the answers", reasons, make([]fault.Reason, 12))
		equal(t, "the draft after each write was sent three times", pathsIn(t, agent, "tidy"),
			strings.Fields("/n0 /n1 /n2 /n3"))

		for round := range 12 {
			proposal := proposed(t, agent, "Create", `{"folders": [{"name": "round %d"}]}`, round)
			confirm, before := shown(t, admin, proposal).GetConfirm(), len(everything(t, admin).GetFolders())
			rival, how := agents[1], attempt{"DiscardDraft", fmt.Sprintf(`{"draft": %q}`, proposal)}
			switch round % 3 {
			case 1:
				how = attempt{"Create", fmt.Sprintf(`{"draft": %q, "folders": [{"name": "more"}]}`, proposal)}
			case 2:
				rival = replicas[1].Client(admin.Token)
				how = attempt{"Reject", fmt.Sprintf(`{"proposal": %q}`, proposal)}
			}
			reasons := race(2, func(i int) (*client, attempt) {
				if i == 0 {
					return admin, attempt{"Approve", fmt.Sprintf(approval, proposal, confirm)}
				}
				return rival, how
			})
			equal(t, "the answers to an approval and "+how.name, slices.Sorted(slices.Values(reasons)),
				[]fault.Reason{allowed, fault.Conflict})
			approved := shown(t, admin, proposal).GetProposal().GetState() == pb.ProposalState_PROPOSAL_STATE_APPROVED
			equal(t, "whether it is approved", approved, reasons[0] == allowed)
			equal(t, "whether the tree has changed", len(everything(t, admin).GetFolders()) > before, approved)
		}
	})
}
