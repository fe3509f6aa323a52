package oidc

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/folderd/folderd/internal/fault"
)

const (
	// keysMaxAge is how long a key that the issuer has withdrawn may still be accepted.
	keysMaxAge = time.Minute
	// askAgainAfter is how long a key id that has caused a fetch causes no other.
	askAgainAfter = 10 * time.Second
	// Anyone can make up key ids, so past a burst there is at most one fetch in each interval.
	fetchBurst    = 5
	fetchInterval = 2 * time.Second
)

// keyCache keeps an issuer's keys. The one in go-oidc does not serve here: it fetches again for
// every bad signature, and never lets a key expire.
type keyCache struct {
	issuer  string
	logger  *slog.Logger
	now     func() time.Time
	limiter *rate.Limiter
	fetches singleflight.Group

	mu       sync.Mutex
	state    keyState
	askedFor map[string]time.Time // when each key id last caused a fetch that succeeded
}

// keyState is what the fetches so far have brought.
type keyState struct {
	keySet            // from the last fetch that succeeded
	fetched time.Time // when the last fetch ended
	err     error     // why the last fetch failed
}

func newKeyCache(issuer string, logger *slog.Logger) *keyCache {
	return &keyCache{
		issuer: issuer, logger: logger, now: time.Now,
		limiter: rate.NewLimiter(rate.Every(fetchInterval), fetchBurst), askedFor: map[string]time.Time{},
	}
}

// signerOf returns the issuer's key that signed a JWT, or nil if none did, and the issuer's name as
// its JWTs spell it. It fails if it cannot tell, because the keys cannot be fetched.
func (c *keyCache) signerOf(
	ctx context.Context, jwt *jose.JSONWebSignature,
) (key crypto.PublicKey, issuer string, err error) {
	keyID := jwt.Signatures[0].Header.KeyID
	c.mu.Lock()
	state, asked := c.state, c.askedFor[keyID]
	c.mu.Unlock()

	key = state.signerOf(jwt)
	expired := c.now().Sub(state.fetched) >= keysMaxAge
	switch {
	case key != nil && !expired:
		return key, state.issuer, nil
	case key != nil && state.err != nil:
		// The issuer was down at the last try, so this caller does not wait for the next.
		c.refresh(ctx, keyID)
		return key, state.issuer, nil
	case key == nil && c.now().Sub(asked) < askAgainAfter:
		return nil, "", nil
	}

	<-c.refresh(ctx, keyID)
	state = c.current()
	key = state.signerOf(jwt)
	if key != nil {
		return key, state.issuer, nil
	}
	return nil, "", state.err
}

// endpoint returns the addresses at which the issuer signs a person in.
func (c *keyCache) endpoint(ctx context.Context) (oauth2.Endpoint, error) {
	state := c.current()
	if state.endpoint.AuthURL == "" || c.now().Sub(state.fetched) >= keysMaxAge {
		<-c.refresh(ctx, "")
		state = c.current()
	}
	if state.endpoint.AuthURL == "" {
		return oauth2.Endpoint{}, cmp.Or(state.err, errUnreachable(errors.New("it names no authorization endpoint")))
	}
	return state.endpoint, nil
}

func (c *keyCache) current() keyState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// refresh starts a fetch on behalf of a key id, unless one is in progress or there have been too many.
// A fetch that fails leaves the keys as they are, so that an outage of the issuer locks no one out.
func (c *keyCache) refresh(ctx context.Context, keyID string) <-chan singleflight.Result {
	return c.fetches.DoChan("", func() (any, error) {
		if !c.limiter.AllowN(c.now(), 1) {
			return nil, nil
		}
		set, err := fetchKeySet(context.WithoutCancel(ctx), c.issuer)

		c.mu.Lock()
		defer c.mu.Unlock()
		now := c.now()
		c.state.fetched, c.state.err = now, err
		if err != nil {
			c.logger.Warn("could not fetch the OIDC issuer's keys; those already known stay in use",
				"cause", fault.From(err).Cause)
			return nil, nil
		}
		if set.issuer != c.issuer && set.issuer != c.state.issuer {
			c.logger.Warn("the OIDC issuer's name differs by a slash, which MCP clients may refuse; "+
				"correct --oidc-issuer", "name", set.issuer)
		}
		c.state.keySet = set
		maps.DeleteFunc(c.askedFor, func(_ string, at time.Time) bool { return now.Sub(at) >= askAgainAfter })
		c.askedFor[keyID] = now
		return nil, nil
	})
}
