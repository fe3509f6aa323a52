package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type applyCmd struct {
	Plan string `arg:"" help:"A JSON file with the arguments of folder_plan, or - for standard input."`
	writeFlags
	Draft     string `placeholder:"NAME" help:"Put the change into your draft of this name, and leave the tree as it is."`
	Limit     uint32 `placeholder:"N" help:"How many effects a dry run lists (default: 20; at most 1,000)."`
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (applyCmd) Help() string {
	return `Runs the steps of a plan as one change: all or nothing, and undoable. The file is what an agent would send to the folder_plan tool:

	{"steps": [{"action": "move", "from": "/Uploads/IMG_{year}-{rest}", "to": "/Uploads/{year}/{rest}"}]}

Examples:

	folderd apply tidy.json --dry-run
	folderd apply tidy.json --confirm 620b6d968199a43ac5a6900e`
}

func (cmd *applyCmd) Run(ctx context.Context, c *console) error {
	arguments, err := readPlan(c, cmd.Plan)
	if err != nil {
		return err
	}
	service, err := cmd.connect(ctx, c, refuse, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()
	me, err := service.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	request, note, err := gateway.ParsePlan(arguments, me.GetAccountability().GetUser())
	if err != nil {
		return fmt.Errorf("%s: %w (%s)", planName(cmd.Plan), err, fault.From(err).Code())
	}
	if note != "" {
		c.notef("Note: %s", note)
	}
	if err := cmd.addFlags(request); err != nil {
		return err
	}

	bar := c.progress("Applying", unknownTotal)
	reply, err := service.Apply(ctx, request)
	bar.stop()
	switch {
	case err != nil && cmd.JSON && client.DetailOf(err) != nil:
		return errors.Join(err, c.json(client.DetailOf(err)))
	case err != nil:
		return err
	case cmd.JSON:
		return c.json(reply)
	}
	headline := fmt.Sprintf("Plan of %s: %s.",
		phrase.Count(len(request.GetSteps()), "step"), countsText(reply.GetOutcome().GetCounts()))
	sent := writeFlags{DryRun: request.GetDryRun(), RequestID: request.GetRequestId()}
	sent.printOutcome(c, headline, reply.GetOutcome())
	if request.GetDryRun() && !cmd.DryRun {
		c.notef(`The plan itself says "dry_run": true. Remove that to apply it.`)
	}
	return nil
}

// addFlags lets the command line override the plan's own options, except that it never cancels a dry run.
func (cmd *applyCmd) addFlags(request *folderv1.ApplyRequest) error {
	if request.GetDryRun() && !cmd.DryRun && cmd.Confirm != "" {
		return fmt.Errorf(`%s says "dry_run": true, so --confirm would store nothing; remove that from the plan`,
			planName(cmd.Plan))
	}
	request.DryRun = request.GetDryRun() || cmd.DryRun
	request.Confirm = cmp.Or(cmd.Confirm, request.GetConfirm())
	request.Draft = cmp.Or(cmd.Draft, request.GetDraft())
	request.RequestId = cmp.Or(cmd.RequestID, request.GetRequestId())
	if cmd.Limit > 0 {
		request.Preview = cmp.Or(request.GetPreview(), &folderv1.EffectQuery{})
		request.Preview.Limit = cmd.Limit
	}
	if !cmd.JSON {
		request.Brief = new(true) // the records would not be shown
	}
	return nil
}
