package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// deadEnd returns the address of a listener that hangs up on everyone.
func deadEnd(t *testing.T) string {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			conn.Close()
		}
	}()
	return socket.Addr().String()
}

func post(t *testing.T, url, token, body string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(reply)
}

func callFolders(t *testing.T, url, token, arguments string) string {
	t.Helper()
	return post(t, url, token, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":`+arguments+`}}`)
}

func binary(t *testing.T, args ...string) (cmd *exec.Cmd, log *output) {
	cmd, log = exec.CommandContext(t.Context(), os.Args[0], args...), &output{}
	cmd.Env, cmd.Stderr = append(os.Environ(), asBinary+"=1"), log
	return cmd, log
}

func TestFirstTokenInATerminalWorksAsPasted(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.terminal = true
	_, out, log := sh.start("serve")
	var entry struct {
		MCPServers map[string]struct {
			URL     string
			Headers map[string]string
		}
	}
	if err := json.Unmarshal([]byte(out.await(t, `(?s)\{"mcpServers".*\}\}\}\}`)), &entry); err != nil {
		t.Fatal(err)
	}
	curl := regexp.MustCompile(`(?s)curl (\S+).*?Bearer (\S+)'.*?-d '(.*?)'`).FindStringSubmatch(out.String())
	contains(t, post(t, curl[1], curl[2], curl[3]), "200 OK")
	client := entry.MCPServers["folderd"]
	contains(t, callFolders(t, client.URL, strings.TrimPrefix(client.Headers["Authorization"], "Bearer "), `{"action":"read"}`), "Marketing")
	base, agent := strings.TrimSuffix(client.URL, "/mcp"), strings.TrimPrefix(client.Headers["Authorization"], "Bearer ")
	contains(t, post(t, base+"/folder.v1.AccessService/WhoAmI", agent, "{}"), `"agent":true`)
	contains(t, out.String(), base+"/ui/")
	contains(t, log.String(), "level=INFO")
	lacks(t, log.String(), curl[2], agent)

	url, again, _ := sh.start("serve")
	shell{T: t}.ok("healthcheck", "--url", url)
	equal(t, again.String(), "")
}

func TestNoTokenIsMadeWithoutATerminal(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		sh := onDatabase(t, database)
		_, out, log := sh.start("serve")
		log.await(t, "folderd token create --user admin --admin --database")
		for line := range strings.Lines(log.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("this log line is not JSON: %s", line)
			}
		}
		lacks(t, log.String(), "postgres://")
		equal(t, out.String(), "")
		lacks(t, sh.ok("token", "list"), "admin")
	})
}

// inUTF16 returns a text as Windows PowerShell writes it to a file.
func inUTF16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestMCPFlagsReachBothGateways(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	db.piping("/a/1\n/a/2\n/a/3\n").ok("import")
	admin, delegate := db.token("--user", "ana", "--admin"), db.token("--user", "gateway", "--delegate")
	service, _, _ := db.start("serve")
	flags := []string{"--no-deletes", "--confirm-above", "2", "--allow-query-token",
		"--instructions-file", writeFile(t, "more.md", inUTF16(t, "Ask Ana first.")),
		"--extensions", writeFile(t, "extensions.json", "\ufeff"+`{"mcpServers": {}}`)}
	builtIn, _, _ := db.start(append([]string{"serve"}, flags...)...)
	apart, _, _ := shell{T: t}.start(append([]string{"gateway", "--url", service, "--token-file", writeFile(t, "token", delegate+"\n")}, flags...)...)

	const tagAll = `{"action":"update","data":{"tags":["x"]},"query":{"filter":{"name":{"_neq":"a"}}}}`
	for _, url := range []string{builtIn, apart} {
		shell{T: t}.ok("healthcheck", "--url", url)
		contains(t, callFolders(t, url+"/mcp?access_token="+admin, "", `{"action":"delete","keys":["/a/1"]}`), "FORBIDDEN")
		contains(t, callFolders(t, url+"/mcp", admin, tagAll), "CONFIRMATION_REQUIRED")
		contains(t, post(t, url+"/mcp", admin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":`+
			`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`), "Ask Ana first.")
	}
	contains(t, callFolders(t, service+"/mcp?access_token="+admin, "", `{"action":"read"}`), "401")
}

func TestZeroTurnsConfirmationOff(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	db.piping(numberedPaths(150)).ok("import")
	url, _, _ := db.start("serve", "--confirm-above", "0")
	callFolders(t, url+"/mcp", db.token("--user", "ana", "--admin"), `{"action":"delete","keys":["/n"],"recursive":true}`)
	equal(t, db.ok("tree"), "")
}

func TestTLS(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil)
	borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certFile := writeFile(t, "cert.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw})))
	keyFile := writeFile(t, "key.pem", inUTF16(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	db, sh := onDatabase(t, testdb.SQLite(t)), shell{T: t}
	token := db.token("--user", "ana", "--admin")
	url, _, _ := db.start("serve", "--tls-cert", certFile, "--tls-key", keyFile)
	contains(t, sh.fails("token", "list", "--url", url, "--token", token), "certificate")
	contains(t, sh.ok("token", "list", "--url", url, "--token", token, "--tls-ca", certFile), "ana")

	// As in a gateway's container, where FOLDERD_URL names another process.
	t.Setenv("FOLDERD_URL", "http://"+deadEnd(t))
	t.Setenv("FOLDERD_LISTEN", strings.TrimPrefix(url, "https://127.0.0.1"))
	t.Setenv("FOLDERD_TLS_CERT", certFile)
	equal(t, sh.ok("healthcheck"), "ready\n")
	contains(t, sh.fails("healthcheck", "--url", "http://"+deadEnd(t)), "not ready")
}

func startBinary(t *testing.T, args ...string) (cmd *exec.Cmd, url string, log *output) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a signal")
	}
	cmd, log = binary(t, append(args, "--listen", "127.0.0.1:0")...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd, log.await(t, listening), log
}

func send(t *testing.T, cmd *exec.Cmd, signal os.Signal) {
	t.Helper()
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func TestSignalStopsCleanlyAndFlushesTraces(t *testing.T) {
	var traces output
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&traces, io.MultiReader(strings.NewReader(r.URL.Path), r.Body))
	}))
	defer collector.Close()
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "deployment=staging")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "3600000")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	db := onDatabase(t, testdb.SQLite(t))
	token := db.token("--user", "ana", "--admin")
	serveOneCall := func(flags ...string) {
		cmd, url, log := startBinary(t, append(append([]string{"serve"}, flags...), db.suffix...)...)
		shell{T: t}.ok("tree", "--url", url, "--token", token)
		send(t, cmd, syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
	}
	serveOneCall()
	equal(t, traces.String(), "")
	serveOneCall("--otlp-endpoint", collector.URL)
	contains(t, traces.String(), "/v1/traces", "service.name", "folderd", "staging", "Tree")
}

func TestSecondSignalKills(t *testing.T) {
	cmd, url, log := startBinary(t, "serve", "--database", testdb.SQLite(t), "--drain-delay", "1d")
	send(t, cmd, syscall.SIGTERM)
	log.await(t, "stopping")
	contains(t, shell{T: t}.fails("healthcheck", "--url", url), "503")
	send(t, cmd, syscall.SIGTERM)
	if err := cmd.Wait(); err == nil || cmd.ProcessState.Exited() {
		t.Fatalf("it ended with %v, want the signal", err)
	}
}

func TestStdio(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	db.piping("/Shared\n").ok("import")
	db.ok("grant", "add", "--role", "editors", "--actions", "read,create", "--folder", "/Shared")
	editor, delegate := db.token("--user", "bo", "--role", "editors"), db.token("--user", "gateway", "--delegate")
	url, _, _ := db.start("serve")

	for _, test := range []struct {
		user     string
		flags    []string
		atTheTop bool
	}{
		{localUser, db.suffix, true},
		{"ana", append([]string{"--user", "ana", "--role", "editors"}, db.suffix...), false},
		{"bo", []string{"--url", url, "--token", editor}, false},
		{"cy", []string{"--url", url, "--token", delegate, "--user", "cy", "--role", "editors"}, false},
	} {
		cmd, log := binary(t, append([]string{"stdio"}, test.flags...)...)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
		if err != nil {
			t.Fatalf("%s: %v\n%s", test.user, err, log)
		}
		for path, want := range map[string]bool{"/Shared/" + test.user: true, "/" + test.user: test.atTheTop} {
			made, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "folders", Arguments: map[string]any{"action": "create", "data": map[string]any{"path": path}}})
			if err != nil || made.IsError == want {
				t.Errorf("%s making %s: %v, %v; want success %v", test.user, path, made, err, want)
			}
		}
		if err := session.Close(); err != nil {
			t.Errorf("%s: %v\n%s", test.user, err, log)
		}
		contains(t, db.ok("history", "--limit", "1"), "create by "+test.user+" (mcp:folders)")
	}
	contains(t, shell{T: t}.fails("stdio", "--url", url, "--token", delegate), "--user")
	contains(t, shell{T: t}.fails("stdio", "--url", url, "--token", editor, "--admin"), "only a delegate token")
}
