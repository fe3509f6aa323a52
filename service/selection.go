package service

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
)

// A selection says which fields a reply shows, of each folder and of its ancestors.
type selection struct {
	fields folder.Fields
	path   bool
	parent *selection
	filter *query // which an expanded parent must pass
}

type selecting interface {
	GetFields() []string
	GetParentFilters() []*folderv1.Filter
}

const selectableFields = folder.StoredFields | folder.NumberFields | folder.FieldMergedIDs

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

func newSelection(r *access.Rights, request selecting) (*selection, error) {
	root := &selection{}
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
		q, err := newQuery(r, filter, "", nil)
		if err != nil {
			return nil, err
		}
		if level.parent == nil {
			break
		}
		if level = level.parent; !q.unbounded {
			level.filter = q
		}
	}
	return root, nil
}

func (s *selection) add(r *access.Rights, path string) error {
	name := path
	for hops := 1; strings.HasPrefix(name, "parent."); hops++ {
		if hops > wire.MaxParentHops {
			return fault.InvalidQuery.Errorf("a field may go up at most %d parents", wire.MaxParentHops).
				WithRepair("ask for path to see further")
		}
		if s.fields |= folder.FieldParent; s.parent == nil {
			s.parent = &selection{}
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
func (s *selection) plain() bool {
	return !s.path && s.parent == nil && !s.fields.Intersects(folder.FieldChildCount|folder.FieldHolds|folder.TotalFields|folder.FieldMergedIDs)
}

// present shows readable folders, and counts them toward the limit on a reply.
func (v *view) present(folders []*folder.Folder, s *selection) ([]*folderv1.Folder, error) {
	shown, err := v.show(folders, s)
	if err != nil {
		return nil, err
	}
	return shown, v.reply.addFolders(shown)
}

func (v *view) show(folders []*folder.Folder, s *selection) ([]*folderv1.Folder, error) {
	shown := v.rights.Show(folders, s.fields)
	if s.path {
		if err := v.loadAncestors(v.tx.Folder, folders); err != nil {
			return nil, err
		}
		for i, f := range folders {
			shown[i].Path = tree(v.tx.Folder).path(f)
			if err := v.reply.add(len(shown[i].GetPath())); err != nil {
				return nil, err
			}
		}
	}
	if s.fields.Intersects(folder.FieldChildCount) {
		counts, err := v.tx.ChildCounts(lists.Map(folders, folder.ID))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.ChildCount = new(counts[m.GetId()])
		}
	}
	if s.fields.Intersects(folder.FieldHolds) {
		holds, err := v.tx.Holds(lists.Distinct(lists.Map(folders, folder.ID)))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.Holds = holdsByHolder(holds[m.GetId()])
		}
	}
	if err := v.addTotals(shown, folders, s.fields); err != nil {
		return nil, err
	}
	if s.fields.Intersects(folder.FieldMergedIDs) {
		merged, err := v.mergedIDs(lists.Distinct(lists.Map(folders, folder.ID)))
		if err != nil {
			return nil, err
		}
		for _, m := range shown {
			m.MergedIds = merged[m.GetId()]
		}
	}
	if s.parent != nil {
		return shown, v.expandParents(shown, s.parent)
	}
	return shown, nil
}

// addTotals sets those of the totals that are selected, in each folder's message.
func (v *view) addTotals(shown []*folderv1.Folder, folders []*folder.Folder, selected folder.Fields) error {
	if !selected.Intersects(folder.TotalFields) {
		return nil
	}
	totals, err := v.tx.Totals(folders)
	if err != nil {
		return err
	}
	for i, f := range folders {
		if selected.Intersects(folder.FieldDescendantCount) {
			shown[i].DescendantCount = &totals[f.Ancestry].Descendants
		}
		if selected.Intersects(folder.FieldTotalHolds) {
			shown[i].TotalHolds = &totals[f.Ancestry].Holds
		}
	}
	return nil
}

func (v *view) expandParents(children []*folderv1.Folder, s *selection) error {
	ids := lists.Filter(lists.Distinct(lists.Map(children, (*folderv1.Folder).GetParent)), func(id string) bool { return id != "" })
	if ids == nil {
		return nil
	}
	if err := v.tx.Load(ids...); err != nil {
		return err
	}
	parents := lists.Map(ids, v.tx.Folder)
	if q := s.filter; q != nil {
		if err := v.bind(q); err != nil {
			return err
		}
		q.Scope, q.IDs, q.Limit = v.rights.Scope, ids, int64(len(ids))
		page, err := v.tx.Find(&q.Query)
		if err != nil {
			return err
		}
		parents = page.Folders
	}
	counted := v.reply.bytes
	shown, err := v.show(parents, s)
	v.reply.bytes = counted // The parents count with each of their children.
	byID := map[string]*folderv1.Folder{}
	for _, parent := range shown {
		byID[parent.GetId()] = parent
	}
	for _, child := range children {
		child.ParentFolder = byID[child.GetParent()]
	}
	return err
}
