package store

import "github.com/folderd/folderd/internal/folder"

// Totals are the sums over a folder's subtree.
type Totals struct {
	// Descendants leaves the folder itself out, and Holds includes its own.
	Descendants, Holds int64
}

// Totals returns the totals of each of the folders, by its ancestry. It reads their subtrees once,
// however the folders nest.
func (tx *Tx) Totals(folders []*folder.Folder) (map[folder.Ancestry]*Totals, error) {
	totals := make(map[folder.Ancestry]*Totals, len(folders))
	for _, f := range folders {
		totals[f.Ancestry] = &Totals{}
	}
	var roots []folder.Ancestry
	for ancestry := range totals {
		if !hasAncestorIn(totals, ancestry) {
			roots = append(roots, ancestry)
		}
	}
	if roots == nil {
		return totals, nil
	}
	add := func(row scanner) error {
		var ancestry string
		var children, holds int64
		err := row.Scan(&ancestry, &children, &holds)
		for ancestor := range folder.Ancestry(ancestry).Upward() {
			if sum := totals[ancestor]; sum != nil {
				sum.Descendants += children
				sum.Holds += holds
			}
		}
		return err
	}
	large, err := tx.coversMuch(roots)
	if err != nil {
		return nil, err
	}
	b := tx.builder()
	if !large {
		selected := "f.ancestry, coalesce(" + childCountOf("f") + ", 0) AS children, CAST(coalesce(" + holdsOf("f") + ", 0) AS bigint) AS holds"
		return totals, tx.exec(b.prepared(b.lookupJoin(b.table(ancestryColumn(roots)), selected, "folders", withinAncestry), add))
	}
	// Most folders have no children and no holds, so the rows that add anything are far fewer than all.
	ancestryOf := func(id string) string {
		return "coalesce((SELECT f.ancestry FROM folders f WHERE f.tenant = " + sameTenant + " AND f.id = " + id + "), '')"
	}
	return totals, tx.exec(
		b.prepared("SELECT "+ancestryOf("n.folder")+", n.count, 0 FROM child_counts n WHERE n.tenant = $1", add),
		b.prepared("SELECT "+ancestryOf("h.home")+", 0, h.count FROM holds h WHERE h.tenant = $1", add))
}

const withinAncestry = "f.ancestry >= v.ancestry AND f.ancestry < v.ancestry || '" + folder.PastDigits + "'"

func hasAncestorIn(totals map[folder.Ancestry]*Totals, ancestry folder.Ancestry) bool {
	for ancestor := range ancestry.Parent().Upward() {
		if totals[ancestor] != nil {
			return true
		}
	}
	return false
}

// coversMuch reports whether some subtrees hold over a twentieth of the folders that the tenant has had.
func (tx *Tx) coversMuch(roots []folder.Ancestry) (bool, error) {
	b, much := tx.builder(), tx.nodes/20+1
	below := b.lookupJoin(b.table(ancestryColumn(roots)), "1 AS one", "folders", belowAncestry)
	var count int64
	err := tx.flushAndExec(b.prepared("SELECT count(*) FROM ("+below+" LIMIT "+b.count(much)+") s", into(&count)))
	return count == much, err
}
