// Command hello-world is folderd with one tool of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/server"
)

type greeting struct {
	Name string `json:"name" description:"Whom to greet."`
}

func hello(_ context.Context, call *gateway.Call, in greeting) (string, error) {
	return fmt.Sprintf("Hello, %s, from %s!", in.Name, call.Accountability().GetUser()), nil
}

func main() {
	config := server.Config{
		Database: os.Getenv("FOLDERD_DATABASE"), HTTP: server.HTTP{Listen: os.Getenv("FOLDERD_LISTEN")},
	}
	config.Gateway.Hooks = new(gateway.Hooks)
	tool := gateway.Tool{Name: "hello_world", Prompt: "Greets someone.", ReadOnly: true}
	config.Gateway.Hooks.Add(gateway.Define(tool, hello))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := server.Run(ctx, config)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
