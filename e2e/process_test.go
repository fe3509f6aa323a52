//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect/v2"
	"golang.org/x/sys/unix"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// command runs folderd with only the given variables, and never for longer than the test binary.
func command(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	check(t, err)
	cmd := exec.Command(binary, args...)
	cmd.Env = append([]string{"FOLDERD_RATE_LIMIT=0", "FOLDERD_LISTEN=127.0.0.1:0"}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func newToken(t *testing.T, database string, flags ...string) string {
	t.Helper()
	cmd := command(t, nil, append([]string{"token", "create", "--database", database}, flags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("token create: %v: %s", err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func adminToken(t *testing.T, database, tenant string) string {
	t.Helper()
	return newToken(t, database, "--tenant", tenant, "--user", "admin", "--admin")
}

// A process is a running folderd.
type process struct {
	url     string
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

func launch(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	return start(t, command(t, env, args...))
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, logFile: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	check(t, err)
	defer log.Close()
	p.cmd.Stderr = log
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			trouble := strings.Join(regexp.MustCompile(`(?m)^(?:[^{\n].*|.*"level":"(?:WARN|ERROR)".*)$`).FindAllString(p.log(), 10), "\n")
			t.Logf("folderd %s at %s logged:\n%.1500s", cmd.Args[1], p.url, trouble)
		}
	})
	return p
}

var listening = regexp.MustCompile(`"msg":"listening","url":"([^"]+)"`)

func (p *process) listen(t *testing.T) *process {
	t.Helper()
	await(t, "folderd to listen", func() bool {
		if !p.running() {
			t.Fatal("folderd exited at start")
		}
		if found := listening.FindStringSubmatch(p.log()); found != nil {
			p.url = found[1]
		}
		return p.url != ""
	})
	return p
}

func serve(t *testing.T, database string, flags ...string) *process {
	t.Helper()
	return launch(t, nil, append([]string{"serve", "--database", database}, flags...)...).listen(t)
}

// gateway starts a separate gateway for all tenants, toward the service at url.
func gateway(t *testing.T, database, url string, flags ...string) *process {
	t.Helper()
	token := newToken(t, database, "--user", "gateway", "--delegate", "--all-tenants")
	return launch(t, nil, append([]string{"gateway", "--url", url, "--token", token}, flags...)...).listen(t)
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile) // launch made it
	return string(text)
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}

func (p *process) terminate(t *testing.T) {
	t.Helper()
	check(t, p.cmd.Process.Signal(syscall.SIGTERM))
}

func (p *process) awaitCleanExit(t *testing.T) {
	t.Helper()
	await(t, "folderd to exit", func() bool { return !p.running() })
	if !p.cmd.ProcessState.Success() || strings.Contains(p.log(), "cutting off") {
		t.Fatalf("folderd did not drain: %v", p.cmd.ProcessState)
	}
}

func (p *process) limit(t *testing.T, resource int, most uint64) {
	t.Helper()
	check(t, unix.Prlimit(p.cmd.Process.Pid, resource, &unix.Rlimit{Cur: most, Max: unix.RLIM_INFINITY}, nil))
}

// status returns the HTTP status of a GET, or 0 if there is no answer.
func (p *process) status(path string) int {
	response, err := http.Get(p.url + path)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

type client = folderv1connect.FolderServiceClient

func connectTo(t *testing.T, url, token string) client {
	t.Helper()
	transport, err := dial.Transport(url, "")
	check(t, err)
	return folderv1connect.NewFolderServiceClient(connect.NewClient(transport, dial.Bearer(token)))
}

func create(ctx context.Context, c client, name string) (*folderv1.CreateResponse, error) {
	return c.Create(ctx, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: name}}, RequestId: name})
}

func codeOf(err error) string {
	if err == nil {
		return "OK"
	}
	return fault.From(err).Code()
}

// post sends a request with headers given as names and values, and returns the reply's body.
func post(ctx context.Context, url string, body []byte, headers ...string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return string(reply), err
}

func toolCall(arguments string) []byte {
	return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":` + arguments + `}}`)
}

var errorCode = regexp.MustCompile(`code\\?":\\?"([A-Z_]+)`)

// callTool calls the folders tool, and returns its error code or "OK", and the whole reply.
func callTool(t *testing.T, url, token, arguments string) (code, reply string) {
	t.Helper()
	reply, err := post(t.Context(), url+"/mcp", toolCall(arguments), "Authorization", "Bearer "+token)
	check(t, err)
	var parsed struct{ Result *struct{ IsError bool } }
	if json.Unmarshal([]byte(reply), &parsed) == nil && parsed.Result != nil && !parsed.Result.IsError {
		return "OK", reply
	}
	if found := errorCode.FindStringSubmatch(reply); found != nil {
		code = found[1]
	}
	return cmp.Or(code, reply), reply
}
