package service

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// An effectList is what a preview, a proposal, a change and a diff all are: effects, with as much of
// the tree before and after as it takes to show them. It needs no transaction, and has a JSON form.
type effectList struct {
	Effects []*listedEffect `json:"effects"`
	// Before and After have the effects' folders and all their ancestors, by id.
	Before map[string]listedFolder `json:"before"`
	After  map[string]listedFolder `json:"after"`
	// Counts covers every effect, even where an import's preview lists only the first.
	Counts tally   `json:"counts"`
	Steps  []tally `json:"steps,omitempty"`
	// Identity differs between lists, so that a page token cannot be used on another.
	Identity string `json:"identity,omitempty"`
}

type listedFolder struct {
	Parent string `json:"p,omitempty"`
	Name   string `json:"n"`
}

type listedEffect struct {
	ID   string              `json:"id"`
	Kind folderv1.EffectKind `json:"kind"`
	Step int32               `json:"step,omitempty"`
	// Generated says that the real run will give the folder another id.
	Generated  bool          `json:"generated,omitempty"`
	MergedInto string        `json:"into,omitempty"`
	Fields     folder.Fields `json:"fields,omitempty"`
	// Old and New hold only the content that changes.
	Old       *folder.Folder `json:"old,omitempty"`
	New       *folder.Folder `json:"new,omitempty"`
	Carried   int64          `json:"carried,omitempty"`
	SameNamed bool           `json:"same,omitempty"`
	Access    []accessShift  `json:"access,omitempty"`
}

// An accessShift is what one user or role gains and loses on a folder that is moved or merged.
type accessShift struct {
	Subject string         `json:"subject"`
	Gained  access.Actions `json:"gained,omitempty"`
	Lost    access.Actions `json:"lost,omitempty"`
}

func newEffectList() *effectList {
	return &effectList{Before: map[string]listedFolder{}, After: map[string]listedFolder{}}
}

// add lists effects, and returns their entries. The two trees must have the effects' ancestors
// loaded, and the tree after must also have the survivors of merges and their ancestors.
func (l *effectList) add(effects []*effect, before, after tree) []*listedEffect {
	first := len(l.Effects)
	for _, e := range effects {
		listed := &listedEffect{ID: e.id, Kind: e.kind(), Step: e.step, MergedInto: e.forwardAfter}
		if listed.Kind == folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED {
			continue
		}
		if e.after != nil {
			was := cmp.Or(e.before, folder.Empty)
			different := folder.Differences(was, e.after)
			listed.Fields = folder.FieldIf(e.before != nil, different)
			if different&^folder.PlaceFields != 0 {
				listed.Old, listed.New = folder.ChangedValues(was, was, e.after), folder.ChangedValues(e.after, was, e.after)
			}
		}
		addLineage(l.Before, before, e.before)
		addLineage(l.After, after, cmp.Or(e.after, after(e.forwardAfter)))
		l.Effects = append(l.Effects, listed)
	}
	return l.Effects[first:]
}

func addLineage(folders map[string]listedFolder, t tree, f *folder.Folder) {
	for ; f != nil; f = t(f.Parent) {
		if _, known := folders[f.ID]; known {
			return
		}
		folders[f.ID] = listedFolder{Parent: f.Parent, Name: f.Name}
	}
}

// maxListedImport is how many of an import's effects its preview can page through.
const maxListedImport = 10_000

// listEffects adds a write's effects to its list.
func (w *writer) listEffects(effects []*effect, sameNamed map[string]bool, withAccess bool) error {
	if w.list == nil {
		w.list = newEffectList()
	}
	w.list.Counts, w.list.Steps = w.counts, w.steps
	if w.job.kind == folderv1.ChangeKind_CHANGE_KIND_IMPORT && len(w.list.Effects) >= maxListedImport {
		effects = lists.Filter(effects, (*effect).moved) // A move may shift access, which an admin must see.
	}
	carried, err := w.carriedAlong(effects, nil)
	if err != nil {
		return err
	}
	if err := w.loadBothTrees(effects); err != nil {
		return err
	}
	listed := w.list.add(effects, w.original, w.tx.Folder)
	for _, e := range listed {
		e.Generated, e.SameNamed, e.Carried = w.generated[e.ID] > 0, sameNamed[e.ID], carried[e.ID]
	}
	if !withAccess {
		return nil
	}
	return w.list.addAccessShifts(w.tx, listed)
}

// loadBothTrees loads the ancestors that the effects' folders had, and those that they have.
func (w *writer) loadBothTrees(effects []*effect) error {
	remaining := lists.Map(effects, func(e *effect) string { return cmp.Or(e.forwardAfter, e.id) })
	if err := w.tx.Load(remaining...); err != nil {
		return err
	}
	if err := w.view.loadAncestors(w.original, lists.Map(effects, func(e *effect) *folder.Folder { return e.before })); err != nil {
		return err
	}
	return w.view.loadAncestors(w.tx.Folder, lists.Map(remaining, w.tx.Folder))
}

// carriedAlong counts, for each moved folder, those below it that the write does not change itself.
// Each counts for the nearest moved ancestor. visit, if set, sees the ancestry of each.
func (w *writer) carriedAlong(effects []*effect, visit func(folder.Ancestry)) (map[string]int64, error) {
	moved := lists.Map(lists.Filter(effects, (*effect).moved), func(e *effect) string { return e.id })
	children, err := w.tx.ChildCounts(moved)
	if err != nil {
		return nil, err
	}
	moved = lists.Filter(moved, func(id string) bool { return children[id] > 0 })
	if moved == nil {
		return nil, nil
	}
	if err := w.tx.Load(moved...); err != nil { // A later step may have carried them too.
		return nil, err
	}
	movers, changed := map[folder.Node]string{}, map[folder.Node]bool{}
	for _, id := range moved {
		movers[w.tx.Folder(id).Ancestry.Node()] = id
	}
	for _, e := range effects {
		if e.after != nil {
			changed[e.after.Ancestry.Node()] = true
		}
	}
	moverAbove := func(ancestry folder.Ancestry) string {
		for ancestor := range ancestry.Parent().Upward() {
			if id := movers[ancestor.Node()]; id != "" {
				return id
			}
		}
		return ""
	}
	roots := lists.Map(moved, func(id string) folder.Ancestry { return w.tx.Folder(id).Ancestry })
	counts := map[string]int64{}
	return counts, w.tx.EachAncestryBelow(lists.Filter(roots, func(root folder.Ancestry) bool { return moverAbove(root) == "" }), func(ancestry folder.Ancestry) {
		if changed[ancestry.Node()] {
			return
		}
		counts[moverAbove(ancestry)]++
		if visit != nil {
			visit(ancestry)
		}
	})
}

// addAccessShifts works out, by today's grants, whose access each of the moves and merges changes.
func (l *effectList) addAccessShifts(tx *store.Tx, listed []*listedEffect) error {
	listed = lists.Filter(listed, func(e *listedEffect) bool {
		return e.Kind == folderv1.EffectKind_EFFECT_KIND_MOVED || e.MergedInto != ""
	})
	if listed == nil {
		return nil
	}
	ids := map[string]bool{folder.Top.ID: true}
	for _, e := range listed {
		for _, id := range slices.Concat(lineageIn(l.Before, e.ID), lineageIn(l.After, cmp.Or(e.MergedInto, e.ID))) {
			ids[id] = true
		}
	}
	grants, err := tx.GrantsOn(slices.Collect(maps.Keys(ids)))
	if len(grants) == 0 {
		return err
	}
	byFolder := map[string][]*store.Grant{}
	for _, grant := range grants {
		byFolder[grant.Folder] = append(byFolder[grant.Folder], grant)
	}
	for _, e := range listed {
		held := map[string][2]access.Actions{} // before and after, by subject
		for side, lineage := range [][]string{lineageIn(l.Before, e.ID), lineageIn(l.After, cmp.Or(e.MergedInto, e.ID))} {
			for _, id := range append(lineage, folder.Top.ID) {
				for _, grant := range byFolder[id] {
					sides := held[grant.Subject]
					sides[side] |= access.Actions(grant.Actions)
					held[grant.Subject] = sides
				}
			}
		}
		for _, subject := range slices.Sorted(maps.Keys(held)) {
			if before, after := held[subject][0], held[subject][1]; before != after {
				e.Access = append(e.Access, accessShift{Subject: subject, Gained: after &^ before, Lost: before &^ after})
			}
		}
	}
	return nil
}

// lineageIn returns the ids of a folder and its ancestors, upward.
func lineageIn(folders map[string]listedFolder, id string) (ids []string) {
	for f, known := folders[id]; known && len(ids) < folder.MaxDepth; f, known = folders[id] {
		ids, id = append(ids, id), f.Parent
	}
	return ids
}
