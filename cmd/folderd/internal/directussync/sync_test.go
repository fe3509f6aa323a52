package directussync_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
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

const (
	waiting = folderv1.DeliveryState_DELIVERY_STATE_WAITING
	reached = folderv1.DeliveryState_DELIVERY_STATE_REACHED
	stuck   = folderv1.DeliveryState_DELIVERY_STATE_STUCK
)

// synced returns a pair that has these folders on both sides.
func synced(t *testing.T, config server.Config, paths ...string) *dt.Pair {
	t.Helper()
	p := dt.NewPair(t, testserver.Start(t, config), newDirectus(t, -1))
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
	if local := p.Folders(); !slices.Equal(dt.Paths(local), want) {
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
	change := p.Apply(dt.Create("", "new", ""))
	p.Fails("101 folders are gone from Directus")
	p.CheckDelivery(change, stuck, "folderd sync accept-deletes")
	p.Config.DryRun = true
	p.Restart()
	p.Pass("A real pass would stop", `In folderd: deleted "/200"`)

	p.Config.DryRun = false
	p.Restart()
	accept := func(want int64) {
		if reply, err := p.Agent.AcceptSyncDeletes(t.Context(),
			&folderv1.AcceptSyncDeletesRequest{}); reply.GetAccepted() != want {
			t.Fatalf("got %v and %v, want %d accepted", reply, err, want)
		}
	}
	accept(101)
	remove(paths[201:])
	p.Fails("102 folders are gone from Directus")
	accept(102)
	p.Sync("102 deleted")
	p.CheckDelivery(change, reached)
	accept(0)
}

func TestADryRunWritesNothing(t *testing.T) {
	p, _ := withFiles(t, "/A", "/B", "/C")
	p.Apply(dt.Merge("/A", "/C"))
	p.Editor.Rename(dt.ID("/B"), "D")
	version := func() string {
		reply, _ := p.Agent.GetSync(t.Context(), &folderv1.GetSyncRequest{})
		return reply.GetSync().GetStateVersion()
	}
	before := version()
	p.Config.DryRun = true
	p.Restart()
	p.Pass(`In Directus: merged "/A" into "/C"`, `moved 1 file to "/C"`, `In folderd: renamed "/B" to "/D"`,
		"Dry run, nothing stored.")
	if writes := p.Writes(); len(writes) > 0 || before == "" || version() != before {
		t.Errorf("it wrote %v, and the state went from the version %q to %q", writes, before, version())
	}
}

func TestAFolderComesBackWithWhatOnlyFolderdKnows(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		p := synced(t, server.Config{Database: database}, "/A")
		p.Apply(dt.Update("/A", &folderv1.Patch{Description: new("Signed contracts"), AddTags: []string{"legal"},
			Metadata: map[string]string{"colour": "red"}}))
		p.Apply(dt.Delete("/A"))
		p.Editor.Upload(dt.ID("/A"))
		p.Sync("comes back")
		read, err := p.Agent.Read(t.Context(), &folderv1.ReadRequest{})
		if err != nil {
			t.Fatal(err)
		}
		if f := read.GetFolders()[0]; f.GetDescription() != "Signed contracts" ||
			!slices.Equal(f.GetTags(), []string{"legal"}) || f.GetMetadata()["colour"] != "red" {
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
	p := dt.NewPair(t, testserver.Start(t, server.Config{}), newDirectus(t, 5))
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
	_, err := p.Agent.SetHolds(t.Context(),
		&folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/Held", Holder: "billing", Count: 1}}})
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
		// Each of these characters takes six bytes in JSON.
		request.Folders = append(request.Folders, &folderv1.NewFolder{Name: strings.Repeat("<", 255)})
	}
	if _, err := p.Agent.Create(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	p.Sync("In Directus: 800 created.")
}

func TestWritesKeepToALimitOnBatches(t *testing.T) {
	p := dt.NewPair(t, testserver.Start(t, server.Config{}), newDirectus(t, 5))
	p.Seed(slices.Concat([]string{"/A", "/B", "/tmp"}, numbered("/A/", 7), numbered("/tmp/", 7))...)
	for range 7 {
		p.Editor.Upload(dt.ID("/A"))
	}
	p.Sync()
	check := checkUnchanged(p)
	change := p.Apply(dt.Merge("/A", "/B"), dt.Delete("/tmp"))
	p.Sync("In Directus: 7 moved, 1 merged, 8 deleted, 7 files moved.")
	p.Undo(change)
	p.Sync("In Directus: 9 created, 7 moved, 7 files moved.")
	check()
}

func TestAMoveThatClosesACycleWithAnEditorsIsTakenBack(t *testing.T) {
	p := synced(t, server.Config{}, "/A", "/B", "/Old", "/Old/C", "/Top", "/Top/Old", "/Top/Old/D")
	p.Apply(dt.Move("/Old/C", "/A"))
	p.Before("PATCH /folders", func() { p.Editor.Move(dt.ID("/A"), dt.ID("/Old/C")) })
	p.Sync("made a cycle with an editor's")

	// Here the folder that it came from is gone by the time the cycle is seen.
	p.Apply(dt.Merge("/Top/Old", "/B"))
	p.Before("PATCH /folders", func() { p.Editor.Move(dt.ID("/B"), dt.ID("/Top/Old/D")) })
	p.Sync("made a cycle with an editor's")
	p.CheckPaths("/Old", "/Old/C", "/Old/C/A", "/Top", "/Top/D", "/Top/D/B")
}

func TestTheFolderdTokenMustBeAnAdmins(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	p := dt.NewPair(t, folderd, newDirectus(t, -1))
	p.Config.Folderd = client.From(folderd.Server.Client(folderd.User(t, p.Tenant, "ada").Token))
	p.Restart()
	p.Fails("the folderd token must be an admin's")
}

func TestANewProjectIDStopsTheSyncOnlyIfTheFoldersAreOthers(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	for _, project := range []string{"one", "two"} {
		p.Editor.Call(http.MethodPatch, "/settings", dt.Object{"project_id": dt.ID(project)}, nil)
		p.Sync()
	}
	p.Editor.Delete(dt.ID("/A"))
	p.Seed("/B")
	p.Editor.Call(http.MethodPatch, "/settings", dt.Object{"project_id": dt.ID("three")}, nil)
	p.Fails("another Directus project")
	reset(t, p)
	p.Sync()
	p.CheckPaths("/A", "/B")
}

func reset(t *testing.T, p *dt.Pair) {
	t.Helper()
	if _, err := p.Agent.ResetSync(t.Context(), &folderv1.ResetSyncRequest{}); err != nil {
		t.Fatal(err)
	}
}

// run keeps a sync running until the returned function is called, or the test ends.
func run(t *testing.T, config directussync.Config, pause time.Duration, failed func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { directussync.New(config).Run(ctx, pause, failed) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// await waits until the sync has dealt with every change so far.
func await(t *testing.T, p *dt.Pair) (runner string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		reply, _ := p.Agent.GetSync(t.Context(), &folderv1.GetSyncRequest{})
		if sync := reply.GetSync(); sync.GetRunner() != "" &&
			sync.GetProgress().GetReachedRevision() == reply.GetRevision() {
			return sync.GetRunner()
		}
	}
	t.Fatal("the sync did not catch up")
	return ""
}

func TestAChangeDoesNotWaitForTheTimer(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	run(t, p.Config, time.Hour, func(err error) { t.Error(err) })
	for _, name := range []string{"B", "C"} {
		p.Apply(dt.Rename(dt.ID("/A"), name))
		await(t, p)
		p.CheckPaths("/" + name)
	}
}

func TestOneOfTwoReplicasRunsTheSync(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	stops := map[string]func(){}
	for _, name := range []string{"one", "two"} {
		config := p.Config
		config.Runner = name
		stops[name] = run(t, config, 20*time.Millisecond, func(err error) { t.Error(err) })
	}
	for _, name := range []string{"B", "C"} {
		p.Writes()
		p.Apply(dt.Create("", name, ""))
		stops[await(t, p)]()
		if writes := p.Writes(); !slices.Equal(writes, []string{"POST /folders"}) {
			t.Errorf("the replicas wrote %v", writes)
		}
	}
	p.CheckPaths("/A", "/B", "/C")
}

func TestAPassWhoseLeaseHasLapsedGoesOnOnlyIfNoOtherHasRun(t *testing.T) {
	for _, otherRuns := range []bool{false, true} {
		p, _ := withFiles(t, "/A")
		p.Editor.Upload(dt.ID("/A"))
		syncer := directussync.New(p.Config)
		p.Before("GET /relations", func() {
			syncer.LapseLease()
			if otherRuns {
				p.Pass()
				p.Writes()
			}
		})
		err := syncer.Pass(t.Context())
		if writes := p.Writes(); (err != nil) != otherRuns || (len(writes) == 0) != otherRuns {
			t.Errorf("with another pass %t, got %v and the writes %v", otherRuns, err, writes)
		}
	}
}

func TestARunningSyncOutlastsOutagesAndARotatedToken(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	p.Apply(dt.Rename("/A", "B"))
	var mu sync.Mutex
	outages := []string{"WhoAmI", "GET /folders", "PATCH /folders"}
	p.SetHook(func(call string, forward func()) bool {
		mu.Lock()
		defer mu.Unlock()
		if len(outages) > 0 && call == outages[0] {
			outages = outages[1:]
			return false
		}
		forward()
		return true
	})
	token, failures := "an-old-token", []string{}
	p.Config.DirectusToken = func() (string, error) { return token, nil }
	stop := run(t, p.Config, time.Millisecond, func(err error) {
		if failures = append(failures, err.Error()); strings.Contains(err.Error(), "check the Directus token") {
			token = dt.AdminToken
		}
	})
	await(t, p)
	stop()
	if len(failures) != 4 {
		t.Errorf("the failures were %q", failures)
	}
	p.CheckPaths("/B")
}

func TestDirectusUnderPressureIsAskedAgain(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	target, _ := url.Parse(p.Editor.URL)
	var once sync.Once
	limiter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := httputil.NewSingleHostReverseProxy(target).ServeHTTP
		once.Do(func() {
			handler = func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, `{"errors":[{"message":"Service \"api\" is unavailable. Under pressure."}]}`,
					http.StatusServiceUnavailable)
			}
		})
		handler(w, r)
	}))
	defer limiter.Close()
	p.Config.DirectusURL = limiter.URL
	p.Restart()
	p.Pass("Pass done")
}

func TestAnswersThatAreNotFromDirectus(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	for text, handler := range map[string]http.HandlerFunc{
		"without /admin": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") },
		"base address":   http.NotFound,
		"it redirects, /": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/login", http.StatusFound)
		},
		"(bad header Bearer ***)": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprintf(w, `{"errors":[{"message":"bad header %s"}]}`, r.Header.Get("Authorization"))
		},
	} {
		other := httptest.NewServer(handler)
		p.Config.DirectusURL = other.URL
		p.Restart()
		p.Fails(text)
		other.Close()
	}
	p.Fails("no answer from Directus")
	p.CheckDelivery(p.Apply(dt.Rename("/A", "B")), stuck, "no answer from Directus", "The sync is not running.")
}
