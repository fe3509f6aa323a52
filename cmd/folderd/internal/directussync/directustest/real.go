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
const HowToInstall = "a real Directus; run scripts/install-directus DIR, and set FOLDERD_DIRECTUS to that directory"

// Installed reports whether there is a real Directus to start.
func Installed() bool { return os.Getenv("FOLDERD_DIRECTUS") != "" }

// SkipUnlessSoaking skips a slow test unless FOLDERD_TEST_SOAK is set.
func SkipUnlessSoaking(t testing.TB) {
	t.Helper()
	if os.Getenv("FOLDERD_TEST_SOAK") == "" {
		t.Skip("this is slow; scripts/soak runs it")
	}
}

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
	entry := filepath.Join(installed, "node_modules/@directus/api/dist/cli/run.js")
	cmd := exec.Command(filepath.Join(installed, "node"), "--no-node-snapshot", entry, name)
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

	p := &process{Installation: in, settings: append(settings, fmt.Sprint("PORT=", port), "PUBLIC_URL="+url)}
	d := Directus{T: t, URL: url, process: p}
	t.Cleanup(func() {
		d.Kill()
		if t.Failed() {
			t.Logf("Directus's log:\n%.20000s", &p.log)
		}
	})
	d.StartAgain()
	return d
}

// A process is a real Directus that has been started.
type process struct {
	*Installation
	settings []string
	log      bytes.Buffer
	cmd      *exec.Cmd
	ended    chan struct{}
}

// Kill ends a real Directus at once.
func (d Directus) Kill() {
	if p := d.process; p.ended != nil {
		_ = p.cmd.Process.Kill() // It may have ended already.
		<-p.ended
	}
}

// StartAgain starts a real Directus that is not running, at the same address.
func (d Directus) StartAgain() {
	d.T.Helper()
	p := d.process
	cmd, ended := p.command("start", p.settings...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	if err := cmd.Start(); err != nil {
		d.T.Fatal(err)
	}
	p.cmd, p.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // It ends by being killed.
	}()
	for deadline := time.After(5 * time.Minute); ; {
		select {
		case <-ended:
			d.T.Fatal("Directus ended as it started")
		case <-deadline:
			d.T.Fatal("Directus did not start")
		case <-time.After(200 * time.Millisecond):
			if _, _, err := exchange(http.MethodGet, d.URL+"/server/ping", http.Header{}, nil); err == nil {
				return
			}
		}
	}
}

// Emptied returns a real Directus for another test, without what earlier tests have put into it.
func (d Directus) Emptied(t testing.TB) Directus {
	t.Helper()
	testdb.Exec(t, d.process.Database, `DELETE FROM directus_files; DELETE FROM directus_folders;
		DELETE FROM directus_permissions; DELETE FROM directus_flows; DELETE FROM directus_revisions`)
	d.T = t
	return d
}

// Backup saves the folders and files as they are stored, and returns a function that restores them.
func (d Directus) Backup() (restore func()) {
	if d.standIn != nil {
		return d.standIn.backup()
	}
	testdb.Exec(d.T, d.process.Database, `DROP TABLE IF EXISTS saved_folders, saved_files;
		CREATE TABLE saved_folders AS TABLE directus_folders; CREATE TABLE saved_files AS TABLE directus_files`)
	return func() {
		testdb.Exec(d.T, d.process.Database, `DELETE FROM directus_files; DELETE FROM directus_folders;
			INSERT INTO directus_folders TABLE saved_folders; INSERT INTO directus_files TABLE saved_files`)
	}
}
