package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/testing/testdb"
)

type member struct {
	ctx context.Context
	run func(*WriteTx) error
}

// inOneGroup queues the writes in order behind a blocked one, so that they share a transaction.
func inOneGroup(t *testing.T, s *Store, members ...member) []error {
	var all sync.WaitGroup
	locked, proceed := make(chan struct{}), make(chan struct{})
	all.Go(func() {
		_ = s.Write(t.Context(), "a", Write{Run: func(*WriteTx) error { close(locked); <-proceed; return nil }})
	})
	<-locked
	errs := make([]error, len(members))
	for i, m := range members {
		all.Go(func() { errs[i] = s.Write(m.ctx, "a", Write{Run: m.run}) })
		for queued := 0; queued <= i; runtime.Gosched() {
			s.writes.mu.Lock()
			queued = len(s.writes.waiting["a"])
			s.writes.mu.Unlock()
		}
	}
	close(proceed)
	all.Wait()
	return errs
}

func TestWaitingWritesShareATransaction(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		used := map[*WriteTx]int{}
		note := member{t.Context(), func(tx *WriteTx) error { used[tx]++; return nil }}
		must(t, errors.Join(inOneGroup(t, s, note, note, note)...))
		if len(used) != 1 {
			t.Errorf("3 writes used %d transactions", len(used))
		}
	})
}

func TestOneWriteOfAGroupCannotHarmTheOthers(t *testing.T) {
	refusal := fault.Conflict.Errorf("no")
	for name, c := range map[string]struct {
		run  func(tx *WriteTx, cancel func()) error
		want fault.Reason
	}{
		"refused at once": {func(*WriteTx, func()) error { return refusal }, fault.Conflict},
		"refused after a write": {func(tx *WriteTx, _ func()) error {
			add(tx, 2, nil, "bad")
			return refusal
		}, fault.Conflict},
		"refused after a write was sent": {func(tx *WriteTx, _ func()) error {
			add(tx, 2, nil, "bad")
			return errors.Join(refusal, tx.Flush())
		}, fault.Conflict},
		"refused by the database": {func(tx *WriteTx, _ func()) error { return tx.exec(statement{sql: "SELECT nonsense"}) }, fault.Internal},
		"refused at the commit": {func(tx *WriteTx, _ func()) error {
			add(tx, 2, &folder.Folder{ID: idOf(9)}, "bad")
			return nil
		}, fault.Internal},
		"panics": {func(tx *WriteTx, _ func()) error {
			add(tx, 2, nil, "bad")
			panic("boom")
		}, fault.Internal},
		"canceled between statements": {func(tx *WriteTx, cancel func()) error {
			cancel()
			return tx.Load(idOf(7))
		}, fault.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, s *Store) {
				good := func(n int, name string) member {
					return member{t.Context(), func(tx *WriteTx) error {
						add(tx, n, nil, name)
						tx.Record(&Change{ID: idOf(n)})
						return nil
					}}
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				errs := inOneGroup(t, s, good(1, "first"), member{ctx, func(tx *WriteTx) error { return c.run(tx, cancel) }}, good(3, "last"))
				// A canceled caller may still hear of the commit.
				if errs[0] != nil || errs[2] != nil || !c.want.Is(errs[1]) && (errs[1] != nil || c.want != fault.Canceled) {
					t.Errorf("got %v", errs)
				}
				expectNames(t, s, "a", Query{}, "first", "last")
				must(t, s.View(t.Context(), "a", func(tx *Tx) error {
					if tx.Revision != 2 {
						t.Errorf("the revision is %d, want 2", tx.Revision)
					}
					return nil
				}))
			})
		})
	}
}

func TestAWriteCanceledBeforeItsTurnDoesNotRun(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		ctx, cancel := context.WithCancel(t.Context())
		errs := inOneGroup(t, s,
			member{t.Context(), func(tx *WriteTx) error { cancel(); add(tx, 1, nil, "kept"); return nil }},
			member{ctx, func(tx *WriteTx) error { add(tx, 2, nil, "canceled"); return nil }})
		if errs[0] != nil || !fault.Canceled.Is(errs[1]) {
			t.Errorf("got %v", errs)
		}
		expectNames(t, s, "a", Query{}, "kept")
	})
}

// Each write reads a counter, prefetched with the lock, and adds one. Two stores are two replicas.
func TestTheLockLosesNoUpdate(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		const writers, rounds = 4, 25
		replicas := []*Store{open(t, database), open(t, database)}
		increment := Write{Prefetch: Prefetch{Folders: []string{idOf(1)}}, Run: func(tx *WriteTx) error {
			err := tx.Load(idOf(1))
			if before := tx.Folder(idOf(1)); before == nil {
				add(tx, 1, nil, "counter")
			} else {
				after := *before
				after.Version++
				tx.Put(before, &after)
			}
			return err
		}}
		var all sync.WaitGroup
		for i := range writers {
			all.Go(func() {
				for range rounds {
					if err := replicas[i%2].Write(t.Context(), "a", increment); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		must(t, replicas[0].View(t.Context(), "a", func(tx *Tx) error {
			err := tx.Load(idOf(1))
			if got := tx.Folder(idOf(1)).Version; got != writers*rounds {
				t.Errorf("the counter is %d, want %d", got, writers*rounds)
			}
			return err
		}))
	})
}

func TestAViewIsOneSnapshot(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error { add(tx, 1, nil, "early"); return nil })
		must(t, s.View(t.Context(), "a", func(tx *Tx) error {
			write(t, s, "a", func(tx *WriteTx) error { add(tx, 2, nil, "late"); return nil })
			folders, err := tx.Walk("", "", 10)
			if len(folders) != 1 {
				t.Errorf("the view shows %q", namesOf(folders))
			}
			return err
		}))
	})
}

func TestAFailingWriteIsDroppedAndTheRestAreBatchedAgain(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		const writes, bad = 20, 7
		var members []member
		committedIn, runs := make([]*WriteTx, writes), make([]int, writes)
		for i := range writes {
			members = append(members, member{t.Context(), func(tx *WriteTx) error {
				add(tx, i, nil, "name")
				runs[i]++
				if i == bad {
					return fault.Conflict.Errorf("no")
				}
				committedIn[i] = tx
				return nil
			}})
		}
		for i, err := range inOneGroup(t, s, members...) {
			if (i == bad) != (err != nil) || runs[i] > 2 {
				t.Errorf("write %d ran %d times, and gave %v", i, runs[i], err)
			}
		}
		if transactions := slices.Compact(slices.Delete(committedIn, bad, bad+1)); len(transactions) != 2 {
			t.Errorf("the writes before and after the failing one took %d transactions, want 2", len(transactions))
		}
		expectNames(t, s, "a", Query{}, slices.Repeat([]string{"name"}, writes-1)...)
	})
}

func TestAWriteThatWaitedInVainForTheLockIsToldSo(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		here, elsewhere := open(t, database), open(t, database)
		write(t, here, "a", func(*WriteTx) error {
			for _, s := range []*Store{here, elsewhere} {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				err := s.Write(ctx, "a", Write{Run: addOne})
				if !fault.Timeout.Is(err) || !strings.Contains(err.Error(), "waited for the lock") {
					t.Errorf("got %v", err)
				}
			}
			return nil
		})
		write(t, elsewhere, "a", func(*WriteTx) error { return nil })
		expectNames(t, here, "a", Query{})
	})
}
