package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
	Until  historyMoment `placeholder:"MOMENT" help:"Only before this time. With --net, any moment."`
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
		return errors.New("--net sums up all changes, so it takes no --folder, --user or --kind; narrow it with --under")
	case cmd.Net && cmd.Change == "" && cmd.Since.moment == nil:
		return errors.New("--net needs --since, or a change's id")
	case cmd.Net && cmd.Change != "" && (cmd.Since.moment != nil || cmd.Until.moment != nil):
		return errors.New("--net takes either a change's id, or --since and --until")
	case !cmd.Net && cmd.Until.moment != nil && cmd.Until.time == nil:
		return errors.New("without --net, --until must be a time; write it like 12h or 2027-01-31")
	}
	return nil
}

func (cmd *historyCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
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

// list gathers pages: of changes up to the limit, or of one change's folders.
func (cmd *historyCmd) list(ctx context.Context, service *connection) (*folderv1.ListChangesResponse, error) {
	request := &folderv1.ListChangesRequest{
		Change: cmd.Change, Folder: cmd.Folder, Under: cmd.Under, User: cmd.User, Since: cmd.Since.time, Until: cmd.Until.time,
		Kind:        folderv1.ChangeKind(folderv1.ChangeKind_value["CHANGE_KIND_"+strings.ToUpper(cmd.Kind)]),
		FolderLimit: new(uint32(5)),
	}
	if request.GetSince() == nil { // A time is only a filter here, so it may lie before what history keeps.
		request.SinceMoment = cmd.Since.moment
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
		all.Revision = page.GetRevision()
		all.NextPageToken = page.GetNextPageToken()
		if request.FoldersToken == "" {
			all.Changes = append(all.Changes, page.GetChanges()...)
		} else if len(page.GetChanges()) == 1 {
			first, next := all.Changes[0], page.GetChanges()[0]
			first.Folders = append(first.Folders, next.GetFolders()...)
			first.NextFoldersToken = next.GetNextFoldersToken()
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
