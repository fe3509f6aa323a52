package history

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// partsOf returns the parts in which a change must be undone, or nil if it fits into memory whole.
func partsOf(record *store.Change) (parts []store.ImageRange) {
	starts, size := record.Detail.Parts, record.Size()
	if starts == nil && record.Kind == int64(folderv1.ChangeKind_CHANGE_KIND_IMPORT) && size > wire.MaxPage {
		// Earlier formats have no parts. An import stores parents first, so it can be cut anywhere.
		const partSize = 4000
		for start := int64(0); start < size; start += partSize {
			starts = append(starts, start)
		}
	}
	end := size
	for _, start := range slices.Backward(starts) {
		parts = append(parts, store.ImageRange{Revision: record.Revision, From: start, To: end})
		end = start
	}
	return parts
}

// PartsToUndo returns the parts for UndoInParts, last first. It returns nil if the request is for PlanUndo.
func PartsToUndo(v *tree.View, request *folderv1.UndoRequest) ([]store.ImageRange, error) {
	if request.GetChange() == "" || request.GetDraft() != "" {
		return nil, nil
	}
	record, err := findChange(v, request.GetChange())
	if record == nil || !owns(v.Caller, record) && !v.Rights.Top.Has(access.SeesPast) {
		return nil, err
	}
	return partsOf(record), nil
}

// UndoInParts takes back one change, and gives each part to next. The result has only the last as its set.
func UndoInParts(
	v *tree.View, policy change.Policy, request *folderv1.UndoRequest, parts []store.ImageRange, next change.Next,
) (*Undo, error) {
	result := &Undo{}
	for i, part := range parts {
		err := result.plan(v, policy, request, part)
		if err != nil {
			return nil, err
		}
		if i == 0 { // The versions are those from before the call.
			request = proto.CloneOf(request)
			request.Versions = nil
		}
		if i == len(parts)-1 {
			result.noteCounts()
		}
		if v, err = next(result.Checked); err != nil {
			return nil, err
		}
	}
	return result, nil
}
