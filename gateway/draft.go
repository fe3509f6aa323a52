package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"strings"

	"github.com/folderd/folderd/gateway/internal/preview"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_draft/prompt.md
var draftPrompt string

type draftArguments struct {
	Action   string   `json:"action" enum:"list,show,drop,submit,discard,wait"`
	Draft    string   `json:"draft,omitempty" mcp:"number" description:"A name, or a proposal's id."`
	LeaveOut []string `json:"leave_out,omitempty" mcp:"single"`
	Reason   string   `json:"reason,omitempty"`
	Cursor   string   `json:"cursor,omitempty"`
}

// A draftEntry is a draft with the counts of all that it has.
type draftEntry struct {
	Name   string         `json:"name"`
	Counts preview.Counts `json:"counts"`
}

// draftEntryOf returns nil for nil.
func draftEntryOf(d *folderv1.Draft) *draftEntry {
	if d == nil {
		return nil
	}
	return &draftEntry{Name: d.GetName(), Counts: preview.CountsOf(d.GetCounts())}
}

type proposalEntry struct {
	Proposal   string `json:"proposal"`
	State      string `json:"state"`
	Author     string `json:"author"`
	Reason     string `json:"reason,omitempty"`
	DecidedBy  string `json:"decided_by,omitempty"`
	Comment    string `json:"comment,omitempty"`
	Change     string `json:"change,omitempty"`
	Obstacle   string `json:"obstacle,omitempty"`
	ReplacedBy string `json:"replaced_by,omitempty"`
	ReviewURL  string `json:"review_url,omitempty"`
}

// proposalEntryOf returns nil for nil.
func proposalEntryOf(p *folderv1.Proposal) *proposalEntry {
	if p == nil {
		return nil
	}
	return &proposalEntry{
		Proposal:   p.GetId(),
		State:      enum.Word(p.GetState()),
		Author:     p.GetAuthor(),
		Reason:     p.GetReason(),
		DecidedBy:  p.GetDecidedBy(),
		Comment:    p.GetComment(),
		Change:     p.GetChange(),
		Obstacle:   p.GetObstacle(),
		ReplacedBy: p.GetReplacedBy(),
		ReviewURL:  p.GetReviewUrl(),
	}
}

// proposalResult is the answer about one of the caller's own proposals, if there is one.
func proposalResult(p *folderv1.Proposal) *Result {
	return &Result{proposal: proposalEntryOf(p), Change: p.GetChange(), Counts: p.GetCounts()}
}

func draftTool() Tool {
	return defineAtomic(Tool{
		Name: "folder_draft", Title: "Drafts and approval", Prompt: draftPrompt,
		Keywords: []string{"proposal", "review"},
		Reads: func(arguments map[string]any) bool {
			action := arguments["action"]
			return action == "list" || action == "show" || action == "wait"
		},
		Timeout: wire.RuleTimeout,
	}, draft)
}

func draft(ctx context.Context, call *Call, in draftArguments) (*Result, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	switch in.Action {
	case "list":
		return listDrafts(ctx, call)
	case "show":
		return showDraft(ctx, call, &in)
	case "drop":
		return dropEffects(ctx, call, &in)
	case "submit":
		return submitDraft(ctx, call, &in)
	case "discard":
		return discardDraft(ctx, call, &in)
	default:
		return waitForDecision(ctx, call, &in)
	}
}

// check refuses arguments that the action needs and lacks, or would ignore although they ask for something.
func (in *draftArguments) check() error {
	switch {
	case in.Action != "list" && in.Draft == "":
		return fault.InvalidPayload.Errorf("`draft` is missing").
			WithRepair("send the name that you gave your writes as `draft`; the action list has them")
	case in.Action == "drop" && len(in.LeaveOut) == 0:
		return fault.InvalidPayload.Errorf("`leave_out` is missing").
			WithRepair(`send ids, paths or patterns, like ["/Clients/Bolt"]; to remove the whole draft, use discard`)
	case in.Action != "drop" && len(in.LeaveOut) > 0:
		return fault.InvalidPayload.Errorf("the action %s takes no `leave_out`", in.Action).
			WithRepair("take those effects out with the action drop first")
	case in.Action != "show" && in.Action != "wait" && in.Cursor != "":
		return fault.InvalidPayload.Errorf("the action %s takes no `cursor`", in.Action).
			WithRepair("send it with show or wait")
	}
	return nil
}

func listDrafts(ctx context.Context, call *Call) (*Result, error) {
	type entry struct {
		Draft    string         `json:"draft,omitempty"`
		Proposal string         `json:"proposal,omitempty"`
		State    string         `json:"state"`
		Counts   preview.Counts `json:"counts"`
	}
	reply, err := call.gateway.proposals.ListDrafts(ctx, &folderv1.ListDraftsRequest{})
	if err != nil {
		return nil, err
	}
	entries := []entry{}
	for _, d := range reply.GetDrafts() {
		entries = append(entries, entry{d.GetName(), "", "draft", preview.CountsOf(d.GetCounts())})
	}
	for _, p := range reply.GetProposals() {
		state := enum.Word(p.GetState())
		entries = append(entries, entry{p.GetDraft(), p.GetId(), state, preview.CountsOf(p.GetCounts())})
	}
	return &Result{Data: entries}, nil
}

// leftOutPrefix begins a cursor for the effects that are left out, whose pages follow those of the preview.
const leftOutPrefix = "left_out:"

func (in *draftArguments) page() *folderv1.EffectQuery {
	return preview.Query(strings.TrimPrefix(in.Cursor, leftOutPrefix))
}

func showDraft(ctx context.Context, call *Call, in *draftArguments) (*Result, error) {
	reply, err := call.gateway.proposals.GetDraft(ctx, &folderv1.GetDraftRequest{Draft: in.Draft, Preview: in.page()})
	if err != nil {
		return nil, err
	}
	result := proposalResult(reply.GetProposal())
	result.draft = draftEntryOf(reply.GetDraft())
	pagesLeftOut := strings.HasPrefix(in.Cursor, leftOutPrefix)
	if !pagesLeftOut {
		preview.Trim(reply.GetPreview())
		result.withPreview(reply.GetPreview(), in.Cursor)
	}
	if pagesLeftOut || in.Cursor == "" {
		result.addLeftOut(reply.GetDropped())
	}
	if in.page().GetAccessOffset() == 0 {
		result.NextCursor = cmp.Or(result.NextCursor, leftOutCursor(reply.GetDropped()))
	}
	return result, nil
}

// addLeftOut adds a page of the effects that are blocked or left out.
func (r *Result) addLeftOut(dropped *folderv1.Preview) {
	preview.Trim(dropped)
	for _, effect := range preview.Effects(dropped) {
		r.leftOut = append(r.leftOut, effect)
	}
	r.leftOutCount = wire.EffectCount(dropped)
}

func leftOutCursor(dropped *folderv1.Preview) string {
	if dropped.GetNextPageToken() == "" {
		return ""
	}
	return leftOutPrefix + dropped.GetNextPageToken()
}

func dropEffects(ctx context.Context, call *Call, in *draftArguments) (*Result, error) {
	request := &folderv1.DropEffectsRequest{Draft: in.Draft, LeaveOut: in.LeaveOut}
	reply, err := call.gateway.proposals.DropEffects(ctx, request)
	if err != nil {
		return nil, err
	}
	result := &Result{draft: draftEntryOf(reply.GetDraft()), Note: reply.GetNote()}
	result.addLeftOut(reply.GetDropped())
	return result, nil
}

func submitDraft(ctx context.Context, call *Call, in *draftArguments) (*Result, error) {
	request := &folderv1.SubmitDraftRequest{Draft: in.Draft, Reason: in.Reason}
	reply, err := call.gateway.proposals.SubmitDraft(ctx, request)
	if err != nil {
		return nil, err
	}
	p := reply.GetProposal()
	ask := "give a person the review_url"
	if flags := call.gateway.config.ProposalFlags; flags != "" || p.GetReviewUrl() == "" {
		ask = askByCommand(p.GetId(), p.GetReviewUrl(), flags)
	}
	result := proposalResult(p)
	result.Note = joinNotes(reply.GetNote(), "Nothing changes until it is approved, so "+ask+". Then wait.")
	return result, nil
}

func discardDraft(ctx context.Context, call *Call, in *draftArguments) (*Result, error) {
	reply, err := call.gateway.proposals.DiscardDraft(ctx, &folderv1.DiscardDraftRequest{Draft: in.Draft})
	if err != nil {
		return nil, err
	}
	call.mayHaveWritten.Store(true)
	return &Result{proposal: proposalEntryOf(reply.GetProposal()), Note: "It is discarded. The tree is as it was."}, nil
}

func waitForDecision(ctx context.Context, call *Call, in *draftArguments) (*Result, error) {
	request := &folderv1.WaitForDecisionRequest{Draft: in.Draft, Preview: in.page()}
	reply, err := call.gateway.proposals.WaitForDecision(ctx, request)
	if err != nil {
		return nil, err
	}
	result := proposalResult(reply.GetProposal())
	result.addLeftOut(reply.GetDropped())
	result.NextCursor = leftOutCursor(reply.GetDropped())
	if reply.GetProposal().GetState() != folderv1.ProposalState_PROPOSAL_STATE_APPROVED {
		result.Counts = nil // They would read as those of a change that was made.
	}
	if reply.GetProposal().GetState() == folderv1.ProposalState_PROPOSAL_STATE_PENDING {
		result.Note = "No one has decided yet. Wait again, or tell the user that it waits."
	}
	return result, nil
}
