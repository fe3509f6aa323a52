package survey

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// fill gives a finding the steps that fill some groups of like gaps. A group gets steps that copy, if those are
// shorter than a list of its new folders. Otherwise each of its gaps has that choice.
func (s *subtree) fill(f *finding, groups [][]gap) {
	var listed []*folderv1.NewFolder
	for _, gaps := range groups {
		if len(gaps) > 1 && s.fillByCopies(f, gaps) {
			continue
		}
		for i := range gaps {
			if one := gaps[i : i+1]; !s.fillByCopies(f, one) {
				listed = append(listed, s.newFolders(one)...)
			}
		}
	}
	if len(listed) > maxListed {
		listed = listed[:maxListed]
		f.notePartial()
	}
	if listed != nil {
		create := &folderv1.CreateStep{Folders: listed}
		f.steps = append(f.steps, &folderv1.Step{Kind: &folderv1.Step_Create{Create: create}})
	}
}

func (s *subtree) newFolders(gaps []gap) (folders []*folderv1.NewFolder) {
	for _, g := range gaps {
		for _, n := range g.lacking {
			for _, name := range s.lacks(n, g.expected) {
				folders = append(folders, &folderv1.NewFolder{Parent: n.id, Name: name})
			}
		}
	}
	return folders
}

// fillByCopies adds the steps that fill some like gaps by copying, and reports whether it did.
func (s *subtree) fillByCopies(f *finding, gaps []gap) bool {
	if len(f.steps) >= maxSingleSteps {
		return false
	}
	folders := s.newFolders(gaps)
	steps, isPartial := s.copies(gaps, lists.Map(folders, (*folderv1.NewFolder).GetName))
	isShorter := proto.Size(&folderv1.Finding{Steps: steps}) < proto.Size(&folderv1.CreateStep{Folders: folders})
	if steps == nil || !isShorter || len(f.steps)+len(steps) > maxSingleSteps {
		return false
	}
	f.steps = append(f.steps, steps...)
	if isPartial {
		f.notePartial()
	}
	return true
}

// copies returns the steps that fill some like gaps with the missing names. Each copies bare names from a folder
// that has them. There are none if they would have to spread a description or a tag.
func (s *subtree) copies(gaps []gap, missing []string) (steps []*folderv1.Step, isPartial bool) {
	var parents, lacking, sources []*node
	for _, g := range gaps {
		parents = append(parents, g.parent)
		lacking = append(lacking, g.lacking...)
		sources = append(sources, g.parent.children...)
	}
	cover := coverChildren(parents, len(sources)+maxListed)
	if cover.matches == nil {
		return nil, false
	}
	isLacking, expected := lists.Set(lacking), gaps[0].expected
	isStranger := func(n *node) bool { return !isLacking[n] && s.lacks(n, expected) != nil }
	receivers := s.narrow(reach{wanted: lacking, unwanted: lists.Filter(cover.matches, isStranger)})

	isExpected, needed := lists.Set(expected), lists.Set(missing)
	isGiven := func(n *node) bool { return isExpected[n.name] && !n.hasContent && !n.hasTwin }
	var copies finding
	for len(needed) > 0 {
		source := bestSource(sources, func(n *node) bool { return needed[n.name] && isGiven(n) })
		if source == nil || len(copies.steps) == maxSingleSteps {
			return nil, false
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
		rule := &folderv1.RuleStep{From: source.id, Into: cover.pattern, Query: s.query(sel, below(cover.ancestor)...)}
		copies.add(&folderv1.Step{Kind: &folderv1.Step_Copy{Copy: rule}}, sel)
	}
	return copies.steps, receivers.isPartial
}

// bestSource returns the folder with the most useful children and the fewest others, or nil if none has one.
func bestSource(folders []*node, isUseful func(*node) bool) (source *node) {
	most := 0
	for _, n := range folders {
		gives := len(lists.Filter(n.children, isUseful))
		if gives > most || gives == most && most > 0 && len(n.children) < len(source.children) {
			source, most = n, gives
		}
	}
	return source
}

// A cover is a pattern, and the folders that it matches below an ancestor.
type cover struct {
	pattern  string
	ancestor *node
	matches  []*node
}

// coverChildren returns the narrowest cover of the children of some folders that lie at one depth. It has a
// wildcard for each level at which their paths differ. It has no matches if a level would have over a limit.
func coverChildren(parents []*node, limit int) cover {
	// levels has, from below, the one folder whose name a level has, or nil for a wildcard.
	levels := []*node{nil}
	for len(parents) > 1 {
		level := parents[0]
		if slices.ContainsFunc(parents, func(n *node) bool { return n.loose != level.loose }) {
			level = nil
		}
		levels = append(levels, level)
		parents = lists.Distinct(lists.Map(parents, func(n *node) *node { return n.parent }))
	}
	c := cover{pattern: parents[0].pattern(), ancestor: parents[0], matches: parents}
	for i, level := range slices.Backward(levels) {
		var next []*node
		for _, parent := range c.matches {
			next = append(next, lists.Filter(parent.children, func(n *node) bool {
				return level == nil || n.loose == level.loose
			})...)
			if len(next) > limit {
				return cover{}
			}
		}
		c.matches = next
		if level != nil {
			c.pattern += folderpath.AsPattern(folderpath.Join([]string{level.name}))
		} else {
			c.pattern += fmt.Sprintf("/{n%d}", i)
		}
	}
	c.matches = lists.Filter(c.matches, func(n *node) bool { return n.readable })
	return c
}
