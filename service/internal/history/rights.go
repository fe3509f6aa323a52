package history

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// heldIn returns what today's grants give on the place that a folder has in some state of the tree.
func heldIn(r *access.Rights, t tree.Lookup, id string) access.Actions {
	if len(r.ByID) == 0 {
		return r.Top
	}
	return r.Along(lists.Map(t.Lineage(t(id)), folder.ID))
}

// reviewsImage reports whether the caller reviews any, and all, of the places that a folder had
// before and after a change. An image of a forward has no place.
func reviewsImage(r *access.Rights, past *timeline, ref store.ImageRef) (some, all bool) {
	all = true
	for _, t := range []tree.Lookup{past.at(ref.Revision - 1), past.at(ref.Revision)} {
		if t(ref.Folder) != nil {
			reviews := heldIn(r, t, ref.Folder).Has(access.SeesPast)
			some, all = some || reviews, all && reviews
		}
	}
	return some, all
}

// pathAt returns the path that a folder had at a revision. It hides the name of an ancestor that
// stood where the caller may not read, unless the caller sees that name today.
func pathAt(r *access.Rights, past *timeline, revision int64, id string) string {
	t, held := past.at(revision), r.Top
	return folderpath.Join(lists.Map(t.Lineage(t(id)), func(f *folder.Folder) string {
		held |= r.ByID[f.ID]
		if f.ID == id || held.Has(access.Read) || r.KnowsName(past.present(f.ID), f.Name) {
			return f.Name
		}
		return preview.HiddenName
	}))
}

// owns reports whether the caller may see all about a change: it made it, or is an admin.
func owns(v *tree.View, change *store.Change) bool {
	return v.Caller.GetAdmin() || change.MadeBy == v.Caller.GetUser()
}

// mayFilterByUser refuses to pick out another user's changes for a caller from whom authors are hidden.
func mayFilterByUser(v *tree.View, user string) error {
	if user == "" || user == v.Caller.GetUser() {
		return nil
	}
	return v.Rights.MayUseFields(folder.FieldCreatedBy | folder.FieldUpdatedBy)
}

func isAccessChange(change *store.Change) bool {
	return change.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_ACCESS)
}

// historyRoot resolves the folder whose history a request asks for. An id may be a deleted folder's.
// It reports whether the caller may read where that folder is, or last was.
func historyRoot(v *tree.View, ref string) (id string, readable bool, err error) {
	id, isID := folder.ParseID(ref)
	if !isID && ref != "" {
		folders, err := v.Resolve([]string{ref}, true)
		if err != nil {
			return "", false, err
		}
		id = folders[0].ID
	}
	if id == folder.Top.ID {
		return id, true, nil
	}
	reads, err := v.ReadableIDs([]string{id})
	return id, err == nil && reads(id), err
}

func isUndoChange(change *store.Change) bool {
	return change.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_UNDO)
}
