package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"

	"github.com/folderd/folderd/internal/weburl"
)

// parseOrigins spells each origin as a browser does in its Origin header.
func parseOrigins(texts []string) ([]string, error) {
	var origins []string
	for _, text := range texts {
		u, err := url.Parse(strings.ToLower(strings.TrimSpace(text)))
		if err != nil || !isOrigin(u) {
			return nil, fmt.Errorf("%q is not an origin; "+
				"name each one in full, without a path or a wildcard, as in https://app.example.com", text)
		}
		origins = append(origins, weburl.Origin(u))
	}
	return origins, nil
}

func isOrigin(u *url.URL) bool {
	plainHost := u.Host != "" && !strings.ContainsFunc(u.Host, func(r rune) bool { return r == '*' || r > '~' })
	return u.Scheme != "" && plainHost && strings.TrimSuffix(u.String(), "/") == u.Scheme+"://"+u.Host
}

// allowOrigins lets pages from these origins call RPC and MCP. Other routes stay closed to them, and
// cookies are never allowed, so a page can do only what its own token can.
func allowOrigins(origins []string, next http.Handler) http.Handler {
	if len(origins) == 0 { // which package cors would take to mean every origin
		return next
	}
	open := cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"*"},
		MaxAge:         2 * 60 * 60,
	}).Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if strings.HasPrefix(path, "/folder.v1.") || path == weburl.MCPPath ||
			strings.HasPrefix(path, weburl.ResourceMetadataPath) {
			open.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}
