package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type historyCmd struct {
	Change string        `arg:"" optional:"" help:"Show this one change, with all its folders."`
	Under  string        `placeholder:"PATH|ID" help:"Only changes to this folder, and to all that is or was below it."`
	Folder string        `placeholder:"PATH|ID" help:"Only changes to this folder, which may be a deleted one."`
	User   string        `placeholder:"USER" help:"Only this user's."`
	Kind   string        `enum:"any,create,update,delete,plan,import,undo,access" default:"any" placeholder:"KIND" help:"Only create, update, delete, plan, import, undo or access."`
	Since  historyMoment `placeholder:"MOMENT" help:"Only from then on: 7d (ago), 2027-01-31, a revision, or a change's id."`
	Until  historyMoment `placeholder:"MOMENT" help:"Only until then, in the forms of --since."`
	Net    bool          `help:"Show the net effects since --since, or of the one change, in place of the list."`
	Limit  uint32        `default:"20" help:"Changes to show, or effects with --net; 0 is all."`
	jsonFlag
	target `group:"Connection"`
}

func (historyCmd) Help() string {
	return `Lists changes, newest first: your own, and other users' wherever you hold review. An admin sees them all.

Examples:

	folderd history --since 7d --user ana
	folderd history --under /Clients/Acme --since 8h --net
	folderd history --folder /Marketing --json`
}

func (cmd *historyCmd) Validate() error {
	switch {
	case cmd.Net && (cmd.Folder != "" || cmd.User != "" || cmd.Kind != "any"):
		return errors.New("--net sums up all changes, so it takes no --folder, --user or --kind; " +
			"narrow it with --under")
	case cmd.Net && cmd.Change == "" && cmd.Since.moment == nil:
		return errors.New("--net needs --since, or a change's id")
	case cmd.Net && cmd.Change != "" && (cmd.Since.moment != nil || cmd.Until.moment != nil):
		return errors.New("--net takes either a change's id, or --since and --until")
	}
	return nil
}

func (cmd *historyCmd) runOn(ctx context.Context, c *console, service *connection) error {
	if cmd.Net {
		return cmd.showNet(ctx, c, service)
	}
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
	survivors, err := survivorPaths(ctx, service, reply.GetChanges())
	if err != nil {
		return err
	}
	for i, change := range reply.GetChanges() {
		if i > 0 {
			c.printf("")
		}
		if change.GetAccountability() != nil {
			service.addNames(ctx, &change.Accountability.User, &change.ApprovedBy)
		}
		printChange(c, change, survivors)
	}
	switch {
	case len(reply.GetChanges()) == 0:
		c.notef("No changes match.")
	case reply.GetNextPageToken() != "":
		c.notef("There are older changes; raise --limit to see them.")
	}
	return nil
}

func (cmd *historyCmd) list(ctx context.Context, service *connection) (*folderv1.ListChangesResponse, error) {
	const foldersShown = 5
	request := &folderv1.ListChangesRequest{
		Change:      cmd.Change,
		Folder:      cmd.Folder,
		Under:       cmd.Under,
		User:        cmd.User,
		Kind:        enum.Parse[folderv1.ChangeKind](cmd.Kind),
		Since:       cmd.Since.time,
		UntilMoment: cmd.Until.moment,
		FolderLimit: new(uint32(foldersShown)),
	}
	if request.GetSince() == nil { // A time is only a filter here, so it may lie before what history keeps.
		request.SinceMoment = cmd.Since.moment
	}
	if cmd.Change != "" {
		return wholeChange(ctx, service, request)
	}
	all := &folderv1.ListChangesResponse{}
	for wanted := cmp.Or(cmd.Limit, math.MaxUint32); ; {
		request.Limit = min(pageSize, wanted)
		page, err := service.ListChanges(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Changes = append(all.Changes, page.GetChanges()...)
		all.Revision = page.GetRevision()
		all.NextPageToken = page.GetNextPageToken()
		wanted -= uint32(len(page.GetChanges()))
		if wanted == 0 || page.GetNextPageToken() == "" {
			return all, nil
		}
		request.PageToken = page.GetNextPageToken()
	}
}

// wholeChange answers a request for one change, with all pages of its folders.
func wholeChange(
	ctx context.Context, service *connection, request *folderv1.ListChangesRequest,
) (*folderv1.ListChangesResponse, error) {
	request.FolderLimit = new(uint32(wire.MaxItems))
	var folders []*folderv1.FolderChange
	for {
		page, err := service.ListChanges(ctx, request)
		if err != nil || len(page.GetChanges()) == 0 {
			return page, err
		}
		change := page.GetChanges()[0]
		folders = append(folders, change.GetFolders()...)
		if change.GetNextFoldersToken() == "" {
			change.Folders = folders
			return page, nil
		}
		request.FoldersToken = change.GetNextFoldersToken()
	}
}

func (cmd *historyCmd) showNet(ctx context.Context, c *console, service *connection) error {
	reply, err := gatherEffects(cmd.Limit, func(page *folderv1.EffectQuery) (*folderv1.DiffResponse, error) {
		request := &folderv1.DiffRequest{
			Change:  cmd.Change,
			Since:   cmd.Since.moment,
			Until:   cmd.Until.moment,
			Under:   cmd.Under,
			Preview: page,
		}
		return service.Diff(ctx, request)
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	c.printf("From revision %d to %d: %s.",
		reply.GetSinceRevision(), reply.GetUntilRevision(), countsText(reply.GetPreview().GetCounts()))
	printPreview(c.printf, reply.GetPreview())
	return nil
}
