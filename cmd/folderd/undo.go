package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type undoCmd struct {
	Change string `arg:"" optional:"" help:"The change's id, from \"history\"."`
	// These two have variables of their own, so that one which is set for another command cannot steer an undo.
	Since   historyMoment `placeholder:"MOMENT" env:"FOLDERD_UNDO_SINCE" help:"Undo all changes from then on, as one: 2h (ago), 2027-01-31, a revision, or the first change's id."`
	User    string        `placeholder:"USER" env:"FOLDERD_UNDO_USER" help:"With --since: only this user's changes."`
	Partial bool          `help:"Leave out what later work or a hold blocks, and undo the rest."`
	Draft   string        `placeholder:"NAME" help:"Put the change into your draft of this name, and leave the tree as it is."`
	writeFlags
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (undoCmd) Help() string {
	return `Applies the inverse of a change, or of all changes since a moment, as a new change, which can be undone in turn. If later work is in the way, it names that and touches nothing.

Examples:

	folderd undo 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --dry-run
	folderd undo --since 3h --user agent --partial`
}

func (cmd *undoCmd) Validate() error {
	switch {
	case (cmd.Change == "") == (cmd.Since.moment == nil):
		return errors.New("give either a change's id or --since")
	case cmd.Change != "" && cmd.User != "":
		return errors.New("--user goes with --since, not with a change's id")
	}
	return nil
}

func (cmd *undoCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()
	bar := c.progress("Undoing", unknownTotal)
	reply, err := service.Undo(ctx, &folderv1.UndoRequest{
		Change: cmd.Change, Since: cmd.Since.moment, User: cmd.User, Partial: cmd.Partial,
		DryRun: cmd.DryRun, Confirm: cmd.Confirm, RequestId: cmd.RequestID, Draft: cmd.Draft,
	})
	bar.stop()
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	summary := fmt.Sprintf("Undo of %s: %s.", cmd.subject(), countsText(reply.GetOutcome().GetCounts()))
	cmd.printOutcome(c, summary, reply.GetOutcome())
	printLeftOutFolders(c, reply)
	return nil
}

func (cmd *undoCmd) subject() string {
	switch {
	case cmd.Change != "":
		return cmd.Change
	case cmd.User != "":
		return fmt.Sprintf("the changes by %s since %s", cmd.User, cmd.Since)
	}
	return fmt.Sprintf("the changes since %s", cmd.Since)
}

func printLeftOutFolders(c *console, reply *folderv1.UndoResponse) {
	if reply.GetLeftOutCount() == 0 {
		return
	}
	noun := "folder"
	isFile := func(left *folderv1.LeftOut) bool { return folder.IsFileKey(left.GetId()) }
	if slices.ContainsFunc(reply.GetLeftOut(), isFile) {
		noun = "item"
	}
	c.printf("Left out: %s.", phrase.Count(reply.GetLeftOutCount(), noun))
	for _, left := range reply.GetLeftOut() {
		c.printf("  %s: %s", cmp.Or(left.GetPath(), left.GetId()), left.GetWhy())
	}
	if more := reply.GetLeftOutCount() - int64(len(reply.GetLeftOut())); more > 0 && len(reply.GetLeftOut()) > 0 {
		c.printf("  and %s more", phrase.Number(more))
	}
}
