package survey

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// isOnlyChild reports whether a folder is all that its parent has.
func isOnlyChild(n *node) bool {
	parent := n.parent
	return parent != nil && parent.parent != nil && parent.readable && len(parent.children) == 1 && parent.holds == 0
}

// isPeriod reports whether a name has a year or is a month. Such a folder is alone or absent only for a time.
func isPeriod(name string) bool { return anyYear.MatchString(name) || readBareMonth(name).month != 0 }

// findChains flags each run of two or more only children, and each only child that repeats its parent's name.
func findChains(s *subtree) (finding, error) {
	f := finding{summary: "Runs of only children. The steps merge each run into the folder above it, so its names go."}
	onlyChildren := lists.Filter(s.folders, isOnlyChild)
	mustStay, err := s.unmergeable(onlyChildren)
	if err != nil {
		return f, err
	}
	period := remembering(isPeriod)
	repeats := func(n *node) bool { return s.similarKey(n.name) == s.similarKey(n.parent.name) }
	inLayout := s.layouts()
	links := lists.Set(lists.Filter(onlyChildren, func(n *node) bool {
		return !mustStay[n] && !n.isCode && (repeats(n) || !period(n.name) && !inLayout(n))
	}))
	var chains reach
	for _, first := range onlyChildren {
		if !links[first] || links[first.parent] {
			continue
		}
		run := []*node{first}
		for last := first; len(last.children) == 1 && links[last.children[0]]; last = last.children[0] {
			run = append(run, last.children[0])
		}
		if len(run) > 1 || repeats(first) {
			f.places = append(f.places, place{run[len(run)-1], "into " + fault.Quote(first.parent.name)})
			chains.wanted = append(chains.wanted, run...)
		}
	}
	if chains.wanted == nil {
		return f, nil
	}
	f.harm = len(chains.wanted)
	s.collapse(&f, chains.wanted)
	return f, nil
}

// layouts returns the test of whether an only child belongs to a layout that others have more of. It does if
// a folder of its name has siblings elsewhere, under a sibling or a namesake of its parent.
func (s *subtree) layouts() func(*node) bool {
	type slot struct {
		grandparent  *node
		parent, name string
	}
	slotsOf := func(n *node) (amongCousins, underNamesake slot) {
		name := s.similarKey(n.name)
		return slot{grandparent: n.parent.parent, name: name}, slot{parent: s.similarKey(n.parent.name), name: name}
	}
	hasSiblings := map[slot]bool{}
	for _, n := range s.folders {
		if len(n.parent.children) > 1 {
			amongCousins, underNamesake := slotsOf(n)
			hasSiblings[amongCousins] = true
			hasSiblings[underNamesake] = true
		}
	}
	return func(n *node) bool {
		amongCousins, underNamesake := slotsOf(n)
		return hasSiblings[amongCousins] || hasSiblings[underNamesake]
	}
}

// collapse adds the step that merges some only children into their parents.
func (s *subtree) collapse(f *finding, wanted []*node) {
	chains, isWanted := reach{wanted: wanted}, lists.Set(wanted)
	for _, n := range s.folders {
		if len(n.parent.children) == 1 && !isWanted[n] {
			chains.unwanted = append(chains.unwanted, n)
		}
	}
	sel, root := s.narrow(chains), s.root.pattern()
	query := s.query(sel, numberIs(folderv1.Field_FIELD_CHILD_COUNT, 1, 1))
	f.add(mergeStep(&folderv1.RuleStep{From: root + "/{p:**}/{n}", To: root + "/{p}", Query: query}), sel)
}
