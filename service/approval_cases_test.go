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

// An office is a tenant in which "everyone" reads /Public, and "rita" reviews /HR.
type office struct {
	*testserver.Server
	admin, agent, rita *client
}

// inOffices runs each scenario in an office of its own. Its agent has an allowance of 100.
func inOffices(t *testing.T, scenarios map[string]func(t *testing.T, o office)) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				scenario(t, newOffice(t, s))
				s.CheckSound(t, t.Name())
			})
		}
	})
}

func newOffice(t *testing.T, s *testserver.Server) office {
	o := office{s, s.Admin(t, t.Name()), s.Agent(t, t.Name(), "bot", 100), s.User(t, t.Name(), "rita")}
	plant(t, o.admin, "/HR", "/HR/Staff", "/HR/Staff/ann", "/HR/Staff/bob", "/HR/Payroll", "/Public", "/Archive")
	o.admin.Grant(t, "everyone", "/Public", read)
	o.admin.Grant(t, "rita", "/HR", read, reviewAction)
	return o
}

func (o office) propose(t *testing.T, steps ...string) string {
	t.Helper()
	return proposed(t, o.agent, "Apply", `{"propose": true, "steps": [%s]}`, strings.Join(steps, ","))
}

func (o office) putFiles(t *testing.T, folder string, count int) {
	t.Helper()
	must(t, o.admin.SetHolds, `{"holds": [{"folder": %q, "holder": "files", "count": %d, "follows_merges": true}]}`,
		folder, count)
}

// told puts each effect into a line, with the facts that a reviewer needs.
func told(preview *pb.Preview) []string {
	return sorted(column(preview.GetEffects(), func(e *pb.Effect) string {
		words := []string{
			strings.TrimPrefix(e.GetKind().String(), "EFFECT_KIND_"),
			e.GetBefore(),
			e.GetAfter(),
			e.GetMergedIntoPath(),
		}
		if e.GetCopiedFrom() != "" {
			words = append(words, "from", e.GetCopiedFrom())
		}
		if e.GetFiles() > 0 {
			words = append(words, fmt.Sprint(e.GetFiles(), " files"))
		}
		for _, shift := range e.GetAccess() {
			if shift.GetGained() != nil {
				words = append(words, "+"+shift.GetSubject().GetUser())
			}
		}
		return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}))
}

func TestAReviewShowsAllThatAnApprovalDoes(t *testing.T) {
	inOffices(t, map[string]func(*testing.T, office){
		"a grant that a delete leaves dormant": func(t *testing.T, o office) {
			proposal := o.propose(t, deleting("/Public"), creating(`"path": "/Public"`))
			shifts := shown(t, o.admin, proposal).GetPreview().GetAccess()
			equal(t, "the shifts", &pb.Preview{Access: shifts}, parse[*pb.Preview](t,
				`{"access": [{"folder": "#6", "subject": {"user": "everyone"}, "lost": ["ACTION_READ"]}]}`))
		},
		"a chain of merges": func(t *testing.T, o office) {
			o.putFiles(t, "/HR/Staff/ann", 4800)
			proposal := o.propose(t, creating(`"path": "/HR/All"`), ruleStep("merge", "/HR/Staff/*", "/HR/All"),
				ruleStep("merge", "/HR/All", "/Public"))
			review := shown(t, o.admin, proposal)
			equal(t, "the review", told(review.GetPreview()),
				[]string{"MERGED /HR/Staff/ann /Public 4800 files +everyone", "MERGED /HR/Staff/bob /Public +everyone"})
			refused(t, fault.Forbidden, o.rita.Approve, approval, proposal, review.GetConfirm())
		},
		"a merge into a folder that is deleted": func(t *testing.T, o office) {
			proposal := o.propose(t, creating(`"path": "/Trash"`), ruleStep("merge", "/HR/Staff/*", "/Trash"),
				deleting("/Trash"))
			review := shown(t, o.admin, proposal)
			equal(t, "the review", told(review.GetPreview()),
				[]string{"DELETED /HR/Staff/ann", "DELETED /HR/Staff/bob"})
			equal(t, "the counts", review.GetProposal().GetCounts(), &pb.Counts{Deleted: 2})
		},
		"a copy": func(t *testing.T, o office) {
			proposal := proposed(t, o.agent, "Apply", plan(ruleStep("copy", "/HR/Payroll", "/Public/")))
			review := shown(t, o.admin, proposal)
			equal(t, "the review", told(review.GetPreview()),
				[]string{"CREATED /Public/Payroll from /HR/Payroll +everyone"})
			paul := o.User(t, t.Name(), "paul")
			o.admin.Grant(t, "paul", "/Public", read, reviewAction)
			refused(t, fault.Forbidden, paul.Approve, approval, proposal, review.GetConfirm())
		},
		"a description that a merge drops": func(t *testing.T, o office) {
			applied(t, o.admin,
				patching("#3", `"description": "Legal hold"`)+","+patching("#4", `"description": "Bob"`))
			review := shown(t, o.admin, o.propose(t, ruleStep("merge", "#3", "#4"))).GetPreview()
			equal(t, "what is dropped", review.GetEffects()[0].GetDroppedValues().GetDescription(), "Legal hold")
			equal(t, "the merges that drop something", review.GetDroppingContent(), 1)
		},
		"a description that a merge has come to drop": func(t *testing.T, o office) {
			applied(t, o.admin,
				patching("#3", `"description": "Legal hold"`)+","+patching("#4", `"description": "Legal hold"`))
			proposal := o.propose(t, ruleStep("merge", "#3", "#4"))
			confirm := shown(t, o.admin, proposal).GetConfirm()
			applied(t, o.admin, patching("#4", `"description": "Released"`))
			refused(t, fault.Conflict, o.admin.Approve, approval, proposal, confirm)
			approve(t, o.admin, proposal)
		},
		"grants that a restore revives": func(t *testing.T, o office) {
			o.admin.Grant(t, "former", "/HR/Payroll", read)
			proposal := proposed(t, o.agent, "Undo", `{"change": %q}`, applied(t, o.admin, deleting("/HR/Payroll")))
			equal(t, "the review", told(shown(t, o.admin, proposal).GetPreview()),
				[]string{"CREATED /HR/Payroll +former"})
		},
		"a restored folder that is merged away": func(t *testing.T, o office) {
			applied(t, o.admin, patching("/HR/Payroll", `"description": "salaries"`))
			must(t, o.agent.Undo, `{"draft": "tidy", "change": %q}`, applied(t, o.admin, deleting("/HR/Payroll")))
			must(t, o.agent.Apply, "%s", inDraft(ruleStep("merge", "/HR/Payroll", "/Public")))
			proposal := must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId()
			paul := o.User(t, t.Name(), "paul")
			o.admin.Grant(t, "paul", "/Public", read, reviewAction)
			refused(t, fault.NotFound, paul.GetProposal, `{"proposal": %q}`, proposal)
			equal(t, "the review", told(shown(t, o.admin, proposal).GetPreview()),
				[]string{"EDITED /Public /Public from /HR +everyone +paul", "FORWARDED /Public +everyone +paul"})
		},
		"an id that leaves its survivor": func(t *testing.T, o office) {
			change := applied(t, o.admin, ruleStep("merge", "/HR/Payroll", "/Public"))
			proposal := proposed(t, o.agent, "Undo", `{"change": %q}`, change)
			refused(t, fault.Forbidden, o.rita.Approve, approval, proposal, shown(t, o.admin, proposal).GetConfirm())
		},
		"an id that loses its forward": func(t *testing.T, o office) {
			change := applied(t, o.admin,
				creating(`"id": "#9", "path": "/New/inner"`)+","+ruleStep("merge", "#9", "/Archive"))
			must(t, o.agent.Undo, `{"draft": "tidy", "change": %q}`, change)
			proposal := must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId()
			contains(t, fmt.Sprint(shown(t, o.admin, proposal).GetPreview().GetNotes()), lostForward)
		},
		"nothing but a lost forward": func(t *testing.T, o office) {
			change := applied(t, o.admin,
				creating(`"id": "#9", "path": "/New"`)+","+ruleStep("merge", "#9", "/Archive"))
			must(t, o.agent.Undo, `{"draft": "tidy", "change": %q}`, change)
			proposal := must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId()
			refused(t, fault.NotFound, o.rita.GetProposal, `{"proposal": %q}`, proposal)
			approve(t, o.admin, proposal)
			equal(t, "the forwards", len(oneFolder(t, o.admin, "/Archive", "merged_ids").GetMergedIds()), 0)
		},
		"the notes of a dry run": func(t *testing.T, o office) {
			step := creating(`"id": "#9", "name": "public"`)
			note := must(t, o.admin.Apply, `{"dry_run": true, "steps": [%s]}`, step).GetOutcome().GetNote()
			proposal := o.propose(t, step)
			contains(t, note, "name")
			equal(t, "the notes", strings.Join(shown(t, o.admin, proposal).GetPreview().GetNotes(), " "), note)
		},
		"more access shifts than a page has": func(t *testing.T, o office) {
			must(t, o.admin.Create, `{"folders": [%s]}`,
				list(150, func(i int) string { return fmt.Sprintf(`{"path": "/Archive/%d"}`, i) }))
			request := parse[*pb.GetProposalRequest](t, `{"preview": {"shifts_access": true, "limit": 100}}`)
			request.Proposal = o.propose(t, ruleStep("move", "/Archive/*", "/Public/"))
			first := send(t, o.admin.GetProposal, request).GetPreview()
			request.Preview.PageToken = first.GetNextPageToken()
			second := send(t, o.admin.GetProposal, request).GetPreview()
			equal(t, "the count and the two pages",
				fmt.Sprint(first.GetAccessCount(), len(first.GetEffects()), len(second.GetEffects())), "150 100 50")
		},
	})
}

// lostForward is part of the note that an id will no longer lead to the folder that it was merged into.
const lostForward = "will lead nowhere"

func TestASmallWriteThatReachesFarNeedsApproval(t *testing.T) {
	because := func(t *testing.T, o office, steps ...string) string {
		t.Helper()
		return shown(t, o.admin, proposed(t, o.agent, "Apply", "%s", plan(steps...))).GetProposal().GetBecause()
	}
	inOffices(t, map[string]func(*testing.T, office){
		"a merge that gives access": func(t *testing.T, o office) {
			contains(t, because(t, o, ruleStep("merge", "/HR/Payroll", "/Public")), "access")
		},
		"a merge of many files": func(t *testing.T, o office) {
			o.putFiles(t, "/HR/Payroll", 50_000)
			contains(t, because(t, o, ruleStep("merge", "/HR/Payroll", "/HR/Staff")), "allowance")
		},
		"a swap of names": func(t *testing.T, o office) {
			must(t, o.admin.Create, `{"folders": [%s]}`, repeat(100, `{"name": "x", "parent": "#2"}`))
			contains(t, because(t, o, patching("#1", `"name": "Public"`), patching("#6", `"name": "HR"`)), "allowance")
		},
		"a deleted id in another place": func(t *testing.T, o office) {
			applied(t, o.agent, deleting("#5"))
			contains(t, because(t, o, creating(`"id": "#5", "path": "/Public/Payroll"`)), "access")
			refused(t, fault.Forbidden, importer(o.agent), `{"entries": [{"id": "#5", "name": "Pay", "parent": "#6"}]}`)
			applied(t, o.agent, creating(`"id": "#5", "path": "/HR/Staff/Payroll"`)) // The same people see it there.
		},
		"a deleted id that crosses the reach of a hold": func(t *testing.T, o office) {
			must(t, o.admin.SetHolds, `{"holds": [{"folder": "/HR/Staff", "holder": "cms", "count": 1,
				"note": "Guests", "decides_access": 3}]}`)
			applied(t, o.agent, deleting("#3")+","+deleting("#4")+","+deleting("#5"))
			contains(t, because(t, o, creating(`"id": "#5", "path": "/HR/Staff/Payroll"`)), "access")
			contains(t, because(t, o, creating(`"id": "#3", "path": "/HR/ann"`)), "access")
			applied(t, o.agent, creating(`"id": "#4", "path": "/HR/Staff/bob"`)) // That is where it was.
		},
		"a restore below a folder that has left the reach of a hold": func(t *testing.T, o office) {
			must(t, o.admin.SetHolds, `{"holds": [{"folder": "/HR/Payroll", "holder": "cms", "count": 1,
				"note": "Guests", "decides_access": 9}]}`)
			applied(t, o.admin, ruleStep("move", "/HR/Staff", "/HR/Payroll/"))
			deleted := applied(t, o.agent, deleting("#3"))
			applied(t, o.admin, ruleStep("move", "/HR/Payroll/Staff", "/HR/"))
			shifts := shown(t, o.admin, proposed(t, o.agent, "Undo", `{"change": %q}`, deleted)).GetPreview().GetAccess()
			equal(t, "the crossing", shifts[0].GetHold().GetCrossing(), pb.Crossing_CROSSING_LEAVES)
		},
		"a restore below a folder that has moved": func(t *testing.T, o office) {
			hidden := applied(t, o.agent, deleting("/HR/Staff/ann"))
			harmless := applied(t, o.agent, deleting("/HR/Staff/bob"))
			applied(t, o.agent, ruleStep("move", "/HR/Staff", "/HR/Payroll/"))
			undo(t, o.agent, `{"change": %q}`, harmless)
			approve(t, o.admin, o.propose(t, ruleStep("move", "/HR/Payroll", "/Public/")))

			must(t, o.agent.Undo, `{"change": %q, "draft": "tidy"}`, hidden)
			must(t, o.agent.Apply, "%s", inDraft(patching("/Archive", `"description": "old"`)))
			for _, proposal := range []string{
				proposed(t, o.agent, "Undo", `{"change": %q}`, hidden),
				must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId(),
			} {
				contains(t, fmt.Sprint(told(shown(t, o.admin, proposal).GetPreview())),
					"CREATED /Public/Payroll/Staff/ann +everyone")
			}
		},
		"a merge that passes on a hold which decides access": func(t *testing.T, o office) {
			must(t, o.admin.SetHolds, `{"holds": [{"folder": "/HR/Staff", "holder": "cms", "count": 1,
				"follows_merges": true, "note": "Guests", "decides_access": 3}]}`)
			review := shown(t, o.admin, proposed(t, o.agent, "Apply", "%s", plan(ruleStep("merge", "#2", "#5"))))
			equal(t, "the shifts", column(review.GetPreview().GetAccess(), func(shift *pb.AccessShift) string {
				return fmt.Sprint(shift.GetFolder(), " ", shift.GetHold().GetCrossing())
			}), []string{id(2) + " CROSSING_UNKNOWN"})
			contains(t, fmt.Sprint(review.GetPreview().GetNotes()), `"cms" for "Guests" passes to the folder "Payroll"`)

			change := approve(t, o.admin, review.GetProposal().GetId()).GetOutcome().GetChange()
			review = shown(t, o.admin, proposed(t, o.agent, "Undo", `{"change": %q}`, change))
			contains(t, fmt.Sprint(review.GetPreview().GetNotes()), `passes to the folder "Staff"`)
		},
		"an import that gives access": func(t *testing.T, o office) {
			refused(t, fault.Forbidden, importer(o.agent),
				`{"entries": [{"id": "#5", "name": "Payroll", "parent": "#6"}], "options": {"update": true}}`)
		},
	})
}

func TestApprovalWhileOthersWork(t *testing.T) {
	inOffices(t, map[string]func(*testing.T, office){
		"new folders in the area": func(t *testing.T, o office) {
			proposal := o.propose(t, ruleStep("move", "/HR/Staff/*", "/HR/People/"))
			confirm := shown(t, o.rita, proposal).GetConfirm()
			must(t, o.admin.Create, `{"folders": [{"path": "/HR/Staff/cy"}, {"path": "/HR/Staff/ann/2025"}]}`)
			must(t, o.rita.Approve, approval, proposal, confirm)
			wantPaths(t, o.admin, "/Archive", "/HR", "/HR/Payroll", "/HR/Staff", "/HR/Staff/cy", "/Public",
				"/HR/People", "/HR/People/ann", "/HR/People/ann/2025", "/HR/People/bob")
		},
		"a blocked effect": func(t *testing.T, o office) {
			proposal := o.propose(t, ruleStep("move", "/HR/Staff/*", "/HR/People/"))
			confirm := shown(t, o.rita, proposal).GetConfirm()
			applied(t, o.admin, patching("#3", `"parent": "#5"`))
			refused(t, fault.Conflict, o.rita.Approve, approval, proposal, confirm)
			review := shown(t, o.rita, proposal)
			equal(t, "what still applies", effectPaths(review.GetPreview()),
				[]string{"/HR/Staff/bob>/HR/People/bob", ">/HR/People"})
			equal(t, "what is blocked", effectPaths(review.GetDropped()), []string{"/HR/Staff/ann>/HR/People/ann"})
			must(t, o.rita.Approve, approval, proposal, review.GetConfirm())
		},
		"shifts that grow": func(t *testing.T, o office) {
			proposal := o.propose(t, ruleStep("move", "/HR/Staff", "/Public/"))
			for _, grow := range []func(){
				func() { o.admin.Grant(t, "guest", "/Public", read) },
				func() { applied(t, o.admin, creating(`"path": "/HR/Staff/ann/new"`)) },
				func() { o.putFiles(t, "/HR/Staff/bob", 1) },
			} {
				confirm := shown(t, o.admin, proposal).GetConfirm()
				grow()
				refused(t, fault.Conflict, o.admin.Approve, approval, proposal, confirm)
			}
			approve(t, o.admin, proposal)
		},
		"an id that is merged into a moved folder": func(t *testing.T, o office) {
			mergeAfterReview(t, o, ruleStep("move", "/HR/Staff", "/Public/"), "/HR/Staff")
		},
		"an id that is merged into a carried folder": func(t *testing.T, o office) {
			mergeAfterReview(t, o, ruleStep("move", "/HR/Staff", "/Public/"), "/HR/Staff/ann")
		},
		"an id that is merged into a merged folder": func(t *testing.T, o office) {
			mergeAfterReview(t, o, ruleStep("merge", "/HR/Staff/ann", "/Public"), "/HR/Staff/ann")
		},
		"an id that is merged into a deleted folder": func(t *testing.T, o office) {
			proposal := o.propose(t, deleting("/Archive"))
			confirm := shown(t, o.admin, proposal).GetConfirm()
			applied(t, o.admin, ruleStep("merge", "/HR/Payroll", "/Archive"))
			refused(t, fault.Conflict, o.admin.Approve, approval, proposal, confirm)
			approve(t, o.admin, proposal)
		},
		"shifts that shrink":           func(t *testing.T, o office) { approveShrunk(t, o, "") },
		"shifts of a part that shrink": func(t *testing.T, o office) { approveShrunk(t, o, `"/HR/Staff/bob"`) },
	})
}

// mergeAfterReview has the agent merge /HR/Payroll into a folder that a reviewed step makes public. That needs no
// approval, but whoever authorises by id would then open Payroll's files to everyone. Their number stays the
// same, since the agent first takes a decoy back out.
func mergeAfterReview(t *testing.T, o office, step, into string) {
	applied(t, o.agent, creating(`"id": "#9", "path": "/HR/Decoy"`))
	o.putFiles(t, "#9", 10)
	o.putFiles(t, "/HR/Payroll", 10)
	decoy := applied(t, o.agent, ruleStep("merge", "#9", into))
	proposal := o.propose(t, step)
	confirm := shown(t, o.admin, proposal).GetConfirm()

	must(t, o.agent.Undo, `{"change": %q}`, decoy)
	swapped := applied(t, o.agent, ruleStep("merge", "/HR/Payroll", into))
	refused(t, fault.Conflict, o.admin.Approve, approval, proposal, confirm)

	must(t, o.agent.Undo, `{"change": %q}`, swapped)
	must(t, o.admin.Approve, approval, proposal, confirm)
}

func approveShrunk(t *testing.T, o office, leaveOut string) {
	guest := o.admin.Grant(t, "guest", "/Public", read)
	must(t, o.admin.Create, `{"folders": [{"path": "/HR/Staff/ann/old"}, {"path": "/HR/Staff/bob/old"}]}`)
	o.putFiles(t, "/HR/Staff/ann", 5)
	proposal := o.propose(t, ruleStep("move", "/HR/Staff/*", "/Public/"))
	confirm := must(t, o.admin.GetProposal, `{"proposal": %q, "leave_out": [%s]}`, proposal, leaveOut).GetConfirm()
	must(t, o.admin.RevokeGrant, `{"id": %q}`, guest.GetId())
	applied(t, o.admin, deleting("/HR/Staff/ann/old"))
	o.putFiles(t, "/HR/Staff/ann", 4)
	const request = `{"proposal": %q, "confirm": %q, "leave_out": [%s]}`
	refused(t, fault.Conflict, o.admin.Approve, request, proposal, confirm, `"/HR/Staff/ann"`)
	must(t, o.admin.Approve, request, proposal, confirm, leaveOut)
}

func TestLeavingOut(t *testing.T) {
	part := func(t *testing.T, o office, proposal, entry string) []string {
		t.Helper()
		return effectPaths(
			must(t, o.admin.GetProposal, `{"proposal": %q, "leave_out": [%q]}`, proposal, entry).GetPreview(),
		)
	}
	inOffices(t, map[string]func(*testing.T, office){
		"entries that are refused": func(t *testing.T, o office) {
			proposal := o.propose(t, ruleStep("move", "/HR/Staff", "/Archive/"), patching("#3", `"description": "new"`))
			confirm := shown(t, o.admin, proposal).GetConfirm()
			for entry, reason := range map[string]fault.Reason{
				"/HR/Payroll":   fault.NotFound,
				"/HR/Pay*":      fault.NotFound,
				"#9":            fault.NotFound,
				"/HR/Staff/bob": fault.NotFound,
				"/HR/Staff/ann": fault.InvalidPayload,
				"#3":            fault.InvalidPayload,
			} {
				refused(t, reason, o.admin.GetProposal, `{"proposal": %q, "leave_out": [%q]}`, proposal, entry)
				refused(t, reason, o.admin.Approve, `{"proposal": %q, "confirm": %q, "leave_out": [%q]}`, proposal,
					confirm, entry)
				refused(t, reason, o.agent.DropEffects, `{"draft": %q, "leave_out": [%q]}`, proposal, entry)
			}
			refused(t, fault.Conflict, o.admin.Approve, `{"proposal": %q, "confirm": %q, "leave_out": ["/HR"]}`,
				proposal, confirm)
			must(t, o.admin.Approve, approval, proposal, confirm)
		},
		"what takes a folder out of a moved one": func(t *testing.T, o office) {
			proposal := o.propose(t, ruleStep("move", "#3", "/Archive/"), ruleStep("move", "/HR/Staff", "/Public/"),
				deleting("/HR/Payroll"))
			equal(t, "the part", part(t, o, proposal, "/Archive/ann"), []string{"/HR/Payroll>"})
		},
		"what takes an id out of a moved folder": func(t *testing.T, o office) {
			must(t, o.agent.Undo, `{"draft": "tidy", "change": %q}`,
				applied(t, o.admin, ruleStep("merge", "/HR/Payroll", "#3")))
			must(t, o.agent.Apply, "%s", inDraft(ruleStep("move", "/HR/Staff", "/Public/"), deleting("/Archive")))
			proposal := must(t, o.agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId()
			equal(t, "the part", part(t, o, proposal, "/HR/Payroll"), []string{"/Archive>"})
		},
		"the move of a folder that receives another": func(t *testing.T, o office) {
			applied(t, o.admin, creating(`"path": "/Public/Box"`))
			steps := []string{
				ruleStep("move", "/Public/Box", "/HR/"), ruleStep("move", "#3", "/HR/Box/"), deleting("#5"),
			}
			equal(t, "the part", part(t, o, o.propose(t, steps...), "/Public/Box"), []string{"/HR/Payroll>"})
		},
		"a part of a merge": func(t *testing.T, o office) {
			applied(t, o.admin, patching("/HR/Staff", `"description": "people"`))
			proposal := o.propose(t, ruleStep("merge", "/HR/Staff", "/Archive"), deleting("/HR/Payroll"))
			equal(t, "the part", part(t, o, proposal, "#3"), []string{"/HR/Payroll>"})
		},
	})
}
