package query

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A FileTest reports whether a file passes a filter.
type FileTest func(*store.File) bool

// fileFields has, for each field of a file, a field of folders that takes the same tests, and its value.
var fileFields = map[folderv1.Field]struct {
	like  folder.Fields
	value func(*store.File) datum
}{
	folderv1.Field_FIELD_ID:     {folder.FieldName, func(f *store.File) datum { return datum{text: f.ID} }},
	folderv1.Field_FIELD_NAME:   {folder.FieldName, func(f *store.File) datum { return datum{text: f.Name} }},
	folderv1.Field_FIELD_TYPE:   {folder.FieldName, func(f *store.File) datum { return datum{text: f.Type} }},
	folderv1.Field_FIELD_HOLDER: {folder.FieldName, func(f *store.File) datum { return datum{text: f.Holder} }},
	folderv1.Field_FIELD_SIZE:   {folder.FieldDepth, func(f *store.File) datum { return numberDatum(f.Size) }},
	folderv1.Field_FIELD_CREATED_AT: {folder.TimeFields, func(f *store.File) datum {
		return datum{number: f.CreatedAt, isNumber: true, null: f.CreatedAt == 0}
	}},
}

// NewFileTest checks a filter on files, and returns its test. A holder, unless empty, narrows it further.
func NewFileTest(v *tree.View, holder string, filter *folderv1.Filter) (FileTest, error) {
	filter = proto.CloneOf(filter)
	q := &Query{rights: access.Admin, now: v.Now, ofFiles: true}
	if err := q.checkFilter(filter, 1, 0); err != nil {
		return nil, err
	}
	test := fileTest(filter)
	return func(f *store.File) bool { return (holder == "" || f.Holder == holder) && test(f) }, nil
}

func notOfFiles() error {
	return fault.InvalidQuery.Errorf("a filter on files can test only id, name, type, size, created_at and holder").
		WithRepair("choose their folders with from")
}

func notOfFolders(field folderv1.Field) error {
	return fault.InvalidQuery.Errorf("only files have the field %s", folder.FieldText(field)).
		WithRepair("use it in a filter on files, or use holds for how many files a folder has")
}

func fileTest(filter *folderv1.Filter) FileTest {
	switch kind := filter.GetKind().(type) {
	case *folderv1.Filter_All:
		parts := lists.Map(kind.All.GetFilters(), fileTest)
		return func(f *store.File) bool { return !slices.ContainsFunc(parts, func(t FileTest) bool { return !t(f) }) }
	case *folderv1.Filter_Any:
		parts := lists.Map(kind.Any.GetFilters(), fileTest)
		return func(f *store.File) bool { return slices.ContainsFunc(parts, func(t FileTest) bool { return t(f) }) }
	case *folderv1.Filter_Condition:
		return fileCondition(kind.Condition)
	}
	return func(*store.File) bool { return true }
}

func fileCondition(cond *folderv1.Condition) FileTest {
	field := fileFields[cond.GetField()]
	var test func(datum) bool
	switch {
	case cond.GetOperator() == folderv1.Operator_OPERATOR_NULL:
		return func(f *store.File) bool {
			value := field.value(f)
			return (value.number == 0 && value.text == "") != cond.GetNegate()
		}
	case valueCount(cond) == 0:
		test = func(datum) bool { return false }
	case field.like == folder.FieldName:
		asName := proto.CloneOf(cond)
		asName.Field = folderv1.Field_FIELD_NAME
		passes := textTest(asName)
		test = func(value datum) bool { return passes(value.text) }
	default:
		passes := numberTest(cond)
		test = func(value datum) bool { return passes(value.number) }
	}
	return func(f *store.File) bool {
		value := field.value(f)
		return !value.null && test(value) != cond.GetNegate()
	}
}
