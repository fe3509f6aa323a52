package directus

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Item is a new folder, or a patch.
type Item struct {
	ID          string         `json:"id,omitempty" description:"Update: id or path of the folder."`
	Name        string         `json:"name,omitempty"`
	Parent      *string        `json:"parent" mcp:"null"`
	Path        string         `json:"path,omitempty"`
	Description string         `json:"description,omitempty"`
	Tags        []string       `json:"tags,omitempty"`
	AddTags     []string       `json:"add_tags,omitempty"`
	RemoveTags  []string       `json:"remove_tags,omitempty"`
	Metadata    map[string]any `json:"metadata,omitempty" description:"Text by key. Sets only these keys; null removes one."`
	Clear       []string       `json:"clear,omitempty" enum:"description,tags"`
	Version     int64          `json:"version,omitempty" mcp:"hidden"`
	Type        string         `json:"type,omitempty" enum:"files" mcp:"hidden"`
}

// withoutNilUUID drops the all-zero UUID, with which some models fill an id that they do not use.
func withoutNilUUID(key string) string {
	if key == "00000000-0000-0000-0000-000000000000" {
		return ""
	}
	return key
}

// Key is the id or path that the item has as its id, or "".
func (it *Item) Key() string { return withoutNilUUID(it.ID) }

func (it *Item) parent() string {
	if it.Parent == nil {
		return ""
	}
	return withoutNilUUID(*it.Parent)
}

// HasEmptyParent reports whether parent was sent, but names no folder.
func (it *Item) HasEmptyParent() bool { return it.Parent != nil && it.parent() == "" }

// HasItems is false for the [] or [{}] with which a model may fill an unused argument.
func HasItems(data []Item) bool {
	return slices.ContainsFunc(data, func(it Item) bool {
		return it.Key()+it.Name+it.parent()+it.Path+it.Description != "" ||
			len(it.Tags)+len(it.AddTags)+len(it.RemoveTags)+len(it.Metadata)+len(it.Clear) > 0
	})
}

// NewFolder translates an item of a create.
func (it *Item) NewFolder() (*folderv1.NewFolder, error) {
	if err := Refuse("a new folder", "`name` and `parent`, or `path`", Given{
		"clear": len(it.Clear) > 0, "version": it.Version != 0, "remove_tags": len(it.RemoveTags) > 0,
	}); err != nil {
		return nil, err
	}
	if err := it.checkParent(); err != nil {
		return nil, err
	}
	tags := it.Tags
	if len(it.AddTags) > 0 {
		tags = lists.Distinct(slices.Concat(it.Tags, it.AddTags))
	}
	metadata, err := it.metadata()
	return &folderv1.NewFolder{
		Id:          it.Key(),
		Name:        it.Name,
		Parent:      it.parent(),
		Path:        it.Path,
		Description: it.Description,
		Tags:        tags,
		Metadata:    metadata,
	}, err
}

// Patch translates an item of an update.
func (it *Item) Patch() (*folderv1.Patch, error) {
	if it.Path != "" {
		return nil, fault.InvalidPayload.Errorf("an update takes no `path`").
			WithRepair("name the folder in `id` or `keys`, and move or rename it with `parent` and `name`")
	}
	if err := it.checkParent(); err != nil {
		return nil, err
	}
	clearsDescription := slices.Contains(it.Clear, "description")
	clearsTags := slices.Contains(it.Clear, "tags")
	if (clearsDescription && it.Description != "") || (clearsTags && len(it.Tags) > 0) {
		return nil, fault.InvalidPayload.Errorf("a field is both set and named in `clear`").
			WithRepair("keep one of the two")
	}
	metadata, err := it.metadata()
	if err != nil {
		return nil, err
	}
	patch := &folderv1.Patch{AddTags: it.AddTags, RemoveTags: it.RemoveTags, Metadata: metadata}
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
	if proto.Size(patch) == 0 {
		return nil, fault.InvalidPayload.Errorf(`the patch changes nothing, since null, "" and [] mean "not given"`).
			WithRepair(`set name, parent ("/" is the top), description, tags or metadata, ` +
				`or empty a field with "clear"`)
	}
	return patch, nil
}

func (it *Item) checkParent() error {
	if slices.Contains([]string{"null", "none", "nil", "undefined", "root"}, strings.ToLower(it.parent())) {
		return fault.InvalidPayload.Errorf("`parent` cannot be %s, which is neither an id nor a path",
			fault.Quote(it.parent())).
			WithRepair(`the top is "/"`)
	}
	return nil
}

// metadata returns the values as text. Null becomes "", which removes its key.
func (it *Item) metadata() (map[string]string, error) {
	texts := make(map[string]string, len(it.Metadata))
	for _, key := range slices.Sorted(maps.Keys(it.Metadata)) {
		switch value := it.Metadata[key].(type) {
		case nil:
			texts[key] = ""
		case string, json.Number, bool:
			texts[key] = fmt.Sprint(value)
		default:
			return nil, fault.InvalidPayload.Errorf("the metadata key %s cannot hold %s",
				fault.Quote(key), jsonvalue.Describe(value)).
				WithRepair("send text, or null to remove the key")
		}
	}
	return texts, nil
}

// Given says, by name, which arguments a call has.
type Given map[string]bool

// Refuse returns an error if any of these arguments is given. The subject is what takes none of
// them, such as "a read", and instead is what it does take.
func Refuse(subject, instead string, arguments Given) error {
	var first string
	for name, given := range arguments {
		if given && (first == "" || name < first) {
			first = name
		}
	}
	if first == "" {
		return nil
	}
	return fault.InvalidPayload.Errorf("%s takes no `%s`", subject, first).
		WithRepair("leave it out, and use %s", instead)
}
