package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// asBinary makes the test binary run main, for the tests that need a process of their own.
const asBinary = "RUN_FOLDERD_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		main()
	}
	testdb.Main(m)
}

// shell runs command lines in this process.
type shell struct {
	*testing.T
	// suffix is added to each command line.
	suffix   []string
	stdin    string
	terminal bool
}

func onDatabase(t *testing.T, database string) shell {
	return shell{T: t, suffix: []string{"--database", database}}
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

type result struct {
	status   int
	out, err string
}

func (s shell) run(args ...string) result {
	var out, err output
	c := &console{in: strings.NewReader(s.stdin), out: &out, err: &err, outIsTerminal: s.terminal, errIsTerminal: s.terminal}
	status := run(s.Context(), append(args, s.suffix...), c)
	return result{status, out.String(), err.String()}
}

// ok returns the standard output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.Helper()
	r := s.run(args...)
	if r.status != 0 {
		s.Fatalf("%q: status %d\n%s%s", args, r.status, r.out, r.err)
	}
	return r.out
}

// fails returns the standard error of a command that must fail.
func (s shell) fails(args ...string) string {
	s.Helper()
	r := s.run(args...)
	if r.status == 0 || r.out != "" {
		s.Fatalf("%q: status %d and output %q, want a failure and no output", args, r.status, r.out)
	}
	return r.err
}

func (s shell) token(args ...string) string {
	s.Helper()
	return strings.TrimSuffix(s.ok(append([]string{"token", "create"}, args...)...), "\n")
}

// start runs a server until the test ends, and returns its URL and its output so far.
func (s shell) start(args ...string) (url string, out, log *output) {
	s.Helper()
	out, log = &output{}, &output{}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan int, 1)
	args = append(append(args, "--listen", "127.0.0.1:0"), s.suffix...)
	go func() {
		ended <- run(ctx, args, &console{out: out, err: log, outIsTerminal: s.terminal, errIsTerminal: s.terminal})
	}()
	s.Cleanup(func() {
		cancel()
		if status := <-ended; status != 0 {
			s.Errorf("%q: status %d\n%s", args, status, log)
		}
	})
	return log.await(s.T, listening), out, log
}

const listening = `listening.*?(https?://[\d.:]+)`

// output is a buffer that a test may read while a command writes to it.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// await waits for a pattern to be written, and returns its last group.
func (o *output) await(t *testing.T, pattern string) string {
	t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if match := re.FindStringSubmatch(o.String()); match != nil {
			return match[len(match)-1]
		}
	}
	t.Fatalf("%s did not come; there is only:\n%s", pattern, o)
	return ""
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestEveryCommandHasAnExampleAndEveryFlagIsDocumented(t *testing.T) {
	t.Setenv("FOLDERD_TOKEN", "hunter2")
	t.Setenv("FOLDERD_DATABASE", "postgres://ana:hunter2@127.0.0.1/x")
	manual := readFile(t, "../../docs/cli.md") + readFile(t, "../../docs/import.md")
	var visit func(node *kong.Node, words []string)
	visit = func(node *kong.Node, words []string) {
		help := shell{T: t}.ok(append(words, "--help")...)
		contains(t, help, "    folderd "+strings.Join(words, " "))
		lacks(t, help, "hunter2")
		for _, flag := range node.Flags {
			contains(t, manual, "--"+flag.Name)
			want := "FOLDERD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if flag.Envs[0] != want && !strings.Contains(manual, flag.Envs[0]) {
				t.Errorf("--%s of %q reads %s, want %s", flag.Name, words, flag.Envs, want)
			}
		}
		for _, child := range node.Children {
			visit(child, append(words, child.Name))
		}
	}
	for _, command := range kong.Must(&commands{}, kong.DefaultEnvars("FOLDERD")).Model.Children {
		visit(command, []string{command.Name})
	}
}

func TestMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"serv":                                        `did you mean "serve"`,
		"serve --history-retention 3w":                "write it like 90d",
		"serve --trusted-proxies 10.0.0.1,proxy":      `"proxy" is not an address or a range`,
		"serve --tls-cert a.pem":                      "--tls-key",
		"serve --rate-limit=-1":                       "--rate-limit",
		"serve --otlp-endpoint 127.0.0.1:4318":        "must look like http://",
		"serve --instructions-file none.md":           "--instructions-file",
		"serve --database-file none":                  "--database-file",
		"gateway":                                     "--url",
		"tree --url URL":                              "--url needs --token",
		"tree --token x":                              "no --url",
		"tree --database a --url URL":                 "--database and --url cannot be used together",
		"grant add --actions read --folder /":         "--user",
		"grant add --user a --actions fly --folder /": "must be one of",
		"token create --user a --expires soon":        "write it like 30d",
		"import none.csv":                             "cannot read none.csv",
		"export --output o.tsv":                       "export has no .tsv format",
		"export --output o.txt":                       "add --format",
		"gateway --url URL":                           "--url needs --token",
		"import --url URL --token x --unique-names":   "--unique-names does nothing with --url",
		"undo x --url URL --token x --cascade never":  "--cascade does nothing with --url",
		"import .":                                    "find . -type d",
		"import":                                      "there is nothing in it",
		"tree":                                        "there is no database at folderd.db",
		"export --database typo.db":                   "there is no database at typo.db",
		"history --database typo.db":                  "there is no database at typo.db",
		"undo x --database typo.db":                   "there is no database at typo.db",
		"token list --database typo.db":               "there is no database at typo.db",
		"grant list --database typo.db":               "there is no database at typo.db",
		"hide list --database typo.db":                "there is no database at typo.db",
	} {
		contains(t, shell{T: t}.fails(strings.Fields(line)...), want)
	}
	contains(t, shell{T: t}.piping("/a\n").ok("import", "--dry-run"), "+ /a")
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("these were left behind: %v", left)
	}
}

func TestAnInterruptedCommandSaysSo(t *testing.T) {
	t.Chdir(t.TempDir())
	sh := onDatabase(t, testdb.SQLite(t))
	sh.piping("/a\n").ok("import")
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	for _, line := range []string{"check", "migrate", "backup copy.db", "tree", "export", "history", "token list"} {
		var out output
		if status := run(ctx, append(strings.Fields(line), sh.suffix...), &console{out: &out, err: &out}); status != exitFailure {
			t.Errorf("%s: status %d, want %d", line, status, exitFailure)
		}
		contains(t, out.String(), "folderd: interrupted;")
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	token := onDatabase(t, testdb.SQLite(t)).token("--user", "ana")
	dead := deadEnd(t)
	for _, args := range [][]string{
		{"serve", "postgres://ana:hunter2@" + dead + "/x"},
		{"serve", "--database", "postgres://ana:hunter2@" + dead + "/x"},
		{"serve", "--database", "postgres://ana:hunter2@" + dead + "/x?sslmode=odd"},
		{"serve", "--database", "postgres://ana:%hunter2@" + dead + "/x"},
		{"serve", "--database-file", "postgres://ana:hunter2@" + dead + "/x"},
		{"migrate", "--database", "mysql://ana:hunter2@" + dead + "/x"},
		{"migrate", "--database", "user=ana password=hunter2"},
		{"tree", "--url", "http://ana:hunter2@" + dead, "--token", token},
		{"tree", "--url", "http://" + dead, "--token", token},
		{"tree", "--url", "http://" + dead, "--token-file", token},
		{"tree", "--tokn=" + token},
		{"version", token},
	} {
		lacks(t, shell{T: t}.fails(args...), "hunter2", token)
	}
}

func TestTypedFlagsBeatTheEnvironment(t *testing.T) {
	first, second := testdb.SQLite(t), testdb.SQLite(t)
	sh := shell{T: t}
	t.Setenv("FOLDERD_RATE_LIMIT", "")
	t.Setenv("FOLDERD_DATABASE_FILE", writeFile(t, "database", first+"\n"))
	sh.piping("/first").ok("import")
	sh.piping("/second").ok("import", "--database", second)
	equal(t, sh.ok("tree"), "/first\n")

	t.Setenv("FOLDERD_URL", "http://"+deadEnd(t))
	t.Setenv("FOLDERD_TOKEN", "unused")
	equal(t, sh.ok("tree", "--database", second), "/second\n")
	contains(t, sh.fails("tree"), "FOLDERD_DATABASE_FILE and FOLDERD_URL cannot be used together")
}

func TestVersionIsAlsoAFlag(t *testing.T) {
	equal(t, shell{T: t}.ok("--version"), shell{T: t}.ok("version"))
}

func TestSpan(t *testing.T) {
	const invalid = -1
	for text, want := range map[string]time.Duration{
		"90d": 90 * 24 * time.Hour, "1d12h": 36 * time.Hour, "30s": 30 * time.Second, "0": 0,
		"90": invalid, "-1d": invalid, "1d-1h": invalid, "d": invalid, "1.5d": invalid, "999999d": invalid, "65535d2000000h": invalid,
	} {
		got := span(invalid)
		if err := got.UnmarshalText([]byte(text)); time.Duration(got) != want || (err != nil) != (want == invalid) {
			t.Errorf("%s: got %v and %v, want %v", text, time.Duration(got), err, want)
		}
	}
}
