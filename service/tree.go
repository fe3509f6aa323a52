package service

import (
	"cmp"
	"context"
	"strconv"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const outlineFields = fieldName | fieldParent | fieldDepth | fieldChildCount | fieldHolds

func (s folderService) Tree(ctx context.Context, request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	return inView(ctx, s.Service, func(v *view) (*folderv1.TreeResponse, error) {
		root, err := v.resolveRoot(request.GetRoot())
		if err != nil {
			return nil, err
		}
		room, levels := int64(cmp.Or(request.GetLimit(), 500)), cmp.Or(request.GetDepth(), maxDepth)
		response := &folderv1.TreeResponse{StartCount: 1, Revision: v.tx.Revision}
		folders := []*store.Folder{root}
		if root == top {
			if folders, err = v.children(room, top.ID); err != nil {
				return nil, err
			}
			if response.StartCount, err = v.count(&store.Query{Scope: v.rights.scope, Filter: childrenOf(top.ID)}); err != nil {
				return nil, err
			}
			response.Truncated = int64(len(folders)) < response.GetStartCount()
			levels--
		}
		for first := true; len(folders) > 0; first, levels = false, levels-1 {
			shown, err := v.present(folders, &selection{fields: outlineFields, path: first})
			if err != nil {
				return nil, err
			}
			level := mapped(shown, func(f *folderv1.Folder) *folderv1.Node { return &folderv1.Node{Folder: f} })
			response.Nodes = append(response.Nodes, level...)
			if room -= int64(len(level)); levels == 0 {
				room = 0
			}
			if folders, err = v.nextLevel(level, room); err != nil {
				return nil, err
			}
			for _, node := range level {
				response.Truncated = response.GetTruncated() || node.GetCut()
			}
		}
		return response, nil
	})
}

// nextLevel returns as many of the nodes' children as there is room for, in order, and marks the
// nodes whose children it cuts short.
func (v *view) nextLevel(level []*folderv1.Node, room int64) ([]*store.Folder, error) {
	var whole []string
	var wholeCount int64
	var rest []*store.Folder
	for _, node := range level {
		id, count := node.GetFolder().GetId(), node.GetFolder().GetChildCount()
		if node.Cut = count > room; !node.GetCut() && count > 0 {
			whole, wholeCount = append(whole, id), wholeCount+count
		} else if node.GetCut() && room > 0 {
			var err error
			if rest, err = v.children(room, id); err != nil {
				return nil, err
			}
		}
		room -= min(count, room)
	}
	if whole == nil {
		return rest, nil
	}
	children, err := v.children(wholeCount, whole...)
	byParent := map[string][]*store.Folder{}
	for _, child := range children {
		byParent[child.Parent] = append(byParent[child.Parent], child)
	}
	var next []*store.Folder
	for _, id := range whole {
		next = append(next, byParent[id]...)
	}
	return append(next, rest...), err
}

// children returns the first readable children of the parents, by name.
func (v *view) children(limit int64, parents ...string) ([]*store.Folder, error) {
	page, err := v.tx.Find(&store.Query{Scope: v.rights.scope, Filter: childrenOf(parents...), Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_NAME}}, Limit: limit})
	return page.Folders, err
}

func (v *view) count(q *store.Query) (int64, error) {
	rows, err := v.tx.Aggregate(q, nil, []*folderv1.Aggregate{{Function: folderv1.Function_FUNCTION_COUNT}})
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(*rows[0][0], 10, 64)
}
