package plan

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/query"
)

// A rule is a move, merge or copy step whose matches have been found.
type rule struct {
	matches []query.Match
	// to is nil for a merge without one.
	to *template
	// isPattern says that from has a wildcard, so the step does not name its folders.
	isPattern bool
	// escapesSlash says that to itself puts a slash into a name.
	escapesSlash bool
}

// checkArguments refuses the arguments that an action lacks or does not take.
func checkArguments(action string, step *folderv1.RuleStep) error {
	hasTo, hasInto := step.GetTo() != "", step.GetInto() != ""
	switch {
	case hasInto && action != "copy":
		return fault.InvalidPayload.Errorf("only a copy takes into").
			WithRepair(`give a %s its destination in to, with "/" at the end for a new parent`, action)
	case hasInto && hasTo:
		return fault.InvalidPayload.Errorf("the step has both to and into").
			WithRepair("give to for one copy of from, or into to give each match the children of from")
	case step.GetSimilar() && (action != "merge" || hasTo):
		return fault.InvalidPayload.Errorf("only a merge without to takes similar").WithRepair("leave one of them out")
	case !hasTo && !hasInto && action != "merge":
		return fault.InvalidPayload.Errorf("the step has no to").
			WithRepair(`give the whole new path, or the new parent with "/" at the end`)
	}
	return nil
}

// readRule finds a step's matches, and parses its to.
func (w *Planner) readRule(action string, step *folderv1.RuleStep) (*rule, error) {
	if err := checkArguments(action, step); err != nil {
		return nil, err
	}
	from, matches, err := w.selectMatches(step.GetFrom(), step.GetQuery())
	if err != nil {
		return nil, err
	}
	_, isPlain := from.Names()
	r := &rule{matches: matches, isPattern: !isPlain, escapesSlash: strings.Contains(step.GetTo(), `\/`)}
	// The folder that an id in to names may have gone with the matches of an optional step.
	if step.GetTo() != "" && (len(matches) > 0 || !w.optional || folderpath.Is(step.GetTo())) {
		r.to, err = parseTemplate(w.view, step.GetTo(), from)
	}
	return r, err
}

// selectMatches returns the folders that from matches, that except allows, and that a query selects if
// there is one.
func (w *Planner) selectMatches(from string, given *folderv1.Query) (*pattern.Pattern, []query.Match, error) {
	p, matches, err := query.MatchFrom(w.view, from)
	if w.optional && fault.NotFound.Is(err) {
		err = nil
	}
	if err != nil {
		return nil, nil, err
	}
	err = query.NoteCase(w.view, p, len(matches), w.editor.Note)
	matches = w.except.allowedMatches(matches)
	if err != nil || given == nil {
		return p, matches, err
	}
	byID := make(map[string]query.Match, len(matches))
	for _, m := range matches {
		byID[m.Folder.ID] = m
	}
	selected, err := w.narrow(query.FoldersOf(matches), false, given)
	return p, lists.Map(selected, func(f *folder.Folder) query.Match { return byID[f.ID] }), err
}

// applyRule applies a rule's edits, along with those that make its missing ancestors.
func (w *Planner) applyRule(r *rule, ancestors []*folder.Folder, edits []*change.Effect) error {
	if err := w.countRuleEdits(len(edits)); err != nil {
		return err
	}
	made := make([]*change.Effect, len(ancestors), len(ancestors)+len(edits))
	for i, f := range ancestors {
		made[i] = change.NewEffect(fault.NoItem, nil, f)
		made[i].Ancestor = true
	}
	edits = append(made, edits...)
	for _, e := range edits {
		e.Implicit = e.Implicit || r.isPattern
	}
	if r.escapesSlash {
		return w.apply(edits, 0)
	}
	return w.applyQuietly(edits, 0) // Any slash in a name comes from a folder that has it.
}
