package oidc

import (
	"slices"
	"strings"
)

// clientClaims are the claims in which issuers name the client that a JWT was given to.
var clientClaims = []string{"azp", "client_id", "appid", "cid"}

// client returns the client that a JWT names, or else its subject. It returns "" if the claim does not
// hold exactly one name.
func (c claims) client() string {
	for _, name := range clientClaims {
		if c.has(name) {
			return c.one(name)
		}
	}
	return c.one("sub")
}

// isIDToken reports whether a JWT only tells a client who signed in, and so grants nothing. No standard
// claim says so, and some issuers give both kinds the same audience. headerType is the "typ" of its header.
func (v *Verifier) isIDToken(headerType string, c claims) bool {
	kind := strings.ToLower(c.one("typ") + c.one("token_use")) // Keycloak has the first, and Cognito the second.
	switch {
	case kind == "id", c.has("at_hash", "c_hash"):
		return true
	case kind == "bearer", kind == "access", c.has("scope", "scp", "azpacr"), // Entra ID has the last two.
		strings.HasSuffix(strings.ToLower(headerType), "at+jwt"):
		return false
	case c.has("nonce"):
		return true
	case c.has("azp"): // An ID token is addressed to the client that asked for it.
		return v.acceptsAudience(c.one("azp")) && slices.Contains(c.values("aud"), c.one("azp"))
	case c.has(clientClaims...):
		return false
	}
	// It names no client. A machine's own token is like that too, but tells of no sign-in and is not for a client.
	return c.has("auth_time", "sid") || slices.ContainsFunc(c.values("aud"), v.trusts)
}

func (v *Verifier) trusts(client string) bool { return slices.Contains(v.trustedClients, client) }
