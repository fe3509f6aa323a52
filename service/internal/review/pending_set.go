package review

import (
	"fmt"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A pendingSet is a stored change set, with the rights under which it would be applied.
type pendingSet struct {
	// key differs for each set, and for each state of a draft.
	key    string
	author *tree.View
	policy change.Policy
	// load returns the change set. Unless fixedIDs is set, each call plans it anew.
	load     func() (*change.Set, error)
	fixedIDs bool
	// salt tells the seals of this set from those of any other. It is known once load has been called.
	salt string
}

// stateKey is the same for as long as rebasing the set would give the same result.
func (s *pendingSet) stateKey() string {
	caller := s.author.Caller
	return fmt.Sprintf("%q %q %v %v %q %t",
		caller.GetTenant(), s.key, s.author.Tx.Head, s.policy, caller.GetRoles(), caller.GetAdmin())
}

// setOf returns the set of the caller's draft, or that of a proposal. Work that has neither is empty.
func (d *Desk) setOf(c *Caller, w *namedWork) (s *pendingSet, err error) {
	if w.Proposal != nil {
		return d.setOfProposal(c.Tx, w.Proposal)
	}
	s = &pendingSet{author: c.View, fixedIDs: true, load: func() (*change.Set, error) { return &change.Set{}, nil }}
	if w.Draft != nil {
		s.key, s.salt = w.Draft.Version, w.Draft.Version
		s.load = func() (*change.Set, error) {
			return d.decodeSet(c.Tx, s.key, func() ([]byte, error) { return c.Tx.DraftContent(w.Draft) })
		}
	}
	s.policy, err = c.Policy()
	return s, err
}

func (d *Desk) setOfProposal(tx *store.Tx, p *store.Proposal) (s *pendingSet, err error) {
	s = &pendingSet{key: p.Tenant + " " + p.ID, salt: p.ID, fixedIDs: true}
	s.load = func() (*change.Set, error) {
		set, err := d.decodeSet(tx, s.key, func() ([]byte, error) { return tx.Part(p.ID, store.PartSet) })
		if set != nil || err != nil {
			return set, err
		}
		return s.planRequest(p)
	}
	s.author, s.policy, err = d.authorOf(tx, p)
	return s, err
}

// rebased holds a set as it applies to today's tree.
type rebased struct {
	*change.Checked
	set        *change.Set
	violations []*change.Violation
	// leaveOutPaths has the path of what each entry of leave_out names.
	leaveOutPaths []string
}

func (s *pendingSet) rebase(leaveOut []string) (*rebased, error) {
	set, err := s.load()
	if err != nil {
		return nil, err
	}
	chosen, err := choose(set, leaveOut)
	if err != nil {
		return nil, err
	}
	r := &rebased{set: set, leaveOutPaths: chosen.paths}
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

// decodeSet returns the change set that read gives, which never changes under its key. It is nil if there is none.
func (d *Desk) decodeSet(tx *store.Tx, key string, read func() ([]byte, error)) (*change.Set, error) {
	return cached(d, "set "+key, func() (set *change.Set, bytes int, err error) {
		stored, err := read()
		if stored == nil {
			return nil, 0, err
		}
		if err := decode(stored, &set); err != nil {
			return nil, 0, err
		}
		for _, e := range set.Effects {
			bytes += e.Footprint()
		}
		return set, bytes, tx.Hold(bytes)
	})
}
