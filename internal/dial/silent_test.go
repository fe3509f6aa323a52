package dial

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestOneSilentConnectionCondemnsTheIdleOnes(t *testing.T) {
	const pooled = 8
	var (
		lost      sync.Map // the connections that have fallen silent, by the client's address
		arrivals  sync.WaitGroup
		afterLoss atomic.Bool
	)
	arrivals.Add(pooled)
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if !afterLoss.Load() {
			lost.Store(r.RemoteAddr, true)
			arrivals.Done()
			arrivals.Wait() // so that each call has a connection of its own
		} else if _, silent := lost.Load(r.RemoteAddr); silent {
			<-r.Context().Done()
		}
	}))
	defer s.Close()
	l := &link{http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: pooled}}}
	call := func(timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, nil)
		response, err := l.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	var calls sync.WaitGroup
	for range pooled {
		calls.Go(func() { _ = call(time.Minute) })
	}
	calls.Wait()

	afterLoss.Store(true)
	if call(2*suspectAfter) == nil {
		t.Fatal("the first call did not use a silent connection")
	}
	if err := call(20 * time.Second); err != nil {
		t.Errorf("the second call: %v", err)
	}
}
