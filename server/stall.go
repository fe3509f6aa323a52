package server

import (
	"net/http"
	"slices"
	"time"
)

// A stallGuard fails a reply whose client has stopped reading it. No context can interrupt a write,
// so such a call would keep its slot, and an export its database connection, for ever.
//
// It times one write at a time, since a stream may rightly last for days.
type stallGuard struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w stallGuard) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, 1<<20) {
		stop := w.watch()
		n, err := w.ResponseWriter.Write(part)
		stop()
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w stallGuard) Flush() {
	defer w.watch()()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write reports a failure
}

func (w stallGuard) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// watch sets the write deadline only once it has passed, because on HTTP/2 setting it is a message to
// the connection's goroutine.
func (w stallGuard) watch() (stop func()) {
	fired := make(chan struct{})
	timer := time.AfterFunc(w.timeout, func() {
		defer close(fired)
		// Both HTTP versions support write deadlines.
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(-time.Second))
	})
	return func() {
		if !timer.Stop() {
			<-fired // the writer must not be used after its handler returns
		}
	}
}
