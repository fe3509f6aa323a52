package server

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// gRPC sends an error in trailers. Many clients accept only 8 KiB of them, and past that they report
// a transport failure in place of the error.
const (
	maxTrailerBytes = 6000
	// maxTextBytes bounds the problem, and again the repair, when an error has to be shortened.
	maxTextBytes = 1500
)

// withSmallTrailers returns the same services, whose errors fit the trailers of gRPC and gRPC-Web.
func withSmallTrailers(services *connect.Server) *connect.Server {
	forward := func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		info, _ := connect.CallInfoForServerContext(ctx)
		err := services.Call(ctx, spec.Procedure, info, stream)
		failure, ok := errors.AsType[*connect.Error](err)
		if !ok || info.Protocol == connect.ProtocolNameConnect || fitsTrailers(failure) {
			return err
		}
		return shorten(failure)
	}
	outer := connect.NewServer()
	for spec := range services.Specs() {
		outer.Register(connect.Method{Spec: spec, Handler: forward})
	}
	return outer
}

// fitsTrailers counts the message as grpc-message has it, and then the message and the details as
// grpc-status-details-bin has them.
func fitsTrailers(err *connect.Error) bool {
	const headerNames, framing = 100, 32
	status := len(err.Message()) + framing
	for _, detail := range err.Details() {
		status += len(detail.Type) + len(detail.Value) + framing
	}
	return headerNames+percentEncodedLen(err.Message())+base64.RawStdEncoding.EncodedLen(status) <= maxTrailerBytes
}

func percentEncodedLen(text string) int {
	size := len(text)
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '%' {
			size += 2
		}
	}
	return size
}

// shorten keeps every single value of an error's detail, and as much of the start of each list as fits.
// Details of other types are kept if there is room left.
func shorten(err *connect.Error) *connect.Error {
	whole := fault.From(err)
	short := &fault.Error{Problem: whole.Problem, Repair: whole.Repair, Detail: withoutLists(whole.Detail)}
	fits := func() bool { return fitsTrailers(short.Connect()) }
	// The message is sent twice and the repair three times, so long text alone can fill the trailers.
	for room := maxTextBytes; room > 0; room /= 2 {
		short.Problem, short.Repair = clip(whole.Problem, room), clip(whole.Repair, room)
		if fits() {
			break
		}
	}

	lists := []func() bool{
		refill(&short.Detail.Candidates, whole.Detail.GetCandidates(), fits),
		refill(&short.Detail.Problems, whole.Detail.GetProblems(), fits),
	}
	if preview, all := short.Detail.GetPreview(), whole.Detail.GetPreview(); preview != nil {
		lists = append(lists,
			refill(&preview.Effects, all.GetEffects(), fits), refill(&preview.Branches, all.GetBranches(), fits),
			refill(&preview.AccessGroups, all.GetAccessGroups(), fits), refill(&preview.Access, all.GetAccess(), fits),
			refill(&preview.Steps, all.GetSteps(), fits))
	}
	for grew := true; grew; { // the lists take turns, so that none crowds out another
		grew = false
		for _, addNext := range lists {
			grew = addNext() || grew
		}
	}

	result := short.Connect()
	for _, detail := range err.Details() {
		message, _ := connectproto.UnmarshalErrorDetail(detail) // one that cannot be read is not folderd's own
		if _, own := message.(*folderv1.ErrorDetail); !own && fitsTrailers(result.WithDetail(detail)) {
			result = result.WithDetail(detail)
		}
	}
	return result
}

func withoutLists(whole *folderv1.ErrorDetail) *folderv1.ErrorDetail {
	detail := proto.CloneOf(whole)
	detail.Candidates, detail.Problems = nil, nil
	if preview := detail.GetPreview(); preview != nil {
		preview.Effects, preview.Branches, preview.AccessGroups, preview.Access, preview.Steps = nil, nil, nil, nil, nil
		// The page token goes too, since it would skip the effects that are left out here.
		preview.Truncated, preview.NextPageToken = true, ""
	}
	return detail
}

// refill returns a function that adds the next item of all to kept, and reports whether it fitted.
func refill[T any](kept *[]T, all []T, fits func() bool) func() bool {
	return func() bool {
		n := len(*kept)
		if n == len(all) {
			return false
		}
		*kept = all[:n+1]
		if !fits() {
			*kept, all = all[:n], all[:n]
			return false
		}
		return true
	}
}

// clip shortens text to about so many bytes, and marks the cut.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}
