package store

import (
	"strconv"
	"strings"
)

var sqliteDialect = &dialect{
	beginRead:    "BEGIN",
	beginWrite:   "BEGIN IMMEDIATE",
	strpos:       "instr",
	caseless:     sqliteCaseless,
	chr:          "char",
	deleteFound:  "DELETE FROM %[1]s WHERE rowid IN (%[2]s)",
	inQuery:      "%s IN (%s)",
	jsonValue:    "(SELECT value FROM json_each(%s) WHERE key = %s)",
	lookupJoin:   "SELECT %[2]s FROM %[1]s CROSS JOIN %[3]s f WHERE %[4]s",
	fence:        " LIMIT -1",
	scopeIndex:   " INDEXED BY folders_scope",
	comparableID: "%s",

	textsByTrigger: true,

	ofTenant:     func(table string) string { return table + ".tenant = $1" },
	findAgain:    sqliteFindAgain,
	equalsShared: func(column, value string) string { return column + " = " + value },
	cast:         func(expr, _ string) string { return expr },
	inList:       sqliteInList,
	table:        sqliteTable,
	searchIndex:  sqliteSearchIndex,
	inBulk:       inSQLiteBulk,
}

func sqliteFindAgain(table string, _ ...string) (selected, test string) {
	return "f.rowid AS row_id", table + ".rowid = m.row_id"
}

func sqliteInList(b *builder, expr, _ string, values any) string {
	return expr + " IN (SELECT value FROM json_each(" + b.arg(toJSON(values)) + "))"
}

func sqliteTable(b *builder, columns []column) (from string, values []string) {
	rows := make([][]any, len(columns[0].texts)+len(columns[0].numbers))
	for row := range rows {
		rows[row] = make([]any, len(columns))
		for i, c := range columns {
			if c.numbers != nil {
				rows[row][i] = &c.numbers[row]
			} else {
				rows[row][i] = &c.texts[row]
			}
		}
	}
	for i := range columns {
		values = append(values, "value ->> "+strconv.Itoa(i))
	}
	return "jsonb_each(" + b.arg(toJSON(rows)) + ")", values
}

// commonTerm is how many folders must hold a term for a scan to fill a page sooner than the index.
const commonTerm = 2000

// sqliteSearchIndex asks the index first, because SQLite cannot tell how common a term is.
func sqliteSearchIndex(tx *Tx, b *builder, term string) (string, error) {
	runes := []rune(term)
	var trigrams []string
	for i := range min(len(runes)-2, 64) {
		trigrams = append(trigrams, `"`+strings.ReplaceAll(string(runes[i:i+3]), `"`, `""`)+`"`)
	}
	var statements []statement
	if !tx.open { // the matches and the query must see one snapshot
		tx.open, statements = true, []statement{{sql: b.dialect.beginRead}}
	}
	var matches []int64
	err := tx.query(append(statements, statement{
		sql:  "SELECT rowid FROM folder_texts WHERE folder_texts MATCH $1 LIMIT " + strconv.Itoa(commonTerm),
		args: []any{strings.Join(trigrams, " ")},
		scan: func(row scanner) error {
			matches = append(matches, 0)
			return row.Scan(&matches[len(matches)-1])
		},
	})...)
	if err != nil || len(matches) == commonTerm {
		return "", err
	}
	return in(b, "f.seq", "bigint", matches), nil
}
