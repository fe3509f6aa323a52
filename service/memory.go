package service

import (
	"context"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// newMemoryBudget returns the budget that a process's large calls share. One tenant's reads and its
// writes are two groups, and together they leave room for others. Tests make it smaller.
var newMemoryBudget = func() *limit.Budget { return limit.NewBudget(2<<20, 256<<20, 640<<20) }

const (
	// What the structures around one folder take in a reply, in an import's file, and in a write.
	shownOverhead = 400
	entryOverhead = 250
	editOverhead  = 600
)

// claimFor returns an empty claim on the memory budget, for one call.
func (s *Service) claimFor(tenant string, spec connect.Spec) *limit.Claim {
	if spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
		return s.memory.Claim("reads " + tenant)
	}
	return s.memory.Claim("writes " + tenant)
}

// withoutClaim is for work that bounds its own memory, and cannot start again.
func withoutClaim(ctx context.Context) context.Context { return limit.WithClaim(ctx, nil) }

// A replyMeter counts a reply's folders while it is being built.
type replyMeter struct {
	// hold counts memory toward the call's claim.
	hold  func(bytes int) error
	bytes int
}

// add counts text that the reply will hold. It is in memory again once it is encoded, in a growing buffer.
func (m *replyMeter) add(bytes int) error {
	m.bytes += bytes
	if m.bytes > wire.MaxReplyBytes {
		return wire.ReplyTooLarge()
	}
	return m.hold(2 * bytes)
}

// addFolders counts finished folders, apart from the paths that were counted as they were made. A parent
// that is expanded counts once for each child, as it is sent.
func (m *replyMeter) addFolders(shown []*folderv1.Folder) error {
	bytes := 0
	for _, f := range shown {
		bytes += proto.Size(f) - len(f.GetPath())
	}
	if err := m.add(bytes); err != nil {
		return err
	}
	return m.hold(len(shown) * shownOverhead)
}

// footprint is about how much memory an effect takes, in its write or in the undo of that. Both hold
// the folder once, and the old and new values of what differs.
func (e *effect) footprint() int {
	bytes := editOverhead + max(e.before.Footprint(), e.after.Footprint())
	if e.before != nil && e.after != nil && folder.Differences(e.before, e.after)&^folder.PlaceFields != 0 {
		bytes += min(folder.ChangedValues(e.before, e.before, e.after).Footprint(), folder.ChangedValues(e.after, e.before, e.after).Footprint())
	}
	return bytes
}

// checkChangeBytes refuses a change that is too large to undo. The undo of one change is never refused,
// since it needs what that change did. Nor is an import, which has limits of its own that callers rely on.
func (w *writer) checkChangeBytes(bytes int) error {
	undo, _ := w.job.request.(*folderv1.UndoRequest)
	if bytes <= wire.MaxChangeBytes || undo.GetChange() != "" || w.job.kind == folderv1.ChangeKind_CHANGE_KIND_IMPORT {
		return nil
	}
	return fault.LimitExceeded.Errorf("the folders of this change take more than %d MiB, which is the limit for one change", wire.MaxChangeBytes>>20).
		WithRepair("do it in parts, a subtree at a time")
}

// dropUnselected empties the large fields of a folder that a reply will not show.
func (s *selection) dropUnselected(f *folder.Folder) {
	folder.CopyFields(f, folder.Empty, ^(s.fields | folder.PlaceFields))
}
