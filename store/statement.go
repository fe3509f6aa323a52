package store

import (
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
	// rows is how many rows its tables and lists hold, and bytes about how much text.
	rows, bytes int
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
	dialect *dialect
	args    []any
	rows    int
	bytes   int
}

func (s *Store) builder(tenant string) *builder {
	return &builder{dialect: s.dialect, args: append(make([]any, 0, 8), tenant)}
}

func (tx *Tx) builder() *builder { return tx.store.builder(tx.tenant) }

// prepared finishes a statement whose best plan does not depend on its arguments.
func (b *builder) prepared(sql string, scan func(scanner) error) statement {
	return statement{sql: sql, args: b.args, prepared: true, scan: scan, rows: b.rows, bytes: b.bytes}
}

// unprepared finishes a statement that PostgreSQL plans anew for its arguments.
func (b *builder) unprepared(sql string, scan func(scanner) error) statement {
	return statement{sql: sql, args: b.args, scan: scan, rows: b.rows, bytes: b.bytes}
}

// arg returns the placeholder of a new argument.
func (b *builder) arg(value any) string {
	b.args = append(b.args, value)
	return "$" + strconv.Itoa(len(b.args))
}

// count is arg for a LIMIT or OFFSET. Given a bare placeholder there, SQLite compiles the statement
// anew at each run.
func (b *builder) count(n int64) string { return "CAST(" + b.arg(n) + " AS bigint)" }

// typed is arg for a value whose SQL type the engine cannot infer.
func (b *builder) typed(value any, sqlType string) string {
	return b.dialect.cast(b.arg(value), sqlType)
}

// in tests expr against a list of any length, which goes as one argument. sqlType is its items'.
func in[T string | int64](b *builder, expr, sqlType string, values []T) string {
	switch len(values) {
	case 0:
		return never
	case 1:
		return expr + " = " + b.typed(values[0], sqlType)
	}
	b.rows += len(values)
	return b.dialect.inList(b, expr, sqlType, values)
}

// A column is one column of a table that is passed as arguments. It has texts or numbers.
type column struct {
	name    string
	texts   []string
	numbers []int64
	// nullable makes an empty text null, and isID makes the texts UUIDs.
	nullable, isID bool
}

func texts[T any](name string, items []T, get func(T) string) column {
	c := column{name: name, texts: make([]string, len(items))}
	for i, item := range items {
		c.texts[i] = get(item)
	}
	return c
}

// uuids returns a column of ids, in which "" stands for null.
func uuids[T any](name string, items []T, get func(T) string) column {
	c := texts(name, items, get)
	c.nullable, c.isID = true, true
	return c
}

func idColumn(ids []string) column { return column{name: "id", texts: ids, isID: true} }

func numbers[T any](name string, items []T, get func(T) int64) column {
	c := column{name: name, numbers: make([]int64, len(items))}
	for i, item := range items {
		c.numbers[i] = get(item)
	}
	return c
}

// flags returns a column of 1 for true, and 0 for false.
func flags[T any](name string, items []T, get func(T) bool) column {
	return numbers(name, items, func(item T) int64 {
		if get(item) {
			return 1
		}
		return 0
	})
}

// table returns a FROM item, named v, that holds the columns.
func (b *builder) table(columns ...column) string {
	from, values := b.dialect.table(b, columns)
	b.rows += len(columns[0].texts) + len(columns[0].numbers)
	for i, c := range columns {
		if c.nullable {
			values[i] = "nullif(" + values[i] + ", '')"
		}
		if c.isID {
			values[i] = b.dialect.cast(values[i], "uuid")
		}
		values[i] += " AS " + c.name
		for _, text := range c.texts {
			b.bytes += len(text)
		}
	}
	return "(SELECT " + strings.Join(values, ", ") + " FROM " + from + ") v"
}

// insert returns the statement that adds rows to one of the tenant's tables. onConflict may be empty.
func (b *builder) insert(table, onConflict string, columns ...column) statement {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	// SQLite's grammar needs a WHERE before ON CONFLICT.
	rows := "SELECT $1, v.* FROM " + b.table(columns...) + " WHERE true"
	return b.prepared("INSERT INTO "+table+" (tenant, "+strings.Join(names, ", ")+") "+rows+onConflict, nil)
}

// replacing makes an insert update the rows that exist. Unlike an UPDATE with a join, that leaves
// the planner nothing to get wrong.
func replacing(key string, columns ...string) string {
	sets := make([]string, len(columns))
	for i, name := range columns {
		sets[i] = name + " = excluded." + name
	}
	return " ON CONFLICT (tenant, " + key + ") DO UPDATE SET " + strings.Join(sets, ", ")
}

// lookupJoin selects, for each row of the table v, the tenant's rows of source (named f) that match.
// It makes the planner look each one up, whatever it believes about the tenant's size.
func (b *builder) lookupJoin(v, selected, source, match string) string {
	return fmt.Sprintf(b.dialect.lookupJoin, v, selected, source, b.dialect.ofTenant("f")+" AND "+match)
}

// updateFolders returns the statement that sets columns in the folders that match a row of v. Each
// value is an expression over v and the folder, f. Without the fence, SQLite would scan all folders first.
func (b *builder) updateFolders(v, match string, columns, values []string) statement {
	key, isFound := b.dialect.findAgain("folders", "id")
	sets := make([]string, len(columns))
	selected := []string{key}
	for i, name := range columns {
		selected = append(selected, values[i]+" AS "+name)
		sets[i] = name + " = m." + name
	}
	found := "(" + b.lookupJoin(v, strings.Join(selected, ", "), "folders", match) + b.dialect.fence + ") m"
	return b.prepared("UPDATE folders SET "+strings.Join(sets, ", ")+" FROM "+found+" WHERE "+isFound, nil)
}

// deleteRows returns the statement that deletes rows by their primary key, whose columns after the tenant
// are given. In SQLite the table must have row ids.
func (b *builder) deleteRows(table string, key ...column) statement {
	names := make([]string, len(key))
	matches := make([]string, len(key))
	for i, c := range key {
		names[i] = c.name
		matches[i] = "f." + c.name + " = v." + c.name
	}
	selected, isFound := b.dialect.findAgain(table, names...)
	found := b.lookupJoin(b.table(key...), selected, table, strings.Join(matches, " AND "))
	return b.prepared(fmt.Sprintf(b.dialect.deleteFound, table, found, isFound), nil)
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
