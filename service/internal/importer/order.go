package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// linkParents points each entry at the entry that it names as its parent. Afterwards a parentID is
// a UUID that the file does not have.
func (file *File) linkParents() {
	var byName map[string][]*entry
	var unlinked []*entry
	for _, e := range file.entries {
		// A spreadsheet library writes the parent 1 as 1.0 if the column has empty cells.
		parent := cmp.Or(file.byKey[e.parentID], file.byKey[strings.TrimSuffix(e.parentID, ".0")])
		if parent != nil {
			e.parent, e.parentID = parent, ""
		} else if _, isUUID := folder.ParseID(e.parentID); !isUUID && e.parentID != "" {
			unlinked = append(unlinked, e)
		}
	}
	if unlinked != nil {
		byName = map[string][]*entry{}
		for _, e := range lists.Filter(file.entries, func(e *entry) bool { return !e.fromPath }) {
			name := strings.TrimSpace(e.name)
			byName[name] = append(byName[name], e)
		}
	}
	for _, e := range unlinked {
		file.linkByName(e, byName[strings.TrimSpace(e.parentID)])
		e.parentID = ""
	}
}

// linkByName settles a parent that is no entry's id, given the entries that have it as their name.
func (file *File) linkByName(e *entry, named []*entry) {
	hasIDs, parent := len(file.byKey) > 0, fault.Quote(e.parentID)
	switch {
	case !hasIDs && len(named) == 1:
		e.parent = named[0]
	case !hasIDs && len(named) > 1:
		file.problems.add(e.line, "the parent %s could be the folder on line %d or the one on line %d; "+
			"give the rows ids, or whole paths", parent, named[0].line, named[1].line)
	case e.parentID == "0" || e.parentID == "-1":
		// Databases that number their rows write these for the top.
	case len(named) > 0:
		file.problems.add(e.line, "the parent %s is a row's name, but in a file with ids a parent is an id; "+
			"to link the rows by name, add --column id=", parent)
	default:
		file.mendParent(e, parent, "not in the file; add its row, or say which column has the ids")
	}
}

// order finds cycles, and sorts the entries so that each comes after its parent. One that has no
// parent in the file comes after the entry that waitsFor gives it, if any.
func (file *File) order(waitsFor map[*entry]*entry) {
	const climbing = -1
	above := func(e *entry) *entry {
		if e.parent != nil {
			return e.parent
		}
		return waitsFor[e]
	}
	clearDepths := func(entries []*entry) {
		for _, e := range entries {
			e.depth = 0
		}
	}
	clearDepths(file.entries)
	var chain []*entry
	for _, start := range file.entries {
		for start.depth == 0 {
			at := start
			for chain = chain[:0]; at != nil && at.depth == 0; at = above(at) {
				at.depth = climbing
				chain = append(chain, at)
			}
			if at != nil && at.depth == climbing {
				file.breakCycle(chain[slices.Index(chain, at):], waitsFor)
				clearDepths(chain)
				continue
			}
			for _, e := range slices.Backward(chain) {
				e.depth = 1
				if higher := above(e); higher != nil {
					e.depth += higher.depth
				}
				if e.parent != nil {
					e.parent.hasChildren = true
				}
			}
		}
	}
	slices.SortStableFunc(file.entries, func(a, b *entry) int { return cmp.Compare(a.depth, b.depth) })
}

func (file *File) breakCycle(cycle []*entry, waitsFor map[*entry]*entry) {
	if i := slices.IndexFunc(cycle, func(e *entry) bool { return e.parent == nil }); i >= 0 {
		// The cycle runs through folders that are not in the file, and the editor will refuse it.
		delete(waitsFor, cycle[i])
		return
	}
	first := slices.MinFunc(cycle, func(a, b *entry) int { return cmp.Compare(a.line, b.line) })
	first.parent = nil
	name := fault.Quote(first.name)
	file.mend(first.line,
		fmt.Sprintf("%s is its own ancestor, in a cycle of %d; give it another parent", name, len(cycle)),
		fmt.Sprintf("%s was its own ancestor, in a cycle of %d, so it now goes at the top", name, len(cycle)))
}

// levels returns the sorted entries a depth at a time. It leaves out those past the depth limit,
// of which there may be a million levels.
func (file *File) levels() (levels [][]*entry) {
	for rest := file.entries; len(rest) > 0 && rest[0].depth <= folder.MaxDepth; {
		end, _ := slices.BinarySearchFunc(rest, rest[0].depth+1, func(e *entry, depth int32) int {
			return cmp.Compare(e.depth, depth)
		})
		levels, rest = append(levels, rest[:end]), rest[end:]
	}
	return levels
}

// checkDepth reports the entries at which the file passes the depth limit.
func (file *File) checkDepth() {
	for _, e := range file.entries {
		if e.depth == folder.MaxDepth+1 {
			file.problems.add(e.line, "%v", folder.TooDeep(fault.Quote(e.name)))
		}
	}
}
