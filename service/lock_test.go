package service_test

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

// A spy is a server's clock. Each transaction asks the time once it has begun, so a test can stop one
// there, or do something meanwhile.
type spy struct {
	// locks counts the times that a call has had the tenant's lock.
	locks atomic.Int64
	// inSnapshot and underLock, if set, run in each transaction of that kind.
	inSnapshot, underLock atomic.Pointer[func()]
}

func (s *spy) read() time.Time {
	var hook *func()
	if stack := string(debug.Stack()); strings.Contains(stack, "store.(*WriteTx).") {
		s.locks.Add(1)
		hook = s.underLock.Load()
	} else if strings.Contains(stack, "store.(*Store).View") && strings.Contains(stack, "limit.(*Turns).Run") {
		hook = s.inSnapshot.Load()
	}
	if hook != nil {
		(*hook)()
	}
	return time.Now()
}

// onSpiedReplicas runs a test against a server with a spy, and another without one on the same database.
func onSpiedReplicas(
	t *testing.T,
	config server.Config,
	test func(t *testing.T, spy *spy, spied, other *testserver.Server),
) {
	onDatabases(t, func(t *testing.T, database string) {
		spy, config := &spy{}, config
		config.Database = database
		other := testserver.Start(t, config)
		config.Clock = spy.read
		test(t, spy, testserver.Start(t, config), other)
	})
}

// stopAt makes each call that reaches a hook wait there. It returns a channel with a value for each such
// call, and the function that lets all go on.
func stopAt(t *testing.T, hook *atomic.Pointer[func()]) (stopped <-chan struct{}, release func()) {
	arrived, open := make(chan struct{}, 1000), make(chan struct{})
	hook.Store(new(func() {
		arrived <- struct{}{}
		<-open
	}))
	release = sync.OnceFunc(func() {
		hook.Store(nil)
		close(open)
	})
	t.Cleanup(release)
	return arrived, release
}

// patiently gives a call so long that only one which waits for another runs out of time.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestOnlyAChangeTakesTheLock(t *testing.T) {
	onSpiedReplicas(t, server.Config{}, func(t *testing.T, spy *spy, spied, _ *testserver.Server) {
		o := newOffice(t, spied)
		change, rule := applied(t, o.admin, deleting("/Archive")), ruleStep("move", "/HR/Staff/*", "/Public/")
		proposal := o.propose(t, rule)
		must(t, o.agent.Apply, "%s", inDraft(rule))
		token := must(t, o.agent.Apply, `{"dry_run": true, "preview": {"limit": 1}, "steps": [%s]}`, rule).GetOutcome().
			GetPreview().
			GetNextPageToken()
		previews := []attempt{
			{"Create", `{"dry_run": true, "folders": [{"path": "/a/b"}]}`},
			{"Update", `{"dry_run": true, "folders": [{"id": "#2", "patch": {"parent": "#6"}}]}`},
			{"Delete", `{"dry_run": true, "ids": ["#1"], "recursive": true}`},
			{
				"Apply",
				fmt.Sprintf(`{"dry_run": true, "preview": {"limit": 1, "page_token": %q}, "steps": [%s]}`, token, rule),
			},
			{"Apply", fmt.Sprintf(`{"dry_run": true, "draft": "tidy", "steps": [%s]}`, deleting("#1"))},
			{"Undo", fmt.Sprintf(`{"dry_run": true, "change": %q}`, change)},
			{"Import", `{"options": {"dry_run": true}, "entries": [{"path": "/a/b"}]}`},
			{"GetProposal", fmt.Sprintf(`{"proposal": %q, "leave_out": ["#3"]}`, proposal)},
			{"GetDraft", `{"draft": "tidy"}`},
			{"Read", `{"draft": "tidy"}`},
		}
		records := []attempt{
			{"Create", `{"draft": "tidy", "request_id": "once", "folders": [{"path": "/a/b"}]}`},
			{"Undo", fmt.Sprintf(`{"draft": "tidy", "change": %q}`, change)},
			{"DropEffects", `{"draft": "tidy", "leave_out": ["/a"]}`},
			{"SubmitDraft", `{"draft": "tidy"}`},
			{"DiscardDraft", `{"draft": "tidy"}`},
			{"Apply", fmt.Sprintf(`{"propose": true, "steps": [%s]}`, creating(`"name": "x"`))},
			{"Apply", plan(ruleStep("copy", "/HR", "/Public/"))},
			// Checking a move may read all that it carries, which an agent must not do under the lock.
			{"Update", `{"folders": [{"id": "#1", "patch": {"parent": "#6"}}]}`},
		}
		run := func(attempts []attempt) {
			for _, a := range attempts {
				locks := spy.locks.Load()
				if _, err := invoke(patiently(t), t, o.agent, a.name, a.request); !fault.ApprovalRequired.Is(err) {
					wantReason(t, err, allowed)
				}
				equal(t, "the locks taken by "+a.name+a.request, spy.locks.Load()-locks, 0)
			}
		}
		unchanged(t, o.admin, func() {
			stopped, release := stopAt(t, &spy.underLock)
			var holder sync.WaitGroup
			holder.Go(func() { _, _ = o.admin.Delete(t.Context(), &pb.DeleteRequest{Ids: []string{id(1)}}) })
			<-stopped
			run(previews)
			if strings.HasSuffix(t.Name(), "sqlite") { // It has one writer at a time, even of a draft.
				release()
				holder.Wait()
			}
			run(records)
			release()
			holder.Wait()
		})
	})
}

func TestAnAgentsCascadingDeleteIsPlannedWithoutTheLock(t *testing.T) {
	onSpiedReplicas(t, server.Config{Cascade: "always"}, func(t *testing.T, spy *spy, spied, _ *testserver.Server) {
		agent := spied.Agent(t, "default", "bot", 1)
		plant(t, spied.Admin(t, "default"), "/a", "/a/b")
		locks := spy.locks.Load()
		proposed(t, agent, "Delete", `{"ids": ["/a"]}`)
		proposed(t, agent, "Apply", plan(`{"delete": {"ids": ["/a"]}}`))
		equal(t, "the locks taken", spy.locks.Load()-locks, 0)
	})
}

// A run that is repeated gives the new folders other ids.
func TestLaterPagesOfAPreviewReuseItsWork(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		page := func(query string) (id, token string) {
			reply := must(t, admin.Create, `{"dry_run": true, "preview": {%s}, "folders": [%s]}`, query,
				repeat(1000, `{"name": "x"}`))
			return reply.GetFolders()[0].GetId(), reply.GetOutcome().GetPreview().GetNextPageToken()
		}
		first, token := page(`"limit": 10`)
		next := fmt.Sprintf(`"limit": 10, "page_token": %q`, token)
		queries := []string{next, `"kind": "EFFECT_KIND_CREATED"`, `"shifts_access": true`, `"access_offset": 100`}
		for _, query := range queries {
			later, _ := page(query)
			equal(t, "an id in the page with "+query, later, first)
		}
		plant(t, admin, "/other")
		later, _ := page(next)
		equal(t, "whether the work is reused after a write", later == first, false)
	})
}

func TestOneUsersPreviewsLeaveRoomForOthers(t *testing.T) {
	onSpiedReplicas(t, server.Config{PoolSize: 8}, func(t *testing.T, spy *spy, spied, _ *testserver.Server) {
		o, elsewhere := newOffice(t, spied), spied.Admin(t, "elsewhere")
		stopped, release := stopAt(t, &spy.inSnapshot)
		var previews sync.WaitGroup
		for range 20 {
			previews.Go(func() {
				if _, err := invoke(t.Context(), t, o.agent, "Delete", `{"dry_run": true, "ids": ["#7"]}`); err != nil {
					t.Error(err)
				}
			})
		}
		<-stopped
		<-stopped
		spy.inSnapshot.Store(nil)
		for _, c := range []*client{o.admin, elsewhere} {
			for _, a := range []attempt{
				{"Create", creates(1, "x")},
				{"Read", `{}`},
				{"Create", `{"dry_run": true, "folders": [{"name": "y"}]}`},
			} {
				_, err := invoke(patiently(t), t, c, a.name, a.request)
				wantReason(t, err, allowed)
			}
		}
		equal(t, "the previews that began beside the first two", len(stopped), 0)
		release()
		previews.Wait()
	})
}

// An import's preview claims all its memory before it begins. Here that is more than a whole share.
func TestOneUsersPreviewLeavesMemoryForOthers(t *testing.T) {
	service.SetMemoryBudget(t, 1<<10, 1<<20, 5<<19)
	testdb.Each(t, func(t *testing.T, database string) {
		spy := &spy{}
		o := newOffice(t, testserver.Start(t, server.Config{Database: database, Clock: spy.read}))
		other := o.Agent(t, t.Name(), "other", 1000)
		stopped, release := stopAt(t, &spy.inSnapshot)
		var preview sync.WaitGroup
		preview.Go(func() {
			request := `{"options": {"dry_run": true}, "entries": [` + described(400, "#7") + `]}`
			if _, err := invoke(t.Context(), t, other, "Import", request); err != nil {
				t.Error(err)
			}
		})
		<-stopped
		spy.inSnapshot.Store(nil)
		for _, dryRun := range []bool{true, false} {
			request := fmt.Sprintf(`{"dry_run": %t, "folders": [%s]}`, dryRun, described(20, "#6"))
			_, err := invoke(patiently(t), t, o.admin, "Create", request)
			wantReason(t, err, allowed)
		}
		release()
		preview.Wait()
	})
}

// describeSince lists each folder without the ids that the server has chosen since an earlier scene.
func describeSince(t *testing.T, c *client, draft string, earlier scene) (lines []string) {
	t.Helper()
	const request = `{"draft": %q, "limit": -1,
		"fields": ["path", "description", "tags", "version", "merged_ids", "total_holds", "child_count"]}`
	for _, f := range must(t, c.Read, request, draft).GetFolders() {
		if earlier.pathIfLive(f.GetId()) == "" {
			f.Id = ""
		}
		lines = append(lines, f.String()+"\n")
	}
	return sorted(lines)
}

// Another write gets in between the snapshot of a large one and its lock. The serial run is the same
// request after that other write, into a draft.
func TestALargeWriteCommitsWhatASerialRunWould(t *testing.T) {
	onSpiedReplicas(t, server.Config{}, func(t *testing.T, spy *spy, spied, other *testserver.Server) {
		for seed := range seeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				w := newWorld(t, other, seed)
				token := w.admin.Token
				if seed%2 == 1 {
					token = other.User(t, t.Name(), "helper").Token
				}
				for round := 0; round < 15 && len(w.scene(t, "").tree) < 80; round++ {
					w.replenish(t)
					raceLargeWrite(t, w, spy, spied.Client(token), other.Client(token))
				}
				other.CheckSound(t, t.Name())
			})
		}
	})
}

func raceLargeWrite(t *testing.T, w *world, spy *spy, spied, other *client) {
	m := w.scene(t, "").tree
	a := w.write(m, `"draft": ""`)
	if a.name == "Apply" && !strings.Contains(a.request, `"from"`) { // It would be planned under the lock.
		a.request = strings.Replace(
			a.request,
			`"steps": [`,
			fmt.Sprintf(`"steps": [{"update": {"from": %q, "patch": {"add_tags": ["x"]}}},`, m.ids(nil)[0]),
			1,
		)
	}
	named := m.ids(func(id string) bool { return strings.Contains(a.request, id) })
	near := m.ids(func(id string) bool {
		return slices.ContainsFunc(
			named,
			func(n string) bool { return m[id].parent == n || slices.Contains(m.lineage(n), id) },
		)
	})

	stopped, release := stopAt(t, &spy.inSnapshot)
	done := make(chan error)
	go func() {
		reply, err := invoke(t.Context(), t, spied, a.name, a.request)
		if change := reply.(interface{ GetOutcome() *pb.Outcome }).GetOutcome().GetChange(); change != "" {
			w.changes = append(w.changes, change)
		}
		done <- err
	}()
	<-stopped
	_, earlyErr := w.try(t, other, attempt{a.name, strings.Replace(a.request, `"draft": ""`, `"dry_run": true`, 1)})
	w.disturb(t, w.admin, near...)
	between := w.scene(t, "")
	want := describeSince(t, other, "", between)
	_, wantErr := w.try(t, other, attempt{a.name, strings.Replace(a.request, `"draft": ""`, `"draft": "serial"`, 1)})
	if wantErr == nil {
		if earlyErr == nil {
			want = describeSince(t, other, "serial", between)
		}
		must(t, other.DiscardDraft, `{"draft": "serial"}`)
	}
	if earlyErr != nil { // A write that its snapshot refuses counts as having come first.
		wantErr = earlyErr
	}
	release()
	equal(t, "the verdict", pb.Reason(reasonOf(<-done)), pb.Reason(reasonOf(wantErr)))
	equal(t, "the tree", describeSince(t, other, "", between), want)
}

func TestWhatChangesBeforeTheLockIsCheckedAgain(t *testing.T) {
	onSpiedReplicas(t, server.Config{}, func(t *testing.T, spy *spy, spied, other *testserver.Server) {
		move := plan(ruleStep("move", "#3", "#5/"))
		for name, c := range map[string]struct {
			// A request that names no method approves a proposal to delete #3.
			write     attempt
			meanwhile func(t *testing.T, o office)
			want      fault.Reason
			note      string
		}{
			"a hold": {
				write:     attempt{"Apply", plan(deleting("#3"))},
				meanwhile: func(t *testing.T, o office) { o.putFiles(t, "#3", 1) },
				want:      fault.InUse,
			},
			"a grant": {
				write:     attempt{"Apply", move},
				meanwhile: func(t *testing.T, o office) { o.admin.Grant(t, "guest", id(5), read) },
				want:      fault.ApprovalRequired,
			},
			"the allowance": {
				write:     attempt{"Apply", move},
				meanwhile: func(t *testing.T, o office) { must(t, o.agent.Create, "%s", creates(100, "x")) },
				want:      fault.ApprovalRequired,
			},
			"a rejection": {
				write: attempt{"Apply", move},
				meanwhile: func(t *testing.T, o office) {
					must(t, o.admin.Reject, `{"proposal": %q}`, o.propose(t, deleting("#3")))
				},
				want: fault.ApprovalRequired,
			},
			"a sibling of the same name": {
				write: attempt{"Apply", plan(deleting("#7"), creating(`"name": "new", "parent": "#5"`))},
				meanwhile: func(t *testing.T, o office) {
					applied(t, o.admin, creating(`"name": "new", "parent": "#5"`))
				},
				note: "same name",
			},
			"a hold on what is approved": {
				meanwhile: func(t *testing.T, o office) { o.putFiles(t, "#3", 1) },
				want:      fault.Conflict,
			},
			"a child in what is approved": {
				meanwhile: func(t *testing.T, o office) {
					applied(t, o.admin, creating(`"name": "x", "parent": "#3"`))
				},
				want: fault.Conflict,
			},
			"a withdrawal": {
				meanwhile: func(t *testing.T, o office) {
					proposal := must(t, o.agent.ListDrafts, `{}`).GetProposals()[0].GetId()
					must(t, o.agent.DiscardDraft, `{"draft": %q}`, proposal)
				},
				want: fault.Conflict,
			},
		} {
			t.Run(name, func(t *testing.T) {
				o := newOffice(t, other)
				caller, write := spied.Client(o.agent.Token), c.write
				if write.name == "" {
					proposal := o.propose(t, deleting("#3"))
					caller, write = spied.Client(
						o.admin.Token,
					), attempt{
						"Approve",
						fmt.Sprintf(approval, proposal, shown(t, o.admin, proposal).GetConfirm()),
					}
				}
				stopped, release := stopAt(t, &spy.inSnapshot)
				var call sync.WaitGroup
				var reply any
				var err error
				call.Go(func() { reply, err = invoke(t.Context(), t, caller, write.name, write.request) })
				<-stopped
				c.meanwhile(t, o)
				release()
				call.Wait()
				wantReason(t, err, c.want)
				contains(t, fmt.Sprint(reply), c.note)
				equal(t, "where #3 is", modelOf(everything(t, o.admin).GetFolders()).path(id(3)), "/HR/Staff/ann")
			})
		}
	})
}
