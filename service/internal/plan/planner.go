package plan

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// A Planner turns steps into batches of edits, and gives those to an editor.
type Planner struct {
	editor *change.Editor
	view   *tree.View

	// except, optional and stepCounts belong to the step that is running.
	except     exceptions
	optional   bool
	stepCounts change.Tally

	// generated has the ids that the planner chose.
	generated map[string]bool
	// stepOf has the last step that made each kind of edit to each folder. It is nil in a plan of one step.
	stepOf map[editKind]int32
	// ruleEdits is how many folders the plan's rules have changed.
	ruleEdits     int
	fromModel     bool
	doubt         string
	notedPathName bool
}

type editKind struct {
	id   string
	kind folderv1.EffectKind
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
	if err := w.except.check(w.view, edits); err != nil {
		return err
	}
	for _, e := range edits {
		e.Generated = e.Creates() && w.generated[e.ID]
		if !e.Changes() {
			continue
		}
		w.stepCounts.Add(e)
		if w.stepOf != nil {
			w.stepOf[editKind{e.ID, e.Kind()}] = w.editor.Step
		}
	}
	return w.editor.Apply(edits, items)
}

// PathNameNote warns of the first new name that looks like a path, if there is one. A slash that is set off
// by spaces, as in "Sales / EMEA", does not.
func PathNameNote(edits []*change.Effect) string {
	for _, e := range edits {
		if (e.Creates() || e.Renames()) && strings.Contains(strings.ReplaceAll(e.After.Name, " / ", ""), "/") {
			return fault.Quote(e.After.Name) + " is stored as one name, slashes included; " +
				"to put a folder at a path, give its path or parent."
		}
	}
	return ""
}
