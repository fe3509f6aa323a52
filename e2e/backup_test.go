//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// These are the steps of docs/operations.md, taken while clients write.
func TestBackupAndRestore(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		database, restored := testdb.SQLite(t), testdb.SQLite(t)
		restoreUnderLoad(t, database, restored, func() {
			if out, err := command(t, nil, "backup", restored, "--database", database).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		})
		const statistics = "SELECT count(*) FROM sqlite_stat1 WHERE stat LIKE '1000000%'"
		if kept := count(t, testdb.Open(t, restored), statistics); kept == 0 || kept != count(t, testdb.Open(t, database), statistics) {
			t.Errorf("the copy has %d of the planner's fixed statistics", kept)
		}
	})
	t.Run("postgres", func(t *testing.T) {
		cluster := ownCluster(t, "", "fsync=off")
		restored, dump := strings.Replace(cluster.URL, "/postgres?", "/restored?", 1), filepath.Join(t.TempDir(), "folderd.dump")
		restoreUnderLoad(t, cluster.URL, restored, func() {
			for _, step := range [][]string{
				{"pg_dump", "--format=custom", "--file", dump, cluster.URL},
				{"createdb", "--maintenance-db", cluster.URL, "restored"},
				{"pg_restore", "--single-transaction", "--no-owner", "--dbname", restored, dump},
				{"vacuumdb", "--analyze-only", restored},
			} {
				if out, err := exec.Command(cluster.Program(step[0]), step[1:]...).CombinedOutput(); err != nil {
					t.Fatalf("%s: %v: %s", step[0], err, out)
				}
			}
		})
	})
}

func restoreUnderLoad(t *testing.T, database, restored string, backUpAndRestore func()) {
	token := adminToken(t, database, "default")
	url := serve(t, database).url
	l := startLoad(t, token, withoutFaults, url)
	l.awaitMore(50, "OK")
	before, err := create(t.Context(), connectTo(t, url, token), "Before the backup")
	check(t, err)
	l.note(before.GetOutcome(), nil)
	backUpAndRestore()
	l.finish()

	c := connectTo(t, serve(t, restored).url, token)
	if _, history := audit(t, c); history[before.GetOutcome().GetChange()] == nil {
		t.Error("a write from before the backup is missing")
	}
	if again, err := create(t.Context(), c, "Before the backup"); err != nil || !again.GetOutcome().GetReplayed() {
		t.Errorf("its retry: %v, %v", again, err)
	}
	_, err = create(t.Context(), c, "After the restore")
	check(t, err)
	if found, err := c.Read(t.Context(), &folderv1.ReadRequest{Search: "the restore"}); err != nil || len(found.GetFolders()) != 1 {
		t.Errorf("a search: %v, %v", found, err)
	}
	all, _ := readAll(t, c)
	found, err := c.Read(t.Context(), &folderv1.ReadRequest{Search: "moved", Limit: new(int32(-1))})
	check(t, err)
	moved := 0
	for _, f := range all {
		if strings.HasPrefix(f.GetName(), "moved") {
			moved++
		}
	}
	if len(found.GetFolders()) != moved {
		t.Errorf("the search index finds %d of %d restored folders", len(found.GetFolders()), moved)
	}
}
