package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
)

// An assessment sums up the change sets of one write, and says what the write needs.
type assessment struct {
	job    *job
	caller *caller
	plan   planSummary
	// inParts says that the write has more than one set.
	inParts bool

	tally change.Tally
	// implicit is how many folders the request changes without naming them.
	implicit int64
	// bytes is about how much memory the effects take.
	bytes int
	// choosesIDs says that the server has chosen the id of a new folder.
	choosesIDs bool
	cannotUndo bool
	notes      []string

	digest *change.Digest
	// meter is nil unless the write counts against an allowance.
	meter *review.Meter
	// list is nil unless the write is only previewed.
	list   *preview.List
	viewer *preview.Viewer
}

// maxListedInParts is how many effects the preview of a write in parts can page through.
const maxListedInParts = 10_000

// startAssessment returns an assessment without sets, and the policy under which to make those.
func (p *pipeline) startAssessment(v *tree.View) (*assessment, change.Policy, error) {
	a := &assessment{job: p.job, caller: p.caller, digest: change.NewDigest(v.Tx)}
	a.viewer = &preview.Viewer{Before: v.Rights, After: v.Rights, Needs: access.Read}
	policy, err := p.policy(v.Tx, p.caller)
	if err == nil && p.job.draft == "" {
		a.meter, err = review.NewMeter(v, p.caller.allowance)
	}
	return a, policy, err
}

func (a *assessment) add(c *change.Checked) error {
	for _, e := range c.Effects {
		a.tally.Add(e)
		a.bytes += e.Footprint()
		a.choosesIDs = a.choosesIDs || e.Generated
		if e.Implicit {
			a.implicit++
		}
	}
	// The undo of one change needs no more than that change did, which an earlier release may have accepted.
	if c.Undoes == "" && !a.inParts {
		if err := change.CheckFootprint(a.bytes); err != nil {
			return err
		}
	}
	a.cannotUndo = a.cannotUndo || !c.MayUndo()
	a.viewer.After = c.After.Rights
	if err := a.meter.Weigh(c); err != nil {
		return err
	}
	// Of a write in parts, it is not yet known whether it will need confirmation.
	mayAsk := a.inParts && a.job.request.GetConfirmAbove() > 0 && a.job.request.GetConfirm() == ""
	previews := a.job.request.GetDryRun() || a.needsConfirmation() || mayAsk
	if previews || a.job.request.GetConfirm() != "" {
		a.digest.Add(c.Effects)
	}
	if !previews {
		return a.addNotes(c)
	}
	a.list = cmp.Or(a.list, preview.NewList())
	mayReview := !a.caller.agent && c.Before.Rights.Anywhere().Has(access.SeesPast)
	options := preview.Options{Access: a.caller.GetAdmin() || mayReview}
	if a.inParts {
		options.Limit = maxListedInParts
	}
	err := a.list.Describe(c, options)
	a.viewer.SeesAccess = a.caller.GetAdmin() || mayReview && a.list.CoveredBy(c.Before.Rights)
	a.list.Steps = a.plan.steps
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
	return a.plan.doubt != "" || request.GetConfirmAbove() > 0 && a.implicit > request.GetConfirmAbove()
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
	tooMany := fmt.Sprintf("more than %d of them are not named in the call", request.GetConfirmAbove())
	changed := a.tally.Changed()
	noun := fault.Plural(changed, "folder", "folders")
	if a.tally.Counts().GetFiled() > 0 {
		noun = fault.Plural(changed, "file", "files and folders")
	}
	failure := fault.ConfirmationRequired.
		Errorf("this changes %d %s, and needs confirmation because %s", changed, noun, cmp.Or(a.plan.doubt, tooMany)).
		WithRepair("check the preview, then send the same call with confirm %q", a.digest)
	failure.Detail.Preview, failure.Detail.Confirm = page, a.digest.String()
	return failure
}

// outcome returns the outcome without its change or preview. verdict is an earlier decision on the same request.
func (a *assessment) outcome(verdict string) *folderv1.Outcome {
	j, notes := a.job, slices.Clone(a.notes)
	switch {
	case a.cannotUndo && a.caller.noDeletes:
		notes = append(notes,
			"You cannot undo this change here, because deletes are turned off (--no-deletes); an admin can.")
	case a.cannotUndo:
		notes = append(notes, "Your rights do not let you undo this change; an admin can.")
	}
	if j.request.GetDryRun() && a.choosesIDs && !j.brief {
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
	return &folderv1.Outcome{Counts: a.tally.Counts(), Withheld: a.plan.withheld, Note: strings.Join(notes, " ")}
}

// dryRun completes the reply of a write that is only previewed.
func (a *assessment) dryRun(reply outcomeReply, revision int64) *dryRun {
	outcome := a.outcome("")
	outcome.Confirm = a.digest.String()
	setOutcome(reply, outcome, revision)
	a.list.Notes = nil // The outcome has them.
	return &dryRun{reply: reply, list: a.list, viewer: a.viewer}
}
