package service

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// asAuthor returns a proposal that says only who asks for it, under which restrictions, and why.
func (c *caller) asAuthor(reason string) store.Proposal {
	p := store.Proposal{Tenant: c.GetTenant(), MadeBy: c.GetUser(), Credential: c.credential}
	p.Detail.Reason = reason
	p.Detail.Agent = c.agent
	p.Detail.NoDeletes = c.noDeletes
	c.attribute(&p.Detail.Change)
	return p
}

// author returns the caller who made a proposal, with the restrictions of that call and those of today.
func (s *Service) author(p *store.Proposal) *caller {
	d := p.Detail.Change
	c := &caller{
		Accountability: access.Author(p.Tenant, p.MadeBy, d),
		presented:      &credential{id: d.Delegate, delegate: d.Delegate != ""},
		credential:     d.Credential,
		via:            d.Via,
		agent:          p.Detail.Agent,
		noDeletes:      p.Detail.NoDeletes,
	}
	if c.agent || c.delegate() != "" {
		s.restrictAsConfigured(c)
	}
	return c
}

// authorOf implements review.AuthorOf.
func (s *Service) authorOf(tx *store.Tx, p *store.Proposal) (*tree.View, change.Policy, error) {
	c := s.author(p)
	if c.readOnly {
		return nil, change.Policy{}, readOnlyError()
	}
	if err := checkNotRevoked(tx, c); err != nil {
		return nil, change.Policy{}, err
	}
	policy, err := s.policy(tx, c)
	if err != nil {
		return nil, policy, err
	}
	v, err := s.newView(tx, c)
	return v, policy, err
}

// checkNotRevoked refuses a token that has been revoked. One works for a few more seconds on other replicas,
// and what it proposed then would not lapse.
func checkNotRevoked(tx *store.Tx, c *caller) error {
	id, isToken := folder.ParseID(c.credential)
	if !isToken {
		return nil
	}
	token, err := store.Get[store.Token](tx, id)
	if token != nil && token.RevokedAt != 0 {
		return tokenRevoked()
	}
	return err
}

// newProposal freezes a write that needs approval.
func (p *pipeline) newProposal(w *prepared) (*review.Submission, error) {
	proposal := p.caller.asAuthor(p.job.reason)
	proposal.Detail.Kind, proposal.Detail.Because = int64(p.job.kind), w.because()
	proposal.Detail.DeclinedIn = w.meter.DeclinedIn()
	var err error
	if proposal.Fingerprint, err = p.job.proposalFingerprint(); err != nil {
		return nil, err
	}
	submission, err := review.Propose(proposal, w.Checked, w.steps)
	if err != nil {
		return nil, err
	}
	setOutcome(w.reply, w.outcome(""), 0)
	reply, err := proto.Marshal(w.reply)
	submission.KeepReply(reply)
	return submission, err
}

// propose stores a submission, unless the same request has an answer by now, and tells the author about the
// proposal. The submission is nil if one was pending already.
func (p *pipeline) propose(ctx context.Context, submission *review.Submission, w *prepared) (outcomeReply, error) {
	a, err := withRecords(ctx, p.Service, func(tx store.RecordTx, v *tree.View) (answer, error) {
		a, err := p.earlierAnswer(v) // The same request may have come twice at once.
		switch {
		case err != nil || a.reply != nil:
			return a, err
		case a.pending != nil && a.pending.Detail.Reason == "" && p.job.reason != "":
			a.pending.Detail.Reason = p.job.reason
			_, err = tx.UpdatePending(a.pending)
		case a.pending != nil:
		case submission == nil:
			return a, review.ErrRaced
		default:
			a.pending = submission.Proposal
			err = checkNotRevoked(tx.Tx, p.caller)
			if err == nil {
				err = submission.Save(tx)
			}
		}
		return a, cmp.Or(err, p.rememberProposal(tx, a.pending))
	})
	if err != nil || a.reply != nil {
		return a.reply, err
	}
	if submission == nil || a.pending != submission.Proposal {
		return nil, p.stillWaiting(ctx, a.pending.ID)
	}
	const problem = "%s, so it is not applied until a person approves it, as the proposal %s"
	failure := fault.ApprovalRequired.Errorf(problem, a.pending.Detail.Because, a.pending.ID)
	if p.job.request.GetConfirm() == "" { // Otherwise the author has seen the effects.
		seen := submission.List.SeenBy(w.viewer)
		// A bad cursor must not keep the author from hearing of its proposal.
		if failure.Detail.Preview, err = seen.Page(p.job.request.GetPreview()); err != nil {
			failure.Detail.Preview, _ = seen.Page(nil)
		}
	}
	return nil, p.askForPerson(failure, a.pending.ID)
}

// stillWaiting tells the author of a request about the proposal that it became earlier.
func (p *pipeline) stillWaiting(ctx context.Context, id string) error {
	failure := fault.ApprovalRequired.
		Errorf("this request is already waiting for a person to approve it, as the proposal %s", id)
	if p.job.request.GetConfirm() != "" {
		return p.askForPerson(failure, id)
	}
	shown, err := inLargeView(ctx, p.Service, func(v *tree.View) (*folderv1.GetProposalResponse, error) {
		request := &folderv1.GetProposalRequest{Proposal: id, Preview: p.job.request.GetPreview()}
		return p.desk.GetProposal(p.atDesk(ctx, v), request)
	})
	failure.Detail.Preview = shown.GetPreview()
	return cmp.Or(err, p.askForPerson(failure, id))
}

func (p *pipeline) askForPerson(failure *fault.Error, id string) error {
	url := p.reviewURL(p.caller, id)
	failure.Detail.Proposal, failure.Detail.ReviewUrl = id, url
	if url == "" {
		return failure.WithRepair(`stop, do not split it up, and ask a person to run "folderd proposal show %s"`, id)
	}
	return failure.WithRepair("stop, do not split it up, and give a person this address: %s", url)
}
