package history

import (
	"slices"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

const (
	// scanBatch is how many images a scan of history looks at in one go.
	scanBatch = 5000
	// maxScanned ends a page early, so that a search of a long history never runs out of time.
	maxScanned = 200_000
)

// scan fills the page with the changes that touch the folder to look under, or what the caller reviews.
func (l *changeListing) scan() error {
	since, err := l.scanStart()
	if err != nil {
		return err
	}
	q, scanned := l.query, int64(0)
	q.Limit = max(l.limit+1, 200)
	for {
		changes, err := l.view.Tx.Changes(q)
		if err != nil || len(changes) == 0 {
			return err
		}
		for len(changes) > 0 {
			if scanned > maxScanned {
				l.nextBefore = q.Before
				return nil
			}
			n, images := l.nextBatch(changes)
			if err := l.scanChanges(changes[:n], since); err != nil {
				return err
			}
			if len(l.found) > l.limit {
				l.found, l.nextBefore = l.found[:l.limit], l.found[l.limit].change.Revision+1
				return nil
			}
			q.Before, changes, scanned = changes[n-1].Revision, changes[n:], scanned+images
		}
	}
}

// scanStart returns the revision from which a folder counts as having been under another.
func (l *changeListing) scanStart() (int64, error) {
	if l.under == "" || l.query.Since == nil {
		return l.query.After, nil
	}
	last, err := firstChange(l.view, store.ChangeQuery{Until: l.query.Since, After: l.query.After})
	if last == nil {
		return l.query.After, err
	}
	return last.Revision, err
}

// nextBatch returns how many of the changes to scan together, and about how much work they are.
func (l *changeListing) nextBatch(changes []*store.Change) (n int, images int64) {
	for _, change := range changes {
		size := 1 + change.Size()
		if l.query.Folder != "" || !l.mustLookInto(change) {
			size = 1
		}
		if n > 0 && images+size > scanBatch {
			break
		}
		n, images = n+1, images+size
	}
	return n, images
}

func (l *changeListing) mustLookInto(change *store.Change) bool {
	return l.under != "" || !owns(l.view, change) && !l.view.Rights.Top.Has(access.SeesPast)
}

// scanChanges adds those of the changes that match to the page. Several changes fit one batch, and a
// single one may take many.
func (l *changeListing) scanChanges(changes []*store.Change, since int64) error {
	if l.under == "" {
		since = changes[len(changes)-1].Revision - 1
	}
	matches, open := map[int64][]int64{}, lists.Filter(changes, l.mustLookInto)
	for from := l.from; len(open) > 0; from += scanBatch {
		if from == l.from+scanBatch { // The first batch of a large change has not been enough.
			done, err := l.matchCandidates(open[0], from, since, matches)
			if err != nil {
				return err
			}
			if done {
				break
			}
		}
		if err := l.matchImages(open, from, since, matches); err != nil {
			return err
		}
		open = lists.Filter(open, func(change *store.Change) bool {
			return l.query.Folder == "" && from+scanBatch < change.Size() && int64(len(matches[change.Revision])) <= l.perChange
		})
	}
	for _, change := range changes {
		switch positions := matches[change.Revision]; {
		case positions != nil:
			l.found = append(l.found, l.imagesAt(change, positions))
		case !l.mustLookInto(change) && (owns(l.view, change) || !isAccessChange(change)):
			l.found = append(l.found, l.firstImages(change))
		}
	}
	return nil
}

// matchImages looks at one batch of each change's images, and adds the positions of those that match.
func (l *changeListing) matchImages(changes []*store.Change, from, since int64, matches map[int64][]int64) error {
	ranges := lists.Map(changes, func(change *store.Change) store.ImageRange {
		return store.ImageRange{Revision: change.Revision, From: from, To: from + scanBatch}
	})
	refs, err := l.view.Tx.ImageRefs(ranges, l.query.Folder)
	if err != nil {
		return err
	}
	return l.matchRefs(changes, refs, since, matches)
}

// matchRefs adds the positions of those of the changes' images that match.
func (l *changeListing) matchRefs(changes []*store.Change, refs []store.ImageRef, since int64, matches map[int64][]int64) error {
	v, owned := l.view, map[int64]bool{}
	for _, change := range changes {
		owned[change.Revision] = owns(v, change)
	}
	past := newTimeline(since)
	if err := past.load(v.Tx, lists.Map(refs, folderOfRef)...); err != nil {
		return err
	}
	refs = slices.DeleteFunc(refs, func(ref store.ImageRef) bool {
		placeless := past.at(ref.Revision-1)(ref.Folder) == nil && past.at(ref.Revision)(ref.Folder) == nil
		return placeless || l.under != "" && !past.everWithin(l.under, ref.Folder)
	})
	readable, err := v.ReadableIDs(lists.Map(lists.Filter(refs, func(ref store.ImageRef) bool { return owned[ref.Revision] }), folderOfRef))
	if err != nil {
		return err
	}
	for _, ref := range refs {
		reviewed, _ := reviewsImage(v.Rights, past, ref)
		if reviewed || owned[ref.Revision] && readable(ref.Folder) {
			matches[ref.Revision] = append(matches[ref.Revision], ref.Position)
		}
	}
	return nil
}

// imagesAt lists as many of a change's images at the positions as fit.
func (l *changeListing) imagesAt(change *store.Change, positions []int64) *listedChange {
	count := min(int64(len(positions)), l.perChange, l.room)
	l.room -= count
	listed := &listedChange{change: change, more: count < int64(len(positions))}
	if listed.more {
		listed.next = positions[count]
	}
	listed.ranges = lists.Map(positions[:count], func(position int64) store.ImageRange {
		return store.ImageRange{Revision: change.Revision, From: position, To: position + 1}
	})
	return listed
}
