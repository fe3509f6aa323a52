package client_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// TestMain runs the server that the examples find through FOLDERD_URL and FOLDERD_TOKEN.
func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "folderd-examples"))
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(context.Background())
	listening, ended := make(chan string, 1), make(chan error)
	s := must(server.Open(ctx, server.Config{
		Database: filepath.Join(dir, "folderd.db"),
		Logger:   slog.New(slog.DiscardHandler),
		HTTP:     server.HTTP{Listen: "127.0.0.1:0", OnListen: func(url string) { listening <- url }},
	}))
	defer s.Close()
	go func() { ended <- s.Serve(ctx) }()
	select {
	case err := <-ended:
		panic(err)
	case url := <-listening:
		os.Setenv("FOLDERD_URL", url)
	}

	operator := client.From(s.Operator("default"))
	os.Setenv("FOLDERD_TOKEN", must(operator.CreateToken(ctx, &folderv1.CreateTokenRequest{User: "ana", Admin: true})).GetSecret())
	must(operator.Create(ctx, byPath("/Marketing/Logos", "/Marketing/Old logos")))
	m.Run()
	stop()
	<-ended
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func byPath(paths ...string) *folderv1.CreateRequest {
	request := &folderv1.CreateRequest{}
	for _, path := range paths {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Path: path})
	}
	return request
}
