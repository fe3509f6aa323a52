package service

import (
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// An import, and the undo of a large one, may be too large to be in memory whole. Such a write is planned and
// committed in parts, which are all one change and one transaction.

// wholeUndoBytes is the footprint up to which such a write is undone whole, and so planned without the lock.
// Tests make it smaller.
var wholeUndoBytes = 128 << 20

// A partsPlanner works out a write in parts. It gives each to next, and plans the one after on the view that
// next returns.
type partsPlanner func(v *tree.View, policy change.Policy, next change.Next) (*planned, error)

// previewParts plans a write on a snapshot, where its parts pile up in an overlay. Unless the write is a dry run,
// it only checks that no confirmation is needed, and then gives no reply.
func (p *pipeline) previewParts(ctx context.Context, plan partsPlanner) (outcomeReply, error) {
	request := p.job.request
	return inLargeView(ctx, p.Service, func(v *tree.View) (outcomeReply, error) {
		if !request.GetDryRun() {
			if earlier, err := p.earlierAnswer(v); earlier.found() || err != nil {
				return earlier.reply, err
			}
		}
		pile := new(*v)
		pile.Reader = tree.NewOverlay(v.Reader)
		reply, a, err := p.runParts(pile, plan, (*change.Checked).Pile)
		if err != nil || !request.GetDryRun() {
			return nil, err
		}
		return a.dryRun(reply, v.Tx.Revision).page(request.GetPreview())
	})
}

// commitParts plans a write under the lock, and commits each part before it plans the next. effects is
// about how many it has.
func (p *pipeline) commitParts(ctx context.Context, effects int, plan partsPlanner) (outcomeReply, error) {
	options := store.Write{Alone: true}
	return underLock(ctx, p.Service, options, func(tx *store.WriteTx, v *tree.View) (outcomeReply, error) {
		if earlier, err := p.earlierAnswer(v); earlier.found() || err != nil {
			return earlier.reply, err
		}
		var reply outcomeReply
		var a *assessment
		r := &recording{tx: tx, made: p.caller.newChange(p.job.kind)}
		err := tx.InBulk(effects, func() (err error) {
			reply, a, err = p.runParts(v, plan, r.add)
			return err
		})
		if err != nil {
			return nil, err
		}
		if a.bytes > wholeUndoBytes || r.images > wire.MaxPage {
			r.made.Detail.Parts = r.starts
		}
		a.meter.Charge(tx, v)
		if err := r.finish(p.caller, v.Now); err != nil {
			return nil, err
		}
		return p.completeReply(tx, v, reply, a, r.made)
	})
}

// runParts weighs each part of a write, gives it to keep, and then forgets what it has loaded.
func (p *pipeline) runParts(
	v *tree.View, plan partsPlanner, keep func(*change.Checked) error,
) (outcomeReply, *assessment, error) {
	a, policy, err := p.startAssessment(v)
	if err != nil {
		return nil, nil, err
	}
	a.inParts = true
	planned, err := plan(v, policy, func(c *change.Checked) (*tree.View, error) {
		if err := a.add(c); err != nil {
			return nil, err
		}
		if because := a.because(); because != "" {
			return nil, fault.Forbidden.Errorf("%s, and an import cannot wait for approval", because).
				WithRepair("send the folders as a plan, which can, or ask a person to import them")
		}
		if err := keep(c); err != nil {
			return nil, err
		}
		if err := v.Tx.Flush(); err != nil {
			return nil, err
		}
		return c.Before.Over(v.Reader)
	})
	if err != nil {
		return nil, nil, err
	}
	a.plan = planned.planSummary
	return planned.reply, a, a.checkConfirm()
}
