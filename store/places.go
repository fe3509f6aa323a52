package store

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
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
	err := tx.flushAndExec(tx.byPlace(wanted, func(b *builder, v string) statement {
		return b.prepared(b.lookupJoin(v, folderColumns, "folders", atPlace("v.parent", "v.name")), tx.collect(&folders))
	})...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(folders, folder.ByID)
	tx.Remember(folders)
	for _, f := range folders {
		place := f.Place()
		found[place] = append(found[place], f)
	}
	if tx.cache.places != nil {
		for _, place := range wanted {
			tx.cache.places[place] = texts("", found[place], folderID).texts
		}
	}
	return found, nil
}

// KeepPlaces makes FoldersAt remember its answers, and Put keep them true, until the next Flush. That
// spares a plan of many steps the round trips of following each step's paths.
func (tx *Tx) KeepPlaces() { tx.cache.places = placeCache{} }

// A placeCache has the ids of all folders at some places, in order.
type placeCache map[folder.Place][]string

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
var occupants = "(SELECT count(*) FROM (SELECT 1 FROM folders f WHERE f.tenant = " + sameTenant +
	" AND " + atPlace("v.parent", "v.name") + " LIMIT 2) s)"

const selectPlace = "SELECT v.parent, v.name FROM "

// SharedPlaces reports which of the places hold more than one folder.
func (tx *Tx) SharedPlaces(places []folder.Place) (map[folder.Place]bool, error) {
	shared := map[folder.Place]bool{}
	var unknown []folder.Place
	for _, place := range places {
		if count, known := tx.cache.occupants[place]; !known {
			unknown = append(unknown, place)
		} else if count > 1 {
			shared[place] = true
		}
	}
	if unknown == nil {
		return shared, nil
	}
	return shared, tx.flushAndExec(tx.byPlace(unknown, func(b *builder, v string) statement {
		return b.prepared(selectPlace+v+" WHERE "+occupants+" > 1", func(row scanner) error {
			var place folder.Place
			err := row.Scan(&place.Parent, &place.Name)
			shared[place] = true
			return err
		})
	})...)
}

// loadVacantPlaces notes which of the new names no folder has yet. Put keeps the count from there,
// so the usual create or rename needs no round trip of its own for SharedPlaces.
func (tx *Tx) loadVacantPlaces(names []NewName) []statement {
	return inChunks(names, func(names []NewName) statement {
		b := tx.builder()
		places := "(SELECT CAST(coalesce(v.parent, (SELECT r.parent FROM folders r WHERE r.tenant = " + sameTenant + " AND r.id = v.renamed)) AS text) AS parent, v.name FROM " + b.table(
			uuids("parent", names, func(n NewName) string { return n.Parent }),
			uuids("renamed", names, func(n NewName) string { return n.Renamed }),
			texts("name", names, func(n NewName) string { return folder.NormalizeName(n.Name) }),
		) + " LIMIT 1000000) v" // The limit keeps the planner from repeating the inner lookup.
		return b.prepared(selectPlace+places+" WHERE v.parent IS NOT NULL AND "+occupants+" = 0", func(row scanner) error {
			var place folder.Place
			err := row.Scan(&place.Parent, &place.Name)
			set(&tx.cache.occupants, place, 0)
			return err
		})
	})
}

// idAtExactPath returns an expression for the id that Query.ExactPath selects, or null.
func (b *builder) idAtExactPath(names []string) string {
	id := "''"
	for _, name := range names {
		id = "(SELECT CASE WHEN count(*) = 1 THEN min(CAST(f.id AS text)) END FROM folders f WHERE f.tenant = " +
			sameTenant + " AND " + atPlace(id, b.arg(folder.NormalizeName(name))) + " AND f.name = " + b.arg(name) + ")"
	}
	return b.dialect.cast(id, "uuid")
}
