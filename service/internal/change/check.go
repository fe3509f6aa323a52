package change

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A batch is edits that take effect at once, each to a different folder. Only the tree that they leave has
// to be sound, so their order does not matter. Its check is the one place for the tree's invariants.
type batch struct {
	editor *Editor
	// view shows the tree before the batch until put has run, and the tree after it from then on.
	view *tree.View
	// edits are those of folders, and byID has them too.
	edits   []*Effect
	byID    map[string]*Effect
	filings []*Effect
	// originalFile gives the files of the filings as they were before the editor's first batch.
	originalFile tree.Lookup
	// had are the author's rights before the batch.
	had *access.Rights
	// unreachable has the new parents that are missing, or on which the author holds nothing.
	unreachable map[string]bool
	// holds are those whose folder leaves the tree, or whose id is forwarded elsewhere, and those that
	// have files added to them or taken away.
	holds []store.Hold
	added tree.FileCounts

	violations []*Violation
	// broken says that the edits leave no tree, so the later phases have nothing to look at.
	broken bool
}

func newBatch(ed *Editor, edits []*Effect) *batch {
	b := &batch{editor: ed, view: ed.View, had: ed.View.Rights, unreachable: map[string]bool{}}
	for _, e := range edits {
		if !e.Files() {
			b.edits = append(b.edits, e)
		} else if e.Changes() {
			b.filings = append(b.filings, e)
		}
	}
	return b
}

// check lays the edits over the tree, and returns what is wrong with them.
func (b *batch) check() ([]*Violation, error) {
	phases := []func() error{
		b.load,
		b.checkIDs,
		b.checkEach,
		b.countFilings,
		b.findHolds,
		b.put,
		b.checkPlaces,
		b.refreshRights,
		b.checkMerges,
		b.checkFilings,
		b.checkEmpty,
		b.checkHolds,
		b.checkDepthBelow,
		b.checkNames,
		b.view.Tx.Err,
	}
	for _, phase := range phases {
		if err := phase(); err != nil {
			return nil, err
		}
		if b.broken {
			break
		}
	}
	return b.violations, nil
}

// violate notes a violation. refuse is called only if someone asks for the error.
func (b *batch) violate(e *Effect, rule Rule, refuse func() error, others ...string) *Violation {
	v := &Violation{Effect: e, Rule: rule, Others: others, refuse: refuse}
	b.violations = append(b.violations, v)
	return v
}

// require notes a violation if there is an error.
func (b *batch) require(e *Effect, rule Rule, err error) {
	if err != nil {
		b.violate(e, rule, func() error { return err })
	}
}

// before looks a loaded folder up in the tree before the batch. Only an edited one has its old ancestry.
func (b *batch) before(id string) *folder.Folder {
	if e := b.byID[id]; e != nil {
		return e.Before
	}
	return b.view.Folder(id)
}

// load fetches the edited folders, their new parents and survivors, and the tombstones of the ids that
// are not in the tree.
func (b *batch) load() error {
	b.byID = make(map[string]*Effect, len(b.edits))
	var folders, absent []string
	for _, e := range b.edits {
		if b.byID[e.ID] == nil {
			b.byID[e.ID] = e
		}
		if e.Before != nil || !e.Generated {
			folders = append(folders, e.ID)
		}
		if e.Before == nil && !e.Generated {
			absent = append(absent, e.ID)
		}
	}
	for _, e := range b.edits {
		if e.Places() && b.byID[e.After.Parent] == nil {
			folders = append(folders, e.After.Parent)
		}
		if e.ForwardAfter != "" && b.byID[e.ForwardAfter] == nil {
			folders = append(folders, e.ForwardAfter)
		}
	}
	if err := b.view.Load(folders...); err != nil {
		return err
	}
	return b.view.LoadTombstones(absent...)
}

// checkIDs checks the ids of new folders, and that every other edit starts from its folder as it is.
//
// Other systems authorise by id, so a deleted one comes back only by an undo or from an admin, and
// then without the grants that lay on it.
func (b *batch) checkIDs() error {
	var recreated []string
	for _, e := range b.edits {
		current, t := b.view.Folder(e.ID), b.view.Tombstone(e.ID)
		switch {
		case e.Before != nil && (b.byID[e.ID] != e || current == nil || folder.Differences(e.Before, current) != 0):
			return fmt.Errorf("invariant: the edit of %s does not start from the folder as it is", e.ID)
		case e.Before != nil:
		case b.byID[e.ID] != e:
			b.require(e, IDTaken, fault.RecordNotUnique.Errorf("the id %s is given twice", e.ID).
				WithRepair("give each folder its own, or none"))
		case folder.IsFileKey(e.ID):
			b.require(e, IDTaken, fault.RecordNotUnique.
				Errorf("ids that start with %s stand for files", folder.FileKeyPrefix).
				WithRepair("leave the id out"))
		case current != nil:
			b.require(e, IDTaken, fault.RecordNotUnique.Errorf("the id %s is taken", e.ID).
				WithRepair("leave the id out, or update that folder"))
		case t == nil || e.Restores:
		case t.MergedInto != "" && t.MergedInto != e.ForwardBefore: // An edit that names the forward ends it.
			b.violate(e, IDTaken, func() error {
				failure := fault.RecordNotUnique.
					Errorf("the id %s belongs to a folder that was merged into another", e.ID)
				return b.view.NamingSurvivor(e.ID, failure.WithRepair("leave the id out, or undo the merge"))
			})
		case !b.view.Caller.GetAdmin():
			b.require(e, IDTaken, fault.RecordNotUnique.
				Errorf("the id %s belonged to a deleted folder, which only an undo or an admin can bring back", e.ID).
				WithRepair("leave the id out"))
		default:
			recreated = append(recreated, e.ID)
		}
	}
	b.broken = len(b.violations) > 0
	return b.dropDormantGrants(recreated)
}

func (b *batch) dropDormantGrants(ids []string) error {
	dormant, err := b.view.Tx.GrantsOn(ids)
	for _, grant := range dormant {
		if b.editor.Policy.Agent {
			b.require(b.byID[grant.Folder], Forbidden, fault.Forbidden.
				Errorf("creating that deleted id anew would drop the grants that lay on it, "+
					"and an agent cannot manage grants").
				WithRepair("leave the id out, or undo the delete"))
		}
		b.editor.Note("A deleted id that is created anew loses the grants that lay on it, " +
			"and an undo does not bring them back.")
	}
	b.editor.dropped = append(b.editor.dropped, dormant...)
	return err
}

// checkEach checks what each edit needs where its folder is now, and what the folder would hold.
func (b *batch) checkEach() error {
	var sources []string
	for _, e := range b.edits {
		sources = append(sources, e.Sources...)
	}
	readable, err := b.view.ReadableIDs(sources)
	if err != nil {
		return err
	}
	for _, e := range b.edits {
		b.require(e, Forbidden, b.had.MayChange(e.Before, e.After))
		if e.Removes() && b.editor.Policy.NoDeletes {
			b.require(e, Forbidden, fault.Forbidden.
				Errorf("this way in does not allow deletes or merges (--no-deletes)").
				WithRepair("move the folder aside instead, or ask the operator"))
		}
		if e.After == nil {
			continue
		}
		if slices.ContainsFunc(e.Sources, func(id string) bool { return !readable(id) }) {
			b.require(e, Forbidden, fault.Forbidden.Errorf("taking over a folder's content needs read on it").
				WithRepair("ask an admin for that grant"))
		}
		b.require(e, BadContent, folder.CheckContent(e.After))
		if !e.KeepsName && (e.Creates() || e.Renames()) {
			b.require(e, BadContent, folder.CheckNewName(e.After.Name))
		}
		if parent := e.After.Parent; e.Places() && parent != folder.Top.ID && b.byID[parent] == nil {
			f := b.view.Folder(parent)
			b.unreachable[parent] = f == nil || b.had.At(f.Ancestry) == 0
		}
	}
	return nil
}

func (b *batch) put() error {
	for _, e := range b.edits {
		if e.Changes() {
			b.editor.put(e)
		}
	}
	return nil
}

// checkPlaces checks that each folder has a place, and what its edit needs there.
func (b *batch) checkPlaces() error {
	for _, e := range b.edits {
		if !e.Places() {
			continue
		}
		flaw, parent := b.editor.overlay.Flaw(e.ID), e.After.Parent
		tooDeep := flaw == tree.FarTooDeep || b.view.Folder(e.ID).Ancestry.Depth() > folder.MaxDepth
		switch {
		case flaw == tree.ParentMissing || b.unreachable[parent]:
			b.violate(e, NoParent, func() error { return b.view.NamingSurvivor(parent, tree.NoParent(parent)) }, parent)
		case flaw == tree.InsideItself:
			b.violate(e, Cycle, func() error {
				return fault.Cycle.Errorf("%s would be inside itself", b.describe(e)).
					WithRepair("choose a parent that is not the folder or below it")
			}, e.ID, parent)
		case tooDeep:
			b.violate(e, TooDeep, func() error { return folder.TooDeep(b.describe(e)) }, e.ID, parent)
		case flaw == tree.NoFlaw:
			b.require(e, Forbidden, b.had.MayPlace(e.Before, b.view.Folder(e.ID)))
		}
		b.broken = b.broken || flaw != tree.NoFlaw || tooDeep
	}
	return nil
}

func (b *batch) describe(e *Effect) string {
	if e.Before == nil {
		return "the new folder"
	}
	return b.had.Label(e.Before)
}

// pathLabel names a folder in a message by the path that it had before the batch.
func (b *batch) pathLabel(f *folder.Folder) (string, error) {
	if !b.had.Reads(f) {
		return b.had.Label(f), nil
	}
	err := b.view.LoadAncestors(b.before, []*folder.Folder{f})
	return fault.Quote(tree.Lookup(b.before).Path(f)) + " (" + f.ID + ")", err
}

// refreshRights keeps the author's rights true when folders that carry its grants have moved, gone or come back.
func (b *batch) refreshRights() (err error) {
	affects := func(e *Effect) bool {
		return e.Creates() && b.had.HasGrantOn(e.ID) || (e.Removes() || e.Moves()) && b.had.HasGrantWithin(e.Before)
	}
	if !slices.ContainsFunc(b.edits, affects) {
		return nil
	}
	if b.view.Rights, err = b.had.In(b.view); err != nil {
		return err
	}
	// A grant on a restored folder was still dormant when the moves into it were checked.
	for _, e := range lists.Filter(b.edits, (*Effect).Moves) {
		b.require(e, Forbidden, b.had.MayNotGain(e.Before, b.view.Rights.At(b.view.Folder(e.ID).Ancestry)))
	}
	return nil
}

// checkMerges checks that each merge has a survivor, and the rights that it needs beyond those of a delete.
func (b *batch) checkMerges() error {
	merges := lists.Filter(b.edits, func(e *Effect) bool { return e.ForwardAfter != "" && e.Changes() })
	survivorOf, err := b.view.Survivors(lists.Map(merges, EffectID))
	if err != nil {
		return err
	}
	for _, e := range merges {
		switch survivor := survivorOf(e.ID); {
		case e.Restores && (survivor == nil || e.Before == nil): // Such a forward gives no one anything new.
		case survivor == nil || survivor.ID != e.ForwardAfter && !e.Restores:
			b.violate(e, NoSurvivor, func() error { return tree.NoFolder(e.ForwardAfter) }, e.ForwardAfter)
		case e.Before != nil:
			b.require(e, Forbidden, b.had.MayMerge(e.Before, survivor.Ancestry))
		}
	}
	return nil
}

// checkEmpty refuses to remove a folder that keeps a child.
func (b *batch) checkEmpty() error {
	removals := lists.Filter(b.edits, (*Effect).Removes)
	children, err := b.view.ChildCounts(lists.Map(removals, EffectID))
	for _, e := range removals {
		if count := children[e.ID]; count > 0 {
			b.violate(e, NotEmpty, func() error { return b.notEmpty(e.Before, count) })
		}
	}
	return err
}

func (b *batch) notEmpty(f *folder.Folder, children int64) error {
	repair := "move or delete them first"
	if b.editor.Policy.Cascade != store.CascadeNever {
		repair += ", or set recursive to delete them too"
	}
	label, err := b.pathLabel(f)
	switch {
	case err != nil:
		return err
	case !b.had.Reads(f):
		return fault.NotEmpty.Errorf("%s has children", label).WithRepair("%s", repair)
	}
	noun := fault.Plural(children, "child", "children")
	return fault.NotEmpty.Errorf("%s has %d %s that this call does not delete", label, children, noun).
		WithRepair("%s", repair)
}

// checkDepthBelow refuses a move that takes one of the folder's descendants past the depth limit.
func (b *batch) checkDepthBelow() error {
	var deeper []*folder.Folder
	byNode := map[folder.Node]*Effect{}
	for _, e := range lists.Filter(b.edits, (*Effect).Moves) {
		if f := b.view.Folder(e.ID); f.Ancestry.Depth() > e.Before.Ancestry.Depth() {
			deeper = append(deeper, f)
			byNode[f.Ancestry.Node()] = e
		}
	}
	deeper, err := b.view.WithChildren(deeper)
	if err != nil || deeper == nil {
		return err
	}
	refuse := func(e *Effect) {
		tooDeep := func() error { return folder.TooDeep("a folder below " + b.describe(e)) }
		b.violate(e, TooDeep, tooDeep, e.ID, e.After.Parent)
	}
	bound, err := b.view.DepthBound(deeper)
	if err != nil || bound <= folder.MaxDepth {
		return err
	}
	return b.view.EachAncestryBelow(deeper, func(a folder.Ancestry) {
		if a.Depth() != folder.MaxDepth+1 {
			return
		}
		for ancestor := range a.Upward() {
			if e, found := byNode[ancestor.Node()]; found {
				if e != nil {
					refuse(e)
				}
				byNode[ancestor.Node()] = nil // One violation is enough for each move.
				return
			}
		}
	})
}
