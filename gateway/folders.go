package gateway

import (
	"context"
	_ "embed"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folders/prompt.md
var foldersPrompt string

type foldersArguments struct {
	Action    string    `json:"action" enum:"create,read,update,delete"`
	Data      []item    `json:"data,omitempty" mcp:"single" description:"For create and update."`
	Keys      []string  `json:"keys,omitempty" description:"Ids or paths."`
	Query     query     `json:"query,omitzero"`
	Recursive bool      `json:"recursive,omitempty" description:"Delete everything below too."`
	Versions  []version `json:"versions,omitempty" description:"Fail unless these folders have these versions."`
	safeguards
}

// safeguards are the arguments that every write takes.
type safeguards struct {
	DryRun    bool   `json:"dry_run,omitempty" description:"Preview only."`
	Confirm   string `json:"confirm,omitempty" description:"From a preview."`
	RequestID string `json:"request_id,omitempty" description:"Makes a retry apply once."`
}

// writer holds the settings of the tools that write.
type writer struct{ confirmAbove int64 }

func (w writer) foldersTool() Tool {
	return Define(Tool{
		Name: "folders", Title: "Folders", Prompt: foldersPrompt, atomic: true,
		Keywords: []string{"directory", "organise", "move", "search"},
		Reads:    func(arguments map[string]any) bool { return arguments["action"] == "read" },
		Output: SchemaOf[struct {
			written
			NextCursor string `json:"next_cursor,omitempty"`
		}](),
	}, w.folders)
}

func (w writer) folders(ctx context.Context, call *Call, in foldersArguments) (*Result, error) {
	if in.Action == "read" {
		return read(ctx, call, &in)
	}
	write, err := translate(call, &step{in.Action, in.Data, in.Keys, in.Query, in.Recursive, in.Versions})
	if err != nil {
		return nil, err
	}
	switch kind := write.step.GetKind().(type) {
	case *folderv1.Step_Create:
		reply, err := call.Folders().Create(ctx, &folderv1.CreateRequest{
			Folders: kind.Create.GetFolders(),
			Fields:  write.shape.fields, ParentFilters: write.shape.parentFilters,
			DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, ConfirmAbove: w.confirmAbove,
		})
		if err != nil {
			return nil, err
		}
		return outcomeResult(reply.GetOutcome(), write.shape.records(reply.GetFolders()), write.notes...), nil
	case *folderv1.Step_Update:
		u := kind.Update
		reply, err := call.Folders().Update(ctx, &folderv1.UpdateRequest{
			Folders: u.GetFolders(), Patch: u.GetPatch(), Keys: u.GetKeys(), Query: u.GetQuery(), Versions: u.GetVersions(),
			Fields: write.shape.fields, ParentFilters: write.shape.parentFilters,
			DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, ConfirmAbove: w.confirmAbove,
		})
		if err != nil {
			return nil, err
		}
		return outcomeResult(reply.GetOutcome(), write.shape.records(reply.GetFolders()), write.notes...), nil
	}
	d := write.step.GetDelete()
	reply, err := call.Folders().Delete(ctx, &folderv1.DeleteRequest{
		Ids: d.GetIds(), Recursive: d.GetRecursive(), Versions: d.GetVersions(),
		DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, ConfirmAbove: w.confirmAbove,
	})
	if err != nil {
		return nil, err
	}
	return outcomeResult(reply.GetOutcome(), keyList(reply.GetIds()), recursionNote(reply.GetOutcome(), len(reply.GetIds()))), nil
}

func read(ctx context.Context, call *Call, in *foldersArguments) (*Result, error) {
	if in.Recursive {
		return nil, fault.InvalidPayload.Errorf("a read takes no `recursive`").
			WithRepair("for all that is below a folder use folder_tree, or the filter {\"id\": {\"_under\": KEY}}")
	}
	if err := refuse("a read", "`keys` and `query`", unwanted{"data", hasItems(in.Data)}, unwanted{"versions", len(in.Versions) > 0},
		unwanted{"dry_run", in.DryRun}, unwanted{"confirm", in.Confirm != ""}, unwanted{"request_id", in.RequestID != ""}); err != nil {
		return nil, err
	}
	q := &in.Query
	selection, err := q.selection(call)
	if err != nil {
		return nil, err
	}
	request := &folderv1.ReadRequest{
		Keys: keysOf(in.Keys), Filter: selection.GetFilter(), Search: selection.GetSearch(),
		Sort: selection.GetSort(), Limit: selection.Limit, Offset: selection.GetOffset(), PageToken: q.Cursor,
	}
	var data func(*folderv1.ReadResponse) encoded
	if q.aggregates() {
		g, err := q.grouping()
		if err != nil {
			return nil, err
		}
		request.Aggregates, request.GroupBy = g.aggregates, g.by
		data = func(reply *folderv1.ReadResponse) encoded { return g.rows(reply.GetGroups()) }
	} else {
		s, err := q.shape(call)
		if err != nil {
			return nil, err
		}
		request.Fields, request.ParentFilters = s.fields, s.parentFilters
		data = func(reply *folderv1.ReadResponse) encoded { return s.records(reply.GetFolders()) }
	}
	reply, err := call.Folders().Read(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Result{Data: data(reply), NextCursor: reply.GetNextPageToken()}, nil
}

// keysOf keeps absent keys, which select by query alone, apart from empty ones, which select nothing.
func keysOf(keys []string) *folderv1.Keys {
	if keys == nil {
		return nil
	}
	return &folderv1.Keys{Values: keys}
}

// unwanted is an argument that makes no sense in some call, and whether that call has it.
type unwanted struct {
	name  string
	given bool
}

func refuse(what, takes string, arguments ...unwanted) error {
	for _, argument := range arguments {
		if argument.given {
			return fault.InvalidPayload.Errorf("%s takes no `%s`", what, argument.name).
				WithRepair("leave it out, and use %s", takes)
		}
	}
	return nil
}
