//go:build linux

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A load is clients that write at random to one small tree, so that their writes collide. Each sends
// a request again, with its request_id and to any replica, until it gets a verdict.
type load struct {
	t        *testing.T
	token    string
	faults   bool // the test causes some, so a call may fail as UNAVAILABLE, though as nothing else
	stopping atomic.Bool
	workers  sync.WaitGroup

	mu       sync.Mutex
	replicas []client
	ids      []string                    // the folders to pick from, some of them deleted
	changes  []string                    // the changes acknowledged, in order
	counts   map[string]*folderv1.Counts // what each of those was said to do
	results  map[string]int              // how many attempts ended in each way
}

const (
	workers = 8

	withFaults, withoutFaults = true, false
)

func startLoad(t *testing.T, token string, faults bool, urls ...string) *load {
	l := &load{t: t, token: token, faults: faults, counts: map[string]*folderv1.Counts{}, results: map[string]int{}}
	for _, url := range urls {
		l.replicas = append(l.replicas, connectTo(t, url, token))
	}
	for worker := range uint64(workers) {
		l.workers.Go(func() {
			for random := rand.New(rand.NewPCG(1, worker)); !l.stopping.Load() && !t.Failed(); {
				if random.IntN(8) == 0 {
					l.settle(random, l.look)
				}
				l.settle(random, l.nextWrite(random))
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.workers.Wait()
}

func (l *load) replace(i int, url string) {
	replica := connectTo(l.t, url, l.token)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replicas[i] = replica
}

func (l *load) seen(result string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.results[result]
}

// awaitMore waits until n more attempts have had this result.
func (l *load) awaitMore(n int, result string) {
	l.t.Helper()
	goal := l.seen(result) + n
	await(l.t, "more writes to end in "+result, func() bool { return l.seen(result) >= goal })
}

type reply interface{ GetOutcome() *folderv1.Outcome }

type write func(context.Context, client) (reply, error)

// verdicts are the refusals that colliding writes may earn.
var verdicts = []string{"NOT_FOUND", "INVALID_FOREIGN_KEY", "CYCLE", "NOT_EMPTY", "CONFLICT", "TOO_DEEP"}

func (l *load) settle(random *rand.Rand, send write) {
	ctx, cancel := context.WithTimeout(l.t.Context(), guard)
	defer cancel()
	for {
		l.mu.Lock()
		replica := l.replicas[random.IntN(len(l.replicas))]
		l.mu.Unlock()
		answer, err := send(ctx, replica)
		l.note(answer.GetOutcome(), err)
		switch {
		case err == nil || slices.Contains(verdicts, codeOf(err)) || l.t.Context().Err() != nil:
			return
		case ctx.Err() != nil || !l.faults || codeOf(err) != "UNAVAILABLE":
			l.t.Errorf("a write failed with %s: %v", codeOf(err), err)
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (l *load) note(outcome *folderv1.Outcome, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || outcome != nil {
		l.results[codeOf(err)]++
	}
	if outcome.GetReplayed() {
		l.results["replayed"]++
	}
	if change := outcome.GetChange(); change != "" {
		l.changes, l.counts[change] = append(l.changes, change), outcome.GetCounts()
	}
}

// look learns the newest folders. The writes that follow crowd on those.
func (l *load) look(ctx context.Context, c client) (reply, error) {
	newest, err := c.Read(ctx, &folderv1.ReadRequest{Limit: new(int32(12)), Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_CREATED_AT, Descending: true}}})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids = nil
	for _, f := range newest.GetFolders() {
		l.ids = append(l.ids, f.GetId())
	}
	return (*folderv1.CreateResponse)(nil), err
}

func (l *load) nextWrite(random *rand.Rand) write {
	l.mu.Lock()
	defer l.mu.Unlock()
	recent := func(list []string, n int) string { return list[len(list)-1-random.IntN(min(n, len(list)))] }
	folder := func() string {
		if len(l.ids) == 0 || random.IntN(10) == 0 {
			return "/"
		}
		return recent(l.ids, len(l.ids))
	}
	existing := func() string { return recent(l.ids, len(l.ids)) }
	family := func() []*folderv1.NewFolder {
		parent, child := uuid.NewString(), uuid.NewString()
		return []*folderv1.NewFolder{
			{Id: parent, Name: "parent", Parent: folder()},
			{Id: child, Name: "child", Parent: parent, Tags: []string{"new"}},
		}
	}
	move := func() []*folderv1.FolderPatch {
		return []*folderv1.FolderPatch{{Id: existing(), Patch: &folderv1.Patch{Parent: new(folder()), Name: new(fmt.Sprint("moved ", random.Int()))}}}
	}
	id := uuid.NewString()
	switch n := random.IntN(100); {
	case n < 15 || len(l.changes) == 0 || len(l.ids) == 0:
		return call(client.Create, &folderv1.CreateRequest{RequestId: id, Folders: family()})
	case n < 20: // with no id of the caller's, only the request_id keeps a retry from making a second
		return call(client.Create, &folderv1.CreateRequest{RequestId: id, Folders: []*folderv1.NewFolder{{Name: "leaf", Parent: folder()}}})
	case n < 70:
		return call(client.Update, &folderv1.UpdateRequest{RequestId: id, Folders: move()})
	case n < 76:
		return call(client.Delete, &folderv1.DeleteRequest{RequestId: id, Ids: []string{existing()}, Recursive: n < 72})
	case n < 88:
		return call(client.Undo, &folderv1.UndoRequest{RequestId: id, Change: recent(l.changes, 10)})
	default: // its last step may fail after the first has written
		return call(client.Apply, &folderv1.ApplyRequest{RequestId: id, Steps: []*folderv1.Step{
			{Kind: &folderv1.Step_Create{Create: &folderv1.CreateStep{Folders: family()}}},
			{Kind: &folderv1.Step_Update{Update: &folderv1.UpdateStep{Folders: move()}}},
		}})
	}
}

func call[Request any, Reply reply](method func(client, context.Context, Request) (Reply, error), request Request) write {
	return func(ctx context.Context, c client) (reply, error) { return method(c, ctx, request) }
}
