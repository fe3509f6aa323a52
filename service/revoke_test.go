package service_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// revokeAndExit revokes a token as the command does: in a process of its own, which then ends.
func revokeAndExit(t *testing.T, database, token string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	command, err := server.Open(ctx, server.Config{Database: database})
	wantReason(t, err, allowed)
	_, err = folderv1connect.NewAccessServiceClient(command.Operator("acme")).RevokeToken(ctx,
		&pb.RevokeTokenRequest{Id: token})
	wantReason(t, err, allowed)
	wantReason(t, command.Close(), allowed)
	wantReason(t, ctx.Err(), allowed)
}

func TestRevokingWaitsForNoWriteAndEndsRunningCalls(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database})
		separate := s.StartGateway(t, gateway.Config{})
		admin, agent := s.Admin(t, "acme"), s.Agent(t, "acme", "agent", 10)
		proposal := refused(t, fault.ApprovalRequired, agent.Create, `{"folders": [%s]}`,
			repeat(11, `{"name": "A"}`)).Detail.GetProposal()
		confirm := must(t, admin.GetProposal, `{"proposal": %q}`, proposal).GetConfirm()
		release := testdb.HoldLock(t, database, "acme")

		ended := make(chan fault.Reason, 4)
		go func() {
			_, err := agent.Create(t.Context(), parse[*pb.CreateRequest](t, `{"folders": [{"name": "Over RPC"}]}`))
			ended <- reasonOf(err)
		}()
		for _, url := range []string{s.URL, separate} {
			go func() {
				_, reason := callTool(t, url, agent.Token, "folders",
					`{"action": "create", "data": {"name": "Over MCP"}}`)
				ended <- reason
			}()
		}
		unfinished, err := agent.Import(t.Context())
		wantReason(t, err, allowed)
		wantReason(t, unfinished.Send(&pb.ImportRequest{}), allowed)
		time.Sleep(500 * time.Millisecond) // A call that has not begun by then is refused, which passes too.

		revokeAndExit(t, database, agent.TokenID)
		limit := time.After(5 * time.Second)
		for range 3 {
			select {
			case reason := <-ended:
				equal(t, "how a running call ended", reason, fault.Unauthenticated)
			case <-limit:
				t.Fatal("a call is still running")
			}
		}
		for unfinished.Send(&pb.ImportRequest{}) == nil {
			select {
			case <-time.After(50 * time.Millisecond):
			case <-limit:
				t.Fatal("the import is still running")
			}
		}
		refused(t, fault.Unauthenticated, agent.Read, `{}`)
		for _, token := range must(t, admin.ListTokens, `{}`).GetTokens() {
			equal(t, "revoked: "+token.GetUser(), token.GetRevokedAt() != nil, token.GetId() == agent.TokenID)
		}
		must(t, admin.RevokeToken, `{"id": %q}`, agent.TokenID)

		release()
		refused(t, fault.Conflict, admin.Approve, `{"proposal": %q, "confirm": %q}`, proposal, confirm)
		wantPaths(t, admin)
		var revokers []string
		for _, change := range must(t, admin.ListChanges, `{}`).GetChanges() {
			if strings.HasPrefix(change.GetSummary(), "revoked") {
				revokers = append(revokers, change.GetAccountability().GetUser())
			}
		}
		equal(t, "who revoked it, as history has it", strings.Join(revokers, ","), "operator")
	})
}

func TestARevocationReachesHistoryOnceTheLockIsFree(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database, MaxInFlight: 2})
		admin, agent := s.Admin(t, "acme"), s.Agent(t, "acme", "agent", 10)
		release := testdb.HoldLock(t, database, "acme")
		go func() { _, _ = agent.Create(t.Context(), parse[*pb.CreateRequest](t, `{"folders": [{"name": "A"}]}`)) }()
		time.Sleep(200 * time.Millisecond) // The agent now has the tenant's only slot.
		before := must(t, admin.RevokeToken, `{"id": %q}`, agent.TokenID).GetRevision()
		release()

		for waited := 0; must(t, admin.WhoAmI, `{}`).GetRevision() == before; waited++ {
			if waited == 200 {
				t.Fatal("history has no record")
			}
			time.Sleep(50 * time.Millisecond)
		}
		contains(t, must(t, admin.ListChanges, `{}`).GetChanges()[0].GetSummary(), "revoked")
		wantPaths(t, admin)
	})
}
