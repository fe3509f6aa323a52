package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A writeRequest is a request with the options that every write has.
type writeRequest interface {
	proto.Message
	GetDryRun() bool
	GetConfirm() string
	GetConfirmAbove() int64
	GetRequestId() string
	GetPreview() *folderv1.EffectQuery
}

// A job describes a write before it runs.
type job struct {
	kind    folderv1.ChangeKind
	request writeRequest
	// entries is a digest of what an import sent beside its request.
	entries []byte
	// prefetch is what the write will look up, and refs how many folders its request names.
	prefetch store.Prefetch
	refs     int
	// slow marks a write whose work is not bounded by its request's size.
	slow bool
	// usesRules marks a plan with a step that has from.
	usesRules bool
}

// expect notes references that the write will look up.
func (j *job) expect(refs ...string) {
	j.refs += len(refs)
	j.prefetch.Folders = appendIDs(j.prefetch.Folders, refs)
}

// expectChildCounts notes references to folders that the write will move or delete.
func (j *job) expectChildCounts(refs ...string) {
	j.prefetch.Parents = appendIDs(j.prefetch.Parents, refs)
}

func appendIDs(ids, refs []string) []string {
	for _, ref := range refs {
		if id, ok := folder.ParseID(ref); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// brief reports whether the reply leaves the records out.
func (j job) brief() bool {
	request := j.request.ProtoReflect()
	field := request.Descriptor().Fields().ByName("brief")
	if field == nil || !request.Has(field) {
		return j.usesRules
	}
	return request.Get(field).Bool()
}

// A writer carries out one write under the tenant's lock, and notes the effects of its edits.
type writer struct {
	tx      *store.Tx
	view    *view
	service *Service
	job     job
	policy  store.Policy
	// rightsBefore still has the grants on folders that this write deletes.
	rightsBefore *access.Rights

	effects []*effect // in the order in which the folders were first touched
	touched map[string]*effect
	counts  tally
	// footprint is the sum of that of the effects which have been flushed.
	footprint int
	// implicitCount is how many folders the request changes without naming them.
	implicitCount int64
	// confirmReason, if set, says why the write needs confirm however small it is.
	confirmReason string

	// meter is nil unless the caller has an allowance.
	meter *meter
	// carried has the folders that the moves carry along, if the write may be reviewed.
	carried []folder.Node

	// step is the running step of a plan, stepCounts what it has changed, and steps the counts of those before.
	step       int32
	stepCounts tally
	steps      []tally
	// ruleEdits is how many folders the plan's rules have changed.
	ruleEdits int

	digest hash.Hash
	// generated numbers the ids that the server chose, and lastNode is the newest node from before
	// this write. The digest must not depend on those ids, nor on later nodes.
	generated map[string]int
	lastNode  folder.Node

	// noteProblem, if set, takes the refusals after which a check can go on, so that an import can
	// list them all.
	noteProblem func(item int, err error)

	// undoing is the change whose inverse this is, if any.
	undoing *store.Change
	// dropped are the dormant grants on the ids that it creates anew.
	dropped []*store.Grant

	change store.Change
	// list is set if the write is previewed, proposed or approved.
	list *effectList

	notes                        []string
	notedPathName, notedSameName bool
	// inheritedSlashes has the names with a slash that rules took over from folders, and so need no note.
	inheritedSlashes map[string]bool
	// withheld says that the reply leaves out folders which the caller may not read.
	withheld bool
	// cannotUndo says that the caller would not be allowed to undo this.
	cannotUndo bool
}

// An answer is how a write ends if it does not fail: with a reply, or with a proposal that is pending.
type answer[R outcomeReply] struct {
	reply   R
	pending *store.Proposal
	// because says why the proposal was made, if this call made it.
	because string
}

// write is the one path of every change to the tree. run makes the edits and the reply, and write
// adds request ids, dry runs, confirmation, allowances, proposals and history.
func write[R outcomeReply](ctx context.Context, s *Service, j job, run func(*writer) (R, error)) (R, error) {
	c := callerOf(ctx)
	options := store.Write{Prefetch: j.prefetch, Alone: j.slow || j.refs > 1000 || c.approval != nil, Discard: j.request.GetDryRun()}
	if c.allowance != nil {
		options.Prefetch.Users = []string{c.GetUser()}
	}
	result, err := underLock(ctx, s, options, func(v *view) (answer[R], error) {
		earlier, found, err := earlierAnswer[R](v, j)
		if found || err != nil {
			return earlier, err
		}
		reply, err := runJob(ctx, s, v, j, run)
		return answer[R]{reply: reply}, err
	})
	needsApproval, rolledBack := errors.AsType[*unapproved](err)
	if rolledBack && c.approval == nil {
		result, err = propose[R](ctx, s, j, needsApproval)
	}
	if err == nil && result.pending != nil {
		err = s.approvalRequired(ctx, j, result.pending.ID, result.because)
	}
	return result.reply, err
}

// runJob carries out a write under the tenant's lock, and stores its reply for a retry.
func runJob[R outcomeReply](ctx context.Context, s *Service, v *view, j job, run func(*writer) (R, error)) (reply R, err error) {
	approval := v.caller.approval
	if approval != nil {
		if err := approval.begin(ctx, s, v); err != nil {
			return reply, err
		}
	}
	w := s.newWriter(v, j)
	if w.policy, err = s.policy(v.tx); err != nil {
		return reply, err
	}
	if w.meter, err = newMeter(v); err != nil {
		return reply, err
	}
	if reply, err = run(w); err != nil {
		return reply, err
	}
	outcome, err := w.finish()
	if err != nil {
		return reply, err
	}
	m := reply.ProtoReflect()
	m.Set(m.Descriptor().Fields().ByName("outcome"), protoreflect.ValueOfMessage(outcome.ProtoReflect()))
	m.Set(m.Descriptor().Fields().ByName("revision"), protoreflect.ValueOfInt64(v.tx.Revision))
	if approval != nil {
		return reply, approval.complete(v, reply)
	}
	return reply, remember(v, j, reply)
}

func (s *Service) newWriter(v *view, j job) *writer {
	w := &writer{tx: v.tx, view: v, service: s, job: j, rightsBefore: v.rights, touched: map[string]*effect{}}
	if j.request.GetDryRun() || j.request.GetConfirm() != "" || j.request.GetConfirmAbove() > 0 || j.usesRules || w.mayBeReviewed() {
		w.generated, w.digest, w.lastNode = map[string]int{}, sha256.New(), v.tx.LastNode()
	}
	return w
}

type outcomeReply interface {
	proto.Message
	GetOutcome() *folderv1.Outcome
}

func (w *writer) newFolderID() string {
	id := folder.NewID()
	if w.generated != nil {
		w.generated[id] = len(w.generated) + 1
	}
	return id
}

// reportProblem refuses an edit from a list of so many items, unless the write only notes its problems.
func (w *writer) reportProblem(e *edit, items int, err error) error {
	if err == nil || w.noteProblem == nil {
		return fault.InItem(e.item, items, err)
	}
	w.noteProblem(e.item, err)
	return nil
}

// original returns a folder as it was before this write, so it can serve as the tree of that time.
func (w *writer) original(id string) *folder.Folder {
	if e := w.touched[id]; e != nil {
		return e.before
	}
	return w.tx.Folder(id)
}

// runAndPresent checks the fields that a request selects, runs a step, and presents those of the step's
// folders that the caller may read.
func (w *writer) runAndPresent(request selecting, step func() (ids []string, err error)) ([]*folderv1.Folder, error) {
	s, err := newSelection(w.view.rights, request)
	if err != nil {
		return nil, err
	}
	ids, err := step()
	if err != nil || w.job.brief() {
		return nil, err
	}
	if err := w.tx.Load(ids...); err != nil {
		return nil, err
	}
	readable := lists.Filter(lists.Map(ids, w.tx.Folder), w.view.rights.Reads)
	w.withheld = w.withheld || len(readable) < len(ids)
	return w.view.present(readable, s)
}

// note tells the caller something, once, beside a success.
func (w *writer) note(sentence string) {
	if !slices.Contains(w.notes, sentence) {
		w.notes = append(w.notes, sentence)
	}
}
