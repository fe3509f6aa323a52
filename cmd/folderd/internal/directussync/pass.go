package directussync

import (
	"context"
	"errors"
	"fmt"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// maxRounds bounds how often a pass decides and writes, so that it ends while others keep writing.
	maxRounds = 8
	// maxRefusals bounds the folders that folderd may refuse in a pass, since each costs a round.
	maxRefusals = 20
	// maxDeletes is how many folders a pass may delete in folderd without an admin's consent.
	maxDeletes = 100
)

// errStale says that a side changed after it was read, so the pass must read it again.
var errStale = errors.New("the folders changed during the pass")

// A pass is one run of the sync.
type pass struct {
	*Syncer
	report *report
	// sync is what folderd said of the sync as the pass began, and progress what the pass tells it.
	sync     *folderv1.Sync
	progress *folderv1.SyncProgress
	state    *state
	deleted  int
	// refused has folderd's reason for each folder that it has refused.
	refused map[string]string
	// refusedRemote has Directus's reason for each folder or file that it has refused.
	refusedRemote map[string]string
	// sent counts the requests to Directus that named each folder or file.
	sent map[string]int
	// mended marks the folders and files for which the pass has tried to mend a race.
	mended map[string]bool

	// These belong to the current round.
	local  localView
	remote remoteView
	plan   *plan
	// again says that the round has made a write whose outcome the next must read.
	again bool
	// incomplete says that the round has left some of folderd's changes to the next.
	incomplete bool
}

func newPass(s *Syncer, r *report) *pass {
	return &pass{
		Syncer:        s,
		report:        r,
		refused:       map[string]string{},
		refusedRemote: map[string]string{},
		sent:          map[string]int{},
		mended:        map[string]bool{},
	}
}

func (p *pass) run(ctx context.Context) error {
	err := p.start(ctx)
	if err == nil {
		err = p.rounds(ctx)
	}
	p.report.finish(err == nil)
	if err != nil && p.progress != nil {
		p.fail(ctx, err)
	}
	return err
}

func (p *pass) start(ctx context.Context) error {
	p.config.Progress("Checking both tokens")
	if err := p.folderd.checkToken(ctx); err != nil {
		return err
	}
	reply, err := p.folderd.GetSync(ctx, &folderv1.GetSyncRequest{})
	if err != nil {
		return err
	}
	p.sync, p.progress = reply.GetSync(), reply.GetSync().GetProgress()
	if !p.memory.fits(p.sync) {
		p.memory = &memory{version: p.sync.GetStateVersion(), since: time.Now()}
	}
	if err := p.directus.useToken(p.config.DirectusToken); err != nil {
		return err
	}
	if err := p.directus.check(ctx); err != nil {
		return err
	}
	p.state = p.memory.state
	if p.state == nil {
		return p.load(ctx, reply.GetRevision())
	}
	return nil
}

func (p *pass) rounds(ctx context.Context) error {
	var stale error
	for round := 1; round <= maxRounds+len(p.refused); round++ { // A round that a refusal cuts short does not count.
		err := p.round(ctx)
		stale = nil
		refusal, isRefusal := errors.AsType[*refusedError](err)
		switch {
		case isRefusal && len(p.refused) == maxRefusals:
			return fmt.Errorf("folderd refused more than %d of Directus's folders, the last because %s; "+
				"mend them in Directus, or run folderd with --no-unique-names", maxRefusals, refusal.reason())
		case isRefusal:
			p.refused[refusal.op.ID] = refusal.reason()
		case errors.Is(err, errStale):
			stale = err
		case err != nil || !p.again:
			return err
		}
	}
	if stale != nil {
		return fmt.Errorf("%w; the next pass tries again", stale)
	}
	p.report.notice("The folders are still changing, and the next pass goes on from here.")
	return nil
}

// round reads both sides, decides, and writes.
func (p *pass) round(ctx context.Context) error {
	p.again, p.incomplete = false, false
	if err := p.read(ctx); err != nil {
		return err
	}
	if !p.config.DryRun {
		if err := p.mendRaces(ctx); err != nil {
			return err
		}
	}
	p.state.observe(p.local, p.remote.tree)
	p.plan = decide(input{
		local:    p.local,
		remote:   p.remote,
		state:    p.state,
		reported: p.memory.reported,
		refused:  p.refused,
	})
	p.state.adopt(p.local.tree, p.remote.tree)

	tooManyDeletes := p.checkDeletes()
	if tooManyDeletes != nil && !p.config.DryRun {
		return tooManyDeletes
	}
	p.report.decided(p.plan)
	if p.config.DryRun {
		p.rehearse()
		if tooManyDeletes != nil {
			p.report.notice("A real pass would stop: " + tooManyDeletes.Error() + ".")
		}
		return nil
	}
	if err := p.writeLocal(ctx); err != nil {
		return err
	}
	obstacles, err := p.writeRemote(ctx)
	if err != nil {
		return err
	}
	return p.conclude(ctx, obstacles)
}

// read reads Directus last, so that as little as possible happens there before the writes.
func (p *pass) read(ctx context.Context) (err error) {
	p.config.Progress("Reading folderd")
	if p.local, err = p.folderd.read(ctx, p.memory.local); err != nil {
		return err
	}
	p.memory.local = localView{} // It is kept only by a round that ends well. A new hold may be what spoils one.
	p.config.Progress("Reading Directus")
	if p.remote, err = p.directus.read(ctx, &p.memory.files); err != nil {
		return err
	}
	return p.state.checkProject(p.remote)
}

// A heldDeletesError says that the pass has stopped before too many deletes.
type heldDeletesError struct {
	count   int
	example string
}

func (e *heldDeletesError) Error() string {
	return fmt.Sprintf("%d folders are gone from Directus, such as %s, and a pass deletes at most %d in folderd; "+
		"if that is right, run: folderd sync accept-deletes; if Directus was restored, run: folderd sync reset",
		e.count, e.example, maxDeletes)
}

func (p *pass) checkDeletes() error {
	deletes := ofKind(p.plan.localOps, deleting)
	count := p.deleted + len(deletes)
	if p.config.AcceptDeletes || count <= max(maxDeletes, int(p.sync.GetAcceptedDeletes())) {
		return nil
	}
	return &heldDeletesError{count: count, example: p.local.tree.path(deletes[len(deletes)-1].ID)}
}

// rehearse reports the plan as if it had been carried out.
func (p *pass) rehearse() {
	for _, op := range p.plan.localOps {
		p.reportLocal(op)
	}
	for _, op := range p.plan.remoteOps {
		p.reportRemote(op)
	}
	arriving := map[string]int{}
	for id, f := range p.remote.files {
		if w, pending := p.local.wishes[id]; pending {
			arriving[w.folder]++
		} else if survivor := p.plan.merges[f.folder]; survivor != "" {
			arriving[survivor]++
		}
	}
	p.report.filesMoved(arriving, p.plan.wantRemote)
}

func (p *pass) reportLocal(op operation) {
	p.report.operation(&p.report.inFolderd, op, p.local.tree, p.plan.wantLocal, "")
}

func (p *pass) reportRemote(op operation) {
	p.report.operation(&p.report.inDirectus, op, p.remote.tree, p.plan.wantRemote, p.plan.merges[op.ID])
}

// A memory spares a pass from reading again what has not changed.
type memory struct {
	// version is that of the stored state. Any other means that someone else has had a hand in it.
	version string
	since   time.Time
	// state is nil until it has been read. stored has its entries as folderd has them.
	state  *state
	stored map[string]string
	// reported has the files that folderd knows, as they were last reported.
	reported map[string]file
	files    fileCache
	// local is what the last round read from folderd.
	local localView
}

// memoryLifetime bounds how long a file that was moved by SQL, which leaves no stamp, goes unseen.
const memoryLifetime = time.Hour

func (m *memory) fits(sync *folderv1.Sync) bool {
	return m != nil && m.version == sync.GetStateVersion() && time.Since(m.since) < memoryLifetime
}
