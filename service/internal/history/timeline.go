package history

import (
	"maps"
	"slices"
	"sort"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A timeline knows the name and parent that some folders have had at each revision from one on.
//
// A folder's state at a revision is the before of its first later image, or else its present row. So
// the past costs the folders that are asked about and their changes since, whatever the tree's size.
// A timeline holds nothing that depends on the caller.
type timeline struct {
	since      int64
	placements map[string][]store.Placement
}

func newTimeline(since int64) *timeline {
	return &timeline{since: since, placements: map[string][]store.Placement{folder.Top.ID: nil}}
}

// load adds the folders, and every folder that has been above one of them.
func (t *timeline) load(tx *store.Tx, ids ...string) error {
	for {
		ids = lists.Distinct(lists.Filter(ids, func(id string) bool {
			_, known := t.placements[id]
			return !known
		}))
		if ids == nil {
			return nil
		}
		loaded, err := tx.Placements(ids, t.since)
		if err != nil {
			return err
		}
		maps.Copy(t.placements, loaded)
		ids = nil
		for _, placements := range loaded {
			for _, p := range placements {
				if p.Folder != nil {
					ids = append(ids, p.Folder.Parent)
				}
			}
		}
	}
}

// from returns a folder's placements, starting with the one that it had at a revision.
func (t *timeline) from(id string, revision int64) []store.Placement {
	placements := t.placements[id]
	return placements[sort.Search(len(placements), func(i int) bool { return placements[i].Until > revision }):]
}

// at returns the tree as it was just after a revision. Its folders have no content.
func (t *timeline) at(revision int64) tree.Lookup {
	return func(id string) *folder.Folder {
		if placements := t.from(id, revision); len(placements) > 0 {
			return placements[0].Folder
		}
		return nil
	}
}

// lineage returns the ids from the top down to a folder, just after a revision. It is nil if there was none.
func (t *timeline) lineage(revision int64, id string) []string {
	then := t.at(revision)
	if then(id) == nil {
		return nil
	}
	return lists.Map(then.Lineage(then(id)), folder.ID)
}

// lineageOf is lineage for a side of an image, which may be nil. Only the image knows for certain where a file was.
func (t *timeline) lineageOf(revision int64, side *folder.Folder) []string {
	return lists.Map(t.at(revision).Lineage(side), folder.ID)
}

// effectOf returns what an image did to its folder's name and place.
func (t *timeline) effectOf(ref store.ImageRef) *change.Effect {
	before, after := t.at(ref.Revision-1), t.at(ref.Revision)
	return &change.Effect{ID: ref.Folder, Before: before(ref.Folder), After: after(ref.Folder)}
}

// present returns a folder as it stands today, with its ancestry, or nil.
func (t *timeline) present(id string) *folder.Folder { return t.at(store.Present - 1)(id) }

// lastSeen returns the latest revision at which a folder was in the tree.
func (t *timeline) lastSeen(id string) (revision int64, ever bool) {
	for _, p := range slices.Backward(t.placements[id]) {
		if p.Folder != nil {
			return p.Until - 1, true
		}
	}
	return 0, false
}

// everWithin reports whether a folder is the root, or has been below it at any revision of the timeline.
func (t *timeline) everWithin(root, id string) bool {
	return t.within(root, id, t.since, store.Present, folder.MaxDepth)
}

// within is everWithin for the revisions from one up to, but without, another.
func (t *timeline) within(root, id string, from, until int64, levels int) bool {
	if id == root {
		return true
	}
	for _, p := range t.from(id, from) {
		if from >= until || levels == 0 {
			break
		}
		if p.Folder != nil && t.within(root, p.Folder.Parent, from, min(until, p.Until), levels-1) {
			return true
		}
		from = p.Until
	}
	return false
}

// foldersChanged returns the folders that changed after one revision and through another, in the
// order of their first changes.
func foldersChanged(tx *store.Tx, after, through int64) ([]string, error) {
	var ranges []store.ImageRange
	for revision := after + 1; revision <= through; revision++ {
		ranges = append(ranges, store.WholeChange(revision))
	}
	refs, err := tx.ImageRefs(ranges)
	return lists.Distinct(lists.Map(refs, folderOfRef)), err
}

// readAt returns the folder whose readers may see what an effect is about: the folder itself, or a file's.
func readAt(side *folder.Folder) string {
	if side.File != nil {
		return side.Parent
	}
	return side.ID
}

func folderOfRef(ref store.ImageRef) string { return ref.Folder }
