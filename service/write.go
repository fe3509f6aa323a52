package service

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// An outcomeReply is the reply to a write.
type outcomeReply interface {
	proto.Message
	GetOutcome() *folderv1.Outcome
}

// A planned write has its change set, with the reply that it gives.
type planned struct {
	*change.Checked
	reply outcomeReply
	planSummary
}

// A planSummary is what a plan says about itself, beside its effects.
type planSummary struct {
	// steps has the counts of a plan's steps.
	steps []change.Tally
	// withheld says that the reply leaves out folders which the caller may not read.
	withheld bool
	// doubt, if set, says why the write needs confirm however small it is.
	doubt string
}

// A planner works out a write on the tree that a view shows. It may be called more than once.
type planner func(v *tree.View, policy change.Policy) (*planned, error)

// A pipeline takes one write from its request to what becomes of it: a preview, a change, a proposal or a
// part of a draft. Only a change takes the tenant's lock.
type pipeline struct {
	*Service
	caller *caller
	job    *job
	plan   planner
	// blank is a reply of the right type.
	blank outcomeReply
	// verdict says what a person has decided about the same request lately.
	verdict string
}

// write is the one path of every change to the tree, apart from an import's.
func write[R outcomeReply](ctx context.Context, s *Service, j *job, plan planner) (none R, err error) {
	p := &pipeline{Service: s, caller: callerOf(ctx), job: j, plan: plan, blank: none}
	reply, err := p.run(ctx)
	if failure := fault.Refusal(err); failure != nil && p.verdict != "" {
		failure.Problem += " (" + p.verdict + ")"
	}
	if err != nil {
		return none, err
	}
	return reply.(R), nil
}

// errNeedsPerson ends the work under the lock on a write that turns out to need approval, before it writes.
var errNeedsPerson = fmt.Errorf("the write needs approval: %w", review.ErrRaced)

func (p *pipeline) run(ctx context.Context) (outcomeReply, error) {
	j := p.job
	switch {
	case j.request.GetDryRun():
		return p.dryRun(ctx)
	case j.draft != "":
		return untilUnraced(ctx, func() (outcomeReply, error) { return p.intoDraft(ctx) })
	case j.size < large && !j.propose:
		options := store.Write{Prefetch: j.prefetch, Alone: j.size > small}
		reply, err := p.commit(ctx, options, nil)
		if !errors.Is(err, errNeedsPerson) {
			return reply, err
		}
	}
	return untilUnraced(ctx, func() (outcomeReply, error) { return p.fromSnapshot(ctx) })
}

// A prepared write has been planned and assessed.
type prepared struct {
	*planned
	*assessment
	// footprint is what the plan has read, if that was on a snapshot.
	footprint *store.Footprint
}

// prepare plans the write, and refuses it if it lacks the confirm that it needs.
func (p *pipeline) prepare(v *tree.View) (*prepared, error) {
	a, policy, err := p.startAssessment(v)
	if err != nil {
		return nil, err
	}
	planned, err := p.plan(v, policy)
	if err != nil {
		return nil, err
	}
	if err := p.checkReplyFits(planned.reply); err != nil {
		return nil, err
	}
	a.plan = planned.planSummary
	if err := a.add(planned.Checked); err != nil {
		return nil, err
	}
	return &prepared{planned: planned, assessment: a}, a.checkConfirm()
}

// usualReplyBytes is what gRPC and Connect clients accept by default, less room for the outcome.
const usualReplyBytes = 4<<20 - 64<<10

// checkReplyFits refuses a write whose client would refuse the reply, and so take a stored write for a failed one.
func (p *pipeline) checkReplyFits(reply outcomeReply) error {
	if !p.caller.limitsReplies || proto.Size(reply) <= usualReplyBytes {
		return nil
	}
	request := p.job.request.ProtoReflect()
	if request.Has(request.Descriptor().Fields().ByName("brief")) {
		return nil
	}
	return fault.LimitExceeded.Errorf("nothing was changed: the reply would pass the 4 MiB that most clients accept").
		WithRepair("set brief to true or ask for fewer fields, or set brief to false if your client accepts more")
}

// fromSnapshot plans the write without the lock. It then stores a proposal, or takes the lock to commit.
func (p *pipeline) fromSnapshot(ctx context.Context) (outcomeReply, error) {
	var earlier answer
	var submission *review.Submission
	w, err := inLargeView(ctx, p.Service, func(v *tree.View) (w *prepared, err error) {
		earlier, err = p.earlierAnswer(v)
		if earlier.found() || err != nil {
			return nil, err
		}
		if w, err = p.prepare(v); err != nil {
			return nil, err
		}
		if w.needsApproval() {
			submission, err = p.newProposal(w)
		}
		w.footprint = v.Tx.Footprint()
		return w, err
	})
	switch {
	case err != nil || earlier.reply != nil:
		return earlier.reply, err
	case earlier.pending != nil || submission != nil:
		return p.propose(ctx, submission, w)
	}
	return p.commit(ctx, store.Write{Alone: true}, w)
}

// commit stores the write under the tenant's lock. It uses a plan from a snapshot if a fresh one would be the same.
func (p *pipeline) commit(ctx context.Context, options store.Write, early *prepared) (outcomeReply, error) {
	if p.caller.allowance != nil {
		options.Prefetch.Users, options.Prefetch.Now = []string{p.caller.GetUser()}, p.now().UnixMicro()
	}
	return underLock(ctx, p.Service, options, func(tx *store.WriteTx, v *tree.View) (outcomeReply, error) {
		earlier, err := p.earlierAnswer(v)
		if earlier.pending != nil {
			return nil, errNeedsPerson
		}
		if earlier.reply != nil || err != nil {
			return earlier.reply, err
		}
		w, err := p.stillGood(ctx, tx, v, early)
		if w == nil && err == nil {
			early = nil
			w, err = p.prepare(v)
		}
		if err != nil {
			return nil, err
		}
		if w.needsApproval() {
			return nil, errNeedsPerson
		}
		made := p.caller.newChange(p.job.kind)
		w.meter.Charge(tx, v)
		if err := p.caller.commit(tx, w.Checked, made, v.Now); err != nil {
			return nil, err
		}
		return p.completeReply(tx, v, w.reply, w.assessment, made)
	})
}

// completeReply gives the reply of a committed write its outcome, and remembers it under the request's id.
func (p *pipeline) completeReply(
	tx *store.WriteTx, v *tree.View, reply outcomeReply, a *assessment, made *store.Change,
) (outcomeReply, error) {
	outcome := a.outcome(p.verdict)
	outcome.Change = made.ID
	setOutcome(reply, outcome, tx.Revision)
	return reply, p.remember(tx.RecordTx, v, reply)
}

// stillGood returns a write that was prepared on a snapshot, or nil if something that it has read has changed.
func (p *pipeline) stillGood(ctx context.Context, tx *store.WriteTx, v *tree.View, w *prepared) (*prepared, error) {
	if w == nil {
		return nil, nil
	}
	if tx.Revision == w.Before.Tx.Revision {
		v.Now = w.Before.Now // Nothing has happened since, so the change may have the time of its folders.
	}
	holds, err := tx.StillHolds(w.footprint)
	if err != nil || !holds {
		limit.ClaimOf(ctx).Forget()
		return nil, err
	}
	return w, w.meter.Refresh(v)
}

func setOutcome(reply outcomeReply, outcome *folderv1.Outcome, revision int64) {
	m := reply.ProtoReflect()
	m.Set(m.Descriptor().Fields().ByName("outcome"), protoreflect.ValueOfMessage(outcome.ProtoReflect()))
	m.Set(m.Descriptor().Fields().ByName("revision"), protoreflect.ValueOfInt64(revision))
}

// intoDraft adds the write to a draft.
func (p *pipeline) intoDraft(ctx context.Context) (outcomeReply, error) {
	var update *review.DraftUpdate
	reply, err := inLargeView(ctx, p.Service, func(v *tree.View) (outcomeReply, error) {
		if earlier, err := p.earlierAnswer(v); earlier.found() || err != nil {
			return earlier.reply, err
		}
		draft, err := p.desk.Open(p.atDesk(ctx, v), p.job.draft)
		if err != nil {
			return nil, err
		}
		w, err := p.prepare(draft.View())
		if err != nil {
			return nil, err
		}
		if update, err = draft.Extend(w.Checked); err != nil {
			return nil, err
		}
		outcome := w.outcome("")
		outcome.Draft = update.Message()
		outcome.Note = joinNotes(outcome.GetNote(), update.Note)
		setOutcome(w.reply, outcome, v.Tx.Revision)
		return w.reply, nil
	})
	if err != nil || update == nil {
		return reply, err
	}
	return withRecords(ctx, p.Service, func(tx store.RecordTx, v *tree.View) (outcomeReply, error) {
		if err := update.Save(tx); err != nil {
			return nil, err
		}
		return reply, p.remember(tx, v, reply)
	})
}
