package main

import (
	"context"

	"connectrpc.com/connect/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// grpcTransport carries a client's calls over grpc-go, so that the figures are those that a
// standard gRPC client gets.
type grpcTransport struct {
	conn  *grpc.ClientConn
	token string
}

func (t grpcTransport) NewClientStream(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+t.token)
	if spec.StreamType != connect.StreamTypeUnary {
		desc := &grpc.StreamDesc{
			ClientStreams: spec.StreamType&connect.StreamTypeClient != 0,
			ServerStreams: spec.StreamType&connect.StreamTypeServer != 0,
		}
		stream, err := t.conn.NewStream(ctx, desc, spec.Procedure)
		return grpcStream{stream}, err
	}
	return &grpcCall{ctx: ctx, conn: t.conn, procedure: spec.Procedure}, nil
}

type grpcCall struct {
	ctx       context.Context
	conn      *grpc.ClientConn
	procedure string
	request   any
}

func (*grpcCall) SendHeaders() error { return nil }
func (*grpcCall) CloseSend() error   { return nil }
func (*grpcCall) Close() error       { return nil }

func (c *grpcCall) Send(request any) error {
	c.request = request
	return nil
}

func (c *grpcCall) Receive(reply any) error {
	return c.conn.Invoke(c.ctx, c.procedure, c.request, reply)
}

// A grpcStream ends with its context.
type grpcStream struct{ grpc.ClientStream }

func (grpcStream) SendHeaders() error          { return nil }
func (grpcStream) Close() error                { return nil }
func (s grpcStream) Send(message any) error    { return s.SendMsg(message) }
func (s grpcStream) Receive(message any) error { return s.RecvMsg(message) }
