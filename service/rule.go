package service

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/pattern"
)

// A rule is a move, merge or copy step whose matches have been found.
type rule struct {
	matches []match
	// to is nil for a merge without one.
	to *template
	// isPattern says that from has a wildcard, so the step does not name its folders.
	isPattern bool
	// escapesSlash says that to itself puts a slash into a name.
	escapesSlash bool
}

// readRule finds a step's matches, and parses its to.
func (w *writer) readRule(step *folderv1.RuleStep, needsTo bool) (*rule, error) {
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
		r.to, err = w.view.parseTemplate(step.GetTo(), from)
	}
	return r, err
}

// selectMatches returns the folders that from matches and a query, if there is one, selects.
func (w *writer) selectMatches(from string, query *folderv1.Query) (*pattern.Pattern, []match, error) {
	p, matches, err := w.view.matchFrom(from)
	if err != nil || query == nil {
		return p, matches, err
	}
	byID := make(map[string]match, len(matches))
	for _, m := range matches {
		byID[m.folder.ID] = m
	}
	selected, err := w.narrow(foldersOf(matches), false, query)
	return p, lists.Map(selected, func(f *folder.Folder) match { return byID[f.ID] }), err
}

func foldersOf(matches []match) []*folder.Folder {
	return lists.Map(matches, func(m match) *folder.Folder { return m.folder })
}

// applyRule applies a rule's edits, along with those that make its missing ancestors.
func (w *writer) applyRule(r *rule, ancestors []*folder.Folder, edits []*edit) error {
	if err := w.countRuleEdits(len(edits)); err != nil {
		return err
	}
	made := lists.Map(ancestors, func(f *folder.Folder) *edit { return newEdit(fault.NoItem, nil, f) })
	edits = append(made, edits...)
	for _, e := range edits {
		e.implicit = e.implicit || r.isPattern
		if e.after != nil && !r.escapesSlash && looksLikePath(e.after.Name) {
			if w.inheritedSlashes == nil {
				w.inheritedSlashes = map[string]bool{}
			}
			w.inheritedSlashes[e.after.Name] = true
		}
	}
	return w.apply(edits, 0)
}

// overMCP reports whether the call comes from a tool, and so probably from a model.
func (c *caller) overMCP() bool { return strings.HasPrefix(c.via, "mcp:") }
