package server

import (
	"net/http"
	"sync"
	"time"
)

// flushDelay is how long a streamed message waits for others to go out with it.
const flushDelay = 2 * time.Millisecond

// withJoinedFlushes makes messages that a stream sends in a burst share a packet. Connect flushes after
// each one, which with hundreds of streams costs more than all else that they do.
func withJoinedFlushes(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		joiner := &flushJoiner{ResponseWriter: w}
		defer joiner.end()
		handler.ServeHTTP(joiner, r)
	})
}

type flushJoiner struct {
	http.ResponseWriter
	mu                        sync.Mutex
	started, scheduled, ended bool
}

func (w *flushJoiner) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ResponseWriter.Write(data)
}

func (w *flushJoiner) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case !w.started: // The first flush reads the headers, which only the handler's goroutine may do.
		w.started = true
		w.flush()
	case !w.scheduled:
		w.scheduled = true
		time.AfterFunc(flushDelay, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.scheduled = false
			w.flush()
		})
	}
}

func (w *flushJoiner) flush() {
	if !w.ended {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // The next write reports a failure.
	}
}

// end sends what is left. The writer must not be used after its handler has returned.
func (w *flushJoiner) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.scheduled {
		w.flush()
	}
	w.ended = true
}

func (w *flushJoiner) Unwrap() http.ResponseWriter { return w.ResponseWriter }
