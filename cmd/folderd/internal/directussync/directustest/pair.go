package directustest

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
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
	// Config is what each pass starts from. A test may change it.
	Config directussync.Config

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
	token := server.Admin(t, p.Tenant).Token
	p.Agent = must(client.New(server.URL, token))(t)
	p.Config = directussync.Config{
		Folderd:     must(client.New(p.proxy(server.URL), token, client.WithRetries(0)))(t),
		DirectusURL: p.proxy(editor.URL), DirectusToken: AdminToken,
		StatePath: filepath.Join(t.TempDir(), "state.json"),
	}
	return p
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
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, isWrite := r.Method+" "+r.URL.Path, r.Method != http.MethodGet
		if strings.HasPrefix(r.URL.Path, "/folder.v1.") {
			call = path.Base(r.URL.Path)
			isWrite = !slices.Contains([]string{"WhoAmI", "Read", "ListChanges"}, call)
		}
		p.mu.Lock()
		if isWrite {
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
	var printed strings.Builder
	config := p.Config
	config.Print = func(line string) { printed.WriteString(line + "\n") }
	syncer, err := directussync.New(config)
	if err == nil {
		err = syncer.Pass(p.T.Context())
	}
	return printed.String(), err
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
		p.T.Errorf("got the error %v and the writes %v, want an error with %q and no writes\n%s", err, writes, text, printed)
	}
}

// Sync is Pass, after which the two sides must agree.
func (p *Pair) Sync(texts ...string) string {
	p.T.Helper()
	printed := p.Pass(texts...)
	p.CheckInStep()
	return printed
}

// CheckInStep checks that the trees are equal, that every file has a folder, that the holds match the
// files, and that another pass writes nothing.
func (p *Pair) CheckInStep() {
	p.T.Helper()
	local, holds := p.Folders()
	if remote := p.Editor.Folders(); !maps.Equal(local, remote) {
		p.T.Fatalf("the trees differ\nfolderd:  %v\nDirectus: %v", Paths(local), Paths(remote))
	}
	want := map[string]int64{}
	for file, folder := range p.Editor.Files() {
		if folder == "" {
			p.T.Fatalf("the file %s has lost its folder", file)
		}
		want[folder]++
	}
	if folder := p.Editor.DefaultFolder(); folder != "" {
		want[folder]++
	}
	if !maps.Equal(holds, want) {
		p.T.Fatalf("the holds are %v, want %v", holds, want)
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

// Folders returns folderd's folders, and the sync's hold on each.
func (p *Pair) Folders() (map[string]Folder, map[string]int64) {
	p.T.Helper()
	folders, holds := map[string]Folder{}, map[string]int64{}
	for f, err := range p.Agent.AllFolders(p.T.Context(), &folderv1.ReadRequest{Fields: []string{"name", "parent", "holds"}}) {
		if err != nil {
			p.T.Fatal(err)
		}
		folders[f.GetId()] = Folder{ID: f.GetId(), Name: f.GetName(), Parent: f.GetParent()}
		for _, hold := range f.GetHolds() {
			if hold.GetHolder() == "directus" && hold.GetFollowsMerges() {
				holds[f.GetId()] += hold.GetCount()
			}
		}
	}
	return folders, holds
}

// Paths returns the paths of a tree without cycles, sorted.
func Paths(folders map[string]Folder) []string {
	var paths []string
	for _, f := range folders {
		path := ""
		for depth := 0; f.ID != "" && depth < len(folders); f, depth = folders[f.Parent], depth+1 {
			path = "/" + f.Name + path
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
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
	p.Editor.Create(folders...)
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
