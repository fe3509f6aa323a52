package directussync

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// maxBatch is how many items go in one request. With the longest names that is under 200 kB, and
// Directus's default limit on a body is 1 MB.
const maxBatch = 100

// check refuses any token but an admin's, to which a folder that it may not see would look deleted. It also
// finds the size of a batch, since a cap on pages caps what a query writes too.
func (d *directus) check(ctx context.Context) error {
	var access struct {
		Admin bool `json:"admin_access"`
	}
	if err := d.get(ctx, "/policies/me/globals", nil, &access); err != nil {
		return err
	}
	if !access.Admin {
		return errors.New("the Directus token is not an admin's, so it may not see every folder and file; " +
			"use the static token of a user with admin access")
	}
	var info struct{ QueryLimit struct{ Max int } }
	if err := d.get(ctx, "/server/info", nil, &info); err != nil {
		return err
	}
	d.batchSize = maxBatch
	switch most := info.QueryLimit.Max; {
	case most == 1:
		return errors.New("this Directus gives one row a page, too few to read a list safely; " +
			"raise its QUERY_LIMIT_MAX")
	case most > 1:
		d.batchSize = min(most, maxBatch)
	}
	return nil
}

func (d *directus) read(ctx context.Context, files *fileCache) (remoteView, error) {
	view := remoteView{tree: tree{}, flows: map[string]bool{}}

	// No list of fields is given, because Directus refuses one that names a field its version lacks.
	type folderRow struct{ ID, Name, Parent, Type string }
	query := url.Values{"sort": {"id"}}
	folders, err := list[[]folderRow](ctx, d, "/folders", query, func(row folderRow) string { return row.ID })
	if err != nil {
		return view, err
	}
	for _, row := range folders {
		view.tree[canonical(row.ID)] = folder{Name: row.Name, Parent: canonical(row.Parent)}
		if row.Type == "flows" {
			view.flows[canonical(row.ID)] = true
		}
	}
	if err := files.refresh(ctx, d); err != nil {
		return view, err
	}
	view.files = files.byID

	var settings struct {
		DefaultFolder string `json:"storage_default_folder"`
		Project       string `json:"project_id"`
	}
	if err := d.get(ctx, "/settings", nil, &settings); err != nil {
		return view, err
	}
	view.defaultFolder, view.project = canonical(settings.DefaultFolder), settings.Project
	view.references, err = d.references(ctx)
	return view, err
}

// canonical spells an id as folderd does. Directus on SQL Server gives ids in capitals.
func canonical(id string) string { return strings.ToLower(id) }

// matching returns the query for the items that match a filter.
func matching(filter object) url.Values {
	encoded, _ := json.Marshal(filter) // A filter is plain data.
	return url.Values{"filter": {string(encoded)}}
}

type idRow struct{ ID string }

func idsOf(rows []idRow) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = canonical(row.ID)
	}
	return ids
}

// list reads all rows of a sorted query, however Directus caps its pages.
//
// Directus can page by offset only, so a row that is deleted meanwhile shifts the rest, and one of
// them would be missed and look deleted too. Each page therefore starts one row early. If its first
// row is not one that has been seen, the rows have shifted, and the page is read again from further back.
func list[Page ~[]Row, Row any](
	ctx context.Context, d *directus, path string, query url.Values, key func(Row) string,
) ([]Row, error) {
	var rows []Row
	seen := map[string]bool{}
	query.Set("limit", "-1")
	for offset, pageSize := 0, 0; ; {
		var page Page
		query.Set("offset", strconv.Itoa(offset))
		if err := d.get(ctx, path, query, &page); err != nil {
			return nil, err
		}
		if offset > 0 && (len(page) == 0 || !seen[key(page[0])]) {
			offset = max(0, offset-pageSize)
			continue
		}
		for _, row := range page {
			if !seen[key(row)] {
				seen[key(row)] = true
				rows = append(rows, row)
			}
		}
		// check has made sure that a full page has more than one row.
		if len(page) <= 1 || len(page) < pageSize {
			return rows, nil
		}
		offset, pageSize = offset+len(page)-1, len(page)
	}
}

// lastMove returns the folder that a file's revisions last name, and reports whether they name any.
func (d *directus) lastMove(ctx context.Context, id string) (folder string, wasMoved bool, err error) {
	query := matching(allOf(equals("collection", "directus_files"), equals("item", id)))
	query.Set("fields", "delta")
	query.Set("sort", "-id")
	var revisions []struct{ Delta object }
	err = d.get(ctx, "/revisions", query, &revisions)
	for _, revision := range revisions {
		if _, wasMoved := revision.Delta["folder"]; wasMoved {
			return canonical(text(revision.Delta, "folder")), true, nil
		}
	}
	return "", false, err
}
