package query

import (
	"slices"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// fewParents is how many parents are always worth naming in a query.
const fewParents = 1000

// narrowedBySiblings finds the parents first where a query asks how many children a folder's parent has, as
// that for only children does. It returns the query with a test for those parents, which an index serves.
// If they are so many that a scan will soon fill the page, it returns the query as it is.
func narrowedBySiblings(v *tree.View, q *store.Query) (*store.Query, error) {
	parts := conjuncts(q.Filter)
	i := slices.IndexFunc(parts, comparesParentsCount)
	if i < 0 || q.Anchored() {
		return q, nil
	}
	limit := max(fewParents, q.Limit+q.Offset)
	parents, err := v.Tx.ParentsWith(parts[i].GetCondition(), limit)
	if err != nil || int64(len(parents)) == limit {
		return q, err
	}
	for overlay, ok := v.Reader.(*tree.Overlay); ok; overlay, ok = overlay.Base().(*tree.Overlay) {
		parents = append(parents, overlay.Recounted()...)
	}
	among := &folderv1.Condition{
		Field: folderv1.Field_FIELD_PARENT, Operator: folderv1.Operator_OPERATOR_IN, Texts: parents,
	}
	parts = append(parts, &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: among}})
	narrowed := *q
	narrowed.Filter = &folderv1.Filter{Kind: &folderv1.Filter_All{All: &folderv1.Filters{Filters: parts}}}
	return &narrowed, nil
}

func comparesParentsCount(filter *folderv1.Filter) bool {
	cond := filter.GetCondition()
	return cond.GetField() == folderv1.Field_FIELD_CHILD_COUNT && cond.GetParentHops() == 1 &&
		!cond.GetNegate() && len(cond.GetNumbers()) > 0
}
