package store

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
)

// A folder, f, is at the place v if it has that parent and passes one of these tests. Each has an index.
const (
	foldedNameMatches = " AND f.name_key = v.name AND f.name_key <> '' AND f.loose_key IS NULL"
	looseNameMatches  = " AND f.loose_key = v.name"
)

// byPlace returns statements that between them cover the places. The top needs another test than a
// parent does, so build gets that test along with its table of places.
func (tx *Tx) byPlace(places []folder.Place, build func(b *builder, v, hasParent string) statement) []statement {
	var atTop, below []folder.Place
	for _, place := range places {
		if place.Parent == "" {
			atTop = append(atTop, place)
		} else {
			below = append(below, place)
		}
	}
	statements := func(places []folder.Place, hasParent string) []statement {
		return inChunks(places, func(places []folder.Place) statement {
			b := tx.builder()
			v := b.table(uuids("parent", places, func(p folder.Place) string { return p.Parent }), texts("name", places, func(p folder.Place) string { return p.Name }))
			return build(b, v, hasParent)
		})
	}
	return append(statements(atTop, "f.parent IS NULL"), statements(below, "f.parent = v.parent")...)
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
	err := tx.flushAndExec(tx.byPlace(wanted, func(b *builder, v, hasParent string) statement {
		return b.prepared(b.lookupJoin(v, folderColumns, "folders", hasParent+foldedNameMatches)+" UNION ALL "+
			b.lookupJoin(v, folderColumns, "folders", hasParent+looseNameMatches), tx.collect(&folders))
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
func occupants(hasParent string) string {
	count := func(nameMatches string) string {
		return "(SELECT count(*) FROM (SELECT 1 FROM folders f WHERE f.tenant = " + sameTenant + " AND " + hasParent + nameMatches + " LIMIT 2) s)"
	}
	return count(foldedNameMatches) + " + " + count(looseNameMatches)
}

const selectPlace = "SELECT coalesce(CAST(v.parent AS text), ''), v.name FROM "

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
	return shared, tx.flushAndExec(tx.byPlace(unknown, func(b *builder, v, hasParent string) statement {
		return b.prepared(selectPlace+v+" WHERE "+occupants(hasParent)+" > 1", func(row scanner) error {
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
		places := "(SELECT coalesce(v.parent, (SELECT r.parent FROM folders r WHERE r.tenant = " + sameTenant + " AND r.id = v.renamed)) AS parent, v.name FROM " + b.table(
			uuids("parent", names, func(n NewName) string { return n.Parent }),
			uuids("renamed", names, func(n NewName) string { return n.Renamed }),
			texts("name", names, func(n NewName) string { return folder.NormalizeName(n.Name) }),
		) + " LIMIT 1000000) v" // The limit keeps the planner from repeating the inner lookup.
		return b.prepared(selectPlace+places+" WHERE v.parent IS NOT NULL AND "+occupants("f.parent = v.parent")+" = 0", func(row scanner) error {
			var place folder.Place
			err := row.Scan(&place.Parent, &place.Name)
			set(&tx.cache.occupants, place, 0)
			return err
		})
	})
}

// idAtExactPath returns an expression for the id that Query.ExactPath selects, or null.
func (b *builder) idAtExactPath(names []string) (id string) {
	for _, name := range names {
		hasParent := "p.parent = " + id
		if id == "" {
			hasParent = "p.parent IS NULL"
		}
		id = "(SELECT CASE WHEN count(*) = 1 THEN " + b.dialect.cast("min(CAST(p.id AS text))", "uuid") + " END FROM folders p WHERE p.tenant = " + sameTenant + " AND " +
			hasParent + " AND p.name_key = " + b.arg(folder.Fold(name)) + " AND p.name_key <> '' AND p.name = " + b.arg(name) + ")"
	}
	return id
}
