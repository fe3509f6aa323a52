package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folders/prompt.md
var foldersPrompt string

type foldersArguments struct {
	Action    string          `json:"action" enum:"create,read,update,delete"`
	Data      []directus.Item `json:"data,omitempty" mcp:"single"`
	Keys      []string        `json:"keys,omitempty" description:"Ids or paths."`
	Query     directus.Query  `json:"query,omitzero"`
	Recursive bool            `json:"recursive,omitempty"`
	Versions  []version       `json:"versions,omitempty" mcp:"hidden"`
	writeOptions
}

func foldersTool() Tool {
	return defineAtomic(Tool{
		Name: "folders", Title: "Folders", Prompt: foldersPrompt,
		Keywords: []string{"directory", "organise", "move", "search"},
		Reads:    func(arguments map[string]any) bool { return arguments["action"] == "read" },
		Output:   SchemaOf[writeOutput](),
	}, folders)
}

func folders(ctx context.Context, call *Call, in foldersArguments) (*Result, error) {
	if in.Action == "read" {
		return read(ctx, call, &in)
	}
	if in.Action == "delete" {
		// A guard on this tool finds all that a delete reaches in its keys.
		given := directus.Given{"query": !in.Query.Empty()}
		if err := directus.Refuse("a delete", "`keys`; to delete by a filter, use folder_plan", given); err != nil {
			return nil, err
		}
	}
	page, err := in.settle(false)
	if err != nil {
		return nil, err
	}
	write, err := translate(call.who.accountability.GetUser(), &step{
		Action:    in.Action,
		Data:      in.Data,
		Keys:      in.Keys,
		Query:     in.Query,
		Recursive: in.Recursive,
		Versions:  in.Versions,
	})
	if err != nil {
		return nil, err
	}
	shape := write.shape
	switch kind := write.step.GetKind().(type) {
	case *folderv1.Step_Create:
		reply, err := call.Folders().Create(ctx, &folderv1.CreateRequest{
			Folders: kind.Create.GetFolders(),
			Fields:  shape.Fields, ParentFilters: shape.ParentFilters,
			DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, Draft: in.Draft,
			ConfirmAbove: call.gateway.confirmAbove, Brief: in.Brief, Preview: page,
		})
		return in.result(reply.GetOutcome(), err, shape.Records(reply.GetFolders()), write.notes...)
	case *folderv1.Step_Update:
		u := kind.Update
		reply, err := call.Folders().Update(ctx, &folderv1.UpdateRequest{
			Folders: u.GetFolders(), Patch: u.GetPatch(),
			Keys: u.GetKeys(), Query: u.GetQuery(), Versions: u.GetVersions(),
			Fields: shape.Fields, ParentFilters: shape.ParentFilters,
			DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, Draft: in.Draft,
			ConfirmAbove: call.gateway.confirmAbove, Brief: in.Brief, Preview: page,
		})
		return in.result(reply.GetOutcome(), err, shape.Records(reply.GetFolders()), write.notes...)
	case *folderv1.Step_Delete:
		d := kind.Delete
		reply, err := call.Folders().Delete(ctx, &folderv1.DeleteRequest{
			Ids: d.GetIds(), Recursive: d.GetRecursive(), Versions: d.GetVersions(),
			DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, Draft: in.Draft,
			ConfirmAbove: call.gateway.confirmAbove, Brief: in.Brief, Preview: page,
		})
		note := in.recursionNote(reply.GetOutcome(), len(reply.GetIds()))
		return in.result(reply.GetOutcome(), err, keyList(reply.GetIds()), note)
	default:
		return nil, fmt.Errorf("the tool folders cannot send a %T", kind)
	}
}

func read(ctx context.Context, call *Call, in *foldersArguments) (*Result, error) {
	if in.Recursive {
		return nil, fault.InvalidPayload.Errorf("a read takes no `recursive`").
			WithRepair("for all that is below a folder use folder_tree, or the filter {\"id\": {\"_under\": KEY}}")
	}
	if err := directus.Refuse("a read", "`keys` and `query`", directus.Given{
		"data": directus.HasItems(in.Data), "versions": len(in.Versions) > 0,
		"dry_run": in.DryRun, "confirm": in.Confirm != "", "request_id": in.RequestID != "",
	}); err != nil {
		return nil, err
	}
	q := &in.Query
	user := call.who.accountability.GetUser()
	selection, err := q.Selection(user)
	if err != nil {
		return nil, err
	}
	request := &folderv1.ReadRequest{
		Keys: keysOf(in.Keys), Filter: selection.GetFilter(), Search: selection.GetSearch(),
		Sort: selection.GetSort(), Limit: selection.Limit, Offset: selection.GetOffset(),
		PageToken: cmp.Or(q.Cursor, in.Cursor), Draft: in.Draft,
	}
	var data func(*folderv1.ReadResponse) jsonvalue.Encoded
	if q.Groups() {
		g, err := q.Grouping()
		if err != nil {
			return nil, err
		}
		request.Aggregates = g.Aggregates
		request.GroupBy = g.By
		data = func(reply *folderv1.ReadResponse) jsonvalue.Encoded { return g.Rows(reply.GetGroups()) }
	} else {
		s, err := q.Shape(user)
		if err != nil {
			return nil, err
		}
		request.Fields = s.Fields
		request.ParentFilters = s.ParentFilters
		data = func(reply *folderv1.ReadResponse) jsonvalue.Encoded { return s.Records(reply.GetFolders()) }
	}
	reply, err := call.Folders().Read(ctx, request)
	if err != nil {
		return nil, err
	}
	note := cmp.Or(emptyKeysNote(in.Keys, q), reply.GetNote())
	return &Result{Data: data(reply), NextCursor: reply.GetNextPageToken(), Note: note}, nil
}
