package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A credential is what a bearer token or JWT proves.
type credential struct {
	id                          string
	tenant, user                string
	roles                       []string
	admin, delegate, allTenants bool
	operator                    bool      // it comes from direct access to the database
	expires                     time.Time // zero for never
	allowance                   *int64    // set for an agent's token or JWT
}

func (c *credential) accountability() *folderv1.Accountability {
	return access.WithRole(&folderv1.Accountability{Tenant: c.tenant, User: c.user, Roles: c.roles, Admin: c.admin})
}

// serves reports whether a delegate may speak for the users of a tenant.
func (c *credential) serves(tenant string) bool { return c.allTenants || c.tenant == tenant }

const tokenPrefix = "fld_"

func newSecret() string { return tokenPrefix + rand.Text() }

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// HasTokens reports whether a token was ever stored.
func (s *Service) HasTokens(ctx context.Context) (bool, error) { return s.store.HasTokens(ctx) }

// verify returns what a bearer token proves. The answer may be wire.CredentialMaxAge old.
func (s *Service) verify(ctx context.Context, secret string) (*credential, error) {
	if secret == "" {
		return nil, fault.Unauthenticated.Errorf("the call has no token").
			WithRepair(`send "Authorization: Bearer" and one from "folderd token create"`)
	}
	if c := s.operatorCredential(secret); c != nil {
		return c, nil
	}
	hash := hashSecret(secret)
	if c, ok := s.local.Load(hash); ok {
		return c.(*credential), nil
	}
	c, err := s.credentials.Load(ctx, hash, wire.CallTimeout, func(ctx context.Context) (*credential, error) {
		if s.config.OIDC != nil && strings.Count(secret, ".") == 2 {
			return s.jwtCredential(ctx, secret)
		}
		return s.storedCredential(ctx, hash)
	})
	if err == nil && !c.expires.IsZero() && !s.now().Before(c.expires) {
		err = fault.Unauthenticated.Errorf("the token has expired").WithRepair("get a new one")
	}
	return c, err
}

func (s *Service) jwtCredential(ctx context.Context, jwt string) (*credential, error) {
	who, err := s.config.OIDC.Verify(ctx, jwt)
	if err != nil {
		return nil, err
	}
	c := &credential{
		id:      wire.JWTCredential,
		tenant:  who.GetTenant(),
		user:    who.GetUser(),
		roles:   who.GetRoles(),
		admin:   who.GetAdmin(),
		expires: who.Expires,
	}
	s.learnName(store.Person{Tenant: c.tenant, ID: c.user, Name: who.Name})
	if !who.TrustedClient {
		c.allowance = new(int64(defaultAllowance))
	}
	return c, nil
}

func (s *Service) storedCredential(ctx context.Context, hash string) (*credential, error) {
	token, err := s.store.TokenByHash(ctx, hash)
	switch {
	case err != nil:
		return nil, err
	case token == nil:
		return nil, fault.Unauthenticated.Errorf("the token is not known here").
			WithRepair(`check that it was copied whole, or make one with "folderd token create"`)
	case token.RevokedAt != 0:
		return nil, tokenRevoked()
	}
	c := &credential{
		id: token.ID, tenant: token.Tenant, user: token.Holder, roles: token.Roles,
		admin: token.Admin, delegate: token.Delegate, allTenants: token.AllTenants, allowance: allowanceOf(token),
	}
	if token.ExpiresAt != 0 {
		c.expires = time.UnixMicro(token.ExpiresAt)
	}
	return c, nil
}

func tokenRevoked() error {
	return fault.Unauthenticated.Errorf("the token was revoked").WithRepair("ask an admin for a new one")
}

func allowanceOf(token *store.Token) *int64 {
	if token == nil || !token.Agent {
		return nil
	}
	return new(token.Allowance)
}

// forgetCredentials makes this process look each token up again.
func (s *Service) forgetCredentials() {
	s.credentials.Clear()
	s.delegatedTokens.Clear()
}
