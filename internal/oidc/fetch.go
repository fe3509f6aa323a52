package oidc

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/folderd/folderd/internal/fault"
)

const (
	fetchTimeout   = 4 * time.Second // a gateway waits 5 s for the review of a token
	maxKeySetBytes = 1 << 20
)

// keySet is what an issuer publishes.
type keySet struct {
	issuer   string
	keys     []jose.JSONWebKey
	endpoint oauth2.Endpoint
}

// signerOf returns the key that signed a JWT, or nil. A JWT need not name its key.
func (s keySet) signerOf(jwt *jose.JSONWebSignature) crypto.PublicKey {
	keyID := jwt.Signatures[0].Header.KeyID
	for _, key := range s.keys {
		if keyID != "" && keyID != key.KeyID {
			continue
		}
		if _, err := jwt.Verify(key); err == nil {
			return key.Key
		}
	}
	return nil
}

// fetchKeySet reads an issuer's discovery document, and then the keys to which that points.
func fetchKeySet(ctx context.Context, issuer string) (keySet, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	provider, err := oidc.NewProvider(ctx, issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		if strings.TrimSuffix(mismatch.Discovered, "/") != strings.TrimSuffix(issuer, "/") {
			return keySet{}, fault.Unavailable.Errorf("the OIDC issuer at %s calls itself %s",
				issuer, fault.Quote(mismatch.Discovered)).
				WithRepair("have the operator correct --oidc-issuer").Because(err)
		}
		// With or without the slash, the document has the same address, so this is the same issuer.
		issuer = mismatch.Discovered
		provider, err = oidc.NewProvider(ctx, issuer)
	}
	var document struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err == nil {
		err = provider.Claims(&document)
	}
	if err != nil {
		return keySet{}, errUnreachable(fmt.Errorf("reading the discovery document of %s: %w", issuer, err))
	}
	keys, err := fetchKeys(ctx, document.KeysURL)
	if err != nil {
		return keySet{}, errUnreachable(fmt.Errorf("reading the keys at %s: %w", document.KeysURL, err))
	}
	return keySet{issuer: issuer, keys: keys, endpoint: provider.Endpoint()}, nil
}

func errUnreachable(cause error) error {
	return fault.Unavailable.Errorf("the OIDC issuer cannot be reached").
		WithRepair("retry shortly, and if it lasts have the operator check --oidc-issuer").Because(cause)
}

// fetchKeys leaves out the keys that it cannot read, since a set may hold kinds meant for others.
func fetchKeys(ctx context.Context, url string) ([]jose.JSONWebKey, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Cache-Control", "no-cache")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeySetBytes)).Decode(&set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, errors.New("the reply is not a key set")
	}
	var keys []jose.JSONWebKey
	for _, encoded := range set.Keys {
		var key jose.JSONWebKey
		if json.Unmarshal(encoded, &key) == nil && key.IsPublic() {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
