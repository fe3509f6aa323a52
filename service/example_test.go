package service_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"

	folderdclient "github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service"
)

// Most programs use package server. This one calls the service in its own process, with no HTTP and no gateway.
func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "folderd")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	s, err := service.Open(ctx,
		service.Config{Database: filepath.Join(dir, "folderd.db"), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	asOperator := func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			call, _ := connect.CallInfoForClientContext(ctx)
			call.RequestHeader().Set("Authorization", "Bearer "+s.OperatorToken("default"))
			return next(ctx, spec)
		}
	}
	folders := folderdclient.From(connect.NewClient(connectinprocess.New(s.Server()), asOperator))
	made, err := folders.Create(ctx, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Path: "/Marketing/2026"}}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("Created", made.GetOutcome().GetCounts().GetCreated(), "folders.")
	// Output: Created 2 folders.
}
