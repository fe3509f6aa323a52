package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// getWithoutToken returns a reply's status, challenge and body as one text.
func getWithoutToken(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintln(response.Status, response.Header.Get("WWW-Authenticate"), string(body))
}

// TestSignIn follows the set-up in docs/permissions.md, with JWTs shaped as Keycloak's are.
func TestSignIn(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: "ES256"}}}
	issuer := httptest.NewServer(keys)
	defer issuer.Close()
	keys.SetIssuer(issuer.URL)
	jwt := func(audience string) string {
		return oidctest.SignIDToken(key, "1", "ES256", fmt.Sprintf(
			`{"iss": %q, "aud": %q, "exp": %d, "sub": "ann", "name": "Ann Lee", "realm_access": {"roles": ["folderd-admin"]}}`,
			issuer.URL, audience, time.Now().Add(time.Hour).Unix()))
	}

	db := onDatabase(t, testdb.SQLite(t))
	delegate := db.token("--user", "gateway", "--delegate")
	service, _, log := db.start("serve", "--oidc-issuer", issuer.URL, "--oidc-scopes", "openid,folderd",
		"--oidc-audience", "https://folderd.example.com/mcp", "--oidc-audience", "second,third", "--oidc-tenant", "default",
		"--oidc-roles-claim", "realm_access.roles", "--oidc-admin-role", "folderd-admin", "--oidc-agent-role", "folderd-agent")
	gateway, _, _ := shell{T: t}.start("gateway", "--url", service, "--token", delegate, "--oidc-issuer", issuer.URL, "--oidc-scopes", "openid folderd")

	for _, url := range []string{service, gateway} {
		contains(t, getWithoutToken(t, url+"/mcp"), "401", `scope="openid folderd"`)
		contains(t, getWithoutToken(t, url+"/.well-known/oauth-protected-resource/mcp"), `"scopes_supported":["openid","folderd"]`)
		for _, audience := range []string{"https://folderd.example.com/mcp", "third"} {
			contains(t, callFolders(t, url+"/mcp", jwt(audience), `{"action": "create", "data": {"name": "Signed in"}}`), `"change"`)
		}
	}
	contains(t, callFolders(t, gateway+"/mcp", jwt("account"), `{"action": "read"}`), "its audience is")
	contains(t, db.ok("history"), "by Ann Lee <oidc:ann>")
	history := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folder_history"}}`
	contains(t, post(t, gateway+"/mcp", jwt("third"), history), `"user_name":"Ann Lee"`)
	contains(t, log.String(), "refused a JWT", `its audience is \"account\"`)
}
