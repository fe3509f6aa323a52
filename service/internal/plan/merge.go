package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// A mergePlan works out one merge step. It starts with the folders that share a destination. Each
// folder that is merged away sends its children to the survivor, where they may collide in turn.
type mergePlan struct {
	view   *tree.View
	except exceptions
	rule   *rule
	// similar says that names meet if they are similar, and not only if they match loosely.
	similar bool
	// placements has the folders that may get another place, in the order in which they were found.
	placements []*placement
	byID       map[string]*placement
	byParent   map[string][]*placement
	byPlace    map[folder.Place][]*placement
	// losers are the folders that are merged away, and into has the survivor of each, which may be the top.
	losers []*folder.Folder
	into   map[string]*folder.Folder
}

// merge makes one folder of all that share a destination, and returns the id of each match's survivor.
func (w *Planner) merge(step *folderv1.RuleStep) ([]string, error) {
	r, err := w.readRule("merge", step)
	if err != nil || len(r.matches) == 0 {
		return nil, err
	}
	m := &mergePlan{
		view:     w.view,
		except:   w.except,
		rule:     r,
		similar:  step.GetSimilar(),
		byID:     map[string]*placement{},
		byParent: map[string][]*placement{},
		byPlace:  map[folder.Place][]*placement{},
		into:     map[string]*folder.Folder{},
	}
	if err := m.start(w); err != nil {
		return nil, err
	}
	for done := 0; done < len(m.losers); {
		losers := m.losers[done:]
		done = len(m.losers)
		if err := w.checkRuleEdits(done); err != nil {
			return nil, err
		}
		if err := m.passOnChildren(losers); err != nil {
			return nil, err
		}
	}
	if err := m.checkSurvivors(); err != nil {
		return nil, err
	}
	if r.isPattern && w.fromModel {
		w.doubt = cmp.Or(w.doubt, m.differentlyNamed(r.matches))
	}
	ancestors, edits := m.edits(r.matches)
	var survivors []string
	for _, match := range r.matches {
		if survivor := m.survivor(match.Folder); survivor != folder.Top {
			survivors = append(survivors, survivor.ID)
		}
	}
	return lists.Distinct(survivors), w.applyRule(r, ancestors, edits)
}

// start merges the step's own matches.
func (m *mergePlan) start(w *Planner) error {
	to, matches := m.rule.to, query.FoldersOf(m.rule.matches)
	isBelowTop := func(f *folder.Folder) bool { return f.Parent != folder.Top.ID }
	switch {
	case to == nil:
		var groups [][]*folder.Folder
		for _, siblings := range lists.GroupBy(matches, parentOf) {
			groups = append(groups, m.twinsAmong(siblings)...)
		}
		return m.uniteTwins(groups)
	case to.folder != nil && !to.isParent:
		m.unite(to.folder, matches)
		return nil
	case to.isTop && !slices.ContainsFunc(matches, isBelowTop):
		m.unite(folder.Top, matches)
		return nil
	}
	d, err := w.findDestinations(to, m.rule.matches, movedFolder)
	if err != nil {
		return err
	}
	for _, f := range d.ancestors {
		m.add(&placement{folder: f, parent: f.Parent, name: f.Name})
	}
	var arriving []*placement
	dissolving := m.dissolving(d.matches)
	for _, p := range d.matches {
		if into := dissolving[p.folder.ID]; into != nil && (into == folder.Top || dissolving[into.ID] != nil) {
			m.unite(into, []*folder.Folder{p.folder})
			continue
		}
		m.add(p)
		arriving = append(arriving, p)
	}
	return m.collide(arriving)
}

// dissolving returns, for each match whose destination is one of its own ancestors, that ancestor. If that
// dissolves too, the match follows it, so one step collapses a chain of any length.
func (m *mergePlan) dissolving(matches []*placement) map[string]*folder.Folder {
	into := map[string]*folder.Folder{}
	for _, p := range matches {
		if p.ontoTop {
			into[p.folder.ID] = folder.Top
			continue
		}
		for _, ancestor := range tree.Lookup(m.view.Folder).Lineage(m.view.Folder(p.folder.Parent)) {
			if ancestor.Parent == p.parent && ancestor.Place() == p.place() {
				into[p.folder.ID] = ancestor
			}
		}
	}
	return into
}

func parentOf(f *folder.Folder) string { return f.Parent }

func (m *mergePlan) add(p *placement) {
	m.placements = append(m.placements, p)
	m.byID[p.folder.ID] = p
	m.index(p)
}

// index makes a placement findable by its parent and its place.
func (m *mergePlan) index(p *placement) {
	place := p.place()
	m.byParent[p.parent] = append(m.byParent[p.parent], p)
	m.byPlace[place] = append(m.byPlace[place], p)
}

// unite merges the others of a group into its survivor.
func (m *mergePlan) unite(survivor *folder.Folder, group []*folder.Folder) {
	for _, f := range group {
		if f.ID != survivor.ID {
			m.losers = append(m.losers, f)
			m.into[f.ID] = survivor
		}
	}
}

// survivor returns the folder that f has become part of, or f itself.
func (m *mergePlan) survivor(f *folder.Folder) *folder.Folder {
	for m.into[f.ID] != nil {
		f = m.into[f.ID]
	}
	return f
}

// passOnChildren sends to each loser's survivor its children, and the matches that were going into it.
func (m *mergePlan) passOnChildren(losers []*folder.Folder) error {
	children, err := m.view.Children(lists.Map(losers, folder.ID))
	if err != nil {
		return err
	}
	for _, child := range children {
		if m.byID[child.ID] == nil && m.into[child.ID] == nil {
			m.add(&placement{folder: child, parent: child.Parent, name: child.Name})
		}
	}
	var arriving []*placement
	for _, loser := range losers {
		for _, p := range m.byParent[loser.ID] {
			if m.into[p.folder.ID] == nil {
				p.parent = m.survivor(loser).ID
				m.index(p)
				arriving = append(arriving, p)
			}
		}
	}
	if m.rule.to == nil {
		return m.meetTwins(arriving)
	}
	return m.collide(arriving)
}

// collide merges all folders at each place where one of the arrivals meets another.
func (m *mergePlan) collide(arriving []*placement) error {
	stored, err := readableAt(m.view, arriving)
	if err != nil {
		return err
	}
	var groups [][]*placement
	var members []*folder.Folder
	for _, place := range lists.Distinct(lists.Map(arriving, (*placement).place)) {
		group := slices.Clone(m.byPlace[place])
		for _, f := range stored[place] {
			if m.byID[f.ID] == nil { // It stays where it is.
				group = append(group, &placement{folder: f, parent: f.Parent, name: f.Name})
			}
		}
		group = lists.Filter(group, func(p *placement) bool { return m.into[p.folder.ID] == nil })
		// Same-named siblings that only follow their parent, and meet no one else, stay as they are.
		collides := slices.ContainsFunc(group, func(p *placement) bool {
			return p.isMatch || p.folder.Parent != group[0].folder.Parent
		})
		if len(group) > 1 && collides {
			groups = append(groups, group)
			members = append(members, lists.Map(group, movedFolder)...)
		}
	}
	cannotLeave, err := m.cannotLeave(members)
	if err != nil {
		return err
	}
	for _, group := range groups {
		folders := lists.Map(group, movedFolder)
		survivor := chooseSurvivor(group)
		// A step that names one folder to merge has said which is to go.
		isNamed := !m.rule.isPattern && slices.ContainsFunc(group, func(p *placement) bool { return p.isMatch })
		if i := slices.IndexFunc(folders, cannotLeave); i >= 0 && !cannotLeave(survivor) && !isNamed {
			m.rename(folders[i], m.nameOf(survivor))
			survivor = folders[i]
		}
		m.unite(survivor, folders)
	}
	return nil
}

// checkSurvivors refuses to merge a folder into its own descendant.
func (m *mergePlan) checkSurvivors() error {
	for _, loser := range m.losers {
		survivor := m.survivor(loser)
		if !isPlanned(loser) && loser.Ancestry.Contains(survivor.Ancestry) {
			return fault.Cycle.Errorf("%s would be merged into %s, which is inside it", m.view.Rights.Label(loser),
				m.view.Rights.Label(survivor)).
				WithRepair("merge the inner folder into the outer one, or move it out first")
		}
	}
	return nil
}

// differentlyNamed describes two matches that become one although their names differ, if there are any.
// A wildcard that to leaves out can flatten a whole level that way, which is seldom what was meant.
func (m *mergePlan) differentlyNamed(matches []query.Match) string {
	first := map[string]*folder.Folder{} // by survivor
	for _, f := range query.FoldersOf(matches) {
		id := m.survivor(f).ID
		first[id] = cmp.Or(first[id], f)
		if folder.NormalizeName(first[id].Name) != folder.NormalizeName(f.Name) {
			return fmt.Sprintf("it merges folders with different names, such as %s and %s",
				fault.Quote(first[id].Name), fault.Quote(f.Name))
		}
	}
	return ""
}

// edits returns the missing ancestors that are still needed, and the edits of the folders that exist.
func (m *mergePlan) edits(matches []query.Match) (ancestors []*folder.Folder, edits []*change.Effect) {
	byID := map[string]*change.Effect{}
	editOf := func(f *folder.Folder) *change.Effect {
		if byID[f.ID] == nil {
			byID[f.ID] = change.NewEffect(fault.NoItem, f, folder.Clone(f))
			byID[f.ID].Implicit = true
			edits = append(edits, byID[f.ID])
		}
		return byID[f.ID]
	}
	for _, p := range m.placements {
		switch {
		case m.into[p.folder.ID] != nil:
		case isPlanned(p.folder):
			p.folder.Parent = p.parent
			ancestors = append(ancestors, p.folder)
		default:
			after := editOf(p.folder).After
			after.Parent, after.Name = p.parent, p.name
		}
	}
	for _, loser := range slices.SortedFunc(slices.Values(m.losers), folder.OldestFirst) {
		if isPlanned(loser) {
			continue
		}
		survivor := m.survivor(loser)
		e := editOf(loser)
		e.After, e.ForwardAfter = nil, survivor.ID
		if folder.ContentFields(loser) != 0 && survivor != folder.Top {
			taker := editOf(survivor)
			folder.Absorb(taker.After, loser)
			taker.Sources = append(taker.Sources, loser.ID)
		}
	}
	for _, match := range matches {
		if e := byID[match.Folder.ID]; e != nil {
			e.Implicit = false
		}
	}
	return ancestors, lists.Filter(edits, (*change.Effect).Changes)
}
