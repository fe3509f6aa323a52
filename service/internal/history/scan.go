package history

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// maxScanned ends a page early, so that a search of a long history never runs out of time.
const maxScanned = 200_000

// scan fills the page with the changes that touch the folder to look under, or what the caller reviews.
func (l *changeListing) scan() error {
	m, err := l.newMatcher()
	if err != nil {
		return err
	}
	q := l.query
	q.Limit = max(l.limit+1, 200)
	var scanned int64
	for {
		records, err := l.view.Tx.Changes(q)
		if err != nil || len(records) == 0 {
			return err
		}
		for len(records) > 0 {
			if scanned > maxScanned {
				l.nextBefore = q.Before
				return nil
			}
			batch, images := m.nextBatch(records)
			if err := l.scanBatch(m, batch); err != nil || l.full() {
				return err
			}
			q.Before = batch[len(batch)-1].Revision
			records = records[len(batch):]
			scanned += images
		}
	}
}

// newMatcher returns the matcher of the images that the listing asks for.
func (l *changeListing) newMatcher() (*matcher, error) {
	m := &matcher{
		view:   l.view,
		sight:  l.sight,
		under:  l.under,
		since:  l.query.After,
		from:   l.from,
		enough: l.perChange + 1,
	}
	if l.under == "" || l.query.Since == nil {
		return m, nil
	}
	last, err := firstChange(l.view, store.ChangeQuery{Until: l.query.Since, After: l.query.After})
	if last != nil {
		m.since = last.Revision
	}
	return m, err
}

// scanBatch adds those of the changes that match to the page.
func (l *changeListing) scanBatch(m *matcher, records []*store.Change) error {
	matches, err := m.matchBatch(records)
	if err != nil {
		return err
	}
	for _, record := range records {
		switch found := matches[record.Revision]; {
		case found != nil:
			l.found = append(l.found, l.matchingImages(record, found))
		case !m.mustLookInto(record) && (owns(l.view.Caller, record) || !isAccessChange(record)):
			l.found = append(l.found, l.firstImages(record))
		}
	}
	return nil
}

// followFolder fills the page with the changes to one folder, and the moves that carried it along.
func (l *changeListing) followFolder() error {
	m, err := l.newMatcher()
	if err != nil {
		return err
	}
	refs, err := refsConcerning(l.view.Tx, l.folder, l.query.After)
	if err != nil {
		return err
	}
	revisions := slices.Sorted(maps.Keys(refs))
	slices.Reverse(revisions)
	q := l.query
	for q.Revisions = range slices.Chunk(revisions, 200) {
		q.Limit = len(q.Revisions)
		records, err := l.view.Tx.Changes(q)
		if err != nil {
			return err
		}
		var candidates []store.ImageRef
		for _, record := range records {
			candidates = append(candidates, refs[record.Revision]...)
		}
		matches := map[int64][]match{}
		if err := m.matchRefs(records, candidates, matches); err != nil {
			return err
		}
		for _, record := range records {
			if found := matches[record.Revision]; found != nil {
				l.found = append(l.found, l.matchingImages(record, found))
			}
		}
		if l.full() {
			break
		}
	}
	return nil
}

// refsConcerning returns, for each revision after one, a folder's image, or else those that moved a folder above it.
func refsConcerning(tx *store.Tx, id string, after int64) (map[int64][]store.ImageRef, error) {
	past := newTimeline(after)
	if err := past.load(tx, id); err != nil {
		return nil, err
	}
	ids := lists.Filter(slices.Collect(maps.Keys(past.placements)), func(id string) bool { return id != folder.Top.ID })
	refs, err := tx.ImageRefsOf(ids, after, store.Present)
	concerning := map[int64][]store.ImageRef{}
	for _, ref := range refs {
		moved := past.effectOf(ref).Moves()
		if moved && ref.Folder != id && slices.Contains(past.lineage(ref.Revision, id), ref.Folder) {
			concerning[ref.Revision] = append(concerning[ref.Revision], ref)
		}
	}
	for _, ref := range refs {
		if ref.Folder == id {
			concerning[ref.Revision] = []store.ImageRef{ref}
		}
	}
	return concerning, err
}
