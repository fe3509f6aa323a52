package service

import (
	"context"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const (
	// longestWait is within the time after which MCP clients give up on a call.
	longestWait = 45 * time.Second
	// decisionPoll is how often a wait looks at its proposal, which any replica may decide.
	decisionPoll = 250 * time.Millisecond
)

func (s reviewService) ListDrafts(
	ctx context.Context, _ *folderv1.ListDraftsRequest,
) (*folderv1.ListDraftsResponse, error) {
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListDraftsResponse, error) {
		return review.ListDrafts(s.atDesk(ctx, v))
	})
}

func (s reviewService) GetDraft(
	ctx context.Context, request *folderv1.GetDraftRequest,
) (*folderv1.GetDraftResponse, error) {
	return inLargeView(ctx, s.Service, func(v *tree.View) (*folderv1.GetDraftResponse, error) {
		return s.desk.GetDraft(s.atDesk(ctx, v), request)
	})
}

func (s reviewService) DropEffects(
	ctx context.Context, request *folderv1.DropEffectsRequest,
) (*folderv1.DropEffectsResponse, error) {
	return untilUnraced(ctx, func() (*folderv1.DropEffectsResponse, error) {
		response := &folderv1.DropEffectsResponse{}
		update, err := inLargeView(ctx, s.Service, func(v *tree.View) (update *review.DraftUpdate, err error) {
			update, response.Dropped, err = s.desk.Drop(s.atDesk(ctx, v), request)
			return update, err
		})
		if err != nil {
			return nil, err
		}
		save := func(tx store.RecordTx, _ *tree.View) (*folderv1.DropEffectsResponse, error) {
			response.Draft = update.Message()
			response.Note = update.Note
			response.Revision = tx.Revision
			return response, update.Save(tx)
		}
		return withRecords(ctx, s.Service, save)
	})
}

func (s reviewService) SubmitDraft(
	ctx context.Context, request *folderv1.SubmitDraftRequest,
) (*folderv1.SubmitDraftResponse, error) {
	c := callerOf(ctx)
	return untilUnraced(ctx, func() (*folderv1.SubmitDraftResponse, error) {
		response := &folderv1.SubmitDraftResponse{}
		submission, err := inLargeView(ctx, s.Service, func(v *tree.View) (submission *review.Submission, err error) {
			author := c.asAuthor(request.GetReason())
			submission, response.Note, err = s.desk.Submit(s.atDesk(ctx, v), author, request.GetDraft())
			return submission, err
		})
		if err != nil {
			return nil, err
		}
		save := func(tx store.RecordTx, v *tree.View) (*folderv1.SubmitDraftResponse, error) {
			if err := checkNotRevoked(tx.Tx, c); err != nil {
				return nil, err
			}
			response.Proposal, response.Revision = s.atDesk(ctx, v).Message(submission.Proposal, false), tx.Revision
			return response, submission.Save(tx)
		}
		return withRecords(ctx, s.Service, save)
	})
}

func (s reviewService) DiscardDraft(
	ctx context.Context, request *folderv1.DiscardDraftRequest,
) (*folderv1.DiscardDraftResponse, error) {
	return untilUnraced(ctx, func() (*folderv1.DiscardDraftResponse, error) {
		discard := func(tx store.RecordTx, v *tree.View) (*folderv1.DiscardDraftResponse, error) {
			return review.Discard(s.atDesk(ctx, v), tx, request)
		}
		return withRecords(ctx, s.Service, discard)
	})
}

// WaitForDecision holds no connection while it waits.
func (s reviewService) WaitForDecision(
	ctx context.Context, request *folderv1.WaitForDecisionRequest,
) (*folderv1.WaitForDecisionResponse, error) {
	patience := longestWait
	if deadline, has := ctx.Deadline(); has {
		patience = min(patience, time.Until(deadline)*9/10)
	}
	timeUp := time.After(patience)
	for {
		response, err := inView(ctx, s.Service, func(v *tree.View) (*folderv1.WaitForDecisionResponse, error) {
			response, err := s.desk.Decision(s.atDesk(ctx, v), request)
			if err != nil {
				return nil, err
			}
			return response, addDelivery(v, response.GetProposal())
		})
		if response.GetProposal().GetState() != folderv1.ProposalState_PROPOSAL_STATE_PENDING {
			return response, err
		}
		select {
		case <-time.After(decisionPoll):
		case <-timeUp:
			return response, nil
		case <-s.draining:
			return response, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
