package client

import (
	"context"
	"errors"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ReasonOf says why a call failed. A service that cannot be reached gives REASON_UNAVAILABLE.
// For nil, and for an error that did not come from a call, it returns REASON_UNSPECIFIED.
func ReasonOf(err error) folderv1.Reason { return DetailOf(err).GetReason() }

// DetailOf returns what a program needs to act on a failed call: the reason, the failing step, a
// preview, the value to confirm with, a proposal. It returns nil if err did not come from a call.
func DetailOf(err error) *folderv1.ErrorDetail {
	if _, ok := errors.AsType[*connect.Error](err); !ok {
		return nil
	}
	failure := fault.From(err)
	detail := proto.CloneOf(failure.Detail)
	detail.Repair = failure.Repair
	return detail
}

// contextError is the error of a call whose context has ended. It wraps the context's own error.
func contextError(ctx context.Context) error {
	code := connect.CodeCanceled
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		code = connect.CodeDeadlineExceeded
	}
	return connect.NewError(code, ctx.Err().Error()).WithCause(ctx.Err())
}
