package directussync

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writeLocal carries out the plan in folderd. Holds go first, since a held folder cannot be deleted.
func (p *pass) writeLocal(ctx context.Context) error {
	if err := p.setHolds(ctx, p.plan.holds); err != nil {
		return err
	}
	for rest := p.plan.local; len(rest) > 0; {
		p.config.Progress(fmt.Sprintf("Writing to folderd: %d of %d folders", len(p.plan.local)-len(rest), len(p.plan.local)))
		batch, earlier, err := p.nextLocalBatch(ctx, rest)
		if err != nil {
			return err
		}
		if err := p.folderd.apply(ctx, batch, p.local.versions, earlier); err != nil {
			return p.reviveSurvivor(ctx, err)
		}
		for _, op := range batch {
			p.state.record(op)
			p.reportLocal(op)
		}
		p.deleted += len(ofKind(batch, deleting))
		rest = rest[len(batch):]
	}
	return p.setHolds(ctx, p.plan.newHolds)
}

func (p *pass) setHolds(ctx context.Context, holds []hold) error {
	if err := p.folderd.setHolds(ctx, holds); err != nil {
		return err
	}
	p.report.inFolderd.holds += len(holds)
	return nil
}

// nextLocalBatch returns as many of the operations as fit in one call. For each folder among them that
// comes back it looks up the description, tags and metadata, which Directus does not have.
func (p *pass) nextLocalBatch(ctx context.Context, ops []operation) ([]operation, map[string]*folderv1.Folder, error) {
	ops = ops[:min(len(ops), localBatch)]
	earlier, bytes := map[string]*folderv1.Folder{}, 0
	for i, op := range ops {
		if op.kind() != creating || !p.state.Folders.has(op.ID) {
			continue
		}
		last, err := p.folderd.lastChange(ctx, op.ID)
		if err != nil {
			return nil, nil, err
		}
		earlier[op.ID] = last.GetBefore()
		bytes += proto.Size(last.GetBefore())
		if bytes > wire.MaxRequestBytes/16 {
			return ops[:i+1], earlier, nil
		}
	}
	return ops, earlier, nil
}

// reviveSurvivor handles a folder that must come back but cannot, because it was merged into another
// and that one was deleted. Once the survivor is back, the next round finds an ordinary merge.
// Any other error is returned as it is.
func (p *pass) reviveSurvivor(ctx context.Context, cause error) error {
	refusal, isRefusal := errors.AsType[*refusedError](cause)
	if !isRefusal || refusal.op.kind() != creating || !fault.RecordNotUnique.Is(refusal.cause) {
		return cause
	}
	var last *folderv1.FolderChange
	var chain []string
	for id := refusal.op.ID; id != "" && !slices.Contains(chain, id); id = last.GetMergedInto() {
		var err error
		if last, err = p.folderd.lastChange(ctx, id); err != nil {
			return err
		}
		chain = append(chain, id)
	}
	if len(chain) < 2 || last.GetBefore() == nil || last.GetAfter() != nil {
		return cause
	}
	survivor := folder{Name: last.GetBefore().GetName(), Parent: last.GetBefore().GetParent()}
	if !p.local.tree.has(survivor.Parent) {
		survivor.Parent = ""
	}
	op := operation{ID: last.GetId(), After: &survivor}
	if err := p.folderd.apply(ctx, []operation{op}, nil, map[string]*folderv1.Folder{op.ID: last.GetBefore()}); err != nil {
		return cause
	}
	p.plan.wantLocal[op.ID] = survivor
	p.report.conflict(fmt.Sprintf("%s was merged in folderd into %s, which was then deleted, so that folder comes back in its stead",
		p.remote.tree.path(refusal.op.ID), p.plan.wantLocal.path(op.ID)))
	p.reportLocal(op)
	return fmt.Errorf("%w: a deleted survivor came back", errStale)
}

// positionInPlan matches the start of a refusal, which says where in the sync's own request it arose.
var positionInPlan = regexp.MustCompile(`^((step|item) \d+[^:]*: )+`)

func (e *refusedError) reason() string { return positionInPlan.ReplaceAllString(e.cause.Problem, "") }
