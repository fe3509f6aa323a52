package directussync_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/cmd/folderd/internal/directussync"
	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// synced returns a pair that has these folders on both sides.
func synced(t *testing.T, config server.Config, paths ...string) *dt.Pair {
	t.Helper()
	p := dt.NewPair(t, testserver.Start(t, config), dt.StandIn(t, -1))
	p.Seed(paths...)
	p.Sync()
	return p
}

func numbered(prefix string, n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprint(prefix, i))
	}
	return paths
}

func checkLocalPaths(t *testing.T, p *dt.Pair, want ...string) {
	t.Helper()
	if local, _ := p.Folders(); !slices.Equal(dt.Paths(local), want) {
		t.Errorf("folderd has %q, want %q", dt.Paths(local), want)
	}
}

func TestManyDeletesStopThePassUntilAccepted(t *testing.T) {
	paths := numbered("/", 202)
	p := synced(t, server.Config{}, paths...)
	remove := func(paths []string) {
		for _, path := range paths {
			p.Editor.Delete(dt.ID(path))
		}
	}
	remove(paths[:100])
	p.Sync("100 deleted")

	remove(paths[100:201])
	p.Fails("101 folders are gone from Directus")
	p.Config.DryRun = true
	p.Pass("A real pass would stop", `In folderd: deleted "/200"`)
	p.Config.DryRun, p.Config.AcceptDeletes = false, true
	p.Sync("101 deleted")
}

func TestADryRunWritesNothing(t *testing.T) {
	p := synced(t, server.Config{}, "/A", "/B")
	p.Apply(dt.Delete("/A"))
	p.Editor.Rename(dt.ID("/B"), "C")
	before, _ := os.ReadFile(p.Config.StatePath)
	p.Config.DryRun = true
	p.Pass(`In Directus: deleted "/A"`, `In folderd: renamed "/B" to "/C"`, "Dry run, nothing stored.")
	after, _ := os.ReadFile(p.Config.StatePath)
	if writes := p.Writes(); len(writes) > 0 || string(after) != string(before) {
		t.Errorf("it wrote %v, and the state went from %s to %s", writes, before, after)
	}
}

func TestAFolderComesBackWithWhatOnlyFolderdKnows(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		p := synced(t, server.Config{Database: database}, "/A")
		p.Apply(dt.Update("/A", &folderv1.Patch{Description: new("Signed contracts"), AddTags: []string{"legal"}, Metadata: map[string]string{"colour": "red"}}))
		p.Apply(dt.Delete("/A"))
		p.Editor.Upload(dt.ID("/A"))
		p.Sync("comes back")
		read, err := p.Agent.Read(t.Context(), &folderv1.ReadRequest{})
		if err != nil {
			t.Fatal(err)
		}
		if f := read.GetFolders()[0]; f.GetDescription() != "Signed contracts" || !slices.Equal(f.GetTags(), []string{"legal"}) || f.GetMetadata()["colour"] != "red" {
			t.Errorf("it came back as %v", f)
		}
	})
}

func TestAnAgentOvertakesThePass(t *testing.T) {
	p := synced(t, server.Config{Cascade: "always"}, "/A", "/B")
	p.Editor.Delete(dt.ID("/A"))
	p.Before("Apply", func() { p.Apply(dt.Create("", "new", "/A")) })
	p.Sync(`moves up to "/new"`)

	p.Editor.Rename(dt.ID("/B"), "by the editor")
	p.Before("Apply", func() { p.Apply(dt.Rename("/B", "by the agent")) })
	p.Sync(`Conflict: "/by the agent" in folderd is "/by the editor" in Directus`)
	p.CheckPaths("/by the editor", "/new")
}

func TestADeleteBetweenPagesHidesNoOtherFolder(t *testing.T) {
	p := dt.NewPair(t, testserver.Start(t, server.Config{}), dt.StandIn(t, 5))
	paths := numbered("/", 12)
	p.Seed(paths...)
	p.Sync()
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(dt.ID(a), dt.ID(b)) })
	p.Before("GET /folders", func() {
		p.Before("GET /folders", func() { p.Editor.Delete(dt.ID(paths[0]), dt.ID(paths[1]), dt.ID(paths[2])) })
	})
	// The first page had the three, so this pass cannot know that they are gone.
	p.Pass("In folderd: nothing changed.")
	p.Sync("In folderd: 3 deleted.")
}

func TestFoldersOfFlowsAreLeftAlone(t *testing.T) {
	p := synced(t, server.Config{}, "/Files")
	p.Editor.Call(http.MethodPost, "/folders", []dt.Object{
		{"id": dt.ID("/Flows"), "name": "Flows", "type": "flows"},
		{"id": dt.ID("/Imported"), "name": "Imported", "type": "flows"},
	}, nil)
	p.Apply(dt.Create(dt.ID("/Imported"), "Imported once", ""))
	p.CheckIdle()
	p.Apply(dt.Delete("/Imported once"))
	p.CheckIdle()
	checkLocalPaths(t, p, "/Files")
	p.CheckPaths("/Files", "/Flows", "/Imported")
}

func TestWhatFolderdRefusesIsSkippedAndTheRestGoesOn(t *testing.T) {
	p := synced(t, server.Config{UniqueNames: true}, "/A", "/Held")
	_, err := p.Agent.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/Held", Holder: "billing", Count: 1}}})
	if err != nil {
		t.Fatal(err)
	}
	p.Seed("/a", "/a/below", "/B")
	p.Editor.Delete(dt.ID("/Held"))
	p.Pass("keeps names unique", `"/a/below" in Directus`, `since it is held by "billing"`)
	p.Pass("keeps names unique")
	checkLocalPaths(t, p, "/A", "/B", "/Held")
	p.CheckPaths("/A", "/B", "/a", "/a/below")
}

func TestFoldersTooDeepForFolderdAreSkipped(t *testing.T) {
	p := synced(t, server.Config{}, "/d")
	var paths []string
	for depth := 2; depth <= 103; depth++ {
		paths = append(paths, strings.Repeat("/d", depth))
	}
	p.Seed(paths...)
	p.Pass("In folderd: 99 created.", "was refused by folderd")
	p.Pass("In folderd: nothing changed. In Directus: nothing changed.")
}

// The stand-in refuses a body over 1 MB, as Directus does.
func TestLongNamesFitInRequests(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	request := &folderv1.CreateRequest{}
	for range 800 {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Name: strings.Repeat("<", 255)}) // six bytes each in JSON
	}
	if _, err := p.Agent.Create(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	p.Sync("In Directus: 800 created.")
}

func TestTheFolderdTokenMustBeAnAdmins(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	p := dt.NewPair(t, folderd, dt.StandIn(t, -1))
	p.Config.Folderd = client.From(folderd.Server.Client(folderd.User(t, p.Tenant, "ada").Token))
	p.Fails("the folderd token must be an admin's")
}

func TestAStateFitsOnlyItsOwnTrees(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	empty := testserver.Start(t, server.Config{})
	own := p.Config.Folderd

	p.Config.Folderd = client.From(empty.Operator("another"))
	p.Fails("belongs to the tenant")
	p.Config.Folderd = client.From(empty.Operator(p.Tenant))
	p.Fails("its database is another one or was restored")

	p.Config.Folderd = own
	p.Editor.Call(http.MethodPatch, "/settings", dt.Object{"project_id": "one"}, nil)
	p.Sync()
	p.Editor.Call(http.MethodPatch, "/settings", dt.Object{"project_id": "two"}, nil)
	p.Fails("another Directus project")
}

func TestAFileThatIsNoStateIsKept(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	for content, text := range map[string]string{`{"format":1,"fol`: "damaged", `{"name":"a package"}`: "not a state file", `{"format":2}`: "a later release"} {
		if err := os.WriteFile(p.Config.StatePath, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		p.Fails(text)
		if after, _ := os.ReadFile(p.Config.StatePath); string(after) != content {
			t.Errorf("%s became %s", content, after)
		}
	}
}

func TestTwoPassesDoNotInterleave(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	p.Apply(dt.Create("", "B", ""))
	p.Before("POST /folders", func() {
		syncer, _ := directussync.New(p.Config)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		p.SetHook(func(call string, _ func()) bool {
			t.Errorf("a second pass called %s during the first", call)
			return false
		})
		defer p.SetHook(nil)
		if err := syncer.Pass(ctx); err == nil {
			t.Error("a second pass ran during the first")
		}
	})
	p.Sync("In Directus: 1 created.")
}

func TestEveryOutlastsAnOutageOfEitherSideAndStopsForAPerson(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	p.Editor.Create(dt.Folder{ID: dt.ID("/blank"), Name: ""})
	p.Apply(dt.Rename("/A", "B"))

	var mu sync.Mutex
	outages, passes := []string{"WhoAmI", "GET /folders", "PATCH /folders"}, 0
	p.SetHook(func(call string, forward func()) bool {
		mu.Lock()
		defer mu.Unlock()
		if len(outages) > 0 && call == outages[0] {
			outages = outages[1:]
			return false
		}
		if call == "WhoAmI" {
			passes++
		}
		if passes == 6 { // The next pass finds this in place of its state.
			_ = os.WriteFile(p.Config.StatePath, []byte("damaged"), 0o600)
		}
		forward()
		return true
	})
	var printed []string
	failures := 0
	p.Config.Print = func(line string) { printed = append(printed, line) }
	syncer, _ := directussync.New(p.Config)
	err := syncer.Every(t.Context(), time.Millisecond, func(error) { failures++ })
	if err == nil || failures != 3 || strings.Count(strings.Join(printed, "\n"), "Pass done") != 1 {
		t.Errorf("it ended with %v after %d failures, and printed %q", err, failures, printed)
	}
	p.CheckPaths("/", "/B")
}

func TestAnswersThatAreNotFromDirectus(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	for text, handler := range map[string]http.HandlerFunc{
		"without /admin":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") },
		"base address":    http.NotFound,
		"it redirects, /": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"(bad header Bearer ***)": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprintf(w, `{"errors":[{"message":"bad header %s"}]}`, r.Header.Get("Authorization"))
		},
	} {
		other := httptest.NewServer(handler)
		p.Config.DirectusURL = other.URL
		p.Fails(text)
		other.Close()
	}
	p.Fails("no answer from Directus")
	if state, _ := os.ReadFile(p.Config.StatePath); strings.Contains(string(state), dt.AdminToken) {
		t.Error("the state holds the token")
	}
}
