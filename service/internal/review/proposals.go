package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/store"
)

const maxPendingProposals = 100

const (
	statePending   = folderv1.ProposalState_PROPOSAL_STATE_PENDING
	stateApproved  = folderv1.ProposalState_PROPOSAL_STATE_APPROVED
	stateRejected  = folderv1.ProposalState_PROPOSAL_STATE_REJECTED
	stateLapsed    = folderv1.ProposalState_PROPOSAL_STATE_LAPSED
	stateWithdrawn = folderv1.ProposalState_PROPOSAL_STATE_WITHDRAWN
)

// A Submission is a proposal that is ready to be stored.
type Submission struct {
	Proposal *store.Proposal
	// List is its effects, with every access shift.
	List *preview.List

	parts map[store.Part][]byte
	// work is the draft that it was, if any.
	work *Work
}

// Propose freezes a set. p says who asks for it and why, and steps has the counts of a plan's steps.
func Propose(p store.Proposal, c *change.Checked, steps []change.Tally) (*Submission, error) {
	v := c.Before
	p.ID, p.State = folder.NewID(), int64(statePending)
	p.MadeAt, p.ExpiresAt = v.Now.UnixMicro(), v.Now.Add(lifetime).UnixMicro()
	p.Detail.Change.Undoes = c.Undoes
	list, err := describe(c, true)
	if err != nil {
		return nil, err
	}
	list.Steps, list.Identity = steps, list.Seal(p.ID)
	summarise(&p, list, c)
	set, err := c.Pin()
	if err != nil {
		return nil, err
	}
	s := &Submission{Proposal: &p, List: list, parts: map[store.Part][]byte{}}
	if s.parts[store.PartSet], err = encode(set); err != nil {
		return nil, err
	}
	s.parts[store.PartEffects], err = encode(shown{List: list})
	return s, err
}

// summarise sets what a proposal's record says about its effects.
func summarise(p *store.Proposal, list *preview.List, c *change.Checked) {
	d := &p.Detail
	list.Counts.StoreIn(&d.Change)
	d.ShiftsAccess, d.Carried = list.ShiftsAccess(), 0
	for _, e := range list.Effects {
		d.Carried += e.Carried
	}
	d.CarriedSeen = d.Carried
	if d.Carried > 0 && c.Before.Rights != access.Admin {
		viewer := &preview.Viewer{Before: c.Before.Rights, After: c.After.Rights, Needs: access.Read}
		d.CarriedSeen = list.SeenBy(viewer).Summary(0).GetCarried()
	}
}

// KeepReply stores, with the proposal, the reply that its request will get once it is approved.
func (s *Submission) KeepReply(reply []byte) { s.parts[store.PartReply] = reply }

// Save stores the proposal in the place of its draft. It gives ErrRaced if that has changed meanwhile.
func (s *Submission) Save(tx store.RecordTx) error {
	p := s.Proposal
	if s.parts == nil {
		return nil
	}
	if err := tx.LapseExpired(p.MadeAt); err != nil {
		return err
	}
	pending, err := tx.Proposals(store.ProposalQuery{Pending: true, Now: p.MadeAt, MadeBy: p.MadeBy, Limit: maxPendingProposals})
	if err != nil {
		return err
	}
	if len(pending) == maxPendingProposals {
		return fault.LimitExceeded.Errorf(
			"this needs approval, and you have %d pending proposals already, which is the limit", maxPendingProposals).
			WithRepair("stop, and ask a person to approve or reject them")
	}
	if s.work != nil {
		if err := s.replaceDraft(tx); err != nil {
			return err
		}
	}
	for part, content := range s.parts {
		if err := tx.SavePart(p.ID, part, content); err != nil {
			return err
		}
	}
	if err := tx.SaveProposal(p); err != nil {
		return err
	}
	return tx.Notify(p, p.MadeAt)
}

func (s *Submission) replaceDraft(tx store.RecordTx) error {
	if err := s.work.Discard(tx, time.UnixMicro(s.Proposal.MadeAt)); err != nil || s.work.Draft.Detail.Replaces == "" {
		return err
	}
	withdrawn, err := tx.Proposal(s.work.Draft.Detail.Replaces)
	if withdrawn == nil {
		return err
	}
	withdrawn.Detail.ReplacedBy = s.Proposal.ID
	return tx.SaveProposal(withdrawn)
}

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
		failure = fault.Conflict.Errorf("the proposal has lapsed, because 7 days passed or its author's token was revoked").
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
	verdict := fmt.Sprintf("%s %s this request, which was the proposal %s", fault.Quote(p.Detail.DecidedBy), verbOf(p), p.ID)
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
	s, err := d.stored(c.Tx, p)
	if err != nil {
		return false, err
	}
	isEmpty := len(s.List.Effects) == 0 && !c.Rights.Top.Has(access.SeesPast)
	return !isEmpty && s.List.CoveredBy(c.Rights), nil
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
func (d *Desk) ListProposals(c *Caller, request *folderv1.ListProposalsRequest) (*folderv1.ListProposalsResponse, error) {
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
	var effects *shown
	if p.StateAt(c.now()) == statePending {
		response.CanDecide = covers && !c.Delegated && !c.ReadOnly
		effects, err = d.showPending(c, p, request.GetLeaveOut(), response)
	}
	if effects == nil && err == nil {
		effects, err = d.stored(c.Tx, p)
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
) (*shown, error) {
	m := response.GetProposal()
	s, err := d.proposalSubject(c.Tx, p)
	var whole *look
	if err == nil {
		whole, err = d.look(s, nil)
	}
	if failure := fault.Refusal(err); failure != nil {
		m.Stale, m.Obstacle = true, obstacle(c, p, failure)
		return nil, nil
	}
	l := whole
	if err == nil && len(leaveOut) > 0 {
		l, err = d.look(s, leaveOut)
	}
	if err != nil {
		return nil, err
	}
	m.Stale, m.ShiftsAccess = l.blocked > 0, whole.List.ShiftsAccess()
	if whole.replanned {
		first, err := d.stored(c.Tx, p)
		if err != nil {
			return nil, err
		}
		m.Stale = m.GetStale() || !slices.EqualFunc(whole.List.Effects, first.List.Effects, sameFolder)
	}
	switch {
	case len(l.List.Effects) == 0:
		m.Obstacle = "none of its effects is left"
	case response.GetCanDecide() && !l.List.CoveredBy(c.Rights):
		m.Obstacle = "it has come to reach folders that you do not review"
	case response.GetCanDecide():
		response.Confirm = l.List.Identity
	}
	return &l.shown, nil
}

// sameFolder reports whether two plans of one request do the same kind of thing to the same folder.
func sameFolder(a, b *preview.Entry) bool {
	return a.Kind == b.Kind && (a.ID == b.ID || a.Generated && b.Generated)
}

// obstacle says why a proposal cannot be worked out. The error was worded for its author and may name any
// folder, so one who reads only part of the tree is not told what it says.
func obstacle(c *Caller, p *store.Proposal, failure *fault.Error) string {
	if c.user() == p.MadeBy || c.Rights.Top.Has(access.Read) {
		return failure.Problem
	}
	return "something is in its way, and its author or an admin can see what"
}
