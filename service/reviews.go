package service

import (
	"context"
	"time"

	"github.com/folderd/folderd/internal/limit"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// atDesk returns the caller of a call as package review knows it.
func (s *Service) atDesk(ctx context.Context, v *tree.View) *review.Caller {
	c := callerOf(ctx)
	return &review.Caller{
		View:      v,
		Policy:    func() (change.Policy, error) { return s.policy(v.Tx, c) },
		Agent:     c.agent,
		Delegated: c.delegate() != "",
		ReadOnly:  c.readOnly,
		PageOf:    func(proposal string) string { return s.reviewURL(c, proposal) },
	}
}

func (s reviewService) ListProposals(
	ctx context.Context, request *folderv1.ListProposalsRequest,
) (*folderv1.ListProposalsResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListProposalsResponse, error) {
		return s.desk.ListProposals(s.atDesk(ctx, v), request)
	})
}

func (s reviewService) GetProposal(
	ctx context.Context, request *folderv1.GetProposalRequest,
) (*folderv1.GetProposalResponse, error) {
	return inLargeView(ctx, s.Service, func(v *tree.View) (*folderv1.GetProposalResponse, error) {
		response, err := s.desk.GetProposal(s.atDesk(ctx, v), request)
		if err != nil {
			return nil, err
		}
		return response, addDelivery(v, response.GetProposal())
	})
}

func (s reviewService) Reject(ctx context.Context, request *folderv1.RejectRequest) (*folderv1.RejectResponse, error) {
	return untilUnraced(ctx, func() (*folderv1.RejectResponse, error) {
		decision, err := inView(ctx, s.Service, func(v *tree.View) (*review.Decision, error) {
			return s.desk.Reject(s.atDesk(ctx, v), request)
		})
		if err != nil {
			return nil, err
		}
		return withRecords(ctx, s.Service, func(tx store.RecordTx, v *tree.View) (*folderv1.RejectResponse, error) {
			response := &folderv1.RejectResponse{
				Proposal: s.atDesk(ctx, v).Message(decision.Proposal, true), Revision: tx.Revision,
			}
			return response, decision.Save(tx)
		})
	})
}

// Approve works the approval out on a snapshot. Under the lock it does so again only if something that it
// has read has changed. The change and the decision are one transaction.
func (s reviewService) Approve(
	ctx context.Context, request *folderv1.ApproveRequest,
) (*folderv1.ApproveResponse, error) {
	return untilUnraced(ctx, func() (*folderv1.ApproveResponse, error) {
		var footprint *store.Footprint
		decision, err := inLargeView(ctx, s.Service, func(v *tree.View) (*review.Decision, error) {
			defer func() { footprint = v.Tx.Footprint() }()
			return s.desk.Approve(s.atDesk(ctx, v), request)
		})
		if err != nil {
			return nil, err
		}
		commit := func(tx *store.WriteTx, v *tree.View) (*folderv1.ApproveResponse, error) {
			c := s.atDesk(ctx, v)
			holds, err := tx.StillHolds(footprint)
			if err == nil && !holds {
				limit.ClaimOf(ctx).Forget()
				decision, err = s.desk.Approve(c, request)
			}
			if err == nil && !decision.Repeated {
				err = s.carryOut(tx, decision, v.Now)
			}
			if err != nil {
				return nil, err
			}
			m := c.Message(decision.Proposal, true)
			outcome := &folderv1.Outcome{Change: m.GetChange(), Counts: m.GetCounts(), Replayed: decision.Repeated}
			return &folderv1.ApproveResponse{Proposal: m, Outcome: outcome, Revision: tx.Revision}, nil
		}
		return underLock(ctx, s.Service, store.Write{Alone: true}, commit)
	})
}

// carryOut commits what was approved in its author's name, and closes the proposal.
func (s *Service) carryOut(tx *store.WriteTx, decision *review.Decision, now time.Time) error {
	p := decision.Proposal
	author := s.author(p)
	made := author.newChange(folderv1.ChangeKind(p.Detail.Kind))
	made.Detail.Proposal, made.Detail.ApprovedBy = p.ID, p.Detail.DecidedBy
	if err := author.commit(tx, decision.Approved, made, now); err != nil {
		return err
	}
	p.Detail.ChangeID = made.ID
	return decision.Save(tx.RecordTx)
}
