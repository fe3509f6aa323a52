package server

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

func serviceNames() []string {
	return []string{
		folderv1connect.FolderServiceName,
		folderv1connect.FileServiceName,
		folderv1connect.AccessServiceName,
		folderv1connect.ReviewServiceName,
		folderv1connect.SyncServiceName,
	}
}

// mountRPC serves the services, and reflection on them, over Connect, gRPC and gRPC-Web.
func mountRPC(mux *http.ServeMux, services *connect.Server) {
	strictJSON := connectproto.NewJSONCodec()
	strictJSON.UnmarshalOptions.DiscardUnknown = false
	connecthttp.Mount(streamMux{mux}, withSmallTrailers(services),
		connecthttp.WithCodecs(boundedCodec{connectproto.NewBinaryCodec()}, boundedCodec{strictJSON}),
		connecthttp.WithReadMaxBytes(wire.MaxRequestBytes),
		connecthttp.WithCompressMinBytes(32<<10))

	// Reflection shows only the public schema, so it needs no token.
	reflection := connect.NewServer()
	grpcreflect.Register(reflection, grpcreflect.WithNamer(grpcreflect.NamerFunc(serviceNames)))
	connecthttp.Mount(streamMux{mux}, reflection, connecthttp.WithReadMaxBytes(maxAnonymousBytes))
}

// maxAnonymousBytes bounds a message that needs no token. Each holds no more than a name.
const maxAnonymousBytes = 1 << 10

// boundedCodec looks at a request's shape before it spends memory on decoding it.
type boundedCodec struct{ connect.StableCodec }

func (c boundedCodec) UnmarshalRead(ctx context.Context, src io.Reader, message any) error {
	var buffer bytes.Buffer
	if _, err := io.Copy(&buffer, src); err != nil {
		return err
	}
	data := buffer.Bytes()
	descriptor := message.(proto.Message).ProtoReflect().Descriptor()
	if c.IsBinary() {
		if err := wire.CheckProto(data, descriptor); err != nil {
			return err
		}
		return c.StableCodec.UnmarshalRead(ctx, &buffer, message)
	}
	if err := wire.CheckJSON(data); err != nil {
		return err
	}
	if err := c.StableCodec.UnmarshalRead(ctx, &buffer, message); err != nil {
		return cmp.Or(explainJSON(data, descriptor), err)
	}
	return nil
}

// streamMux sets the deadlines of streams.
type streamMux struct{ *http.ServeMux }

func (m streamMux) Handle(pattern string, handler http.Handler) {
	switch {
	case pattern == folderv1connect.FolderServiceWatchProcedure,
		pattern == folderv1connect.FolderServiceExportProcedure:
		handler = stoppable(handler)
	case pattern == folderv1connect.FolderServiceImportProcedure, strings.HasPrefix(pattern, "/grpc.reflection."):
		handler = withHourToSend(stoppable(handler))
	}
	m.ServeMux.Handle(pattern, handler)
}

// Both HTTP versions support deadlines, so these ignore the error that says otherwise.

func withHourToSend(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Hour))
		handler.ServeHTTP(w, r)
	})
}

// stoppable lets the service end a stream that is waiting for its client. It leaves a second to say why.
func stoppable(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 { // A read that is stopped there would cancel every later request on the connection.
			w.Header().Set("Connection", "close")
		}
		request := wire.RequestOf(r.Context())
		request.StopStream = func() {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now())
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
		}
		handler.ServeHTTP(w, r.WithContext(wire.WithRequest(r.Context(), request)))
	})
}
