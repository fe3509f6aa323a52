package store

import (
	"slices"
	"strings"
)

// Folder is a stored folder. One that a Tx has returned or been given must not be modified.
//
// Its JSON form is how history stores it.
type Folder struct {
	ID          string   `json:"id"`
	Parent      string   `json:"parent,omitempty"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Version     int64    `json:"version"`
	CreatedAt   int64    `json:"created_at"`
	CreatedBy   string   `json:"created_by"`
	UpdatedAt   int64    `json:"updated_at"`
	UpdatedBy   string   `json:"updated_by"`
	Ancestry    Ancestry `json:"-"`
}

const folderColumns = "f.id::text AS id, coalesce(f.parent::text, ''), f.name, f.description, f.tags, f.version, " +
	"f.created_at, f.created_by, f.updated_at, f.updated_by, f.ancestry"

func scanFolder(row scanner, more ...any) (*Folder, error) {
	var f Folder
	var tags string
	err := row.Scan(append([]any{
		&f.ID, &f.Parent, &f.Name, &f.Description, &tags, &f.Version,
		&f.CreatedAt, &f.CreatedBy, &f.UpdatedAt, &f.UpdatedBy, (*string)(&f.Ancestry),
	}, more...)...)
	if tags != "" {
		f.Tags = strings.Split(tags[1:len(tags)-1], "\n")
	}
	return &f, err
}

func joinTags(tags ...string) string {
	if len(tags) == 0 {
		return ""
	}
	return "\n" + strings.Join(tags, "\n") + "\n"
}

func collect(folders *[]*Folder) func(scanner) error {
	return func(row scanner) error {
		f, err := scanFolder(row)
		*folders = append(*folders, f)
		return err
	}
}

// Load makes the folders with these ids available to Folder.
func (tx *Tx) Load(ids ...string) error { return tx.exec(tx.loadFolders(ids)...) }

// Folder returns a folder that was loaded or written, or nil if there is none with this id.
func (tx *Tx) Folder(id string) *Folder { return tx.folders[id] }

func (tx *Tx) loadFolders(ids []string) []statement {
	var unknown []string
	for _, id := range ids {
		if _, known := tx.folders[id]; !known && id != "" {
			tx.folders[id] = nil
			unknown = append(unknown, id)
		}
	}
	if unknown == nil {
		return nil
	}
	b := tx.builder()
	return []statement{b.prepared(b.lookupJoin(b.table(column{name: "id", texts: unknown}), folderColumns, "folders", "f.id = v.id::uuid"),
		func(row scanner) error {
			f, err := scanFolder(row)
			tx.folders[f.ID] = f
			return err
		})}
}

// Place is a name, in its Loose form, under a parent.
type Place struct{ Parent, Name string }

// Place returns where the folder is.
func (f *Folder) Place() Place { return Place{f.Parent, NormalizeName(f.Name)} }

// FoldersAt returns the folders at each of the places, by id.
func (tx *Tx) FoldersAt(places []Place) (map[Place][]*Folder, error) {
	found := make(map[Place][]*Folder, len(places))
	byParent := map[string][]Place{} // the top needs another test than a parent does
	for _, place := range places {
		if _, seen := found[place]; !seen {
			found[place] = nil
			test := "f.parent = v.parent::uuid"
			if place.Parent == "" {
				test = "f.parent IS NULL"
			}
			byParent[test] = append(byParent[test], place)
		}
	}
	var folders []*Folder
	var statements []statement
	for test, places := range byParent {
		b := tx.builder()
		v := b.table(texts("parent", places, func(p Place) string { return p.Parent }), texts("name", places, func(p Place) string { return p.Name }))
		statements = append(statements, b.prepared(
			b.lookupJoin(v, folderColumns, "folders", test+" AND f.name_key = v.name AND f.name_key <> ''")+" UNION ALL "+
				b.lookupJoin(v, folderColumns, "folders", test+" AND f.trimmed_key = v.name"), collect(&folders)))
	}
	if statements == nil {
		return found, nil
	}
	if err := tx.flushAndExec(statements...); err != nil {
		return nil, err
	}
	slices.SortFunc(folders, func(a, b *Folder) int { return strings.Compare(a.ID, b.ID) })
	for _, f := range folders {
		tx.folders[f.ID] = f
		found[f.Place()] = append(found[f.Place()], f)
	}
	return found, nil
}

// ChildCounts returns how many children each of the folders has.
func (tx *Tx) ChildCounts(ids []string) (map[string]int64, error) {
	counts := map[string]int64{}
	if len(ids) == 0 {
		return counts, nil
	}
	b := tx.builder()
	return counts, tx.flushAndExec(b.prepared(
		"SELECT v.id, (SELECT count(*) FROM folders f WHERE f.tenant = $1 AND f.parent = v.id::uuid) FROM "+b.table(column{name: "id", texts: ids}),
		func(row scanner) error {
			var id string
			var count int64
			err := row.Scan(&id, &count)
			counts[id] = count
			return err
		}))
}

const belowAncestry = "f.ancestry > v.ancestry AND f.ancestry < v.ancestry || '" + pastDigits + "'"

func ancestryColumn(keys []Ancestry) column {
	return texts("ancestry", keys, func(k Ancestry) string { return string(k) })
}

// Descendants returns every folder below the keys, which must not overlap, parents first.
func (tx *Tx) Descendants(keys []Ancestry) ([]*Folder, error) {
	var folders []*Folder
	b := tx.builder()
	err := tx.flushAndExec(b.prepared(b.lookupJoin(b.table(ancestryColumn(keys)), folderColumns, "folders", belowAncestry), collect(&folders)))
	slices.SortFunc(folders, func(a, b *Folder) int { return strings.Compare(string(a.Ancestry), string(b.Ancestry)) })
	return folders, err
}

// Walk returns, depth first, the next folders within root that come after a key.
func (tx *Tx) Walk(root, after Ancestry, limit int) ([]*Folder, error) {
	var folders []*Folder
	b := tx.builder()
	from := "f.ancestry >= " + b.arg(string(max(root, after+"!"))) // "!" sorts before every digit
	err := tx.flushAndExec(b.unprepared("SELECT "+folderColumns+" FROM folders f WHERE f.tenant = $1 AND "+from+
		" AND f.ancestry < "+b.arg(string(root)+pastDigits)+" ORDER BY f.ancestry LIMIT "+b.count(int64(limit)), collect(&folders)))
	return folders, err
}

// FirstDeeperThan returns the first of the keys with a descendant deeper than depth, or "".
func (tx *Tx) FirstDeeperThan(keys []Ancestry, depth int) (Ancestry, error) {
	var key string
	b := tx.builder()
	err := tx.flushAndExec(b.prepared("SELECT v.ancestry FROM "+b.table(ancestryColumn(keys))+
		" WHERE (SELECT max(length(f.ancestry)) FROM folders f WHERE f.tenant = $1 AND "+belowAncestry+") > "+b.arg(depth*nodeWidth)+" LIMIT 1", into(&key)))
	return Ancestry(key), err
}

// Tombstones returns the last parent of each of the ids that was ever deleted.
func (tx *Tx) Tombstones(ids []string) (map[string]string, error) {
	parents := map[string]string{}
	if len(ids) == 0 {
		return parents, nil
	}
	b := tx.builder()
	lookup := b.prepared(b.lookupJoin(b.table(column{name: "id", texts: ids}), "f.id::text, coalesce(f.parent::text, '')", "tombstones", "f.id = v.id::uuid"),
		func(row scanner) error {
			var id, parent string
			err := row.Scan(&id, &parent)
			parents[id] = parent
			return err
		})
	if len(tx.pending.tombstones) == 0 {
		return parents, tx.exec(lookup)
	}
	return parents, tx.flushAndExec(lookup)
}
