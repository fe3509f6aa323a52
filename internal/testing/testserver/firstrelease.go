package testserver

import (
	"bufio"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/testing/testrelease"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// FirstRelease is the first release's server, running in a process of its own.
type FirstRelease struct {
	binary, database string
	server           Server
	// Stop ends the process, so that the database can be upgraded. The end of the test does so too.
	Stop func()
}

var listening = regexp.MustCompile(`listening.*?(http://[\d.:]+)`)

// StartFirstRelease serves a database with the first release, which writes it in format 1.
func StartFirstRelease(t testing.TB, database string) *FirstRelease {
	t.Helper()
	r := &FirstRelease{binary: testrelease.Binary(t), database: database}
	r.server.URL, r.Stop = startProcess(t, r.binary, "serve", "--database", database)
	var err error
	if r.server.transport, err = dial.Transport(r.server.URL, ""); err != nil {
		t.Fatal(err)
	}
	return r
}

// StartFirstReleaseGateway is StartGateway with the first release's gateway.
func (s *Server) StartFirstReleaseGateway(t testing.TB) string {
	t.Helper()
	delegate := s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true, AllTenants: true})
	url, _ := startProcess(t, testrelease.Binary(t), "gateway", "--url", s.URL, "--token", delegate.Token)
	return url
}

// startProcess runs a folderd command that listens, and returns its base URL.
func startProcess(t testing.TB, binary string, args ...string) (url string, stop func()) {
	t.Helper()
	process := exec.Command(binary, append(args, "--listen", "127.0.0.1:0", "--rate-limit", "0")...)
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = process.Process.Kill()
		_ = process.Wait() // It reports the kill.
	})
	t.Cleanup(stop)

	var said []string
	for lines := bufio.NewScanner(log); url == ""; {
		if !lines.Scan() {
			t.Fatalf("the first release did not start:\n%s", strings.Join(said, "\n"))
		}
		said = append(said, lines.Text())
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			url = match[1]
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // A full pipe would block the server.
	return url, stop
}

// Admin returns a client for the user "admin", an admin of the tenant.
func (r *FirstRelease) Admin(t testing.TB, tenant string) *Client {
	t.Helper()
	token, err := exec.Command(r.binary, "token", "create", "--user", "admin", "--admin", "--tenant", tenant, "--database", r.database).Output()
	if err != nil {
		t.Fatalf("making a token with the first release: %v", err)
	}
	return r.server.Client(strings.TrimSpace(string(token)))
}
