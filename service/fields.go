package service

import (
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// fields is a set of folderv1.Field.
type fields int64

const (
	fieldID              = fields(1) << folderv1.Field_FIELD_ID
	fieldName            = fields(1) << folderv1.Field_FIELD_NAME
	fieldParent          = fields(1) << folderv1.Field_FIELD_PARENT
	fieldDescription     = fields(1) << folderv1.Field_FIELD_DESCRIPTION
	fieldTags            = fields(1) << folderv1.Field_FIELD_TAGS
	fieldVersion         = fields(1) << folderv1.Field_FIELD_VERSION
	fieldCreatedAt       = fields(1) << folderv1.Field_FIELD_CREATED_AT
	fieldCreatedBy       = fields(1) << folderv1.Field_FIELD_CREATED_BY
	fieldUpdatedAt       = fields(1) << folderv1.Field_FIELD_UPDATED_AT
	fieldUpdatedBy       = fields(1) << folderv1.Field_FIELD_UPDATED_BY
	fieldDepth           = fields(1) << folderv1.Field_FIELD_DEPTH
	fieldChildCount      = fields(1) << folderv1.Field_FIELD_CHILD_COUNT
	fieldHolds           = fields(1) << folderv1.Field_FIELD_HOLDS
	fieldMetadata        = fields(1) << folderv1.Field_FIELD_METADATA
	fieldPath            = fields(1) << folderv1.Field_FIELD_PATH
	fieldDescendantCount = fields(1) << folderv1.Field_FIELD_DESCENDANT_COUNT
	fieldTotalHolds      = fields(1) << folderv1.Field_FIELD_TOTAL_HOLDS
	fieldNaturalName     = fields(1) << folderv1.Field_FIELD_NATURAL_NAME
	fieldMergedIDs       = fields(1) << folderv1.Field_FIELD_MERGED_IDS

	referenceFields = fieldID | fieldParent
	textFields      = fieldName | fieldDescription | fieldCreatedBy | fieldUpdatedBy
	numberFields    = fieldVersion | fieldDepth | fieldChildCount | fieldHolds | totalFields
	totalFields     = fieldDescendantCount | fieldTotalHolds
	timeFields      = fieldCreatedAt | fieldUpdatedAt
	searchedFields  = fieldName | fieldDescription | fieldTags
	storedFields    = referenceFields | textFields | timeFields | fieldTags | fieldVersion | fieldMetadata
	// groupedFields have one value for a folder, and sortedFields can be put in order as well.
	groupedFields = referenceFields | textFields | numberFields | timeFields
	sortedFields  = groupedFields | fieldPath | fieldNaturalName | fieldMetadata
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
