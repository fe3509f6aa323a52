package web

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const proposalsPerPage = 50

// A proposal is a Proposal with its state and times in words.
type proposal struct {
	*folderv1.Proposal
	// Standing is "pending", "approved", "rejected" or "lapsed".
	Standing                string
	Tallies                 []tally
	Made, Lapses, Decided   moment
	AuthorName, DeciderName string
}

func (v *visit) proposal(p *folderv1.Proposal) proposal {
	return proposal{
		Proposal: p, Standing: strings.ToLower(strings.TrimPrefix(p.GetState().String(), "PROPOSAL_STATE_")), Tallies: talliesOf(p.GetCounts(), p.GetKind()),
		Made: v.clock.moment(p.GetCreatedAt()), Lapses: v.clock.moment(p.GetExpiresAt()), Decided: v.clock.moment(p.GetDecidedAt()),
		AuthorName: v.nameOf(p.GetAuthor()), DeciderName: v.nameOf(p.GetDecidedBy()),
	}
}

type proposalsPage struct {
	Pending, Closed []proposal
	First           bool
	Next            string
}

func listProposals(v *visit) error {
	return v.renderFitting(proposalsPerPage, func(rows int) (page, error) {
		list, err := v.reviews.ListProposals(v.ctx, &folderv1.ListProposalsRequest{Limit: uint32(rows), PageToken: v.query.Get("page")})
		body := proposalsPage{First: v.query.Get("page") == "", Next: v.nextPage(list.GetNextPageToken())}
		for _, p := range list.GetProposals() {
			if p.GetState() == folderv1.ProposalState_PROPOSAL_STATE_PENDING {
				body.Pending = append(body.Pending, v.proposal(p))
			} else {
				body.Closed = append(body.Closed, v.proposal(p))
			}
		}
		return page{Template: "proposals", Tab: "proposals", Title: "Proposals", Body: body}, err
	})
}

type proposalPage struct {
	proposal
	Outline *outline
	// Added and Dropped say how a stale proposal differs from what it was.
	Added, Dropped *outline
	CanDecide      bool
	Confirm        string
	Total          int64
}

func showProposal(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		got, err := v.reviews.GetProposal(v.ctx, &folderv1.GetProposalRequest{Proposal: id, Preview: v.effectQuery(rows)})
		if fault.NotFound.Is(err) {
			return page{}, fault.NotFound.Errorf("there is no such proposal, or it changes folders that you do not review").
				WithRepair("check that the link was copied whole, or pass it on to an admin")
		}
		if err != nil {
			return page{}, err
		}
		title, write := "Proposal from "+v.nameOf(got.GetProposal().GetAuthor()), got.GetProposal().GetKind()
		if v.wantsPart() {
			lists := map[string]*folderv1.Preview{"": got.GetPreview(), "added": got.GetAdded(), "dropped": got.GetDropped()}
			return v.part("proposals", title, lists[v.query.Get("list")], write), nil
		}
		body := proposalPage{
			proposal: v.proposal(got.GetProposal()), Outline: v.outline(got.GetPreview(), write, ""),
			CanDecide: got.GetCanDecide(), Confirm: got.GetConfirm(), Total: total(got.GetPreview().GetCounts()),
		}
		if body.GetStale() && body.Standing == "pending" {
			body.Added, body.Dropped = v.outline(got.GetAdded(), write, "added"), v.outline(got.GetDropped(), write, "dropped")
		}
		return page{Template: "proposal", Tab: "proposals", Title: title, Body: body}, nil
	})
}

func decideProposal(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	decision := v.request.PostFormValue("decision")
	switch decision {
	case "approve":
		_, err = v.reviews.Approve(v.ctx, &folderv1.ApproveRequest{Proposal: id, Confirm: v.request.PostFormValue("confirm")})
	case "reject":
		comment := strings.TrimSpace(strings.ReplaceAll(v.request.PostFormValue("comment"), "\r\n", "\n"))
		_, err = v.reviews.Reject(v.ctx, &folderv1.RejectRequest{Proposal: id, Comment: comment})
	default:
		return fault.InvalidPayload.Errorf("the form has no decision").WithRepair("go back, and choose Approve or Reject")
	}
	v.logWrite(decision, id, err)
	switch {
	case fault.Conflict.Is(err): // The proposal's own page shows why: it is stale, blocked or closed.
		return v.redirect("proposals/" + id + "?" + noticeParameter + "=refused")
	case err != nil:
		return err
	}
	return v.redirect("proposals/" + id)
}
