package gateway

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_undo/prompt.md
var undoPrompt string

type undoArguments struct {
	Change   string    `json:"change,omitempty"`
	Since    string    `json:"since,omitempty" mcp:"number"`
	User     string    `json:"user,omitempty" description:"With since."`
	Partial  bool      `json:"partial,omitempty"`
	Versions []version `json:"versions,omitempty" mcp:"hidden"`
	writeOptions
}

// leftOut is a folder that a partial undo did not restore.
type leftOut struct {
	ID   string `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	Why  string `json:"why"`
}

func undoTool() Tool {
	return defineAtomic(Tool{
		Name: "folder_undo", Title: "Undo folder changes", Prompt: undoPrompt,
		Keywords: []string{"revert", "restore", "trash"},
		Timeout:  -1, // it may have a whole import to reverse
	}, undo)
}

func undo(ctx context.Context, call *Call, in undoArguments) (*Result, error) {
	if in.Change == "" && in.Since == "" {
		return nil, fault.InvalidPayload.Errorf("`change` is missing").
			WithRepair("send a change id, or `since` to undo all changes after a moment")
	}
	since, err := directus.Moment("since", in.Since)
	if err != nil {
		return nil, err
	}
	page, err := in.settle(since != nil)
	if err != nil {
		return nil, err
	}
	reply, err := call.Folders().Undo(ctx, &folderv1.UndoRequest{
		Change: in.Change, Since: since, User: call.resolveUser(in.User), Partial: in.Partial,
		Versions: versionsOf(in.Versions), Fields: directus.DefaultShape.Fields,
		DryRun: in.DryRun, Confirm: in.Confirm, RequestId: in.RequestID, Draft: in.Draft,
		ConfirmAbove: call.gateway.confirmAbove, Brief: in.Brief, Preview: page,
	})
	var notes []string
	if !in.DryRun && in.Draft == "" {
		c := reply.GetOutcome().GetCounts()
		notes = append(notes, fmt.Sprintf("Restored %s, edited %d, moved %d and deleted %d.",
			folderCount(c.GetCreated()), c.GetUpdated(), c.GetMoved(), wire.DeletedOutright(c)))
		if c.GetFiled() > 0 {
			notes = append(notes, fmt.Sprintf("Files put back: %d.", c.GetFiled()))
		}
		if c.GetMerged() > 0 {
			notes = append(notes, fmt.Sprintf("Merged %s again.", folderCount(c.GetMerged())))
		}
	}
	result, err := in.result(reply.GetOutcome(), err, directus.DefaultShape.Records(reply.GetFolders()), notes...)
	for _, folder := range reply.GetLeftOut() {
		result.leftOut = append(result.leftOut, leftOut{folder.GetId(), folder.GetPath(), folder.GetWhy()})
	}
	return result, err
}
