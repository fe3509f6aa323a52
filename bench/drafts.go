package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type draftsCmd struct {
	Matches int `default:"100000" help:"How many effects the proposal has. The draft has a tenth as many."`
}

// Run compares an approval with the same write made directly, and a read in a draft with a plain one.
func (c *draftsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	// Each of three new top folders gets children that a rule will move.
	dumps := []int{s.Folders, s.Folders + 1, s.Folders + 2}
	first := s.Folders + len(dumps)
	_, _, err = f.load(ctx, s.Folders, first+2*c.Matches+c.Matches/10, func(i int) int {
		if i < first {
			return none
		}
		return dumps[(i-first)/c.Matches]
	})
	if err = cmp.Or(err, settle(ctx, f.database)); err != nil {
		return err
	}
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	r, err := f.dial(s.Connections + 1)
	if err != nil {
		return err
	}
	author := r.on(s.Connections)
	emptying := func(dump int) *folderv1.ApplyRequest {
		move := &folderv1.RuleStep{From: "/" + name(dumps[dump]) + "/*", To: path(dump) + "/"}
		return &folderv1.ApplyRequest{Steps: []*folderv1.Step{{Kind: &folderv1.Step_Move{Move: move}}}}
	}

	direct, err := longestWait(ctx, r.describe(9), func() error {
		reply, err := author.Apply(ctx, emptying(0))
		return cmp.Or(err, expect("the number moved", int(reply.GetOutcome().GetCounts().GetMoved()), c.Matches))
	})
	if err != nil {
		return err
	}
	approved, err := c.timeApproval(ctx, author, emptying(1), r.describe(9))
	if err != nil {
		return err
	}
	drafted := emptying(2)
	drafted.Draft = "bench"
	if _, err := author.Apply(ctx, drafted); err != nil {
		return err
	}
	readByPath := func(draft string) call {
		return func(ctx context.Context, connection int) error {
			i := tree(s.Folders).anyLeaf()
			return r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(i)), Draft: draft}, 1, id(i))
		}
	}
	reads, err := s.measure(ctx, readByPath(drafted.GetDraft()), readByPath(""))
	if err != nil {
		return err
	}
	out := table(fmt.Sprintf("in %d folders\tms\tdirectly, ms\tratio", s.Folders))
	row := func(name string, took, base time.Duration) {
		fmt.Fprintf(out, "%s\t%s\t%s\t%.2f\n", name, ms(took), ms(base), took.Seconds()/base.Seconds())
	}
	row(fmt.Sprintf("the lock, to approve %d effects", c.Matches), approved, direct)
	row(fmt.Sprintf("a read by path in a draft of %d, p50", c.Matches/10), reads[0].p50, reads[1].p50)
	return out.Flush()
}

// timeApproval proposes a write, and returns how long its approval makes a small write wait.
func (c *draftsCmd) timeApproval(
	ctx context.Context, author *client.Client, request *folderv1.ApplyRequest, smallWrite call,
) (time.Duration, error) {
	request.Propose = true
	_, refusal := author.Apply(ctx, request)
	listed, err := author.ListProposals(ctx, &folderv1.ListProposalsRequest{})
	if err != nil || len(listed.GetProposals()) != 1 {
		return 0, fmt.Errorf("wrong reply: the write was not proposed: %w", cmp.Or(err, refusal))
	}
	proposal := listed.GetProposals()[0].GetId()
	shown, err := author.GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: proposal})
	if err != nil {
		return 0, err
	}
	return longestWait(ctx, smallWrite, func() error {
		reply, err := author.Approve(ctx, &folderv1.ApproveRequest{Proposal: proposal, Confirm: shown.GetConfirm()})
		return cmp.Or(err, expect("the number moved", int(reply.GetOutcome().GetCounts().GetMoved()), c.Matches))
	})
}
