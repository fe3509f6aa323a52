package service

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A tree gives the folder with an id, in some state of the tree, once it has been loaded.
type tree func(id string) *folder.Folder

// loadAncestors loads all that lineage needs for the folders, a level at a time.
func (v *view) loadAncestors(t tree, folders []*folder.Folder) error {
	seen := map[string]bool{folder.Top.ID: true}
	for len(folders) > 0 {
		var parents []string
		for _, f := range folders {
			if f != nil && !seen[f.Parent] {
				seen[f.Parent], parents = true, append(parents, f.Parent)
			}
		}
		if err := v.tx.Load(parents...); err != nil {
			return err
		}
		folders = lists.Map(parents, t)
	}
	return nil
}

// lineage returns a folder and its ancestors, from the top down. It stops at the depth limit, so it
// ends even in a damaged database where a folder is its own ancestor.
func (t tree) lineage(f *folder.Folder) (lineage []*folder.Folder) {
	for ; f != nil && len(lineage) < folder.MaxDepth; f = t(f.Parent) {
		lineage = append(lineage, f)
	}
	slices.Reverse(lineage)
	return lineage
}

func (t tree) path(f *folder.Folder) string {
	return folderpath.Join(lists.Map(t.lineage(f), func(f *folder.Folder) string { return f.Name }))
}

// pathLabel names a folder in a message by its path, as far as the caller may see it.
func (v *view) pathLabel(f *folder.Folder) (string, error) {
	if !v.rights.Reads(f) {
		return v.rights.Label(f), nil
	}
	err := v.loadAncestors(v.tx.Folder, []*folder.Folder{f})
	return fault.Quote(tree(v.tx.Folder).path(f)) + " (" + f.ID + ")", err
}

// loadTombstoneChains loads the folder or tombstone of each id, then those of the id that next reads
// from that tombstone, and so on. The function that it returns follows such a chain to its first
// folder in the tree, and gives nil if there is none.
func (v *view) loadTombstoneChains(ids []string, next func(*store.Tombstone) string) (func(id string) *folder.Folder, error) {
	seen := map[string]bool{folder.Top.ID: true}
	for len(ids) > 0 {
		if err := v.tx.Load(ids...); err != nil {
			return nil, err
		}
		var gone []string
		for _, id := range ids {
			if !seen[id] && v.tx.Folder(id) == nil {
				seen[id], gone = true, append(gone, id)
			}
		}
		if err := v.tx.LoadTombstones(gone...); err != nil {
			return nil, err
		}
		ids = nil
		for _, id := range gone {
			if t := v.tx.Tombstone(id); t != nil {
				ids = append(ids, next(t))
			}
		}
	}
	return func(id string) *folder.Folder {
		for hops := 0; hops < len(seen) && v.tx.Folder(id) == nil && v.tx.Tombstone(id) != nil; hops++ {
			id = next(v.tx.Tombstone(id))
		}
		return v.tx.Folder(id)
	}, nil
}

// nearestLiveAncestry gives each id's ancestry. For a deleted folder it gives that of the nearest of
// its last ancestors that is in the tree, and for any other id the top's.
func (v *view) nearestLiveAncestry(ids []string) (func(id string) folder.Ancestry, error) {
	nearest, err := v.loadTombstoneChains(ids, func(t *store.Tombstone) string { return t.Parent })
	return func(id string) folder.Ancestry { return cmp.Or(nearest(id), folder.Top).Ancestry }, err
}

// readableIDs tells of each of the ids whether the caller may read where that folder is, or last was.
func (v *view) readableIDs(ids []string) (func(id string) bool, error) {
	if v.rights.Scope.All {
		return func(string) bool { return true }, nil
	}
	ancestryOf, err := v.nearestLiveAncestry(ids)
	return func(id string) bool { return v.rights.At(ancestryOf(id)).Has(access.Read) }, err
}
