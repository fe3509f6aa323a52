package store

import (
	"fmt"

	"github.com/folderd/folderd/internal/folder"
)

const metadataEntryColumns = "f.name, f.prefix, CAST(f.folder AS text)"

func collectMetadata(entries *[]metadataEntry) func(scanner) error {
	return func(row scanner) error {
		var e metadataEntry
		err := row.Scan(&e.key, &e.prefix, &e.folder)
		*entries = append(*entries, e)
		return err
	}
}

// checkMetadata finds the entries that the index of metadata lacks.
func (c *derivedCheck) checkMetadata(folders []*folder.Folder) error {
	var expected, missing []metadataEntry
	for _, f := range folders {
		expected = append(expected, metadataOnlyIn(f, nil)...)
	}
	err := c.tx.exec(inChunks(expected, func(entries []metadataEntry) statement {
		b := c.tx.builder()
		return b.prepared("SELECT v.name, v.prefix, CAST(v.folder AS text) FROM "+b.table(metadataColumns(entries)...)+
			" WHERE (SELECT 1 FROM folder_metadata f WHERE "+b.dialect.ofTenant("f")+
			" AND f.name = v.name AND f.prefix = v.prefix AND f.folder = v.folder) IS NULL",
			collectMetadata(&missing))
	})...)
	if err != nil {
		return err
	}
	for _, e := range missing {
		c.report(e.folder, fmt.Sprintf("is missing from the index of the metadata key %q", e.key))
	}
	return mend(c, missing, c.tx.insertMetadata)
}

// checkStrayMetadata finds the entries in the index of metadata that no folder has.
func (c *derivedCheck) checkStrayMetadata() error {
	tx := c.tx
	for last := (metadataEntry{}); ; {
		var entries, strays []metadataEntry
		b, later := tx.builder(), always
		if last.folder != "" {
			later = "(f.name, f.prefix, f.folder) > (" +
				b.arg(last.key) + ", " + b.arg(last.prefix) + ", " + b.typed(last.folder, "uuid") + ")"
		}
		err := tx.exec(b.unprepared("SELECT "+metadataEntryColumns+
			" FROM folder_metadata f WHERE f.tenant = $1 AND "+later+
			" ORDER BY f.name, f.prefix, f.folder LIMIT "+b.count(checkBatch), collectMetadata(&entries)))
		if err != nil || entries == nil {
			return err
		}
		if err := tx.Load(texts("", entries, func(e metadataEntry) string { return e.folder }).texts...); err != nil {
			return err
		}
		for _, e := range entries {
			if f := tx.Folder(e.folder); f == nil || metadataPrefix(f.Metadata[e.key]) != e.prefix {
				strays = append(strays, e)
				c.report(e.folder,
					fmt.Sprintf("is indexed under a value of the metadata key %q that it does not have", e.key))
			}
		}
		if err := mend(c, strays, tx.deleteMetadata); err != nil {
			return err
		}
		tx.cache, last = txCache{}, entries[len(entries)-1]
	}
}
