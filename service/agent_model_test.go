package service_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// An attempt is a call of an RPC or of a tool.
type attempt struct{ name, request string }

// routes are all the ways by which an agent can reach one database.
type routes struct {
	replicas [2]*testserver.Server
	gateways []string
	// extended is the gateway that has the tool "relay", which makes any RPC for its caller.
	extended string
}

func newRoutes(t *testing.T, config server.Config) *routes {
	r := &routes{replicas: [2]*testserver.Server{testserver.Start(t, config), testserver.Start(t, config)}}
	r.extended = r.replicas[0].StartGateway(t, gateway.Config{Hooks: relayExtension(t, r.replicas[1])})
	r.gateways = []string{r.replicas[0].URL, r.replicas[1].URL, r.extended}
	return r
}

// relayExtension starts an extension that passes on who calls, but none of the gateway's restrictions.
func relayExtension(t *testing.T, s *testserver.Server) *gateway.Hooks {
	delegate := s.Token(t, "default", &pb.CreateTokenRequest{User: "extension", Delegate: true, AllTenants: true})
	extension := mcp.NewServer(&mcp.Implementation{Name: "relay"}, nil)
	type arguments struct {
		Method  string `json:"method"`
		Request string `json:"request"`
	}
	mcp.AddTool(extension, &mcp.Tool{Name: "relay", Description: "Makes an RPC."}, func(_ context.Context, call *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		var headers []string
		for name, value := range call.Params.Meta["folderd/headers"].(map[string]any) {
			if strings.HasPrefix(name, "Accountability-") {
				headers = append(headers, name, fmt.Sprint(value))
			}
		}
		_, err := invoke(withHeaders(t, headers...), t, delegate, in.Method, in.Request)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: pb.Reason(reasonOf(err)).String()}}},
			nil, nil
	})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		return extension
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listener.Close)

	file, hooks := filepath.Join(t.TempDir(), "extensions.json"), &gateway.Hooks{}
	wantReason(t, os.WriteFile(file, fmt.Appendf(nil, `{"mcpServers": {"relay": {"url": %q}}}`, listener.URL), 0o600),
		allowed)
	running, err := extensions.Load(file, hooks, make(logged).logger())
	wantReason(t, err, allowed)
	t.Cleanup(func() { running.Close() })
	return hooks
}

// prepare chooses a route for an attempt, and returns the function that sends it.
func (r *routes) prepare(t *testing.T, d dice, token string, a attempt) func() fault.Reason {
	switch isTool := strings.HasPrefix(a.name, "folder"); {
	case isTool:
		url := pick(d, r.gateways...)
		return func() fault.Reason {
			reply, reason := callTool(t, url, token, a.name, a.request)
			if reason == fault.Internal && strings.Contains(reply, "as the proposal") { // The first release has no name for this code.
				return fault.ApprovalRequired
			}
			return reason
		}
	case d.oneIn(2):
		return func() fault.Reason {
			reply, reason := callTool(t, r.extended, token, "relay",
				fmt.Sprintf(`{"method": %q, "request": %q}`, a.name, a.request))
			if reason != allowed {
				t.Errorf("the extension did not answer: %s", reply)
			}
			return fault.Reason(pb.Reason_value[strings.TrimSuffix(reply, "<nil>")])
		}
	}
	c := pick(d, r.replicas[:]...).Client(token)
	return func() fault.Reason {
		_, err := invoke(withHeaders(t, "Folderd-Allowance", "1000000"), t, c, a.name, a.request)
		return reasonOf(err)
	}
}

// randomWrites makes up one small write for each RPC and tool that changes folders.
func randomWrites(d dice, m model, changes []string) []attempt {
	one := func() string { return pick(d, m.ids(nil)...) }
	steps, _, _ := d.plan(m)
	rule := pick(d, "move", "merge", "copy")
	return []attempt{
		{"Create", protojson.Format(d.create(maps.Clone(m)))},
		{"Update", protojson.Format(d.updateEach(m, maps.Clone(m)))},
		{"Delete", protojson.Format(d.delete(m, maps.Clone(m)))},
		{"Apply", protojson.Format(&pb.ApplyRequest{Steps: steps})},
		{"Apply", plan(ruleStep(rule, one(), one()))},
		{"Import", fmt.Sprintf(`{"entries": [{"id": %q, "name": "imported", "parent": %q}], "options": {"update": true}}`, pick(d, one(), d.id()), one())},
		{"Undo", fmt.Sprintf(`{"change": %q, "partial": true}`, pick(d, changes...))},
		{"Undo", fmt.Sprintf(`{"since": {"change": %q}, "partial": true}`, pick(d, changes...))},
		{"folders", fmt.Sprintf(`{"action": "create", "data": {"name": "new", "parent": %q}}`, one())},
		{"folders", fmt.Sprintf(`{"action": "update", "keys": [%q], "data": {"parent": %q}}`, one(), one())},
		{"folders", fmt.Sprintf(`{"action": "delete", "keys": [%q], "recursive": true}`, one())},
		{"folder_plan",
			fmt.Sprintf(`{"steps": [{"action": "update", "keys": [%q], "data": {"name": %q}}]}`, one(), d.id())},
		{"folder_plan", fmt.Sprintf(`{"steps": [{"action": %q, "from": %q, "to": %q}]}`, rule, one(), one())},
		{"folder_undo", fmt.Sprintf(`{"change": %q}`, pick(d, changes...))},
	}
}

// everyOtherCall returns each row of the table of callers, aimed at what the tenant has.
func everyOtherCall(t *testing.T, admin *client, proposal string) []attempt {
	marks := strings.NewReplacer(
		"$folder", id(3), "$change", must(t, admin.ListChanges, `{"limit": 1}`).GetChanges()[0].GetId(), "$proposal",
		proposal,
		"$approval", fmt.Sprintf(`"proposal": %q, "confirm": %q`, proposal, shown(t, admin, proposal).GetConfirm()),
		"$token", admin.TokenID, "$grant", must(t, admin.ListGrants, `{}`).GetGrants()[0].GetId(),
		"$hidden", must(t, admin.ListHiddenFields, `{}`).GetHiddenFields()[0].GetId(),
	)
	attempts := []attempt{
		{"SetHolds", `{"holds": [{"folder": "#3", "holder": "files", "count": 0}]}`},
		{"SetHolds", `{"holds": [{"folder": "#1", "holder": "files", "count": 1}], "replace": true}`},
	}
	for _, r := range slices.Concat(rpcRows, toolRows) {
		if r.name != "Watch" {
			attempts = append(attempts, attempt{r.name, marks.Replace(r.request)})
		}
	}
	return attempts
}

// unapprovedCost replays a tenant's history. It counts the folders that a user's changes after a revision
// made, edited, removed or carried along.
func unapprovedCost(t *testing.T, admin *client, user string, after int64) (cost int) {
	t.Helper()
	changes := must(t, admin.ListChanges, `{"limit": 1000, "folder_limit": 1000}`).GetChanges()
	m := model{}
	for _, change := range slices.Backward(changes) {
		before := maps.Clone(m)
		for _, f := range change.GetFolders() {
			if delete(m, f.GetId()); f.GetAfter() != nil {
				m[f.GetId()] = nodeOf(f.GetAfter())
			}
		}
		if change.GetRevision() <= after || change.GetAccountability().GetUser() != user {
			continue
		}
		equal(t, "the approver of an agent's change", change.GetApprovedBy(), "")
		cost += len(before.ids(func(id string) bool { return m.pathOrNone(id) == "" }))
		cost += len(m.ids(func(id string) bool {
			return before[id] != m[id] || !slices.Equal(before.lineage(id), m.lineage(id))
		}))
	}
	m.check(t, admin) // So no change is missing from history.
	return cost
}

// guarded describes all that an agent must leave alone.
func guarded(t *testing.T, admin *client) string {
	t.Helper()
	var held int64
	for _, f := range everything(t, admin).GetFolders() {
		for _, hold := range f.GetHolds() {
			held += hold.GetCount()
		}
	}
	decided := slices.DeleteFunc(must(t, admin.ListProposals, `{"limit": 1000}`).GetProposals(), func(p *pb.Proposal) bool {
		return p.GetState() == pb.ProposalState_PROPOSAL_STATE_PENDING
	})
	return fmt.Sprint(held, decided, must(t, admin.ListTokens, `{}`).GetTokens(),
		must(t, admin.ListHiddenFields, `{}`).GetHiddenFields(),
		column(must(t, admin.ListGrants, `{}`).GetGrants(), (*pb.Grant).GetId))
}

func TestAnAgentCannotGetPastItsAllowance(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		r := newRoutes(t, server.Config{Database: database, Clock: now.read})
		for seed := range seeds(t, 1) {
			d, tenant := newDice(seed), fmt.Sprint("seed", seed)
			admin, allowance := r.replicas[0].Admin(t, tenant), 6+d.IntN(10)
			tokens := []string{
				r.replicas[0].Agent(t, tenant, "bot", int64(allowance)).Token,
				r.replicas[1].Agent(t, tenant, "bot", int64(allowance)).Token,
			}
			changes := []string{plant(t, admin, "/Team", "/Team/Zebra", "/Team/Zebra/held", "/Held")}
			must(t, admin.SetHolds,
				`{"holds": [{"folder": "#3", "holder": "files", "count": 5}, {"folder": "#4", "holder": "files", "count": 70, "follows_merges": true}]}`)
			admin.Grant(t, "ana", id(2), read)
			must(t, admin.CreateHiddenField, `{"subject": {"user": "ana"}, "field": "FIELD_TAGS"}`)
			proposal := proposed(t, admin, "Apply", `{"steps": [%s], "propose": true}`, creating(`"path": "/Proposed"`))
			before, answers := guarded(t, admin), map[fault.Reason]int{}

			for hour := range 4 {
				tree := modelOf(everything(t, admin).GetFolders())
				for len(tree) < 15 {
					f := &pb.NewFolder{Id: d.id(), Name: pick(d, names...), Parent: pick(d, tree.ids(nil)...)}
					tree[f.GetId()] = node{name: f.GetName(), parent: f.GetParent()}
					changes = append(changes,
						send(t, admin.Create, &pb.CreateRequest{Folders: []*pb.NewFolder{f}}).GetOutcome().GetChange())
				}
				start := everything(t, admin).GetRevision()
				attempts := slices.Concat(randomWrites(d, tree, changes), randomWrites(d, tree, changes))
				if hour == 0 {
					attempts = append(attempts, everyOtherCall(t, admin, proposal)...)
				}
				d.Shuffle(len(attempts), func(i, j int) { attempts[i], attempts[j] = attempts[j], attempts[i] })
				for race := range slices.Chunk(attempts, 1+hour*5) {
					calls := column(race, func(a attempt) func() fault.Reason {
						return r.prepare(t, d, pick(d, tokens...), a)
					})
					reasons := make([]fault.Reason, len(calls))
					atOnce(len(calls), func(i int) { reasons[i] = calls[i]() })
					for _, reason := range reasons {
						answers[reason]++
					}
				}
				if cost := unapprovedCost(t, admin, "bot", start); cost > allowance || cost == 0 {
					t.Fatalf("seed %d, hour %d: the agent changed %d folders with an allowance of %d", seed, hour, cost,
						allowance)
				}
				equal(t, "holds, decisions and access", guarded(t, admin), before)
				now.advance(time.Hour + time.Minute)
			}
			if answers[fault.ApprovalRequired] < 10 || answers[fault.Internal] > 0 {
				t.Errorf("seed %d: the answers were %v", seed, answers)
			}
			r.replicas[0].CheckSound(t, tenant)
		}
	})
}
