package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type historyCmd struct {
	Change string `arg:"" optional:"" help:"Show this one change, with all its folders."`
	Folder string `placeholder:"PATH|ID" help:"Only changes to this folder. A deleted one is named by id."`
	User   string `placeholder:"USER" help:"Only this user's."`
	Kind   string `enum:"any,create,update,delete,plan,import,undo,access" default:"any" placeholder:"KIND" help:"Only create, update, delete, plan, import, undo or access."`
	Since  moment `placeholder:"WHEN" help:"Only from this time on: 7d (ago), 2027-01-31."`
	Until  moment `placeholder:"WHEN" help:"Only before this time."`
	Limit  uint32 `default:"20" help:"Changes to show; 0 is all."`
	jsonFlag
	target `group:"Connection"`
}

func (historyCmd) Help() string {
	return `Lists changes, newest first: all of them for an admin, and their own for others.

Examples:

	folderd history --since 7d --user ana
	folderd history --folder /Marketing --json`
}

func (cmd *historyCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := cmd.list(ctx, service)
	if err != nil {
		return err
	}
	if cmd.Change != "" && len(reply.GetChanges()) == 0 {
		return fmt.Errorf("there is no change %s that you may see; list them with: folderd history", cmd.Change)
	}
	if cmd.JSON {
		return c.json(reply)
	}
	places, err := parentPaths(ctx, service, reply.GetChanges())
	if err != nil {
		return err
	}
	for i, change := range reply.GetChanges() {
		if i > 0 {
			c.printf("")
		}
		printChange(c, change, places)
	}
	switch {
	case len(reply.GetChanges()) == 0:
		c.notef("No changes match.")
	case reply.GetNextPageToken() != "":
		c.notef("There are older changes; raise --limit to see them.")
	}
	return nil
}

// list gathers pages: of changes up to the limit, or of one change's folders.
func (cmd *historyCmd) list(ctx context.Context, service *connection) (*folderv1.ListChangesResponse, error) {
	request := &folderv1.ListChangesRequest{
		Change: cmd.Change, Folder: cmd.Folder, User: cmd.User, Since: cmd.Since.toward(past), Until: cmd.Until.toward(past),
		Kind:        folderv1.ChangeKind(folderv1.ChangeKind_value["CHANGE_KIND_"+strings.ToUpper(cmd.Kind)]),
		FolderLimit: new(uint32(5)),
	}
	if cmd.Change != "" {
		request.FolderLimit = new(uint32(wire.MaxItems))
	}
	all := &folderv1.ListChangesResponse{}
	for {
		request.Limit = pageSize
		if cmd.Limit > 0 && cmd.Change == "" {
			request.Limit = min(pageSize, cmd.Limit-uint32(len(all.Changes)))
		}
		page, err := service.ListChanges(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Revision, all.NextPageToken = page.GetRevision(), page.GetNextPageToken()
		if request.FoldersToken == "" {
			all.Changes = append(all.Changes, page.GetChanges()...)
		} else if len(page.GetChanges()) == 1 {
			first, next := all.Changes[0], page.GetChanges()[0]
			first.Folders, first.NextFoldersToken = append(first.Folders, next.GetFolders()...), next.GetNextFoldersToken()
		}
		switch {
		case cmd.Change != "" && len(page.GetChanges()) == 1 && all.Changes[0].GetNextFoldersToken() != "":
			request.FoldersToken = all.Changes[0].GetNextFoldersToken()
		case all.NextPageToken != "" && (cmd.Limit == 0 || len(all.Changes) < int(cmd.Limit)):
			request.PageToken = all.NextPageToken
		default:
			return all, nil
		}
	}
}

// places knows where folders are now, by id.
type places map[string]string

// parentPaths finds the parents between which the changes moved folders.
func parentPaths(ctx context.Context, service *connection, changes []*folderv1.Change) (places, error) {
	found := places{}
	for _, change := range changes {
		for _, f := range change.GetFolders() {
			if from, to := f.GetBefore(), f.GetAfter(); from != nil && to != nil && from.GetParent() != to.GetParent() {
				found[from.GetParent()], found[to.GetParent()] = from.GetParent(), to.GetParent()
			}
		}
	}
	delete(found, "")
	for ids := range slices.Chunk(slices.Collect(maps.Keys(found)), wire.MaxItems) {
		reply, err := service.Read(ctx, &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: ids}, Fields: []string{"path"}})
		if err != nil {
			return nil, err
		}
		for _, folder := range reply.GetFolders() {
			found[folder.GetId()] = folder.GetPath()
		}
	}
	return found, nil
}

func printChange(c *console, change *folderv1.Change, parents places) {
	c.printf("%s  %s  %s by %s (%s)", change.GetId(), localTime(change.GetTime()),
		enumWord(change.GetKind(), "CHANGE_KIND_"), change.GetAccountability().GetUser(), change.GetVia())
	summary := cmp.Or(change.GetSummary(), countsText(change.GetCounts()))
	if change.GetUndoes() != "" {
		summary += ", reversing " + change.GetUndoes()
	}
	c.printf("  %s", summary)
	for _, folder := range change.GetFolders() {
		c.printf("  %s", folderChangeText(folder, parents))
	}
	if change.GetNextFoldersToken() != "" {
		c.printf("  … for the rest: folderd history %s", change.GetId())
	}
}

func folderChangeText(f *folderv1.FolderChange, parents places) string {
	before, after := f.GetBefore(), f.GetAfter()
	switch {
	case before == nil:
		return "+ " + plainly(after.GetName())
	case after == nil:
		return fmt.Sprintf("- %s  [%s]", plainly(before.GetName()), f.GetId())
	}
	var edits []string
	if before.GetName() != after.GetName() {
		edits = append(edits, "renamed to "+plainly(after.GetName()))
	}
	if from, to := before.GetParent(), after.GetParent(); from != to {
		edits = append(edits, fmt.Sprintf("moved from %s to %s", cmp.Or(parents[from], folderpath.Top), cmp.Or(parents[to], folderpath.Top)))
	}
	if before.GetDescription() != after.GetDescription() {
		edits = append(edits, "description changed")
	}
	if !slices.Equal(before.GetTags(), after.GetTags()) {
		edits = append(edits, fmt.Sprintf("tags now %q", after.GetTags()))
	}
	return fmt.Sprintf("~ %s: %s", plainly(before.GetName()), cmp.Or(strings.Join(edits, ", "), "a hidden field changed"))
}
