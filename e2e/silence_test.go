//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// silence stands in for the 60 s after which a silent peer counts as lost.
	silence = 3 * time.Second
	// endedBackend is what a replica logs when it frees a lock.
	endedBackend = "ended a PostgreSQL backend"
)

func withParameter(t *testing.T, database, name, value string) string {
	t.Helper()
	u, err := url.Parse(database)
	check(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return u.String()
}

// impatient shortens the time-outs, except in a soak.
func impatient(t *testing.T, database string) string {
	if soak > 0 {
		return database
	}
	return withParameter(t, database, "silence_timeout", fmt.Sprint(silence.Seconds()))
}

// mustCreate creates a folder, and retries as a client is told to.
func mustCreate(t *testing.T, c client, name string) {
	t.Helper()
	await(t, "a create of "+name, func() bool {
		_, err := create(t.Context(), c, name)
		if code := codeOf(err); code != "OK" && code != "UNAVAILABLE" && code != "TIMEOUT" {
			t.Fatal(err)
		}
		return err == nil
	})
}

func createMany(ctx context.Context, c client) error {
	request := &folderv1.CreateRequest{}
	for i := range 500 {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Name: fmt.Sprint("lost ", i), Description: strings.Repeat("x", 100)})
	}
	_, err := c.Create(ctx, request)
	return err
}

// onEachWay runs a test with replicas that reach PostgreSQL directly, then through PgBouncer.
func onEachWay(t *testing.T, test func(t *testing.T, database, way string)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		database := testdb.Postgres(t)
		test(t, database, database)
	})
	t.Run("pooled", func(t *testing.T) {
		t.Parallel()
		database := testdb.Postgres(t)
		test(t, database, testdb.Pooler(t, database))
	})
}

// The replica that is lost keeps the usual time-outs, so only the survivor can free the lock in time.
func TestReplicaLostInMidWrite(t *testing.T) {
	for _, percent := range []int{30, 60, 97} {
		t.Run(fmt.Sprint(percent, "%"), func(t *testing.T) {
			onEachWay(t, func(t *testing.T, database, way string) {
				token, link := adminToken(t, database, "default"), startRelay(t, way)
				lost, survivor := serve(t, link.url), serve(t, impatient(t, way))

				// Another tenant makes the same write, to learn its size once statements are prepared.
				rehearsal, size := connectTo(t, lost.url, adminToken(t, database, "rehearsal")), 0
				for range 2 {
					before := link.bytesSent()
					check(t, createMany(t.Context(), rehearsal))
					size = link.bytesSent() - before
				}
				link.fallSilentAfter(size * percent / 100)
				go createMany(t.Context(), connectTo(t, lost.url, token)) //nolint:errcheck // it never hears back
				await(t, "the relay to fall silent", link.reachedLimit)

				c := connectTo(t, survivor.url, token)
				mustCreate(t, c, "after the loss")
				if stored, _ := audit(t, c); len(stored) != 1 {
					t.Errorf("%d folders are stored, want only the survivor's", len(stored))
				}
				await(t, "the survivor to log what it did", func() bool { return strings.Contains(survivor.log(), endedBackend) })
			})
		})
	}
}

// Only the connection of one write falls silent, so its replica goes on hearing from the database.
func TestOneConnectionLostInMidWrite(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	db, token, link := testdb.Open(t, database), adminToken(t, database, "default"), startRelay(t, database)
	p := serve(t, impatient(t, link.url))
	link.loseOneAfter(100_000)
	c, imported := connectTo(t, p.url, token), make(chan error, 1)
	go func() { // An import may take an hour.
		imported <- importFolders(t, c, 1000, func(i int) *folderv1.ImportEntry { return &folderv1.ImportEntry{Path: fmt.Sprint("/lost/", i)} })
	}()
	await(t, "the relay to fall silent", link.reachedLimit)

	mustCreate(t, c, "after the loss")
	if err := <-imported; codeOf(err) != "UNAVAILABLE" {
		t.Errorf("the import: %v", err)
	}
	if stored := count(t, db, "SELECT count(*) FROM folderd.folders"); stored != 1 {
		t.Errorf("%d folders are stored, want 1", stored)
	}
}

// Two replicas freeze together. One holds the tenant's lock, and the other is next in line for it.
func TestFrozenReplicas(t *testing.T) {
	onEachWay(t, func(t *testing.T, database, way string) {
		db, token := testdb.Open(t, database), adminToken(t, database, "default")
		frozen, survivor := []*process{serve(t, way), serve(t, impatient(t, way))}, serve(t, impatient(t, way))
		release := holdLock(t, db, "default")
		results := make(chan error, len(frozen))
		for i, p := range frozen {
			c := connectTo(t, p.url, token)
			go func() {
				_, err := create(t.Context(), c, fmt.Sprint("frozen ", i))
				results <- err
			}()
			await(t, "a write to wait for the lock", func() bool { return count(t, db, lockWaiters) == i+1 })
		}
		for _, p := range frozen {
			check(t, p.cmd.Process.Signal(syscall.SIGSTOP))
		}
		release()

		c := connectTo(t, survivor.url, token)
		mustCreate(t, c, "after the freeze")
		if stored, _ := audit(t, c); len(stored) != 1 {
			t.Errorf("%d folders are stored, want only the survivor's", len(stored))
		}
		await(t, "the survivor to log what it did", func() bool { return strings.Contains(survivor.log(), endedBackend) })
		if ended := strings.Count(survivor.log(), endedBackend); ended != 1 {
			t.Errorf("%d backends had to be ended, so the second replica took the lock while frozen", ended)
		}

		for i, p := range frozen {
			check(t, p.cmd.Process.Signal(syscall.SIGCONT))
			mustCreate(t, connectTo(t, p.url, token), fmt.Sprint("frozen ", i))
		}
		if stored, _ := audit(t, c); len(stored) != 3 {
			t.Errorf("%d folders are stored after the retries, want 3", len(stored))
		}
	})
}

func TestReplicaLostInMidMigration(t *testing.T) {
	onEachWay(t, func(t *testing.T, _, way string) {
		link := startRelay(t, way)
		link.fallSilentAfter(8000) // which is within the migrations' text
		launch(t, nil, "migrate", "--database", link.url)
		await(t, "the relay to fall silent", link.reachedLimit)

		survivor := serve(t, impatient(t, way))
		if log := survivor.log(); !strings.Contains(log, endedBackend) || !strings.Contains(log, "waiting for the migration lock") {
			t.Errorf("the survivor logged: %s", log)
		}
	})
}

// Another program's idle transaction and a write of folderd's that is slow in the database both
// outlast the time-out.
func TestOnlyLostBackendsAreEnded(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	db, token := testdb.Open(t, database), adminToken(t, database, "default")
	adminToken(t, database, "other")
	testdb.Exec(t, database, fmt.Sprintf(`
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(%v); RETURN NULL; END';
		CREATE TRIGGER dawdle AFTER INSERT ON folderd.changes EXECUTE FUNCTION dawdle()`, 1.5*silence.Seconds()))
	watcher := serve(t, impatient(t, database))

	release := holdLock(t, db, "other")
	_, err := create(t.Context(), connectTo(t, serve(t, database).url, token), "slow")
	check(t, err)
	release() // which fails if that session was ended
	if strings.Contains(watcher.log(), endedBackend) {
		t.Error("a backend was ended")
	}
}

func TestServerDropsALostReplicasConnections(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	db, token, link := testdb.Open(t, database), adminToken(t, database, "default"), startRelay(t, database)
	p := serve(t, withParameter(t, link.url, "silence_timeout", "2"))
	mustCreate(t, connectTo(t, p.url, token), "before the loss")
	link.fallSilent()
	const connections = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'folderd'"
	if count(t, db, connections) == 0 {
		t.Fatal("the replica has no connections to lose")
	}
	await(t, "PostgreSQL to drop them", func() bool { return count(t, db, connections) == 0 })
}

// fillPools makes so many calls wait at once that each pool on their way holds several connections.
func fillPools(t *testing.T, database string, call func()) {
	const calls = 6
	db := testdb.Open(t, database)
	blocker, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = blocker.Exec("LOCK folderd.changes")
	check(t, err)
	var all sync.WaitGroup
	for range calls {
		all.Go(call)
	}
	await(t, "the calls to wait", func() bool { return count(t, db, lockWaiters) == calls })
	check(t, blocker.Commit())
	all.Wait()
}

func TestDatabaseComesBackElsewhere(t *testing.T) { onEachWay(t, databaseComesBackElsewhere) }

func databaseComesBackElsewhere(t *testing.T, database, way string) {
	token, unseen, link := adminToken(t, database, "default"), adminToken(t, database, "default"), startRelay(t, way)
	p := serve(t, impatient(t, link.url))
	c := connectTo(t, p.url, token)
	fillPools(t, database, func() { _, _ = c.ListChanges(t.Context(), &folderv1.ListChangesRequest{}) })

	db, inFlight := testdb.Open(t, database), make(chan error)
	release := holdLock(t, db, "default")
	go func() {
		_, err := create(t.Context(), c, "in flight")
		inFlight <- err
	}()
	await(t, "the write to start", func() bool { return count(t, db, lockWaiters) == 1 })
	link.fallSilent()
	if err := <-inFlight; codeOf(err) != "UNAVAILABLE" {
		t.Errorf("a write on a dead connection: %v", err)
	}
	await(t, "its backend to give up the wait", func() bool { return count(t, db, lockWaiters) == 0 })
	release()
	if code, reply := callTool(t, p.url, unseen, `{"action":"read"}`); code != "UNAVAILABLE" || !strings.Contains(reply, "database") {
		t.Errorf("a tool call in the outage: %s", reply)
	}

	link.leadTo(t, way)
	await(t, "readiness", func() bool { return p.status("/readyz") == http.StatusOK })
	for i := range 10 {
		_, err := create(t.Context(), c, fmt.Sprint("afterwards ", i))
		check(t, err)
	}
}

func TestServiceComesBackElsewhere(t *testing.T) {
	t.Parallel()
	database := testdb.Postgres(t)
	token, unseen, service := adminToken(t, database, "default"), adminToken(t, database, "default"), serve(t, database)
	link := startRelay(t, service.url)
	front := gateway(t, database, link.url)
	history := []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folder_history","arguments":{}}}`)
	fillPools(t, database, func() { _, _ = post(t.Context(), front.url+"/mcp", history, "Authorization", "Bearer "+token) })

	link.fallSilent()
	link.leadTo(t, service.url)
	if code, reply := callTool(t, front.url, unseen, `{"action":"read"}`); code != "UNAVAILABLE" || !strings.Contains(reply, "folder service does not answer") {
		t.Errorf("the call that finds the loss: %s", reply)
	}
	if code, reply := callTool(t, front.url, unseen, `{"action":"read"}`); code != "OK" {
		t.Errorf("the call after it: %s", reply)
	}
}
