package service_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

type claims = map[string]any

// An issuer is a local OIDC provider with one key at a time.
type issuer struct {
	url     string
	key     *ecdsa.PrivateKey
	keyID   string
	current atomic.Pointer[oidctest.Server]
	down    atomic.Bool
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		i.current.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	i.url = s.URL
	i.rotate()
	return i
}

func (i *issuer) rotate() {
	i.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.keyID = rand.Text()
	s := &oidctest.Server{
		Algorithms: []string{"ES256"},
		PublicKeys: []oidctest.PublicKey{{PublicKey: i.key.Public(), KeyID: i.keyID, Algorithm: "ES256"}},
	}
	s.SetIssuer(i.url)
	i.current.Store(s)
}

// payload returns good claims, but for the changes.
func (i *issuer) payload(changes claims) string {
	all := claims{
		"iss": i.url, "aud": "folderd", "sub": "ann", "tenant": "acme", "exp": time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	text, _ := json.Marshal(all)
	return string(text)
}

func (i *issuer) jwt(changes claims) string {
	return oidctest.SignIDToken(i.key, i.keyID, "ES256", i.payload(changes))
}

// withAlgorithm returns a JWT that is unsigned, or signed with the public key as an HMAC secret.
func (i *issuer) withAlgorithm(algorithm string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode(fmt.Appendf(nil, `{"alg":%q,"kid":%q}`, algorithm, i.keyID)) + "." + encode([]byte(i.payload(nil)))
	if algorithm == "none" {
		return signed + "."
	}
	public, _ := x509.MarshalPKIXPublicKey(i.key.Public())
	mac := hmac.New(sha256.New, public)
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

func (l logged) text() (text string) {
	for len(l) > 0 {
		text += <-l
	}
	return text
}

func TestBadJWTIsRefusedAndNoTokenIsRepeated(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		i, other, log := newIssuer(t), newIssuer(t), make(logged, 1000)
		s := testserver.Start(t, server.Config{
			Database: database, Logger: log.logger(), OIDC: server.OIDC{Issuer: i.url, Audience: "folderd"},
		})
		var said string
		tokens := []string{i.jwt(nil), s.Admin(t, "acme").Token}
		for _, good := range tokens {
			must(t, s.Client(good).WhoAmI, `{}`)
			_, reason := callTool(t, s.URL, good, "folder_tree", `{}`)
			equal(t, "a good token through MCP", reason, allowed)
		}
		for name, token := range map[string]string{
			"wrong audience":  i.jwt(claims{"aud": "another"}),
			"no audience":     i.jwt(claims{"aud": nil}),
			"wrong issuer":    i.jwt(claims{"iss": other.url}),
			"wrong key":       oidctest.SignIDToken(other.key, i.keyID, "ES256", i.payload(nil)),
			"no algorithm":    i.withAlgorithm("none"),
			"wrong algorithm": i.withAlgorithm("HS256"),
			"expired":         i.jwt(claims{"exp": time.Now().Add(-time.Second).Unix()}),
			"no expiry":       i.jwt(claims{"exp": nil}),
			"not yet valid":   i.jwt(claims{"nbf": time.Now().Add(30 * time.Minute).Unix()}),
			"no tenant":       i.jwt(claims{"tenant": nil}),
			"two tenants":     i.jwt(claims{"tenant": []string{"acme", "other"}}),
			"no subject":      i.jwt(claims{"sub": nil}),
			"not a JWT":       "nothing-like-it.nothing-like-it.nothing-like-it",
			"unknown token":   "fld_" + rand.Text(),
		} {
			t.Run(name, func(t *testing.T) {
				tokens, said = append(tokens, token),
					said+refused(t, fault.Unauthenticated, s.Client(token).WhoAmI, `{}`).Message
				_, reason := callTool(t, s.URL, token, "folder_tree", `{}`)
				equal(t, "through MCP", reason, fault.Unauthenticated)
			})
		}
		said += log.text()
		contains(t, said, "code=UNAUTHENTICATED", "user=oidc:ann")
		for part := range strings.FieldsFuncSeq(strings.Join(tokens, "."), func(r rune) bool { return r == '.' }) {
			equal(t, "the log or an error has "+part, strings.Contains(said, part), false)
		}
	})
}

func TestJWTClaimsAreMapped(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	who := func(config server.OIDC, c claims) *pb.Accountability {
		config.Issuer, config.Audience = i.url, "folderd"
		a := must(t, testserver.Start(t, server.Config{OIDC: config}).Client(i.jwt(c)).WhoAmI, `{}`).GetAccountability()
		return &pb.Accountability{Tenant: a.GetTenant(), User: a.GetUser(), Roles: a.GetRoles(), Admin: a.GetAdmin()}
	}
	equal(t, "by default",
		who(server.OIDC{}, claims{"roles": []string{"admin", ""}, "admin": true, "aud": []string{"x", "folderd"}}),
		&pb.Accountability{Tenant: "acme", User: "oidc:ann", Roles: []string{"admin"}})
	equal(t, "by flags",
		who(server.OIDC{TenantClaim: "https://example.com/org", RolesClaim: "realm.roles", AdminRole: "boss"},
			claims{"https://example.com/org": "zeta", "realm": claims{"roles": "boss"}}),
		&pb.Accountability{Tenant: "zeta", User: "oidc:ann", Roles: []string{"boss"}, Admin: true})

	_, err := server.Open(t.Context(), server.Config{Database: testdb.SQLite(t), OIDC: server.OIDC{Issuer: i.url}})
	contains(t, fmt.Sprint(err), "--oidc-audience")
}

func TestIssuerRotatesKeysAndGoesDown(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	i.down.Store(true)
	s := testserver.Start(t,
		server.Config{Logger: make(logged).logger(), OIDC: server.OIDC{Issuer: i.url, Audience: "folderd"}})
	var retired string
	for range 2 { // first discovery fails, then the fetch of a new key
		refused(t, fault.Unavailable, s.Client(i.jwt(nil)).WhoAmI, `{}`)
		i.down.Store(false)
		must(t, s.Client(i.jwt(nil)).WhoAmI, `{}`)
		i.down.Store(true)
		must(t, s.Client(i.jwt(nil)).WhoAmI, `{}`)
		retired = i.jwt(nil)
		i.rotate()
	}
	i.down.Store(false)
	must(t, s.Client(i.jwt(nil)).WhoAmI, `{}`)
	refused(t, fault.Unauthenticated, s.Client(retired).WhoAmI, `{}`)
}

func TestDatabasePasswordIsNeverRepeated(t *testing.T) {
	t.Parallel()
	const password = "hunter2-Xq7"
	missing, _ := url.Parse(testdb.Postgres(t))
	missing.User, missing.Path = url.UserPassword(missing.User.Username(), password), "/no_such_database"
	for _, database := range []string{
		missing.String(),
		"postgres://ann:" + password + "@" + missing.Host + "/%zz",
		"postgres://" + missing.Host + "/db?sslmode=wrong&password=" + password,
		"mysql://ann:" + password + "@" + missing.Host + "/db",
		"user=ann password=" + password,
	} {
		log := make(logged, 100)
		_, err := server.Open(t.Context(), server.Config{Database: database, Logger: log.logger()})
		if said := fmt.Sprint(err, log.text()); err == nil || strings.Contains(said, password) {
			t.Errorf("opening %s: want an error without the password, got %s", database, said)
		}
	}
}
