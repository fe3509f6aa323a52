package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// Image is one folder before and after a change. Either is nil where it did not exist.
type Image struct {
	Revision, Position int64
	Folder             string
	Before, After      *folder.Folder
	// On a side where the folder does not exist, its id may forward to the folder that it was merged into.
	BeforeForward, AfterForward string
}

// AddImage adds an image to the change that Record will make next.
func (tx *WriteTx) AddImage(image Image) {
	image.Revision = tx.Revision + 1
	tx.pending.images = append(tx.pending.images, image)
	tx.writes++
}

func (tx *Tx) insertImages(images []Image) statement {
	return tx.builder().insert("images", "",
		numbers("revision", images, func(i Image) int64 { return i.Revision }),
		numbers("position", images, func(i Image) int64 { return i.Position }),
		uuids("folder", images, func(i Image) string { return i.Folder }),
		texts("before_image", images, func(i Image) string { return toJSON(i.Before) }),
		texts("after_image", images, func(i Image) string { return toJSON(i.After) }),
		uuids("before_forward", images, func(i Image) string { return i.BeforeForward }),
		uuids("after_forward", images, func(i Image) string { return i.AfterForward }),
	)
}

const (
	imageRefColumns = "f.revision, f.position, CAST(f.folder AS text), coalesce(CAST(f.after_forward AS text), '')"
	imageColumns    = imageRefColumns + ", coalesce(CAST(f.before_forward AS text), ''), f.before_image, f.after_image"
)

// A damagedImageError says that an image's JSON cannot be read.
type damagedImageError struct {
	revision int64
	folder   string
	cause    error
}

func (e *damagedImageError) Error() string {
	return fmt.Sprintf("the record of folder %s at revision %d is damaged: %v", e.folder, e.revision, e.cause)
}

func scanImage(row scanner) (image Image, err error) {
	var before, after []byte
	err = row.Scan(
		&image.Revision, &image.Position, &image.Folder, &image.AfterForward, &image.BeforeForward, &before, &after)
	if err != nil {
		return image, err
	}
	if err := cmp.Or(json.Unmarshal(before, &image.Before), json.Unmarshal(after, &image.After)); err != nil {
		return image, &damagedImageError{image.Revision, image.Folder, err}
	}
	return image, nil
}

// ImageRange is the images of one change from a position up to, but without, another.
type ImageRange struct{ Revision, From, To int64 }

// WholeChange is the range of all of a change's images.
func WholeChange(revision int64) ImageRange { return ImageRange{Revision: revision, To: math.MaxInt64} }

// scanRanges selects from the images in each range.
func (tx *Tx) scanRanges(ranges []ImageRange, selected string, scan func(scanner) error) error {
	if len(ranges) == 0 {
		return nil
	}
	return tx.query(inChunks(ranges, func(ranges []ImageRange) statement {
		b := tx.builder()
		v := b.table(
			numbers("revision", ranges, func(r ImageRange) int64 { return r.Revision }),
			numbers("low", ranges, func(r ImageRange) int64 { return r.From }),
			numbers("high", ranges, func(r ImageRange) int64 { return r.To }),
		)
		const match = "f.revision = v.revision AND f.position >= v.low AND f.position < v.high"
		return b.unprepared(b.lookupJoin(v, selected, "images", match), scan)
	})...)
}

// Images returns the images in each range, by revision and in order.
func (tx *Tx) Images(ranges []ImageRange) (map[int64][]Image, error) {
	images := map[int64][]Image{}
	err := tx.scanRanges(ranges, imageColumns, func(row scanner) error {
		image, err := scanImage(row)
		images[image.Revision] = append(images[image.Revision], image)
		return cmp.Or(err, tx.keep(image.Before.Footprint()+image.After.Footprint()))
	})
	for _, list := range images {
		slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.Position, b.Position) })
	}
	return images, err
}

// ImageRef says which folder an image is of.
type ImageRef struct {
	Revision, Position int64
	Folder             string
	AfterForward       string
}

// ImageRefs is Images for a caller that needs no content. The refs are in order, oldest first.
func (tx *Tx) ImageRefs(ranges []ImageRange) (refs []ImageRef, err error) {
	err = tx.scanRanges(ranges, imageRefColumns, collectRefs(&refs))
	slices.SortFunc(refs, compareRefs)
	return refs, err
}

// ImageRefsOf returns the refs of the folders' images after one revision and through another, in order.
func (tx *Tx) ImageRefsOf(ids []string, after, through int64) (refs []ImageRef, err error) {
	err = tx.query(tx.selectImagesOf(ids, after, through, imageRefColumns, collectRefs(&refs))...)
	slices.SortFunc(refs, compareRefs)
	return refs, err
}

func collectRefs(refs *[]ImageRef) func(scanner) error {
	return func(row scanner) error {
		var ref ImageRef
		err := row.Scan(&ref.Revision, &ref.Position, &ref.Folder, &ref.AfterForward)
		*refs = append(*refs, ref)
		return err
	}
}

func compareRefs(a, b ImageRef) int {
	return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Position, b.Position))
}

// EachImageOf visits the images of the folders after one revision and through another. Each folder's
// come newest first. visit must not use the transaction.
func (tx *Tx) EachImageOf(ids []string, after, through int64, visit func(Image)) error {
	if len(ids) == 0 {
		return nil
	}
	return tx.query(tx.selectImagesOf(ids, after, through, imageColumns, func(row scanner) error {
		image, err := scanImage(row)
		if err == nil {
			visit(image)
		}
		return cmp.Or(err, tx.Hold(image.Before.Footprint())) // A visitor may keep what it has to restore.
	})...)
}

// selectImagesOf selects from the folders' images after one revision and through another, newest first. The
// first selected column must be the revision.
func (tx *Tx) selectImagesOf(
	ids []string, after, through int64, selected string, scan func(scanner) error,
) []statement {
	return inChunks(ids, func(ids []string) statement {
		b := tx.builder()
		v := b.table(idColumn(ids))
		// The revisions are compared together with the folder, so that no plan can read them by revision alone.
		match := "f.folder = v.id AND (f.folder, f.revision) > (v.id, " + b.typed(after, "bigint") + ")" +
			" AND f.revision + 0 <= " + b.typed(through, "bigint")
		return b.prepared(b.lookupJoin(v, selected, "images", match)+" ORDER BY 1 DESC", scan)
	})
}

// A Placement is where a folder stood for a stretch of history.
type Placement struct {
	// Until is the revision that ended the stretch, or Present.
	Until int64
	// Folder has an id, a parent and a name, and in the present an ancestry. It is nil if there was none.
	Folder *folder.Folder
}

// Present stands for a revision later than any.
const Present = math.MaxInt64

// Placements returns where each of the folders has stood from a revision on, oldest first. The last
// placement of each is the present one.
func (tx *Tx) Placements(ids []string, since int64) (map[string][]Placement, error) {
	placements := make(map[string][]Placement, len(ids))
	present := make(map[string]*folder.Folder, len(ids))
	folders := slices.DeleteFunc(slices.Clone(ids), folder.IsFileKey)
	statements := inChunks(folders, func(ids []string) statement {
		b := tx.builder()
		selected := "CAST(f.id AS text), coalesce(CAST(f.parent AS text), ''), f.name, f.ancestry"
		return b.prepared(b.lookupJoin(b.table(idColumn(ids)), selected, "folders", "f.id = v.id"), func(row scanner) error {
			f := &folder.Folder{}
			err := row.Scan(&f.ID, &f.Parent, &f.Name, (*string)(&f.Ancestry))
			present[f.ID] = f
			return err
		})
	})
	const selected = "f.revision, CAST(f.folder AS text), f.before_image"
	statements = append(statements, tx.selectImagesOf(folders, since, Present, selected, func(row scanner) error {
		id, placement, err := scanPlacement(row)
		placements[id] = append(placements[id], placement)
		return err
	})...)
	if err := tx.query(statements...); err != nil {
		return nil, err
	}
	for _, id := range folders {
		slices.Reverse(placements[id])
		placements[id] = append(placements[id], Placement{Until: Present, Folder: present[id]})
	}
	return placements, tx.addFilePlacements(placements, lists.Filter(ids, folder.IsFileKey), since)
}

// addFilePlacements adds where files stood just before and just after each of their filings. A holder's own
// moves are not history, so no more is known of them.
func (tx *Tx) addFilePlacements(placements map[string][]Placement, keys []string, since int64) error {
	err := tx.EachImageOf(keys, since, Present, func(image Image) {
		after := Placement{Until: image.Revision + 1, Folder: image.After}
		if placements[image.Folder] == nil {
			after.Until = Present
		}
		before := Placement{Until: image.Revision, Folder: image.Before}
		placements[image.Folder] = append(placements[image.Folder], after, before)
	})
	for _, key := range keys {
		placements[key] = slices.Clip(placements[key]) // This also gives a file without images an entry.
		slices.Reverse(placements[key])
	}
	return err
}

func scanPlacement(row scanner) (id string, p Placement, err error) {
	var image []byte
	if err := row.Scan(&p.Until, &id, &image); err != nil {
		return id, p, err
	}
	var place *struct {
		Parent string `json:"parent"`
		Name   string `json:"name"`
	}
	if err := json.Unmarshal(image, &place); err != nil {
		return id, p, &damagedImageError{p.Until, id, err}
	}
	if place != nil {
		p.Folder = &folder.Folder{ID: id, Parent: place.Parent, Name: place.Name}
	}
	return id, p, nil
}
