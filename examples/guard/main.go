// Command guard is folderd with hooks that keep agents from deleting anything under /Legal.
//
// It does not stop an agent from moving a folder out first. Grants and holds are the lock; a guard
// adds a house rule, with its own explanation.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/folderd/folderd/gateway"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func protect(path string) *gateway.Hooks {
	var hooks gateway.Hooks
	hooks.OnTool("folders", func(ctx context.Context, call *gateway.Call) (*gateway.Result, error) {
		if call.Arguments["action"] != "delete" {
			return nil, nil
		}
		keys, _ := call.Arguments["keys"].([]any)
		for _, key := range keys {
			if err := mayDelete(ctx, call, key.(string), path); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	// A plan or an undo could delete too, so only admins get those tools.
	hooks.OnList(func(_ context.Context, caller *gateway.Caller, tools []gateway.Tool) ([]gateway.Tool, error) {
		admin := caller.Accountability().GetAdmin()
		return slices.DeleteFunc(tools, func(t gateway.Tool) bool {
			return !admin && (t.Name == "folder_plan" || t.Name == "folder_undo")
		}), nil
	})
	return &hooks
}

// mayDelete asks the service where a folder is, since a key may be an id, or a path in any case.
func mayDelete(ctx context.Context, call *gateway.Call, key, protected string) error {
	found, err := call.Folders().Read(ctx, &folderv1.ReadRequest{
		Keys: &folderv1.Keys{Values: []string{key}}, Fields: []string{"path"},
	})
	if err != nil {
		return err
	}
	if len(found.GetFolders()) == 0 {
		return gateway.Errorf(folderv1.Reason_REASON_NOT_FOUND,
			"there is no folder %q that you may read; check the key", key)
	}
	// Deleting an ancestor would take the protected folder along.
	path := found.GetFolders()[0].GetPath()
	if strings.HasPrefix(path+"/", protected+"/") || strings.HasPrefix(protected, path+"/") {
		call.Logger().Warn("refused a delete", "path", path)
		return gateway.Errorf(folderv1.Reason_REASON_FORBIDDEN, "%q is protected; ask a person to delete it", protected)
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := server.Run(ctx, server.Config{
		Database: os.Getenv("FOLDERD_DATABASE"),
		HTTP:     server.HTTP{Listen: os.Getenv("FOLDERD_LISTEN")},
		Gateway:  gateway.Config{Hooks: protect("/Legal")},
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
