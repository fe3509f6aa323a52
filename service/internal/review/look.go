package review

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A subject is a stored change set, with the rights under which it would be applied.
type subject struct {
	// key differs for each set, and for each state of a draft.
	key    string
	author *tree.View
	policy change.Policy
	// set returns the change set. Unless fixedIDs is set, each call plans it anew.
	set      func() (*change.Set, error)
	fixedIDs bool
	// salt tells the seals of this set from those of any other. It is known once set has been called.
	salt string
}

// stateKey is the same for as long as rebasing the subject would give the same result.
func (s *subject) stateKey() string {
	caller := s.author.Caller
	return fmt.Sprintf("%q %q %v %v %q %t",
		caller.GetTenant(), s.key, s.author.Tx.Head, s.policy, caller.GetRoles(), caller.GetAdmin())
}

// subjectOf returns the set of the caller's draft, or that of a proposal. Work that has neither is empty.
func (d *Desk) subjectOf(c *Caller, w *Work) (s *subject, err error) {
	if w.Proposal != nil {
		return d.proposalSubject(c.Tx, w.Proposal)
	}
	s = &subject{author: c.View, fixedIDs: true, set: func() (*change.Set, error) { return &change.Set{}, nil }}
	if w.Draft != nil {
		s.key, s.salt = w.Draft.Version, w.Draft.Version
		s.set = func() (*change.Set, error) {
			return d.decodeSet(c.Tx, s.key, func() ([]byte, error) { return c.Tx.DraftContent(w.Draft) })
		}
	}
	s.policy, err = c.Policy()
	return s, err
}

func (d *Desk) proposalSubject(tx *store.Tx, p *store.Proposal) (s *subject, err error) {
	s = &subject{key: p.Tenant + " " + p.ID, salt: p.ID, fixedIDs: true}
	s.set = func() (*change.Set, error) {
		set, err := d.decodeSet(tx, s.key, func() ([]byte, error) { return tx.Part(p.ID, store.PartSet) })
		if set != nil || err != nil {
			return set, err
		}
		return s.planRequest(p)
	}
	s.author, s.policy, err = d.authorOf(tx, p)
	return s, err
}

// planRequest plans a proposal from format 2, which has a request in place of a change set.
func (s *subject) planRequest(p *store.Proposal) (*change.Set, error) {
	request := map[folderv1.ChangeKind]proto.Message{
		folderv1.ChangeKind_CHANGE_KIND_CREATE: &folderv1.CreateRequest{},
		folderv1.ChangeKind_CHANGE_KIND_UPDATE: &folderv1.UpdateRequest{},
		folderv1.ChangeKind_CHANGE_KIND_DELETE: &folderv1.DeleteRequest{},
		folderv1.ChangeKind_CHANGE_KIND_PLAN:   &folderv1.ApplyRequest{},
		folderv1.ChangeKind_CHANGE_KIND_UNDO:   &folderv1.UndoRequest{},
	}[folderv1.ChangeKind(p.Detail.Kind)]
	stored, err := s.author.Tx.Part(p.ID, store.PartRequest)
	if err = cmp.Or(err, proto.Unmarshal(stored, request)); err != nil {
		return nil, err
	}
	var checked *change.Checked
	if undo, isUndo := request.(*folderv1.UndoRequest); isUndo {
		planned, err := history.PlanUndo(s.author, s.policy, undo)
		if err != nil {
			return nil, err
		}
		checked = planned.Checked
	} else {
		steps := plan.RequestFor(request)
		steps.Brief = true
		planned, err := plan.Run(s.author, s.policy, steps)
		if err != nil {
			return nil, err
		}
		checked = planned.Checked
	}
	digest := change.NewDigest(s.author.Tx)
	digest.Add(checked.Effects)
	s.salt, s.fixedIDs = p.ID+digest.String(), false
	return checked.Pin()
}

// rebased holds a subject as it applies to today's tree.
type rebased struct {
	*change.Checked
	set        *change.Set
	violations []*change.Violation
}

func (s *subject) rebase(leaveOut []string) (*rebased, error) {
	set, err := s.set()
	if err != nil {
		return nil, err
	}
	chosen, err := choose(set, leaveOut)
	if err != nil {
		return nil, err
	}
	r := &rebased{set: set}
	if r.Checked, r.violations, err = change.Rebase(s.author, s.policy, set, chosen.effects); err != nil {
		return nil, err
	}
	return r, chosen.checkNotCarried(r.Checked)
}

// blocked counts the effects that are left out although no one chose that, nor anything that they depend on.
func (r *rebased) blocked() int { return len(r.violations) - len(r.chosen()) }

// chosen returns the effects that are left out by choice, or because they depend on those.
func (r *rebased) chosen() (effects []*change.Effect) {
	byID := make(map[string]*change.Violation, len(r.violations))
	for _, v := range r.violations {
		byID[v.Effect.ID] = v
	}
	byChoice := map[*change.Violation]bool{}
	var isChosen func(v *change.Violation) bool
	isChosen = func(v *change.Violation) bool {
		if _, known := byChoice[v]; !known {
			byChoice[v] = v.Rule == change.Chosen || v.Follows && isChosen(byID[v.Others[0]])
		}
		return byChoice[v]
	}
	for _, v := range lists.Filter(r.violations, isChosen) {
		effects = append(effects, v.Effect)
	}
	return effects
}

// blockedNote tells a reader that so many effects are left out of what it sees.
func blockedNote(blocked int) string {
	if blocked == 0 {
		return ""
	}
	const note = "Later work, a hold or a lost right blocks %d %s of the draft, which this leaves out."
	return fmt.Sprintf(note, blocked, fault.Plural(int64(blocked), "effect", "effects"))
}

// A look is a subject as people see it today. Its list has the seal as its identity.
type look struct {
	shown
	blocked int
	// replanned says that it comes from a request of format 2, which may have come to match other folders.
	replanned bool
}

func (s *subject) look(r *rebased) (*look, error) {
	l := &look{blocked: r.blocked(), replanned: !s.fixedIDs}
	var err error
	if l.List, err = describe(r.Checked, s.fixedIDs); err != nil {
		return nil, err
	}
	l.List.Identity = l.List.Seal(s.salt)
	if len(r.violations) > 0 {
		l.Dropped = preview.LeftOut(r.set, r.violations)
		l.Dropped.Identity = "dropped " + l.List.Identity
	}
	return l, nil
}

// describe lists a set for a reviewer.
func describe(c *change.Checked, fixedIDs bool) (*preview.List, error) {
	list := preview.NewList()
	err := list.Describe(c, preview.Options{Access: true, ToSeal: true, FixedIDs: fixedIDs})
	if !c.MayUndo() {
		list.Notes = append(list.Notes, "Its author could not undo this change; an admin could.")
	}
	return list, err
}

// look returns how a subject looks without some of its effects. Later pages reuse the work.
func (d *Desk) look(s *subject, leaveOut []string) (*look, error) {
	return cached(d, fmt.Sprintf("look %s %q", s.stateKey(), leaveOut), func() (*look, int, error) {
		r, err := s.rebase(leaveOut)
		if err != nil {
			return nil, 0, err
		}
		l, err := s.look(r)
		if err != nil {
			return nil, 0, err
		}
		return l, l.footprint(), nil
	})
}

// An outcome is the tree that a subject would leave. Its overlay lies on nothing.
type outcome struct {
	overlay *tree.Overlay
	blocked int
}

// ViewOf returns today's tree as a draft or a pending proposal would leave it, and a note for its reader.
//
// The reader sees no more than it may read today. An author's effect is blocked once it lacks the rights for
// it, and those never let it gain read. Any other reader must be able to decide the proposal.
func (d *Desk) ViewOf(c *Caller, ref string) (*tree.View, string, error) {
	w, err := Find(c, ref)
	if err == nil && w.Draft == nil && w.Proposal == nil {
		w, err = d.findToReview(c, ref)
	}
	if err != nil {
		return nil, "", err
	}
	if w.Proposal != nil {
		if err := checkPending(w.Proposal, c.now()); err != nil {
			return nil, "", err
		}
	}
	s, err := d.subjectOf(c, w)
	if err != nil {
		return nil, "", err
	}
	if w.Proposal != nil && w.Proposal.MadeBy == c.user() {
		s.author = c.View // The author's present token may have fewer roles than the one that proposed.
	}
	o, err := cached(d, "outcome "+s.stateKey(), func() (*outcome, int, error) {
		r, err := s.rebase(nil)
		if err != nil {
			return nil, 0, err
		}
		return &outcome{overlay: r.Overlay().On(nil), blocked: r.blocked()}, 2 * change.EffectOverhead * len(r.Effects), nil
	})
	if err != nil {
		return nil, "", err
	}
	v, err := c.Over(o.overlay.On(c.Reader))
	return v, blockedNote(o.blocked), err
}

// findToReview returns another user's proposal, if the caller covers all that it would do today.
func (d *Desk) findToReview(c *Caller, ref string) (*Work, error) {
	id, isID := folder.ParseID(ref)
	if !isID {
		return nil, noDraft(ref)
	}
	p, covers, err := d.findProposal(c, id)
	if err != nil {
		return nil, err
	}
	if covers && !coversAll(c) && p.StateAt(c.now()) == statePending {
		s, err := d.proposalSubject(c.Tx, p)
		if err != nil {
			return nil, err
		}
		l, err := d.look(s, nil)
		if err != nil {
			return nil, err
		}
		covers = l.List.CoveredBy(c.Rights)
	}
	if !covers {
		return nil, noProposal(id)
	}
	return &Work{Proposal: p}, nil
}
