package tree

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// Homes is Survivors for the folders of files, among which may be the top.
func (v *View) Homes(ids []string) (Lookup, error) {
	survivorOf, err := v.Survivors(lists.Distinct(ids))
	return func(id string) *folder.Folder {
		if id == folder.Top.ID {
			return folder.Top
		}
		return survivorOf(id)
	}, err
}

// HomesOf gives the homes of the folders in which some files are wanted, and in which they were reported.
func (v *View) HomesOf(files []*store.File) (Lookup, error) {
	ids := make([]string, 0, 2*len(files))
	for _, f := range files {
		ids = append(ids, f.Wanted, f.Reported)
	}
	return v.Homes(ids)
}

// SameHome reports whether two ids stand for one folder.
func (homeOf Lookup) SameHome(a, b string) bool {
	if a == b {
		return true
	}
	first, second := homeOf(a), homeOf(b)
	return first != nil && second != nil && first.ID == second.ID
}

// Pending reports whether a file's holder has yet to move it.
func (homeOf Lookup) Pending(f *store.File) bool { return !homeOf.SameHome(f.Wanted, f.Reported) }

// Leaf returns a file in the form that a change has it: as a folder without children, inside its home.
func Leaf(f *store.File, home *folder.Folder) *folder.Folder {
	return &folder.Folder{
		ID:        f.Key,
		Parent:    home.ID,
		Name:      f.Name,
		CreatedAt: f.CreatedAt,
		Ancestry:  home.Ancestry.Child(folder.FileNode),
		File:      &folder.File{Holder: f.Holder, ID: f.ID, Wanted: f.Wanted},
	}
}

// FoldersAndLeaves loads some files. It gives the leaf of each, or nil if there is no such file, and also any
// folder that is loaded.
func (v *View) FoldersAndLeaves(keys []string) (Lookup, error) {
	if err := v.LoadFiles(keys...); err != nil {
		return nil, err
	}
	var wanted []string
	for _, key := range keys {
		if f := v.File(key); f != nil {
			wanted = append(wanted, f.Wanted)
		}
	}
	homeOf, err := v.Homes(wanted)
	return func(key string) *folder.Folder {
		if !folder.IsFileKey(key) {
			return v.Folder(key)
		}
		f := v.File(key)
		if f == nil || homeOf(f.Wanted) == nil {
			return nil
		}
		return Leaf(f, homeOf(f.Wanted))
	}, err
}

// FileCounts is how many files each listed hold gains, or loses.
type FileCounts map[store.HoldKey]int64

// Add counts files that come to be wanted in a folder. No hold counts those at the top.
func (c FileCounts) Add(holder, wanted string, files int64) {
	if wanted != folder.Top.ID {
		c[store.HoldKey{Folder: wanted, Holder: holder, Listed: true}] += files
	}
}

// ListedHolds returns the holds that gain or lose files, as they are now. One that is new has a count of 0,
// and no home if its folder has none.
// neighbours has all stored holds that count for the same folders.
func (v *View) ListedHolds(counts FileCounts) (holds, neighbours []store.Hold, err error) {
	var ids, homes []string
	for key, added := range counts {
		if added != 0 {
			holds = append(holds, store.Hold{Folder: key.Folder, Holder: key.Holder, Listed: true, FollowsMerges: true})
			ids = append(ids, key.Folder)
		}
	}
	survivorOf, err := v.Survivors(ids)
	if err != nil {
		return nil, nil, err
	}
	for i, h := range holds {
		if home := survivorOf(h.Folder); home != nil {
			holds[i].Home = home.ID
			homes = append(homes, home.ID)
		}
	}
	byHome, err := v.Holds(lists.Distinct(homes))
	stored := map[store.HoldKey]int64{}
	for _, list := range byHome {
		neighbours = append(neighbours, list...)
	}
	for _, h := range neighbours {
		stored[h.Key()] = h.Count
	}
	for i, h := range holds {
		holds[i].Count = stored[h.Key()]
	}
	return holds, neighbours, err
}

// EachFileIn visits the files whose home is one of the folders, which may include the top. A file for which
// visit returns true is loaded. visit must not use the view.
func (v *View) EachFileIn(homes []*folder.Folder, visit func(f *store.File, home *folder.Folder) (keep bool)) error {
	homeOf := map[string]*folder.Folder{}
	var ids, wanted []string
	for _, home := range homes {
		if home.ID == folder.Top.ID {
			homeOf[home.ID] = home
			wanted = append(wanted, home.ID)
		} else {
			ids = append(ids, home.ID)
		}
	}
	holds, err := v.Holds(ids)
	if err != nil {
		return err
	}
	for _, home := range homes {
		for _, h := range holds[home.ID] {
			if h.Listed && homeOf[h.Folder] == nil {
				homeOf[h.Folder] = home
				wanted = append(wanted, h.Folder)
			}
		}
	}
	return v.EachFile(wanted, func(f *store.File) bool { return visit(f, homeOf[f.Wanted]) })
}
