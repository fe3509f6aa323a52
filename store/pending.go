package store

import (
	"cmp"
	"slices"
	"strings"
)

// pending holds the writes that a Tx has not sent yet.
type pending struct {
	ids        []string           // of the folders written, in order
	stored     map[string]*Folder // what the database has for each; nil if nothing
	tombstones []*Folder
	changes    []*Change
	images     []Image
}

// Put replaces a folder. before is nil to create it, and after is nil to delete it.
func (tx *Tx) Put(before, after *Folder) {
	id, p := cmp.Or(after, before).ID, &tx.pending
	if _, written := p.stored[id]; !written {
		if p.stored == nil {
			p.stored = map[string]*Folder{}
		}
		p.ids, p.stored[id] = append(p.ids, id), before
	}
	tx.folders[id] = after
	tx.writes++
}

// AddTombstone remembers that a folder was deleted, and where it was.
func (tx *Tx) AddTombstone(f *Folder) {
	tx.pending.tombstones = append(tx.pending.tombstones, f)
	tx.writes++
}

// Move is a change of a folder's key.
type Move struct{ From, To Ancestry }

// MoveDescendants gives the descendants of moved folders their new keys, and forgets what was
// loaded. The moved folders themselves are left to Put.
func (tx *Tx) MoveDescendants(moves []Move) error {
	// Deepest first, so that a subtree has left another before that one moves.
	slices.SortStableFunc(moves, func(a, b Move) int { return len(b.From) - len(a.From) })
	statements := make([]statement, len(moves))
	for i, move := range moves {
		b := tx.builder()
		statements[i] = b.unprepared("UPDATE folders SET ancestry = "+b.arg(string(move.To))+" || substr(ancestry, CAST("+b.arg(len(move.From)+1)+
			" AS integer)) WHERE tenant = $1 AND "+b.below("ancestry", move.From), nil)
	}
	tx.writes++
	defer clear(tx.folders)
	return tx.flushAndExec(statements...)
}

// takePending returns the statements that store the writes held back, each for many rows.
func (tx *Tx) takePending() []statement {
	p := tx.pending
	tx.pending = pending{}
	var created, updated, newText, changedText []*Folder
	var deleted []string
	for _, id := range p.ids {
		switch before, after := p.stored[id], tx.folders[id]; {
		case before == nil && after == nil:
		case before == nil:
			created, newText = append(created, after), append(newText, after)
		case after == nil:
			deleted = append(deleted, id)
		default:
			updated = append(updated, after)
			if before.Name != after.Name || before.Description != after.Description || !slices.Equal(before.Tags, after.Tags) {
				changedText = append(changedText, after)
			}
		}
	}
	statements := slices.Concat(
		inChunks(deleted, func(ids []string) statement { return tx.deleteFrom("folders", ids) }),
		inChunks(created, func(folders []*Folder) statement { return tx.insertFolders(folders, "") }),
		inChunks(updated, func(folders []*Folder) statement { return tx.insertFolders(folders, replaceFolder) }),
		inChunks(p.tombstones, tx.insertTombstones),
		inChunks(p.changes, tx.insertChanges),
		inChunks(p.images, tx.insertImages),
	)
	if !tx.store.postgres { // where triggers keep folder_texts
		return statements
	}
	return slices.Concat(statements,
		inChunks(deleted, func(ids []string) statement { return tx.deleteFrom("folder_texts", ids) }),
		inChunks(newText, func(folders []*Folder) statement { return tx.insertTexts(folders, "") }),
		inChunks(changedText, func(folders []*Folder) statement { return tx.insertTexts(folders, replacing("tenant, id", "body")) }),
	)
}

func inChunks[T any](items []T, write func([]T) statement) []statement {
	var statements []statement
	for chunk := range slices.Chunk(items, 2000) {
		statements = append(statements, write(chunk))
	}
	return statements
}

// replacing makes an INSERT update the rows that exist. Unlike an UPDATE with a join, that leaves
// the planner nothing to get wrong. SQLite's grammar needs the WHERE.
func replacing(key string, columns ...string) string {
	sets := make([]string, len(columns))
	for i, name := range columns {
		sets[i] = name + " = excluded." + name
	}
	return " WHERE true ON CONFLICT (" + key + ") DO UPDATE SET " + strings.Join(sets, ", ")
}

var replaceFolder = replacing("tenant, id", "parent", "version", "created_at", "updated_at", "ancestry", "name", "name_key",
	"trimmed_key", "created_by", "updated_by", "description", "description_key", "tags", "tags_key")

func (tx *Tx) insertFolders(folders []*Folder, onConflict string) statement {
	b := tx.builder()
	return b.prepared(`INSERT INTO folders (tenant, id, parent, version, created_at, updated_at, ancestry, name, name_key, trimmed_key,
		created_by, updated_by, description, description_key, tags, tags_key)
		SELECT $1, id::uuid, nullif(parent, '')::uuid, version, created_at, updated_at, ancestry, name, name_key, nullif(trimmed_key, name_key),
		created_by, updated_by, description, description_key, tags, tags_key FROM `+b.table(
		texts("id", folders, func(f *Folder) string { return f.ID }),
		texts("parent", folders, func(f *Folder) string { return f.Parent }),
		numbers("version", folders, func(f *Folder) int64 { return f.Version }),
		numbers("created_at", folders, func(f *Folder) int64 { return f.CreatedAt }),
		numbers("updated_at", folders, func(f *Folder) int64 { return f.UpdatedAt }),
		texts("ancestry", folders, func(f *Folder) string { return string(f.Ancestry) }),
		texts("name", folders, func(f *Folder) string { return f.Name }),
		texts("name_key", folders, func(f *Folder) string { return Fold(f.Name) }),
		texts("trimmed_key", folders, func(f *Folder) string { return NormalizeName(f.Name) }),
		texts("created_by", folders, func(f *Folder) string { return f.CreatedBy }),
		texts("updated_by", folders, func(f *Folder) string { return f.UpdatedBy }),
		texts("description", folders, func(f *Folder) string { return f.Description }),
		texts("description_key", folders, func(f *Folder) string { return Fold(f.Description) }),
		texts("tags", folders, func(f *Folder) string { return joinTags(f.Tags...) }),
		texts("tags_key", folders, func(f *Folder) string { return Fold(joinTags(f.Tags...)) }),
	)+onConflict, nil)
}

func (tx *Tx) insertTexts(folders []*Folder, onConflict string) statement {
	b := tx.builder()
	return b.prepared("INSERT INTO folder_texts (tenant, id, body) SELECT $1, id::uuid, body FROM "+b.table(
		texts("id", folders, func(f *Folder) string { return f.ID }),
		texts("body", folders, func(f *Folder) string { return Fold(f.Name + "\n" + f.Description + joinTags(f.Tags...)) }),
	)+onConflict, nil)
}

func (tx *Tx) insertTombstones(folders []*Folder) statement {
	b := tx.builder()
	return b.prepared("INSERT INTO tombstones (tenant, id, parent) SELECT $1, id::uuid, nullif(parent, '')::uuid FROM "+b.table(
		texts("id", folders, func(f *Folder) string { return f.ID }),
		texts("parent", folders, func(f *Folder) string { return f.Parent }),
	)+replacing("tenant, id", "parent"), nil)
}

func (tx *Tx) deleteFrom(table string, ids []string) statement {
	b := tx.builder()
	return b.unprepared("DELETE FROM "+table+" WHERE tenant = $1 AND "+in(b, "id", "uuid", ids), nil)
}
