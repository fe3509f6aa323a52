package service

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
)

// A pattern's matches are in memory all at once, so there are limits on their number and their text.
const (
	maxMatches    = 1_000_000
	maxMatchBytes = 256 << 20
)

// A match is a folder that a pattern matches, with what the pattern captured on the way to it.
type match struct {
	folder   *folder.Folder
	captured pattern.Captured
}

// matchPattern returns the readable folders that a pattern matches, parents first. If there are none,
// it returns the index of the level at which the last were lost, and the folders matched up to there.
func (v *view) matchPattern(p *pattern.Pattern) (matches []match, failedAt int, before []match, err error) {
	matches = []match{{folder: folder.Top, captured: make(pattern.Captured, len(p.Captures))}}
	for i, l := range p.Levels {
		before = matches
		if l.AnyDepth {
			matches, err = v.matchBelow(before, p.Levels[i:])
		} else {
			matches, err = v.matchChildren(before, l)
		}
		if l.AnyDepth || i == len(p.Levels)-1 {
			// Until here a match may be an ancestor of the caller's folders, of which it sees only the name.
			matches = lists.Filter(matches, func(m match) bool { return v.rights.Reads(m.folder) })
			slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.folder.Ancestry, b.folder.Ancestry) })
			return matches, i, before, err
		}
		if err != nil || matches == nil {
			return nil, i, before, err
		}
	}
	return nil, 0, nil, topIsNoFolder()
}

// matchChildren matches one level against the children of the folders matched so far.
func (v *view) matchChildren(parents []match, l pattern.Level) (matches []match, err error) {
	byID := make(map[string]match, len(parents))
	for _, parent := range parents {
		byID[parent.folder.ID] = parent
	}
	var children []*folder.Folder
	if name, isLiteral := l.Name(); isLiteral {
		name = folder.NormalizeName(name)
		var found map[folder.Place][]*folder.Folder
		found, err = v.tx.FoldersAt(lists.Map(parents, func(m match) folder.Place { return folder.Place{Parent: m.folder.ID, Name: name} }))
		for _, folders := range found {
			children = append(children, folders...)
		}
	} else {
		children, err = v.tx.Children(lists.Map(parents, func(m match) string { return m.folder.ID }))
	}
	for _, child := range children {
		if err := v.tx.Err(); err != nil {
			return nil, err
		}
		into := slices.Clone(byID[child.Parent].captured)
		if v.rights.OnPath(child, access.Read) && l.Match(child.Name, into) {
			matches = append(matches, match{child, into})
		}
	}
	return matches, err
}

// matchBelow matches the levels from a ** on against all that is below the folders matched so far.
func (v *view) matchBelow(roots []match, levels []pattern.Level) (matches []match, err error) {
	// Of every folder only the name is kept. One whose own name cannot match is dropped at once.
	names := map[folder.Node]string{}
	var candidates []*folder.Folder
	last, scratch, bytes := levels[len(levels)-1], slices.Clone(roots[0].captured), 0
	isFull := func() bool { return len(candidates) > maxMatches || bytes > maxMatchBytes }
	visit := func(f *folder.Folder) {
		names[f.Ancestry.Node()] = f.Name
		if !isFull() && (last.AnyDepth || last.Match(f.Name, scratch)) {
			candidates, bytes = append(candidates, f), bytes+f.Bytes()
		}
	}
	byAncestry := make(map[folder.Ancestry]match, len(roots))
	for _, root := range roots {
		byAncestry[root.folder.Ancestry] = root
	}
	depth := roots[0].folder.Ancestry.Depth()
	if err := v.eachReadableBelow(byAncestry, visit); err != nil {
		return nil, err
	}
	if isFull() {
		return nil, fault.LimitExceeded.Errorf("the pattern matches more than %d folders, or more than %d MiB of them", maxMatches, maxMatchBytes>>20).
			WithRepair("start it further down, or end it with a name")
	}
	for _, f := range candidates {
		if err := v.tx.Err(); err != nil {
			return nil, err
		}
		path, ancestor := make([]string, f.Ancestry.Depth()-depth), f.Ancestry
		for i := range slices.Backward(path) {
			path[i], ancestor = names[ancestor.Node()], ancestor.Parent()
		}
		into := slices.Clone(byAncestry[ancestor].captured)
		if pattern.MatchNames(levels, path, into) {
			matches = append(matches, match{f, into})
		}
	}
	return matches, nil
}

// eachReadableBelow visits the readable folders below some roots of one depth, and the folders on the
// way down to them. It does not read the subtrees that the caller may not.
func (v *view) eachReadableBelow(roots map[folder.Ancestry]match, visit func(*folder.Folder)) error {
	var subtrees []folder.Ancestry
	for root := range roots {
		if v.rights.At(root).Has(access.Read) {
			subtrees = append(subtrees, root)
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
	if !v.rights.Scope.All {
		granted := lists.Filter(v.rights.Scope.Roots, isBelowRoot)
		if err := v.tx.Load(lists.Map(granted, folder.ID)...); err != nil { // The scope's own copies may have old names.
			return err
		}
		granted = lists.Map(lists.Map(granted, folder.ID), v.tx.Folder)
		if err := v.loadAncestors(v.tx.Folder, granted); err != nil {
			return err
		}
		var onTheWay []*folder.Folder
		for _, f := range granted {
			subtrees, onTheWay = append(subtrees, f.Ancestry), append(onTheWay, tree(v.tx.Folder).lineage(f)...)
		}
		for _, f := range lists.Filter(lists.Distinct(onTheWay), isBelowRoot) {
			visit(f)
		}
	}
	return v.tx.EachDescendant(subtrees, visit)
}

// matchFrom returns the folders that a step's from names: an id, a plain path or a pattern. It fails
// if there are none, since later steps may count on them.
func (v *view) matchFrom(from string) (*pattern.Pattern, []match, error) {
	p, ref := &pattern.Pattern{}, from
	if folderpath.Is(from) {
		var err error
		if p, err = pattern.Parse(from); err != nil {
			return nil, nil, err
		}
		names, isPlain := p.Names()
		if !isPlain {
			matches, err := v.mustMatch(p)
			return p, matches, err
		}
		ref = folderpath.Join(names)
	}
	folders, err := v.resolve([]string{ref}, false)
	if err != nil {
		return nil, nil, fault.WithoutItem(err)
	}
	return p, []match{{folder: folders[0]}}, nil
}

func (v *view) mustMatch(p *pattern.Pattern) ([]match, error) {
	if err := v.checkNotAlsoAPath(p); err != nil {
		return nil, err
	}
	matches, failedAt, before, err := v.matchPattern(p)
	if err != nil || matches != nil {
		return matches, err
	}
	failed := p.Levels[failedAt]
	upTo := p.Text[:failed.End]
	if failed.AnyDepth {
		upTo = p.Text
	}
	failure := fault.NotFound.Errorf("no folder that you may read matches %s", fault.Quote(upTo)).
		WithRepair("look at the names at that level, and correct the pattern; only *, **, {x} and {x:REGEX} are special in it")
	if upTo != p.Text {
		failure.Problem += ", the start of the pattern"
	}
	if name, isLiteral := failed.Name(); isLiteral && len(before) == 1 {
		near, err := v.nearestNames(before[0].folder, name)
		if err != nil {
			return nil, err
		}
		if near != nil {
			failure.Repair = "the nearest names there are " + strings.Join(near, ", ")
		}
	}
	return nil, failure
}

// checkNotAlsoAPath refuses a pattern whose text is some folder's path, such as /Drafts/*, where a
// folder is called "*". The caller may have copied that path, and not mean a pattern at all.
func (v *view) checkNotAlsoAPath(p *pattern.Pattern) error {
	folders, walks, err := v.locate([]string{p.Text})
	if fault.Refusal(err) != nil { // It is no valid path.
		return nil
	} else if err != nil {
		return err
	}
	literal := walks[0].tie
	if folders[0] != nil {
		literal = folders
	} else if walks[0].taken != len(walks[0].names)-1 {
		return nil
	}
	if literal = lists.Filter(literal, v.rights.Reads); literal == nil {
		return nil
	}
	failure := fault.AmbiguousPath.Errorf("%s is a pattern, and also the path of a folder", fault.Quote(p.Text)).
		WithRepair("for that folder use its id or %s, and for the pattern write it another way, as with a capture of another name", fault.Quote(pattern.Escaper.Replace(p.Text)))
	failure.Detail.Candidates = lists.Map(literal[:min(len(literal), 20)], folder.ID)
	return failure
}
