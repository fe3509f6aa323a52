package store

import "cmp"

// bulkRows is the number of folders from which a write gets more memory in the database.
const bulkRows = 4000

// InBulk runs a write of about so many folders. After a large one, it leaves the database fit to search them.
func (tx *WriteTx) InBulk(folders int, write func() error) error {
	if folders < bulkRows {
		return write()
	}
	return tx.store.dialect.inBulk(tx.Tx, folders, func() error {
		if err := write(); err != nil {
			return err
		}
		return tx.query()
	})
}

func inPostgresBulk(tx *Tx, _ int, write func() error) error {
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
	if tx.nodes > tx.stored.nodes+bulkRows/2 {
		if err := tx.exec(statement{sql: analyzeTree}); err != nil {
			return err
		}
	}
	// Only the index's owner may empty its pending list. Otherwise the next write does.
	return tx.exec(statement{sql: `SELECT gin_clean_pending_list(oid::regclass) FROM pg_class
		WHERE oid = to_regclass('folder_texts_body') AND relkind = 'i' AND pg_has_role(relowner, 'USAGE')`})
}

func inSQLiteBulk(tx *Tx, folders int, write func() error) (err error) {
	const foldersPerMiB = 2000
	cacheMiB := min(max(folders/foldersPerMiB, writerCacheMiB), bulkCacheMiB)
	if err := tx.exec(statement{sql: setCache(cacheMiB)}); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, tx.exec(statement{sql: setCache(writerCacheMiB)})) }()
	if err := write(); err != nil {
		return err
	}
	// A search looks in each segment of the index. Merge them, with work in proportion to the write.
	pages := 1 + (tx.nodes-tx.stored.nodes)/10
	const merge = "INSERT INTO folder_texts (folder_texts, rank) VALUES ('merge', $1)"
	return tx.query(statement{sql: merge, args: []any{-pages}})
}
