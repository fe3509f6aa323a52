package service

import (
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// maxGlobs bounds the patterns in one filter, since each may walk the whole tree.
	maxGlobs = 16
	// maxGlobSubtrees is up to how many subtrees a ** at the end becomes ranges, and is not walked.
	maxGlobSubtrees = 100
)

// A glob is a filter that tests a path against a pattern.
type glob struct {
	filter  *folderv1.Filter
	pattern *pattern
}

func (q *query) addGlob(filter *folderv1.Filter) error {
	if len(q.globs) == maxGlobs {
		return fault.InvalidQuery.Errorf("the filter has more than %d patterns", maxGlobs).WithRepair("put alternatives into one, as in {x:a|b}")
	}
	p, err := parsePattern(filter.GetCondition().GetTexts()[0])
	if failure := refusal(err); failure != nil {
		return fault.InvalidQuery.Errorf("%s", failure.Problem).WithRepair("%s", failure.Repair)
	}
	q.globs = append(q.globs, glob{filter, p})
	return err
}

// bindGlobs replaces each pattern in a query by a test that the store can run.
func (v *view) bindGlobs(q *query) error {
	for _, g := range q.globs {
		given := g.filter.GetCondition()
		test := func(operator folderv1.Operator, ids ...string) *folderv1.Filter {
			return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
				Field: folderv1.Field_FIELD_ID, Operator: operator, Texts: ids, ParentHops: given.GetParentHops(), Negate: given.GetNegate(),
			}}}
		}
		roots, err := v.globSubtrees(g.pattern)
		if err != nil {
			return err
		}
		if roots == nil {
			matches, _, _, err := v.matchPattern(g.pattern)
			if err != nil {
				return err
			}
			g.filter.Kind = test(folderv1.Operator_OPERATOR_IN, mapped(foldersOf(matches), idOf)...).GetKind()
			continue
		}
		tests := &folderv1.Filters{}
		for i := range roots {
			tests.Filters, q.subtrees = append(tests.Filters, test(folderv1.Operator_OPERATOR_UNDER, roots[i])), append(q.subtrees, &roots[i])
		}
		g.filter.Kind = &folderv1.Filter_Any{Any: tests}
		if given.GetNegate() {
			g.filter.Kind = &folderv1.Filter_All{All: tests}
		}
	}
	q.globs = nil
	return nil
}

// globSubtrees returns the ids of a few folders, if all that a pattern matches is all that is below them.
func (v *view) globSubtrees(p *pattern) ([]string, error) {
	last := len(p.levels) - 1
	if last < 0 || !p.levels[last].anyDepth {
		return nil, nil
	}
	roots := []match{{folder: top, captured: make(captured, len(p.captures))}}
	for _, l := range p.levels[:last] {
		if l.anyDepth {
			return nil, nil
		}
		var err error
		if roots, err = v.matchChildren(roots, l); err != nil {
			return nil, err
		}
	}
	readable := filtered(roots, func(m match) bool { return m.folder == top || v.rights.reads(m.folder) })
	if len(roots) == 0 || len(roots) > maxGlobSubtrees || len(readable) < len(roots) {
		return nil, nil
	}
	return mapped(foldersOf(roots), idOf), nil
}

// matchesAll reports whether a pattern, by its form alone, matches every folder: /** and /**/*, say.
func (p *pattern) matchesAll() bool {
	anyDepth, fewest := false, 0
	for i, l := range p.levels {
		if len(l.parts) > 1 || !l.parts[0].wildcard || l.parts[0].regexp != nil {
			return false
		}
		anyDepth = anyDepth || l.anyDepth
		if !l.anyDepth || i == len(p.levels)-1 {
			fewest++
		}
	}
	return anyDepth && fewest == 1
}
