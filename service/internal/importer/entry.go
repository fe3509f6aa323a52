package importer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// sourceIDKey is the metadata key that keeps an id which is not a UUID.
const sourceIDKey = "source_id"

// An entry is a folder to import. There may be a million, so it is kept small.
type entry struct {
	// id is the UUID that the file gives, or else the one that matching settles on.
	id, name string
	// parentID names a parent that is not, or is not yet known to be, an entry.
	parentID string
	parent   *entry
	content  *content
	line     int64
	// depth counts from 1 for the entries that wait for no other.
	depth int32
	// hasUUID says that the file gives the id, and fromPath that the name is a part of a path.
	hasUUID, fromPath bool
	// existed says that matching by name found it in the tree.
	existed, hasChildren bool
	// noAccess says that it is only a name to the caller, on the way to the caller's own folders.
	noAccess bool
	// keepsParent says that the file does not tell where an existing folder belongs.
	keepsParent bool
	// parentMayBeHidden says that the file has it at the top, perhaps only for want of seeing its parent.
	parentMayBeHidden bool
}

// content is what an entry says about its folder beyond its name and place.
type content struct {
	given       folder.Fields
	description string
	tags        []string
	// metadata has an empty value for a key that the folder is to lack.
	metadata      map[string]string
	wholeMetadata bool
	// sourceID is the entry's id if that is not a UUID.
	sourceID string
}

var noContent = &content{}

func (e *entry) sourceID() string { return cmp.Or(e.content, noContent).sourceID }

// key is what other entries name as their parent, or "".
func (e *entry) key() string { return cmp.Or(e.sourceID(), e.id) }

// folder returns the entry as a new Folder, and the fields that the entry gives. Its metadata
// is laid over what the folder has.
func (e *entry) folder(metadata map[string]string) (*folder.Folder, folder.Fields) {
	c := cmp.Or(e.content, noContent)
	f := &folder.Folder{ID: e.id, Parent: e.parentID, Name: e.name, Description: c.description, Tags: c.tags}
	given := c.given | folder.PlaceFields | folder.FieldIf(c.sourceID != "", folder.FieldMetadata)
	if c.wholeMetadata {
		metadata = nil
	}
	f.Metadata = folder.WithMetadata(metadata, c.metadata)
	if c.sourceID != "" {
		f.Metadata = folder.WithMetadata(f.Metadata, map[string]string{sourceIDKey: c.sourceID})
	}
	return f, given
}

// agrees reports whether two entries for one folder say the same about it.
func (c *content) agrees(other *content) bool {
	return c.description == other.description &&
		slices.Equal(c.tags, other.tags) &&
		maps.Equal(c.metadata, other.metadata)
}

// keepsName reports whether the entry is exempt from the rules for new names. One with a UUID and a
// name is, because it may come from an export of folders that are older than those rules.
func (e *entry) keepsName() bool { return e.hasUUID && !e.fromPath }

func (e *entry) checkNewName() error {
	if e.keepsName() {
		return nil
	}
	if err := folder.CheckNewName(e.name); err != nil || !e.fromPath {
		return err
	}
	return folder.CheckPathName(e.name)
}

func idsOf(entries []*entry) []string {
	return lists.Map(entries, func(e *entry) string { return e.id })
}
