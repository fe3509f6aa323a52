package history

import (
	"cmp"
	"fmt"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/tree"
)

// A holder's own moves are not history, so a file is known to have been in a folder only when it was filed. If
// that folder stood elsewhere at the start or the end of a diff, the diff shows the file under the path of the
// time, through stand-ins for the folders that differ. No grant lies on a stand-in.

// standIns has such folders by their made-up ids.
type standIns map[string]*folder.Folder

// over adds the stand-ins to a state of the tree.
func (s standIns) over(t tree.Lookup) tree.Lookup {
	return func(id string) *folder.Folder { return cmp.Or(s[id], t(id)) }
}

// anchor returns one side of a filing as the diff shows it. The side is from a revision of the timeline, and
// shown is the tree at the start or the end of the diff.
func (s standIns) anchor(side *folder.Folder, past *timeline, revision int64, shown tree.Lookup) *folder.Folder {
	then := past.at(revision)
	anchored := folder.Clone(side)
	anchored.Parent = folder.Top.ID
	for _, f := range then.Lineage(then(side.Parent)) {
		id := f.ID
		if same := shown(id); same == nil || same.Parent != anchored.Parent {
			id = fmt.Sprint(f.ID, "@", revision)
			s[id] = &folder.Folder{ID: id, Parent: anchored.Parent, Name: f.Name}
		}
		anchored.Parent = id
	}
	return anchored
}
