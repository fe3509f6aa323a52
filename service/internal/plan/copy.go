package plan

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/names"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// A copyPlan works out one copy step, a level at a time.
type copyPlan struct {
	planner *Planner
	edits   []*change.Effect
	// planned has the new folders at each place.
	planned map[folder.Place][]*folder.Folder
	// acceptsSimilar says that a folder with a similar name counts as the copy, as 02_Design does for 02 Design.
	acceptsSimilar bool
}

// A pairing is a folder and its copy, which is only planned unless it was there already.
type pairing struct{ source, copy *folder.Folder }

// copy copies each match's subtree to its destination, and returns the id of each match's copy.
func (w *Planner) copy(step *folderv1.RuleStep) ([]string, error) {
	c := &copyPlan{planner: w, planned: map[folder.Place][]*folder.Folder{}}
	if step.GetInto() != "" {
		c.acceptsSimilar = true
		roots, err := c.pairReceivers(step)
		if err != nil {
			return nil, err
		}
		return c.copyBelow(&rule{}, nil, roots)
	}
	r, err := w.readRule("copy", step)
	if err != nil || len(r.matches) == 0 {
		return nil, err
	}
	ancestors, roots, err := c.pairMatches(r)
	if err != nil {
		return nil, err
	}
	return c.copyBelow(r, ancestors, roots)
}

// pairReceivers pairs the one folder that from names with each match of into.
func (c *copyPlan) pairReceivers(step *folderv1.RuleStep) (pairs []pairing, err error) {
	w := c.planner
	if err := checkArguments("copy", step); err != nil {
		return nil, err
	}
	_, sources, err := query.MatchFrom(w.view, step.GetFrom())
	switch {
	case w.optional && fault.NotFound.Is(err):
		return nil, nil
	case err != nil:
		return nil, err
	case len(sources) > 1:
		return nil, fault.InvalidPayload.
			Errorf("with into, from must name one folder, and it matches %d", len(sources)).
			WithRepair("give the folder whose children are to be copied, and send a step for each such folder")
	}
	source := sources[0].Folder
	if err := w.view.Rights.Need(access.Read, source.Ancestry, "copying %s needs read on it", source); err != nil {
		return nil, err
	}
	_, receivers, err := w.selectMatches(step.GetInto(), step.GetQuery())
	if err != nil {
		return nil, err
	}
	for _, receiver := range receivers {
		pairs = append(pairs, pairing{source, receiver.Folder})
	}
	return pairs, c.checkOutside(pairs)
}

// copyBelow gives each root's copy all that it lacks of what is below its source, and applies the step.
func (c *copyPlan) copyBelow(r *rule, ancestors []*folder.Folder, roots []pairing) (ids []string, err error) {
	named := len(c.edits)
	for pairs := roots; len(pairs) > 0; {
		if pairs, err = c.pairChildren(pairs); err != nil {
			return nil, err
		}
	}
	for _, e := range c.edits[named:] {
		e.Implicit = true
	}
	for _, root := range roots {
		ids = append(ids, root.copy.ID)
	}
	return lists.Distinct(ids), c.planner.applyRule(r, ancestors, c.edits)
}

// pairMatches finds or plans the folder at each match's destination. Matches may share one.
func (c *copyPlan) pairMatches(r *rule) (ancestors []*folder.Folder, pairs []pairing, err error) {
	w := c.planner
	d, err := w.findDestinations(r.to, r.matches, c.plan)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range d.ancestors {
		c.planned[f.Place()] = append(c.planned[f.Place()], f)
	}
	stored, err := readableAt(w.view, d.matches)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range d.matches {
		if err := w.view.Rights.Need(access.Read, p.folder.Ancestry, "copying %s needs read on it",
			p.folder); err != nil {
			return nil, nil, err
		}
		there := tree.ClosestByName(slices.Concat(stored[p.place()], c.planned[p.place()]), p.name)
		switch {
		case r.to.folder != nil && !r.to.isParent:
			there = []*folder.Folder{r.to.folder}
		case len(there) == 0:
			there = append(there, c.plan(p))
		case len(there) > 1:
			failure := fault.AmbiguousPath.
				Errorf("the destination %s matches %d folders", fault.Quote(p.name), len(there)).
				WithRepair("give one's id as to, or merge them first")
			failure.Detail.Candidates = lists.Map(there[:min(len(there), 20)], folder.ID)
			return nil, nil, failure
		}
		pairs = append(pairs, pairing{p.folder, there[0]})
	}
	return d.ancestors, pairs, c.checkOutside(pairs)
}

// checkOutside refuses to copy a folder to a place inside itself, where each repeat would copy more.
func (c *copyPlan) checkOutside(pairs []pairing) error {
	planned := map[string]*folder.Folder{}
	for _, folders := range c.planned {
		for _, f := range folders {
			planned[f.ID] = f
		}
	}
	for _, pair := range pairs {
		nearest := pair.copy
		for planned[nearest.Parent] != nil {
			nearest = planned[nearest.Parent]
		}
		if isPlanned(nearest) {
			nearest = c.planner.view.Folder(nearest.Parent)
		}
		if nearest != nil && pair.copy.ID != pair.source.ID && pair.source.Ancestry.Contains(nearest.Ancestry) {
			return fault.Cycle.Errorf("%s would be copied into itself", c.planner.view.Rights.Label(pair.source)).
				WithRepair("choose a destination outside it")
		}
	}
	return nil
}

// plan adds a copy of a folder, with the content that the caller may see.
func (c *copyPlan) plan(p *placement) *folder.Folder {
	f := &folder.Folder{ID: c.planner.newFolderID(), Parent: p.parent, Name: p.name}
	folder.CopyFields(f, p.folder, folder.ContentFields(p.folder)&^c.planner.view.Rights.Hidden)
	e := change.NewEffect(fault.NoItem, nil, f)
	e.Sources = []string{p.folder.ID}
	e.KeepsName = p.name == p.folder.Name
	place := p.place()
	c.edits = append(c.edits, e)
	c.planned[place] = append(c.planned[place], f)
	return f
}

// pairChildren finds or plans a copy of each child of the pairs' sources. It goes no further where except
// names the child or its copy.
func (c *copyPlan) pairChildren(parents []pairing) (pairs []pairing, err error) {
	parents = lists.Filter(parents, func(p pairing) bool { return p.source.ID != p.copy.ID })
	children, err := c.planner.view.Children(lists.Distinct(lists.Map(parents, func(p pairing) string {
		return p.source.ID
	})))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(children, folder.OldestFirst)
	byParent := map[string][]*folder.Folder{}
	for _, child := range children {
		if !c.planner.except.names(child) {
			byParent[child.Parent] = append(byParent[child.Parent], child)
		}
	}
	var mayExist []*placement
	for _, parent := range lists.Filter(parents, func(p pairing) bool { return !isPlanned(p.copy) }) {
		for _, child := range byParent[parent.source.ID] {
			mayExist = append(mayExist, &placement{folder: child, parent: parent.copy.ID, name: child.Name})
		}
	}
	stored, err := readableAt(c.planner.view, mayExist)
	if err == nil && c.acceptsSimilar {
		err = addSimilar(c.planner.view, stored, mayExist)
	}
	if err != nil {
		return nil, err
	}
	for _, parent := range parents {
		for _, siblings := range lists.GroupBy(byParent[parent.source.ID], (*folder.Folder).Place) {
			place := folder.Place{Parent: parent.copy.ID, Name: folder.NormalizeName(siblings[0].Name)}
			there := slices.Concat(slices.SortedFunc(slices.Values(stored[place]), folder.OldestFirst),
				c.planned[place])
			for _, pair := range c.pairSiblings(siblings, there, parent.copy.ID) {
				if !c.planner.except.names(pair.copy) {
					pairs = append(pairs, pair)
				}
			}
		}
		if err := c.planner.checkRuleEdits(len(c.edits)); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

// addSimilar fills each wanted place at which nothing is stored with the readable folders that have similar names.
// Where the source itself has several similar names, as "Phase" and "Phase (2)", they are different folders.
func addSimilar(v *tree.View, stored map[folder.Place][]*folder.Folder, wanted []*placement) error {
	sources, isLacking := map[string][]*folder.Folder{}, map[string]bool{}
	for _, p := range wanted {
		sources[p.parent] = append(sources[p.parent], p.folder)
		if len(stored[p.place()]) == 0 {
			isLacking[p.parent] = true
		}
	}
	children, err := v.Children(slices.Sorted(maps.Keys(isLacking)))
	if err != nil {
		return err
	}
	for _, siblings := range lists.GroupBy(lists.Filter(children, v.Rights.Reads), parentOf) {
		parent := siblings[0].Parent
		both := slices.Concat(sources[parent], siblings)
		for _, group := range names.Similar(both, func(f *folder.Folder) string { return f.Name }) {
			there := lists.Filter(group, func(f *folder.Folder) bool { return f.Parent == parent })
			place := folder.Place{Parent: parent, Name: folder.NormalizeName(group[0].Name)}
			if hasOneSource := len(group) == len(there)+1; hasOneSource && len(stored[place]) == 0 {
				stored[place] = there
			}
		}
	}
	return nil
}

// pairSiblings gives each of some same-named siblings a copy of its own. It uses the folders that are
// there, those of exactly the same name first, so that a repeat of the step pairs them as before.
func (c *copyPlan) pairSiblings(siblings, there []*folder.Folder, parent string) (pairs []pairing) {
	byName, used := map[string][]*folder.Folder{}, map[*folder.Folder]bool{}
	for _, f := range there {
		byName[f.Name] = append(byName[f.Name], f)
	}
	var unpaired []*folder.Folder
	for _, f := range siblings {
		if exact := byName[f.Name]; len(exact) > 0 {
			pairs = append(pairs, pairing{f, exact[0]})
			used[exact[0]] = true
			byName[f.Name] = exact[1:]
		} else {
			unpaired = append(unpaired, f)
		}
	}
	there = lists.Filter(there, func(f *folder.Folder) bool { return !used[f] })
	for i, f := range unpaired {
		if i < len(there) {
			pairs = append(pairs, pairing{f, there[i]})
		} else {
			pairs = append(pairs, pairing{f, c.plan(&placement{folder: f, parent: parent, name: f.Name})})
		}
	}
	return pairs
}
