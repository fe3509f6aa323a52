package service

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// checkEach checks what each edit needs where its folder is now, and what the folder would hold.
func (b *batch) checkEach() error {
	for _, e := range b.edits {
		if err := b.checkOne(e); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

func (b *batch) checkOne(e *edit) error {
	if err := b.view.rights.MayChange(e.before, e.after); err != nil {
		return err
	}
	if e.leaves() && b.view.caller.noDeletes {
		return fault.Forbidden.Errorf("this way in does not allow deletes or merges (--no-deletes)").WithRepair("move the folder aside instead, or ask the operator")
	}
	if e.after == nil {
		return nil
	}
	if err := folder.CheckContent(e.after); err != nil {
		return err
	}
	if e.keepsName || b.writer.undoing != nil || e.before != nil && e.before.Name == e.after.Name {
		return nil
	}
	return folder.CheckNewName(e.after.Name)
}

// checkPlaces gives each draft its ancestry, and checks what each edit needs where its folder is going.
func (b *batch) checkPlaces() error {
	for _, e := range b.edits {
		if e.after == nil {
			continue
		}
		if err := b.setAncestry(e); err != nil {
			return err
		}
		if err := b.view.rights.MayPlace(e.before, e.after); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

// checkMerges checks the rights that each merge needs, beyond those of deleting the folder.
func (b *batch) checkMerges() error {
	merges := lists.Filter(b.edits, (*edit).merged)
	if merges == nil {
		return nil
	}
	survivorOf, err := b.survivorsAfter(lists.Map(merges, editID))
	if err != nil {
		return err
	}
	for _, e := range merges {
		survivor := survivorOf(e.id)
		if survivor == nil { // An undo may restore a forward to a deleted folder, which gives no one anything.
			continue
		}
		ancestry := survivor.Ancestry
		if b.byID[survivor.ID] == nil {
			if ancestry, err = b.carried(ancestry); err != nil {
				return err
			}
		}
		if err := b.view.rights.MayMerge(e.before, ancestry); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

// survivorsAfter is view.survivors for the tree that the batch leaves.
func (b *batch) survivorsAfter(ids []string) (func(id string) *folder.Folder, error) {
	for _, e := range b.edits {
		if e.forwardAfter != "" {
			ids = append(ids, e.forwardAfter)
		}
	}
	if _, err := b.view.survivors(ids); err != nil {
		return nil, err
	}
	return func(id string) *folder.Folder {
		for seen := map[string]bool{}; id != "" && !seen[id]; {
			seen[id] = true
			switch e, t := b.byID[id], b.tx.Tombstone(id); {
			case e != nil && e.after != nil:
				return e.after
			case e != nil:
				id = e.forwardAfter
			case t != nil:
				id = t.MergedInto
			default:
				return b.tx.Folder(id)
			}
		}
		return nil
	}, nil
}

// checkEmpty refuses to remove a folder that keeps a child.
func (b *batch) checkEmpty() error {
	leaving := lists.Filter(b.edits, (*edit).leaves)
	if leaving == nil {
		return nil
	}
	left, err := b.tx.ChildCounts(lists.Map(leaving, editID))
	if err != nil {
		return err
	}
	for _, e := range b.edits {
		if e.leaves() || e.moved() {
			left[e.before.Parent]--
		}
	}
	for _, e := range leaving {
		if left[e.id] > 0 {
			return b.withItemIndex(e, b.notEmpty(e.before, left[e.id]))
		}
	}
	return nil
}

func (b *batch) notEmpty(f *folder.Folder, children int64) error {
	repair := "move or delete them first"
	if b.writer.policy.Cascade != cascadeNever {
		repair += ", or set recursive to delete them too"
	}
	label, err := b.view.pathLabel(f)
	switch {
	case err != nil:
		return err
	case !b.view.rights.Reads(f):
		return fault.NotEmpty.Errorf("%s has children", label).WithRepair("%s", repair)
	}
	return fault.NotEmpty.Errorf("%s has %d %s that this call does not delete", label, children, fault.Plural(children, "child", "children")).WithRepair("%s", repair)
}

// checkDepthBelow refuses a move that takes one of the folder's descendants past the depth limit.
func (b *batch) checkDepthBelow() error {
	deeper := lists.Filter(b.edits, func(e *edit) bool { return e.moved() && e.after.Ancestry.Depth() > e.before.Ancestry.Depth() })
	children, err := b.tx.ChildCounts(lists.Map(deeper, editID))
	if err != nil {
		return err
	}
	deeper = lists.Filter(deeper, func(e *edit) bool { return children[e.id] > 0 })
	if deeper == nil {
		return nil
	}
	root, err := b.tx.FirstDeeperThan(lists.Map(deeper, func(e *edit) folder.Ancestry { return e.after.Ancestry }), folder.MaxDepth)
	if root == "" {
		return err
	}
	e := b.moving[root.Node()]
	return b.withItemIndex(e, tooDeep("a folder below "+b.describe(e)))
}
