package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// sharding says how the tables that have a tenant column are split up by it.
type sharding int

const (
	unsharded   sharding = iota
	partitioned          // by PostgreSQL, on one server
	distributed          // by Citus, over its workers
)

// readSharding looks at the table of folders, which need not exist yet.
func readSharding(ctx context.Context, tx *sql.Tx) (sharding, error) {
	var isPartitioned, hasCitus bool
	err := tx.QueryRowContext(ctx, `SELECT
		EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = to_regclass('folders')),
		EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')`).Scan(&isPartitioned, &hasCitus)
	if err != nil {
		return unsharded, err
	}
	var isDistributed bool
	if hasCitus {
		err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_dist_partition
			WHERE logicalrelid = to_regclass('folders') AND partmethod = 'h')`).Scan(&isDistributed)
	}
	switch {
	case isDistributed:
		return distributed, err
	case isPartitioned:
		return partitioned, err
	}
	return unsharded, err
}

// enterCitus readies a transaction to change distributed tables, or says what the database lacks for that.
func enterCitus(ctx context.Context, tx *sql.Tx) error {
	var available, created bool
	err := tx.QueryRowContext(ctx, `SELECT count(*) > 0, count(installed_version) > 0
		FROM pg_available_extensions WHERE name = 'citus'`).Scan(&available, &created)
	switch {
	case err != nil:
		return err
	case !available:
		return errors.New("the tables cannot be distributed, since this server lacks the extension Citus;" +
			" install it on the coordinator and on each worker, and add it to shared_preload_libraries")
	case !created:
		return errors.New("the tables cannot be distributed, since Citus is not enabled in this database;" +
			" run CREATE EXTENSION citus in it, on the coordinator and on each worker")
	}
	// With one connection to each worker, every statement sees the schemas and extensions made before it.
	_, err = tx.ExecContext(ctx, "SET LOCAL citus.multi_shard_modify_mode = 'sequential'")
	return err
}

// selectUndistributed lists the tables that have a tenant column and are not yet distributed. The table of
// tenants comes first, since the others are placed beside it.
const selectUndistributed = `SELECT relname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
	WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
	AND relkind IN ('r', 'p') AND NOT relispartition AND attname = 'tenant'
	AND c.oid NOT IN (SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'h')
	ORDER BY relname <> 'tenants', relname`

// distribute shards each table that has a tenant and is still whole, as those of a new migration are.
//
// The tables without a tenant stay on the coordinator. Every call goes through that anyway, whereas a write
// to a copy on each worker would need all of them.
func distribute(ctx context.Context, tx *sql.Tx) error {
	var tables []string
	rows, err := tx.QueryContext(ctx, selectUndistributed) //nolint:rowserrcheck // read checks it
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := (statement{scan: collectTexts(&tables)}).read(rows); err != nil || tables == nil {
		return err
	}
	// A table cannot be changed while checks of its foreign key are waiting.
	if _, err := tx.ExecContext(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
		return err
	}
	for _, table := range tables {
		if err := distributeTable(ctx, tx, table); err != nil {
			return fmt.Errorf("distributing the table %s: %w", table, err)
		}
	}
	return configureWorkers(ctx, tx)
}

func distributeTable(ctx context.Context, tx *sql.Tx, table string) error {
	beside := "tenants"
	if table == beside {
		beside = "none"
	}
	const create = "SELECT create_distributed_table(quote_ident($1), 'tenant', colocate_with => $2)"
	if _, err := tx.ExecContext(ctx, create, table, beside); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "SELECT truncate_local_data_after_distributing_table(quote_ident($1))", table)
	return err
}

// configureWorkers makes tableSettings the role's defaults in this database. Citus passes those on to each
// worker, present or future, which it does not do with a session's settings.
func configureWorkers(ctx context.Context, tx *sql.Tx) error {
	for _, s := range tableSettings {
		_, err := tx.ExecContext(ctx, fmt.Sprintf(`DO $$ BEGIN
			EXECUTE format('ALTER ROLE %%I IN DATABASE %%I SET %s = %%L', current_user, current_database(), '%s');
			END $$`, s.name, s.value))
		if err != nil {
			return fmt.Errorf("setting %s for the workers: %w", s.name, err)
		}
	}
	return nil
}

// shareLockTimeout passes the transaction's lock_timeout on to the worker, where the tenant's lock is.
const shareLockTimeout = `DO $$ BEGIN
	SET LOCAL citus.propagate_set_commands = 'local';
	EXECUTE format('SET LOCAL lock_timeout = %L', current_setting('lock_timeout'));
	END $$`

// pinShard keeps the tenant's shard on its worker until the transaction ends. Citus does so only from the first
// write on, so a move could otherwise leave the transaction's snapshot, or the tenant's lock, on the old worker.
// It runs on the coordinator alone. 5 is the number of the lock mode SHARE.
const pinShard = "SELECT lock_shard_metadata(5, ARRAY[get_shard_id_for_distribution_column('tenants', $1::text)])"
