package store

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// A statement is SQL with its arguments, and what to do with each row that it gives.
type statement struct {
	sql  string
	args []any
	// prepared says that one plan suits all arguments, so it may be prepared and kept.
	prepared bool
	scan     func(scanner) error
}

type scanner interface{ Scan(dest ...any) error }

type rows interface {
	scanner
	Next() bool
	Err() error
}

func (st statement) read(rows rows) error {
	for rows.Next() {
		if st.scan == nil {
			continue
		}
		if err := st.scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func into(dest ...any) func(scanner) error {
	return func(row scanner) error { return row.Scan(dest...) }
}

// A builder collects a statement's arguments while its text is put together. $1 is the tenant.
type builder struct {
	postgres bool
	args     []any
}

func (s *Store) builder(tenant string) *builder {
	return &builder{postgres: s.postgres, args: append(make([]any, 0, 8), tenant)}
}

func (tx *Tx) builder() *builder { return tx.store.builder(tx.tenant) }

// prepared finishes a statement whose best plan does not depend on its arguments.
func (b *builder) prepared(sql string, scan func(scanner) error) statement {
	return statement{sql: sql, args: b.args, prepared: true, scan: scan}
}

// unprepared finishes a statement that PostgreSQL plans anew for its arguments.
func (b *builder) unprepared(sql string, scan func(scanner) error) statement {
	return statement{sql: sql, args: b.args, scan: scan}
}

// arg returns the placeholder of a new argument.
func (b *builder) arg(value any) string {
	b.args = append(b.args, value)
	return "$" + strconv.Itoa(len(b.args))
}

// count is arg for a LIMIT or OFFSET. Given a bare placeholder there, SQLite compiles the statement
// anew at each run.
func (b *builder) count(n int64) string { return "CAST(" + b.arg(n) + " AS bigint)" }

func (b *builder) json(value any) string {
	text, _ := json.Marshal(value) // strings and integers always marshal
	return b.arg(string(text))
}

// in tests expr against a list of any length, which goes as one argument. sqlType is its items'.
func in[T string | int64](b *builder, expr, sqlType string, values []T) string {
	switch {
	case len(values) == 0:
		return never
	case len(values) == 1:
		return expr + " = " + b.arg(values[0]) + "::" + sqlType
	case !b.postgres:
		return expr + " IN (SELECT value FROM json_each(" + b.json(values) + "))"
	case sqlType == "uuid":
		return expr + " = ANY (" + b.arg(values) + "::text[]::uuid[])"
	}
	return expr + " = ANY (" + b.arg(values) + "::" + sqlType + "[])"
}

// A column is one column of a table that is passed as arguments. It has texts or numbers.
type column struct {
	name    string
	texts   []string
	numbers []int64
}

func texts[T any](name string, items []T, get func(T) string) column {
	c := column{name: name, texts: make([]string, len(items))}
	for i, item := range items {
		c.texts[i] = get(item)
	}
	return c
}

func numbers[T any](name string, items []T, get func(T) int64) column {
	c := column{name: name, numbers: make([]int64, len(items))}
	for i, item := range items {
		c.numbers[i] = get(item)
	}
	return c
}

// table returns a FROM item, named v, that holds the columns.
func (b *builder) table(columns ...column) string {
	parts, names := make([]string, len(columns)), make([]string, len(columns))
	if b.postgres {
		for i, c := range columns {
			// The SELECT hides the array's length, so that the server settles on one plan.
			if names[i] = c.name; c.numbers != nil {
				parts[i] = "(SELECT " + b.arg(c.numbers) + "::bigint[])"
			} else {
				parts[i] = "(SELECT " + b.arg(c.texts) + "::text[])"
			}
		}
		return "unnest(" + strings.Join(parts, ", ") + ") v (" + strings.Join(names, ", ") + ")"
	}
	table := make([][]any, len(columns[0].texts)+len(columns[0].numbers))
	for row := range table {
		table[row] = make([]any, len(columns))
		for i, c := range columns {
			if c.numbers != nil {
				table[row][i] = &c.numbers[row]
			} else {
				table[row][i] = &c.texts[row]
			}
		}
	}
	for i, c := range columns {
		parts[i] = fmt.Sprintf("value ->> %d AS %s", i, c.name)
	}
	return "(SELECT " + strings.Join(parts, ", ") + " FROM jsonb_each(" + b.json(table) + ")) v"
}

// lookupJoin selects, for each row of the table v, the tenant's rows of source (named f) that match.
// It makes the planner look each one up, whatever it believes about the tenant's size.
func (b *builder) lookupJoin(v, selected, source, match string) string {
	if b.postgres {
		return "SELECT f.* FROM " + v + ", LATERAL (SELECT " + selected + " FROM " + source + " f WHERE f.tenant = $1 AND " + match + " OFFSET 0) f"
	}
	return "SELECT " + selected + " FROM " + v + " CROSS JOIN " + source + " f WHERE f.tenant = $1 AND " + match
}

const (
	always = "1 = 1"
	never  = "1 = 0"
)

// joined joins tests with AND or OR as a balanced tree, since SQLite limits an expression's depth.
func joined(operator string, tests []string) string {
	if len(tests) == 1 {
		return tests[0]
	}
	half := len(tests) / 2
	return "(" + joined(operator, tests[:half]) + " " + operator + " " + joined(operator, tests[half:]) + ")"
}
