package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

// Hold is one holder's count on a folder.
type Hold struct {
	// Folder is the id that the holder gave. Only a hold that decides access may lie on the top.
	Folder, Holder string
	// Listed says that the count is that of the files which the holder has listed.
	Listed        bool
	Count         int64
	FollowsMerges bool
	// Home is the folder in the tree for which the hold counts: Folder, or the one that it forwards to.
	Home string
	// Note says why the folder is held.
	Note string
	// Reach is 0 unless the hold decides access. It then does so on this many levels, the folder's own included.
	Reach int64
}

// A HoldKey identifies a hold.
type HoldKey struct {
	Folder, Holder string
	Listed         bool
}

// Key returns what identifies the hold.
func (h Hold) Key() HoldKey { return HoldKey{Folder: h.Folder, Holder: h.Holder, Listed: h.Listed} }

// CountsFiles reports whether the hold stands for things that are in its folder.
func (h Hold) CountsFiles() bool { return h.Note == "" && h.Reach == 0 }

const (
	// listedMark ends the stored holder of a listed hold. No holder's name has a control character.
	listedMark = "\x01"
	// storedTop stands for the top in the table, whose ids may not be null. No folder has this id.
	storedTop = folder.FileKeyPrefix + "0000-0000-0000-000000000000"

	holdColumns = "CAST(f.folder AS text), f.holder, f.count, f.follows_merges, CAST(f.home AS text), f.note, f.reach"
)

func collectHolds(holds *[]Hold) func(scanner) error {
	return func(row scanner) error {
		var h Hold
		var follows int64
		err := row.Scan(&h.Folder, &h.Holder, &h.Count, &follows, &h.Home, &h.Note, &h.Reach)
		h.FollowsMerges = follows != 0
		h.Holder, h.Listed = strings.CutSuffix(h.Holder, listedMark)
		if h.Folder == storedTop {
			h.Folder, h.Home = folder.Top.ID, folder.Top.ID
		}
		*holds = append(*holds, h)
		return err
	}
}

// Holds returns the holds that count for each of the folders, by holder. None of them may be the top.
func (tx *Tx) Holds(ids []string) (map[string][]Hold, error) {
	tx.reads.reports = tx.reads.reports || len(ids) > 0
	var all []Hold
	err := tx.exec(inChunks(ids, func(ids []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(ids)), holdColumns, "holds", b.dialect.equalsShared("f.home", "v.id"))
		return b.prepared(sql, collectHolds(&all))
	})...)
	slices.SortFunc(all, CompareHolds)
	holds := map[string][]Hold{}
	for _, h := range all {
		holds[h.Home] = append(holds[h.Home], h)
	}
	return holds, err
}

// HoldsOf returns all holds that one holder has set.
func (tx *Tx) HoldsOf(holder string) (holds []Hold, err error) {
	b := tx.builder()
	sql := "SELECT " + holdColumns + " FROM holds f WHERE f.tenant = $1 AND f.holder = " + b.arg(holder)
	err = tx.exec(b.unprepared(sql, collectHolds(&holds)))
	return holds, err
}

// NotedHolds returns all holds that count no files, in any order. Prefetch.Users saves its round trip.
func (tx *Tx) NotedHolds() ([]Hold, error) {
	tx.reads.reports = true
	if tx.cache.notedHolds == nil {
		if err := tx.exec(tx.loadNotedHolds()); err != nil {
			return nil, err
		}
	}
	return *tx.cache.notedHolds, nil
}

func (tx *Tx) loadNotedHolds() statement {
	tx.cache.notedHolds = new([]Hold)
	const sql = "SELECT " + holdColumns + " FROM holds f WHERE f.tenant = $1 AND (f.note <> '' OR f.reach > 0)"
	return tx.builder().prepared(sql, collectHolds(tx.cache.notedHolds))
}

// HasHolds reports whether the tenant has any hold.
func (tx *Tx) HasHolds() (bool, error) {
	tx.reads.reports = true
	var one int64
	err := tx.exec(tx.builder().prepared("SELECT 1 FROM holds WHERE tenant = $1 LIMIT 1", into(&one)))
	return one == 1, err
}

// SetHolds stores the holds, each with a key of its own. A count of 0 removes one.
func (tx *WriteTx) SetHolds(holds []Hold) error {
	if len(holds) == 0 {
		return nil
	}
	var statements []statement
	holds = slices.SortedFunc(slices.Values(holds), func(a, b Hold) int { return cmp.Compare(a.Folder, b.Folder) })
	for holds := range slices.Chunk(holds, chunkRows) {
		folders := uuids("folder", holds, func(h Hold) string { return cmp.Or(h.Folder, storedTop) })
		onConflict := replacing("folder, holder", "count", "follows_merges", "home", "note", "reach")
		insert := tx.builder().insert("holds", onConflict,
			folders,
			texts("holder", holds, Hold.storedHolder),
			numbers("count", holds, func(h Hold) int64 { return h.Count }),
			flags("follows_merges", holds, func(h Hold) bool { return h.FollowsMerges }),
			uuids("home", holds, func(h Hold) string { return cmp.Or(h.Home, h.Folder, storedTop) }),
			texts("note", holds, func(h Hold) string { return h.Note }),
			numbers("reach", holds, func(h Hold) int64 { return h.Reach }),
		)
		statements = append(statements, insert)
		if slices.ContainsFunc(holds, func(h Hold) bool { return h.Count == 0 }) {
			b := tx.builder()
			release := "DELETE FROM holds WHERE tenant = $1 AND count = 0 AND " + in(b, "folder", "uuid", folders.texts)
			statements = append(statements, b.unprepared(release, nil))
		}
	}
	tx.cache.notedHolds = nil
	tx.Reports++
	tx.writes++
	return tx.exec(statements...)
}

func (h Hold) storedHolder() string {
	if h.Listed {
		return h.Holder + listedMark
	}
	return h.Holder
}

// CompareHolds orders holds by holder, and then by the id that was given.
func CompareHolds(a, b Hold) int {
	return cmp.Or(cmp.Compare(a.storedHolder(), b.storedHolder()), cmp.Compare(a.Folder, b.Folder))
}
