package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// atPlace tests that the folder f has a parent, as text that is empty for the top, and a loose name. It
// repeats the expressions and the predicate of the index folders_place, so that no other index fits.
func atPlace(parent, name string) string {
	return "coalesce(CAST(f.parent AS text), '') = " + parent +
		" AND coalesce(f.loose_key, f.name_key) = " + name + " AND f.name <> ''"
}

// byPlace returns statements that between them cover the places. build gets a table of places, v.
func (tx *Tx) byPlace(places []folder.Place, build func(b *builder, v string) statement) []statement {
	return inChunks(places, func(places []folder.Place) statement {
		b := tx.builder()
		return build(b, b.table(
			texts("parent", places, func(p folder.Place) string { return p.Parent }),
			texts("name", places, func(p folder.Place) string { return p.Name }),
		))
	})
}

// FoldersAt returns the folders at each of the places, by id.
func (tx *Tx) FoldersAt(places []folder.Place) (map[folder.Place][]*folder.Folder, error) {
	found := make(map[folder.Place][]*folder.Folder, len(places))
	var wanted []folder.Place
	for _, place := range places {
		if _, seen := found[place]; seen {
			continue
		}
		ids, known := tx.cache.places[place]
		found[place] = nil
		for _, id := range ids {
			found[place] = append(found[place], tx.Folder(id))
		}
		if !known {
			wanted = append(wanted, place)
		}
	}
	if wanted == nil {
		return found, nil
	}
	var folders []*folder.Folder
	err := tx.query(tx.byPlace(wanted, func(b *builder, v string) statement {
		return b.prepared(b.lookupJoin(v, folderColumns, "folders", atPlace("v.parent", "v.name")), tx.collect(&folders))
	})...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(folders, folder.ByID)
	tx.remember(folders)
	for _, f := range folders {
		place := f.Place()
		found[place] = append(found[place], f)
	}
	for _, place := range wanted {
		set(&tx.cache.places, place, lists.Map(found[place], folder.ID))
	}
	return found, nil
}

// mostLevels is how many names LoadPlacesAlong follows at once.
const mostLevels = 12

// LoadPlacesAlong loads in one statement what FoldersAt will be asked for on a walk from a parent down some
// loose names. It does nothing if the first of those places is known.
func (tx *Tx) LoadPlacesAlong(parent string, names []string) error {
	if _, known := tx.cache.places[folder.Place{Parent: parent, Name: names[0]}]; known {
		return nil
	}
	return tx.query(tx.loadPlacesAlong(parent, names))
}

func (tx *Tx) loadPlacesAlong(parent string, names []string) statement {
	names = names[:min(len(names), mostLevels)]
	b := tx.builder()
	tables := []string{"level0 AS (SELECT " + b.typed(parent, "text") + " AS _id)"}
	var selects []string
	for i, name := range names {
		above, level := strconv.Itoa(i), strconv.Itoa(i+1)
		// SQLite would not look the result of a bare CAST up in the index, since that has an affinity.
		found := b.lookupJoin("level"+above+" v", folderColumns, "folders", atPlace("v._id || ''", b.arg(name)))
		tables = append(tables, "level"+level+" AS MATERIALIZED ("+found+")")
		selects = append(selects, "SELECT *, "+level+" FROM level"+level)
	}
	tx.cache.places.open(folder.Place{Parent: parent, Name: names[0]})
	sql := "WITH " + strings.Join(tables, ", ") + " " + strings.Join(selects, " UNION ALL ")
	return b.prepared(sql, func(row scanner) error {
		var level int
		f, err := scanFolder(row, &level)
		if err != nil {
			return err
		}
		set(&tx.cache.folders, f.ID, f)
		tx.cache.places.open(f.Place())
		tx.cache.places.replace(f, f)
		if level < len(names) {
			tx.cache.places.open(folder.Place{Parent: f.ID, Name: names[level]})
		}
		return tx.keep(f.Footprint())
	})
}

// A placeCache has the ids of all folders at some places, in order.
type placeCache map[folder.Place][]string

// open makes a place known, and empty unless it was known already.
func (c *placeCache) open(place folder.Place) { set(c, place, (*c)[place]) }

func (c placeCache) replace(before, after *folder.Folder) {
	if len(c) == 0 {
		return
	}
	if before != nil {
		place := before.Place()
		if i, found := slices.BinarySearch(c[place], before.ID); found {
			c[place] = slices.Delete(c[place], i, i+1)
		}
	}
	if after != nil {
		place := after.Place()
		if ids, known := c[place]; known {
			i, _ := slices.BinarySearch(ids, after.ID)
			c[place] = slices.Insert(ids, i, after.ID)
		}
	}
}

// occupants counts the folders at the place v. It stops early, since only 0, 1 and more matter.
func (b *builder) occupants() string {
	return "(SELECT count(*) FROM (SELECT 1 FROM folders f WHERE " + b.dialect.ofTenant("f") +
		" AND " + atPlace("v.parent", "v.name") + " LIMIT 2) s)"
}

// Occupancy counts the folders at each of the places. It may stop counting at 2.
func (tx *Tx) Occupancy(places []folder.Place) (map[folder.Place]int, error) {
	counts := map[folder.Place]int{}
	var unknown []folder.Place
	for _, place := range places {
		if ids, known := tx.cache.places[place]; known {
			counts[place] = len(ids)
		} else {
			unknown = append(unknown, place)
		}
	}
	if unknown == nil {
		return counts, nil
	}
	tx.reads.places = append(tx.reads.places, unknown...)
	return counts, tx.query(tx.byPlace(unknown, func(b *builder, v string) statement {
		counted := "(SELECT v.parent, v.name, " + b.occupants() + " AS n FROM " + v + b.dialect.fence + ") v"
		return b.prepared("SELECT v.parent, v.name, v.n FROM "+counted+" WHERE v.n > 0", func(row scanner) error {
			var place folder.Place
			var count int
			err := row.Scan(&place.Parent, &place.Name, &count)
			counts[place] = count
			return err
		})
	})...)
}

// loadVacantPlaces notes which of the new names no folder has yet. Put keeps those places true from there,
// so the usual create or rename needs no round trip of its own for Occupancy.
func (tx *Tx) loadVacantPlaces(names []NewName) []statement {
	return inChunks(names, func(names []NewName) statement {
		b := tx.builder()
		// SQLite would not look the result of a bare CAST up in the index, since that has an affinity.
		places := "(SELECT CAST(coalesce(v.parent, (SELECT r.parent FROM folders r WHERE " + b.dialect.ofTenant("r") +
			" AND r.id = v.renamed)) AS text) || '' AS parent, v.name FROM " + b.table(
			uuids("parent", names, func(n NewName) string { return n.Parent }),
			uuids("renamed", names, func(n NewName) string { return n.Renamed }),
			texts("name", names, func(n NewName) string { return folder.NormalizeName(n.Name) }),
		) + " LIMIT 1000000) v" // The limit keeps the planner from repeating the inner lookup.
		sql := "SELECT v.parent, v.name FROM " + places + " WHERE v.parent IS NOT NULL AND " + b.occupants() + " = 0"
		return b.prepared(sql, func(row scanner) error {
			var place folder.Place
			err := row.Scan(&place.Parent, &place.Name)
			set(&tx.cache.places, place, nil)
			return err
		})
	})
}

// idAtExactPath returns an expression for the id that Query.ExactPath selects, or null.
func (b *builder) idAtExactPath(names []string) string {
	id := "''"
	for _, name := range names {
		id = "(SELECT CASE WHEN count(*) = 1 THEN min(CAST(f.id AS text)) END" +
			" FROM folders f WHERE " + b.dialect.ofTenant("f") +
			" AND " + atPlace(id, b.arg(folder.NormalizeName(name))) + " AND f.name = " + b.arg(name) + ")"
	}
	return b.dialect.cast(id, "uuid")
}
