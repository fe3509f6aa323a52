package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// metadataPrefix is the part of a value that the table folder_metadata indexes. A whole value may be
// too long for an index, so a query checks it against the folder's own row.
func metadataPrefix(value string) string { return folder.FirstRunes(value, 128) }

// A metadataEntry is a row of folder_metadata.
type metadataEntry struct{ folder, key, prefix string }

// metadataOnlyIn returns the entries of one state of a folder that another lacks. Either may be nil.
func metadataOnlyIn(f, other *folder.Folder) (entries []metadataEntry) {
	if f == nil || len(f.Metadata) == 0 {
		return nil
	}
	others := cmp.Or(other, &folder.Folder{}).Metadata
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
	return tx.builder().deleteRows("folder_metadata", metadataColumns(entries)...)
}

// metadataEquality returns a condition of the query that folder_metadata can answer, or nil.
func (q *Query) metadataEquality() (found *folderv1.Condition) {
	required(q.Filter, func(cond *folderv1.Condition) {
		isEquality := cond.GetField() == folderv1.Field_FIELD_METADATA && cond.GetOperator() == folderv1.Operator_OPERATOR_IN
		if isEquality && !cond.GetIgnoreCase() && !slices.Contains(cond.GetTexts(), "") {
			found = cmp.Or(found, cond)
		}
	})
	return found
}

// inMetadataIndex returns a test that every folder passes which has one of the condition's values.
func (c *compiler) inMetadataIndex(cond *folderv1.Condition) string {
	prefixes := texts("", cond.GetTexts(), metadataPrefix).texts
	return fmt.Sprintf(c.dialect.inQuery, "f.id",
		"SELECT m.folder FROM folder_metadata m WHERE m.tenant = $1 AND m.name = "+c.arg(cond.GetKey())+
			" AND "+in(c.builder, "m.prefix", "text", prefixes))
}
