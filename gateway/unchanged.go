package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
)

// A refused write ends with "Nothing was changed." This file keeps that true when hooks write too.
//
// Any RPC with side effects sets Caller.mayHaveWritten before it is sent. The built-in tools are the
// exception: each sends one atomic write, so it sets the flag only once it knows how that went.

type atomicWriteKey struct{}

// defineAtomic is Define for a built-in tool that writes.
func defineAtomic[In any](tool Tool, handle func(context.Context, *Call, In) (*Result, error)) Tool {
	return Define(tool, func(ctx context.Context, call *Call, in In) (*Result, error) {
		result, err := handle(context.WithValue(ctx, atomicWriteKey{}, true), call, in)
		if isUncertain(err) || (err == nil && (result.Change != "" || result.draft != nil || result.proposal != nil)) {
			call.mayHaveWritten.Store(true)
		}
		return result, err
	})
}

func (c *Caller) noteRPC(ctx context.Context, spec connect.Spec) {
	if spec.IdempotencyLevel != connect.IdempotencyNoSideEffects && ctx.Value(atomicWriteKey{}) == nil {
		c.mayHaveWritten.Store(true)
	}
}

// isUncertain reports whether a write that failed with err may have been stored all the same.
func isUncertain(err error) bool {
	if rpc, ok := errors.AsType[*connect.Error](err); ok && len(rpc.Details()) == 0 {
		return true // it did not come from the service, but from something on the way
	}
	reasons := []fault.Reason{fault.Unavailable, fault.Timeout, fault.Canceled, fault.Internal, fault.Unauthenticated}
	return slices.ContainsFunc(reasons, func(reason fault.Reason) bool { return reason.Is(err) })
}

// addNoChangeNote tells the caller of a write that was refused whether the call left any trace.
func (c *Caller) addNoChangeNote(failure *fault.Error) {
	note := ". Nothing was changed."
	if c.mayHaveWritten.Load() {
		note = ". A hook may have made changes before this refusal; folder_history lists any."
	}
	last := &failure.Repair
	if *last == "" {
		last = &failure.Problem
	}
	*last = strings.TrimSuffix(*last, ".") + note
}
