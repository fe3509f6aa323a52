package service

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const (
	proposalLifetime    = 7 * 24 * time.Hour
	maxPendingProposals = 100
)

const (
	statePending  = folderv1.ProposalState_PROPOSAL_STATE_PENDING
	stateApproved = folderv1.ProposalState_PROPOSAL_STATE_APPROVED
	stateRejected = folderv1.ProposalState_PROPOSAL_STATE_REJECTED
	stateLapsed   = folderv1.ProposalState_PROPOSAL_STATE_LAPSED
)

// An unapproved is what a write would do if a person approved it. It travels as an error, because that
// rolls the write back.
type unapproved struct {
	// list has the value for Approve's confirm as its Identity.
	list        *effectList
	carried     int64
	carriedSeen int64
	// at is when the write ran.
	at time.Time
	// because says why it needs approval.
	because string
}

func (*unapproved) Error() string { return "the write needs approval" }

// describeIn sets what a proposal says about its effects.
func (u *unapproved) describeIn(d *store.ProposalDetail) {
	d.Confirm, d.Carried, d.CarriedSeen = u.list.Identity, u.carried, u.carriedSeen
	u.list.Counts.storeIn(&d.Change)
}

// asksForApproval reports whether the request wants to be a proposal whatever its size.
func (j job) asksForApproval() bool {
	plan, _ := j.request.(*folderv1.ApplyRequest)
	return plan.GetPropose()
}

func (j job) reason() string {
	plan, _ := j.request.(*folderv1.ApplyRequest)
	return plan.GetReason()
}

// mayBecomeProposal reports whether the job could turn out to need approval when this caller sends it.
func (j job) mayBecomeProposal(c *caller) bool {
	return (c.allowance != nil || j.asksForApproval()) && c.approval == nil &&
		!j.request.GetDryRun() && j.kind != folderv1.ChangeKind_CHANGE_KIND_IMPORT
}

// proposalFingerprint is the same for two requests that one proposal can answer.
func (j job) proposalFingerprint() (string, error) {
	return j.fingerprintWithout("confirm", "confirm_above", "preview", "request_id", "propose", "reason")
}

// pendingProposal returns the caller's pending proposal for the same request, or nil.
func pendingProposal(v *view, j job) (*store.Proposal, error) {
	if !j.mayBecomeProposal(v.caller) {
		return nil, nil
	}
	usage, err := v.tx.Usage(v.caller.GetUser())
	if err != nil || len(usage.Pending) == 0 {
		return nil, err
	}
	fingerprint, err := j.proposalFingerprint()
	if err != nil || !slices.Contains(usage.Pending, fingerprint) {
		return nil, err
	}
	found, err := v.tx.Proposals(store.ProposalQuery{Pending: true, Now: v.now.UnixMicro(), MadeBy: v.caller.GetUser(), Fingerprint: fingerprint, Limit: 1})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// propose stores a write that was rolled back as a proposal. The tree may have changed in between, which
// does no harm: an approval works out the effects again.
func propose[R outcomeReply](ctx context.Context, s *Service, j job, u *unapproved) (answer[R], error) {
	p, err := newProposal(callerOf(ctx), j, u)
	if err != nil {
		return answer[R]{}, err
	}
	request, err := proto.Marshal(withFixedTimes(j.request, u.at))
	if err != nil {
		return answer[R]{}, err
	}
	effects, err := s.encodeEffects(p, &proposedEffects{List: u.list})
	if err != nil {
		return answer[R]{}, err
	}
	return underLock(ctx, s, store.Write{Alone: true}, func(v *view) (answer[R], error) {
		earlier, found, err := earlierAnswer[R](v, j) // The same request may have come twice at once.
		if found || err != nil {
			return earlier, err
		}
		if err := v.checkMayPropose(); err != nil {
			return answer[R]{}, err
		}
		if err := v.tx.SaveProposal(p); err != nil {
			return answer[R]{}, err
		}
		if err := v.tx.SavePart(p.ID, store.PartRequest, request); err != nil {
			return answer[R]{}, err
		}
		if err := v.tx.SavePart(p.ID, store.PartEffects, effects); err != nil {
			return answer[R]{}, err
		}
		return answer[R]{pending: p, because: u.because}, rememberProposal(v, j, p)
	})
}

func newProposal(c *caller, j job, u *unapproved) (*store.Proposal, error) {
	fingerprint, err := j.proposalFingerprint()
	p := &store.Proposal{
		Tenant: c.GetTenant(), ID: folder.NewID(), State: int64(statePending), MadeBy: c.GetUser(), Credential: c.credential,
		MadeAt: u.at.UnixMicro(), ExpiresAt: u.at.Add(proposalLifetime).UnixMicro(), Fingerprint: fingerprint,
		Detail: store.ProposalDetail{Kind: int64(j.kind), Reason: j.reason(), Agent: c.agent, NoDeletes: c.noDeletes},
	}
	c.attribute(&p.Detail.Change)
	u.describeIn(&p.Detail)
	return p, err
}

// withFixedTimes returns a copy of a request in which each relative time has become the time that it
// meant at now. So "an hour ago" means the same at the approval as it did to the author.
func withFixedTimes(request proto.Message, now time.Time) proto.Message {
	request = proto.Clone(request)
	_ = protorange.Range(request.ProtoReflect(), func(path protopath.Values) error { // Only this function could fail it.
		message, isMessage := path.Index(-1).Value.Interface().(interface{ Interface() proto.Message })
		if !isMessage {
			return nil
		}
		switch m := message.Interface().(type) {
		case *folderv1.Condition:
			for _, distance := range m.GetFromNow() {
				m.Times = append(m.Times, timestamppb.New(now.Add(distance.AsDuration())))
			}
			m.FromNow = nil
		case *folderv1.Moment:
			if distance := m.GetFromNow(); distance != nil {
				m.Kind = &folderv1.Moment_Time{Time: timestamppb.New(now.Add(distance.AsDuration()))}
			}
		}
		return nil
	})
	return request
}

// checkMayPropose refuses a user who has too many pending proposals, and a token that has been revoked.
// A revoked token works for a few more seconds on other replicas, and what it proposed then would not lapse.
func (v *view) checkMayPropose() error {
	if id, isToken := folder.ParseID(v.caller.credential); isToken {
		token, err := store.Get[store.Token](v.tx, id)
		if err != nil {
			return err
		}
		if token != nil && token.RevokedAt != 0 {
			return tokenRevoked()
		}
	}
	if err := v.tx.LapseExpired(v.now.UnixMicro()); err != nil {
		return err
	}
	pending, err := v.tx.Proposals(store.ProposalQuery{Pending: true, Now: v.now.UnixMicro(), MadeBy: v.caller.GetUser(), Limit: maxPendingProposals})
	if len(pending) == maxPendingProposals {
		return fault.LimitExceeded.Errorf("this needs approval, and you have %d pending proposals already, which is the limit", maxPendingProposals).
			WithRepair("stop, and ask a person to approve or reject them")
	}
	return err
}

// approvalRequired tells the author of a pending proposal about it. because is empty for one made earlier.
func (s *Service) approvalRequired(ctx context.Context, j job, id, because string) error {
	request := &folderv1.GetProposalRequest{Proposal: id, Preview: j.request.GetPreview()}
	shown, err := reviewService{s}.GetProposal(ctx, request)
	if err != nil && because != "" { // A bad cursor must not keep the author from hearing of its proposal.
		request.Preview = nil
		shown, err = reviewService{s}.GetProposal(ctx, request)
	}
	if err != nil {
		return err
	}
	failure := fault.ApprovalRequired.Errorf("this request is already waiting for a person to approve it, as the proposal %s", id)
	if because != "" {
		failure = fault.ApprovalRequired.Errorf("%s, so it is not applied until a person approves it, as the proposal %s", because, id)
	}
	failure.Detail.Proposal, failure.Detail.ReviewUrl, failure.Detail.Preview = id, shown.GetProposal().GetReviewUrl(), shown.GetPreview()
	if failure.Detail.GetReviewUrl() == "" {
		return failure.WithRepair(`stop, do not split it up, and ask a person to run "folderd proposal show %s"`, id)
	}
	return failure.WithRepair("stop, do not split it up, and give a person this address: %s", failure.Detail.GetReviewUrl())
}
