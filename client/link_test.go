package client_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// A cut says where the link breaks one call: after that many bytes of the reply's body, or as below.
type cut int

const (
	beforeService cut = -1 // the service never sees the call
	beforeReply   cut = -2 // the service has answered, so a write is committed
	badGateway    cut = -3 // as beforeReply, but a proxy answers 502
	never         cut = 1 << 40
)

// A link stands between a client and a real service, and breaks the calls that it is told to.
type link struct {
	*client.Client                    // calls through the link
	direct         *testserver.Client // does not
	proxy          *httptest.Server
	service        *testserver.Server

	mu    sync.Mutex
	cuts  []cut
	calls int
}

func newLink(t *testing.T, config server.Config, options ...client.Option) *link {
	l := &link{service: testserver.Start(t, config)}
	l.direct, l.proxy = l.service.Admin(t, "default"), httptest.NewServer(l)
	t.Cleanup(l.proxy.Close)
	l.Client = must(client.New(l.proxy.URL, l.direct.Token, options...))
	return l
}

// breakNext breaks the next calls, and returns a function that counts the calls from here on.
func (l *link) breakNext(cuts ...cut) (calls func() int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cuts, l.calls = cuts, 0
	return func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.calls
	}
}

func (l *link) nextCut() cut {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls++
	if l.calls > len(l.cuts) {
		return never
	}
	return l.cuts[l.calls-1]
}

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	at := l.nextCut()
	if err != nil || at == beforeService {
		panic(http.ErrAbortHandler)
	}
	request := must(http.NewRequestWithContext(r.Context(), r.Method, l.service.URL+r.URL.Path, bytes.NewReader(body)))
	request.Header = r.Header
	request.Header.Del("Connect-Accept-Encoding") // so that a cut's place in a stream is predictable
	reply, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	switch at {
	case beforeReply:
		panic(http.ErrAbortHandler)
	case badGateway:
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	for _, name := range []string{"Content-Type", "Content-Encoding"} {
		w.Header()[name] = reply.Header[name]
	}
	w.WriteHeader(reply.StatusCode)
	if _, err := io.CopyN(flushingWriter{w}, reply.Body, int64(at)); err == nil {
		panic(http.ErrAbortHandler)
	}
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	defer w.ResponseWriter.(http.Flusher).Flush()
	return w.ResponseWriter.Write(data)
}
