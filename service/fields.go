package service

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// fields is a set of folderv1.Field.
type fields int64

const (
	fieldID          = fields(1) << folderv1.Field_FIELD_ID
	fieldName        = fields(1) << folderv1.Field_FIELD_NAME
	fieldParent      = fields(1) << folderv1.Field_FIELD_PARENT
	fieldDescription = fields(1) << folderv1.Field_FIELD_DESCRIPTION
	fieldTags        = fields(1) << folderv1.Field_FIELD_TAGS
	fieldVersion     = fields(1) << folderv1.Field_FIELD_VERSION
	fieldCreatedAt   = fields(1) << folderv1.Field_FIELD_CREATED_AT
	fieldCreatedBy   = fields(1) << folderv1.Field_FIELD_CREATED_BY
	fieldUpdatedAt   = fields(1) << folderv1.Field_FIELD_UPDATED_AT
	fieldUpdatedBy   = fields(1) << folderv1.Field_FIELD_UPDATED_BY
	fieldDepth       = fields(1) << folderv1.Field_FIELD_DEPTH
	fieldChildCount  = fields(1) << folderv1.Field_FIELD_CHILD_COUNT
	fieldHolds       = fields(1) << folderv1.Field_FIELD_HOLDS

	referenceFields = fieldID | fieldParent
	textFields      = fieldName | fieldDescription | fieldCreatedBy | fieldUpdatedBy
	numberFields    = fieldVersion | fieldDepth | fieldChildCount | fieldHolds
	timeFields      = fieldCreatedAt | fieldUpdatedAt
	searchedFields  = fieldName | fieldDescription | fieldTags
	storedFields    = referenceFields | textFields | timeFields | fieldTags | fieldVersion
)

func fieldOf(field folderv1.Field) fields { return 1 << field }

func nameOf(field folderv1.Field) string {
	return strings.ToLower(strings.TrimPrefix(field.String(), "FIELD_"))
}

// intersects reports whether the two sets share a field.
func (f fields) intersects(other fields) bool { return f&other != 0 }

func (f fields) list() (list []folderv1.Field) {
	for field := range folderv1.Field(len(folderv1.Field_name)) {
		if f.intersects(fieldOf(field)) {
			list = append(list, field)
		}
	}
	return list
}

func (f fields) String() string { return strings.Join(mapped(f.list(), nameOf), ", ") }

func fieldIf(condition bool, f fields) fields {
	if condition {
		return f
	}
	return 0
}

// differences returns the fields that a caller can set in which two folders differ.
func differences(a, b *store.Folder) fields {
	return fieldIf(a.Name != b.Name, fieldName) | fieldIf(a.Parent != b.Parent, fieldParent) |
		fieldIf(a.Description != b.Description, fieldDescription) | fieldIf(!slices.Equal(a.Tags, b.Tags), fieldTags)
}

// described returns those of description and tags that a folder has.
func described(f *store.Folder) fields {
	return fieldIf(f.Description != "", fieldDescription) | fieldIf(len(f.Tags) > 0, fieldTags)
}

// copyFields sets some of those fields in one folder to their values in another.
func copyFields(to, from *store.Folder, which fields) {
	if which.intersects(fieldName) {
		to.Name = from.Name
	}
	if which.intersects(fieldParent) {
		to.Parent = from.Parent
	}
	if which.intersects(fieldDescription) {
		to.Description = from.Description
	}
	if which.intersects(fieldTags) {
		to.Tags = from.Tags
	}
}

// The lengths are in code points. proto/ has them too, but cannot see into paths and imports.
const (
	maxName        = 255
	maxDescription = 4096
	maxTags        = 64
	maxTag         = 64
	maxDepth       = 100
)

// checkContent enforces what a folder's name, description and tags may hold.
func checkContent(f *store.Folder) error {
	if err := checkLabel("name", f.Name, maxName); err != nil {
		return err
	}
	if utf8.RuneCountInString(f.Description) > maxDescription {
		return fault.ValueTooLong.Errorf("the description is longer than %d characters", maxDescription).
			WithRepair("shorten it")
	}
	if strings.ContainsRune(f.Description, 0) {
		return fault.InvalidPayload.Errorf("the description holds a NUL character").WithRepair("remove it")
	}
	if len(f.Tags) > maxTags {
		return fault.InvalidPayload.Errorf("there are %d tags", len(f.Tags)).WithRepair("keep at most %d", maxTags)
	}
	for _, tag := range f.Tags {
		if err := checkLabel("tag", tag, maxTag); err != nil {
			return err
		}
	}
	return nil
}

func checkLabel(what, text string, most int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.InvalidPayload.Errorf("the %s is blank", what).WithRepair("give it a visible character")
	case utf8.RuneCountInString(text) > most:
		return fault.ValueTooLong.Errorf("the %s is longer than %d characters", what, most).WithRepair("shorten it")
	case strings.ContainsFunc(text, unicode.IsControl):
		return fault.InvalidPayload.Errorf("the %s %s holds a control character, such as a line break or tab", what, fault.Quote(text)).
			WithRepair("remove it")
	}
	return nil
}

// repairName returns the nearest name that checkLabel allows.
func repairName(name string) string {
	runes := []rune(name)
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	if name = strings.TrimSpace(string(runes[:min(len(runes), maxName)])); name == "" {
		return "Untitled"
	}
	return name
}
