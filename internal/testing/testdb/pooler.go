package testdb

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Pooler puts PgBouncer, in transaction mode, in front of a database until the test ends. It returns
// the URL that leads through it. Settings such as "default_pool_size = 1" go into its configuration.
//
// The pooler takes its server connections in turn, so that whatever a client leaves on one of them
// is missing from that client's next transaction, and is there for other clients to find.
func Pooler(t testing.TB, database string, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer") // where Debian keeps it, off most users' PATH
	}
	if err != nil {
		Missing(t, "PgBouncer: %v", err)
	}
	u, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	server := fmt.Sprintf("host=%s port=%s user=%s", u.Hostname(), cmp.Or(u.Port(), "5432"), u.User.Username())
	if password, _ := u.User.Password(); password != "" {
		server += " password='" + strings.ReplaceAll(password, "'", "''") + "'"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	config := fmt.Sprintf(poolerConfig, strings.TrimPrefix(u.Path, "/"), server, port, strings.Join(settings, "\n"))
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}

	cmd := exec.CommandContext(t.Context(), program, file)
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if t.Failed() {
			t.Logf("PgBouncer logged:\n%.1500s", &log)
		}
	})

	u.Host, u.RawQuery = fmt.Sprint("127.0.0.1:", port), "sslmode=disable"
	for end := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		err := ping(u.String())
		if err == nil {
			return u.String()
		}
		if time.Now().After(end) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}

const poolerConfig = `[databases]
%s = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
log_connections = 0
log_disconnections = 0
%s
`
