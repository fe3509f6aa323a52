package query

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// Export sends the readable folders at and below a root, depth first, a page at a time. Each page comes with
// the number of all folders, and there is at least one.
func Export(v *tree.View, root *folder.Folder, send func(page []*folderv1.Folder, total int64) error) error {
	scope, roots := store.Subtrees([]*folder.Folder{root}), []*folder.Folder{root}
	if root == folder.Top {
		scope = v.Rights.Scope
		if !scope.All {
			roots = slices.SortedFunc(slices.Values(scope.Roots), folder.ParentsFirst)
		}
	}
	total, err := Count(v, &store.Query{Scope: scope})
	if err != nil {
		return err
	}
	if total == 0 {
		return send(nil, 0)
	}
	if err := v.LoadAncestors(v.Folder, roots); err != nil {
		return err
	}
	for _, root := range roots {
		if err := exportSubtree(v, root, func(page []*folderv1.Folder) error { return send(page, total) }); err != nil {
			return err
		}
	}
	return nil
}

// exportSubtree sends one subtree. Pages get shorter where folders or their paths are long.
func exportSubtree(v *tree.View, root *folder.Folder, send func([]*folderv1.Folder) error) error {
	next, err := pager(v, root)
	if err != nil {
		return err
	}
	var paths [folder.MaxDepth + 1]string // of the latest folder at each depth, which depth first is an ancestor
	if root != folder.Top {
		paths[root.Ancestry.Depth()-1] = tree.Lookup(v.Folder).Path(v.Folder(root.Parent))
	}
	const firstPage, largestPage, pageBytes = 100, 2000, 8 << 20
	for pageSize := firstPage; ; {
		folders, err := next(pageSize)
		if err != nil || len(folders) == 0 {
			return err
		}
		shown := v.Rights.Show(folders, folder.StoredFields&^v.Rights.Hidden)
		bytes := 0
		for i, f := range folders {
			depth := f.Ancestry.Depth()
			paths[depth] = folderpath.Child(paths[depth-1], f.Name)
			shown[i].Path = paths[depth]
			bytes += f.Footprint() + len(paths[depth])
		}
		pageSize = min(largestPage, 1+len(folders)*pageBytes/bytes)
		if err := send(shown); err != nil {
			return err
		}
	}
}

// pager returns a function that gives the next folders of a subtree. Over an overlay, the subtree has to be
// in memory to be put in order.
func pager(v *tree.View, root *folder.Folder) (func(size int) ([]*folder.Folder, error), error) {
	if v.Stored() {
		var after folder.Ancestry
		return func(size int) ([]*folder.Folder, error) {
			page, err := v.Tx.Walk(root.Ancestry, after, size)
			if len(page) > 0 {
				after = page[len(page)-1].Ancestry
			}
			return page, err
		}, nil
	}
	rest, err := v.Descendants([]*folder.Folder{root})
	if root != folder.Top {
		rest = slices.Insert(rest, 0, v.Folder(root.ID))
	}
	return func(size int) ([]*folder.Folder, error) {
		page := rest[:min(size, len(rest))]
		rest = rest[len(page):]
		return page, nil
	}, err
}
