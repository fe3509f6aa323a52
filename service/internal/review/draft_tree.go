package review

import (
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// A draftTree is the tree that a set would leave. Its overlay lies on nothing.
type draftTree struct {
	overlay *tree.Overlay
	blocked int
}

// ViewOf returns today's tree as a draft or a pending proposal would leave it, and a note for its reader. The
// effects that leaveOut stands for are not made.
//
// The reader sees no more than it may read today. An author's effect is blocked once it lacks the rights for
// it, and those never let it gain read. Any other reader must be able to decide the proposal.
func (d *Desk) ViewOf(c *Caller, ref string, leaveOut []string) (*tree.View, string, error) {
	w, err := find(c, ref)
	if err == nil && !w.exists() {
		w, err = d.findToReview(c, ref, leaveOut)
	}
	if err != nil {
		return nil, "", err
	}
	if w.Proposal != nil {
		if err := checkPending(w.Proposal, c.now()); err != nil {
			return nil, "", err
		}
	}
	s, err := d.setOf(c, w)
	if err != nil {
		return nil, "", err
	}
	if w.Proposal != nil && w.Proposal.MadeBy == c.user() {
		s.author = c.View // The author's present token may have fewer roles than the one that proposed.
	}
	o, err := cached(d, fmt.Sprintf("tree %s %q", s.stateKey(), leaveOut), func() (*draftTree, int, error) {
		r, err := s.rebase(leaveOut)
		if err != nil {
			return nil, 0, err
		}
		bytes := 2 * change.EffectOverhead * len(r.Effects)
		return &draftTree{overlay: r.Overlay().On(nil), blocked: r.blocked()}, bytes, nil
	})
	if err != nil {
		return nil, "", err
	}
	v, err := c.Over(o.overlay.On(c.Reader))
	return v, blockedNote(o.blocked), err
}

// findToReview returns another user's proposal, if the caller covers all that it would do today.
func (d *Desk) findToReview(c *Caller, ref string, leaveOut []string) (*namedWork, error) {
	id, isID := folder.ParseID(ref)
	if !isID {
		return nil, noDraft(ref)
	}
	p, covers, err := d.findProposal(c, id)
	if err != nil {
		return nil, err
	}
	if covers && !coversAll(c) && p.StateAt(c.now()) == statePending {
		s, err := d.setOfProposal(c.Tx, p)
		if err != nil {
			return nil, err
		}
		l, err := d.listToday(s, leaveOut)
		if err != nil {
			return nil, err
		}
		covers = l.List.IsEmpty() || l.List.CoveredBy(c.Rights)
	}
	if !covers {
		return nil, noProposal(id)
	}
	return &namedWork{Proposal: p}, nil
}

// blockedNote tells a reader that so many effects are left out of what it sees.
func blockedNote(blocked int) string {
	if blocked == 0 {
		return ""
	}
	const note = "Later work, a hold or a lost right blocks %d %s of the draft, which this leaves out."
	return fmt.Sprintf(note, blocked, fault.Plural(int64(blocked), "effect", "effects"))
}
