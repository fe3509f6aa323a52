package store

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const belowAncestry = "f.ancestry > v.ancestry AND f.ancestry < v.ancestry || '" + folder.PastDigits + "'"

func ancestryColumn(roots []folder.Ancestry) column {
	return texts("ancestry", roots, func(a folder.Ancestry) string { return string(a) })
}

// IDsBelow returns the ids of the folders below the roots, up to a limit. Where roots nest, an id repeats.
func (tx *Tx) IDsBelow(roots []folder.Ancestry, limit int64) (ids []string, err error) {
	for roots := range slices.Chunk(roots, chunkRows) {
		b := tx.builder()
		below := b.lookupJoin(b.table(ancestryColumn(roots)), "CAST(f.id AS text)", "folders", belowAncestry)
		err := tx.query(b.prepared(below+" LIMIT "+b.count(limit-int64(len(ids))), func(row scanner) error {
			var id string
			err := row.Scan(&id)
			ids = append(ids, id)
			return err
		}))
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// Walk returns, depth first, the next folders within root that come after an ancestry.
func (tx *Tx) Walk(root, after folder.Ancestry, limit int) ([]*folder.Folder, error) {
	var folders []*folder.Folder
	b := tx.builder()
	from := "f.ancestry >= " + b.arg(string(max(root, after+"!"))) // "!" sorts before every digit.
	err := tx.query(b.unprepared("SELECT "+folderColumns+" FROM folders f WHERE f.tenant = $1 AND "+from+
		" AND f.ancestry < "+b.arg(string(root)+folder.PastDigits)+
		" ORDER BY f.ancestry LIMIT "+b.count(int64(limit)), tx.collect(&folders)))
	return folders, err
}

const withinAncestry = "f.ancestry >= v.ancestry AND f.ancestry < v.ancestry || '" + folder.PastDigits + "'"

// subtrees returns the ancestries of those roots that lie within no other, and notes that they are read.
func (tx *Tx) subtrees(roots []*folder.Folder) []folder.Ancestry {
	outermost := folder.Outermost(lists.Map(roots, func(f *folder.Folder) folder.Ancestry { return f.Ancestry }))
	tx.reads.subtrees = append(tx.reads.subtrees, outermost...)
	return outermost
}

// scanSubtrees selects from the folders that stand in some relation, match, to one of the ancestries.
func (tx *Tx) scanSubtrees(roots []folder.Ancestry, selected, match string, scan func(scanner) error) error {
	if len(roots) == 0 {
		return nil
	}
	return tx.query(inChunks(roots, func(roots []folder.Ancestry) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(ancestryColumn(roots)), selected, "folders", match), scan)
	})...)
}

// A RowTest is the part of a query that looks only at a folder's own row, apart from its parent.
type RowTest struct {
	Filter   *folderv1.Filter
	Search   string
	SearchIn []folderv1.Field
}

// EachBelow visits the folders below the roots that pass a test, which may be nil. It loads those for which
// visit returns true. visit must not use the transaction.
func (tx *Tx) EachBelow(roots []*folder.Folder, test *RowTest, visit func(*folder.Folder) (keep bool)) error {
	subtrees := tx.subtrees(roots)
	scan := func(row scanner) error {
		f, err := scanFolder(row)
		if err != nil || !visit(f) {
			return err
		}
		set(&tx.cache.folders, f.ID, f)
		return tx.keep(f.Footprint())
	}
	if test == nil || len(subtrees) == 0 {
		return tx.scanSubtrees(subtrees, folderColumns, belowAncestry, scan)
	}
	q := &Query{Scope: Scope{All: true}, Filter: test.Filter, Search: test.Search, SearchIn: test.SearchIn}
	c, f := &compiler{builder: tx.builder(), tx: tx, query: q}, &source{name: "f"}
	where, err := tx.where(c, f)
	if err != nil {
		return err
	}
	if subtrees[0] != folder.Top.Ancestry {
		where += " AND " + c.withinAny(subtrees, q.term() != "")
	}
	isRoot := map[folder.Ancestry]bool{}
	for _, root := range subtrees {
		isRoot[root] = true
	}
	inner := visit
	visit = func(f *folder.Folder) bool { return !isRoot[f.Ancestry] && inner(f) }
	return tx.query(c.unprepared("SELECT "+folderColumns+" FROM folders f WHERE "+where, scan))
}

// EachAncestryBelow is EachBelow for a visitor that needs only to know where each folder is.
func (tx *Tx) EachAncestryBelow(roots []*folder.Folder, visit func(folder.Ancestry)) error {
	return tx.scanSubtrees(tx.subtrees(roots), "f.ancestry", belowAncestry, func(row scanner) error {
		var ancestry string
		err := row.Scan(&ancestry)
		if err == nil {
			visit(folder.Ancestry(ancestry))
		}
		return err
	})
}

// CountBelow returns how many folders are below the roots. It stops counting at a limit.
func (tx *Tx) CountBelow(roots []*folder.Folder, limit int64) (total int64, err error) {
	for chunk := range slices.Chunk(tx.subtrees(roots), chunkRows) {
		var count int64
		b := tx.builder()
		below := b.lookupJoin(b.table(ancestryColumn(chunk)), "1 AS one", "folders", belowAncestry)
		counting := "SELECT count(*) FROM (" + below + " LIMIT " + b.count(limit-total) + ") s"
		if err := tx.query(b.prepared(counting, into(&count))); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// DepthBound returns the depth of the deepest folder below the roots, or 0 if there is none.
func (tx *Tx) DepthBound(roots []*folder.Folder) (depth int, err error) {
	err = tx.query(inChunks(tx.subtrees(roots), func(roots []folder.Ancestry) statement {
		b := tx.builder()
		lengths := b.lookupJoin(b.table(ancestryColumn(roots)), "length(f.ancestry) AS n", "folders", belowAncestry)
		return b.prepared("SELECT coalesce(max(n), 0) FROM ("+lengths+") s", func(row scanner) error {
			var length int
			err := row.Scan(&length)
			depth = max(depth, length/folder.NodeWidth)
			return err
		})
	})...)
	return depth, err
}

// EachCount visits the number of children and of holds of each folder in some subtrees, the roots included.
// It may skip a folder that has neither, visit one twice with a part of each, and visit folders elsewhere.
func (tx *Tx) EachCount(roots []*folder.Folder, visit func(at folder.Ancestry, children, holds int64)) error {
	tx.reads.reports = true
	scan := func(row scanner) error {
		var ancestry string
		var children, holds int64
		err := row.Scan(&ancestry, &children, &holds)
		if err == nil {
			visit(folder.Ancestry(ancestry), children, holds)
		}
		return err
	}
	much := tx.nodes/20 + 1
	size, err := tx.CountBelow(roots, much)
	if err != nil {
		return err
	}
	if size < much {
		selected := "f.ancestry, coalesce(" + tx.store.dialect.childCountOf("f") + ", 0) AS children, " +
			"CAST(coalesce(" + tx.store.dialect.holdsOf("f") + ", 0) AS bigint) AS holds"
		return tx.scanSubtrees(tx.subtrees(roots), selected, withinAncestry, scan)
	}
	// The subtrees are over a twentieth of the tenant. Most folders have no children and no holds, so the
	// tenant's rows that add anything are fewer than those folders.
	ancestryOf := func(id string) string {
		return "coalesce((SELECT f.ancestry FROM folders f WHERE " + tx.store.dialect.ofTenant("f") +
			" AND f.id = " + id + "), '')"
	}
	b := tx.builder()
	return tx.query(
		b.prepared("SELECT "+ancestryOf("n.folder")+", n.count, 0 FROM child_counts n WHERE n.tenant = $1", scan),
		b.prepared("SELECT "+ancestryOf("h.home")+", 0, h.count FROM holds h WHERE h.tenant = $1", scan))
}
