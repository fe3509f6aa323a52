package gateway

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_plan/prompt.md
var planPrompt string

type planArguments struct {
	Steps []step `json:"steps" mcp:"single,brief"`
	safeguards
}

func (w writer) planTool() Tool {
	return Define(Tool{
		Name: "folder_plan", Title: "Reorganise folders", Prompt: planPrompt, atomic: true,
		Keywords: []string{"batch", "atomic", "restructure"},
		Output:   SchemaOf[written](),
	}, w.plan)
}

func (w writer) plan(ctx context.Context, call *Call, in planArguments) (*Result, error) {
	request := &folderv1.ApplyRequest{DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, ConfirmAbove: w.confirmAbove}
	writes := make([]*write, len(in.Steps))
	var notes []string
	for i := range in.Steps {
		// Apply has one set of parent filters, for all steps.
		err := refuse("a plan", "a read afterwards", unwanted{"query.deep", len(in.Steps[i].Query.Deep) > 0})
		if err == nil {
			writes[i], err = translate(call, &in.Steps[i])
		}
		if err != nil {
			failure := fault.From(err)
			failure.Detail.Step, failure.Problem = new(int32(i)), fmt.Sprintf("`steps[%d]`: %s", i, failure.Problem)
			return nil, failure
		}
		request.Steps = append(request.Steps, writes[i].step)
		notes = append(notes, writes[i].notes...)
		if shape := writes[i].shape; shape != nil {
			request.Fields = append(request.Fields, shape.fields...)
		}
	}
	request.Fields = distinct(request.GetFields())
	reply, err := call.Folders().Apply(ctx, request)
	if err != nil {
		return nil, err
	}

	var results []encoded
	var deleted, shown int
	for i, result := range reply.GetResults() {
		deleted += len(result.GetIds())
		shown += len(result.GetIds()) + len(result.GetFolders())
		if shape := writes[i].shape; shape != nil {
			results = append(results, shape.records(result.GetFolders()))
		} else {
			results = append(results, keyList(result.GetIds()))
		}
	}
	if shown == 0 && reply.GetOutcome().GetWithheld() {
		results = nil
	}
	data := appendList(nil, results, func(b []byte, result encoded) []byte { return append(b, result...) })
	return outcomeResult(reply.GetOutcome(), data, append(notes, recursionNote(reply.GetOutcome(), deleted))...), nil
}
