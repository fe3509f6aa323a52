package review

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const (
	maxDrafts = 20
	// recentProposals is how many closed proposals ListDrafts lists.
	recentProposals = 20
)

// MaxDraftEffects is how many effects a draft may have. Tests lower it.
var MaxDraftEffects = 100_000

// A namedWork is what a draft's name stands for: a draft, the proposal that it has become, or nothing yet.
type namedWork struct {
	Name     string
	Draft    *store.Draft
	Proposal *store.Proposal
}

// find returns the caller's draft with a name, or else its newest proposal with that name or id.
func find(c *Caller, ref string) (*namedWork, error) {
	w := &namedWork{Name: ref}
	drafts, err := c.Tx.Drafts(c.user(), ref, c.now())
	if len(drafts) > 0 || err != nil {
		w.Draft = cmp.Or(drafts...)
		return w, err
	}
	if id, isID := folder.ParseID(ref); isID {
		p, err := c.Tx.Proposal(id)
		if err != nil || p == nil || p.MadeBy != c.user() {
			return w, err
		}
		w.Name, w.Proposal = cmp.Or(p.Draft, p.ID), p
		if p.StateAt(c.now()) != stateWithdrawn {
			return w, nil
		}
		// The id of a withdrawn proposal leads to what has become of it.
		drafts, err = c.Tx.Drafts(c.user(), w.Name, c.now())
		if len(drafts) > 0 || err != nil {
			return &namedWork{Name: w.Name, Draft: cmp.Or(drafts...)}, err
		}
	}
	proposals, err := c.Tx.Proposals(store.ProposalQuery{MadeBy: c.user(), Draft: w.Name, Limit: 1})
	w.Proposal = cmp.Or(append(proposals, w.Proposal)...)
	return w, err
}

// VersionOf returns a text that differs whenever a draft's name stands for other effects.
func VersionOf(c *Caller, ref string) (string, error) {
	w, err := find(c, ref)
	if w.Proposal != nil {
		return w.Proposal.ID, err
	}
	return w.draftVersion(), err
}

func (w *namedWork) draftVersion() string { return cmp.Or(w.Draft, &store.Draft{}).Version }

func (w *namedWork) exists() bool { return w.Draft != nil || w.Proposal != nil }

// mustFind is find for work that exists.
func mustFind(c *Caller, ref string) (*namedWork, error) {
	w, err := find(c, ref)
	if err == nil && !w.exists() {
		err = noDraft(ref)
	}
	return w, err
}

func noDraft(name string) error {
	return fault.NotFound.Errorf("you have no draft or proposal %s", fault.Quote(name)).
		WithRepair("list your drafts, or start this one by sending a write with its name as draft")
}

func draftMessage(d *store.Draft) *folderv1.Draft {
	if d == nil {
		return nil
	}
	return &folderv1.Draft{
		Name:      d.Name,
		Counts:    change.CountsOf(d.Detail.Counts),
		CreatedAt: folder.Timestamp(d.MadeAt),
		ExpiresAt: folder.Timestamp(d.ExpiresAt),
	}
}

// An OpenDraft is a draft that a write is about to extend.
type OpenDraft struct {
	work    *namedWork
	rebased *rebased
}

// Open returns the draft that a write names. One that does not exist is empty.
func (d *Desk) Open(c *Caller, ref string) (*OpenDraft, error) { return d.open(c, ref, nil) }

func (d *Desk) open(c *Caller, ref string, leaveOut []string) (*OpenDraft, error) {
	w, err := find(c, ref)
	if err != nil {
		return nil, err
	}
	if p := w.Proposal; p != nil && p.StateAt(c.now()) != statePending {
		if _, isID := folder.ParseID(ref); isID || leaveOut != nil {
			return nil, checkPending(p, c.now())
		}
		w.Proposal = nil // The name is free again.
	}
	if leaveOut != nil && !w.exists() {
		return nil, noDraft(ref)
	}
	s, err := d.setOf(c, w)
	if err != nil {
		return nil, err
	}
	s.author = c.View // It goes on under the rights of this call.
	if s.policy, err = c.Policy(); err != nil {
		return nil, err
	}
	r, err := s.rebase(leaveOut)
	return &OpenDraft{work: w, rebased: r}, err
}

// View shows today's tree as the draft would leave it.
func (o *OpenDraft) View() *tree.View { return o.rebased.After }

// Extend returns the draft with one more set, which was made on its view.
func (o *OpenDraft) Extend(later *change.Checked) (*DraftUpdate, error) {
	net, err := o.rebased.Then(later)
	if err != nil {
		return nil, err
	}
	return o.updateTo(net)
}

// A DraftUpdate is the next state of a draft.
type DraftUpdate struct {
	// Note tells the author what else saving it does.
	Note string

	work    *namedWork
	draft   *store.Draft
	content []byte
	now     int64
}

func (o *OpenDraft) updateTo(net *change.Checked) (*DraftUpdate, error) {
	if len(net.Effects) > MaxDraftEffects {
		return nil, fault.LimitExceeded.Errorf("the draft would have %d effects, and the limit is %d",
			len(net.Effects), MaxDraftEffects).
			WithRepair("submit it as it is, and do the rest in another draft")
	}
	v, w := net.Before, o.work
	u := &DraftUpdate{work: w, now: v.Now.UnixMicro()}
	u.draft = &store.Draft{Tenant: v.Caller.GetTenant(), MadeBy: v.Caller.GetUser(), Name: w.Name, MadeAt: u.now}
	if w.Draft != nil {
		*u.draft = *w.Draft
	}
	u.draft.Version, u.draft.ExpiresAt = folder.NewID(), v.Now.Add(lifetime).UnixMicro()
	tally := net.Tally()
	tally.StoreIn(&u.draft.Detail.Counts)
	u.Note = droppedNote(o.rebased.blocked())
	if w.Proposal != nil {
		u.draft.Detail.Replaces = w.Proposal.ID
		u.Note = strings.TrimSpace(u.Note + " This withdraws the proposal " + w.Proposal.ID +
			"; submit the draft again when it is ready.")
	}
	set, err := net.Pin()
	if err != nil {
		return nil, err
	}
	u.content, err = encode(set)
	return u, err
}

func droppedNote(blocked int) string {
	if blocked == 0 {
		return ""
	}
	const note = "Later work, a hold or a lost right blocked %d %s, which the draft no longer has."
	return fmt.Sprintf(note, blocked, fault.Plural(int64(blocked), "effect", "effects"))
}

// Message returns the draft as a reply has it.
func (u *DraftUpdate) Message() *folderv1.Draft { return draftMessage(u.draft) }

// Save stores the update. It gives ErrRaced if the draft has changed since it was opened.
func (u *DraftUpdate) Save(tx store.RecordTx) error {
	others, err := u.work.checkUnchanged(tx, u.draft.MadeBy, u.now)
	if err != nil {
		return err
	}
	if others >= maxDrafts {
		return fault.LimitExceeded.Errorf("you have %d drafts already, which is the limit", maxDrafts).
			WithRepair("submit or discard one")
	}
	if u.work.Proposal != nil {
		if err := withdraw(tx, u.work.Proposal, u.now); err != nil {
			return err
		}
	}
	return tx.SaveDraft(u.draft, u.content)
}

// checkUnchanged gives ErrRaced unless the user's draft of the work's name is still the one that was found.
// It returns how many other drafts the user has.
func (w *namedWork) checkUnchanged(tx store.RecordTx, user string, now int64) (others int, err error) {
	drafts, err := tx.Drafts(user, "", now)
	var version string
	for _, d := range drafts {
		if d.Name == w.Name {
			version = d.Version
		} else {
			others++
		}
	}
	if err == nil && version != w.draftVersion() {
		err = ErrRaced
	}
	return others, err
}

// Drop returns a draft without some of its effects, and the first page of those.
func (d *Desk) Drop(c *Caller, request *folderv1.DropEffectsRequest) (*DraftUpdate, *folderv1.Preview, error) {
	o, err := d.open(c, request.GetDraft(), request.GetLeaveOut())
	if err != nil {
		return nil, nil, err
	}
	u, err := o.updateTo(o.rebased.Checked)
	if err != nil {
		return nil, nil, err
	}
	s := listing{List: preview.NewList(), Dropped: preview.LeftOut(o.rebased.set, o.rebased.violations)}
	s.Dropped.Identity = u.draft.Version
	_, dropped, err := s.page(c.View, false, nil)
	if err != nil {
		return nil, nil, err
	}
	dropped.NextPageToken = "" // They are gone, so there is no later page.
	return u, dropped, nil
}

// Discard answers a DiscardDraftRequest.
func Discard(
	c *Caller, tx store.RecordTx, request *folderv1.DiscardDraftRequest,
) (*folderv1.DiscardDraftResponse, error) {
	w, err := mustFind(c, request.GetDraft())
	if err != nil {
		return nil, err
	}
	response := &folderv1.DiscardDraftResponse{Revision: tx.Revision}
	if w.Draft != nil {
		return response, w.removeDraft(tx, c.now())
	}
	switch w.Proposal.StateAt(c.now()) {
	case statePending:
		err = withdraw(tx, w.Proposal, c.now())
	case stateWithdrawn:
	default:
		err = checkPending(w.Proposal, c.now())
	}
	response.Proposal = c.Message(w.Proposal, false)
	return response, err
}

// removeDraft gives ErrRaced if the draft has changed since it was found.
func (w *namedWork) removeDraft(tx store.RecordTx, now int64) error {
	if _, err := w.checkUnchanged(tx, w.Draft.MadeBy, now); err != nil {
		return err
	}
	return tx.RemoveDraft(w.Draft)
}

// ListDrafts answers a ListDraftsRequest.
func ListDrafts(c *Caller) (*folderv1.ListDraftsResponse, error) {
	drafts, err := c.Tx.Drafts(c.user(), "", c.now())
	if err != nil {
		return nil, err
	}
	response := &folderv1.ListDraftsResponse{Drafts: lists.Map(drafts, draftMessage), Revision: c.Tx.Revision}
	pending := store.ProposalQuery{Pending: true, Limit: maxPendingProposals}
	for _, q := range []store.ProposalQuery{pending, {Closed: true, Limit: recentProposals}} {
		q.MadeBy, q.Now = c.user(), c.now()
		proposals, err := c.Tx.Proposals(q)
		if err != nil {
			return nil, err
		}
		for _, p := range proposals {
			response.Proposals = append(response.Proposals, c.Message(p, false))
		}
	}
	return response, nil
}

// GetDraft answers a GetDraftRequest.
func (d *Desk) GetDraft(c *Caller, request *folderv1.GetDraftRequest) (*folderv1.GetDraftResponse, error) {
	w, err := mustFind(c, request.GetDraft())
	if err != nil {
		return nil, err
	}
	response := &folderv1.GetDraftResponse{Draft: draftMessage(w.Draft), Revision: c.Tx.Revision}
	if w.Proposal != nil {
		asked := &folderv1.GetProposalRequest{Proposal: w.Proposal.ID, Preview: request.GetPreview()}
		got, err := d.GetProposal(c, asked)
		response.Proposal = got.GetProposal()
		response.Preview = got.GetPreview()
		response.Dropped = got.GetDropped()
		return response, err
	}
	s, err := d.setOf(c, w)
	if err != nil {
		return nil, err
	}
	l, err := d.listToday(s, nil)
	if err != nil {
		return nil, err
	}
	response.Preview, response.Dropped, err = l.page(c.View, c.Caller.GetAdmin(), request.GetPreview())
	return response, err
}

// Decision returns where the caller's proposal stands, with the effects that its approval left out.
func (d *Desk) Decision(
	c *Caller, request *folderv1.WaitForDecisionRequest,
) (*folderv1.WaitForDecisionResponse, error) {
	w, err := mustFind(c, request.GetDraft())
	if err != nil {
		return nil, err
	}
	if w.Proposal == nil {
		return nil, fault.InvalidPayload.Errorf("the draft %s has not been submitted, so no one will decide it",
			fault.Quote(w.Name)).
			WithRepair("submit it first")
	}
	response := &folderv1.WaitForDecisionResponse{Proposal: c.Message(w.Proposal, false), Revision: c.Tx.Revision}
	if w.Proposal.Detail.LeftOut == 0 {
		return response, nil
	}
	s, err := d.storedListing(c.Tx, w.Proposal)
	if err == nil {
		_, response.Dropped, err = s.page(c.View, false, request.GetPreview())
	}
	return response, err
}
