package datasource_test

import (
	"os"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/datasource"
)

func TestConnectionStringsDoNotBecomeFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, database := range []string{
		"host=db dbname=hunter2", "dbname=hunter2", " user = hunter2", "host=/run/postgresql dbname=hunter2", `"host=hunter2"`,
		"application_name=x host=hunter2", "Host=db;Username=u;Password=hunter2", "Data Source=hunter2.db", "x password=hunter2",
		"postgres:/u:hunter2@db", "postgresql:hunter2", "POSTGRES://u:hunter2@db", "mysql://u:hunter2@db", "jdbc:postgresql:hunter2",
		"file:hunter2.db?mode=ro", "file::memory:", ":memory:?cache=shared", "sqlite:hunter2.db",
	} {
		err := datasource.Check(database)
		if err == nil || !strings.Contains(err.Error(), "postgres:// URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", database, err)
		}
	}
}

func TestFilesAndURLsAreAccepted(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("dbname=old", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, database := range []string{
		"folderd.db", "my folders.db", "/data/host=a/folderd.db", "year=2027/folderd.db", "./host=a", `C:\data\folderd.db`, "postgres.db",
		"dbname=old", "postgres://u:p@db/name?password=x", "postgresql:///name", datasource.Memory,
	} {
		if err := datasource.Check(database); err != nil {
			t.Errorf("%s: %v", database, err)
		}
	}
}
