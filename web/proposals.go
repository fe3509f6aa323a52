package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	proposalsPerPage = 50
	// maxRefusedChoices bounds the choices that one page takes back, since each costs a call.
	maxRefusedChoices = 20
)

// A proposal is a Proposal with its state and times in words.
type proposal struct {
	*folderv1.Proposal
	// Title is the start of its reason, if it has one.
	Title string
	// Standing is "pending", "approved", "rejected", "withdrawn" or "lapsed".
	Standing                string
	IsUndo                  bool
	Tallies                 []tally
	Made, Lapses, Decided   moment
	AuthorName, DeciderName string
}

func (v *visit) proposal(p *folderv1.Proposal) proposal {
	shown := proposal{
		Proposal:    p,
		Standing:    enum.Word(p.GetState()),
		IsUndo:      p.GetKind() == folderv1.ChangeKind_CHANGE_KIND_UNDO,
		Tallies:     talliesOf(p.GetCounts(), p.GetKind()),
		Made:        v.clock.moment(p.GetCreatedAt()),
		Lapses:      v.clock.moment(p.GetExpiresAt()),
		Decided:     v.clock.moment(p.GetDecidedAt()),
		AuthorName:  v.nameOf(p.GetAuthor()),
		DeciderName: v.nameOf(p.GetDecidedBy()),
	}
	shown.Title = cmp.Or(excerpt(p.GetReason()), "Proposal from "+shown.AuthorName)
	return shown
}

type proposalsPage struct {
	Pending, Closed []proposal
	First           bool
	Next            string
}

func listProposals(v *visit) error {
	token := v.query.Get("page")
	return v.renderFitting(proposalsPerPage, func(rows int) (page, error) {
		request := &folderv1.ListProposalsRequest{Limit: uint32(rows), PageToken: token}
		list, err := v.reviews.ListProposals(v.ctx, request)
		body := proposalsPage{First: token == "", Next: v.nextPage(list.GetNextPageToken())}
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
	// LeftOut has an outline for each cause for which effects are left out.
	LeftOut      []*outline
	LeftOutTotal int64
	Trees        *comparison

	// Unticked is what the reviewer leaves out.
	Unticked []choice
	// Kept has the paths of what was unticked, but cannot be left out. One is empty if it is not known.
	Kept     []string
	refusals int
	// Refused says that this page answers a decision which was not carried out.
	Refused                bool
	CanDecide              bool
	Action, Confirm, Typed string
}

// A choice is an entry of leave_out, with the path of what it names.
type choice struct{ Entry, Path string }

// causes are those for which effects are left out, in the order in which pages show them.
var causes = []folderv1.LeftOutCause{
	folderv1.LeftOutCause_LEFT_OUT_CAUSE_RIGHTS,
	folderv1.LeftOutCause_LEFT_OUT_CAUSE_HOLD,
	folderv1.LeftOutCause_LEFT_OUT_CAUSE_LATER_WORK,
	folderv1.LeftOutCause_LEFT_OUT_CAUSE_CHOSEN,
	folderv1.LeftOutCause_LEFT_OUT_CAUSE_DEPENDENT,
}

// showProposal also answers a decision that was refused. So no address can make the page say that one was.
func showProposal(v *visit) error {
	body := &proposalPage{Refused: v.request.PostForm.Has("decision"), Typed: v.unsentComment()}
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		got, err := v.getProposal(v.effectQuery(rows), body)
		if err != nil {
			return page{}, err
		}
		body.proposal = v.proposal(got.GetProposal())
		builder := rowBuilder{visit: v, write: body.GetKind(), rows: rows, ticks: got.GetCanDecide()}
		body.Outline = builder.outline(got.GetPreview())
		if v.wantsPart() && !v.query.Has("cause") {
			return v.part("proposals", body.Title, body.Outline), nil
		}
		if err := v.findLeftOut(body, got.GetDropped(), rows); err != nil {
			return page{}, err
		}
		if v.wantsPart() && len(body.LeftOut) > 0 {
			return v.part("proposals", body.Title, body.LeftOut[0]), nil
		}
		p := page{Template: "proposal", Tab: "proposals", Title: body.Title, Body: body}
		if v.wantsPart() {
			return p, fault.Conflict.Errorf("no effect is left out for that cause any more")
		}
		if body.Refused {
			p.Status = http.StatusConflict
		}
		body.CanDecide = got.GetCanDecide()
		body.Confirm = got.GetConfirm()
		body.Unticked = nil
		for i, path := range got.GetLeaveOutPaths() {
			body.Unticked = append(body.Unticked, choice{v.query["leave"][i], path})
		}
		body.Action = v.link()
		if body.Standing == "pending" && body.Outline.Count > 0 {
			body.Trees = v.compare(treeState{body.GetId(), v.query["leave"]}, got.GetPreview(), rows)
		}
		return p, nil
	})
}

// getProposal reads the proposal without what the address leaves out. If the service refuses a choice, it takes
// only that one back, and notes it on the page.
func (v *visit) getProposal(query *folderv1.EffectQuery, body *proposalPage) (*folderv1.GetProposalResponse, error) {
	id, err := v.id()
	if err != nil {
		return nil, err
	}
	leave := v.query["leave"]
	request := &folderv1.GetProposalRequest{Proposal: id, Preview: query, LeaveOut: leave}
	got, err := v.reviews.GetProposal(v.ctx, request)
	switch {
	case refusesChoice(err) && fault.From(err).Detail.Index != nil:
		refused := int(fault.From(err).Detail.GetIndex())
		if body.refusals++; body.refusals > maxRefusedChoices {
			return nil, fault.InvalidPayload.Errorf("this link unticks many things that cannot be left out").
				WithRepair("open the proposal afresh under Proposals")
		}
		body.Kept = lists.Distinct(append(body.Kept, v.pathOfEntry(leave[refused])))
		v.query["leave"] = slices.Delete(leave, refused, refused+1)
		return v.getProposal(query, body)
	case fault.NotFound.Is(err):
		return nil, fault.NotFound.
			Errorf("this link leads to no proposal, or to one with folders or fields that you do not review").
			WithRepair("check that it was copied whole, or pass it on to an admin")
	}
	return got, err
}

// pathOfEntry returns the path that an entry of leave_out has today, or "" if there is none to show.
func (v *visit) pathOfEntry(entry string) string {
	if _, err := folderpath.Split(entry); err == nil {
		return entry
	}
	f, _ := v.folder(entry, treeState{}, "path") // It may be a file's id, or no id at all.
	return f.GetPath()
}

// refusesChoice reports whether an error is one that the service gives for what cannot be left out.
func refusesChoice(err error) bool {
	return fault.InvalidPayload.Is(err) || fault.NotFound.Is(err) || fault.LimitExceeded.Is(err)
}

// findLeftOut fills in the effects that are left out: all of them, or those of the cause that the address names.
func (v *visit) findLeftOut(body *proposalPage, dropped *folderv1.Preview, rows int) error {
	body.LeftOut = nil
	body.LeftOutTotal = wire.EffectCount(dropped)
	if !v.wantsPart() {
		rows = max(1, rows/len(causes))
	}
	for _, cause := range causes {
		if dropped == nil || v.wantsPart() && v.query.Get("cause") != enum.Word(cause) {
			continue
		}
		query := v.effectQuery(rows)
		query.Cause = cause
		got, err := v.getProposal(query, body)
		if err != nil {
			return err
		}
		builder := rowBuilder{visit: v, write: body.GetKind(), cause: enum.Word(cause)}
		if o := builder.outline(got.GetDropped()); o.Count > 0 {
			body.LeftOut = append(body.LeftOut, o)
		}
	}
	return nil
}

// decideProposal takes a decision, or a click on a box. What is left out is in the form's address.
func decideProposal(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	form := v.request.PostForm
	leave := v.query["leave"]
	switch form.Get("decision") {
	case "approve":
		request := &folderv1.ApproveRequest{Proposal: id, Confirm: form.Get("confirm"), LeaveOut: leave}
		request.Comment = v.comment()
		_, err = v.reviews.Approve(v.ctx, request)
	case "reject":
		_, err = v.reviews.Reject(v.ctx, &folderv1.RejectRequest{Proposal: id, Comment: v.comment()})
	default:
		return clickBox(v)
	}
	v.logWrite(form.Get("decision"), id, err)
	switch {
	case fault.Conflict.Is(err), fault.Forbidden.Is(err): // The page shows why.
		return showProposal(v)
	case err != nil:
		return err
	}
	return v.redirect("proposals/" + id)
}

// clickBox leads to the address that has the new choice. If a comment has been typed, the browser sends the form
// there again, where the click then changes nothing.
func clickBox(v *visit) error {
	form, before := v.request.PostForm, v.here()
	isTicked := func(entry string) bool { return url.QueryEscape(entry) == form.Get("tick") }
	v.query["leave"] = slices.DeleteFunc(v.query["leave"], isTicked)
	if entry, _ := url.QueryUnescape(form.Get("untick")); entry != "" && !slices.Contains(v.query["leave"], entry) {
		v.query.Add("leave", entry)
	}
	switch {
	case v.comment() == "":
		return v.redirect(v.here())
	case v.here() == before:
		return showProposal(v)
	}
	v.response.Header().Set("Location", v.root()+v.here())
	v.response.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}
