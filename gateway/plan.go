package gateway

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_plan/prompt.md
var planPrompt string

type planArguments struct {
	Steps  []step   `json:"steps" mcp:"single,brief"`
	Except []string `json:"except,omitempty" mcp:"single"`
	writeOptions
	Propose bool   `json:"propose,omitempty" mcp:"hidden"`
	Reason  string `json:"reason,omitempty" description:"For whoever must approve it."`
}

func planTool() Tool {
	return defineAtomic(Tool{
		Name: "folder_plan", Title: "Reorganise folders", Prompt: planPrompt,
		Keywords: []string{"batch", "restructure", "rename", "merge", "copy", "file"},
		Timeout:  wire.RuleTimeout,
	}, plan)
}

func plan(ctx context.Context, call *Call, in planArguments) (*Result, error) {
	if !in.hasRules() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wire.CallTimeout)
		defer cancel()
	}
	request, writes, err := in.request(call.who.accountability.GetUser())
	if err != nil {
		return nil, err
	}
	request.ConfirmAbove = call.gateway.confirmAbove
	reply, err := call.Folders().Apply(ctx, request)
	data, named := stepResults(reply, writes)
	return in.result(reply.GetOutcome(), err, data, notesOf(writes), in.recursionNote(reply.GetOutcome(), named))
}

// ParsePlan returns the request that the folder_plan tool would send for a user with these JSON
// arguments, and the tool's note on them. The request asks for no confirmation, however large it is.
func ParsePlan(arguments []byte, user string) (request *folderv1.ApplyRequest, note string, err error) {
	schema := SchemaOf[planArguments]().node()
	values, err := schema.Read(arguments)
	if err != nil {
		return nil, "", err
	}
	var in planArguments
	if err := schema.Bind(&in, values); err != nil {
		return nil, "", err
	}
	request, writes, err := in.request(user)
	return request, notesOf(writes), err
}

func (in *planArguments) hasRules() bool {
	return slices.ContainsFunc(in.Steps, func(s step) bool { return s.From != "" })
}

// request translates the plan for the service, and also returns each translated step.
func (in *planArguments) request(user string) (*folderv1.ApplyRequest, []*write, error) {
	page, err := in.settle(in.hasRules())
	if err != nil {
		return nil, nil, err
	}
	request := &folderv1.ApplyRequest{
		DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, Brief: in.Brief, Preview: page,
		Propose: in.Propose, Reason: in.Reason, Draft: in.Draft, Except: in.Except,
	}
	writes := make([]*write, len(in.Steps))
	for i := range in.Steps {
		// Apply has one set of parent filters, for all steps.
		given := directus.Given{"query.deep": len(in.Steps[i].Query.Deep) > 0}
		err := directus.Refuse("a plan", "a read afterwards", given)
		if err == nil {
			writes[i], err = translate(user, &in.Steps[i])
		}
		if err != nil {
			failure := fault.From(err)
			failure.Detail.Step = new(int32(i))
			failure.Problem = fmt.Sprintf("`steps[%d]`: %s", i, failure.Problem)
			return nil, nil, failure
		}
		request.Steps = append(request.Steps, writes[i].step)
		if writes[i].step.GetDelete() == nil {
			request.Fields = append(request.Fields, writes[i].shape.Fields...)
		}
	}
	request.Fields = lists.Distinct(request.GetFields())
	return request, writes, nil
}

func notesOf(writes []*write) string {
	var notes []string
	for _, w := range writes {
		notes = append(notes, w.notes...)
	}
	return joinNotes(notes...)
}

// stepResults lists each step's records or ids, and counts the folders that the deletes named.
func stepResults(reply *folderv1.ApplyResponse, writes []*write) (_ jsonvalue.Encoded, named int) {
	var results []jsonvalue.Encoded
	var shown int
	for i, result := range reply.GetResults() {
		named += len(result.GetIds())
		shown += len(result.GetIds()) + len(result.GetFolders())
		if writes[i].step.GetDelete() != nil {
			results = append(results, keyList(result.GetIds()))
		} else {
			results = append(results, writes[i].shape.Records(result.GetFolders()))
		}
	}
	if shown == 0 && reply.GetOutcome().GetWithheld() {
		results = nil
	}
	appendResult := func(b []byte, result jsonvalue.Encoded) []byte { return append(b, result...) }
	return jsonvalue.AppendList(nil, results, appendResult), named
}
