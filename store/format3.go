package store

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

// format3 is the migration to format 3. It runs the files in the engine's directory format3 in the
// order of their names, and then brings the text keys up to date.
func format3(ctx context.Context, tx *sql.Tx, files fs.FS, d *dialect) error {
	scripts, err := fs.ReadDir(files, "format3")
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if err := runScript(ctx, tx, files, "format3/"+script.Name()); err != nil {
			return fmt.Errorf("%s: %w", script.Name(), err)
		}
	}
	return rekeyer{ctx, tx, d}.allTenants()
}

// A rekeyer derives each folder's text keys again, and writes those that differ from the stored ones.
type rekeyer struct {
	ctx     context.Context
	tx      *sql.Tx
	dialect *dialect
}

func (r rekeyer) allTenants() error {
	var tenants []string
	err := r.run(statement{sql: "SELECT tenant FROM tenants", scan: func(row scanner) error {
		var tenant string
		err := row.Scan(&tenant)
		tenants = append(tenants, tenant)
		return err
	}})
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		for after := ""; ; {
			stale, last, err := r.findStale(tenant, after)
			if err == nil && len(stale) > 0 {
				err = r.write(tenant, stale)
			}
			if err != nil {
				return fmt.Errorf("deriving the text keys of the tenant %q: %w", tenant, err)
			}
			if last == "" {
				break
			}
			after = last
		}
	}
	return nil
}

// findStale reads the next folders after an id, and returns those with a key that differs. last is the
// id of the last folder read, or empty if there was none.
func (r rekeyer) findStale(tenant, after string) (stale []*folder.Folder, last string, err error) {
	selected := []string{"CAST(id AS text)", "name", "description", "tags"}
	stored := make([]string, len(derivedColumns))
	var storedKeys []any
	for i, c := range derivedColumns {
		selected = append(selected, "coalesce("+c.name+", '')")
		storedKeys = append(storedKeys, &stored[i])
	}
	b := r.builder(tenant)
	query := "SELECT " + strings.Join(selected, ", ") + " FROM folders f WHERE f.tenant = $1"
	if after != "" {
		query += " AND f.id > " + b.typed(after, "uuid")
	}
	err = r.run(b.unprepared(query+" ORDER BY f.id LIMIT "+b.count(chunkRows), func(row scanner) error {
		f := &folder.Folder{}
		fields := []any{&f.ID, &f.Name, &f.Description, (*tagsText)(&f.Tags)}
		if err := row.Scan(append(fields, storedKeys...)...); err != nil {
			return err
		}
		last = f.ID
		for i, c := range derivedColumns {
			if c.derive(f) != stored[i] {
				stale = append(stale, f)
				break
			}
		}
		return nil
	}))
	return stale, last, err
}

func (r rekeyer) write(tenant string, folders []*folder.Folder) error {
	ids := uuids("id", folders, func(f *folder.Folder) string { return f.ID })
	columns := []column{ids}
	var names, values []string
	for _, c := range derivedColumns {
		columns = append(columns, c.of(folders))
		names = append(names, c.name)
		values = append(values, "v."+c.name)
	}
	b := r.builder(tenant)
	err := r.run(b.updateFolders(b.table(columns...), "f.id = v.id", names, values))
	if err != nil || r.dialect.textsByTrigger {
		return err
	}
	ifChanged := replacing("id", "body") + " WHERE folder_texts.body <> excluded.body"
	return r.run(r.builder(tenant).insert("folder_texts", ifChanged, ids, texts("body", folders, searchBody)))
}

func (r rekeyer) builder(tenant string) *builder {
	return &builder{dialect: r.dialect, args: []any{tenant}}
}

func (r rekeyer) run(st statement) error {
	rows, err := r.tx.QueryContext(r.ctx, st.sql, st.args...) //nolint:rowserrcheck // read checks it
	if err != nil {
		return err
	}
	defer rows.Close()
	return st.read(rows)
}
