package tree

import (
	"cmp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
)

// NoParent is the refusal of a parent that is missing, or that the caller has no access to.
func NoParent(id string) *fault.Error {
	return fault.InvalidForeignKey.Errorf("the parent %s does not exist, or you have no access to it", id).
		WithRepair("create it first, or name another")
}

// NotAReference is the refusal of a text that should name a folder.
func NotAReference(reason fault.Reason, ref string) error {
	return reason.Errorf("%s is neither a folder's id nor a path", fault.Quote(ref)).
		WithRepair(`give a UUID, or a path that starts with "/" (the top is "/")`)
}

// A Walk follows a path from the top. It stops short if a name matches no folder, or several.
type Walk struct {
	Names []string
	// At is the folder that the first Taken names lead to.
	At    *folder.Folder
	Taken int
	// Tie has the folders that the next name matches, if there are several.
	Tie   []*folder.Folder
	Stuck bool
}

// NewWalk returns a walk that stands at the top.
func NewWalk(path string) (*Walk, error) {
	names, err := folderpath.Split(path)
	if err != nil {
		return nil, err
	}
	if len(names) > folder.MaxDepth {
		return nil, fault.TooDeep.Errorf("the path has %d names, and no folder is more than %d deep",
			len(names), folder.MaxDepth).
			WithRepair("shorten it")
	}
	return &Walk{Names: names, At: folder.Top}, nil
}

// Arrived reports whether the walk has taken every name.
func (w *Walk) Arrived() bool { return w.Taken == len(w.Names) }

// Next returns the place that the next name stands for.
func (w *Walk) Next() folder.Place {
	return folder.Place{Parent: w.At.ID, Name: folder.NormalizeName(w.Names[w.Taken])}
}

// Enter takes the next name, into a folder.
func (w *Walk) Enter(f *folder.Folder) {
	w.At = f
	w.Taken++
	w.Stuck = false
}

// Choose takes one step among the folders whose names match loosely.
func (w *Walk) Choose(matches []*folder.Folder) {
	matches = ClosestByName(matches, w.Names[w.Taken])
	if len(matches) == 1 {
		w.Enter(matches[0])
		return
	}
	w.Stuck, w.Tie = true, matches
}

// ClosestByName narrows folders whose names match loosely to those that match best: exactly, or else
// apart from case, composition and outer spaces.
func ClosestByName(folders []*folder.Folder, name string) []*folder.Folder {
	if len(folders) < 2 {
		return folders
	}
	if exact := lists.Filter(folders, func(f *folder.Folder) bool { return f.Name == name }); exact != nil {
		return exact
	}
	fold := func(name string) string { return strings.TrimSpace(folder.Fold(name)) }
	folded := lists.Filter(folders, func(f *folder.Folder) bool { return fold(f.Name) == fold(name) })
	if folded != nil {
		return folded
	}
	return folders
}

// Candidates returns the stored folders that the walks, all together, may step into next.
func (v *View) Candidates(walks []*Walk) (map[folder.Place][]*folder.Folder, error) {
	found, err := v.FoldersAt(lists.Map(walks, (*Walk).Next))
	for place, folders := range found {
		found[place] = lists.Filter(folders, func(f *folder.Folder) bool {
			return v.Rights.OnPath(f, access.Everything)
		})
	}
	return found, err
}

func underway(walks []*Walk) []*Walk {
	return lists.Filter(walks, func(w *Walk) bool { return w != nil && !w.Stuck && !w.Arrived() })
}

// Locate finds the folder that each id or path names: top for "/", and nil if it is missing or the
// caller holds no action on it. For a path it also returns the walk, which can say why.
func (v *View) Locate(refs []string) ([]*folder.Folder, []*Walk, error) {
	walks, ids := make([]*Walk, len(refs)), make([]string, len(refs))
	for i, ref := range refs {
		var err error
		if folderpath.Is(ref) {
			walks[i], err = NewWalk(ref)
		} else if id, ok := folder.ParseID(ref); ok {
			ids[i] = id
		} else {
			err = NotAReference(fault.InvalidPayload, ref)
		}
		if err != nil {
			return nil, nil, fault.InItem(i, len(refs), err)
		}
	}
	if err := v.Load(ids...); err != nil {
		return nil, nil, err
	}
	for going := underway(walks); going != nil; going = underway(going) {
		if len(going) == 1 {
			if err := v.loadAhead(going[0]); err != nil {
				return nil, nil, err
			}
		}
		found, err := v.Candidates(going)
		if err != nil {
			return nil, nil, err
		}
		for _, w := range going {
			w.Choose(found[w.Next()])
		}
	}
	folders := make([]*folder.Folder, len(refs))
	for i, w := range walks {
		f := v.Folder(ids[i])
		if w != nil && w.Arrived() {
			f = w.At
		}
		if f == folder.Top || f != nil && v.Rights.At(f.Ancestry) != 0 {
			folders[i] = f
		}
	}
	return folders, walks, nil
}

// loadAhead loads the stored folders along the rest of a walk, which saves a round trip for each level.
func (v *View) loadAhead(w *Walk) error {
	rest := w.Names[w.Taken:]
	if len(rest) < 2 || w.At != folder.Top && w.At.Ancestry.Node().IsProvisional() {
		return nil
	}
	return v.Tx.LoadPlacesAlong(w.At.ID, lists.Map(rest, folder.NormalizeName))
}

// Resolve is Locate for folders that must exist. The top is allowed only if orTop is set.
func (v *View) Resolve(refs []string, orTop bool) ([]*folder.Folder, error) {
	folders, walks, err := v.Locate(refs)
	for i, f := range folders {
		switch {
		case f == folder.Top && !orTop:
			return nil, fault.InItem(i, len(refs), TopIsNoFolder())
		case f == nil:
			return nil, fault.InItem(i, len(refs), v.Missing(refs[i], walks[i]))
		}
	}
	return folders, err
}

// TopIsNoFolder is the refusal of the top where a folder is needed.
func TopIsNoFolder() error {
	return fault.InvalidPayload.Errorf(`"/" is the top, not a folder`).WithRepair("name the folders in it")
}

// Missing explains a reference for which Locate found no folder. The walk is nil for an id.
func (v *View) Missing(ref string, w *Walk) error {
	if w != nil {
		return v.PathError(w)
	}
	return v.NamingSurvivor(ref, NoFolder(ref))
}

// ResolveRoot resolves a folder to read from. An empty reference is the top.
func (v *View) ResolveRoot(ref string) (*folder.Folder, error) {
	folders, err := v.Resolve([]string{cmp.Or(ref, folderpath.Top)}, true)
	if err != nil {
		return nil, err
	}
	if folders[0] == folder.Top {
		return folder.Top, nil
	}
	return folders[0], v.Rights.Need(access.Read, folders[0].Ancestry, "reading %s needs read on it", folders[0])
}

// PathError explains a walk that did not end at a folder of the caller's.
func (v *View) PathError(w *Walk) error {
	if w.Arrived() {
		return fault.NotFound.
			Errorf("there is no folder %s that you have access to", fault.Quote(folderpath.Join(w.Names))).
			WithRepair("name one of yours, which a read lists")
	}
	missing := fault.Quote(folderpath.Join(w.Names[:w.Taken+1]))
	if len(w.Tie) > 0 {
		// An ancestor of a granted folder shows as a name only, so its id stays out.
		mayName := func(f *folder.Folder) bool { return f.Ancestry == "" || v.Rights.At(f.Ancestry) != 0 }
		ids := lists.Map(lists.Filter(w.Tie, mayName), folder.ID)
		ids = ids[:min(len(ids), 20)]
		failure := fault.AmbiguousPath.
			Errorf("%s matches %d folders [%s]", missing, len(w.Tie), strings.Join(ids, ", ")).
			WithRepair("use an id in place of the path")
		failure.Detail.Candidates = ids
		return failure
	}
	near, err := v.NearestNames(w.At, w.Names[w.Taken])
	if err != nil {
		return err
	}
	if near == nil {
		return NoFolder(missing).WithRepair("check the path, or create the folder")
	}
	return NoFolder(missing).WithRepair("the nearest names there are %s", strings.Join(near, ", "))
}

// NoFolder is the refusal of a folder that is missing or out of reach. It does not say which.
func NoFolder(ref string) *fault.Error {
	return fault.NotFound.Errorf("there is no folder %s, or you have no access to it", ref).
		WithRepair("find the right id with a read")
}
