package store

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, database string) *Store {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	testdb.Shard(t, database, func(distribute bool) error {
		migrated, err := Open(t.Context(), Config{Database: database, Distribute: distribute, Logger: logger})
		if err != nil {
			return err
		}
		return migrated.Close()
	})
	s, err := Open(t.Context(), Config{Database: database, Logger: logger})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// each runs a test on an empty store of each engine.
func each(t *testing.T, test func(*testing.T, *Store)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) { test(t, open(t, database)) })
}

func idOf(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

// add creates folder n under a parent, which may be nil.
func add(tx *WriteTx, n int, parent *folder.Folder, name string, tags ...string) *folder.Folder {
	f := &folder.Folder{ID: idOf(n), Name: name, Tags: tags, Version: 1, Ancestry: folder.Ancestry("").Child(tx.NewNode())}
	if parent != nil {
		f.Parent, f.Ancestry = parent.ID, parent.Ancestry+f.Ancestry
	}
	tx.Put(nil, f)
	return f
}

func write(t *testing.T, s *Store, tenant string, run func(*WriteTx) error) {
	t.Helper()
	must(t, s.Write(t.Context(), tenant, Write{Run: run}))
}

func namesOf(folders []*folder.Folder) []string {
	return texts("", folders, func(f *folder.Folder) string { return f.Name }).texts
}

// expectNames checks the names that a query finds in the whole tree, in order.
func expectNames(t *testing.T, s *Store, tenant string, q Query, want ...string) {
	t.Helper()
	q.Scope.All, q.Limit = true, int64(len(want))+10
	page, err := s.FindWithoutTx(t.Context(), tenant, &q)
	must(t, err)
	if got := namesOf(page.Folders); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestRefusesANewerFormat(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		s := open(t, database)
		must(t, s.Ping(t.Context()))
		must(t, s.orm.Exec("INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (?, true)", format+1).Error)
		_, err := Open(t.Context(), Config{Database: database, Logger: slog.Default()})
		for _, err := range []error{err, s.Ping(t.Context())} {
			if err == nil || !strings.Contains(err.Error(), "upgrade folderd") {
				t.Errorf("got %v, want advice to upgrade", err)
			}
		}
	})
}

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	for database, want := range map[string]string{
		"mysql://u:hunter2@127.0.0.1/db":                       "postgres:// URL",
		"host=127.0.0.1 password=hunter2":                      "postgres:// URL",
		"postgres://u:hunter2%@127.0.0.1/db":                   "percent-encoded",
		"postgres://u:hunter2@127.0.0.1/db?silence_timeout=1m": "whole seconds",
		t.TempDir() + "/missing/folderd.db":                    "directory that exists",
	} {
		_, err := Open(t.Context(), Config{Database: database})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", database, err, want)
		}
	}
}
