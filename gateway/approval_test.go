package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

func TestAnAgentProposesAndLearnsTheDecision(t *testing.T) {
	everyWay(t, gateway.Config{ConfirmAbove: 1}, func(t *testing.T, w *world) {
		w.Must(t, "folders", `{"action":"create","data":[{"path":"/In/1"},{"path":"/In/2"},{"path":"/In/3"}]}`)
		agent := mcptest.Client{URL: w.URL, Token: w.server.Agent(t, "default", "bot", 2).Token}
		const plan = `{"steps":[{"action":"move","from":"/In/*","to":"/Out/"}],"reason":"They are done.","request_id":"r"%s}`
		mentions(t, agent.Must(t, "folder_plan", fmt.Sprintf(plan, `,"dry_run":true`)).Note, "will wait for a person")

		held := agent.Refused(t, "folder_plan", fmt.Sprintf(plan, ""), "APPROVAL_REQUIRED", "give a person this address")
		if held.Confirm != "" || held.ReviewURL != w.server.URL+"/ui/proposals/"+held.Proposal {
			t.Errorf("the refusal is %s", held.Text)
		}
		mentions(t, string(held.Preview), "/Out/3")
		status := fmt.Sprintf(`{"proposal":%q}`, held.Proposal)
		mentions(t, agent.Must(t, "folder_history", status).Text, `"state":"pending"`, "They are done.")

		shown, err := w.rpc.GetProposal(t.Context(), &folderv1.GetProposalRequest{Proposal: held.Proposal})
		if err != nil {
			t.Fatal(err)
		}
		approved, err := w.rpc.Approve(t.Context(), &folderv1.ApproveRequest{Proposal: held.Proposal, Confirm: shown.GetConfirm()})
		if err != nil {
			t.Fatal(err)
		}
		change := approved.GetOutcome().GetChange()
		mentions(t, agent.Must(t, "folder_history", status).Text, `"state":"approved"`, change)
		mentions(t, agent.Must(t, "folder_plan", fmt.Sprintf(plan, "")).Text, change)
		mentions(t, agent.Must(t, "folder_history", `{"limit":1}`).Text, `"user":"bot","approved_by":"admin"`)
		agent.Refused(t, "folder_plan", `{"steps":[{"action":"create","data":[{"path":"/Small"}]}],"propose":true}`, "APPROVAL_REQUIRED", "you asked for approval")
	})
}

func TestAnAfternoonIsReadAndPutBackInOneCallEach(t *testing.T) {
	everyWay(t, gateway.Config{}, func(t *testing.T, w *world) {
		w.Must(t, "folders", `{"action":"create","data":[{"path":"/Clients/Acme/2025/Tax"},{"path":"/Clients/Acme/Old"},{"path":"/Clients/Bolt"}]}`)
		morning := w.Must(t, "folder_tree", `{}`).Text
		w.rpc.Grant(t, "lee", "/", canRead, canCreate, canUpdate, canDelete, folderv1.Action_ACTION_REVIEW)
		librarian := mcptest.Client{URL: w.URL, Token: w.server.User(t, "default", "lee").Token}
		agent := mcptest.Client{URL: w.URL, Token: w.server.Agent(t, "default", "bot", 100).Token}
		var first string
		for _, step := range []string{
			`{"action":"move","from":"/Clients/Acme/2025/Tax","to":"/Clients/Acme/2025/Taxes"}`,
			`{"action":"move","from":"/Clients/Acme/2025","to":"/Archive/"}`,
			`{"action":"delete","keys":["/Clients/Acme/Old"]}`,
			`{"action":"create","data":[{"path":"/Clients/Bolt/New"}]}`,
		} {
			if change := agent.Must(t, "folder_plan", `{"steps":[`+step+`]}`).Change; first == "" {
				first = change
			}
		}

		listed := librarian.Must(t, "folder_history", `{"under":"/Clients/Acme","since":"$NOW(-6 hours)","user":"bot"}`)
		if changes := mcptest.As[[]struct{}](t, listed.Data); len(changes) != 3 {
			t.Errorf("the changes under the client are %s", listed.Text)
		}
		net := librarian.Must(t, "folder_history", fmt.Sprintf(`{"under":"/Clients/Acme","since":%q,"net":true}`, first)).Text
		mentions(t, net, "/Clients/Acme/Old", "/Archive/2025/Taxes")
		if then := librarian.Must(t, "folder_tree", fmt.Sprintf(`{"at":%q}`, first)).Text; then != morning || strings.Contains(net, "Bolt") {
			t.Errorf("the tree of that morning is %s, and the net effects are %s", then, net)
		}

		librarian.Must(t, "folder_undo", `{"since":"$NOW(-6 hours)","user":"bot"}`)
		if now := w.Must(t, "folder_tree", `{}`).Text; now != morning {
			t.Errorf("the tree is %s, and was %s", now, morning)
		}
	})
}
