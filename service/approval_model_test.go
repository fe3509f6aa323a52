package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestWhatAPersonApprovesIsWhatHappens(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		seen := map[string]int{}
		for seed := range allSeeds(t, 3) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				w := newWorld(t, s, seed)
				bot := s.Agent(t, t.Name(), "bot", 10_000)
				helper := s.Token(t, t.Name(),
					&pb.CreateTokenRequest{User: "helper", Agent: true, Allowance: new(int64(10_000))})
				rita := s.User(t, t.Name(), "rita")
				for round := 0; round < 7 && len(w.scene(t, "").tree) < 80; round++ {
					w.replenish(t)
					r := &reviewRound{world: w, author: pick(w.dice, bot, helper), reviewer: rita, seen: seen}
					r.limited, r.start = r.author == helper, w.scene(t, "")
					proposal := r.writeDirectly(t)
					if proposal == "" || w.oneIn(2) {
						proposal = r.buildDraft(t, fmt.Sprint("round ", round))
					}
					if proposal != "" {
						r.decide(t, proposal)
					}
				}
				s.CheckSound(t, t.Name())
			})
		}
		t.Log(seen)
		for _, event := range []string{"unapproved", "whole", "part", "blocked", "shift"} {
			if seen[event] == 0 && os.Getenv("FOLDERD_TEST_SEED") == "" {
				t.Errorf("no round had the event %q: %v", event, seen)
			}
		}
	})
}

// A reviewRound follows one piece of an agent's work from its first write to its approval.
type reviewRound struct {
	*world
	author, reviewer *client
	// limited says that the author is the helper, who may read only some branches.
	limited bool
	start   scene
	// undoes says that the work may bring back text which was not in the tree when it began.
	undoes bool
	seen   map[string]int
}

// workArea returns the folders that the author can see in a draft.
func (r *reviewRound) workArea(t *testing.T, draft string) model {
	if m := r.sceneOf(t, r.author, draft).tree; len(m) > 0 {
		return m
	}
	return r.start.tree
}

// secrets returns those that are still where they were at the start. An undo may bring back any.
func (r *reviewRound) secrets(now scene) (secrets []string) {
	for _, id := range now.tree.ids(nil) {
		text := now.tree[id].description
		if !r.undoes && strings.HasPrefix(text, "secret") && slices.Equal(now.keepers(text), r.start.keepers(text)) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}

// writeDirectly sends one write outside a draft, and returns its proposal if it becomes one.
func (r *reviewRound) writeDirectly(t *testing.T) string {
	a := r.write(r.workArea(t, ""), `"brief": true`)
	r.undoes = a.name == "Undo"
	outcome, err := r.try(t, r.author, a)
	if outcome.GetChange() != "" {
		r.seen["unapproved"]++
		after := r.scene(t, "")
		r.checkAccess(t, nil, r.start, r.start, after)
		r.start, r.undoes = after, false
	}
	if !fault.ApprovalRequired.Is(err) {
		return ""
	}
	return fault.From(err).Detail.GetProposal()
}

// buildDraft writes into a draft while others work, and returns the proposal that it becomes, if any.
func (r *reviewRound) buildDraft(t *testing.T, name string) string {
	draft := ""
	for range 2 + r.IntN(4) {
		a := r.write(r.workArea(t, draft), fmt.Sprintf(`"draft": %q`, name))
		if _, err := r.try(t, r.author, a); err != nil {
			continue
		}
		draft, r.undoes = name, r.undoes || a.name == "Undo"
		if r.oneIn(4) {
			effects := must(t, r.author.GetDraft, `{"draft": %q}`, draft).GetPreview().GetEffects()
			r.disturb(t, r.admin, concerned(effects)...)
		}
		if r.limited {
			r.takeAway(t, a)
			r.checkSight(t, "helper", r.author, draft)
		}
	}
	if draft == "" {
		return ""
	}
	reply, err := r.author.SubmitDraft(t.Context(), &pb.SubmitDraftRequest{Draft: draft})
	if !fault.InvalidPayload.Is(err) { // Nothing of it may be left.
		wantReason(t, err, allowed)
	}
	return reply.GetProposal().GetId()
}

// takeAway sometimes moves a folder that a write has named to the top, where the helper has no grant.
func (r *reviewRound) takeAway(t *testing.T, a attempt) {
	named := r.start.tree.ids(func(id string) bool { return strings.Contains(a.request, id) })
	if len(named) > 0 && (r.oneIn(4) || strings.Contains(a.request, `"copy"`)) {
		_, _ = r.try(t, r.admin, attempt{"Apply", plan(patching(pick(r.dice, named...), `"parent": "/"`))})
	}
}

// leavingAMove returns the effects that take a folder out of one which is itself moved.
func leavingAMove(effects []*pb.Effect) (found []*pb.Effect) {
	for _, e := range effects {
		isAround := func(outer *pb.Effect) bool {
			return outer.GetKind() == pb.EffectKind_EFFECT_KIND_MOVED &&
				strings.HasPrefix(e.GetBefore(), outer.GetBefore()+"/")
		}
		if e.GetKind() <= pb.EffectKind_EFFECT_KIND_MOVED && slices.ContainsFunc(effects, isAround) {
			found = append(found, e)
		}
	}
	return found
}

// concerned returns the folders that effects change, or merge others into.
func concerned(effects []*pb.Effect) []string {
	return append(column(effects, (*pb.Effect).GetId), column(effects, (*pb.Effect).GetMergedInto)...)
}

// checkSight checks that a draft shows a user no folder and no secret that it may not read today.
func (r *reviewRound) checkSight(t *testing.T, user string, c *client, draft string, leaveOut ...string) {
	t.Helper()
	today, inDraft := r.scene(t, ""), r.sceneOf(t, c, draft, leaveOut...)
	ids, text := inDraft.tree.ids(nil), fmt.Sprint(inDraft.tree)
	if user == "helper" {
		got := must(t, c.GetDraft, `{"draft": %q, "preview": {"limit": 1000}}`, draft)
		ids = append(ids, concerned(slices.Concat(got.GetPreview().GetEffects(), got.GetDropped().GetEffects()))...)
		text += got.String()
	}
	for _, id := range ids {
		if today.pathIfLive(id) != "" && !today.reads(user, id) {
			t.Fatalf("the draft shows %s the folder %s: %s", user, id, text)
		}
	}
	for _, secret := range r.secrets(today) {
		if !today.knows(user, secret) && (strings.Contains(text, secret+" ") || strings.Contains(text, secret+`"`)) {
			t.Fatalf("the draft shows %s %q: %s", user, secret, text)
		}
	}
}

// decide reviews a proposal, perhaps leaves parts out, and approves it while others work.
func (r *reviewRound) decide(t *testing.T, proposal string) {
	request := &pb.GetProposalRequest{Proposal: proposal, Preview: &pb.EffectQuery{Limit: 1000}}
	effects := send(t, r.admin.GetProposal, request).GetPreview().GetEffects()
	if r.oneIn(3) {
		r.disturb(t, r.admin, concerned(effects)...)
	}
	if len(effects) > 1 && !r.oneIn(3) {
		e := pick(r.dice, effects...)
		if risky := leavingAMove(effects); risky != nil {
			e = pick(r.dice, risky...)
		}
		request.LeaveOut = []string{
			pick(r.dice, e.GetId(), e.GetId(), cmp.Or(e.GetBefore(), e.GetId()), cmp.Or(e.GetAfter(), e.GetId())),
		}
	}
	for mayDisturb := true; ; mayDisturb = false {
		review, err := r.admin.GetProposal(t.Context(), request)
		t.Log(
			"the review without",
			request.GetLeaveOut(),
			review.GetPreview().GetEffects(),
			review.GetDropped().GetEffects(),
			err,
		)
		if err != nil && request.LeaveOut != nil && !fault.Internal.Is(err) { // It may be carried along.
			request.LeaveOut = nil
			continue
		}
		wantReason(t, err, allowed)
		if review.GetConfirm() == "" {
			equal(t, "the effects of a proposal that cannot be approved", len(review.GetPreview().GetEffects()), 0)
			return
		}
		if r.approve(t, request, review, mayDisturb && r.oneIn(2)) {
			return
		}
	}
}

// approve checks an approval against its review. It returns false if other work got in its way.
func (r *reviewRound) approve(
	t *testing.T,
	request *pb.GetProposalRequest,
	review *pb.GetProposalResponse,
	disturbed bool,
) bool {
	proposal, effects := request.GetProposal(), review.GetPreview().GetEffects()
	reviewed, whole := r.scene(t, ""), r.scene(t, proposal)
	part := r.sceneOf(t, r.admin, proposal, request.GetLeaveOut()...)
	approver := r.admin
	if hers, _ := r.reviewer.GetProposal(t.Context(), request); hers.GetConfirm() != "" {
		equal(t, "the effects that the limited reviewer sees", effectPaths(hers.GetPreview()),
			effectPaths(review.GetPreview()))
		approver = r.reviewer
		r.checkSight(t, "rita", r.reviewer, proposal, request.GetLeaveOut()...)
	}
	if disturbed {
		r.disturb(t, r.admin, concerned(effects)...)
	}
	before := r.scene(t, "")
	reply, err := approver.Approve(
		t.Context(),
		&pb.ApproveRequest{Proposal: proposal, Confirm: review.GetConfirm(), LeaveOut: request.GetLeaveOut()},
	)
	after := r.scene(t, "")
	if err != nil && disturbed && !fault.Internal.Is(err) {
		equal(t, "the tree after a refused approval", after.library, before.library)
		return false
	}
	wantReason(t, err, allowed)
	r.changes = append(r.changes, reply.GetOutcome().GetChange())

	checkEffects(t, review.GetPreview(), reviewed, before, after)
	r.checkAccess(t, effects, reviewed, before, after)
	if approver == r.reviewer {
		r.seen["limited reviewer"]++
		checkCovered(t, effects, before, after)
	}
	switch {
	case disturbed:
	case request.LeaveOut == nil:
		r.seen["whole"]++
		equal(t, "the tree that the proposal showed", after.library, whole.library)
	default:
		r.seen["part"]++
		equal(t, "the tree that the part showed", after.library, part.library)
		r.checkPart(t, before, after, whole)
	}
	if review.GetProposal().GetStale() {
		r.seen["blocked"]++
	}
	return true
}

// checkEffects checks that the effects are exactly what differs between two scenes.
func checkEffects(t *testing.T, preview *pb.Preview, reviewed, before, after scene) {
	t.Helper()
	effects := preview.GetEffects()
	want, forwards := maps.Clone(before.tree), maps.Clone(before.forwards)
	for _, e := range effects {
		id, f := e.GetId(), before.tree[e.GetId()]
		equal(t, "the old path of "+id, e.GetBefore(), reviewed.pathIfLive(id))
		if delete(forwards, id); e.GetAfter() == "" {
			delete(want, id)
			equal(t, "the survivor of "+id, after.survivor(id), e.GetMergedInto())
			equal(t, "the survivor's path", after.pathIfLive(e.GetMergedInto()), e.GetMergedIntoPath())
			if e.GetKind() == pb.EffectKind_EFFECT_KIND_MERGED &&
				!strings.Contains(after.tree[e.GetMergedInto()].description, f.description) {
				equal(t, "the description that a merge drops", e.GetDroppedValues().GetDescription(), f.description)
			}
			continue
		}
		sets := func(field pb.Field) bool { return e.GetBefore() == "" || slices.Contains(e.GetFields(), field) }
		path := pathNames(&pb.Folder{Path: e.GetAfter()})
		if sets(pb.Field_FIELD_NAME) {
			f.name = path[len(path)-1]
		}
		if sets(pb.Field_FIELD_PARENT) {
			f.parent = after.tree[id].parent
			equal(t, "the new parent of "+id, pathNames(&pb.Folder{Path: after.tree.path(f.parent)}),
				path[:len(path)-1])
		}
		if sets(pb.Field_FIELD_DESCRIPTION) {
			f.description = e.GetNewValues().GetDescription()
		}
		if sets(pb.Field_FIELD_TAGS) {
			f.tags = strings.Join(e.GetNewValues().GetTags(), ",")
		}
		want[id] = f
	}
	equal(t, "the tree after the approval", after.tree, want)

	// An id without an effect follows the folder that it stood for, unless it came there through one that
	// has an effect.
	redirects := slices.ContainsFunc(
		effects,
		func(e *pb.Effect) bool { return e.GetBefore() == "" && before.forwards[e.GetId()] != "" },
	)
	losesForwards := strings.Contains(fmt.Sprint(preview.GetNotes()), lostForward)
	for id, survivor := range forwards {
		if !redirects && (!losesForwards || after.survivor(id) != "") {
			equal(t, "where "+id+" leads", after.survivor(id), after.survivor(survivor))
		}
	}
}

// explaining returns the effects whose shifts hold for an id: its own, that of the folder which it stood
// for, or that of the nearest folder which carries it.
func explaining(effects []*pb.Effect, id string, before, after scene) (found []*pb.Effect) {
	byID := map[string]*pb.Effect{}
	for _, e := range effects {
		byID[e.GetId()] = e
		isForward := e.GetKind() == pb.EffectKind_EFFECT_KIND_FORWARDED && e.GetMergedInto() == after.survivor(id)
		if e.GetId() == id || e.GetId() == before.survivor(id) || isForward {
			found = append(found, e)
		}
	}
	for _, above := range after.tree.lineage(after.survivor(id)) {
		if kind := byID[above].GetKind(); kind == pb.EffectKind_EFFECT_KIND_MOVED ||
			kind == pb.EffectKind_EFFECT_KIND_CREATED {
			return append(found, byID[above])
		}
	}
	return found
}

func shiftsOf(user string, effects []*pb.Effect) (gained, lost actionSet) {
	for _, e := range effects {
		for _, shift := range e.GetAccess() {
			if shift.GetSubject().GetUser() == user {
				gained |= actionSetOf(shift.GetGained()...)
				lost |= actionSetOf(shift.GetLost()...)
			}
		}
	}
	return gained, lost
}

// checkAccess checks that no one's access to an id or a secret differs in a way that the effects do not show.
func (r *reviewRound) checkAccess(t *testing.T, effects []*pb.Effect, reviewed, before, after scene) {
	t.Helper()
	for _, user := range worldUsers {
		for _, id := range after.ids() {
			causes := explaining(effects, id, before, after)
			gained, lost := shiftsOf(user, causes)
			had, has := before.access(user, id), after.access(user, id)
			if before.survivor(id) == "" { // What a new folder inherits is no shift, but a grant that revives is.
				had = after.access(user, after.tree[id].parent)
				if after.pathIfLive(id) == "" {
					continue
				}
			}
			if has&^had&^gained != 0 || had&^has&^lost != 0 {
				t.Fatalf(
					"%s had %b on %s and has %b, but the review showed +%b and -%b",
					user,
					had,
					id,
					has,
					gained,
					lost,
				)
			}
			if has&^had != 0 {
				r.seen["shift"]++
				checkExposure(t, id, causes, reviewed, before)
			}
		}
		for _, secret := range r.secrets(before) {
			for _, id := range after.keepers(secret) {
				if !before.knows(user, secret) && after.reads(user, id) &&
					!showsNewReader(user, id, effects, before, after) {
					t.Fatalf("%s can now read %q in %s, which the review did not show", user, secret, id)
				}
			}
		}
	}
}

// checkExposure checks that a folder on which someone gains was part of the review, with all its files.
func checkExposure(t *testing.T, id string, causes []*pb.Effect, reviewed, before scene) {
	t.Helper()
	if before.pathIfLive(id) == "" {
		return
	}
	covers := func(e *pb.Effect) bool {
		return slices.Contains(reviewed.tree.lineage(id), e.GetId()) && before.holds[id] <= e.GetFiles()
	}
	if !slices.ContainsFunc(causes, covers) {
		t.Fatalf("the approval exposed %s with %d files, which the review did not count", id, before.holds[id])
	}
}

func showsNewReader(user, id string, effects []*pb.Effect, before, after scene) bool {
	causes := explaining(effects, id, before, after)
	for _, e := range effects {
		if e.GetMergedInto() == id {
			causes = append(causes, e)
		}
	}
	gained, _ := shiftsOf(user, causes)
	return gained&actionSetOf(read) != 0
}

// checkPart checks that a part has given no one more than the whole would.
func (r *reviewRound) checkPart(t *testing.T, before, after, whole scene) {
	t.Helper()
	for _, user := range worldUsers {
		for _, id := range before.ids() {
			if extra := after.access(user, id) &^ before.access(user, id) &^ whole.access(user, id); extra != 0 {
				t.Fatalf("the part gives %s %b on %s, and the whole would not", user, extra, id)
			}
		}
	}
}

// checkCovered checks that the limited reviewer reviews each place that an approval has touched.
func checkCovered(t *testing.T, effects []*pb.Effect, before, after scene) {
	t.Helper()
	for _, e := range effects {
		for _, s := range []scene{before, after} {
			if s.survivor(e.GetId()) != "" && s.access("rita", e.GetId())&actionSetOf(reviewAction) == 0 {
				t.Fatalf("the reviewer approved %v without review at both of its places", e)
			}
		}
	}
}
