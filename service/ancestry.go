package service

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
)

// setAncestry works out where the edit's folder ends up, which is what finds cycles.
func (b *batch) setAncestry(e *edit) (err error) {
	switch {
	case e.hasAncestry:
		return nil
	case !e.placed():
		e.after.Ancestry, err = b.carried(e.before.Ancestry)
		e.hasAncestry = true
		return err
	case e.placing:
		return b.withItemIndex(e, fault.Cycle.Errorf("%s would be inside itself", b.describe(e)).
			WithRepair("choose a parent that is not the folder or below it"))
	}
	e.placing = true
	parent, err := b.parentAncestry(e)
	if err != nil {
		return err
	}
	if parent.Depth() >= folder.MaxDepth {
		return b.withItemIndex(e, tooDeep(b.describe(e)))
	}
	if e.before == nil {
		e.after.Ancestry = parent.Child(b.tx.NewNode())
	} else {
		e.after.Ancestry = parent.Child(e.before.Ancestry.Node())
	}
	e.hasAncestry = true
	return nil
}

func tooDeep(what string) error {
	return fault.TooDeep.Errorf("%s would be more than %d levels deep", what, folder.MaxDepth).
		WithRepair("choose a parent nearer the top")
}

func (b *batch) parentAncestry(e *edit) (folder.Ancestry, error) {
	id := e.after.Parent
	if id == folder.Top.ID {
		return folder.Top.Ancestry, nil
	}
	if parent := b.byID[id]; parent != nil && parent.after != nil {
		err := b.setAncestry(parent)
		return parent.after.Ancestry, err
	} else if f := b.tx.Folder(id); parent == nil && f != nil && b.view.rights.At(f.Ancestry) != 0 {
		return b.carried(f.Ancestry)
	}
	return "", b.withItemIndex(e, b.view.namingSurvivor(id, noParent(id)))
}

func noParent(id string) *fault.Error {
	return fault.InvalidForeignKey.Errorf("the parent %s does not exist, or you have no access to it", id).
		WithRepair("create it first, or name another")
}

// carried returns the ancestry of a folder that is not moved itself, once its ancestors are.
func (b *batch) carried(key folder.Ancestry) (folder.Ancestry, error) {
	for ancestor := range key.Parent().Upward() {
		if mover := b.moving[ancestor.Node()]; mover != nil {
			err := b.setAncestry(mover)
			return mover.after.Ancestry + key[len(ancestor):], err
		}
	}
	return key, nil
}
