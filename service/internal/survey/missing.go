package survey

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/names"
)

const (
	// minPeers is how many siblings must have a child before it counts as expected of the others.
	minPeers = 3
	// manyPeers is how many are too many to have it by chance.
	manyPeers = 30
)

// A gap is the children that most of a folder's children have, and those of them that lack any.
type gap struct {
	parent   *node
	expected []string
	lacking  []*node
}

func findMissing(s *subtree) (finding, error) { //nolint:unparam // all finders have one type
	f := finding{summary: "Folders that lack a child which most of their siblings have. The steps make those."}
	expected := s.expectedNames()
	var gaps []gap
	for _, parent := range s.parents {
		g := s.gapIn(parent, expected[parent])
		if g.lacking == nil {
			continue
		}
		for _, n := range g.lacking {
			f.places = append(f.places, place{n, "lacks " + quoteSome(s.lacks(n, g.expected))})
		}
		gaps = append(gaps, g)
	}
	// Gaps are alike if they lie at one depth and expect the same names, as do the projects of each client.
	kindOf := func(g gap) string { return fmt.Sprintf("%d %q", g.parent.depth(), g.expected) }
	s.fill(&f, lists.GroupBy(gaps, kindOf))
	f.harm = len(f.places)
	return f, nil
}

// expectedNames returns, for each folder, the names that two thirds of its children have a child of, in some
// spelling. A few may agree by chance, so then two thirds must also hold with the cousins that use the name.
func (s *subtree) expectedNames() map[*node][]string {
	type share struct{ have, of int }
	isMost := func(sh share) bool { return 3*sh.have >= 2*sh.of }
	amongCousins := map[kin]share{}
	candidates := map[*node][][]string{}
	for _, parent := range s.parents {
		if len(parent.children) <= minPeers {
			continue
		}
		spellings := map[string][]string{}
		for _, n := range parent.children {
			for key, name := range s.childNames(n) {
				spellings[key] = append(spellings[key], name)
			}
		}
		for key, found := range spellings {
			here, all := share{len(found), len(parent.children)}, amongCousins[kin{parent.parent, key}]
			if 4*here.have >= here.of {
				amongCousins[kin{parent.parent, key}] = share{all.have + here.have, all.of + here.of}
			}
			if here.have >= minPeers && isMost(here) {
				candidates[parent] = append(candidates[parent], found)
			}
		}
	}
	expected := map[*node][]string{}
	for parent, all := range candidates {
		for _, found := range all {
			name := commonest(found)
			isHabit := len(found) >= manyPeers || isMost(amongCousins[kin{parent.parent, s.similarKey(name)}])
			isPlain := !isPeriod(name) && !isCodeName(name) && names.Unmarked(name) == name
			if isHabit && isPlain && folder.CheckNewName(name) == nil {
				expected[parent] = append(expected[parent], name)
			}
		}
		slices.Sort(expected[parent])
	}
	return expected
}

// gapIn finds the children of a folder that lack some of the expected names.
func (s *subtree) gapIn(parent *node, expected []string) gap {
	if expected == nil {
		return gap{}
	}
	isLacking := func(n *node) bool {
		lacks := len(s.lacks(n, expected))
		isOfAnotherKind := n.children != nil && lacks == len(expected)
		return lacks > 0 && !n.isCode && !isOfAnotherKind
	}
	return gap{parent: parent, expected: expected, lacking: lists.Filter(parent.children, isLacking)}
}

// lacks returns those of some names that a folder has no child of, in any spelling.
func (s *subtree) lacks(n *node, expected []string) []string {
	has := s.childNames(n)
	return lists.Filter(expected, func(name string) bool { return has[s.similarKey(name)] == "" })
}

// childNames returns one spelling for each similar key among a folder's children.
func (s *subtree) childNames(n *node) map[string]string {
	if len(n.children) == 0 {
		return nil
	}
	byKey := make(map[string]string, len(n.children))
	for _, child := range n.children {
		byKey[s.similarKey(child.name)] = child.name
	}
	return byKey
}

func commonest(spellings []string) string {
	uses, best := map[string]int{}, spellings[0]
	for _, name := range spellings {
		if uses[name]++; uses[name] > uses[best] {
			best = name
		}
	}
	return best
}
