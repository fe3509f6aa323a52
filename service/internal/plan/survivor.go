package plan

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/names"
	"github.com/folderd/folderd/service/internal/tree"
)

// This file decides which folders of a merge are twins, which of them survives, and under what name.

// twinsAmong returns the groups of two or more siblings that a merge without to makes one.
func (m *mergePlan) twinsAmong(siblings []*folder.Folder) [][]*folder.Folder {
	if m.similar {
		return names.Similar(siblings, m.nameOf)
	}
	groups := lists.GroupBy(siblings, func(f *folder.Folder) string { return folder.NormalizeName(f.Name) })
	return lists.Filter(groups, func(group []*folder.Folder) bool { return len(group) > 1 })
}

// meetTwins is collide for a merge without to. It merges the twins that meet in the arrivals' new parents.
func (m *mergePlan) meetTwins(arriving []*placement) error {
	parents := lists.Distinct(lists.Map(arriving, func(p *placement) string { return p.parent }))
	stored, err := m.view.Children(parents)
	if err != nil {
		return err
	}
	children := map[string][]*folder.Folder{}
	for _, f := range stored {
		if m.byID[f.ID] == nil && m.view.Rights.Reads(f) {
			children[f.Parent] = append(children[f.Parent], f)
		}
	}
	var groups [][]*folder.Folder
	for _, parent := range parents {
		siblings := slices.Concat(children[parent], lists.Map(m.byParent[parent], movedFolder))
		siblings = lists.Filter(siblings, func(f *folder.Folder) bool { return m.into[f.ID] == nil })
		for _, group := range m.twinsAmong(siblings) {
			// Twins that only follow their parent, and meet no one else, stay as they are.
			if slices.ContainsFunc(group, func(f *folder.Folder) bool { return f.Parent != group[0].Parent }) {
				groups = append(groups, group)
			}
		}
	}
	return m.uniteTwins(groups)
}

// uniteTwins makes one folder of each group, with the tidiest of its spellings. The survivor is one that
// cannot leave, or else one that stays in its parent, or else one that is no copy, or else the oldest.
func (m *mergePlan) uniteTwins(groups [][]*folder.Folder) error {
	cannotLeave, err := m.cannotLeave(slices.Concat(groups...))
	if err != nil {
		return err
	}
	stays := func(f *folder.Folder) bool { return m.byID[f.ID] == nil || m.byID[f.ID].parent == f.Parent }
	isOriginal := func(f *folder.Folder) bool { return names.Unmarked(f.Name) == f.Name }
	for _, group := range groups {
		slices.SortFunc(group, folder.OldestFirst)
		survivor := prefer(prefer(prefer(group, cannotLeave), stays), isOriginal)[0]
		spellings := append([]string{m.nameOf(survivor)}, lists.Map(group, m.nameOf)...)
		if slices.ContainsFunc(group, isOriginal) { // "Invoices (1)" may be the only one that spells "Invoices" well.
			spellings = lists.Map(spellings, names.Unmarked)
		}
		m.rename(survivor, names.Tidiest(lists.Distinct(spellings)))
		m.unite(survivor, group)
	}
	return nil
}

// prefer returns the folders that pass a test, or all if none does.
func prefer(folders []*folder.Folder, test func(*folder.Folder) bool) []*folder.Folder {
	if passing := lists.Filter(folders, test); passing != nil {
		return passing
	}
	return folders
}

// chooseSurvivor chooses among folders that are going to one place. It prefers one that exists, then one that
// is at the place already, then the oldest.
func chooseSurvivor(group []*placement) *folder.Folder {
	place := group[0].place()
	folders := prefer(lists.Map(group, movedFolder), func(f *folder.Folder) bool { return !isPlanned(f) })
	if there := lists.Filter(folders, func(f *folder.Folder) bool { return f.Place() == place }); there != nil {
		folders = there
		if i := slices.IndexFunc(group, func(p *placement) bool { return p.isMatch }); i >= 0 {
			folders = tree.ClosestByName(folders, group[i].name) // It is the folder that the destination's path names.
		}
	}
	return slices.MinFunc(folders, folder.OldestFirst)
}

// cannotLeave returns the test of whether one of the folders has to stay in the tree: it has a hold that
// does not follow merges, or except names it or a folder below it.
func (m *mergePlan) cannotLeave(folders []*folder.Folder) (func(*folder.Folder) bool, error) {
	holds, err := m.view.Holds(lists.Map(folders, folder.ID))
	return func(f *folder.Folder) bool {
		return tree.ForbidsMerging(holds[f.ID]) || m.except.names(f) || m.except.spared.AnyBelow(f)
	}, err
}

// nameOf returns the name that a folder has after what the merge has decided so far.
func (m *mergePlan) nameOf(f *folder.Folder) string {
	if p := m.byID[f.ID]; p != nil {
		return p.name
	}
	return f.Name
}

// rename gives a survivor another spelling, unless except names it.
func (m *mergePlan) rename(f *folder.Folder, name string) {
	switch p := m.byID[f.ID]; {
	case m.except.names(f):
	case p != nil:
		p.name = name
	case name != f.Name:
		m.add(&placement{folder: f, parent: f.Parent, name: name})
	}
}
