// Package web serves the review pages, on which a person reads and decides proposals, looks through the
// tree and undoes changes.
//
// It has no rules of its own and keeps no state. Each page is made from RPCs that carry the visitor's token.
package web

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/oidc"
	"github.com/folderd/folderd/internal/weburl"
)

// Config configures the pages. Its zero value works.
type Config struct {
	// PublicURL is the base URL by which browsers know the server, if a proxy stands in front of it.
	PublicURL string
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Issuer, if it has a client for the pages, is where a person can sign in.
	Issuer *oidc.Verifier
	// Clock tells the time from which "3 hours ago" is counted. It defaults to time.Now.
	Clock func() time.Time
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

const (
	prefix = "/ui/"
	// maxFormBytes has room for a comment of 4,096 characters, and for the longest path.
	maxFormBytes = 128 << 10

	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

//go:embed templates static
var files embed.FS

// A site is the pages of one server.
type site struct {
	config    Config
	transport connect.Transport
	public    *url.URL
	templates templates
}

// Mount serves the pages under /ui/, and leads / there. They call the service through the transport.
func Mount(mux *http.ServeMux, transport connect.Transport, config Config) error {
	public, err := weburl.ParsePublic(config.PublicURL)
	if err != nil {
		return err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Clock == nil {
		config.Clock = time.Now
	}
	s := &site{config: config, transport: transport, public: public}
	if s.templates, err = parseTemplates(); err != nil {
		return err
	}
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(s.anyone(refuseOtherOrigin))
	if public.Host != "" { // A proxy may pass on another Host than the one in the browser's Origin.
		if err := origins.AddTrustedOrigin(weburl.Origin(public)); err != nil {
			return err
		}
	}
	mux.Handle(prefix, withSafetyHeaders(http.MaxBytesHandler(origins.Handler(s.routes()), maxFormBytes)))
	toPages := http.RedirectHandler(public.EscapedPath()+prefix, http.StatusFound)
	mux.Handle("GET /{$}", toPages)
	mux.Handle("GET /ui", toPages)
	return nil
}

// routes has each form post to the address of its own page, so that signing in again can lead back there.
func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /ui/{$}", s.signedIn(listProposals))
	mux.Handle("GET /ui/proposals/{id}", s.signedIn(showProposal))
	mux.Handle("POST /ui/proposals/{id}", s.signedIn(decideProposal))
	mux.Handle("GET /ui/folders", s.signedIn(showFolders))
	mux.Handle("GET /ui/history", s.signedIn(listChanges))
	mux.Handle("GET /ui/changes/{id}", s.signedIn(showChange))
	mux.Handle("GET /ui/changes/{id}/undo", s.signedIn(previewUndo))
	mux.Handle("POST /ui/changes/{id}/undo", s.signedIn(undo))
	mux.Handle("GET /ui/sign-in", s.anyone(func(v *visit) error { return v.redirect("") }))
	mux.Handle("POST /ui/sign-in", s.anyone(signIn))
	if s.config.Issuer.SignsIn() {
		mux.Handle("GET /ui/issuer", s.anyone(leaveForIssuer))
		mux.Handle("GET /ui/callback", s.anyone(returnFromIssuer))
	}
	mux.Handle("POST /ui/sign-out", s.anyone(signOut))
	mux.Handle("GET /ui/static/{name}", s.anyone(serveStatic))
	mux.Handle(prefix, s.signedIn(noPage))
	return mux
}

func withSafetyHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func serveStatic(v *visit) error {
	name := "static/" + v.request.PathValue("name")
	content, err := files.ReadFile(name)
	if err != nil {
		return noPage(v)
	}
	v.response.Header().Set("Cache-Control", "no-cache")
	v.response.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeFileFS(v.response, v.request, files, name)
	return nil
}

func noPage(*visit) error {
	return fault.NotFound.Errorf("there is no page at this address").
		WithRepair("check that the link was copied whole")
}

func refuseOtherOrigin(*visit) error {
	return fault.Forbidden.Errorf("nothing was changed, because this form was sent from another site").
		WithRepair("open the page here and send it again, or have the operator set --public-url for the proxy")
}
