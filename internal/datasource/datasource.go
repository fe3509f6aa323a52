// Package datasource reads the setting that names a database: the path of a SQLite file, or a
// PostgreSQL URL.
package datasource

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Memory names a SQLite database that is gone once it is closed.
const Memory = ":memory:"

// IsPostgres reports whether the setting is a PostgreSQL URL.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

var (
	// keywords matches the start of a connection string such as "host=db dbname=folders".
	keywords = regexp.MustCompile(`(?i)^[\s"']*(?:[a-z_ ]+=[^/]*[\s;])?` +
		`(?:host|hostaddr|port|dbname|database|user|user id|username|service|sslmode|server|data source)\s*=`)
	// scheme matches the start of a URL that lacks its slashes, or that is meant for another program.
	scheme = regexp.MustCompile(`(?i)^[\s"']*(?:postgres|postgresql|pgsql|jdbc|sqlite3?|file|:memory):`)
)

// Check refuses a setting that was plainly not meant as a file's name, and so must not become one.
// Its errors do not repeat the setting, which may hold a password.
func Check(database string) error {
	if IsPostgres(database) || database == Memory {
		return nil
	}
	const forms = "the database must be the path of a SQLite file, " +
		"or a postgres:// URL such as postgres://user:password@host:5432/name"
	_, err := os.Stat(database)
	isNew := err != nil // a database that already has an odd name stays usable
	switch {
	case strings.Contains(database, "://"):
		return errors.New(forms)
	case strings.Contains(database, "password="), isNew && keywords.MatchString(database):
		return errors.New(forms + ", and not a list of keyword=value settings")
	case isNew && scheme.MatchString(database):
		return errors.New(forms + "; write a file's path with no prefix")
	}
	return nil
}

// SQLiteURI returns the URI by which SQLite opens the file at path, to which a query may be added.
func SQLiteURI(path string) string {
	return "file:" + url.PathEscape(path)
}

// ExplainWrite names the cause and the repair, for an error from making or opening the file at path
// in order to write it.
func ExplainWrite(path string, err error) error {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	dir := filepath.Dir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no directory %s; name a file in a directory that exists", dir)
	}
	place := "in the directory " + dir
	if _, statErr := os.Stat(path); statErr == nil {
		place = "the file " + path
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("this process, with uid %d, cannot write %s: %w; "+
			"give that user the directory (chown -R %[1]d %[4]s), or run folderd as its owner",
			os.Geteuid(), place, err, dir)
	}
	return fmt.Errorf("this process, with uid %d, cannot write %s: %w; name a file in a directory that can be written",
		os.Geteuid(), place, err)
}

// RevocationPrefix returns the path that, followed by a token's id, names the file in which its revocation waits
// while a SQLite database is locked. SQLite follows links too, so every process finds the same files.
func RevocationPrefix(database string) (string, error) {
	path, err := filepath.EvalSymlinks(database)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	return path + "-revoked-", err
}
