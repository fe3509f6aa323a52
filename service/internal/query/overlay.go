package query

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// Over an overlay, SQL narrows and Go decides. Paths, depths, totals and the scope differ there even for
// folders that no change touches, so only tests of a folder's own row can be left to the database.

// Find runs a bound query.
func Find(v *tree.View, q *store.Query) (store.Page, error) {
	q, err := narrowedBySiblings(v, q)
	if err != nil {
		return store.Page{}, err
	}
	if v.Stored() {
		return v.Tx.Find(q)
	}
	e := newEvaluator(v, q)
	matches, err := e.matches(true)
	if err != nil {
		return store.Page{}, err
	}
	return e.page(matches)
}

// aggregate is store.Tx.Aggregate for any view.
func aggregate(
	v *tree.View, q *store.Query, groupBy []folderv1.Field, aggregates []*folderv1.Aggregate,
) ([][]*string, error) {
	if v.Stored() {
		return v.Tx.Aggregate(q, groupBy, aggregates)
	}
	e := newEvaluator(v, q)
	matches, err := e.matches(false)
	if err != nil {
		return nil, err
	}
	return e.groups(matches, groupBy, aggregates)
}

// An evaluator answers one query in Go, with the meaning that the store gives it in SQL.
type evaluator struct {
	view  *tree.View
	query *store.Query
	// roots has the ancestries of the scope's roots, which to the query have no parent.
	roots map[folder.Ancestry]bool
}

func newEvaluator(v *tree.View, q *store.Query) *evaluator {
	e := &evaluator{view: v, query: q, roots: map[folder.Ancestry]bool{}}
	for _, root := range q.Scope.Roots {
		e.roots[root.Ancestry] = !q.Scope.All
	}
	return e
}

func (e *evaluator) inScope(f *folder.Folder) bool {
	if f == nil || e.query.Scope.All {
		return f != nil
	}
	for ancestor := range f.Ancestry.Upward() {
		if e.roots[ancestor] {
			return true
		}
	}
	return false
}

// parentOf returns the id of a folder's parent as the scope sees it.
func (e *evaluator) parentOf(f *folder.Folder) string {
	if f == nil || e.roots[f.Ancestry] {
		return folder.Top.ID
	}
	return f.Parent
}

// matches returns the folders that the query selects. With onePage, it may leave out those after its page.
func (e *evaluator) matches(onePage bool) ([]*folder.Folder, error) {
	candidates, err := e.candidates(onePage)
	if err != nil {
		return nil, err
	}
	search := folder.Fold(e.query.Search)
	candidates = lists.Filter(candidates, func(f *folder.Folder) bool { return e.inScope(f) && e.holdsText(f, search) })
	return e.filter(candidates, e.query.Filter)
}

// candidates returns folders among which are all that matches needs, in the cheapest way that it knows.
func (e *evaluator) candidates(onePage bool) ([]*folder.Folder, error) {
	v, q := e.view, e.query
	ids, parents := q.IDs, []string(nil)
	var roots []*folder.Folder
	for _, cond := range requiredConditions(q.Filter) {
		switch texts := cond.GetTexts(); {
		case cond.GetOperator() == folderv1.Operator_OPERATOR_UNDER:
			if _, exists := q.Subtrees[texts[0]]; exists && texts[0] != folder.Top.ID {
				roots = []*folder.Folder{v.Folder(texts[0])}
			}
		case cond.GetOperator() != folderv1.Operator_OPERATOR_IN:
		case cond.GetField() == folderv1.Field_FIELD_ID && ids == nil:
			ids = append([]string{}, texts...)
		case cond.GetField() == folderv1.Field_FIELD_PARENT:
			parents = lists.Distinct(texts)
		}
	}
	if ids != nil {
		err := v.Load(ids...)
		return lists.Map(lists.Distinct(ids), v.Folder), err
	}
	if err := v.Load(parents...); err != nil {
		return nil, err
	}
	scopeIsMoot := q.Scope.All || parents != nil && !slices.ContainsFunc(parents, func(id string) bool {
		return !e.inScope(v.Folder(id))
	})
	if onePage && scopeIsMoot && isOfOwnRow(q.Filter, rowFields|folder.FieldParent) && sortsByOwnRow(q.Sort) {
		first := *q
		first.Scope, first.Trim = store.Scope{All: true}, nil
		first.Limit, first.Offset = q.Limit+q.Offset+1, 0
		return firstInOrder(v.Reader, v.Tx, first)
	}
	scopeRoots, err := e.scopeRoots()
	if err != nil {
		return nil, err
	}
	if parents != nil {
		children, err := v.Children(parents)
		if slices.Contains(parents, folder.Top.ID) { // To the query, the scope's roots are at the top.
			children = append(children, lists.Filter(scopeRoots, func(f *folder.Folder) bool {
				return !slices.Contains(parents, f.Parent)
			})...)
		}
		return children, err
	}
	var candidates []*folder.Folder
	switch {
	case roots != nil:
	case q.Scope.All:
		roots = []*folder.Folder{folder.Top}
	default:
		roots, candidates = scopeRoots, slices.Clone(scopeRoots)
	}
	err = v.EachBelow(roots, e.rowTest(), func(f *folder.Folder) bool {
		candidates = append(candidates, f)
		return true
	})
	return candidates, err
}

// scopeRoots returns the roots of the scope as they are now. The scope's own copies may have old names.
func (e *evaluator) scopeRoots() ([]*folder.Folder, error) {
	if e.query.Scope.All {
		return nil, nil
	}
	ids := lists.Map(e.query.Scope.Roots, folder.ID)
	err := e.view.Load(ids...)
	return lists.Map(ids, e.view.Folder), err
}

// firstInOrder returns every folder that an overlay touches, and enough of the stored ones to fill a page
// even if all that are touched were among them.
func firstInOrder(reader tree.Reader, tx *store.Tx, q store.Query) ([]*folder.Folder, error) {
	overlay, isOverlay := reader.(*tree.Overlay)
	if !isOverlay {
		page, err := tx.Find(&q)
		return page.Folders, err
	}
	count, folders := overlay.Touched()
	q.Limit += int64(count)
	stored, err := firstInOrder(overlay.Base(), tx, q)
	for _, f := range stored {
		if !overlay.Touches(f.ID) {
			folders = append(folders, overlay.Carried(f))
		}
	}
	return folders, err
}

// rowFields are those that a folder has in an overlay as it has them in the database, unless it is touched.
const rowFields = folder.StoredFields &^ folder.FieldParent

// rowTest returns the part of the query that every match passes in its own row, or nil if there is none.
func (e *evaluator) rowTest() *store.RowTest {
	test := &store.RowTest{}
	if e.query.SearchID == "" {
		test.Search, test.SearchIn = e.query.Search, e.query.SearchIn
	}
	parts := lists.Filter(conjuncts(e.query.Filter), func(part *folderv1.Filter) bool {
		return isOfOwnRow(part, rowFields)
	})
	if parts != nil {
		test.Filter = &folderv1.Filter{Kind: &folderv1.Filter_All{All: &folderv1.Filters{Filters: parts}}}
	} else if test.Search == "" {
		return nil
	}
	return test
}

// conjuncts returns the filters that every match of a filter passes.
func conjuncts(filter *folderv1.Filter) (parts []*folderv1.Filter) {
	if filter.GetAll() == nil && filter.GetKind() != nil {
		return []*folderv1.Filter{filter}
	}
	for _, part := range filter.GetAll().GetFilters() {
		parts = append(parts, conjuncts(part)...)
	}
	return parts
}

// requiredConditions returns the conditions that every match passes, on its own fields.
func requiredConditions(filter *folderv1.Filter) (conditions []*folderv1.Condition) {
	for _, part := range conjuncts(filter) {
		if cond := part.GetCondition(); cond != nil && !cond.GetNegate() && cond.GetParentHops() == 0 {
			conditions = append(conditions, cond)
		}
	}
	return conditions
}

// isOfOwnRow reports whether a filter looks only at some fields of the folder itself.
func isOfOwnRow(filter *folderv1.Filter, fields folder.Fields) bool {
	if cond := filter.GetCondition(); cond != nil {
		isOwn := cond.GetParentHops() == 0 && cond.GetOperator() != folderv1.Operator_OPERATOR_UNDER
		return isOwn && fields.Intersects(folder.FieldOf(cond.GetField()))
	}
	parts := slices.Concat(filter.GetAll().GetFilters(), filter.GetAny().GetFilters())
	return filter.GetChildren() == nil && !slices.ContainsFunc(parts, func(part *folderv1.Filter) bool {
		return !isOfOwnRow(part, fields)
	})
}

func sortsByOwnRow(sort []*folderv1.Sort) bool {
	return !slices.ContainsFunc(sort, func(key *folderv1.Sort) bool {
		return key.GetParentHops() > 0 ||
			!(folder.StoredFields | folder.FieldNaturalName).Intersects(folder.FieldOf(key.GetField()))
	})
}
