package store

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// pending holds the writes that a WriteTx has not sent yet.
type pending struct {
	ids         []string                  // of the folders written, in order
	stored      map[string]*folder.Folder // what the database has for each; nil if nothing
	childCounts map[string]int64          // what to add to each parent's count
	events      map[string]int64          // when each folder last lost a child, or a file came or went
	tombstones  []string                  // the ids whose tombstones were written
	displaced   []string
	changes     []*Change
	images      []Image
	charges     map[string][]Charge // by user
}

// Put replaces a folder. before is nil to create it, and after is nil to delete it.
func (tx *WriteTx) Put(before, after *folder.Folder) {
	id, p := cmp.Or(after, before).ID, &tx.pending
	if _, written := p.stored[id]; !written {
		p.ids = append(p.ids, id)
		set(&p.stored, id, before)
	}
	set(&tx.cache.folders, id, after)
	tx.cache.places.replace(before, after)
	tx.count(before, -1)
	tx.count(after, 1)
	tx.writes++
}

// count adds to the number of folders under f's parent.
func (tx *WriteTx) count(f *folder.Folder, n int) {
	if f == nil || f.Parent == "" {
		return
	}
	set(&tx.pending.childCounts, f.Parent, tx.pending.childCounts[f.Parent]+int64(n))
	if _, known := tx.cache.childCounts[f.Parent]; known {
		tx.cache.childCounts[f.Parent] += int64(n)
	}
}

const (
	// A statement carries at most chunkRows rows, and stops taking more at about chunkBytes of text.
	chunkRows  = 5000
	chunkBytes = 1 << 20
	// roundTripBytes is how much text a round trip gathers before it is sent.
	roundTripBytes = 4 << 20
)

func inChunks[T any](items []T, build func([]T) statement) []statement {
	var statements []statement
	for chunk := range slices.Chunk(items, chunkRows) {
		statements = append(statements, build(chunk))
	}
	return statements
}

// A sender gathers statements into round trips, so that a large write is never in memory as SQL
// arguments all at once. After an error it does nothing.
type sender struct {
	tx         *Tx
	statements []statement
	bytes      int
	err        error
}

// send writes items in chunks. size gives an item's bytes of text, and may be nil for small items.
func send[T any](s *sender, items []T, size func(T) int, build func([]T) statement) {
	for len(items) > 0 && s.err == nil {
		n, bytes := 0, 0
		for ; n < min(len(items), chunkRows) && bytes < chunkBytes; n++ {
			if size != nil {
				bytes += size(items[n])
			}
		}
		st := build(items[:n])
		items = items[n:]
		s.statements = append(s.statements, st)
		s.bytes += st.bytes
		if s.bytes >= roundTripBytes {
			s.err = s.tx.exec(s.statements...)
			s.statements, s.bytes = nil, 0
		}
	}
}

// query runs statements. In a WriteTx, the pending rows go ahead of them in the same round trip.
func (tx *Tx) query(statements ...statement) error {
	p, s := tx.pending, &sender{tx: tx}
	tx.pending = pending{}
	tx.sendFolders(s, p)
	tx.sendTombstones(s, p.tombstones)
	send(s, p.displaced, nil, tx.advanceEpochForGrantsOn)
	tx.sendCharges(s, p.charges)
	send(s, p.changes, nil, tx.insertChanges)
	send(s, p.images, func(i Image) int { return i.Before.Bytes() + i.After.Bytes() }, tx.insertImages)
	if s.err != nil {
		return s.err
	}
	return tx.exec(append(s.statements, statements...)...)
}

// sendFolders writes folders, and all that is derived from them.
func (tx *Tx) sendFolders(s *sender, p pending) {
	var created, moved, edited, movedAndEdited, changedText []*folder.Folder
	var deleted, counted []string
	var oldMetadata, newMetadata []metadataEntry
	for _, id := range p.ids {
		before, after := p.stored[id], tx.cache.folders[id]
		var different folder.Fields
		if before != nil && after != nil {
			different = folder.Differences(before, after)
		}
		switch {
		case after == nil:
			deleted = append(deleted, id)
		case before == nil:
			created = append(created, after)
		case different&^folder.FieldParent == 0 && before.CreatedAt == after.CreatedAt:
			moved = append(moved, after)
		case before.Parent == after.Parent && before.Ancestry == after.Ancestry:
			edited = append(edited, after)
		default:
			movedAndEdited = append(movedAndEdited, after)
		}
		if different.Intersects(searchedFields) {
			changedText = append(changedText, after)
		}
		oldMetadata = append(oldMetadata, metadataOnlyIn(before, after)...)
		newMetadata = append(newMetadata, metadataOnlyIn(after, before)...)
	}
	for id, difference := range p.childCounts {
		if difference != 0 || p.events[id] != 0 {
			counted = append(counted, id)
		}
	}
	slices.Sort(counted)

	send(s, deleted, nil, tx.deleteByID("folders", "id"))
	send(s, created, (*folder.Folder).Bytes, tx.insertFolders(""))
	// SQLite rewrites the index entries of every column that is set, even to the value that it has.
	send(s, moved, nil, tx.moveFolders)
	send(s, edited, (*folder.Folder).Bytes, tx.insertFolders(replaceAllButPlace))
	send(s, movedAndEdited, (*folder.Folder).Bytes, tx.insertFolders(replaceAll))
	send(s, counted, nil, func(ids []string) statement {
		return tx.builder().insert("child_counts", addToChildCounts,
			column{name: "folder", texts: ids, isID: true},
			numbers("count", ids, func(id string) int64 { return p.childCounts[id] }),
			numbers("last_event", ids, func(id string) int64 { return p.events[id] }))
	})
	send(s, deleted, nil, tx.deleteByID("child_counts", "folder"))
	send(s, oldMetadata, nil, tx.deleteMetadata)
	send(s, newMetadata, nil, tx.insertMetadata)
	if !tx.store.dialect.textsByTrigger {
		send(s, deleted, nil, tx.deleteByID("folder_texts", "id"))
		send(s, created, (*folder.Folder).Bytes, tx.insertTexts(""))
		send(s, changedText, (*folder.Folder).Bytes, tx.insertTexts(replacing("id", "body")))
	}
}

func (tx *Tx) sendTombstones(s *sender, ids []string) {
	var kept []*Tombstone
	var removed []string
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if t := tx.Tombstone(id); t != nil {
			kept = append(kept, t)
		} else {
			removed = append(removed, id)
		}
	}
	send(s, removed, nil, tx.deleteByID("tombstones", "id"))
	send(s, kept, nil, tx.insertTombstones)
}

const searchedFields = folder.FieldName | folder.FieldDescription | folder.FieldTags

var (
	replaceAll         = replacingAllBut("id")
	replaceAllButPlace = replacingAllBut("id", "parent", "ancestry")
)

func replacingAllBut(kept ...string) string {
	var names []string
	for _, c := range allColumns(nil) {
		if !slices.Contains(kept, c.name) {
			names = append(names, c.name)
		}
	}
	return replacing("id", names...)
}

// movedColumns are all that differs in a folder that has only moved.
var movedColumns = []string{"parent", "ancestry", "version", "updated_at", "updated_by"}

func (tx *Tx) moveFolders(folders []*folder.Folder) statement {
	var columns []column
	for _, c := range storedColumns {
		if c.name == "id" || slices.Contains(movedColumns, c.name) {
			columns = append(columns, c.of(folders))
		}
	}
	b := tx.builder()
	values := lists.Map(movedColumns, func(name string) string { return "v." + name })
	return b.updateFolders(b.table(columns...), "f.id = v.id", movedColumns, values)
}

func (tx *Tx) insertFolders(onConflict string) func([]*folder.Folder) statement {
	return func(folders []*folder.Folder) statement {
		return tx.builder().insert("folders", onConflict, allColumns(folders)...)
	}
}

func (tx *Tx) insertTexts(onConflict string) func([]*folder.Folder) statement {
	return func(folders []*folder.Folder) statement {
		return tx.builder().insert("folder_texts", onConflict,
			uuids("id", folders, folder.ID), texts("body", folders, searchBody))
	}
}

func (tx *Tx) deleteByID(table, idColumn string) func([]string) statement {
	return func(ids []string) statement {
		b := tx.builder()
		return b.unprepared("DELETE FROM "+table+" WHERE tenant = $1 AND "+in(b, idColumn, "uuid", ids), nil)
	}
}
