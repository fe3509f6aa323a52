package store

import "strings"

var postgresDialect = &dialect{
	beginRead:    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
	beginWrite:   "BEGIN ISOLATION LEVEL READ COMMITTED",
	forUpdate:    " FOR UPDATE",
	strpos:       "strpos",
	chr:          "chr",
	rowID:        "ctid",
	inQuery:      "%s = ANY (ARRAY(%s))",
	jsonValue:    `(%s::jsonb ->> %s::text) COLLATE "C"`,
	lookupJoin:   "SELECT f.* FROM %s, LATERAL (SELECT %s FROM %s f WHERE f.tenant = " + sameTenant + " AND %s OFFSET 0) f",
	fence:        " OFFSET 0",
	comparableID: `%s::text COLLATE "C"`,

	batchesLookups: true,

	cast:        func(expr, sqlType string) string { return expr + "::" + sqlType },
	inList:      postgresInList,
	table:       postgresTable,
	searchIndex: postgresSearchIndex,
	inBulk:      inPostgresBulk,
}

func postgresInList(b *builder, expr, sqlType string, values any) string {
	if sqlType == "uuid" {
		return expr + " = ANY (" + b.arg(values) + "::text[]::uuid[])"
	}
	return expr + " = ANY (" + b.arg(values) + "::" + sqlType + "[])"
}

func postgresTable(b *builder, columns []column) (from string, names []string) {
	arrays := make([]string, len(columns))
	for i, c := range columns {
		// The SELECT hides the array's length, so that the server settles on one plan.
		if c.numbers != nil {
			arrays[i] = "(SELECT " + b.arg(c.numbers) + "::bigint[])"
		} else {
			arrays[i] = "(SELECT " + b.arg(c.texts) + "::text[])"
		}
		names = append(names, c.name)
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") u (" + strings.Join(names, ", ") + ")", names
}

// postgresSearchIndex always offers the index, since the planner weighs it against a scan.
func postgresSearchIndex(_ *Tx, b *builder, term string) (string, error) {
	return "f.id IN (SELECT id FROM folder_texts WHERE tenant = $1 AND " + b.bodyContains(term) + ")", nil
}
