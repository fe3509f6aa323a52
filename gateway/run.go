package gateway

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

// runBuiltIn runs one of the gateway's own handlers, which stop when their context ends.
func (c *Call) runBuiltIn(ctx context.Context, timeout time.Duration, handler Handler) (*Result, error) {
	return runWithin(ctx, timeout, func(ctx context.Context) (*Result, error) { return handler(ctx, c) })
}

func (c *Call) runHook(ctx context.Context, timeout time.Duration, handler Handler) (*Result, error) {
	return runHook(ctx, timeout, func(ctx context.Context) (*Result, error) { return handler(ctx, c) })
}

// runHook turns a hook's panic into an error, and returns at the time limit even if the hook ignores ctx.
func runHook[T any](ctx context.Context, timeout time.Duration, hook func(context.Context) (T, error)) (T, error) {
	return runWithin(ctx, timeout, func(ctx context.Context) (none T, _ error) {
		type outcome struct {
			value T
			err   error
		}
		done := make(chan outcome, 1)
		go func() {
			defer func() {
				if p := recover(); p != nil {
					done <- outcome{err: panicked(p)}
				}
			}()
			value, err := hook(ctx)
			done <- outcome{value, err}
		}()
		select {
		case o := <-done:
			return o.value, o.err
		case <-ctx.Done():
			return none, ctx.Err()
		}
	})
}

// runWithin gives work a time limit, and fails it if its context has ended by the time it returns.
func runWithin[T any](
	ctx context.Context, timeout time.Duration, work func(context.Context) (T, error),
) (none T, _ error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	value, err := work(ctx)
	switch {
	case ctx.Err() == nil: // A guard that gave up at its deadline without an error has not approved the call.
		return value, err
	case timeout > 0 && fault.Timeout.Is(ctx.Err()):
		return none, fault.Timeout.Errorf("the call ran out of time (the limit is %v)", timeout).
			WithRepair("ask for less at once, and retry a write with the same request_id").Because(ctx.Err())
	}
	if revoked := context.Cause(ctx); fault.Unauthenticated.Is(revoked) {
		return none, revoked
	}
	return none, ctx.Err() // Any other cause, such as the end of the input, only says how the client left.
}

func panicked(p any) error { return fmt.Errorf("panic: %v\n%s", p, debug.Stack()) }
