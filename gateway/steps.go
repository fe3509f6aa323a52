package gateway

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// step is one write, alone in a call of folders or among others in a plan.
type step struct {
	Action    string    `json:"action" enum:"create,update,delete"`
	Data      []item    `json:"data,omitempty" mcp:"single"`
	Keys      []string  `json:"keys,omitempty"`
	Query     query     `json:"query,omitzero"`
	Recursive bool      `json:"recursive,omitempty"`
	Versions  []version `json:"versions,omitempty"`
}

// item is a new folder, or a patch.
type item struct {
	ID          string   `json:"id,omitempty" description:"Update: id or path of the folder."`
	Name        string   `json:"name,omitempty"`
	Parent      *string  `json:"parent" mcp:"null" description:"Id or path. \"/\" is the top."`
	Path        string   `json:"path,omitempty" description:"Create: in place of name and parent."`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Clear       []string `json:"clear,omitempty" enum:"description,tags" description:"Update: fields to empty."`
	Version     int64    `json:"version,omitempty" mcp:"hidden"`
	Type        string   `json:"type,omitempty" enum:"files" mcp:"hidden"`
}

type version struct {
	Key     string `json:"key"`
	Version int64  `json:"version"`
}

func (it *item) parent() string { return *cmp.Or(it.Parent, new(string)) }

// hasItems is false for the [] or [{}] with which a model may fill an unused field.
func hasItems(data []item) bool {
	return slices.ContainsFunc(data, func(it item) bool {
		return it.ID+it.Name+it.parent()+it.Path+it.Description != "" || len(it.Tags)+len(it.Clear) > 0
	})
}

// write is a step as the service takes it, with what is needed to show its result.
type write struct {
	step  *folderv1.Step
	shape *shape
	notes []string
}

func translate(call *Call, s *step) (*write, error) {
	if s.Action == "delete" {
		return translateDelete(s)
	}
	if s.Data == nil {
		return nil, fault.InvalidPayload.Errorf("`data` is missing").
			WithRepair("to %s, send it like [{\"name\": \"Reports\"}]", s.Action)
	}
	if err := refuse("a write", "a read for that", unwanted{"query.aggregate", s.Query.Aggregate.given()},
		unwanted{"query.groupBy", len(s.Query.GroupBy) > 0}, unwanted{"query.cursor", s.Query.Cursor != ""}); err != nil {
		return nil, err
	}
	shape, err := s.Query.shape(call)
	if err != nil {
		return nil, err
	}
	selection, err := s.Query.selection(call)
	if err != nil {
		return nil, err
	}
	w := &write{shape: shape}
	if s.Action == "create" {
		return w, w.create(s)
	}
	return w, w.update(s, selection)
}

const unusedQuery = "The query's filter, search and paging were not used: every item of data was written, and is shown."

func (w *write) create(s *step) error {
	if err := refuse("a create", "`data`", unwanted{"keys", len(s.Keys) > 0}, unwanted{"recursive", s.Recursive},
		unwanted{"versions", len(s.Versions) > 0}); err != nil {
		return err
	}
	folders := make([]*folderv1.NewFolder, len(s.Data))
	for i, it := range s.Data {
		if err := refuse("a new folder", "`name` and `parent`, or `path`", unwanted{"clear", len(it.Clear) > 0}, unwanted{"version", it.Version != 0}); err != nil {
			return atIndex(i, err)
		}
		folders[i] = &folderv1.NewFolder{Id: it.ID, Name: it.Name, Parent: it.parent(), Path: it.Path, Description: it.Description, Tags: it.Tags}
	}
	if s.Query.tests() || s.Query.cuts(len(folders)) {
		w.notes = append(w.notes, unusedQuery)
	}
	w.step = &folderv1.Step{Kind: &folderv1.Step_Create{Create: &folderv1.CreateStep{Folders: folders}}}
	return nil
}

// update tells the three selectors apart: ids in the items, keys, and a query.
func (w *write) update(s *step, selection *folderv1.Query) error {
	if err := refuse("an update", "a query with {\"id\": {\"_under\": KEY}} to reach a subtree", unwanted{"recursive", s.Recursive}); err != nil {
		return err
	}
	u := &folderv1.UpdateStep{Versions: versionsOf(s.Versions)}
	w.step = &folderv1.Step{Kind: &folderv1.Step_Update{Update: u}}
	if slices.ContainsFunc(s.Data, func(it item) bool { return it.Parent != nil && *it.Parent == "" }) {
		w.notes = append(w.notes, `An empty or null parent moves nothing, and was ignored. To move a folder to the top, send "parent": "/".`)
	}
	if s.Keys == nil && !s.Query.tests() {
		if s.Query.cuts(len(s.Data)) {
			w.notes = append(w.notes, unusedQuery)
		}
		return patchEach(u, s.Data)
	}

	if len(s.Data) != 1 {
		return fault.InvalidPayload.Errorf("with `keys` or a query, `data` must be one patch, not %d", len(s.Data)).
			WithRepair("or give each item its `id`, and leave out `keys` and the query's filter")
	}
	it, keys := &s.Data[0], s.Keys
	if it.ID != "" && keys == nil {
		keys = []string{it.ID}
	}
	if it.ID != "" && len(keys) == 0 {
		return fault.InvalidPayload.Errorf("empty `keys` select nothing, but `data.id` names a folder").
			WithRepair("leave out `keys`")
	}
	if it.ID != "" && slices.ContainsFunc(keys, func(key string) bool { return !strings.EqualFold(key, it.ID) }) {
		return fault.InvalidPayload.Errorf("an id cannot change, so `data.id` must be the only one of `keys`").
			WithRepair("leave out `data.id`, or else `keys`")
	}
	if it.Version != 0 {
		if keys == nil {
			return fault.InvalidPayload.Errorf("`data.version` does not say of which folder").
				WithRepair("add `keys`, or use `versions`")
		}
		for _, key := range keys {
			u.Versions[key] = it.Version
		}
	}
	u.Keys = keysOf(keys)
	if s.Query.tests() || s.Query.cuts(len(keys)) {
		u.Query = selection
	}
	var err error
	u.Patch, err = it.patch()
	return err
}

func patchEach(u *folderv1.UpdateStep, data []item) error {
	for i, it := range data {
		patch, err := it.patch()
		if err != nil {
			return atIndex(i, err)
		}
		if it.ID == "" {
			return atIndex(i, fault.InvalidPayload.Errorf("nothing says which folders to update").
				WithRepair("give each item of `data` an `id`, or send one patch with `keys` or `query.filter`"))
		}
		one := &folderv1.FolderPatch{Id: it.ID, Patch: patch}
		if it.Version != 0 {
			one.Version = &it.Version
		}
		u.Folders = append(u.Folders, one)
	}
	return nil
}

func (it *item) patch() (*folderv1.Patch, error) {
	if it.Path != "" {
		return nil, fault.InvalidPayload.Errorf("an update takes no `path`").
			WithRepair("name the folder in `id` or `keys`, and move or rename it with `parent` and `name`")
	}
	clearsDescription, clearsTags := slices.Contains(it.Clear, "description"), slices.Contains(it.Clear, "tags")
	if (clearsDescription && it.Description != "") || (clearsTags && len(it.Tags) > 0) {
		return nil, fault.InvalidPayload.Errorf("a field is both set and named in `clear`").
			WithRepair("keep one of the two")
	}
	patch := &folderv1.Patch{}
	if it.Name != "" {
		patch.Name = &it.Name
	}
	if it.parent() != "" {
		patch.Parent = it.Parent
	}
	if it.Description != "" || clearsDescription {
		patch.Description = &it.Description
	}
	if len(it.Tags) > 0 || clearsTags {
		patch.Tags = &folderv1.Tags{Values: it.Tags}
	}
	if patch.Name == nil && patch.Parent == nil && patch.Description == nil && patch.Tags == nil {
		return nil, fault.InvalidPayload.Errorf(`the patch changes nothing, since null, "" and [] mean "not given"`).
			WithRepair(`set name, parent ("/" is the top), description or tags, or empty the last two with "clear"`)
	}
	return patch, nil
}

func translateDelete(s *step) (*write, error) {
	if err := refuse("a delete", "`keys`, which a read can find", unwanted{"data", hasItems(s.Data)}, unwanted{"query", !blank(reflect.ValueOf(s.Query))}); err != nil {
		return nil, err
	}
	if s.Keys == nil {
		return nil, fault.InvalidPayload.Errorf("`keys` is missing").
			WithRepair("send the ids or paths to delete, like [\"/Archive/Old\"]")
	}
	d := &folderv1.DeleteStep{Ids: s.Keys, Recursive: s.Recursive, Versions: versionsOf(s.Versions)}
	return &write{step: &folderv1.Step{Kind: &folderv1.Step_Delete{Delete: d}}}, nil
}

// blank reports whether an argument holds nothing but empty values.
func blank(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return v.Len() == 0
	case reflect.Struct:
		for _, field := range v.Fields() {
			if !blank(field) {
				return false
			}
		}
		return true
	default:
		return v.IsZero()
	}
}

func versionsOf(list []version) map[string]int64 {
	versions := make(map[string]int64, len(list))
	for _, v := range list {
		versions[v.Key] = v.Version
	}
	return versions
}

func atIndex(i int, err error) error {
	failure := fault.From(err)
	failure.Detail.Index, failure.Problem = new(int32(i)), fmt.Sprintf("`data[%d]`: %s", i, failure.Problem)
	return failure
}
