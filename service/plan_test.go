package service_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// plan makes up steps, of which only the last may be one to refuse.
func (d dice) plan(m model) (steps []*pb.Step, after model, reason fault.Reason) {
	after = m
	for n := 1 + d.IntN(5); len(steps) < n && reason == allowed; {
		var step *pb.Step
		step, after, reason = d.step(after)
		steps = append(steps, step)
	}
	return steps, after, reason
}

func checkPreview(t *testing.T, preview *pb.Preview, before, after model) {
	t.Helper()
	counts := before.countsTo(after)
	equal(t, "the preview's counts", preview.GetCounts(), counts)
	total := int(counts.GetCreated() + counts.GetUpdated() + counts.GetMoved() + counts.GetDeleted())
	equal(t, "effects listed", len(preview.GetEffects()), min(total, 20))
	equal(t, "truncated", preview.GetTruncated(), total > 20)
	for _, effect := range preview.GetEffects() {
		var want [2]string
		for i, m := range []model{before, after} {
			if _, there := m[effect.GetId()]; there {
				want[i] = m.path(effect.GetId())
			}
		}
		equal(t, "the paths before and after", [2]string{effect.GetBefore(), effect.GetAfter()}, want)
	}
}

func TestRandomPlansPreviewApplyAndUndo(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d, admin, m := newDice(seed), s.Admin(t, t.Name()), model{}
				agent := s.Agent(t, t.Name(), "bot", 0)
				var history []past
				for range 30 {
					steps, after, reason := d.plan(m)
					var change string
					switch {
					case reason != allowed:
						checkFailingPlan(t, admin, steps, reason)
					case d.oneIn(3) && !maps.Equal(m, after):
						change = proposeAndApprove(t, agent, admin, steps, m, after)
					default:
						change = previewAndApply(t, admin, steps, m, after)
					}
					if change != "" {
						history, m = append(history, past{change, m}), after
					}
				}
				undos := undoAll(t, admin, history, m)
				undoAll(t, admin, undos, model{})
				s.CheckSound(t, t.Name())
			})
		}
	})
}

func checkFailingPlan(t *testing.T, admin *client, steps []*pb.Step, reason fault.Reason) {
	t.Helper()
	last := parse[*pb.Step](t, `{"create": {"folders": [{"name": "never"}]}}`)
	unchanged(t, admin, func() {
		for _, dryRun := range []bool{true, false} {
			_, err := admin.Apply(t.Context(),
				&pb.ApplyRequest{Steps: append(slices.Clip(steps), last), DryRun: dryRun})
			equal(t, "the failing step", wantReason(t, err, reason).Detail.Step, new(int32(len(steps)-1)))
		}
	})
}

func previewAndApply(t *testing.T, admin *client, steps []*pb.Step, before, after model) (change string) {
	t.Helper()
	request := &pb.ApplyRequest{
		Steps: steps, DryRun: true, Fields: []string{"name", "parent", "path", "depth", "child_count", "version"},
	}
	var dry *pb.ApplyResponse
	unchanged(t, admin, func() { dry = send(t, admin.Apply, request) })
	checkPreview(t, dry.GetOutcome().GetPreview(), before, after)

	request.DryRun, request.Confirm = false, dry.GetOutcome().GetConfirm()
	wet := send(t, admin.Apply, request)
	equal(t, "the results", &pb.ApplyResponse{Results: wet.GetResults()}, &pb.ApplyResponse{Results: dry.GetResults()})
	equal(t, "the counts", wet.GetOutcome().GetCounts(), dry.GetOutcome().GetCounts())
	equal(t, "no change", wet.GetOutcome().GetChange() == "", proto.Size(before.countsTo(after)) == 0)
	after.check(t, admin)
	return wet.GetOutcome().GetChange()
}

func proposeAndApprove(t *testing.T, agent, reviewer *client, steps []*pb.Step, before, after model) (change string) {
	t.Helper()
	var proposal string
	unchanged(t, reviewer, func() {
		_, err := agent.Apply(t.Context(), &pb.ApplyRequest{Steps: steps})
		proposal = wantReason(t, err, fault.ApprovalRequired).Detail.GetProposal()
	})
	checkPreview(t, shown(t, reviewer, proposal).GetPreview(), before, after)
	change = approve(t, reviewer, proposal).GetOutcome().GetChange()
	after.check(t, reviewer)
	return change
}

// A past is a change, and the tree before it.
type past struct {
	change string
	before model
}

// undoAll undoes a history from newest to oldest, and returns the history that this makes.
func undoAll(t *testing.T, admin *client, history []past, now model) (undos []past) {
	t.Helper()
	for _, p := range slices.Backward(history) {
		dry := send(t, admin.Undo, &pb.UndoRequest{Change: p.change, DryRun: true}).GetOutcome()
		checkPreview(t, dry.GetPreview(), now, p.before)
		undo := send(t, admin.Undo, &pb.UndoRequest{Change: p.change, Confirm: dry.GetConfirm()})
		p.before.check(t, admin)
		undos, now = append(undos, past{undo.GetOutcome().GetChange(), now}), p.before
	}
	return undos
}

func TestConfirm(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a", "/a/1", "/a/2", "/b", "/b/1")
		// Neither delete is past the limit by itself, and the new ids are the server's to choose.
		const plan = `{"confirm_above": 4, "confirm": %q, "steps": [
			{"delete": {"ids": ["/a"], "recursive": true}},
			{"create": {"folders": [{"path": "/new/below"}]}},
			{"delete": {"ids": ["/b"], "recursive": true}}]}`
		var asked refusal
		unchanged(t, admin, func() { asked = refused(t, fault.ConfirmationRequired, admin.Apply, plan, "") })
		equal(t, "the preview", asked.Detail.GetPreview().GetCounts(), &pb.Counts{Created: 2, Deleted: 5})
		stale := asked.Detail.GetConfirm()

		must(t, admin.Create, `{"folders": [{"path": "/a/1/precious"}]}`)
		unchanged(t, admin, func() {
			refused(t, fault.Conflict, admin.Apply, plan, stale)
			asked = refused(t, fault.ConfirmationRequired, admin.Apply, plan, "")
		})
		must(t, admin.Create, `{"folders": [{"path": "/elsewhere"}]}`)
		must(t, admin.Apply, plan, asked.Detail.GetConfirm())
		wantPaths(t, admin, "/new", "/new/below", "/elsewhere")

		refused(t, fault.ConfirmationRequired, admin.Update,
			`{"confirm_above": 1, "query": {"search": "w"}, "patch": {"description": "x"}}`)
		must(t, admin.Update,
			`{"confirm_above": 1, "keys": {"values": ["/new", "/elsewhere"]}, "patch": {"description": "named, so not counted"}}`)
	})
}

func TestConfirmIsStaleOnceTheDestinationMoves(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/doc", "/private", "/public")
		const move = `{"folders": [{"id": "#1", "patch": {"parent": "#2"}}], %s}`
		confirm := must(t, admin.Update, move, `"dry_run": true`).GetOutcome().GetConfirm()
		moved := applied(t, admin, patching("#2", `"parent": "#3"`))
		refused(t, fault.Conflict, admin.Update, move, `"confirm": "`+confirm+`"`)
		must(t, admin.Undo, `{"change": %q}`, moved)
		must(t, admin.Update, move, `"confirm": "`+confirm+`"`)
	})
}

func TestGrantDroppedByAPlanIsPreviewedAndAudited(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/a")
		grant := admin.Grant(t, "ann", "/a", read)
		for _, dryRun := range []bool{true, false} {
			remade := must(t, admin.Apply, `{"dry_run": %t, "steps": [%s, %s]}`, dryRun, deleting("#1"),
				creating(`"id": "#1", "name": "a"`))
			contains(t, remade.GetOutcome().GetNote(), "loses the grants")
		}
		dropped := must(t, admin.ListChanges, `{}`).GetChanges()[0]
		contains(t, dropped.GetSummary(), "dropped grant "+grant.GetId())
		equal(t, "the dropped grant", dropped.GetAccess().GetGrant().GetId(), grant.GetId())
		equal(t, "whether it went by itself", dropped.GetAccess().GetAutomatic(), true)
	})
}
