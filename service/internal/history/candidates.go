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
func (l *changeListing) matchCandidates(change *store.Change, from, since int64, matches map[int64][]int64) (done bool, err error) {
	roots := []string{l.under}
	if l.under == "" {
		roots = slices.Collect(maps.Keys(l.view.Rights.ByID))
	}
	ids, found, err := everBelow(l.view, roots, since, (change.Size()-from)/2)
	if err != nil || !found {
		return false, err
	}
	refs, err := l.view.Tx.ImageRefsOf(ids, change.Revision)
	if err != nil {
		return false, err
	}
	for refs := range slices.Chunk(lists.Filter(refs, func(ref store.ImageRef) bool { return ref.Position >= from }), candidateBatch) {
		if err := l.matchRefs([]*store.Change{change}, refs, since, matches); err != nil {
			return false, err
		}
		if int64(len(matches[change.Revision])) > l.perChange {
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
			ranges, budget = append(ranges, store.WholeChange(change.Revision)), budget-change.Size()
		}
	}
	if budget <= 0 {
		return nil, false, nil
	}
	refs, err := v.Tx.ImageRefs(ranges, "")
	if err != nil {
		return nil, false, err
	}
	changed, past := lists.Distinct(lists.Map(refs, folderOfRef)), newTimeline(since)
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
