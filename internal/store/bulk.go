package store

// InBulk runs a write of very many folders, and leaves the database fit to search them.
func (tx *Tx) InBulk(write func() error) error {
	if tx.store.postgres { // adding to the trigram index in large batches halves its cost
		if err := tx.run(statement{sql: "SET LOCAL gin_pending_list_limit = '8MB'"}, statement{sql: "SET LOCAL work_mem = '32MB'"}); err != nil {
			return err
		}
	}
	if err := write(); err != nil {
		return err
	}
	if tx.store.postgres { // only the index's owner may empty its pending list; otherwise the next write does
		return tx.query(statement{sql: analyzeTree}, statement{sql: `SELECT gin_clean_pending_list(oid::regclass) FROM pg_class
			WHERE oid = to_regclass('folder_texts_body') AND pg_has_role(relowner, 'USAGE')`})
	}
	// A search looks in each segment of the index. Merge them, with work in proportion to the write.
	pages := 1 + (tx.nodes-tx.stored.nodes)/10
	return tx.query(statement{sql: "INSERT INTO folder_texts (folder_texts, rank) VALUES ('merge', $1)", args: []any{-pages}})
}

// Spill sends the writes held back and forgets what was loaded, to bound a long write's memory.
func (tx *Tx) Spill() error {
	defer clear(tx.folders)
	return tx.query()
}
