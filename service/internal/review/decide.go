package review

import (
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// toDecide returns a proposal, in any state, if the caller has the rights to decide it.
func (d *Desk) toDecide(c *Caller, id string) (*store.Proposal, error) {
	// A gateway serves models, so nothing that comes through one is known to be a person's decision.
	if c.Delegated {
		return nil, fault.Forbidden.Errorf("a proposal cannot be decided through a delegate, such as the MCP gateway").
			WithRepair("use the review pages or folderd proposal, with a person's own token")
	}
	p, covers, err := d.findProposal(c, id)
	// The caller's own approval may have deleted the folder that gave it those rights.
	if err == nil && !covers && p.Detail.DecidedBy != c.user() {
		err = notCovered()
	}
	return p, err
}

func notCovered() error {
	const problem = "deciding a proposal needs read and review at the old and the new place of all that it changes, " +
		"on the source of each copy, and sight of each field that it sets"
	return fault.Forbidden.Errorf(problem).WithRepair("ask an admin to decide it, or for that grant")
}

// A Decision is the end of a proposal, ready to be stored.
type Decision struct {
	Proposal *store.Proposal
	// Repeated says that an earlier call has stored the same decision.
	Repeated bool
	// Approved is what an approval commits.
	Approved *change.Checked

	// declined are the folders whose effects the reviewer has said no to.
	declined []string
	effects  []byte
}

func newDecision(c *Caller, p *store.Proposal, state folderv1.ProposalState, comment string) *Decision {
	p.State = int64(state)
	p.Detail.DecidedBy = c.user()
	p.Detail.DecidedAt = c.now()
	p.Detail.Comment = comment
	return &Decision{Proposal: p}
}

// Save stores the decision. It gives ErrRaced if the proposal has been decided or withdrawn meanwhile.
func (d *Decision) Save(tx store.RecordTx) error {
	p := d.Proposal
	if d.Repeated {
		return nil
	}
	if err := closeProposal(tx, p); err != nil {
		return err
	}
	if d.effects != nil {
		if err := tx.SavePart(p.ID, store.PartEffects, d.effects); err != nil {
			return err
		}
	}
	if err := tx.Decline(d.declined, p.ID, p.Detail.DecidedAt+lifetime.Microseconds()); err != nil {
		return err
	}
	return tx.Notify(p, p.Detail.DecidedAt)
}

// Reject works out a rejection.
func (d *Desk) Reject(c *Caller, request *folderv1.RejectRequest) (*Decision, error) {
	p, err := d.toDecide(c, request.GetProposal())
	if err != nil {
		return nil, err
	}
	if p.State == int64(stateRejected) && p.Detail.DecidedBy == c.user() && p.Detail.Comment == request.GetComment() {
		return &Decision{Proposal: p, Repeated: true}, nil
	}
	if err := checkPending(p, c.now()); err != nil {
		return nil, err
	}
	s, err := d.storedListing(c.Tx, p)
	if err != nil {
		return nil, err
	}
	decision := newDecision(c, p, stateRejected, request.GetComment())
	for _, e := range s.List.Effects {
		if _, existed := s.List.Before[e.ID]; existed {
			decision.declined = append(decision.declined, e.ID)
		}
	}
	return decision, nil
}

// Approve works out an approval: it rebases the proposal, and compares the result with what the reviewer saw.
func (d *Desk) Approve(c *Caller, request *folderv1.ApproveRequest) (*Decision, error) {
	p, err := d.toDecide(c, request.GetProposal())
	if err != nil {
		return nil, err
	}
	if p.State == int64(stateApproved) && p.Detail.Confirm == request.GetConfirm() {
		return &Decision{Proposal: p, Repeated: true}, nil
	}
	if err := checkPending(p, c.now()); err != nil {
		return nil, err
	}
	s, err := d.setOfProposal(c.Tx, p)
	if err == nil {
		_, err = s.load()
	}
	if failure := fault.Refusal(err); failure != nil {
		return nil, fault.Conflict.Errorf("nothing was changed: the proposal cannot run as things are now: %s",
			obstacle(c, p, failure)).
			WithRepair("remove what is in the way and approve it again, or reject it")
	}
	if err != nil {
		return nil, err
	}
	r, err := s.rebase(request.GetLeaveOut())
	if err != nil {
		return nil, err
	}
	l, err := s.list(r)
	if err != nil {
		return nil, err
	}
	if err := d.checkSeen(c, p, l, request.GetConfirm()); err != nil {
		return nil, err
	}
	decision := newDecision(c, p, stateApproved, request.GetComment())
	p.Detail.Confirm, p.Detail.LeftOut = request.GetConfirm(), int64(len(r.violations))
	summarise(p, l.List, r.Checked)
	decision.Approved = r.Checked
	for _, e := range r.chosen() {
		if e.Before != nil {
			decision.declined = append(decision.declined, e.ID)
		}
	}
	decision.effects, err = encode(l.listing)
	return decision, err
}

// checkSeen refuses an approval unless it does what the reviewer saw, and the reviewer covers that. It may
// shift and expose less than the proposal did when it was made.
func (d *Desk) checkSeen(c *Caller, p *store.Proposal, l *currentListing, confirm string) error {
	seen := confirm == l.List.Identity
	if !seen {
		first, err := d.storedListing(c.Tx, p)
		if err != nil {
			return err
		}
		seen = l.List.ShrunkFrom(first.List, confirm, p.ID)
	}
	const repair = "look at the proposal again, and approve it with the confirm that it shows for the same leave_out"
	switch {
	case !seen && l.blocked > 0:
		const problem = "nothing was changed: confirm does not stand for what is left, " +
			"now that later work, a hold or a lost right blocks %d of its effects"
		return fault.Conflict.Errorf(problem, l.blocked).WithRepair(repair)
	case !seen:
		const problem = "nothing was changed: confirm does not stand for these effects, " +
			"or they now shift or expose more than was shown"
		return fault.Conflict.Errorf(problem).WithRepair(repair)
	case l.List.IsEmpty():
		return fault.Conflict.Errorf("none of the proposal's effects is left to approve").WithRepair("reject it")
	case !l.List.CoveredBy(c.Rights):
		return notCovered()
	}
	return nil
}
