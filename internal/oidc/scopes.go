package oidc

import (
	"fmt"
	"regexp"
	"strings"
)

// scopeToken is the grammar of a scope in RFC 6749: printable ASCII without a space, quote or backslash.
var scopeToken = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// ParseScopes splits a list of OAuth scopes at spaces and commas.
func ParseScopes(list string) ([]string, error) {
	scopes := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, scope := range scopes {
		if !scopeToken.MatchString(scope) {
			return nil, fmt.Errorf("--oidc-scopes: %q is not a scope; "+
				"write them like openid,folderd, in ASCII and without quotes", scope)
		}
	}
	return scopes, nil
}
