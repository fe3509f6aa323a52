// Package plan turns the steps of a request into a change set. Create, Update and Delete are plans of one step.
package plan

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// A Request is the steps of a write, and what its reply should show.
type Request struct {
	Steps []*folderv1.Step
	// Except has the ids, paths and patterns that every step leaves alone.
	Except []string
	// Fields selects what the reply shows of each folder. Brief leaves the folders out.
	Fields query.Selecting
	Brief  bool
	// Numbered says that the caller sent the steps as a list, so that an error says which one failed.
	Numbered bool
	// FromModel says that the call comes from a tool, so that a doubtful merge needs confirmation.
	FromModel bool
}

// RequestFor returns the plan that a Create, Update, Delete or Apply asks for.
func RequestFor(message proto.Message) Request {
	one := func(step *folderv1.Step, fields query.Selecting, brief bool) Request {
		return Request{Steps: []*folderv1.Step{step}, Fields: fields, Brief: brief}
	}
	switch m := message.(type) {
	case *folderv1.CreateRequest:
		step := &folderv1.CreateStep{Folders: m.GetFolders()}
		return one(&folderv1.Step{Kind: &folderv1.Step_Create{Create: step}}, m, m.GetBrief())
	case *folderv1.UpdateRequest:
		step := &folderv1.UpdateStep{
			Folders:  m.GetFolders(),
			Patch:    m.GetPatch(),
			Keys:     m.GetKeys(),
			Query:    m.GetQuery(),
			Versions: m.GetVersions(),
		}
		return one(&folderv1.Step{Kind: &folderv1.Step_Update{Update: step}}, m, m.GetBrief())
	case *folderv1.DeleteRequest:
		step := &folderv1.DeleteStep{Ids: m.GetIds(), Recursive: m.GetRecursive(), Versions: m.GetVersions()}
		return one(&folderv1.Step{Kind: &folderv1.Step_Delete{Delete: step}}, &folderv1.ApplyRequest{}, m.GetBrief())
	}
	apply := message.(*folderv1.ApplyRequest)
	r := Request{Steps: apply.GetSteps(), Except: apply.GetExcept(), Fields: apply, Brief: apply.GetBrief(),
		Numbered: true}
	if apply.Brief == nil {
		r.Brief = r.UsesRules()
	}
	return r
}

// UsesRules reports whether any step has a from, or files.
func (r Request) UsesRules() bool {
	return slices.ContainsFunc(r.Steps, func(step *folderv1.Step) bool {
		rule := cmp.Or(step.GetMove(), step.GetMerge(), step.GetCopy())
		return cmp.Or(rule.GetFrom(), step.GetUpdate().GetFrom(), step.GetDelete().GetFrom()) != "" ||
			step.GetFile() != nil
	})
}

// A Plan is what the steps of a request come to.
type Plan struct {
	*change.Checked
	Results []*folderv1.StepResult
	// StepCounts divides the net effects among the steps, if those are numbered.
	StepCounts []change.Tally
	// Withheld says that the results leave out folders which the caller may not read.
	Withheld bool
	// Doubt, if set, says why the plan needs confirmation however small it is.
	Doubt string
}

// Run runs each step on the tree that the steps before it leave. It writes nothing.
func Run(v *tree.View, policy change.Policy, request Request) (*Plan, error) {
	// A bad list of fields is checked first, so that no step is blamed for it.
	selection, err := query.NewSelection(v.Rights, v.Now, request.Fields)
	if err != nil {
		return nil, err
	}
	except, err := newExceptList(request.Except)
	if err != nil {
		return nil, err
	}
	w := NewPlanner(change.NewEditor(v, policy))
	w.fromModel = request.FromModel
	if len(request.Steps) > 1 {
		w.stepOf = map[editKind]int32{}
	}
	if err := w.lookAhead(request.Steps); err != nil {
		return nil, err
	}
	plan, rows := &Plan{}, 0
	for i, step := range request.Steps {
		w.editor.Step = int32(i)
		w.stepCounts = change.Tally{}
		result := &folderv1.StepResult{}
		ids, err := w.runStepExcept(step, except)
		switch {
		case err != nil || request.Brief:
		case step.GetDelete() != nil:
			result.Ids = ids
		default:
			result.Folders, err = query.PresentReadable(w.view, ids, selection)
			plan.Withheld = plan.Withheld || len(result.GetFolders()) < len(ids)
		}
		if rows += len(result.GetFolders()); rows > wire.MaxPage {
			err = query.TooManyRows()
		}
		if err != nil && request.Numbered {
			return nil, fault.InStep(i, err)
		}
		if err != nil {
			return nil, err
		}
		result.Counts = w.stepCounts.Counts()
		plan.Results = append(plan.Results, result)
	}
	if err := except.checkAllMatched(); err != nil && len(request.Steps) > 0 {
		return nil, err
	}
	plan.Doubt = w.doubt
	if plan.Checked, err = w.editor.Finish(); err != nil {
		return nil, err
	}
	if request.Numbered {
		plan.StepCounts = w.divideAmongSteps(plan.Effects, len(request.Steps))
	}
	return plan, nil
}

// divideAmongSteps gives each net effect to the last step that made an edit of its kind, and counts each
// step's effects. A folder that one step renames and another moves is moved, and counts for the second.
func (w *Planner) divideAmongSteps(effects []*change.Effect, steps int) []change.Tally {
	counts := make([]change.Tally, steps)
	for _, e := range effects {
		if step, found := w.stepOf[editKind{e.ID, e.Kind()}]; found {
			e.Step = step
		}
		counts[e.Step].Add(e)
	}
	return counts
}

// runStepExcept is runStep, with the folders in the plan's except and in the step's own left alone.
func (w *Planner) runStepExcept(step *folderv1.Step, ofPlan *exceptList) ([]string, error) {
	ofStep, err := newExceptList(step.GetExcept())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(ofPlan.match(w.view, w.editor.Note), ofStep.match(w.view, w.editor.Note)); err != nil {
		return nil, err
	}
	w.except = newExceptions(ofPlan, ofStep)
	w.optional = step.GetOptional()
	ids, err := w.runStep(step)
	if err != nil || w.optional && len(ids) == 0 {
		return ids, err
	}
	return ids, ofStep.checkAllMatched()
}

// runStep returns the ids of the folders that a step selected or made.
func (w *Planner) runStep(step *folderv1.Step) ([]string, error) {
	switch kind := step.GetKind().(type) {
	case *folderv1.Step_Create:
		return w.create(kind.Create)
	case *folderv1.Step_Update:
		return w.update(kind.Update)
	case *folderv1.Step_Delete:
		return w.delete(kind.Delete)
	case *folderv1.Step_Move:
		return w.move(kind.Move)
	case *folderv1.Step_Merge:
		return w.merge(kind.Merge)
	case *folderv1.Step_Copy:
		return w.copy(kind.Copy)
	case *folderv1.Step_File:
		return w.file(kind.File)
	default:
		return nil, fault.InvalidPayload.Errorf("the step is of a kind that this server does not know").
			WithRepair("use create, update, delete, move, merge, copy or file")
	}
}
