package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/folderd/folderd/gateway/internal/message"
)

// Before revision 2026-07-28, a client cancels a call over HTTP with a notification in another request.
// The SDK acts on that only within a session that it keeps, so the gateway matches the two itself.

const sessionHeader = "Mcp-Session-Id"

// errWithdrawn says that the client has canceled a call by a notification, and so expects no reply.
var errWithdrawn = errors.New("the client has canceled the call")

// A callKey is a call as its client names it. Clients number their calls alike and may share a token, so
// each handshake is given a session id to send back. The gateway keeps nothing about a session.
type callKey struct{ tenant, user, credential, session, id string }

// cancellable holds the HTTP requests in flight by the ids of their calls.
type cancellable struct {
	mu       sync.Mutex
	requests map[callKey][]*context.CancelCauseFunc
}

// track returns a context that ends when the client hangs up or cancels one of the request's calls. It also
// carries out the cancellations in the request. Call done once the request is answered.
func (c *cancellable) track(
	w http.ResponseWriter, r *http.Request, who *identity, body message.Envelope,
) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	key := callKey{
		tenant: who.accountability.GetTenant(), user: who.accountability.GetUser(), credential: who.credential,
		session: r.Header.Get(sessionHeader),
	}
	var calls []callKey
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range body.Messages() {
		switch m.Method() {
		case "initialize":
			w.Header().Set(sessionHeader, rand.Text())
		case "tools/call":
			key.id = string(m.Members["id"])
			c.requests[key] = append(c.requests[key], &cancel)
			calls = append(calls, key)
		case "notifications/cancelled":
			key.id = string(m.Params["requestId"])
			for _, cancelOther := range c.requests[key] {
				(*cancelOther)(errWithdrawn)
			}
		}
	}
	return ctx, func() {
		cancel(nil)
		c.forget(calls, &cancel)
	}
}

func (c *cancellable) forget(calls []callKey, request *context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range calls {
		c.requests[key] = slices.DeleteFunc(c.requests[key], func(other *context.CancelCauseFunc) bool {
			return other == request
		})
		if len(c.requests[key]) == 0 {
			delete(c.requests, key)
		}
	}
}
