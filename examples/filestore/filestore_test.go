package main

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// world is a folderd, and a filestore that uses it.
type world struct {
	*testing.T
	admin *testserver.Client
	files *store
}

func start(t *testing.T) *world {
	service := testserver.Start(t, server.Config{})
	w := &world{T: t, admin: service.Admin(t, "default")}
	w.admin.Grant(t, "filestore", "/", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE)
	self := must(client.New(service.URL, service.User(t, "default", "filestore").Token))
	w.files = must(openStore(t.Context(), t.TempDir(), self))
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) mkdir(path string) (id string) {
	request := &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Path: path}}}
	return must(w.admin.Create(w.Context(), request)).GetFolders()[0].GetId()
}

func (w *world) delete(folder string) error {
	_, err := w.admin.Delete(w.Context(), &folderv1.DeleteRequest{Ids: []string{folder}, Recursive: true})
	return err
}

func (w *world) apply(step *folderv1.Step) (change string) {
	return must(w.admin.Apply(w.Context(), &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}})).GetOutcome().GetChange()
}

func (w *world) file(id, to string) (change string) {
	return w.apply(&folderv1.Step{Kind: &folderv1.Step_File{File: &folderv1.FileStep{Keys: []string{id}, To: to}}})
}

func (w *world) call(method, path, body string, wantStatus int) string {
	w.Helper()
	got := httptest.NewRecorder()
	routes(w.files).ServeHTTP(got, httptest.NewRequest(method, path, strings.NewReader(body)))
	if got.Code != wantStatus {
		w.Fatalf("%s %s: %d %s, want %d", method, path, got.Code, got.Body, wantStatus)
	}
	return strings.TrimSpace(got.Body.String())
}

// wantSettled lets the store move what is pending, and checks where its one file then is, on disk and in the tree.
func (w *world) wantSettled(id, folder, path string) {
	w.Helper()
	if err := w.files.movePending(w.Context()); err != nil {
		w.Fatal(err)
	}
	if stored := must(fs.Glob(os.DirFS(w.files.dir), "*/*")); len(stored) != 1 || !strings.HasPrefix(stored[0], folder+"/"+id) {
		w.Fatalf("on disk are %q, want one file in %s", stored, folder)
	}
	if got := w.call("GET", "/", "", http.StatusOK); got != id+` "`+path+`"` {
		w.Fatalf("the listing is %s, want %s", got, path)
	}
	for f, err := range w.files.service.PendingFiles(w.Context(), holder) {
		w.Fatalf("still pending: %v, %v", f, err)
	}
}

func TestFolderWithFilesCannotBeDeleted(t *testing.T) {
	w := start(t)
	logos := w.mkdir("/Marketing/Logos")
	id := w.call("POST", "/"+logos+"/a.png", "content", http.StatusOK)
	if err := w.delete("/Marketing"); err == nil || !strings.Contains(err.Error(), holder) {
		t.Fatalf("deleting above a file: %v, want a refusal that names the holder", err)
	}
	w.call("DELETE", "/"+id, "", http.StatusOK)
	if err := w.delete("/Marketing"); err != nil {
		t.Fatal(err)
	}
	w.call("GET", "/"+id, "", http.StatusNotFound)
	w.call("POST", "/"+logos+"/late.png", "", http.StatusNotFound)
	w.call("POST", "/top/..%2Fescape", "", http.StatusBadRequest)
	w.call("POST", "/..%2Ftop/escape", "", http.StatusBadRequest)
	if got := w.call("GET", "/", "", http.StatusOK); got != "" {
		t.Fatalf("refused files were stored: %q", got)
	}
}

func TestFilesFollowFilingsMergesAndUndos(t *testing.T) {
	w := start(t)
	a := w.mkdir("/A")
	w.mkdir("/B")
	id := w.call("POST", "/top/a.png", "content", http.StatusOK)
	filing := w.file(id, "/A")
	w.wantSettled(id, a, "/A/a.png")
	merge := w.apply(&folderv1.Step{Kind: &folderv1.Step_Merge{Merge: &folderv1.RuleStep{From: "/A", To: "/B"}}})
	w.wantSettled(id, a, "/B/a.png")
	must(w.admin.Undo(t.Context(), &folderv1.UndoRequest{Change: merge}))
	must(w.admin.Undo(t.Context(), &folderv1.UndoRequest{Change: filing}))
	w.wantSettled(id, top, "/a.png")
	if got := w.call("GET", "/"+id, "", http.StatusOK); got != "content" {
		t.Fatalf("the file holds %q", got)
	}
}

func TestAStartMendsWhatACrashLeft(t *testing.T) {
	w := start(t)
	a, b := w.mkdir("/A"), w.mkdir("/B")
	kept, removed := w.call("POST", "/top/kept", "", http.StatusOK), w.call("POST", "/"+a+"/removed", "", http.StatusOK)
	// One file was moved and one removed, but neither was reported. The wish for the first has changed since.
	w.file(kept, "/A")
	moved := &folderv1.FileReport{Id: kept, Name: "kept", Folder: a, MovedFor: 2}
	if os.Rename(w.files.path(w.files.files[kept]), w.files.path(moved)) != nil || os.Remove(w.files.path(w.files.files[removed])) != nil {
		t.Fatal("the files are not where the store says")
	}
	w.file(kept, "/B")
	w.files = must(openStore(t.Context(), w.files.dir, w.files.service))
	w.wantSettled(kept, b, "/B/kept")
}
