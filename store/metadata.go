package store

import "cmp"

// metadataPrefix is the part of a value that the table folder_metadata indexes. A whole value may be
// too long for an index, so a query checks it against the folder's own row.
func metadataPrefix(value string) string { return firstRunes(value, 128) }

// A metadataEntry is a row of folder_metadata.
type metadataEntry struct{ folder, key, prefix string }

// metadataOnlyIn returns the entries of one state of a folder that another lacks. Either may be nil.
func metadataOnlyIn(f, other *Folder) (entries []metadataEntry) {
	if f == nil || len(f.Metadata) == 0 {
		return nil
	}
	others := cmp.Or(other, &Folder{}).Metadata
	for key, value := range f.Metadata {
		if prefix := metadataPrefix(value); prefix != metadataPrefix(others[key]) {
			entries = append(entries, metadataEntry{f.ID, key, prefix})
		}
	}
	return entries
}

func metadataColumns(entries []metadataEntry) []column {
	return []column{
		texts("name", entries, func(e metadataEntry) string { return e.key }),
		texts("prefix", entries, func(e metadataEntry) string { return e.prefix }),
		uuids("folder", entries, func(e metadataEntry) string { return e.folder }),
	}
}

func (tx *Tx) insertMetadata(entries []metadataEntry) statement {
	return tx.builder().insert("folder_metadata", "", metadataColumns(entries)...)
}

func (tx *Tx) deleteMetadata(entries []metadataEntry) statement {
	b := tx.builder()
	return b.deleteRows("folder_metadata", b.table(metadataColumns(entries)...), "f.name = v.name AND f.prefix = v.prefix AND f.folder = v.folder")
}
