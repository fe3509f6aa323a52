package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// guarded is a request with the options that every write has.
type guarded interface {
	proto.Message
	GetDryRun() bool
	GetConfirm() string
	GetConfirmAbove() int64
	GetRequestId() string
}

// A job describes a write before it runs.
type job struct {
	kind    folderv1.ChangeKind
	request guarded
	// entries is a digest of what an import sent beside its request.
	entries []byte
	// refs are references that the write will look up.
	refs []string
	// slow marks a write whose work is not bounded by its request's size.
	slow bool
}

// A writer is a view under the tenant's lock, which notes the effects of its edits.
type writer struct {
	tx      *store.Tx
	view    *view
	service *Service
	job     job
	// rightsBefore still has the grants on folders that this write deletes.
	rightsBefore *rights

	effects []*effect // in the order in which the folders were first touched
	touched map[string]*effect
	// implicitCount counts the folders that the request changes without naming them.
	implicitCount int64
	// generated numbers the ids that the server chose, which a digest must not depend on.
	generated map[string]int
	digest    hash.Hash
	// lastNode is the newest node from before this write. A digest must not depend on later ones either.
	lastNode store.Node

	// noteProblem, if set, takes the refusals after which a check can go on, so that an import can
	// list them all.
	noteProblem func(item int, err error)

	// undoing is the change whose inverse this is, if any.
	undoing *store.Change
	// dropped are the dormant grants on the ids that it creates anew.
	dropped []*store.Grant

	change   store.Change
	notes    []string
	preview  *folderv1.Preview
	withheld bool
	// cannotUndo says that the caller's rights would not let it undo this.
	cannotUndo bool
}

// An effect is a folder before and after the whole write. Either is nil where it does not exist.
type effect struct {
	id            string
	before, after *store.Folder
}

// write is the one path of every change to the tree. run makes the edits and the reply; write adds
// dry runs, confirmation, request ids and history.
func write[R outcomeReply](ctx context.Context, s *Service, j job, run func(*writer) (R, error)) (R, error) {
	options := store.Write{Alone: j.slow || len(j.refs) > 1000, Discard: j.request.GetDryRun()}
	for _, ref := range j.refs {
		if id, ok := parseID(ref); ok {
			options.Prefetch = append(options.Prefetch, id)
		}
	}
	return underLock(ctx, s, options, func(v *view) (reply R, err error) {
		if reply, found, err := replay[R](v, j); found || err != nil {
			return reply, err
		}
		w := &writer{tx: v.tx, view: v, service: s, job: j, rightsBefore: v.rights, touched: map[string]*effect{}, preview: &folderv1.Preview{}}
		if j.request.GetDryRun() || j.request.GetConfirm() != "" || j.request.GetConfirmAbove() > 0 {
			w.generated, w.digest, w.lastNode = map[string]int{}, sha256.New(), v.tx.LastNode()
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
		return reply, remember(v, j, reply)
	})
}

type outcomeReply interface {
	proto.Message
	GetOutcome() *folderv1.Outcome
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

func (w *writer) newFolderID() string {
	id := newID()
	if w.generated != nil {
		w.generated[id] = len(w.generated) + 1
	}
	return id
}

// reportProblem refuses an edit from a list of so many items, unless the write only notes its problems.
func (w *writer) reportProblem(e *edit, items int, err error) error {
	if err == nil || w.noteProblem == nil {
		return inItem(e.item, items, err)
	}
	w.noteProblem(e.item, err)
	return nil
}

// original returns a folder as it was before this write. It is a tree.
func (w *writer) original(id string) *store.Folder {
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
	if err != nil {
		return nil, err
	}
	if err := w.tx.Load(ids...); err != nil {
		return nil, err
	}
	readable := filtered(mapped(ids, w.tx.Folder), w.view.rights.reads)
	w.withheld = w.withheld || len(readable) < len(ids)
	return w.view.present(readable, s)
}

// note tells the caller something, once, beside a success.
func (w *writer) note(sentence string) {
	if !slices.Contains(w.notes, sentence) {
		w.notes = append(w.notes, sentence)
	}
}

func (w *writer) needsConfirmation() bool {
	limit := w.job.request.GetConfirmAbove()
	return limit > 0 && w.implicitCount > limit && w.job.request.GetConfirm() == ""
}

// finish decides what becomes of the edits: a preview, a refusal or a change.
func (w *writer) finish() (*folderv1.Outcome, error) {
	if err := w.flushEffects(); err != nil {
		return nil, err
	}
	request := w.job.request
	if w.cannotUndo {
		w.note("Your rights do not let you undo this change; an admin can.")
	}
	if request.GetDryRun() && len(w.generated) > 0 && w.job.kind != folderv1.ChangeKind_CHANGE_KIND_IMPORT {
		w.note("The real run will give the new folders other ids, unless you choose them.")
	}
	outcome := &folderv1.Outcome{Counts: countsOf(&w.change), Withheld: w.withheld, Note: strings.Join(w.notes, " ")}
	var confirm string
	if w.digest != nil {
		confirm = hex.EncodeToString(w.digest.Sum(nil)[:12])
	}
	w.preview.Counts, w.preview.Truncated = outcome.GetCounts(), int64(len(w.preview.GetEffects())) < w.change.Size()

	switch {
	case request.GetConfirm() != "" && request.GetConfirm() != confirm:
		return nil, fault.Conflict.Errorf("the effects are no longer those that confirm stands for, because the tree or the request has changed").
			WithRepair("run it again without confirm, as a dry run, and look at the new preview")
	case request.GetDryRun():
		outcome.Preview, outcome.Confirm = w.preview, confirm
	case w.needsConfirmation():
		failure := fault.ConfirmationRequired.Errorf("this reaches %d folders, and more than %d need confirmation", w.implicitCount, request.GetConfirmAbove()).
			WithRepair("check the preview, then send the same call with confirm %q", confirm)
		failure.Detail.Preview, failure.Detail.Confirm = w.preview, confirm
		return nil, failure
	default:
		if w.change.Size() > 0 {
			outcome.Change = w.view.record(w.job.kind, &w.change)
		}
		for _, grant := range w.dropped {
			w.view.audit("dropped %s", describeGrant(grant))
		}
	}
	return outcome, nil
}

// record attributes a change to the caller, adds it to history, and returns its id.
func (v *view) record(kind folderv1.ChangeKind, change *store.Change) string {
	c, d := v.caller, &change.Detail
	change.ID, change.Kind, change.MadeAt, change.MadeBy = newID(), int64(kind), v.now.UnixMicro(), c.GetUser()
	d.Roles, d.Admin, d.IP, d.UserAgent, d.Origin = c.GetRoles(), c.GetAdmin(), c.GetIp(), c.GetUserAgent(), c.GetOrigin()
	d.Credential, d.Delegate, d.Via = c.credential, c.delegate(), c.via
	v.tx.Record(change)
	return change.ID
}

func countsOf(change *store.Change) *folderv1.Counts {
	d := change.Detail
	return &folderv1.Counts{Created: d.Created, Updated: d.Updated, Moved: d.Moved, Deleted: d.Deleted}
}
