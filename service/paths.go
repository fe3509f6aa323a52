package service

import (
	"cmp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
)

func notAReference(reason fault.Reason, ref string) error {
	return reason.Errorf("%s is neither a folder's id nor a path", fault.Quote(ref)).
		WithRepair(`give a UUID, or a path that starts with "/" (the top is "/")`)
}

// A walk follows a path from the top. It stops short if a name matches no folder, or several.
type walk struct {
	names []string
	at    *folder.Folder
	taken int
	tie   []*folder.Folder
	stuck bool
}

func newWalk(path string) (*walk, error) {
	names, err := folderpath.Split(path)
	if err != nil {
		return nil, err
	}
	if len(names) > folder.MaxDepth {
		return nil, fault.TooDeep.Errorf("the path has %d names, and no folder is more than %d deep", len(names), folder.MaxDepth).
			WithRepair("shorten it")
	}
	return &walk{names: names, at: folder.Top}, nil
}

func (w *walk) arrived() bool { return w.taken == len(w.names) }

func (w *walk) next() folder.Place {
	return folder.Place{Parent: w.at.ID, Name: folder.NormalizeName(w.names[w.taken])}
}

func (w *walk) enter(f *folder.Folder) { w.at, w.taken, w.stuck = f, w.taken+1, false }

// choose takes one step among the folders whose names match loosely.
func (w *walk) choose(matches []*folder.Folder) {
	matches = closestByName(matches, w.names[w.taken])
	if len(matches) == 1 {
		w.enter(matches[0])
		return
	}
	w.stuck, w.tie = true, matches
}

// closestByName narrows folders whose names match loosely to those that match best: exactly, or else
// apart from case, composition and outer spaces.
func closestByName(folders []*folder.Folder, name string) []*folder.Folder {
	if len(folders) < 2 {
		return folders
	}
	if exact := lists.Filter(folders, func(f *folder.Folder) bool { return f.Name == name }); exact != nil {
		return exact
	}
	fold := func(name string) string { return strings.TrimSpace(folder.Fold(name)) }
	if folded := lists.Filter(folders, func(f *folder.Folder) bool { return fold(f.Name) == fold(name) }); folded != nil {
		return folded
	}
	return folders
}

// candidates returns the stored folders that the walks, all together, may step into next.
func (v *view) candidates(walks []*walk) (map[folder.Place][]*folder.Folder, error) {
	found, err := v.tx.FoldersAt(lists.Map(walks, (*walk).next))
	for place, folders := range found {
		found[place] = lists.Filter(folders, func(f *folder.Folder) bool { return v.rights.OnPath(f, access.Everything) })
	}
	return found, err
}

func underway(walks []*walk) []*walk {
	return lists.Filter(walks, func(w *walk) bool { return w != nil && !w.stuck && !w.arrived() })
}

// locate finds the folder that each id or path names: top for "/", and nil if it is missing or the
// caller holds no action on it. For a path it also returns the walk, which can say why.
func (v *view) locate(refs []string) ([]*folder.Folder, []*walk, error) {
	walks, ids := make([]*walk, len(refs)), make([]string, len(refs))
	for i, ref := range refs {
		var err error
		if folderpath.Is(ref) {
			walks[i], err = newWalk(ref)
		} else if id, ok := folder.ParseID(ref); ok {
			ids[i] = id
		} else {
			err = notAReference(fault.InvalidPayload, ref)
		}
		if err != nil {
			return nil, nil, fault.InItem(i, len(refs), err)
		}
	}
	if err := v.tx.Load(ids...); err != nil {
		return nil, nil, err
	}
	for going := underway(walks); going != nil; going = underway(going) {
		found, err := v.candidates(going)
		if err != nil {
			return nil, nil, err
		}
		for _, w := range going {
			w.choose(found[w.next()])
		}
	}
	folders := make([]*folder.Folder, len(refs))
	for i, w := range walks {
		f := v.tx.Folder(ids[i])
		if w != nil && w.arrived() {
			f = w.at
		}
		if f == folder.Top || f != nil && v.rights.At(f.Ancestry) != 0 {
			folders[i] = f
		}
	}
	return folders, walks, nil
}

// resolve is locate for folders that must exist. The top is allowed only if orTop is set.
func (v *view) resolve(refs []string, orTop bool) ([]*folder.Folder, error) {
	folders, walks, err := v.locate(refs)
	for i, f := range folders {
		switch {
		case f == folder.Top && !orTop:
			return nil, fault.InItem(i, len(refs), topIsNoFolder())
		case f == nil:
			return nil, fault.InItem(i, len(refs), v.missing(refs[i], walks[i]))
		}
	}
	return folders, err
}

func topIsNoFolder() error {
	return fault.InvalidPayload.Errorf(`"/" is the top, not a folder`).WithRepair("name the folders in it")
}

// missing explains a reference for which locate found no folder. The walk is nil for an id.
func (v *view) missing(ref string, w *walk) error {
	if w != nil {
		return v.pathError(w)
	}
	return v.namingSurvivor(ref, noFolder(ref))
}

// resolveRoot resolves a folder to read from. An empty reference is the top.
func (v *view) resolveRoot(ref string) (*folder.Folder, error) {
	folders, err := v.resolve([]string{cmp.Or(ref, folderpath.Top)}, true)
	if err != nil {
		return nil, err
	}
	if folders[0] == folder.Top {
		return folder.Top, nil
	}
	return folders[0], v.rights.Need(access.Read, folders[0].Ancestry, "reading %s needs read on it", folders[0])
}

// pathError explains a walk that did not end at a folder of the caller's.
func (v *view) pathError(w *walk) error {
	if w.arrived() {
		return fault.NotFound.Errorf("there is no folder %s that you have access to", fault.Quote(folderpath.Join(w.names))).
			WithRepair("name one of yours, which a read lists")
	}
	missing := fault.Quote(folderpath.Join(w.names[:w.taken+1]))
	if len(w.tie) > 0 {
		// An ancestor of a granted folder shows as a name only, so its id stays out.
		ids := lists.Map(lists.Filter(w.tie, func(f *folder.Folder) bool { return f.Ancestry == "" || v.rights.At(f.Ancestry) != 0 }), folder.ID)
		ids = ids[:min(len(ids), 20)]
		failure := fault.AmbiguousPath.Errorf("%s matches %d folders [%s]", missing, len(w.tie), strings.Join(ids, ", ")).
			WithRepair("use an id in place of the path")
		failure.Detail.Candidates = ids
		return failure
	}
	near, err := v.nearestNames(w.at, w.names[w.taken])
	if err != nil {
		return err
	}
	if near == nil {
		return fault.NotFound.Errorf("there is no folder %s, or you have no access to it", missing).
			WithRepair("check the path, or create the folder")
	}
	return fault.NotFound.Errorf("there is no folder %s, or you have no access to it", missing).
		WithRepair("the nearest names there are %s", strings.Join(near, ", "))
}

func noFolder(ref string) *fault.Error {
	return fault.NotFound.Errorf("there is no folder %s, or you have no access to it", ref).WithRepair("find the right id with a read")
}
