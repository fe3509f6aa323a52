package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const foldersPerPage = 100

// A treeState is the tree as a proposal would leave it, without what is unticked. The zero value is today's tree.
type treeState struct {
	Proposal string
	Unticked []string
}

// ProposalLink returns the address of the proposal below /ui/, with the same choice.
func (t treeState) ProposalLink() string {
	return strings.TrimSuffix("proposals/"+t.Proposal+"?"+url.Values{"leave": t.Unticked}.Encode(), "?")
}

// read returns a request that reads this tree.
func (t treeState) read(request *folderv1.ReadRequest) *folderv1.ReadRequest {
	request.Draft, request.LeaveOut = t.Proposal, t.Unticked
	return request
}

type foldersPage struct {
	treeState
	// Top leads to the top of the same tree, and with an id after it to that folder.
	Top string
	// Folder is the one that is open, or nil at the top. Trail is the way to it.
	Folder               *folderv1.Folder
	Trail                []crumb
	Created, Updated     moment
	CreatedBy, UpdatedBy string

	// List has the open folder's children, or else some of the Total matches of Search.
	List   *folderList
	Search string
	Total  int64

	// Files has a page of the files that are directly in the folder. OnlyFiles says that it is not the first.
	Files     *folderv1.ListFilesResponse
	NextFiles string
	OnlyFiles bool
}

// A crumb is an ancestor. One without an id is out of the visitor's reach, or too far up to link to.
type crumb struct{ ID, Name string }

// A folderList is one page of folders.
type folderList struct {
	Folders []*folderv1.Folder
	// Link, with an id after it, leads to that folder.
	Link, Next string
	// Differs has the ids of the folders that differ on the other side of a comparison.
	Differs map[string]bool
	// Whole leads to all the folders, if the list is only a choice of them.
	Whole string
}

func showFolders(v *visit) error {
	body := &foldersPage{Search: strings.TrimSpace(v.query.Get("q"))}
	if proposal := v.query.Get("proposal"); proposal != "" {
		if uuid.Validate(proposal) != nil {
			return noPage(v)
		}
		body.treeState = treeState{proposal, v.query["leave"]}
		// There is no tree if the proposal is closed or hidden, or the choice is refused. Its own page says why.
		_, err := v.folders.Read(v.ctx, body.read(&folderv1.ReadRequest{Keys: &folderv1.Keys{}}))
		if fault.Conflict.Is(err) || refusesChoice(err) {
			return v.redirect(body.ProposalLink())
		}
	}
	body.Top = v.folderLink(body.treeState)
	if path := typedPath(body.Search); strings.ContainsAny(body.Search, "/›") {
		if f, _ := v.folderAt(path, body.treeState); f != nil { // Any other text is searched for.
			return v.redirect(body.Top + f.GetId())
		}
	}
	p := page{Template: "folders", Tab: "folders", Title: "Folders", Body: body}
	if id := v.query.Get("id"); id != "" {
		if err := v.open(id, body); err != nil {
			return err
		}
		p.Title = body.Folder.GetName()
	}
	if body.Search != "" {
		return v.renderFitting(matchesPerPage, func(rows int) (page, error) { return p, v.search(body, rows) })
	}
	return v.renderFitting(foldersPerPage, func(rows int) (_ page, err error) {
		body.List, err = v.children(body.Folder.GetId(), body.treeState, rows, v.query.Get("page"))
		if err != nil {
			return p, err
		}
		return p, v.listFiles(body, rows)
	})
}

// listFiles fills in a page of the files in the open folder, or at the top.
func (v *visit) listFiles(body *foldersPage, rows int) (err error) {
	body.Files, err = v.files.ListFiles(v.ctx, &folderv1.ListFilesRequest{
		From:      cmp.Or(body.Folder.GetId(), "/*"),
		Draft:     body.Proposal,
		LeaveOut:  body.Unticked,
		Limit:     uint32(rows),
		PageToken: v.query.Get("files"),
	})
	body.OnlyFiles = v.query.Has("files")
	body.NextFiles = ""
	if next := body.Files.GetNextPageToken(); next != "" {
		body.NextFiles = v.link("files", next, "page", "")
	}
	return err
}

// folderLink returns the address of a tree's top. With an id after it, it is that folder's.
func (v *visit) folderLink(tree treeState) string {
	if tree.Proposal == "" {
		return v.root() + "folders?id="
	}
	return v.root() + "folders?" + url.Values{"proposal": {tree.Proposal}, "leave": tree.Unticked}.Encode() + "&id="
}

// open fills in the folder with that id.
func (v *visit) open(id string, body *foldersPage) error {
	fields := []string{"*", "path", "holds", "child_count", "descendant_count", "total_holds"}
	for hops := 1; hops <= wire.MaxParentHops; hops++ {
		fields = append(fields, strings.Repeat("parent.", hops)+"id")
	}
	f, err := v.folder(id, body.treeState, fields...)
	if err != nil {
		return err
	}
	if f == nil {
		return fault.NotFound.Errorf("this folder is not in the tree, or you may not see it").
			WithRepair("search for its name under Folders, or look under History")
	}
	body.Folder = f
	body.Created = v.clock.moment(f.GetCreatedAt())
	body.CreatedBy = v.nameOf(f.GetCreatedBy())
	body.Updated = v.clock.moment(f.GetUpdatedAt())
	body.UpdatedBy = v.nameOf(f.GetUpdatedBy())
	parent, _ := splitLast(f.GetPath())
	ancestor := f.GetParentFolder()
	for _, name := range slices.Backward(namesOf(parent)) {
		if len(body.Trail) == wire.MaxParentHops {
			body.Trail = append(body.Trail, crumb{Name: "…"})
			break
		}
		body.Trail = append(body.Trail, crumb{ancestor.GetId(), name})
		ancestor = ancestor.GetParentFolder()
	}
	slices.Reverse(body.Trail)
	return nil
}

// folder reads the folder with an id. It returns nil if that is missing or hidden.
func (v *visit) folder(id string, tree treeState, fields ...string) (*folderv1.Folder, error) {
	if uuid.Validate(id) != nil {
		return nil, noPage(v)
	}
	return v.folderAt(id, tree, fields...)
}

// folderAt is like folder, but takes a path as well as an id.
func (v *visit) folderAt(key string, tree treeState, fields ...string) (*folderv1.Folder, error) {
	request := &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{key}}, Fields: fields}
	found, err := v.folders.Read(v.ctx, tree.read(request))
	if len(found.GetFolders()) == 0 {
		return nil, err
	}
	return found.GetFolders()[0], nil
}

// children reads a page of a folder's children or, without a parent, of the highest folders that the visitor may see.
func (v *visit) children(parent string, tree treeState, rows int, token string) (*folderList, error) {
	request := &folderv1.ReadRequest{
		Filter:    condition(folderv1.Field_FIELD_PARENT, folderv1.Operator_OPERATOR_NULL),
		Fields:    []string{"name", "descendant_count", "total_holds"},
		Sort:      []*folderv1.Sort{{Field: folderv1.Field_FIELD_NATURAL_NAME}},
		Limit:     new(int32(rows)),
		PageToken: token,
	}
	if parent != "" {
		request.Filter = condition(folderv1.Field_FIELD_PARENT, folderv1.Operator_OPERATOR_IN, parent)
	}
	found, err := v.folders.Read(v.ctx, tree.read(request))
	list := &folderList{Folders: found.GetFolders(), Link: v.folderLink(tree)}
	if next := found.GetNextPageToken(); next != "" {
		list.Next = list.Link + parent + "&page=" + url.QueryEscape(next)
	}
	return list, err
}
