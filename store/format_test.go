package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdump"
)

// makeFormat1 stops at the first migration, and adds rows as that format has them.
func makeFormat1(t *testing.T, database string) {
	driver, dir := "sqlite", "sqlite"
	if strings.HasPrefix(database, "postgres") {
		driver, dir = "pgx", "postgres"
	}
	db, err := sql.Open(driver, database)
	must(t, err)
	defer db.Close()
	for _, name := range []string{"formats.sql", "00001_schema.sql"} {
		script, err := fs.ReadFile(migrations, "migrations/"+dir+"/"+name)
		must(t, err)
		_, err = db.Exec(string(script))
		must(t, err)
	}
	_, err = db.Exec("INSERT INTO folderd_format (version_id, is_applied) VALUES (1, true)")
	must(t, err)
	rows, err := os.ReadFile("testdata/format1.sql")
	must(t, err)
	_, err = db.Exec(string(rows))
	must(t, err)
}

func TestFormat1OpensWhole(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		makeFormat1(t, database)
		s := open(t, database)
		same := func(got, want any) {
			t.Helper()
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %s\nwant %s", toJSON(got), toJSON(want))
			}
		}
		image := folder.Folder{
			ID: idOf(2), Parent: idOf(1), Name: "Straße ", Description: "Notes", Tags: []string{"A", "b"},
			Version: 2, CreatedAt: 10, CreatedBy: "ann", UpdatedAt: 20, UpdatedBy: "bob",
		}
		row := image
		row.Ancestry = "000001000010"

		must(t, s.View(t.Context(), "a", func(tx *Tx) error {
			same([]any{tx.Revision, tx.AccessEpoch, (&WriteTx{RecordTx{tx}}).NewNode()}, []any{int64(1), int64(3), folder.Node("000011")})
			found, err1 := tx.FoldersAt([]folder.Place{row.Place()})
			same(found[row.Place()], []*folder.Folder{&row})
			err2 := tx.LoadTombstones(idOf(3))
			same(tx.Tombstone(idOf(3)), &Tombstone{ID: idOf(3), Parent: idOf(1), Version: 1})
			counts, err9 := tx.ChildCounts([]string{idOf(1), idOf(2)})
			same(counts, map[string]int64{idOf(1): 1})
			holds, err3 := tx.Holds([]string{idOf(2)})
			same(holds[idOf(2)], []Hold{{Folder: idOf(2), Holder: "files", Count: 42, Home: idOf(2)}})
			changes, err4 := tx.Changes(ChangeQuery{Limit: 9})
			same(changes, []*Change{{1, idOf(11), 20, 6, "bob", ChangeDetail{
				Roles: []string{"r"}, Admin: true, IP: "::1", UserAgent: "ua", Origin: "o", Credential: "c", Delegate: "d",
				Via: "mcp:folder_undo", Undoes: "u", Summary: "s", Created: 1, Updated: 2, Moved: 3, Deleted: 4,
			}}})
			images, err5 := tx.Images([]ImageRange{{1, 0, 9}})
			same(images[1], []Image{{1, 0, idOf(2), nil, &image, "", ""}})
			request, err6 := tx.Request("bob", "r1", 0)
			same(request, &Request{"a", "bob", "r1", 20, "digest", []byte("reply"), ""})
			grants, err7 := ForSubjects[Grant](tx, "role:r")
			same(grants, []*Grant{{"a", idOf(22), "role:r", "", 6, 1, "ann"}})
			hidden, err8 := ForSubjects[HiddenField](tx, "role:r")
			same(hidden, []*HiddenField{{"a", idOf(23), "role:r", 4}})
			return cmp.Or(err1, err2, err3, err4, err5, err6, err7, err8, err9)
		}))
		token, err := s.TokenByHash(t.Context(), "hash")
		must(t, err)
		same(token, &Token{"a", idOf(21), "hash", "bob", []string{"r"}, true, false, false, 1, 2, 3, false, 0})
	})
}

func TestReplicasUpgradeOnceAndStopOlderWriters(t *testing.T) {
	for _, from := range testdump.Formats {
		testdb.Each(t, func(t *testing.T, database string) {
			t.Parallel()
			testdump.Load(t, database, from)
			db := testdb.OpenTables(t, database)
			// Each write of formats 1 and 2 starts with this.
			const olderLock = "SELECT revision, nodes, access_epoch FROM tenants WHERE tenant = 'default'"
			_, err := db.Exec(olderLock)
			must(t, err)

			var replicas sync.WaitGroup
			for range 4 {
				replicas.Go(func() {
					s, err := Open(t.Context(), Config{Database: database, Logger: slog.New(slog.DiscardHandler)})
					if err == nil {
						err = s.Close()
					}
					if err != nil {
						t.Errorf("from format %d: %v", from, err)
					}
				})
			}
			replicas.Wait()
			var applied int
			must(t, db.QueryRow("SELECT count(*) FROM folderd_format WHERE version_id > 0").Scan(&applied))
			if applied != format {
				t.Errorf("%d migrations have run, want %d", applied, format)
			}
			if _, err := db.Exec(olderLock); err == nil {
				t.Error("an older server could still write")
			}
		})
	}
}

func TestFormat1WithMoreFoldersThanAreMigratedAtOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		makeFormat1(t, database)
		rows := make([]string, chunkRows+1)
		for i := range rows {
			rows[i] = fmt.Sprintf("('a', '%s', 1, 0, 0, '%06d', 'É 7', 'é 7', '', '', '', '', '', '')", idOf(100+i), i)
		}
		db := testdb.OpenTables(t, database)
		_, err := db.Exec("INSERT INTO folders (tenant, id, version, created_at, updated_at, ancestry, name, name_key," +
			" created_by, updated_by, description, description_key, tags, tags_key) VALUES " + strings.Join(rows, ", "))
		must(t, err)
		open(t, database)
		var derived int
		must(t, db.QueryRow("SELECT count(*) FROM folders WHERE natural_key = 'e 17' AND name_plain = 'e 7'").Scan(&derived))
		if derived != len(rows) {
			t.Errorf("%d of %d folders have their keys", derived, len(rows))
		}
	})
}
