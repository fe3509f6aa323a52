package live

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testdb"
)

// TestMain makes a skip visible. "go test ./..." hides all output of a package that passes, but it
// marks one that ran no tests, and it cannot hide what goes straight to the terminal.
func TestMain(m *testing.M) {
	flag.Parse()
	if !directustest.Installed() && os.Getenv("CI") == "" && !testing.Verbose() {
		out := os.Stderr
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			out = terminal
		}
		fmt.Fprintln(out, "skipped the sync's live tests for want of", directustest.HowToInstall)
		if err := flag.Set("test.run", "^$"); err != nil {
			panic(err)
		}
	}
	testdb.Main(m)
}
