package tree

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

// A Lookup gives the folder with an id, in some state of the tree, once it has been loaded.
type Lookup func(id string) *folder.Folder

// LoadAncestors loads all that Lineage needs for the folders, a level at a time.
func (v *View) LoadAncestors(t Lookup, folders []*folder.Folder) error {
	seen := map[string]bool{folder.Top.ID: true}
	for len(folders) > 0 {
		var parents []string
		for _, f := range folders {
			if f != nil && !seen[f.Parent] {
				seen[f.Parent] = true
				parents = append(parents, f.Parent)
			}
		}
		if err := v.Load(parents...); err != nil {
			return err
		}
		folders = lists.Map(parents, t)
	}
	return nil
}

// Lineage returns a folder and its ancestors, from the top down. It stops at the depth limit, so it
// ends even in a damaged database where a folder is its own ancestor.
func (t Lookup) Lineage(f *folder.Folder) (lineage []*folder.Folder) {
	for ; f != nil && len(lineage) < folder.MaxDepth; f = t(f.Parent) {
		lineage = append(lineage, f)
	}
	slices.Reverse(lineage)
	return lineage
}

// Path returns the path of a folder whose ancestors are loaded.
func (t Lookup) Path(f *folder.Folder) string {
	return folderpath.Join(lists.Map(t.Lineage(f), func(f *folder.Folder) string { return f.Name }))
}

// PathLabel names a folder in a message by its path, as far as the caller may see it.
func (v *View) PathLabel(f *folder.Folder) (string, error) {
	if !v.Rights.Reads(f) {
		return v.Rights.Label(f), nil
	}
	err := v.LoadAncestors(v.Folder, []*folder.Folder{f})
	if f.File != nil {
		return "the file " + fault.Quote(Lookup(v.Folder).Path(f)), err
	}
	return fault.Quote(Lookup(v.Folder).Path(f)) + " (" + f.ID + ")", err
}

// loadTombstoneChains loads the folder or tombstone of each id, then those of the id that next reads
// from that tombstone, and so on. The function that it returns follows such a chain to its first
// folder in the tree, and gives nil if there is none.
func (v *View) loadTombstoneChains(ids []string, next func(*store.Tombstone) string) (Lookup, error) {
	seen := map[string]bool{folder.Top.ID: true}
	for len(ids) > 0 {
		if err := v.Load(ids...); err != nil {
			return nil, err
		}
		var gone []string
		for _, id := range ids {
			if !seen[id] && v.Folder(id) == nil {
				seen[id] = true
				gone = append(gone, id)
			}
		}
		if err := v.LoadTombstones(gone...); err != nil {
			return nil, err
		}
		ids = nil
		for _, id := range gone {
			if t := v.Tombstone(id); t != nil {
				ids = append(ids, next(t))
			}
		}
	}
	return func(id string) *folder.Folder {
		for hops := 0; hops < len(seen) && v.Folder(id) == nil && v.Tombstone(id) != nil; hops++ {
			id = next(v.Tombstone(id))
		}
		return v.Folder(id)
	}, nil
}

// NearestLive gives each id's folder. For a deleted folder it gives the nearest of its last ancestors that
// is in the tree, and for any other id the top.
func (v *View) NearestLive(ids []string) (func(id string) *folder.Folder, error) {
	nearest, err := v.loadTombstoneChains(ids, func(t *store.Tombstone) string { return t.Parent })
	return func(id string) *folder.Folder { return cmp.Or(nearest(id), folder.Top) }, err
}

// ReadableIDs tells of each of the ids whether the caller may read where that folder is, or last was.
func (v *View) ReadableIDs(ids []string) (func(id string) bool, error) {
	if v.Rights.Scope.All {
		return func(string) bool { return true }, nil
	}
	nearest, err := v.NearestLive(ids)
	return func(id string) bool { return v.Rights.At(nearest(id).Ancestry).Has(access.Read) }, err
}

// Within reports whether a folder is the root, or below it.
func (t Lookup) Within(root string, f *folder.Folder) bool {
	return slices.ContainsFunc(t.Lineage(f), func(f *folder.Folder) bool { return f.ID == root })
}
