package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
)

// A pattern's matches are in memory all at once, so there are limits on their number and their text.
const (
	maxMatches    = 1_000_000
	maxMatchBytes = 256 << 20
)

// A Match is a folder that a pattern matches, with what the pattern captured on the way to it.
type Match struct {
	Folder   *folder.Folder
	Captured pattern.Captured
}

// matchPattern returns the readable folders that a pattern matches, parents first.
func matchPattern(v *tree.View, p *pattern.Pattern) ([]Match, error) {
	d, err := descend(v, p)
	if err != nil {
		return nil, err
	}
	return d.finish(v, p)
}

// A descent is how far a pattern has been matched a level at a time.
type descent struct {
	// parents are the folders that the levels before level match.
	parents []Match
	level   int
	// stuck says that level matches none of their children. Otherwise it is the first **, or the last level.
	stuck bool
}

func descend(v *tree.View, p *pattern.Pattern) (descent, error) {
	if len(p.Levels) == 0 {
		return descent{}, tree.TopIsNoFolder()
	}
	d := descent{parents: []Match{{Folder: folder.Top, Captured: make(pattern.Captured, len(p.Captures))}}}
	for ; d.level < len(p.Levels)-1 && !p.Levels[d.level].AnyDepth; d.level++ {
		if err := checkNotAlsoAName(v, p, d.level, d.parents); err != nil {
			return d, err
		}
		children, err := matchChildren(v, d.parents, p.Levels[d.level])
		if d.stuck = children == nil; d.stuck || err != nil {
			return d, err
		}
		d.parents = children
	}
	return d, nil
}

// finish matches the remaining levels against folders.
func (d descent) finish(v *tree.View, p *pattern.Pattern) (matches []Match, err error) {
	if d.stuck {
		return nil, nil
	}
	if err := checkNotAlsoAName(v, p, d.level, d.parents); err != nil {
		return nil, err
	}
	if level := p.Levels[d.level]; level.AnyDepth {
		matches, err = matchBelow(v, d.parents, p, d.level)
	} else {
		matches, err = matchChildren(v, d.parents, level)
	}
	// Until here a match may be an ancestor of the caller's folders, of which it sees only the name.
	matches = lists.Filter(matches, func(m Match) bool { return v.Rights.Reads(m.Folder) })
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Folder.Ancestry, b.Folder.Ancestry) })
	return matches, err
}

// matchChildren matches one level against the children of the folders matched so far.
func matchChildren(v *tree.View, parents []Match, l pattern.Level) (matches []Match, err error) {
	byID := make(map[string]Match, len(parents))
	for _, parent := range parents {
		byID[parent.Folder.ID] = parent
	}
	var children []*folder.Folder
	if name, isLiteral := l.Name(); isLiteral {
		name = folder.NormalizeName(name)
		var found map[folder.Place][]*folder.Folder
		found, err = v.FoldersAt(lists.Map(parents, func(m Match) folder.Place {
			return folder.Place{Parent: m.Folder.ID, Name: name}
		}))
		for _, folders := range found {
			children = append(children, folders...)
		}
	} else {
		children, err = v.Children(lists.Map(parents, func(m Match) string { return m.Folder.ID }))
	}
	for _, child := range children {
		if err := v.Tx.Err(); err != nil {
			return nil, err
		}
		into := slices.Clone(byID[child.Parent].Captured)
		if v.Rights.OnPath(child, access.Read) && l.Match(child.Name, into) {
			matches = append(matches, Match{child, into})
		}
	}
	return matches, err
}

// matchBelow matches the levels from a ** on against all that is below the folders matched so far.
func matchBelow(v *tree.View, roots []Match, p *pattern.Pattern, first int) (matches []Match, err error) {
	levels := p.Levels[first:]
	literal := literalReadings(p, first+1)
	var namesakes []*folder.Folder
	// A folder whose own name cannot match is dropped at once.
	var candidates []*folder.Folder
	last := levels[len(levels)-1]
	scratch := slices.Clone(roots[0].Captured)
	bytes := 0
	isFull := func() bool { return len(candidates) > maxMatches || bytes > maxMatchBytes }
	below := newBranches(roots)
	err = below.walk(v, func(f *folder.Folder) (keep bool) {
		if len(literal) > 0 && literal[folder.NormalizeName(f.Name)] != nil {
			namesakes = append(namesakes, f)
		}
		keep = !isFull() && (last.AnyDepth || last.Match(f.Name, scratch))
		if keep {
			candidates = append(candidates, f)
			bytes += f.Bytes()
		}
		return keep
	})
	if err != nil {
		return nil, err
	}
	if isFull() {
		return nil, fault.LimitExceeded.Errorf("the pattern matches more than %d folders, or more than %d MiB of them",
			maxMatches, maxMatchBytes>>20).
			WithRepair("start it further down, or end it with a name")
	}
	for _, f := range namesakes {
		path, _ := below.pathTo(f)
		for _, i := range literal[folder.NormalizeName(f.Name)] {
			// The folder stands where that level would match if the levels up to it match its path.
			if pattern.MatchNames(append(slices.Clone(p.Levels[first:i]), anyName), path, scratch) {
				return nil, alsoAName(p, i, f.Name, lists.Filter([]*folder.Folder{f}, v.Rights.Reads))
			}
		}
	}
	for _, f := range candidates {
		if err := v.Tx.Err(); err != nil {
			return nil, err
		}
		path, root := below.pathTo(f)
		into := slices.Clone(root.Captured)
		if pattern.MatchNames(levels, path, into) {
			matches = append(matches, Match{Folder: f, Captured: into})
		}
	}
	return matches, nil
}

// MatchFrom returns the folders that a step's from names: an id, a plain path or a pattern. It fails
// with NOT_FOUND if there are none, since later steps may count on them, and even then returns the pattern.
func MatchFrom(v *tree.View, from string) (*pattern.Pattern, []Match, error) {
	p, ref := &pattern.Pattern{}, from
	if folderpath.Is(from) {
		var err error
		if p, err = pattern.Parse(from); err != nil {
			return nil, nil, err
		}
		names, isPlain := p.Names()
		if !isPlain {
			matches, err := mustMatch(v, p)
			return p, matches, err
		}
		ref = folderpath.Join(names)
	}
	folders, err := v.Resolve([]string{ref}, false)
	if err != nil {
		return p, nil, fault.WithoutItem(err)
	}
	return p, []Match{{Folder: folders[0]}}, nil
}

func mustMatch(v *tree.View, p *pattern.Pattern) ([]Match, error) {
	d, err := descend(v, p)
	if err != nil {
		return nil, err
	}
	matches, err := d.finish(v, p)
	if err != nil || matches != nil {
		return matches, err
	}
	failed := p.Levels[d.level]
	upTo := p.Text[:failed.End]
	if failed.AnyDepth {
		upTo = p.Text
	}
	failure := fault.NotFound.Errorf("no folder that you may read matches %s", fault.Quote(upTo)).
		WithRepair("correct the pattern, in which only *, **, {x} and {x:REGEX} are special, " +
			"or set optional if there may be no match")
	if err := NoteCase(v, p, 0, func(string) { failure.Repair = CaseRepair }); err != nil {
		return nil, err
	}
	if upTo != p.Text {
		failure.Problem += ", the start of the pattern"
	}
	if name, isLiteral := failed.Name(); isLiteral && len(d.parents) == 1 {
		near, err := v.NearestNames(d.parents[0].Folder, name)
		if err != nil {
			return nil, err
		}
		if near != nil {
			failure.Repair = "the nearest names there are " + strings.Join(near, ", ")
		}
	}
	return nil, failure
}

// FoldersOf returns the folders of some matches.
func FoldersOf(matches []Match) []*folder.Folder {
	return lists.Map(matches, func(m Match) *folder.Folder { return m.Folder })
}
