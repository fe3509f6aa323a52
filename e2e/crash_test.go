//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestThreeReplicas(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		token := adminToken(t, database, "default")
		l := startLoad(t, token, withoutFaults, serve(t, database).url, serve(t, database).url, serve(t, database).url)
		rounds(t, 3, func(int) { l.awaitMore(100, "OK") })
		l.awaitMore(1, "CYCLE")
		l.finish()
	})
}

func TestKill(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		token, p := adminToken(t, database, "default"), serve(t, database)
		l := startLoad(t, token, withFaults, p.url)
		rounds(t, 4, func(int) {
			l.awaitMore(30, "OK")
			p.kill()
			p = serve(t, database)
			l.replace(0, p.url)
		})
		l.finish()
	})
}

func TestPostgresCrash(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t, "")
	token, a, b := adminToken(t, cluster.URL, "default"), serve(t, cluster.URL), serve(t, cluster.URL)
	front := gateway(t, cluster.URL, a.url)
	l := startLoad(t, token, withFaults, a.url, b.url)
	rounds(t, 2, func(int) {
		l.awaitMore(100, "OK")
		check(t, cluster.Crash())

		l.awaitMore(workers, "UNAVAILABLE")
		if _, err := connectTo(t, a.url, token).Read(t.Context(), &folderv1.ReadRequest{}); codeOf(err) != "UNAVAILABLE" {
			t.Errorf("a read in the outage: %v", err)
		}
		if code, reply := callTool(t, front.url, token, `{"action":"read"}`); code != "UNAVAILABLE" || strings.Contains(reply, "127.0.0.1") {
			t.Errorf("a tool call in the outage: %s", reply)
		}
		if ready, alive := a.status("/readyz"), a.status("/healthz"); ready != http.StatusServiceUnavailable || alive != http.StatusOK {
			t.Errorf("in the outage /readyz gives %d and /healthz %d", ready, alive)
		}

		check(t, cluster.Start())
		await(t, "readiness", func() bool {
			return a.status("/readyz") == http.StatusOK && b.status("/readyz") == http.StatusOK && front.status("/readyz") == http.StatusOK
		})
	})
	l.awaitMore(100, "OK")
	l.finish()
}

// A cut says where to break an exchange: in the request, or in the reply to it.
type cut struct {
	name    string
	inReply bool
	keep    func(size int) int
}

var cuts = []cut{
	{"before the request", false, func(int) int { return 0 }},
	{"in the request", false, func(size int) int { return size / 2 }},
	{"before the reply", true, func(int) int { return 0 }},
	{"in the reply", true, func(size int) int { return size - 3 }},
}

// cutting makes taps that break an exchange whose request matches, if choose gives a cut for it.
func cutting(matches func(request []byte) bool, choose func() *cut) func() tap {
	return func() tap {
		var due *cut
		return func(toServer bool, data []byte) int {
			if toServer && due == nil && matches(data) {
				due = choose()
			}
			if due != nil && due.inReply != toServer {
				return max(due.keep(len(data)), 0)
			}
			return len(data)
		}
	}
}

func isWriteRPC(request []byte) bool {
	line, _, _ := bytes.Cut(request, []byte("\n"))
	return bytes.HasPrefix(line, []byte("POST /folder.v1.FolderService/")) && !bytes.Contains(line, []byte("/Read")) && !bytes.Contains(line, []byte("/Watch"))
}

// cuttingCommits is cutting for the round trip that holds a COMMIT. That is a prepared statement, so
// it goes by a name, which each connection gives just before its text.
func cuttingCommits(choose func() *cut) func() tap {
	return func() tap {
		var name []byte
		return cutting(func(request []byte) bool {
			if before, _, prepares := bytes.Cut(request, []byte("\x00COMMIT\x00")); prepares {
				name = bytes.Clone(before[bytes.LastIndex(before, []byte("stmt")):])
				return false
			}
			return name != nil && bytes.Contains(request, name)
		}, choose)()
	}
}

// onEachLink runs a test with a proxy before the service, then with one behind it. The test gets
// the URL to call, and the proxy.
func onEachLink(t *testing.T, choose func() *cut, test func(t *testing.T, database, url string, p *proxy)) {
	t.Run("client", func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, database string) {
			p := startProxy(t, serve(t, database).url, cutting(isWriteRPC, choose))
			test(t, database, p.url, p)
		})
	})
	t.Run("database", func(t *testing.T) {
		database := testdb.Postgres(t)
		p := startProxy(t, database, cuttingCommits(choose))
		test(t, database, serve(t, p.url).url, p)
	})
}

// An agent must be told to retry, and never that nothing was changed, when no one knows.
func TestCutAroundCommit(t *testing.T) {
	var next atomic.Pointer[cut]
	onEachLink(t, func() *cut { return next.Swap(nil) }, func(t *testing.T, database, url string, _ *proxy) {
		token, front := adminToken(t, database, "default"), gateway(t, database, url)
		c := connectTo(t, url, token)
		for i, where := range cuts {
			arguments := fmt.Sprintf(`{"action":"create","data":{"name":%q},"request_id":%[1]q}`, where.name)
			next.Store(&where)
			if code, reply := callTool(t, front.url, token, arguments); code != "UNAVAILABLE" || !strings.Contains(reply, "request_id") {
				t.Errorf("cut %s: %s", where.name, reply)
			}
			want := i
			if where.inReply {
				want++
			}
			if stored, _ := audit(t, c); len(stored) != want {
				t.Errorf("cut %s: %d folders, want %d", where.name, len(stored), want)
			}
			if code, reply := callTool(t, front.url, token, arguments); code != "OK" {
				t.Fatalf("the retry after a cut %s: %s", where.name, reply)
			}
			if stored, _ := audit(t, c); len(stored) != i+1 {
				t.Fatalf("cut %s and retried: %d folders, want %d", where.name, len(stored), i+1)
			}
		}
	})
}

func TestCutsUnderLoad(t *testing.T) {
	sometimes := func() *cut {
		if n := rand.IntN(6 * len(cuts)); n < len(cuts) {
			return &cuts[n]
		}
		return nil
	}
	onEachLink(t, sometimes, func(t *testing.T, database, url string, p *proxy) {
		l := startLoad(t, adminToken(t, database, "default"), withFaults, url)
		rounds(t, 2, func(int) { l.awaitMore(5, "replayed") })
		l.finish()
		t.Logf("%d connections cut", p.cuts.Load())
	})
}
