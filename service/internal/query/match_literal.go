package query

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
)

// A caller may have copied a path such as "/Dune {Lee}/CD1", and not mean a pattern at all. So wherever a
// level of a pattern is also the name of a folder in that place, the pattern is refused.

// anyName is the level that matches every name.
var anyName = func() pattern.Level {
	p, _ := pattern.Parse("/*") // This is a valid pattern.
	return p.Levels[0]
}()

// checkNotAlsoAName looks among the children of the folders that the levels before the ith have matched.
func checkNotAlsoAName(v *tree.View, p *pattern.Pattern, i int, parents []Match) error {
	name, isName := p.Levels[i].AsName()
	if !isName {
		return nil
	}
	name = folder.NormalizeName(name)
	places := lists.Map(parents, func(m Match) folder.Place { return folder.Place{Parent: m.Folder.ID, Name: name} })
	found, err := v.FoldersAt(places)
	if err != nil {
		return err
	}
	var namesakes []*folder.Folder
	for _, place := range places {
		namesakes = append(namesakes, lists.Filter(found[place], func(f *folder.Folder) bool {
			return v.Rights.OnPath(f, access.Read)
		})...)
	}
	if namesakes == nil {
		return nil
	}
	return alsoAName(p, i, namesakes[0].Name, lists.Filter(namesakes, v.Rights.Reads))
}

// literalReadings returns the levels from one on that can be read as a name, by that name's loose form.
func literalReadings(p *pattern.Pattern, first int) map[string][]int {
	levels := map[string][]int{}
	for i := first; i < len(p.Levels); i++ {
		if name, isName := p.Levels[i].AsName(); isName {
			loose := folder.NormalizeName(name)
			levels[loose] = append(levels[loose], i)
		}
	}
	return levels
}

// alsoAName is the refusal of a level that is also a name. readable are the folders with it that may be shown.
func alsoAName(p *pattern.Pattern, i int, name string, readable []*folder.Folder) error {
	const repair = "for that name write %s, and for the pattern write that level another way, " +
		"as with a capture of another name"
	failure := fault.AmbiguousPath.
		Errorf("in %s, the level %s is a pattern, and also the name of a folder or file there", fault.Quote(p.Text),
			fault.Quote(name)).
		WithRepair(repair, fault.Quote(p.Escaped(i)))
	failure.Detail.Candidates = lists.Map(readable[:min(len(readable), 20)], folder.ID)
	return failure
}
