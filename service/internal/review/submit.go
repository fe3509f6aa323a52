package review

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/store"
)

const maxPendingProposals = 100

// A Submission is a proposal that is ready to be stored.
type Submission struct {
	Proposal *store.Proposal
	// List is its effects, with every access shift.
	List *preview.List

	parts map[store.Part][]byte
	// work is the draft that it was, if any.
	work *namedWork
}

// Propose freezes a set. p says who asks for it and why, and steps has the counts of a plan's steps.
func Propose(p store.Proposal, c *change.Checked, steps []change.Tally) (*Submission, error) {
	v := c.Before
	p.ID, p.State = folder.NewID(), int64(statePending)
	p.MadeAt, p.ExpiresAt = v.Now.UnixMicro(), v.Now.Add(lifetime).UnixMicro()
	p.Detail.Change.Undoes = c.Undoes
	if err := nameDecision(&p.Detail, c); err != nil {
		return nil, err
	}
	list, err := describe(c, true)
	if err != nil {
		return nil, err
	}
	list.Steps, list.Identity = steps, list.Seal(p.ID)
	summarise(&p, list, c)
	set, err := c.Pin()
	if err != nil {
		return nil, err
	}
	s := &Submission{Proposal: &p, List: list, parts: map[store.Part][]byte{}}
	if s.parts[store.PartSet], err = encode(set); err != nil {
		return nil, err
	}
	s.parts[store.PartEffects], err = encode(listing{List: list})
	return s, err
}

// summarise sets what a proposal's record says about its effects.
func summarise(p *store.Proposal, list *preview.List, c *change.Checked) {
	d := &p.Detail
	list.Counts.StoreIn(&d.Change)
	d.ShiftsAccess, d.Carried = list.ShiftsAccess(), 0
	for _, e := range list.Effects {
		d.Carried += e.Carried
	}
	d.CarriedSeen = d.Carried
	if d.Carried > 0 && c.Before.Rights != access.Admin {
		viewer := &preview.Viewer{Before: c.Before.Rights, After: c.After.Rights, Needs: access.Read}
		d.CarriedSeen = list.SeenBy(viewer).Summary(0).GetCarried()
	}
}

// Submit returns the proposal that a draft becomes, and a note for its author. If the name stands for a
// pending proposal already, the submission has only that, and saving it does nothing.
func (d *Desk) Submit(c *Caller, author store.Proposal, ref string) (*Submission, string, error) {
	w, err := mustFind(c, ref)
	if err != nil {
		return nil, "", err
	}
	if w.Proposal != nil {
		return &Submission{Proposal: w.Proposal}, "", checkPending(w.Proposal, c.now())
	}
	o, err := d.Open(c, ref)
	if err != nil {
		return nil, "", err
	}
	checked := o.rebased.Checked
	if len(checked.Effects) == 0 {
		return nil, "", fault.InvalidPayload.Errorf(
			"the draft changes nothing that still applies, so there is nothing to approve").
			WithRepair("add a write to it, or discard it")
	}
	kind := folderv1.ChangeKind_CHANGE_KIND_PLAN
	if !slices.ContainsFunc(checked.Effects, func(e *change.Effect) bool { return !e.Restores }) {
		kind = folderv1.ChangeKind_CHANGE_KIND_UNDO
	}
	author.Draft, author.Detail.Kind = w.Name, int64(kind)
	s, err := Propose(author, checked, nil)
	if err != nil {
		return nil, "", err
	}
	s.work = o.work
	return s, droppedNote(o.rebased.blocked()), nil
}

// KeepReply stores, with the proposal, the reply that its request will get once it is approved.
func (s *Submission) KeepReply(reply []byte) { s.parts[store.PartReply] = reply }

// Save stores the proposal in the place of its draft. It gives ErrRaced if that has changed meanwhile.
func (s *Submission) Save(tx store.RecordTx) error {
	p := s.Proposal
	if s.parts == nil {
		return nil
	}
	if err := tx.LapseExpired(p.MadeAt); err != nil {
		return err
	}
	q := store.ProposalQuery{Pending: true, Now: p.MadeAt, MadeBy: p.MadeBy, Limit: maxPendingProposals}
	pending, err := tx.Proposals(q)
	if err != nil {
		return err
	}
	if len(pending) == maxPendingProposals {
		return fault.LimitExceeded.Errorf(
			"this needs approval, and you have %d pending proposals already, which is the limit", maxPendingProposals).
			WithRepair("stop, and ask a person to approve or reject them")
	}
	if s.work != nil {
		if err := s.replaceDraft(tx); err != nil {
			return err
		}
	}
	for part, content := range s.parts {
		if err := tx.SavePart(p.ID, part, content); err != nil {
			return err
		}
	}
	if err := tx.SaveProposal(p); err != nil {
		return err
	}
	return tx.Notify(p, p.MadeAt)
}

func (s *Submission) replaceDraft(tx store.RecordTx) error {
	if err := s.work.removeDraft(tx, s.Proposal.MadeAt); err != nil || s.work.Draft.Detail.Replaces == "" {
		return err
	}
	withdrawn, err := tx.Proposal(s.work.Draft.Detail.Replaces)
	if withdrawn == nil {
		return err
	}
	withdrawn.Detail.ReplacedBy = s.Proposal.ID
	return tx.SaveProposal(withdrawn)
}
