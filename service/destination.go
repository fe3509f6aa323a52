package service

import (
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/service/internal/pattern"
)

// A template is a step's to: a path with captures to fill in, or a folder given by its id.
type template struct {
	path *pattern.Template
	// folder is set for an id.
	folder *folder.Folder
	// isParent says that it ends in a slash, so each match keeps its name and goes inside.
	isParent bool
}

// parseTemplate parses a step's to, whose captures are those of from.
func (v *view) parseTemplate(to string, from *pattern.Pattern) (*template, error) {
	if !folderpath.Is(to) {
		id, isParent := strings.CutSuffix(to, "/")
		folders, err := v.resolve([]string{id}, false)
		if err != nil {
			return nil, fault.WithoutItem(err)
		}
		if !isParent && !v.rights.Reads(folders[0]) {
			return nil, noFolder(id)
		}
		return &template{folder: folders[0], isParent: isParent}, nil
	}
	path, err := pattern.ParseTemplate(to, from)
	if err != nil {
		return nil, err
	}
	return &template{path: path, isParent: path.IsParent}, nil
}

// fill returns the names in a match's new path.
func (t *template) fill(m match) (names []string, err error) {
	names, err = t.path.Fill(pattern.Values{Captured: m.captured, CreatedAt: time.UnixMicro(m.folder.CreatedAt)})
	if err != nil {
		return nil, err
	}
	if t.isParent || names == nil {
		return append(names, m.folder.Name), nil
	}
	if last := names[len(names)-1]; last != m.folder.Name {
		return names, folder.CheckPathName(last)
	}
	return names, nil
}

// A placement is a folder and the place where a step puts it.
type placement struct {
	// folder is a draft without an ancestry if the step makes it.
	folder       *folder.Folder
	parent, name string
	// isMatch tells a step's own matches from the folders that only follow from them.
	isMatch bool
}

func (p *placement) place() folder.Place {
	return folder.Place{Parent: p.parent, Name: folder.NormalizeName(p.name)}
}

// isThere reports whether the folder already has exactly that parent and name.
func (p *placement) isThere() bool {
	return !isDraft(p.folder) && p.parent == p.folder.Parent && p.name == p.folder.Name
}

// destinations are where a step's matches go.
type destinations struct {
	// matches has a placement for each match, in their order.
	matches []*placement
	// ancestors are the missing folders on the way, parents first.
	ancestors []*folder.Folder
}

// A route is a match on its way down to its destination.
type route struct {
	placement *placement
	walk      *walk // to the new parent
}

// findDestinations works out each match's new parent and name, in the tree as it is before the step.
//
// Where an ancestor is missing but another match is going to that very place, standIn says which
// folder will be there. So a rule that moves a folder and its children keeps them together.
func (w *writer) findDestinations(t *template, matches []match, standIn func(*placement) *folder.Folder) (*destinations, error) {
	d := &destinations{matches: lists.Map(matches, func(m match) *placement { return &placement{folder: m.folder, isMatch: true} })}
	if t.folder != nil {
		for _, p := range d.matches {
			p.parent, p.name = t.folder.Parent, t.folder.Name
			if t.isParent {
				p.parent, p.name = t.folder.ID, p.folder.Name
			}
		}
		return d, nil
	}
	routes := make([]route, len(matches))
	for i, m := range matches {
		names, err := t.fill(m)
		if err != nil {
			return nil, err
		}
		if len(names) > folder.MaxDepth {
			return nil, tooDeep(w.view.rights.Label(m.folder))
		}
		d.matches[i].name = names[len(names)-1]
		routes[i] = route{d.matches[i], &walk{names: names[:len(names)-1], at: folder.Top}}
	}
	for len(routes) > 0 {
		arriving := map[folder.Place]*placement{}
		var going []route
		for _, r := range routes {
			if !r.walk.arrived() {
				going = append(going, r)
				continue
			}
			if r.walk.at.ID != r.placement.folder.Parent && w.isOnlyAName(r.walk.at) {
				return nil, w.view.rights.MayCreateIn(r.walk.at.Ancestry)
			}
			r.placement.parent = r.walk.at.ID
			if place := r.placement.place(); arriving[place] == nil {
				arriving[place] = r.placement
			}
		}
		if err := w.descend(d, going, arriving, standIn); err != nil {
			return nil, err
		}
		routes = going
	}
	return d, nil
}

// isOnlyAName reports whether a folder is an ancestor of the caller's own, whose id it must not learn.
func (w *writer) isOnlyAName(f *folder.Folder) bool {
	return f != folder.Top && !isDraft(f) && w.view.rights.At(f.Ancestry) == 0
}

// descend takes each route one level down, and plans the ancestors that are missing there.
func (w *writer) descend(d *destinations, routes []route, arriving map[folder.Place]*placement, standIn func(*placement) *folder.Folder) error {
	walks := lists.Map(routes, func(r route) *walk { return r.walk })
	stored, err := w.view.candidates(lists.Filter(walks, func(walk *walk) bool { return !isDraft(walk.at) }))
	if err != nil {
		return err
	}
	planned := map[folder.Place]*folder.Folder{}
	for _, walk := range walks {
		place := walk.next()
		walk.choose(stored[place])
		switch {
		case !walk.stuck:
			continue
		case len(walk.tie) > 0:
			return w.view.pathError(walk)
		case planned[place] != nil:
		case arriving[place] != nil:
			planned[place] = standIn(arriving[place])
		case w.isOnlyAName(walk.at):
			return w.view.rights.MayCreateIn(walk.at.Ancestry)
		case len(d.ancestors) == wire.MaxPage:
			return fault.LimitExceeded.Errorf("the destinations need more than %d new parents", wire.MaxPage).WithRepair("narrow from, and do the rest in another plan")
		default:
			if err := folder.CheckPathName(walk.names[walk.taken]); err != nil {
				return err
			}
			planned[place] = &folder.Folder{ID: w.newFolderID(), Parent: walk.at.ID, Name: walk.names[walk.taken]}
			d.ancestors = append(d.ancestors, planned[place])
		}
		walk.enter(planned[place])
	}
	return nil
}

// readableAt returns the readable folders at each placement's place. One that the caller may not read
// is never a destination, and is not in the way.
func (v *view) readableAt(placements []*placement) (map[folder.Place][]*folder.Folder, error) {
	found, err := v.tx.FoldersAt(lists.Map(placements, (*placement).place))
	for place, folders := range found {
		found[place] = lists.Filter(folders, v.rights.Reads)
	}
	return found, err
}
