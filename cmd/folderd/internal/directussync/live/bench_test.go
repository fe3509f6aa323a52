package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/cmd/folderd/internal/directussync"
	"github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// BenchmarkIdleSync times a pass with nothing to do between a real Directus and folderd on SQLite.
// There are as many files as folders.
func BenchmarkIdleSync(b *testing.B) {
	installation := directustest.Install(b)
	directus := installation.Start(b)
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("folders=", size), func(b *testing.B) {
			fillDirectus(b, installation.Database, size)
			folderd := testserver.Start(b, server.Config{})
			service, err := client.New(folderd.URL, folderd.Admin(b, "default").Token)
			if err != nil {
				b.Fatal(err)
			}
			var summary string
			syncer := directussync.New(directussync.Config{
				Folderd: service, DirectusURL: directus.URL, DirectusToken: directustest.Token(directustest.AdminToken),
				Print: func(line string) { summary = line },
			})
			pass := func(inFolderd string) {
				err := syncer.Pass(b.Context())
				if want := "Pass done. In folderd: " + inFolderd + ". In Directus: nothing changed."; err != nil ||
					summary != want {
					b.Fatalf("got %v and %q, want %q", err, summary, want)
				}
			}
			start := time.Now()
			pass(fmt.Sprintf("%d created, %d files listed", size, size))
			firstPass := time.Since(start)
			for b.Loop() {
				pass("nothing changed")
			}
			b.ReportMetric(firstPass.Seconds(), "s/first-pass")
		})
	}
}

// fillDirectus makes a tree with ten folders to a parent.
// It writes straight to Directus's tables, since its API would take many minutes.
func fillDirectus(b *testing.B, database string, size int) {
	rows := make([]string, size)
	for i := range rows {
		rows[i] = fmt.Sprintf("('%s', '%s', NULLIF('%s', '')::uuid)", folderID(i), fmt.Sprint("Folder ", i),
			folderID(i/10-1))
	}
	testdb.Exec(b, database, "DELETE FROM directus_files")
	testdb.Exec(b, database, "INSERT INTO directus_folders (id, name, parent) VALUES "+strings.Join(rows,
		", ")+" ON CONFLICT DO NOTHING")
	testdb.Exec(b, database, `INSERT INTO directus_files (id, storage, filename_download, folder, modified_on)
		SELECT gen_random_uuid(), 'local', 'note.txt', id, now() - interval '1 day' FROM directus_folders`)
	testdb.Exec(b, database, "ANALYZE")
}

// folderID scatters ids as those of Directus are. A negative number stands for the top, which has no id.
func folderID(i int) string {
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(i)*2654435761)
}
