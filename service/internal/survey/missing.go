package survey

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/names"
)

const (
	// minPeers is how many siblings must have a child before it counts as expected of the others.
	minPeers = 3
	// manyPeers is how many are too many to have it by chance.
	manyPeers = 30
)

// A gap is the children that most of some siblings have, and the siblings that lack any of them.
type gap struct {
	parent   *node
	expected []string
	lacking  []*node
	lacks    map[*node][]string
	// strangers have children, but none of those. They are folders of another kind.
	strangers []*node
}

func findMissing(s *subtree) (finding, error) { //nolint:unparam // all finders have one type
	f := finding{summary: "Folders that lack a child which most of their siblings have. The steps make those."}
	expected := s.expectedNames()
	create := &folderv1.CreateStep{}
	for _, parent := range s.parents {
		g := s.gapIn(parent, expected[parent])
		if g.lacking == nil {
			continue
		}
		var folders []*folderv1.NewFolder
		for _, n := range g.lacking {
			f.places = append(f.places, place{n, "lacks " + quoteSome(g.lacks[n])})
			for _, name := range g.lacks[n] {
				folders = append(folders, &folderv1.NewFolder{Parent: n.id, Name: name})
			}
		}
		copies := s.copyInto(g)
		if copies.steps == nil || len(f.steps)+len(copies.steps) > maxSingleSteps ||
			proto.Size(&folderv1.Finding{Steps: copies.steps}) >= proto.Size(&folderv1.CreateStep{Folders: folders}) {
			create.Folders = append(create.Folders, folders...)
			continue
		}
		f.steps = append(f.steps, copies.steps...)
		if copies.summary == partlyMended {
			f.notePartial()
		}
	}
	if len(create.GetFolders()) > maxListed {
		create.Folders = create.GetFolders()[:maxListed]
		f.notePartial()
	}
	if create.Folders != nil {
		f.steps = append(f.steps, &folderv1.Step{Kind: &folderv1.Step_Create{Create: create}})
	}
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
	g := gap{parent: parent, expected: expected, lacks: map[*node][]string{}}
	for _, n := range parent.children {
		has := s.childNames(n)
		lacks := lists.Filter(expected, func(name string) bool { return has[s.similarKey(name)] == "" })
		switch {
		case n.isCode || n.children != nil && len(lacks) == len(expected):
			g.strangers = append(g.strangers, n)
		case lacks != nil:
			g.lacking, g.lacks[n] = append(g.lacking, n), lacks
		}
	}
	return g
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

// copyInto returns a finding with the steps that fill a gap, each by copying bare names from one of the siblings.
// It has no steps if they would have to spread a description or a tag.
func (s *subtree) copyInto(g gap) (copies finding) {
	needed := map[string]bool{}
	for _, n := range g.lacking {
		for _, name := range g.lacks[n] {
			needed[name] = true
		}
	}
	isGiven := func(n *node) bool { return slices.Contains(g.expected, n.name) && !n.hasContent && !n.hasTwin }
	isUseful := func(n *node) bool { return needed[n.name] && isGiven(n) }
	receivers := s.narrow(reach{wanted: g.lacking, unwanted: g.strangers})
	for len(needed) > 0 {
		var source *node
		most := 0
		for _, n := range g.parent.children {
			gives := len(lists.Filter(n.children, isUseful))
			if gives > most || gives == most && most > 0 && len(n.children) < len(source.children) {
				source, most = n, gives
			}
		}
		if source == nil {
			return finding{}
		}
		sel := receivers
		for _, child := range source.children {
			if isGiven(child) {
				delete(needed, child.name)
			} else {
				sel.except = append(sel.except, child.id)
			}
		}
		if slices.ContainsFunc(source.children, func(child *node) bool { return child.children != nil }) {
			sel.except = append(sel.except, source.pattern()+"/*/*")
		}
		query := s.query(sel, childOf(g.parent)...)
		rule := &folderv1.RuleStep{From: source.id, Into: g.parent.pattern() + "/{n}", Query: query}
		copies.add(&folderv1.Step{Kind: &folderv1.Step_Copy{Copy: rule}}, sel)
	}
	return copies
}
