package service

import (
	"context"
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func (s folderService) Apply(ctx context.Context, request *folderv1.ApplyRequest) (*folderv1.ApplyResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_PLAN, request: request, slow: true}
	items := 0
	for _, step := range request.GetSteps() {
		j.expectCreate(step.GetCreate().GetFolders())
		j.expectUpdate(step.GetUpdate())
		j.refs = append(j.refs, step.GetDelete().GetIds()...)
		items += len(step.GetCreate().GetFolders()) + len(step.GetUpdate().GetFolders()) +
			len(step.GetUpdate().GetKeys().GetValues()) + len(step.GetDelete().GetIds())
	}
	if items > wire.MaxItems {
		return nil, fault.LimitExceeded.Errorf("the steps hold %d items, and the limit is %d", items, wire.MaxItems).
			WithRepair("split the plan")
	}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.ApplyResponse, error) {
		if _, err := newSelection(w.view.rights, request); err != nil { // which is no step's fault
			return nil, err
		}
		response, rows := &folderv1.ApplyResponse{}, 0
		for i, step := range request.GetSteps() {
			result, err := w.step(step, request)
			if rows += len(result.GetFolders()); rows > wire.MaxPage {
				err = tooManyRows()
			}
			if err != nil {
				return nil, inStep(i, err)
			}
			response.Results = append(response.Results, result)
		}
		return response, nil
	})
}

func (w *writer) step(step *folderv1.Step, shown selecting) (result *folderv1.StepResult, err error) {
	result = &folderv1.StepResult{}
	switch kind := step.GetKind().(type) {
	case *folderv1.Step_Create:
		result.Folders, err = w.runAndPresent(shown, func() ([]string, error) { return w.create(kind.Create.GetFolders()) })
	case *folderv1.Step_Update:
		result.Folders, err = w.runAndPresent(shown, func() ([]string, error) { return w.update(kind.Update) })
	case *folderv1.Step_Delete:
		result.Ids, err = w.delete(kind.Delete)
	}
	return result, err
}

// inStep says which step of a plan failed.
func inStep(index int, err error) error {
	if failure := refusal(err); failure != nil {
		failure.Detail.Step = new(int32(index))
		failure.Problem = fmt.Sprintf("step %d (counting from 0): %s", index, failure.Problem)
	}
	return err
}
