package query

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A datum is a field's value: a text, a number or a time in microseconds, or null.
type datum struct {
	text     string
	number   int64
	isNumber bool
	null     bool
}

var null = datum{null: true}

func numberDatum(n int64) datum { return datum{number: n, isNumber: true} }

// compare puts null last.
func (d datum) compare(other datum) int {
	switch {
	case d.null && other.null:
		return 0
	case d.null:
		return 1
	case other.null:
		return -1
	}
	return cmp.Or(cmp.Compare(d.number, other.number), strings.Compare(d.text, other.text))
}

// asText returns the datum as the store returns it.
func (d datum) asText() *string {
	switch {
	case d.null:
		return nil
	case d.isNumber:
		return new(strconv.FormatInt(d.number, 10))
	}
	return &d.text
}

// values returns a field of each of the folders, and null for a nil one.
func (e *evaluator) values(folders []*folder.Folder, field folderv1.Field, key string) ([]datum, error) {
	valueOf, err := e.getter(lists.Filter(folders, func(f *folder.Folder) bool { return f != nil }), field, key)
	if err != nil {
		return nil, err
	}
	values := make([]datum, len(folders))
	for i, f := range folders {
		values[i] = null
		if f != nil {
			values[i] = valueOf(f)
		}
	}
	return values, nil
}

// getter loads what it takes to know a field of the folders, and returns the function that gives it.
func (e *evaluator) getter(
	folders []*folder.Folder, field folderv1.Field, key string,
) (func(*folder.Folder) datum, error) {
	v := e.view
	switch field {
	case folderv1.Field_FIELD_PARENT:
		return func(f *folder.Folder) datum { return datum{text: e.parentOf(f), null: e.parentOf(f) == ""} }, nil
	case folderv1.Field_FIELD_VERSION:
		return func(f *folder.Folder) datum { return numberDatum(f.Version) }, nil
	case folderv1.Field_FIELD_CREATED_AT:
		return func(f *folder.Folder) datum { return numberDatum(f.CreatedAt) }, nil
	case folderv1.Field_FIELD_UPDATED_AT:
		return func(f *folder.Folder) datum { return numberDatum(f.UpdatedAt) }, nil
	case folderv1.Field_FIELD_DEPTH:
		return func(f *folder.Folder) datum { return numberDatum(int64(f.Ancestry.Depth())) }, nil
	case folderv1.Field_FIELD_CHILD_COUNT:
		counts, err := v.ChildCounts(idsOf(folders))
		return func(f *folder.Folder) datum { return numberDatum(counts[f.ID]) }, err
	case folderv1.Field_FIELD_HOLDS:
		holds, err := v.Holds(idsOf(folders))
		return func(f *folder.Folder) datum { return numberDatum(tree.SumHolds(holds[f.ID])) }, err
	case folderv1.Field_FIELD_DESCENDANT_COUNT:
		totals, err := v.Totals(folders)
		return func(f *folder.Folder) datum { return numberDatum(totals[f.Ancestry].Descendants) }, err
	case folderv1.Field_FIELD_TOTAL_HOLDS:
		totals, err := v.Totals(folders)
		return func(f *folder.Folder) datum { return numberDatum(totals[f.Ancestry].Holds) }, err
	case folderv1.Field_FIELD_LAST_ACTIVITY:
		newest, err := v.LastActivity(folders)
		return func(f *folder.Folder) datum { return numberDatum(newest[f.Ancestry]) }, err
	case folderv1.Field_FIELD_PATH: // in the form that sorts depth first, with siblings by name
		err := v.LoadAncestors(v.Folder, folders)
		return func(f *folder.Folder) datum {
			names := lists.Map(tree.Lookup(v.Folder).Lineage(f), func(f *folder.Folder) string {
				return folder.Fold(f.Name)
			})
			return datum{text: strings.Join(names, "\x01")}
		}, err
	}
	return func(f *folder.Folder) datum { return datum{text: textOf(f, field, key)} }, nil
}

func textOf(f *folder.Folder, field folderv1.Field, key string) string {
	switch field {
	case folderv1.Field_FIELD_ID:
		return f.ID
	case folderv1.Field_FIELD_DESCRIPTION:
		return f.Description
	case folderv1.Field_FIELD_TAGS:
		return store.JoinTags(f.Tags...)
	case folderv1.Field_FIELD_METADATA:
		return f.Metadata[key]
	case folderv1.Field_FIELD_CREATED_BY:
		return f.CreatedBy
	case folderv1.Field_FIELD_UPDATED_BY:
		return f.UpdatedBy
	}
	return f.Name
}

// caseFolder returns the function that takes the case from a text field for sorting, or nil for any other field.
func caseFolder(field folderv1.Field) func(string) string {
	switch field {
	case folderv1.Field_FIELD_NAME, folderv1.Field_FIELD_DESCRIPTION, folderv1.Field_FIELD_TAGS:
		return folder.Fold
	case folderv1.Field_FIELD_NATURAL_NAME:
		return folder.NaturalKey
	case folderv1.Field_FIELD_METADATA, folderv1.Field_FIELD_CREATED_BY, folderv1.Field_FIELD_UPDATED_BY:
		return store.LowerASCII
	}
	return nil
}
