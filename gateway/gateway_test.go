package gateway_test

import (
	"bytes"
	"log/slog"
	"sync"
	"testing"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const (
	canRead   = folderv1.Action_ACTION_READ
	canCreate = folderv1.Action_ACTION_CREATE
	canUpdate = folderv1.Action_ACTION_UPDATE
	canDelete = folderv1.Action_ACTION_DELETE

	everything = `{"action":"read","query":{"fields":"*,path","limit":-1}}`
)

// world is a running server. Its own calls are an admin's.
type world struct {
	mcptest.Client
	server *testserver.Server
	rpc    *testserver.Client
	log    *logBuffer
}

func start(t testing.TB, config server.Config) *world {
	t.Helper()
	w := &world{log: &logBuffer{}}
	config.Logger = w.log.logger()
	w.server = testserver.Start(t, config)
	w.rpc = w.server.Admin(t, "default")
	w.Client = mcptest.Client{URL: w.server.URL, Token: w.rpc.Token}
	return w
}

// bothWays runs a test with the gateway built in, and with one that reaches the service over HTTP.
func bothWays(t *testing.T, database func(testing.TB) string, config gateway.Config, test func(*testing.T, *world)) {
	t.Run("built in", func(t *testing.T) {
		test(t, start(t, server.Config{Database: database(t), Gateway: config, TrustedProxies: config.TrustedProxies}))
	})
	t.Run("separate", func(t *testing.T) {
		w := start(t, server.Config{Database: database(t)})
		config.Logger = w.log.logger()
		w.URL = w.server.StartGateway(t, config)
		test(t, w)
	})
}

// everyWay is bothWays on both engines.
func everyWay(t *testing.T, config gateway.Config, test func(*testing.T, *world)) {
	t.Run("sqlite", func(t *testing.T) { bothWays(t, testdb.SQLite, config, test) })
	t.Run("postgres", func(t *testing.T) { bothWays(t, testdb.Postgres, config, test) })
}

// user returns a client for a new user, with these actions on one folder.
func (w *world) user(t testing.TB, name, folder string, actions ...folderv1.Action) mcptest.Client {
	t.Helper()
	if len(actions) > 0 {
		w.rpc.Grant(t, name, folder, actions...)
	}
	return mcptest.Client{URL: w.URL, Token: w.server.User(t, "default", name).Token}
}

func (w *world) create(t testing.TB, paths ...string) (ids []string) {
	t.Helper()
	request := &folderv1.CreateRequest{}
	for _, path := range paths {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Path: path})
	}
	made, err := w.rpc.Create(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range made.GetFolders() {
		ids = append(ids, folder.GetId())
	}
	return ids
}

// unchanged returns a check that the tree is as it is now.
func (w *world) unchanged(t *testing.T) func() {
	t.Helper()
	before := w.Must(t, "folders", everything).Text
	return func() {
		t.Helper()
		if after := w.Must(t, "folders", everything).Text; after != before {
			t.Errorf("the tree has changed:\n from %.500s\n   to %.500s", before, after)
		}
	}
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (l *logBuffer) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.String()
}
