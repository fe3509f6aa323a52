package service_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // The heap is small here, so the usual pace would take an eighth of the time.
	testdb.Main(m)
}

type client = testserver.Client

const (
	read   = pb.Action_ACTION_READ
	create = pb.Action_ACTION_CREATE
	update = pb.Action_ACTION_UPDATE
	remove = pb.Action_ACTION_DELETE
	share  = pb.Action_ACTION_SHARE

	// allowed stands for success where a table gives a reason.
	allowed = fault.Reason(0)
)

// onDatabases runs the test on both engines, beside the other tests. Its database has no data, but may have been
// migrated already.
func onDatabases(t *testing.T, test func(t *testing.T, database string)) {
	testdb.EachInParallel(t, migratedSQLite, testdb.ReusedPostgres, test)
}

// onNewDatabases is onDatabases for a test that needs a database without tables.
func onNewDatabases(t *testing.T, test func(t *testing.T, database string)) {
	testdb.EachInParallel(t, testdb.SQLite, testdb.Postgres, test)
}

// blankSQLite is the content of a database file that has just been migrated.
var blankSQLite = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "folderd")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "folderd.db")
	s, err := service.Open(context.Background(), service.Config{Database: path})
	if err != nil {
		return nil, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

func migratedSQLite(t testing.TB) string {
	path := testdb.SQLite(t)
	content, err := blankSQLite()
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// onServers runs the test against a new server on each engine.
func onServers(t *testing.T, config server.Config, test func(t *testing.T, s *testserver.Server)) {
	onDatabases(t, func(t *testing.T, database string) {
		config := config
		config.Database = database
		test(t, testserver.Start(t, config))
	})
}

// onReplicas runs the test against two servers that share nothing but their database.
func onReplicas(t *testing.T, test func(t *testing.T, replicas [2]*testserver.Server)) {
	onDatabases(t, func(t *testing.T, database string) {
		config := server.Config{Database: database}
		test(t, [2]*testserver.Server{testserver.Start(t, config), testserver.Start(t, config)})
	})
}

// atOnce runs n calls, let go together, and waits for them.
func atOnce(n int, call func(i int)) {
	var calls sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		calls.Go(func() {
			<-start
			call(i)
		})
	}
	close(start)
	calls.Wait()
}

// logged receives a server's log, a line at a time. Lines that find it full are dropped.
type logged chan string

func (l logged) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func (l logged) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// id is the nth of a fixed series of UUIDs.
func id(n int) string { return fmt.Sprintf("abcdef00-0000-4000-8000-%012d", n) }

var idMark = regexp.MustCompile(`#(\d+)`)

// expand formats a request, and then writes id(n) for each #n.
func expand(format string, args ...any) string {
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	return idMark.ReplaceAllStringFunc(format, func(mark string) string { return id(0)[:37-len(mark)] + mark[1:] })
}

func parse[M proto.Message](t testing.TB, format string, args ...any) (message M) {
	t.Helper()
	message = message.ProtoReflect().New().Interface().(M)
	if err := protojson.Unmarshal([]byte(expand(format, args...)), message); err != nil {
		t.Fatalf("%.200s: %v", format, err)
	}
	return message
}

// must makes a call, written as JSON, that has to succeed.
func must[Q proto.Message, R any](t testing.TB, rpc func(context.Context, Q) (R, error), format string, args ...any) R {
	t.Helper()
	return send(t, rpc, parse[Q](t, format, args...))
}

func send[Q proto.Message, R any](t testing.TB, rpc func(context.Context, Q) (R, error), request Q) R {
	t.Helper()
	reply, err := rpc(t.Context(), request)
	if err != nil {
		t.Fatalf("%.2000v: %v", request, err)
	}
	return reply
}

// refused makes a call, written as JSON, that has to fail for the reason.
func refused[Q proto.Message, R any](
	t testing.TB, reason fault.Reason, rpc func(context.Context, Q) (R, error), format string, args ...any,
) refusal {
	t.Helper()
	_, err := rpc(t.Context(), parse[Q](t, format, args...))
	return wantReason(t, err, reason)
}

// A refusal is an error that has been checked, and so need not be handled.
type refusal struct {
	Message string
	Detail  *pb.ErrorDetail
}

var sqlText = regexp.MustCompile(`SELECT|INSERT|UPDATE |DELETE |SQLSTATE|(?i:sqlite|pgx|constraint|ancestry)`)

// wantReason checks an error's reason, and that its message has a repair and no SQL.
func wantReason(t testing.TB, err error, want fault.Reason) refusal {
	t.Helper()
	if got := reasonOf(err); got != want {
		t.Fatalf("got %v (%v), want %v", pb.Reason(got), err, pb.Reason(want))
	}
	if err == nil {
		return refusal{}
	}
	failure := fault.From(err)
	if failure.Repair == "" || sqlText.MatchString(failure.Error()) {
		t.Errorf("the message lacks a repair, or holds SQL: %s", failure.Error())
	}
	return refusal{failure.Error(), failure.Detail}
}

func reasonOf(err error) fault.Reason {
	if err == nil {
		return allowed
	}
	return fault.Reason(fault.From(err).Detail.GetReason())
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	same := reflect.DeepEqual(got, want)
	if m, ok := any(got).(proto.Message); ok {
		same = proto.Equal(m, any(want).(proto.Message))
	} else if v := reflect.ValueOf(got); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		same = same || v.Len() == 0 && reflect.ValueOf(want).Len() == 0
	}
	if !same {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, expand(part)) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// invoke calls any RPC by its name. Of a stream it sends or returns one message.
func invoke(ctx context.Context, t testing.TB, c *client, method, request string) (proto.Message, error) {
	t.Helper()
	switch method {
	case "Import":
		return upload(ctx, c, parse[*pb.ImportRequest](t, request))
	case "Watch":
		return firstOf(c.Watch(ctx, parse[*pb.WatchRequest](t, request)))
	case "Export":
		return firstOf(c.Export(ctx, parse[*pb.ExportRequest](t, request)))
	}
	rpc := reflect.ValueOf(c).MethodByName(method)
	message := reflect.New(rpc.Type().In(1).Elem())
	if err := protojson.Unmarshal([]byte(expand(request)), message.Interface().(proto.Message)); err != nil {
		t.Fatalf("%.200s: %v", request, err)
	}
	results := rpc.Call([]reflect.Value{reflect.ValueOf(ctx), message})
	err, _ := results[1].Interface().(error)
	return results[0].Interface().(proto.Message), err
}

func firstOf[M proto.Message, S interface {
	Receive() (M, error)
	Close() error
}](stream S, err error) (proto.Message, error) {
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return stream.Receive()
}

func upload(ctx context.Context, c *client, messages ...*pb.ImportRequest) (*pb.ImportResponse, error) {
	stream, err := c.Import(ctx)
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		if stream.Send(message) != nil {
			break // the reply says why
		}
	}
	return stream.CloseAndReceive()
}

// importer lets must and refused make an import of one message.
func importer(c *client) func(context.Context, *pb.ImportRequest) (*pb.ImportResponse, error) {
	return func(ctx context.Context, request *pb.ImportRequest) (*pb.ImportResponse, error) {
		return upload(ctx, c, request)
	}
}

func exported(t testing.TB, c *client, root string) (folders []*pb.Folder) {
	t.Helper()
	stream := send(t, c.Export, &pb.ExportRequest{Root: root})
	defer stream.Close()
	for total := int64(-1); ; {
		part, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			equal(t, "the export's total", total, int64(len(folders)))
			return folders
		} else if err != nil {
			t.Fatal(err)
		}
		folders, total = append(folders, part.GetFolders()...), part.GetTotal()
	}
}

func watch(t testing.TB, c *client, after int64) folderv1connect.FolderServiceWatchClientStream {
	t.Helper()
	stream := send(t, c.Watch, &pb.WatchRequest{AfterRevision: &after})
	t.Cleanup(func() { stream.Close() })
	return stream
}

// withHeaders returns a context for one call that carries the names and values.
func withHeaders(t testing.TB, pairs ...string) context.Context {
	ctx, call := connect.NewClientContext(t.Context())
	for pair := range slices.Chunk(pairs, 2) {
		call.RequestHeader().Add(pair[0], pair[1])
	}
	return ctx
}

// plant creates folders by path. The nth path, from 1, gets id(n).
func plant(t testing.TB, c *client, paths ...string) (change string) {
	t.Helper()
	request := &pb.CreateRequest{}
	for i, path := range paths {
		request.Folders = append(request.Folders, &pb.NewFolder{Id: id(i + 1), Path: path})
	}
	return send(t, c.Create, request).GetOutcome().GetChange()
}

// everything reads all that the caller may see, with every field.
func everything(t testing.TB, c *client) *pb.ReadResponse {
	t.Helper()
	return must(t, c.Read, `{"limit": -1, "fields": ["*", "path", "depth", "child_count", "holds"]}`)
}

func wantPaths(t testing.TB, c *client, want ...string) {
	t.Helper()
	got := column(everything(t, c).GetFolders(), (*pb.Folder).GetPath)
	equal(t, "the tree", sorted(got), sorted(want))
}

// unchanged runs calls that must leave the tree, its versions and its revision as they were.
func unchanged(t testing.TB, admin *client, calls func()) {
	t.Helper()
	before := everything(t, admin)
	calls()
	equal(t, "the tree after calls that store nothing", everything(t, admin), before)
}

func column[A, B any](items []A, get func(A) B) (values []B) {
	for _, item := range items {
		values = append(values, get(item))
	}
	return values
}

func idsOf(folders []*pb.Folder) []string { return column(folders, (*pb.Folder).GetId) }

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// list joins n items, for a JSON array.
func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func repeat(n int, item string) string { return list(n, func(int) string { return item }) }
