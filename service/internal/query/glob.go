package query

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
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
	pattern *pattern.Pattern
	// matches is how many folders the pattern matched, once it is bound.
	matches int
}

func (q *Query) addGlob(filter *folderv1.Filter) error {
	if len(q.globs) == maxGlobs {
		return fault.InvalidQuery.Errorf("the filter has more than %d patterns", maxGlobs).
			WithRepair("put alternatives into one, as in {x:a|b}")
	}
	p, err := pattern.Parse(filter.GetCondition().GetTexts()[0])
	if failure := fault.Refusal(err); failure != nil {
		return fault.InvalidQuery.Errorf("%s", failure.Problem).WithRepair("%s", failure.Repair)
	}
	q.globs = append(q.globs, glob{filter: filter, pattern: p})
	return err
}

// bindGlobs replaces each pattern in a query by a test that the store can run.
func bindGlobs(v *tree.View, q *Query) error {
	for _, g := range q.globs {
		given := g.filter.GetCondition()
		test := func(operator folderv1.Operator, ids ...string) *folderv1.Filter {
			return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
				Field: folderv1.Field_FIELD_ID, Operator: operator, Texts: ids, ParentHops: given.GetParentHops(),
				Negate: given.GetNegate(),
			}}}
		}
		roots, err := globSubtrees(v, g.pattern)
		if err != nil {
			return err
		}
		if roots == nil {
			matches, err := matchPattern(v, g.pattern)
			if err != nil {
				return err
			}
			g.matches = len(matches)
			q.matched = append(q.matched, g)
			g.filter.Kind = test(folderv1.Operator_OPERATOR_IN, lists.Map(FoldersOf(matches), folder.ID)...).GetKind()
			continue
		}
		tests := &folderv1.Filters{}
		for i := range roots {
			tests.Filters = append(tests.Filters, test(folderv1.Operator_OPERATOR_UNDER, roots[i]))
			q.subtrees = append(q.subtrees, &roots[i])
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
func globSubtrees(v *tree.View, p *pattern.Pattern) ([]string, error) {
	last := len(p.Levels) - 1
	if last < 0 || slices.IndexFunc(p.Levels, func(l pattern.Level) bool { return l.AnyDepth }) != last {
		return nil, nil
	}
	d, err := descend(v, p)
	if err != nil || d.stuck {
		return nil, err
	}
	roots := d.parents
	if err := checkNotAlsoAName(v, p, last, roots); err != nil {
		return nil, err
	}
	if lenient := p.IgnoringCase(); lenient != nil {
		// Where letter case makes a difference, the matches have to be counted for the note.
		if d, err := descend(v, lenient); err != nil || len(d.parents) != len(roots) {
			return nil, nil //nolint:nilerr // Counting them meets the same error.
		}
	}
	readable := lists.Filter(roots, func(m Match) bool { return m.Folder == folder.Top || v.Rights.Reads(m.Folder) })
	if len(roots) > maxGlobSubtrees || len(readable) < len(roots) {
		return nil, nil
	}
	return lists.Map(FoldersOf(roots), folder.ID), nil
}
