// Package weburl reads and spells the addresses of HTTP servers.
package weburl

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// The paths at which a gateway is mounted.
const (
	MCPPath              = "/mcp"
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
)

// Parse accepts only an http or https URL that has a host.
func Parse(text string) (_ *url.URL, ok bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// ParsePublic reads the base URL by which clients know a server, for which the address of its MCP endpoint
// will do. No text gives an empty URL.
func ParsePublic(text string) (*url.URL, error) {
	u, ok := Parse(strings.TrimSuffix(strings.TrimSuffix(text, "/"), MCPPath))
	if !ok && text != "" {
		return nil, fmt.Errorf("the public URL %q must look like https://folderd.example.com", text)
	}
	return u, nil
}

// Base returns the base URL by which a request's sender knows the server. That is the public URL, unless it is
// nil or empty.
func Base(r *http.Request, public *url.URL) string {
	switch {
	case public != nil && public.Host != "":
		return public.String()
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// Origin spells a URL's origin as a browser does in its Origin header.
func Origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
