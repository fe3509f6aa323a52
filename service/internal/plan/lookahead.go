package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A plainMove is a move step without wildcards. Its name is empty if the folder keeps its own.
type plainMove struct{ from, parent, name string }

func plainMoveOf(step *folderv1.RuleStep) (m plainMove, isPlain bool) {
	to := step.GetTo()
	slash := strings.LastIndexByte(to, '/')
	if slash < 0 || strings.ContainsAny(step.GetFrom()+to, `*{\`) {
		return m, false
	}
	return plainMove{step.GetFrom(), cmp.Or(to[:slash], folderpath.Top), to[slash+1:]}, true
}

// lookAhead loads what a plan's updates and plain moves will ask for, so that each step finds it cached
// and needs no round trip of its own. It changes no result.
func (w *Planner) lookAhead(steps []*folderv1.Step) error {
	var updated []string
	var moves []plainMove
	for _, step := range steps {
		u := step.GetUpdate()
		updated = append(append(updated, u.GetKeys().GetValues()...), u.GetPatch().GetParent())
		for _, f := range u.GetFolders() {
			updated = append(updated, f.GetId(), f.GetPatch().GetParent())
		}
		if m, isPlain := plainMoveOf(step.GetMove()); isPlain {
			moves = append(moves, m)
		}
	}
	refs := slices.Concat(
		lists.Map(moves, func(m plainMove) string { return m.from }),
		lists.Map(moves, func(m plainMove) string { return m.parent }),
		lists.Distinct(lists.Filter(updated, folderpath.Is)), // The ids were loaded with the lock.
	)
	if len(steps) < 2 || len(refs) == 0 {
		return nil
	}
	folders, _, err := w.view.Locate(refs)
	if fault.Refusal(err) != nil {
		return nil // The step that has the bad reference reports it.
	}
	if err != nil {
		return err
	}
	var destinations []folder.Place
	for i, m := range moves {
		if f, parent := folders[i], folders[len(moves)+i]; f != nil && parent != nil {
			destinations = append(destinations,
				folder.Place{Parent: parent.ID, Name: folder.NormalizeName(cmp.Or(m.name, f.Name))})
		}
	}
	if _, err := w.view.FoldersAt(destinations); err != nil {
		return err
	}
	_, err = w.view.ChildCounts(lists.Map(lists.Filter(folders, func(f *folder.Folder) bool {
		return f != nil
	}), folder.ID))
	return err
}
