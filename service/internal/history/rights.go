package history

import (
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// reviewsImage reports whether the caller reviews any, and all, of the places that a folder had
// before and after a change. An image of a forward has no place.
func (s *sight) reviewsImage(past *timeline, ref store.ImageRef) (some, all bool) {
	all = true
	for _, revision := range []int64{ref.Revision - 1, ref.Revision} {
		if lineage := past.lineage(revision, ref.Folder); lineage != nil {
			reviews := s.reviews(lineage)
			some = some || reviews
			all = all && reviews
		}
	}
	return some, all
}

// owns reports whether the caller may see the whole record of a change: it made it, or is an admin.
func owns(caller *folderv1.Accountability, record *store.Change) bool {
	return caller.GetAdmin() || record.MadeBy == caller.GetUser()
}

// mayFilterByUser refuses to pick out another user's changes for a caller from whom authors are hidden.
func mayFilterByUser(v *tree.View, user string) error {
	if user == "" || user == v.Caller.GetUser() {
		return nil
	}
	return v.Rights.MayUseFields(folder.FieldCreatedBy | folder.FieldUpdatedBy)
}

func isAccessChange(record *store.Change) bool {
	return record.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_ACCESS)
}

func isUndoChange(record *store.Change) bool {
	return record.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_UNDO)
}
