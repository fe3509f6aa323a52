// Package importer checks a file of up to a million folders whole, and turns it into change sets, a chunk at
// a time, so that its memory stays bounded.
package importer

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/service/internal/tree"
)

// Chunk is how many entries are in memory as folders at once. Tests make it smaller.
var Chunk = 4000

// A run matches a file's entries with the tree, and then works out the difference, parents first.
type run struct {
	file   *File
	policy change.Policy
	next   change.Next
	// base shows the tree that the finished chunks leave. The editor lies on it, and view is the editor's.
	base   *tree.View
	editor *change.Editor
	view   *tree.View

	// under is the id of the folder that takes the place of the top, and made has those made on the way to it.
	under         string
	made          map[string]bool
	notedPathName bool
	reply         *folderv1.ImportResponse
}

// Run gives each chunk's change set to next. A file can be run only once.
func Run(v *tree.View, policy change.Policy, file *File, next change.Next) (*folderv1.ImportResponse, error) {
	r := &run{file: file, policy: policy, next: next, base: v, made: map[string]bool{}}
	r.reply = &folderv1.ImportResponse{}
	r.startChunk()
	err := r.runPhases()
	r.reply.Mends, r.reply.MendCount = file.repairs.byLine(), file.repairs.count
	return r.reply, err
}

func (r *run) startChunk() {
	r.editor = change.NewEditor(r.base, r.policy)
	r.view = r.editor.View
}

// finishChunk hands on the edits so far, and forgets what was loaded.
func (r *run) finishChunk() error {
	checked, err := r.editor.Checked()
	if err != nil {
		return err
	}
	if r.base, err = r.next(checked); err != nil {
		return err
	}
	r.startChunk()
	return nil
}

func (r *run) runPhases() error {
	phases := []func() error{
		r.findUnder,
		r.keepParents,
		r.findParents,
		r.matchByName,
		r.measure,
		r.orderMoves,
		r.applyEntries,
	}
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	return r.file.refusal()
}

// measure gives the reply the shape of the file's tree.
func (r *run) measure() error {
	if levels := r.file.levels(); levels != nil {
		r.reply.TopCount, r.reply.Depth = int64(len(levels[0])), int32(len(levels))
	}
	return nil
}

// applyEntries edits a chunk at a time. After a problem that leaves no sound tree, it only looks for more.
func (r *run) applyEntries() error {
	problems := &r.file.problems
	r.file.checkDepth()
	r.file.byKey = nil
	var passed int64 // the problems after which the tree is still sound
	for _, level := range r.file.levels() {
		for chunk := range slices.Chunk(level, Chunk) {
			edits, err := r.editsFor(chunk)
			if err != nil {
				return err
			}
			if problems.count > passed {
				r.startChunk()
				edits = lists.Filter(edits, func(e *change.Effect) bool { return e.Creates() && !e.Generated })
			}
			sound, err := r.try(chunk, edits, problems.count > passed)
			if err != nil {
				return err
			}
			if sound {
				passed = problems.count
			} else {
				r.startChunk()
			}
			if !sound || len(r.editor.Effects) >= Chunk {
				if err := r.finishChunk(); err != nil {
					return err
				}
			}
			clear(chunk)
		}
	}
	return r.finishChunk()
}

// try makes some edits, notes their problems, and reports whether they leave a sound tree. If the tree is
// spoilt already, only a problem with an id means anything. A refusal for want of rights stays an error.
func (r *run) try(chunk []*entry, edits []*change.Effect, spoilt bool) (sound bool, err error) {
	if note := plan.PathNameNote(edits); note != "" && !r.notedPathName {
		r.editor.Note(note)
		r.notedPathName = true
	}
	violations, err := r.editor.Try(edits)
	sound = !spoilt
	for _, v := range violations {
		if spoilt && v.Rule != change.IDTaken {
			continue
		}
		if err := r.asProblem(chunk[v.Effect.Item], v.Err()); err != nil {
			return false, err
		}
		sound = sound && v.Rule == change.NameTaken
	}
	return sound, err
}

// editsFor returns the edits that make the tree match some entries.
func (r *run) editsFor(chunk []*entry) ([]*change.Effect, error) {
	// A folder that was found by its name can differ only in its content.
	mayDiffer := func(e *entry) bool { return e.hasUUID || (e.existed && e.content != nil) }
	if err := r.view.Load(idsOf(lists.Filter(chunk, mayDiffer))...); err != nil {
		return nil, err
	}
	var edits []*change.Effect
	for i, e := range chunk {
		if e.parent != nil {
			e.parentID = e.parent.id
		}
		wanted, _ := e.folder(nil)
		if err := r.view.Rights.MayUseFields(folder.ContentFields(wanted)); err != nil {
			return nil, r.asProblem(e, err)
		}
		var edit *change.Effect
		switch there := r.view.Folder(e.id); {
		case e.existed && !mayDiffer(e):
			r.reply.Unchanged++
		case e.existed || r.view.Rights.Reads(there):
			edit = r.reconcile(i, e, there)
		default:
			edit = change.NewEffect(i, nil, wanted)
			edit.Generated = !e.hasUUID
		}
		if edit == nil {
			continue
		}
		if edit.Places() && e.parent != nil && e.parent.noAccess {
			// This is asked here, since the editor would give away the parent's id.
			return nil, r.asProblem(e, r.view.Rights.MayCreateIn(folder.Top.Ancestry))
		}
		setsName := edit.Before == nil || edit.Before.Name != e.name
		if err := e.checkNewName(); err != nil && setsName {
			r.file.addMendable(e.line, "%v", err)
		}
		edit.KeepsName = e.keepsName()
		edits = append(edits, edit)
	}
	return edits, nil
}

// comparableFields returns those of an entry's fields that the caller can compare with the folder's.
func comparableFields(v *tree.View, there, wanted *folder.Folder, given folder.Fields) folder.Fields {
	if wanted.Parent == folder.Top.ID && !v.Rights.At(there.Ancestry.Parent()).Has(access.Read) {
		given &^= folder.FieldParent // to this caller it is at the top
	}
	return given &^ v.Rights.Hidden
}

// reconcile returns the edit, if one is needed and allowed, that makes a folder match its entry.
func (r *run) reconcile(item int, e *entry, there *folder.Folder) *change.Effect {
	update := r.file.Options.GetUpdate()
	if e.sourceID() != "" && !update {
		// Another export may number the same folders differently, which is no reason to refuse it.
		e.content.sourceID = there.Metadata[sourceIDKey]
	}
	wanted, given := e.folder(there.Metadata)
	switch different := folder.Differences(there, wanted) & comparableFields(r.view, there, wanted, given); {
	case different == 0 || !r.view.Rights.Reads(there):
		r.reply.Unchanged++
	case !update && different == folder.FieldParent && e.parent == nil && e.parentID == r.under:
		r.file.problems.add(e.line, "%s is in the tree with another parent; "+
			"name that parent with --under to leave it there, or use --update to move it", r.view.Rights.Label(there))
	case !update:
		r.file.problems.add(e.line, "%s is in the tree with another %s; "+
			"use --update to make it match, or remove the line", r.view.Rights.Label(there), different)
	default:
		after := folder.Clone(there)
		folder.CopyFields(after, wanted, different)
		return change.NewEffect(item, there, after)
	}
	return nil
}

// asProblem gives a refusal the line of its entry. One for want of rights stays an error of that kind.
func (r *run) asProblem(e *entry, err error) error {
	failure := fault.Refusal(err)
	switch {
	case failure == nil:
		return err
	case fault.Forbidden.Is(err):
		return fault.Forbidden.Errorf("line %d: %s", e.line, failure.Problem).WithRepair("%s", failure.Repair)
	}
	r.file.problems.add(e.line, "%s", failure.Error())
	return nil
}
