package service

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/service/internal/tree"
)

// A dryRun is a finished preview, from which any page can be cut. Nothing may change it.
type dryRun struct {
	// reply has no page of effects.
	reply  outcomeReply
	list   *preview.List
	viewer *preview.Viewer
}

func (d *dryRun) footprint() int { return d.list.Footprint() + 3*proto.Size(d.reply) }

// page returns the reply with one page of the effects.
func (d *dryRun) page(query *folderv1.EffectQuery) (reply outcomeReply, err error) {
	reply = proto.CloneOf(d.reply)
	reply.GetOutcome().Preview, err = d.list.SeenBy(d.viewer).Page(query)
	return reply, err
}

// worthKeeping is the number of effects from which a preview is kept for its later pages.
const worthKeeping = 1000

// dryRun previews the write on a snapshot. A request for a later page reuses the work while the tree, and
// the draft if there is one, stand still.
func (p *pipeline) dryRun(ctx context.Context) (outcomeReply, error) {
	query := p.job.request.GetPreview()
	d, err := inLargeView(ctx, p.Service, func(v *tree.View) (*dryRun, error) {
		key, err := p.dryRunKey(ctx, v)
		if err != nil {
			return nil, err
		}
		narrows := query != nil &&
			!proto.Equal(query, &folderv1.EffectQuery{Limit: query.GetLimit(), Outline: query.GetOutline()})
		if kept, found := p.dryRuns.Get(key); found && narrows {
			return kept, nil
		}
		if p.job.draft != "" {
			draft, err := p.desk.Open(p.atDesk(ctx, v), p.job.draft)
			if err != nil {
				return nil, err
			}
			v = draft.View()
		}
		w, err := p.prepare(v)
		if err != nil {
			return nil, err
		}
		d := w.dryRun(w.reply, v.Tx.Revision)
		if len(d.list.Effects) >= worthKeeping {
			p.dryRuns.Set(key, d)
		}
		return d, nil
	})
	if err != nil {
		return nil, err
	}
	return d.page(query)
}

// dryRunKey is the same for two dry runs that would give the same result.
func (p *pipeline) dryRunKey(ctx context.Context, v *tree.View) (string, error) {
	fingerprint, err := p.job.fingerprintWithout("preview", "request_id")
	if err != nil {
		return "", err
	}
	policy, err := p.policy(v.Tx, p.caller)
	if err != nil {
		return "", err
	}
	var version string
	if p.job.draft != "" {
		if version, err = review.VersionOf(p.atDesk(ctx, v), p.job.draft); err != nil {
			return "", err
		}
	}
	c := p.caller
	return fmt.Sprintln(c.rightsKey(), c.GetAdmin(), c.via, policy, v.Tx.Head, version, fingerprint), nil
}
