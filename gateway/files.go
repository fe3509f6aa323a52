package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"time"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_files/prompt.md
var filesPrompt string

const defaultFiles = 50

type filesArguments struct {
	From    string         `json:"from,omitempty"`
	Filter  map[string]any `json:"filter,omitempty"`
	GroupBy string         `json:"group_by,omitempty" enum:"folder,type,extension,year,shape,holder"`
	Holder  string         `json:"holder,omitempty" mcp:"hidden"`
	Pending bool           `json:"pending,omitempty" mcp:"hidden"`
	Limit   *int64         `json:"limit" description:"Default 50; 0 only counts."`
	Cursor  string         `json:"cursor,omitempty"`
	Draft   string         `json:"draft,omitempty"`
}

// A fileList is one page of files or of groups. Total counts the files of all pages.
type fileList struct {
	Total   int64          `json:"total"`
	Folders []*folderFiles `json:"folders,omitempty"`
	Groups  []fileGroup    `json:"groups,omitempty"`
}

// folderFiles are the files of a page that one holder has in one folder, so that neither is repeated for each.
type folderFiles struct {
	Path   string      `json:"path"`
	Holder string      `json:"holder"`
	Files  []fileEntry `json:"files"`
}

type fileEntry struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Type      string `json:"type,omitempty"`
	Size      int64  `json:"size,omitempty"`
	CreatedAt string `json:"created_at,omitempty"`
	Pending   bool   `json:"pending,omitempty"`
}

type fileGroup struct {
	Key     string `json:"key"`
	Count   int64  `json:"count"`
	Size    int64  `json:"size,omitempty"`
	Example string `json:"example"`
}

func filesTool() Tool {
	return Define(Tool{
		Name: "folder_files", Title: "Files in folders", Prompt: filesPrompt, ReadOnly: true,
		Keywords: []string{"documents", "uploads", "loose"},
	}, files)
}

func files(ctx context.Context, call *Call, in filesArguments) (*Result, error) {
	limit := *cmp.Or(in.Limit, new(int64(defaultFiles)))
	if limit == -1 {
		limit = wire.MaxItems
	}
	if limit < 0 || limit > wire.MaxItems {
		return nil, fault.InvalidQuery.Errorf("`limit` cannot be %d", limit).
			WithRepair("send 0 to %d, and follow next_cursor", wire.MaxItems)
	}
	filter, err := directus.FileFilter(in.Filter, call.who.accountability.GetUser())
	if err != nil {
		return nil, err
	}
	reply, err := call.gateway.files.ListFiles(ctx, &folderv1.ListFilesRequest{
		From:      cmp.Or(in.From, "/**"),
		Filter:    filter,
		Holder:    in.Holder,
		Pending:   in.Pending,
		GroupBy:   enum.Parse[folderv1.FileGrouping](in.GroupBy),
		Draft:     in.Draft,
		Limit:     uint32(max(limit, 1)),
		PageToken: in.Cursor,
	})
	if err != nil {
		return nil, err
	}
	list := &fileList{Total: reply.GetTotal()}
	if limit == 0 {
		return &Result{Data: list, Note: reply.GetNote()}, nil
	}
	list.Folders = byFolder(reply.GetFiles())
	for _, g := range reply.GetGroups() {
		list.Groups = append(list.Groups, fileGroup{g.GetKey(), g.GetCount(), g.GetSize(), g.GetExample()})
	}
	return &Result{Data: list, NextCursor: reply.GetNextPageToken(), Note: reply.GetNote()}, nil
}

func byFolder(files []*folderv1.File) (folders []*folderFiles) {
	type place struct{ folder, holder string }
	found := map[place]*folderFiles{}
	for _, f := range files {
		at := place{f.GetFolder(), f.GetHolder()}
		if found[at] == nil {
			found[at] = &folderFiles{Path: f.GetFolderPath(), Holder: f.GetHolder()}
			folders = append(folders, found[at])
		}
		entry := fileEntry{
			ID: f.GetId(), Name: f.GetName(), Type: f.GetType(), Size: f.GetSize(), Pending: f.GetPending(),
		}
		if f.GetCreatedAt() != nil {
			entry.CreatedAt = f.GetCreatedAt().AsTime().Format(time.RFC3339)
		}
		found[at].Files = append(found[at].Files, entry)
	}
	return folders
}
