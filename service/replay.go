package service

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const requestIDLifetime = 24 * time.Hour

// once reports whether the write has a request id, and so must not run a second time.
func (j *job) once() bool { return j.request.GetRequestId() != "" && !j.request.GetDryRun() }

// fingerprint is the same for two requests if they differ only in how they are confirmed and previewed.
func (j *job) fingerprint() (string, error) {
	return j.fingerprintWithout("confirm", "confirm_above", "preview")
}

// proposalFingerprint is the same for two requests that one proposal can answer.
func (j *job) proposalFingerprint() (string, error) {
	return j.fingerprintWithout("confirm", "confirm_above", "preview", "request_id", "propose", "reason")
}

func (j *job) fingerprintWithout(ignored ...protoreflect.Name) (string, error) {
	request := proto.Clone(j.request).ProtoReflect()
	for _, name := range ignored {
		if field := request.Descriptor().Fields().ByName(name); field != nil {
			request.Clear(field)
		}
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request.Interface())
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%d %x ", j.kind, j.entries), encoded...))
	return hex.EncodeToString(sum[:]), err
}

// remember stores a reply under its request's id, in the transaction of the write itself.
func (p *pipeline) remember(tx store.RecordTx, v *tree.View, reply proto.Message) error {
	if !p.job.once() {
		return nil
	}
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return p.saveRequest(tx, &store.Request{MadeAt: v.Now.UnixMicro(), Reply: encoded})
}

// rememberProposal makes a request's id lead to its proposal. The id's 24 hours start when the proposal
// would lapse, so that they cover the latest possible approval.
func (p *pipeline) rememberProposal(tx store.RecordTx, proposal *store.Proposal) error {
	if !p.job.once() {
		return nil
	}
	return p.saveRequest(tx, &store.Request{MadeAt: proposal.ExpiresAt, Reply: []byte{}, Proposal: proposal.ID})
}

func (p *pipeline) saveRequest(tx store.RecordTx, request *store.Request) (err error) {
	request.Tenant = p.caller.GetTenant()
	request.MadeBy = p.caller.GetUser()
	request.ID = p.job.request.GetRequestId()
	if request.Digest, err = p.job.fingerprint(); err != nil {
		return err
	}
	return tx.SaveRequest(request)
}

// An answer is what a request got before: a reply, or a proposal that is pending.
type answer struct {
	reply   outcomeReply
	pending *store.Proposal
}

func (a answer) found() bool { return a.reply != nil || a.pending != nil }

// earlierAnswer returns the answer under the request's id, or else its pending proposal. If a person has
// decided the same request lately, it notes that verdict.
func (p *pipeline) earlierAnswer(v *tree.View) (answer, error) {
	a, err := p.answerByID(v)
	if a.found() || err != nil || !p.job.mayBecomeProposal(p.caller) {
		return a, err
	}
	now := v.Now.UnixMicro()
	usage, err := v.Tx.Usage(p.caller.GetUser(), now)
	if err != nil || len(usage.Proposed) == 0 {
		return a, err
	}
	fingerprint, err := p.job.proposalFingerprint()
	if err != nil || !slices.Contains(usage.Proposed, fingerprint) {
		return a, err
	}
	found, err := v.Tx.Proposals(store.ProposalQuery{MadeBy: p.caller.GetUser(), Fingerprint: fingerprint, Limit: 1})
	for _, proposal := range found {
		if proposal.StateAt(now) == folderv1.ProposalState_PROPOSAL_STATE_PENDING {
			a.pending = proposal
		} else if proposal.Detail.DecidedBy != "" {
			p.verdict = review.Verdict(proposal)
		}
	}
	return a, err
}

func (p *pipeline) answerByID(v *tree.View) (a answer, err error) {
	if !p.job.once() {
		return a, nil
	}
	since := v.Now.Add(-requestIDLifetime).UnixMicro()
	request, err := v.Tx.Request(p.caller.GetUser(), p.job.request.GetRequestId(), since)
	if request == nil {
		return a, err
	}
	fingerprint, err := p.job.fingerprint()
	if err != nil || fingerprint != request.Digest {
		return a, fault.RequestIDReused.
			Errorf("the request_id %s was used for a different request", fault.Quote(request.ID)).
			WithRepair("give each new request its own").Because(err)
	}
	if request.Proposal != "" {
		return p.answerOfProposal(v, request.Proposal)
	}
	a.reply, err = p.replay(v, request.Reply)
	return a, err
}

// answerOfProposal returns what came of a proposal. One that lapsed or was withdrawn has no answer, so its
// request runs anew.
func (p *pipeline) answerOfProposal(v *tree.View, id string) (a answer, err error) {
	proposal, err := v.Tx.Proposal(id)
	if proposal == nil {
		return a, err
	}
	switch d := proposal.Detail; proposal.StateAt(v.Now.UnixMicro()) {
	case folderv1.ProposalState_PROPOSAL_STATE_PENDING:
		a.pending = proposal
	case folderv1.ProposalState_PROPOSAL_STATE_REJECTED:
		failure := fault.Forbidden.Errorf("%s", review.Verdict(proposal)).
			WithRepair("do not send it again as it is; give a changed request a new request_id")
		failure.Detail.Proposal = proposal.ID
		return a, failure
	case folderv1.ProposalState_PROPOSAL_STATE_APPROVED:
		var stored []byte
		if d.LeftOut == 0 { // Otherwise the folders of the reply that was planned are not what happened.
			stored, err = v.Tx.Part(proposal.ID, store.PartReply)
		}
		if err == nil {
			a.reply, err = p.replay(v, stored)
		}
		if err != nil {
			return answer{}, err
		}
		outcome := a.reply.GetOutcome()
		outcome.Change, outcome.Counts = d.ChangeID, change.CountsOf(d.Change)
		outcome.Note = joinNotes(outcome.GetNote(), "Earlier, "+review.Verdict(proposal)+".")
		setOutcome(a.reply, outcome, v.Tx.Revision)
	}
	return a, nil
}

// replay returns a stored reply, as far as the caller may still read it.
func (p *pipeline) replay(v *tree.View, stored []byte) (outcomeReply, error) {
	reply := p.blank.ProtoReflect().Type().New().Interface().(outcomeReply)
	if err := proto.Unmarshal(stored, reply); err != nil {
		return nil, err
	}
	if reply.GetOutcome() == nil {
		setOutcome(reply, &folderv1.Outcome{}, v.Tx.Revision)
	}
	outcome := reply.GetOutcome()
	outcome.Replayed = true
	for _, list := range folderLists(reply) {
		shown, err := stillReadable(v, *list)
		if err != nil {
			return nil, err
		}
		outcome.Withheld = outcome.GetWithheld() || len(shown) < len(*list)
		*list = shown
	}
	return reply, nil
}

func folderLists(reply proto.Message) []*[]*folderv1.Folder {
	switch r := reply.(type) {
	case *folderv1.CreateResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.UpdateResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.UndoResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.ApplyResponse:
		return lists.Map(r.GetResults(), func(step *folderv1.StepResult) *[]*folderv1.Folder { return &step.Folders })
	}
	return nil
}

// stillReadable strips earlier states of folders of whatever the caller may not see today.
func stillReadable(v *tree.View, folders []*folderv1.Folder) ([]*folderv1.Folder, error) {
	if v.Rights == access.Admin {
		return folders, nil
	}
	var ids []string
	for _, f := range folders {
		for ; f != nil; f = f.GetParentFolder() {
			ids = append(ids, f.GetId(), f.GetParent())
		}
	}
	readable, err := v.ReadableIDs(lists.Distinct(ids))
	if err != nil {
		return nil, err
	}
	folders = lists.Filter(folders, func(f *folderv1.Folder) bool { return readable(f.GetId()) })
	for _, f := range folders {
		if f.GetParent() != "" && !readable(f.GetParent()) {
			f.Path = "" // which held the names of ancestors that are no longer its own
		}
		for ; f != nil; f = f.GetParentFolder() {
			if !readable(f.GetParent()) {
				f.Parent, f.ParentFolder = "", nil
			}
			m := f.ProtoReflect()
			for _, field := range v.Rights.Hidden.List() {
				m.Clear(m.Descriptor().Fields().ByName(protoreflect.Name(folder.FieldText(field))))
			}
		}
	}
	return folders, nil
}
