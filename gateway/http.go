package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/folderd/folderd/gateway/internal/message"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ServeHTTP serves stateless Streamable HTTP. Mount it at /mcp and, with an Issuer, at and under
// /.well-known/oauth-protected-resource.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, weburl.ResourceMetadataPath) {
		g.serveMetadata(w, r)
		return
	}
	ctx := telemetry.Extract(r.Context(), r.Header)
	requestID := telemetry.RequestID(r.Header.Get(wire.RequestID))
	w.Header().Set(wire.RequestID, requestID)

	var body message.Envelope
	who, status, err := g.admitRequest(ctx, w, r, requestID)
	if err == nil {
		body, status, err = readBody(w, r)
	}
	if err != nil {
		ctx, call := g.calls.Start(ctx, unknownTool, requestID)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(encodeFailure(call.End(ctx, err))) // the client may be gone
		return
	}
	g.mcp.serveHTTP(w, r.WithContext(context.WithValue(ctx, identityKey{}, who)), who, body)
}

// admitRequest says who makes a request, or else gives the HTTP status and the reason to refuse it.
func (g *Gateway) admitRequest(
	ctx context.Context, w http.ResponseWriter, r *http.Request, requestID string,
) (*identity, int, error) {
	if g.isDNSRebinding(r) {
		return nil, http.StatusForbidden, fault.Forbidden.
			Errorf("the host %s is not this server's", fault.Quote(r.Host)).
			WithRepair("use its own address, or have the operator set --public-url")
	}
	if g.origins.Check(r) != nil {
		return nil, http.StatusForbidden, fault.Forbidden.
			Errorf("a web page of another origin may not call this server").
			WithRepair("call it from a program, or have the operator set --allow-origin")
	}
	token := wire.Bearer(r.Header.Get("Authorization"))
	if token == "" && g.config.AllowQueryToken {
		token = r.URL.Query().Get("access_token")
	}
	review, err := g.tokens.check(ctx, token, requestID)
	switch {
	case fault.Unauthenticated.Is(err):
		w.Header().Set("WWW-Authenticate", g.challenge(r, token != ""))
		return nil, http.StatusUnauthorized, err
	case err != nil:
		w.Header().Set("Retry-After", "1")
		return nil, http.StatusServiceUnavailable, err
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, fault.InvalidPayload.
			Errorf("this server keeps no sessions or streams").
			WithRepair("POST each JSON-RPC message")
	case !acceptsJSON(r.Header):
		return nil, http.StatusNotAcceptable, fault.InvalidPayload.Errorf("replies are JSON").
			WithRepair("send Accept: application/json")
	case !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/json"):
		return nil, http.StatusUnsupportedMediaType, fault.InvalidPayload.Errorf("requests are JSON").
			WithRepair("send Content-Type: application/json")
	case r.ContentLength > wire.MaxRequestBytes:
		return nil, http.StatusRequestEntityTooLarge, errTooLarge()
	}
	user := review.GetAccountability()
	if review.GetCredential() == wire.JWTCredential {
		token = ""
	}
	who := &identity{credential: review.GetCredential(), token: token, requestID: requestID}
	who.accountability = &folderv1.Accountability{
		Tenant:    user.GetTenant(),
		User:      user.GetUser(),
		Role:      user.GetRole(),
		Roles:     user.GetRoles(),
		Admin:     user.GetAdmin(),
		Ip:        wire.ClientIP(r.RemoteAddr, r.Header.Values("X-Forwarded-For"), g.config.TrustedProxies),
		UserAgent: wire.Clean(r.UserAgent()),
		Origin:    wire.Clean(r.Header.Get("Origin")),
	}
	return who, 0, nil
}

func errTooLarge() error {
	return fault.LimitExceeded.Errorf("the request is larger than the limit of %d MiB", wire.MaxRequestBytes>>20).
		WithRepair("send it in smaller parts")
}

// isDNSRebinding reports whether a foreign name has led a browser to a loopback socket. Such a request
// looks same-origin, so only its Host gives it away.
func (g *Gateway) isDNSRebinding(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() {
		return false
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	_, err := netip.ParseAddr(host)
	return err != nil && !strings.EqualFold(host, "localhost") && !strings.EqualFold(host, g.publicURL.Hostname())
}

func acceptsJSON(h http.Header) bool {
	accept := strings.ToLower(strings.Join(h.Values("Accept"), ","))
	for item := range strings.SplitSeq(accept, ",") {
		switch media, _, _ := strings.Cut(item, ";"); strings.TrimSpace(media) {
		case "application/json", "application/*", "*/*":
			return true
		}
	}
	return accept == ""
}

// challenge is the WWW-Authenticate header of RFC 6750, with RFC 9728's pointer to the metadata.
func (g *Gateway) challenge(r *http.Request, hadToken bool) string {
	challenge := `Bearer realm="folderd"`
	if hadToken {
		challenge += `, error="invalid_token"`
	}
	if g.config.Issuer != "" {
		metadata := weburl.Base(r, g.publicURL) + weburl.ResourceMetadataPath + weburl.MCPPath
		challenge += fmt.Sprintf(", resource_metadata=%q", metadata)
	}
	if len(g.config.Scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(g.config.Scopes, " "))
	}
	return challenge
}

func (g *Gateway) serveMetadata(w http.ResponseWriter, r *http.Request) {
	rest := strings.TrimPrefix(r.URL.Path, weburl.ResourceMetadataPath)
	if g.config.Issuer == "" || (rest != "" && rest != weburl.MCPPath) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	metadata := map[string]any{
		"resource":                 weburl.Base(r, g.publicURL) + weburl.MCPPath,
		"resource_name":            "folderd",
		"authorization_servers":    []string{g.config.Issuer},
		"bearer_methods_supported": []string{"header"},
	}
	if len(g.config.Scopes) > 0 {
		metadata["scopes_supported"] = g.config.Scopes
	}
	_ = json.NewEncoder(w).Encode(metadata) // the client may be gone
}
