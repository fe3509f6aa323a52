package main

import (
	"context"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type draftCmd struct {
	List    draftListCmd    `cmd:"" help:"List your drafts and proposals."`
	Show    draftShowCmd    `cmd:"" help:"Show a draft's net effects."`
	Drop    draftDropCmd    `cmd:"" help:"Take effects out of a draft, with all that depends on them."`
	Submit  draftSubmitCmd  `cmd:"" help:"Make a draft a proposal, for a person to decide."`
	Discard draftDiscardCmd `cmd:"" help:"Remove a draft, or withdraw its proposal."`
	Wait    draftWaitCmd    `cmd:"" help:"Wait until a proposal is decided."`
}

func (draftCmd) Help() string {
	return `A draft collects writes that change nothing for anyone else until a person approves them.

Examples:

	folderd apply tidy.json --draft tidy
	folderd tree --draft tidy
	folderd draft submit tidy --reason "One folder for each client."`
}

// namedDraft has what every command on one draft takes.
type namedDraft struct {
	Name string `arg:"" help:"The draft's name, or the id of your own proposal."`
	jsonFlag
	target `group:"Connection"`
}

type draftListCmd struct {
	jsonFlag
	target `group:"Connection"`
}

func (draftListCmd) Help() string { return "Example:\n\n\tfolderd draft list" }

func (cmd *draftListCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := service.ListDrafts(ctx, &folderv1.ListDraftsRequest{})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	rows := [][]string{{"NAME", "STATE", "MADE", "EFFECTS", "PROPOSAL"}}
	for _, d := range reply.GetDrafts() {
		rows = append(rows, []string{d.GetName(), "draft", localTime(d.GetCreatedAt()), countsText(d.GetCounts()), ""})
	}
	for _, p := range reply.GetProposals() {
		made := localTime(p.GetCreatedAt())
		effects := countsText(p.GetCounts())
		rows = append(rows, []string{p.GetDraft(), enum.Word(p.GetState()), made, effects, p.GetId()})
	}
	return c.table(rows)
}

type draftShowCmd struct {
	namedDraft
	Limit uint32 `placeholder:"N" help:"Effects to show, deletes first (default: all)."`
}

func (draftShowCmd) Help() string { return "Example:\n\n\tfolderd draft show tidy --limit 50" }

func (cmd *draftShowCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := gatherDraft(cmd.Limit, func(page *folderv1.EffectQuery) (*folderv1.GetDraftResponse, error) {
		return service.GetDraft(ctx, &folderv1.GetDraftRequest{Draft: cmd.Name, Preview: page})
	})
	switch {
	case err != nil:
		return err
	case cmd.JSON:
		return c.json(reply)
	case reply.GetProposal() != nil:
		service.addNames(ctx, &reply.Proposal.Author, &reply.Proposal.DecidedBy)
		printProposal(c.printf, reply.GetProposal(), reply)
		return nil
	}
	printDraft(c, reply.GetDraft())
	printPreview(c.printf, reply.GetPreview())
	printLeftOutEffects(c.printf, "These are blocked:", reply.GetDropped())
	return nil
}

func printDraft(c *console, d *folderv1.Draft) {
	c.printf("The draft %q has %s. It lapses on %s.",
		d.GetName(), countsText(d.GetCounts()), localTime(d.GetExpiresAt()))
}

type draftDropCmd struct {
	namedDraft
	Paths []string `arg:"" sep:"none" help:"Ids, paths or patterns. Each effect at or below one is taken out."`
}

func (draftDropCmd) Help() string { return "Example:\n\n\tfolderd draft drop tidy /Clients/Bolt" }

func (cmd *draftDropCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := service.DropEffects(ctx, &folderv1.DropEffectsRequest{Draft: cmd.Name, LeaveOut: cmd.Paths})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	printLeftOutEffects(c.printf, "These were taken out:", reply.GetDropped())
	printDraft(c, reply.GetDraft())
	printNote(c, reply.GetNote())
	return nil
}

type draftSubmitCmd struct {
	namedDraft
	Reason string `placeholder:"TEXT" help:"Why the change is wanted. The reviewer reads it."`
}

func (draftSubmitCmd) Help() string {
	return "Example:\n\n\tfolderd draft submit tidy --reason \"One folder for each client.\""
}

func (cmd *draftSubmitCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := service.SubmitDraft(ctx, &folderv1.SubmitDraftRequest{Draft: cmd.Name, Reason: cmd.Reason})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	p := reply.GetProposal()
	c.printf("Submitted: %s.", countsText(p.GetCounts()))
	printNote(c, reply.GetNote())
	printWhereItWaits(c.printf, p.GetId(), p.GetReviewUrl())
	return nil
}

type draftDiscardCmd struct{ namedDraft }

func (draftDiscardCmd) Help() string { return "Example:\n\n\tfolderd draft discard tidy" }

func (cmd *draftDiscardCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := service.DiscardDraft(ctx, &folderv1.DiscardDraftRequest{Draft: cmd.Name})
	switch {
	case err != nil:
		return err
	case cmd.JSON:
		return c.json(reply)
	case reply.GetProposal() != nil:
		c.printf("Withdrew the proposal %s.", reply.GetProposal().GetId())
	default:
		c.printf("Discarded the draft %q.", cmd.Name)
	}
	return nil
}

type draftWaitCmd struct{ namedDraft }

func (draftWaitCmd) Help() string {
	return `Waits for as long as the proposal is pending, and then says what came of it.

Example:

	folderd draft wait tidy`
}

func (cmd *draftWaitCmd) runOn(ctx context.Context, c *console, service *connection) error {
	wait := func(page *folderv1.EffectQuery) (*folderv1.WaitForDecisionResponse, error) {
		return service.WaitForDecision(ctx, &folderv1.WaitForDecisionRequest{Draft: cmd.Name, Preview: page})
	}
	bar := c.progress("Waiting", unknownTotal)
	reply, err := wait(firstPage(0))
	for err == nil && isPending(reply.GetProposal()) {
		reply, err = wait(firstPage(0))
	}
	bar.stop()
	if err != nil {
		return err
	}
	if err := addPages(reply, (*folderv1.WaitForDecisionResponse).GetDropped, 0, wait); err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	service.addNames(ctx, &reply.Proposal.DecidedBy)
	printState(c.printf, reply.GetProposal())
	printLeftOutEffects(c.printf, "These were left out:", reply.GetDropped())
	return nil
}
