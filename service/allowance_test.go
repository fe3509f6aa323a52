package service_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// A clock stands still until a test advances it.
type clock struct{ micros atomic.Int64 }

func newClock() *clock {
	c := &clock{}
	c.micros.Store(time.Now().UnixMicro())
	return c
}

func (c *clock) read() time.Time         { return time.UnixMicro(c.micros.Load()) }
func (c *clock) advance(d time.Duration) { c.micros.Add(d.Microseconds()) }

func creates(n int, name string) string {
	return fmt.Sprintf(`{"folders": [%s]}`, repeat(n, fmt.Sprintf(`{"name": %q}`, name)))
}

func TestWhatAWriteCosts(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for name, c := range map[string]struct {
			step string
			cost int64
		}{
			"a create with its ancestors":      {creating(`"path": "/new/1/2"`), 3},
			"a rename, with all that is in it": {patching("#1", `"name": "b"`), 3},
			"a rename of a leaf":               {patching("#3", `"name": "d"`), 1},
			"a move with all that is in it":    {patching("#1", `"parent": "#4"`), 3},
			"a recursive delete":               {`{"delete": {"ids": ["#1"], "recursive": true}}`, 3},
			"a merge":                          {ruleStep("merge", "#1", "#4"), 3},
			"a copy":                           {ruleStep("copy", "/a", "/z/"), 3},
		} {
			admin := s.Admin(t, name)
			plant(t, admin, "/a", "/a/b", "/a/b/c", "/z")
			proposed(t, s.Agent(t, name, "short", c.cost-1), "Apply", plan(c.step))
			agent := s.Agent(t, name, "exact", c.cost)
			proposed(t, agent, "Undo", `{"change": %q}`, applied(t, agent, c.step))
		}
	})
}

func TestTheUndoOfAMergeCostsItsFiles(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		const merge = 1 + 5
		for allowance, passes := range map[int64]bool{2*merge - 1: false, 2 * merge: true} {
			tenant := fmt.Sprint(allowance)
			admin, agent := s.Admin(t, tenant), s.Agent(t, tenant, "bot", allowance)
			plant(t, admin, "/a", "/b")
			must(t, admin.SetHolds, `{"holds": [{"folder": "#1", "holder": "files", "count": 5, "follows_merges": true}]}`)
			merged := applied(t, agent, ruleStep("merge", "#1", "#2"))
			if passes {
				must(t, agent.Undo, `{"change": %q}`, merged)
			} else {
				proposed(t, agent, "Undo", `{"change": %q}`, merged)
			}
		}
	})
}

func TestAnAllowanceIsForAnySixtyMinutes(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: now.read})
		agent := s.Agent(t, "default", "bot", 5)
		must(t, agent.Create, creates(3, "first"))
		must(t, agent.Create, `{"folders": [{"name": "only tried"}], "dry_run": true}`)
		now.advance(40 * time.Minute)
		must(t, agent.Create, creates(2, "second"))
		now.advance(19 * time.Minute)
		contains(t, refused(t, fault.ApprovalRequired, agent.Create, creates(1, "early")).Message, "allowance of 5",
			"0 are left")
		contains(t, refused(t, fault.Forbidden, importer(agent), `{"entries": [{"name": "imported"}]}`).Message,
			"cannot wait for approval")
		must(t, s.Agent(t, "default", "other", 1).Create, creates(1, "another user's"))
		must(t, s.Agent(t, "other", "bot", 1).Create, creates(1, "another tenant's"))

		now.advance(2 * time.Minute)
		approve(t, s.Admin(t, "default"), proposed(t, agent, "Create", creates(4, "approved")))
		must(t, agent.Create, creates(3, "third"))
		proposed(t, agent, "Create", creates(1, "late"))
		must(t, s.Agent(t, "default", "bot", 6).Create, creates(1, "with a larger token"))
	})
}

func TestRacingCallsShareOneAllowance(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		agents := [2]*client{replicas[0].Agent(t, "default", "bot", 7), replicas[1].Agent(t, "default", "bot", 7)}
		atOnce(30, func(i int) {
			_, err := agents[i%2].Create(t.Context(), parse[*pb.CreateRequest](t, creates(1, fmt.Sprint(i))))
			if err != nil && !fault.ApprovalRequired.Is(err) {
				t.Error(err)
			}
		})
		equal(t, "the folders", len(everything(t, agents[0]).GetFolders()), 7)
	})
}

func TestAGatewaysAllowanceIsAGuardRail(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t, server.Config{Gateway: gateway.Config{Allowance: new(1)}})
	admin := s.Admin(t, "default")
	for i, want := range []fault.Reason{allowed, fault.ApprovalRequired} {
		_, reason := callTool(t, s.URL, admin.Token, "folders",
			fmt.Sprintf(`{"action": "create", "data": {"name": "n%d"}}`, i))
		equal(t, "the answer over MCP", reason, want)
	}
	must(t, admin.Create, creates(5, "over RPC"))
}

func TestTheServersRestrictionsBindAnAgentOverRPC(t *testing.T) {
	t.Parallel()
	for _, mcp := range []gateway.Config{{NoDeletes: true}, {ReadOnly: true}} {
		s := testserver.Start(t, server.Config{Gateway: mcp})
		admin := s.Admin(t, "default")
		plant(t, admin, "/a")
		refused(t, fault.Forbidden, s.Agent(t, "default", "bot", 100).Delete, `{"ids": ["#1"]}`)
		must(t, admin.Delete, `{"ids": ["#1"]}`)
	}
}

func TestAProposalLapsesAfterSevenDays(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: now.read})
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		old := proposed(t, agent, "Create", creates(1, "a"))
		now.advance(7*24*time.Hour - time.Minute)
		confirm := shown(t, admin, old).GetConfirm()
		equal(t, "the proposal on its last day", proposed(t, agent, "Create", creates(1, "a")), old)
		now.advance(2 * time.Minute)
		contains(t, refused(t, fault.Conflict, admin.Approve, `{"proposal": %q, "confirm": %q}`, old, confirm).Message,
			"lapsed")
		approve(t, admin, proposed(t, agent, "Create", creates(1, "a")))
		wantPaths(t, admin, "/a")
	})
}
