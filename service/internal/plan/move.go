package plan

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/query"
)

// move sends each of a step's matches to its destination, and returns their ids.
func (w *Planner) move(step *folderv1.RuleStep) ([]string, error) {
	r, err := w.readRule("move", step)
	if err != nil || len(r.matches) == 0 {
		return nil, err
	}
	d, err := w.findDestinations(r.to, r.matches, movedFolder)
	if err != nil {
		return nil, err
	}
	moving := lists.Filter(d.matches, func(p *placement) bool { return !p.isThere() })
	if err := w.checkDestinationsFree(moving, r.to); err != nil {
		return nil, err
	}
	if err := w.checkNoneIsItsOwnParent(r, moving); err != nil {
		return nil, err
	}
	edits := lists.Map(moving, func(p *placement) *change.Effect {
		after := folder.Clone(p.folder)
		after.Parent, after.Name = p.parent, p.name
		return change.NewEffect(fault.NoItem, p.folder, after)
	})
	return lists.Map(query.FoldersOf(r.matches), folder.ID), w.applyRule(r, d.ancestors, edits)
}

func movedFolder(p *placement) *folder.Folder { return p.folder }

// checkDestinationsFree refuses a destination that two folders share, or that another folder keeps.
func (w *Planner) checkDestinationsFree(moving []*placement, to *template) error {
	hasParent := func(p *placement) bool { return !w.generated[p.parent] || w.view.Folder(p.parent) != nil }
	stored, err := readableAt(w.view, lists.Filter(moving, hasParent))
	if err != nil {
		return err
	}
	leaving := make(map[string]bool, len(moving))
	for _, p := range moving {
		leaving[p.folder.ID] = true
	}
	claimed := make(map[folder.Place]*placement, len(moving))
	for _, p := range moving {
		place := p.place()
		if other := claimed[place]; other != nil {
			return w.destinationTaken(to.repairFor(p), "%s and %s have the same destination", other.folder, p.folder)
		}
		claimed[place] = p
		for _, f := range stored[place] {
			if !leaving[f.ID] {
				return w.destinationTaken(to.repairFor(p), "the destination of %s is taken by %s", p.folder, f)
			}
		}
	}
	return nil
}

// repairFor says what to do about a folder whose destination is not free.
func (t *template) repairFor(p *placement) string {
	switch {
	case t.isParent:
		return "to keep the folders apart, capture what differs in from and write it in to, " +
			"or else use merge to make them one"
	case t.path != nil && t.path.EndsInValue() && p.parent == p.folder.Parent:
		return "if they are the same thing, use merge in place of move; " +
			"if not, leave one out with except, and give it a name of its own"
	}
	return `if to is meant as the new parent, end it with "/", or else use merge to make the folders one`
}

// checkNoneIsItsOwnParent refuses a pattern that matches the very folder into which it moves its matches.
func (w *Planner) checkNoneIsItsOwnParent(r *rule, moving []*placement) error {
	i := slices.IndexFunc(moving, func(p *placement) bool { return p.parent == p.folder.ID })
	if i < 0 || !r.isPattern {
		return nil
	}
	label, err := w.view.PathLabel(moving[i].folder)
	if err != nil {
		return err
	}
	return fault.Cycle.Errorf("%s would be inside itself, since from matches it too", label).
		WithRepair(`if it is meant to hold the others, leave it out with except; ` +
			`if it only happens to have that name, go through a new folder, ` +
			`as with to "/P/~/{n|first(1)}/", and then merge "/P/~" to "/P"`)
}

func (w *Planner) destinationTaken(repair, problem string, a, b *folder.Folder) error {
	labelA, err := w.view.PathLabel(a)
	if err != nil {
		return err
	}
	labelB, err := w.view.PathLabel(b)
	if err != nil {
		return err
	}
	return fault.RecordNotUnique.Errorf(problem, labelA, labelB).WithRepair("%s", repair)
}
