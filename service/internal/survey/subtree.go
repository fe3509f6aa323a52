package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/names"
	"github.com/folderd/folderd/service/internal/tree"
)

// nodeBytes is about how much memory a node and the searches' notes on it take, apart from its name.
const nodeBytes = 500

// A node is a folder, with as much of it as the searches need.
type node struct {
	id, name string
	// loose is the name as paths and merges compare it.
	loose    string
	parent   *node
	children []*node
	// readable is false for an ancestor of which the caller sees only the name.
	readable   bool
	hasContent bool
	// hasTwin says that a sibling's name matches loosely.
	hasTwin bool
	// isCode says that programs rely on its name and place, so no search flags it.
	isCode bool
	// holds is the folder's own count, and totalHolds includes all below it.
	holds, totalHolds int64
}

func nameOf(n *node) string { return n.name }

func idOf(n *node) string { return n.id }

func (n *node) path() string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return folderpath.Join(names)
}

func (n *node) depth() (depth int) {
	for ; n.parent != nil; n = n.parent {
		depth++
	}
	return depth
}

// pattern returns the start of a pattern for what is below the folder.
func (n *node) pattern() string {
	if n.parent == nil {
		return ""
	}
	return folderpath.AsPattern(n.path())
}

// A subtree is what the caller may read at and below a root.
type subtree struct {
	view *tree.View
	root *node
	// folders are those below the root, depth first.
	folders []*node
	// parents are the folders that have children, the root included, but no code. The searches judge their children.
	parents []*node
	// rootHasTwin says that the root's path, as a pattern, matches other folders too.
	rootHasTwin bool
	// similarKey returns the key that a name shares with its other spellings and its copies.
	similarKey func(name string) string
}

func readSubtree(v *tree.View, root *folder.Folder) (*subtree, error) {
	roots := []*folder.Folder{root}
	if root == folder.Top && !v.Rights.Scope.All {
		ids := lists.Map(v.Rights.Scope.Roots, folder.ID)
		if err := v.Load(ids...); err != nil { // The scope's own copies may have old names.
			return nil, err
		}
		roots = lists.Map(ids, v.Folder)
	}
	nodes, err := readNodes(v, roots)
	if err != nil {
		return nil, err
	}
	s := &subtree{view: v, root: nodes[root.Ancestry]}
	s.similarKey = remembering(func(name string) string { return names.SimilarKey(names.Unmarked(name)) })
	if s.rootHasTwin, err = hasTwinOnPath(v, root); err != nil {
		return nil, err
	}
	hasHolds, err := v.Tx.HasHolds()
	if err == nil && hasHolds {
		err = v.EachCount(roots, func(at folder.Ancestry, _, holds int64) {
			if n := nodes[at]; n != nil && n.readable && at != folder.Top.Ancestry {
				n.holds += holds
			}
		})
	}
	for n := s.root; n != nil; n = n.parent {
		s.root.isCode = s.root.isCode || isCodeName(n.name)
	}
	s.collect(s.root)
	return s, err
}

// readNodes reads the folders at and below some roots, and their ancestors, and links them.
func readNodes(v *tree.View, roots []*folder.Folder) (map[folder.Ancestry]*node, error) {
	if err := v.LoadAncestors(v.Folder, roots); err != nil {
		return nil, err
	}
	nodes := map[folder.Ancestry]*node{folder.Top.Ancestry: {readable: v.Rights.Scope.All}}
	var full error
	add := func(f *folder.Folder, readable bool) {
		if full = cmp.Or(full, v.Tx.Hold(nodeBytes+2*len(f.Name))); full == nil {
			nodes[f.Ancestry] = &node{
				id:         f.ID,
				name:       f.Name,
				loose:      folder.NormalizeName(f.Name),
				readable:   readable,
				hasContent: folder.ContentFields(f)&^v.Rights.Hidden != 0,
			}
		}
	}
	for _, root := range roots {
		for _, f := range tree.Lookup(v.Folder).Lineage(v.Folder(root.ID)) {
			add(f, v.Rights.Reads(f))
		}
	}
	err := v.EachBelow(roots, nil, func(f *folder.Folder) bool {
		add(f, true)
		return false
	})
	if err = cmp.Or(err, full); err != nil {
		return nil, err
	}
	for ancestry, n := range nodes {
		if ancestry == folder.Top.Ancestry {
			continue
		}
		if n.parent = nodes[ancestry.Parent()]; n.parent != nil { // Only a damaged tree lacks one.
			n.parent.children = append(n.parent.children, n)
		}
	}
	return nodes, nil
}

func hasTwinOnPath(v *tree.View, root *folder.Folder) (bool, error) {
	lineage := tree.Lookup(v.Folder).Lineage(v.Folder(root.ID))
	found, err := v.FoldersAt(lists.Map(lineage, (*folder.Folder).Place))
	for _, folders := range found {
		visible := lists.Filter(folders, func(f *folder.Folder) bool { return v.Rights.OnPath(f, access.Read) })
		if len(visible) > 1 {
			return true, err
		}
	}
	return false, err
}

// collect lists a folder and all below it, and works out what follows from their places.
func (s *subtree) collect(n *node) {
	if n.readable && n != s.root {
		s.folders = append(s.folders, n)
	}
	if n.readable && !n.isCode && len(n.children) > 0 {
		s.parents = append(s.parents, n)
	}
	slices.SortFunc(n.children, func(a, b *node) int {
		return cmp.Or(strings.Compare(a.loose, b.loose), strings.Compare(a.name, b.name), strings.Compare(a.id, b.id))
	})
	n.totalHolds = n.holds
	isProject := slices.ContainsFunc(n.children, func(child *node) bool {
		return slices.Contains(codeRoots, child.name)
	})
	for i, child := range n.children {
		child.isCode = n.isCode || isCodeName(child.name) || isProject && child.name == strings.ToLower(child.name)
		if i > 0 && n.children[i-1].loose == child.loose {
			child.hasTwin = true
			n.children[i-1].hasTwin = true
		}
		s.collect(child)
		n.totalHolds += child.totalHolds
	}
}

var (
	// codeRoots are the folders that mark a software project. Their siblings in small letters belong to it too.
	codeRoots = strings.Fields(".git .hg .svn src node_modules __pycache__ site-packages venv")
	// bundles are the endings of folders that a program treats as one file.
	bundles = strings.Fields(".app .bundle .framework .git .photoslibrary .xcodeproj")
)

func isCodeName(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains(codeRoots, name) || slices.Contains(bundles, path.Ext(name))
}

// unmergeable returns those of the folders that a hold keeps from being merged away.
func (s *subtree) unmergeable(folders []*node) (map[*node]bool, error) {
	held := lists.Filter(folders, func(n *node) bool { return n.holds > 0 })
	holds, err := s.view.Holds(lists.Map(held, idOf))
	mustStay := map[*node]bool{}
	for _, n := range held {
		mustStay[n] = tree.ForbidsMerging(holds[n.id])
	}
	return mustStay, err
}

// remembering returns a function that works out its result once for each name, since names repeat.
func remembering[T any](of func(name string) T) func(name string) T {
	known := map[string]T{}
	return func(name string) T {
		result, isKnown := known[name]
		if !isKnown {
			result = of(name)
			known[name] = result
		}
		return result
	}
}
