package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

const allPaths = `{"action":"read","query":{"fields":"path","sort":"name"}}`

func (w *world) change(t *testing.T, id string) *folderv1.Change {
	t.Helper()
	listed, err := w.rpc.ListChanges(t.Context(), &folderv1.ListChangesRequest{Change: id})
	if err != nil {
		t.Fatal(err)
	}
	return listed.GetChanges()[0]
}

func TestCallersHaveOnlyTheirOwnRights(t *testing.T) {
	everyWay(t, gateway.Config{}, func(t *testing.T, w *world) {
		w.Must(t, "folders", `{"action":"create","data":[{"path":"/Open","description":"private"},{"path":"/Secret"}]}`)
		ann := w.user(t, "ann", "/Open", canRead, canCreate)
		ann.Header = http.Header{
			"Accountability-Admin": {"true"}, "Accountability-User": {"admin"}, "Accountability-Tenant": {"other"}, "Accountability-Ip": {"192.0.2.1"},
			"Folderd-Tool": {"forged"}, "X-Forwarded-For": {"192.0.2.2"}, "User-Agent": {"agent/1.0 (100%, é)"}, "Origin": {w.URL},
		}
		ann.Meta = row{"folderd/accountability": row{"user": "admin", "admin": true}}
		ann.Expect(t, "folders", allPaths, `[{"path":"/Open"}]`)
		ann.Refused(t, "folders", `{"action":"delete","keys":["/Secret"]}`, "NOT_FOUND", "")
		ann.Refused(t, "folders", `{"action":"update","keys":["/Open"],"data":{"name":"Mine"}}`, "FORBIDDEN", "")

		change := w.change(t, ann.Must(t, "folders", `{"action":"create","data":{"path":"/Open/New"}}`).Change)
		want := &folderv1.Accountability{Tenant: "default", User: "ann", Ip: "127.0.0.1", UserAgent: "agent/1.0 (100%, é)", Origin: w.URL}
		if !proto.Equal(change.GetAccountability(), want) || change.GetVia() != "mcp:folders" || change.GetDelegate() == "" || change.GetCredential() == "" {
			t.Errorf("history has %v", change)
		}

		writer := w.user(t, "bob", "/Open", canCreate)
		if got := writer.Expect(t, "folders", `{"action":"create","data":{"path":"/Open/Blind"}}`, `null`); got.Change == "" {
			t.Errorf("got %s", got.Text)
		}
		writer.Expect(t, "folder_plan", `{"steps":[{"action":"create","data":{"path":"/Open/Blind2"}}]}`, `null`)
		mcptest.Client{URL: w.URL, Token: w.server.Admin(t, "other").Token}.Expect(t, "folders", allPaths, `[]`)

		cy := w.user(t, "cy", "/Open", canRead)
		hide := &folderv1.CreateHiddenFieldRequest{Subject: &folderv1.Subject{Kind: &folderv1.Subject_User{User: "cy"}}, Field: folderv1.Field_FIELD_DESCRIPTION}
		if _, err := w.rpc.CreateHiddenField(t.Context(), hide); err != nil {
			t.Fatal(err)
		}
		if got := cy.Must(t, "folders", `{"action":"read","query":{"fields":"*.*"}}`); strings.Contains(got.Text, "private") {
			t.Errorf("a hidden field is in %s", got.Text)
		}
		cy.Refused(t, "folders", `{"action":"read","query":{"fields":"*,description"}}`, "FORBIDDEN", "description")

		for _, token := range []string{ann.Token, w.Token} {
			if strings.Contains(w.log.String(), token) {
				t.Error("a log holds a token")
			}
		}
	})
}

func TestForwardedAddressFromTrustedProxy(t *testing.T) {
	everyWay(t, gateway.Config{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}, func(t *testing.T, w *world) {
		w.Header = http.Header{"X-Forwarded-For": {"192.0.2.1, 192.0.2.2"}}
		if got := w.change(t, w.Must(t, "folders", `{"action":"create","data":{"name":"A"}}`).Change).GetAccountability().GetIp(); got != "192.0.2.2" {
			t.Errorf("history has the address %s", got)
		}
	})
}

func TestBadTokens(t *testing.T) {
	t.Parallel()
	everyWay(t, gateway.Config{}, func(t *testing.T, w *world) {
		t.Parallel()
		status := func(token string) int {
			return mcptest.Client{URL: w.URL, Token: token}.Send(t, "tools/list", row{}).Status
		}
		delegate := w.server.Token(t, "default", &folderv1.CreateTokenRequest{User: "other gateway", Delegate: true})
		for _, token := range []string{"", "wrong", "\xff", strings.Repeat("x", 20_000), delegate.Token} {
			if got := status(token); got != http.StatusUnauthorized {
				t.Errorf("the token %.10q got %d", token, got)
			}
		}

		expiry := time.Now().Add(1500 * time.Millisecond)
		expiring := w.server.Token(t, "default", &folderv1.CreateTokenRequest{User: "ann", ExpiresAt: timestamppb.New(expiry)})
		revoked := w.server.User(t, "default", "bob")
		if (status(expiring.Token) != http.StatusOK && time.Now().Before(expiry)) || status(revoked.Token) != http.StatusOK {
			t.Fatal("a good token was refused")
		}
		if _, err := w.rpc.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: revoked.TokenID}); err != nil {
			t.Fatal(err)
		}
		promised := time.Now().Add(5 * time.Second)
		time.Sleep(time.Until(expiry))
		if status(expiring.Token) != http.StatusUnauthorized {
			t.Error("the cache kept a token past its expiry")
		}
		for late := false; status(revoked.Token) != http.StatusUnauthorized; time.Sleep(100 * time.Millisecond) {
			if late {
				t.Fatal("a revoked token still works after 5 s")
			}
			late = time.Now().After(promised)
		}
	})
}

// serveGateway runs a gateway to the service at serviceURL, and returns its own URL.
func serveGateway(t *testing.T, serviceURL, token string, config gateway.Config) string {
	t.Helper()
	s := httptest.NewServer(newGateway(t, serviceURL, token, config))
	t.Cleanup(s.Close)
	return s.URL
}

func newGateway(t *testing.T, serviceURL, token string, config gateway.Config) *gateway.Gateway {
	t.Helper()
	transport, err := dial.Transport(serviceURL, "")
	if err != nil {
		t.Fatal(err)
	}
	if config.Logger == nil {
		config.Logger = new(logBuffer).logger()
	}
	g, err := gateway.New(transport, token, config)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (w *world) delegate(t *testing.T) string {
	return w.server.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token
}

func TestWhatTheServiceIsSent(t *testing.T) {
	w := start(t, server.Config{})
	target, _ := url.Parse(w.URL)
	forward, seen := httputil.NewSingleHostReverseProxy(target), make(chan *http.Request, 10)
	tap := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		seen <- r.Clone(context.Background())
		forward.ServeHTTP(rw, r)
	}))
	defer tap.Close()
	delegate := w.delegate(t)
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	client := mcptest.Client{URL: serveGateway(t, tap.URL, delegate, gateway.Config{}), Token: w.Token, Header: http.Header{
		"X-Request-Id": {"call-7"}, "Traceparent": {"00-" + trace + "-00f067aa0ba902b7-01"},
	}}
	client.Must(t, "folders", allPaths)

	for _, rpc := range []string{"/ReviewToken", "/Read"} {
		r := <-seen
		if !strings.HasSuffix(r.URL.Path, rpc) || r.Header.Get("Authorization") != "Bearer "+delegate || strings.Contains(mcptest.JSON(t, r.Header)+r.URL.RawQuery, w.Token) {
			t.Errorf("%s was not made with the gateway's token alone", r.URL.Path)
		}
		if r.Header.Get("X-Request-Id") != "call-7" || !strings.Contains(r.Header.Get("Traceparent"), trace) {
			t.Errorf("%s lost the request id or the trace", rpc)
		}
	}
}

func TestGatewayTroubleIsNotTheCallersFault(t *testing.T) {
	w := start(t, server.Config{})
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	for trouble, url := range map[string]string{
		"the service is down":           serveGateway(t, down.URL, w.delegate(t), gateway.Config{}),
		"its token is bad":              serveGateway(t, w.URL, "wrong", gateway.Config{}),
		"its token is not a delegate's": serveGateway(t, w.URL, w.Token, gateway.Config{}),
	} {
		if got := (mcptest.Client{URL: url, Token: w.Token}).Send(t, "tools/list", row{}); got.Status != http.StatusServiceUnavailable || !strings.Contains(got.Body, "UNAVAILABLE") {
			t.Errorf("%s: got %d %s", trouble, got.Status, got.Body)
		}
	}
}

func TestRestrictions(t *testing.T) {
	deletes := func(t *testing.T, w *world) {
		made, err := w.rpc.Create(t.Context(), &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "A"}}})
		if err != nil {
			t.Fatal(err)
		}
		defer w.unchanged(t)()
		w.Header = http.Header{"Folderd-Restrict": {""}}
		w.Refused(t, "folders", `{"action":"delete","keys":["/A"]}`, "FORBIDDEN", "")
		w.Refused(t, "folder_plan", `{"steps":[{"action":"create","data":{"name":"B"}},{"action":"delete","keys":["/A"]}]}`, "FORBIDDEN", "")
		w.Refused(t, "folder_undo", `{"change":"`+made.GetOutcome().GetChange()+`"}`, "FORBIDDEN", "")
		w.Must(t, "folder_tree", `{}`)
		w.Must(t, "folder_history", `{}`)
	}
	const create = `{"action":"create","data":{"name":"B"}}`
	t.Run("read-only", func(t *testing.T) {
		bothWays(t, testdb.SQLite, gateway.Config{ReadOnly: true}, func(t *testing.T, w *world) {
			deletes(t, w)
			w.Refused(t, "folders", create, "FORBIDDEN", "read-only")
		})
	})
	t.Run("no deletes", func(t *testing.T) {
		bothWays(t, testdb.SQLite, gateway.Config{NoDeletes: true}, func(t *testing.T, w *world) {
			deletes(t, w)
			w.Must(t, "folders", create)
		})
	})
}
