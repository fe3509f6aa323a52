package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_history/prompt.md
var historyPrompt string

type historyArguments struct {
	Folder string `json:"folder,omitempty" description:"Id or path; a deleted folder by id."`
	User   string `json:"user,omitempty"`
	Action string `json:"action,omitempty" enum:"create,update,delete,plan,import,undo,access"`
	Change string `json:"change,omitempty" description:"Only this change, with its folders paged."`
	Limit  int64  `json:"limit,omitempty" description:"Default 20."`
	Cursor string `json:"cursor,omitempty" description:"The last next_cursor."`
}

type historyEntry struct {
	Change      string         `json:"change"`
	Time        time.Time      `json:"time"`
	Action      string         `json:"action"`
	User        string         `json:"user"`
	Via         string         `json:"via,omitempty"`
	IP          string         `json:"ip,omitempty"`
	UserAgent   string         `json:"user_agent,omitempty"`
	Undoes      string         `json:"undoes,omitempty"`
	Summary     string         `json:"summary,omitempty"`
	Counts      counts         `json:"counts"`
	Folders     []folderChange `json:"folders,omitempty"`
	MoreFolders bool           `json:"more_folders,omitempty"`
}

type folderChange struct {
	ID     string  `json:"id"`
	Before encoded `json:"before"`
	After  encoded `json:"after"`
}

func historyTool() Tool {
	return Define(Tool{
		Name: "folder_history", Title: "Folder history", Prompt: historyPrompt, ReadOnly: true,
		Keywords: []string{"audit", "changes", "deleted"},
		Output: SchemaOf[struct {
			Data       []map[string]any `json:"data,omitempty"`
			NextCursor string           `json:"next_cursor,omitempty"`
		}](),
	}, history)
}

func history(ctx context.Context, call *Call, in historyArguments) (*Result, error) {
	const most, sample = 1000, 5
	if in.Limit < 0 || in.Limit > most {
		return nil, fault.InvalidQuery.Errorf("`limit` cannot be %d", in.Limit).
			WithRepair("send 1 to %d, and follow next_cursor", most)
	}
	request := &folderv1.ListChangesRequest{
		Change: in.Change, Folder: in.Folder, User: in.User,
		Kind: folderv1.ChangeKind(folderv1.ChangeKind_value["CHANGE_KIND_"+strings.ToUpper(in.Action)]),
	}
	if limit := uint32(cmp.Or(in.Limit, 20)); in.Change == "" {
		request.Limit, request.PageToken, request.FolderLimit = limit, in.Cursor, new(uint32(sample))
	} else {
		request.FolderLimit, request.FoldersToken = &limit, in.Cursor
	}
	reply, err := call.Folders().ListChanges(ctx, request)
	if err != nil {
		return nil, err
	}
	result := &Result{NextCursor: reply.GetNextPageToken()}
	entries := make([]historyEntry, len(reply.GetChanges()))
	for i, change := range reply.GetChanges() {
		entries[i] = entryOf(change)
		if in.Change != "" {
			result.NextCursor = change.GetNextFoldersToken()
		}
	}
	result.Data = entries
	return result, nil
}

// imageColumns leave out the id, which stands beside the two images.
var imageColumns = slices.DeleteFunc(slices.Clone(defaultShape.columns), func(c column) bool { return c.field == "id" })

func entryOf(c *folderv1.Change) historyEntry {
	who := c.GetAccountability()
	entry := historyEntry{
		Change: c.GetId(), Time: c.GetTime().AsTime(), Action: word(c.GetKind(), "CHANGE_KIND_"),
		User: who.GetUser(), Via: c.GetVia(), IP: who.GetIp(), UserAgent: who.GetUserAgent(),
		Undoes: c.GetUndoes(), Summary: c.GetSummary(), Counts: countsOf(c.GetCounts()), MoreFolders: c.GetNextFoldersToken() != "",
	}
	for _, f := range c.GetFolders() {
		entry.Folders = append(entry.Folders, folderChange{f.GetId(), appendRecord(nil, imageColumns, f.GetBefore()), appendRecord(nil, imageColumns, f.GetAfter())})
	}
	return entry
}
