package service

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// seesPast is what it takes to see the past states of a folder, and other users' changes to it.
const seesPast = read | review

// mayReview refuses a caller that reviews nothing. what names the thing that needs it.
func (r *rights) mayReview(what string) error {
	if r.anywhere().has(seesPast) {
		return nil
	}
	return fault.Forbidden.Errorf("%s needs review, together with read", what).WithRepair("ask an admin for that grant")
}

// heldIn returns what today's grants give on the place that a folder has in some state of the tree.
func (r *rights) heldIn(t tree, id string) actions {
	held := r.top
	if len(r.byID) > 0 {
		for _, f := range t.lineage(t(id)) {
			held |= r.byID[f.ID]
		}
	}
	return held
}

// reviewsImage reports whether the caller reviews any, and all, of the places that a folder had
// before and after a change. An image of a forward has no place.
func (r *rights) reviewsImage(past *timeline, ref store.ImageRef) (some, all bool) {
	all = true
	for _, t := range []tree{past.at(ref.Revision - 1), past.at(ref.Revision)} {
		if t(ref.Folder) != nil {
			reviews := r.heldIn(t, ref.Folder).has(seesPast)
			some, all = some || reviews, all && reviews
		}
	}
	return some, all
}

// knowsName reports whether the caller can learn from today's tree that a folder has a name.
func (r *rights) knowsName(today *store.Folder, name string) bool {
	return today != nil && today.Name == name && r.onPath(today, read)
}

// pathAt returns the path that a folder had at a revision. It hides the name of an ancestor that
// stood where the caller may not read, unless the caller sees that name today.
func (r *rights) pathAt(past *timeline, revision int64, id string) string {
	t, held := past.at(revision), r.top
	return folderpath.Join(mapped(t.lineage(t(id)), func(f *store.Folder) string {
		held |= r.byID[f.ID]
		if f.ID == id || held.has(read) || r.knowsName(past.present(f.ID), f.Name) {
			return f.Name
		}
		return hiddenName
	}))
}

// owns reports whether the caller may see all about a change: it made it, or is an admin.
func (v *view) owns(change *store.Change) bool {
	return v.caller.GetAdmin() || change.MadeBy == v.caller.GetUser()
}

// seesAuthors reports whether the caller may know who made other users' changes.
func (r *rights) seesAuthors() bool { return !r.hidden.intersects(fieldCreatedBy | fieldUpdatedBy) }

// mayFilterByUser refuses to pick out another user's changes for a caller from whom authors are hidden.
func (v *view) mayFilterByUser(user string) error {
	if user == "" || user == v.caller.GetUser() {
		return nil
	}
	return v.rights.mayUseFields(fieldCreatedBy | fieldUpdatedBy)
}

func isAccessChange(change *store.Change) bool {
	return change.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_ACCESS)
}

// historyRoot resolves the folder whose history a request asks for. An id may be a deleted folder's.
// It reports whether the caller may read where that folder is, or last was.
func (v *view) historyRoot(ref string) (id string, readable bool, err error) {
	id, isID := parseID(ref)
	if !isID && ref != "" {
		folders, err := v.resolve([]string{ref}, true)
		if err != nil {
			return "", false, err
		}
		id = folders[0].ID
	}
	if id == top.ID {
		return id, true, nil
	}
	reads, err := v.readableIDs([]string{id})
	return id, err == nil && reads(id), err
}

func isUndoChange(change *store.Change) bool {
	return change.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_UNDO)
}
