package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdump"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestBackupRestoresFromAFileAndFromOutput(t *testing.T) {
	database, dir := filepath.Join(t.TempDir(), "100% odd #name.db"), t.TempDir()
	s := onDatabase(t, database)
	s.start("serve") // which keeps the newest writes in the -wal file
	s.piping("/Clients/Aurora\n").ok("import", "-")

	file, piped := filepath.Join(dir, "file.db"), filepath.Join(dir, "piped.db")
	s.ok("backup", file)
	if err := os.WriteFile(piped, []byte(s.ok("backup", "-")), 0o600); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v: %v", info.Mode(), err)
	}
	if left := strings.Join(append(filesIn(t, dir), filesIn(t, filepath.Dir(database))...), " "); strings.Contains(left, "backup") {
		t.Errorf("a temporary file was left: %s", left)
	}
	for _, restored := range []string{file, piped} {
		if tree := onDatabase(t, restored).ok("tree"); !strings.Contains(tree, "Aurora") {
			t.Errorf("%s holds %q", restored, tree)
		}
	}
}

func TestBackupHasARevocationThatWaitsForTheLock(t *testing.T) {
	database, file := testdb.SQLite(t), filepath.Join(t.TempDir(), "backup.db")
	s := onDatabase(t, database)
	secret := strings.TrimSpace(s.ok("token", "create", "--user", "bot", "--admin"))
	var list struct{ Tokens []struct{ ID string } }
	if err := json.Unmarshal([]byte(s.ok("token", "list", "--json")), &list); err != nil {
		t.Fatal(err)
	}
	release := testdb.HoldLock(t, database, "default")
	s.ok("token", "revoke", list.Tokens[0].ID)
	s.ok("backup", file)
	release()

	restored := testserver.Start(t, server.Config{Database: file})
	_, err := restored.Client(secret).WhoAmI(t.Context(), &folderv1.WhoAmIRequest{})
	contains(t, fmt.Sprint(err), "revoked")
}

func TestBackupRefusalsLeaveNoFile(t *testing.T) {
	database, dir := testdb.SQLite(t), t.TempDir()
	onDatabase(t, database).ok("migrate")
	taken, fresh := filepath.Join(dir, "taken"), filepath.Join(dir, "fresh")
	const kept = "last week's notes, which are not a database"
	if err := os.WriteFile(taken, []byte(kept), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ database, file, want string }{
		{database, taken, "never replaces"},
		{database, database, "never replaces"},
		{database, filepath.Join(dir, "missing", "fresh"), "there is no directory"},
		{database, "-", "terminal"},
		{database, "", "is empty"},
		{filepath.Join(dir, "missing.db"), fresh, "there is no database"},
		{taken, fresh, "cannot be read as a folderd database"},
		{"postgres://127.0.0.1:1/x", fresh, "pg_dump"},
	} {
		s := onDatabase(t, c.database)
		s.terminal = true
		if got := s.fails("backup", c.file); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
	if content, _ := os.ReadFile(taken); string(content) != kept || len(filesIn(t, dir)) != 1 {
		t.Errorf("the directory holds %q, and the file that was there %q", filesIn(t, dir), content)
	}
}

func TestBackupBeforeAnUpgradeKeepsTheOlderFormat(t *testing.T) {
	database, file := testdb.SQLite(t), testdb.SQLite(t)
	testdump.Load(t, database, 1)
	onDatabase(t, database).ok("backup", file)
	for _, path := range []string{database, file} {
		var format, tokens int
		const query = "SELECT max(version_id), (SELECT count(*) FROM tokens) FROM folderd_format"
		if err := testdb.Open(t, path).QueryRow(query).Scan(&format, &tokens); err != nil || format != 1 || tokens != 3 {
			t.Errorf("%s has format %d and %d tokens: %v", path, format, tokens, err)
		}
	}
}
