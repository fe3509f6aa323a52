package importer

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/plan"
)

func (r *run) findUnder() error {
	switch under := r.file.Options.GetUnder(); {
	case under == "" || under == folderpath.Top:
		return nil
	case folderpath.Is(under):
		ids, err := plan.NewPlanner(r.editor).Create([]*folderv1.NewFolder{{Path: under}})
		if err != nil {
			return err
		}
		r.under = ids[0]
		for _, e := range r.editor.Effects {
			r.made[e.ID] = true
		}
		return r.finishChunk()
	default:
		folders, err := r.view.Resolve([]string{under}, false)
		if err == nil {
			r.under = folders[0].ID
		}
		return err
	}
}

// highest returns the entries that have no parent in the file.
func (r *run) highest() []*entry {
	return lists.Filter(r.file.entries, func(e *entry) bool { return e.parent == nil })
}

func (r *run) loadParents(entries []*entry) error {
	return r.view.Load(lists.Map(entries, func(e *entry) string { return e.parentID })...)
}

// keepParents treats each entry that leaves its parent unsaid as if it named the one that its folder has.
// It refuses a move to the top that may come only from a parent which the file's writer could not see.
func (r *run) keepParents() error {
	keeping := lists.Filter(r.file.entries, func(e *entry) bool { return e.keepsParent || e.parentMayBeHidden })
	if len(keeping) == 0 || r.file.Options.GetUnder() != "" {
		return nil
	}
	if err := r.view.Load(idsOf(keeping)...); err != nil {
		return err
	}
	for _, e := range keeping {
		f := r.view.Folder(e.id)
		if f == nil || !r.view.Rights.At(f.Ancestry.Parent()).Has(access.Read) {
			continue
		}
		if !e.keepsParent && f.Parent != folder.Top.ID {
			r.file.problems.add(e.line, "%s would move to the top, but a saved reply has no parent for a folder "+
				"whose parent it could not show; remove the parent from the row to leave the folder where it is, "+
				"or use --update --under / to move it", r.view.Rights.Label(f))
		}
		e.parent = r.file.byKey[f.Parent]
		if e.parent == nil {
			e.parentID = f.Parent
		}
	}
	r.file.order(nil)
	return nil
}

// findParents settles the parent of each of the highest entries.
func (r *run) findParents() error {
	highest := r.highest()
	if err := r.loadParents(highest); err != nil {
		return err
	}
	for _, e := range highest {
		parent := r.view.Folder(e.parentID)
		if parent != nil && r.view.Rights.At(parent.Ancestry) != 0 {
			continue
		}
		if e.parentID != "" {
			r.file.mendParent(e, e.parentID, "neither in the file nor in the tree; import it too")
		}
		e.parentID = r.under
	}
	r.linkUnder(highest)
	return nil
}

// linkUnder makes the folder of --under the parent of the top entries, if the file has that folder too.
func (r *run) linkUnder(highest []*entry) {
	under := r.file.byKey[r.under]
	root := under
	for root != nil && root.parent != nil {
		root = root.parent
	}
	if root == nil || root.parentID == r.under {
		return // In the second case the folder would go inside itself, which the editor refuses.
	}
	for _, e := range lists.Filter(highest, func(e *entry) bool { return e.parentID == r.under }) {
		e.parent = under
	}
	r.file.order(nil)
}

// orderMoves makes an entry whose parent is not in the file wait for the nearest entry above that
// parent. Each folder then goes to a parent that is in its final place, and no cycle arises on the way.
func (r *run) orderMoves() error {
	if !r.file.Options.GetUpdate() {
		return nil
	}
	subtreeRoots := lists.Filter(r.highest(), func(e *entry) bool { return e.parentID != folder.Top.ID })
	if err := r.loadParents(subtreeRoots); err != nil {
		return err
	}
	parents := lists.Map(subtreeRoots, func(e *entry) *folder.Folder { return r.view.Folder(e.parentID) })
	if err := r.view.LoadAncestors(r.view.Folder, parents); err != nil {
		return err
	}
	waitsFor := map[*entry]*entry{}
	for _, e := range subtreeRoots {
		above := r.view.Folder(e.parentID)
		for steps := 0; above != nil && r.file.byKey[above.ID] == nil && steps < folder.MaxDepth; steps++ {
			above = r.view.Folder(above.Parent)
		}
		if r.view.Rights.Reads(above) && r.file.byKey[above.ID] != nil {
			waitsFor[e] = r.file.byKey[above.ID]
		}
	}
	if len(waitsFor) > 0 {
		r.file.order(waitsFor)
	}
	return nil
}
