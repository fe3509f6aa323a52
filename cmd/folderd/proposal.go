package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type proposalCmd struct {
	List    proposalListCmd    `cmd:"" help:"List proposals, the pending ones first."`
	Show    proposalShowCmd    `cmd:"" help:"Show what a proposal would do."`
	Approve proposalApproveCmd `cmd:"" help:"Carry out a proposal."`
	Reject  proposalRejectCmd  `cmd:"" help:"Close a proposal without carrying it out."`
}

func (proposalCmd) Help() string { return proposalListCmd{}.Help() }

type proposalListCmd struct {
	State string `enum:"any,pending,approved,rejected,lapsed" default:"any" env:"FOLDERD_PROPOSAL_STATE" placeholder:"STATE" help:"Only pending, approved, rejected or lapsed ones."`
	jsonFlag
	target `group:"Connection"`
}

func (proposalListCmd) Help() string { return "Example:\n\n\tfolderd proposal list --state pending" }

func (cmd *proposalListCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	state := folderv1.ProposalState(folderv1.ProposalState_value["PROPOSAL_STATE_"+strings.ToUpper(cmd.State)])
	reply, err := allPages(func(page string) (*folderv1.ListProposalsResponse, error) {
		return service.ListProposals(ctx, &folderv1.ListProposalsRequest{State: state, Limit: pageSize, PageToken: page})
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	rows := [][]string{{"ID", "STATE", "AUTHOR", "MADE", "EFFECTS", "REASON"}}
	for _, p := range reply.GetProposals() {
		service.addNames(ctx, &p.Author)
		rows = append(rows, []string{p.GetId(), stateWord(p), p.GetAuthor(), localTime(p.GetCreatedAt()), countsText(p.GetCounts()), valueText(p.GetReason())})
	}
	return c.table(rows)
}

func stateWord(p *folderv1.Proposal) string { return enumWord(p.GetState(), "PROPOSAL_STATE_") }

type proposalShowCmd struct {
	ID    string `arg:"" help:"The proposal's id."`
	Limit uint32 `default:"100" help:"Effects to show, deletes first; 0 is all."`
	jsonFlag
	target `group:"Connection"`
}

func (proposalShowCmd) Help() string {
	return "Example:\n\n\tfolderd proposal show 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --limit 0"
}

func (cmd *proposalShowCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := gatherEffects(cmd.Limit, func(page *folderv1.EffectQuery) (*folderv1.GetProposalResponse, error) {
		return service.GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: cmd.ID, Preview: page})
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	service.addNames(ctx, &reply.Proposal.Author, &reply.Proposal.DecidedBy)
	printProposal(c, reply)
	return nil
}

func printProposal(c *console, reply *folderv1.GetProposalResponse) {
	p := reply.GetProposal()
	c.printf("%s proposed this on %s: %s.", p.GetAuthor(), localTime(p.GetCreatedAt()), countsText(p.GetCounts()))
	if p.GetReason() != "" {
		c.printf("Reason: %q", p.GetReason())
	}
	printPreview(c.printf, reply.GetPreview())
	if p.GetStale() {
		c.printf("The tree has changed since it was proposed, and the list above has the new effects.")
	}
	for _, part := range []struct {
		heading string
		effects *folderv1.Preview
	}{{"These are new:", reply.GetAdded()}, {"These are gone:", reply.GetDropped()}} {
		if len(part.effects.GetEffects()) > 0 {
			c.printf("%s", part.heading)
			printEffects(c.printf, part.effects)
		}
	}
	if p.GetObstacle() != "" {
		c.printf("The last approval could not run it: %s", p.GetObstacle())
	}
	switch {
	case p.GetDecidedBy() != "":
		c.printf("%s %s it on %s.", p.GetDecidedBy(), stateWord(p), localTime(p.GetDecidedAt()))
	case p.GetState() == folderv1.ProposalState_PROPOSAL_STATE_PENDING:
		c.printf("It is pending until %s.", localTime(p.GetExpiresAt()))
	default:
		c.printf("It has lapsed.")
	}
	switch {
	case p.GetComment() != "":
		c.printf("Comment: %q", p.GetComment())
	case p.GetChange() != "":
		c.printf("To reverse it: folderd undo %s", p.GetChange())
	case reply.GetCanDecide():
		c.printf("For exactly these effects: folderd proposal approve %s --confirm %s", p.GetId(), reply.GetConfirm())
	}
}

type proposalApproveCmd struct {
	ID      string `arg:"" help:"The proposal's id."`
	Confirm string `placeholder:"VALUE" help:"The value from \"proposal show\". It is needed once a proposal's effects have changed."`
	jsonFlag
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (proposalApproveCmd) Help() string {
	return `Runs the proposal once, as its author, and only if it still has the effects that "proposal show" lists.

Example:

	folderd proposal approve 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55`
}

func (cmd *proposalApproveCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()
	confirm, err := cmd.confirmValue(ctx, service)
	if err != nil {
		return err
	}
	bar := c.progress("Approving", unknownTotal)
	reply, err := service.Approve(ctx, &folderv1.ApproveRequest{Proposal: cmd.ID, Confirm: confirm})
	bar.stop()
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	writeFlags{}.printOutcome(c, fmt.Sprintf("Approved: %s.", countsText(reply.GetOutcome().GetCounts())), reply.GetOutcome())
	return nil
}

// confirmValue returns --confirm, or else the value of the proposal's effects. The id alone stands for
// those only while they have never been replaced.
func (cmd *proposalApproveCmd) confirmValue(ctx context.Context, service *connection) (string, error) {
	if cmd.Confirm != "" {
		return cmd.Confirm, nil
	}
	reply, err := service.GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: cmd.ID, Preview: &folderv1.EffectQuery{Limit: 1}})
	switch p := reply.GetProposal(); {
	case err != nil:
		return "", err
	case p.GetState() != folderv1.ProposalState_PROPOSAL_STATE_PENDING:
		return "", fmt.Errorf("the proposal is not pending but %s; see: folderd proposal show %s", stateWord(p), p.GetId())
	case !reply.GetCanDecide():
		return "", errors.New("this token may not decide the proposal; use a person's own token that has read and review on all that it changes")
	case p.GetStale():
		return "", fmt.Errorf("the proposal's effects have changed since it was made; read them, and add the --confirm that this prints: folderd proposal show %s", p.GetId())
	}
	return reply.GetConfirm(), nil
}

type proposalRejectCmd struct {
	ID      string `arg:"" help:"The proposal's id."`
	Comment string `placeholder:"TEXT" help:"Why. The author reads it."`
	jsonFlag
	target `group:"Connection"`
}

func (proposalRejectCmd) Help() string {
	return "Example:\n\n\tfolderd proposal reject 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --comment \"Keep 2019 where it is.\""
}

func (cmd *proposalRejectCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := service.Reject(ctx, &folderv1.RejectRequest{Proposal: cmd.ID, Comment: cmd.Comment})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	c.printf("Rejected the proposal %s.", reply.GetProposal().GetId())
	return nil
}
