//go:build unix

package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/folderd/folderd/server"
)

// BenchmarkCalls decides whether a fast path stays. It reports the CPU time of the whole process,
// which a busy machine disturbs less than it does the clock.
func BenchmarkCalls(b *testing.B) {
	w := start(b, server.Config{})
	var paths, items []string
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf("/Clients/Client %d", i))
		items = append(items, fmt.Sprintf(`{"name":"Upload %d","tags":["new"]}`, i))
	}
	id := w.create(b, paths...)[0]
	for _, c := range []struct{ name, arguments string }{
		{"read one", `{"action":"read","keys":["` + id + `"]}`},
		{"read 1000", `{"action":"read","query":{"limit":1000}}`},
		{"preview 1000 creates", `{"action":"create","dry_run":true,"data":[` + strings.Join(items, ",") + `]}`},
	} {
		body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":` + c.arguments + `}}`
		measure(b, c.name, func(b *testing.B) {
			if got := w.Do(b, http.MethodPost, "/mcp", body); !strings.Contains(got.Body, "structuredContent") {
				b.Fatal(got.Body)
			}
		})
	}
}

func measure(b *testing.B, name string, call func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		before := cpuNanoseconds(b)
		for b.Loop() {
			call(b)
		}
		b.ReportMetric(float64(cpuNanoseconds(b)-before)/1000/float64(b.N), "cpu-µs/op")
	})
}

func cpuNanoseconds(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
