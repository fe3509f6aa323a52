//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// One tenant's lock is held, and far more of its writers wait than the pool has connections. Those
// past its share are shed, and nothing else notices.
func TestBacklogIsShed(t *testing.T) {
	const share, excess = 100, 20
	database := testdb.Postgres(t)
	db, busyToken, calmToken := testdb.Open(t, database), adminToken(t, database, "default"), adminToken(t, database, "calm")
	p := serve(t, database, "--pool-size", "2", "--max-in-flight", fmt.Sprint(2*share))
	front := gateway(t, database, p.url)
	busy, calm := connectTo(t, p.url, busyToken), connectTo(t, p.url, calmToken)

	release, results := holdLock(t, db, "default"), make(chan error, share+excess)
	for i := range share + excess {
		go func() {
			_, err := create(t.Context(), busy, fmt.Sprint("queued ", i))
			results <- err
		}()
	}
	for range excess {
		if err := <-results; codeOf(err) != "UNAVAILABLE" || !strings.Contains(err.Error(), "in flight") {
			t.Fatalf("a write past the tenant's share: %v", err)
		}
	}
	await(t, "a writer to reach the lock", func() bool { return count(t, db, lockWaiters) > 0 })

	for i := range 20 {
		_, err := create(t.Context(), calm, fmt.Sprint("calm ", i))
		check(t, err)
	}
	for _, url := range []string{p.url, front.url} {
		if code, reply := callTool(t, url, calmToken, `{"action":"create","data":{"name":"by an agent"}}`); code != "OK" {
			t.Errorf("another tenant's tool call: %s", reply)
		}
	}
	if service, gateway := p.status("/readyz"), front.status("/readyz"); service != http.StatusOK || gateway != http.StatusOK {
		t.Errorf("/readyz gives %d at the service and %d at the gateway", service, gateway)
	}
	if waiting := count(t, db, lockWaiters); waiting != 1 || len(results) > 0 {
		t.Errorf("the backlog takes %d connections, and %d of its writes have ended", waiting, len(results))
	}

	release()
	for range share {
		check(t, <-results)
	}
	if stored, _ := audit(t, busy); len(stored) != share {
		t.Errorf("%d queued writes were stored, want %d", len(stored), share)
	}
}

// Here the long write is the replica's own, and is stopped half way by a lock on one of its rows.
func TestLongWriteStallsOnlyItsTenant(t *testing.T) {
	const writers = 200
	database := testdb.Postgres(t)
	db, p := testdb.Open(t, database), serve(t, database, "--pool-size", "3")
	busy, calm := connectTo(t, p.url, adminToken(t, database, "busy")), connectTo(t, p.url, adminToken(t, database, "calm"))
	check(t, importFolders(t, busy, 2000, func(i int) *folderv1.ImportEntry { return &folderv1.ImportEntry{Path: fmt.Sprint("/big/", i)} }))

	blocker, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = blocker.Exec("SELECT FROM folderd.folders WHERE tenant = 'busy' AND name = '1000' FOR UPDATE")
	check(t, err)
	results := make(chan error, writers+1)
	send := func(w write) {
		_, err := w(t.Context(), busy)
		results <- err
	}
	go send(call(client.Delete, &folderv1.DeleteRequest{Ids: []string{"/big"}, Recursive: true}))
	await(t, "the delete to stop", func() bool { return count(t, db, lockWaiters) > 0 })
	for i := range writers {
		go send(func(ctx context.Context, c client) (reply, error) { return create(ctx, c, fmt.Sprint("queued ", i)) })
	}

	for i := range 100 {
		_, err := create(t.Context(), calm, fmt.Sprint("calm ", i))
		check(t, err)
	}
	if stored, _ := readAll(t, busy); len(stored) != 2001 || len(results) > 0 {
		t.Errorf("in mid write its tenant reads %d folders, and %d writes have ended", len(stored), len(results))
	}
	check(t, blocker.Commit())
	for range writers + 1 {
		check(t, <-results)
	}
	if stored, _ := audit(t, busy); len(stored) != writers {
		t.Errorf("%d folders are left, want %d", len(stored), writers)
	}
}
