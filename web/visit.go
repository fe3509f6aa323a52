package web

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"connectrpc.com/connect/v2"
	"github.com/google/uuid"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// A visit is one request for a page.
type visit struct {
	site      *site
	request   *http.Request
	response  http.ResponseWriter
	ctx       context.Context
	query     url.Values
	requestID string
	clock     clock
	// idToken is set only as the visitor comes back from the issuer.
	idToken string

	// The rest is set once the visitor's token has been accepted.
	me      *folderv1.WhoAmIResponse
	folders folderv1connect.FolderServiceClient
	reviews folderv1connect.ReviewServiceClient
	access  folderv1connect.AccessServiceClient
	files   folderv1connect.FileServiceClient
	names   map[string]string // by user
}

// anyone serves a page that needs no sign-in. An error becomes a page that says what to do next.
func (s *site) anyone(page func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{
			site: s, request: r, response: w, ctx: r.Context(), query: r.URL.Query(),
			requestID: telemetry.RequestID(r.Header.Get(wire.RequestID)),
			clock:     clock{now: s.config.Clock(), zone: zoneOf(r)},
		}
		w.Header().Set(wire.RequestID, v.requestID)
		err := v.readForm()
		if err == nil {
			err = page(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

func (v *visit) readForm() error {
	if v.request.Method == http.MethodPost && v.request.ParseForm() != nil {
		return fault.InvalidPayload.Errorf("the form is damaged or too long").
			WithRepair("go back, shorten what you typed, and send it again")
	}
	for _, values := range []url.Values{v.query, v.request.PostForm} {
		for _, texts := range values {
			for i, text := range texts {
				texts[i] = strings.ToValidUTF8(text, "\uFFFD")
			}
		}
	}
	return nil
}

// client returns a client that calls with the token, and tells history where the visitor is.
func (v *visit) client(token string) *connect.Client {
	r := v.request
	address := wire.ClientIP(r.RemoteAddr, r.Header.Values("X-Forwarded-For"), v.site.config.TrustedProxies)
	return connect.NewClient(v.site.transport, func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			call, _ := connect.CallInfoForClientContext(ctx)
			h := call.RequestHeader()
			h.Set("Authorization", "Bearer "+token)
			h.Set(wire.RequestID, v.requestID)
			h.Set("X-Forwarded-For", address)
			h.Set("User-Agent", r.UserAgent())
			h.Set("Origin", r.Header.Get("Origin"))
			h.Set(wire.IDToken, v.idToken)
			return next(ctx, spec)
		}
	})
}

// id returns the id in the page's address.
func (v *visit) id() (string, error) {
	id, err := uuid.Parse(v.request.PathValue("id"))
	if err != nil {
		return "", noPage(v)
	}
	return id.String(), nil
}

// root leads from the page to /ui/. Links are relative, so they hold under any path that a proxy adds.
func (v *visit) root() string {
	if depth := strings.Count(strings.TrimPrefix(v.request.URL.EscapedPath(), prefix), "/"); depth > 0 {
		return strings.Repeat("../", depth)
	}
	return "./"
}

// redirect sends the browser to an address below /ui/.
func (v *visit) redirect(address string) error {
	v.response.Header().Set("Location", v.root()+address) // http.Redirect would make it absolute.
	v.response.WriteHeader(http.StatusSeeOther)
	return nil
}

// link returns the address of this page with some parameters set, given as names and values in turn. An
// empty value removes its parameter.
func (v *visit) link(pairs ...string) string {
	query := maps.Clone(v.query)
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return "?" + query.Encode()
}

// here returns the address of this page below /ui/.
func (v *visit) here() string {
	return strings.TrimPrefix(v.request.URL.EscapedPath(), prefix) + strings.TrimSuffix(v.link(), "?")
}

// nextPage returns the link to the page of a list that a token leads to, or "" if there is no token.
func (v *visit) nextPage(token string) string {
	if token == "" {
		return ""
	}
	return v.link("page", token)
}

// logWrite records a decision or an undo. The service leaves that to callers in its own process.
func (v *visit) logWrite(action, id string, err error) {
	code := "OK"
	if err != nil {
		code = fault.From(err).Code()
	}
	who := v.me.GetAccountability()
	v.site.config.Logger.InfoContext(v.ctx, "review", "action", action, "id", id, "code", code,
		"tenant", who.GetTenant(), "user", who.GetUser(), "request_id", v.requestID)
}
