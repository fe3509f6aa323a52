package directustest

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// HowToInstall says what the tests against a real Directus need.
const HowToInstall = "a real Directus; run scripts/install-directus DIRECTORY, and set FOLDERD_DIRECTUS to that directory"

// Installed reports whether there is a real Directus to start.
func Installed() bool { return os.Getenv("FOLDERD_DIRECTUS") != "" }

// An Installation is a real Directus with a database of its own, ready to start.
type Installation struct {
	// Database is the URL of its PostgreSQL database.
	Database string
	dir      string
}

// Install sets up an empty project for the length of a test. Without Directus it skips the test.
func Install(t testing.TB) *Installation {
	t.Helper()
	if !Installed() {
		testdb.Missing(t, HowToInstall)
	}
	in := &Installation{Database: testdb.Postgres(t), dir: t.TempDir()}
	for _, name := range []string{"uploads", "extensions"} {
		if err := os.Mkdir(filepath.Join(in.dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(in.dir, "package.json"), []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := in.command("bootstrap").CombinedOutput(); err != nil {
		t.Fatalf("setting up Directus: %v\n%s", err, out)
	}
	return in
}

func (in *Installation) command(name string, settings ...string) *exec.Cmd {
	installed := os.Getenv("FOLDERD_DIRECTUS")
	// The "directus" program would look for updates, so its entry point is run instead.
	cmd := exec.Command(filepath.Join(installed, "node"), "--no-node-snapshot", filepath.Join(installed, "node_modules/@directus/api/dist/cli/run.js"), name)
	cmd.Dir = in.dir
	cmd.Env = slices.Concat([]string{
		"HOME=" + in.dir, "NODE_ENV=production",
		"HOST=127.0.0.1", "SECRET=a-secret-that-only-this-test-uses", "LOG_LEVEL=warn", "SERVE_APP=false",
		"DB_CLIENT=pg", "DB_CONNECTION_STRING=" + in.Database,
		"ADMIN_EMAIL=admin@example.com", "ADMIN_PASSWORD=password-of-the-test-admin", "ADMIN_TOKEN=" + AdminToken,
		"TELEMETRY=false", "AI_ENABLED=false", "AI_TELEMETRY_ENABLED=false", "EMAIL_VERIFY_SETUP=false",
		"PRESSURE_LIMITER_ENABLED=false", // On a busy machine it would turn requests away.
	}, settings)
	return cmd
}

// Start runs Directus on loopback until the test ends, with settings such as "QUERY_LIMIT_MAX=7".
func (in *Installation) Start(t testing.TB, settings ...string) Directus {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	url, port := "http://"+socket.Addr().String(), socket.Addr().(*net.TCPAddr).Port
	socket.Close()

	var log bytes.Buffer
	cmd := in.command("start", append(settings, fmt.Sprint("PORT=", port), "PUBLIC_URL="+url)...)
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // It ends by being killed.
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-ended
		if t.Failed() {
			t.Logf("Directus's log:\n%s", &log)
		}
	})
	for deadline := time.After(5 * time.Minute); ; {
		select {
		case <-ended:
			t.Fatal("Directus ended as it started")
		case <-deadline:
			t.Fatal("Directus did not start")
		case <-time.After(200 * time.Millisecond):
			if _, _, err := exchange(http.MethodGet, url+"/server/ping", http.Header{}, nil); err == nil {
				return Directus{T: t, URL: url}
			}
		}
	}
}
