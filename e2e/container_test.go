//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// The image has no temporary directory.
func TestCommandsNeedNoTemporaryDirectory(t *testing.T) {
	database, env := testdb.SQLite(t), []string{"TMPDIR=" + filepath.Join(t.TempDir(), "missing")}
	dryRun := command(t, env, "import", "-", "--dry-run", "--database", database)
	dryRun.Stdin = strings.NewReader("/Clients/Aurora\n")
	if out, err := dryRun.CombinedOutput(); err != nil || !strings.Contains(string(out), "Aurora") {
		t.Errorf("a dry run: %v: %s", err, out)
	}
	if left, _ := os.ReadDir(filepath.Dir(database)); len(left) > 0 {
		t.Errorf("the dry run left %v", left)
	}

	adminToken(t, database, "default")
	if out, err := command(t, env, "backup", "-", "--database", database).Output(); err != nil || !strings.HasPrefix(string(out), "SQLite format 3") {
		t.Errorf("a backup: %v: %.20q", err, out)
	}
}

// A bind mount belongs to the host's user, and the image runs as another.
func TestDirectoryThatCannotBeWritten(t *testing.T) {
	dir, err := os.MkdirTemp("", "folderd-mount") // Only its owner could reach the test's own directory.
	check(t, err)
	t.Cleanup(func() {
		check(t, os.Chmod(dir, 0o700))
		check(t, os.RemoveAll(dir))
	})
	existing := filepath.Join(dir, "existing.db")
	adminToken(t, existing, "default")
	for _, file := range []string{existing, existing + "-lock"} {
		check(t, os.Chmod(file, 0o444))
	}
	binary, err := build()
	check(t, err)
	program, err := os.ReadFile(binary)
	check(t, err)
	binary = filepath.Join(dir, "folderd")
	check(t, os.WriteFile(binary, program, 0o755))
	check(t, os.Chmod(dir, 0o555))

	for _, database := range []string{filepath.Join(dir, "new.db"), existing} {
		cmd, uid := command(t, nil, "migrate", "--database", database), os.Geteuid()
		cmd.Path = binary
		if uid == 0 { // Root may write anywhere, so the command runs as the image's user.
			uid = 65532
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
		}
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), fmt.Sprintf("chown -R %d %s", uid, dir)) {
			t.Errorf("%s: %v: %s", database, err, out)
		}
	}
}
