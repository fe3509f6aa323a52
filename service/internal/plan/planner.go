package plan

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// A Planner turns steps into batches of edits, and gives those to an editor.
type Planner struct {
	editor *change.Editor
	view   *tree.View

	// generated has the ids that the planner chose.
	generated  map[string]bool
	stepCounts change.Tally
	// ruleEdits is how many folders the plan's rules have changed.
	ruleEdits     int
	fromModel     bool
	doubt         string
	notedPathName bool
}

// NewPlanner returns a planner that works with an editor.
func NewPlanner(editor *change.Editor) *Planner {
	return &Planner{editor: editor, view: editor.View, generated: map[string]bool{}}
}

func (w *Planner) newFolderID() string {
	id := folder.NewID()
	w.generated[id] = true
	return id
}

// apply makes the edits of one step, whose names the caller has written. items is the length of its list.
func (w *Planner) apply(edits []*change.Effect, items int) error {
	if note := PathNameNote(edits); note != "" && !w.notedPathName {
		w.editor.Note(note)
		w.notedPathName = true
	}
	return w.applyQuietly(edits, items)
}

// applyQuietly is apply without a note on names.
func (w *Planner) applyQuietly(edits []*change.Effect, items int) error {
	for _, e := range edits {
		e.Generated = e.Creates() && w.generated[e.ID]
		if e.Changes() {
			w.stepCounts.Add(e)
		}
	}
	return w.editor.Apply(edits, items)
}

// PathNameNote warns of the first new name that looks like a path, if there is one. A slash that is set off
// by spaces, as in "Sales / EMEA", does not.
func PathNameNote(edits []*change.Effect) string {
	for _, e := range edits {
		if (e.Creates() || e.Renames()) && strings.Contains(strings.ReplaceAll(e.After.Name, " / ", ""), "/") {
			return fault.Quote(e.After.Name) + " is stored as one name, slashes included; to put a folder at a path, give its path or parent."
		}
	}
	return ""
}
