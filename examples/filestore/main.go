// Command filestore is the kind of program that folderd is for. It keeps files by folder id, lists them
// in folderd, and moves each one that an agent or a person files elsewhere.
//
//	export FOLDERD_TOKEN=$(folderd token create --user filestore)
//	folderd grant add --user filestore --actions read,update --folder /
//	go run ./examples/filestore -dir files
//
//	curl --data-binary @logo.png 127.0.0.1:8090/FOLDER-ID/logo.png   # or /top/logo.png; prints the file's id
//	curl 127.0.0.1:8090/
//	curl 127.0.0.1:8090/FILE-ID
//	curl -X DELETE 127.0.0.1:8090/FILE-ID
//
// It does not ask who its own callers are. A real one would, and would then ask CheckAccess.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"strings"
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
	service, err := client.New(*url, os.Getenv("FOLDERD_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	files, err := openStore(ctx, *dir, service)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for range time.Tick(time.Second) { // Asking costs next to nothing while nothing is pending.
			if err := files.movePending(ctx); err != nil {
				log.Print(err)
			}
		}
	}()
	server := &http.Server{Addr: *listen, Handler: routes(files), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func routes(files *store) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern, contentType string, answer func(*http.Request) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, 32<<20)
			body, err := answer(r)
			if err != nil {
				http.Error(w, err.Error(), statusOf(err))
				return
			}
			w.Header().Set("Content-Type", contentType)
			_, _ = w.Write(body)
		})
	}
	const text = "text/plain; charset=utf-8"
	handle("GET /{$}", text, func(r *http.Request) (lines []byte, _ error) {
		request := &folderv1.ListFilesRequest{From: "/**", Holder: holder}
		for f, err := range files.service.AllFiles(r.Context(), request) {
			if err != nil {
				return nil, err
			}
			lines = fmt.Appendf(lines, "%s %q\n", f.GetId(), strings.TrimSuffix(f.GetFolderPath(), "/")+"/"+f.GetName())
		}
		return lines, nil
	})
	handle("POST /{folder}/{name}", text, func(r *http.Request) ([]byte, error) {
		content, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		id, err := files.add(r.Context(), r.PathValue("folder"), r.PathValue("name"), content)
		return []byte(id + "\n"), err
	})
	handle("GET /{id}", "application/octet-stream", func(r *http.Request) ([]byte, error) {
		return files.read(r.PathValue("id"))
	})
	handle("DELETE /{id}", text, func(r *http.Request) ([]byte, error) {
		return nil, files.remove(r.Context(), r.PathValue("id"))
	})
	return mux
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errAddress):
		return http.StatusBadRequest
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}
