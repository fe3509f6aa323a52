package server

import (
	"net/http"
	"slices"
	"time"
)

// A stallGuard fails a reply whose client has stopped reading it. No context can interrupt a write,
// so such a call would keep its slot, and an export its database connection, for ever.
//
// The deadline covers one write at a time, since a stream may rightly last for days.
type stallGuard struct {
	http.ResponseWriter
	patience time.Duration
}

func (w stallGuard) Write(data []byte) (written int, err error) {
	defer w.setDeadline(time.Time{})
	for part := range slices.Chunk(data, 1<<20) {
		w.setDeadline(time.Now().Add(w.patience))
		n, err := w.ResponseWriter.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w stallGuard) Flush() {
	defer w.setDeadline(time.Time{})
	w.setDeadline(time.Now().Add(w.patience))
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write reports a failure
}

func (w stallGuard) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w stallGuard) setDeadline(at time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(at) // both HTTP versions support it
}
