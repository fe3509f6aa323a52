// Command filestore is the kind of program that folderd is for. It keeps files by folder id, holds
// the folders that have any, and follows the change feed so that it always knows their paths,
// also when folders are merged.
//
//	export FOLDERD_TOKEN=$(folderd token create --user filestore)
//	folderd grant add --user filestore --actions read,update --folder /
//	go run ./examples/filestore -dir files
//
//	curl -T logo.png 127.0.0.1:8090/FOLDER-ID/logo.png
//	curl 127.0.0.1:8090/
//	curl -X DELETE 127.0.0.1:8090/FOLDER-ID/logo.png
//
// It does not ask who its own callers are. A real one would, and would then ask CheckAccess.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "the folderd service")
	listen := flag.String("listen", "127.0.0.1:8090", "the address to listen on")
	dir := flag.String("dir", "files", "where to keep the files")
	flag.Parse()

	ctx := context.Background()
	folders, err := client.New(*url, os.Getenv("FOLDERD_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	files, err := openStore(ctx, *dir, folders)
	if err != nil {
		log.Fatal(err)
	}
	tree := &mirror{service: folders}
	go func() { log.Fatal(tree.follow(ctx)) }()
	server := &http.Server{Addr: *listen, Handler: routes(files, tree), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func routes(files *store, tree *mirror) http.Handler {
	// A file is found under the id of any folder that has been merged with its own.
	folderOf := func(r *http.Request) string {
		return files.find(tree.aliases(r.PathValue("folder")), r.PathValue("name"))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		all, err := files.list()
		var lines []string
		for folder, names := range all {
			for _, name := range names {
				lines = append(lines, tree.path(folder)+"/"+name)
			}
		}
		slices.Sort(lines)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		for _, line := range lines {
			fmt.Fprintln(w, line)
		}
		reply(w, err)
	})
	mux.HandleFunc("GET /{folder}/{name}", func(w http.ResponseWriter, r *http.Request) {
		content, err := files.get(folderOf(r), r.PathValue("name"))
		if err == nil {
			w.Header().Set("Content-Type", "application/octet-stream")
			_, err = w.Write(content)
		}
		reply(w, err)
	})
	mux.HandleFunc("PUT /{folder}/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, files.put(r.Context(), folderOf(r), r.PathValue("name"), http.MaxBytesReader(w, r.Body, 32<<20)))
	})
	mux.HandleFunc("DELETE /{folder}/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, files.remove(r.Context(), folderOf(r), r.PathValue("name")))
	})
	return mux
}

func reply(w http.ResponseWriter, err error) {
	switch {
	case err == nil:
	case errors.Is(err, errAddress):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, fs.ErrNotExist) || client.ReasonOf(err) == folderv1.Reason_REASON_NOT_FOUND:
		http.Error(w, err.Error(), http.StatusNotFound)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
