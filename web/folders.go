package web

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	foldersPerPage = 100
	matchesPerPage = 50
	// linkedAncestors is how far the service expands a folder's parents.
	linkedAncestors = 10
)

type foldersPage struct {
	// Folder is the one that is open, or nil at the top. Trail is the way to it.
	Folder           *folderv1.Folder
	Trail            []crumb
	Created, Updated moment

	Search  string
	Folders []*folderv1.Folder
	Next    string
}

// A crumb is an ancestor. One without an id is out of the visitor's reach, or too far up to link to.
type crumb struct{ ID, Name string }

func showFolders(v *visit) error {
	body := foldersPage{Search: strings.TrimSpace(v.query.Get("q"))}
	title, rows, find := "Folders", foldersPerPage, v.children
	if id := v.query.Get("id"); id != "" {
		if err := v.open(id, &body); err != nil {
			return err
		}
		title = body.Folder.GetName()
	}
	if body.Search != "" {
		rows, find = matchesPerPage, v.search
	}
	return v.renderFitting(rows, func(rows int) (page, error) {
		found, err := find(&body, &folderv1.ReadRequest{Limit: new(int32(rows)), PageToken: v.query.Get("page")})
		body.Folders, body.Next = found.GetFolders(), v.nextPage(found.GetNextPageToken())
		return page{Template: "folders", Tab: "folders", Title: title, Body: body}, err
	})
}

// open fills in the folder with that id.
func (v *visit) open(id string, body *foldersPage) error {
	fields := []string{"*", "path", "holds"}
	for hops := 1; hops <= linkedAncestors; hops++ {
		fields = append(fields, strings.Repeat("parent.", hops)+"id")
	}
	f, err := v.folder(id, fields...)
	if err != nil {
		return err
	}
	if f == nil {
		return fault.NotFound.Errorf("this folder has been deleted or merged, or you may not see it").
			WithRepair("search for its name under Folders, or look under History")
	}
	body.Folder, body.Created, body.Updated = f, v.clock.moment(f.GetCreatedAt()), v.clock.moment(f.GetUpdatedAt())
	parent, _ := splitLast(f.GetPath())
	ancestor := f.GetParentFolder()
	for _, name := range slices.Backward(namesOf(parent)) {
		if len(body.Trail) == linkedAncestors {
			body.Trail = append(body.Trail, crumb{Name: "…"})
			break
		}
		body.Trail, ancestor = append(body.Trail, crumb{ancestor.GetId(), name}), ancestor.GetParentFolder()
	}
	slices.Reverse(body.Trail)
	return nil
}

// folder reads one folder. It returns nil for one that is missing or hidden.
func (v *visit) folder(id string, fields ...string) (*folderv1.Folder, error) {
	if uuid.Validate(id) != nil {
		return nil, noPage(v)
	}
	found, err := v.folders.Read(v.ctx, &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{id}}, Fields: fields})
	if len(found.GetFolders()) == 0 {
		return nil, err
	}
	return found.GetFolders()[0], nil
}

var naturalOrder = []*folderv1.Sort{{Field: folderv1.Field_FIELD_NATURAL_NAME}}

// children reads a page of the open folder's children, or of the highest folders that the visitor may see.
func (v *visit) children(body *foldersPage, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	request.Fields, request.Sort = []string{"name", "descendant_count", "total_holds"}, naturalOrder
	request.Filter = condition(folderv1.Field_FIELD_PARENT, folderv1.Operator_OPERATOR_NULL)
	if body.Folder != nil {
		request.Filter = condition(folderv1.Field_FIELD_PARENT, folderv1.Operator_OPERATOR_IN, body.Folder.GetId())
	}
	return v.folders.Read(v.ctx, request)
}

// search reads a page of the folders that hold the text. If none does, it looks for the text's words in
// any order and without accents.
func (v *visit) search(body *foldersPage, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	request.Fields, request.Search = []string{"name", "path"}, body.Search
	if v.query.Get("by") != "words" {
		found, err := v.folders.Read(v.ctx, request)
		if err != nil || len(found.GetFolders()) > 0 {
			return found, err
		}
		v.query.Set("by", "words") // The link to the next page keeps to it.
	}
	request.Search, request.Filter = "", condition(folderv1.Field_FIELD_NAME, folderv1.Operator_OPERATOR_WORDS, body.Search)
	return v.folders.Read(v.ctx, request)
}

func condition(field folderv1.Field, operator folderv1.Operator, texts ...string) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{Field: field, Operator: operator, Texts: texts}}}
}
