package gateway

import (
	"context"
	"crypto/sha256"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

const (
	maxTokenBytes = 16384 // what ReviewToken takes
	reviewTimeout = 5 * time.Second
)

// identity is an authenticated client, for one HTTP request or one stdio session.
type identity struct {
	accountability *folderv1.Accountability
	credential     string
	requestID      string // empty on stdio, where each call gets its own
	ownsToken      bool   // the gateway's token is this user's, not a delegate's
	agent          bool   // the client is an agent, whatever its credential
	token          string // the bearer token of an HTTP request, unless it expires by itself and cannot be revoked
	// present ends when the client has gone, or over HTTP has canceled its request.
	present context.Context
}

func (who *identity) onStdio() bool { return who.requestID == "" }

type identityKey struct{}

// A tokenChecker asks the service whose a token is, and remembers the answer briefly.
type tokenChecker struct {
	access folderv1connect.AccessServiceClient
	cache  cache.Cache[*folderv1.ReviewTokenResponse] // by the token's digest
}

func newTokenChecker(access folderv1connect.AccessServiceClient) *tokenChecker {
	answers := cache.New[*folderv1.ReviewTokenResponse](10_000, wire.CredentialMaxAge)
	return &tokenChecker{access: access, cache: answers}
}

// check fails with Unauthenticated only when the token is at fault, since a client that hears
// that throws its token away.
func (c *tokenChecker) check(ctx context.Context, token, requestID string) (*folderv1.ReviewTokenResponse, error) {
	if token == "" || len(token) > maxTokenBytes || !utf8.ValidString(token) {
		return nil, fault.Unauthenticated.Errorf("send the header Authorization: Bearer TOKEN, " +
			"with a token from: folderd token create")
	}
	ask := func(ctx context.Context) (*folderv1.ReviewTokenResponse, error) {
		ctx, info := connect.NewClientContext(ctx)
		info.RequestHeader().Set(wire.RequestID, requestID)
		telemetry.Inject(ctx, info.RequestHeader())
		return c.access.ReviewToken(ctx, &folderv1.ReviewTokenRequest{Token: token})
	}
	digest := sha256.Sum256([]byte(token))
	answer, err := c.cache.Load(ctx, string(digest[:]), reviewTimeout, ask)
	switch {
	case err != nil:
		return nil, fault.Unavailable.Errorf("%s, so your token could not be checked", whyUnchecked(err)).
			WithRepair("retry shortly, and if it lasts have the operator read the gateway's log").Because(err)
	case answer.GetAccountability() == nil:
		return nil, fault.Unauthenticated.Errorf("%s", answer.GetRefusal())
	case answer.GetExpiresAt() != nil && !time.Now().Before(answer.GetExpiresAt().AsTime()):
		return nil, fault.Unauthenticated.Errorf("the token has expired").WithRepair("get a new one")
	}
	return answer, nil
}

// revocationCheckInterval is how often a running call asks whether its token still works.
const revocationCheckInterval = 500 * time.Millisecond

// whileWanted returns a context that also ends when the client has gone or its token is revoked. The service
// ends its own part of such a call, but knows nothing of a hook's.
func (c *tokenChecker) whileWanted(ctx context.Context, who *identity) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopWatching := context.AfterFunc(who.present, func() { cancel(nil) })
	stopChecking := func() {}
	if who.token != "" {
		stopChecking = every(revocationCheckInterval, func(time.Duration) {
			go func() { // The call's end does not wait for a service that is slow to answer.
				if _, err := c.check(ctx, who.token, who.requestID); fault.Unauthenticated.Is(err) {
					cancel(err)
				}
			}()
		})
	}
	return ctx, func() {
		stopWatching()
		stopChecking()
		cancel(nil)
	}
}

// whyUnchecked names the part that kept a token from being reviewed.
func whyUnchecked(err error) string {
	switch {
	case fault.Unavailable.Is(err): // the service itself, or its database
		return fault.From(err).Problem
	case fault.Timeout.Is(err):
		return "the folder service does not answer"
	case fault.Unauthenticated.Is(err), fault.Forbidden.Is(err):
		return "the folder service refuses the gateway's own token"
	}
	return "the folder service failed"
}
