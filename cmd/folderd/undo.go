package main

import (
	"context"
	"fmt"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type undoCmd struct {
	Change string `arg:"" help:"The change's id, from \"history\"."`
	writeFlags
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (undoCmd) Help() string {
	return `Applies a change's inverse as a new change, which can be undone in turn. If later work is in the way, it names that and touches nothing.

Example:

	folderd undo 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --dry-run`
}

func (cmd *undoCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()
	bar := c.progress("Undoing", unknownTotal)
	reply, err := service.Undo(ctx, &folderv1.UndoRequest{Change: cmd.Change, DryRun: cmd.DryRun, Confirm: cmd.Confirm, RequestId: cmd.RequestID})
	bar.stop()
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	cmd.printOutcome(c, fmt.Sprintf("Undo of %s: %s.", cmd.Change, countsText(reply.GetOutcome().GetCounts())), reply.GetOutcome())
	return nil
}
