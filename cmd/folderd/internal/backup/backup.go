// Package backup copies a SQLite database, as one snapshot, while a server may be writing to it.
//
// It never migrates the database, so a backup that is taken before an upgrade opens in the release
// that wrote it.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/folderd/folderd/internal/datasource"
)

// ToFile writes a backup to path, which must not exist. Only its owner can read the file, and it
// appears whole or not at all.
func ToFile(ctx context.Context, database, path string) error {
	// SQLite would apply a log that some earlier database left under this name to the backup.
	for _, name := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(name); err == nil {
			return errExists(name)
		}
	}
	return withSnapshot(ctx, database, path, func(snapshot *os.File) error {
		if err := snapshot.Sync(); err != nil {
			return err
		}
		if err := publish(snapshot.Name(), path); err != nil {
			return err
		}
		if dir, err := os.Open(filepath.Dir(path)); err == nil {
			defer dir.Close()
			_ = dir.Sync() // not every file system can
		}
		return nil
	})
}

// publish gives a finished file its name, unless that name has been taken meanwhile.
func publish(finished, path string) error {
	err := os.Link(finished, path) // unlike a rename, this never replaces a file
	if err == nil {
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return errExists(path)
	}
	return os.Rename(finished, path) // FAT and many network drives have no hard links
}

func errExists(path string) error {
	return fmt.Errorf("%s exists, and a backup never replaces a file; choose another name, or remove it", path)
}

// ToWriter writes a backup to w. The snapshot is first made beside the database, since that is the
// one directory which is known to be writable.
func ToWriter(ctx context.Context, database string, w io.Writer) error {
	return withSnapshot(ctx, database, database+"-backup", func(snapshot *os.File) error {
		_ = os.Remove(snapshot.Name()) // so that nothing is left if a closed pipe ends the process
		defer context.AfterFunc(ctx, func() { snapshot.Close() })()
		_, err := io.Copy(w, snapshot)
		return err
	})
}

// withSnapshot copies the database into a private file in the directory of the path beside, calls use
// with that file, and removes it.
func withSnapshot(ctx context.Context, database, beside string, use func(snapshot *os.File) error) error {
	db, err := open(ctx, database)
	if err != nil {
		return err
	}
	defer db.Close()
	dir, err := filepath.Abs(filepath.Dir(beside)) // SQLite takes a relative name that starts with "file:" for a URI
	if err != nil {
		return err
	}
	snapshot, err := os.CreateTemp(dir, ".folderd-backup-")
	if err != nil {
		return datasource.ExplainWrite(beside, err)
	}
	defer os.Remove(snapshot.Name())
	defer snapshot.Close()
	// These are read first, since one that is gone later has reached the database before the copy.
	revocations, err := waitingRevocations(database)
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "VACUUM INTO ?", snapshot.Name()); err != nil {
		return fmt.Errorf("copying the database into %s: %w", dir, err)
	}
	for _, revocation := range revocations {
		if err := addRevocation(ctx, snapshot.Name(), revocation); err != nil {
			return fmt.Errorf("adding a token's revocation to the copy: %w", err)
		}
	}
	return use(snapshot)
}

// waitingRevocations returns the JSON of the revocations that wait in files beside the database.
func waitingRevocations(database string) (revocations []string, err error) {
	prefix, err := datasource.RevocationPrefix(database)
	if err != nil {
		return nil, err
	}
	dir, start := filepath.Split(prefix)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), start) {
			continue
		}
		content, err := os.ReadFile(dir + entry.Name())
		if err == nil {
			revocations = append(revocations, string(content))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return revocations, err
}

func addRevocation(ctx context.Context, snapshot, revocation string) error {
	db, err := open(ctx, snapshot)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `INSERT OR IGNORE INTO revocations (tenant, token, made_at, made_by, detail)
		VALUES ($1 ->> 'Tenant', $1 ->> 'Token', $1 ->> 'MadeAt', $1 ->> 'MadeBy', $1 -> 'Detail')`, revocation)
	return errors.Join(err, db.Close())
}

// open opens a database that folderd made, in any format.
func open(ctx context.Context, database string) (*sql.DB, error) {
	if _, err := os.Stat(database); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no database at %s; check --database", database)
	}
	db, err := sql.Open("sqlite",
		datasource.SQLiteURI(database)+"?mode=rw&_pragma=busy_timeout(20000)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, "SELECT count(*) FROM folderd_format"); err != nil {
		db.Close()
		return nil, fmt.Errorf("%s cannot be read as a folderd database (%w); "+
			"check --database, and run this as the file's owner", database, err)
	}
	return db, nil
}
