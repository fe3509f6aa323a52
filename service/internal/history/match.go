package history

import (
	"cmp"

	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// batchImages is how many images a matcher looks at in one go.
const batchImages = 5000

// A matcher finds the images of changes that concern a caller: those of folders that it reviews, and in its
// own changes those of folders that it may read.
type matcher struct {
	view  *tree.View
	sight *sight
	// under, if set, is a folder below which the images' folders must have been at some revision from since on.
	under string
	since int64
	// from is the first position to look at in each change. The search of a change may stop at enough matches.
	from, enough int64
}

// A match is an image that a matcher has found.
type match struct {
	position int64
	// kind is that of a delete for a merge whose survivor the caller may not read.
	kind folderv1.EffectKind
}

// mustLookInto reports whether some of a change's images may not match.
func (m *matcher) mustLookInto(record *store.Change) bool {
	return m.under != "" || !owns(m.view.Caller, record) && !m.sight.reviews(nil)
}

// nextBatch returns the first of the changes, as many as to match together, and about how much work they are.
func (m *matcher) nextBatch(records []*store.Change) (batch []*store.Change, images int64) {
	for i, record := range records {
		size := int64(1)
		if m.mustLookInto(record) {
			size += record.Size()
		}
		if i > 0 && images+size > batchImages {
			return records[:i], images
		}
		images += size
	}
	return records, images
}

// matchBatch returns the matches, by revision, of those changes in a batch that it must look into.
func (m *matcher) matchBatch(batch []*store.Change) (map[int64][]match, error) {
	matches := map[int64][]match{}
	open := lists.Filter(batch, m.mustLookInto)
	for from := m.from; len(open) > 0; from += batchImages {
		if from == m.from+batchImages { // The batch is one large change, and its start has not been enough.
			if done, err := m.matchCandidates(open[0], from, matches); done || err != nil {
				return matches, err
			}
		}
		var ranges []store.ImageRange
		for _, record := range open {
			ranges = append(ranges, store.ImageRange{Revision: record.Revision, From: from, To: from + batchImages})
		}
		refs, err := m.view.Tx.ImageRefs(ranges)
		if err != nil {
			return nil, err
		}
		if err := m.matchRefs(open, refs, matches); err != nil {
			return nil, err
		}
		open = lists.Filter(open, func(record *store.Change) bool {
			return from+batchImages < record.Size() && int64(len(matches[record.Revision])) < m.enough
		})
	}
	return matches, nil
}

// start returns the revision from which it takes a timeline to match some changes, which come newest first.
func (m *matcher) start(records ...*store.Change) int64 {
	if m.under != "" {
		return m.since
	}
	return records[len(records)-1].Revision - 1
}

// matchRefs adds those of the changes' images that match.
func (m *matcher) matchRefs(records []*store.Change, refs []store.ImageRef, matches map[int64][]match) error {
	if len(refs) == 0 {
		return nil
	}
	past := newTimeline(m.start(records...))
	if err := past.load(m.view.Tx, lists.Map(refs, folderOfRef)...); err != nil {
		return err
	}
	owned := map[int64]bool{}
	for _, record := range records {
		owned[record.Revision] = owns(m.view.Caller, record)
	}
	var candidates []store.ImageRef
	var ids []string
	for _, ref := range refs {
		e := past.effectOf(ref)
		if e.Before == nil && e.After == nil || m.under != "" && !past.everWithin(m.under, ref.Folder) {
			continue
		}
		if owned[ref.Revision] {
			ids = append(ids, readAt(cmp.Or(e.After, e.Before)))
		} else if reviewed, _ := m.sight.reviewsImage(past, ref); !reviewed {
			continue
		}
		candidates = append(candidates, ref)
		if ref.AfterForward != "" {
			ids = append(ids, ref.AfterForward)
		}
	}
	readable, err := m.view.ReadableIDs(ids)
	if err != nil {
		return err
	}
	for _, ref := range candidates {
		e := past.effectOf(ref)
		if owned[ref.Revision] && !readable(readAt(cmp.Or(e.After, e.Before))) {
			if reviewed, _ := m.sight.reviewsImage(past, ref); !reviewed {
				continue
			}
		}
		if ref.AfterForward != "" && readable(ref.AfterForward) {
			e.ForwardAfter = ref.AfterForward
		}
		matches[ref.Revision] = append(matches[ref.Revision], match{position: ref.Position, kind: e.Kind()})
	}
	return nil
}
