package directussync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// An obstacle is something that could not be done to a folder or a file in Directus.
type obstacle struct {
	id, text string
	// folders has the two ends of a file's move, since merging or restoring one of them also asks for that.
	folders []string
}

const (
	// These bound the lists of a SyncProgress, and the obstacles that a pass prints.
	maxRemarks      = 1000
	maxStuckChanges = 500
	maxNotes        = 100
	maxListed       = 20
)

// conclude ends a round, and tells folderd how far the sync is.
func (p *pass) conclude(ctx context.Context, obstacles []obstacle) error {
	if p.incomplete {
		return nil
	}
	revisions, err := p.revisionsOf(ctx, obstacles)
	if err != nil {
		return err
	}
	p.state.stuck = revisions
	byRevision := map[int64][]obstacle{}
	for i, o := range obstacles {
		if i < maxListed {
			p.report.obstacle(o.text)
		}
		for _, revision := range revisions[o.id] {
			byRevision[revision] = append(byRevision[revision], o)
		}
	}
	progress := &folderv1.SyncProgress{ReachedRevision: p.local.revision, Remarks: p.notes()}
	for i, revision := range slices.Sorted(maps.Keys(byRevision)) {
		if i == maxStuckChanges {
			progress.ReachedRevision = revision - 1
			break
		}
		found := byRevision[revision]
		text := fmt.Sprintf("In Directus, %.900s.", found[0].text)
		if len(found) > 1 {
			text += fmt.Sprintf(" In all, %d folders and files are held up.", len(found))
		}
		progress.Remarks = append(progress.Remarks, &folderv1.SyncRemark{Revision: revision, Stuck: true, Text: text})
	}
	for _, text := range p.plan.skipped[:min(len(p.plan.skipped), maxListed)] {
		progress.Skipped = append(progress.Skipped, fmt.Sprintf("%.900s.", text))
	}
	p.progress, p.memory.local = progress, p.local
	return p.saveWith(ctx, &folderv1.SaveSyncStateRequest{Progress: progress})
}

// notes returns the newest of the remarks that stay when their changes have reached Directus.
func (p *pass) notes() []*folderv1.SyncRemark {
	notes := slices.DeleteFunc(slices.Clone(p.progress.GetRemarks()), (*folderv1.SyncRemark).GetStuck)
	return notes[max(0, len(notes)-maxNotes):]
}

// note puts a remark on the changes that concern some folders or files. It saves at once, since nothing shows the
// cause once the round has written.
func (p *pass) note(ctx context.Context, ids []string, text string) error {
	subjects := make([]obstacle, len(ids))
	for i, id := range ids {
		subjects[i] = obstacle{id: id}
	}
	bySubject, err := p.revisionsOf(ctx, subjects)
	if err != nil {
		return err
	}
	revisions := slices.Concat(slices.Collect(maps.Values(bySubject))...)
	slices.Sort(revisions)
	revisions = slices.Compact(revisions)
	for _, revision := range revisions[max(0, len(revisions)-maxNotes):] {
		isSame := func(r *folderv1.SyncRemark) bool { return r.GetRevision() == revision && r.GetText() == text }
		if !slices.ContainsFunc(p.progress.GetRemarks(), isSame) {
			p.progress.Remarks = append(p.progress.Remarks, &folderv1.SyncRemark{Revision: revision, Text: text})
		}
	}
	p.progress.Remarks = p.progress.Remarks[max(0, len(p.progress.Remarks)-maxRemarks):]
	return p.saveWith(ctx, &folderv1.SaveSyncStateRequest{Progress: p.progress})
}

// revisionsOf returns, by each obstacle's id, the changes that ask for what it prevents.
func (p *pass) revisionsOf(ctx context.Context, obstacles []obstacle) (map[string][]int64, error) {
	revisions := map[string][]int64{}
	if len(obstacles) == 0 {
		return revisions, nil
	}
	changed, cameOrWent := map[string][]int64{}, map[string][]int64{}
	request := &folderv1.WatchRequest{AfterRevision: new(p.progress.GetReachedRevision())}
	for message, err := range p.folderd.Watch(ctx, request) {
		if err != nil && !fault.RevisionExpired.Is(err) {
			return nil, err
		}
		for _, c := range message.GetChange().GetFolders() {
			id := cmp.Or(c.GetFile().GetId(), c.GetId())
			changed[id] = append(changed[id], message.GetRevision())
			if c.GetBefore() == nil || c.GetAfter() == nil {
				cameOrWent[id] = append(cameOrWent[id], message.GetRevision())
			}
		}
		if err != nil || message.GetRevision() >= p.local.revision {
			break
		}
	}
	for _, o := range obstacles {
		found := slices.Concat(p.state.stuck[o.id], changed[o.id])
		for _, id := range o.folders {
			if len(found) == 0 {
				found = slices.Concat(cameOrWent[id], p.state.stuck[id])
			}
		}
		if len(found) == 0 {
			found = []int64{p.local.revision}
		}
		slices.Sort(found)
		revisions[o.id] = slices.Compact(found)
	}
	return revisions, nil
}

// fail tells folderd why the pass has failed, if it can.
func (p *pass) fail(ctx context.Context, cause error) {
	p.progress.Failure = fmt.Sprintf("%.1000s", strings.ToValidUTF8(cause.Error(), "?"))
	if held, isHeld := errors.AsType[*heldDeletesError](cause); isHeld {
		p.progress.HeldDeletes = int64(held.count)
	}
	// The cause is what the caller must hear of. A state that is not saved is completed as after a kill.
	_ = p.store(ctx, &folderv1.SaveSyncStateRequest{Progress: p.progress})
	if p.state != nil {
		p.memory = nil
	}
}
