package service

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const outlineFields = folder.FieldName | folder.FieldParent | folder.FieldDepth | folder.FieldChildCount | folder.FieldHolds

func (s folderService) Tree(ctx context.Context, request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	return inView(ctx, s.Service, func(v *view) (*folderv1.TreeResponse, error) {
		if request.GetAt() != nil {
			return v.treeAt(request)
		}
		return v.presentTree(request)
	})
}

// presentTree outlines the tree as it is.
func (v *view) presentTree(request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	root, err := v.resolveRoot(request.GetRoot())
	if err != nil {
		return nil, err
	}
	o := &outline{children: v.firstChildren}
	if o.root, err = v.outlineRoot(root); err != nil {
		return nil, err
	}
	response, err := o.build(request)
	if err != nil {
		return nil, err
	}
	response.Revision = v.tx.Revision
	shown := lists.Map(response.GetNodes(), (*folderv1.Node).GetFolder)
	folders := lists.Map(shown, func(m *folderv1.Folder) *folder.Folder { return v.tx.Folder(m.GetId()) })
	return response, v.addTotals(shown, folders, folder.FieldIf(request.GetTotals(), folder.TotalFields))
}

func (v *view) outlineRoot(root *folder.Folder) (*folderv1.Folder, error) {
	if root == folder.Top {
		count, err := v.count(&store.Query{Scope: v.rights.Scope, Filter: childrenOf(folder.Top.ID)})
		return &folderv1.Folder{ChildCount: &count}, err
	}
	shown, err := v.present([]*folder.Folder{root}, &selection{fields: outlineFields, path: true})
	if err != nil {
		return nil, err
	}
	return shown[0], nil
}

// firstChildren returns, for each parent, that many of its first readable children.
func (v *view) firstChildren(wanted map[string]int64) (map[string][]*folderv1.Folder, error) {
	if limit, isTop := wanted[folder.Top.ID]; isTop { // It is a level by itself.
		folders, err := v.children(limit, folder.Top.ID)
		if err != nil {
			return nil, err
		}
		shown, err := v.present(folders, &selection{fields: outlineFields, path: true})
		return map[string][]*folderv1.Folder{folder.Top.ID: shown}, err
	}
	counts, err := v.tx.ChildCounts(slices.Collect(maps.Keys(wanted)))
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
		some, err := v.children(limit, id)
		if err != nil {
			return nil, err
		}
		folders = append(folders, some...)
	}
	if whole != nil {
		all, err := v.children(wholeCount, whole...)
		if err != nil {
			return nil, err
		}
		folders = append(folders, all...)
	}
	shown, err := v.present(folders, &selection{fields: outlineFields})
	byParent := map[string][]*folderv1.Folder{}
	for _, m := range shown {
		byParent[m.GetParent()] = append(byParent[m.GetParent()], m)
	}
	return byParent, err
}

// children returns the first readable children of the parents, by name.
func (v *view) children(limit int64, parents ...string) ([]*folder.Folder, error) {
	page, err := v.tx.Find(&store.Query{Scope: v.rights.Scope, Filter: childrenOf(parents...), Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_NAME}}, Limit: limit})
	v.tx.Remember(page.Folders)
	return page.Folders, err
}

func (v *view) count(q *store.Query) (int64, error) {
	rows, err := v.tx.Aggregate(q, nil, []*folderv1.Aggregate{{Function: folderv1.Function_FUNCTION_COUNT}})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(*rows[0][0], 10, 64)
}
