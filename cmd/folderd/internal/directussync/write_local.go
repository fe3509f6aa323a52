package directussync

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writeLocal carries out the plan in folderd. Holds and files go first, since they keep a folder from being deleted.
func (p *pass) writeLocal(ctx context.Context) error {
	p.state.binding = p.plan.binding
	if err := p.setHolds(ctx); err != nil {
		return err
	}
	if len(p.plan.takenBack) > 0 {
		p.again = true
		if err := p.note(ctx, p.plan.takenBack, p.plan.whyTakenBack); err != nil {
			return err
		}
	}
	if err := p.reportNews(ctx); err != nil {
		return err
	}
	if len(p.plan.localOps) == 0 {
		return nil
	}
	p.again, p.state.pendingLocal = true, byID(p.plan.localOps)
	if err := p.save(ctx); err != nil {
		return err
	}
	for rest := p.plan.localOps; len(rest) > 0; {
		total := len(p.plan.localOps)
		p.config.Progress(fmt.Sprintf("Writing to folderd: %d of %d folders", total-len(rest), total))
		batch, earlier, err := p.nextLocalBatch(ctx, rest)
		if err != nil {
			return err
		}
		if err := p.checkLease(ctx); err != nil {
			return err
		}
		if err := p.folderd.apply(ctx, batch, p.local.versions, earlier); err != nil {
			return err
		}
		for _, op := range batch {
			p.state.record(op)
			p.reportLocal(op)
		}
		p.deleted += len(ofKind(batch, deleting))
		rest = rest[len(batch):]
	}
	if slices.ContainsFunc(p.plan.localOps, func(op operation) bool { return op.Unmerges }) {
		return p.acceptUnmerged(ctx)
	}
	return nil
}

// acceptUnmerged leaves the files of folders that have just been unmerged where Directus has them. folderd would
// want them all back, as after an undo. It gives errStale, since other ids may now forward elsewhere.
func (p *pass) acceptUnmerged(ctx context.Context) error {
	wishes, _, err := p.folderd.wishes(ctx, &folderv1.ListFilesRequest{Pending: true})
	if err != nil {
		return err
	}
	maps.DeleteFunc(wishes, func(id string, w wish) bool {
		_, wasPending := p.local.wishes[id]
		return wasPending || !p.state.pendingLocal[w.folder].Unmerges
	})
	if err := p.forget(ctx, slices.Collect(maps.Keys(wishes))); err != nil {
		return err
	}
	return fmt.Errorf("%w: a merged folder came back", errStale)
}

// nextLocalBatch returns as many of the operations as fit in one call. For each folder among them that
// comes back it looks up the description, tags and metadata, which Directus does not have.
func (p *pass) nextLocalBatch(ctx context.Context, ops []operation) ([]operation, map[string]*folderv1.Folder, error) {
	ops = ops[:min(len(ops), localBatch)]
	earlier, bytes := map[string]*folderv1.Folder{}, 0
	for i, op := range ops {
		if op.kind() != creating || !p.state.folders.has(op.ID) && !op.Unmerges {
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

// reportNews tells folderd what has become of Directus's files.
func (p *pass) reportNews(ctx context.Context) error {
	if err := p.forget(ctx, p.plan.forgets); err != nil {
		return err
	}
	missing, err := p.putFiles(ctx, p.plan.reports)
	if err != nil {
		return err
	}
	p.report.inFolderd.reported += len(p.plan.reports)
	if len(p.state.moves) > 0 { // A file that a killed pass has moved may now be wanted elsewhere.
		p.again, p.incomplete = true, true
	}
	// An editor has put these into a folder that an agent has deleted since it was read. The folder is to come back.
	missing = slices.DeleteFunc(missing, func(id string) bool {
		_, pending := p.local.wishes[id]
		_, moved := p.state.moves[id]
		return pending || moved
	})
	clear(p.state.moves)
	if len(missing) == 0 {
		return nil
	}
	if err := p.forget(ctx, missing); err != nil {
		return err
	}
	return fmt.Errorf("%w: a folder with files has left folderd", errStale)
}

// putFiles reports files, and returns those whose folders folderd does not have.
func (p *pass) putFiles(ctx context.Context, reports []*folderv1.FileReport) (missing []string, err error) {
	for _, batch := range inRequests(reports) {
		p.config.Progress("Listing files in folderd")
		if err := p.checkLease(ctx); err != nil {
			return nil, err
		}
		reply, err := p.folderd.PutFiles(ctx, &folderv1.PutFilesRequest{Holder: holder, Files: batch})
		if err != nil {
			return nil, err
		}
		missing = append(missing, reply.GetMissingFolder()...)
		for _, report := range batch {
			p.memory.reported[report.GetId()] = p.remote.files[report.GetId()]
		}
	}
	return missing, nil
}

func (p *pass) forget(ctx context.Context, files []string) error {
	for batch := range slices.Chunk(files, wire.MaxItems) {
		if err := p.checkLease(ctx); err != nil {
			return err
		}
		request := &folderv1.RemoveFilesRequest{Holder: holder, Ids: batch}
		if _, err := p.folderd.RemoveFiles(ctx, request); err != nil {
			return err
		}
		for _, id := range batch {
			delete(p.memory.reported, id)
		}
	}
	return nil
}
