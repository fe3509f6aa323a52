package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/store"
)

// A pattern's matches are in memory all at once, so there are limits on their number and their text.
const (
	maxMatches    = 1_000_000
	maxMatchBytes = 256 << 20
)

// A match is a folder that a pattern matches, with what the pattern captured on the way to it.
type match struct {
	folder   *store.Folder
	captured captured
}

// matchPattern returns the readable folders that a pattern matches, parents first. If there are none,
// it returns the index of the level at which the last were lost, and the folders matched up to there.
func (v *view) matchPattern(p *pattern) (matches []match, failedAt int, before []match, err error) {
	matches = []match{{folder: top, captured: make(captured, len(p.captures))}}
	for i, l := range p.levels {
		before = matches
		if l.anyDepth {
			matches, err = v.matchBelow(before, p.levels[i:])
		} else {
			matches, err = v.matchChildren(before, l)
		}
		if l.anyDepth || i == len(p.levels)-1 {
			// Until here a match may be an ancestor of the caller's folders, of which it sees only the name.
			matches = filtered(matches, func(m match) bool { return v.rights.reads(m.folder) })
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
func (v *view) matchChildren(parents []match, l level) (matches []match, err error) {
	byID := make(map[string]match, len(parents))
	for _, parent := range parents {
		byID[parent.folder.ID] = parent
	}
	var children []*store.Folder
	if name, isLiteral := l.name(); isLiteral {
		name = store.NormalizeName(name)
		var found map[store.Place][]*store.Folder
		found, err = v.tx.FoldersAt(mapped(parents, func(m match) store.Place { return store.Place{Parent: m.folder.ID, Name: name} }))
		for _, folders := range found {
			children = append(children, folders...)
		}
	} else {
		children, err = v.tx.Children(mapped(parents, func(m match) string { return m.folder.ID }))
	}
	for _, child := range children {
		if err := v.tx.Err(); err != nil {
			return nil, err
		}
		into := slices.Clone(byID[child.Parent].captured)
		if v.rights.onPath(child, read) && l.matchName(child.Name, into) {
			matches = append(matches, match{child, into})
		}
	}
	return matches, err
}

// matchBelow matches the levels from a ** on against all that is below the folders matched so far.
func (v *view) matchBelow(roots []match, levels []level) (matches []match, err error) {
	// Of every folder only the name is kept. One whose own name cannot match is dropped at once.
	names := map[store.Node]string{}
	var candidates []*store.Folder
	last, scratch, bytes := levels[len(levels)-1], slices.Clone(roots[0].captured), 0
	isFull := func() bool { return len(candidates) > maxMatches || bytes > maxMatchBytes }
	visit := func(f *store.Folder) {
		names[f.Ancestry.Node()] = f.Name
		if !isFull() && (last.anyDepth || last.matchName(f.Name, scratch)) {
			candidates, bytes = append(candidates, f), bytes+f.Bytes()
		}
	}
	byAncestry := make(map[store.Ancestry]match, len(roots))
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
		if matchNames(levels, path, into) {
			matches = append(matches, match{f, into})
		}
	}
	return matches, nil
}

// eachReadableBelow visits the readable folders below some roots of one depth, and the folders on the
// way down to them. It does not read the subtrees that the caller may not.
func (v *view) eachReadableBelow(roots map[store.Ancestry]match, visit func(*store.Folder)) error {
	var subtrees []store.Ancestry
	for root := range roots {
		if v.rights.actionsAt(root).has(read) {
			subtrees = append(subtrees, root)
		}
	}
	isBelowRoot := func(f *store.Folder) bool {
		_, fromTop := roots[top.Ancestry]
		for ancestor := range f.Ancestry.Parent().Upward() {
			if _, isRoot := roots[ancestor]; isRoot {
				return true
			}
		}
		return fromTop
	}
	if !v.rights.scope.All {
		granted := filtered(v.rights.scope.Roots, isBelowRoot)
		if err := v.tx.Load(mapped(granted, idOf)...); err != nil { // The scope's own copies may have old names.
			return err
		}
		granted = mapped(mapped(granted, idOf), v.tx.Folder)
		if err := v.loadAncestors(v.tx.Folder, granted); err != nil {
			return err
		}
		var onTheWay []*store.Folder
		for _, f := range granted {
			subtrees, onTheWay = append(subtrees, f.Ancestry), append(onTheWay, tree(v.tx.Folder).lineage(f)...)
		}
		for _, f := range filtered(distinct(onTheWay), isBelowRoot) {
			visit(f)
		}
	}
	return v.tx.EachDescendant(subtrees, visit)
}

// matchFrom returns the folders that a step's from names: an id, a plain path or a pattern. It fails
// if there are none, since later steps may count on them.
func (v *view) matchFrom(from string) (*pattern, []match, error) {
	p, ref := &pattern{}, from
	if folderpath.Is(from) {
		var err error
		if p, err = parsePattern(from); err != nil {
			return nil, nil, err
		}
		names, isPlain := p.names()
		if !isPlain {
			matches, err := v.mustMatch(p)
			return p, matches, err
		}
		ref = folderpath.Join(names)
	}
	folders, err := v.resolve([]string{ref}, false)
	if err != nil {
		return nil, nil, withoutItem(err)
	}
	return p, []match{{folder: folders[0]}}, nil
}

// withoutItem takes the index from a refusal about a reference that was in no list.
func withoutItem(err error) error {
	if failure := refusal(err); failure != nil {
		failure.Detail.Index = nil
	}
	return err
}

func (v *view) mustMatch(p *pattern) ([]match, error) {
	if err := v.checkNotAlsoAPath(p); err != nil {
		return nil, err
	}
	matches, failedAt, before, err := v.matchPattern(p)
	if err != nil || matches != nil {
		return matches, err
	}
	failed := p.levels[failedAt]
	upTo := p.text[:failed.end]
	if failed.anyDepth {
		upTo = p.text
	}
	failure := fault.NotFound.Errorf("no folder that you may read matches %s", fault.Quote(upTo)).
		WithRepair("look at the names at that level, and correct the pattern; only *, **, {x} and {x:REGEX} are special in it")
	if upTo != p.text {
		failure.Problem += ", the start of the pattern"
	}
	if name, isLiteral := failed.name(); isLiteral && len(before) == 1 {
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
func (v *view) checkNotAlsoAPath(p *pattern) error {
	folders, walks, err := v.locate([]string{p.text})
	if refusal(err) != nil { // It is no valid path.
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
	if literal = filtered(literal, v.rights.reads); literal == nil {
		return nil
	}
	failure := fault.AmbiguousPath.Errorf("%s is a pattern, and also the path of a folder", fault.Quote(p.text)).
		WithRepair("for that folder use its id or %s, and for the pattern write it another way, as with a capture of another name", fault.Quote(patternEscaper.Replace(p.text)))
	failure.Detail.Candidates = mapped(literal[:min(len(literal), 20)], idOf)
	return failure
}
