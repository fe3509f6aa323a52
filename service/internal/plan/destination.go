package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// A template is a step's to: a path with captures to fill in, or a folder given by its id.
type template struct {
	path *pattern.Template
	// folder is set for an id.
	folder *folder.Folder
	// isParent says that it ends in a slash, so each match keeps its name and goes inside.
	isParent bool
	// isTop says that it is "/" and no more.
	isTop bool
}

// parseTemplate parses a step's to, whose captures are those of from.
func parseTemplate(v *tree.View, to string, from *pattern.Pattern) (*template, error) {
	if !folderpath.Is(to) {
		id, isParent := strings.CutSuffix(to, "/")
		folders, err := v.Resolve([]string{id}, false)
		if err != nil {
			return nil, fault.WithoutItem(err)
		}
		if !isParent && !v.Rights.Reads(folders[0]) {
			return nil, tree.NoFolder(id)
		}
		return &template{folder: folders[0], isParent: isParent}, nil
	}
	path, err := pattern.ParseTemplate(to, from)
	if err != nil {
		return nil, err
	}
	return &template{path: path, isParent: path.IsParent, isTop: to == folderpath.Top}, nil
}

// fill returns the names in a match's new path. There are none if the path is the top itself.
func (t *template) fill(m query.Match, number int) ([]string, error) {
	values := pattern.Values{Captured: m.Captured, Number: number}
	if m.Folder.File == nil || m.Folder.CreatedAt != 0 {
		values.CreatedAt = time.UnixMicro(m.Folder.CreatedAt)
	}
	names, err := t.path.Fill(values)
	if err != nil {
		return nil, err
	}
	if t.isParent {
		return append(names, m.Folder.Name), nil
	}
	if names == nil {
		return nil, nil
	}
	if last := names[len(names)-1]; last != m.Folder.Name {
		return names, folder.CheckPathName(last)
	}
	return names, nil
}

// newPaths returns the names in each match's new path. A {#} counts, in natural order, the matches that
// have one new parent.
func (w *Planner) newPaths(t *template, matches []query.Match) ([][]string, error) {
	paths := make([][]string, len(matches))
	fill := func(i, number int) (err error) {
		paths[i], err = t.fill(matches[i], number)
		if failure := fault.Refusal(err); failure != nil {
			return w.nameUnfilled(failure, t, matches[i:])
		}
		return err
	}
	order := make([]int, len(matches))
	for i := range matches {
		order[i] = i
		if err := fill(i, 1); err != nil {
			return nil, err
		}
	}
	if !t.path.Numbered() {
		return paths, nil
	}
	keys := lists.Map(matches, func(m query.Match) string {
		return folder.NaturalKey(m.Folder.Name) + "\x00" + m.Folder.Name
	})
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	counts := map[string]int{}
	for _, i := range order {
		parent := folderpath.Join(lists.Map(paths[i][:len(paths[i])-1], folder.NormalizeName))
		counts[parent]++
		if err := fill(i, counts[parent]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// nameUnfilled adds to the refusal of the first of some matches its folder, and the others that would be refused.
// So one more call can leave them all out.
func (w *Planner) nameUnfilled(failure *fault.Error, t *template, matches []query.Match) error {
	const mostNamed = 20
	others := lists.Filter(matches[1:], func(m query.Match) bool {
		_, err := t.fill(m, 1)
		return err != nil
	})
	var labels []string
	for _, m := range slices.Concat(matches[:1], others[:min(len(others), mostNamed)]) {
		label, err := w.view.PathLabel(m.Folder)
		if err != nil {
			return err
		}
		labels = append(labels, label)
	}
	if len(others) > mostNamed {
		labels = append(labels, "...")
	}
	failure.Problem = "for " + labels[0] + ", " + failure.Problem
	if others != nil {
		failure.Problem += fmt.Sprintf(" (to also fails for %d more: %s)", len(others), strings.Join(labels[1:], ", "))
	}
	return failure
}

// A placement is a folder and the place where a step puts it.
type placement struct {
	// folder has no ancestry if the step makes it.
	folder       *folder.Folder
	parent, name string
	// isMatch tells a step's own matches from the folders that only follow from them.
	isMatch bool
	// ontoTop says that the match's new path is the top itself. Unless it is merged, it goes inside.
	ontoTop bool
}

func (p *placement) place() folder.Place {
	return folder.Place{Parent: p.parent, Name: folder.NormalizeName(p.name)}
}

// isThere reports whether the folder already has exactly that parent and name.
func (p *placement) isThere() bool {
	return !isPlanned(p.folder) && p.parent == p.folder.Parent && p.name == p.folder.Name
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
	walk      *tree.Walk // to the new parent
}

// findDestinations works out each match's new parent and name, in the tree as it is before the step.
//
// Where an ancestor is missing but another match is going to that very place, standIn says which
// folder will be there. So a rule that moves a folder and its children keeps them together. It is nil
// for files.
func (w *Planner) findDestinations(
	t *template, matches []query.Match, standIn func(*placement) *folder.Folder,
) (*destinations, error) {
	d := &destinations{}
	for _, m := range matches {
		d.matches = append(d.matches, &placement{folder: m.Folder, isMatch: true})
	}
	if t.folder != nil {
		for _, p := range d.matches {
			p.parent, p.name = t.folder.Parent, t.folder.Name
			if t.isParent {
				p.parent, p.name = t.folder.ID, p.folder.Name
			}
		}
		return d, nil
	}
	paths, err := w.newPaths(t, matches)
	if err != nil {
		return nil, err
	}
	if err := w.view.LoadAncestors(w.view.Folder, query.FoldersOf(matches)); err != nil {
		return nil, err
	}
	routes := make([]route, len(matches))
	for i, m := range matches {
		names, p := paths[i], d.matches[i]
		if len(names) > folder.MaxDepth {
			return nil, folder.TooDeep(w.view.Rights.Label(m.Folder))
		}
		if p.ontoTop = names == nil; p.ontoTop {
			names = []string{m.Folder.Name}
		}
		p.name = names[len(names)-1]
		routes[i] = route{p, w.startWalk(m.Folder, names[:len(names)-1])}
	}
	for len(routes) > 0 {
		arriving := map[folder.Place]*placement{}
		var going []route
		for _, r := range routes {
			if !r.walk.Arrived() {
				going = append(going, r)
				continue
			}
			if r.walk.At.ID != r.placement.folder.Parent && w.isOnlyAName(r.walk.At) {
				return nil, w.view.Rights.MayCreateIn(r.walk.At.Ancestry)
			}
			r.placement.parent = r.walk.At.ID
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

// startWalk returns the walk to a match's new parent. As far as the names spell the match's own path, the
// walk follows the match's ancestors. So a folder is renamed in place even below same-named siblings.
func (w *Planner) startWalk(match *folder.Folder, names []string) *tree.Walk {
	walk := &tree.Walk{Names: names, At: folder.Top}
	for _, ancestor := range tree.Lookup(w.view.Folder).Lineage(w.view.Folder(match.Parent)) {
		if walk.Arrived() || ancestor.Name != names[walk.Taken] {
			break
		}
		walk.Enter(ancestor)
	}
	return walk
}

// isOnlyAName reports whether a folder is an ancestor of the caller's own, whose id it must not learn.
func (w *Planner) isOnlyAName(f *folder.Folder) bool {
	return f != folder.Top && !isPlanned(f) && w.view.Rights.At(f.Ancestry) == 0
}

// descend takes each route one level down, and plans the ancestors that are missing there.
func (w *Planner) descend(
	d *destinations, routes []route, arriving map[folder.Place]*placement, standIn func(*placement) *folder.Folder,
) error {
	walks := lists.Map(routes, func(r route) *tree.Walk { return r.walk })
	stored, err := w.view.Candidates(lists.Filter(walks, func(walk *tree.Walk) bool { return !isPlanned(walk.At) }))
	if err != nil {
		return err
	}
	planned := map[folder.Place]*folder.Folder{}
	for _, walk := range walks {
		place := walk.Next()
		walk.Choose(stored[place])
		switch {
		case !walk.Stuck:
			continue
		case len(walk.Tie) > 0:
			return w.view.PathError(walk)
		case planned[place] != nil:
		case arriving[place] != nil && standIn != nil:
			planned[place] = standIn(arriving[place])
		case w.isOnlyAName(walk.At):
			return w.view.Rights.MayCreateIn(walk.At.Ancestry)
		case len(d.ancestors) == wire.MaxPage:
			return fault.LimitExceeded.Errorf("the destinations need more than %d new parents", wire.MaxPage).
				WithRepair("narrow from, and do the rest in another plan")
		default:
			if err := folder.CheckPathName(walk.Names[walk.Taken]); err != nil {
				return err
			}
			planned[place] = &folder.Folder{ID: w.newFolderID(), Parent: walk.At.ID, Name: walk.Names[walk.Taken]}
			d.ancestors = append(d.ancestors, planned[place])
		}
		walk.Enter(planned[place])
	}
	return nil
}

// readableAt returns the readable folders at each placement's place. One that the caller may not read
// is never a destination, and is not in the way.
func readableAt(v *tree.View, placements []*placement) (map[folder.Place][]*folder.Folder, error) {
	found, err := v.FoldersAt(lists.Map(placements, (*placement).place))
	for place, folders := range found {
		found[place] = lists.Filter(folders, v.Rights.Reads)
	}
	return found, err
}
