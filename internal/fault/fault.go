// Package fault holds folderd's one error type and its mapping to and from Connect errors.
package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Error is a failure that is safe to show to the caller.
type Error struct {
	// Problem says what is wrong.
	Problem string
	// Repair says what the caller can do about it. It may be empty.
	Repair string
	// Detail has the reason, and whatever else a program needs to act on it.
	Detail *folderv1.ErrorDetail
	// Standard is a second detail, of a type that general-purpose clients know. It may be nil.
	Standard proto.Message
	// Cause is for the log, and never reaches a caller.
	Cause error
}

// Error returns the problem and the repair as one message.
func (e *Error) Error() string {
	if e.Repair == "" {
		return e.Problem
	}
	return e.Problem + repairSeparator + e.Repair
}

const repairSeparator = "; "

func (e *Error) Unwrap() error { return e.Cause }

// Code is the reason as MCP and the logs spell it, such as "NOT_FOUND".
func (e *Error) Code() string { return strings.TrimPrefix(e.Detail.GetReason().String(), "REASON_") }

// WithRepair says what the caller can do about the error.
func (e *Error) WithRepair(format string, args ...any) *Error {
	e.Repair = fmt.Sprintf(format, args...)
	return e
}

// Because attaches the cause for the log.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// WithRequestID returns a copy that names the call, since several calls may share one failure.
func (e *Error) WithRequestID(id string) *Error {
	detail := proto.CloneOf(e.Detail)
	detail.RequestId = id
	return &Error{Problem: e.Problem, Repair: e.Repair, Detail: detail, Standard: e.Standard, Cause: e.Cause}
}

const outOfTime = "the call ran out of time"

// SayElapsed adds to a time-out how long the call ran, unless it gives its own account. Which limit ran out,
// of the caller's and the several of the server's, is not known where the error is made.
func (e *Error) SayElapsed(elapsed time.Duration) {
	if e.Problem == outOfTime {
		e.Problem += fmt.Sprintf(" after %g s", elapsed.Round(100*time.Millisecond).Seconds())
	}
}

// Reason is a kind of failure.
type Reason folderv1.Reason

// The reasons, as proto/folder/v1/error.proto describes them.
const (
	InvalidPayload       = Reason(folderv1.Reason_REASON_INVALID_PAYLOAD)
	InvalidQuery         = Reason(folderv1.Reason_REASON_INVALID_QUERY)
	InvalidForeignKey    = Reason(folderv1.Reason_REASON_INVALID_FOREIGN_KEY)
	RecordNotUnique      = Reason(folderv1.Reason_REASON_RECORD_NOT_UNIQUE)
	ValueTooLong         = Reason(folderv1.Reason_REASON_VALUE_TOO_LONG)
	Forbidden            = Reason(folderv1.Reason_REASON_FORBIDDEN)
	NotFound             = Reason(folderv1.Reason_REASON_NOT_FOUND)
	AmbiguousPath        = Reason(folderv1.Reason_REASON_AMBIGUOUS_PATH)
	Cycle                = Reason(folderv1.Reason_REASON_CYCLE)
	TooDeep              = Reason(folderv1.Reason_REASON_TOO_DEEP)
	NotEmpty             = Reason(folderv1.Reason_REASON_NOT_EMPTY)
	InUse                = Reason(folderv1.Reason_REASON_IN_USE)
	Conflict             = Reason(folderv1.Reason_REASON_CONFLICT)
	ConfirmationRequired = Reason(folderv1.Reason_REASON_CONFIRMATION_REQUIRED)
	RequestIDReused      = Reason(folderv1.Reason_REASON_REQUEST_ID_REUSED)
	RevisionExpired      = Reason(folderv1.Reason_REASON_REVISION_EXPIRED)
	Unauthenticated      = Reason(folderv1.Reason_REASON_UNAUTHENTICATED)
	LimitExceeded        = Reason(folderv1.Reason_REASON_LIMIT_EXCEEDED)
	RateLimited          = Reason(folderv1.Reason_REASON_RATE_LIMITED)
	Unavailable          = Reason(folderv1.Reason_REASON_UNAVAILABLE)
	StorageFull          = Reason(folderv1.Reason_REASON_STORAGE_FULL)
	Timeout              = Reason(folderv1.Reason_REASON_TIMEOUT)
	Canceled             = Reason(folderv1.Reason_REASON_CANCELED)
	Internal             = Reason(folderv1.Reason_REASON_INTERNAL)
	ApprovalRequired     = Reason(folderv1.Reason_REASON_APPROVAL_REQUIRED)
)

var codes = map[Reason]connect.Code{
	InvalidPayload:       connect.CodeInvalidArgument,
	InvalidQuery:         connect.CodeInvalidArgument,
	InvalidForeignKey:    connect.CodeFailedPrecondition,
	RecordNotUnique:      connect.CodeAlreadyExists,
	ValueTooLong:         connect.CodeInvalidArgument,
	Forbidden:            connect.CodePermissionDenied,
	NotFound:             connect.CodeNotFound,
	AmbiguousPath:        connect.CodeFailedPrecondition,
	Cycle:                connect.CodeFailedPrecondition,
	TooDeep:              connect.CodeFailedPrecondition,
	NotEmpty:             connect.CodeFailedPrecondition,
	InUse:                connect.CodeFailedPrecondition,
	Conflict:             connect.CodeAborted,
	ConfirmationRequired: connect.CodeFailedPrecondition,
	RequestIDReused:      connect.CodeInvalidArgument,
	RevisionExpired:      connect.CodeOutOfRange,
	Unauthenticated:      connect.CodeUnauthenticated,
	LimitExceeded:        connect.CodeResourceExhausted,
	RateLimited:          connect.CodeResourceExhausted,
	Unavailable:          connect.CodeUnavailable,
	StorageFull:          connect.CodeResourceExhausted,
	Timeout:              connect.CodeDeadlineExceeded,
	Canceled:             connect.CodeCanceled,
	Internal:             connect.CodeInternal,
	ApprovalRequired:     connect.CodeFailedPrecondition,
}

// Errorf makes an error with this reason. Users' text goes in through Quote.
func (r Reason) Errorf(format string, args ...any) *Error {
	return &Error{Problem: fmt.Sprintf(format, args...), Detail: &folderv1.ErrorDetail{Reason: folderv1.Reason(r)}}
}

// Is reports whether err has this reason.
func (r Reason) Is(err error) bool {
	return err != nil && From(err).Detail.GetReason() == folderv1.Reason(r)
}

// Quote makes a user's text safe and short enough for a message.
func Quote(text string) string {
	const most = 300
	if len([]rune(text[:min(len(text), 4*most+1)])) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// Connect is the error as it goes on the wire.
func (e *Error) Connect() *connect.Error {
	err := connect.NewError(codes[Reason(e.Detail.GetReason())], e.Error())
	withRepair := proto.CloneOf(e.Detail)
	withRepair.Repair = e.Repair
	detail, _ := connectproto.NewErrorDetail(withRepair) // a nil detail is ignored
	err = err.WithDetail(detail)
	if e.Standard != nil {
		standard, _ := connectproto.NewErrorDetail(e.Standard)
		err = err.WithDetail(standard)
	}
	return err
}

// From turns any error into an Error. The text of one that is not known to be safe stays in Cause.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	rpc, isRPC := errors.AsType[*connect.Error](err)
	if isRPC {
		for _, packed := range rpc.Details() {
			message, _ := connectproto.UnmarshalErrorDetail(packed) // another type's detail is skipped
			if detail, ok := message.(*folderv1.ErrorDetail); ok {
				repair := detail.GetRepair()
				detail.Repair = ""
				problem := strings.TrimSuffix(rpc.Message(), repairSeparator+repair)
				return &Error{Problem: problem, Repair: repair, Detail: detail}
			}
		}
	}
	switch code := connect.CodeOf(err); {
	case code == connect.CodeDeadlineExceeded || errors.Is(err, context.DeadlineExceeded):
		return Timeout.Errorf(outOfTime).
			WithRepair("ask for less at once, and retry a write with the same request_id").Because(err)
	case code == connect.CodeCanceled || errors.Is(err, context.Canceled):
		return Canceled.Errorf("the call was canceled").
			WithRepair("retry a write with the same request_id").Because(err)
	case code == connect.CodeUnavailable:
		return Unavailable.Errorf("the folder service cannot be reached").
			WithRepair("retry shortly, a write with the same request_id").Because(err)
	case code == connect.CodeResourceExhausted:
		return LimitExceeded.Errorf("the request is larger than the limit of 4 MiB").
			WithRepair("send it in smaller parts")
	case code == connect.CodeInvalidArgument:
		return InvalidPayload.Errorf("%.500s", rpc.Message()).WithRepair("check the request against the schema")
	}
	return Internal.Errorf("internal error").
		WithRepair("the server's log has the cause under this call's request id").Because(err)
}
