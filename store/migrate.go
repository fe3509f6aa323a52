package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

const (
	// format is the number of the newest migration, which is the same for both engines.
	format       = 2
	versionTable = "folderd_format"
)

// migrate applies the migrations in dir that the database lacks.
func migrate(ctx context.Context, db *sql.DB, engine goose.Dialect, dir string, d *dialect) error {
	files, err := fs.Sub(migrations, "migrations/"+dir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(engine, db, files, goose.WithTableName(versionTable), goose.WithGoMigrations(format2(files, d)))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	version, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	return checkFormat(version)
}

func checkFormat(version int64) error {
	if version > format {
		return fmt.Errorf("the database has format %d, from a newer folderd, and this one knows formats up to %d; upgrade folderd, or restore a backup", version, format)
	}
	return nil
}
