package directussync

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// Every write here but a create is made by a query that says what the sync expects to find, so it
// passes over whatever an editor has changed since the pass read it.

// createFolders makes folders as a tree has them. Parents must come first.
func (d *directus) createFolders(ctx context.Context, ids []string, t tree) error {
	folders := make([]object, len(ids))
	for i, id := range ids {
		folders[i] = object{"id": id, "name": t[id].Name, "parent": nullable(t[id].Parent)}
	}
	return d.call(ctx, http.MethodPost, "/folders?fields=id", folders, nil)
}

// renameFolders renames those of the folders that still have the old name, and returns them.
func (d *directus) renameFolders(ctx context.Context, ids []string, from, to string) ([]string, error) {
	filter := allOf(idIn(ids), equals("name", from))
	// In a filter Directus reads these as keywords and variables, and has no way to quote them.
	if strings.HasPrefix(from, "$") || slices.Contains([]string{"true", "false", "null", "NULL"}, from) {
		filter = idIn(ids)
	}
	return d.update(ctx, "/folders", filter, object{"name": to})
}

// moveFolders moves those of the folders that still have the old parent, and returns them.
func (d *directus) moveFolders(ctx context.Context, ids []string, from, to string) ([]string, error) {
	return d.update(ctx, "/folders", allOf(idIn(ids), equals("parent", nullable(from))), object{"parent": nullable(to)})
}

// moveFiles moves those of the files that are still in the old folder, and returns them.
func (d *directus) moveFiles(ctx context.Context, ids []string, from, to string) ([]string, error) {
	return d.update(ctx, "/files", allOf(idIn(ids), equals("folder", nullable(from))), object{"folder": nullable(to)})
}

func (d *directus) update(ctx context.Context, path string, filter, data object) ([]string, error) {
	var reply struct{ Data []idRow }
	body := object{"query": object{"filter": filter, "limit": -1}, "data": data}
	err := d.call(ctx, http.MethodPatch, path+"?fields=id&limit=-1", body, &reply)
	return idsOf(reply.Data), err
}

// deleteEmptyFolders deletes those of the folders that have no file and no child, and are not the
// default upload folder. It returns the ones that it spared. A delete by id would leave a folder's
// files with no folder, and Directus would keep no record of where they were.
func (d *directus) deleteEmptyFolders(ctx context.Context, ids []string) (spared []string, err error) {
	none := object{"_none": object{"id": object{"_nnull": true}}}
	filter := allOf(
		idIn(ids),
		object{"$FOLLOW(directus_files,folder)": none},
		object{"$FOLLOW(directus_folders,parent)": none},
		object{"$FOLLOW(directus_settings,storage_default_folder)": none},
	)
	body := object{"query": object{"filter": filter, "limit": -1}}
	if err := d.call(ctx, http.MethodDelete, "/folders", body, nil); err != nil {
		return nil, err
	}
	query := matching(idIn(ids))
	query.Set("fields", "id")
	query.Set("limit", "-1")
	var rows []idRow
	err = d.get(ctx, "/folders", query, &rows)
	return idsOf(rows), err
}

func allOf(filters ...object) object { return object{"_and": filters} }

func idIn(ids []string) object { return object{"id": object{"_in": ids}} }

func equals(field string, value any) object {
	if value == nil {
		return object{field: object{"_null": true}}
	}
	return object{field: object{"_eq": value}}
}

// nullable returns a parent's id as Directus takes it, with null for the top.
func nullable(id string) any {
	if id == "" {
		return nil
	}
	return id
}
