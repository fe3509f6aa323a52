package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// checkMayDecide refuses a delegated call. A gateway serves models, so nothing that comes through one is
// known to be a person's decision.
func (c *caller) checkMayDecide() error {
	if c.delegate() != "" {
		return fault.Forbidden.Errorf("a proposal cannot be decided through a delegate, such as the MCP gateway").
			WithRepair("use the review pages or folderd proposal, with a person's own token")
	}
	return nil
}

// proposalToDecide returns a proposal, in any state, if the caller has the rights to decide it.
func (s *Service) proposalToDecide(ctx context.Context, v *view, id string) (*store.Proposal, error) {
	if err := v.caller.checkMayDecide(); err != nil {
		return nil, err
	}
	p, err := v.findProposal(id)
	if err != nil {
		return nil, err
	}
	if p.Detail.DecidedBy == v.caller.GetUser() { // Its approval may have deleted the folder that gave it those rights.
		return p, nil
	}
	reviews, err := s.reviews(ctx, v, p)
	if err == nil && !reviews {
		err = fault.Forbidden.Errorf("deciding a proposal needs read and review at the old and the new place of all that it changes, and sight of each field that it sets").
			WithRepair("ask an admin to decide it, or for that grant")
	}
	return p, err
}

// checkPending refuses a proposal that is closed.
func (v *view) checkPending(p *store.Proposal) error {
	switch state := p.StateAt(v.now.UnixMicro()); state {
	case statePending:
		return nil
	case stateLapsed:
		return fault.Conflict.Errorf("the proposal has lapsed, because 7 days passed or its author's token was revoked").
			WithRepair("have its author propose it again")
	default:
		decision := strings.ToLower(strings.TrimPrefix(state.String(), "PROPOSAL_STATE_"))
		return fault.Conflict.Errorf("%s has %s the proposal already", fault.Quote(p.Detail.DecidedBy), decision).
			WithRepair("look at the proposal again to see what came of it")
	}
}

// closeProposal stores a decision.
func (v *view) closeProposal(p *store.Proposal, state folderv1.ProposalState, reviewer string) error {
	p.State, p.Detail.DecidedBy, p.Detail.DecidedAt = int64(state), reviewer, v.now.UnixMicro()
	return v.tx.SaveProposal(p)
}

func (s reviewService) Reject(ctx context.Context, request *folderv1.RejectRequest) (*folderv1.RejectResponse, error) {
	// Checking first in a view keeps the decoding of the effects out of the lock.
	_, err := inView(ctx, s.Service, func(v *view) (*store.Proposal, error) { return s.proposalToDecide(ctx, v, request.GetProposal()) })
	if err != nil {
		return nil, err
	}
	return underLock(ctx, s.Service, store.Write{Alone: true}, func(v *view) (*folderv1.RejectResponse, error) {
		p, err := s.proposalToDecide(ctx, v, request.GetProposal())
		if err != nil {
			return nil, err
		}
		repeated := p.State == int64(stateRejected) && p.Detail.DecidedBy == v.caller.GetUser() && p.Detail.Comment == request.GetComment()
		if !repeated {
			if err := v.checkPending(p); err != nil {
				return nil, err
			}
			p.Detail.Comment = request.GetComment()
			err = v.closeProposal(p, stateRejected, v.caller.GetUser())
		}
		return &folderv1.RejectResponse{Proposal: s.proposalMessage(v, p, true), Revision: v.tx.Revision}, err
	})
}

// An approval lets one write of a proposal's author go ahead, if it has the effects that a reviewer saw.
//
// Approve sends the stored request through its ordinary handler, as the author, with an approval in the
// caller. So it passes every check that it would pass today, and the write path asks the approval only
// before it starts (begin), whether the effects match, and once it has its reply (complete).
type approval struct {
	reviewer *caller
	id       string
	confirm  string

	// proposal is as it was read under the lock.
	proposal *store.Proposal
}

// errApprovedAlready stops the run of a proposal that an earlier call approved with the same confirm.
var errApprovedAlready = errors.New("the proposal is approved already")

// A reviewerError is a refusal of the reviewer, as opposed to one of the author's request.
type reviewerError struct{ error }

func (s reviewService) Approve(ctx context.Context, request *folderv1.ApproveRequest) (*folderv1.ApproveResponse, error) {
	a := &approval{reviewer: callerOf(ctx), id: request.GetProposal(), confirm: request.GetConfirm()}
	var p *store.Proposal
	stored, err := inView(ctx, s.Service, func(v *view) (stored []byte, err error) {
		if p, err = a.check(ctx, s.Service, v); err != nil {
			return nil, err
		}
		return v.tx.Part(p.ID, store.PartRequest)
	})
	if err == nil {
		err = s.runApproved(ctx, a, p, stored)
	}
	replayed := errors.Is(err, errApprovedAlready)
	if err != nil && !replayed {
		return nil, err
	}
	return inView(ctx, s.Service, func(v *view) (*folderv1.ApproveResponse, error) {
		approved, err := v.findProposal(a.id)
		if err != nil {
			return nil, err
		}
		m := s.proposalMessage(v, approved, true)
		outcome := &folderv1.Outcome{Change: m.GetChange(), Counts: m.GetCounts(), Replayed: replayed}
		return &folderv1.ApproveResponse{Proposal: m, Outcome: outcome, Revision: v.tx.Revision}, nil
	})
}

// check returns the proposal, if the reviewer whose view this is may approve it with this confirm.
func (a *approval) check(ctx context.Context, s *Service, v *view) (*store.Proposal, error) {
	p, err := s.proposalToDecide(ctx, v, a.id)
	if err != nil {
		return nil, err
	}
	if p.State == int64(stateApproved) && p.Detail.Confirm == a.confirm {
		return nil, errApprovedAlready
	}
	if err := v.checkPending(p); err != nil {
		return nil, err
	}
	if p.Detail.Confirm != a.confirm {
		return nil, fault.Conflict.Errorf("confirm does not stand for the effects that the proposal has now").
			WithRepair("look at the proposal again, and approve it with the confirm that it shows")
	}
	return p, nil
}

// begin repeats the check under the lock, where no other decision can cross it.
func (a *approval) begin(ctx context.Context, s *Service, author *view) error {
	reviewer, err := s.newView(author.tx, a.reviewer)
	if err != nil {
		return err
	}
	a.proposal, err = a.check(ctx, s, reviewer)
	if fault.Refusal(err) != nil {
		return reviewerError{err}
	}
	if err == nil && author.caller.readOnly {
		err = readOnlyError()
	}
	return err
}

// complete closes the proposal in the transaction of its write, so that both are stored or neither is.
func (a *approval) complete(v *view, reply outcomeReply) error {
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	if err := v.tx.SavePart(a.proposal.ID, store.PartReply, encoded); err != nil {
		return err
	}
	d := &a.proposal.Detail
	d.ChangeID, d.Obstacle, d.ObstacleCode = reply.GetOutcome().GetChange(), "", ""
	return v.closeProposal(a.proposal, stateApproved, a.reviewer.GetUser())
}

// runApproved runs a proposal's request. If it has other effects now, or fails, the proposal comes to say so.
func (s *Service) runApproved(ctx context.Context, a *approval, p *store.Proposal, request []byte) error {
	asAuthor := context.WithValue(ctx, callerKey{}, s.authorOf(p, a))
	err := folderService{Service: s}.resend(asAuthor, folderv1.ChangeKind(p.Detail.Kind), request)
	if refused, ok := errors.AsType[reviewerError](err); ok {
		return refused.error
	}
	if changed, ok := errors.AsType[*unapproved](err); ok {
		return s.replaceEffects(ctx, p, changed)
	}
	failure := fault.Refusal(err)
	if failure == nil || fault.Timeout.Is(err) || fault.Canceled.Is(err) || fault.Unavailable.Is(err) || fault.StorageFull.Is(err) || fault.Internal.Is(err) {
		return err
	}
	return s.recordObstacle(ctx, p, failure)
}

// authorOf returns the caller who made a proposal, with the restrictions of that call and no allowance.
func (s *Service) authorOf(p *store.Proposal, a *approval) *caller {
	d := p.Detail.Change
	c := &caller{
		Accountability: withRole(&folderv1.Accountability{
			Tenant: p.Tenant, User: p.MadeBy, Roles: d.Roles, Admin: d.Admin, Ip: d.IP, UserAgent: d.UserAgent, Origin: d.Origin,
		}),
		presented:  &credential{id: d.Delegate, delegate: d.Delegate != ""},
		credential: d.Credential, via: d.Via, agent: p.Detail.Agent, noDeletes: p.Detail.NoDeletes, approval: a,
	}
	if c.agent || c.delegate() != "" {
		s.restrictAsConfigured(c)
	}
	return c
}

// resend decodes a stored request, and gives it to its handler.
func (s folderService) resend(ctx context.Context, kind folderv1.ChangeKind, request []byte) error {
	switch kind {
	case folderv1.ChangeKind_CHANGE_KIND_CREATE:
		return handleStored(ctx, s.Create, request)
	case folderv1.ChangeKind_CHANGE_KIND_UPDATE:
		return handleStored(ctx, s.Update, request)
	case folderv1.ChangeKind_CHANGE_KIND_DELETE:
		return handleStored(ctx, s.Delete, request)
	case folderv1.ChangeKind_CHANGE_KIND_PLAN:
		return handleStored(ctx, s.Apply, request)
	case folderv1.ChangeKind_CHANGE_KIND_UNDO:
		return handleStored(ctx, s.Undo, request)
	default:
		return fmt.Errorf("invariant: a proposal has the kind %v", kind)
	}
}

func handleStored[Q writeRequest, R any](ctx context.Context, handler func(context.Context, Q) (R, error), stored []byte) error {
	var request Q
	request = request.ProtoReflect().New().Interface().(Q)
	if err := proto.Unmarshal(stored, request); err != nil {
		return err
	}
	// The approval stands in for the author's confirm, and the proposal keeps the reply for its request ids.
	clearFields(request, "confirm", "confirm_above", "preview", "request_id")
	_, err := handler(ctx, request)
	return err
}

// replaceEffects stores the effects that a proposal has now, and returns the error for its reviewer.
func (s *Service) replaceEffects(ctx context.Context, p *store.Proposal, changed *unapproved) error {
	old, err := inView(ctx, s, func(v *view) (*proposedEffects, error) {
		current, err := v.findProposal(p.ID)
		if err != nil || effectsKey(current) != effectsKey(p) {
			return nil, err
		}
		return s.effectsOf(ctx, v.tx, p)
	})
	if err != nil {
		return err
	}
	conflict := fault.Conflict.Errorf("nothing was changed: the proposal no longer has the effects that were shown, because the tree or its grants have changed").
		WithRepair("look at the proposal again, which shows its new effects, and approve those if they are right")
	if old == nil { // Another approval has replaced them already.
		return conflict
	}
	next := *p
	changed.describeIn(&next.Detail)
	next.Detail.Replaced, next.Detail.Obstacle, next.Detail.ObstacleCode = p.Detail.Replaced+1, "", ""
	encoded, err := s.encodeEffects(&next, &proposedEffects{
		List: changed.list, Added: changed.list.without(old.List, "added"), Dropped: old.List.without(changed.list, "dropped"),
	})
	if err != nil {
		return err
	}
	err = s.amendProposal(ctx, p, func(v *view, current *store.Proposal) error {
		next.Detail.Reason = current.Detail.Reason
		current.Detail = next.Detail
		return v.tx.SavePart(p.ID, store.PartEffects, encoded)
	})
	if err != nil {
		return err
	}
	return conflict
}

// recordObstacle stores why a proposal's request cannot run, and returns the error for its reviewer.
func (s *Service) recordObstacle(ctx context.Context, p *store.Proposal, failure *fault.Error) error {
	p.Detail.Obstacle, p.Detail.ObstacleCode = failure.Problem, failure.Code()
	err := s.amendProposal(ctx, p, func(_ *view, current *store.Proposal) error {
		current.Detail.Obstacle, current.Detail.ObstacleCode = failure.Problem, failure.Code()
		return nil
	})
	if err != nil {
		return err
	}
	obstacle, err := inView(ctx, s, func(v *view) (string, error) { return v.obstacle(p), nil })
	if err != nil {
		return err
	}
	return fault.Conflict.Errorf("nothing was changed: the proposal cannot run as things are now: %s", obstacle).
		WithRepair("remove what is in the way and approve it again, or reject it")
}

// amendProposal changes a proposal, unless it was closed or got other effects after p was read.
func (s *Service) amendProposal(ctx context.Context, p *store.Proposal, amend func(v *view, current *store.Proposal) error) error {
	_, err := underLock(ctx, s, store.Write{Alone: true}, func(v *view) (any, error) {
		current, err := v.findProposal(p.ID)
		if err != nil || current.State != int64(statePending) || effectsKey(current) != effectsKey(p) {
			return nil, err
		}
		if err := amend(v, current); err != nil {
			return nil, err
		}
		return nil, v.tx.SaveProposal(current)
	})
	return err
}
