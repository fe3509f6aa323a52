// Package oidc turns an issuer's JWTs into accountability.
package oidc

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Config has the fields of server.OIDC, which documents them.
type Config struct {
	Issuer, Audience, TenantClaim, RolesClaim, AdminRole, AgentRole, Tenant, Scopes string
	TrustedClients, ClientID                                                        string
}

const (
	defaultTenantClaim = "tenant"
	defaultRolesClaim  = "roles"
)

// algorithms are the signature algorithms that use a public key. With any other, whoever can read
// the issuer's keys could sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// Verifier checks JWTs.
type Verifier struct {
	config         Config
	audiences      []string
	trustedClients []string
	keys           *keyCache
	logger         *slog.Logger
}

// New returns nil if OIDC is not configured. It leaves discovery to the first JWT, so that an issuer
// which is down does not keep folderd from starting.
func New(config Config, logger *slog.Logger) (*Verifier, error) {
	if config == (Config{TenantClaim: config.TenantClaim, RolesClaim: config.RolesClaim}) {
		return nil, nil
	}
	config.TenantClaim = cmp.Or(config.TenantClaim, defaultTenantClaim)
	config.RolesClaim = cmp.Or(config.RolesClaim, defaultRolesClaim)
	audiences := splitList(config.Audience)
	_, isURL := weburl.Parse(config.Issuer)
	switch {
	case config.Issuer == "" || len(audiences) == 0:
		return nil, errors.New("OIDC needs both an issuer and an audience; set --oidc-issuer and --oidc-audience")
	case !isURL:
		return nil, errors.New("--oidc-issuer must look like https://login.example.com/realms/acme")
	case config.Tenant != "" && config.TenantClaim != defaultTenantClaim:
		return nil, errors.New("--oidc-tenant and --oidc-tenant-claim cannot be used together; give one of them")
	case config.Tenant != wire.Clean(config.Tenant):
		return nil, errors.New("--oidc-tenant must be a tenant's name, without control characters")
	}
	return &Verifier{
		config:         config,
		audiences:      audiences,
		trustedClients: splitList(config.TrustedClients + "," + config.ClientID),
		keys:           newKeyCache(config.Issuer, logger),
		logger:         logger,
	}, nil
}

// splitList returns the items between commas.
func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// HasAgentRole reports whether there is an agent role, and roles include it. A nil Verifier has none.
func (v *Verifier) HasAgentRole(roles []string) bool {
	return v != nil && v.config.AgentRole != "" && slices.Contains(roles, v.config.AgentRole)
}

// Identity is what a JWT proves.
type Identity struct {
	*folderv1.Accountability
	// TrustedClient says that the JWT was given to a client which no model drives.
	TrustedClient bool
	// Name is the person's name, if the JWT has it.
	Name    string
	Expires time.Time
}

// Verify returns whose the JWT is. It logs the reason for a refusal, since MCP clients seldom show it.
// It fails with Unauthenticated only when the JWT is at fault, because a client that hears that throws
// its token away.
func (v *Verifier) Verify(ctx context.Context, jwt string) (Identity, error) {
	var who Identity
	token, err := v.check(ctx, jwt)
	if err == nil {
		who, err = v.identify(token)
	}
	if fault.Unauthenticated.Is(err) {
		v.logger.InfoContext(ctx, "refused a JWT", "reason", fault.From(err).Problem)
	}
	return who, err
}

func (v *Verifier) invalid(format string, args ...any) error {
	return fault.Unauthenticated.Errorf("the JWT is not valid here: %s", fmt.Sprintf(format, args...)).
		WithRepair("get one signed by %s for the audience %s", v.config.Issuer, quoteAll(v.audiences, " or "))
}

// checkSigned checks a JWT's signature, issuer and times. An error quotes claims only once the signature
// has shown that they are the issuer's.
func (v *Verifier) checkSigned(ctx context.Context, jwt string) (_ *oidc.IDToken, headerType string, _ error) {
	signed, err := jose.ParseSignedCompact(jwt, algorithms)
	if err != nil {
		return nil, "", v.invalid("it is malformed, or not signed with a public-key algorithm")
	}
	key, issuer, err := v.keys.signerOf(ctx, signed)
	if err != nil {
		return nil, "", err
	}
	if key == nil {
		return nil, "", v.invalid("none of the issuer's current keys signed it")
	}

	header := signed.Signatures[0].Header
	config := &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: []string{header.Algorithm}}
	keys := &oidc.StaticKeySet{PublicKeys: []crypto.PublicKey{key}}
	token, err := oidc.NewVerifier(issuer, keys, config).Verify(ctx, jwt)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, "", fault.Unauthenticated.Errorf("the JWT has expired").WithRepair("get a new one")
	}
	if err != nil {
		return nil, "", v.invalid("%.300s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	headerType, _ = header.ExtraHeaders[jose.HeaderType].(string)
	return token, headerType, nil
}

// check accepts only an access token that the issuer has made for folderd.
func (v *Verifier) check(ctx context.Context, jwt string) (*oidc.IDToken, error) {
	token, headerType, err := v.checkSigned(ctx, jwt)
	if err != nil {
		return nil, err
	}
	if len(token.Audience) == 0 {
		return nil, v.invalid("it names no audience")
	}
	if !slices.ContainsFunc(token.Audience, v.acceptsAudience) {
		return nil, v.invalid("its audience is %.300s", quoteAll(token.Audience, " and "))
	}
	var all claims
	if token.Claims(&all) == nil && v.isIDToken(headerType, all) {
		return nil, fault.Unauthenticated.Errorf("the JWT is an ID token, which only says who signed in").
			WithRepair("send the access token that came with it")
	}
	return token, nil
}

// acceptsAudience also takes the setting as a whole, since one audience may have a comma in it.
func (v *Verifier) acceptsAudience(audience string) bool {
	return audience == v.config.Audience || slices.Contains(v.audiences, audience)
}

// identify reads the tenant, user and roles from a JWT that has been checked.
func (v *Verifier) identify(token *oidc.IDToken) (Identity, error) {
	var all claims
	if token.Claims(&all) != nil || token.Subject == "" || token.Subject != wire.Clean(token.Subject) {
		return Identity{}, fault.Unauthenticated.Errorf(`the JWT needs a subject in the claim "sub"`).
			WithRepair("have the issuer add it")
	}
	tenant := v.config.Tenant
	if tenant == "" {
		tenants := all.values(v.config.TenantClaim)
		if len(tenants) != 1 {
			return Identity{}, fault.Unauthenticated.Errorf("the JWT needs one tenant in the claim %q, and has %d",
				v.config.TenantClaim, len(tenants)).
				WithRepair("have the issuer add it, " +
					"or have the operator put all users in one tenant with --oidc-tenant")
		}
		tenant = tenants[0]
	}
	roles := all.values(v.config.RolesClaim)
	who := &folderv1.Accountability{
		Tenant: tenant, User: wire.JWTUserPrefix + token.Subject,
		Roles: roles, Admin: slices.Contains(roles, v.config.AdminRole),
	}
	return Identity{
		Accountability: who, TrustedClient: v.trusts(all.client()), Name: all.one("name"), Expires: token.Expiry,
	}, nil
}

func quoteAll(texts []string, separator string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fault.Quote(text)
	}
	return strings.Join(quoted, separator)
}
