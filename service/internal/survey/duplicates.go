package survey

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/names"
)

func findDuplicates(s *subtree) (finding, error) {
	f := finding{summary: "Siblings with the same or a similar name. The steps merge each group."}
	var groups [][]*node
	for _, parent := range s.parents {
		groups = append(groups, s.similarAmong(parent.children)...)
	}
	for _, group := range groups {
		f.places = append(f.places, place{group[0], "beside " + quoteSome(lists.Map(group[1:], nameOf))})
		f.harm += 3 * len(group)
	}
	mergeable, blocked, err := s.splitMergeable(groups)
	if err != nil {
		return f, err
	}
	if blocked != nil {
		f.summary += fmt.Sprintf(" Holds forbid that for %d.", len(blocked))
	}
	if mergeable == nil {
		return f, nil
	}
	// The caller could not merge the highest of its folders, since it has no rights on their parents.
	highest := lists.Filter(s.folders, func(n *node) bool { return !n.parent.readable })
	unwanted := slices.Concat(append(blocked, s.similarAmong(highest)...)...)
	for _, n := range s.folders {
		if n.isCode {
			unwanted = append(unwanted, slices.Concat(s.similarAmong(n.children)...)...)
		}
	}
	sel := s.narrow(reach{wanted: slices.Concat(mergeable...), unwanted: unwanted})
	f.add(mergeStep(&folderv1.RuleStep{From: s.root.pattern() + "/**", Similar: true, Query: s.query(sel)}), sel)
	return f, nil
}

// similarAmong returns the groups of siblings that a merge with similar makes one.
func (s *subtree) similarAmong(siblings []*node) [][]*node {
	if len(siblings) < 2 {
		return nil
	}
	// The remembered keys rule out most folders cheaply.
	uses := make(map[string]int, len(siblings))
	for _, n := range siblings {
		uses[s.similarKey(n.name)]++
	}
	return names.Similar(lists.Filter(siblings, func(n *node) bool { return uses[s.similarKey(n.name)] > 1 }), nameOf)
}

// splitMergeable tells the groups that can become one folder each from those that holds keep apart. A merge
// is blocked if two folders that would meet in it, at any depth, both have to stay.
func (s *subtree) splitMergeable(groups [][]*node) (mergeable, blocked [][]*node, err error) {
	meetings := make([][][]*node, len(groups))
	var all []*node
	for i, group := range groups {
		meetings[i] = [][]*node{group}
		for next := 0; next < len(meetings[i]); next++ {
			var children []*node
			for _, n := range meetings[i][next] {
				if n.totalHolds > n.holds {
					children = append(children, n.children...)
				}
			}
			meetings[i] = append(meetings[i], s.similarAmong(children)...)
			all = append(all, meetings[i][next]...)
		}
	}
	mustStay, err := s.unmergeable(lists.Distinct(all))
	isBlocked := func(meeting []*node) bool {
		return len(lists.Filter(meeting, func(n *node) bool { return mustStay[n] })) > 1
	}
	for i, group := range groups {
		if slices.ContainsFunc(meetings[i], isBlocked) {
			blocked = append(blocked, group)
		} else {
			mergeable = append(mergeable, group)
		}
	}
	return mergeable, blocked, err
}
