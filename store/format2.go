package store

import (
	"context"
	"database/sql"
	"io/fs"
	"slices"

	"github.com/folderd/folderd/internal/folder"
)

// format2 is the migration to format 2: SQL that changes the tables, then the keys that only Go can
// derive, then SQL that depends on those.
func format2(ctx context.Context, tx *sql.Tx, files fs.FS, d *dialect) error {
	if err := runScript(ctx, tx, files, "format2/tables.sql"); err != nil {
		return err
	}
	if err := deriveFormat2Keys(ctx, tx, d); err != nil {
		return err
	}
	return runScript(ctx, tx, files, "format2/indexes.sql")
}

func deriveFormat2Keys(ctx context.Context, tx *sql.Tx, d *dialect) error {
	run := func(st statement) error {
		rows, err := tx.QueryContext(ctx, st.sql, st.args...) //nolint:rowserrcheck // read checks it
		if err != nil {
			return err
		}
		defer rows.Close()
		return st.read(rows)
	}
	var tenants []string
	err := run(statement{sql: "SELECT tenant FROM tenants", scan: func(row scanner) error {
		tenants = append(tenants, "")
		return row.Scan(&tenants[len(tenants)-1])
	}})
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		for after := ""; ; {
			var folders []*folder.Folder
			b, later := &builder{dialect: d, args: []any{tenant}}, always
			if after != "" {
				later = "f.id > " + b.typed(after, "uuid")
			}
			err := run(b.unprepared("SELECT CAST(f.id AS text), f.name, f.description FROM folders f "+
				"WHERE f.tenant = $1 AND "+later+" ORDER BY f.id LIMIT 2000",
				func(row scanner) error {
					f := &folder.Folder{}
					folders = append(folders, f)
					return row.Scan(&f.ID, &f.Name, &f.Description)
				}))
			if err != nil {
				return err
			}
			if folders == nil {
				break
			}
			if err := run(setFormat2Keys(&builder{dialect: d, args: []any{tenant}}, folders)); err != nil {
				return err
			}
			after = folders[len(folders)-1].ID
		}
	}
	return nil
}

func setFormat2Keys(b *builder, folders []*folder.Folder) statement {
	columns := []column{uuids("id", folders, func(f *folder.Folder) string { return f.ID })}
	var names, values []string
	for _, c := range derivedColumns {
		if slices.Contains([]string{"natural_key", "loose_key", "name_plain", "description_plain"}, c.name) {
			columns = append(columns, c.of(folders))
			names = append(names, c.name)
			values = append(values, "v."+c.name)
		}
	}
	return b.updateFolders(b.table(columns...), "f.id = v.id", names, values)
}
