package store

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/folder"
)

func (tx *Tx) collect(folders *[]*folder.Folder) func(scanner) error {
	return func(row scanner) error {
		f, err := scanFolder(row)
		*folders = append(*folders, f)
		return cmp.Or(err, tx.keep(f.Footprint()))
	}
}

// Load makes the folders with these ids available to Folder.
func (tx *Tx) Load(ids ...string) error { return tx.exec(tx.loadFolders(ids)...) }

// Folder returns a folder that was loaded or written, or nil if there is none with this id.
func (tx *Tx) Folder(id string) *folder.Folder {
	f := tx.cache.folders[id]
	if f == nil {
		return nil
	}
	if ancestry := tx.cache.newParents.current(f.Ancestry); ancestry != f.Ancestry {
		f = new(*f)
		f.Ancestry, tx.cache.folders[id] = ancestry, f
	}
	return f
}

// Remember lets Folder return folders that a query of this transaction has just found.
func (tx *Tx) Remember(folders []*folder.Folder) {
	for _, f := range folders {
		set(&tx.cache.folders, f.ID, f)
	}
}

func (tx *Tx) loadFolders(ids []string) []statement {
	return inChunks(reserve(&tx.cache.folders, ids), func(ids []string) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(idColumn(ids)), folderColumns, "folders", "f.id = v.id"), func(row scanner) error {
			f, err := scanFolder(row)
			tx.cache.folders[f.ID] = f
			return cmp.Or(err, tx.keep(f.Footprint()))
		})
	})
}

// Children returns all children of the folders, by id. The parent "" is the top.
func (tx *Tx) Children(parents []string) ([]*folder.Folder, error) {
	var children []*folder.Folder
	statements := inChunks(withoutTop(parents), func(ids []string) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(idColumn(ids)), folderColumns, "folders", "f.parent = v.id"), tx.collect(&children))
	})
	if slices.Contains(parents, "") {
		statements = append(statements, tx.builder().prepared("SELECT "+folderColumns+" FROM folders f WHERE f.tenant = $1 AND f.parent IS NULL", tx.collect(&children)))
	}
	if statements == nil {
		return nil, nil
	}
	if err := tx.flushAndExec(statements...); err != nil {
		return nil, err
	}
	slices.SortFunc(children, folder.ByID)
	tx.Remember(children)
	return children, nil
}

// EachChildName visits the name and ancestry of a folder's children, up to a limit. The parent "" is
// the top. visit must not use the transaction.
func (tx *Tx) EachChildName(parent string, limit int64, visit func(name string, ancestry folder.Ancestry)) error {
	b, hasParent := tx.builder(), "f.parent IS NULL"
	if parent != "" {
		hasParent = "f.parent = " + b.typed(parent, "uuid")
	}
	return tx.flushAndExec(b.unprepared("SELECT f.name, f.ancestry FROM folders f WHERE f.tenant = $1 AND "+hasParent+" LIMIT "+b.count(limit), func(row scanner) error {
		var name, ancestry string
		err := row.Scan(&name, &ancestry)
		if err == nil {
			visit(name, folder.Ancestry(ancestry))
		}
		return err
	}))
}

// ChildCounts returns how many children each of the folders has.
func (tx *Tx) ChildCounts(ids []string) (map[string]int64, error) {
	if err := tx.exec(tx.loadChildCounts(ids)...); err != nil {
		return nil, err
	}
	counts := make(map[string]int64, len(ids))
	for _, id := range ids {
		counts[id] = tx.cache.childCounts[id]
	}
	return counts, nil
}

func (tx *Tx) loadChildCounts(ids []string) []statement {
	unknown := reserve(&tx.cache.childCounts, ids)
	for _, id := range unknown {
		tx.cache.childCounts[id] = tx.pending.childCounts[id]
	}
	return inChunks(unknown, func(ids []string) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(idColumn(ids)), "CAST(f.folder AS text), f.count", "child_counts", "f.folder = v.id"), func(row scanner) error {
			var id string
			var count int64
			err := row.Scan(&id, &count)
			tx.cache.childCounts[id] += count
			return err
		})
	})
}

const belowAncestry = "f.ancestry > v.ancestry AND f.ancestry < v.ancestry || '" + folder.PastDigits + "'"

func ancestryColumn(roots []folder.Ancestry) column {
	return texts("ancestry", roots, func(a folder.Ancestry) string { return string(a) })
}

// Descendants returns every folder below the roots, which must not overlap, parents first.
func (tx *Tx) Descendants(roots []folder.Ancestry) ([]*folder.Folder, error) {
	var folders []*folder.Folder
	err := tx.scanBelow(roots, folderColumns, tx.collect(&folders))
	slices.SortFunc(folders, func(a, b *folder.Folder) int { return cmp.Compare(a.Ancestry, b.Ancestry) })
	return folders, err
}

// EachDescendant visits every folder below the roots, which must not overlap, in no given order.
// visit must not use the transaction.
func (tx *Tx) EachDescendant(roots []folder.Ancestry, visit func(*folder.Folder)) error {
	return tx.scanBelow(roots, folderColumns, func(row scanner) error {
		f, err := scanFolder(row)
		if err == nil {
			visit(f)
		}
		return err
	})
}

// EachAncestryBelow is EachDescendant for a visitor that needs only to know where each folder is.
func (tx *Tx) EachAncestryBelow(roots []folder.Ancestry, visit func(folder.Ancestry)) error {
	return tx.scanBelow(roots, "f.ancestry", func(row scanner) error {
		var ancestry string
		err := row.Scan(&ancestry)
		if err == nil {
			visit(folder.Ancestry(ancestry))
		}
		return err
	})
}

// IDsBelow returns the ids of the folders below the roots, up to a limit. Where roots nest, an id repeats.
func (tx *Tx) IDsBelow(roots []folder.Ancestry, limit int64) (ids []string, err error) {
	for roots := range slices.Chunk(roots, chunkRows) {
		b := tx.builder()
		below := b.lookupJoin(b.table(ancestryColumn(roots)), "CAST(f.id AS text)", "folders", belowAncestry)
		err := tx.flushAndExec(b.prepared(below+" LIMIT "+b.count(limit-int64(len(ids))), func(row scanner) error {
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

func (tx *Tx) scanBelow(roots []folder.Ancestry, selected string, scan func(scanner) error) error {
	if len(roots) == 0 {
		return nil
	}
	return tx.flushAndExec(inChunks(roots, func(roots []folder.Ancestry) statement {
		b := tx.builder()
		return b.prepared(b.lookupJoin(b.table(ancestryColumn(roots)), selected, "folders", belowAncestry), scan)
	})...)
}

// Walk returns, depth first, the next folders within root that come after an ancestry.
func (tx *Tx) Walk(root, after folder.Ancestry, limit int) ([]*folder.Folder, error) {
	var folders []*folder.Folder
	b := tx.builder()
	from := "f.ancestry >= " + b.arg(string(max(root, after+"!"))) // "!" sorts before every digit.
	err := tx.flushAndExec(b.unprepared("SELECT "+folderColumns+" FROM folders f WHERE f.tenant = $1 AND "+from+
		" AND f.ancestry < "+b.arg(string(root)+folder.PastDigits)+" ORDER BY f.ancestry LIMIT "+b.count(int64(limit)), tx.collect(&folders)))
	return folders, err
}

// FirstDeeperThan returns the first of the roots with a descendant deeper than depth, or "".
func (tx *Tx) FirstDeeperThan(roots []folder.Ancestry, depth int) (folder.Ancestry, error) {
	var found string
	b := tx.builder()
	err := tx.flushAndExec(b.prepared("SELECT v.ancestry FROM "+b.table(ancestryColumn(roots))+
		" WHERE (SELECT max(length(f.ancestry)) FROM folders f WHERE f.tenant = "+sameTenant+" AND "+belowAncestry+") > "+b.arg(depth*folder.NodeWidth)+" LIMIT 1", into(&found)))
	return folder.Ancestry(found), err
}
