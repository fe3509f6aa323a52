package query

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
)

// branches are the subtrees below some matches of one depth. Of each folder in them only the name is kept.
type branches struct {
	roots map[folder.Ancestry]Match
	depth int
	names map[folder.Node]string
}

func newBranches(roots []Match) *branches {
	b := &branches{
		roots: make(map[folder.Ancestry]Match, len(roots)),
		depth: roots[0].Folder.Ancestry.Depth(),
		names: map[folder.Node]string{},
	}
	for _, root := range roots {
		b.roots[root.Folder.Ancestry] = root
	}
	return b
}

// walk visits the readable folders below the roots, and the folders on the way down to them. It does not read
// the subtrees that the caller may not.
func (b *branches) walk(v *tree.View, visit func(*folder.Folder) (keep bool)) error {
	var subtrees []*folder.Folder
	for ancestry, root := range b.roots {
		if v.Rights.At(ancestry).Has(access.Read) {
			subtrees = append(subtrees, root.Folder)
		}
	}
	visitNamed := func(f *folder.Folder) bool {
		b.names[f.Ancestry.Node()] = f.Name
		return visit(f)
	}
	if !v.Rights.Scope.All {
		ids := lists.Map(lists.Filter(v.Rights.Scope.Roots, b.contain), folder.ID)
		if err := v.Load(ids...); err != nil { // The scope's own copies may have old names.
			return err
		}
		granted := lists.Map(ids, v.Folder)
		if err := v.LoadAncestors(v.Folder, granted); err != nil {
			return err
		}
		var onTheWay []*folder.Folder
		for _, f := range granted {
			subtrees = append(subtrees, f)
			onTheWay = append(onTheWay, tree.Lookup(v.Folder).Lineage(f)...)
		}
		slices.SortFunc(onTheWay, folder.ParentsFirst)
		onTheWay = slices.CompactFunc(onTheWay, func(x, y *folder.Folder) bool { return x.ID == y.ID })
		for _, f := range lists.Filter(onTheWay, b.contain) {
			visitNamed(f)
		}
	}
	return v.EachBelow(subtrees, nil, visitNamed)
}

// contain reports whether a folder lies below one of the roots.
func (b *branches) contain(f *folder.Folder) bool {
	for ancestor := range f.Ancestry.Parent().Upward() {
		if _, isRoot := b.roots[ancestor]; isRoot {
			return true
		}
	}
	_, fromTop := b.roots[folder.Top.Ancestry]
	return fromTop
}

// pathTo returns the names on the way from its root to a folder that walk has visited, and that root. The
// names have room for one more.
func (b *branches) pathTo(f *folder.Folder) ([]string, Match) {
	length := f.Ancestry.Depth() - b.depth
	path, ancestor := make([]string, length, length+1), f.Ancestry
	for i := range slices.Backward(path) {
		path[i], ancestor = b.names[ancestor.Node()], ancestor.Parent()
	}
	return path, b.roots[ancestor]
}
