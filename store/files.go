package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

// File is the record of a holder's file. One that a Tx has returned or been given must not be modified.
type File struct {
	// Key is what folder.FileKey gives for Holder and ID.
	Key, Holder, ID string
	Name, Type      string
	Size, CreatedAt int64
	// Wanted and Reported are folders' ids, or "" for the top. Either may have been merged into another.
	Wanted, Reported string
	Version, SeenAt  int64
	// Pending says that Wanted and Reported differ after forwards.
	Pending bool
}

// Footprint is about how much memory a loaded file takes.
func (f *File) Footprint() int {
	const own = 320
	return own + len(f.Holder) + len(f.ID) + len(f.Name) + len(f.Type)
}

func byKey(a, b *File) int { return strings.Compare(a.Key, b.Key) }

const fileColumns = "CAST(f.key AS text), f.holder, f.id, f.name, f.type, f.size, f.created_at, " +
	"f.wanted, f.reported, f.version, f.seen_at, f.pending"

// visitFiles scans rows of fileColumns. A file for which visit returns true is loaded.
func (tx *Tx) visitFiles(visit func(*File) (keep bool)) func(scanner) error {
	tx.reads.reports = true
	return func(row scanner) error {
		f := &File{}
		var pending int64
		err := row.Scan(&f.Key, &f.Holder, &f.ID, &f.Name, &f.Type, &f.Size, &f.CreatedAt,
			&f.Wanted, &f.Reported, &f.Version, &f.SeenAt, &pending)
		f.Pending = pending != 0
		if err != nil || !visit(f) {
			return err
		}
		set(&tx.cache.files, f.Key, f)
		return tx.keep(f.Footprint())
	}
}

func (tx *Tx) collectFiles(files *[]*File) func(scanner) error {
	return tx.visitFiles(func(f *File) bool {
		*files = append(*files, f)
		return true
	})
}

// LoadFiles makes the files with these keys available to File.
func (tx *Tx) LoadFiles(keys ...string) error {
	return tx.exec(inChunks(reserve(&tx.cache.files, keys), func(keys []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(keys)), fileColumns, "files", "f.key = v.id")
		return b.prepared(sql, tx.visitFiles(func(*File) bool { return true }))
	})...)
}

// File returns a loaded file, or nil if there is none with this key.
func (tx *Tx) File(key string) *File { return tx.cache.files[key] }

// FilesByID loads the files of all holders that have one of the ids, and returns their keys.
func (tx *Tx) FilesByID(ids []string) (keys []string, err error) {
	err = tx.exec(inChunks(ids, func(ids []string) statement {
		var lows, highs []string
		for _, id := range ids {
			low, high := folder.FileKeyRange(id)
			lows, highs = append(lows, low), append(highs, high)
		}
		b := tx.builder()
		v := b.table(
			column{name: "id", texts: ids},
			column{name: "low", texts: lows, isID: true},
			column{name: "high", texts: highs, isID: true},
		)
		const match = "f.key BETWEEN v.low AND v.high AND f.id = v.id"
		return b.prepared(b.lookupJoin(v, fileColumns, "files", match), tx.visitFiles(func(f *File) bool {
			keys = append(keys, f.Key)
			return true
		}))
	})...)
	return keys, err
}

// EachFile visits the files that are wanted in any of the folders, without following forwards. A file for
// which visit returns true is loaded. visit must not use the transaction.
func (tx *Tx) EachFile(wanted []string, visit func(*File) (keep bool)) error {
	return tx.exec(tx.selectFiles(wanted, "f.wanted", always, tx.visitFiles(visit))...)
}

// selectFiles finds the files that have one of the folders in a column, and pass a test.
func (tx *Tx) selectFiles(folders []string, folderColumn, test string, scan func(scanner) error) []statement {
	return inChunks(folders, func(ids []string) statement {
		b := tx.builder()
		match := b.dialect.equalsShared(folderColumn, "v.id") + " AND " + test
		return b.prepared(b.lookupJoin(b.table(column{name: "id", texts: ids}), fileColumns, "files", match), scan)
	})
}

// UnsettledFiles returns the files that are wanted in one of the folders but were reported with another id, or
// the other way round. Only for those can a forward decide whether they are pending.
func (tx *Tx) UnsettledFiles(folders []string) (files []*File, err error) {
	const differ = "f.wanted <> f.reported"
	err = tx.exec(slices.Concat(
		tx.selectFiles(folders, "f.wanted", differ, tx.collectFiles(&files)),
		tx.selectFiles(folders, "f.reported", differ, tx.collectFiles(&files)),
	)...)
	slices.SortFunc(files, byKey)
	return slices.CompactFunc(files, func(a, b *File) bool { return a.Key == b.Key }), err
}

// FilesAfter returns the next files in the order of their keys, or the next of those that are pending.
func (tx *Tx) FilesAfter(key string, onlyPending bool, limit int) (files []*File, err error) {
	const belowAllKeys = folder.FileKeyPrefix + "0000-0000-0000-000000000000"
	b := tx.builder()
	after := b.typed(cmp.Or(key, belowAllKeys), "uuid")
	sql := "SELECT " + fileColumns + " FROM files f WHERE f.tenant = $1 AND f.key > " + after
	if onlyPending {
		sql += " AND f.pending = 1"
	}
	err = tx.exec(b.unprepared(sql+" ORDER BY f.key LIMIT "+b.count(int64(limit)), tx.visitFiles(func(f *File) bool {
		files = append(files, f)
		return false
	})))
	return files, err
}

// PutFiles stores whole records, each with a key of its own. The files that they replace must be loaded.
func (tx *WriteTx) PutFiles(files []*File) error {
	isNews := func(f *File) bool {
		old := *cmp.Or(tx.File(f.Key), &File{})
		old.SeenAt = f.SeenAt // No plan depends on that.
		return old != *f
	}
	if slices.ContainsFunc(files, isNews) {
		tx.Reports++
	}
	for _, f := range files {
		set(&tx.cache.files, f.Key, f)
	}
	return tx.upsertFiles(files,
		"name", "type", "size", "created_at", "wanted", "reported", "version", "seen_at", "pending")
}

// PutWishes stores only where existing files are wanted, their versions, and whether they are pending.
func (tx *WriteTx) PutWishes(files []*File) error {
	for _, f := range files {
		delete(tx.cache.files, f.Key)
	}
	if len(files) > 0 {
		tx.Reports++
	}
	return tx.upsertFiles(files, "wanted", "version", "pending")
}

func (tx *WriteTx) upsertFiles(files []*File, replaced ...string) error {
	if len(files) == 0 {
		return nil
	}
	tx.writes++
	files = slices.SortedFunc(slices.Values(files), byKey)
	s := &sender{tx: tx.Tx}
	send(s, files, (*File).Footprint, func(files []*File) statement {
		return tx.builder().insert("files", replacing("key", replaced...),
			uuids("key", files, func(f *File) string { return f.Key }),
			texts("holder", files, func(f *File) string { return f.Holder }),
			texts("id", files, func(f *File) string { return f.ID }),
			texts("name", files, func(f *File) string { return f.Name }),
			texts("type", files, func(f *File) string { return f.Type }),
			numbers("size", files, func(f *File) int64 { return f.Size }),
			numbers("created_at", files, func(f *File) int64 { return f.CreatedAt }),
			texts("wanted", files, func(f *File) string { return f.Wanted }),
			texts("reported", files, func(f *File) string { return f.Reported }),
			numbers("version", files, func(f *File) int64 { return f.Version }),
			numbers("seen_at", files, func(f *File) int64 { return f.SeenAt }),
			flags("pending", files, func(f *File) bool { return f.Pending }),
		)
	})
	if s.err != nil {
		return s.err
	}
	return tx.exec(s.statements...)
}

// RemoveFiles deletes the files with these keys.
func (tx *WriteTx) RemoveFiles(keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	for _, key := range keys {
		set(&tx.cache.files, key, nil)
	}
	tx.Reports++
	tx.writes++
	return tx.exec(inChunks(keys, tx.deleteByID("files", "key"))...)
}

// FileRemovals returns, by key, when each of the files that was removed lately was seen to be gone.
func (tx *Tx) FileRemovals(keys []string) (map[string]int64, error) {
	removals := map[string]int64{}
	err := tx.exec(inChunks(keys, func(keys []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(keys)), "CAST(f.key AS text), f.seen_at", "file_removals", "f.key = v.id")
		return b.prepared(sql, func(row scanner) error {
			var key string
			var seenAt int64
			err := row.Scan(&key, &seenAt)
			removals[key] = seenAt
			return err
		})
	})...)
	return removals, err
}

// PutFileRemovals stores what FileRemovals returns, until it expires.
func (tx *WriteTx) PutFileRemovals(removals map[string]int64, expiresAt int64) error {
	if len(removals) == 0 {
		return nil
	}
	tx.writes++
	return tx.exec(inChunks(slices.Sorted(maps.Keys(removals)), func(keys []string) statement {
		return tx.builder().insert("file_removals", replacing("key", "seen_at", "expires_at"),
			uuids("key", keys, func(key string) string { return key }),
			numbers("seen_at", keys, func(key string) int64 { return removals[key] }),
			numbers("expires_at", keys, func(string) int64 { return expiresAt }),
		)
	})...)
}
