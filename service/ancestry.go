package service

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/store"
)

// setKey works out where the edit's folder ends up, which is what finds cycles.
func (b *batch) setKey(e *edit) (err error) {
	switch {
	case e.keyed:
		return nil
	case !e.placed():
		e.after.Key, err = b.carried(e.before.Key)
		e.keyed = true
		return err
	case e.keying:
		return b.blame(e, fault.Cycle.Errorf("%s would be inside itself; choose a parent that is not the folder or below it", b.describe(e)))
	}
	e.keying = true
	parent, err := b.parentKey(e)
	if err != nil {
		return err
	}
	if parent.Depth() >= maxDepth {
		return b.blame(e, tooDeep(b.describe(e)))
	}
	if e.before == nil {
		e.after.Key = parent.Child(b.NewNode())
	} else {
		e.after.Key = parent.Child(e.before.Key.Node())
	}
	e.keyed = true
	return nil
}

func tooDeep(what string) error {
	return fault.TooDeep.Errorf("%s would be more than %d levels deep; choose a parent nearer the top", what, maxDepth)
}

func (b *batch) parentKey(e *edit) (store.Key, error) {
	id := e.after.Parent
	if id == top.ID {
		return top.Key, nil
	}
	if parent := b.byID[id]; parent != nil && parent.after != nil {
		err := b.setKey(parent)
		return parent.after.Key, err
	} else if f := b.Folder(id); parent == nil && f != nil && b.at(f.Key) != 0 {
		return b.carried(f.Key)
	}
	return "", b.blame(e, noParent(id))
}

func noParent(id string) error {
	return fault.InvalidForeignKey.Errorf("the parent %s does not exist, or you have no access to it; create it first, or name another", id)
}

// carried returns the key of a folder that is not moved itself, once its ancestors are.
func (b *batch) carried(key store.Key) (store.Key, error) {
	for ancestor := range key.Parent().Upward() {
		if mover := b.moving[ancestor.Node()]; mover != nil {
			err := b.setKey(mover)
			return mover.after.Key + key[len(ancestor):], err
		}
	}
	return key, nil
}
