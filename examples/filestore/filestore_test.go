package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// world is a folderd, and a filestore that reaches it over a link which a test can cut.
type world struct {
	*testing.T
	admin, self *testserver.Client
	service     *client.Client
	link        *httptest.Server
	down        atomic.Bool
	exports     atomic.Int32
	files       *store
	tree        *mirror
	handler     http.Handler
	ended       chan error
}

func start(t *testing.T) *world {
	service := testserver.Start(t, server.Config{})
	w := &world{T: t, admin: service.Admin(t, "default"), self: service.User(t, "default", "filestore"), ended: make(chan error, 1)}
	w.admin.Grant(t, "filestore", "/", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE)

	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(service.URL)))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	w.link = httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if w.down.Load() {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/Export") {
			w.exports.Add(1)
		}
		_ = http.NewResponseController(rw).EnableFullDuplex() // or a quick reply cuts off the request
		proxy.ServeHTTP(rw, r)
	}))
	t.Cleanup(w.link.Close)

	w.service = must(client.New(w.link.URL, w.self.Token))
	w.files, w.tree = must(openStore(t.Context(), t.TempDir(), w.service)), &mirror{service: w.service}
	w.handler = routes(w.files, w.tree)
	go func() { w.ended <- w.tree.follow(t.Context()) }()
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) mkdir(paths ...string) (lastID string) {
	request := &folderv1.CreateRequest{}
	for _, path := range paths {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Path: path})
	}
	return must(w.admin.Create(w.Context(), request)).GetFolders()[len(paths)-1].GetId()
}

func (w *world) patch(folder string, patch *folderv1.Patch) {
	must(w.admin.Update(w.Context(), &folderv1.UpdateRequest{Folders: []*folderv1.FolderPatch{{Id: folder, Patch: patch}}}))
}

func (w *world) delete(folder string) error {
	_, err := w.admin.Delete(w.Context(), &folderv1.DeleteRequest{Ids: []string{folder}, Recursive: true})
	return err
}

func (w *world) held(folder string) (count int64) {
	reply := must(w.admin.Read(w.Context(), &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{folder}}, Fields: []string{"holds"}}))
	for _, hold := range reply.GetFolders()[0].GetHolds() {
		count += hold.GetCount()
	}
	return count
}

func (w *world) call(method, path, body string, wantStatus int) string {
	w.Helper()
	got := httptest.NewRecorder()
	w.handler.ServeHTTP(got, httptest.NewRequest(method, path, strings.NewReader(body)))
	if got.Code != wantStatus {
		w.Fatalf("%s %s: %d %s, want %d", method, path, got.Code, got.Body, wantStatus)
	}
	return got.Body.String()
}

func (w *world) await(get func() string, want string) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); get() != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("got %q, want %q", get(), want)
		}
	}
}

func (w *world) listing() string { return w.call("GET", "/", "", http.StatusOK) }

func TestFolderWithFilesCannotBeDeleted(t *testing.T) {
	w := start(t)
	logos := w.mkdir("/Marketing/Logos")
	for _, name := range []string{"a.png", "b.png", "a.png"} {
		w.call("PUT", "/"+logos+"/"+name, "content of "+name, http.StatusOK)
	}
	if got := w.call("GET", "/"+logos+"/b.png", "", http.StatusOK); got != "content of b.png" || w.held(logos) != 2 {
		t.Fatalf("b.png is %q and the hold is %d, want its content and 2", got, w.held(logos))
	}
	for _, name := range []string{"a.png", "b.png"} {
		if err := w.delete("/Marketing"); err == nil || !strings.Contains(err.Error(), holder) {
			t.Fatalf("deleting above %s: %v, want a refusal that names the holder", name, err)
		}
		w.call("DELETE", "/"+logos+"/"+name, "", http.StatusOK)
	}
	if err := w.delete("/Marketing"); err != nil {
		t.Fatal(err)
	}
	w.call("PUT", "/"+logos+"/late.png", "", http.StatusNotFound)
	w.call("PUT", "/"+logos+"/..%2Fescape", "", http.StatusBadRequest)
	if got := w.listing(); got != "" {
		t.Fatalf("refused files were stored: %q", got)
	}
}

func TestPathsFollowTheTreeAcrossAnOutage(t *testing.T) {
	w := start(t)
	logos, drafts := w.mkdir("/Marketing/Logos"), w.mkdir("/Drafts")
	w.call("PUT", "/"+logos+"/a.png", "", http.StatusOK)
	w.patch("/Marketing", &folderv1.Patch{Name: new("Brand")})
	w.await(w.listing, "/Brand/Logos/a.png\n")

	w.down.Store(true)
	w.link.CloseClientConnections()
	var many []string
	for i := range 2500 { // more than one message of the feed holds
		many = append(many, fmt.Sprintf("/Archive/%d", i))
	}
	w.patch("/Brand", &folderv1.Patch{Parent: new(w.mkdir(many...))})
	if err := w.delete(drafts); err != nil {
		t.Fatal(err)
	}
	if got := w.listing(); got != "/Brand/Logos/a.png\n" {
		t.Fatalf("the link is cut, yet the listing became %q", got)
	}
	w.down.Store(false)
	w.await(w.listing, "/Archive/2499/Brand/Logos/a.png\n")
	w.await(func() string { return w.tree.path(drafts) }, drafts)
	if n := w.exports.Load(); n != 1 {
		t.Errorf("the tree was read %d times, want once", n)
	}
}

func TestStartCorrectsHolds(t *testing.T) {
	w := start(t)
	logos := w.mkdir("/Logos")
	w.call("PUT", "/"+logos+"/a.png", "", http.StatusOK)
	// A crash between removing the file and releasing the hold.
	if err := os.Remove(filepath.Join(w.files.dir, logos, "a.png")); err != nil {
		t.Fatal(err)
	}
	must(openStore(t.Context(), w.files.dir, w.service))
	if got := w.held(logos); got != 0 {
		t.Fatalf("the hold is %d, want 0", got)
	}
}

func TestExpiredRevisionReadsTheTreeAgain(t *testing.T) {
	w := start(t)
	logos := w.mkdir("/Logos")
	// As after a restore from backup, the copy is of a revision that history does not have.
	stale := &mirror{service: w.service, revision: new(int64(1000))}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- stale.follow(ctx) }()
	w.await(func() string { return stale.path(logos) }, "/Logos")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("follow ended with %v", err)
	}
}

func TestRevokedTokenEndsFollowing(t *testing.T) {
	w := start(t)
	must(w.admin.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: w.self.TokenID}))
	if err := <-w.ended; connect.CodeOf(err) != connect.CodeUnauthenticated {
		t.Fatalf("follow ended with %v, want unauthenticated", err)
	}
}
