// Package wire holds the headers, limits and sums on which the gateway and the service agree.
package wire

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Limits that both sides enforce. Those on single fields are in proto/.
const (
	MaxRequestBytes = 4 << 20
	MaxItems        = 10_000
	MaxPage         = 100_000
	MaxImport       = 1_000_000
	MaxFilterDepth  = 32
	MaxConditions   = 1_000
	MaxParentHops   = 10
	CallTimeout     = 30 * time.Second
	// SyncLease is how long a process may run the Directus sync without asking again.
	SyncLease        = 30 * time.Second
	RuleTimeout      = 2 * time.Minute // for a plan that has a step with from
	CredentialMaxAge = 2 * time.Second // the gateway's cache and the service's add up to under 5 s
)

// Limits on the folders of one call. Tests make them smaller.
var (
	// MaxReplyBytes is for a reply, in binary Protobuf.
	MaxReplyBytes = 128 << 20
	// MaxChangeBytes is for the memory that a change takes, and so its undo.
	MaxChangeBytes = 1 << 30
)

// ReplyTooLarge is the refusal of a reply that would pass MaxReplyBytes.
func ReplyTooLarge() error {
	return fault.LimitExceeded.Errorf("the reply would be larger than the limit of %d MiB", MaxReplyBytes>>20).
		WithRepair("ask for fewer fields, read in smaller pages, or set brief on a write")
}

// Headers that any caller may send.
const (
	// RequestID ties a call's log lines and its error together.
	RequestID = "X-Request-Id"
	// Tool names the MCP tool on whose behalf the call is made, for history.
	Tool = "Folderd-Tool"
	// Restrict narrows what a call may do, to any of ReadOnly, NoDeletes and Agent.
	Restrict  = "Folderd-Restrict"
	ReadOnly  = "read-only"
	NoDeletes = "no-deletes"
	Agent     = "agent"
	// Allowance holds a call to at most this many changed folders in 60 minutes without approval.
	Allowance = "Folderd-Allowance"
	// LargeReplies, with any value, says that the client accepts a reply of more than 4 MiB.
	LargeReplies = "Folderd-Large-Replies"
	// IDToken holds the ID token that came with the caller's JWT. The service reads only the name in it.
	IDToken = "Folderd-Id-Token"
)

// JWTCredential is the credential of every JWT, where a token has its id.
const JWTCredential = "oidc"

// JWTUserPrefix and a JWT's subject make its user.
const JWTUserPrefix = "oidc:"

const prefix = "Accountability-"

// Delegate writes the headers by which a delegate speaks for a user.
func Delegate(h *connect.Header, a *folderv1.Accountability, credential string) {
	set := func(name, value string) {
		if value != "" {
			h.Set(name, value)
		}
	}
	roles := make([]string, len(a.GetRoles()))
	for i, role := range a.GetRoles() {
		roles[i] = url.PathEscape(role)
	}
	set(prefix+"Tenant", url.PathEscape(a.GetTenant()))
	set(prefix+"User", url.PathEscape(a.GetUser()))
	set(prefix+"Role", url.PathEscape(a.GetRole()))
	set(prefix+"Roles", strings.Join(roles, ","))
	set(prefix+"Admin", strconv.FormatBool(a.GetAdmin()))
	set(prefix+"Ip", url.PathEscape(a.GetIp()))
	set(prefix+"User-Agent", url.PathEscape(a.GetUserAgent()))
	set(prefix+"Origin", url.PathEscape(a.GetOrigin()))
	set(prefix+"Credential", url.PathEscape(credential))
}

// Delegated reads what Delegate wrote. Without such headers it returns nil.
func Delegated(h *connect.Header) (a *folderv1.Accountability, credential string, err error) {
	for name, values := range h.All() {
		field, ok := strings.CutPrefix(name, prefix)
		if !ok {
			continue
		}
		if a == nil {
			a = &folderv1.Accountability{}
		}
		if field == "Roles" {
			values = strings.Split(strings.Join(values, ","), ",")
		} else if len(values) > 1 {
			return nil, "", fault.InvalidPayload.Errorf("the header %s is repeated", fault.Quote(name)).
				WithRepair("send it once")
		}
		for _, encoded := range values {
			value, err := url.PathUnescape(strings.TrimSpace(encoded))
			if err != nil || value != Clean(value) {
				return nil, "", fault.InvalidPayload.Errorf(
					"the header %s must be percent-encoded UTF-8 of at most %d bytes, without control characters",
					fault.Quote(name), maxText)
			}
			switch field {
			case "Tenant":
				a.Tenant = value
			case "User":
				a.User = value
			case "Role":
				a.Role = value
			case "Roles":
				if value != "" {
					a.Roles = append(a.Roles, value)
				}
			case "Admin":
				if value != "true" && value != "false" {
					return nil, "", fault.InvalidPayload.Errorf("the header %s must be true or false", name)
				}
				a.Admin = value == "true"
			case "Ip":
				a.Ip = value
			case "User-Agent":
				a.UserAgent = value
			case "Origin":
				a.Origin = value
			case "Credential":
				credential = value
			default:
				return nil, "", fault.InvalidPayload.Errorf("there is no header %s", fault.Quote(name)).
					WithRepair("check its spelling")
			}
		}
	}
	return a, credential, nil
}

const maxText = 1024

// Clean makes a client's header value fit to store: valid UTF-8, short, no control characters.
func Clean(value string) string {
	if len(value) > maxText || !utf8.ValidString(value) {
		value = strings.ToValidUTF8(value[:min(len(value), maxText)], "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, value)
}

// Bearer returns the token of an Authorization header, or "".
func Bearer(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// ClientIP returns the address of the client behind peer ("host:port"). It follows X-Forwarded-For
// from the right, and only through trusted proxies, since the client writes the rest.
func ClientIP(peer string, forwardedFor []string, trusted []netip.Prefix) string {
	addrPort, err := netip.ParseAddrPort(peer)
	if err != nil {
		return ""
	}
	addr := addrPort.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		if !slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(addr) }) {
			break
		}
		next, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			break
		}
		addr = next.Unmap().WithZone("")
	}
	return addr.String()
}
