package service

import (
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/limit"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/importer"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s folderService) Import(
	ctx context.Context, stream folderv1connect.FolderServiceImportServerStream,
) (*folderv1.ImportResponse, error) {
	// A caller who may create nothing is refused before it sends a million entries.
	_, err := inView(ctx, s.Service, func(v *tree.View) (any, error) {
		if !v.Rights.Anywhere().Has(access.Create) {
			return nil, v.Rights.MayCreateIn(folder.Top.Ancestry)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	file, err := importer.Receive(stream)
	if err != nil {
		return nil, err
	}
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_IMPORT, request: file.Options, entries: file.Digest, brief: true}
	p := &pipeline{Service: s.Service, caller: callerOf(ctx), job: j, blank: &folderv1.ImportResponse{}}
	run := p.commitImport
	if file.Options.GetDryRun() {
		limit.ClaimOf(ctx).MoveTo("plans " + p.caller.userKey())
		run = p.previewImport
	}
	// An import uses up its entries, so it must run only once. It therefore waits for all its memory beforehand.
	if err := limit.ClaimOf(ctx).Wait(ctx, file.Footprint()); err != nil {
		return nil, err
	}
	reply, err := run(withoutClaim(ctx), file)
	if err != nil {
		return nil, err
	}
	return reply.(*folderv1.ImportResponse), nil
}

func (p *pipeline) previewImport(ctx context.Context, file *importer.File) (outcomeReply, error) {
	return inLargeView(ctx, p.Service, func(v *tree.View) (outcomeReply, error) {
		reply, a, err := p.runImport(v, file, func(*change.Checked) error { return nil })
		if err != nil {
			return nil, err
		}
		return a.dryRun(reply, v.Tx.Revision).page(file.Options.GetPreview())
	})
}

// commitImport plans under the lock, and commits a chunk at a time.
func (p *pipeline) commitImport(ctx context.Context, file *importer.File) (outcomeReply, error) {
	return underLock(ctx, p.Service, store.Write{Alone: true}, func(tx *store.WriteTx, v *tree.View) (outcomeReply, error) {
		if earlier, err := p.earlierAnswer(v); earlier.found() || err != nil {
			return earlier.reply, err
		}
		var reply outcomeReply
		var a *assessment
		var images int64
		run := func() (err error) {
			reply, a, err = p.runImport(v, file, func(c *change.Checked) error {
				position := images
				images += int64(len(c.Effects))
				return change.Commit(tx, c, position)
			})
			return err
		}
		var err error
		if file.IsLarge() {
			err = tx.InBulk(run)
		} else {
			err = run()
		}
		if err != nil {
			return nil, err
		}
		made := p.caller.newChange(p.job.kind)
		a.meter.Charge(tx, v)
		p.caller.conclude(tx, made, a.tally, a.dropped, v.Now)
		outcome := a.outcome("")
		outcome.Change = made.ID
		setOutcome(reply, outcome, tx.Revision)
		return reply, p.remember(tx.RecordTx, v, reply)
	})
}

// runImport weighs each chunk of an import, and then gives it to commit.
func (p *pipeline) runImport(
	v *tree.View, file *importer.File, commit func(*change.Checked) error,
) (outcomeReply, *assessment, error) {
	policy, err := p.policy(v.Tx, p.caller)
	if err != nil {
		return nil, nil, err
	}
	a, err := newAssessment(v, p.caller, p.job)
	if err != nil {
		return nil, nil, err
	}
	reply, err := importer.Run(v, policy, file, func(c *change.Checked) error {
		if err := a.add(c); err != nil {
			return err
		}
		if because := a.because(); because != "" {
			return fault.Forbidden.Errorf("%s, and an import cannot wait for approval", because).
				WithRepair("send the folders as a plan, which can, or ask a person to import them")
		}
		return commit(c)
	})
	if err != nil {
		return nil, nil, err
	}
	return reply, a, a.checkConfirm()
}
