package service

import (
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/store"
)

// A writeRequest is a request with the options that every write has.
type writeRequest interface {
	proto.Message
	GetDryRun() bool
	GetConfirm() string
	GetConfirmAbove() int64
	GetRequestId() string
	GetPreview() *folderv1.EffectQuery
}

// A job describes a write before it runs.
type job struct {
	kind    folderv1.ChangeKind
	request writeRequest
	// entries is a digest of what an import sent beside its request.
	entries []byte
	// draft names the draft that the write goes into, if any.
	draft string
	// brief says that the reply leaves the folders out.
	brief bool
	// propose asks for approval whatever the write's size, and reason is for its reviewer.
	propose bool
	reason  string

	size size
	// prefetch is what the write will look up, and refs how many folders its request names.
	prefetch store.Prefetch
	refs     int
}

// A size says where a write is planned.
type size int

const (
	// A small write is planned under the lock, in a transaction that it shares with others.
	small size = iota
	// A slow one has a transaction of its own, since its commit may rewrite any number of rows.
	slow
	// A large one may read any number of folders, so it is planned on a snapshot.
	large
)

// largeRequest is how many folders a request may name before it is large.
const largeRequest = 1000

// expectSteps notes what a plan will look up, and how large it may be.
func (j *job) expectSteps(request plan.Request, metered bool) error {
	items := 0
	for _, step := range request.Steps {
		update, remove := step.GetUpdate(), step.GetDelete()
		j.expectCreate(step.GetCreate().GetFolders())
		for _, key := range update.GetKeys().GetValues() {
			j.expectPatch(key, update.GetPatch(), metered)
		}
		for _, f := range update.GetFolders() {
			j.expectPatch(f.GetId(), f.GetPatch(), metered)
		}
		j.expect(remove.GetIds()...)
		j.prefetch.Parents = appendIDs(j.prefetch.Parents, remove.GetIds()...)
		if update.GetQuery() != nil || remove.GetQuery() != nil || remove.GetRecursive() || step.GetExcept() != nil {
			j.size = large
		}
		items += len(step.GetCreate().GetFolders()) + len(update.GetFolders())
		items += len(update.GetKeys().GetValues()) + len(remove.GetIds())
	}
	if items > wire.MaxItems {
		return fault.LimitExceeded.Errorf("the steps hold %d items, and the limit is %d", items, wire.MaxItems).
			WithRepair("split the plan")
	}
	if request.UsesRules() || request.Except != nil || j.refs > largeRequest {
		j.size = large
	} else if request.Numbered {
		j.size = max(j.size, slow)
	}
	return nil
}

func (j *job) expect(refs ...string) {
	j.refs += len(refs)
	j.prefetch.Folders = appendIDs(j.prefetch.Folders, refs...)
}

func (j *job) expectCreate(folders []*folderv1.NewFolder) {
	for _, f := range folders {
		j.expect(f.GetParent())
		j.prefetch.Folders = appendIDs(j.prefetch.Folders, f.GetId())
		if parent, ok := folder.ParseID(f.GetParent()); ok {
			j.prefetch.Names = append(j.prefetch.Names, store.NewName{Parent: parent, Name: withoutNUL(f.GetName())})
		}
	}
}

func (j *job) expectPatch(ref string, p *folderv1.Patch, metered bool) {
	j.expect(ref)
	if p.GetParent() != "" || metered && p.GetName() != "" { // Either may change the paths of its children.
		j.prefetch.Parents = appendIDs(j.prefetch.Parents, ref)
	}
	if p.GetParent() != "" {
		j.size = max(j.size, slow)
		if metered { // Its check may read all that it carries, and no allowance pays for a write that is refused.
			j.size = large
		}
		j.prefetch.Folders = appendIDs(j.prefetch.Folders, p.GetParent())
	} else if id, ok := folder.ParseID(ref); ok && p.GetName() != "" {
		j.prefetch.Names = append(j.prefetch.Names, store.NewName{Renamed: id, Name: withoutNUL(p.GetName())})
	}
}

// withoutNUL makes a name fit for a lookup before it has been checked. PostgreSQL refuses that character.
func withoutNUL(name string) string { return strings.ReplaceAll(name, "\x00", "") }

func appendIDs(ids []string, refs ...string) []string {
	for _, ref := range refs {
		if id, ok := folder.ParseID(ref); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// mayBecomeProposal reports whether the job could turn out to need approval when a caller sends it.
func (j *job) mayBecomeProposal(c *caller) bool {
	return (c.allowance != nil || j.propose) && !j.request.GetDryRun() && j.draft == "" &&
		j.kind != folderv1.ChangeKind_CHANGE_KIND_IMPORT
}
