package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// TreeAt outlines the tree as it was at a moment: today's tree, under an overlay that takes back what has
// been created, moved, renamed or removed since.
func TreeAt(today *tree.View, request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	if err := today.Rights.MayReview("the tree at a moment"); err != nil {
		return nil, err
	}
	revision, err := revisionAt(today, request.GetAt())
	if err != nil {
		return nil, err
	}
	then, err := viewAt(today, revision)
	if err != nil {
		return nil, err
	}
	s, err := loadSight(today)
	if err != nil {
		return nil, err
	}
	past := &pastTree{today: today, then: then, revision: revision, sight: s}
	root, err := past.findRoot(cmp.Or(request.GetRoot(), folderpath.Top))
	if err != nil {
		return nil, err
	}
	if root == nil {
		const problem = "there was no folder %s at revision %d, or you do not review where it stood"
		return nil, fault.NotFound.Errorf(problem, fault.Quote(request.GetRoot()), revision).
			WithRepair("start from a folder above it, or at another moment")
	}
	response, err := query.Outline(then, root, request)
	if err != nil {
		return nil, err
	}
	response.Revision = revision
	for _, node := range response.GetNodes() {
		m := node.GetFolder()
		// Holds have no history.
		m.Holds = nil
		m.TotalHolds = nil
		m.NotedHolds = 0
		if m.GetPath() != "" {
			if m.Path, err = past.path(m.GetId()); err != nil {
				return nil, err
			}
		}
	}
	return response, nil
}

// viewAt returns the names and places that folders had at a revision, within what the caller reviews.
func viewAt(today *tree.View, revision int64) (*tree.View, error) {
	changed, err := foldersChanged(today.Tx, revision, today.Tx.Revision)
	if err != nil {
		return nil, err
	}
	overlay := tree.NewOverlay(today.Reader)
	for ids := range slices.Chunk(slices.DeleteFunc(changed, folder.IsFileKey), imageChunk) {
		placements, err := today.Tx.Placements(ids, revision)
		if err != nil {
			return nil, err
		}
		var displaced, needed []string
		for _, id := range ids {
			then, now := placements[id][0].Folder, placements[id][len(placements[id])-1].Folder
			if then == nil || now == nil || then.Parent != now.Parent || then.Name != now.Name {
				displaced = append(displaced, id)
				needed = append(needed, id, cmp.Or(then, folder.Top).Parent)
			}
		}
		if err := today.Load(needed...); err != nil {
			return nil, err
		}
		for _, id := range displaced {
			overlay.Put(id, placements[id][0].Folder, "")
		}
	}
	awake := *today
	awake.Rights = today.Rights.Awake()
	then, err := awake.Over(overlay)
	if err == nil && then.Rights != access.Admin {
		then.Rights.Scope = then.Rights.ScopeOf(access.SeesPast)
	}
	return then, err
}

// A pastTree is the tree at a revision, as one caller may see it.
type pastTree struct {
	today, then *tree.View
	revision    int64
	sight       *sight
}

// path returns the path of a folder whose ancestors are loaded, without the names that the caller may not know.
func (p *pastTree) path(id string) (string, error) {
	lineage := tree.Lookup(p.then.Folder).Lineage(p.then.Folder(id))
	if err := p.today.Load(lists.Map(lineage, folder.ID)...); err != nil {
		return "", err
	}
	names := make([]string, len(lineage))
	for i, f := range lineage {
		names[i] = preview.HiddenName
		if p.knowsName(f) {
			names[i] = f.Name
		}
	}
	return folderpath.Join(names), nil
}

// knowsName reports whether the caller may know a name of the past. Today's folder must have been loaded, and
// the ancestors of the time.
func (p *pastTree) knowsName(f *folder.Folder) bool {
	lineage := lists.Map(tree.Lookup(p.then.Folder).Lineage(f), folder.ID)
	inSight := p.then.Rights.Reads(f) && p.sight.sees(lineage, p.revision)
	return inSight || p.today.Rights.KnowsName(p.today.Folder(f.ID), f.Name)
}

// inReach reports whether a folder stood where the caller reviews. One that was in a cycle, which only a
// damaged tree has, stood nowhere.
func inReach(then *tree.View, f *folder.Folder) bool {
	return f != nil && f.Ancestry != "" && then.Rights.At(f.Ancestry).Has(access.SeesPast)
}

// findRoot finds a folder in reach by its id, by the path that it had then, or else by the path that it has today.
func (p *pastTree) findRoot(ref string) (*folder.Folder, error) {
	today, then := p.today, p.then
	if ref == folderpath.Top {
		return folder.Top, nil
	}
	id, isID := folder.ParseID(ref)
	if !isID {
		f, err := p.follow(ref)
		if f != nil || err != nil {
			return f, err
		}
		found, _, err := today.Locate([]string{ref})
		if err != nil {
			return nil, err
		}
		id = cmp.Or(found[0], folder.Top).ID
	}
	if err := then.Load(id); err != nil || !inReach(then, then.Folder(id)) {
		return nil, err
	}
	return then.Folder(id), nil
}

// follow returns the folder in reach that had a path, or nil.
func (p *pastTree) follow(path string) (*folder.Folder, error) {
	then := p.then
	if !folderpath.Is(path) {
		return nil, tree.NotAReference(fault.InvalidPayload, path)
	}
	w, err := tree.NewWalk(path)
	if err != nil {
		return nil, err
	}
	for !w.Stuck && !w.Arrived() {
		found, err := then.FoldersAt([]folder.Place{w.Next()})
		if err != nil {
			return nil, err
		}
		w.Choose(lists.Filter(found[w.Next()], p.knowsName))
	}
	if tie := lists.Filter(w.Tie, func(f *folder.Folder) bool { return inReach(then, f) }); tie != nil {
		ids := lists.Map(tie[:min(len(tie), 20)], folder.ID)
		ambiguous := fault.Quote(folderpath.Join(w.Names[:w.Taken+1]))
		failure := fault.AmbiguousPath.Errorf("%s matched several folders [%s]", ambiguous, strings.Join(ids, ", ")).
			WithRepair("use an id in place of the path")
		failure.Detail.Candidates = ids
		return nil, failure
	}
	if w.Stuck || !inReach(then, w.At) {
		return nil, nil
	}
	return w.At, nil
}
