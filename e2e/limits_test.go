//go:build linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// capped starts a server that the kernel will refuse more memory than this.
func capped(t *testing.T, mib uint64, database string, flags ...string) *process {
	p := launch(t, []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", mib/2), "GOMAXPROCS=2"}, append([]string{"serve", "--database", database}, flags...)...).listen(t)
	p.limit(t, unix.RLIMIT_DATA, mib<<20)
	t.Cleanup(func() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)) // a dead one has failed the test
		t.Logf("%s", regexp.MustCompile(`VmHWM.*`).Find(status))
	})
	return p
}

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func nested(open, middle, shut string, n int) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(shut, n)
}

// gzipBomb is 1 GiB of spaces, in about 1 MiB.
func gzipBomb() []byte {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, _ = w.Write(bytes.Repeat([]byte(" "), 4<<20)) // a buffer takes all
	w.Close()
	return bytes.Repeat(member.Bytes(), 256)
}

func TestLimits(t *testing.T) {
	database := testdb.SQLite(t)
	token := adminToken(t, database, "default")

	const (
		rpc       = "/folder.v1.FolderService/"
		condition = `{"condition":{"field":"FIELD_NAME","operator":"OPERATOR_IN","texts":["a"]}}`
		mcpLeaf   = `{"name":{"_eq":"a"}}`
	)
	deep := &folderv1.Filter{}
	for range 4000 {
		deep = &folderv1.Filter{Kind: &folderv1.Filter_Children{Children: &folderv1.Children{Filter: deep}}}
	}
	deepProto, err := proto.Marshal(&folderv1.ReadRequest{Filter: deep})
	check(t, err)
	binary, zipped := []string{"Content-Type", "application/proto"}, []string{"Content-Encoding", "gzip"}
	tool := func(format string, args ...any) string { return string(toolCall(fmt.Sprintf(format, args...))) }
	bomb, empties := string(gzipBomb()), list("{}", 1_390_000)

	for _, test := range []struct {
		name, path, body, want string
		headers                []string
	}{
		{"bytes", rpc + "Read", `{"search":"` + strings.Repeat("a", 4<<20) + `"}`, "4 MiB", nil},
		{"gzip bomb", rpc + "Read", bomb, "4 MiB", zipped},
		{"gzip bomb at health", "/grpc.health.v1.Health/Check", bomb, "resource_exhausted", zipped},
		{"items", rpc + "Create", `{"folders":` + list(`{"name":"a"}`, 10_001) + `}`, "10000", nil},
		{"keys", rpc + "Delete", `{"ids":` + list(`"/a"`, 10_001) + `}`, "10000", nil},
		{"steps", rpc + "Apply", `{"steps":` + list(`{"delete":{}}`, 10_001) + `}`, "10000", nil},
		{"items over all steps", rpc + "Apply", `{"steps":` + list(`{"create":{"folders":`+list(`{"name":"a"}`, 6000)+`}}`, 2) + `}`, "10000", nil},
		{"empty items", rpc + "Create", `{"folders":` + empties + `}`, "10000", nil},
		{"empty items in binary", rpc + "Create", strings.Repeat("\x0a\x00", 2_090_000), "10000", binary},
		{"empty keys in binary", rpc + "Delete", strings.Repeat("\x0a\x00", 2_090_000), "10000", binary},
		{"page", rpc + "Read", `{"limit":100001}`, "100000", nil},
		{"filter depth", rpc + "Read", `{"filter":` + nested(`{"all":{"filters":[`, condition, `]}}`, 33) + `}`, "32", nil},
		{"deep nesting", rpc + "Read", `{"filter":` + nested(`{"children":{"filter":`, "{}", `}}`, 170_000) + `}`, "32", nil},
		{"deep nesting in binary", rpc + "Read", string(deepProto), "32", binary},
		{"conditions", rpc + "Read", `{"filter":{"all":{"filters":` + list(`{"any":{"filters":`+list(condition, 501)+`}}`, 2) + `}}}`, "1000", nil},
		{"parent hops", rpc + "Read", `{"fields":["` + strings.Repeat("parent.", 11) + `name"]}`, "10", nil},

		{"MCP bytes", "/mcp", tool(`{"action":"read","query":{"search":"%s"}}`, strings.Repeat("a", 4<<20)), "4 MiB", nil},
		{"MCP items", "/mcp", tool(`{"action":"create","data":%s}`, list(`{"name":"a"}`, 10_001)), "10000", nil},
		{"MCP empty items", "/mcp", tool(`{"action":"create","data":%s}`, empties), "10000", nil},
		{"MCP empty items in a string", "/mcp", tool(`{"action":"create","data":"%s"}`, empties), "10000", nil},
		{"MCP empty items in _meta", "/mcp", tool(`{"action":"read"},"_meta":{"a":%s}`, empties), "10000", nil},
		{"MCP page", "/mcp", tool(`{"action":"read","query":{"limit":100001}}`), "100000", nil},
		{"MCP filter depth", "/mcp", tool(`{"action":"read","query":{"filter":%s}}`, nested(`{"_and":[`, mcpLeaf, `]}`, 34)), "32", nil},
		{"MCP deep nesting", "/mcp", tool(`{"action":"read","query":{"filter":%s}}`, nested("[", "", "]", 2_000_000)), "32", nil},
		{"MCP conditions", "/mcp", tool(`{"action":"read","query":{"filter":{"_or":%s}}}`, list(mcpLeaf, 1001)), "1000", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := capped(t, 384, database)
			var senders sync.WaitGroup
			for range 4 {
				senders.Go(func() {
					reply, err := post(t.Context(), p.url+test.path, []byte(test.body), append([]string{"Authorization", "Bearer " + token}, test.headers...)...)
					names := regexp.MustCompile(`"(message|error)\\?":.*\b` + test.want + `\b|"code":"` + test.want)
					if err != nil || !names.MatchString(strings.ReplaceAll(reply, ",000", "000")) {
						t.Errorf("want a refusal that names %s, got: %.400s %v", test.want, reply, err)
					}
				})
			}
			senders.Wait()
			if stored, _ := readAll(t, connectTo(t, p.url, token)); len(stored) > 0 {
				t.Errorf("%d folders were stored", len(stored))
			}
		})
	}
}

func TestLargestRequestIsTaken(t *testing.T) {
	database := testdb.SQLite(t)
	token, p := adminToken(t, database, "default"), capped(t, 512, database)
	item := `{"name":"a","tags":` + list(`"t"`, 64) + `}`
	if code, reply := callTool(t, p.url, token, `{"action":"create","dry_run":true,"data":`+list(item, 10_000)+`}`); code != "OK" {
		t.Errorf("%.400s", reply)
	}
	reply, err := post(t.Context(), p.url+"/folder.v1.FolderService/Create", []byte(`{"dryRun":true,"folders":`+list(item, 10_000)+`}`), "Authorization", "Bearer "+token)
	if check(t, err); !strings.Contains(reply, `"10000"`) {
		t.Errorf("%.400s", reply)
	}
}

func TestImportLimit(t *testing.T) {
	onlyInSoak(t)
	database := testdb.SQLite(t)
	c := connectTo(t, capped(t, 1024, database).url, adminToken(t, database, "default"))
	err := importFolders(t, c, 1_000_001, func(i int) *folderv1.ImportEntry { return &folderv1.ImportEntry{Name: fmt.Sprint(i)} })
	if codeOf(err) != "LIMIT_EXCEEDED" || !strings.Contains(err.Error(), "1000000") {
		t.Errorf("got %v", err)
	}
	if stored, _ := readAll(t, c); len(stored) > 0 {
		t.Errorf("%d folders were stored", len(stored))
	}
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	database := testdb.SQLite(t)
	hasty, other := adminToken(t, database, "default"), newToken(t, database, "--user", "other", "--admin")
	p := capped(t, 384, database, "--rate-limit", "2")
	read := func(token string) error {
		_, err := connectTo(t, p.url, token).Read(t.Context(), &folderv1.ReadRequest{})
		return err
	}
	var err error
	for i := 0; i < 100 && err == nil; i++ {
		err = read(hasty)
	}
	if codeOf(err) != "RATE_LIMITED" || !strings.Contains(err.Error(), "2 calls a second") {
		t.Fatalf("got %v", err)
	}
	check(t, read(other))
	await(t, "the limit to lift", func() bool { return read(hasty) == nil })
}

// The limit of 30 s ends a call that waits and a reply that no one reads, but not a stream that works.
func TestTimeLimit(t *testing.T) {
	onlyInSoak(t)
	database := testdb.Postgres(t)
	db, p := testdb.Open(t, database), serve(t, database)
	c := connectTo(t, p.url, adminToken(t, database, "default"))
	name := strings.Repeat("n", 250)
	check(t, importFolders(t, c, 20_000, func(i int) *folderv1.ImportEntry {
		return &folderv1.ImportEntry{Path: fmt.Sprint(strings.Repeat("/"+name, 10), "/", i)}
	}))
	watch, err := c.Watch(t.Context(), &folderv1.WatchRequest{})
	check(t, err)
	defer watch.Close()
	stalled := startProxy(t, p.url, func() tap {
		return func(toServer bool, data []byte) int {
			if !toServer {
				<-t.Context().Done()
			}
			return len(data)
		}
	})
	token := adminToken(t, database, "default")
	go post(t.Context(), stalled.url+"/folder.v1.FolderService/Export", make([]byte, 5), //nolint:errcheck // it never ends
		"Authorization", "Bearer "+token, "Content-Type", "application/connect+proto", "Accept-Encoding", "identity")

	release := holdLock(t, db, "default")
	_, err = create(t.Context(), c, "too late")
	if codeOf(err) != "TIMEOUT" || !strings.Contains(err.Error(), "30 s while it waited for the lock") {
		t.Errorf("a write that waits: %v", err)
	}
	release()
	await(t, "the export to be given up", func() bool { return strings.Contains(p.log(), `"name":"Export","code":"CANCELED"`) })

	time.Sleep(time.Second)
	_, err = create(t.Context(), c, "in time")
	check(t, err)
	for {
		message, err := watch.Receive()
		check(t, err)
		if folders := message.GetChange().GetFolders(); len(folders) > 0 {
			if name := folders[0].GetAfter().GetName(); name != "in time" {
				t.Errorf("%q was stored", name)
			}
			return
		}
	}
}
