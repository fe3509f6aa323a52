package store

import (
	"context"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/folderd/folderd/internal/folder"
)

// checkBatch is how many rows a check holds at once.
const checkBatch = 1000

// Tenants returns the name of each tenant that has been written to, in order.
func (s *Store) Tenants(ctx context.Context) (tenants []string, err error) {
	err = s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB {
			return db.Table("tenants").Order("tenant").Pluck("tenant", &tenants)
		})
	})
	return tenants, err
}

// laterID tests that a column comes after an id. Every id comes after "".
func (b *builder) laterID(column, id string) string {
	if id == "" {
		return column + " IS NOT NULL"
	}
	return column + " > " + b.typed(id, "uuid")
}

func collectTexts(texts *[]string) func(scanner) error {
	return func(row scanner) error {
		*texts = append(*texts, "")
		return row.Scan(&(*texts)[len(*texts)-1])
	}
}

// EachIDBatch visits, a batch at a time, the ids in a column of one of the tenant's tables. It forgets
// what was loaded after each batch, so its memory does not grow with the tenant.
func (tx *Tx) EachIDBatch(source IDSource, visit func(ids []string) error) error {
	for after := ""; ; {
		var ids []string
		b := tx.builder()
		batch := "SELECT DISTINCT f." + source.column + " AS id FROM " + source.table + " f WHERE f.tenant = $1 AND " +
			b.laterID("f."+source.column, after) + " ORDER BY 1 LIMIT " + b.count(checkBatch)
		err := tx.query(b.unprepared("SELECT CAST(s.id AS text) FROM ("+batch+") s ORDER BY s.id", collectTexts(&ids)))
		if err != nil || ids == nil {
			return err
		}
		if err := visit(ids); err != nil {
			return err
		}
		if err := tx.Flush(); err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
}

// An IDSource is a column of ids that EachIDBatch can visit.
type IDSource struct{ table, column string }

// The ids of the folders in the tree, of those that have left it, of those in history, and of those
// for which holds count.
var (
	FolderIDs    = IDSource{"folders", "id"}
	TombstoneIDs = IDSource{"tombstones", "id"}
	ImagedIDs    = IDSource{"images", "folder"}
	HoldHomes    = IDSource{"holds", "home"}
)

// A derivedCheck compares what the store derives from a tenant's folders with those folders.
type derivedCheck struct {
	tx     *Tx
	repair bool
	report func(folder, problem string)
}

// CheckDerived reports each derived column, search text, child count and metadata entry that does not
// follow from the folders.
func (tx *Tx) CheckDerived(report func(id, problem string)) error {
	return (&derivedCheck{tx: tx, report: report}).run()
}

// RepairDerived is CheckDerived, and also sets right what it reports.
func (tx *WriteTx) RepairDerived(report func(id, problem string)) error {
	return (&derivedCheck{tx: tx.Tx, repair: true, report: report}).run()
}

func (c *derivedCheck) run() error {
	tx := c.tx
	if err := tx.EachIDBatch(FolderIDs, c.checkFolders); err != nil {
		return err
	}
	if err := c.checkStrays("child_counts", "folder", "has a child count"); err != nil {
		return err
	}
	if err := c.checkSearchIndex(); err != nil {
		return err
	}
	return c.checkStrayMetadata()
}

// mend runs a statement, if the check is a repair and there are items for it.
func mend[T any](c *derivedCheck, items []T, build func([]T) statement) error {
	if !c.repair || len(items) == 0 {
		return nil
	}
	c.tx.writes++
	return c.tx.exec(inChunks(items, build)...)
}

type childCount struct {
	folder string
	count  int64
}

func (c *derivedCheck) checkFolders(ids []string) error {
	columns := []string{folderColumns}
	for _, column := range derivedColumns {
		columns = append(columns, "coalesce(f."+column.name+", '')")
	}
	b := c.tx.builder()
	columns = append(columns,
		"(SELECT count(*) FROM folders c WHERE "+b.dialect.ofTenant("c")+" AND "+
			b.dialect.equalsShared("c.parent", "f.id")+") AS children",
		"coalesce("+b.dialect.childCountOf("f")+", 0) AS counted")
	query := b.lookupJoin(b.table(idColumn(ids)), strings.Join(columns, ", "), "folders", "f.id = v.id")

	var folders, stale []*folder.Folder
	var miscounted []childCount
	err := c.tx.exec(b.prepared(query, func(row scanner) error {
		stored, more := make([]string, len(derivedColumns)), []any{}
		for i := range stored {
			more = append(more, &stored[i])
		}
		var children, counted int64
		f, err := scanFolder(row, append(more, &children, &counted)...)
		if err != nil {
			return err
		}
		folders = append(folders, f)
		c.tx.remember([]*folder.Folder{f})
		if wrong := wrongColumns(f, stored); wrong != nil {
			stale = append(stale, f)
			c.report(f.ID, "has a wrong "+strings.Join(wrong, " and "))
		}
		if children != counted {
			miscounted = append(miscounted, childCount{f.ID, children})
			c.report(f.ID, fmt.Sprintf("has a child count of %d, which should be %d", counted, children))
		}
		return nil
	}))
	if err != nil {
		return err
	}
	if err := mend(c, stale, c.tx.insertFolders(replaceAll)); err != nil {
		return err
	}
	if err := mend(c, miscounted, c.tx.setChildCounts); err != nil {
		return err
	}
	return c.checkMetadata(folders)
}

func wrongColumns(f *folder.Folder, stored []string) (names []string) {
	for i, column := range derivedColumns {
		if stored[i] != column.derive(f) {
			names = append(names, column.name)
		}
	}
	return names
}

func (tx *Tx) setChildCounts(counts []childCount) statement {
	return tx.builder().insert("child_counts", replacing("folder", "count"),
		uuids("folder", counts, func(c childCount) string { return c.folder }),
		numbers("count", counts, func(c childCount) int64 { return c.count }))
}

// checkStrays finds the rows of a table that belong to no folder.
func (c *derivedCheck) checkStrays(table, column, problem string) error {
	return c.tx.EachIDBatch(IDSource{table, column}, func(ids []string) error {
		var strays []string
		b := c.tx.builder()
		err := c.tx.exec(b.prepared("SELECT CAST(v.id AS text) FROM "+b.table(idColumn(ids))+
			" WHERE (SELECT 1 FROM folders f WHERE "+b.dialect.ofTenant("f")+" AND f.id = v.id) IS NULL",
			collectTexts(&strays)))
		if err != nil {
			return err
		}
		for _, id := range strays {
			c.report(id, "is not in the tree, but "+problem)
		}
		return mend(c, strays, c.tx.deleteByID(table, column))
	})
}
