//go:build linux

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// smallDisk mounts a tmpfs, and returns it with a way to fill all but 1 MiB of it.
func smallDisk(t *testing.T) (dir string, fill func() (free func())) {
	t.Helper()
	dir, err := os.MkdirTemp("", "folderd-disk") // PostgreSQL's user cannot enter a t.TempDir
	check(t, err)
	t.Cleanup(func() { os.Remove(dir) })
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=128m"); errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
		t.Skip("needs the right to mount a tmpfs")
	} else {
		check(t, err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir, func() func() {
		var disk unix.Statfs_t
		check(t, unix.Statfs(dir, &disk))
		ballast := filepath.Join(dir, "ballast")
		check(t, os.WriteFile(ballast, make([]byte, int(disk.Bavail)*int(disk.Bsize)-1<<20), 0o600))
		return func() { check(t, os.Remove(ballast)) }
	}
}

func TestFullDisk(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		dir, fill := smallDisk(t)
		database := filepath.Join(dir, "folderd.db")
		runOutOfRoom(t, database, serve(t, database), fill)
	})
	t.Run("sqlite with a file size limit", func(t *testing.T) {
		database := testdb.SQLite(t)
		p := serve(t, database)
		runOutOfRoom(t, database, p, func() func() {
			p.limit(t, unix.RLIMIT_FSIZE, 2<<20)
			return func() { p.limit(t, unix.RLIMIT_FSIZE, unix.RLIM_INFINITY) }
		})
	})
	t.Run("postgres", func(t *testing.T) {
		dir, fill := smallDisk(t)
		database := ownCluster(t, dir).URL
		runOutOfRoom(t, database, serve(t, database), fill)
	})
}

func runOutOfRoom(t *testing.T, database string, p *process, fill func() (free func())) {
	token := adminToken(t, database, "default")
	c := connectTo(t, p.url, token)
	const perWrite = 5
	bulky := func(n int) *folderv1.CreateRequest {
		request := &folderv1.CreateRequest{RequestId: fmt.Sprint(n)}
		for range perWrite {
			var text strings.Builder
			for range 100 {
				text.WriteString(rand.Text())
			}
			request.Folders = append(request.Folders, &folderv1.NewFolder{Name: "bulky", Description: text.String()})
		}
		return request
	}
	_, err := c.Create(t.Context(), bulky(0))
	check(t, err)
	holds := func(c client, writes int) {
		t.Helper()
		if stored, _ := audit(t, c); len(stored) != writes*perWrite {
			t.Fatalf("%d folders are stored, want %d", len(stored), writes*perWrite)
		}
	}

	free := fill()
	var refused *folderv1.CreateRequest
	acknowledged := 0
	for err == nil && acknowledged < 1000 {
		acknowledged++
		refused = bulky(acknowledged)
		_, err = c.Create(t.Context(), refused)
	}
	if codeOf(err) != "STORAGE_FULL" || !strings.Contains(err.Error(), "free some space") {
		t.Fatalf("after %d writes: %s: %v", acknowledged, codeOf(err), err)
	}
	holds(c, acknowledged) // reads go on

	free()
	_, err = c.Create(t.Context(), refused)
	check(t, err)
	p.kill()
	holds(connectTo(t, serve(t, database).url, token), acknowledged+1)
}
