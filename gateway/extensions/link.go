package extensions

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/folderd/folderd/gateway"
)

const (
	defaultTimeout = 30 * time.Second
	startTimeout   = 30 * time.Second
	stopTimeout    = 2 * time.Second
	// maxInFlight keeps the calls of an extension that hangs from using up the gateway's.
	maxInFlight = 128
)

// extension is one MCP server, whether or not it is running.
type extension struct {
	name     string
	settings settings
	timeout  time.Duration
	logger   *slog.Logger
	inFlight chan struct{}
	atLoad   []gateway.Tool
	running  sync.WaitGroup

	mu          sync.Mutex
	current     *link
	closed      bool
	tools       []gateway.Tool          // nil until it has first been up
	definitions map[string]gateway.Tool // the same, by the JSON that they came from
}

// link is one run of a command, or one session with a URL.
type link struct {
	started time.Time
	ready   chan struct{}      // closed once the start has succeeded or failed
	session *mcp.ClientSession // nil if it failed
	alive   context.Context
	kill    context.CancelFunc

	listChanged atomic.Bool // the extension has said that its tools changed
	poll        atomic.Bool // its tools may change without its saying so
	listings    singleflight.Group
}

func newExtension(name string, s settings, logger *slog.Logger) *extension {
	e := &extension{
		name:     name,
		settings: s,
		timeout:  defaultTimeout,
		logger:   logger.With("extension", name),
		inFlight: make(chan struct{}, maxInFlight),
	}
	if s.TimeoutSeconds > 0 {
		e.timeout = time.Duration(s.TimeoutSeconds * float64(time.Second))
	}
	return e
}

// offered returns the tools that it had when it was last up, and whether it ever was.
func (e *extension) offered() ([]gateway.Tool, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tools, e.tools != nil
}

func (e *extension) offers(name string) bool {
	tools, _ := e.offered()
	return index(tools, name) >= 0
}

// link returns the link that is up or starting, and starts one if there is none.
func (e *extension) link() *link {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current == nil || (e.current.alive.Err() != nil && !e.closed) {
		l := &link{started: time.Now(), ready: make(chan struct{})}
		l.alive, l.kill = context.WithCancel(context.Background())
		e.current = l
		e.running.Go(func() { e.run(l) })
	}
	return e.current
}

func (e *extension) run(l *link) {
	defer l.kill()
	session, err := e.start(l)
	if err != nil {
		e.logger.Error("the extension did not start; it will be tried again when it is next needed", "cause", err)
		l.kill()
		close(l.ready)
		return
	}
	l.session = session
	close(l.ready)
	context.AfterFunc(l.alive, func() { _ = session.Close() }) // Wait reports the same error
	e.logger.Info("the extension stopped", "cause", session.Wait())
}

func (e *extension) start(l *link) (*mcp.ClientSession, error) {
	deadline := time.AfterFunc(min(startTimeout, max(e.timeout, timeoutAtLoad)), l.kill)
	defer deadline.Stop()
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
	if e.settings.URL == "" {
		options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) {
			l.listChanged.Store(true)
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "folderd", Version: "1"}, options)
	session, err := client.Connect(l.alive, e.transport(l.alive), nil)
	if err != nil {
		return nil, err
	}
	if err := e.readTools(l.alive, session); err != nil {
		l.kill()
		_ = session.Close() // err is the cause
		return nil, err
	}
	capabilities := session.InitializeResult().Capabilities
	l.poll.Store(e.settings.URL != "" && capabilities != nil && capabilities.Tools != nil &&
		capabilities.Tools.ListChanged)
	return session, nil
}

// inherited is all of folderd's environment that a command gets: the rest may hold its secrets.
var inherited = []string{
	"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE", "APPDATA",
}

func (e *extension) transport(alive context.Context) mcp.Transport {
	if e.settings.URL != "" {
		httpClient := &http.Client{
			Transport: linkTransport{e.settings.Headers, alive},
			// The headers may hold a secret, which is for this address alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		return &mcp.StreamableClientTransport{
			Endpoint:             e.settings.URL,
			MaxRetries:           -1,
			DisableStandaloneSSE: true,
			HTTPClient:           httpClient,
		}
	}
	cmd := exec.CommandContext(alive, e.settings.Command, e.settings.Args...)
	cmd.Dir = e.settings.Cwd
	cmd.Stderr = logWriter{e.logger}
	cmd.WaitDelay = time.Second
	cmd.Env = []string{} // nil would mean everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range e.settings.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return &recordingCommand{command: &mcp.CommandTransport{Command: cmd, TerminateDuration: stopTimeout / 2}}
}

// close lets the extension end by itself if it will, and waits until it has ended.
func (e *extension) close() {
	e.mu.Lock()
	e.closed = true
	l := e.current
	e.mu.Unlock()
	select {
	case <-l.ready:
		if l.session != nil {
			defer time.AfterFunc(stopTimeout, l.kill).Stop()
			_ = l.session.Close() // run logs how it ended
		}
	default:
	}
	l.kill()
	e.running.Wait()
}

// linkTransport carries the requests of one link to a URL.
type linkTransport struct {
	headers map[string]string
	alive   context.Context
}

func (t linkTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	if r.Method == http.MethodDelete { // a server that hangs would hang on the goodbye too
		ctx = t.alive
	}
	r = r.Clone(ctx)
	for name, value := range t.headers {
		r.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	// Any other request in a call's context is an answer to the extension, or a cancellation, and gets 202.
	// A 404 means that the session is gone, whatever its body says.
	if err == nil && response.StatusCode != http.StatusAccepted && response.StatusCode != http.StatusNotFound {
		response.Body = recordBody(ctx, response.Body)
	}
	return response, err
}

type logWriter struct{ logger *slog.Logger }

func (w logWriter) Write(p []byte) (int, error) {
	w.logger.Info("the extension wrote to stderr", "text", strings.TrimSpace(string(p)))
	return len(p), nil
}
