//go:build linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

func reviewAt(t *testing.T, url, token string) folderv1connect.ReviewServiceClient {
	t.Helper()
	transport, err := dial.Transport(url, "")
	check(t, err)
	return folderv1connect.NewReviewServiceClient(connect.NewClient(transport, dial.Bearer(token)))
}

// proposeCreates has an agent propose n folders that would be made again if its request ran twice.
func proposeCreates(t *testing.T, agent client, name string, n int) (proposal string) {
	t.Helper()
	request := &folderv1.CreateRequest{}
	for i := range n {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Name: fmt.Sprint(name, "-", i)})
	}
	_, err := agent.Create(t.Context(), request)
	if !fault.ApprovalRequired.Is(err) {
		t.Fatalf("got %v, want a proposal", err)
	}
	return fault.From(err).Detail.GetProposal()
}

// The first approval is timed. Each later one is killed a little further on, and then sent again.
func TestAnApprovalThatIsKilledAppliesOnce(t *testing.T) {
	const size = 300
	testdb.Each(t, func(t *testing.T, database string) {
		ctx, admin, p := t.Context(), adminToken(t, database, "default"), serve(t, database)
		agent := newToken(t, database, "--user", "bot", "--admin", "--agent", "--allowance", "0")
		var whole time.Duration
		rounds(t, 5, func(round int) {
			id := proposeCreates(t, connectTo(t, p.url, agent), fmt.Sprint(round), size)
			shown, err := reviewAt(t, p.url, admin).GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: id})
			check(t, err)
			request, began := &folderv1.ApproveRequest{Proposal: id, Confirm: shown.GetConfirm()}, time.Now()
			if round > 0 {
				time.AfterFunc(whole*time.Duration(1+round%4)/5, p.kill)
			}
			_, err = reviewAt(t, p.url, admin).Approve(ctx, request)
			if round == 0 {
				whole = time.Since(began)
			} else {
				<-p.exited
				p = serve(t, database)
			}

			shown, showErr := reviewAt(t, p.url, admin).GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: id})
			check(t, showErr)
			approved := shown.GetProposal().GetState() == folderv1.ProposalState_PROPOSAL_STATE_APPROVED
			if err == nil && !approved {
				t.Fatalf("round %d: the approval was answered, and then lost", round)
			}
			_, err = reviewAt(t, p.url, admin).Approve(ctx, request)
			check(t, err)
			if stored, _ := audit(t, connectTo(t, p.url, admin)); len(stored) != size*(round+1) {
				t.Fatalf("round %d: there are %d folders, want %d", round, len(stored), size*(round+1))
			}
		})
	})
}

// Another connection holds the lock that every write of the tenant needs.
func TestAProposalIsReadWithoutTheTenantsLock(t *testing.T) {
	const size = 2500
	testdb.Each(t, func(t *testing.T, database string) {
		ctx, admin := t.Context(), adminToken(t, database, "default")
		agent := newToken(t, database, "--user", "bot", "--admin", "--agent", "--allowance", "0")
		id := proposeCreates(t, connectTo(t, serve(t, database).url, agent), "n", size)
		review := reviewAt(t, serve(t, database).url, admin)

		lock, err := testdb.OpenTables(t, database).BeginTx(ctx, nil)
		check(t, err)
		defer func() { check(t, lock.Rollback()) }()
		_, err = lock.ExecContext(ctx, `UPDATE tenants SET revision = revision`)
		check(t, err)

		listed, err := review.ListProposals(ctx, &folderv1.ListProposalsRequest{})
		if err != nil || listed.GetProposals()[0].GetCounts().GetCreated() != size {
			t.Fatalf("the list is %v, with %v", listed, err)
		}
		seen := map[string]bool{}
		for page := (&folderv1.EffectQuery{Limit: 1000}); ; {
			shown, err := review.GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: id, Preview: page})
			check(t, err)
			for _, effect := range shown.GetPreview().GetEffects() {
				seen[effect.GetAfter()] = true
			}
			if page.PageToken = shown.GetPreview().GetNextPageToken(); page.GetPageToken() == "" {
				break
			}
		}
		if len(seen) != size {
			t.Errorf("the pages have %d effects, want %d", len(seen), size)
		}
	})
}
