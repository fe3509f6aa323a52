package query

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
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
		return fault.InvalidPayload.Errorf("from names the top, and no file").
			WithRepair(`write "/*" for the files there`)
	}
	d, err := descend(v, p)
	if err != nil || d.stuck {
		return err
	}
	// literal has the levels that can also be read as a name, and namesake is a file or folder with such a name.
	var literal map[string][]int
	var namesake string
	if strict {
		literal = literalReadings(p, d.level)
	}
	checkName := func(name string) {
		if len(literal) > 0 && literal[folder.NormalizeName(name)] != nil {
			namesake = name
		}
	}
	below, homes := newBranches(d.parents), FoldersOf(d.parents)
	if p.Levels[d.level].AnyDepth {
		err := below.walk(v, func(f *folder.Folder) (keep bool) {
			homes = append(homes, f)
			checkName(f.Name)
			return true
		})
		if err != nil {
			return err
		}
	}
	captured := make(pattern.Captured, len(p.Captures))
	err = v.EachFileIn(lists.Filter(homes, v.Rights.Reads), func(f *store.File, home *folder.Folder) bool {
		checkName(f.Name)
		if !test(f) {
			return false
		}
		path, root := below.pathTo(home)
		copy(captured, root.Captured)
		return pattern.MatchNames(p.Levels[d.level:], append(path, f.Name), captured) && visit(f, home, captured)
	})
	if err == nil && namesake != "" {
		return alsoAName(p, literal[folder.NormalizeName(namesake)][0], namesake, nil)
	}
	return err
}
