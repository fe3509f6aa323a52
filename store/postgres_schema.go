package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// defaultSchema is where a new database gets its tables. In public they could collide with another
// program's, and some hosts open that schema to an anonymous API.
const defaultSchema = "folderd"

// enterSchema makes folderd's schema the transaction's search path, and creates it if need be. It returns
// the schema's quoted name, and the format of the tables in it.
func enterSchema(
	ctx context.Context, tx *sql.Tx, searchPath string, logger *slog.Logger,
) (schema string, version int64, err error) {
	setPath := func(path string) error {
		_, err := tx.ExecContext(ctx, "SELECT set_config('search_path', $1, true)", path)
		return err
	}
	if searchPath != "" {
		if err := setPath(searchPath); err != nil {
			return "", 0, fmt.Errorf("search_path in the database URL: %w", err)
		}
	}
	layout, err := readSchemaLayout(ctx, tx)
	if err != nil {
		return "", 0, err
	}
	layout.pathFromURL = layout.pathFromURL || searchPath != ""
	name, err := layout.choose(logger)
	if err != nil {
		return "", 0, err
	}

	schema = pgx.Identifier{name}.Sanitize()
	if !slices.Contains(layout.all, name) {
		if _, err := tx.ExecContext(ctx, "CREATE SCHEMA "+schema); err != nil {
			return "", 0, fmt.Errorf("creating the schema %s: %w", schema, err)
		}
	}
	if slices.Contains(layout.withTables, name) {
		if err := tx.QueryRowContext(ctx, selectFormat+schema+"."+versionTable).Scan(&version); err != nil {
			return "", 0, err
		}
	}
	return schema, version, setPath(schema)
}

// A schemaLayout is what decides where folderd's tables are, or will be.
type schemaLayout struct {
	// path is the search_path setting, and pathFromURL says that the URL gave it.
	path        string
	pathFromURL bool
	// These are names of schemas: all of them, those on the path that the role may use, and those
	// that hold folderd's tables.
	all, onPath, withTables []string
	role                    string
	mayCreateSchema         bool
}

func readSchemaLayout(ctx context.Context, tx *sql.Tx) (l schemaLayout, err error) {
	// The source is 'client' for a path in the URL's options parameter.
	err = tx.QueryRowContext(ctx, `SELECT setting, source = 'client', current_user,
		has_database_privilege(current_database(), 'CREATE')
		FROM pg_settings WHERE name = 'search_path'`).Scan(&l.path, &l.pathFromURL, &l.role, &l.mayCreateSchema)
	if err != nil {
		return l, err
	}
	rows, err := tx.QueryContext(ctx, `SELECT nspname, nspname = ANY (current_schemas(false)),
		EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $1)
		FROM pg_namespace n ORDER BY array_position(current_schemas(false), nspname)`, versionTable)
	if err != nil {
		return l, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		var onPath, withTables bool
		if err := rows.Scan(&name, &onPath, &withTables); err != nil {
			return l, err
		}
		l.all = append(l.all, name)
		if onPath {
			l.onPath = append(l.onPath, name)
		}
		if withTables {
			l.withTables = append(l.withTables, name)
		}
	}
	return l, rows.Err()
}

// choose returns the name of the schema to use. Tables that exist stay where they are.
func (l schemaLayout) choose(logger *slog.Logger) (string, error) {
	hasTables := func(name string) bool { return slices.Contains(l.withTables, name) }
	if l.pathFromURL {
		// Only the first usable schema counts, since a later one may hold the tables of another folderd.
		if len(l.onPath) > 0 && hasTables(l.onPath[0]) {
			return l.onPath[0], nil
		}
		return l.firstOnPath()
	}
	if hasTables(defaultSchema) {
		return defaultSchema, nil
	}
	if i := slices.IndexFunc(l.onPath, hasTables); i >= 0 {
		return l.onPath[i], nil
	}
	if l.mayCreateSchema || slices.Contains(l.all, defaultSchema) || len(l.onPath) == 0 {
		return defaultSchema, nil
	}
	logger.Warn("the role may not create the schema folderd, so the tables go into its default schema",
		"schema", l.onPath[0])
	return l.onPath[0], nil
}

// firstName matches the first name of a search path, with or without quotes.
var firstName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s,"]+))`)

// firstOnPath returns the schema that the path names first, whether or not it exists.
func (l schemaLayout) firstOnPath() (string, error) {
	match := firstName.FindStringSubmatch(l.path)
	if match == nil {
		return "", errors.New("search_path in the database URL names no schema;" +
			" write it like search_path=folderd, or leave it out")
	}
	name := strings.ReplaceAll(match[1], `""`, `"`) + strings.ToLower(match[2])
	if name == "$user" {
		return l.role, nil
	}
	return name, nil
}

// tableNames lists folderd's tables, whose schema may have other programs' too.
var tableNames = []string{
	versionTable, "tenants", "folders", "folder_texts", "folder_metadata", "child_counts", "tombstones", "holds",
	"changes", "images", "requests", "tokens", "grants", "hidden_fields", "allowance_use", "proposals",
	"proposal_parts", "tree_policy", "token_hashes", "revocations", "people", "authors", "drafts", "declines",
	"syncs", "sync_entries", "notifications", "undos", "access_spans", "files", "file_removals",
}

// selectRevokes writes the statements that take some tables and their partitions away from everyone, which is the
// grantee 0, and from the roles as which Supabase, Neon and PostgREST serve the web.
const selectRevokes = `SELECT coalesce(string_agg(DISTINCT
		format('REVOKE ALL ON %s FROM %s', c.oid::regclass, coalesce(quote_ident(rolname), 'PUBLIC')), '; '), '')
	FROM pg_class c JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
	CROSS JOIN aclexplode(c.relacl) LEFT JOIN pg_roles r ON r.oid = grantee
	WHERE root.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
	AND root.relname = ANY ($1) AND pg_has_role(c.relowner, 'USAGE') AND grantee <> c.relowner
	AND (grantee = 0 OR rolname IN ('anon', 'anonymous', 'authenticated', 'web_anon'))`

// closeToTheWeb takes back the rights that some hosts give their public API on each new table. With them, anyone
// could read every tenant, or add an admin's token.
func closeToTheWeb(ctx context.Context, tx *sql.Tx) error {
	var revokes string
	if err := tx.QueryRowContext(ctx, selectRevokes, tableNames).Scan(&revokes); err != nil || revokes == "" {
		return err
	}
	_, err := tx.ExecContext(ctx, revokes)
	return err
}
