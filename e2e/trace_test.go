//go:build linux

package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// A collector stands in for an OTLP collector.
type collector struct {
	url      string
	mu       sync.Mutex
	requests int
	spans    map[string]*tracev1.Span // by id
}

func startCollector(t *testing.T) *collector {
	c := &collector{spans: map[string]*tracev1.Span{}}
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.requests++
		var export collectorv1.ExportTraceServiceRequest
		if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &export) != nil {
			t.Errorf("the collector cannot read a request to %s", r.URL)
		}
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					c.spans[string(span.GetSpanId())] = span
				}
			}
		}
	}))
	t.Cleanup(s.Close)
	c.url = s.URL
	return c
}

const (
	clientTrace = "0af7651916cd43dd8448eb211c80319c"
	privateName = "Merger plans"
)

// callAndStop makes a traced tool call to the first process, then has them all send what they hold.
func callAndStop(t *testing.T, token string, processes ...*process) {
	t.Helper()
	reply, err := post(t.Context(), processes[0].url+"/mcp", toolCall(`{"action":"create","data":{"name":"`+privateName+`"}}`),
		"Authorization", "Bearer "+token, "Traceparent", "00-"+clientTrace+"-b7ad6b7169203331-01")
	if check(t, err); !strings.Contains(reply, privateName) {
		t.Fatal(reply)
	}
	for _, p := range processes {
		p.terminate(t)
		p.awaitCleanExit(t)
	}
}

func TestTraceFromToolToSQL(t *testing.T) {
	for name, separate := range map[string]bool{"built-in gateway": false, "separate gateway": true} {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, func(t *testing.T, database string) {
				c, token := startCollector(t), adminToken(t, database, "default")
				processes := []*process{serve(t, database, "--otlp-endpoint", c.url)}
				if separate {
					processes = slices.Insert(processes, 0, gateway(t, database, processes[0].url, "--otlp-endpoint", c.url))
				}
				callAndStop(t, token, processes...)

				c.mu.Lock()
				defer c.mu.Unlock()
				var chain []string
				for _, span := range c.spans {
					text := span.String()
					if strings.Contains(text, privateName) || strings.Contains(text, token) {
						t.Errorf("a span holds a name or a token: %s", text)
					}
					if strings.Contains(text, "INSERT INTO folders") && hex.EncodeToString(span.GetTraceId()) == clientTrace {
						for ; span != nil; span = c.spans[string(span.GetParentSpanId())] {
							chain = append(chain, span.GetName())
						}
					}
				}
				if want := []string{"sql", "Create", "folders"}; !slices.Equal(chain, want) {
					t.Errorf("from the insert upward the spans are %q, want %q", chain, want)
				}
			})
		})
	}
}

// A platform may set OpenTelemetry's variables for every process. They alone turn nothing on.
func TestNothingIsSentUnlessConfigured(t *testing.T) {
	c, database := startCollector(t), testdb.SQLite(t)
	token := adminToken(t, database, "default")
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.url, "OTEL_TRACES_EXPORTER=otlp", "HTTP_PROXY=" + c.url, "HTTPS_PROXY=" + c.url}
	p := launch(t, env, "serve", "--database", database).listen(t)
	callAndStop(t, token, p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requests > 0 || strings.Contains(p.log(), "serving metrics") {
		t.Errorf("%d requests were sent; the log: %s", c.requests, p.log())
	}
}
