package directussync

import (
	"context"
	"errors"
	"fmt"
)

const (
	// maxRounds bounds how often a pass decides and writes, so that it ends while others keep writing.
	maxRounds = 8
	// maxRefusals bounds the folders that folderd may refuse in a pass, since each costs a round.
	maxRefusals = 20
	// maxDeletes is how many folders a pass may delete in folderd without AcceptDeletes.
	maxDeletes = 100
)

// A pass is one run of the sync, with the state's lock held.
type pass struct {
	*Syncer
	report    *report
	file      stateFile
	state     *state
	tenant    string
	batchSize int
	refused   map[string]string
	deleted   int

	// These belong to the current round.
	local  localView
	remote remoteView
	plan   *plan
}

func (p *pass) run(ctx context.Context) error {
	if err := p.start(ctx); err != nil {
		return err
	}
	var stale error
	for round := 1; round <= maxRounds+len(p.refused); round++ { // A round that a refusal cuts short does not count.
		done, err := p.round(ctx)
		stale = nil
		refusal, isRefusal := errors.AsType[*refusedError](err)
		switch {
		case done:
			return err
		case isRefusal && len(p.refused) == maxRefusals:
			return fmt.Errorf("folderd refused more than %d of Directus's folders, the last because %s; mend them in Directus, or run folderd with --no-unique-names",
				maxRefusals, refusal.reason())
		case isRefusal:
			p.refused[refusal.op.ID] = refusal.reason()
		case errors.Is(err, errStale):
			stale = err
		case err != nil:
			return err
		}
	}
	if stale != nil {
		return fmt.Errorf("%w; the next pass tries again", stale)
	}
	p.report.notice("The folders are still changing, and the next pass goes on from here.")
	p.state.FirstPassDone = true
	return p.file.save(p.state)
}

func (p *pass) start(ctx context.Context) (err error) {
	p.config.Progress("Checking both tokens")
	if p.state, err = p.file.load(); err != nil {
		return err
	}
	if p.tenant, err = p.folderd.checkAdmin(ctx); err != nil {
		return err
	}
	if err := p.directus.checkAdmin(ctx); err != nil {
		return err
	}
	p.batchSize, err = p.directus.batchSize(ctx)
	return err
}

// round reads both sides, decides, and writes. It reports whether the pass is over.
func (p *pass) round(ctx context.Context) (done bool, err error) {
	if err := p.read(ctx); err != nil {
		return false, err
	}
	p.state.observe(p.local.tree, p.remote.tree)
	p.plan = decide(input{local: p.local, remote: p.remote, state: p.state, refused: p.refused})
	p.state.adopt(p.local.tree, p.remote.tree)

	tooManyDeletes := p.checkDeletes()
	if tooManyDeletes != nil && !p.config.DryRun {
		return true, tooManyDeletes
	}
	p.report.decided(p.plan)
	switch {
	case p.config.DryRun:
		p.rehearse()
		if tooManyDeletes != nil {
			p.report.notice("A real pass would stop: " + tooManyDeletes.Error() + ".")
		}
		return true, nil
	case p.plan.isEmpty():
		p.state.FirstPassDone = true
		return true, p.file.save(p.state)
	}
	return false, p.write(ctx)
}

// read reads Directus last, so that as little as possible happens there before the writes.
func (p *pass) read(ctx context.Context) (err error) {
	p.config.Progress("Reading folderd")
	if p.local, err = p.folderd.read(ctx); err != nil {
		return err
	}
	p.config.Progress("Reading Directus")
	if p.remote, err = p.directus.read(ctx); err != nil {
		return err
	}
	return p.state.checkOrigin(p.tenant, p.local, p.remote)
}

func (p *pass) checkDeletes() error {
	deletes := ofKind(p.plan.local, deleting)
	if p.config.AcceptDeletes || p.deleted+len(deletes) <= maxDeletes {
		return nil
	}
	return stopf("%d folders are gone from Directus, such as %s, and a pass deletes at most %d in folderd; list them with --dry-run, and if that is right, run once with --accept-deletes",
		p.deleted+len(deletes), p.local.tree.path(deletes[len(deletes)-1].ID), maxDeletes)
}

// write carries out the plan. The state is saved before each side is written, and again afterwards
// whether or not that succeeded.
func (p *pass) write(ctx context.Context) error {
	p.state.PendingLocal = p.plan.local
	if err := p.file.save(p.state); err != nil {
		return err
	}
	err := p.writeLocal(ctx)
	if err == nil {
		p.state.PendingRemote = p.plan.remote
		err = p.file.save(p.state)
	}
	if err == nil {
		err = p.writeRemote(ctx)
	}
	if saveErr := p.file.save(p.state); saveErr != nil {
		return saveErr
	}
	return err
}

// rehearse reports the plan as if it had been carried out.
func (p *pass) rehearse() {
	p.report.inFolderd.holds = len(p.plan.holds) + len(p.plan.newHolds)
	for _, op := range p.plan.local {
		p.reportLocal(op)
	}
	for _, op := range append(ofKind(p.plan.remote, creating), ofKind(p.plan.remote, updating)...) {
		p.reportRemote(op)
	}
	for _, t := range p.plan.rehomes {
		moved := p.state.Merges[t.origin]
		p.reportContents(t, len(moved.Files), moved.WasDefault)
	}
	for _, t := range p.plan.merges {
		p.reportContents(t, int(p.remote.files[t.origin]), p.remote.defaultFolder == t.origin)
	}
	for _, op := range ofKind(p.plan.remote, deleting) {
		p.reportRemote(op)
	}
}

func (p *pass) reportLocal(op operation) {
	p.report.operation(&p.report.inFolderd, op, p.local.tree, p.plan.wantLocal, "")
}

func (p *pass) reportRemote(op operation) {
	p.report.operation(&p.report.inDirectus, op, p.remote.tree, p.plan.wantRemote, p.local.forwards[op.ID])
}

func (p *pass) reportContents(t transfer, files int, defaultFolder bool) {
	p.report.contents(p.plan.wantRemote.path(t.to), files, defaultFolder)
}
