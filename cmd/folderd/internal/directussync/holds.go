package directussync

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A hold keeps a folder that something in Directus names. The folder is "/" for the top.
type hold struct {
	Folder string `json:"folder"`
	Holder string `json:"holder"`
	Note   string `json:"note,omitempty"`
	// Decides says that access depends on what is in the folder, and in those up to Levels below it.
	Decides bool   `json:"decides,omitempty"`
	Levels  uint32 `json:"levels,omitempty"`
}

func newHold(folder, source, note string) hold {
	return hold{
		Folder: canonical(folder),
		Holder: holdPrefix + fmt.Sprintf("%.100s", url.PathEscape(source)),
		Note:   fmt.Sprintf("%.400s", strings.ReplaceAll(note, "\x00", "")),
	}
}

func (h hold) key() string { return h.Folder + " " + h.Holder }

// onTop returns the hold as one under which every move needs approval.
func (h hold) onTop() hold {
	h.Folder, h.Levels = folderpath.Top, 0
	return h
}

// released returns the hold without its reason. In the state, that stands for one which folderd may or may not have.
func (h hold) released() hold { return hold{Folder: h.Folder, Holder: h.Holder} }

func (h hold) message() *folderv1.FolderHold {
	m := &folderv1.FolderHold{Folder: h.Folder, Holder: h.Holder, Note: h.Note}
	if h != h.released() {
		m.Count = 1
	}
	if h.Decides {
		m.DecidesAccess = &h.Levels
	}
	return m
}

// planHolds holds each folder that Directus names, as far as folderd has it.
func (d *decision) planHolds() {
	d.holds = map[string]hold{}
	add := func(h hold) {
		if other, taken := d.holds[h.key()]; !taken || h.Decides && (!other.Decides || h.Levels > other.Levels) {
			d.holds[h.key()] = h
		}
	}
	misplaced := d.wantLocal.where(func(id string, f folder) bool {
		return d.wantRemote.has(id) && d.wantRemote[id].Parent != f.Parent
	})
	for _, h := range d.remote.references {
		inFolderd := d.local.tree.has(h.Folder) && d.wantLocal.has(h.Folder)
		if inFolderd || h.Folder == folderpath.Top {
			add(h)
		}
		// Where folderd lacks the folder, or has skipped a move, it cannot tell what is in the reach of a permission.
		if h.Decides && d.remote.tree.has(h.Folder) && (!d.local.tree.has(h.Folder) || len(misplaced) > 0) {
			add(h.onTop())
		}
	}
}

// setHolds gives folderd the plan's holds. The state lists a hold before it is set, so that none is left behind.
func (p *pass) setHolds(ctx context.Context) error {
	var changed []hold
	for key, h := range p.plan.holds {
		if p.state.holds[key] != h {
			changed = append(changed, h)
		}
	}
	// Releases come last, so that nothing lacks a hold between two calls.
	for key, h := range p.state.holds {
		if _, wanted := p.plan.holds[key]; !wanted {
			changed = append(changed, h.released())
		}
	}
	if len(changed) == 0 {
		return nil
	}
	var messages []*folderv1.FolderHold
	for _, h := range changed {
		messages = append(messages, h.message())
		p.state.holds[h.key()] = h.released()
		p.again = p.again || h.Decides // An agent may have crossed its reach since folderd was read.
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	for _, batch := range inRequests(messages) {
		if err := p.checkLease(ctx); err != nil {
			return err
		}
		reply, err := p.folderd.SetHolds(ctx, &folderv1.SetHoldsRequest{Holds: batch, SkipMissing: true})
		isSkipped := func(h *folderv1.FolderHold) bool {
			return h.GetCount() > 0 && slices.Contains(reply.GetSkipped(), h.GetFolder())
		}
		if fault.NotFound.Is(err) || slices.ContainsFunc(batch, isSkipped) {
			return fmt.Errorf("%w: a folder that Directus names has been merged or deleted", errStale)
		} else if err != nil {
			return err
		}
	}
	p.state.holds = maps.Clone(p.plan.holds)
	return nil
}
