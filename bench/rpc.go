package main

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// An rpc is gRPC connections to a folderd, and the token to send on them.
type rpc struct {
	connections []*grpc.ClientConn
	token       string
}

func (f *folderd) dial(connections int) (rpc, error) {
	r := rpc{token: f.token}
	for range connections {
		conn, err := grpc.NewClient(f.addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithStaticStreamWindowSize(1<<20), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)))
		if err != nil {
			return r, err
		}
		f.cleanups, r.connections = append(f.cleanups, func() { conn.Close() }), append(r.connections, conn)
	}
	return r, nil
}

func (r rpc) as(token string) rpc { return rpc{r.connections, token} }

func invoke[Response any](ctx context.Context, r rpc, connection int, procedure string, request any) (*Response, error) {
	response := new(Response)
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+r.token)
	return response, r.connections[connection].Invoke(ctx, procedure, request, response)
}

// read expects so many folders, of which the first has the id, if one is given.
func (r rpc) read(ctx context.Context, connection int, request *folderv1.ReadRequest, count int, first string) error {
	response, err := invoke[folderv1.ReadResponse](ctx, r, connection, folderv1connect.FolderServiceReadProcedure, request)
	if err != nil {
		return err
	}
	if err := expect("the number of folders", len(response.GetFolders()), count); err != nil || first == "" {
		return err
	}
	return expect("the id", response.GetFolders()[0].GetId(), first)
}

func keys(values ...string) *folderv1.Keys { return &folderv1.Keys{Values: values} }

func (r rpc) readByKey(pick func() int) call {
	return func(ctx context.Context, connection int) error {
		key := id(pick())
		return r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(key)}, 1, key)
	}
}

func childrenOf(i int) *folderv1.ReadRequest {
	return &folderv1.ReadRequest{Filter: &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
		Field: folderv1.Field_FIELD_PARENT, Operator: folderv1.Operator_OPERATOR_IN, Texts: []string{id(i)},
	}}}}
}
