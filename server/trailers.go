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
	// These bound the problem, the repair and each list, when an error has to be shortened.
	maxTextBytes = 1500
	maxListItems = 20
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

// shorten keeps every single value of an error's detail, and as much of the start of its lists as fits.
// Details of other types are kept if there is room left.
func shorten(err *connect.Error) *connect.Error {
	short := fault.From(err)
	short.Problem = clip(short.Problem, maxTextBytes)
	short.Repair = clip(short.Repair, maxTextBytes)
	preview := short.Detail.GetPreview()
	if preview != nil { // The page token goes, since it would skip the effects that are left out here.
		preview.Truncated = true
		preview.NextPageToken = ""
	}
	for items := maxListItems; items >= 0 && !fitsTrailers(short.Connect()); items-- {
		cutLists(short.Detail, items)
		cutLists(preview, items)
	}
	// The message is sent twice and the repair three times, so long text alone can fill the trailers.
	for room := maxTextBytes / 2; room > 0 && !fitsTrailers(short.Connect()); room /= 2 {
		short.Problem = clip(short.Problem, room)
		short.Repair = clip(short.Repair, room)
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

func cutLists(message proto.Message, items int) {
	for field, value := range message.ProtoReflect().Range {
		if field.IsList() && value.List().Len() > items {
			value.List().Truncate(items)
		}
	}
}

// clip shortens text to about so many bytes, and marks the cut.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}
