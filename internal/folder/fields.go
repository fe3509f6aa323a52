package folder

import (
	"math/bits"
	"strings"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Fields is a set of folderv1.Field.
type Fields int64

// The single fields, and the sets of those that work alike.
const (
	FieldID              = Fields(1) << folderv1.Field_FIELD_ID
	FieldName            = Fields(1) << folderv1.Field_FIELD_NAME
	FieldParent          = Fields(1) << folderv1.Field_FIELD_PARENT
	FieldDescription     = Fields(1) << folderv1.Field_FIELD_DESCRIPTION
	FieldTags            = Fields(1) << folderv1.Field_FIELD_TAGS
	fieldVersion         = Fields(1) << folderv1.Field_FIELD_VERSION
	fieldCreatedAt       = Fields(1) << folderv1.Field_FIELD_CREATED_AT
	FieldCreatedBy       = Fields(1) << folderv1.Field_FIELD_CREATED_BY
	fieldUpdatedAt       = Fields(1) << folderv1.Field_FIELD_UPDATED_AT
	FieldUpdatedBy       = Fields(1) << folderv1.Field_FIELD_UPDATED_BY
	FieldDepth           = Fields(1) << folderv1.Field_FIELD_DEPTH
	FieldChildCount      = Fields(1) << folderv1.Field_FIELD_CHILD_COUNT
	FieldHolds           = Fields(1) << folderv1.Field_FIELD_HOLDS
	FieldMetadata        = Fields(1) << folderv1.Field_FIELD_METADATA
	FieldPath            = Fields(1) << folderv1.Field_FIELD_PATH
	FieldDescendantCount = Fields(1) << folderv1.Field_FIELD_DESCENDANT_COUNT
	FieldTotalHolds      = Fields(1) << folderv1.Field_FIELD_TOTAL_HOLDS
	FieldNaturalName     = Fields(1) << folderv1.Field_FIELD_NATURAL_NAME
	FieldMergedIDs       = Fields(1) << folderv1.Field_FIELD_MERGED_IDS
	FieldLastActivity    = Fields(1) << folderv1.Field_FIELD_LAST_ACTIVITY

	// FileFields are those that files have and folders lack.
	FileFields = Fields(1)<<folderv1.Field_FIELD_TYPE | Fields(1)<<folderv1.Field_FIELD_SIZE |
		Fields(1)<<folderv1.Field_FIELD_HOLDER

	ReferenceFields = FieldID | FieldParent
	TextFields      = FieldName | FieldDescription | FieldCreatedBy | FieldUpdatedBy
	NumberFields    = fieldVersion | FieldDepth | FieldChildCount | FieldHolds | TotalFields
	TotalFields     = FieldDescendantCount | FieldTotalHolds
	TimeFields      = fieldCreatedAt | fieldUpdatedAt | FieldLastActivity
	// SubtreeFields are worked out from all that is below a folder.
	SubtreeFields  = TotalFields | FieldLastActivity
	SearchedFields = FieldName | FieldDescription | FieldTags
	StoredFields   = ReferenceFields | TextFields | fieldCreatedAt | fieldUpdatedAt |
		FieldTags | fieldVersion | FieldMetadata
	// GroupedFields have one value for a folder, and SortedFields can be put in order as well.
	GroupedFields = ReferenceFields | TextFields | NumberFields | TimeFields
	SortedFields  = GroupedFields | FieldPath | FieldNaturalName | FieldMetadata
)

// FieldOf returns the set of one field.
func FieldOf(field folderv1.Field) Fields { return 1 << field }

// FieldText spells a field as users write it, such as created_at.
func FieldText(field folderv1.Field) string { return enum.Word(field) }

// Intersects reports whether the two sets share a field.
func (f Fields) Intersects(other Fields) bool { return f&other != 0 }

// List returns the fields in the order of their numbers.
func (f Fields) List() (list []folderv1.Field) {
	for field := range folderv1.Field(bits.Len64(uint64(f))) {
		if f.Intersects(FieldOf(field)) {
			list = append(list, field)
		}
	}
	return list
}

func (f Fields) String() string { return strings.Join(enum.Words(f.List()), ", ") }

// FieldIf returns the fields if a condition holds, and otherwise none.
func FieldIf(condition bool, f Fields) Fields {
	if condition {
		return f
	}
	return 0
}
