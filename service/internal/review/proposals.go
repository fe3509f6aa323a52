package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/store"
)

const (
	statePending   = folderv1.ProposalState_PROPOSAL_STATE_PENDING
	stateApproved  = folderv1.ProposalState_PROPOSAL_STATE_APPROVED
	stateRejected  = folderv1.ProposalState_PROPOSAL_STATE_REJECTED
	stateLapsed    = folderv1.ProposalState_PROPOSAL_STATE_LAPSED
	stateWithdrawn = folderv1.ProposalState_PROPOSAL_STATE_WITHDRAWN
)

// closeProposal stores the end of a proposal. It gives ErrRaced if another call has ended it first.
func closeProposal(tx store.RecordTx, p *store.Proposal) error {
	updated, err := tx.UpdatePending(p)
	if err == nil && !updated {
		return ErrRaced
	}
	return err
}

// checkPending refuses a proposal that is closed.
func checkPending(p *store.Proposal, now int64) error {
	var failure *fault.Error
	switch p.StateAt(now) {
	case statePending:
		return nil
	case stateLapsed:
		failure = fault.Conflict.
			Errorf("the proposal has lapsed, because 7 days passed or its author's token was revoked").
			WithRepair("have its author propose it again")
	case stateWithdrawn:
		failure = fault.Conflict.Errorf("the proposal's author has withdrawn it").
			WithRepair("look at the proposal again to see whether another has taken its place")
	default:
		failure = fault.Conflict.Errorf("%s has %s the proposal already", fault.Quote(p.Detail.DecidedBy), verbOf(p)).
			WithRepair("look at the proposal again to see what came of it")
	}
	failure.Detail.Proposal = p.ID
	return failure
}

func verbOf(p *store.Proposal) string {
	if p.State == int64(stateApproved) {
		return "approved"
	}
	return "rejected"
}

// Verdict tells the author of a decided proposal what came of it, in a clause.
func Verdict(p *store.Proposal) string {
	verdict := fmt.Sprintf("%s %s this request, which was the proposal %s",
		fault.Quote(p.Detail.DecidedBy), verbOf(p), p.ID)
	if n := p.Detail.LeftOut; n > 0 {
		verdict += fmt.Sprintf(", without %d of its effects", n)
	}
	if p.Detail.Comment != "" {
		verdict += ", and said " + fault.Quote(p.Detail.Comment)
	}
	return verdict
}

// coversAll reports whether the caller may see and decide every proposal.
func coversAll(c *Caller) bool {
	return !c.Agent && c.Rights.Top.Has(access.SeesPast) && c.Rights.Hidden == 0
}

// covers reports whether the caller has the rights to see all of a proposal's stored effects.
func (d *Desk) covers(c *Caller, p *store.Proposal) (bool, error) {
	if c.Agent || !c.Rights.Anywhere().Has(access.SeesPast) || coversAll(c) {
		return coversAll(c), nil
	}
	s, err := d.storedListing(c.Tx, p)
	if err != nil {
		return false, err
	}
	return s.List.CoveredBy(c.Rights), nil
}

// involves reports whether the caller wrote or decided a proposal, and so may see what it can read of it.
func (c *Caller) involves(p *store.Proposal) bool {
	return c.user() == p.MadeBy || c.user() == p.Detail.DecidedBy
}

func (d *Desk) findProposal(c *Caller, id string) (p *store.Proposal, covers bool, err error) {
	p, err = c.Tx.Proposal(strings.ToLower(id))
	if p == nil {
		return nil, false, cmp.Or(err, noProposal(id))
	}
	covers, err = d.covers(c, p)
	return p, covers, err
}

func noProposal(id string) error {
	return fault.NotFound.Errorf("there is no proposal %s that you wrote or may review", id).
		WithRepair("take an id from the list of proposals, or ask an admin for read and review on all that it changes")
}

// Message returns a proposal as a reply has it. covers says that the caller may see all of it.
func (c *Caller) Message(p *store.Proposal, covers bool) *folderv1.Proposal {
	d := p.Detail
	m := &folderv1.Proposal{
		Id:           p.ID,
		State:        p.StateAt(c.now()),
		Author:       p.MadeBy,
		Reason:       d.Reason,
		Because:      d.Because,
		DeclinedIn:   d.DeclinedIn,
		Kind:         folderv1.ChangeKind(d.Kind),
		Undoes:       d.Change.Undoes,
		Draft:        p.Draft,
		Counts:       change.CountsOf(d.Change),
		Carried:      d.CarriedSeen,
		ShiftsAccess: d.ShiftsAccess,
		CreatedAt:    folder.Timestamp(p.MadeAt),
		ExpiresAt:    folder.Timestamp(p.ExpiresAt),
		ReviewUrl:    c.PageOf(p.ID),
		DecidedBy:    d.DecidedBy,
		DecidedAt:    folder.Timestamp(d.DecidedAt),
		Comment:      d.Comment,
		Change:       d.ChangeID,
		LeftOutCount: d.LeftOut,
		ReplacedBy:   d.ReplacedBy,
	}
	if covers {
		m.Carried = d.Carried
	}
	return m
}

// A listPosition is a place in the list of proposals, which has the pending ones and then the closed ones.
type listPosition struct {
	Closed bool   `json:"closed,omitempty"`
	Before string `json:"before,omitempty"`
}

// ListProposals answers a ListProposalsRequest.
func (d *Desk) ListProposals(
	c *Caller, request *folderv1.ListProposalsRequest,
) (*folderv1.ListProposalsResponse, error) {
	wanted := request.GetState()
	anyState := wanted == folderv1.ProposalState_PROPOSAL_STATE_UNSPECIFIED
	position := listPosition{Closed: !anyState && wanted != statePending}
	if token := request.GetPageToken(); token != "" {
		decoded := cursor.Decode(token, &position)
		if _, isID := folder.ParseID(position.Before); !decoded || !isID {
			return nil, cursor.Damaged()
		}
	}
	limit := int(cmp.Or(request.GetLimit(), query.DefaultLimit))
	response := &folderv1.ListProposalsResponse{Revision: c.Tx.Revision}
	q := store.ProposalQuery{
		Pending: !position.Closed, Closed: position.Closed, Before: position.Before, Now: c.now(), Limit: limit + 1,
	}
	if c.Agent || !c.Rights.Anywhere().Has(access.SeesPast) {
		q.MadeBy = c.user()
	}
	for {
		batch, err := c.Tx.Proposals(q)
		if err != nil {
			return nil, err
		}
		for _, p := range batch {
			q.Before = p.ID
			if !anyState && p.StateAt(q.Now) != wanted {
				continue
			}
			covers, err := d.covers(c, p)
			switch {
			case err != nil:
				return nil, err
			case !covers && !c.involves(p):
				continue
			case len(response.GetProposals()) == limit:
				response.NextPageToken = cursor.Encode(position)
				return response, nil
			}
			response.Proposals = append(response.Proposals, c.Message(p, covers))
			position = listPosition{Closed: q.Closed, Before: p.ID}
		}
		switch {
		case len(batch) == q.Limit:
		case q.Pending && anyState:
			q.Pending = false
			q.Closed = true
			q.Before = ""
		default:
			return response, nil
		}
	}
}

// GetProposal answers a GetProposalRequest. A pending proposal shows as it would apply today.
func (d *Desk) GetProposal(c *Caller, request *folderv1.GetProposalRequest) (*folderv1.GetProposalResponse, error) {
	p, covers, err := d.findProposal(c, request.GetProposal())
	if err != nil {
		return nil, err
	}
	if !covers && !c.involves(p) {
		return nil, noProposal(p.ID)
	}
	response := &folderv1.GetProposalResponse{Proposal: c.Message(p, covers), Revision: c.Tx.Revision}
	var effects *listing
	if p.StateAt(c.now()) == statePending {
		response.CanDecide = covers && !c.Delegated && !c.ReadOnly
		effects, err = d.showPending(c, p, request.GetLeaveOut(), response)
	}
	if effects == nil && err == nil {
		effects, err = d.storedListing(c.Tx, p)
	}
	if err != nil {
		return nil, err
	}
	response.Preview, response.Dropped, err = effects.page(c.View, covers || c.Caller.GetAdmin(), request.GetPreview())
	return response, err
}

// showPending returns what a pending proposal would do today, and says in the response whether that can be
// approved. It returns nil if none of it can even be worked out.
func (d *Desk) showPending(
	c *Caller, p *store.Proposal, leaveOut []string, response *folderv1.GetProposalResponse,
) (*listing, error) {
	m := response.GetProposal()
	s, err := d.setOfProposal(c.Tx, p)
	var whole *currentListing
	if err == nil {
		whole, err = d.listToday(s, nil)
	}
	if failure := fault.Refusal(err); failure != nil {
		m.Stale, m.Obstacle = true, obstacle(c, p, failure)
		return nil, nil
	}
	l := whole
	if err == nil && len(leaveOut) > 0 {
		l, err = d.listToday(s, leaveOut)
	}
	if err != nil {
		return nil, err
	}
	m.Stale, m.ShiftsAccess = l.blocked > 0, whole.List.ShiftsAccess()
	if response.GetCanDecide() {
		response.LeaveOutPaths = l.leaveOutPaths
	}
	if whole.replanned {
		first, err := d.storedListing(c.Tx, p)
		if err != nil {
			return nil, err
		}
		m.Stale = m.GetStale() || !slices.EqualFunc(whole.List.Effects, first.List.Effects, sameFolder)
	}
	switch {
	case l.List.IsEmpty():
		m.Obstacle = "none of its effects is left"
	case response.GetCanDecide() && !l.List.CoveredBy(c.Rights):
		m.Obstacle = "it has come to reach folders that you do not review"
	case response.GetCanDecide():
		response.Confirm = l.List.Identity
	}
	return &l.listing, nil
}

// obstacle says why a proposal cannot be worked out. The error was worded for its author and may name any
// folder, so one who reads only part of the tree is not told what it says.
func obstacle(c *Caller, p *store.Proposal, failure *fault.Error) string {
	if c.user() == p.MadeBy || c.Rights.Top.Has(access.Read) {
		return failure.Problem
	}
	return "something is in its way, and its author or an admin can see what"
}

func withdraw(tx store.RecordTx, p *store.Proposal, now int64) error {
	p.State, p.Detail.DecidedAt = int64(stateWithdrawn), now
	return closeProposal(tx, p)
}
