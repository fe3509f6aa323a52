package query

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
)

// MatchEntries returns the folders that each entry names. A path names all the folders that it matches
// loosely, and may end at an ancestor of the caller's folders. note is told of each pattern that letter case narrows.
func MatchEntries(v *tree.View, entries []pattern.Entry, note func(string)) ([][]*folder.Folder, error) {
	found, err := followEntryPaths(v, entries)
	if err != nil {
		return nil, err
	}
	if err := v.Load(lists.Map(entries, func(e pattern.Entry) string { return e.ID })...); err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if f := v.Folder(entry.ID); f != nil && v.Rights.At(f.Ancestry) != 0 {
			found[i] = append(found[i], f)
		}
		if entry.Pattern == nil {
			continue
		}
		matches, err := matchPattern(v, entry.Pattern)
		if err == nil {
			err = NoteCase(v, entry.Pattern, len(matches), note)
		}
		if err != nil {
			return nil, err
		}
		found[i] = append(found[i], FoldersOf(matches)...)
	}
	return found, nil
}

// followEntryPaths takes the plain paths of all entries down together, a level at a time.
func followEntryPaths(v *tree.View, entries []pattern.Entry) ([][]*folder.Folder, error) {
	type walk struct {
		entry int
		at    *folder.Folder
		names []string
	}
	next := func(w walk) folder.Place {
		return folder.Place{Parent: w.at.ID, Name: folder.NormalizeName(w.names[0])}
	}
	var walks []walk
	for i, entry := range entries {
		for _, names := range entry.Paths {
			if len(names) == 0 {
				return nil, tree.TopIsNoFolder()
			}
			walks = append(walks, walk{i, folder.Top, names})
		}
	}
	found := make([][]*folder.Folder, len(entries))
	for len(walks) > 0 {
		children, err := v.FoldersAt(lists.Map(walks, next))
		if err != nil {
			return nil, err
		}
		var going []walk
		for _, w := range walks {
			for _, child := range children[next(w)] {
				switch {
				case !v.Rights.OnPath(child, access.Everything):
				case len(w.names) == 1:
					found[w.entry] = append(found[w.entry], child)
				default:
					going = append(going, walk{w.entry, child, w.names[1:]})
				}
			}
		}
		walks = going
	}
	return found, nil
}
