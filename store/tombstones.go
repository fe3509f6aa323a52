package store

import (
	"slices"
	"strings"
)

// Tombstone is what remains of a folder that has left the tree. It outlives history.
type Tombstone struct {
	ID string
	// Parent and Version are the last that the folder had.
	Parent  string
	Version int64
	// MergedInto is the folder to which the id forwards, or "" if it was deleted.
	MergedInto string
}

const tombstoneColumns = "CAST(f.id AS text), coalesce(CAST(f.last_parent AS text), ''), f.version, " +
	"coalesce(CAST(f.merged_into AS text), '')"

func scanTombstone(row scanner) (*Tombstone, error) {
	t := &Tombstone{}
	return t, row.Scan(&t.ID, &t.Parent, &t.Version, &t.MergedInto)
}

// LoadTombstones makes the tombstones of these ids available to Tombstone.
func (tx *Tx) LoadTombstones(ids ...string) error {
	return tx.exec(inChunks(reserve(&tx.cache.tombstones, ids), func(ids []string) statement {
		b := tx.builder()
		query := b.lookupJoin(b.table(idColumn(ids)), tombstoneColumns, "tombstones", "f.id = v.id")
		return b.prepared(query, func(row scanner) error {
			t, err := scanTombstone(row)
			tx.cache.tombstones[t.ID] = t
			return err
		})
	})...)
}

// Tombstone returns a tombstone that was loaded or written. A folder in the tree has none.
func (tx *Tx) Tombstone(id string) *Tombstone { return tx.cache.tombstones[id] }

// PutTombstone replaces the tombstone of an id. nil removes it.
func (tx *WriteTx) PutTombstone(id string, t *Tombstone) {
	set(&tx.cache.tombstones, id, t)
	tx.pending.tombstones = append(tx.pending.tombstones, id)
	tx.writes++
}

// MergedInto returns the tombstones that forward directly to any of the ids, by id.
func (tx *Tx) MergedInto(ids []string) ([]*Tombstone, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	tx.reads.survivors = append(tx.reads.survivors, ids...)
	return tx.findTombstones(ids, idColumn, tx.store.dialect.equalsShared("f.merged_into", "v.id"))
}

// TombstonesIn returns the tombstones whose last parent is one of the folders, by id. The parent "" is the top.
func (tx *Tx) TombstonesIn(parents []string) ([]*Tombstone, error) {
	asText := func(ids []string) column { return column{name: "id", texts: ids} }
	hasParent := tx.store.dialect.equalsShared("coalesce(CAST(f.last_parent AS text), '')", "v.id")
	return tx.findTombstones(parents, asText, hasParent+" AND f.version >= 0")
}

func (tx *Tx) findTombstones(keys []string, asColumn func([]string) column, match string) ([]*Tombstone, error) {
	var found []*Tombstone
	err := tx.query(inChunks(keys, func(keys []string) statement {
		b := tx.builder()
		query := b.lookupJoin(b.table(asColumn(keys)), tombstoneColumns, "tombstones", match)
		return b.prepared(query, func(row scanner) error {
			t, err := scanTombstone(row)
			found = append(found, t)
			return err
		})
	})...)
	slices.SortFunc(found, func(a, b *Tombstone) int { return strings.Compare(a.ID, b.ID) })
	return found, err
}

func (tx *Tx) insertTombstones(tombstones []*Tombstone) statement {
	return tx.builder().insert("tombstones", replacing("id", "last_parent", "version", "merged_into"),
		uuids("id", tombstones, func(t *Tombstone) string { return t.ID }),
		uuids("last_parent", tombstones, func(t *Tombstone) string { return t.Parent }),
		numbers("version", tombstones, func(t *Tombstone) int64 { return t.Version }),
		uuids("merged_into", tombstones, func(t *Tombstone) string { return t.MergedInto }),
	)
}
