package service

import (
	"context"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// bulkUndo is the number of edits from which an undo is written as an import is.
const bulkUndo = 10_000

// An undo takes back some changes as one. It works out a reversal for each folder that they touched,
// finds those that later work blocks, and applies the rest as one batch.
type undo struct {
	writer  *writer
	view    *view
	tx      *store.Tx
	partial bool

	// since is the revision before the oldest change to take back, and selected has their revisions.
	since    int64
	selected map[int64]bool
	// outside are the folders that those changes took beyond what the caller reviews.
	outside map[string]bool

	reversals []*reversal // in the order of their folders' first changes
	byID      map[string]*reversal
	// past starts at since. It loads folders as they are needed.
	past *timeline
}

func (s folderService) Undo(ctx context.Context, request *folderv1.UndoRequest) (*folderv1.UndoResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_UNDO, request: request, slow: true}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.UndoResponse, error) { return w.undo(request) })
}

func (w *writer) undo(request *folderv1.UndoRequest) (response *folderv1.UndoResponse, err error) {
	u := &undo{writer: w, view: w.view, tx: w.tx, partial: request.GetPartial(), selected: map[int64]bool{}, outside: map[string]bool{}}
	response = &folderv1.UndoResponse{}
	response.Folders, err = w.runAndPresent(request, func() ([]string, error) {
		if err := u.plan(request); err != nil {
			return nil, err
		}
		if err := u.explainObstacles(response); err != nil {
			return nil, err
		}
		return u.apply()
	})
	return response, err
}

func (u *undo) plan(request *folderv1.UndoRequest) error {
	selectFolders := u.selectChange
	if request.GetSince() != nil {
		selectFolders = u.selectSince
	}
	ids, err := selectFolders(request)
	if err != nil {
		return err
	}
	if err := u.writer.checkVersions(request.GetVersions()); err != nil {
		return err
	}
	if err := u.reverse(ids); err != nil {
		return err
	}
	for _, r := range u.reversals {
		// A moment names no folder, and a change's id does not say how much its undo deletes.
		r.implicit = r.leaves() || request.GetSince() != nil && r.after != nil
	}
	return u.findObstacles()
}

// selectChange selects one change, and returns its folders.
func (u *undo) selectChange(request *folderv1.UndoRequest) ([]string, error) {
	change, err := u.view.findChange(request.GetChange())
	if err != nil {
		return nil, err
	}
	if change == nil || !u.view.owns(change) && !u.view.rights.Anywhere().Has(access.SeesPast) {
		return nil, noChange(request.GetChange())
	}
	if isAccessChange(change) && u.view.owns(change) {
		return nil, fault.InvalidPayload.Errorf("the change %s was to a token, grant or hidden field, which has no undo", change.ID).
			WithRepair("make or revoke it again instead")
	}
	u.since, u.past = change.Revision-1, newTimeline(change.Revision-1)
	ids, err := u.selectReviewed([]*store.Change{change})
	if err == nil && len(u.selected) == 0 {
		return nil, noChange(request.GetChange())
	}
	u.writer.change.Detail.Undoes = change.ID
	return ids, err
}

// selectSince selects the changes since a moment that the caller may see, and returns their folders.
func (u *undo) selectSince(request *folderv1.UndoRequest) (ids []string, err error) {
	v, user := u.view, request.GetUser()
	if user != "" && user != v.caller.GetUser() {
		if err := v.rights.MayReview("undoing another user's changes"); err != nil {
			return nil, err
		}
	}
	if err := v.mayFilterByUser(user); err != nil {
		return nil, err
	}
	if u.since, err = v.revisionAt(request.GetSince()); err != nil {
		return nil, err
	}
	u.past = newTimeline(u.since)
	candidates := 0
	for q := (store.ChangeQuery{MadeBy: user, After: u.since, OldestFirst: true, Limit: 1000}); ; {
		changes, err := u.tx.Changes(q)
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
		ids, candidates = append(ids, folders...), candidates+len(changes)
	}
	switch {
	case len(u.selected) < candidates && user == "":
		u.writer.note("This leaves other users' changes as they are wherever you do not hold review.")
	case len(u.selected) == 0:
		u.writer.note("No change to folders since that moment matches, so there is nothing to undo.")
	}
	return ids, nil
}

// selectReviewed selects those of the changes that are the caller's own or touch what it reviews, and
// returns their folders.
func (u *undo) selectReviewed(changes []*store.Change) (ids []string, err error) {
	r := u.view.rights
	changes = lists.Filter(changes, func(change *store.Change) bool { return u.view.owns(change) || r.Anywhere().Has(access.SeesPast) })
	refs, err := u.tx.ImageRefs(lists.Map(changes, func(change *store.Change) store.ImageRange { return store.WholeChange(change.Revision) }), "")
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		u.writer.undoing = change
		if u.view.owns(change) || r.Top.Has(access.SeesPast) && !isAccessChange(change) {
			u.selected[change.Revision] = true
		}
	}
	others := lists.Filter(refs, func(ref store.ImageRef) bool { return !u.selected[ref.Revision] })
	if err := u.past.load(u.tx, lists.Map(others, folderOfRef)...); err != nil {
		return nil, err
	}
	for _, ref := range others {
		if some, _ := reviewsImage(r, u.past, ref); some {
			u.selected[ref.Revision] = true
		}
	}
	for _, ref := range others {
		_, all := reviewsImage(r, u.past, ref)
		if all || !u.selected[ref.Revision] {
			continue
		}
		if !u.partial {
			return nil, fault.Forbidden.Errorf("a change to undo also reaches folders on which you do not hold review").
				WithRepair("set partial to undo only the part that you review, or ask an admin")
		}
		u.outside[ref.Folder] = true
	}
	return lists.Map(lists.Filter(refs, func(ref store.ImageRef) bool { return u.selected[ref.Revision] }), folderOfRef), nil
}

// edits returns the edits that change something and are not blocked.
func (u *undo) edits() (edits []*edit) {
	for _, r := range u.reversals {
		if r.active() {
			edits = append(edits, new(r.edit))
		}
	}
	return edits
}

// apply makes the edits, and returns the first of the folders that remain.
func (u *undo) apply() (remaining []string, err error) {
	edits := u.edits()
	u.reversals, u.byID = nil, nil // They take twice the memory of their edits.
	for _, e := range edits {
		if e.after != nil && len(remaining) < defaultLimit {
			remaining = append(remaining, e.id)
		}
	}
	apply := func() error { return u.writer.apply(edits, 0) }
	if len(edits) < bulkUndo || u.writer.job.request.GetDryRun() {
		return remaining, apply()
	}
	return remaining, u.tx.InBulk(apply)
}
