package service

import (
	"context"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/store"
)

func (s folderService) Export(ctx context.Context, request *folderv1.ExportRequest, stream folderv1connect.FolderServiceExportServerStream) error {
	_, err := inView(withoutClaim(ctx), s.Service, func(v *view) (any, error) {
		root, err := v.resolveRoot(request.GetRoot())
		if err != nil {
			return nil, err
		}
		scope, roots := store.Subtrees([]*folder.Folder{root}), []*folder.Folder{root}
		if root == folder.Top {
			if scope = v.rights.Scope; !scope.All {
				roots = slices.SortedFunc(slices.Values(scope.Roots), func(a, b *folder.Folder) int { return strings.Compare(string(a.Ancestry), string(b.Ancestry)) })
			}
		}
		total, err := v.count(&store.Query{Scope: scope})
		if err != nil {
			return nil, err
		}
		send := func(folders []*folderv1.Folder) error {
			for _, part := range inMessages(folders) {
				reply := &folderv1.ExportResponse{
					Folders: part, Total: total, HiddenFields: v.rights.Hidden.List(), Revision: v.tx.Revision,
				}
				if err := stream.Send(reply); err != nil {
					return fault.Canceled.Errorf("the reader has gone").Because(err)
				}
			}
			return nil
		}
		if total == 0 {
			return nil, send(nil)
		}
		if err := v.loadAncestors(v.tx.Folder, roots); err != nil {
			return nil, err
		}
		for _, root := range roots {
			if err := v.export(root, send); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	return err
}

// export sends a subtree, a page at a time. Pages get shorter where folders or their paths are long.
func (v *view) export(root *folder.Folder, send func([]*folderv1.Folder) error) error {
	var paths [folder.MaxDepth + 1]string // of the latest folder at each depth, which depth first is an ancestor
	if root != folder.Top {
		paths[root.Ancestry.Depth()-1] = tree(v.tx.Folder).path(v.tx.Folder(root.Parent))
	}
	const firstPage, largestPage, pageBytes = 100, 2000, 8 << 20
	for after, pageSize := folder.Top.Ancestry, firstPage; ; {
		folders, err := v.tx.Walk(root.Ancestry, after, pageSize)
		if err != nil || len(folders) == 0 {
			return err
		}
		shown := v.rights.Show(folders, folder.StoredFields&^v.rights.Hidden)
		bytes := 0
		for i, f := range folders {
			depth := f.Ancestry.Depth()
			paths[depth] = folderpath.Child(paths[depth-1], f.Name)
			shown[i].Path, after = paths[depth], f.Ancestry
			bytes += f.Footprint() + len(paths[depth])
		}
		pageSize = min(largestPage, 1+len(folders)*pageBytes/bytes)
		if err := send(shown); err != nil {
			return err
		}
	}
}
