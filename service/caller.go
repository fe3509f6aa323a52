package service

import (
	"context"
	"strings"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
)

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
	// limitsReplies says that the client is taken to refuse a reply of over usualReplyBytes.
	limitsReplies bool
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

const maxTenantBytes = 255

func (s *Service) authenticate(ctx context.Context, info *connect.CallInfo, method string) (*caller, error) {
	header := info.RequestHeader()
	c := &caller{secret: wire.Bearer(header.Get("Authorization")), via: "rpc:" + method}
	c.limitsReplies = info.PeerAddr != "" && info.Codec == "proto" && header.Get(wire.LargeReplies) == ""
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
	}
	if tenant := c.GetTenant(); tenant == "" || len(tenant) > maxTenantBytes || tenant != wire.Clean(tenant) {
		return nil, fault.InvalidPayload.Errorf(
			"a tenant's name must be 1 to %d bytes of text, without control characters", maxTenantBytes)
	}
	// A delegate in another process has an address of its own for the server.
	if !c.presented.delegate || info.PeerAddr == "" {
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

// userKey tells one user from all others, in every tenant.
func (c *caller) userKey() string { return c.GetTenant() + "\n" + c.GetUser() }

func (c *caller) mustBeAdmin(what string) error {
	if !c.GetAdmin() {
		return fault.Forbidden.Errorf("only an admin may manage %s", what).WithRepair("ask one")
	}
	return nil
}
