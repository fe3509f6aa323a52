package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestSyncDirectus(t *testing.T) {
	directus, dir := directustest.StandIn(t, -1), t.TempDir()
	directus.Create(directustest.Folder{ID: directustest.ID("/Logos"), Name: "Logos"},
		directustest.Folder{ID: directustest.ID("/x"), Name: "\x1b[2J"})
	tokenFile := filepath.Join(dir, "token")
	if err := os.WriteFile(tokenFile, []byte("\ufeff"+directustest.AdminToken+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := onDatabase(t, testdb.SQLite(t))
	sync := func(more ...string) []string {
		return append([]string{"sync", "directus", "--directus-url", directus.URL + "/"}, more...)
	}

	out := s.ok(sync("--directus-token-file", tokenFile, "--dry-run")...)
	if !strings.Contains(out, "Dry run, nothing stored. In folderd: 1 created.") {
		t.Errorf("the dry run printed %s", out)
	}
	out = s.ok(sync("--directus-token-file", tokenFile)...)
	if !strings.Contains(out, `In folderd: created "/Logos"`) || !strings.Contains(out, "Skipped:") ||
		strings.Contains(out, "\x1b") {
		t.Errorf("the pass printed %q", out)
	}
	if out := s.ok("tree"); !strings.Contains(out, "Logos") {
		t.Errorf("the tree is %s", out)
	}

	for want, args := range map[string][]string{
		"give --directus-token": sync(),
		"cannot be used together": sync("--directus-token", directustest.AdminToken, "--directus-token-file",
			tokenFile),
		"leave out --every": sync("--directus-token-file", tokenFile, "--dry-run", "--every", "1s"),
		"is not an admin's": sync("--directus-token", directustest.UserToken),
		"with no token in it": sync("--directus-token-file", tokenFile, "--directus-url",
			directus.URL+"?access_token="+directustest.AdminToken),
		"has not stopped for any": {"sync", "accept-deletes"},
		"has never had a sync":    {"sync", "reset", "--tenant", "another"},
		"give --directus-url":     {"serve", "--directus-token-file", tokenFile},
	} {
		if got := s.fails(args...); !strings.Contains(got, want) || strings.Contains(got, "token-of-the") {
			t.Errorf("%q: got %q, want %q and no token", args, got, want)
		}
	}
	s.ok("sync", "reset")
	out = s.ok("sync", "status")
	for _, want := range []string{"is not running", "is not an admin's", "revision 1 of 1", "Skipped:",
		"is a first pass"} {
		if !strings.Contains(out, want) {
			t.Errorf("the status lacks %q: %s", want, out)
		}
	}
}

// This follows the first tidy-up in docs/sync.md.
func TestServeRunsTheSync(t *testing.T) {
	directus, s := directustest.StandIn(t, -1), onDatabase(t, testdb.SQLite(t))
	old, clients := directustest.ID("old"), directustest.ID("clients")
	directus.Create(directustest.Folder{ID: old, Name: "clients (old)"},
		directustest.Folder{ID: clients, Name: "Clients"})
	merged, loose := directus.Upload(old), directus.Upload("")
	tokenFile := writeFile(t, "directus.token", directustest.AdminToken)
	_, _, log := s.start("serve", "--directus-url", directus.URL, "--directus-token-file", tokenFile)
	log.await(t, "2 created, 2 files listed")

	s.ok("apply", "--draft", "tidy", writeFile(t, "plan.json", `{"steps": [
		{"action": "merge", "from": "/clients (old)", "to": "/Clients"},
		{"action": "file", "from": "/*.txt", "to": "/Documents/"}]}`))
	proposal := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(s.ok("draft", "submit", "tidy"))
	s.ok("proposal", "approve", proposal)
	log.await(t, "2 files moved")
	contains(t, s.ok("proposal", "show", proposal), "It has reached Directus.")
	contains(t, s.ok("history"), "by directus-sync", "It has reached Directus.")
	contains(t, s.ok("sync", "status"), "The sync is running")
	if files := directus.Files(); files[merged] != clients || directus.Folders()[files[loose]].Name != "Documents" {
		t.Errorf("the files are in %v", files)
	}
}

func TestASyncThatRunsApartRereadsItsFolderdToken(t *testing.T) {
	directus, s := directustest.StandIn(t, -1), onDatabase(t, testdb.SQLite(t))
	tokenFile := writeFile(t, "folderd.token", s.token("--user", "first", "--admin"))
	rotate := func(args ...string) {
		if err := os.Rename(writeFile(t, "next.token", s.token(args...)), tokenFile); err != nil {
			t.Fatal(err)
		}
	}
	url, _, _ := s.start("serve")
	ctx, stop := context.WithCancel(t.Context())
	var log output
	var running sync.WaitGroup
	running.Go(func() {
		run(ctx, []string{"sync", "directus", "--every", "20ms", "--url", url, "--token-file", tokenFile,
			"--directus-url", directus.URL, "--directus-token", directustest.AdminToken},
			&console{out: &log, err: &log})
	})
	defer running.Wait()
	defer stop()
	log.await(t, "Pass done")

	rotate("--user", "stranger", "--admin", "--tenant", "another")
	log.await(t, `now belongs to the tenant "another"`)
	rotate("--user", "second", "--admin")
	directus.Create(directustest.Folder{ID: directustest.ID("/Logos"), Name: "Logos"})
	log.await(t, `In folderd: created "/Logos"`)
	contains(t, s.ok("history"), "by second")
}

func TestATokenInAPipeIsReadOnce(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	fmt.Fprintln(writer, directustest.AdminToken)
	writer.Close()
	onDatabase(t, testdb.SQLite(t)).ok("sync", "directus", "--directus-url", directustest.StandIn(t, -1).URL,
		"--directus-token-file", fmt.Sprint("/dev/fd/", reader.Fd()))
}

func TestOnlyALongPassShowsProgress(t *testing.T) {
	var shown strings.Builder
	c, status := &console{err: &shown}, &passStatus{}
	status.set("Reading folderd")
	status.started = time.Now().Add(time.Hour)
	status.print(c)
	status.started = time.Now().Add(-time.Hour)
	status.set("Reading Directus")
	status.print(c)
	status.set("")
	status.print(c)
	if got := shown.String(); !strings.HasPrefix(got, "Reading Directus (1h") || strings.Count(got, "\n") != 1 {
		t.Errorf("it showed %q", got)
	}
}
