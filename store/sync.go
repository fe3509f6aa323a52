package store

import (
	"context"

	"gorm.io/gorm"
)

// Sync is the record of a tenant's Directus sync.
type Sync struct {
	Tenant string `gorm:"primaryKey"`
	// Runner is the last process to have taken the lease.
	Runner       string
	LeaseEndsAt  int64
	StateVersion string
	// Progress is a SyncProgress, as JSON. It is empty until the first pass has ended.
	Progress        string
	LastPassAt      int64
	AcceptedDeletes int64
	ResetRequested  bool
}

// A SyncEntry is one piece of a sync's state.
type SyncEntry struct{ Name, Value string }

// Sync returns the tenant's sync, or nil if it has never had one.
func (tx *Tx) Sync() (sync *Sync, err error) {
	const columns = "runner, lease_ends_at, state_version, progress, last_pass_at, accepted_deletes, reset_requested"
	err = tx.query(tx.builder().prepared("SELECT "+columns+" FROM syncs WHERE tenant = $1", func(row scanner) error {
		sync = &Sync{Tenant: tx.tenant}
		return row.Scan(&sync.Runner, &sync.LeaseEndsAt, &sync.StateVersion, &sync.Progress, &sync.LastPassAt,
			&sync.AcceptedDeletes, &sync.ResetRequested)
	}))
	return sync, err
}

// Syncs returns the syncs of all tenants.
func (s *Store) Syncs(ctx context.Context) (syncs []*Sync, err error) {
	err = s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB { return db.Find(&syncs) })
	})
	return syncs, err
}

// SaveSync inserts or replaces the tenant's sync.
func (tx RecordTx) SaveSync(sync *Sync) error { return tx.upsert(sync) }

// SyncEntries returns the first entries whose names come after the given one.
func (tx *Tx) SyncEntries(after string, limit int64) (entries []SyncEntry, err error) {
	b := tx.builder()
	query := "SELECT name, value FROM sync_entries WHERE tenant = $1 AND name > " + b.arg(after) +
		" ORDER BY name LIMIT " + b.count(limit)
	err = tx.query(b.prepared(query, func(row scanner) error {
		var entry SyncEntry
		err := row.Scan(&entry.Name, &entry.Value)
		entries = append(entries, entry)
		return err
	}))
	return entries, err
}

// SaveSyncEntries stores values by name. An empty value removes its entry.
func (tx RecordTx) SaveSyncEntries(values map[string]string) error {
	var stored, removed []string
	for name, value := range values {
		if value == "" {
			removed = append(removed, name)
		} else {
			stored = append(stored, name)
		}
	}
	inserts := inChunks(stored, func(names []string) statement {
		return tx.builder().insert("sync_entries", replacing("name", "value"),
			column{name: "name", texts: names},
			texts("value", names, func(name string) string { return values[name] }))
	})
	deletes := inChunks(removed, func(names []string) statement {
		b := tx.builder()
		return b.unprepared("DELETE FROM sync_entries WHERE tenant = $1 AND "+in(b, "name", "text", names), nil)
	})
	tx.writes++
	return tx.exec(append(inserts, deletes...)...)
}
