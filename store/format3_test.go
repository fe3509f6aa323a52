package store

import (
	"database/sql"
	"fmt"
	"testing"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestStaleTextKeysAreDerivedAgain(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		const stale = chunkRows + 1 // It lies past the first folders that are read at once.
		for _, tenant := range []string{"a", "b"} {
			write(t, s, tenant, func(tx *WriteTx) error {
				for n := 1; n < stale; n++ {
					add(tx, n, nil, fmt.Sprint("Plain ", n))
				}
				add(tx, stale, nil, "Café’s 2", "Tag")
				return nil
			})
		}
		tx, err := s.engine.pool().BeginTx(t.Context(), nil)
		must(t, err)
		defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
		const selectKeys = "SELECT name_key || natural_key || tags_key || loose_key || name_plain FROM folders" +
			" WHERE tenant = 'b' AND id = $1"
		want := selectText(t, tx, selectKeys, idOf(stale))
		_, err = tx.Exec("UPDATE folders SET name_key = 'x', natural_key = 'x', tags_key = '', loose_key = NULL,"+
			" name_plain = NULL WHERE id = $1", idOf(stale))
		must(t, err)
		// These change when a row is written.
		selectStamp := "SELECT total_changes()"
		if !s.dialect.textsByTrigger {
			selectStamp = "SELECT string_agg(ctid::text, '' ORDER BY tenant, id) FROM folders"
			_, err = tx.Exec("UPDATE folder_texts SET body = 'x' WHERE id = $1", idOf(stale))
			must(t, err)
		}

		must(t, rekeyer{t.Context(), tx, s.dialect}.allTenants())
		if got := selectText(t, tx, selectKeys, idOf(stale)); got != want {
			t.Errorf("the keys are %q, want %q", got, want)
		}
		stamp := selectText(t, tx, selectStamp)
		must(t, rekeyer{t.Context(), tx, s.dialect}.allTenants())
		if selectText(t, tx, selectStamp) != stamp {
			t.Error("rows whose keys were right have been written")
		}
		must(t, tx.Commit())
		expectNames(t, s, "a", Query{Search: "café’s", SearchIn: []folderv1.Field{folderv1.Field_FIELD_NAME}}, "Café’s 2")
	})
}

func selectText(t *testing.T, tx *sql.Tx, query string, args ...any) (text string) {
	t.Helper()
	must(t, tx.QueryRow(query, args...).Scan(&text))
	return text
}
