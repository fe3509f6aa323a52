package store

// A dialect is the SQL that one engine writes in its own way. All other SQL is written once.
type dialect struct {
	// beginRead starts a snapshot, and beginWrite a transaction that will take a tenant's lock.
	beginRead, beginWrite string
	// forUpdate ends a SELECT that locks its rows.
	forUpdate string
	// strpos names the function that finds text in text, and chr the one that makes a character.
	strpos, chr string
	// deleteFound is the format behind builder.deleteRows. It takes the table, the query that finds the rows,
	// and the test from findAgain.
	deleteFound string
	// inQuery is the format that tests a column against what a query selects. It makes the planner
	// run that query first, and look up each result.
	inQuery string
	// jsonValue is the format that takes the text under a key, its second operand, from a JSON object.
	jsonValue string
	// lookupJoin is the format behind builder.lookupJoin. It takes the table of keys, the selected
	// columns, the source table and the test.
	lookupJoin string
	// fence ends a subquery that must run as it is written, and not be merged into the query around it.
	fence string
	// scopeIndex follows the name of the folders' table when a large scope is read in order of id.
	scopeIndex string
	// comparableID is the format that makes an id fit for min and max.
	comparableID string

	// textsByTrigger says that triggers keep the table folder_texts, so no statement has to.
	textsByTrigger bool
	// batchesLookups says that small reads are cheaper when several share a round trip.
	batchesLookups bool

	// ofTenant tests that a table's row is the tenant's, in a lookup that runs once for each row of something
	// else. Each table in a statement needs this test or "tenant = $1", or the statement reaches all shards.
	ofTenant func(table string) string
	// findAgain lets a write find the rows that its subquery m has selected from the same table, there named f.
	// It returns what m must select, and the write's test. key is the primary key after the tenant.
	findAgain func(table string, key ...string) (selected, test string)
	// equalsShared tests an indexed column whose value many rows may share, in a lookup that runs once for
	// each row of something else. The column must be the last that the lookup uses of its index.
	equalsShared func(column, value string) string
	// cast gives an expression an SQL type, where the engine needs to be told.
	cast func(expr, sqlType string) string
	// caseless is Caseless of an expression, as far as a comparison with the wanted text, which is caseless, needs.
	caseless func(b *builder, expr, wanted string) string
	// inList tests expr against a slice of values, which goes as one argument.
	inList func(b *builder, expr, sqlType string, values any) string
	// table returns a FROM item that holds the columns, and an expression for each of them.
	table func(b *builder, columns []column) (from string, values []string)
	// searchIndex returns a test through the trigram index that every folder with the term passes.
	// It returns "" where a scan would be quicker.
	searchIndex func(tx *Tx, b *builder, term string) (string, error)
	// inBulk runs a write of very many folders.
	inBulk func(tx *Tx, folders int, write func() error) error
}
