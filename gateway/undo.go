package gateway

import (
	"context"
	_ "embed"
	"fmt"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_undo/prompt.md
var undoPrompt string

type undoArguments struct {
	Change   string    `json:"change" description:"From a write's result, or folder_history."`
	Versions []version `json:"versions,omitempty" mcp:"hidden"`
	safeguards
}

func (w writer) undoTool() Tool {
	return Define(Tool{
		Name: "folder_undo", Title: "Undo a folder change", Prompt: undoPrompt, atomic: true,
		Keywords: []string{"revert", "restore", "trash"},
		Output:   SchemaOf[written](),
		Timeout:  -1, // it may have a whole import to reverse
	}, w.undo)
}

func (w writer) undo(ctx context.Context, call *Call, in undoArguments) (*Result, error) {
	reply, err := call.Folders().Undo(ctx, &folderv1.UndoRequest{
		Change: in.Change, Versions: versionsOf(in.Versions), Fields: defaultShape.fields,
		DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, ConfirmAbove: w.confirmAbove,
	})
	if err != nil {
		return nil, err
	}
	var note string
	if c := reply.GetOutcome().GetCounts(); !in.DryRun {
		note = fmt.Sprintf("Restored %d folders, edited %d, moved %d and deleted %d.", c.GetCreated(), c.GetUpdated(), c.GetMoved(), c.GetDeleted())
	}
	return outcomeResult(reply.GetOutcome(), defaultShape.records(reply.GetFolders()), note), nil
}
