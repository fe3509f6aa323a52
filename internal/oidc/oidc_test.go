package oidc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/folderd/folderd/internal/fault"
)

// A fixture is a verifier with a clock of its own, and a local issuer that has one key at a time.
type fixture struct {
	*Verifier
	t          *testing.T
	name       string // what the issuer calls itself
	key        *ecdsa.PrivateKey
	keyID      string
	published  atomic.Pointer[oidctest.Server]
	down       atomic.Bool
	keyFetches atomic.Int64
	elapsed    atomic.Int64
	log        strings.Builder
}

// newFixture adds nameSuffix to the issuer's URL to make its name, and config.Issuer to make the setting.
func newFixture(t *testing.T, nameSuffix string, config Config) *fixture {
	f := &fixture{t: t}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		r.URL.Path = strings.ReplaceAll(r.URL.Path, "//", "/")
		if r.URL.Path == "/keys" {
			f.keyFetches.Add(1)
		}
		f.published.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(issuer.Close)
	f.name = issuer.URL + nameSuffix
	f.rotate()

	config.Issuer = issuer.URL + config.Issuer
	if config.Audience == "" {
		config.Audience = "folderd"
	}
	var err error
	if f.Verifier, err = New(config, slog.New(slog.NewTextHandler(&f.log, nil))); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	f.keys.now = func() time.Time { return start.Add(time.Duration(f.elapsed.Load())) }
	return f
}

func (f *fixture) rotate() {
	f.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.keyID = rand.Text()
	published := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: f.key.Public(), KeyID: f.keyID, Algorithm: "ES256"}}}
	published.SetIssuer(f.name)
	f.published.Store(published)
}

const goodClaims = `"aud": "folderd", "tenant": "acme"`

func (f *fixture) jwt(claims string) string {
	payload := fmt.Sprintf(`{"iss": %q, "sub": "ann", "exp": %d, %s}`, f.name, time.Now().Add(time.Hour).Unix(), claims)
	return oidctest.SignIDToken(f.key, f.keyID, "ES256", payload)
}

func (f *fixture) accepts(jwt string) {
	f.t.Helper()
	if _, err := f.Verify(f.t.Context(), jwt); err != nil {
		f.t.Errorf("want the JWT accepted, got %v", err)
	}
}

func (f *fixture) refuses(jwt string, reason fault.Reason, message string) {
	f.t.Helper()
	_, err := f.Verify(f.t.Context(), jwt)
	if !reason.Is(err) || !strings.Contains(err.Error(), message) {
		f.t.Errorf("want a refusal with %q, got %v", message, err)
	}
}

func (f *fixture) logged(text string) {
	f.t.Helper()
	if !strings.Contains(f.log.String(), text) {
		f.t.Errorf("want %q in the log, got:\n%s", text, &f.log)
	}
}

func (f *fixture) fetchedAtMost(most int64) {
	f.t.Helper()
	if got := f.keyFetches.Swap(0); got < 1 || got > most {
		f.t.Errorf("want 1 to %d fetches of the keys, got %d", most, got)
	}
}

func TestTenantAndRoles(t *testing.T) {
	for _, c := range []struct {
		config       Config
		claims, want string
	}{
		{Config{TenantClaim: "kubernetes.io.namespace"}, `"kubernetes.io": {"namespace": "shop"}`, "shop []"},
		{Config{TenantClaim: "a.b.c"}, `"a.b": {"x": 1}, "a": {"b.c": "shorter"}`, "shorter []"},
		{Config{TenantClaim: "a.b.c"}, `"a.b": {"c": "longer"}, "a": {"b.c": "shorter"}`, "longer []"},
		{
			Config{Tenant: "one", RolesClaim: "resource_access.folderd.example.com.roles"},
			`"resource_access": {"folderd": {"roles": ["other"]}, "folderd.example.com": {"roles": ["editor"]}}`, "one [editor]",
		},
		{Config{Tenant: "one"}, `"tenant": "acme"`, "one []"},
		{Config{}, `"tenant": 1234567890123456789, "roles": [7, "a", null, true, 1.5, "", "b\n", ["c"]]`, "1234567890123456789 [7 a]"},
		{Config{}, `"tenant": [ 42 ], "roles": null`, "42 []"},
	} {
		f := newFixture(t, "", c.config)
		who, err := f.Verify(t.Context(), f.jwt(`"aud": "folderd", `+c.claims))
		if got := fmt.Sprint(who.GetTenant(), " ", who.GetRoles()); err != nil || got != c.want {
			t.Errorf("%s: want %s, got %s, %v", c.claims, c.want, got, err)
		}
	}
	f := newFixture(t, "", Config{})
	f.refuses(f.jwt(`"aud": "folderd"`), fault.Unauthenticated, "--oidc-tenant")
}

func TestAudiences(t *testing.T) {
	f := newFixture(t, "", Config{Audience: "api://folderd, 1234,", Tenant: "one"})
	f.accepts(f.jwt(`"aud": "api://folderd"`))
	f.accepts(f.jwt(`"aud": ["account", "1234"]`))
	f.refuses(f.jwt(`"aud": ""`), fault.Unauthenticated, `"api://folderd" or "1234"`)
	f.refuses(f.jwt(`"azp": "1234"`), fault.Unauthenticated, "names no audience")
	f.refuses(f.jwt(`"aud": "account"`), fault.Unauthenticated, `its audience is "account"`)
	f.logged(`its audience is \"account\"`)

	f = newFixture(t, "", Config{Audience: "CN=folderd,O=acme", Tenant: "one"})
	f.accepts(f.jwt(`"aud": "CN=folderd,O=acme"`))
}

func TestIssuerName(t *testing.T) {
	for _, f := range []*fixture{newFixture(t, "/", Config{}), newFixture(t, "", Config{Issuer: "/"})} {
		f.accepts(f.jwt(goodClaims))
		f.logged("differs by a slash")
	}
	f := newFixture(t, "/other", Config{})
	f.refuses(f.jwt(goodClaims), fault.Unavailable, `/other"; have the operator correct --oidc-issuer`)
}

func TestRetiredKeyCausesOneFetch(t *testing.T) {
	f := newFixture(t, "", Config{})
	retired := f.jwt(goodClaims)
	f.rotate()
	for range 50 {
		f.refuses(retired, fault.Unauthenticated, "current keys")
	}
	f.fetchedAtMost(1)
	f.rotate()
	f.accepts(f.jwt(goodClaims))
}

func TestUnknownKeyIDsCauseFewFetches(t *testing.T) {
	f := newFixture(t, "", Config{})
	for range 50 {
		f.keyID = rand.Text()
		f.refuses(f.jwt(goodClaims), fault.Unauthenticated, "current keys")
	}
	f.fetchedAtMost(fetchBurst)
	f.rotate()
	f.elapsed.Add(int64(fetchInterval))
	f.accepts(f.jwt(goodClaims))
}

func TestFirstCallersAtOnceAreAllAccepted(t *testing.T) {
	f := newFixture(t, "", Config{})
	jwt := f.jwt(goodClaims)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { f.accepts(jwt) })
	}
	callers.Wait()
	f.fetchedAtMost(fetchBurst)
}

func TestWithdrawnKeyExpires(t *testing.T) {
	f := newFixture(t, "", Config{})
	withdrawn := f.jwt(goodClaims)
	f.accepts(withdrawn)
	f.rotate()
	f.accepts(withdrawn)
	f.elapsed.Add(int64(keysMaxAge))
	f.refuses(withdrawn, fault.Unauthenticated, "current keys")
}

func TestKeysOutliveAnOutage(t *testing.T) {
	f := newFixture(t, "", Config{})
	known := f.jwt(goodClaims)
	f.accepts(known)
	f.down.Store(true)
	f.rotate()
	for range 2 {
		f.elapsed.Add(int64(keysMaxAge))
		f.accepts(known)
		f.refuses(f.jwt(goodClaims), fault.Unavailable, "cannot be reached")
	}
	f.logged("502 Bad Gateway")
	f.down.Store(false)
	f.accepts(f.jwt(goodClaims))
	f.refuses(known, fault.Unauthenticated, "current keys")
}

func TestAgentRole(t *testing.T) {
	var off *Verifier
	without, with := newFixture(t, "", Config{}), newFixture(t, "", Config{AgentRole: "bot"})
	if off.HasAgentRole([]string{""}) || without.HasAgentRole([]string{""}) || with.HasAgentRole([]string{"editor"}) {
		t.Error("a caller without the role counts as an agent")
	}
	if !with.HasAgentRole([]string{"editor", "bot"}) {
		t.Error("a caller with the role does not count as an agent")
	}
}

func TestMistakenSettings(t *testing.T) {
	const issuer = "https://login.example.com"
	for config, want := range map[Config]string{
		{AgentRole: "bot"}:                                                 "--oidc-issuer",
		{Issuer: issuer, Audience: " ,"}:                                   "--oidc-audience",
		{Issuer: "login.example.com", Audience: "a"}:                       "must look like https://",
		{Issuer: issuer, Audience: "a", Tenant: "one", TenantClaim: "org"}: "cannot be used together",
		{Issuer: issuer, Audience: "a", Tenant: "one\n"}:                   "control characters",
	} {
		if _, err := New(config, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: want an error with %q, got %v", config, want, err)
		}
	}
}

func TestParseScopes(t *testing.T) {
	want := []string{"openid", "api://folderd/use", "mcp:tools"}
	if got, err := ParseScopes(" openid,api://folderd/use  mcp:tools,\r\n"); err != nil || !slices.Equal(got, want) {
		t.Errorf("want %q, got %q, %v", want, got, err)
	}
	for _, bad := range []string{`"openid"`, `a\b`, "“openid”"} {
		if _, err := ParseScopes(bad); err == nil {
			t.Errorf("%s was taken for a scope", bad)
		}
	}
}
