package query

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A FileVisitor gets a file, its home, and what a pattern captured on the way to it, which it must copy to keep.
// The file is loaded if it returns true. It must not use the view.
type FileVisitor func(f *store.File, home *folder.Folder, captured pattern.Captured) (keep bool)

// EachFileMatch visits the files in readable folders that a pattern matches, with its last level for their
// names, and that pass a test. It refuses a pattern that may have been meant as the path of one file.
func EachFileMatch(v *tree.View, p *pattern.Pattern, test FileTest, visit FileVisitor) error {
	return searchFiles(v, p, true, test, visit)
}

// searchFiles is EachFileMatch. Unless it is strict, it lets a file be called "*" like the level that matches it.
func searchFiles(v *tree.View, p *pattern.Pattern, strict bool, test FileTest, visit FileVisitor) error {
	if len(p.Levels) == 0 {
		return fault.InvalidPayload.Errorf("from names the top, and no file").WithRepair(`write "/*" for the files there`)
	}
	// The levels before this one match folders a level at a time. The rest match the path on from there.
	first := slices.IndexFunc(p.Levels, func(l pattern.Level) bool { return l.AnyDepth })
	anyDepth := first >= 0
	if !anyDepth {
		first = len(p.Levels) - 1
	}
	roots, err := matchLevels(v, p, first)
	if err != nil || roots == nil {
		return err
	}
	s := &fileSearch{roots: map[folder.Ancestry]Match{}, names: map[folder.Node]string{}}
	if strict {
		s.literal = literalReadings(p, first)
	}
	s.depth = roots[0].Folder.Ancestry.Depth()
	for _, root := range roots {
		s.roots[root.Folder.Ancestry] = root
		s.homes = append(s.homes, root.Folder)
	}
	if anyDepth {
		if err := eachReadableBelow(v, s.roots, s.addFolder); err != nil {
			return err
		}
	}
	homes := lists.Filter(s.homes, func(f *folder.Folder) bool { return v.Rights.At(f.Ancestry).Has(access.Read) })
	captured := make(pattern.Captured, len(p.Captures))
	err = v.EachFileIn(homes, func(f *store.File, home *folder.Folder) bool {
		s.checkName(f.Name)
		if !test(f) {
			return false
		}
		path, root := s.pathTo(home)
		copy(captured, root.Captured)
		return pattern.MatchNames(p.Levels[first:], append(path, f.Name), captured) && visit(f, home, captured)
	})
	if err == nil && s.namesake != "" {
		level := s.literal[folder.NormalizeName(s.namesake)][0]
		return alsoAName(p, level, s.namesake, nil)
	}
	return err
}

// matchLevels matches so many levels of a pattern, of which none is **, against folders.
func matchLevels(v *tree.View, p *pattern.Pattern, levels int) (matches []Match, err error) {
	matches = []Match{{Folder: folder.Top, Captured: make(pattern.Captured, len(p.Captures))}}
	for i, level := range p.Levels[:levels] {
		if err := checkNotAlsoAName(v, p, i, matches); err != nil {
			return nil, err
		}
		if matches, err = matchChildren(v, matches, level); err != nil {
			return nil, err
		}
	}
	return matches, nil
}

// A fileSearch knows the folders at and below some roots of one depth.
type fileSearch struct {
	roots map[folder.Ancestry]Match
	depth int
	homes []*folder.Folder
	names map[folder.Node]string
	// literal has the levels that can also be read as a name, and namesake is a file or folder with such a name.
	literal  map[string][]int
	namesake string
}

func (s *fileSearch) addFolder(f *folder.Folder) (keep bool) {
	if _, known := s.names[f.Ancestry.Node()]; !known {
		s.homes = append(s.homes, f)
	}
	s.names[f.Ancestry.Node()] = f.Name
	s.checkName(f.Name)
	return true
}

func (s *fileSearch) checkName(name string) {
	if len(s.literal) > 0 && s.literal[folder.NormalizeName(name)] != nil {
		s.namesake = name
	}
}

// pathTo returns the names on the way from its root to a folder, and that root.
func (s *fileSearch) pathTo(f *folder.Folder) ([]string, Match) {
	length := f.Ancestry.Depth() - s.depth
	path, ancestor := make([]string, length, length+1), f.Ancestry
	for i := range slices.Backward(path) {
		path[i], ancestor = s.names[ancestor.Node()], ancestor.Parent()
	}
	return path, s.roots[ancestor]
}
