//go:build linux

// Package e2e tests real processes of the built binary, under faults.
//
// FOLDERD_TEST_SOAK, a duration, makes each test of random writes run that long and adds the slow
// tests. FOLDERD_TEST_BINARY names a binary to test in place of a fresh build.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// guard bounds every wait. Only a test that is failing reaches it.
const guard = 2 * time.Minute

var (
	buildDir string
	soak     time.Duration
)

func TestMain(m *testing.M) {
	var err error
	if text := os.Getenv("FOLDERD_TEST_SOAK"); text != "" {
		if soak, err = time.ParseDuration(text); err != nil {
			fmt.Fprintln(os.Stderr, "FOLDERD_TEST_SOAK must be a duration, such as 2m")
			os.Exit(2)
		}
	}
	if buildDir, err = os.MkdirTemp("", "folderd-e2e"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	// The parallel tests mostly wait for time-outs, so more of them fit than there are cores. -parallel overrides this.
	if err := flag.Set("test.parallel", fmt.Sprint(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	testdb.Main(m)
}

var build = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("FOLDERD_TEST_BINARY"); given != "" {
		return given, nil
	}
	binary := filepath.Join(buildDir, "folderd")
	cmd := exec.Command("go", "build", "-race=false", "-o", binary, "../cmd/folderd")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building folderd: %w\n%s", err, out)
	}
	return binary, nil
})

// rounds calls round n times, or in a soak for as long as that lasts.
func rounds(t *testing.T, n int, round func(i int)) {
	for i, end := 0, time.Now().Add(soak); !t.Failed() && (i < n || time.Now().Before(end)); i++ {
		round(i)
	}
}

func onlyInSoak(t *testing.T) {
	if soak == 0 {
		t.Skip("slow; scripts/soak runs it")
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(guard); !done(); time.Sleep(5 * time.Millisecond) {
		if t.Failed() || time.Now().After(end) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ownCluster starts a PostgreSQL that the test may break.
func ownCluster(t *testing.T, parent string, settings ...string) *testdb.Cluster {
	t.Helper()
	cluster, err := testdb.NewClusterIn(parent, settings...)
	if err != nil {
		testdb.Missing(t, "PostgreSQL's own programs: %v", err)
	}
	t.Cleanup(cluster.Remove)
	return cluster
}
