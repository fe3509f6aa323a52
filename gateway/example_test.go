package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/folderd/folderd/gateway"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// A custom tool reads the tree with its caller's rights.
func ExampleDefine() {
	type question struct {
		Name string `json:"name" description:"The name to look for."`
	}
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{Name: "exists", Prompt: "Says whether any folder has this in its name.", ReadOnly: true},
		func(ctx context.Context, call *gateway.Call, in question) (bool, error) {
			found, err := call.Folders().Read(ctx, &folderv1.ReadRequest{Search: in.Name})
			return len(found.GetFolders()) > 0, err
		}))

	fmt.Println(callOnce(&hooks, "exists", `{"name": "Invoices"}`))
	// Output: {"raw":false}
}

// A listener refuses a call by returning an error, and passes it on by returning nothing.
func ExampleHooks_OnTool() {
	var hooks gateway.Hooks
	hooks.OnTool("folders", func(_ context.Context, call *gateway.Call) (*gateway.Result, error) {
		if call.Arguments["recursive"] == true {
			return nil, gateway.Errorf(folderv1.Reason_REASON_FORBIDDEN, "recursive deletes are off; ask a person")
		}
		return nil, nil
	})

	var refusals []struct{ Code, Error string }
	text := callOnce(&hooks, "folders", `{"action": "delete", "keys": ["/Old"], "recursive": true}`)
	if err := json.Unmarshal([]byte(text), &refusals); err != nil {
		log.Panic(err)
	}
	fmt.Println(refusals[0].Code, refusals[0].Error)
	// Output: FORBIDDEN recursive deletes are off; ask a person. Nothing was changed.
}

func ExampleSchemaOf() {
	schema, _ := json.Marshal(gateway.SchemaOf[struct {
		Folder string `json:"folder" description:"Id or path."`
		Colour string `json:"colour,omitempty" enum:"red,blue"`
	}]())
	fmt.Println(string(schema))
	// Output: {"type":"object","properties":{"folder":{"type":"string","description":"Id or path."},"colour":{"type":"string","enum":["red","blue"]}},"required":["folder"]}
}

// callOnce starts a server with these hooks on a new database, calls a tool over stdio, and returns the text.
func callOnce(hooks *gateway.Hooks, tool, arguments string) string {
	dir, err := os.MkdirTemp("", "folderd")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	s, err := server.Open(context.Background(), server.Config{
		Database: filepath.Join(dir, "folderd.db"), Gateway: gateway.Config{Hooks: hooks}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments +
		`,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)
	var out strings.Builder
	if err := s.ServeStdio(context.Background(), &folderv1.Accountability{Tenant: "default", User: "ana", Admin: true}, in, &out); err != nil {
		log.Panic(err)
	}
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	if err := json.Unmarshal([]byte(out.String()), &reply); err != nil {
		log.Panic(err)
	}
	return reply.Result.Content[0].Text
}
