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

// matchPattern returns the readable folders that a pattern matches, parents first. If there are none,
// it returns the index of the level at which the last were lost, and the folders matched up to there.
func matchPattern(v *tree.View, p *pattern.Pattern) (matches []Match, failedAt int, before []Match, err error) {
	matches = []Match{{Folder: folder.Top, Captured: make(pattern.Captured, len(p.Captures))}}
	for i, l := range p.Levels {
		before = matches
		if err := checkNotAlsoAName(v, p, i, before); err != nil {
			return nil, i, before, err
		}
		if l.AnyDepth {
			matches, err = matchBelow(v, before, p, i)
		} else {
			matches, err = matchChildren(v, before, l)
		}
		if l.AnyDepth || i == len(p.Levels)-1 {
			// Until here a match may be an ancestor of the caller's folders, of which it sees only the name.
			matches = lists.Filter(matches, func(m Match) bool { return v.Rights.Reads(m.Folder) })
			slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Folder.Ancestry, b.Folder.Ancestry) })
			return matches, i, before, err
		}
		if err != nil || matches == nil {
			return nil, i, before, err
		}
	}
	return nil, 0, nil, tree.TopIsNoFolder()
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
	// Of every folder only the name is kept. One whose own name cannot match is dropped at once.
	names := map[folder.Node]string{}
	var candidates []*folder.Folder
	last := levels[len(levels)-1]
	scratch := slices.Clone(roots[0].Captured)
	bytes := 0
	isFull := func() bool { return len(candidates) > maxMatches || bytes > maxMatchBytes }
	visit := func(f *folder.Folder) (keep bool) {
		names[f.Ancestry.Node()] = f.Name
		if len(literal) > 0 && literal[folder.NormalizeName(f.Name)] != nil {
			namesakes = append(namesakes, f)
		}
		keep = !isFull() && (last.AnyDepth || last.Match(f.Name, scratch))
		if keep {
			candidates = append(candidates, f)
			bytes += f.Bytes()
		}
		return keep
	}
	byAncestry := make(map[folder.Ancestry]Match, len(roots))
	for _, root := range roots {
		byAncestry[root.Folder.Ancestry] = root
	}
	depth := roots[0].Folder.Ancestry.Depth()
	if err := eachReadableBelow(v, byAncestry, visit); err != nil {
		return nil, err
	}
	if isFull() {
		return nil, fault.LimitExceeded.Errorf("the pattern matches more than %d folders, or more than %d MiB of them",
			maxMatches, maxMatchBytes>>20).
			WithRepair("start it further down, or end it with a name")
	}
	// below returns the names on the way from its root to a folder, and that root.
	below := func(f *folder.Folder) ([]string, Match) {
		path, ancestor := make([]string, f.Ancestry.Depth()-depth), f.Ancestry
		for i := range slices.Backward(path) {
			path[i], ancestor = names[ancestor.Node()], ancestor.Parent()
		}
		return path, byAncestry[ancestor]
	}
	for _, f := range namesakes {
		path, _ := below(f)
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
		path, root := below(f)
		into := slices.Clone(root.Captured)
		if pattern.MatchNames(levels, path, into) {
			matches = append(matches, Match{Folder: f, Captured: into})
		}
	}
	return matches, nil
}

// eachReadableBelow visits the readable folders below some roots of one depth, and the folders on the
// way down to them. It does not read the subtrees that the caller may not.
func eachReadableBelow(v *tree.View, roots map[folder.Ancestry]Match, visit func(*folder.Folder) bool) error {
	var subtrees []*folder.Folder
	for ancestry, root := range roots {
		if v.Rights.At(ancestry).Has(access.Read) {
			subtrees = append(subtrees, root.Folder)
		}
	}
	isBelowRoot := func(f *folder.Folder) bool {
		_, fromTop := roots[folder.Top.Ancestry]
		for ancestor := range f.Ancestry.Parent().Upward() {
			if _, isRoot := roots[ancestor]; isRoot {
				return true
			}
		}
		return fromTop
	}
	if !v.Rights.Scope.All {
		granted := lists.Filter(v.Rights.Scope.Roots, isBelowRoot)
		if err := v.Load(lists.Map(granted, folder.ID)...); err != nil { // The scope's own copies may have old names.
			return err
		}
		granted = lists.Map(lists.Map(granted, folder.ID), v.Folder)
		if err := v.LoadAncestors(v.Folder, granted); err != nil {
			return err
		}
		var onTheWay []*folder.Folder
		for _, f := range granted {
			subtrees = append(subtrees, f)
			onTheWay = append(onTheWay, tree.Lookup(v.Folder).Lineage(f)...)
		}
		slices.SortFunc(onTheWay, folder.ParentsFirst)
		onTheWay = slices.CompactFunc(onTheWay, func(a, b *folder.Folder) bool { return a.ID == b.ID })
		for _, f := range lists.Filter(onTheWay, isBelowRoot) {
			visit(f)
		}
	}
	return v.EachBelow(subtrees, nil, visit)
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
	matches, failedAt, before, err := matchPattern(v, p)
	if err != nil || matches != nil {
		return matches, err
	}
	caseNote, err := CaseNote(v, p, 0)
	if err != nil {
		return nil, err
	}
	failed := p.Levels[failedAt]
	upTo := p.Text[:failed.End]
	if failed.AnyDepth {
		upTo = p.Text
	}
	failure := fault.NotFound.Errorf("no folder that you may read matches %s", fault.Quote(upTo)).
		WithRepair("correct the pattern, in which only *, **, {x} and {x:REGEX} are special, " +
			"or set optional if there may be no match")
	if caseNote != "" {
		failure.Repair = "an expression heeds case, so start it with (?i) to match in any case"
	}
	if upTo != p.Text {
		failure.Problem += ", the start of the pattern"
	}
	if name, isLiteral := failed.Name(); isLiteral && len(before) == 1 {
		near, err := v.NearestNames(before[0].Folder, name)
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
