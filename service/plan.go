package service

import (
	"cmp"
	"context"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func (s folderService) Apply(ctx context.Context, request *folderv1.ApplyRequest) (*folderv1.ApplyResponse, error) {
	j, err := planJob(request)
	if err != nil {
		return nil, err
	}
	if !j.usesRules {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wire.CallTimeout)
		defer cancel()
	}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.ApplyResponse, error) { return w.runPlan(request) })
}

func planJob(request *folderv1.ApplyRequest) (job, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_PLAN, request: request, slow: true}
	items := 0
	for _, step := range request.GetSteps() {
		j.expectCreate(step.GetCreate().GetFolders())
		j.expectUpdate(step.GetUpdate())
		j.expect(step.GetDelete().GetIds()...)
		j.expectChildCounts(step.GetDelete().GetIds()...)
		rule := cmp.Or(step.GetMove(), step.GetMerge(), step.GetCopy())
		j.usesRules = j.usesRules || cmp.Or(rule.GetFrom(), step.GetUpdate().GetFrom(), step.GetDelete().GetFrom()) != ""
		items += len(step.GetCreate().GetFolders()) + len(step.GetUpdate().GetFolders()) +
			len(step.GetUpdate().GetKeys().GetValues()) + len(step.GetDelete().GetIds())
	}
	if items > wire.MaxItems {
		return j, fault.LimitExceeded.Errorf("the steps hold %d items, and the limit is %d", items, wire.MaxItems).WithRepair("split the plan")
	}
	return j, nil
}

// runPlan runs each step on the tree that the steps before it leave.
func (w *writer) runPlan(request *folderv1.ApplyRequest) (*folderv1.ApplyResponse, error) {
	// A bad list of fields is checked first, so that no step is blamed for it.
	if _, err := newSelection(w.view.rights, request); err != nil {
		return nil, err
	}
	if err := w.lookAhead(request.GetSteps()); err != nil {
		return nil, err
	}
	response, rows := &folderv1.ApplyResponse{}, 0
	for i, step := range request.GetSteps() {
		w.step, w.stepCounts = int32(i), tally{}
		result := &folderv1.StepResult{}
		var err error
		result.Folders, err = w.runAndPresent(request, func() ([]string, error) { return w.runStep(step, result) })
		rows += len(result.GetFolders())
		if rows > wire.MaxPage {
			err = tooManyRows()
		}
		if err != nil {
			return nil, fault.InStep(i, err)
		}
		result.Counts = w.stepCounts.toProto()
		w.steps, response.Results = append(w.steps, w.stepCounts), append(response.Results, result)
	}
	return response, nil
}

// runStep returns the ids of the folders to show. A delete puts its ids into the result instead.
func (w *writer) runStep(step *folderv1.Step, result *folderv1.StepResult) ([]string, error) {
	switch kind := step.GetKind().(type) {
	case *folderv1.Step_Create:
		return w.create(kind.Create.GetFolders())
	case *folderv1.Step_Update:
		return w.update(kind.Update, kind.Update.GetFrom())
	case *folderv1.Step_Delete:
		ids, err := w.delete(kind.Delete, kind.Delete.GetFrom(), kind.Delete.GetQuery())
		if !w.job.brief() {
			result.Ids = ids
		}
		return nil, err
	case *folderv1.Step_Move:
		return w.move(kind.Move)
	case *folderv1.Step_Merge:
		return w.merge(kind.Merge)
	case *folderv1.Step_Copy:
		return w.copy(kind.Copy)
	default:
		return nil, fault.InvalidPayload.Errorf("the step is of a kind that this server does not know").WithRepair("use create, update, delete, move, merge or copy")
	}
}

// planTimeout is how long a plan may take if it has rules. Any other plan has wire.CallTimeout.
const planTimeout = 2 * time.Minute
