package service

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

const requestIDLifetime = 24 * time.Hour

func (j job) once() bool { return j.request.GetRequestId() != "" && !j.request.GetDryRun() }

// fingerprint is the same for two requests if they differ only in how they are confirmed and previewed.
func (j job) fingerprint() (string, error) {
	return j.fingerprintWithout("confirm", "confirm_above", "preview")
}

func (j job) fingerprintWithout(ignored ...protoreflect.Name) (string, error) {
	request := proto.Clone(j.request)
	clearFields(request, ignored...)
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%d %x ", j.kind, j.entries), encoded...))
	return hex.EncodeToString(sum[:]), err
}

// clearFields clears those of the named fields that the message has.
func clearFields(message proto.Message, names ...protoreflect.Name) {
	m := message.ProtoReflect()
	for _, name := range names {
		if field := m.Descriptor().Fields().ByName(name); field != nil {
			m.Clear(field)
		}
	}
}

// remember stores a reply under its request's id, in the transaction of the write itself.
func remember(v *view, j job, reply proto.Message) error {
	if !j.once() {
		return nil
	}
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return saveRequest(v, j, &store.Request{MadeAt: v.now.UnixMicro(), Reply: encoded})
}

// rememberProposal makes a request's id lead to its proposal. The id's 24 hours start when the proposal
// would lapse, so that they cover the latest possible approval.
func rememberProposal(v *view, j job, p *store.Proposal) error {
	if !j.once() {
		return nil
	}
	return saveRequest(v, j, &store.Request{MadeAt: p.ExpiresAt, Reply: []byte{}, Proposal: p.ID})
}

func saveRequest(v *view, j job, request *store.Request) (err error) {
	request.Tenant, request.MadeBy, request.ID = v.caller.GetTenant(), v.caller.GetUser(), j.request.GetRequestId()
	if request.Digest, err = j.fingerprint(); err != nil {
		return err
	}
	return store.Save(v.tx, request)
}

// earlierAnswer returns the answer that a request got before: the one under its id, or else its pending proposal.
func earlierAnswer[R outcomeReply](v *view, j job) (a answer[R], found bool, err error) {
	if a, found, err = answerByID[R](v, j); found || err != nil {
		return a, found, err
	}
	p, err := pendingProposal(v, j)
	if p == nil {
		return a, false, err
	}
	if p.Detail.Reason == "" && j.reason() != "" {
		p.Detail.Reason = j.reason()
		if err := v.tx.SaveProposal(p); err != nil {
			return a, false, err
		}
	}
	return answer[R]{pending: p}, true, rememberProposal(v, j, p)
}

func answerByID[R outcomeReply](v *view, j job) (a answer[R], found bool, err error) {
	if !j.once() {
		return a, false, nil
	}
	request, err := v.tx.Request(v.caller.GetUser(), j.request.GetRequestId(), v.now.Add(-requestIDLifetime).UnixMicro())
	if request == nil {
		return a, false, err
	}
	fingerprint, err := j.fingerprint()
	if err != nil || fingerprint != request.Digest {
		return a, false, fault.RequestIDReused.Errorf("the request_id %s was used for a different request", fault.Quote(request.ID)).
			WithRepair("give each new request its own").Because(err)
	}
	if request.Proposal != "" {
		return answerOfProposal[R](v, request.Proposal)
	}
	a.reply, err = replay[R](v, request.Reply)
	return a, true, err
}

// answerOfProposal returns what came of a proposal. One that lapsed has no answer, so its request runs anew.
func answerOfProposal[R outcomeReply](v *view, id string) (a answer[R], found bool, err error) {
	p, err := v.tx.Proposal(id)
	if p == nil {
		return a, false, err
	}
	switch p.StateAt(v.now.UnixMicro()) {
	case statePending:
		return answer[R]{pending: p}, true, nil
	case stateRejected:
		failure := fault.Forbidden.Errorf("%s rejected this request, which was the proposal %s", fault.Quote(p.Detail.DecidedBy), p.ID).
			WithRepair("do not send it again as it is; give a changed request a new request_id")
		if p.Detail.Comment != "" {
			failure.Problem += ", and said " + fault.Quote(p.Detail.Comment)
		}
		failure.Detail.Proposal = p.ID
		return a, true, failure
	case stateApproved:
		stored, err := v.tx.Part(p.ID, store.PartReply)
		if err == nil {
			a.reply, err = replay[R](v, stored)
		}
		return a, true, err
	default:
		return a, false, nil
	}
}

// replay returns a stored reply, as far as the caller may still read it.
func replay[R outcomeReply](v *view, stored []byte) (reply R, err error) {
	reply = reply.ProtoReflect().New().Interface().(R)
	if err := proto.Unmarshal(stored, reply); err != nil {
		return reply, err
	}
	reply.GetOutcome().Replayed = true
	for _, list := range folderLists(reply) {
		shown, err := v.stillReadable(*list)
		if err != nil {
			return reply, err
		}
		reply.GetOutcome().Withheld = reply.GetOutcome().GetWithheld() || len(shown) < len(*list)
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

// stillReadable takes from folders as they once were whatever the caller may not see today.
func (v *view) stillReadable(folders []*folderv1.Folder) ([]*folderv1.Folder, error) {
	if v.rights == access.Admin {
		return folders, nil
	}
	var ids []string
	for _, f := range folders {
		for ; f != nil; f = f.GetParentFolder() {
			ids = append(ids, f.GetId(), f.GetParent())
		}
	}
	readable, err := v.readableIDs(lists.Distinct(ids))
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
			for _, field := range v.rights.Hidden.List() {
				m.Clear(m.Descriptor().Fields().ByName(protoreflect.Name(folder.FieldText(field))))
			}
		}
	}
	return folders, nil
}
