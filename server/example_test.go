package server_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// Run is the whole of a program that serves folderd until it is interrupted.
func ExampleRun() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	config := server.Config{Database: "folderd.db", HTTP: server.HTTP{Listen: "127.0.0.1:8080"}}
	if err := server.Run(ctx, config); err != nil {
		log.Print(err)
	}
}

// A new database has no token. A program that embeds the server makes the first one as the operator.
func ExampleServer_Operator() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "folderd")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	s, err := server.Open(ctx, server.Config{Database: filepath.Join(dir, "folderd.db")})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	made, err := client.From(s.Operator("default")).CreateToken(ctx, &folderv1.CreateTokenRequest{User: "ana", Admin: true})
	if err != nil {
		panic(err)
	}

	// The secret works over the network once s.Serve runs, and in this process at once.
	me, err := client.From(s.Client(made.GetSecret())).WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if err != nil {
		panic(err)
	}
	fmt.Println(me.GetAccountability().GetUser(), me.GetAccountability().GetAdmin())
	// Output: ana true
}

// A gateway on its own has no database, and reaches the service with a delegate token.
func ExampleRunGateway() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := server.RunGateway(ctx, server.GatewayConfig{
		URL:   "http://127.0.0.1:8080",
		Token: os.Getenv("FOLDERD_TOKEN"),
		HTTP:  server.HTTP{Listen: "127.0.0.1:8081"},
	})
	if err != nil {
		log.Print(err)
	}
}
