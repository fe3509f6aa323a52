// Package testrelease gives tests the binary of the first release, with which they can write a
// database of format 1 or run an older gateway.
package testrelease

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

const (
	// commit is the first release. Git fetches a commit only by its full id.
	commit = "ba7914ff0252c4a453f7065d07be1c49dca48e9a"
	// variable names a ready binary of that commit, which is then used in place of a build.
	variable = "FOLDERD_TEST_V1_BINARY"
)

var errNoCommit = errors.New("git cannot find or fetch the commit of the first release")

// Binary returns the path of the first release's folderd. It is built from git's history once, and
// kept in the user's cache directory. The test is skipped if the commit cannot be had, as in a
// source archive. That holds in CI too, whose clone may have no way to the commit.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := locate()
	if errors.Is(err, errNoCommit) {
		t.Skipf("set %s to a folderd built from %.7s, since %v", variable, commit, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var locate = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(variable); given != "" {
		binary, err := exec.LookPath(given)
		if err != nil {
			return "", fmt.Errorf("%s must be the full path of a program: %w", variable, err)
		}
		return binary, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return buildOnce(".", filepath.Join(cache, "folderd-test", commit, runtime.GOOS+"-"+runtime.GOARCH))
})

// buildOnce builds the release into dir, unless it is there. The tests of each package are a process
// of their own, so a file lock makes the others wait for the first.
func buildOnce(repository, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	binary := filepath.Join(dir, "folderd.exe") // Windows needs the suffix, and others ignore it
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	source, err := os.MkdirTemp(dir, "source")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	if err := extract(repository, source); err != nil {
		return "", err
	}
	if _, err := run(source, "go", "build", "-race=false", "-buildvcs=false", "-o", "built", "./cmd/folderd"); err != nil {
		return "", err
	}
	return binary, os.Rename(filepath.Join(source, "built"), binary)
}

// extract writes the release's files into dir. A shallow clone fetches the commit first.
func extract(repository, dir string) error {
	root, err := run(repository, "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return fmt.Errorf("%w: %w", errNoCommit, err)
	}
	if _, missing := run(root, "git", "cat-file", "-e", commit); missing != nil {
		if _, err := run(root, "git", "fetch", "--quiet", "--no-tags", "origin", commit); err != nil {
			return fmt.Errorf("%w: %w", errNoCommit, err)
		}
	}
	if _, err := run(root, "git", "archive", "--output", filepath.Join(dir, "source.tar"), commit); err != nil {
		return err
	}
	_, err = run(dir, "tar", "-xf", "source.tar")
	return err
}

// run returns what a program prints. Git is kept from waiting for a password.
func run(dir, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}
