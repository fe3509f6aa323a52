package query

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// holdsText reports whether a folder passes the query's search, which has been folded.
func (e *evaluator) holdsText(f *folder.Folder, search string) bool {
	if id := e.query.SearchID; search == "" || id != "" && (f.ID == id || e.parentOf(f) == id) {
		return true
	}
	return slices.ContainsFunc(e.query.SearchIn, func(field folderv1.Field) bool {
		return strings.Contains(folder.Fold(textOf(f, field, "")), search)
	})
}

// filter returns those of the folders that pass, in any order.
func (e *evaluator) filter(folders []*folder.Folder, filter *folderv1.Filter) (passed []*folder.Folder, err error) {
	if len(folders) == 0 {
		return nil, e.view.Tx.Err()
	}
	switch kind := filter.GetKind().(type) {
	case *folderv1.Filter_All:
		// The tests that need no reads go first, and leave the others fewer folders.
		for _, cheap := range []bool{true, false} {
			for _, part := range kind.All.GetFilters() {
				if err == nil && isOfOwnRow(part, folder.StoredFields) == cheap {
					folders, err = e.filter(folders, part)
				}
			}
		}
		return folders, err
	case *folderv1.Filter_Any:
		return e.filterAny(folders, kind.Any.GetFilters())
	case *folderv1.Filter_Children:
		return e.filterByChildren(folders, kind.Children)
	case *folderv1.Filter_Condition:
		return e.filterByCondition(folders, kind.Condition)
	}
	return folders, nil
}

func (e *evaluator) filterAny(folders []*folder.Folder, parts []*folderv1.Filter) (passed []*folder.Folder, err error) {
	done := map[*folder.Folder]bool{}
	for _, part := range parts {
		some, err := e.filter(folders, part)
		if err != nil {
			return nil, err
		}
		for _, f := range some {
			done[f] = true
		}
		passed = append(passed, some...)
		folders = lists.Filter(folders, func(f *folder.Folder) bool { return !done[f] })
	}
	return passed, nil
}

func (e *evaluator) filterByChildren(
	folders []*folder.Folder, test *folderv1.Children,
) (passed []*folder.Folder, err error) {
	subjects, err := e.ancestors(folders, test.GetParentHops())
	if err != nil {
		return nil, err
	}
	parents := idsOf(subjects)
	counts := map[string]int64{}
	if test.GetFilter().GetKind() == nil {
		counts, err = e.view.ChildCounts(parents)
	} else {
		var children []*folder.Folder
		children, err = e.view.Children(parents)
		if err == nil {
			children, err = e.filter(children, test.GetFilter())
		}
		for _, child := range children {
			counts[child.Parent]++
		}
	}
	for i, subject := range subjects {
		if has := subject != nil && counts[subject.ID] > 0; has != test.GetNone() {
			passed = append(passed, folders[i])
		}
	}
	return passed, err
}

// idsOf returns the different ids of the folders that are not nil.
func idsOf(folders []*folder.Folder) (ids []string) {
	for _, f := range folders {
		if f != nil {
			ids = append(ids, f.ID)
		}
	}
	return lists.Distinct(ids)
}

// ancestors returns the folder that is so many levels above each, or nil past the top of the scope.
func (e *evaluator) ancestors(folders []*folder.Folder, hops uint32) ([]*folder.Folder, error) {
	for range hops {
		ids := lists.Map(folders, e.parentOf)
		if err := e.view.Load(ids...); err != nil {
			return nil, err
		}
		folders = lists.Map(ids, e.view.Folder)
	}
	return folders, nil
}

func (e *evaluator) filterByCondition(
	folders []*folder.Folder, cond *folderv1.Condition,
) (passed []*folder.Folder, err error) {
	subjects, err := e.ancestors(folders, cond.GetParentHops())
	if err != nil {
		return nil, err
	}
	values, err := e.values(subjects, cond.GetField(), cond.GetKey())
	if err != nil {
		return nil, err
	}
	test := e.comparison(cond)
	for i, value := range values {
		if result, known := test(subjects[i], value); known && result != cond.GetNegate() {
			passed = append(passed, folders[i])
		}
	}
	return passed, e.view.Tx.Err()
}

// A comparison tests a folder's value. As in SQL, the result may be unknown, which passes neither the test
// nor its inverse.
type comparison func(f *folder.Folder, v datum) (result, known bool)

func (e *evaluator) comparison(cond *folderv1.Condition) comparison {
	never := func(*folder.Folder, datum) (bool, bool) { return false, true }
	field := folder.FieldOf(cond.GetField())
	switch operator := cond.GetOperator(); {
	case operator == folderv1.Operator_OPERATOR_NULL:
		isCount := field.Intersects(folder.FieldChildCount | folder.FieldHolds | folder.TotalFields)
		isNumber := field.Intersects(folder.NumberFields | folder.TimeFields)
		return func(_ *folder.Folder, v datum) (bool, bool) {
			return v.null || isCount && v.number == 0 || !isNumber && v.text == "", true
		}
	case operator == folderv1.Operator_OPERATOR_UNDER:
		root, exists := e.query.Subtrees[cond.GetTexts()[0]]
		if !exists {
			return never
		}
		return func(f *folder.Folder, _ datum) (bool, bool) {
			return f != nil && root.Contains(f.Ancestry.Parent()), f != nil
		}
	case field.Intersects(folder.ReferenceFields):
		ids := map[string]bool{}
		for _, id := range cond.GetTexts() {
			if id != folder.Top.ID || field == folder.FieldParent {
				ids[id] = true
			}
		}
		return func(_ *folder.Folder, v datum) (bool, bool) {
			return ids[v.text], !v.null || ids[folder.Top.ID] || len(ids) == 0
		}
	case valueCount(cond) == 0:
		return never
	case field.Intersects(folder.NumberFields | folder.TimeFields):
		test := numberTest(cond)
		return func(_ *folder.Folder, v datum) (bool, bool) { return test(v.number), !v.null }
	}
	test := textTest(cond)
	return func(_ *folder.Folder, v datum) (bool, bool) { return test(v.text), !v.null }
}

func numberTest(cond *folderv1.Condition) func(int64) bool {
	values := slices.Clone(cond.GetNumbers())
	for _, t := range cond.GetTimes() {
		values = append(values, t.AsTime().UnixMicro())
	}
	return func(n int64) bool {
		switch cond.GetOperator() {
		case folderv1.Operator_OPERATOR_LESS:
			return n < values[0]
		case folderv1.Operator_OPERATOR_LESS_OR_EQUAL:
			return n <= values[0]
		case folderv1.Operator_OPERATOR_GREATER:
			return n > values[0]
		case folderv1.Operator_OPERATOR_GREATER_OR_EQUAL:
			return n >= values[0]
		case folderv1.Operator_OPERATOR_BETWEEN:
			return values[0] <= n && n <= values[1]
		}
		return slices.Contains(values, n)
	}
}

func textTest(cond *folderv1.Condition) func(string) bool {
	if cond.GetOperator() == folderv1.Operator_OPERATOR_WORDS {
		words := folder.Words(cond.GetTexts()[0])
		return func(text string) bool {
			text = folder.Unaccent(text)
			return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
		}
	}
	form := func(text string) string { return text }
	if cond.GetIgnoreCase() {
		form = store.Caseless
		const storedFolded = folder.FieldName | folder.FieldDescription | folder.FieldTags
		isEquality := cond.GetOperator() == folderv1.Operator_OPERATOR_IN
		if folder.FieldOf(cond.GetField()).Intersects(storedFolded) && !isEquality {
			form = folder.Fold
		}
	}
	values := map[string]bool{}
	for _, text := range cond.GetTexts() {
		values[form(text)] = true
	}
	first := form(cond.GetTexts()[0])
	if cond.GetField() == folderv1.Field_FIELD_TAGS {
		first = store.JoinTags(first)
	}
	return func(text string) bool {
		switch text = form(text); cond.GetOperator() {
		case folderv1.Operator_OPERATOR_IN:
			return values[text]
		case folderv1.Operator_OPERATOR_STARTS_WITH:
			return strings.HasPrefix(text, first)
		case folderv1.Operator_OPERATOR_ENDS_WITH:
			return strings.HasSuffix(text, first)
		}
		return strings.Contains(text, first)
	}
}
