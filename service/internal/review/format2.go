package review

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/store"
)

// planRequest plans a proposal from format 2, which has a request in place of a change set.
func (s *pendingSet) planRequest(p *store.Proposal) (*change.Set, error) {
	request := map[folderv1.ChangeKind]proto.Message{
		folderv1.ChangeKind_CHANGE_KIND_CREATE: &folderv1.CreateRequest{},
		folderv1.ChangeKind_CHANGE_KIND_UPDATE: &folderv1.UpdateRequest{},
		folderv1.ChangeKind_CHANGE_KIND_DELETE: &folderv1.DeleteRequest{},
		folderv1.ChangeKind_CHANGE_KIND_PLAN:   &folderv1.ApplyRequest{},
		folderv1.ChangeKind_CHANGE_KIND_UNDO:   &folderv1.UndoRequest{},
	}[folderv1.ChangeKind(p.Detail.Kind)]
	stored, err := s.author.Tx.Part(p.ID, store.PartRequest)
	if err = cmp.Or(err, proto.Unmarshal(stored, request)); err != nil {
		return nil, err
	}
	var checked *change.Checked
	if undo, isUndo := request.(*folderv1.UndoRequest); isUndo {
		planned, err := history.PlanUndo(s.author, s.policy, undo)
		if err != nil {
			return nil, err
		}
		checked = planned.Checked
	} else {
		steps := plan.RequestFor(request)
		steps.Brief = true
		planned, err := plan.Run(s.author, s.policy, steps)
		if err != nil {
			return nil, err
		}
		checked = planned.Checked
	}
	digest := change.NewDigest(s.author.Tx)
	digest.Add(checked.Effects)
	s.salt, s.fixedIDs = p.ID+digest.String(), false
	return checked.Pin()
}

// sameFolder reports whether two plans of one request do the same kind of thing to the same folder.
func sameFolder(a, b *preview.Entry) bool {
	return a.Kind == b.Kind && (a.ID == b.ID || a.Generated && b.Generated)
}
