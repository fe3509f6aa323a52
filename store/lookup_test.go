package store

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func byID(n int) Query { return Query{IDs: []string{idOf(n)}} }

func TestConcurrentLookupsGetTheirOwnFreshRows(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var clients sync.WaitGroup
		for client := range 8 {
			clients.Go(func() {
				tenant := fmt.Sprint("tenant", client)
				for n := range 20 {
					name := fmt.Sprintf("%s-%02d", tenant, n)
					if err := s.Write(t.Context(), tenant, Write{Run: func(tx *WriteTx) error { add(tx, n, nil, name); return nil }}); err != nil {
						t.Error(err)
					}
					page, err := s.FindWithoutTx(t.Context(), tenant, &Query{Scope: Scope{All: true}, IDs: []string{idOf(n)}, Limit: 1})
					if got := fmt.Sprint(namesOf(page.Folders)); err != nil || got != "["+name+"]" {
						t.Errorf("%s read %s: %v", name, got, err)
					}
				}
			})
		}
		clients.Wait()
	})
}

func TestALookupDoesNotWaitForAStuckOne(t *testing.T) {
	s := open(t, testdb.Postgres(t))
	write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "one"); return nil })
	defer holdUpLookups(s)()
	expectNames(t, s, "a", byID(1), "one")
}

func TestWaitingLookupsShareARoundTrip(t *testing.T) {
	const lookups = 5
	s := open(t, testdb.Postgres(t))
	write(t, s, "a", addOne)
	s.batchTimeout = time.Hour
	var trips atomic.Int64
	s.engine = observedEngine{s.engine, func([]statement) { trips.Add(1) }}
	release := sync.OnceFunc(holdUpLookups(s))
	defer release()
	var all sync.WaitGroup
	for range lookups {
		all.Go(func() { expectNames(t, s, "a", byID(1), "one") })
	}
	await(t, "the lookups to queue or run", func() bool {
		s.lookups.mu.Lock()
		defer s.lookups.mu.Unlock()
		return len(s.lookups.waiting["0"])+int(trips.Load()) == lookups
	})
	release()
	all.Wait()
	if trips.Load() != 2 {
		t.Errorf("%d lookups and the one before them took %d round trips, want 2", lookups, trips.Load())
	}
}

// holdUpLookups leaves the store one connection for batches, and keeps that busy until release is called.
func holdUpLookups(s *Store) (release func()) {
	s.batchConns = 1
	stuck, free := make(chan struct{}), make(chan struct{})
	var other sync.WaitGroup
	other.Go(func() {
		_ = s.lookups.do("0", &queued[statement]{ctx: context.Background(), work: statement{sql: "SELECT 1", scan: func(scanner) error {
			close(stuck)
			<-free
			return nil
		}}}, nil)
	})
	<-stuck
	return func() {
		close(free)
		other.Wait()
	}
}

func TestOneLookupOfAGroupCannotHarmTheOthers(t *testing.T) {
	s := open(t, testdb.Postgres(t))
	write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "one"); return nil })
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, neighbour := range []queued[statement]{
		{ctx: t.Context(), work: statement{sql: "SELECT 1 / 0"}},
		{ctx: t.Context(), work: statement{sql: "SELECT 1", scan: func(scanner) error { panic("boom") }}},
		{ctx: canceled, work: statement{sql: "SELECT 1"}},
	} {
		neighbour.done = make(chan error, 1)
		s.lookups = newQueue(func(key string, group []*queued[statement]) {
			s.runLookups(key, append([]*queued[statement]{&neighbour}, group...))
		})
		for len(neighbour.done) == 0 { // on a busy machine, a lookup may go by itself
			expectNames(t, s, "a", byID(1), "one")
			s.lookups.runners.Wait()
		}
	}
}

func TestSearchIsWholeWhenOtherTenantsHoldTheTerm(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "first report"); return nil })
		write(t, s, "b", func(tx *WriteTx) error {
			for n := range largestLookup {
				add(tx, n, nil, "report")
			}
			return nil
		})
		write(t, s, "a", func(tx *WriteTx) error { add(tx, 2, nil, "last report"); return nil })
		search := &Query{Scope: Scope{All: true}, Search: "report", SearchIn: []folderv1.Field{folderv1.Field_FIELD_NAME}, Limit: 100}
		page, err := s.FindWithoutTx(t.Context(), "a", search)
		if got := fmt.Sprint(namesOf(page.Folders)); err != nil || got != "[first report last report]" {
			t.Errorf("found %s: %v", got, err)
		}
	})
}

func TestPagesOfAScopeAreTheSameByEitherPlan(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var root *folder.Folder
		var want []string
		write(t, s, "a", func(tx *WriteTx) error {
			root, want = add(tx, 0, nil, "0"), []string{"0"}
			for n := 1; n < 60; n += 2 {
				add(tx, n, nil, "outside")
				want = append(want, add(tx, n+1, root, fmt.Sprint(n+1)).Name)
			}
			return nil
		})
		for limit, wantScan := range map[int64]bool{4: true, 100: false} {
			must(t, s.View(t.Context(), "a", func(tx *Tx) error {
				q := &Query{Scope: Subtrees([]*folder.Folder{root}), Limit: limit}
				if scans, err := tx.prefersIDScan(q.Scope, limit); err != nil || scans != wantScan {
					t.Errorf("for %d at a time, prefersIDScan is %v: %v", limit, scans, err)
				}
				var got []string
				for more := true; more; more = q.After != nil {
					page, err := tx.Find(q)
					must(t, err)
					got, q.After = append(got, namesOf(page.Folders)...), page.Next
				}
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%d at a time gave %v", limit, got)
				}
				return nil
			}))
		}
	})
}
