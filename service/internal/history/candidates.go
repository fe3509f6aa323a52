package history

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// candidateBatch is how many candidates are tested in one go. Most of them match, so few are needed.
const candidateBatch = 500

// matchCandidates finds the matches in a large change, from a position on, by starting from the subtrees
// that can match. So an import of a million folders does not slow the history of each small part of the
// tree. It reports false if that would cost about as much as reading the rest of the change.
func (m *matcher) matchCandidates(record *store.Change, from int64, matches map[int64][]match) (done bool, err error) {
	if record.Detail.Filed > 0 { // No subtree lists the files that have been in it.
		return false, nil
	}
	roots := []string{m.under}
	if m.under == "" {
		roots = slices.Collect(maps.Keys(m.view.Rights.ByID))
	}
	ids, found, err := everBelow(m.view, roots, m.start(record), (record.Size()-from)/2)
	if err != nil || !found {
		return false, err
	}
	refs, err := m.view.Tx.ImageRefsOf(ids, record.Revision-1, record.Revision)
	if err != nil {
		return false, err
	}
	refs = slices.DeleteFunc(refs, func(ref store.ImageRef) bool { return ref.Position < from })
	for chunk := range slices.Chunk(refs, candidateBatch) {
		if err := m.matchRefs([]*store.Change{record}, chunk, matches); err != nil {
			return false, err
		}
		if int64(len(matches[record.Revision])) >= m.enough {
			break
		}
	}
	return true, nil
}

// everBelow returns the roots, every folder that has been below one since a revision, and perhaps a few
// more. It gives up where it would have to look at more changes and folders than the budget.
//
// A folder that has left a root was moved or deleted itself, or is still below one that was moved.
func everBelow(v *tree.View, roots []string, since, budget int64) (ids []string, found bool, err error) {
	if budget -= v.Tx.Revision - since; budget <= 0 {
		return nil, false, nil
	}
	changes, err := v.Tx.Changes(store.ChangeQuery{After: since, Limit: int(v.Tx.Revision - since)})
	if err != nil {
		return nil, false, err
	}
	var ranges []store.ImageRange
	for _, change := range changes {
		if change.Detail.Moved+change.Detail.Deleted > 0 {
			ranges = append(ranges, store.WholeChange(change.Revision))
			budget -= change.Size()
		}
	}
	if budget <= 0 {
		return nil, false, nil
	}
	refs, err := v.Tx.ImageRefs(ranges)
	if err != nil {
		return nil, false, err
	}
	changed := lists.Distinct(lists.Map(refs, folderOfRef))
	past := newTimeline(since)
	if err := past.load(v.Tx, slices.Concat(roots, changed)...); err != nil {
		return nil, false, err
	}
	ids = append(lists.Filter(changed, func(id string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return past.everWithin(root, id) })
	}), roots...)
	var subtrees []folder.Ancestry
	for _, id := range ids {
		if f := past.present(id); f != nil {
			subtrees = append(subtrees, f.Ancestry)
		}
	}
	below, err := v.Tx.IDsBelow(subtrees, budget)
	return lists.Distinct(append(ids, below...)), int64(len(below)) < budget, err
}
