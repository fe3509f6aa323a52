package store

import "cmp"

// InBulk runs a write of very many folders, and leaves the database fit to search them.
func (tx *WriteTx) InBulk(write func() error) error {
	return tx.store.dialect.inBulk(tx.Tx, write)
}

func inPostgresBulk(tx *Tx, write func() error) error {
	// Adding to the trigram index in large batches halves its cost.
	err := tx.exec(
		statement{sql: "SET LOCAL gin_pending_list_limit = '8MB'"},
		statement{sql: "SET LOCAL work_mem = '32MB'"},
	)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if tx.store.sharding != unsharded { // The rest would reach every shard, so it is left to analyzeOnGrowth.
		return nil
	}
	// Only the index's owner may empty its pending list. Otherwise the next write does.
	return tx.query(statement{sql: analyzeTree}, statement{sql: `SELECT gin_clean_pending_list(oid::regclass) FROM pg_class
		WHERE oid = to_regclass('folder_texts_body') AND relkind = 'i' AND pg_has_role(relowner, 'USAGE')`})
}

// crowdedCache is how many loaded folders leave a process no room for a larger page cache.
const crowdedCache = 500_000

func inSQLiteBulk(tx *Tx, write func() error) (err error) {
	cacheMiB := bulkCacheMiB
	if len(tx.cache.folders) > crowdedCache {
		cacheMiB = writerCacheMiB
	}
	if err := tx.exec(statement{sql: setCache(cacheMiB)}); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, tx.exec(statement{sql: setCache(writerCacheMiB)})) }()
	if err := write(); err != nil {
		return err
	}
	// A search looks in each segment of the index. Merge them, with work in proportion to the write.
	pages := 1 + (tx.nodes-tx.stored.nodes)/10
	return tx.query(statement{sql: "INSERT INTO folder_texts (folder_texts, rank) VALUES ('merge', $1)", args: []any{-pages}})
}
