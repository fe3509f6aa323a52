package web

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// comparedFolders is how many folders each side of a comparison lists at first.
const comparedFolders = 12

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
	rows = max(1, rows*comparedFolders/outlineRows) // Where the effects must make room, so do these lists.
	var errBefore, errAfter error
	c.Before, errBefore = v.children(c.Root.GetId(), treeState{}, rows, "")
	c.After, errAfter = v.children(c.Root.GetId(), after, rows, "")
	if errBefore != nil || errAfter != nil {
		return nil
	}
	c.Before.markDifferences(c.After)
	c.After.markDifferences(c.Before)
	return c
}

// markDifferences marks the folders that another list lacks, or has with another name or other totals.
func (l *folderList) markDifferences(other *folderList) {
	l.Differs = map[string]bool{}
	for _, f := range l.Folders {
		i := slices.IndexFunc(other.Folders, func(o *folderv1.Folder) bool { return o.GetId() == f.GetId() })
		l.Differs[f.GetId()] = i < 0 && other.Next == "" || i >= 0 && !proto.Equal(f, other.Folders[i])
	}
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
