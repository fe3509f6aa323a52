package server_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/folderd/folderd/server"
)

func TestStalledReader(t *testing.T) {
	const patience = 300 * time.Millisecond
	for name, useHTTP2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			failure := make(chan error, 1)
			s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w = server.GuardStalls(w, patience)
				w.(http.Flusher).Flush()
				time.Sleep(2 * patience) // a quiet stream is not a stalled one
				var err error
				for data := make([]byte, 64<<10); err == nil; {
					_, err = w.Write(data)
				}
				failure <- err
			}))
			s.EnableHTTP2 = useHTTP2
			s.StartTLS()
			defer s.Close()
			response, err := s.Client().Get(s.URL)
			check(t, err)
			defer response.Body.Close()
			_, err = io.ReadFull(response.Body, make([]byte, 1))
			check(t, err)

			select {
			case err := <-failure:
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					t.Errorf("the write failed with: %v", err)
				}
			case <-time.After(time.Minute):
				t.Error("the write never ends")
			}
		})
	}
}
