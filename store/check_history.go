package store

import "errors"

// ImageCounts returns how many images each change has, after one revision and through another.
func (tx *Tx) ImageCounts(after, through int64) (map[int64]int64, error) {
	counts, b := map[int64]int64{}, tx.builder()
	return counts, tx.query(b.unprepared("SELECT revision, count(*) FROM images"+
		" WHERE tenant = $1 AND revision > "+b.arg(after)+
		" AND revision <= "+b.arg(through)+" GROUP BY revision", func(row scanner) error {
		var revision, count int64
		err := row.Scan(&revision, &count)
		counts[revision] = count
		return err
	}))
}

// WithoutImages returns those of the ids that history does not mention.
func (tx *Tx) WithoutImages(ids []string) (unknown []string, err error) {
	b := tx.builder()
	err = tx.query(b.prepared("SELECT CAST(v.id AS text) FROM "+b.table(idColumn(ids))+
		" WHERE (SELECT 1 FROM images f WHERE "+b.dialect.ofTenant("f")+
		" AND f.folder = v.id ORDER BY f.folder, f.revision LIMIT 1) IS NULL", collectTexts(&unknown)))
	return unknown, err
}

// ReplayBackward is EachImageOf for all of the folders' history. It also visits the images that cannot
// be read, which have only their revision and folder.
func (tx *Tx) ReplayBackward(ids []string, visit func(image Image, damaged bool)) error {
	return tx.query(tx.selectImagesOf(ids, 0, Present, imageColumns, func(row scanner) error {
		image, err := scanImage(row)
		_, damaged := errors.AsType[*damagedImageError](err)
		if err != nil && !damaged {
			return err
		}
		visit(image, damaged)
		return nil
	})...)
}
