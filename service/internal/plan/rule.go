package plan

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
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

// readRule finds a step's matches, and parses its to.
func (w *Planner) readRule(step *folderv1.RuleStep, needsTo bool) (*rule, error) {
	if needsTo && step.GetTo() == "" {
		return nil, fault.InvalidPayload.Errorf("the step has no to").WithRepair(`give the whole new path, or the new parent with "/" at the end`)
	}
	from, matches, err := w.selectMatches(step.GetFrom(), step.GetQuery())
	if err != nil {
		return nil, err
	}
	_, isPlain := from.Names()
	r := &rule{matches: matches, isPattern: !isPlain, escapesSlash: strings.Contains(step.GetTo(), `\/`)}
	if step.GetTo() != "" {
		r.to, err = parseTemplate(w.view, step.GetTo(), from)
	}
	return r, err
}

// selectMatches returns the folders that from matches and a query, if there is one, selects.
func (w *Planner) selectMatches(from string, given *folderv1.Query) (*pattern.Pattern, []query.Match, error) {
	p, matches, err := query.MatchFrom(w.view, from)
	if err != nil {
		return nil, nil, err
	}
	note, err := query.CaseNote(w.view, p, len(matches))
	if note != "" {
		w.editor.Note(note)
	}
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
