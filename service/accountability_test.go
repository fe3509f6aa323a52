package service_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/internal/wire"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

func speakingFor(tenant, user string, more ...string) []string {
	return append([]string{"Accountability-Tenant", tenant, "Accountability-User", user}, more...)
}

func TestOnlyADelegateSpeaksForOthers(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		delegate := s.Token(t, "default", &pb.CreateTokenRequest{User: "gateway", Delegate: true})
		everywhere := s.Token(t, "default", &pb.CreateTokenRequest{User: "gateway", Delegate: true, AllTenants: true})
		asAdmin := speakingFor("default", "root", "Accountability-Admin", "true")
		const newFolder = `{"folders": [{"name": "x"}], "dry_run": true}`
		for _, c := range []struct {
			name            string
			caller          *client
			headers         []string
			method, request string
			reason          fault.Reason
		}{
			{"a user claims to be an admin", ann, asAdmin, "Create", newFolder, fault.Forbidden},
			{"a user sends one header", ann, []string{"accountability-ip", "192.0.2.1"}, "WhoAmI", `{}`,
				fault.Forbidden},
			{"a user sends a malformed one", ann, []string{"Accountability-Admin", "yes"}, "WhoAmI", `{}`,
				fault.Forbidden},
			{"an admin claims another tenant", admin, speakingFor("other", "admin"), "Read", `{}`, fault.Forbidden},
			{"headers without a token", s.Client(""), asAdmin, "Read", `{}`, fault.Unauthenticated},
			{"a delegate for an admin", delegate, asAdmin, "Create", newFolder, allowed},
			{"a delegate for a user without rights", delegate, speakingFor("default", "ann"), "Create", newFolder,
				fault.Forbidden},
			{"a delegate outside its tenant", delegate, speakingFor("other", "ann"), "Read", `{}`, fault.Forbidden},
			{"a delegate for all tenants", everywhere, speakingFor("other", "ann"), "Read", `{}`, allowed},
			{"a delegate for no user", delegate, []string{
				"Accountability-Tenant", "default", "Accountability-Admin", "true",
			}, "Read", `{}`, fault.Forbidden},
			{"a repeated header", delegate, speakingFor("default", "ann", "Accountability-User", "bob"), "Read", `{}`,
				fault.InvalidPayload},
			{"a line break in a name", delegate, speakingFor("default", "ann%0Arole:staff"), "Read", `{}`,
				fault.InvalidPayload},
			{"a delegate makes a token", delegate, asAdmin, "CreateToken", `{"user": "x"}`, fault.Forbidden},
			{"a delegate lists tokens", delegate, asAdmin, "ListTokens", `{}`, fault.Forbidden},
			{"a delegate revokes a token", delegate, asAdmin, "RevokeToken", `{"id": "` + ann.TokenID + `"}`,
				fault.Forbidden},
			{"a delegated call reviews a token", delegate, asAdmin, "ReviewToken", `{"token": "x"}`, fault.Forbidden},
			{"an admin makes a token for all tenants", admin, nil, "CreateToken",
				`{"user": "x", "delegate": true, "all_tenants": true}`, fault.Forbidden},
			{"an admin revokes one", admin, nil, "RevokeToken", `{"id": "` + everywhere.TokenID + `"}`,
				fault.Forbidden},
		} {
			t.Run(c.name, func(t *testing.T) {
				_, err := invoke(withHeaders(t, c.headers...), t, c.caller, c.method, c.request)
				equal(t, fmt.Sprint(err), pb.Reason(reasonOf(err)), pb.Reason(c.reason))
			})
		}

		foreign := s.Admin(t, "other").Token
		review := func(by *client, token string) string {
			return send(t, by.ReviewToken, &pb.ReviewTokenRequest{Token: token}).GetAccountability().GetTenant()
		}
		equal(t, "the tenants that reviews give",
			[]string{
				review(delegate, ann.Token), review(delegate, foreign), review(everywhere, foreign),
				review(delegate, delegate.Token), review(delegate, "fld_x"),
			},
			[]string{"default", "", "other", "", ""})
	})
}

func TestChangeRecordsWhoAndFromWhere(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		direct := testserver.Start(t, server.Config{Database: database})
		proxied := testserver.Start(t,
			server.Config{Database: database, TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}})
		admin := direct.Token(t, "default", &pb.CreateTokenRequest{User: "ann", Roles: []string{"a", "b"}, Admin: true})
		delegate := direct.Token(t, "default", &pb.CreateTokenRequest{User: "gateway", Delegate: true})
		recorded := func(c *client, headers ...string) *pb.Change {
			_, err := invoke(withHeaders(t, headers...), t, c, "Create", `{"folders": [{"name": "x"}]}`)
			wantReason(t, err, allowed)
			return must(t, admin.ListChanges, `{"limit": 1}`).GetChanges()[0]
		}

		// The client wrote the first address, and the proxy the second.
		headers := []string{
			"X-Forwarded-For", "192.0.2.66, 192.0.2.7", "User-Agent", "script/1", "Origin", "https://app.example",
		}
		want := &pb.Accountability{
			Tenant: "default", User: "ann", Role: "a", Roles: []string{"a", "b"}, Admin: true, Ip: "127.0.0.1",
			UserAgent: "script/1", Origin: "https://app.example",
		}
		equal(t, "from a peer that is no proxy", recorded(admin, headers...).GetAccountability(), want)
		want.Ip = "192.0.2.7"
		equal(t, "from a trusted proxy", recorded(proxied.Client(admin.Token), headers...).GetAccountability(), want)

		change := recorded(delegate, speakingFor("default", "Zo%C3%AB", "Accountability-Admin", "true",
			"Accountability-Roles", "a%2Cb,c", "Accountability-Ip", "192.0.2.9", wire.Tool, "folders")...)
		equal(t, "through a delegate", change.GetAccountability(), &pb.Accountability{
			Tenant: "default", User: "Zoë", Role: "a,b", Roles: []string{"a,b", "c"}, Admin: true, Ip: "192.0.2.9",
		})
		equal(t, "the way in", []string{change.GetDelegate(), change.GetVia()},
			[]string{delegate.TokenID, "mcp:folders"})
	})
}

func TestRestrictedCalls(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		created := plant(t, admin, "/a")
		for _, c := range []struct {
			method, request     string
			readOnly, noDeletes fault.Reason
		}{
			{"Read", `{}`, allowed, allowed},
			{"Create", `{"folders": [{"name": "x"}]}`, fault.Forbidden, allowed},
			{"SetHolds", `{}`, fault.Forbidden, allowed},
			{"Delete", `{"ids": ["/a"]}`, fault.Forbidden, fault.Forbidden},
			{"Apply", `{"steps": [` + deleting("/a") + `]}`, fault.Forbidden, fault.Forbidden},
			{"Undo", `{"change": "` + created + `"}`, fault.Forbidden, fault.Forbidden},
		} {
			for restriction, reason := range map[string]fault.Reason{wire.ReadOnly: c.readOnly, wire.NoDeletes: c.noDeletes, "misspelt": fault.InvalidPayload} {
				_, err := invoke(withHeaders(t, wire.Restrict, restriction), t, admin, c.method, c.request)
				wantReason(t, err, reason)
			}
		}
		wantPaths(t, admin, "/a", "/x")
	})
}

func TestRateLimitIsPerCaller(t *testing.T) {
	t.Parallel()
	s := testserver.Start(t, server.Config{RateLimit: 3})
	ann, bob, foreignAnn := s.User(t, "default", "ann"), s.User(t, "default", "bob"), s.User(t, "other", "ann")
	var err error
	calls := 0
	for ; err == nil && calls < 200; calls++ {
		_, err = ann.WhoAmI(t.Context(), &pb.WhoAmIRequest{})
	}
	contains(t, wantReason(t, err, fault.RateLimited).Message, "3 calls a second")
	equal(t, "the burst got through", calls > 3, true)
	must(t, bob.WhoAmI, `{}`)
	must(t, foreignAnn.WhoAmI, `{}`)
}

func TestTokenIsShownOnce(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		operator := folderv1connect.NewAccessServiceClient(s.Operator("default"))
		admin := s.Admin(t, "default")
		refused(t, fault.InvalidPayload, operator.CreateToken, `{"user": "x", "delegate": true, "admin": true}`)
		refused(t, fault.InvalidPayload, operator.CreateToken, `{"user": "x", "expires_at": "2001-01-01T00:00:00Z"}`)
		tokens, history := must(t, admin.ListTokens, `{}`), must(t, admin.ListChanges, `{}`)
		equal(t, "how often the tokens have its id", strings.Count(tokens.String(), admin.TokenID), 1)
		equal(t, "the number of changes", len(history.GetChanges()), 1)
		made := history.GetChanges()[0]
		contains(t, made.GetSummary(), admin.TokenID)
		equal(t, "the token in history", made.GetAccess().GetToken().GetId(), admin.TokenID)
		equal(t, "listings have its secret", strings.Contains(tokens.String()+history.String(), admin.Token), false)
	})
}

func TestADelegateFreesNoAgentByLeavingOutAHeader(t *testing.T) {
	onServers(t, server.Config{Gateway: gateway.Config{Allowance: new(5)}}, func(t *testing.T, s *testserver.Server) {
		delegate := s.Token(t, "default", &pb.CreateTokenRequest{User: "extension", Delegate: true})
		s.Agent(t, "default", "bot", 50)
		s.Agent(t, "default", "bot", 2)
		revoked := must(t, s.Admin(t, "default").CreateToken, `{"user": "stopped", "agent": true, "allowance": 1}`)
		must(t, s.Admin(t, "default").RevokeToken, `{"id": %q}`, revoked.GetToken().GetId())
		for user, allowance := range map[string]int{"bot": 2, "stopped": 1, "oidc:ann": 5, "ann": 5} {
			ctx := func() context.Context {
				return withHeaders(t, speakingFor("default", user, "Accountability-Admin", "true")...)
			}
			me, err := delegate.WhoAmI(ctx(), &pb.WhoAmIRequest{})
			wantReason(t, err, allowed)
			equal(t, "whether "+user+" is an agent", me.GetAgent(), user != "ann")
			_, err = delegate.Create(ctx(),
				parse[*pb.CreateRequest](t, `{"folders": [%s]}`, repeat(allowance, `{"name": "A"}`)))
			wantReason(t, err, allowed)
			_, err = delegate.Create(ctx(), parse[*pb.CreateRequest](t, `{"folders": [{"name": "A"}]}`))
			wantReason(t, err, fault.ApprovalRequired)
		}
	})
}
