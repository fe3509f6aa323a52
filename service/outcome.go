package service

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

func (w *writer) needsConfirmation() bool {
	limit := w.job.request.GetConfirmAbove()
	return w.job.request.GetConfirm() == "" && (w.confirmReason != "" || limit > 0 && w.implicitCount > limit)
}

// finish decides what becomes of the edits: a preview, a refusal or a change.
func (w *writer) finish() (*folderv1.Outcome, error) {
	if err := w.flushEffects(); err != nil {
		return nil, err
	}
	request := w.job.request
	var confirm string
	if w.digest != nil {
		confirm = hex.EncodeToString(w.digest.Sum(nil)[:12])
	}
	if request.GetConfirm() != "" && request.GetConfirm() != confirm {
		return nil, fault.Conflict.Errorf("the effects are no longer those that confirm stands for, because the tree or the request has changed").
			WithRepair("run it again without confirm, as a dry run, and look at the new preview")
	}
	outcome := &folderv1.Outcome{Counts: w.counts.toProto(), Withheld: w.withheld, Note: w.finalNote()}
	if w.list == nil {
		outcome.Change = w.commit()
		return outcome, nil
	}

	w.list.Identity = confirm
	seen := w.list.seenBy(&viewer{before: w.rightsBefore, after: w.view.rights, needs: read, seesAccess: w.view.caller.GetAdmin()})
	preview, err := seen.page(request.GetPreview())
	if err != nil {
		return nil, err
	}
	if !request.GetDryRun() {
		return nil, w.confirmationRequired(preview, confirm)
	}
	outcome.Preview, outcome.Confirm = preview, confirm
	return outcome, nil
}

func (w *writer) finalNote() string {
	switch {
	case w.cannotUndo && w.view.caller.noDeletes:
		w.note("You cannot undo this change this way in, which does not allow deletes; an admin can.")
	case w.cannotUndo:
		w.note("Your rights do not let you undo this change; an admin can.")
	}
	if w.job.request.GetDryRun() && len(w.generated) > 0 && !w.job.brief() && w.job.kind != folderv1.ChangeKind_CHANGE_KIND_IMPORT {
		w.note("The real run will give the new folders other ids, unless you choose them.")
	}
	return strings.Join(w.notes, " ")
}

func (w *writer) confirmationRequired(preview *folderv1.Preview, confirm string) error {
	reason := w.confirmReason
	if reason == "" {
		reason = fmt.Sprintf("more than %d of them are not named in the call", w.job.request.GetConfirmAbove())
	}
	changed := w.counts.folders()
	failure := fault.ConfirmationRequired.Errorf("this changes %d %s, and needs confirmation because %s", changed, plural(changed, "folder", "folders"), reason).
		WithRepair("check the preview, then send the same call with confirm %q", confirm)
	failure.Detail.Preview, failure.Detail.Confirm = preview, confirm
	return failure
}

// commit adds the write to history, and returns the change's id, or "" if it changed nothing.
func (w *writer) commit() (id string) {
	if w.change.Size() > 0 {
		id = w.view.record(w.job.kind, &w.change)
	}
	for _, grant := range w.dropped {
		w.view.audit("dropped %s", describeGrant(grant))
	}
	return id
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
