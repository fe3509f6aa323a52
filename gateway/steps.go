package gateway

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// step is one write, alone in a call of folders or among others in a plan.
type step struct {
	Action    string          `json:"action" enum:"create,update,delete,move,merge,copy,file"`
	From      string          `json:"from,omitempty"`
	To        string          `json:"to,omitempty"`
	Into      string          `json:"into,omitempty"`
	Similar   bool            `json:"similar,omitempty"`
	Holder    string          `json:"holder,omitempty"`
	Except    []string        `json:"except,omitempty" mcp:"single"`
	Optional  bool            `json:"optional,omitempty"`
	Data      []directus.Item `json:"data,omitempty" mcp:"single"`
	Keys      []string        `json:"keys,omitempty"`
	Query     directus.Query  `json:"query,omitzero" show:"filter"`
	Recursive bool            `json:"recursive,omitempty"`
	Versions  []version       `json:"versions,omitempty" mcp:"hidden"`
}

type version struct {
	Key     string `json:"key"`
	Version int64  `json:"version"`
}

// write is a step as the service takes it, with what is needed to show its result.
type write struct {
	step  *folderv1.Step
	shape *directus.Shape
	notes []string
}

// translate turns a step into the service's. The user is who $CURRENT_USER stands for in its filter.
func translate(user string, s *step) (*write, error) {
	if s.From != "" && len(s.Keys) == 0 {
		s.Keys = nil // beside from, empty keys can only be filler
	}
	q := &s.Query
	if q.Cursor != "" {
		return nil, fault.InvalidPayload.Errorf("a write takes no `query.cursor`").
			WithRepair("to page through a preview, send `cursor` beside `dry_run`")
	}
	grouping := directus.Given{"query.aggregate": q.Aggregate.Given(), "query.groupBy": len(q.GroupBy) > 0}
	if err := directus.Refuse("a write", "a read for that", grouping); err != nil {
		return nil, err
	}
	shape, err := q.Shape(user)
	if err != nil {
		return nil, err
	}
	w := &write{step: &folderv1.Step{Except: s.Except, Optional: s.Optional}, shape: shape}
	if s.Action == "file" {
		file, err := s.file(user)
		w.step.Kind = &folderv1.Step_File{File: file}
		return w, err
	}
	action := "the action " + s.Action
	if err := directus.Refuse(action, "the action file", directus.Given{"holder": s.Holder != ""}); err != nil {
		return nil, err
	}
	selection, err := q.Selection(user)
	if err != nil {
		return nil, err
	}
	if s.Action == "create" || s.Action == "update" || s.Action == "delete" {
		given := directus.Given{"into": s.Into != "", "similar": s.Similar}
		if err := directus.Refuse(action, "copy for `into`, and merge for `similar`", given); err != nil {
			return nil, err
		}
	}
	w.notes = []string{emptyKeysNote(s.Keys, q)}
	switch s.Action {
	case "create":
		create, err := w.create(s)
		w.step.Kind = &folderv1.Step_Create{Create: create}
		return w, err
	case "update":
		update, err := w.update(s, selection)
		w.step.Kind = &folderv1.Step_Update{Update: update}
		return w, err
	case "delete":
		remove, err := s.delete(selection)
		w.step.Kind = &folderv1.Step_Delete{Delete: remove}
		return w, err
	case "move":
		rule, err := s.rule(selection)
		w.step.Kind = &folderv1.Step_Move{Move: rule}
		return w, err
	case "merge":
		rule, err := s.rule(selection)
		w.step.Kind = &folderv1.Step_Merge{Merge: rule}
		return w, err
	case "copy":
		rule, err := s.rule(selection)
		w.step.Kind = &folderv1.Step_Copy{Copy: rule}
		return w, err
	default:
		return nil, fault.InvalidPayload.Errorf("there is no action %s", fault.Quote(s.Action)).
			WithRepair("use one that the tool lists")
	}
}

// emptyKeysNote explains an empty result that was probably not meant.
func emptyKeysNote(keys []string, q *directus.Query) string {
	if keys == nil || len(keys) > 0 || !q.Filters() {
		return ""
	}
	return "Empty `keys` select nothing, whatever the query. To select by the query alone, leave `keys` out."
}

const unusedQuery = "The query's filter, search and paging were not used: every item of data was written, and is shown."

func (s *step) requireData() error {
	if s.Data == nil {
		return fault.InvalidPayload.Errorf("`data` is missing").
			WithRepair("to %s, send it like [{\"name\": \"Reports\"}]", s.Action)
	}
	return nil
}

func (w *write) create(s *step) (*folderv1.CreateStep, error) {
	if err := cmp.Or(s.requireData(), directus.Refuse("a create", "`data`", directus.Given{
		"keys":      len(s.Keys) > 0,
		"recursive": s.Recursive,
		"versions":  len(s.Versions) > 0,
		"from":      s.From != "",
		"to":        s.To != "",
	})); err != nil {
		return nil, err
	}
	create := &folderv1.CreateStep{}
	for i := range s.Data {
		folder, err := s.Data[i].NewFolder()
		if err != nil {
			return nil, withItemIndex(i, err)
		}
		create.Folders = append(create.Folders, folder)
	}
	w.notes = nil
	if s.Query.Filters() || s.Query.Truncates(len(s.Data)) {
		w.notes = []string{unusedQuery}
	}
	return create, nil
}

// update tells the selectors apart: ids in the items, or else one patch with keys, from or a query.
func (w *write) update(s *step, selection *folderv1.Query) (_ *folderv1.UpdateStep, err error) {
	if err := cmp.Or(
		directus.Refuse("an update", "the action move", directus.Given{"to": s.To != ""}),
		s.requireData(),
		directus.Refuse("an update", "a query with {\"id\": {\"_under\": KEY}} to reach a subtree",
			directus.Given{"recursive": s.Recursive}),
		s.refuseKeysBesideFrom(),
	); err != nil {
		return nil, err
	}
	u := &folderv1.UpdateStep{Versions: versionsOf(s.Versions), From: s.From}
	if slices.ContainsFunc(s.Data, func(it directus.Item) bool { return it.HasEmptyParent() }) {
		w.notes = append(w.notes,
			`An empty or null parent moves nothing, and was ignored. To move a folder to the top, send "parent": "/".`)
	}
	if s.Keys == nil && s.From == "" && !s.Query.Filters() {
		if s.Query.Truncates(len(s.Data)) {
			w.notes = append(w.notes, unusedQuery)
		}
		return u, patchEach(u, s.Data)
	}
	if len(s.Data) != 1 {
		return nil, fault.InvalidPayload.Errorf("with `keys`, `from` or a query, `data` must be one patch, not %d",
			len(s.Data)).
			WithRepair("or give each item its `id`, and leave out `keys` and the query's filter")
	}
	it := &s.Data[0]
	keys, err := s.keysToPatch(it)
	if err != nil {
		return nil, err
	}
	if it.Version != 0 {
		for _, key := range keys {
			u.Versions[key] = it.Version
		}
	}
	u.Keys = keysOf(keys)
	u.Query = s.narrowing(selection, len(keys))
	u.Patch, err = it.Patch()
	return u, err
}

// keysToPatch reconciles the step's keys with the id and version in its one patch.
func (s *step) keysToPatch(it *directus.Item) ([]string, error) {
	id := it.Key()
	keys := s.Keys
	if id != "" && keys == nil {
		keys = []string{id}
	}
	switch {
	case id != "" && s.From != "":
		return nil, fault.InvalidPayload.Errorf("`from` and `data.id` both say which folders").
			WithRepair("leave out one of the two")
	case id != "" && len(keys) == 0:
		return nil, fault.InvalidPayload.Errorf("empty `keys` select nothing, but `data.id` names a folder").
			WithRepair("leave out `keys`")
	case id != "" && slices.ContainsFunc(keys, func(key string) bool { return !strings.EqualFold(key, id) }):
		return nil, fault.InvalidPayload.Errorf("an id cannot change, so `data.id` must be the only one of `keys`").
			WithRepair("leave out `data.id`, or else `keys`")
	case it.Version != 0 && keys == nil:
		return nil, fault.InvalidPayload.Errorf("`data.version` does not say of which folder").
			WithRepair("add `keys`, or use `versions`")
	}
	return keys, nil
}

func patchEach(u *folderv1.UpdateStep, data []directus.Item) error {
	for i, it := range data {
		patch, err := it.Patch()
		if err != nil {
			return withItemIndex(i, err)
		}
		if it.Key() == "" {
			return withItemIndex(i, fault.InvalidPayload.Errorf("nothing says which folders to update").
				WithRepair("give each item of `data` an `id`, or send one patch with `keys` or `query.filter`"))
		}
		one := &folderv1.FolderPatch{Id: it.Key(), Patch: patch}
		if it.Version != 0 {
			one.Version = &it.Version
		}
		u.Folders = append(u.Folders, one)
	}
	return nil
}

func (s *step) delete(selection *folderv1.Query) (*folderv1.DeleteStep, error) {
	if err := cmp.Or(
		directus.Refuse("a delete", "`keys`, which a read can find",
			directus.Given{"data": directus.HasItems(s.Data), "to": s.To != ""}),
		s.refuseKeysBesideFrom(),
	); err != nil {
		return nil, err
	}
	d := &folderv1.DeleteStep{Ids: s.Keys, From: s.From, Recursive: s.Recursive, Versions: versionsOf(s.Versions)}
	switch {
	case s.Keys == nil && s.From == "" && !s.Query.Filters():
		return nil, fault.InvalidPayload.Errorf("`keys` is missing").
			WithRepair("send the ids or paths to delete, like [\"/Archive/Old\"]")
	case s.Keys == nil || len(s.Keys) > 0: // the service would take empty keys for none, and delete by the query alone
		d.Query = s.narrowing(selection, len(s.Keys))
	}
	return d, nil
}

// rule translates a move, a merge or a copy.
func (s *step) rule(selection *folderv1.Query) (*folderv1.RuleStep, error) {
	if err := directus.Refuse("a "+s.Action, "`from` (an id, a path or a pattern) and `to`", directus.Given{
		"data": directus.HasItems(s.Data), "keys": len(s.Keys) > 0, "versions": len(s.Versions) > 0,
	}); err != nil {
		return nil, err
	}
	if s.From == "" {
		return nil, fault.InvalidPayload.Errorf("`from` is missing").
			WithRepair("send an id, a path, or a pattern like /Clients/{client}/2019")
	}
	return &folderv1.RuleStep{
		From:    s.From,
		To:      s.To,
		Into:    s.Into,
		Similar: s.Similar,
		Query:   s.narrowing(selection, 0),
	}, nil
}

// file translates a step that puts files into folders.
func (s *step) file(user string) (*folderv1.FileStep, error) {
	q := &s.Query
	err := directus.Refuse("the action file", "`from` or `keys`, `query.filter` and `to`", directus.Given{
		"data":         directus.HasItems(s.Data),
		"into":         s.Into != "",
		"similar":      s.Similar,
		"recursive":    s.Recursive,
		"versions":     len(s.Versions) > 0,
		"query.search": q.Search != "",
		"query.sort":   len(q.Sort) > 0,
		"query.limit":  q.Limit != nil && *q.Limit != -1,
		"query.offset": q.Offset != 0,
		"query.page":   q.Page > 1,
	})
	switch {
	case err != nil:
		return nil, err
	case (s.From != "") == (len(s.Keys) > 0):
		return nil, fault.InvalidPayload.Errorf("exactly one of `from` and `keys` must say which files").
			WithRepair("send a pattern like /Uploads/*.pdf in `from`, or ids from folder_files in `keys`")
	case s.To == "":
		return nil, fault.InvalidPayload.Errorf("`to` is missing").WithRepair("send the folder's id or path")
	}
	filter, err := directus.FileFilter(q.Filter, user)
	return &folderv1.FileStep{From: s.From, Keys: s.Keys, Holder: s.Holder, To: s.To, Filter: filter}, err
}

func (s *step) refuseKeysBesideFrom() error {
	if s.From != "" && len(s.Keys) > 0 {
		return fault.InvalidPayload.Errorf("`from` and `keys` both say which folders").
			WithRepair("leave out one of the two")
	}
	return nil
}

// narrowing returns the selection, unless it would let through all that the step names.
func (s *step) narrowing(selection *folderv1.Query, keys int) *folderv1.Query {
	if s.From != "" {
		keys = math.MaxInt // a pattern may match any number
	}
	if s.Query.Filters() || s.Query.Truncates(keys) {
		return selection
	}
	return nil
}

// keysOf keeps absent keys, which select by query alone, apart from empty ones, which select nothing.
func keysOf(keys []string) *folderv1.Keys {
	if keys == nil {
		return nil
	}
	return &folderv1.Keys{Values: keys}
}

func versionsOf(list []version) map[string]int64 {
	versions := make(map[string]int64, len(list))
	for _, v := range list {
		versions[v.Key] = v.Version
	}
	return versions
}

func withItemIndex(i int, err error) error {
	failure := fault.From(err)
	failure.Detail.Index = new(int32(i))
	failure.Problem = fmt.Sprintf("`data[%d]`: %s", i, failure.Problem)
	return failure
}
