package testrelease

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mustRun(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	out, err := run(dir, program, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestBinaryIsTheFirstRelease(t *testing.T) {
	help := mustRun(t, t.TempDir(), Binary(t), "serve", "--help")
	if !strings.Contains(help, "--oidc-issuer") || strings.Contains(help, "--oidc-scopes") {
		t.Errorf("want the flags of the first release, got:\n%s", help)
	}
}

func TestShallowCloneFetchesTheCommit(t *testing.T) {
	if _, err := run(".", "git", "cat-file", "-e", commit); err != nil {
		t.Skip("this checkout does not hold the first release's commit")
	}
	if mustRun(t, ".", "git", "rev-parse", "--is-shallow-repository") == "true" {
		t.Skip("this checkout is shallow itself, so it cannot stand in for an origin")
	}
	root := mustRun(t, ".", "git", "rev-parse", "--show-toplevel")
	clone, source := t.TempDir(), t.TempDir()
	mustRun(t, clone, "git", "clone", "--quiet", "--depth=1", "--no-checkout", "--no-local", root, ".")

	origin := mustRun(t, clone, "git", "remote", "get-url", "origin")
	mustRun(t, clone, "git", "remote", "set-url", "origin", t.TempDir())
	if err := extract(clone, source); !errors.Is(err, errNoCommit) {
		t.Fatalf("with no origin to fetch from: want %q, got %v", errNoCommit, err)
	}

	mustRun(t, clone, "git", "remote", "set-url", "origin", origin)
	if err := extract(clone, source); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(source, "cmd", "folderd", "main.go")); err != nil {
		t.Error(err)
	}
}
