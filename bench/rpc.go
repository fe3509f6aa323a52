package main

import (
	"cmp"
	"context"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// An rpc is one user's clients of a folderd, each on a gRPC connection of its own.
type rpc struct {
	connections []*grpc.ClientConn
	clients     []*client.Client
}

func (f *folderd) dial(connections int) (rpc, error) {
	var r rpc
	for range connections {
		conn, err := grpc.NewClient(f.addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithStaticStreamWindowSize(1<<20), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)))
		if err != nil {
			return r, err
		}
		f.cleanups, r.connections = append(f.cleanups, func() { conn.Close() }), append(r.connections, conn)
	}
	return r.as(f.token), nil
}

// as returns clients that send another token on the same connections.
func (r rpc) as(token string) rpc {
	other := rpc{connections: r.connections}
	for _, conn := range r.connections {
		other.clients = append(other.clients, client.From(connect.NewClient(grpcTransport{conn, token})))
	}
	return other
}

func (r rpc) on(connection int) *client.Client { return r.clients[connection] }

// read expects so many folders, of which the first has the id, if one is given.
func (r rpc) read(ctx context.Context, connection int, request *folderv1.ReadRequest, count int, first string) error {
	response, err := r.on(connection).Read(ctx, request)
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

// create makes the tree's folders from one number up to another, in one change.
func (r rpc) create(ctx context.Context, from, to int) error {
	request := &folderv1.CreateRequest{Fields: []string{"id"}}
	for i := from; i < to; i++ {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Id: id(i), Name: name(i), Parent: id(parentOf(i))})
	}
	_, err := r.on(0).Create(ctx, request)
	return err
}

// describe gives a folder a new description at each call.
func (r rpc) describe(i int) call {
	return func(ctx context.Context, connection int) error {
		patch := &folderv1.Patch{Description: new(time.Now().String())}
		response, err := r.on(connection).Update(ctx, &folderv1.UpdateRequest{Keys: keys(id(i)), Patch: patch})
		return cmp.Or(err, expect("the number updated", response.GetOutcome().GetCounts().GetUpdated(), 1))
	}
}

func childrenOf(i int) *folderv1.ReadRequest {
	return &folderv1.ReadRequest{Filter: &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
		Field: folderv1.Field_FIELD_PARENT, Operator: folderv1.Operator_OPERATOR_IN, Texts: []string{id(i)},
	}}}}
}
