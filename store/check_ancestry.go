package store

import (
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

// A Link is a folder's parent and ancestry, beside the ancestry of that parent.
type Link struct {
	ID, Parent               string
	Ancestry, ParentAncestry folder.Ancestry
	// Orphaned says that there is no such parent.
	Orphaned bool
}

// Links returns the link of each of the folders.
func (tx *Tx) Links(ids []string) (links []Link, err error) {
	b := tx.builder()
	selected := "CAST(f.id AS text), coalesce(CAST(f.parent AS text), ''), f.ancestry, " +
		"(SELECT p.ancestry FROM folders p WHERE " + b.dialect.ofTenant("p") + " AND p.id = f.parent) AS above"
	query := b.lookupJoin(b.table(idColumn(ids)), selected, "folders", "f.id = v.id")
	err = tx.query(b.prepared(query, func(row scanner) error {
		var link Link
		var above *string
		err := row.Scan(&link.ID, &link.Parent, (*string)(&link.Ancestry), &above)
		if above != nil {
			link.ParentAncestry = folder.Ancestry(*above)
		}
		link.Orphaned = above == nil && link.Parent != ""
		links = append(links, link)
		return err
	}))
	return links, err
}

// HasNode reports whether an ancestry ends in a node that the tenant has given out.
func (tx *Tx) HasNode(a folder.Ancestry) bool {
	return len(a) >= folder.NodeWidth &&
		strings.Trim(string(a.Node()), folder.NodeDigits) == "" &&
		a.Node() <= tx.LastNode()
}

// SharedNodes returns one folder for each node that several folders have.
func (tx *Tx) SharedNodes() (ids []string, err error) {
	node := "substr(f.ancestry, length(f.ancestry) - " + strconv.Itoa(folder.NodeWidth-1) + ")"
	err = tx.query(tx.builder().unprepared("SELECT max(CAST(f.id AS text)) FROM folders f"+
		" WHERE f.tenant = $1 GROUP BY "+node+
		" HAVING count(*) > 1 LIMIT "+strconv.Itoa(checkBatch), collectTexts(&ids)))
	return ids, err
}

// SetAncestries stores the links' ancestries, and changes nothing else. It forgets the folders that were loaded.
func (tx *WriteTx) SetAncestries(links []Link) error {
	tx.writes++
	err := tx.query(inChunks(links, func(links []Link) statement {
		b := tx.builder()
		v := b.table(
			uuids("id", links, func(l Link) string { return l.ID }),
			texts("ancestry", links, func(l Link) string { return string(l.Ancestry) }),
		)
		return b.updateFolders(v, "f.id = v.id", []string{"ancestry"}, []string{"v.ancestry"})
	})...)
	tx.cache.folders = nil
	return err
}
