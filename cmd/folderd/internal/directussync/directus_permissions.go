package directussync

import (
	"strings"

	"github.com/folderd/folderd/internal/folderpath"
)

// A relation leads from a field of one collection to the rows of another.
type relation struct {
	Collection, Field string
	Related           string `json:"related_collection"`
	Meta              struct {
		// OneField leads back from the related collection.
		OneField string `json:"one_field"`
		// AllowedCollections is set in place of Related if the field can lead to several.
		AllowedCollections []string `json:"one_allowed_collections"`
	}
}

// A schema has the collection to which each relational field leads, by the field's collection and name.
type schema map[[2]string]string

func newSchema(relations []relation) schema {
	s := schema{{"directus_files", "folder"}: folderCollection}
	for _, r := range relations {
		s[[2]string{r.Collection, r.Field}] = r.Related
		s[[2]string{r.Related, r.Meta.OneField}] = r.Collection
	}
	return s
}

// follow returns the collection to which a key of a filter leads, or "" if it is a plain field.
func (s schema) follow(collection, key string) string {
	if arguments, isReverse := strings.CutPrefix(key, "$FOLLOW("); isReverse {
		target, _, _ := strings.Cut(arguments, ",")
		return strings.TrimSpace(target)
	}
	if _, target, isChoice := strings.Cut(key, ":"); isChoice {
		return target
	}
	return s[[2]string{collection, key}]
}

// accessHolds returns the holds for a permission whose filter depends on where files or folders are.
func (s schema) accessHolds(permission object, origin string) (holds []hold) {
	s.walk(permission["permissions"], text(permission, "collection"), 0, func(folder string, levels uint32) {
		how := " goes by this folder"
		if folder == folderpath.Top {
			how = " goes by folders in a way that any move can change"
		}
		h := newHold(folder, origin, describePermission(permission)+how)
		h.Decides, h.Levels = true, levels
		holds = append(holds, h)
	})
	return holds
}

// maxLevels is as deep as folderd's tree can be.
const maxLevels = 100

// walk calls found for each folder that a filter on a collection tests for, with how many levels above the
// item's own folder it looks. It calls found with the top for any other test of a folder.
func (s schema) walk(filter any, collection string, levels uint32, found func(folder string, levels uint32)) {
	if list, isList := filter.([]any); isList {
		for _, part := range list {
			s.walk(part, collection, levels, found)
		}
	}
	fields, _ := filter.(object)
	for key, value := range fields {
		switch {
		case key == "_and", key == "_or", key == "_some", key == "_none":
			s.walk(value, collection, levels, found)
		case collection != folderCollection:
			if next := s.follow(collection, key); next != "" {
				s.walkField(value, next, 0, found)
			}
		case key == "id":
			s.walkField(value, collection, levels, found)
		case key == "parent":
			s.walkField(value, collection, min(levels+1, maxLevels), found)
		default:
			ids, onlyIDs := literalIDs(value)
			for _, id := range ids {
				found(id, levels)
			}
			// A negative test is also false where there is no folder, so it tells the top from everywhere else.
			if !onlyIDs || key != "_eq" && key != "_in" {
				found(folderpath.Top, 0)
			}
		}
	}
}

// walkField is walk for what a filter says of one field. Directus reads a bare value there as _eq.
func (s schema) walkField(test any, collection string, levels uint32, found func(string, uint32)) {
	if _, isFilter := test.(object); !isFilter {
		test = object{"_eq": test}
	}
	s.walk(test, collection, levels, found)
}

// literalIDs returns the ids in an operand, and reports whether it has nothing else, such as a variable.
func literalIDs(operand any) (ids []string, onlyIDs bool) {
	values, isList := operand.([]any)
	if !isList {
		values = []any{operand}
	}
	onlyIDs = true
	for _, value := range values {
		written, _ := value.(string)
		for id := range strings.SplitSeq(written, ",") {
			if id != "" && anyID.FindString(id) == id {
				ids = append(ids, id)
			} else {
				onlyIDs = false
			}
		}
	}
	return ids, onlyIDs
}
