package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// This checks that each call gets the reply that the benchmark expects. It does not look at speed.
func TestEveryWorkloadRuns(t *testing.T) {
	if os.Getenv("FOLDERD_TEST_SOAK") == "" {
		t.Skip("this loads a dozen trees, so only scripts/soak runs it")
	}
	s := &settings{Postgres: testdb.Postgres(t), Folders: 10_000, Connections: 2, Duration: time.Millisecond, Turns: 1}
	peer, err := (&settings{}).newFolderd(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer peer.close()
	if _, err := peer.serve(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Binary = peer.binary
	for _, command := range []interface {
		Run(context.Context, *settings) error
	}{
		&compareCmd{PeerURL: "http://" + peer.addr + "/mcp", PeerToken: peer.token},
		&scaleCmd{Factor: 1, Writes: 10}, &rulesCmd{Matches: 2000}, stepsCmd{}, &grantsCmd{Grants: 20}, &upgradeCmd{From: peer.binary},
		neighboursCmd{}, readsCmd{}, &watchersCmd{Streams: 4, Large: 1100}, &pagesCmd{Factor: 2},
		importsCmd{}, &draftsCmd{Matches: 200}, &filesCmd{Files: 1000, Matches: 200},
	} {
		if err := command.Run(t.Context(), s); err != nil {
			t.Errorf("%T: %v", command, err)
		}
	}
}

func TestAWrongReplyFailsEveryWorkload(t *testing.T) {
	wrong := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"result":{"content":[{"text":%q}]}}`, `{"raw":[{"id":"x","name":"x","parent":"x"}]}`)
	}))
	defer wrong.Close()
	e := newEndpoint(wrong.URL, "", 1)
	for _, w := range append(e.workloads(10_000), e.readsBesideKey(10_000)...) {
		if err := w.call(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "wrong reply") {
			t.Errorf("%s: %v", w.name, err)
		}
	}
}
