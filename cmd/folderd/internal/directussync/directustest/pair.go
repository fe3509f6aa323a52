package directustest

import (
	"cmp"
	"crypto/rand"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/cmd/folderd/internal/directussync"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A Pair is a Directus and a tenant of folderd, with a sync between them whose calls a test can see.
type Pair struct {
	T testing.TB
	// Editor works in Directus, and Agent in folderd. The sync's hooks do not see their calls.
	Editor Directus
	Agent  *client.Client
	Tenant string
	// Config is what the sync starts from. A test may change it, and then call Restart.
	Config directussync.Config

	syncer  *directussync.Syncer
	printed strings.Builder

	mu     sync.Mutex
	writes []string
	hook   Hook
}

// A Hook stands in the way of each of the sync's calls, which are named like "PATCH /folders" and
// "Apply". It calls forward to let the call take effect. If it returns false, the sync gets no answer.
type Hook func(call string, forward func()) (answer bool)

// NewPair joins a Directus with a new tenant on the server.
func NewPair(t testing.TB, server *testserver.Server, editor Directus) *Pair {
	t.Helper()
	p := &Pair{T: t, Editor: editor, Tenant: strings.ToLower(rand.Text())}
	p.Config = directussync.Config{
		DirectusURL:   p.proxy(cmp.Or(editor.SyncURL, editor.URL)),
		DirectusToken: Token(AdminToken),
		Runner:        "the test",
	}
	p.Use(server)
	return p
}

// Use joins the Directus with the pair's tenant on a server, which may be another than before.
func (p *Pair) Use(server *testserver.Server) {
	token := server.Admin(p.T, p.Tenant).Token
	p.Agent = must(client.New(server.URL, token))(p.T)
	p.Config.Folderd = must(client.New(p.proxy(server.URL), token, client.WithRetries(0)))(p.T)
	p.Restart()
}

// Restart makes the next pass that of a new process, which remembers nothing.
func (p *Pair) Restart() { p.syncer = nil }

// Token returns a source of a token that never changes.
func Token(token string) func() (string, error) {
	return func() (string, error) { return token, nil }
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (p *Pair) proxy(target string) string {
	backend := httputil.NewSingleHostReverseProxy(must(url.Parse(target))(p.T))
	backend.Transport = transport
	backend.ErrorLog = log.New(io.Discard, "", 0) // It would log each call that the sync cancels.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := r.Method + " " + r.URL.Path
		if strings.HasPrefix(r.URL.Path, "/folder.v1.") {
			call = path.Base(r.URL.Path)
		}
		if call == "Watch" || call == "LeaseSync" { // These do not come in a fixed order.
			backend.ServeHTTP(w, r)
			return
		}
		p.mu.Lock()
		if IsWrite(call) {
			p.writes = append(p.writes, call)
		}
		hook := p.hook
		p.mu.Unlock()

		answer := httptest.NewRecorder()
		forward := func() { backend.ServeHTTP(answer, r) }
		if hook == nil {
			forward()
		} else if !hook(call, forward) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	p.T.Cleanup(server.Close)
	return server.URL
}

// IsWrite reports whether a call writes to either side, other than to the sync's own state.
func IsWrite(call string) bool {
	verb, _, _ := strings.Cut(call, " ")
	return slices.Contains([]string{"POST", "PATCH", "DELETE", "Apply", "SetHolds", "PutFiles", "RemoveFiles"}, verb)
}

// SetHook sets the hook, or with nil removes it.
func (p *Pair) SetHook(hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}

// Before runs do once, just before the sync's next call of this name.
func (p *Pair) Before(name string, do func()) {
	p.SetHook(func(call string, forward func()) bool {
		if call == name {
			p.SetHook(nil)
			do()
		}
		forward()
		return true
	})
}

// Writes returns the writes that the sync has sent to either side since the last call.
func (p *Pair) Writes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	writes := p.writes
	p.writes = nil
	return writes
}

// Try makes a pass, and returns what it printed.
func (p *Pair) Try() (string, error) {
	p.printed.Reset()
	if p.syncer == nil {
		config := p.Config
		config.Print = func(line string) { p.printed.WriteString(line + "\n") }
		p.syncer = directussync.New(config)
	}
	err := p.syncer.Pass(p.T.Context())
	return p.printed.String(), err
}

// Pass makes a pass that must succeed and print each of the texts.
func (p *Pair) Pass(texts ...string) string {
	p.T.Helper()
	printed, err := p.Try()
	if err != nil {
		p.T.Fatalf("the pass failed: %v\n%s", err, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			p.T.Errorf("the pass did not print %s\n%s", text, printed)
		}
	}
	return printed
}

// Fails makes a pass that must fail with this text, and write nothing.
func (p *Pair) Fails(text string) {
	p.T.Helper()
	p.Writes()
	printed, err := p.Try()
	if writes := p.Writes(); err == nil || !strings.Contains(err.Error(), text) || len(writes) > 0 {
		p.T.Errorf("got the error %v and the writes %v, want an error with %q and no writes\n%s", err, writes, text,
			printed)
	}
}

// Sync is Pass, after which the two sides must agree.
func (p *Pair) Sync(texts ...string) string {
	p.T.Helper()
	printed := p.Pass(texts...)
	p.CheckInStep()
	return printed
}

// CheckInStep checks that the trees are equal, that folderd has each file where Directus has it, and that another
// pass writes nothing.
func (p *Pair) CheckInStep() {
	p.T.Helper()
	if local, remote := p.Folders(), p.Editor.Folders(); !maps.Equal(local, remote) {
		p.T.Fatalf("the trees differ\nfolderd:  %v\nDirectus: %v", Paths(local), Paths(remote))
	}
	if local, remote := p.Files(), p.Editor.Files(); !maps.Equal(local, remote) {
		p.T.Fatalf("the files differ\nfolderd:  %v\nDirectus: %v", local, remote)
	}
	p.CheckIdle()
}

// CheckIdle checks that a pass writes nothing.
func (p *Pair) CheckIdle() {
	p.T.Helper()
	p.Writes()
	printed := p.Pass()
	if writes := p.Writes(); len(writes) > 0 {
		p.T.Fatalf("a pass with nothing to do wrote %v\n%s", writes, printed)
	}
}

// Folders returns folderd's folders.
func (p *Pair) Folders() map[string]Folder {
	p.T.Helper()
	folders := map[string]Folder{}
	for f, err := range p.Agent.AllFolders(p.T.Context(), &folderv1.ReadRequest{Fields: []string{"name", "parent"}}) {
		if err != nil {
			p.T.Fatal(err)
		}
		folders[f.GetId()] = Folder{ID: f.GetId(), Name: f.GetName(), Parent: f.GetParent()}
	}
	return folders
}

// Files returns the folder in which folderd wants each file.
func (p *Pair) Files() map[string]string {
	p.T.Helper()
	files := map[string]string{}
	reply := must(p.Agent.ListFiles(p.T.Context(), &folderv1.ListFilesRequest{Limit: 10_000}))(p.T)
	for _, f := range reply.GetFiles() {
		files[f.GetId()] = f.GetFolder()
	}
	return files
}

// CheckDelivery checks how far a change has come, and that the reason has each of the texts.
func (p *Pair) CheckDelivery(change string, want folderv1.DeliveryState, texts ...string) {
	p.T.Helper()
	reply := must(p.Agent.ListChanges(p.T.Context(), &folderv1.ListChangesRequest{Change: change}))(p.T)
	got := reply.GetChanges()[0].GetDelivery()
	lacks := func(text string) bool { return !strings.Contains(got.GetWhy(), text) }
	if got.GetState() != want || slices.ContainsFunc(texts, lacks) {
		p.T.Errorf("the delivery is %v, want %v with %q", got, want, texts)
	}
}

// Paths returns the paths of a tree without cycles, sorted.
func Paths(folders map[string]Folder) []string {
	var paths []string
	for id := range folders {
		paths = append(paths, PathOf(folders, id))
	}
	slices.Sort(paths)
	return paths
}

// PathOf returns the path of one folder.
func PathOf(folders map[string]Folder, id string) (path string) {
	for f, depth := folders[id], 0; f.ID != "" && depth < len(folders); f, depth = folders[f.Parent], depth+1 {
		path = "/" + f.Name + path
	}
	return path
}

// ID returns the id that Seed gives to the folder at a path.
func ID(path string) string {
	if path == "/" {
		return ""
	}
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(path)).String()
}

// Seed makes folders in Directus by their paths, parents first.
func (p *Pair) Seed(paths ...string) {
	p.T.Helper()
	folders := make([]Folder, len(paths))
	for i, at := range paths {
		folders[i] = Folder{ID: ID(at), Name: path.Base(at), Parent: ID(path.Dir(at))}
	}
	for batch := range slices.Chunk(folders, 5) { // One test's Directus takes no more at once.
		p.Editor.Create(batch...)
	}
}

// CheckPaths checks which folders Directus has.
func (p *Pair) CheckPaths(want ...string) {
	p.T.Helper()
	if got := Paths(p.Editor.Folders()); !slices.Equal(got, want) {
		p.T.Errorf("Directus has %q, want %q", got, want)
	}
}

// CheckFiles checks the folder of every file.
func (p *Pair) CheckFiles(want map[string]string) {
	p.T.Helper()
	if got := p.Editor.Files(); !maps.Equal(got, want) {
		p.T.Errorf("the files are in %v, want %v", got, want)
	}
}
