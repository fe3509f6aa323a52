package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// A folderd is the real binary, with a scratch database of its own.
type folderd struct {
	binary, dir, database string
	addr, token           string
	server                *exec.Cmd
	cleanups              []func()
	// outsideIDs makes load give each folder its code as metadata.
	outsideIDs bool
	// capMiB, if set, is the most memory that the next server may have.
	capMiB int
}

func (s *settings) newFolderd(ctx context.Context) (_ *folderd, err error) {
	f := &folderd{binary: s.Binary}
	defer func() {
		if err != nil {
			f.close()
		}
	}()
	if f.dir, err = os.MkdirTemp("", "folderd-bench"); err != nil {
		return nil, err
	}
	f.cleanups = append(f.cleanups, func() { os.RemoveAll(f.dir) })
	if f.binary == "" {
		f.binary = filepath.Join(f.dir, "folderd")
		const program = "github.com/folderd/folderd/cmd/folderd"
		build := exec.CommandContext(ctx, "go", "build", "-race=false", "-o", f.binary, program)
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building folderd: %w: %s", err, out)
		}
	}
	if f.database = filepath.Join(f.dir, "folderd.db"); s.Postgres != "" {
		u, err := url.Parse(s.Postgres)
		if err != nil {
			return nil, errors.New("--postgres must be a postgres:// URL")
		}
		scratch := "folderd_bench_" + strings.ToLower(rand.Text())
		if err := execSQL(ctx, s.Postgres, "CREATE DATABASE "+scratch); err != nil {
			return nil, err
		}
		f.cleanups = append(f.cleanups, func() {
			_ = execSQL(context.Background(), s.Postgres, "DROP DATABASE "+scratch+" WITH (FORCE)")
		})
		u.Path = scratch
		f.database = u.String()
	}
	f.token, err = f.newToken(ctx, "--user", "admin", "--admin")
	return f, err
}

// newLoadedFolderd returns a folderd whose database has the usual tree.
func (s *settings) newLoadedFolderd(ctx context.Context) (*folderd, error) {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return nil, err
	}
	_, _, err = f.load(ctx, 0, s.Folders, parentOf)
	if err = cmp.Or(err, settle(ctx, f.database)); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *folderd) stop() {
	if f.server != nil {
		_ = f.server.Process.Kill()
		_ = f.server.Wait()
		f.server = nil
	}
}

func (f *folderd) close() {
	f.stop()
	for _, cleanup := range f.cleanups {
		cleanup()
	}
}

func execSQL(ctx context.Context, database, sql string) error {
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

func (f *folderd) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.binary, args...)
	cmd.Env = append(os.Environ(), "FOLDERD_DATABASE="+f.database)
	return cmd
}

func (f *folderd) newToken(ctx context.Context, flags ...string) (string, error) {
	out, err := f.command(ctx, append([]string{"token", "create"}, flags...)...).Output()
	if err != nil {
		return "", fmt.Errorf("folderd token create: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// load runs folderd import on some folders, and returns its time and peak memory.
func (f *folderd) load(
	ctx context.Context, from, to int, parent func(int) int,
) (took time.Duration, peakMiB int, err error) {
	const largestImport = 1_000_000
	file := filepath.Join(f.dir, "tree.csv")
	for ; from < to; from += largestImport {
		if err := writeCSV(file, from, min(to, from+largestImport), parent, f.outsideIDs); err != nil {
			return 0, 0, err
		}
		cost, err := f.run(ctx, "import", file)
		if err != nil {
			return 0, 0, err
		}
		took, peakMiB = took+cost.took, max(peakMiB, cost.peakMiB)
	}
	return took, peakMiB, nil
}

// finished is what a command printed and cost.
type finished struct {
	output  []byte
	took    time.Duration
	peakMiB int
}

// run runs a command on the database.
func (f *folderd) run(ctx context.Context, args ...string) (finished, error) {
	var out, notes bytes.Buffer
	cmd, start := f.command(ctx, args...), time.Now()
	cmd.Stdout, cmd.Stderr = &out, &notes
	if err := cmd.Start(); err != nil {
		return finished{}, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for peakMiB := 0; ; {
		select {
		case <-time.After(50 * time.Millisecond):
			peakMiB = max(peakMiB, memory(cmd, "VmHWM"))
		case err := <-done:
			if err != nil {
				err = fmt.Errorf("folderd %s: %w: %s%s", args[0], err, &out, &notes)
			}
			return finished{out.Bytes(), time.Since(start), peakMiB}, err
		}
	}
}

// settle leaves PostgreSQL as it would be a while after a load: vacuumed and checkpointed.
func settle(ctx context.Context, database string) error {
	if !strings.HasPrefix(database, "postgres") {
		return nil
	}
	if err := execSQL(ctx, database, "VACUUM ANALYZE"); err != nil {
		return err
	}
	return execSQL(ctx, database, "CHECKPOINT")
}

// serve starts the server as shipped, but for the rate limit, and returns the time until it is ready.
func (f *folderd) serve(ctx context.Context) (time.Duration, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	f.addr = socket.Addr().String()
	socket.Close()
	log, err := os.Create(filepath.Join(f.dir, "log"))
	if err != nil {
		return 0, err
	}
	defer log.Close()
	server, start := f.command(ctx, "serve", "--listen", f.addr, "--rate-limit", "0"), time.Now()
	if f.capMiB > 0 {
		server = f.capped(ctx, server)
	}
	server.Stderr = log
	if err := server.Start(); err != nil {
		return 0, err
	}
	for f.server = server; time.Since(start) < 30*time.Second; time.Sleep(2 * time.Millisecond) {
		if response, err := http.Get("http://" + f.addr + "/readyz"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return time.Since(start), nil
			}
		}
	}
	text, _ := os.ReadFile(log.Name())
	return 0, fmt.Errorf("folderd did not get ready: %s", text)
}

// capped returns the command under a limit on its data segment, which on Linux covers all memory that a
// process can write to. GOMEMLIMIT is lower, as in a deployment, and more so here: this limit also counts
// what Go has mapped but does not use.
func (f *folderd) capped(ctx context.Context, cmd *exec.Cmd) *exec.Cmd {
	args := []string{"-c", `ulimit -d "$0" && exec "$@"`, strconv.Itoa(f.capMiB << 10)}
	shell := exec.CommandContext(ctx, "sh", append(args, cmd.Args...)...)
	shell.Env = append(cmd.Environ(), fmt.Sprintf("GOMEMLIMIT=%dMiB", f.capMiB*3/4))
	return shell
}

// fatalError returns the line with which the server's runtime gave up, if it did.
func (f *folderd) fatalError() []byte {
	text, _ := os.ReadFile(filepath.Join(f.dir, "log"))
	return regexp.MustCompile(`fatal error: .*`).Find(text)
}

// memory returns a line of a process's status, such as VmRSS, in MiB. It is 0 except on Linux.
func memory(cmd *exec.Cmd, line string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	match := regexp.MustCompile(line + `:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kiB, _ := strconv.Atoi(string(match[1]))
	return kiB >> 10
}
