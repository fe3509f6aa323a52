package change

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// Policy is what binds a change beside its author's grants.
type Policy struct {
	store.Policy
	// NoDeletes refuses deletes and merges.
	NoDeletes bool
	// Agent says that the author is a model, which may not drop a grant.
	Agent bool
}

// An Editor makes a change in an overlay, a batch of edits at a time, and keeps the net effects.
type Editor struct {
	// View shows the tree as the edits so far leave it.
	View   *tree.View
	Policy Policy
	// Set has the notes and twins. Its effects are not net until Finish has run.
	Set
	// Step is the step of a plan that is running.
	Step int32

	base    *tree.View
	overlay *tree.Overlay
	byID    map[string]*Effect
	batches int
	dropped []*store.Grant
	// refusesNewTwins applies the rule of a pinned set: no name may have gained a loosely matching sibling.
	refusesNewTwins bool
}

// NewEditor returns an editor of the tree that a view shows.
func NewEditor(base *tree.View, policy Policy) *Editor {
	overlay := tree.NewOverlay(base.Reader)
	view := *base
	view.Reader = overlay
	return &Editor{View: &view, Policy: policy, base: base, overlay: overlay, byID: map[string]*Effect{}}
}

// Original returns a loaded folder as it was before the first edit, or nil.
func (ed *Editor) Original(id string) *folder.Folder { return ed.base.Folder(id) }

// Apply makes edits that take effect at once, each to a different folder. It fails with the first
// violation, after which the editor is of no use. items is the length of the request's list.
func (ed *Editor) Apply(edits []*Effect, items int) error {
	violations, err := ed.Try(edits)
	if err != nil || len(violations) == 0 {
		return err
	}
	return fault.InItem(int(violations[0].Effect.Item), items, violations[0].Err())
}

// Try is Apply for a caller that wants every violation.
func (ed *Editor) Try(edits []*Effect) ([]*Violation, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	if err := ed.View.Tx.Hold(len(edits) * EffectOverhead); err != nil {
		return nil, err
	}
	ed.batches++
	return newBatch(ed, edits).check()
}

// put lays one edit over the tree, and adds it to its folder's net effect.
func (ed *Editor) put(edit *Effect) {
	net := ed.netEffect(edit, ed.base.Folder)
	net.extend(edit, ed.byID)
	if edit.After != nil {
		net.After = ed.stamped(net, edit.After)
	}
	ed.overlay.Put(edit.ID, net.After, edit.ForwardAfter)
}

// netEffect returns the net effect that an edit adds to. original gives what a new one starts from.
func (ed *Editor) netEffect(edit *Effect, original tree.Lookup) *Effect {
	net := ed.byID[edit.ID]
	if net == nil {
		net = &Effect{ID: edit.ID, Before: original(edit.ID), ForwardBefore: edit.ForwardBefore, Step: ed.Step}
		net.Item = fault.NoItem
		ed.byID[edit.ID] = net
		ed.Effects = append(ed.Effects, net)
	}
	return net
}

// extend makes a net effect end where a later edit of its folder does. earlier has the net effects so far.
func (e *Effect) extend(edit *Effect, earlier map[string]*Effect) {
	if e.Restores && e.Before == nil && edit.Moves() {
		e.addSource(e.ID)
	}
	for _, id := range edit.Sources {
		source := earlier[id]
		if source == nil || source.Before != nil || source.Restores {
			e.addSource(id)
		}
		if source != nil && source != e {
			for _, indirect := range source.Sources {
				e.addSource(indirect)
			}
		}
	}
	e.After, e.ForwardAfter = edit.After, edit.ForwardAfter
	e.Implicit = e.Implicit || edit.Implicit
	e.Generated = e.Generated || edit.Generated
	e.Ancestor = e.Ancestor || edit.Ancestor
	e.Restores = edit.Restores || e.Restores && e.Before == nil
	e.Returns = edit.Returns || e.Returns && !edit.TakesPlace()
	e.Undoes = slices.Concat(e.Undoes, edit.Undoes)
	e.KeepsName = true // Each edit's name is checked when it is made.
}

func (e *Effect) addSource(id string) {
	// A survivor may absorb thousands of folders. A repeat does no harm, so only a few are looked through.
	if !slices.Contains(e.Sources[max(0, len(e.Sources)-8):], id) {
		e.Sources = append(e.Sources, id)
	}
}

// stamped returns a copy of a folder's new state, with its version, and with who changed it when. A version
// grows once in a change, however many steps edit the folder, and goes on from where it was if the id was
// ever deleted.
func (ed *Editor) stamped(net *Effect, after *folder.Folder) *folder.Folder {
	f, was := folder.Clone(after), net.Before
	f.UpdatedAt, f.UpdatedBy = ed.View.Now.UnixMicro(), ed.View.Caller.GetUser()
	if was == nil {
		if !net.Restores {
			f.CreatedAt, f.CreatedBy = f.UpdatedAt, f.UpdatedBy
		}
		f.Version = 1
		if t := ed.base.Tombstone(net.ID); t != nil {
			f.Version = t.Version + 1
		}
		return f
	}
	f.Version, f.CreatedAt, f.CreatedBy = was.Version, was.CreatedAt, was.CreatedBy
	draft, inDraft := ed.base.Reader.(*tree.Overlay)
	switch {
	case folder.Differences(was, f) == 0:
		f.UpdatedAt, f.UpdatedBy = was.UpdatedAt, was.UpdatedBy
	case !inDraft || !draft.Touches(f.ID):
		f.Version++
	}
	return f
}

// Finish returns the net effects of all edits. It checks them once more as a whole, so that they are sound
// without the steps that led to them.
func (ed *Editor) Finish() (*Checked, error) {
	if ed.batches <= 1 {
		return ed.Checked()
	}
	set := ed.Set
	set.Effects = netEffects(ed.Effects, ed.byID)
	checked, violations, err := Check(ed.base, ed.Policy, &set)
	if len(violations) > 0 {
		return nil, violations[0].Err()
	}
	if err != nil {
		return nil, err
	}
	checked.DroppedGrants = ed.dropped
	return checked, nil
}

// netEffects lets each merge or filing name the folder in which its chain of merges ends, and drops the effects
// that change nothing. A merge into a folder that is then deleted becomes a delete.
func netEffects(effects []*Effect, byID map[string]*Effect) []*Effect {
	for _, e := range effects {
		var chain []*Effect
		for link := e; link.After == nil && !link.Restores && len(chain) <= len(effects); {
			chain = append(chain, link)
			next := byID[link.ForwardAfter]
			if next == nil || next.After != nil {
				break
			}
			link = next
		}
		for _, link := range chain {
			link.ForwardAfter = chain[len(chain)-1].ForwardAfter
		}
	}
	for _, e := range effects {
		if !e.Files() || e.Restores {
			continue
		}
		if into := byID[e.After.File.Wanted]; into != nil && into.ForwardAfter != "" {
			e.After = wantedIn(e.After, into.ForwardAfter)
		}
	}
	return lists.Filter(effects, func(e *Effect) bool {
		cameAndWent := e.Generated && e.After == nil
		return e.Changes() && !cameAndWent
	})
}

// Check applies a set as one batch. It returns the result if the set is sound, and otherwise every violation.
func Check(base *tree.View, policy Policy, set *Set) (*Checked, []*Violation, error) {
	ed := NewEditor(base, policy)
	ed.Set = *set
	ed.Effects = nil
	ed.refusesNewTwins = set.Ancestors != nil
	violations, err := ed.Try(set.Effects)
	if err != nil || len(violations) > 0 {
		return nil, violations, err
	}
	for _, e := range set.Effects {
		if net := ed.byID[e.ID]; net != nil {
			net.Step, net.Sources = e.Step, e.Sources
		}
	}
	checked, err := ed.Checked()
	return checked, nil, err
}

// A Checked is a set that is sound in one state of the tree, with that state and the one that it leaves.
// The folders of its effects have ancestries.
type Checked struct {
	Set
	Before, After *tree.View
	Policy        Policy
	// DroppedGrants are the dormant grants on the ids that the set creates anew.
	DroppedGrants []*store.Grant

	overlay *tree.Overlay
	// carrying has the moves of the folders that have children to carry.
	carrying []store.Move
}

// Checked is Finish without the second check, for edits that will not be made in any other way.
func (ed *Editor) Checked() (*Checked, error) {
	c := &Checked{Set: ed.Set, Before: ed.base, After: ed.View, Policy: ed.Policy, overlay: ed.overlay}
	c.Effects = lists.Filter(ed.Effects, (*Effect).Changes)
	c.DroppedGrants = ed.dropped
	ed.overlay.Settle()
	now, err := lookUp(ed.View, c.Effects)
	if err != nil {
		return nil, err
	}
	var moved []*folder.Folder
	for _, e := range c.Effects {
		e.After = now(e.ID)
		e.Unread = e.Before != nil && !ed.base.Rights.Reads(e.Before)
		if e.Moves() {
			moved = append(moved, e.Before)
		}
	}
	moved, err = ed.base.WithChildren(moved)
	for _, f := range moved {
		c.carrying = append(c.carrying, store.Move{From: f.Ancestry, To: ed.overlay.Folder(f.ID).Ancestry})
	}
	return c, err
}

// lookUp gives the files of some effects in one state of the tree, as well as the folders that are loaded.
func lookUp(v *tree.View, effects []*Effect) (tree.Lookup, error) {
	return v.FoldersAndLeaves(lists.Map(lists.Filter(effects, (*Effect).Files), EffectID))
}

// Overlay returns the tree that the set leaves. It is settled.
func (c *Checked) Overlay() *tree.Overlay { return c.overlay }

// Tally counts the effects.
func (c *Checked) Tally() (tally Tally) {
	for _, e := range c.Effects {
		tally.Add(e)
	}
	return tally
}

// MayUndo reports whether the author would be allowed to reverse every effect.
func (c *Checked) MayUndo() bool {
	r := c.After.Rights
	return !slices.ContainsFunc(c.Effects, func(e *Effect) bool {
		switch {
		case e.Creates() && c.Policy.NoDeletes:
			return true
		case r == access.Admin:
			return false
		case e.Before != nil && e.After != nil && folder.Differences(e.Before, e.After).Intersects(r.Hidden):
			return true
		case (e.Moves() || e.Files()) && r.MayNotGain(e.After, c.Before.Rights.At(e.Before.Ancestry)) != nil:
			return true
		}
		return r.MayChange(e.After, e.Before) != nil || r.MayPlace(e.After, e.Before) != nil
	})
}

// Then returns the net effects of this set and of a later one, which was made on the tree that this one leaves.
func (c *Checked) Then(later *Checked) (*Checked, error) {
	if len(c.Effects) == 0 {
		c = &Checked{Before: c.Before, Policy: c.Policy}
	}
	set := &Set{Notes: slices.Clone(c.Notes), Twins: map[string]bool{}}
	byID := make(map[string]*Effect, len(c.Effects))
	for _, e := range c.Effects {
		net := new(*e)
		net.Sources = slices.Clone(e.Sources)
		byID[e.ID] = net
		set.Effects = append(set.Effects, net)
	}
	original, err := lookUp(c.Before, later.Effects)
	if err != nil {
		return nil, err
	}
	for _, e := range later.Effects {
		net := byID[e.ID]
		if net == nil {
			net = &Effect{ID: e.ID, Before: original(e.ID), ForwardBefore: e.ForwardBefore, Item: fault.NoItem}
			byID[e.ID] = net
			set.Effects = append(set.Effects, net)
		}
		net.extend(e, byID)
	}
	set.Effects = netEffects(set.Effects, byID)
	if len(c.Effects) == 0 {
		set.Undoes = later.Undoes
	}
	set.Undone, set.Partial = map[int64]bool{}, c.Partial || later.Partial
	maps.Copy(set.Undone, c.Undone)
	maps.Copy(set.Undone, later.Undone)
	set.FormerAncestors = map[string][]string{}
	maps.Copy(set.FormerAncestors, c.FormerAncestors)
	maps.Copy(set.FormerAncestors, later.FormerAncestors)
	for _, note := range later.Notes {
		set.Note(note)
	}
	maps.Copy(set.Twins, c.Twins)
	maps.Copy(set.Twins, later.Twins)
	checked, violations, err := Check(c.Before, later.Policy, set)
	if len(violations) > 0 {
		return nil, violations[0].Err()
	}
	return checked, err
}
