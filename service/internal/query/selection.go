package query

import (
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
)

// A Selection says which fields a reply shows, of each folder and of its ancestors.
type Selection struct {
	fields folder.Fields
	path   bool
	parent *Selection
	filter *Query // which an expanded parent must pass
}

// Selecting is a request that selects fields.
type Selecting interface {
	GetFields() []string
	GetParentFilters() []*folderv1.Filter
}

const selectableFields = folder.StoredFields | folder.NumberFields | folder.TimeFields | folder.FieldMergedIDs

var fieldsByName = func() map[string]folder.Fields {
	byName := map[string]folder.Fields{}
	for _, field := range selectableFields.List() {
		byName[folder.FieldText(field)] = folder.FieldOf(field)
	}
	// A reply in JSON spells child_count as childCount, so that is accepted too.
	shown := (&folderv1.Folder{}).ProtoReflect().Descriptor().Fields()
	for _, field := range selectableFields.List() {
		byName[shown.ByTextName(folder.FieldText(field)).JSONName()] = folder.FieldOf(field)
	}
	return byName
}()

// NewSelection checks the fields that a request selects.
func NewSelection(r *access.Rights, now time.Time, request Selecting) (*Selection, error) {
	root := &Selection{}
	if len(request.GetFields()) == 0 {
		root.fields = folder.StoredFields &^ r.Hidden
	}
	for _, path := range request.GetFields() {
		if err := root.add(r, path); err != nil {
			return nil, err
		}
	}
	level := root
	for _, filter := range request.GetParentFilters() {
		q, err := New(r, now, filter, "", nil)
		if err != nil {
			return nil, err
		}
		if level.parent == nil {
			break
		}
		level = level.parent
		if !q.Unbounded {
			level.filter = q
		}
	}
	return root, nil
}

func (s *Selection) add(r *access.Rights, path string) error {
	name := path
	for hops := 1; strings.HasPrefix(name, "parent."); hops++ {
		if hops > wire.MaxParentHops {
			return fault.InvalidQuery.Errorf("a field may go up at most %d parents", wire.MaxParentHops).
				WithRepair("ask for path to see further")
		}
		if s.fields |= folder.FieldParent; s.parent == nil {
			s.parent = &Selection{}
		}
		s, name = s.parent, strings.TrimPrefix(name, "parent.")
	}
	switch field, known := fieldsByName[name]; {
	case name == "*":
		s.fields |= folder.StoredFields &^ r.Hidden
	case name == "path":
		s.path = true
	case !known:
		return fault.InvalidQuery.Errorf("there is no field %s", fault.Quote(path)).
			WithRepair("use %s or path", selectableFields)
	default:
		s.fields |= field
		return r.MayUseFields(field)
	}
	return nil
}

// plain reports whether a folder's own row has all that is selected.
func (s *Selection) plain() bool {
	const elsewhere = folder.FieldChildCount | folder.FieldHolds | folder.SubtreeFields | folder.FieldMergedIDs
	return !s.path && s.parent == nil && !s.fields.Intersects(elsewhere)
}

// Present shows readable folders, and counts them toward the limit on a reply.
func Present(v *tree.View, folders []*folder.Folder, s *Selection) ([]*folderv1.Folder, error) {
	shown, err := show(v, folders, s)
	if err != nil {
		return nil, err
	}
	return shown, v.Reply.AddFolders(shown)
}

func show(v *tree.View, folders []*folder.Folder, s *Selection) ([]*folderv1.Folder, error) {
	shown := v.Rights.Show(folders, s.fields)
	if s.path {
		if err := v.LoadAncestors(v.Folder, folders); err != nil {
			return nil, err
		}
		for i, f := range folders {
			shown[i].Path = tree.Lookup(v.Folder).Path(f)
			if err := v.Reply.Add(len(shown[i].GetPath())); err != nil {
				return nil, err
			}
		}
	}
	if s.fields.Intersects(folder.FieldChildCount) {
		counts, err := v.ChildCounts(lists.Map(folders, folder.ID))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.ChildCount = new(counts[m.GetId()])
		}
	}
	if s.fields.Intersects(folder.FieldHolds) {
		holds, err := v.Holds(lists.Distinct(lists.Map(folders, folder.ID)))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.Holds = tree.HoldsByHolder(holds[m.GetId()])
		}
	}
	if err := addTotals(v, shown, folders, s.fields); err != nil {
		return nil, err
	}
	if s.fields.Intersects(folder.FieldLastActivity) {
		newest, err := v.LastActivity(folders)
		if err != nil {
			return nil, err
		}
		for i, f := range folders {
			shown[i].LastActivity = folder.Timestamp(newest[f.Ancestry])
		}
	}
	if s.fields.Intersects(folder.FieldMergedIDs) {
		merged, err := v.MergedIDs(lists.Distinct(lists.Map(folders, folder.ID)))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.MergedIds = merged[m.GetId()]
		}
	}
	if s.parent != nil {
		return shown, expandParents(v, shown, s.parent)
	}
	return shown, nil
}

// addTotals sets those of the totals that are selected, in each folder's message.
func addTotals(v *tree.View, shown []*folderv1.Folder, folders []*folder.Folder, selected folder.Fields) error {
	if !selected.Intersects(folder.TotalFields) {
		return nil
	}
	totals, err := v.Totals(folders)
	if err != nil {
		return err
	}
	for i, f := range folders {
		if selected.Intersects(folder.FieldDescendantCount) {
			shown[i].DescendantCount = &totals[f.Ancestry].Descendants
		}
		if selected.Intersects(folder.FieldTotalHolds) {
			shown[i].TotalHolds = &totals[f.Ancestry].Holds
			shown[i].NotedHolds = totals[f.Ancestry].Noted
		}
	}
	return nil
}

func expandParents(v *tree.View, children []*folderv1.Folder, s *Selection) error {
	ids := lists.Filter(lists.Distinct(lists.Map(children, (*folderv1.Folder).GetParent)), func(id string) bool {
		return id != ""
	})
	if ids == nil {
		return nil
	}
	if err := v.Load(ids...); err != nil {
		return err
	}
	parents := lists.Map(ids, v.Folder)
	if q := s.filter; q != nil {
		if err := Bind(v, q); err != nil {
			return err
		}
		q.Scope = v.Rights.Scope
		q.IDs = ids
		q.Limit = int64(len(ids))
		page, err := Find(v, &q.Query)
		if err != nil {
			return err
		}
		parents = page.Folders
	}
	counted := v.Reply.Bytes
	shown, err := show(v, parents, s)
	v.Reply.Bytes = counted // The parents count with each of their children.
	byID := map[string]*folderv1.Folder{}
	for _, parent := range shown {
		byID[parent.GetId()] = parent
	}
	for _, child := range children {
		child.ParentFolder = byID[child.GetParent()]
	}
	return err
}

// dropUnselected empties the large fields of a folder that a reply will not show.
func (s *Selection) dropUnselected(f *folder.Folder) {
	folder.CopyFields(f, folder.Empty, ^(s.fields | folder.PlaceFields))
}

// PresentReadable shows those of some folders that are in the tree, and that the caller may read.
func PresentReadable(v *tree.View, ids []string, s *Selection) ([]*folderv1.Folder, error) {
	if err := v.Load(ids...); err != nil {
		return nil, err
	}
	return Present(v, lists.Filter(lists.Map(ids, v.Folder), v.Rights.Reads), s)
}
