// Package oidc turns an issuer's JWTs into accountability.
package oidc

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Config is server.OIDC, which documents the fields.
type Config struct {
	Issuer, Audience, TenantClaim, RolesClaim, AdminRole string
}

// Verifier checks JWTs.
type Verifier struct {
	config Config
	tokens atomic.Pointer[oidc.IDTokenVerifier]
}

// New returns nil if there is no issuer. It leaves discovery to the first JWT, so that an issuer
// which is down does not keep folderd from starting.
func New(config Config) (*Verifier, error) {
	if config == (Config{TenantClaim: config.TenantClaim, RolesClaim: config.RolesClaim}) {
		return nil, nil
	}
	if config.Issuer == "" || config.Audience == "" {
		return nil, errors.New("OIDC needs both an issuer and an audience; set --oidc-issuer and --oidc-audience")
	}
	config.TenantClaim = cmp.Or(config.TenantClaim, "tenant")
	config.RolesClaim = cmp.Or(config.RolesClaim, "roles")
	return &Verifier{config: config}, nil
}

// Verify returns whose the JWT is and when it ends.
func (v *Verifier) Verify(ctx context.Context, jwt string) (*folderv1.Accountability, time.Time, error) {
	tokens, err := v.discover(ctx)
	if err != nil {
		return nil, time.Time{}, unreachable(err)
	}
	// The library's errors can quote parts of the token, so none is passed on or logged.
	token, err := tokens.Verify(ctx, jwt)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, time.Time{}, fault.Unauthenticated.Errorf("the JWT has expired").WithRepair("get a new one")
	}
	// A client that hears Unauthenticated throws its token away. The library tells this case only in words.
	if err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys") {
		return nil, time.Time{}, unreachable(errors.New("fetching the issuer's keys failed"))
	}
	var claims map[string]any
	if err != nil || token.Claims(&claims) != nil {
		return nil, time.Time{}, fault.Unauthenticated.Errorf("the JWT is not valid here").
			WithRepair("get one signed by %s for the audience %q", v.config.Issuer, v.config.Audience)
	}
	tenants := texts(claims, v.config.TenantClaim)
	if len(tenants) != 1 || token.Subject == "" || token.Subject != wire.Clean(token.Subject) {
		return nil, time.Time{}, fault.Unauthenticated.Errorf("the JWT needs a subject and one tenant in the claim %q", v.config.TenantClaim).
			WithRepair("have the issuer add them")
	}
	roles := texts(claims, v.config.RolesClaim)
	return &folderv1.Accountability{
		Tenant: tenants[0], User: "oidc:" + token.Subject, Roles: roles, Admin: slices.Contains(roles, v.config.AdminRole),
	}, token.Expiry, nil
}

func unreachable(cause error) error {
	return fault.Unavailable.Errorf("the OIDC issuer cannot be reached").WithRepair("retry shortly").Because(cause)
}

func (v *Verifier) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	if tokens := v.tokens.Load(); tokens != nil {
		return tokens, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: 5 * time.Second}), v.config.Issuer)
	if err != nil {
		return nil, err
	}
	v.tokens.CompareAndSwap(nil, provider.Verifier(&oidc.Config{ClientID: v.config.Audience}))
	return v.tokens.Load(), nil
}

// texts returns a claim's plain, non-empty strings. A name that is a claim as it stands, such as a
// URL, wins over reading its dots as steps.
func texts(claims map[string]any, name string) []string {
	value, ok := claims[name]
	if outer, inner, nested := strings.Cut(name, "."); !ok && nested {
		object, _ := claims[outer].(map[string]any)
		return texts(object, inner)
	}
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var found []string
	for _, item := range list {
		if text, _ := item.(string); text != "" && text == wire.Clean(text) {
			found = append(found, text)
		}
	}
	return found
}
