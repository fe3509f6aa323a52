package wire

import "context"

// A Request is what the listener knows about the HTTP request for which a call runs.
type Request struct {
	// BaseURL is the scheme and host by which the client reached this process.
	BaseURL string
	// StopStream, if set, fails a read or write that waits for the client, which no context can do.
	StopStream func()
}

type requestKey struct{}

// WithRequest returns a context whose calls run for the request.
func WithRequest(ctx context.Context, request Request) context.Context {
	return context.WithValue(ctx, requestKey{}, request)
}

// RequestOf returns the request that a context names. Outside a listener that is the zero value.
func RequestOf(ctx context.Context) Request {
	request, _ := ctx.Value(requestKey{}).(Request)
	return request
}
