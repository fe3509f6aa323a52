package survey

import (
	"slices"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/pattern"
)

// A renaming is a rule that renames folders where they are.
type renaming struct {
	// expression, unless it is empty, is what a name must match. to gives the new name from that name, {n}.
	expression, to string
	// wanted are the folders that it is meant for.
	wanted []*node
	// mayMatch, if set, quickly rules out names that the expression does not match.
	mayMatch func(name string) bool
}

func (r renaming) from() string {
	if r.expression == "" {
		return "{n}"
	}
	return "{n:" + r.expression + "}"
}

// An outcome is what a rule does with one name.
type outcome struct {
	matches bool
	// name is the new name, or "" if the rule would be refused.
	name string
}

// try returns the function that runs the rule on a name, with the very code that will run its step.
func (r renaming) try() (func(name string) outcome, error) {
	from, err := pattern.Parse("/" + r.from())
	if err != nil {
		return nil, err
	}
	to, err := pattern.ParseTemplate("/"+r.to, from)
	return remembering(func(name string) (result outcome) {
		if r.mayMatch != nil && !r.mayMatch(name) {
			return outcome{}
		}
		captured := make(pattern.Captured, 1)
		if result.matches = from.Levels[0].Match(name, captured); result.matches {
			filled, err := to.Fill(pattern.Values{Captured: captured})
			if err == nil && folder.CheckPathName(filled[0]) == nil &&
				utf8.RuneCountInString(filled[0]) <= folder.MaxName {
				result.name = filled[0]
			}
		}
		return result
	}), err
}

// rename gives a finding a step for each renaming, and a place for each folder that one is meant for. Where
// a new name is that of a sibling, the steps merge the two.
func (s *subtree) rename(f *finding, renamings ...renaming) error {
	tries := make([]func(string) outcome, len(renamings))
	newNames := map[*node]string{}
	for i, r := range renamings {
		var err error
		if tries[i], err = r.try(); err != nil {
			return err
		}
		for _, n := range r.wanted {
			if name := tries[i](n.name).name; name != "" && name != n.name {
				newNames[n] = name
			}
		}
	}
	merging, err := s.collisions(newNames)
	if err != nil {
		return err
	}
	if len(merging) > 0 {
		f.summary += " Siblings that get one name are merged."
	}
	done := map[*node]bool{}
	for i, r := range renamings {
		step := reach{mayExcept: func(n *node) bool { return !isAtOrBelow(n, merging) }}
		for _, n := range r.wanted {
			if newNames[n] == "" {
				f.places = append(f.places, place{n, "the steps leave it"})
				continue
			}
			f.places = append(f.places, place{n, "to " + fault.Quote(newNames[n])})
			step.wanted = append(step.wanted, n)
			done[n] = true
		}
		if step.wanted == nil {
			continue
		}
		for _, n := range s.folders {
			result := tries[i](n.name)
			if result.matches && !done[n] && (result.name != n.name || n.hasTwin && len(merging) > 0) {
				step.unwanted = append(step.unwanted, n)
			}
		}
		sel, root := s.narrow(step), s.root.pattern()
		rule := &folderv1.RuleStep{From: root + "/{p:**}/" + r.from(), To: root + "/{p}/" + r.to, Query: s.query(sel)}
		if len(merging) > 0 {
			f.add(mergeStep(rule), sel)
		} else {
			f.add(moveStep(rule), sel)
		}
	}
	return nil
}

// collisions returns the folders that would share a name with a sibling. It takes out of newNames those
// that a hold keeps from being merged.
func (s *subtree) collisions(newNames map[*node]string) (map[*node]bool, error) {
	parents := map[*node]bool{}
	for n := range newNames {
		parents[n.parent] = true
	}
	var groups [][]*node
	for parent := range parents {
		byName := map[string][]*node{}
		for _, n := range parent.children {
			loose := n.loose
			if newNames[n] != "" {
				loose = folder.NormalizeName(newNames[n])
			}
			byName[loose] = append(byName[loose], n)
		}
		for _, group := range byName {
			if len(group) > 1 && slices.ContainsFunc(group, func(n *node) bool { return newNames[n] != "" }) {
				groups = append(groups, group)
			}
		}
	}
	mergeable, blocked, err := s.splitMergeable(groups)
	for _, n := range slices.Concat(blocked...) {
		delete(newNames, n)
	}
	return lists.Set(slices.Concat(mergeable...)), err
}

func isAtOrBelow(n *node, folders map[*node]bool) bool {
	for n != nil && !folders[n] {
		n = n.parent
	}
	return n != nil
}
