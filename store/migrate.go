package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
)

//go:embed migrations
var migrations embed.FS

const (
	// format is the number of the newest migration, which is the same for both engines.
	format = 3
	// versionTable has a row for each format that the database has had. Every release reads it.
	versionTable = "folderd_format"
	selectFormat = "SELECT coalesce(max(version_id), 0) FROM "
)

// A migration brings a database to the next format, within the transaction.
type migration func(ctx context.Context, tx *sql.Tx, files fs.FS, d *dialect) error

// migrationsInOrder starts with the migration to format 1.
var migrationsInOrder = [format]migration{format1, format2, format3}

func format1(ctx context.Context, tx *sql.Tx, files fs.FS, _ *dialect) error {
	return runScript(ctx, tx, files, "00001_schema.sql")
}

// migrate brings the database from one format to the newest. An empty database has format 0.
//
// All of it is one transaction, which the caller commits. So a failure leaves the database as it was,
// and a pooler keeps the caller's lock and settings on the connection that does the work.
func migrate(ctx context.Context, tx *sql.Tx, from int64, dir string, d *dialect) error {
	if err := checkFormat(from); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations/"+dir)
	if err != nil {
		return err
	}
	if from == 0 {
		if err := runScript(ctx, tx, files, "formats.sql"); err != nil {
			return fmt.Errorf("creating the table %s: %w", versionTable, err)
		}
	}
	for next := from + 1; next <= format; next++ {
		if err := migrationsInOrder[next-1](ctx, tx, files, d); err != nil {
			return fmt.Errorf("migrating to format %d: %w", next, err)
		}
		const record = "INSERT INTO " + versionTable + " (version_id, is_applied) VALUES ($1, true)"
		if _, err := tx.ExecContext(ctx, record, next); err != nil {
			return err
		}
	}
	return nil
}

func runScript(ctx context.Context, tx *sql.Tx, files fs.FS, name string) error {
	script, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, string(script))
	return err
}

func checkFormat(version int64) error {
	if version > format {
		return fmt.Errorf("the database has format %d, from a newer folderd, and this one knows formats up to %d;"+
			" upgrade folderd, or restore a backup", version, format)
	}
	return nil
}
