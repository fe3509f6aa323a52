package change

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
)

// A Rebaser fits effects to a tree that has changed since they were made. It leaves out each effect that no
// longer applies, and each that depends on one of those, until the rest passes Check.
type Rebaser struct {
	// Set has what goes with the effects. Its Effects lead from the tree as it is to what has been replayed.
	Set
	base   *tree.View
	policy Policy
	byID   map[string]*Effect

	// blocked has the first violation of each effect that is left out, and unspread those whose dependents
	// are still in.
	blocked  map[string]*Violation
	unspread []*Effect
	// needs has, for an id, what else is left out along with its effect.
	needs  map[string][]*Violation
	linked bool
	// pinned is nil unless the set is.
	pinned *pinnedSet
}

// NewRebaser returns a rebaser onto the tree that a view shows.
func NewRebaser(base *tree.View, policy Policy) *Rebaser {
	return &Rebaser{
		base:    base,
		policy:  policy,
		byID:    map[string]*Effect{},
		blocked: map[string]*Violation{},
		needs:   map[string][]*Violation{},
	}
}

// Start loads folders and files, and returns for each an effect that changes nothing so far.
func (r *Rebaser) Start(ids []string) ([]*Effect, error) {
	folders := lists.Filter(ids, func(id string) bool { return !folder.IsFileKey(id) })
	if err := r.base.Load(folders...); err != nil {
		return nil, err
	}
	today, err := r.base.FoldersAndLeaves(lists.Filter(ids, folder.IsFileKey))
	if err != nil {
		return nil, err
	}
	absent := lists.Filter(folders, func(id string) bool { return today(id) == nil })
	if err := r.base.LoadTombstones(absent...); err != nil {
		return nil, err
	}
	for _, id := range ids {
		now := today(id)
		e := &Effect{ID: id, Before: now, After: now, Item: fault.NoItem, KeepsName: true}
		if t := r.base.Tombstone(id); t != nil {
			e.ForwardBefore, e.ForwardAfter = t.MergedInto, t.MergedInto
		}
		r.byID[id] = e
		r.Effects = append(r.Effects, e)
	}
	return r.Effects[len(r.Effects)-len(ids):], r.base.Tx.Err()
}

// Effect returns what has been replayed for an id, or nil if it was never started.
func (r *Rebaser) Effect(id string) *Effect { return r.byID[id] }

// Replay applies an effect to the state that its folder has reached, which must have been started.
//
// It compares and sets only the fields, and the metadata keys, that the effect changes. If the folder is not
// as the effect expects, it returns the violation, which the caller may pass to Block.
func (r *Rebaser) Replay(step *Effect) *Violation {
	e := r.byID[step.ID]
	state, forward := e.After, e.ForwardAfter
	var v *Violation
	switch {
	case step.Before == nil && state != nil:
		return &Violation{Effect: e, Rule: Exists, Others: []string{e.ID}}
	case step.Before != nil && state == nil:
		return &Violation{Effect: e, Rule: Gone, Others: []string{e.ID}}
	case step.Before == nil:
		if forward != step.ForwardBefore {
			v = &Violation{Effect: e, Rule: RemovedAgain, Others: []string{e.ID}}
		}
		e.After = step.After
	case step.After == nil:
		v = changed(e, folder.Differences(state, step.Before), nil)
		e.After = nil
	case step.Files():
		v = replayFiling(e, step)
	default:
		v = replayFields(e, step)
	}
	e.ForwardAfter = step.ForwardAfter
	return v
}

// replayFiling compares the ids that are wanted, since merges and their undos change the parents.
func replayFiling(e, step *Effect) *Violation {
	state := e.After
	e.After = wantedIn(state, step.After.File.Wanted)
	moved := state.File.Wanted != step.Before.File.Wanted
	renamed := state.Name != step.Before.Name && !step.Restores
	return changed(e, folder.FieldIf(moved, folder.FieldParent)|folder.FieldIf(renamed, folder.FieldName), nil)
}

func replayFields(e, step *Effect) *Violation {
	before, after, state := step.Before, step.After, e.After
	found, expected := folder.ChangedValues(state, before, after), folder.ChangedValues(before, before, after)
	different := folder.Differences(found, expected)
	e.After = folder.Clone(state)
	folder.CopyChanged(e.After, after, before, after)
	if step.Restores && different.Intersects(folder.FieldTags) {
		// A tag can be taken back although others have come or gone since.
		if tags, ok := folder.ReplayTags(state.Tags, before.Tags, after.Tags); ok {
			e.After.Tags = tags
			different &^= folder.FieldTags
		}
	}
	if different == 0 {
		return nil
	}
	return changed(e, different, slices.Collect(maps.Keys(folder.ChangedKeys(nil, before.Metadata, after.Metadata))))
}

func changed(e *Effect, fields folder.Fields, keys []string) *Violation {
	if fields == 0 {
		return nil
	}
	return &Violation{Effect: e, Rule: Changed, Others: []string{e.ID}, Fields: fields, Keys: keys}
}

// Block leaves an effect out. It keeps the first violation of each, and does nothing with nil.
func (r *Rebaser) Block(v *Violation) {
	if v != nil && r.blocked[v.Effect.ID] == nil {
		r.blocked[v.Effect.ID] = v
		r.unspread = append(r.unspread, v.Effect)
	}
}

// BlockWith makes a violation hold if the effect on another id comes to be left out.
func (r *Rebaser) BlockWith(id string, v *Violation) {
	v.Follows = true
	r.needs[id] = append(r.needs[id], v)
}

// Finish returns the effects that apply, and in their order why each of the others does not.
func (r *Rebaser) Finish() (*Checked, []*Violation, error) {
	for {
		r.spread()
		set := r.Set
		set.Effects = lists.Filter(r.Effects, func(e *Effect) bool { return r.blocked[e.ID] == nil && e.Changes() })
		r.narrowUndone(&set)
		checked, violations, err := Check(r.base, r.policy, &set)
		if err != nil || len(violations) == 0 {
			return checked, r.leftOut(), err
		}
		// Leaving these out may cure those that a later phase found.
		for _, v := range violations {
			if v.Rule == violations[0].Rule {
				r.Block(v)
			}
		}
	}
}

// narrowUndone notes in a set which changes it takes back only in part, or not at all, for what is left out.
func (r *Rebaser) narrowUndone(set *Set) {
	if len(r.Undone) == 0 {
		return
	}
	set.Undone = maps.Clone(r.Undone)
	for _, v := range r.blocked {
		for _, revision := range v.Effect.Undoes {
			delete(set.Undone, revision)
			set.Partial = true
		}
	}
	for _, e := range set.Effects {
		for _, revision := range e.Undoes {
			if _, whole := set.Undone[revision]; !whole {
				set.Undone[revision] = true
			}
		}
	}
}

func (r *Rebaser) leftOut() (violations []*Violation) {
	for _, e := range r.Effects {
		if v := r.blocked[e.ID]; v != nil {
			violations = append(violations, v)
		}
	}
	return violations
}

// link notes which effects count on which. Check would find the same, but only one link of a chain in
// each round.
func (r *Rebaser) link() {
	vacating := map[folder.Place][]*Effect{}
	for _, e := range r.Effects {
		if e.vacatesPlace() && (r.policy.UniqueNames || r.pinned != nil) {
			vacating[e.Before.Place()] = append(vacating[e.Before.Place()], e)
		}
	}
	for _, e := range r.Effects {
		if e.Places() {
			if parent := r.byID[e.After.Parent]; parent != nil && parent.Before == nil {
				r.BlockWith(parent.ID, &Violation{Effect: e, Rule: NoParent, Others: []string{parent.ID}})
			}
		}
		if e.Removes() || e.Moves() || e.Files() {
			if parent := r.byID[e.Before.Parent]; parent != nil && parent.Removes() {
				r.BlockWith(e.ID, &Violation{Effect: parent, Rule: NotEmpty, Others: []string{e.ID}})
			}
		}
		if e.TakesPlace() && len(vacating) > 0 {
			others := vacating[e.After.Place()]
			if i := slices.IndexFunc(others, func(other *Effect) bool { return !r.Twins[other.ID] }); i >= 0 {
				r.BlockWith(others[i].ID, &Violation{Effect: e, Rule: NameTaken, Others: []string{others[i].ID, e.ID}})
			}
		}
	}
}

// spread leaves out all that depends on what has been left out.
func (r *Rebaser) spread() {
	if len(r.unspread) > 0 && !r.linked {
		r.link()
		r.linked = true
	}
	for len(r.unspread) > 0 {
		e := r.unspread[0]
		r.unspread = r.unspread[1:]
		if r.pinned != nil {
			for _, id := range r.pinned.dependents(e.ID) {
				r.Block(&Violation{Effect: r.byID[id], Rule: Dependent, Others: []string{e.ID}, Follows: true})
			}
		}
		for _, v := range r.needs[e.ID] {
			r.Block(v)
		}
	}
}

// Rebase fits a pinned set to the tree that a view shows, without the effects on the ids in leaveOut. It
// returns what still applies, and why the rest does not.
func Rebase(base *tree.View, policy Policy, set *Set, leaveOut []string) (*Checked, []*Violation, error) {
	r := NewRebaser(base, policy)
	r.Set = *set
	r.Effects = nil
	r.pinned = newPinnedSet(set)
	effects, err := r.Start(lists.Map(set.Effects, EffectID))
	if err != nil {
		return nil, nil, err
	}
	if err := base.Load(slices.Collect(maps.Keys(set.Ancestors))...); err != nil {
		return nil, nil, err
	}
	today, err := lookUp(base, set.Effects)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range leaveOut {
		r.Block(&Violation{Effect: r.byID[id], Rule: Chosen})
	}
	for i, stored := range set.Effects {
		e := effects[i]
		e.Sources, e.Generated, e.Ancestor = stored.Sources, stored.Generated, stored.Ancestor
		e.Restores, e.Returns, e.Undoes = stored.Restores, stored.Returns, stored.Undoes
		step := *stored
		step.Restores = false // A person has seen these very tags.
		r.Block(r.Replay(&step))
		if !r.pinned.keepsPaths(stored, today) {
			r.Block(&Violation{Effect: e, Rule: PathChanged})
		}
	}
	return r.Finish()
}
