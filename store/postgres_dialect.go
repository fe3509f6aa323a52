package store

import "strings"

var postgresDialect = &dialect{
	beginRead:    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
	beginWrite:   "BEGIN ISOLATION LEVEL READ COMMITTED",
	forUpdate:    " FOR UPDATE",
	strpos:       "strpos",
	caseless:     postgresCaseless,
	chr:          "chr",
	deleteFound:  "DELETE FROM %s USING (%s) m WHERE %s",
	inQuery:      "%s = ANY (ARRAY(%s))",
	jsonValue:    `(%s::jsonb ->> %s::text) COLLATE "C"`,
	lookupJoin:   "SELECT f.* FROM %s, LATERAL (SELECT %s FROM %s f WHERE %s OFFSET 0) f",
	fence:        " OFFSET 0",
	comparableID: `%s::text COLLATE "C"`,

	batchesLookups: true,

	ofTenant:     postgresOfTenant,
	findAgain:    postgresFindAgain,
	equalsShared: postgresEqualsShared,
	cast:         func(expr, sqlType string) string { return expr + "::" + sqlType },
	inList:       postgresInList,
	table:        postgresTable,
	searchIndex:  postgresSearchIndex,
	inBulk:       inPostgresBulk,
}

// inTenantsShard tests a row's tenant against the plain parameter, by which Citus picks the shard. No index
// has this collation, so the planner is not tempted to read all of the tenant's rows.
func inTenantsShard(table string) string { return table + `.tenant = $1 COLLATE "POSIX"` }

// postgresOfTenant adds the test that indexes and partitions go by. Its SELECT hides the value from the planner,
// which takes a tenant that its statistics lack to have one row, whatever n_distinct says. It would then as
// soon scan all of that tenant's rows by the primary key as use the right index.
func postgresOfTenant(table string) string {
	return inTenantsShard(table) + " AND " + table + ".tenant = (SELECT $1)"
}

// postgresEqualsShared is a range, from which the planner always expects a small part of the table. With =, it
// goes by its statistics: where all folders had one parent, it would read the whole tenant for each lookup.
func postgresEqualsShared(column, value string) string {
	return column + " BETWEEN " + value + " AND " + value
}

// postgresFindAgain goes by the primary key, since a row's address repeats in each partition. With ANY in
// place of =, the planner cannot hash or merge the join, which would read the whole tenant.
func postgresFindAgain(table string, key ...string) (selected, test string) {
	selected = "f.tenant"
	test = inTenantsShard(table) + " AND " + table + ".tenant = ANY (ARRAY[m.tenant])"
	for _, name := range key {
		selected += ", f." + name
		test += " AND " + table + "." + name + " = ANY (ARRAY[m." + name + "])"
	}
	return selected, test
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
