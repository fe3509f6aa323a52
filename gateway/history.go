package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/preview"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_history/prompt.md
var historyPrompt string

type historyArguments struct {
	Folder   string `json:"folder,omitempty" description:"Only this folder: id or path."`
	Under    string `json:"under,omitempty" description:"This folder and all that is or was below it."`
	Since    string `json:"since,omitempty" mcp:"number"`
	Until    string `json:"until,omitempty" mcp:"number"`
	Net      bool   `json:"net,omitempty"`
	User     string `json:"user,omitempty"`
	Action   string `json:"action,omitempty" enum:"create,update,delete,plan,import,undo,access"`
	Change   string `json:"change,omitempty" description:"Only this change, in full."`
	Proposal string `json:"proposal,omitempty" mcp:"hidden"`
	Limit    int64  `json:"limit,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
}

type historyEntry struct {
	Change       string         `json:"change"`
	Revision     int64          `json:"revision"`
	Time         time.Time      `json:"time"`
	Action       string         `json:"action"`
	User         string         `json:"user"`
	UserName     string         `json:"user_name,omitempty"`
	ApprovedBy   string         `json:"approved_by,omitempty"`
	Proposal     string         `json:"proposal,omitempty"`
	Via          string         `json:"via,omitempty"`
	IP           string         `json:"ip,omitempty"`
	UserAgent    string         `json:"user_agent,omitempty"`
	Undoes       string         `json:"undoes,omitempty"`
	UndoneBy     string         `json:"undone_by,omitempty"`
	PartlyUndone bool           `json:"partly_undone,omitempty"`
	Partial      bool           `json:"partial,omitempty"`
	Summary      string         `json:"summary,omitempty"`
	Counts       preview.Counts `json:"counts"`
	Folders      []folderChange `json:"folders,omitempty"`
	MoreFolders  bool           `json:"more_folders,omitempty"`
}

type folderChange struct {
	ID         string            `json:"id"`
	File       *preview.File     `json:"file,omitempty"`
	Before     jsonvalue.Encoded `json:"before"`
	After      jsonvalue.Encoded `json:"after"`
	MergedInto string            `json:"merged_into,omitempty"`
}

func historyTool() Tool {
	return Define(Tool{
		Name: "folder_history", Title: "Folder history", Prompt: historyPrompt, ReadOnly: true,
		Keywords: []string{"audit", "changes", "deleted", "diff"},
	}, history)
}

func history(ctx context.Context, call *Call, in historyArguments) (*Result, error) {
	const most = 1000
	if in.Limit < 0 || in.Limit > most {
		return nil, fault.InvalidQuery.Errorf("`limit` cannot be %d", in.Limit).
			WithRepair("send 1 to %d, and follow next_cursor", most)
	}
	in.Limit = cmp.Or(in.Limit, 20)
	since, sinceErr := directus.Moment("since", in.Since)
	until, untilErr := directus.Moment("until", in.Until)
	switch {
	case sinceErr != nil || untilErr != nil:
		return nil, cmp.Or(sinceErr, untilErr)
	case in.Proposal != "":
		return showProposal(ctx, call, &in)
	case in.Net:
		return netEffects(ctx, call, &in, since, until)
	}
	return listChanges(ctx, call, &in, since, until)
}

func (in *historyArguments) page() *folderv1.EffectQuery {
	page := cmp.Or(preview.Query(in.Cursor), &folderv1.EffectQuery{})
	page.Limit = uint32(in.Limit)
	return page
}

func showProposal(ctx context.Context, call *Call, in *historyArguments) (*Result, error) {
	if err := directus.Refuse("a call with `proposal`", "only `limit` and `cursor`", directus.Given{
		"folder": in.Folder != "", "under": in.Under != "", "since": in.Since != "", "until": in.Until != "",
		"user": in.User != "", "action": in.Action != "", "change": in.Change != "",
	}); err != nil {
		return nil, err
	}
	request := &folderv1.GetProposalRequest{Proposal: in.Proposal, Preview: in.page()}
	reply, err := call.gateway.proposals.GetProposal(ctx, request)
	if err != nil {
		return nil, err
	}
	result := &Result{Data: []*proposalEntry{proposalEntryOf(reply.GetProposal())}}
	return result.withPreview(reply.GetPreview(), in.Cursor), nil
}

func netEffects(ctx context.Context, call *Call, in *historyArguments, since, until *folderv1.Moment) (*Result, error) {
	if err := directus.Refuse("a call with `net`", "`under`, and `since` or `change`", directus.Given{
		"folder": in.Folder != "", "user": in.User != "", "action": in.Action != "",
	}); err != nil {
		return nil, err
	}
	request := &folderv1.DiffRequest{Since: since, Until: until, Change: in.Change, Under: in.Under, Preview: in.page()}
	reply, err := call.Folders().Diff(ctx, request)
	if err != nil {
		return nil, err
	}
	return new(Result).withPreview(reply.GetPreview(), in.Cursor), nil
}

func listChanges(
	ctx context.Context, call *Call, in *historyArguments, since, until *folderv1.Moment,
) (*Result, error) {
	const foldersShown = 5
	request := &folderv1.ListChangesRequest{
		Change:      in.Change,
		Folder:      in.Folder,
		Under:       in.Under,
		User:        call.resolveUser(in.User),
		SinceMoment: since,
		UntilMoment: until,
		Kind:        enum.Parse[folderv1.ChangeKind](in.Action),
	}
	if in.Change == "" {
		request.Limit = uint32(in.Limit)
		request.PageToken = in.Cursor
		request.FolderLimit = new(uint32(foldersShown))
	} else {
		request.FolderLimit = new(uint32(in.Limit))
		request.FoldersToken = in.Cursor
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
	return result, addNames(ctx, call, entries)
}

// addNames gives the name of each user who signed in at the OIDC issuer.
func addNames(ctx context.Context, call *Call, entries []historyEntry) error {
	request := &folderv1.GetNamesRequest{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.User, wire.JWTUserPrefix) {
			request.Users = append(request.Users, entry.User)
		}
	}
	if len(request.Users) == 0 {
		return nil
	}
	reply, err := call.Access().GetNames(ctx, request)
	for i := range entries {
		entries[i].UserName = reply.GetNames()[entries[i].User]
	}
	return err
}

func entryOf(c *folderv1.Change) historyEntry {
	who := c.GetAccountability()
	entry := historyEntry{
		Change:       c.GetId(),
		Revision:     c.GetRevision(),
		Time:         c.GetTime().AsTime(),
		Action:       enum.Word(c.GetKind()),
		User:         who.GetUser(),
		ApprovedBy:   c.GetApprovedBy(),
		Proposal:     c.GetProposal(),
		Via:          c.GetVia(),
		IP:           who.GetIp(),
		UserAgent:    who.GetUserAgent(),
		Undoes:       c.GetUndoes(),
		UndoneBy:     c.GetUndoneBy(),
		PartlyUndone: c.GetPartlyUndone(),
		Partial:      c.GetPartial(),
		Summary:      c.GetSummary(),
		Counts:       preview.CountsOf(c.GetCounts()),
		MoreFolders:  c.GetNextFoldersToken() != "",
	}
	for _, f := range c.GetFolders() {
		entry.Folders = append(entry.Folders, folderChangeOf(f))
	}
	return entry
}

func folderChangeOf(f *folderv1.FolderChange) folderChange {
	image := directus.Image
	if f.GetFile() != nil {
		image = directus.FileImage
	}
	return folderChange{
		ID:         f.GetId(),
		File:       preview.FileOf(f.GetFile()),
		Before:     image(f.GetBefore()),
		After:      image(f.GetAfter()),
		MergedInto: f.GetMergedInto(),
	}
}
