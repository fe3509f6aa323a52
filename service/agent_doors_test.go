package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testissuer"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestOnlyATrustedClientsJWTIsAPersons(t *testing.T) {
	t.Parallel()
	issuer := testissuer.Start(t)
	s := testserver.Start(t, server.Config{OIDC: server.OIDC{
		Issuer: issuer.URL, Audience: testissuer.Audience, Tenant: "acme", AdminRole: "boss", AgentRole: "bot",
		TrustedClients: "intranet, terminal",
	}})
	ann := testissuer.Person{Subject: "ann", Claims: claims{"roles": "boss"}}
	inAssistant, _ := issuer.Tokens(t, "assistant", ann)
	inTerminal, idToken := issuer.Tokens(t, "terminal", ann)
	withRole, _ := issuer.Tokens(t, "terminal",
		testissuer.Person{Subject: "bot", Claims: claims{"roles": []string{"boss", "bot"}}})
	many := func(prefix string) string {
		return list(101, func(i int) string { return fmt.Sprintf(`{"name": "%s%d"}`, prefix, i) })
	}

	for _, url := range []string{s.URL, s.StartGateway(t, gateway.Config{})} {
		for _, token := range []string{inAssistant, inTerminal} {
			_, reason := callTool(t, url, token, "folders", `{"action": "create", "data": [`+many("mcp")+`]}`)
			equal(t, "a large write through MCP", reason, fault.ApprovalRequired)
		}
		_, reason := callTool(t, url, idToken, "folder_tree", `{}`)
		equal(t, "an ID token through MCP", reason, fault.Unauthenticated)
	}
	_, err := s.Client(inTerminal).Create(withHeaders(t, "Folderd-Tool", "folders"),
		parse[*pb.CreateRequest](t, `{"folders": [%s]}`, many("stdio")))
	wantReason(t, err, fault.ApprovalRequired)
	contains(t, refused(t, fault.Unauthenticated, s.Client(idToken).WhoAmI, `{}`).Message, "ID token")

	person := s.Client(inTerminal)
	proposal := refused(t, fault.ApprovalRequired, s.Client(inAssistant).Create, `{"folders": [%s]}`,
		many("rpc")).Detail.GetProposal()
	confirm := must(t, person.GetProposal, `{"proposal": %q}`, proposal).GetConfirm()
	for _, agent := range []string{inAssistant, withRole} {
		refused(t, fault.Forbidden, s.Client(agent).Approve, `{"proposal": %q, "confirm": %q}`, proposal, confirm)
		refused(t, fault.Forbidden, s.Client(agent).CreateToken, `{"user": "me", "admin": true}`)
	}
	wantPaths(t, person)
	must(t, person.Approve, `{"proposal": %q, "confirm": %q}`, proposal, confirm)
	must(t, person.Create, `{"folders": [%s]}`, many("own"))
	equal(t, "folders", len(everything(t, person).GetFolders()), 202)
}

// The cases have the claims by which the issuers in wide use name a client and tell their tokens apart.
func TestAJWTsClientAndKindAreRecognised(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := testserver.Start(t,
		server.Config{OIDC: server.OIDC{Issuer: i.url, Audience: "folderd,app", TrustedClients: "app"}})
	for want, cases := range map[string][]claims{
		"person": {
			{"azp": "app"}, {"client_id": "app"}, {"appid": "app"}, {"cid": "app"}, {"sub": "app"},
			{"azp": "app", "typ": "Bearer", "nonce": "n"},
			{"azp": "app", "aud": "app", "scp": "use", "nonce": "n"},
			{"client_id": "app", "auth_time": 1}, {"azp": "app", "aud": "app", "azpacr": "1"},
		},
		"agent": {
			{}, {"azp": "App"}, {"azp": "other", "client_id": "app"}, {"cid": "other", "sub": "app"},
			{"azp": "", "sub": "app"}, {"azp": []string{"app", "other"}},
		},
		"refused": {
			{"azp": "app", "nonce": "n"}, {"azp": "app", "at_hash": "h", "scope": "openid"},
			{"azp": "app", "c_hash": "h"},
			{"azp": "app", "typ": "ID"}, {"token_use": "id"}, {"auth_time": 1}, {"sid": "s"}, {"aud": "app"},
			{"azp": "app", "aud": "app"}, {"azp": "folderd"}, {"azp": "app", "aud": []string{"app", "folderd"}},
		},
	} {
		for _, c := range cases {
			me, err := s.Client(i.jwt(c)).WhoAmI(t.Context(), &pb.WhoAmIRequest{})
			got := "person"
			if fault.Unauthenticated.Is(err) {
				got = "refused"
			} else if wantReason(t, err, allowed); me.GetAgent() {
				got = "agent"
			}
			equal(t, fmt.Sprint(c), got, want)
		}
	}
}
