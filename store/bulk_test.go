package store

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestABulkWriteOnlyBorrowsItsCache(t *testing.T) {
	t.Parallel()
	s := open(t, filepath.Join(t.TempDir(), "folderd.db"))
	expectCache := func(tx *WriteTx, wantMiB int64) error {
		var size int64
		err := tx.exec(statement{sql: "PRAGMA cache_size", scan: into(&size)})
		if gotMiB := -size >> 10; gotMiB != wantMiB {
			t.Errorf("the cache has %d MiB, want %d", gotMiB, wantMiB)
		}
		return err
	}
	for _, outcome := range []error{nil, errors.New("refused"), nil} {
		err := s.Write(t.Context(), "a", Write{Run: func(tx *WriteTx) error {
			return tx.InBulk(1_000_000, func() error { return errors.Join(expectCache(tx, bulkCacheMiB), outcome) })
		}})
		if !errors.Is(err, outcome) {
			t.Errorf("the write gave %v, want %v", err, outcome)
		}
		write(t, s, "a", func(tx *WriteTx) error { return expectCache(tx, writerCacheMiB) })
	}
}
