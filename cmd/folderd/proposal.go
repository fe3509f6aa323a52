package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type proposalCmd struct {
	List    proposalListCmd    `cmd:"" help:"List proposals, the pending ones first."`
	Show    proposalShowCmd    `cmd:"" help:"Show what a proposal would do."`
	Approve proposalApproveCmd `cmd:"" help:"Carry out a proposal, or a part of it."`
	Reject  proposalRejectCmd  `cmd:"" help:"Close a proposal without carrying it out."`
}

func (proposalCmd) Help() string { return proposalListCmd{}.Help() }

type proposalListCmd struct {
	State string `enum:"any,pending,approved,rejected,lapsed,withdrawn" default:"any" env:"FOLDERD_PROPOSAL_STATE" placeholder:"STATE" help:"Only pending, approved, rejected, lapsed or withdrawn ones."`
	jsonFlag
	target `group:"Connection"`
}

func (proposalListCmd) Help() string { return "Example:\n\n\tfolderd proposal list --state pending" }

func (cmd *proposalListCmd) runOn(ctx context.Context, c *console, service *connection) error {
	state := enum.Parse[folderv1.ProposalState](cmd.State)
	reply, err := allPages(func(page string) (*folderv1.ListProposalsResponse, error) {
		request := &folderv1.ListProposalsRequest{State: state, Limit: pageSize, PageToken: page}
		return service.ListProposals(ctx, request)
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
		made := localTime(p.GetCreatedAt())
		effects := countsText(p.GetCounts())
		rows = append(rows, []string{p.GetId(), enum.Word(p.GetState()), p.GetAuthor(), made, effects, reasonText(p)})
	}
	return c.table(rows)
}

// reasonText shows only the start of a long reason. --json has all of it.
func reasonText(p *folderv1.Proposal) string {
	const most = 100
	if len([]rune(p.GetReason())) > most {
		return fmt.Sprintf("%.*q...", most, p.GetReason())
	}
	return valueText(p.GetReason())
}

func isPending(p *folderv1.Proposal) bool {
	return p.GetState() == folderv1.ProposalState_PROPOSAL_STATE_PENDING
}

// proposalPart names a proposal, or a part of one.
type proposalPart struct {
	ID       string   `arg:"" help:"The proposal's id."`
	LeaveOut []string `sep:"none" placeholder:"PATH" help:"Leave out the effects at or below this id, path or pattern, and all that depends on them. It may be repeated."`
}

// read returns the part as it would apply today, with up to limit effects, where 0 is all.
func (part proposalPart) read(
	ctx context.Context, service *connection, limit uint32,
) (*folderv1.GetProposalResponse, error) {
	var first *folderv1.GetProposalResponse
	return gatherDraft(limit, func(page *folderv1.EffectQuery) (*folderv1.GetProposalResponse, error) {
		request := &folderv1.GetProposalRequest{Proposal: part.ID, LeaveOut: part.LeaveOut, Preview: page}
		reply, err := service.GetProposal(ctx, request)
		first = cmp.Or(first, reply)
		if err == nil && reply.GetConfirm() != first.GetConfirm() {
			return nil, errChangedMeanwhile
		}
		return reply, err
	})
}

// asArguments repeats the part for a command to paste.
func (part proposalPart) asArguments() string {
	words := []string{part.ID}
	for _, entry := range part.LeaveOut {
		words = append(words, "--leave-out", phrase.ShellWord(entry))
	}
	return strings.Join(words, " ")
}

type proposalShowCmd struct {
	proposalPart
	Limit uint32 `placeholder:"N" help:"Effects to show, deletes first (default: all)."`
	jsonFlag
	target `group:"Connection"`
}

func (proposalShowCmd) Help() string {
	return `Lists all that an approval would do today, and the effects that are blocked or left out.

Examples:

	folderd proposal show 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55
	folderd proposal show 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --leave-out /Clients/Bolt`
}

func (cmd *proposalShowCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := cmd.read(ctx, service, cmd.Limit)
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	service.addNames(ctx, &reply.Proposal.Author, &reply.Proposal.DecidedBy)
	printProposal(c.printf, reply.GetProposal(), reply)
	switch {
	case reply.GetPreview().GetNextPageToken() != "" || reply.GetDropped().GetNextPageToken() != "":
		c.printf("That is not all. Leave out --limit to see the rest, and the command that approves it.")
	case reply.GetConfirm() != "":
		const advice = "For exactly these effects: folderd proposal approve %s --confirm %s"
		c.printf(advice, cmd.asArguments(), reply.GetConfirm())
	}
	return nil
}

func printProposal(printf printer, p *folderv1.Proposal, effects draftReply) {
	printf("%s proposed this on %s: %s.", p.GetAuthor(), localTime(p.GetCreatedAt()), countsText(p.GetCounts()))
	if p.GetReason() != "" {
		printf("Reason: %q", p.GetReason())
	}
	if p.GetBecause() != "" {
		printf("Its author was told that it needs approval because %s.", p.GetBecause())
	}
	if p.GetUndoes() != "" {
		printf("It undoes the change %s.", p.GetUndoes())
	}
	if counts := effects.GetPreview().GetCounts(); !proto.Equal(counts, p.GetCounts()) {
		printf("What applies now: %s.", countsText(counts))
	}
	printPreview(printf, effects.GetPreview())
	printLeftOutEffects(printf, "These are blocked or left out:", effects.GetDropped())
	if p.GetObstacle() != "" {
		printf("It cannot be approved now: %s", p.GetObstacle())
	}
	printState(printf, p)
}

// printState says where a proposal stands.
func printState(printf printer, p *folderv1.Proposal) {
	switch {
	case p.GetDecidedBy() != "":
		printf("%s %s it on %s.", p.GetDecidedBy(), enum.Word(p.GetState()), localTime(p.GetDecidedAt()))
	case isPending(p):
		printf("It is pending until %s.", localTime(p.GetExpiresAt()))
	case p.GetReplacedBy() != "":
		printf("Its author withdrew it, and submitted another: folderd proposal show %s", p.GetReplacedBy())
	case p.GetState() == folderv1.ProposalState_PROPOSAL_STATE_WITHDRAWN:
		printf("Its author withdrew it.")
	default:
		printf("It has lapsed.")
	}
	if p.GetComment() != "" {
		printf("Comment: %q", p.GetComment())
	}
	if p.GetChange() != "" {
		if text := deliveryText(p.GetDelivery()); text != "" {
			printf("%s", text)
		}
		printf("To reverse it: folderd undo %s", p.GetChange())
	}
}

type proposalApproveCmd struct {
	proposalPart
	Confirm string `placeholder:"VALUE" help:"The value from \"proposal show\" with the same --leave-out."`
	Comment string `placeholder:"TEXT" help:"For the author to read."`
	jsonFlag
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (proposalApproveCmd) Help() string {
	return `Makes the effects that "proposal show" lists, once, in their author's name.
It needs --confirm if they change anyone's access, or if later work has blocked some.

Examples:

	folderd proposal approve 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55
	folderd proposal approve 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --leave-out /Clients/Bolt --comment "Bolt stays."`
}

func (cmd *proposalApproveCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, cmd.ruleFlags)
	if err != nil {
		return err
	}
	defer service.close()
	request := &folderv1.ApproveRequest{
		Proposal: cmd.ID, LeaveOut: cmd.LeaveOut, Confirm: cmd.Confirm, Comment: cmd.Comment,
	}
	if cmd.Confirm == "" {
		if request.Confirm, err = cmd.impliedConfirm(ctx, service); err != nil {
			return err
		}
	}
	bar := c.progress("Approving", unknownTotal)
	reply, err := service.Approve(ctx, request)
	bar.stop()
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	headline := fmt.Sprintf("Approved: %s.", countsText(reply.GetOutcome().GetCounts()))
	writeFlags{}.printOutcome(c, headline, reply.GetOutcome())
	if reply.GetProposal().GetLeftOutCount() == 0 {
		return nil
	}
	decided, err := proposalPart{ID: cmd.ID}.read(ctx, service, 0)
	if err != nil {
		return fmt.Errorf("it is approved, but what was left out could not be listed: %w", err)
	}
	printLeftOutEffects(c.printf, "These were left out:", decided.GetDropped())
	return nil
}

// impliedConfirm returns the confirm for an approval that gives only the id. An id stands for the effects
// that were proposed. It does not say which of them later work has blocked, nor whose access they shift,
// which depends on today's grants.
func (cmd *proposalApproveCmd) impliedConfirm(ctx context.Context, service *connection) (string, error) {
	reply, err := service.GetProposal(ctx, &folderv1.GetProposalRequest{
		Proposal: cmd.ID, LeaveOut: cmd.LeaveOut, Preview: firstPage(1),
	})
	const repair = "read it, and add the --confirm that this prints: folderd proposal show "
	switch p := reply.GetProposal(); {
	case err != nil:
		return "", err
	case !isPending(p):
		return "", fmt.Errorf("the proposal is not pending but %s; see: folderd proposal show %s",
			enum.Word(p.GetState()), p.GetId())
	case !reply.GetCanDecide():
		return "", errors.New("this token may not decide the proposal; " +
			"use a person's own token that has read and review on all that it changes")
	case p.GetObstacle() != "":
		return "", fmt.Errorf("the proposal cannot be approved now: %s; remove the cause, or reject it",
			p.GetObstacle())
	case p.GetStale():
		return "", errors.New("later work has changed what the proposal would do; " + repair + cmd.asArguments())
	case p.GetShiftsAccess() || reply.GetPreview().GetAccessCount() > 0:
		return "", errors.New("the proposal changes who has access; " + repair + cmd.asArguments())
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
	return `Example:

	folderd proposal reject 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55 --comment "Keep 2019 where it is."`
}

func (cmd *proposalRejectCmd) runOn(ctx context.Context, c *console, service *connection) error {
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
