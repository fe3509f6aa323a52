package server

import (
	"context"
	"math/rand/v2"
	"net"
	"time"
)

type retireAtKey struct{}

// withMaxAge returns an http.Server's ConnContext, which notes when each connection is to be retired.
// That is up to a tenth early, so that clients which connected together do not all reconnect together.
func withMaxAge(maxAge time.Duration) func(context.Context, net.Conn) context.Context {
	if maxAge <= 0 {
		return nil
	}
	return func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, retireAtKey{}, time.Now().Add(maxAge-rand.N(maxAge/10+1)))
	}
}

// isPastMaxAge reports whether a request came on a connection that is to be retired.
func isPastMaxAge(ctx context.Context) bool {
	retireAt, limited := ctx.Value(retireAtKey{}).(time.Time)
	return limited && !time.Now().Before(retireAt)
}
