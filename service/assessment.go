package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// An assessment sums up the change sets of one write, and says what the write needs. Only an import has more
// than one set.
type assessment struct {
	job    *job
	caller *caller
	// steps, withheld and doubt come from the write's plan.
	steps    []change.Tally
	withheld bool
	doubt    string

	tally change.Tally
	// implicit is how many folders the request changes without naming them.
	implicit   int64
	footprint  int
	generates  bool
	cannotUndo bool
	notes      []string
	dropped    []*store.Grant

	digest *change.Digest
	// meter is nil unless the write counts against an allowance.
	meter *review.Meter
	// list is nil unless the write is only previewed.
	list   *preview.List
	viewer *preview.Viewer
}

// maxListedImport is how many of an import's effects its preview can page through.
const maxListedImport = 10_000

func newAssessment(v *tree.View, c *caller, j *job) (a *assessment, err error) {
	a = &assessment{job: j, caller: c, digest: change.NewDigest(v.Tx)}
	a.viewer = &preview.Viewer{Before: v.Rights, After: v.Rights, Needs: access.Read}
	if j.draft == "" {
		a.meter, err = review.NewMeter(v, c.allowance)
	}
	return a, err
}

func (a *assessment) add(c *change.Checked) error {
	for _, e := range c.Effects {
		a.tally.Add(e)
		a.footprint += e.Footprint()
		a.generates = a.generates || e.Generated
		if e.Implicit {
			a.implicit++
		}
	}
	// The undo of one change needs what that change did, and an import has limits of its own.
	isImport := a.job.kind == folderv1.ChangeKind_CHANGE_KIND_IMPORT
	if c.Undoes == "" && !isImport {
		if err := change.CheckFootprint(a.footprint); err != nil {
			return err
		}
	}
	a.cannotUndo = a.cannotUndo || !c.MayUndo()
	a.dropped = append(a.dropped, c.DroppedGrants...)
	a.viewer.After = c.After.Rights
	if err := a.meter.Weigh(c); err != nil {
		return err
	}
	previews := a.job.request.GetDryRun() || a.needsConfirmation()
	if previews || a.job.request.GetConfirm() != "" {
		a.digest.Add(c.Effects)
	}
	if !previews {
		return a.addNotes(c)
	}
	a.list = cmp.Or(a.list, preview.NewList())
	mayReview := !a.caller.agent && c.Before.Rights.Anywhere().Has(access.SeesPast)
	options := preview.Options{Access: a.caller.GetAdmin() || mayReview}
	if isImport {
		options.Limit = maxListedImport
	}
	err := a.list.Describe(c, options)
	a.viewer.SeesAccess = a.caller.GetAdmin() || mayReview && a.list.CoveredBy(c.Before.Rights)
	a.list.Steps = a.steps
	a.list.Identity = a.digest.String()
	a.notes = a.list.Notes
	return err
}

func (a *assessment) addNotes(c *change.Checked) (err error) {
	var twins []*change.Effect
	if !preview.NotesSameName(a.notes) {
		twins, err = preview.SameNamed(c)
	}
	a.notes = preview.AddNotes(a.notes, c, twins)
	return err
}

// because says why the write needs approval, or is empty if it does not.
func (a *assessment) because() string {
	if because := a.meter.Because(); because != "" || !a.job.propose || a.tally == (change.Tally{}) {
		return because
	}
	return "you asked for approval"
}

func (a *assessment) needsApproval() bool {
	return a.job.mayBecomeProposal(a.caller) && a.because() != ""
}

// needsConfirmation reports whether the write must be sent again with confirm. One that a person will see,
// or that goes into a draft, need not.
func (a *assessment) needsConfirmation() bool {
	request := a.job.request
	if request.GetConfirm() != "" || request.GetDryRun() || a.job.draft != "" || a.needsApproval() {
		return false
	}
	return a.doubt != "" || request.GetConfirmAbove() > 0 && a.implicit > request.GetConfirmAbove()
}

// checkConfirm refuses a write whose confirm is stale, or that needs one and has none.
func (a *assessment) checkConfirm() error {
	request := a.job.request
	if request.GetConfirm() != "" && request.GetConfirm() != a.digest.String() {
		return fault.Conflict.Errorf(
			"the effects are no longer those that confirm stands for, because the tree or the request has changed").
			WithRepair("run it again without confirm, as a dry run, and look at the new preview")
	}
	if !a.needsConfirmation() {
		return nil
	}
	page, err := a.list.SeenBy(a.viewer).Page(request.GetPreview())
	if err != nil {
		return err
	}
	reason := cmp.Or(a.doubt, fmt.Sprintf("more than %d of them are not named in the call", request.GetConfirmAbove()))
	changed := a.tally.Changed()
	noun := fault.Plural(changed, "folder", "folders")
	if a.tally.Counts().GetFiled() > 0 {
		noun = fault.Plural(changed, "file", "files and folders")
	}
	failure := fault.ConfirmationRequired.
		Errorf("this changes %d %s, and needs confirmation because %s", changed, noun, reason).
		WithRepair("check the preview, then send the same call with confirm %q", a.digest)
	failure.Detail.Preview, failure.Detail.Confirm = page, a.digest.String()
	return failure
}

// outcome returns the outcome without its change or preview. verdict is an earlier decision on the same request.
func (a *assessment) outcome(verdict string) *folderv1.Outcome {
	j, notes := a.job, slices.Clone(a.notes)
	switch {
	case a.cannotUndo && a.caller.noDeletes:
		notes = append(notes, "You cannot undo this change here, because deletes are turned off (--no-deletes); an admin can.")
	case a.cannotUndo:
		notes = append(notes, "Your rights do not let you undo this change; an admin can.")
	}
	if a.footprint > wire.MaxChangeBytes {
		// The garbage collector needs about as much room again as the folders take.
		const note = "Undoing this change can take %d MiB of memory; if the server has less, reverse it a subtree at a time."
		notes = append(notes, fmt.Sprintf(note, 2*a.footprint>>20))
	}
	if j.request.GetDryRun() && a.generates && !j.brief {
		notes = append(notes, "The real run will give the new folders other ids, unless you choose them.")
	}
	if because := a.meter.Because(); j.request.GetDryRun() && because != "" {
		notes = append(notes, "The real run will wait for a person's approval, because "+because+".")
	}
	if j.propose && a.tally == (change.Tally{}) {
		notes = append(notes, "It changes nothing, so there is nothing to approve.")
	}
	if verdict != "" {
		notes = append(notes, "Earlier, "+verdict+".")
	}
	return &folderv1.Outcome{Counts: a.tally.Counts(), Withheld: a.withheld, Note: strings.Join(notes, " ")}
}

// dryRun completes the reply of a write that is only previewed.
func (a *assessment) dryRun(reply outcomeReply, revision int64) *dryRun {
	outcome := a.outcome("")
	outcome.Confirm = a.digest.String()
	setOutcome(reply, outcome, revision)
	a.list.Notes = nil // The outcome has them.
	return &dryRun{reply: reply, list: a.list, viewer: a.viewer}
}
