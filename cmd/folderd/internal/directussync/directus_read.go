package directussync

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// checkAdmin refuses any token but an admin's. To another token, a folder that it may not see looks deleted.
func (d *directus) checkAdmin(ctx context.Context) error {
	var access struct {
		Admin bool `json:"admin_access"`
	}
	if err := d.get(ctx, "/policies/me/globals", nil, &access); err != nil {
		return err
	}
	if !access.Admin {
		return stopf("the Directus token is not an admin's, so it may not see every folder and file; use the static token of a user with admin access")
	}
	return nil
}

func (d *directus) read(ctx context.Context) (remoteView, error) {
	view := remoteView{tree: tree{}, flows: map[string]bool{}, files: map[string]int64{}}

	// No list of fields is given, because Directus refuses one that names a field its version lacks.
	type folderRow struct{ ID, Name, Parent, Type string }
	folders, err := list(ctx, d, "/folders", url.Values{"sort": {"id"}}, func(row folderRow) string { return row.ID })
	if err != nil {
		return view, err
	}
	for _, row := range folders {
		view.tree[canonical(row.ID)] = folder{Name: row.Name, Parent: canonical(row.Parent)}
		if row.Type == "flows" {
			view.flows[canonical(row.ID)] = true
		}
	}

	type countRow struct {
		Folder string
		Count  json.Number // a string on PostgreSQL, and a number on other databases
	}
	query := url.Values{"aggregate[count]": {"*"}, "groupBy[]": {"folder"}, "sort": {"folder"}}
	counts, err := list(ctx, d, "/files", query, func(row countRow) string { return row.Folder })
	if err != nil {
		return view, err
	}
	for _, row := range counts {
		count, err := row.Count.Int64()
		if err != nil {
			return view, fmt.Errorf("reading Directus's count of files: %w", err)
		}
		if row.Folder != "" {
			view.files[canonical(row.Folder)] = count
		}
	}

	current, err := d.settings(ctx)
	view.defaultFolder, view.project = canonical(current.DefaultFolder), current.Project
	return view, err
}

// canonical spells an id as folderd does. Directus on SQL Server gives ids in capitals.
func canonical(id string) string { return strings.ToLower(id) }

type settings struct {
	DefaultFolder string `json:"storage_default_folder"`
	Project       string `json:"project_id"`
}

func (d *directus) settings(ctx context.Context) (current settings, err error) {
	err = d.get(ctx, "/settings", nil, &current)
	return current, err
}

// ids lists the items of a collection that match a filter.
func (d *directus) ids(ctx context.Context, path string, filter object) ([]string, error) {
	encoded, err := json.Marshal(filter)
	if err != nil {
		return nil, err
	}
	rows, err := list(ctx, d, path, url.Values{"fields": {"id"}, "sort": {"id"}, "filter": {string(encoded)}}, func(row idRow) string { return row.ID })
	return idsOf(rows), err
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
func list[Row any](ctx context.Context, d *directus, path string, query url.Values, key func(Row) string) ([]Row, error) {
	var rows []Row
	seen := map[string]bool{}
	query.Set("limit", "-1")
	for offset, pageSize := 0, 0; ; {
		var page []Row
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
		// batchSize has made sure that a full page has more than one row.
		if len(page) <= 1 || len(page) < pageSize {
			return rows, nil
		}
		offset, pageSize = offset+len(page)-1, len(page)
	}
}

// maxBatch is how many items go in one request. With the longest names that is under 200 kB, and
// Directus's default limit on a body is 1 MB.
const maxBatch = 100

// batchSize returns how many items one write may name. A cap on pages also caps what a query writes.
func (d *directus) batchSize(ctx context.Context) (int, error) {
	var info struct{ QueryLimit struct{ Max int } }
	if err := d.get(ctx, "/server/info", nil, &info); err != nil {
		return 0, err
	}
	switch most := info.QueryLimit.Max; {
	case most <= 0:
		return maxBatch, nil
	case most == 1:
		return 0, stopf("Directus gives one row a page, which is too few to read a list safely; raise its QUERY_LIMIT_MAX")
	default:
		return min(most, maxBatch), nil
	}
}
