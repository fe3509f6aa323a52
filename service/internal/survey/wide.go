package survey

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/dates"
)

// maxChildren is how many children a person can still look through.
const maxChildren = 200

// bucketRules returns the ways to divide a wide folder, the best first. Years come first if two thirds of the
// children have one, and share it with others. Codes such as P2001 do not.
func bucketRules(parent *node) []string {
	const initial, twoInitials, year = "{n|ascii|first(1)|upper}", "{n|ascii|first(2)|upper}", "{n|year}"
	dated, years := 0, map[int]bool{}
	for i, n := range parent.children {
		if found, err := dates.Year(n.name, ""); err == nil {
			dated++
			years[found] = true
		} else if 3*(i-dated) > len(parent.children) {
			break
		}
	}
	if 3*dated >= 2*len(parent.children) && dated >= 2*len(years) {
		return []string{year, year + "-{n|month}", initial, twoInitials}
	}
	return []string{initial, year, twoInitials}
}

func findWide(s *subtree) (finding, error) {
	f := finding{summary: fmt.Sprintf("Folders with over %d children.", maxChildren)}
	wide := lists.Filter(s.parents, func(n *node) bool { return len(n.children) > maxChildren })
	// The deepest go first, so that each step's path is still right.
	for _, n := range slices.Backward(wide) {
		if err := s.divide(&f, n); err != nil {
			return f, err
		}
	}
	if f.steps != nil {
		f.summary += " The steps put those into buckets, where initials or years divide them."
	}
	slices.SortStableFunc(wide, func(a, b *node) int { return len(b.children) - len(a.children) })
	for _, n := range wide {
		f.places = append(f.places, place{n, fmt.Sprintf("%d children", len(n.children))})
		f.harm += len(n.children)
	}
	return f, nil
}

// divide adds the step that puts a folder's children into buckets, if some rule leaves no bucket wide.
func (s *subtree) divide(f *finding, parent *node) error {
	for _, rule := range bucketRules(parent) {
		try, err := renaming{to: rule}.try()
		if err != nil {
			return err
		}
		children, divides := intoBuckets(parent, func(name string) string {
			return folder.NormalizeName(try(name).name)
		})
		if !divides || len(f.steps) == maxSingleSteps {
			continue
		}
		sel := s.narrow(children)
		from, to := parent.pattern()+"/{n}", parent.pattern()+"/"+rule+"/"
		f.add(moveStep(&folderv1.RuleStep{From: from, To: to, Query: s.query(sel, below(parent)...)}), sel)
		return nil
	}
	return nil
}

// intoBuckets tells the children that go into a bucket from those that stay: the buckets themselves, those
// that have none, those whose bucket's name belongs to an ordinary folder, and those whose names are taken
// there or by a twin.
func intoBuckets(parent *node, bucketOf func(name string) string) (children reach, divides bool) {
	sizes := map[string]int{}
	for _, n := range parent.children {
		if bucket := bucketOf(n.name); bucket != "" {
			sizes[bucket] = 0
		}
	}
	buckets := len(sizes)
	taken := map[folder.Place]bool{}
	ordinary := map[string]bool{}
	for _, n := range parent.children {
		if _, isBucket := sizes[n.loose]; !isBucket {
			continue
		}
		if n.hasTwin {
			return reach{}, false
		}
		buckets--
		ordinary[n.loose] = isOrdinary(n, bucketOf)
		sizes[n.loose] = len(n.children)
		for _, inside := range n.children {
			taken[folder.Place{Parent: n.loose, Name: inside.loose}] = true
		}
	}
	for _, n := range parent.children {
		bucket := bucketOf(n.name)
		_, isBucket := sizes[n.loose]
		isTaken := n.hasTwin || taken[folder.Place{Parent: bucket, Name: n.loose}]
		if bucket == "" || n.isCode || isBucket || ordinary[bucket] || isTaken {
			children.unwanted = append(children.unwanted, n)
			continue
		}
		children.wanted = append(children.wanted, n)
		if sizes[bucket]++; sizes[bucket] > maxChildren {
			return reach{}, false
		}
	}
	return children, buckets+len(children.unwanted) <= maxChildren
}

// isOrdinary reports whether a folder has the name of an initial's bucket only by chance, as a client named "X"
// does: most of its children do not belong in that bucket, or it has only files. A year's folder takes anything.
func isOrdinary(n *node, bucketOf func(name string) string) bool {
	if utf8.RuneCountInString(n.loose) > 2 {
		return false
	}
	if len(n.children) == 0 {
		return n.holds > 0
	}
	strangers := lists.Filter(n.children, func(child *node) bool { return bucketOf(child.name) != n.loose })
	return 2*len(strangers) > len(n.children)
}
