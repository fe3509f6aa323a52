package plan

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

func (w *Planner) recursive(d *folderv1.DeleteStep) bool {
	return w.editor.Policy.Cascade == store.CascadeAlways ||
		w.editor.Policy.Cascade == store.CascadeRequest && d.GetRecursive()
}

// delete deletes folders, and returns the ids of those that were selected, without their descendants.
func (w *Planner) delete(d *folderv1.DeleteStep) ([]string, error) {
	if err := CheckVersions(w.view, w.editor.Original, d.GetVersions()); err != nil {
		return nil, err
	}
	var keys *folderv1.Keys
	if len(d.GetIds()) > 0 || d.GetFrom() == "" && d.GetQuery() == nil {
		keys = &folderv1.Keys{Values: d.GetIds()}
	}
	selected, err := w.selectTargets(keys, d.GetFrom(), d.GetQuery())
	if err != nil {
		return nil, err
	}
	var edits []*change.Effect
	named := make(map[folder.Ancestry]*change.Effect, len(selected.folders))
	for i, f := range selected.folders {
		if named[f.Ancestry] == nil {
			named[f.Ancestry] = selected.newEdit(i, nil)
			edits = append(edits, named[f.Ancestry])
		}
	}
	ids := lists.Map(edits, change.EffectID)
	if w.recursive(d) {
		below, err := w.descendants(d, edits, named)
		if err != nil {
			return nil, err
		}
		edits = append(edits, below...)
	}
	err = w.applyTo(selected, edits)
	if d.GetRecursive() && w.editor.Policy.Cascade == store.CascadeNever && fault.NotEmpty.Is(err) {
		fault.From(err).Repair += " (this database ignores recursive: --cascade never)"
	}
	return ids, err
}

// descendants returns the deletes of all that is below the named folders and not named itself.
func (w *Planner) descendants(
	d *folderv1.DeleteStep, edits []*change.Effect, named map[folder.Ancestry]*change.Effect,
) ([]*change.Effect, error) {
	// Even --cascade always takes along only what the caller can read.
	rootOf := func(key folder.Ancestry) (highest *change.Effect) {
		for ancestor := range key.Upward() {
			if e := named[ancestor]; e != nil && w.view.Rights.Reads(e.Before) {
				highest = e
			}
		}
		return highest
	}
	var roots []*folder.Folder
	for _, e := range edits {
		err := w.view.Rights.MayChange(e.Before, nil) // before a whole subtree is loaded for nothing
		if err == nil && d.GetRecursive() {
			err = w.view.Rights.Need(access.Read, e.Before.Ancestry, "deleting %s recursively needs read on it",
				e.Before)
		}
		if err != nil {
			return nil, fault.InItem(int(e.Item), len(d.GetIds()), err)
		}
		if rootOf(e.Before.Ancestry) == e {
			roots = append(roots, e.Before)
		}
	}
	folders, err := w.view.Descendants(roots)
	var below []*change.Effect
	for _, f := range folders {
		if named[f.Ancestry] == nil {
			root := rootOf(f.Ancestry)
			e := change.NewEffect(int(root.Item), f, nil)
			root.Implicit = true
			e.Implicit = true
			below = append(below, e)
		}
	}
	return below, err
}
