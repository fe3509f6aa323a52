package service

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// mayBeReviewed reports whether the write is an approved one, or could turn out to need approval.
func (w *writer) mayBeReviewed() bool {
	return w.view.caller.allowance != nil || w.view.caller.approval != nil || w.job.asksForApproval()
}

// needsApproval reports whether the effects so far make the write a proposal.
func (w *writer) needsApproval() bool {
	return w.job.mayBecomeProposal(w.view.caller) && (w.meter.exceeded() || w.job.asksForApproval() && w.change.Size() > 0)
}

func (w *writer) needsConfirmation() bool {
	if w.job.request.GetConfirm() != "" || w.view.caller.approval != nil {
		return false
	}
	limit := w.job.request.GetConfirmAbove()
	return w.confirmReason != "" || limit > 0 && w.implicitCount > limit
}

// onlyPreviews reports whether the write will be rolled back once its effects are listed.
func (w *writer) onlyPreviews() bool {
	return w.job.request.GetDryRun() || w.needsApproval() || w.needsConfirmation()
}

// finish decides what becomes of the edits: a proposal, a preview, a refusal or a change.
func (w *writer) finish() (*folderv1.Outcome, error) {
	if len(w.dropped) > 0 && w.view.caller.agent {
		return nil, fault.Forbidden.Errorf("creating that deleted id anew would drop the grants that lay on it, and an agent cannot manage grants").
			WithRepair("leave the id out, or undo the delete")
	}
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
	if err := w.checkApproved(); err != nil {
		return nil, err
	}
	outcome := &folderv1.Outcome{Counts: w.counts.toProto(), Withheld: w.withheld, Note: w.finalNote()}
	if !w.onlyPreviews() {
		outcome.Change = w.commit()
		return outcome, nil
	}

	w.list.Identity = confirm
	preview, err := w.seenByCaller().page(request.GetPreview())
	if err != nil {
		return nil, err
	}
	if !request.GetDryRun() {
		return nil, w.confirmationRequired(preview, confirm)
	}
	outcome.Preview, outcome.Confirm = preview, confirm
	return outcome, nil
}

func (w *writer) seenByCaller() *seenList {
	return w.list.seenBy(&viewer{before: w.rightsBefore, after: w.view.rights, needs: access.Read, seesAccess: w.view.caller.GetAdmin()})
}

// checkApproved returns an *unapproved if the write needs approval, or has one for other effects than these.
func (w *writer) checkApproved() error {
	approval := w.view.caller.approval
	if approval == nil && !w.needsApproval() {
		return nil
	}
	w.list.Identity = w.approvalDigest()
	if approval != nil && approval.confirm == w.list.Identity {
		return nil
	}
	u := &unapproved{list: w.list, carried: int64(len(w.carried)), at: w.view.now, because: "you asked for approval"}
	if w.meter.exceeded() {
		u.because = "this is past " + w.meter.String()
	}
	if u.carried > 0 {
		u.carriedSeen = w.seenByCaller().summary().GetCarried()
	}
	return u
}

func (w *writer) finalNote() string {
	switch {
	case w.cannotUndo && w.view.caller.noDeletes:
		w.note("You cannot undo this change here, because deletes are turned off (--no-deletes); an admin can.")
	case w.cannotUndo:
		w.note("Your rights do not let you undo this change; an admin can.")
	}
	if w.footprint > wire.MaxChangeBytes {
		// The garbage collector needs about as much room again as the folders take.
		w.note(fmt.Sprintf("Undoing this change can take %d MiB of memory; if the server has less, reverse it a subtree at a time.", 2*w.footprint>>20))
	}
	if w.job.request.GetDryRun() && len(w.generated) > 0 && !w.job.brief() && w.job.kind != folderv1.ChangeKind_CHANGE_KIND_IMPORT {
		w.note("The real run will give the new folders other ids, unless you choose them.")
	}
	if w.job.request.GetDryRun() && w.meter.exceeded() {
		w.note("The real run will wait for a person's approval, because it is past " + w.meter.String() + ".")
	}
	if w.job.asksForApproval() && w.change.Size() == 0 {
		w.note("It changes nothing, so there is nothing to approve.")
	}
	return strings.Join(w.notes, " ")
}

func (w *writer) confirmationRequired(preview *folderv1.Preview, confirm string) error {
	reason := w.confirmReason
	if reason == "" {
		reason = fmt.Sprintf("more than %d of them are not named in the call", w.job.request.GetConfirmAbove())
	}
	changed := w.counts.folders()
	failure := fault.ConfirmationRequired.Errorf("this changes %d %s, and needs confirmation because %s", changed, fault.Plural(changed, "folder", "folders"), reason).
		WithRepair("check the preview, then send the same call with confirm %q", confirm)
	failure.Detail.Preview, failure.Detail.Confirm = preview, confirm
	return failure
}

// commit adds the write to history, and returns the change's id, or "" if it changed nothing.
func (w *writer) commit() (id string) {
	w.meter.charge(w.view)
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
	change.ID, change.Kind, change.MadeAt, change.MadeBy = folder.NewID(), int64(kind), v.now.UnixMicro(), v.caller.GetUser()
	v.caller.attribute(&change.Detail)
	v.tx.Record(change)
	return change.ID
}

// attribute writes down who the caller is, by which way it came, and who approved its write.
func (c *caller) attribute(d *store.ChangeDetail) {
	d.Roles, d.Admin, d.IP, d.UserAgent, d.Origin = c.GetRoles(), c.GetAdmin(), c.GetIp(), c.GetUserAgent(), c.GetOrigin()
	d.Credential, d.Delegate, d.Via = c.credential, c.delegate(), c.via
	if c.approval != nil {
		d.Proposal, d.ApprovedBy = c.approval.proposal.ID, c.approval.reviewer.GetUser()
	}
}
