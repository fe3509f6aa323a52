// Package oidc turns an issuer's JWTs into accountability.
package oidc

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Config has the fields of server.OIDC, which documents them.
type Config struct {
	Issuer, Audience, TenantClaim, RolesClaim, AdminRole, AgentRole, Tenant, Scopes string
}

const (
	defaultTenantClaim = "tenant"
	defaultRolesClaim  = "roles"
)

// algorithms are the signature algorithms that use a public key. With any other, whoever can read
// the issuer's keys could sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// Verifier checks JWTs.
type Verifier struct {
	config    Config
	audiences []string
	keys      *keyCache
	logger    *slog.Logger
}

// New returns nil if OIDC is not configured. It leaves discovery to the first JWT, so that an issuer
// which is down does not keep folderd from starting.
func New(config Config, logger *slog.Logger) (*Verifier, error) {
	if config == (Config{TenantClaim: config.TenantClaim, RolesClaim: config.RolesClaim}) {
		return nil, nil
	}
	config.TenantClaim = cmp.Or(config.TenantClaim, defaultTenantClaim)
	config.RolesClaim = cmp.Or(config.RolesClaim, defaultRolesClaim)
	audiences := splitAudiences(config.Audience)
	issuer, err := url.Parse(config.Issuer)
	switch {
	case config.Issuer == "" || len(audiences) == 0:
		return nil, errors.New("OIDC needs both an issuer and an audience; set --oidc-issuer and --oidc-audience")
	case err != nil || (issuer.Scheme != "http" && issuer.Scheme != "https") || issuer.Host == "":
		return nil, errors.New("--oidc-issuer must look like https://login.example.com/realms/acme")
	case config.Tenant != "" && config.TenantClaim != defaultTenantClaim:
		return nil, errors.New("--oidc-tenant and --oidc-tenant-claim cannot be used together; give one of them")
	case config.Tenant != wire.Clean(config.Tenant):
		return nil, errors.New("--oidc-tenant must be a tenant's name, without control characters")
	}
	return &Verifier{config: config, audiences: audiences, keys: newKeyCache(config.Issuer, logger), logger: logger}, nil
}

func splitAudiences(list string) []string {
	var audiences []string
	for audience := range strings.SplitSeq(list, ",") {
		audiences = append(audiences, strings.TrimSpace(audience))
	}
	return slices.DeleteFunc(audiences, func(audience string) bool { return audience == "" })
}

// AgentRole returns the role that marks a JWT as an agent's, or "". A nil Verifier has none.
func (v *Verifier) AgentRole() string {
	if v == nil {
		return ""
	}
	return v.config.AgentRole
}

// HasAgentRole reports whether there is an agent role, and roles include it.
func (v *Verifier) HasAgentRole(roles []string) bool {
	return v.AgentRole() != "" && slices.Contains(roles, v.AgentRole())
}

// Verify returns whose the JWT is and when it expires. It logs the reason for a refusal, since MCP
// clients seldom show it. It fails with Unauthenticated only when the JWT is at fault, because a
// client that hears that throws its token away.
func (v *Verifier) Verify(ctx context.Context, jwt string) (*folderv1.Accountability, time.Time, error) {
	var who *folderv1.Accountability
	token, err := v.check(ctx, jwt)
	if err == nil {
		who, err = v.identify(token)
	}
	if fault.Unauthenticated.Is(err) {
		v.logger.InfoContext(ctx, "refused a JWT", "reason", fault.From(err).Problem)
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	return who, token.Expiry, nil
}

// check checks a JWT's signature, issuer, times and audience. An error quotes claims only once the
// signature has shown that they are the issuer's.
func (v *Verifier) check(ctx context.Context, jwt string) (*oidc.IDToken, error) {
	invalid := func(format string, args ...any) error {
		return fault.Unauthenticated.Errorf("the JWT is not valid here: %s", fmt.Sprintf(format, args...)).
			WithRepair("get one signed by %s for the audience %s", v.config.Issuer, quoteAll(v.audiences, " or "))
	}
	signed, err := jose.ParseSignedCompact(jwt, algorithms)
	if err != nil {
		return nil, invalid("it is malformed, or not signed with a public-key algorithm")
	}
	key, issuer, err := v.keys.signerOf(ctx, signed)
	if err != nil {
		return nil, err
	}
	if key == nil {
		return nil, invalid("none of the issuer's current keys signed it")
	}

	config := &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: []string{signed.Signatures[0].Header.Algorithm}}
	token, err := oidc.NewVerifier(issuer, &oidc.StaticKeySet{PublicKeys: []crypto.PublicKey{key}}, config).Verify(ctx, jwt)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, fault.Unauthenticated.Errorf("the JWT has expired").WithRepair("get a new one")
	}
	if err != nil {
		return nil, invalid("%.300s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	if len(token.Audience) == 0 {
		return nil, invalid("it names no audience")
	}
	if !slices.ContainsFunc(token.Audience, v.acceptsAudience) {
		return nil, invalid("its audience is %.300s", quoteAll(token.Audience, " and "))
	}
	return token, nil
}

// acceptsAudience also takes the setting as a whole, since one audience may have a comma in it.
func (v *Verifier) acceptsAudience(audience string) bool {
	return audience == v.config.Audience || slices.Contains(v.audiences, audience)
}

// identify reads the tenant, user and roles from a JWT that has been checked.
func (v *Verifier) identify(token *oidc.IDToken) (*folderv1.Accountability, error) {
	var all claims
	if token.Claims(&all) != nil || token.Subject == "" || token.Subject != wire.Clean(token.Subject) {
		return nil, fault.Unauthenticated.Errorf(`the JWT needs a subject in the claim "sub"`).WithRepair("have the issuer add it")
	}
	tenant := v.config.Tenant
	if tenant == "" {
		tenants := all.values(v.config.TenantClaim)
		if len(tenants) != 1 {
			return nil, fault.Unauthenticated.Errorf("the JWT needs one tenant in the claim %q, and has %d", v.config.TenantClaim, len(tenants)).
				WithRepair("have the issuer add it, or have the operator put all users in one tenant with --oidc-tenant")
		}
		tenant = tenants[0]
	}
	roles := all.values(v.config.RolesClaim)
	return &folderv1.Accountability{
		Tenant: tenant, User: "oidc:" + token.Subject, Roles: roles, Admin: slices.Contains(roles, v.config.AdminRole),
	}, nil
}

func quoteAll(texts []string, separator string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fault.Quote(text)
	}
	return strings.Join(quoted, separator)
}
