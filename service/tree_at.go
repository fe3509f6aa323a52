package service

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A pastTree is the tree at a revision. It is today's tree, corrected for the folders that have been
// created, moved, renamed or removed since.
type pastTree struct {
	view     *view
	revision int64
	past     *timeline
	then     tree

	displaced map[string]bool
	// former has the displaced folders by their parent then, and newcomers counts them by their parent now.
	former    map[string][]*folder.Folder
	newcomers map[string]int64
}

// treeAt outlines the tree as it was at a moment.
func (v *view) treeAt(request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	if err := v.rights.MayReview("the tree at a moment"); err != nil {
		return nil, err
	}
	revision, err := v.revisionAt(request.GetAt())
	if err != nil {
		return nil, err
	}
	p, err := v.newPastTree(revision)
	if err != nil {
		return nil, err
	}
	o, err := p.newOutline(cmp.Or(request.GetRoot(), folderpath.Top))
	if err != nil {
		return nil, err
	}
	response, err := o.build(request)
	if err != nil {
		return nil, err
	}
	response.Revision = revision
	if !request.GetTotals() {
		return response, nil
	}
	return response, p.addTotals(lists.Map(response.GetNodes(), (*folderv1.Node).GetFolder))
}

func (v *view) newPastTree(revision int64) (*pastTree, error) {
	p := &pastTree{
		view: v, revision: revision, past: newTimeline(revision),
		displaced: map[string]bool{}, former: map[string][]*folder.Folder{}, newcomers: map[string]int64{},
	}
	p.then = p.past.at(revision)
	changed, err := foldersChanged(v.tx, revision, v.tx.Revision)
	if err != nil {
		return nil, err
	}
	if err := p.past.load(v.tx, slices.Concat(changed, slices.Collect(maps.Keys(v.rights.ByID)))...); err != nil {
		return nil, err
	}
	for _, id := range changed {
		then, now := p.then(id), p.past.present(id)
		if then != nil && now != nil && then.Parent == now.Parent && then.Name == now.Name {
			continue
		}
		p.displaced[id] = true
		if then != nil {
			p.former[then.Parent] = append(p.former[then.Parent], then)
		}
		if now != nil {
			p.newcomers[now.Parent]++
		}
	}
	return p, nil
}

// inReach reports whether a folder stood where the caller reviews. One that was in a cycle, which only
// a damaged tree has, stood nowhere.
func (p *pastTree) inReach(id string) bool {
	lineage := p.then.lineage(p.then(id))
	return lineage != nil && lineage[0].Parent == folder.Top.ID && heldIn(p.view.rights, p.then, id).Has(access.SeesPast)
}

func (p *pastTree) stayed(f *folder.Folder) bool { return !p.displaced[f.ID] }

// newOutline returns the outline that starts at a folder, or at the highest folders in the caller's reach.
func (p *pastTree) newOutline(ref string) (*outline, error) {
	o := &outline{children: p.firstChildren}
	if ref != folderpath.Top {
		root, err := p.resolve(ref)
		if err != nil {
			return nil, err
		}
		shown, err := p.present([]*folder.Folder{root}, true)
		if err != nil {
			return nil, err
		}
		o.root = shown[0]
		return o, nil
	}
	count := int64(len(p.highestInReach()))
	if p.view.rights.Top.Has(access.SeesPast) {
		today, err := p.view.count(&store.Query{Scope: store.Scope{All: true}, Filter: childrenOf(folder.Top.ID)})
		if err != nil {
			return nil, err
		}
		count = p.childCount(folder.Top.ID, today)
	}
	o.root = &folderv1.Folder{ChildCount: &count}
	return o, nil
}

func (p *pastTree) childCount(id string, today int64) int64 {
	return today - p.newcomers[id] + int64(len(p.former[id]))
}

func (p *pastTree) highestInReach() (folders []*folder.Folder) {
	for id := range p.view.rights.ByID {
		if p.inReach(id) && !p.inReach(p.then(id).Parent) {
			folders = append(folders, p.then(id))
		}
	}
	return folders
}

// resolve finds a folder by its id, by the path that it had then, or else by the path that it has today.
func (p *pastTree) resolve(ref string) (*folder.Folder, error) {
	id, isID := folder.ParseID(ref)
	if !isID {
		var err error
		if id, err = p.follow(ref); err != nil {
			return nil, err
		}
	}
	if id == "" {
		today, _, err := p.view.locate([]string{ref})
		if err != nil {
			return nil, err
		}
		id = cmp.Or(today[0], folder.Top).ID
	}
	if err := p.past.load(p.view.tx, id); err != nil {
		return nil, err
	}
	if !p.inReach(id) {
		return nil, fault.NotFound.Errorf("there was no folder %s at revision %d, or you do not review where it stood", fault.Quote(ref), p.revision).
			WithRepair("start from a folder above it, or at another moment")
	}
	return p.then(id), nil
}

// follow returns the id of the folder in reach that had a path, or "".
func (p *pastTree) follow(path string) (string, error) {
	if !folderpath.Is(path) {
		return "", notAReference(fault.InvalidPayload, path)
	}
	w, err := newWalk(path)
	if err != nil {
		return "", err
	}
	for !w.stuck && !w.arrived() {
		matches, err := p.foldersAt(w.next())
		if err != nil {
			return "", err
		}
		w.choose(matches)
	}
	if ids := lists.Filter(lists.Map(w.tie, folder.ID), p.inReach); len(ids) > 0 {
		ids = ids[:min(len(ids), 20)]
		failure := fault.AmbiguousPath.Errorf("%s matched several folders [%s]", fault.Quote(folderpath.Join(w.names[:w.taken+1])), strings.Join(ids, ", ")).
			WithRepair("use an id in place of the path")
		failure.Detail.Candidates = ids
		return "", failure
	}
	if w.stuck || !p.inReach(w.at.ID) {
		return "", nil
	}
	return w.at.ID, nil
}

// foldersAt returns the folders that were at a place, and whose names the caller may know.
func (p *pastTree) foldersAt(place folder.Place) ([]*folder.Folder, error) {
	today, err := p.view.tx.FoldersAt([]folder.Place{place})
	if err != nil {
		return nil, err
	}
	folders := append(lists.Filter(today[place], p.stayed), lists.Filter(p.former[place.Parent], func(f *folder.Folder) bool { return f.Place() == place })...)
	err = p.past.load(p.view.tx, lists.Map(folders, folder.ID)...)
	r := p.view.rights
	return lists.Filter(folders, func(f *folder.Folder) bool {
		return heldIn(r, p.then, f.ID).Has(access.Read) || r.KnowsName(p.past.present(f.ID), f.Name)
	}), err
}

// firstChildren returns, for each parent, that many of the first children that it had.
func (p *pastTree) firstChildren(wanted map[string]int64) (map[string][]*folderv1.Folder, error) {
	candidates, err := p.candidates(wanted)
	if err != nil {
		return nil, err
	}
	var folders []*folder.Folder
	for parent, limit := range wanted {
		sortByName(candidates[parent])
		folders = append(folders, candidates[parent][:min(int(limit), len(candidates[parent]))]...)
	}
	_, isTop := wanted[folder.Top.ID] // It is a level by itself.
	shown, err := p.present(folders, isTop)
	if isTop {
		return map[string][]*folderv1.Folder{folder.Top.ID: shown}, err
	}
	byParent := map[string][]*folderv1.Folder{}
	for _, m := range shown {
		byParent[m.GetParent()] = append(byParent[m.GetParent()], m)
	}
	return byParent, err
}

// candidates returns children that each parent had, among which are the first that are wanted.
func (p *pastTree) candidates(wanted map[string]int64) (map[string][]*folder.Folder, error) {
	if _, isTop := wanted[folder.Top.ID]; isTop && !p.view.rights.Top.Has(access.SeesPast) {
		return map[string][]*folder.Folder{folder.Top.ID: p.highestInReach()}, nil
	}
	counts, err := p.view.tx.ChildCounts(slices.Collect(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	candidates := map[string][]*folder.Folder{}
	var today []*folder.Folder
	var whole []string
	for parent, limit := range wanted {
		candidates[parent] = slices.Clone(p.former[parent])
		if limit += p.newcomers[parent]; parent != folder.Top.ID && limit >= counts[parent] {
			whole = append(whole, parent)
			continue
		}
		page, err := p.view.tx.Find(&store.Query{
			Scope: store.Scope{All: true}, Filter: childrenOf(parent), Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_NAME}}, Limit: limit,
		})
		if err != nil {
			return nil, err
		}
		today = append(today, page.Folders...)
	}
	all, err := p.view.tx.Children(whole)
	for _, f := range lists.Filter(append(today, all...), p.stayed) {
		candidates[f.Parent] = append(candidates[f.Parent], f)
	}
	return candidates, err
}

// sortByName orders folders as the store does for a sort by name.
func sortByName(folders []*folder.Folder) {
	folded := make(map[string]string, len(folders))
	for _, f := range folders {
		folded[f.Name] = folder.Fold(f.Name)
	}
	slices.SortFunc(folders, func(a, b *folder.Folder) int {
		return cmp.Or(strings.Compare(folded[a.Name], folded[b.Name]), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
}

// present shows folders as they were. Those on the first level have their paths.
func (p *pastTree) present(folders []*folder.Folder, firstLevel bool) ([]*folderv1.Folder, error) {
	ids, r := lists.Map(folders, folder.ID), p.view.rights
	if err := p.past.load(p.view.tx, ids...); err != nil {
		return nil, err
	}
	counts, err := p.view.tx.ChildCounts(ids)
	return lists.Map(folders, func(f *folder.Folder) *folderv1.Folder {
		m := &folderv1.Folder{Id: f.ID, Name: f.Name, Depth: new(int32(len(p.then.lineage(f)))), ChildCount: new(p.childCount(f.ID, counts[f.ID]))}
		if !firstLevel || heldIn(r, p.then, f.Parent).Has(access.Read) {
			m.Parent = f.Parent
		}
		if firstLevel {
			m.Path = pathAt(r, p.past, p.revision, f.ID)
		}
		return m
	}), err
}
