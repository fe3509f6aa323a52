package history

import (
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// An Undo is the change set that takes back some changes.
type Undo struct {
	*change.Checked
	// LeftOut has the first of the folders that a partial undo leaves as they are, and LeftOutCount counts all
	// that are within the caller's reach.
	LeftOut      []*folderv1.LeftOut
	LeftOutCount int64
	// OutOfReach says that it also leaves folders of which the caller may not learn even the number.
	OutOfReach bool
	// AlreadyUndone counts the folders that it passes over, since other undos have taken their changes back.
	AlreadyUndone int64

	leavesFiles bool
}

// An undoer selects changes, replays their images inverted, and rebases the result onto the tree.
type undoer struct {
	view    *tree.View
	sight   *sight
	request *folderv1.UndoRequest
	rebaser *change.Rebaser
	// part has the positions of the images to take back.
	part store.ImageRange
	// bounded says that the undo needs no more memory than one change did, which was in memory whole.
	bounded bool

	// since is the revision before the oldest change to take back, and selected has their revisions.
	since    int64
	selected map[int64]bool
	// outside are the folders that are beyond what the caller reviews or reaches.
	outside   map[string]bool
	reversals map[string]*reversal
	// past starts at since. It loads folders as they are needed.
	past *timeline
	// log has the undos of the selected changes.
	log undoLog
	// repeated says that the request is for the whole undo of one change, which is undone already.
	repeated bool
	// needless has the selected undos that took back only selected changes.
	needless map[int64]bool
	// undoSizes tells of each undo that may be selected how many changes it took back.
	undoSizes map[int64]int64
}

// PlanUndo works out an undo on the tree that a view shows. It writes nothing.
func PlanUndo(v *tree.View, policy change.Policy, request *folderv1.UndoRequest) (*Undo, error) {
	result := &Undo{}
	if err := result.plan(v, policy, request, store.WholeChange(0)); err != nil {
		return nil, err
	}
	result.noteCounts()
	return result, nil
}

// plan works out the set that takes back a part of each selected change, and adds to the counts.
func (result *Undo) plan(
	v *tree.View, policy change.Policy, request *folderv1.UndoRequest, part store.ImageRange,
) error {
	s, err := loadSight(v)
	if err != nil {
		return err
	}
	u := &undoer{
		view:      v,
		sight:     s,
		request:   request,
		part:      part,
		rebaser:   change.NewRebaser(v, policy),
		selected:  map[int64]bool{},
		outside:   map[string]bool{},
		reversals: map[string]*reversal{},
		undoSizes: map[int64]int64{},
	}
	u.rebaser.Undone = map[int64]bool{}
	selectFolders := u.selectChange
	if request.GetSince() != nil {
		selectFolders = u.selectSince
	}
	ids, err := selectFolders()
	if err != nil {
		return err
	}
	if err := plan.CheckVersions(v, v.Folder, request.GetVersions()); err != nil {
		return err
	}
	if err := u.loadUndos(); err != nil {
		return err
	}
	if err := u.reverse(lists.Distinct(ids)); err != nil {
		return err
	}
	if err := u.guardForwards(); err != nil {
		return err
	}
	if policy.UniqueNames {
		if err := u.findTwins(); err != nil {
			return err
		}
	}
	checked, violations, err := u.rebaser.Finish()
	if err != nil {
		return err
	}
	if checked.FormerAncestors, err = u.formerAncestors(checked); err != nil {
		return err
	}
	result.Checked = checked
	u.countAlreadyUndone(result)
	if !request.GetPartial() {
		return u.refusal(checked, violations)
	}
	return u.listLeftOut(result, violations)
}

// selectChange selects one change, and returns its folders.
func (u *undoer) selectChange() ([]string, error) {
	v, id := u.view, u.request.GetChange()
	record, err := findChange(v, id)
	if err != nil {
		return nil, err
	}
	if record == nil || !owns(v.Caller, record) && !v.Rights.Anywhere().Has(access.SeesPast) {
		return nil, noChange(id)
	}
	if isAccessChange(record) && owns(v.Caller, record) {
		return nil, fault.InvalidPayload.
			Errorf("the change %s was to a token, grant or hidden field, which has no undo", record.ID).
			WithRepair("make or revoke it again instead")
	}
	u.bounded = partsOf(record) == nil
	u.since = record.Revision - 1
	u.past = newTimeline(u.since)
	ids, err := u.selectReviewed([]*store.Change{record})
	if err == nil && len(u.selected) == 0 {
		return nil, noChange(id)
	}
	u.rebaser.Undoes = record.ID
	return ids, err
}

// selectSince selects the changes since a moment that the caller may see, and returns their folders.
func (u *undoer) selectSince() (ids []string, err error) {
	v, user := u.view, u.request.GetUser()
	if user != "" && user != v.Caller.GetUser() {
		if err := v.Rights.MayReview("undoing another user's changes"); err != nil {
			return nil, err
		}
	}
	if err := mayFilterByUser(v, user); err != nil {
		return nil, err
	}
	if u.since, err = revisionAt(v, u.request.GetSince()); err != nil {
		return nil, err
	}
	u.past = newTimeline(u.since)
	candidates := 0
	for q := (store.ChangeQuery{MadeBy: user, After: u.since, OldestFirst: true, Limit: 1000}); ; {
		changes, err := v.Tx.Changes(q)
		if err != nil {
			return nil, err
		}
		if len(changes) == 0 {
			break
		}
		q.After = changes[len(changes)-1].Revision
		changes = slices.DeleteFunc(changes, isAccessChange)
		folders, err := u.selectReviewed(changes)
		if err != nil {
			return nil, err
		}
		ids = append(ids, folders...)
		candidates += len(changes)
	}
	switch {
	case len(u.selected) < candidates && user == "":
		u.rebaser.Note("This leaves other users' changes as they are wherever you do not hold review.")
	case len(u.selected) == 0:
		u.rebaser.Note("No change to folders since that moment matches, so there is nothing to undo.")
	}
	return ids, nil
}

// selectReviewed selects those of the changes that are the caller's own or touch what it reviews, and
// returns their folders.
func (u *undoer) selectReviewed(changes []*store.Change) (ids []string, err error) {
	v, r := u.view, u.view.Rights
	var ranges []store.ImageRange
	for _, record := range changes {
		if owns(v.Caller, record) || r.Anywhere().Has(access.SeesPast) {
			ranges = append(ranges, store.ImageRange{Revision: record.Revision, From: u.part.From, To: u.part.To})
		}
		if owns(v.Caller, record) || r.Top.Has(access.SeesPast) && !isAccessChange(record) {
			u.selected[record.Revision] = true
		}
		if isUndoChange(record) {
			u.undoSizes[record.Revision] = record.Detail.UndoesCount
		}
	}
	refs, err := v.Tx.ImageRefs(ranges)
	if err != nil {
		return nil, err
	}
	others := lists.Filter(refs, func(ref store.ImageRef) bool { return !u.selected[ref.Revision] })
	if err := u.past.load(v.Tx, lists.Map(others, folderOfRef)...); err != nil {
		return nil, err
	}
	for _, ref := range others {
		if some, _ := u.sight.reviewsImage(u.past, ref); some {
			u.selected[ref.Revision] = true
		}
	}
	for _, ref := range others {
		if _, all := u.sight.reviewsImage(u.past, ref); all || !u.selected[ref.Revision] {
			continue
		}
		if !u.request.GetPartial() {
			return nil, fault.Forbidden.Errorf("a change to undo also reaches folders on which you do not hold review").
				WithRepair("set partial to undo only the part that you review, or ask an admin")
		}
		u.outside[ref.Folder] = true
	}
	for _, ref := range refs {
		if u.selected[ref.Revision] {
			ids = append(ids, ref.Folder)
		}
	}
	return ids, nil
}

// loadUndos finds out which of the selected changes have been undone, and by what.
func (u *undoer) loadUndos() (err error) {
	if u.log, err = loadUndoLog(u.view.Tx, slices.Collect(maps.Keys(u.selected))); err != nil {
		return err
	}
	if undo, undone := u.log.standing()[u.since+1]; undone && u.request.GetChange() != "" && !u.request.GetPartial() {
		u.repeated = !undo.Partly
		if u.repeated {
			u.log = nil // Nothing is passed over, so that the caller hears what has become of the folders.
		}
	}
	tookBack := map[int64]int64{}
	for revision := range u.selected {
		for _, undo := range u.log[revision] {
			tookBack[undo.UndoneAt]++
		}
	}
	u.needless = map[int64]bool{}
	for revision, size := range u.undoSizes {
		// An earlier release recorded no size, and noted only the undo of one change.
		u.needless[revision] = tookBack[revision] >= max(size, 1)
	}
	return nil
}
