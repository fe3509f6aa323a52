package history

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// historyRoot resolves the folder whose history a request asks for, which may be a deleted one. It reports
// whether the caller may read where that folder is, or last was.
func historyRoot(v *tree.View, s *sight, ref string) (id string, readable bool, err error) {
	id, isID := folder.ParseID(ref)
	if !isID && ref != "" {
		if id, err = resolvePath(v, s, ref); err != nil {
			return "", false, err
		}
	}
	if id == folder.Top.ID {
		return id, true, nil
	}
	reads, err := v.ReadableIDs([]string{id})
	return id, err == nil && reads(id), err
}

// resolvePath returns the folder that has a path, or else the one that was last deleted or merged away there.
func resolvePath(v *tree.View, s *sight, path string) (string, error) {
	folders, missing := v.Resolve([]string{path}, true)
	if missing == nil {
		return folders[0].ID, nil
	}
	if !fault.NotFound.Is(missing) {
		return "", missing
	}
	past := newTimeline(0)
	candidates, err := foldersOnceAt(v, past, path)
	if err != nil {
		return "", err
	}
	readable, err := v.ReadableIDs(candidates)
	if err != nil {
		return "", err
	}
	var found string
	var latest int64
	for _, id := range candidates {
		revision, ever := past.lastSeen(id)
		if ever && revision >= latest && readable(id) && s.sees(past.lineage(revision, id), revision) {
			found, latest = id, revision
		}
	}
	if found == "" {
		return "", missing
	}
	return found, nil
}

// foldersOnceAt follows a path through the folders of today, and through those that have left the tree, each
// under its last parent and name. It returns the latter at the path's end, and loads them into the timeline.
func foldersOnceAt(v *tree.View, past *timeline, path string) (gone []string, err error) {
	names, err := folderpath.Split(path)
	if err != nil {
		return nil, err
	}
	parents := []string{folder.Top.ID}
	for _, name := range names {
		key := folder.NormalizeName(name)
		if gone, err = goneChildren(v, parents, key); err != nil {
			return nil, err
		}
		places := lists.Map(parents, func(id string) folder.Place { return folder.Place{Parent: id, Name: key} })
		present, err := v.FoldersAt(places)
		if err != nil {
			return nil, err
		}
		parents = slices.Clone(gone)
		for _, folders := range present {
			parents = append(parents, lists.Map(folders, folder.ID)...)
		}
	}
	return gone, past.load(v.Tx, gone...)
}

// goneChildren returns the folders that left the tree from under the parents, and whose last name has a key.
func goneChildren(v *tree.View, parents []string, key string) (ids []string, err error) {
	tombstones, err := v.Tx.TombstonesIn(parents)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(tombstones, imageChunk) {
		candidates := lists.Map(chunk, func(t *store.Tombstone) string { return t.ID })
		past := newTimeline(0)
		if err := past.load(v.Tx, candidates...); err != nil {
			return nil, err
		}
		for _, id := range candidates {
			if revision, ever := past.lastSeen(id); ever && past.at(revision)(id).Place().Name == key {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}
