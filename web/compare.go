package web

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Each side of a comparison lists comparedFolders, which it chooses from the first searchedFolders.
const (
	comparedFolders = 12
	searchedFolders = 1000
)

// A comparison is the inside of one folder, as it is and as a proposal would leave it.
type comparison struct {
	// Root is nil for the top.
	Root          *folderv1.Folder
	Before, After *folderList
}

// compare starts at the deepest folder that has all of a proposal's effects below it. It returns nil if the trees
// cannot be read, since the effects alone are enough to decide on.
func (v *visit) compare(after treeState, preview *folderv1.Preview, rows int) *comparison {
	c := &comparison{}
	if path := sharedParent(preview); path != folderpath.Top {
		c.Root, _ = v.folderAt(path, treeState{}, "path") // In place of a hidden folder, the top will do.
	}
	var errBefore, errAfter error
	c.Before, errBefore = v.children(c.Root.GetId(), treeState{}, searchedFolders, "")
	c.After, errAfter = v.children(c.Root.GetId(), after, searchedFolders, "")
	if errBefore != nil || errAfter != nil {
		return nil
	}
	c.Before.markDifferences(c.After)
	c.After.markDifferences(c.Before)
	rows = max(1, rows*comparedFolders/outlineRows) // Where the effects must make room, so do these lists.
	c.Before.shorten(rows, c.Root.GetId())
	c.After.shorten(rows, c.Root.GetId())
	return c
}

// markDifferences marks the folders that another list lacks, or has with another name or other totals.
func (l *folderList) markDifferences(other *folderList) {
	l.Differs = map[string]bool{}
	others := map[string]*folderv1.Folder{}
	for _, f := range other.Folders {
		others[f.GetId()] = f
	}
	for _, f := range l.Folders {
		there, isListed := others[f.GetId()]
		if !isListed && other.Next == "" || isListed && !proto.Equal(f, there) {
			l.Differs[f.GetId()] = true
		}
	}
}

// shorten keeps so many of a parent's children, and prefers those that differ.
func (l *folderList) shorten(rows int, parent string) {
	if len(l.Folders) <= rows {
		return
	}
	var kept []*folderv1.Folder
	room := rows - len(l.Differs)
	for _, f := range l.Folders {
		if l.Differs[f.GetId()] {
			kept = append(kept, f)
		} else if room > 0 {
			kept = append(kept, f)
			room--
		}
	}
	l.Folders, l.Next, l.Whole = kept[:rows], "", l.Link+parent
}

// sharedParent returns the deepest path that has the old and the new places of an outline below it.
func sharedParent(preview *folderv1.Preview) string {
	var places []string
	for _, branch := range preview.GetBranches() {
		places = append(places, branch.GetPath())
		for _, origin := range branch.GetOrigins() {
			places = append(places, origin.GetPath())
		}
		example := branch.GetExample()
		for _, path := range []string{example.GetBefore(), example.GetAfter(), example.GetMergedIntoPath()} {
			if parent, _ := splitLast(path); path != "" {
				places = append(places, parent)
			}
		}
		if parent, _ := splitLast(branch.GetPath()); branch.GetEffect() != nil {
			places = append(places, parent)
		}
	}
	shared := namesOf(places[0])
	for _, place := range places {
		names := namesOf(place)
		for len(shared) > len(names) || !slices.Equal(shared, names[:len(shared)]) {
			shared = shared[:len(shared)-1]
		}
	}
	return folderpath.Join(shared)
}
