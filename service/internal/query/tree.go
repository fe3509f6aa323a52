package query

import (
	"maps"
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const outlineFields = folder.FieldName | folder.FieldParent | folder.FieldDepth | folder.FieldChildCount |
	folder.FieldHolds

// Outline answers a TreeRequest, for a root that the caller may read.
func Outline(v *tree.View, root *folder.Folder, request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	start, err := outlineRoot(v, root)
	if err != nil {
		return nil, err
	}
	o := &outline{view: v, root: start}
	response, err := o.build(request)
	if err != nil {
		return nil, err
	}
	response.Revision = v.Tx.Revision
	shown := lists.Map(response.GetNodes(), (*folderv1.Node).GetFolder)
	folders := lists.Map(shown, func(m *folderv1.Folder) *folder.Folder { return v.Folder(m.GetId()) })
	return response, addTotals(v, shown, folders, folder.FieldIf(request.GetTotals(), folder.TotalFields))
}

func outlineRoot(v *tree.View, root *folder.Folder) (*folderv1.Folder, error) {
	if root == folder.Top {
		count, err := Count(v, &store.Query{Scope: v.Rights.Scope, Filter: childrenOf(folder.Top.ID)})
		return &folderv1.Folder{ChildCount: &count}, err
	}
	shown, err := Present(v, []*folder.Folder{root}, &Selection{fields: outlineFields, path: true})
	if err != nil {
		return nil, err
	}
	return shown[0], nil
}

// firstChildren returns, for each parent, that many of its first readable children.
func firstChildren(v *tree.View, wanted map[string]int64) (map[string][]*folderv1.Folder, error) {
	if limit, isTop := wanted[folder.Top.ID]; isTop { // It is a level by itself.
		folders, err := children(v, limit, folder.Top.ID)
		if err != nil {
			return nil, err
		}
		shown, err := Present(v, folders, &Selection{fields: outlineFields, path: true})
		return map[string][]*folderv1.Folder{folder.Top.ID: shown}, err
	}
	counts, err := v.ChildCounts(slices.Collect(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	// The parents that are listed whole share one query, and each of the others has its own.
	var folders []*folder.Folder
	var whole []string
	var wholeCount int64
	for id, limit := range wanted {
		if limit == counts[id] {
			whole, wholeCount = append(whole, id), wholeCount+limit
			continue
		}
		some, err := children(v, limit, id)
		if err != nil {
			return nil, err
		}
		folders = append(folders, some...)
	}
	if whole != nil {
		all, err := children(v, wholeCount, whole...)
		if err != nil {
			return nil, err
		}
		folders = append(folders, all...)
	}
	shown, err := Present(v, folders, &Selection{fields: outlineFields})
	byParent := map[string][]*folderv1.Folder{}
	for _, m := range shown {
		byParent[m.GetParent()] = append(byParent[m.GetParent()], m)
	}
	return byParent, err
}

// children returns the first readable children of the parents, in natural order.
func children(v *tree.View, limit int64, parents ...string) ([]*folder.Folder, error) {
	page, err := Find(v, &store.Query{Scope: v.Rights.Scope, Filter: childrenOf(parents...),
		Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_NATURAL_NAME}}, Limit: limit})
	return page.Folders, err
}

// Count returns how many folders a query selects.
func Count(v *tree.View, q *store.Query) (int64, error) {
	rows, err := aggregate(v, q, nil, []*folderv1.Aggregate{{Function: folderv1.Function_FUNCTION_COUNT}})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(*rows[0][0], 10, 64)
}
