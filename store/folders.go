package store

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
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
func (tx *Tx) Folder(id string) *folder.Folder { return tx.cache.folders[id] }

// remember lets Folder return folders that a query of this transaction has just found.
func (tx *Tx) remember(folders []*folder.Folder) {
	for _, f := range folders {
		set(&tx.cache.folders, f.ID, f)
	}
}

func (tx *Tx) loadFolders(ids []string) []statement {
	return inChunks(reserve(&tx.cache.folders, ids), func(ids []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(ids)), folderColumns, "folders", "f.id = v.id")
		return b.prepared(sql, func(row scanner) error {
			f, err := scanFolder(row)
			tx.cache.folders[f.ID] = f
			return cmp.Or(err, tx.keep(f.Footprint()))
		})
	})
}

// Children returns all children of the folders, by id. The parent "" is the top.
func (tx *Tx) Children(parents []string) ([]*folder.Folder, error) {
	tx.reads.parents = append(tx.reads.parents, parents...)
	var children []*folder.Folder
	statements := inChunks(withoutTop(parents), func(ids []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(ids)), folderColumns, "folders", b.dialect.equalsShared("f.parent", "v.id"))
		return b.prepared(sql, tx.collect(&children))
	})
	if slices.Contains(parents, "") {
		sql := "SELECT " + folderColumns + " FROM folders f WHERE f.tenant = $1 AND f.parent IS NULL"
		statements = append(statements, tx.builder().prepared(sql, tx.collect(&children)))
	}
	if statements == nil {
		return nil, nil
	}
	if err := tx.query(statements...); err != nil {
		return nil, err
	}
	slices.SortFunc(children, folder.ByID)
	tx.remember(children)
	return children, nil
}

// EachChildName visits the name and ancestry of a folder's children, up to a limit. The parent "" is
// the top. visit must not use the transaction.
func (tx *Tx) EachChildName(parent string, limit int64, visit func(name string, ancestry folder.Ancestry)) error {
	b, hasParent := tx.builder(), "f.parent IS NULL"
	if parent != "" {
		hasParent = "f.parent = " + b.typed(parent, "uuid")
	}
	sql := "SELECT f.name, f.ancestry FROM folders f WHERE f.tenant = $1 AND " + hasParent + " LIMIT " + b.count(limit)
	return tx.query(b.unprepared(sql, func(row scanner) error {
		var name, ancestry string
		err := row.Scan(&name, &ancestry)
		if err == nil {
			visit(name, folder.Ancestry(ancestry))
		}
		return err
	}))
}

// ChildCounts returns how many children each of the folders has. It leaves out those with none.
func (tx *Tx) ChildCounts(ids []string) (map[string]int64, error) {
	if err := tx.exec(tx.loadChildCounts(ids)...); err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, id := range ids {
		if count := tx.cache.childCounts[id]; count != 0 {
			counts[id] = count
		}
	}
	return counts, nil
}

// ParentsWith returns up to limit folders that have children, and whose number of them passes a comparison.
func (tx *Tx) ParentsWith(count *folderv1.Condition, limit int64) (ids []string, err error) {
	tx.reads.everything = true
	c := &compiler{builder: tx.builder()}
	sql := "SELECT CAST(n.folder AS text) FROM child_counts n WHERE n.tenant = $1 AND n.count > 0 AND " +
		c.numberCondition("n.count", count) + " LIMIT " + c.count(limit)
	err = tx.query(c.unprepared(sql, func(row scanner) error {
		ids = append(ids, "")
		return row.Scan(&ids[len(ids)-1])
	}))
	return ids, err
}

func (tx *Tx) loadChildCounts(ids []string) []statement {
	unknown := reserve(&tx.cache.childCounts, ids)
	for _, id := range unknown {
		tx.cache.childCounts[id] = tx.pending.childCounts[id]
	}
	return inChunks(unknown, func(ids []string) statement {
		b := tx.builder()
		sql := b.lookupJoin(b.table(idColumn(ids)), "CAST(f.folder AS text), f.count", "child_counts", "f.folder = v.id")
		return b.prepared(sql, func(row scanner) error {
			var id string
			var count int64
			err := row.Scan(&id, &count)
			tx.cache.childCounts[id] += count
			return err
		})
	})
}
