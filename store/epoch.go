package store

// Displaced notes that a folder has moved, left the tree or come back. If it carries a grant, the
// access epoch advances. Any other folder leaves every cached right as it is.
func (tx *WriteTx) Displaced(id string) {
	tx.pending.displaced = append(tx.pending.displaced, id)
	tx.displacedAny = true
	tx.writes++
}

// advanceEpochIf returns the statement that advances the epoch if a query selects anything. The
// database decides, so that the write needs no round trip to find out.
func (b *builder) advanceEpochIf(query string) statement {
	return b.prepared("UPDATE tenants SET access_epoch = access_epoch + 1 WHERE tenant = $1"+
		" AND EXISTS (SELECT 1 FROM grants WHERE tenant = $1) AND EXISTS ("+query+")", nil)
}

func (tx *Tx) advanceEpochForGrantsOn(ids []string) statement {
	b := tx.builder()
	v := b.table(column{name: "id", texts: ids})
	return b.advanceEpochIf(b.lookupJoin(v, "1 AS one", "grants", b.dialect.equalsShared("f.folder", "v.id")))
}

func (tx *Tx) advanceEpochForGrantsBelow(moves []Move) statement {
	b := tx.builder()
	hasGrant := " AND (SELECT 1 FROM grants g WHERE " + b.dialect.ofTenant("g") +
		" AND " + b.dialect.equalsShared("g.folder", "CAST(f.id AS text)") + " LIMIT 1) = 1"
	v := b.table(texts("ancestry", moves, func(m Move) string { return string(m.From) }))
	return b.advanceEpochIf(b.lookupJoin(v, "1 AS one", "folders", belowAncestry+hasGrant))
}
