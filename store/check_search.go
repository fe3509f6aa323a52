package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

const (
	// sampledTrigrams is how many trigrams of a text are looked up in SQLite's index, which keeps no text
	// to compare with.
	sampledTrigrams = 16
	// trigramWindow is how many neighbouring rows of that index are checked at once. To seek one row under
	// a common trigram costs about as much as to read thousands in order.
	trigramWindow = 4096
)

func folderID(f *folder.Folder) string { return f.ID }

func (c *derivedCheck) checkSearchIndex() error {
	if c.tx.store.dialect.textsByTrigger {
		return c.checkTrigrams()
	}
	if err := c.tx.EachIDBatch(FolderIDs, c.checkSearchTexts); err != nil {
		return err
	}
	return c.checkStrays("folder_texts", "id", "has a search text")
}

// checkSearchTexts compares the texts that PostgreSQL keeps with the folders.
func (c *derivedCheck) checkSearchTexts(ids []string) error {
	folders, err := c.load(ids)
	if err != nil {
		return err
	}
	var wrong []string
	b := c.tx.builder()
	v := b.table(uuids("id", folders, folderID), texts("body", folders, searchBody))
	err = c.tx.exec(b.prepared("SELECT CAST(v.id AS text) FROM "+v+
		" WHERE (SELECT t.body FROM folder_texts t WHERE "+b.dialect.ofTenant("t")+
		" AND t.id = v.id) IS DISTINCT FROM v.body", collectTexts(&wrong)))
	if err != nil {
		return err
	}
	return c.wrongSearchTexts(wrong, c.tx.insertTexts(replacing("id", "body")))
}

// checkTrigrams looks for each folder in SQLite's index.
func (c *derivedCheck) checkTrigrams() error {
	var windows [][2]int64
	b := c.tx.builder()
	err := c.tx.exec(b.unprepared("SELECT min(seq), max(seq) FROM folders INDEXED BY folders_id"+
		" WHERE tenant = $1 GROUP BY seq / "+b.arg(trigramWindow),
		func(row scanner) error {
			var first, last int64
			err := row.Scan(&first, &last)
			windows = append(windows, [2]int64{first, last})
			return err
		}))
	if err != nil {
		return err
	}
	for _, window := range windows {
		wrong, err := c.lackingTrigrams(window[0], window[1])
		if err != nil {
			return err
		}
		if err := c.wrongSearchTexts(wrong, c.tx.replaceTrigrams); err != nil {
			return err
		}
		if err := c.tx.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// lackingTrigrams returns the folders, in a range of rows, that the index does not list under all of their
// sampled trigrams.
func (c *derivedCheck) lackingTrigrams(first, last int64) ([]string, error) {
	unseen := map[string]map[int64]string{} // by trigram and then by row, the id of a folder
	b := c.tx.builder()
	err := c.tx.exec(b.prepared("SELECT "+folderColumns+", f.seq FROM folders f"+
		" WHERE f.tenant = $1 AND f.seq BETWEEN "+b.arg(first)+" AND "+b.arg(last),
		func(row scanner) error {
			var seq int64
			f, err := scanFolder(row, &seq)
			for _, trigram := range trigramSample(f) {
				if unseen[trigram] == nil {
					unseen[trigram] = map[int64]string{}
				}
				unseen[trigram][seq] = f.ID
			}
			return err
		}))
	if err != nil {
		return nil, err
	}
	err = c.tx.exec(inChunks(slices.Sorted(maps.Keys(unseen)), func(trigrams []string) statement {
		b := c.tx.builder()
		return b.prepared("SELECT v.trigram, t.rowid FROM "+b.table(column{name: "trigram", texts: trigrams})+
			" CROSS JOIN folder_texts t WHERE t.folder_texts MATCH v.trigram"+
			" AND t.rowid BETWEEN "+b.arg(first)+" AND "+b.arg(last),
			func(row scanner) error {
				var trigram string
				var seq int64
				err := row.Scan(&trigram, &seq)
				delete(unseen[trigram], seq)
				return err
			})
	})...)
	var ids []string
	for _, rows := range unseen {
		ids = slices.AppendSeq(ids, maps.Values(rows))
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// trigramSample returns trigrams from all through a folder's search text, each as a query of SQLite's index.
func trigramSample(f *folder.Folder) (trigrams []string) {
	runes := []rune(searchBody(f))
	count := len(runes) - 2
	for i, n := 0, min(count, sampledTrigrams); i < n; i++ {
		start := i * (count - 1) / max(n-1, 1)
		trigrams = append(trigrams, `"`+strings.ReplaceAll(string(runes[start:start+3]), `"`, `""`)+`"`)
	}
	return trigrams
}

func (tx *Tx) replaceTrigrams(folders []*folder.Folder) statement {
	b := tx.builder()
	v := b.table(uuids("id", folders, folderID), texts("body", folders, searchBody))
	return b.prepared("INSERT OR REPLACE INTO folder_texts (rowid, body) "+
		b.lookupJoin(v, "f.seq, v.body", "folders", "f.id = v.id"), nil)
}

// wrongSearchTexts reports the folders, and mends their texts with rewrite.
func (c *derivedCheck) wrongSearchTexts(ids []string, rewrite func([]*folder.Folder) statement) error {
	folders, err := c.load(ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		c.report(id, "has a wrong search text")
	}
	return mend(c, folders, rewrite)
}

// load returns folders that are known to be in the tree.
func (c *derivedCheck) load(ids []string) (folders []*folder.Folder, err error) {
	err = c.tx.Load(ids...)
	for _, id := range ids {
		folders = append(folders, c.tx.Folder(id))
	}
	return folders, err
}
