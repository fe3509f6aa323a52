package query

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/pattern"
)

// trivial reports whether a filter, by its form alone, matches all folders or none.
func trivial(filter *folderv1.Filter) (all, none bool) {
	switch kind := filter.GetKind().(type) {
	case nil:
		return true, false
	case *folderv1.Filter_All:
		all = true
		for _, part := range kind.All.GetFilters() {
			partAll, partNone := trivial(part)
			all, none = all && partAll, none || partNone
		}
	case *folderv1.Filter_Any:
		none = true
		for _, part := range kind.Any.GetFilters() {
			partAll, partNone := trivial(part)
			all, none = all || partAll, none && partNone
		}
	case *folderv1.Filter_Children:
		_, noChild := trivial(kind.Children.GetFilter())
		return noChild && kind.Children.GetNone(), noChild && !kind.Children.GetNone()
	case *folderv1.Filter_Condition:
		all, none = trivialCondition(kind.Condition)
		if kind.Condition.GetNegate() {
			return none, all
		}
	}
	return all, none
}

func trivialCondition(cond *folderv1.Condition) (all, none bool) {
	field, own := folder.FieldOf(cond.GetField()), cond.GetParentHops() == 0
	switch cond.GetOperator() {
	case folderv1.Operator_OPERATOR_IN:
		possible := func(text string) bool { return text != "" && (field != folder.FieldID || text != folderpath.Top) }
		return false, valueCount(cond) == 0 ||
			own && field.Intersects(folder.FieldID|folder.FieldName) && !slices.ContainsFunc(cond.GetTexts(), possible)
	case folderv1.Operator_OPERATOR_NULL:
		const mayBeNull = folder.FieldParent | folder.FieldDescription | folder.FieldTags | folder.FieldMetadata |
			folder.FieldHolds | folder.FieldChildCount | folder.TotalFields
		return false, own && !field.Intersects(mayBeNull)
	case folderv1.Operator_OPERATOR_CONTAINS, folderv1.Operator_OPERATOR_STARTS_WITH,
		folderv1.Operator_OPERATOR_ENDS_WITH:
		return own && field != folder.FieldTags && cond.GetTexts()[0] == "", field == folder.FieldTags &&
			cond.GetTexts()[0] == ""
	case folderv1.Operator_OPERATOR_UNDER:
		return own && cond.GetTexts()[0] == folderpath.Top, false
	case folderv1.Operator_OPERATOR_GLOB:
		p, err := pattern.Parse(cond.GetTexts()[0])
		return own && err == nil && p.MatchesAll(), false
	case folderv1.Operator_OPERATOR_WORDS:
		return own && len(folder.Words(cond.GetTexts()[0])) == 0, false
	}
	return false, false
}
