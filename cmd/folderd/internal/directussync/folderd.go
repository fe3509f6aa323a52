package directussync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// holder is the name under which the sync lists files. The holder of each of its holds begins with holdPrefix.
const (
	holder     = "directus"
	holdPrefix = holder + ":"
)

// localBatch is how many operations go in one plan. With the longest names that fits in a request.
const localBatch = 3000

// folderd makes the sync's calls to the service.
type folderd struct {
	*client.Client
	// tenant is that of the first token.
	tenant string
}

// checkToken refuses any token but an admin's, and a new token that is another tenant's.
func (f *folderd) checkToken(ctx context.Context) error {
	me, err := f.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	if !me.GetAccountability().GetAdmin() || me.GetAgent() {
		return errors.New("the folderd token must be an admin's, and not an agent's; " +
			"make one with: folderd token create --user directus-sync --admin")
	}
	tenant := me.GetAccountability().GetTenant()
	f.tenant = cmp.Or(f.tenant, tenant)
	if tenant != f.tenant {
		return fmt.Errorf("the folderd token now belongs to the tenant %q; give one of %q, whose tree is being synced",
			tenant, f.tenant)
	}
	return nil
}

// waitForChange returns when the tree has changed after a revision, or ctx has ended.
func (f *folderd) waitForChange(ctx context.Context, revision int64) {
	for message, err := range f.Watch(ctx, &folderv1.WatchRequest{AfterRevision: &revision}) {
		if err != nil {
			<-ctx.Done() // The next pass says what is wrong.
		}
		if err != nil || len(message.GetChange().GetFolders()) > 0 {
			return
		}
	}
}

// read returns the tree and the pending files, as they were at one moment. A folder that moved without the
// files which left it first could publish them. The tree of the last view serves again if it is still current.
func (f *folderd) read(ctx context.Context, last localView) (localView, error) {
	wishes, revision, err := f.wishes(ctx, &folderv1.ListFilesRequest{Pending: true})
	if err != nil {
		return localView{}, err
	}
	view := last
	if last.tree == nil || last.revision != revision || len(last.otherHolder) > 0 { // Holds make no revision.
		view, err = f.readTree(ctx)
	}
	view.wishes = wishes
	if err != nil || view.revision == revision {
		return view, err
	}
	later, _, err := f.wishes(ctx, &folderv1.ListFilesRequest{Pending: true})
	if err == nil && !maps.Equal(wishes, later) {
		err = fmt.Errorf("%w: files were filed while folderd was read", errStale)
	}
	return view, err
}

// readTree returns the tree at one revision. It gives errStale if the tree changes between two pages.
func (f *folderd) readTree(ctx context.Context) (localView, error) {
	view := localView{
		tree:        tree{},
		versions:    map[string]int64{},
		forwards:    map[string]string{},
		otherHolder: map[string]string{},
	}
	request := &folderv1.ReadRequest{
		Fields: []string{"name", "parent", "version", "holds", "merged_ids"},
		Limit:  new(int32(wire.MaxPage)),
	}
	for {
		page, err := f.Read(ctx, request)
		if err != nil {
			return view, err
		}
		if request.GetPageToken() != "" && page.GetRevision() != view.revision {
			return view, fmt.Errorf("%w: folderd's tree changed between two pages", errStale)
		}
		view.revision = page.GetRevision()
		for _, row := range page.GetFolders() {
			view.add(row)
		}
		request.PageToken = page.GetNextPageToken()
		if request.GetPageToken() == "" {
			return view, nil
		}
	}
}

func (v localView) add(row *folderv1.Folder) {
	id := row.GetId()
	v.tree[id], v.versions[id] = folder{Name: row.GetName(), Parent: row.GetParent()}, row.GetVersion()
	for _, merged := range row.GetMergedIds() {
		v.forwards[merged] = id
	}
	for _, h := range row.GetHolds() {
		if h.GetHolder() != holder && !strings.HasPrefix(h.GetHolder(), holdPrefix) {
			v.otherHolder[id] = strconv.Quote(h.GetHolder())
		}
	}
}

// A wish is the folder in which folderd wants a file.
type wish struct {
	folder  string
	version int64
}

// wishes returns the wish for each of the sync's files that a request selects.
func (f *folderd) wishes(ctx context.Context, request *folderv1.ListFilesRequest) (map[string]wish, int64, error) {
	wishes := map[string]wish{}
	revision, err := f.eachFile(ctx, request, func(listed *folderv1.File) {
		wishes[listed.GetId()] = wish{folder: listed.GetFolder(), version: listed.GetVersion()}
	})
	return wishes, revision, err
}

// eachFile visits those of the sync's files that a request selects, and returns the revision of the first page.
func (f *folderd) eachFile(
	ctx context.Context, request *folderv1.ListFilesRequest, visit func(*folderv1.File),
) (revision int64, err error) {
	request.Holder, request.Limit = holder, wire.MaxItems
	for {
		page, err := f.ListFiles(ctx, request)
		if err != nil {
			return 0, err
		}
		revision = cmp.Or(revision, page.GetRevision())
		for _, listed := range page.GetFiles() {
			visit(listed)
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return revision, nil
		}
	}
}

// inRequests splits items into batches that each fit a request.
func inRequests[M proto.Message](items []M) (batches [][]M) {
	for len(items) > 0 {
		count, size := 0, 0
		for count < min(len(items), wire.MaxItems) && size < wire.MaxRequestBytes/2 {
			size += proto.Size(items[count])
			count++
		}
		batches, items = append(batches, items[:count]), items[count:]
	}
	return batches
}

// A refusedError says that folderd will not take one operation as things stand.
type refusedError struct {
	op    operation
	cause *fault.Error
}

func (e *refusedError) Error() string { return e.cause.Error() }

// positionInPlan matches the start of a refusal, which says where in the sync's own request it arose.
var positionInPlan = regexp.MustCompile(`^((step|item) \d+[^:]*: )+`)

func (e *refusedError) reason() string { return positionInPlan.ReplaceAllString(e.cause.Problem, "") }

// apply carries out operations as one change, unless an agent has touched one of their folders since
// it was read. earlier has the last stored form of the folders that come back.
func (f *folderd) apply(
	ctx context.Context, ops []operation, versions map[string]int64, earlier map[string]*folderv1.Folder,
) error {
	create := &folderv1.CreateStep{Unmerge: true}
	update := &folderv1.UpdateStep{}
	remove := &folderv1.DeleteStep{Versions: map[string]int64{}}
	for _, op := range ops {
		switch op.kind() {
		case creating:
			create.Folders = append(create.Folders, newFolder(op.ID, *op.After, earlier[op.ID]))
		case updating:
			patch := &folderv1.Patch{}
			if op.renames() {
				patch.Name = &op.After.Name
			}
			if op.moves() {
				patch.Parent = new(cmp.Or(op.After.Parent, folderpath.Top))
			}
			item := &folderv1.FolderPatch{Id: op.ID, Patch: patch, Version: new(versions[op.ID])}
			update.Folders = append(update.Folders, item)
		case deleting:
			remove.Ids = append(remove.Ids, op.ID)
			remove.Versions[op.ID] = versions[op.ID]
		}
	}
	_, err := f.Apply(ctx, &folderv1.ApplyRequest{
		// The steps are in the order of the kinds of operation.
		Steps: []*folderv1.Step{
			{Kind: &folderv1.Step_Create{Create: create}},
			{Kind: &folderv1.Step_Update{Update: update}},
			{Kind: &folderv1.Step_Delete{Delete: remove}},
		},
		Brief: new(true),
		// Under --cascade always, this keeps a delete from taking along a child that has just arrived.
		ConfirmAbove: 1,
	})
	if err != nil {
		return classify(err, ops)
	}
	return nil
}

func newFolder(id string, f folder, earlier *folderv1.Folder) *folderv1.NewFolder {
	return &folderv1.NewFolder{
		Id: id, Name: f.Name, Parent: f.Parent,
		Description: earlier.GetDescription(), Tags: earlier.GetTags(), Metadata: earlier.GetMetadata(),
	}
}

// classify tells a plan that was overtaken by another write, and one with an operation that breaks a
// rule, from any other failure.
func classify(err error, ops []operation) error {
	failure := fault.From(err)
	switch fault.Reason(failure.Detail.GetReason()) {
	case fault.Conflict, fault.NotFound, fault.InvalidForeignKey, fault.Cycle, fault.NotEmpty, fault.InUse,
		fault.ConfirmationRequired:
		return fmt.Errorf("%w: %s", errStale, failure.Problem)
	case fault.RecordNotUnique, fault.TooDeep, fault.InvalidPayload, fault.ValueTooLong:
		step := ofKind(ops, operationKind(failure.Detail.GetStep()))
		if index := int(failure.Detail.GetIndex()); failure.Detail.Step != nil && index < len(step) {
			return &refusedError{op: step[index], cause: failure}
		}
	}
	return err
}

// lastChange returns what history last says about a folder, or nil if it has nothing.
func (f *folderd) lastChange(ctx context.Context, id string) (*folderv1.FolderChange, error) {
	reply, err := f.ListChanges(ctx, &folderv1.ListChangesRequest{Folder: id, Limit: 1})
	if err != nil && !fault.NotFound.Is(err) {
		return nil, err
	}
	for _, change := range reply.GetChanges() {
		for _, changed := range change.GetFolders() {
			return changed, nil
		}
	}
	return nil, nil
}
