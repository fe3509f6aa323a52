package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"connectrpc.com/connect/v2"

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

// A caller is who makes a call, as its headers and nothing else say.
type caller struct {
	*folderv1.Accountability
	secret     string
	presented  *credential
	credential string // the id of the user's own credential
	via        string
	// baseURL is the address by which the user reached the server, if that is known.
	baseURL string
	// delegateOnly is a delegate that speaks for no one.
	delegateOnly        bool
	readOnly, noDeletes bool
	// agent says that the credential is a model's. An agent always has an allowance.
	agent bool
	// allowance is how many folders the caller may change in an hour without approval, or nil for any number.
	allowance *int64
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

// delegate returns the id of the delegate token that the call carried, or "".
func (c *caller) delegate() string {
	if c.presented.delegate {
		return c.presented.id
	}
	return ""
}

const (
	tokenPrefix    = "fld_"
	maxTenantBytes = 255
)

func newSecret() string { return tokenPrefix + rand.Text() }

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// DelegateToken returns a new delegate token for all tenants, which exists only in this process.
func (s *Service) DelegateToken() string {
	secret := newSecret()
	s.local.Store(hashSecret(secret), &credential{
		id: "built-in", tenant: "default", user: "gateway", delegate: true, allTenants: true,
	})
	return secret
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
		id: wire.JWTCredential, tenant: who.GetTenant(), user: who.GetUser(), roles: who.GetRoles(), admin: who.GetAdmin(),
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

func (c *credential) accountability() *folderv1.Accountability {
	return access.WithRole(&folderv1.Accountability{Tenant: c.tenant, User: c.user, Roles: c.roles, Admin: c.admin})
}

// serves reports whether a delegate may speak for the users of a tenant.
func (c *credential) serves(tenant string) bool { return c.allTenants || c.tenant == tenant }

func (s *Service) authenticate(ctx context.Context, info *connect.CallInfo, method string) (*caller, error) {
	header := info.RequestHeader()
	c := &caller{secret: wire.Bearer(header.Get("Authorization")), via: "rpc:" + method}
	var err error
	if c.presented, err = s.verify(ctx, c.secret); err != nil {
		return nil, err
	}
	c.Accountability, c.credential, err = wire.Delegated(header)
	switch delegated := c.Accountability != nil || err != nil; {
	case delegated && !c.presented.delegate:
		return nil, fault.Forbidden.Errorf("only a token made with --delegate may send Accountability headers").
			WithRepair("remove them")
	case err != nil:
		return nil, err
	case !delegated:
		c.Accountability = c.presented.accountability()
		c.credential = c.presented.id
		c.delegateOnly = c.presented.delegate
		c.Ip = wire.ClientIP(info.PeerAddr, header.Values("X-Forwarded-For"), s.config.TrustedProxies)
		if info.PeerAddr == "" { // The review pages, in this process, have worked out their visitor's address.
			c.Ip = wire.Clean(header.Get("X-Forwarded-For"))
		}
		c.UserAgent, c.Origin = wire.Clean(header.Get("User-Agent")), wire.Clean(header.Get("Origin"))
	case c.GetTenant() == "" || c.GetUser() == "":
		return nil, fault.Forbidden.Errorf("a delegate must say for whom it speaks").
			WithRepair("send both Accountability-Tenant and Accountability-User")
	case !c.presented.serves(c.GetTenant()):
		return nil, fault.Forbidden.Errorf("this delegate token belongs to another tenant").
			WithRepair("use one of that tenant's, or one made with --all-tenants")
	default:
		access.WithRole(c.Accountability)
		s.restrictAsConfigured(c)
	}
	if tenant := c.GetTenant(); tenant == "" || len(tenant) > maxTenantBytes || tenant != wire.Clean(tenant) {
		return nil, fault.InvalidPayload.Errorf(
			"a tenant's name must be 1 to %d bytes of text, without control characters", maxTenantBytes)
	}
	if !c.presented.delegate || info.PeerAddr == "" { // A delegate in another process has an address of its own for the server.
		c.baseURL = wire.RequestOf(ctx).BaseURL
	}
	if tool := header.Get(wire.Tool); tool != "" {
		c.via = "mcp:" + wire.Clean(tool)
	}
	if err := c.restrict(header.Values(wire.Restrict)); err != nil {
		return nil, err
	}
	s.learnFromIDToken(ctx, c, header.Get(wire.IDToken))
	return c, s.recogniseAgent(ctx, c, header)
}

func (c *caller) restrict(values []string) error {
	for restriction := range strings.SplitSeq(strings.Join(values, ","), ",") {
		switch strings.TrimSpace(restriction) {
		case "":
		case wire.ReadOnly:
			c.readOnly = true
		case wire.NoDeletes:
			c.noDeletes = true
		case wire.Agent:
			c.agent = true
		default:
			return fault.InvalidPayload.Errorf("the header %s has an unknown value", wire.Restrict).
				WithRepair("send %s, %s or %s", wire.ReadOnly, wire.NoDeletes, wire.Agent)
		}
	}
	return nil
}
